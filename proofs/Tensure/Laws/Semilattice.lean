import Tensure.Statements.Semilattice
import Tensure.Tactics.Folds

/-! Maxima and minima ignore order and repetition. -/

namespace Tensure.Proof

open Sums Tensor

theorem «max-max» : Statement.«max-max» := by sums
theorem «min-min» : Statement.«min-min» := by sums

theorem «max-broadcast» : Statement.«max-broadcast» := by
  law
  exact (reduce_broadcast (by labels)).trans (amax.range_const larger_self _ given)

theorem «min-broadcast» : Statement.«min-broadcast» := by
  law
  exact (reduce_broadcast (by labels)).trans (amin.range_const smaller_self _ given)

end Tensure.Proof
