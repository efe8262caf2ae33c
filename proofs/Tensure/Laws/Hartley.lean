import Tensure.Statements.Hartley
import Tensure.Structures.Hartley

/-! The Hartley transform. -/

namespace Tensure.Proof

open Sums Tensor

private theorem of_hartley [Labels] {R : Type} [Reals R] (c : Circle R) (A : Axes) (x : Tensor R) :
    (hartley c A x).get = c.transform A x.size x.get := rfl

/-- As `expand`, through transforms. -/
local macro "open_up" : tactic => `(tactic|
  simp +zetaDelta only [scalar, contract, broadcast_get, of_fill, of_reduce, of_add, of_sub, of_mul,
    of_div, of_hartley, Circle.transform_plus, Circle.transform_minus])

theorem «hartley-involution» : Statement.«hartley-involution» := by
  law
  exact circle0.transform_transform _ (by shapes at inside; labels)

theorem «hartley-single» : Statement.«hartley-single» := by
  law
  exact circle0.transform_single _ given (by shapes at inside; labels)

theorem «hartley-add» : Statement.«hartley-add» := by
  law <;> open_up <;> refine congrFun (plus_congr ?_ ?_) i <;> (try refine congrArg minus ?_) <;>
    exact circle0.transform_eq rfl (by labels)

theorem «hartley-scale» : Statement.«hartley-scale» := by
  law <;> open_up <;>
    rw [circle0.transform_times _ _ (by apart), circle0.transform_eq (size' := x.size) rfl (by labels)]

theorem «hartley-scaled-involution» : Statement.«hartley-scaled-involution» := by
  law <;> open_up
  all_goals
    rw [circle0.transform_times _ _ (by apart),
      circle0.transform_eq (size := x.size) (size' := L1.size) rfl (by labels)]
    exact congrArg (· * _) (circle0.transform_transform _ (by shapes at inside; labels))

theorem «slice-hartley» : Statement.«slice-hartley» := by
  law
  refine circle0.transform_congr (by labels) fun k => ?_
  elements; alike

theorem «hartley-weights» : Statement.«hartley-weights» := by
  law; open_up
  rw [circle0.transform_fold _ (by labels), Std.Commutative.comm (op := times),
    circle0.transform_times _ _ (by apart), circle0.transform_eq (size' := w.size) rfl (by labels)]
  refine congrFun ?_ i
  pair_off

theorem «hartley-symmetric» : Statement.«hartley-symmetric» := by
  law; open_up
  rw [circle0.symmetric _ _ (by labels), circle0.transform_eq (size' := w.size) rfl (by labels)]
  refine congrFun ?_ i
  pair_off

end Tensure.Proof
