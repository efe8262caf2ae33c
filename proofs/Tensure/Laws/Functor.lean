import Tensure.Statements.Functor
import Tensure.Tactics.Basic

/-! Elementwise ops commute with views. -/

namespace Tensure.Proof

theorem «unary-broadcast» : Statement.«unary-broadcast» := by views
theorem «binary-broadcast» : Statement.«binary-broadcast» := by views
theorem «binary-transpose» : Statement.«binary-transpose» := by views
theorem «transpose-past-broadcast» : Statement.«transpose-past-broadcast» := by views
theorem «slice-unary» : Statement.«slice-unary» := by views
theorem «slice-binary» : Statement.«slice-binary» := by views

end Tensure.Proof
