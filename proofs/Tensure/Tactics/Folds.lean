import Tensure.Tactics.Sums
import Tensure.Tensor.RowMajor

/-! Folds of views. -/

namespace Tensure.Tensor

open Axes Sums

variable [Labels] {α : Type} {m : CommMonoid α} {A : Axes} {x y : Tensor α} {i : Index} {axis : Label}

theorem reduce_broadcast {added : Shape}
    (each : ∀ l, (added.axes l → ¬x.axes l) ∧ (A l → x.axes l ∨ added.axes l)) :
    (reduce m A (broadcast added x)).get i =
      m.range ((A ⊓ added.axes).volume (broadcast added x).size) fun _ =>
        (reduce m (x.axes ∖ (reduce m A (broadcast added x)).axes) x).get i := by
  have given := trivial
  have ignores : Ignores (m.fold (x.axes ∖ (reduce m A (broadcast added x)).axes) x.size x.get)
    (A ⊓ added.axes) := by apart
  rw [← m.fold_const (i := i), of_reduce, of_reduce]
  refine .trans ?_ (m.fold_congr (i := i) (fun _ => ⟨.rfl, fun _ => rfl⟩) fun k _ => ignores k i)
  rw [m.fold_fold (by labels)]
  exact congrFun (m.fold_axes (by labels)) i

theorem reduce_reverse (folded : A axis) : (reduce m A (reverse axis x)).get i = (reduce m A x).get i := by
  rw [of_reduce, of_reduce, m.fold_along folded, m.fold_along (size := x.size) folded]
  refine m.fold_congr (by shapes; grind) fun k _ => ?_
  refine .trans ?_ (m.range_reverse _)
  simp only [CommMonoid.along]; elements; shapes
  exact m.range_congr fun p _ => congrArg x.get (by funext; shapes; grind)

theorem reduce_single {source target : Layout} (inside : (reduce m A x).Contains i)
    (order : target.order = source.order.filter (!A ·)) (one : A.volume x.size = 1)
    (each : ∀ l, Laid x source l ∧ Laid (reduce m A x) target l) :
    (reduce m A x).get i = (reshape source target x).get i := by
  have given := trivial
  have ones (l) (has : A l) : x.size l = 1 := Nat.eq_one_of_dvd_one (one ▸ size_dvd_volume has)
  have sizes : ∀ l ∈ source.order, source.size l = if A l then 1 else target.size l := by
    simp only [← Layout.mem_axes]; labels
  have same : ravel target.size i target.order = ravel source.size (A.pick (fun _ => 0) i) source.order ∧
      volume target.size target.order = volume source.size source.order := by
    rw [order]; clear order each
    generalize source.order = labels at sizes
    induction labels with
    | nil => exact ⟨rfl, rfl⟩
    | cons l rest ih =>
      obtain ⟨first, others⟩ := List.forall_mem_cons.1 sizes
      by_cases folded : A l <;> simp [folded, ravel, Tensure.volume, first, ih others, pick_apply]
  rw [of_reduce, m.fold_single one, reshape_get, Layout.origin, same.1]
  refine x.get_congr _ _ fun l has => (unravel_ravel ?_ l (Layout.mem_axes.1 ((each l).1.1.1 has))).symm
  simp only [← Layout.mem_axes]; shapes at inside; clear same sizes order; labels

variable [CommRing α]

theorem sum_pad {run : Run} (folded : A run.axis) (fits : run.Fits (x.size run.axis) run.length) :
    (reduce sum A (pad run x)).get i = sum.fold A x.size x.get i := by
  rw [of_reduce, sum.fold_along folded, sum.fold_along (size := x.size) folded]
  refine sum.fold_congr (by shapes; grind) fun k _ => ?_
  refine .trans ?_ (sum_spread fits.2)
  simp only [CommMonoid.along, pad]; shapes
  exact sum_congr fun p _ => sum_congr fun q _ => by congr 2; funext; shapes; grind

theorem sum_join (folded : A axis) (sizes : ∀ l, A l → l ≠ axis → x.size l = y.size l) :
    (reduce sum A (join axis x y)).get i = plus (sum.fold A x.size x.get) (sum.fold A y.size y.get) i := by
  rw [of_reduce, sum.fold_along folded, sum.fold_along (size := x.size) folded,
    sum.fold_along (size := y.size) folded,
    sum.fold_axes (size := y.size) (B := A ∖ only axis) (size' := x.size) (by shapes; grind), ← fold_plus]
  refine sum.fold_congr (by shapes; grind) fun k _ => ?_
  simp only [CommMonoid.along, plus, join_get]; shapes
  rw [sum_split]
  congr 1 <;> refine sum_congr fun p _ => ?_
  · exact if_pos ‹_›
  · rw [if_neg (by omega)]; congr 1; funext; shapes; grind

end Tensure.Tensor
