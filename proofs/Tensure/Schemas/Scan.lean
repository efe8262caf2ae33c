import Tensure.Structures.Affine

/-!
A scan over any monoid may run in chunks, to any depth, or as a tree. Steps are numbered in the
order in which the loop takes them, so a reversed scan is the same with its inputs reversed.
-/

namespace Tensure

variable {Step State : Type}

/-- The state after `t` steps of the plain loop. -/
def loop (step : Nat → State → State) (start : State) : Nat → State
  | 0 => start
  | t + 1 => step t (loop step start t)

theorem loop_add (step : Nat → State → State) (start : State) (t k : Nat) :
    loop step start (t + k) = loop (fun j => step (t + j)) (loop step start t) k := by
  induction k with
  | zero => rfl
  | succ k ih => rw [← Nat.add_assoc, loop, ih, loop]

namespace Action

variable (action : Action Step State)

theorem act_range (steps : Nat → Step) (start : State) (t : Nat) :
    action.act (action.range t steps) start = loop (fun j => action.act (steps j)) start t := by
  induction t with
  | zero => exact action.act_unit start
  | succ t ih => rw [Monoid.range, action.act_op, ih, loop]

/--
The state after `t` steps. Chunks of the first length are composed, the composites are scanned by
the other lengths, and the chunk in which `t` lies takes its own steps from its start. Steps that
fill no chunk are the case in which that chunk is the last.
-/
def chunked (start : State) : List Nat → (Nat → Step) → Nat → State
  | [], steps, t => loop (fun j => action.act (steps j)) start t
  | n :: coarser, steps, t =>
    let composites c := action.range n fun j => steps (c * n + j)
    loop (fun j => action.act (steps (t / n * n + j))) (chunked start coarser composites (t / n)) (t % n)

theorem chunked_eq_loop (start : State) (lengths : List Nat) (steps : Nat → Step) (t : Nat) :
    action.chunked start lengths steps t = loop (fun j => action.act (steps j)) start t := by
  induction lengths generalizing steps t with
  | nil => rfl
  | cons n coarser ih =>
    have whole (c) : loop (fun c => action.act (action.range n fun j => steps (c * n + j))) start c =
        loop (fun j => action.act (steps j)) start (c * n) := by
      induction c with
      | zero => rw [Nat.zero_mul]; rfl
      | succ c ih => rw [loop, ih, act_range, Nat.succ_mul, loop_add]
    simp only [chunked, ih, whole]
    rw [← loop_add fun j => action.act (steps j), Nat.div_add_mod']

end Action

/-- Any way to bracket a run of steps. -/
inductive Bracketing
  | step
  | pair (left right : Bracketing)

namespace Bracketing

def length : Bracketing → Nat
  | step => 1
  | pair left right => left.length + right.length

variable (m : Monoid Step)

def fold : Bracketing → (Nat → Step) → Step
  | step, steps => steps 0
  | pair left right, steps => m.op (left.fold steps) (right.fold fun j => steps (left.length + j))

/-- A tree scan: totals go up the tree, and what came `before` goes down to step `t`. -/
def scan : Bracketing → (Nat → Step) → (before : Step) → (t : Nat) → Step
  | step, steps, before, _ => m.op before (steps 0)
  | pair left right, steps, before, t =>
    if t < left.length then left.scan steps before t
    else right.scan (fun j => steps (left.length + j)) (m.op before (left.fold m steps)) (t - left.length)

theorem fold_eq_range (tree : Bracketing) (steps : Nat → Step) :
    tree.fold m steps = m.range tree.length steps := by
  induction tree generalizing steps with
  | step => exact m.range_one.symm
  | pair left right hl hr => rw [fold, hl, hr, length, m.range_add]

theorem scan_eq_range (tree : Bracketing) (steps : Nat → Step) (before : Step) {t : Nat}
    (inside : t < tree.length) : tree.scan m steps before t = m.op before (m.range (t + 1) steps) := by
  induction tree generalizing steps before t with
  | step => rw [Nat.lt_one_iff.1 inside, m.range_one, scan]
  | pair left right hl hr =>
    rw [length] at inside
    rw [scan]; split
    · exact hl _ _ ‹_›
    · rw [hr _ _ (by omega), fold_eq_range, m.assoc, ← m.range_add]; congr 2; omega

end Bracketing

end Tensure
