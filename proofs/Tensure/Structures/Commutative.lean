import Tensure.Tactics.Sums

/-! The matcher takes the operands of some ops in either order. Each of them commutes. -/

namespace Tensure

open Lean.Grind Tensor

theorem add_commutes {α : Type} [CommRing α] (a b : α) : a + b = b + a := Semiring.add_comm a b

theorem mul_commutes {α : Type} [CommRing α] (a b : α) : a * b = b * a := CommSemiring.mul_comm a b

namespace Word

variable {f : Format} (x y : Word f)

theorem eq_of_value_eq (same : x.value = y.value) : x = y := by
  rw [← x.wrap_value, same, wrap_value]

theorem max_comm : x.max y = y.max x := by have := x.eq_of_value_eq y; grind [max]
theorem min_comm : x.min y = y.min x := by have := x.eq_of_value_eq y; grind [min]
theorem and_comm : x.and y = y.and x := BitVec.and_comm x y
theorem or_comm : x.or y = y.or x := BitVec.or_comm x y
theorem xor_comm : x.xor y = y.xor x := BitVec.xor_comm x y

end Word

theorem contract_commutes [Labels] {α : Type} [CommRing α] (summed : Axes) (x y : Tensor α)
    (each : ∀ l, (summed l → x.axes l ∧ y.axes l) ∧ Compatible x y l) :
    (contract summed x y).get = (contract summed y x).get := by
  have given := trivial
  expand <;> pair_off

end Tensure
