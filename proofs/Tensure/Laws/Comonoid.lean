import Tensure.Statements.Comonoid
import Tensure.Tactics.Sums

/-! Products that share an input. -/

namespace Tensure.Proof

open Sums

theorem «contract-factor» : Statement.«contract-factor» := by sums
theorem «contract-factor-scaled» : Statement.«contract-factor-scaled» := by sums
theorem «contract-factor-scales» : Statement.«contract-factor-scales» := by sums

theorem «concat-contract» : Statement.«concat-contract» := by
  law
  have along := each axis0
  shapes at along given
  have size : L1.size axis0 = a.size axis0 := if_neg given.2.2
  have kept (k) : axes1.pick k i axis0 = i axis0 ∧ axes4.pick k i axis0 = i axis0 := by
    clear each inside; shapes; grind
  by_cases early : i axis0 < a.size axis0
  · refine (if_pos (size ▸ early)).trans (sum.fold_congr (by labels) fun k _ => ?_)
    exact congrArg (x.get _ * ·) (if_pos ((kept k).1 ▸ early)).symm
  · refine (if_neg (size ▸ early)).trans (sum.fold_congr (by labels) fun k _ => ?_)
    refine .trans ?_ (congrArg (x.get _ * ·) (if_neg ((kept k).2 ▸ early))).symm
    rw [size, (kept k).2]
    clear size kept inside
    elements; alike

end Tensure.Proof
