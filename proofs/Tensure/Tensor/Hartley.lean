import Tensure.Algebra.Reals
import Tensure.Tensor.Basic

/-! The Hartley transform: a product with `cos + sin` of the angle between two indices. -/

namespace Tensure

open Axes

/-- `cos k` and `sin k` are those of `2πk / period`. -/
structure Circle (R : Type) [Reals R] where
  period : Nat
  cos : Int → R
  sin : Int → R
  positive : 0 < period
  cos_sub : ∀ x y, cos (x - y) = cos x * cos y + sin x * sin y
  sin_sub : ∀ x y, sin (x - y) = sin x * cos y - cos x * sin y
  cos_eq_one : ∀ x, cos x = 1 ↔ (period : Int) ∣ x

/-- A model: quarter turns, which are rational. -/
def Circle.quarters : Circle Rat where
  period := 4
  cos x := if x % 4 = 0 then 1 else if x % 4 = 2 then -1 else 0
  sin x := if x % 4 = 1 then 1 else if x % 4 = 3 then -1 else 0
  positive := by decide
  cos_sub x y := by
    have each (x : Int) : x % 4 = 0 ∨ x % 4 = 1 ∨ x % 4 = 2 ∨ x % 4 = 3 := by omega
    rw [Int.sub_emod]
    rcases each x with h | h | h | h <;> rcases each y with k | k | k | k <;> rw [h, k] <;> decide +kernel
  sin_sub x y := by
    have each (x : Int) : x % 4 = 0 ∨ x % 4 = 1 ∨ x % 4 = 2 ∨ x % 4 = 3 := by omega
    rw [Int.sub_emod]
    rcases each x with h | h | h | h <;> rcases each y with k | k | k | k <;> rw [h, k] <;> decide +kernel
  cos_eq_one x := by
    rw [Int.dvd_iff_emod_eq_zero]; show _ ↔ x % 4 = 0
    split
    · simpa
    · split <;> exact iff_of_false (by decide +kernel) ‹_›

variable [Labels] {R : Type} [Reals R]

/-- `∑ weight l * j l` over those of the axes that are in the list. -/
def dot (A : Axes) (weight : Label → Int) (j : Index) : List Label → Int
  | [] => 0
  | l :: rest => (if A l then weight l * j l else 0) + dot A weight j rest

theorem dot_congr {A : Axes} {weight weight' : Label → Int} {j j' : Index} {labels : List Label}
    (same : ∀ l ∈ labels, A l → weight l * j l = weight' l * j' l) :
    dot A weight j labels = dot A weight' j' labels := by
  induction labels with
  | nil => rfl
  | cons l rest ih =>
    obtain ⟨first, others⟩ := List.forall_mem_cons.1 same
    rw [dot, dot, ih others]; split <;> simp only [*]

namespace Circle

variable (circle : Circle R)

/-- An axis of this size goes round the circle in whole steps. -/
abbrev Divides (size : Nat) : Prop := size = 0 ∨ circle.period % size = 0

/-- `2π ∑ i l * j l / size l`. -/
def angle (A : Axes) (size : Sizes) (i j : Index) : Int :=
  dot A (fun l => (circle.period / size l : Nat) * i l) j (List.finRange _)

def kernel (A : Axes) (size : Sizes) (i j : Index) : R :=
  circle.cos (circle.angle A size i j) + circle.sin (circle.angle A size i j)

theorem kernel_congr {A : Axes} {size size' : Sizes} {i j i' j' : Index}
    (same : ∀ l, A l → size l = size' l ∧ i l * j l = i' l * j' l) :
    circle.kernel A size i j = circle.kernel A size' i' j' := by
  have : circle.angle A size i j = circle.angle A size' i' j' := dot_congr fun l _ has => by
    rw [Int.mul_assoc, Int.mul_assoc, ← Int.natCast_mul (i l), (same l has).1, (same l has).2]; rfl
  rw [kernel, this, kernel]

def transform (A : Axes) (size : Sizes) (f : Index → R) (i : Index) : R :=
  sum.fold A size (fun j => circle.kernel A size i j * f j) i

end Circle

def Tensor.hartley (circle : Circle R) (A : Axes) (x : Tensor R) : Tensor R where
  axes := x.axes ⊔ A
  size := x.size
  get := circle.transform A x.size x.get
  get_congr i j same := sum.fold_congr (fun _ => ⟨.rfl, fun _ => rfl⟩) fun k _ => by
    congr 1
    · exact circle.kernel_congr fun l _ => by have := same l; simp_all [union, pick]
    · exact x.get_congr _ _ fun l _ => by have := same l; simp_all [union, pick]

end Tensure
