import Tensure.Statements.Idempotent
import Tensure.Tactics.Basic

/-! Ops that change nothing the second time. -/

namespace Tensure.Proof

theorem «idempotent» : Statement.«idempotent» := by
  scalars [larger_self, smaller_self, Word.and_self, Word.or_self]

theorem «round-round» : Statement.«round-round» := by
  scalars [Reals.floor_int, Reals.ceil_int, Reals.trunc_int, Reals.round_int]

theorem «abs-abs» : Statement.«abs-abs» := by scalars [Reals.abs_abs, Word.abs_abs]

end Tensure.Proof
