import Tensure.Statements.AffineMap
import Tensure.Tactics.Sums

/-! Scales and biases next to a product. -/

namespace Tensure.Proof

open Sums

theorem «scale-weights» : Statement.«scale-weights» := by sums
theorem «scale-inputs» : Statement.«scale-inputs» := by sums
theorem «scale-affine» : Statement.«scale-affine» := by sums
theorem «bias-bias» : Statement.«bias-bias» := by sums
theorem «affine-chain» : Statement.«affine-chain» := by sums
theorem «factor-past-bias» : Statement.«factor-past-bias» := by sums
theorem «factor-past-biases» : Statement.«factor-past-biases» := by sums

end Tensure.Proof
