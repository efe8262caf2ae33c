import Tensure.Statements.Field
import Tensure.Tactics.Folds

/-! Cancellation and distributivity, wherever no divisor is zero. -/

namespace Tensure.Proof

open Sums

theorem «real-add-zero» : Statement.«real-add-zero» := by scalars
theorem «real-mul-zero» : Statement.«real-mul-zero» := by scalars
theorem «real-sub-self» : Statement.«real-sub-self» := by scalars

theorem «real-div-self» : Statement.«real-div-self» := by
  law
  have := defined i (by shapes at inside; labels)
  elements; clear each inside defined; grind

theorem «add-sub» : Statement.«add-sub» := by scalars
theorem «sub-add» : Statement.«sub-add» := by scalars

theorem «mul-div» : Statement.«mul-div» := by
  law
  have := defined i (by shapes at inside; labels)
  elements; clear each inside defined; grind

theorem «div-mul» : Statement.«div-mul» := by
  law
  have := defined i (by shapes at inside; labels)
  elements; clear each inside defined; grind

theorem «factor» : Statement.«factor» := by scalars

theorem «sum-scale» : Statement.«sum-scale» := by
  law
  · by_expansion
  · by_expansion
  · -- The guard leaves the sum a term, and the left side divides that one.
    have sizes := Axes.volume_pos given
    refine fun _ => ?_
    rw [s.get_congr i (axes0.pick (fun _ => 0) i) (by labels)]
    exact defined _ (by shapes at inside sizes; labels)

theorem «contract-expand» : Statement.«contract-expand» := by sums

end Tensure.Proof
