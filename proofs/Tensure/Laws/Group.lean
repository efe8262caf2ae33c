import Tensure.Statements.Group
import Tensure.Tactics.Basic

/-! Signs. -/

namespace Tensure.Proof

theorem «involution» : Statement.«involution» := by scalars [Word.not_not]
theorem «self-cancel» : Statement.«self-cancel» := by scalars [Word.xor_self]
theorem «mul-minus-one» : Statement.«mul-minus-one» := by scalars
theorem «add-neg» : Statement.«add-neg» := by scalars
theorem «sub-neg» : Statement.«sub-neg» := by scalars

theorem «neg-neg» : Statement.«neg-neg» := by
  scalars [Lean.Grind.Field.div_eq_mul_inv, Lean.Grind.Field.inv_neg]

theorem «even» : Statement.«even» := by
  scalars [Reals.abs_neg, Word.abs_neg, Reals.cos_neg, Reals.cosh_neg]

theorem «add-minus-one» : Statement.«add-minus-one» := by scalars

end Tensure.Proof
