import Tensure.Algebra.Reals

/-! The running-maximum monoid, of which a product with a softmax is a fold. -/

namespace Tensure

open Lean.Grind Reals

variable {R : Type} [Reals R]

/-- Of some keys: the greatest score, the sum of `exp (score - top)`, and the weighted mean. -/
structure Summary (R : Type) [Reals R] where
  top : R
  total : R
  mean : R
  positive : 0 < total

namespace Summary

/-- The total, if scores are shifted by `top` instead. -/
def under (a : Summary R) (top : R) : R := a.total * exp (a.top - top)

def merge (a b : Summary R) : Summary R :=
  let top := larger a.top b.top
  { top
    total := a.under top + b.under top
    mean := (a.mean * a.under top + b.mean * b.under top) / (a.under top + b.under top)
    positive := by
      have : 0 < a.under top := OrderedRing.mul_pos a.positive (exp_pos _)
      have : 0 < b.under top := OrderedRing.mul_pos b.positive (exp_pos _)
      grind }

theorem under_under (a : Summary R) (t c : R) : a.under t * exp (t - c) = a.under c := by
  rw [under, Semiring.mul_assoc, ← exp_add, under]; congr 2; grind

theorem merge_under (a b : Summary R) (c : R) : (merge a b).under c = a.under c + b.under c := by
  show (a.under _ + b.under _) * exp (larger a.top b.top - c) = _
  rw [Semiring.right_distrib, under_under, under_under]

theorem merge_mean (a b : Summary R) (c : R) :
    (merge a b).mean * (merge a b).under c = a.mean * a.under c + b.mean * b.under c := by
  have nonzero : (merge a b).total ≠ 0 := by have := (merge a b).positive; grind
  rw [under, ← Semiring.mul_assoc]
  show _ / (merge a b).total * _ * exp (larger a.top b.top - c) = _
  rw [Field.div_mul_cancel nonzero, Semiring.right_distrib, Semiring.mul_assoc, Semiring.mul_assoc,
    under_under, under_under]

theorem ext {a b : Summary R} (tops : a.top = b.top) (totals : ∀ c, a.under c = b.under c)
    (means : ∀ c, a.mean * a.under c = b.mean * b.under c) : a = b := by
  obtain ⟨top, total, mean, positive⟩ := a
  obtain ⟨_, total', mean', _⟩ := b
  obtain rfl : top = _ := tops
  have totals := totals top
  have means := means top
  simp only [under, AddCommGroup.sub_self, exp_zero, Semiring.mul_one] at totals means
  subst totals
  have : total ≠ 0 := by grind
  congr 1; grind

theorem merge_comm (a b : Summary R) : merge a b = merge b a :=
  ext (larger_comm ..) (fun _ => by rw [merge_under, merge_under, Semiring.add_comm])
    fun _ => by rw [merge_mean, merge_mean, Semiring.add_comm]

theorem merge_assoc (a b c : Summary R) : merge (merge a b) c = merge a (merge b c) :=
  ext (larger_assoc ..) (fun _ => by simp only [merge_under, Semiring.add_assoc])
    fun _ => by simp only [merge_mean, Semiring.add_assoc]

end Summary

/-- Gives a commutative semigroup the unit `none`. -/
def CommMonoid.adjoin {α : Type} (op : α → α → α) (assoc : ∀ a b c, op (op a b) c = op a (op b c))
    (comm : ∀ a b, op a b = op b a) : CommMonoid (Option α) :=
  .of (Option.merge op) none
    (by rintro (_ | a) (_ | b) (_ | c) <;> first | rfl | exact congrArg some (assoc ..))
    (by rintro (_ | a) (_ | b) <;> first | rfl | exact congrArg some (comm ..))
    (by rintro (_ | a) <;> rfl)

/-- `none` summarizes keys whose scores are all `-inf`. -/
def runningMaximum : CommMonoid (Option (Summary R)) :=
  .adjoin Summary.merge Summary.merge_assoc Summary.merge_comm

/-- The fold of single keys holds the two sums whose quotient is `softmax(scores) · values`. -/
theorem runningMaximum_range (scores values : Nat → R) (n : Nat) :
    ∃ all, runningMaximum.range (n + 1)
        (fun j => some ⟨scores j, 1, values j, OrderedRing.zero_lt_one⟩) = some all ∧
      ∀ shift, all.under shift = (∑ j < n + 1, exp (scores j - shift)) ∧
        all.mean * all.under shift = ∑ j < n + 1, values j * exp (scores j - shift) := by
  induction n with
  | zero =>
    exact ⟨_, rfl, fun _ => by
      simp only [Nat.zero_add, sum.range_one, Summary.under, Semiring.one_mul, and_self]⟩
  | succ n ih =>
    obtain ⟨before, folded, sums⟩ := ih
    refine ⟨before.merge _, by rw [Monoid.range, folded]; rfl, fun shift => ?_⟩
    rw [Summary.merge_mean, Summary.merge_under, (sums shift).2, (sums shift).1]
    simp only [Summary.under, Semiring.one_mul]
    exact ⟨rfl, rfl⟩

end Tensure
