import Tensure.Algebra.Bits
import Tensure.Model

/-!
The tactics that open a law's statement, and those that reason about labels and indices.

`law` leaves a goal `L0.get i = R.get i` for each case, under the statement's own names and with
`inside : L0.Contains i`.
-/

namespace Tensure

open Axes Tensor

section
variable [Labels] {α β γ δ : Type} (x x' : Tensor α) (y : Tensor β) (A : Axes) (i j : Index)
  (l axis : Label) (n : Nat) (shape : Shape) (run : Run) (w : Window) (source target : Layout)

theorem Index.set_apply : i.set axis n l = if l = axis then n else i l := rfl
theorem Axes.pick_apply : A.pick i j l = if A l then i l else j l := rfl

namespace Tensor

theorem fill_axes (a : α) : (fill a shape).axes = shape.axes := rfl
theorem fill_size (a : α) : (fill a shape).size = shape.size := rfl
theorem fill_get (a : α) : (fill a shape).get i = a := rfl
theorem map_axes (f : α → β) : (map f x).axes = x.axes := rfl
theorem map_size (f : α → β) : (map f x).size = x.size := rfl
theorem map_get (f : α → β) : (map f x).get i = f (x.get i) := rfl
theorem zip_axes (f : α → β → γ) : (zip f x y).axes = x.axes ⊔ y.axes := rfl
theorem zip_size (f : α → β → γ) : (zip f x y).size = x.axes.pick x.size y.size := rfl
theorem zip_get (f : α → β → γ) : (zip f x y).get i = f (x.get i) (y.get i) := rfl
theorem reduce_axes (m) : (reduce m A x).axes = x.axes ∖ A := rfl
theorem reduce_size (m) : (reduce m A x).size = x.size := rfl
theorem reduce_get (m) : (reduce m A x).get i = m.fold A x.size (fun j => x.get j) i := rfl
theorem cumulative_axes (m b) : (cumulative m axis b x).axes = x.axes ⊔ only axis := rfl
theorem cumulative_size (m b) : (cumulative m axis b x).size = x.size := rfl
theorem broadcast_axes : (broadcast shape x).axes = x.axes ⊔ shape.axes := rfl
theorem broadcast_size : (broadcast shape x).size = x.axes.pick x.size shape.size := rfl
theorem broadcast_get : (broadcast shape x).get = x.get := rfl
theorem reindex_axes (f) : (reindex axis n f x).axes = x.axes := rfl
theorem reindex_size (f) : (reindex axis n f x).size = Index.set x.size axis n := rfl
theorem reindex_get (f) : (reindex axis n f x).get i = x.get (i.set axis (f (i axis))) := rfl
theorem pad_axes [CommRing α] : (pad run x).axes = x.axes ⊔ only run.axis := rfl
theorem pad_size [CommRing α] : (pad run x).size = Index.set x.size run.axis run.length := rfl
theorem pad_get [CommRing α] {x : Tensor α} {run : Run} {i : Index} {k : Nat} (positive : 0 < run.step)
    (inside : k < x.size run.axis) (hit : i run.axis = run.start + run.step * k) :
    (pad run x).get i = x.get (i.set run.axis k) :=
  (sum.range_single inside fun _ _ other => if_neg fun same =>
    other (Nat.eq_of_mul_eq_mul_left positive (by omega))).trans (if_pos hit)
theorem join_axes : (join axis x x').axes = x.axes ⊔ x'.axes ⊔ only axis := rfl
theorem join_size : (join axis x x').size = Index.set x.size axis (x.size axis + x'.size axis) := rfl
theorem join_get : (join axis x x').get i =
    if i axis < x.size axis then x.get i else x'.get (i.set axis (i axis - x.size axis)) := rfl
theorem windows_axes : (windows w axis x).axes l = true ↔ x.axes l ∨ l = axis ∧ x.axes w.axis := by
  simp [windows]
theorem windows_size :
    (windows w axis x).size = Index.set (Index.set x.size w.axis w.count) axis w.size := rfl
theorem windows_get : (windows w axis x).get i =
    x.get (i.set w.axis (w.stride * i w.axis + w.dilation * i axis)) := rfl
theorem reshape_axes : (reshape source target x).axes = target.axes := rfl
theorem reshape_size : (reshape source target x).size = target.size := rfl
theorem reshape_get : (reshape source target x).get i = x.get (source.origin target i) := rfl
theorem regroup_axes : (regroup source target x).axes l = true ↔
    x.axes l ∧ ¬(source.axes ∖ target.axes) l ∨
      (target.axes ∖ source.axes) l ∧ ∃ a, (source.axes ∖ target.axes) a ∧ x.axes a := by
  simp [regroup]
theorem regroup_size :
    (regroup source target x).size = (target.axes ∖ source.axes).pick target.size x.size := rfl
theorem regroup_get : (regroup source target x).get i = x.get (source.moved target i) := rfl
theorem hartley_axes [Reals α] (c) : (hartley c A x).axes = x.axes ⊔ A := rfl
theorem hartley_size [Reals α] (c) : (hartley c A x).size = x.size := rfl

/-- A run through the whole of an axis visits each position in turn. -/
theorem Run.eq_self {count size k : Nat} (fits : run.Fits count size) (whole : count = size)
    (inside : k < count) : run.start + run.step * k = k := by
  obtain ⟨rest, rfl⟩ := Nat.exists_eq_add_of_lt inside
  have := Nat.le_mul_of_pos_left k fits.1
  have := Nat.le_mul_of_pos_left rest fits.1
  have := fits.2
  rw [Nat.add_sub_cancel, Nat.mul_add] at this
  omega

end Tensor
end

open Lean.Parser.Tactic (location)

/-- Works out the axes and sizes of compound terms. -/
macro "shapes" place:(location)? : tactic => `(tactic|
  simp +zetaDelta -failIfUnchanged only [Same, Compatible, Spreads, Joins, Laid, Tensor.Contains,
    Run.Fits, Window.Fits, scalar, zip3, contract, transpose, slice, reverse, concat,
    fill_axes, fill_size, map_axes, map_size, zip_axes, zip_size, reduce_axes, reduce_size,
    cumulative_axes, cumulative_size, broadcast_axes, broadcast_size, reindex_axes, reindex_size,
    pad_axes, pad_size, join_axes, join_size, windows_axes, windows_size, reshape_axes, reshape_size,
    regroup_axes, regroup_size, hartley_axes, hartley_size,
    mem_none, mem_only, mem_union, mem_inter, mem_diff, Index.set_apply, pick_apply, ↓reduceIte]
    $[$place]?)

/-- Works out the elements of compound terms. -/
macro "elements" place:(location)? : tactic => `(tactic|
  simp +zetaDelta -failIfUnchanged only [scalar, zip3, contract, transpose, slice, reverse, concat,
    fill_get, map_get, zip_get, reduce_get, broadcast_get, reindex_get, join_get, windows_get,
    reshape_get, regroup_get] $[$place]?)

set_option hygiene false

/-- Opens each case of a statement. -/
macro "law" : tactic => `(tactic|
  (repeat' apply And.intro) <;> intro _ <;> unhygienic intros <;>
    (repeat' apply And.intro) <;> refine ⟨fun i inside => ?_⟩)

/-- Proves a claim about every label from the hypotheses at that label. -/
macro "labels" : tactic => `(tactic| (
  intro l
  have here := each l
  clear each
  shapes at here given ⊢
  all_goals grind -verbose -ring -linarith -ac (splits := 40)))

/-- Proves that two terms of one form read the same elements. -/
macro "alike" : tactic => `(tactic| (
  repeat' first
    | with_reducible rfl
    | with_reducible apply Tensor.get_congr
    | with_reducible refine CommMonoid.fold_congr _ ?_ fun _ _ => ?_
    | (with_reducible show _ = _); congr 1
  all_goals labels))

/-- Closes a goal that `law` left, where both sides move elements along this axis. -/
macro "views_at" axis:term : tactic => `(tactic| (
  have along := each $axis
  shapes at along inside
  elements <;> alike))

/-- Proves a law that only moves elements about. -/
macro "views" : tactic => `(tactic| law <;> elements <;> shapes at inside <;> alike)

/-- Proves a law of elementwise ops, from the algebra of fields and these facts. -/
macro "scalars" "[" facts:Lean.Parser.Tactic.simpLemma,* "]" : tactic => `(tactic|
  law <;> elements <;> clear each inside <;> first
    | (simp only [given, Format.Has, Format.Holds, and_self, $facts,*]; done)
    | (simp -failIfUnchanged only [$facts,*]; grind -verbose))

macro "scalars" : tactic => `(tactic| scalars [])

end Tensure
