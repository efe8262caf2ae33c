import Tensure.Structures.RunningMaximum

/-!
The schema of `crates/laws/src/schema/softmax.rs`, for one row and one feature of the values. A
score of `none` is `-inf`.
-/

namespace Tensure.Softmax

open Lean.Grind Reals

variable {R : Type} [Reals R]

def greatest : CommMonoid (Option R) := .adjoin larger larger_assoc larger_comm

/-- `exp (score - shift)`. -/
def power (score : Option R) (shift : R) : R := score.elim 0 fun s => exp (s - shift)

structure State (R : Type) where
  top : Option R
  total : R
  mean : R

def divisor (top : Option R) (total : R) : R := if top.isNone then 1 else total

/-- The formula on the first `n` keys: `mean` is `softmax(scores) · values`. -/
def source (scores : Nat → Option R) (values : Nat → R) (n : Nat) : State R :=
  let top := greatest.range n scores
  let total := ∑ j < n, power (scores j) (top.getD 0)
  ⟨top, total, ∑ j < n, power (scores j) (top.getD 0) / divisor top total * values j⟩

/-- The body of the fold, on a block of `size` keys. -/
def absorb (state : State R) (size : Nat) (scores : Nat → Option R) (values : Nat → R) : State R :=
  let top := greatest.op state.top (greatest.range size scores)
  let kept := state.total * power state.top (top.getD 0)
  let total := kept + ∑ j < size, power (scores j) (top.getD 0)
  let share := 1 / divisor top total
  ⟨top, total, state.mean * (kept * share) + ∑ j < size, power (scores j) (top.getD 0) * share * values j⟩

/-- Absorbs blocks of these sizes, from key `start` on. -/
def blocks (scores : Nat → Option R) (values : Nat → R) (state : State R) (start : Nat) : List Nat → State R
  | [] => state
  | size :: rest => blocks scores values
      (absorb state size (fun j => scores (start + j)) fun j => values (start + j)) (start + size) rest

variable (scores : Nat → Option R) (values : Nat → R) {n : Nat}

theorem none_of_top (empty : greatest.range n scores = none) : ∀ j < n, scores j = none := by
  induction n with
  | zero => omega
  | succ n ih =>
    obtain ⟨before, last⟩ := Option.merge_eq_none_iff.1 empty
    intro j _
    by_cases j = n
    · simp only [*]
    · exact ih before j (by omega)

theorem total_pos (shift : R) :
    0 ≤ (∑ j < n, power (scores j) shift) ∧
      (greatest.range n scores ≠ none → 0 < ∑ j < n, power (scores j) shift) := by
  induction n with
  | zero => exact ⟨Std.le_refl _, fun some => absurd rfl some⟩
  | succ n ih =>
    rw [sum_succ, Monoid.range]
    cases scores n with
    | none => rwa [power, Option.elim, Semiring.add_zero, show greatest.op _ none = _ from greatest.op_unit _]
    | some s =>
      have : 0 < power (some s) shift := exp_pos _
      have := ih.1
      clear ih; grind only

/-- The weighted sum of the values so far, under a new shift. -/
theorem rescaled (shift : R) :
    let top := greatest.range n scores
    (∑ j < n, power (scores j) (top.getD 0) * values j) * power top shift =
      ∑ j < n, power (scores j) shift * values j := by
  dsimp only
  rw [sum_mul]
  refine sum_congr fun j inside => ?_
  cases score : scores j with
  | none => simp only [power, Option.elim, Semiring.zero_mul]
  | some s =>
    cases top : greatest.range n scores with
    | none => simp [none_of_top scores top j inside] at score
    | some t =>
      simp only [power, Option.elim, Option.getD]
      rw [show s - shift = s - t + (t - shift) by grind only, exp_add]
      grind only

theorem mean_total : (source scores values n).mean * (source scores values n).total =
    ∑ j < n, power (scores j) ((greatest.range n scores).getD 0) * values j := by
  simp only [source]
  rw [sum_mul]
  refine sum_congr fun j inside => ?_
  cases top : greatest.range n scores with
  | none =>
    simp only [none_of_top scores top j inside, power, Option.elim, Field.div_eq_mul_inv, Semiring.zero_mul]
  | some t =>
    have positive := (total_pos scores t).2 (top ▸ Option.some_ne_none t)
    simp only [divisor, Option.getD, Option.isNone, Bool.false_eq_true, if_false]
    generalize (∑ j < n, power (scores j) t) = total at positive
    have : total ≠ 0 := by grind only
    grind only

theorem absorb_source (size : Nat) :
    absorb (source scores values n) size (fun j => scores (n + j)) (fun j => values (n + j)) =
      source scores values (n + size) := by
  have kept (shift) : (source scores values n).total * power (source scores values n).top shift =
      ∑ j < n, power (scores j) shift := by
    simpa only [Semiring.mul_one] using! rescaled scores (fun _ => 1) shift
  have means (shift share) : (source scores values n).mean * ((∑ j < n, power (scores j) shift) * share) =
      ∑ j < n, power (scores j) shift * share * values j := by
    rw [← kept, ← Semiring.mul_assoc, ← Semiring.mul_assoc, mean_total]
    refine (congrArg (· * share) (rescaled scores values shift)).trans ?_
    exact (sum_mul _).trans (sum_congr fun _ _ => by grind only)
  simp only [absorb, kept, means]
  simp only [source, sum_split, ← greatest.range_add, Field.div_eq_mul_inv, Semiring.one_mul]

end Softmax

/--
Blocks of any sizes give the formula's result, and its maximum, which tells an empty row. Such a
row has the mean 0, as in `nn.softmax`.
-/
theorem Schema.«online-softmax» {R : Type} [Reals R] (scores : Nat → Option R) (values : Nat → R)
    (sizes : List Nat) :
    Softmax.blocks scores values ⟨none, 0, 0⟩ 0 sizes = Softmax.source scores values sizes.sum := by
  suffices ∀ n, Softmax.blocks scores values (Softmax.source scores values n) n sizes =
      Softmax.source scores values (n + sizes.sum) by simpa using! this 0
  induction sizes with
  | nil => exact fun _ => rfl
  | cons size rest ih => intro n; rw [Softmax.blocks, Softmax.absorb_source, ih, List.sum_cons, Nat.add_assoc]

end Tensure
