import Tensure.Algebra.Reals
import Tensure.Schemas.Fallback

/-!
The schema of `crates/laws/src/schema/decay`, for one batch position and one feature of the values.
-/

namespace Tensure

open Lean.Grind

variable {α : Type} [CommRing α]

structure Retention (α : Type) where
  length : Nat
  features : Nat
  queries : Nat → Nat → α
  keys : Nat → Nat → α
  values : Nat → α
  /-- The factors that depend on the key's position alone, and on the query's. -/
  early : Nat → α
  late : Nat → α
  ratio : α
  /-- Whether the mask is `lag > 0` rather than `lag ≥ 0`. -/
  strict : Bool

namespace Retention

variable (r : Retention α)

def decay (i j : Nat) : α := if j + r.strict.toNat ≤ i then r.ratio ^ (i - j) else 0

/-- The quadratic formula. -/
def source (i : Nat) : α := ∑ j < r.length,
  (∑ d < r.features, r.queries i d * r.keys j d) * r.decay i j * r.early j * r.late i * r.values j

/-- Zeros fill the last chunk. -/
def key (j d : Nat) : α := if j < r.length then r.keys j d * r.early j else 0
def value (j : Nat) : α := if j < r.length then r.values j else 0

/-- The state at the start of each chunk of `size` positions. -/
def state (size d : Nat) : Nat → α
  | 0 => 0
  | c + 1 => state size d c * r.ratio ^ size +
      ∑ p < size, r.key (c * size + p) d * r.ratio ^ (size - p) * r.value (c * size + p)

def chunked (size i : Nat) : α :=
  let c := i / size
  let near := ∑ p < size, (∑ d < r.features, r.queries i d * r.key (c * size + p) d) *
    r.decay (i % size) p * r.value (c * size + p)
  let far := (∑ d < r.features, r.queries i d * r.state size d c) * r.ratio ^ (i % size)
  (near + far) * r.late i

theorem state_eq (size d c : Nat) :
    r.state size d c = ∑ j < c * size, r.key j d * r.ratio ^ (c * size - j) * r.value j := by
  induction c with
  | zero => rw [Nat.zero_mul]; rfl
  | succ c ih =>
    rw [state, ih, Nat.succ_mul, sum_split, sum_mul]
    congr 1 <;> refine sum_congr fun j _ => ?_
    · rw [show c * size + size - j = c * size - j + size by omega, Semiring.pow_add]
      generalize r.ratio ^ (c * size - j) = a, r.ratio ^ size = b
      grind
    · rw [Nat.add_sub_add_left]

theorem chunked_eq {size : Nat} (positive : 0 < size) (i : Nat) : r.chunked size i = r.source i := by
  let term j := (∑ d < r.features, r.queries i d * r.key j d) * r.decay i j * r.value j
  have place := Nat.div_add_mod' i size
  have within := Nat.mod_lt i positive
  have strict := r.strict.toNat_le
  have all : (∑ j < i / size * size + size, term j) = ∑ j < r.length, term j := by
    have extend (n k) (zeros : ∀ j, n ≤ j → term j = 0) : (∑ j < n + k, term j) = ∑ j < n, term j := by
      rw [sum_split, sum_zero (n := k) fun _ _ => zeros _ (by omega), Semiring.add_zero]
    rw [← extend _ r.length, Nat.add_comm, extend]
    · exact fun j _ => by simp only [term, value, if_neg (show ¬j < r.length by omega), Semiring.mul_zero]
    · intro j _
      simp only [term, decay, if_neg (show ¬j + r.strict.toNat ≤ i by omega), Semiring.mul_zero,
        Semiring.zero_mul]
  have source : r.source i = (∑ j < r.length, term j) * r.late i := by
    rw [sum_mul]
    refine sum_congr fun j inside => ?_
    simp only [term, key, value, if_pos inside, ← Semiring.mul_assoc, ← sum_mul]
    grind only
  rw [source, ← all, sum_split, Semiring.add_comm, chunked]
  congr 2
  · refine sum_congr fun p _ => ?_
    have : r.decay (i % size) p = r.decay i (i / size * size + p) :=
      ite_congr (propext (by omega)) (fun _ => by congr 1; omega) fun _ => rfl
    rw [this]
  · simp only [state_eq, mul_sum, sum_mul, term]
    rw [sum.range_swap]
    refine sum_congr fun j _ => sum_congr fun d _ => ?_
    rw [decay, if_pos (by omega), show i - j = i / size * size - j + i % size by omega, Semiring.pow_add]
    generalize r.ratio ^ (i / size * size - j) = a, r.ratio ^ (i % size) = b
    grind only

/-- The same attention, seen from the far end. -/
def reversed : Retention α :=
  let back {β : Type} (f : Nat → β) (j : Nat) := f (r.length - 1 - j)
  { r with queries := back r.queries, keys := back r.keys, values := back r.values,
           early := back r.early, late := back r.late }

/-- Where keys come after their queries, as in a gradient, the recurrence runs from the far end. -/
theorem reversed_source {i : Nat} (inside : i < r.length) :
    r.reversed.source (r.length - 1 - i) = ∑ j < r.length,
      (∑ d < r.features, r.queries i d * r.keys j d) * r.decay j i * r.early j * r.late i * r.values j := by
  refine .trans (sum_congr fun j (_ : j < r.length) => ?_) (sum.range_reverse _)
  have : r.reversed.decay (r.length - 1 - i) j = r.decay (r.length - 1 - j) i :=
    ite_congr (propext (by simp only [reversed]; omega)) (fun _ => by congr 1; omega) fun _ => rfl
  rw [this]
  simp only [reversed, show r.length - 1 - (r.length - 1 - i) = i by omega]

end Retention

theorem Schema.«decay-recurrence» (r : Retention α) {size : Nat} (positive : 0 < size)
    (tests : List Bool) (i : Nat) : unlessFailed tests (r.chunked size i) (r.source i) = r.source i :=
  unlessFailed_eq _ fun _ => r.chunked_eq positive i

/-- A decay that is spelled `exp (rate * lag)` is a power. -/
theorem exp_lag {R : Type} [Reals R] (rate : R) (lag : Nat) :
    Reals.exp (rate * (lag : R)) = Reals.exp rate ^ lag := by
  induction lag with
  | zero => rw [Semiring.natCast_zero, Semiring.mul_zero, Reals.exp_zero, Semiring.pow_zero]
  | succ lag ih =>
    rw [Semiring.natCast_succ, Semiring.left_distrib, Reals.exp_add, ih, Semiring.mul_one, Semiring.pow_succ]

end Tensure
