import Tensure.Statements.Semiring
import Tensure.Tactics.Sums
import Tensure.Tensor.RowMajor

/-! Contractions associate, commute and distribute. -/

namespace Tensure.Proof

open Sums

theorem «contract-associate» : Statement.«contract-associate» := by sums
theorem «contract-commute» : Statement.«contract-commute» := by sums
theorem «contract-transpose» : Statement.«contract-transpose» := by sums
theorem «contract-broadcast» : Statement.«contract-broadcast» := by sums
theorem «contract-ones» : Statement.«contract-ones» := by sums
theorem «contract-neg» : Statement.«contract-neg» := by sums
theorem «sum-contract» : Statement.«sum-contract» := by sums
theorem «sum-mul-contract» : Statement.«sum-mul-contract» := by sums
theorem «contract-distribute» : Statement.«contract-distribute» := by sums
theorem «contract-distribute-scaled» : Statement.«contract-distribute-scaled» := by sums
theorem «sum-distribute» : Statement.«sum-distribute» := by sums
theorem «contract-distribute-difference» : Statement.«contract-distribute-difference» := by sums

theorem «view-contract» : Statement.«view-contract» := by
  law
  · views_at run0.axis
  · views_at axis0

theorem «reshape-contract» : Statement.«reshape-contract» := by
  law
  refine sum.fold_congr (by labels) fun k within => ?_
  have kept := Layout.origin_eq_moved given.1 given.2.2 (i := axes0.pick k i) 
    (by unfold Layout.Contains; shapes at inside within; labels)
  refine congrArg (· * v.get _) ((L2.get_congr _ _ fun l has => kept l (by revert l; labels)).trans ?_)
  refine sum.fold_congr (by labels) fun p _ => ?_
  have made := layout2.origin_less_congr layout1
    (i := axes2.pick p (axes0.pick k i)) (j := axes0.pick k i) (by labels)
  elements
  simp only [Layout.moved, made]
  clear kept made inside within
  alike

end Tensure.Proof
