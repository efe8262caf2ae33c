import Tensure.Statements.Monoid
import Tensure.Tactics.Folds

/-! Folds over a commutative monoid. -/

namespace Tensure.Proof

open Sums Tensor

theorem «sum-sum» : Statement.«sum-sum» := by sums
theorem «prod-prod» : Statement.«prod-prod» := by sums

theorem «fold-single» : Statement.«fold-single» := by
  law <;> exact reduce_single inside given.2.2.2.1 given.2.2.2.2 (by labels)

theorem «fold-transpose» : Statement.«fold-transpose» := by views

theorem «fold-reverse» : Statement.«fold-reverse» := by
  law <;> exact reduce_reverse given.2

theorem «slice-fold» : Statement.«slice-fold» := by
  law <;> views_at run0.axis

theorem «sum-pad» : Statement.«sum-pad» := by
  law
  exact (sum_pad given.2.2 given.1).trans (congrFun (sum.fold_axes (by labels)) i)

theorem «sum-concat» : Statement.«sum-concat» := by
  law
  refine (sum_join given.2 (by labels)).trans (congrFun (plus_congr ?_ ?_) i) <;>
    exact sum.fold_axes (by labels)

theorem «sum-broadcast» : Statement.«sum-broadcast» := by
  law
  exact (reduce_broadcast (by labels)).trans (sum_const _)

end Tensure.Proof
