/-! A lift that may lose range keeps its source as a fallback. -/

namespace Tensure

variable {α : Type}

def unlessFailed (tests : List Bool) (new old : α) : α := if tests.all id then new else old

/-- Whatever the tests say, a lift that equals its source still does with the fallback. -/
theorem unlessFailed_eq (tests : List Bool) {new old : α} (equal : tests.all id → new = old) :
    unlessFailed tests new old = old := by
  unfold unlessFailed; split
  · exact equal ‹_›
  · rfl

end Tensure
