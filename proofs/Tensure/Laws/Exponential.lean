import Tensure.Statements.Exponential
import Tensure.Tactics.Basic

/-! Exponentials, logarithms and roots, wherever the left side has a value. -/

namespace Tensure.Proof

theorem «log-exp» : Statement.«log-exp» := by scalars [Reals.log_exp]

theorem «exp-log» : Statement.«exp-log» := by
  law
  exact Reals.exp_log (defined i inside)

theorem «exp-add» : Statement.«exp-add» := by scalars [Reals.exp_add]
theorem «exp-sub» : Statement.«exp-sub» := by scalars [Reals.exp_sub]

theorem «log-mul» : Statement.«log-mul» := by
  law
  all_goals
    obtain ⟨a, ha⟩ := defined.1 i (by shapes at inside; labels)
    obtain ⟨b, hb⟩ := defined.2 i (by shapes at inside; labels)
    elements
    rw [← ha, ← hb, ← Reals.exp_add]
  · simp only [Reals.log_exp]
  · exact fun _ => ⟨_, rfl⟩

theorem «log-exp-exp» : Statement.«log-exp-exp» := by scalars [← Reals.exp_add, Reals.log_exp]
theorem «sqrt-square» : Statement.«sqrt-square» := by scalars [Reals.sqrt_square]

theorem «square-sqrt» : Statement.«square-sqrt» := by
  law
  exact (Reals.sqrt_spec (defined i (by shapes at inside; labels))).2

end Tensure.Proof
