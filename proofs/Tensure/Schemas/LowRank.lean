import Tensure.Algebra.Reals
import Tensure.Schemas.Scan

/-! The schema of `crates/laws/src/schema/low_rank.rs`. Norms are squared, so no root is taken. -/

namespace Tensure.LowRank

open Lean.Grind

variable {R : Type} [Reals R] (rows columns rank : Nat) (W U V : Nat → Nat → R)

/-- The square of the Frobenius norm. -/
def norm (M : Nat → Nat → R) : R := ∑ i < rows, ∑ j < columns, M i j ^ 2

def difference (i j : Nat) : R := W i j - ∑ k < rank, U i k * V k j

/-- The square of the error, as the checker computes it: by subtracting each term, then scaling. -/
def error (scale : R) : R :=
  norm rows columns (fun i j => loop (fun k rest => rest - U i k * V k j) (W i j) rank / scale) /
    norm rows columns fun i j => W i j / scale

theorem sum_le {n : Nat} {f g : Nat → R} (each : ∀ k, f k ≤ g k) : (∑ k < n, f k) ≤ ∑ k < n, g k := by
  induction n with
  | zero => exact Std.le_refl _
  | succ n ih => rw [sum_succ, sum_succ]; have := each n; clear each; grind only

theorem sum_nonneg {n : Nat} {f : Nat → R} (each : ∀ k, 0 ≤ f k) : 0 ≤ ∑ k < n, f k :=
  sum_zero (n := n) (f := fun _ => (0 : R)) (fun _ _ => rfl) ▸ sum_le each

theorem norm_div (M : Nat → Nat → R) (scale : R) :
    norm rows columns (fun i j => M i j / scale) = norm rows columns M * scale⁻¹ ^ 2 := by
  simp only [norm, sum_mul, Field.div_eq_mul_inv, CommSemiring.mul_pow]

theorem cauchy_schwarz (a b : Nat → R) (n : Nat) :
    (∑ k < n, a k * b k) ^ 2 ≤ (∑ k < n, a k ^ 2) * ∑ k < n, b k ^ 2 := by
  induction n with
  | zero => simp only [Monoid.range, sum_unit, Semiring.pow_two]; exact Std.le_refl _
  | succ n ih =>
    have cross : 0 ≤ (∑ k < n, a k ^ 2) * b n ^ 2 + (∑ k < n, b k ^ 2) * a n ^ 2 -
        (∑ k < n, a k * b k) * (2 * a n * b n) := by
      simp only [sum_mul, ← sum_add, ← sum_sub]
      refine sum_nonneg fun k => ?_
      have := OrderedRing.sq_nonneg (a := a k * b n - b k * a n)
      clear ih; grind only
    simp only [sum_succ]
    grind only

/-- What the error of the constant does to a product with it. -/
theorem product_error (x : Nat → R) :
    (∑ j < columns, ((∑ i < rows, x i * W i j) - ∑ k < rank, (∑ i < rows, x i * U i k) * V k j) ^ 2) ≤
      (∑ i < rows, x i ^ 2) * norm rows columns (difference rank W U V) := by
  rw [norm, sum.range_swap, mul_sum]
  refine sum_le fun j => Std.le_trans (Std.le_of_eq ?_) (cauchy_schwarz x (difference rank W U V · j) rows)
  simp only [sum_mul, Semiring.mul_assoc]
  rw [sum.range_swap, ← sum_sub]
  congr 1
  exact sum_congr fun i _ => by rw [← mul_sum, difference]; grind only

end LowRank

open LowRank Lean.Grind in
/-- A finite error within the tolerance bounds the distance of `W` from `U·V`, relative to `W`. -/
theorem Schema.«low-rank» {R : Type} [Reals R] (rows columns rank : Nat) (W U V : Nat → Nat → R)
    (scale tolerance : R) (finite : norm rows columns (fun i j => W i j / scale) ≠ 0)
    (within : error rows columns rank W U V scale ≤ tolerance ^ 2) :
    norm rows columns (difference rank W U V) ≤ tolerance ^ 2 * norm rows columns W := by
  have rest (i j n) : loop (fun k rest => rest - U i k * V k j) (W i j) n = difference n W U V i j := by
    induction n with
    | zero => simp only [loop, difference, Monoid.range, sum_unit]; grind only
    | succ n ih => rw [loop, ih, difference, difference, sum_succ]; grind only
  have nonneg : 0 ≤ norm rows columns W := sum_nonneg fun _ => sum_nonneg fun _ => OrderedRing.sq_nonneg
  simp only [error, rest, norm_div] at within finite
  refine Std.le_trans (Std.le_of_eq ?_) (OrderedRing.mul_le_mul_of_nonneg_right within nonneg)
  clear within nonneg rest
  generalize scale⁻¹ ^ 2 = c at finite ⊢
  have := Field.mul_inv_cancel finite
  rw [Field.div_eq_mul_inv]
  generalize (norm rows columns W * c)⁻¹ = d at this ⊢
  grind only

end Tensure
