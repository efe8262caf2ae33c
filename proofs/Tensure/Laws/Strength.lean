import Tensure.Statements.Strength
import Tensure.Tactics.Basic

/-! Cheaper ops with the same value. -/

namespace Tensure.Proof

theorem «pow-two» : Statement.«pow-two» := by
  scalars [Reals.pow_numeral, Word.pow_numeral, Lean.Grind.Semiring.pow_two]

theorem «div-two» : Statement.«div-two» := by scalars

end Tensure.Proof
