import Tensure.Algebra.Ring

/-!
The monoid of affine maps `h ↦ A·h + b`, for elementwise factors and for matrices. Throughout,
`op a b` is `a` and then `b`.
-/

namespace Tensure

open Lean.Grind

/-- A monoid whose elements are steps on a state. -/
structure Action (Step State : Type) extends Monoid Step where
  act : Step → State → State
  act_unit : ∀ h, act unit h = h
  act_op : ∀ a b h, act (op a b) h = act b (act a h)

/-- Factors that act additively on arrays `ι → α`. -/
structure Linear (Factor ι α : Type) [CommRing α] extends Action Factor (ι → α) where
  act_add : ∀ a h g, act a (fun i => h i + g i) = fun i => act a h i + act a g i

variable {Factor ι α : Type} [CommRing α]

/-- `a * h`, element by element. -/
def Linear.scales : Linear (ι → α) ι α where
  op a b i := a i * b i
  unit _ := 1
  act a h i := h i * a i
  assoc _ _ _ := funext fun _ => Semiring.mul_assoc ..
  unit_op _ := funext fun _ => Semiring.one_mul _
  op_unit _ := funext fun _ => Semiring.mul_one _
  act_unit _ := funext fun _ => Semiring.mul_one _
  act_op _ _ _ := funext fun _ => (Semiring.mul_assoc ..).symm
  act_add _ _ _ := funext fun _ => Semiring.right_distrib ..

section
variable {n : Nat} [NeZero n]

def vecMat (h : Fin n → α) (A : Fin n → Fin n → α) (j : Fin n) : α :=
  ∑ k < n, h (.ofNat n k) * A (.ofNat n k) j

theorem vecMat_assoc (h : Fin n → α) (A B : Fin n → Fin n → α) :
    vecMat h (fun i => vecMat (A i) B) = vecMat (vecMat h A) B := by
  funext j
  simp only [vecMat, mul_sum, sum_mul, Semiring.mul_assoc]
  exact sum.range_swap ..

private theorem sum_at (j : Fin n) (f : Fin n → α) (zeros : ∀ k, k ≠ j → f k = 0) :
    ∑ k < n, f (.ofNat n k) = f j :=
  (sum.range_single j.isLt fun k small other => zeros _ fun same =>
    other (by rw [← same, Fin.val_ofNat, Nat.mod_eq_of_lt small])).trans
    (congrArg f (Fin.ofNat_val_eq_self j))

theorem vecMat_one (h : Fin n → α) : vecMat h (fun i j => if i = j then 1 else 0) = h :=
  funext fun j => (sum_at j (fun k => h k * if k = j then 1 else 0) (by grind)).trans (by grind)

/-- `h @ A` along one axis. The other axes, `β`, may each have a matrix of their own. -/
def Linear.matrices {β : Type} : Linear (β → Fin n → Fin n → α) (β × Fin n) α where
  op A B b i := vecMat (A b i) (B b)
  unit _ i j := if i = j then 1 else 0
  act A h i := vecMat (fun k => h (i.1, k)) (A i.1) i.2
  assoc _ _ _ := by funext; rw [vecMat_assoc]
  unit_op A := by
    funext b i j
    exact (sum_at i (fun k => (if i = k then 1 else 0) * A b k j) (by grind)).trans (by grind)
  op_unit _ := by funext; rw [vecMat_one]
  act_unit _ := by funext; rw [vecMat_one]
  act_op _ _ _ := by funext; rw [vecMat_assoc]
  act_add _ _ _ := by simp only [vecMat, Semiring.right_distrib, sum_add]

end

theorem Linear.act_zero (linear : Linear Factor ι α) (a : Factor) :
    linear.act a (fun _ => 0) = fun _ => 0 := by
  funext i
  have := congrFun (linear.act_add a (fun _ => 0) fun _ => 0) i
  simp only [Semiring.add_zero] at this
  grind

/-- `(A₁, b₁)` and then `(A₂, b₂)` is `(A₂A₁, A₂b₁ + b₂)`. -/
def Linear.affine (linear : Linear Factor ι α) : Action (Factor × (ι → α)) (ι → α) where
  op a b := (linear.op a.1 b.1, fun i => linear.act b.1 a.2 i + b.2 i)
  unit := (linear.unit, fun _ => 0)
  act a h i := linear.act a.1 h i + a.2 i
  assoc _ _ _ := by simp only [linear.assoc, linear.act_add, linear.act_op, Semiring.add_assoc]
  unit_op _ := by simp only [linear.unit_op, linear.act_zero, AddCommMonoid.zero_add]
  op_unit _ := by simp only [linear.op_unit, linear.act_unit, Semiring.add_zero]
  act_unit _ := by simp only [linear.act_unit, Semiring.add_zero]
  act_op _ _ _ := by simp only [linear.act_add, linear.act_op, Semiring.add_assoc]

end Tensure
