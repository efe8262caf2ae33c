import Tensure.Algebra.Ring

/-!
Axes by label, as laws name them, and folds over a set of axes. An index gives a position to every
label, and a function ignores those of the axes that it lacks.
-/

namespace Tensure

/-- How many labels there are. A theorem holds for any number, and so for every rank. -/
class Labels where
  count : Nat

variable [Labels] {α β : Type}

abbrev Label := Fin Labels.count
abbrev Axes := Label → Bool
abbrev Index := Label → Nat
abbrev Sizes := Label → Nat

namespace Axes

def none : Axes := fun _ => false
def only (axis : Label) : Axes := fun l => l = axis
def union (A B : Axes) : Axes := fun l => A l || B l
def inter (A B : Axes) : Axes := fun l => A l && B l
def diff (A B : Axes) : Axes := fun l => A l && !B l

scoped infixl:65 (priority := high) " ⊔ " => union
scoped infixl:70 (priority := high) " ⊓ " => inter
scoped infixl:70 (priority := high) " ∖ " => diff

variable (A B : Axes) (l axis : Label)

theorem mem_none : none l = true ↔ False := by simp [none]
theorem mem_only : only axis l = true ↔ l = axis := by simp [only]
theorem mem_union : (A ⊔ B) l = true ↔ A l = true ∨ B l = true := by simp [union]
theorem mem_inter : (A ⊓ B) l = true ↔ A l = true ∧ B l = true := by simp [inter]
theorem mem_diff : (A ∖ B) l = true ↔ A l = true ∧ ¬B l = true := by simp [diff]

/-- `first` on these axes, and `second` on the others. -/
def pick (first second : Label → Nat) : Label → Nat := fun l => if A l then first l else second l

/-- The product of the sizes. -/
def volume (size : Sizes) : Nat :=
  (List.finRange _).foldr (fun l rest => if A l then size l * rest else rest) 1

end Axes

open Axes

def Index.set (i : Index) (axis : Label) (k : Nat) : Index := fun l => if l = axis then k else i l

namespace CommMonoid

variable (m : CommMonoid α)

def along (axis : Label) (n : Nat) (f : Index → α) (i : Index) : α :=
  m.range n fun k => f (i.set axis k)

/-- As `fold`, over those of the axes that are in the list. -/
def foldAmong (A : Axes) (size : Sizes) (f : Index → α) : List Label → Index → α
  | [] => f
  | l :: rest => if A l then m.along l (size l) (foldAmong A size f rest) else foldAmong A size f rest

/-- Folds `f` over all positions along the axes `A`. The index gives the other positions. -/
def fold (A : Axes) (size : Sizes) (f : Index → α) : Index → α :=
  m.foldAmong A size f (List.finRange _)

end CommMonoid

end Tensure
