import Tensure.Statements.Embedding
import Tensure.Tactics.Basic

/-! Casts that lose nothing. Between floats, which do not round here, that is every cast. -/

namespace Tensure.Proof

theorem «cast-identity» : Statement.«cast-identity» := by scalars [Word.ofInt_value]
theorem «cast-cast» : Statement.«cast-cast» := by scalars [Word.value_widened]

end Tensure.Proof
