import Tensure.Statements.Strength
import Tensure.Tactics.Basic

/-! Cheaper ops with the same value. -/

namespace Tensure.Proof

theorem «pow-two» : Statement.«pow-two» := by
  scalars [Reals.pow_numeral, Word.pow_numeral, Lean.Grind.Semiring.pow_two]

theorem «div-two» : Statement.«div-two» := by scalars

theorem «rectify» : Statement.«rectify» := by
  have select_ofBool {α : Type} (c : Bool) (x y : α) :
      Word.select (Word.ofBool c) x y = if c then x else y := by cases c <;> rfl
  scalars [select_ofBool, larger, Word.max]

end Tensure.Proof
