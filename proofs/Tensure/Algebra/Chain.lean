import Tensure.Algebra.Monoid

/-! Linear orders with both ends: `bool`, each integer dtype, and the floats but for NaN. -/

namespace Tensure

class Chain (α : Type) extends LE α where
  [linear : Std.IsLinearOrder α]
  [decidable : DecidableLE α]
  least : α
  greatest : α
  least_le : ∀ a, least ≤ a
  le_greatest : ∀ a, a ≤ greatest

attribute [instance_reducible, instance] Chain.decidable
attribute [instance] Chain.linear

section
variable {α : Type} [LE α] [DecidableLE α]

def larger (a b : α) : α := if a ≤ b then b else a
def smaller (a b : α) : α := if a ≤ b then a else b

theorem larger_self (a : α) : larger a a = a := ite_self a
theorem smaller_self (a : α) : smaller a a = a := ite_self a

variable [Std.IsLinearOrder α] (a b c : α)

theorem larger_comm : larger a b = larger b a := by grind [larger]
theorem smaller_comm : smaller a b = smaller b a := by grind [smaller]
theorem larger_assoc : larger (larger a b) c = larger a (larger b c) := by grind [larger]
theorem smaller_assoc : smaller (smaller a b) c = smaller a (smaller b c) := by grind [smaller]

end

variable {α : Type} [Chain α]

theorem larger_least (a : α) : larger a Chain.least = a := by
  rw [larger_comm]; exact if_pos (Chain.least_le a)

theorem smaller_greatest (a : α) : smaller a Chain.greatest = a := if_pos (Chain.le_greatest a)

def amax : CommMonoid α := .of larger Chain.least larger_assoc larger_comm larger_least

def amin : CommMonoid α := .of smaller Chain.greatest smaller_assoc smaller_comm smaller_greatest

/-- A model: any finite range. -/
instance {n : Nat} : Chain (Fin (n + 1)) where
  least := 0
  greatest := Fin.last n
  least_le := Fin.zero_le
  le_greatest := Fin.le_last

end Tensure
