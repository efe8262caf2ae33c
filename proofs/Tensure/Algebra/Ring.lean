import Tensure.Algebra.Monoid

/-! The two monoids of a commutative ring, and the algebra of finite sums. -/

namespace Tensure

open Lean.Grind

attribute [scoped instance] Semiring.natCast Ring.intCast

variable {α : Type} [CommRing α]

def sum : CommMonoid α := .of (· + ·) 0 Semiring.add_assoc Semiring.add_comm Semiring.add_zero

def prod : CommMonoid α := .of (· * ·) 1 Semiring.mul_assoc CommSemiring.mul_comm Semiring.mul_one

@[simp] theorem sum_op (a b : α) : sum.op a b = a + b := rfl
@[simp] theorem sum_unit : sum.unit = (0 : α) := rfl
@[simp] theorem prod_op (a b : α) : prod.op a b = a * b := rfl
@[simp] theorem prod_unit : prod.unit = (1 : α) := rfl

scoped notation:max "∑ " k:max " < " n:51 ", " body:67 =>
  Monoid.range (CommMonoid.toMonoid sum) n fun k => body

variable {n : Nat} {f g : Nat → α}

theorem sum_congr (same : ∀ k < n, f k = g k) : ∑ k < n, f k = ∑ k < n, g k :=
  sum.range_congr same

theorem sum_zero (zeros : ∀ k < n, f k = 0) : ∑ k < n, f k = 0 := sum.range_unit zeros

theorem sum_succ : ∑ k < n + 1, f k = ∑ k < n, f k + f n := rfl

theorem sum_split (k : Nat) : ∑ j < n + k, f j = (∑ j < n, f j) + ∑ j < k, f (n + j) :=
  sum.range_add n k

theorem sum_add : ∑ k < n, (f k + g k) = ∑ k < n, f k + ∑ k < n, g k := sum.range_op f g

theorem sum_neg : ∑ k < n, (-f k) = -∑ k < n, f k :=
  (sum.range_map _ (- ·) AddCommGroup.neg_zero AddCommGroup.neg_add).symm

theorem sum_sub : ∑ k < n, (f k - g k) = (∑ k < n, f k) - ∑ k < n, g k := by
  simp only [Ring.sub_eq_add_neg, sum_add, sum_neg]

theorem mul_sum (c : α) : c * (∑ k < n, f k) = ∑ k < n, c * f k :=
  sum.range_map _ (c * ·) (Semiring.mul_zero c) (Semiring.left_distrib c)

theorem sum_mul (c : α) : (∑ k < n, f k) * c = ∑ k < n, f k * c :=
  sum.range_map _ (· * c) (Semiring.zero_mul c) fun a b => Semiring.right_distrib a b c

theorem sum_const (c : α) : ∑ _k < n, c = c * (n : α) := by
  induction n with
  | zero => rw [Semiring.natCast_zero, Semiring.mul_zero]; rfl
  | succ n ih => rw [sum_succ, ih, Semiring.natCast_succ, Semiring.left_distrib, Semiring.mul_one]

/-- Zeros between the terms, and around them, add nothing. -/
theorem sum_spread {start step length : Nat}
    (fits : n = 0 ∨ start + step * (n - 1) < length) :
    ∑ p < length, ∑ k < n, (if p = start + step * k then f k else 0) = ∑ k < n, f k := by
  rw [sum.range_swap]
  refine sum_congr fun k _ => ?_
  have := Nat.mul_le_mul_left step (show k ≤ n - 1 by omega)
  exact (sum.range_single (by omega) fun _ _ other => if_neg other).trans (if_pos rfl)

end Tensure
