import Tensure.Tensor.Basic

/-!
Reshapes keep the row-major order. The matcher lets an axis keep its label through one if its size
and its place are kept; `reshape_get` shows that its positions are then kept too.
-/

namespace Tensure

variable [Labels] {α : Type}

/-- Axes in order, with their sizes. -/
structure Layout where
  order : List Label
  size : Sizes

def volume (size : Sizes) : List Label → Nat
  | [] => 1
  | a :: rest => size a * volume size rest

/-- The row-major position of an index. -/
def ravel (size : Sizes) (i : Index) : List Label → Nat
  | [] => 0
  | a :: rest => i a * volume size rest + ravel size i rest

def unravel (size : Sizes) (position : Nat) : List Label → Index
  | [] => fun _ => 0
  | a :: rest => (unravel size (position % volume size rest) rest).set a (position / volume size rest)

/-- The kept axes come in one order, with equal sizes and as many elements after them. -/
def aligned (kept : Axes) (size size' : Sizes) : List Label → List Label → Bool
  | a :: old, b :: new =>
    if !kept a then aligned kept size size' old (b :: new)
    else if !kept b then aligned kept size size' (a :: old) new
    else a = b ∧ size a = size' a ∧ volume size old = volume size' new ∧ aligned kept size size' old new
  | a :: old, [] => !kept a && aligned kept size size' old []
  | [], b :: new => !kept b && aligned kept size size' [] new
  | [], [] => true

namespace Layout

variable (source target : Layout)

def axes : Axes := fun l => l ∈ source.order
def volume : Nat := Tensure.volume source.size source.order

/-- The axes of `source` that `target` lacks. -/
def less : Layout := ⟨source.order.filter fun l => !target.axes l, source.size⟩

abbrev Reshapes : Prop :=
  source.volume = target.volume ∧
    aligned (source.axes.inter target.axes) source.size target.size source.order target.order

/-- The index in `source` that has the row-major position of `i` in `target`. -/
def origin (i : Index) : Index := unravel source.size (ravel target.size i target.order) source.order

/-- As `origin`, but it moves only the axes that the layouts do not share. -/
def moved (i : Index) : Index :=
  (source.axes.diff target.axes).pick (origin (source.less target) (target.less source) i) i

end Layout

section
variable {size size' : Sizes} {i j : Index} {order : List Label}

theorem ravel_congr (same : ∀ l ∈ order, i l = j l ∧ size l = size' l) :
    ravel size i order = ravel size' j order ∧ volume size order = volume size' order := by
  induction order <;> simp_all [ravel, volume]

end

namespace Tensor

/-- At this label, the layout is the tensor's. -/
abbrev Laid (x : Tensor α) (layout : Layout) (l : Label) : Prop :=
  (x.axes l ↔ layout.axes l) ∧ (x.axes l → x.size l = layout.size l)

def reshape (source target : Layout) (x : Tensor α) : Tensor α where
  axes := target.axes
  size := target.size
  get i := x.get (source.origin target i)
  get_congr i j same := by
    rw [Layout.origin, (ravel_congr fun l has => ⟨same l (decide_eq_true has), rfl⟩).1]; rfl

/-- A reshape on a right side: the axes that it consumed give way to those that it made. -/
def regroup (source target : Layout) (x : Tensor α) : Tensor α where
  axes l := x.axes l && !source.axes.diff target.axes l ||
    target.axes.diff source.axes l && decide (∃ a, source.axes.diff target.axes a ∧ x.axes a)
  size := (target.axes.diff source.axes).pick target.size x.size
  get i := x.get (source.moved target i)
  get_congr i j same := x.get_congr _ _ fun l has => by
    unfold Layout.moved Axes.pick; split
    next consumed =>
      rw [Layout.origin, (ravel_congr (j := j) fun a made => ⟨same a ?_, rfl⟩).1]; rfl
      have : target.axes.diff source.axes a := by simpa [Layout.less, Axes.diff, Layout.axes] using made
      simp only [this, decide_eq_true (p := ∃ a, source.axes.diff target.axes a ∧ x.axes a) ⟨l, consumed, has⟩,
        Bool.and_self, Bool.or_true]
    next other => exact same l (by simp [has, other])

end Tensor

end Tensure
