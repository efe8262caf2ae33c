import Tensure.Schemas.Fallback
import Tensure.Schemas.Scan

/-! The schemas of `crates/laws/src/schema/affine`. -/

namespace Tensure

open Lean.Grind

variable {Factor ι α : Type} [CommRing α] (linear : Linear Factor ι α)

/-- One op on the path of a carry. -/
inductive Link (Factor ι α : Type)
  | add (operand : ι → α)
  | subtract (operand : ι → α)
  | multiply (factor : Factor)

def Link.apply (h : ι → α) : Link Factor ι α → ι → α
  | add b => fun i => h i + b i
  | subtract b => fun i => h i - b i
  | multiply a => linear.act a h

def Link.factor (before : Factor) : Link Factor ι α → Factor
  | multiply a => linear.op before a
  | _ => before

/-- The product of the factors, and where the links take the state 0. -/
def composite (links : List (Link Factor ι α)) : Factor × (ι → α) :=
  (links.foldl (Link.factor linear) linear.unit, links.foldl (Link.apply linear) fun _ => 0)

theorem act_composite (links : List (Link Factor ι α)) (h : ι → α) :
    linear.affine.act (composite linear links) h = links.foldl (Link.apply linear) h := by
  suffices ∀ a b, linear.affine.act (links.foldl (Link.factor linear) a, links.foldl (Link.apply linear) b) h =
      links.foldl (Link.apply linear) (linear.affine.act (a, b) h) from
    (this _ _).trans (congrArg (links.foldl _) (linear.affine.act_unit h))
  induction links with
  | nil => exact fun _ _ => rfl
  | cons link rest ih =>
    intro a b
    rw [List.foldl_cons, List.foldl_cons, ih, List.foldl_cons]
    congr 1
    cases link <;> simp only [Linear.affine, Link.factor, Link.apply, linear.act_op, linear.act_add,
      Ring.sub_eq_add_neg, Semiring.add_assoc]

/-- Every state of the chunked scan is that of the loop, whatever its tests say. -/
theorem Schema.«affine-scan» (links : Nat → List (Link Factor ι α)) (start : ι → α)
    (lengths : List Nat) (tests : List Bool) (t : Nat) :
    let old := loop (fun j h => (links j).foldl (Link.apply linear) h) start t
    let new := linear.affine.chunked start lengths (fun j => composite linear (links j)) t
    unlessFailed tests new old = old :=
  unlessFailed_eq _ fun _ => by
    rw [Action.chunked_eq_loop]; congr 1; funext j h; exact act_composite ..

/-- A carry that only adds is a running sum: before a step, that through it less its own term. -/
theorem total_before (terms : Nat → α) (start : α) (t : Nat) :
    loop (fun j h => h + terms j) start t = start + ((∑ j < t + 1, terms j) - terms t) := by
  induction t with
  | zero => rw [loop, sum.range_one]; grind
  | succ t ih => rw [loop, ih, sum_succ (n := t + 1)]; grind

/-- The `scan` op: the last carry, and the carry after each step. -/
def scan {State Input : Type} (body : State → Input → State) (start : State) : List Input → State × List State
  | [] => (start, [])
  | x :: rest => ((scan body (body start x) rest).1, body start x :: (scan body (body start x) rest).2)

/-- States that each follow from the last by one body are its scan. Nothing is regrouped. -/
theorem Schema.«affine-unrolled» {State Input : Type} (body : State → Input → State)
    (states : Nat → State) (inputs : Nat → Input) (n : Nat)
    (written : ∀ t < n, states (t + 1) = body (states t) (inputs t)) :
    scan body (states 0) ((List.range n).map inputs) =
      (states n, (List.range n).map fun t => states (t + 1)) := by
  induction n generalizing states inputs with
  | zero => rfl
  | succ n ih =>
    have := ih (fun t => states (t + 1)) (fun t => inputs (t + 1)) fun t _ => written _ (by omega)
    simp only [List.range_succ_eq_map, List.map_cons, List.map_map, Function.comp_def, scan,
      ← written 0 (by omega), this]

end Tensure
