import Tensure.Statements.View
import Tensure.Tactics.Basic
import Tensure.Tensor.RowMajor

/-! Views compose. -/

namespace Tensure.Proof

open Tensor

theorem «transpose-identity» : Statement.«transpose-identity» := by views
theorem «transpose-transpose» : Statement.«transpose-transpose» := by views
theorem «broadcast-broadcast» : Statement.«broadcast-broadcast» := by views
theorem «transpose-broadcast» : Statement.«transpose-broadcast» := by views

theorem «view-identity» : Statement.«view-identity» := by
  law
  · rfl
  · refine x.get_congr _ _ fun l has => ?_
    have same : ∀ l ∈ layout1.order, i l = i l ∧ layout1.size l = layout0.size l := by
      simp only [← Layout.mem_axes]; labels
    rw [Layout.origin, ← given.2.2.2, ← (ravel_congr same).1, unravel_ravel]
    · simp only [← Layout.mem_axes]; clear same; shapes at inside; labels
    · exact Layout.mem_axes.1 ((each l).1.1.1 has)
  · have whole := ((each run0.axis).1 given.2).2
    have bound := inside run0.axis given.2
    shapes at whole bound
    have := Run.eq_self run0 given.1 whole.symm bound
    elements; rw [this]; alike
  · obtain ⟨has, whole⟩ := (each run0.axis).1 given.2
    have bound := inside run0.axis has
    shapes at whole bound
    rw [pad_get given.1.1 (whole ▸ bound) (Run.eq_self run0 given.1 whole (whole ▸ bound)).symm]
    alike
  · rfl

theorem «reshape-reshape» : Statement.«reshape-reshape» := by
  law
  exact congrArg x.get (Layout.origin_origin given.2.1 given.2.2.2.2.1.1 inside)

theorem «view-broadcast» : Statement.«view-broadcast» := by
  law
  · rfl
  · views_at axis0
  · rfl
  · exact x.get_congr _ _ fun l has =>
      Layout.origin_eq_moved given.1 given.2.2 inside l (by revert l; labels)

theorem «reverse-reverse» : Statement.«reverse-reverse» := by views

theorem «slice-slice» : Statement.«slice-slice» := by
  law
  have same : run0.axis = run1.axis := of_decide_eq_true given.2.2.2.2.2.1
  elements
  congr 1; funext l
  simp only [Index.set_apply, same, if_true]
  split
  · simp only [Nat.mul_add, Nat.add_assoc, Nat.mul_comm, Nat.mul_left_comm]
  · rfl

theorem «slice-pad» : Statement.«slice-pad» := by
  law
  have along := each run0.axis
  have bound := inside run0.axis
  shapes at along bound given
  elements
  rw [pad_get (k := i run0.axis) given.1.1 (by clear each; grind) (by clear each; shapes; grind)]
  alike

theorem «slice-concat» : Statement.«slice-concat» := by
  law
  have bound := inside run0.axis
  shapes at bound given
  have := Nat.mul_le_mul_left run0.step (show i run0.axis ≤ run0.length - 1 by grind)
  have along := each axis1
  shapes at along
  elements
  rw [if_neg (by shapes; grind), if_pos (by shapes; grind)]
  alike

theorem «concat-slices» : Statement.«concat-slices» := by
  law
  elements
  split <;> rename_i side <;> shapes at side <;> alike

end Tensure.Proof
