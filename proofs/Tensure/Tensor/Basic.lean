import Tensure.Tensor.Fold

/-!
Tensors as functions of their indices, and what a law's statement says of them.

A tensor's axes are a set, so a transpose is the identity. Where their order matters, as it does
to a reshape, a `Layout` gives it.
-/

namespace Tensure

variable [Labels] {α β : Type}

structure Tensor (α : Type) where
  axes : Axes
  size : Sizes
  get : Index → α
  get_congr : ∀ i j : Index, (∀ l, axes l → i l = j l) → get i = get j

namespace Tensor

abbrev Contains (x : Tensor α) (i : Index) : Prop := ∀ l, x.axes l → i l < x.size l

/-- At this label, the two have one shape. -/
abbrev Same (x : Tensor α) (y : Tensor β) (l : Label) : Prop :=
  (x.axes l ↔ y.axes l) ∧ (x.axes l → x.size l = y.size l)

/-- At this label, the two can be broadcast to one shape. -/
abbrev Compatible (x : Tensor α) (y : Tensor β) (l : Label) : Prop :=
  x.axes l → y.axes l → x.size l = y.size l

/-- At this label, the first can be broadcast to the shape of the second. -/
abbrev Spreads (x : Tensor α) (y : Tensor β) (l : Label) : Prop :=
  x.axes l → y.axes l ∧ x.size l = y.size l

/-- Every element is in the domain. -/
abbrev All (x : Tensor α) (domain : α → Prop) : Prop := ∀ i, x.Contains i → domain (x.get i)

/-- Every element that goes into an element of `result` is in the domain. -/
structure AllFor (x : Tensor α) (result : Tensor β) (domain : α → Prop) : Prop where
  holds : ∀ i, result.Contains i → x.Contains i → domain (x.get i)

/-- `right`, broadcast to the shape of `left`, has the elements of `left`. -/
structure Agree (left right : Tensor α) : Prop where
  holds : ∀ i, left.Contains i → left.get i = right.get i

end Tensor

end Tensure
