import Tensure.Statements.Choice
import Tensure.Tactics.Basic

/-! Selections whose outcome is known. -/

namespace Tensure.Proof

theorem «where-true» : Statement.«where-true» := by scalars [Word.select_true]
theorem «where-false» : Statement.«where-false» := by scalars [Word.select]
theorem «where-same» : Statement.«where-same» := by scalars [Word.select]
theorem «where-not» : Statement.«where-not» := by scalars [Word.select_not]
theorem «where-then» : Statement.«where-then» := by scalars [Word.select]
theorem «where-else» : Statement.«where-else» := by scalars [Word.select]

end Tensure.Proof
