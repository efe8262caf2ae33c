import Tensure.Algebra.Chain
import Tensure.Algebra.Ring

/-!
Floats without rounding: any ordered field with the functions below. The real numbers are one, so
what is proved here holds of them. As elsewhere in Lean, `x / 0` is 0.
-/

namespace Tensure

open Lean.Grind

class Reals (R : Type) extends Field R, LE R, LT R where
  [linear : Std.IsLinearOrder R]
  [strict : Std.LawfulOrderLT R]
  [ordered : OrderedRing R]
  [decidable : DecidableLE R]
  floor : R → Int
  floor_spec : ∀ (n : Int) (x : R), n ≤ floor x ↔ (n : R) ≤ x
  exp : R → R
  exp_add : ∀ x y, exp (x + y) = exp x * exp y
  exp_pos : ∀ x, 0 < exp x
  cos : R → R
  sin : R → R
  cos_sub : ∀ x y, cos (x - y) = cos x * cos y + sin x * sin y
  sin_sub : ∀ x y, sin (x - y) = sin x * cos y - cos x * sin y
  pow : R → R → R
  pow_nat : ∀ x (n : Nat), pow x (n : R) = x ^ n
  /-- Any other op, by name. Nothing is known of it. -/
  other : String → List R → R

attribute [instance_reducible, instance] Reals.decidable
attribute [instance] Reals.linear Reals.strict Reals.ordered

/-- A model, which shows that the axioms are consistent. -/
instance : Reals Rat where
  floor := Rat.floor
  floor_spec _ _ := Rat.le_floor_iff
  exp _ := 1
  exp_add _ _ := (Rat.mul_one 1).symm
  exp_pos _ := by decide
  cos _ := 1
  sin _ := 0
  cos_sub _ _ := by grind
  sin_sub _ _ := by grind
  pow x y := x ^ y.num.toNat
  pow_nat _ _ := rfl
  other _ _ := 0

/--
What a law about `log` assumes besides. It holds of the real numbers, but of no field that Lean's
core library has.
-/
class Logarithms (R : Type) [Reals R] : Prop where
  exp_injective : ∀ x y : R, Reals.exp x = Reals.exp y → x = y

namespace Reals

variable {R : Type} [Reals R]

def abs (x : R) : R := larger x (-x)
def sign (x : R) : R := if x ≤ 0 then if 0 ≤ x then 0 else -1 else 1
def ceil (x : R) : Int := -floor (-x)
def trunc (x : R) : Int := if 0 ≤ x then floor x else ceil x
def cosh (x : R) : R := (exp x + exp (-x)) / 2
def sinh (x : R) : R := (exp x - exp (-x)) / 2
def tanh (x : R) : R := sinh x / cosh x
def tan (x : R) : R := sin x / cos x
def expm1 (x : R) : R := exp x - 1
def sigmoid (x : R) : R := 1 / (1 + exp (-x))

/-- Ties go to even. -/
def round (x : R) : Int :=
  let twice := 2 * (x - floor x)
  if twice ≤ 1 ∧ (1 ≤ twice → floor x % 2 = 0) then floor x else floor x + 1

/-- Over the real numbers this is `0 < x`. -/
def HasLog (x : R) : Prop := ∃ y, exp y = x
/-- Over the real numbers this is `0 ≤ x`. -/
def HasRoot (x : R) : Prop := ∃ r, 0 ≤ r ∧ r * r = x

noncomputable def log (x : R) : R := @Classical.epsilon R ⟨0⟩ fun y => exp y = x
noncomputable def sqrt (x : R) : R := @Classical.epsilon R ⟨0⟩ fun r => 0 ≤ r ∧ r * r = x

variable {x y : R}

theorem exp_ne_zero (x : R) : exp x ≠ 0 := by have := exp_pos x; grind

theorem exp_zero : exp (0 : R) = 1 := by
  have := exp_add (0 : R) 0
  have := exp_ne_zero (0 : R)
  rw [Semiring.add_zero] at *
  grind

theorem exp_sub (x y : R) : exp (x - y) = exp x / exp y := by
  have := exp_add (x - y) y
  have := exp_ne_zero y
  rw [show x - y + y = x by grind] at *
  grind

theorem exp_log (defined : HasLog x) : exp (log x) = x := Classical.epsilon_spec defined

theorem log_exp [Logarithms R] (x : R) : log (exp x) = x :=
  Logarithms.exp_injective _ _ (exp_log ⟨x, rfl⟩)

theorem sqrt_spec (defined : HasRoot x) : 0 ≤ sqrt x ∧ sqrt x * sqrt x = x :=
  Classical.epsilon_spec defined

theorem sqrt_square (x : R) : sqrt (x * x) = abs x := by
  obtain ⟨_, square⟩ := sqrt_spec (x := x * x) ⟨abs x, by grind [abs, larger]⟩
  have := Field.of_mul_eq_zero (a := sqrt (x * x) - x) (b := sqrt (x * x) + x) (by grind)
  clear square
  grind [abs, larger]

theorem cos_neg (x : R) : cos (-x) = cos x := by
  have := cos_sub 0 x
  have := cos_sub x 0
  rw [show 0 - x = -x by grind, show x - 0 = x by grind] at *
  grind

theorem sin_neg (x : R) : sin (-x) = -sin x := by
  have := sin_sub 0 x
  have := sin_sub x 0
  rw [show 0 - x = -x by grind, show x - 0 = x by grind] at *
  grind

theorem cosh_neg (x : R) : cosh (-x) = cosh x := by
  rw [cosh, cosh, AddCommGroup.neg_neg, Semiring.add_comm]

theorem abs_neg (x : R) : abs (-x) = abs x := by
  rw [abs, abs, AddCommGroup.neg_neg, larger_comm]

theorem abs_abs (x : R) : abs (abs x) = abs x := by grind [abs, larger]

theorem pow_numeral (x : R) (n : Nat) : pow x (no_index (OfNat.ofNat n)) = x ^ n := by
  rw [Semiring.ofNat_eq_natCast, pow_nat]

theorem floor_int (n : Int) : floor (n : R) = n :=
  Int.le_antisymm (OrderedRing.le_of_intCast_le_intCast _ _ ((floor_spec _ (n : R)).1 (Int.le_refl _)))
    ((floor_spec n _).2 (Std.le_refl _))

theorem ceil_int (n : Int) : ceil (n : R) = n := by
  rw [ceil, ← Ring.intCast_neg, floor_int, Int.neg_neg]

theorem trunc_int (n : Int) : trunc (n : R) = n := by rw [trunc, floor_int, ceil_int, ite_self]

theorem round_int (n : Int) : round (n : R) = n := by
  rw [round, floor_int]
  generalize (n : R) = x
  grind

end Reals

end Tensure
