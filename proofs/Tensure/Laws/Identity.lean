import Tensure.Statements.Identity
import Tensure.Tactics.Basic

/-! Identity elements, and elements that absorb. -/

namespace Tensure.Proof

theorem «add-zero» : Statement.«add-zero» := by scalars
theorem «sub-zero» : Statement.«sub-zero» := by scalars

theorem «right-one» : Statement.«right-one» := by
  scalars [Reals.pow_numeral, Word.div_one, Word.pow_numeral, Lean.Grind.Semiring.pow_one]

theorem «pow-zero» : Statement.«pow-zero» := by
  scalars [Reals.pow_numeral, Word.pow_numeral, Lean.Grind.Semiring.pow_zero]

theorem «mul-zero» : Statement.«mul-zero» := by scalars [Word.and_zero]

theorem «bits-zero» : Statement.«bits-zero» := by
  scalars [Word.or_zero, Word.xor_zero, Word.shl_zero, Word.shr_zero]

theorem «and-true» : Statement.«and-true» := by scalars [Word.and_true]
theorem «or-true» : Statement.«or-true» := by scalars [Word.or_true]
theorem «max-least» : Statement.«max-least» := by scalars [larger_least]
theorem «min-greatest» : Statement.«min-greatest» := by scalars [smaller_greatest]

end Tensure.Proof
