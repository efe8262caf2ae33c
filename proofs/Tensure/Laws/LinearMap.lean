import Tensure.Statements.LinearMap
import Tensure.Tactics.Sums

/-! Sums and running sums are linear. -/

namespace Tensure.Proof

open Sums Tensor

theorem «sum-add» : Statement.«sum-add» := by
  law
  · by_expansion
  · have : x.size axis1 = y.size axis1 := (each axis1).2.1 given.1 given.2
    simp +zetaDelta only [zip_get, cumulative, zip_size, Axes.pick_apply, given, this, ite_self, sum_add]
  · by_expansion
  · have : x.size axis1 = y.size axis1 := (each axis1).2.1 given.1 given.2
    simp +zetaDelta only [zip_get, cumulative, zip_size, Axes.pick_apply, given, this, ite_self, sum_sub]

theorem «sum-neg» : Statement.«sum-neg» := by
  law
  · by_expansion
  · exact sum_neg

end Tensure.Proof
