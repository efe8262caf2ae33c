import Tensure.Tensor.Basic

/-!
The meaning of the ops that laws name, as `crates/ir/src/op` defines them, but by label. Each is
total; a statement's hypotheses hold the typing rules.
-/

namespace Tensure.Tensor

open Axes

variable [Labels] {α β γ δ : Type}

structure Shape where
  axes : Axes
  size : Sizes

/-- The positions `start, start + step, …` of an axis. `length` is its size after the op. -/
structure Run where
  axis : Label
  start : Nat
  step : Nat
  length : Nat

/-- The first `count` positions lie within an axis of this size. -/
abbrev Run.Fits (run : Run) (count size : Nat) : Prop :=
  0 < run.step ∧ (count = 0 ∨ run.start + run.step * (count - 1) < size)

structure Window where
  axis : Label
  stride : Nat
  dilation : Nat
  count : Nat
  size : Nat

abbrev Window.Fits (w : Window) (length : Nat) : Prop :=
  0 < w.stride ∧ 0 < w.dilation ∧
    (w.count = 0 ∨ w.size = 0 ∨ w.stride * (w.count - 1) + w.dilation * (w.size - 1) < length)

def fill (value : α) (shape : Shape) : Tensor α :=
  ⟨shape.axes, shape.size, fun _ => value, fun _ _ _ => rfl⟩

def scalar (value : α) : Tensor α := fill value ⟨Axes.none, fun _ => 1⟩

def map (f : α → β) (x : Tensor α) : Tensor β :=
  ⟨x.axes, x.size, fun i => f (x.get i), fun i j same => congrArg f (x.get_congr i j same)⟩

def zip (f : α → β → γ) (x : Tensor α) (y : Tensor β) : Tensor γ where
  axes := x.axes ⊔ y.axes
  size := x.axes.pick x.size y.size
  get i := f (x.get i) (y.get i)
  get_congr i j same := by
    rw [x.get_congr i j fun l _ => same l (by simp [mem_union, *]),
      y.get_congr i j fun l _ => same l (by simp [mem_union, *])]

def zip3 (f : α → β → γ → δ) (x : Tensor α) (y : Tensor β) (z : Tensor γ) : Tensor δ :=
  zip (fun g c => g c) (zip f x y) z

def reduce (m : CommMonoid α) (folded : Axes) (x : Tensor α) : Tensor α where
  axes := x.axes ∖ folded
  size := x.size
  get := m.fold folded x.size x.get
  get_congr i j same := m.fold_congr (fun _ => ⟨.rfl, fun _ => rfl⟩) fun k _ =>
    x.get_congr _ _ fun l _ => by have := same l; grind [diff, pick]

def contract [CommRing α] (summed : Axes) (x y : Tensor α) : Tensor α :=
  reduce sum summed (zip (· * ·) x y)

def cumulative (m : CommMonoid α) (axis : Label) (reverse : Bool) (x : Tensor α) : Tensor α where
  axes := x.axes ⊔ only axis
  size := x.size
  get i := m.range (if reverse then x.size axis - i axis else i axis + 1) fun k =>
    x.get (i.set axis (if reverse then i axis + k else k))
  get_congr i j same := by
    rw [same axis (by simp [mem_union, mem_only])]
    exact m.range_congr fun k _ => x.get_congr _ _ fun l _ => by have := same l; grind [union, Index.set]

/-- Each axis keeps its label. -/
def transpose (x : Tensor α) : Tensor α := x

def broadcast (added : Shape) (x : Tensor α) : Tensor α where
  axes := x.axes ⊔ added.axes
  size := x.axes.pick x.size added.size
  get := x.get
  get_congr i j same := x.get_congr i j fun l _ => same l (by simp [mem_union, *])

/-- Position `k` of the axis comes from position `source k`. -/
def reindex (axis : Label) (length : Nat) (source : Nat → Nat) (x : Tensor α) : Tensor α where
  axes := x.axes
  size := Index.set x.size axis length
  get i := x.get (i.set axis (source (i axis)))
  get_congr i j same := x.get_congr _ _ fun l _ => by have := same l; grind [Index.set]

def slice (run : Run) (x : Tensor α) : Tensor α :=
  reindex run.axis run.length (fun k => run.start + run.step * k) x

def reverse (axis : Label) (x : Tensor α) : Tensor α :=
  reindex axis (x.size axis) (fun k => x.size axis - 1 - k) x

def pad [CommRing α] (run : Run) (x : Tensor α) : Tensor α where
  axes := x.axes ⊔ only run.axis
  size := Index.set x.size run.axis run.length
  get i := ∑ k < x.size run.axis,
    if i run.axis = run.start + run.step * k then x.get (i.set run.axis k) else 0
  get_congr i j same := sum_congr fun k _ => by
    rw [same run.axis (by simp [mem_union, mem_only]),
      x.get_congr _ (j.set run.axis k) fun l _ => by have := same l; grind [union, Index.set]]

def join (axis : Label) (x y : Tensor α) : Tensor α where
  axes := x.axes ⊔ y.axes ⊔ only axis
  size := Index.set x.size axis (x.size axis + y.size axis)
  get i := if i axis < x.size axis then x.get i else y.get (i.set axis (i axis - x.size axis))
  get_congr i j same := by
    rw [same axis (by simp [mem_union, mem_only]),
      x.get_congr i j fun l _ => same l (by simp [mem_union, *]),
      y.get_congr _ (j.set axis (j axis - x.size axis)) fun l _ => by
        have := same l; grind [union, Index.set]]

def concat (axis : Label) (first : Tensor α) : List (Tensor α) → Tensor α
  | [] => first
  | second :: others => join axis first (concat axis second others)

/-- At this label, the two can be joined along the axis. -/
abbrev Joins (axis : Label) (x y : Tensor α) (l : Label) : Prop :=
  (x.axes l ↔ y.axes l) ∧ (x.axes l → l ≠ axis → x.size l = y.size l)

/-- `inner` runs within each window. Windows along an axis that `x` lacks add no axis. -/
def windows (w : Window) (inner : Label) (x : Tensor α) : Tensor α where
  axes l := x.axes l || l = inner && x.axes w.axis
  size := Index.set (Index.set x.size w.axis w.count) inner w.size
  get i := x.get (i.set w.axis (w.stride * i w.axis + w.dilation * i inner))
  get_congr i j same := x.get_congr _ _ fun l _ => by
    have := same l; have := same inner; clear same; grind [Index.set]

end Tensure.Tensor
