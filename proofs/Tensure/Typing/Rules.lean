import Tensure.Typing.Array

/-!
The core ops, and their typing rules as in `crates/ir/src/typing.rs`, for any concrete sizes. What
an op does to one element is a parameter, so the table of the dtypes that each admits is left out.
-/

namespace Tensure.Typing

structure Contraction where
  batch : List (Nat × Nat)
  summed : List (Nat × Nat)

namespace Contraction

def left (c : Contraction) : List Nat := c.batch.map (·.1) ++ c.summed.map (·.1)
def right (c : Contraction) : List Nat := c.batch.map (·.2) ++ c.summed.map (·.2)

/-- The batch axes, then the left operand's free axes, then the right one's. -/
def result (c : Contraction) (a b : Shape) : Shape :=
  pick a (c.batch.map (·.1)) ++ (pick a (others a.length c.left) ++ pick b (others b.length c.right))

end Contraction

inductive Op (α : Type)
  | constant (ty : Ty) (elements : List α)
  | iota (length : Nat) (number : Nat → α)
  | unary (f : α → α)
  | cast (to : DType) (f : α → α)
  | binary (f : α → α → α)
  | compare (f : α → α → α)
  | select (f : α → α → α → α)
  | broadcast (shape : Shape) (axes : List Nat)
  | reshape (shape : Shape)
  | transpose (permutation : List Nat)
  | reverse (axis : Nat)
  | slice (axis start length step : Nat)
  | pad (axis start length step : Nat) (zero : α)
  | concat (axis : Nat)
  | windows (axis stride dilation count size : Nat)
  | reduce (axes : List Nat) (fold : List α → α)
  | cumulative (axis : Nat) (reverse : Bool) (fold : List α → α)
  | contract (c : Contraction) (mul : α → α → α) (sum : List α → α)
  /-- Along the first axis. -/
  | gather (index : α → Nat) (zero : α)
  | scatter (index : α → Nat) (combine : α → α → α)

/-- The axes are distinct, and below the rank. -/
def Distinct (axes : List Nat) (rank : Nat) : Prop := axes.Nodup ∧ ∀ a ∈ axes, a < rank

/-- The axes are in order, and below the rank. -/
def Sorted (axes : List Nat) (rank : Nat) : Prop := axes.Pairwise (· < ·) ∧ ∀ a ∈ axes, a < rank

/-- The positions `start, start + step, …` lie within an axis of this size. -/
def Fits (start count step size : Nat) : Prop := 0 < step ∧ (count = 0 ∨ start + (count - 1) * step < size)

variable {α : Type}

/-- The op takes operands of these types, and gives that type. -/
inductive Op.Types : Op α → List Ty → Ty → Prop
  | constant {ty elements} : elements.length = volume ty.shape → Types (.constant ty elements) [] ty
  | iota {n f} : Types (.iota n f) [] ⟨.i64, [n]⟩
  | unary {f ty} : Types (.unary f) [ty] ty
  | cast {to f d s} : Types (.cast to f) [⟨d, s⟩] ⟨to, s⟩
  | binary {f ty} : Types (.binary f) [ty, ty] ty
  | compare {f d s} : Types (.compare f) [⟨d, s⟩, ⟨d, s⟩] ⟨.bool, s⟩
  | select {f d s} : Types (.select f) [⟨.bool, s⟩, ⟨d, s⟩, ⟨d, s⟩] ⟨d, s⟩
  | broadcast {d s axes} : Sorted axes s.length → Types (.broadcast s axes) [⟨d, pick s axes⟩] ⟨d, s⟩
  | reshape {d s t} : volume s = volume t → Types (.reshape t) [⟨d, s⟩] ⟨d, t⟩
  | transpose {d s p} : List.Perm p (List.range s.length) → Types (.transpose p) [⟨d, s⟩] ⟨d, pick s p⟩
  | reverse {d s axis} : axis < s.length → Types (.reverse axis) [⟨d, s⟩] ⟨d, s⟩
  | slice {d s axis start length step} : axis < s.length → Fits start length step (size s axis) →
    Types (.slice axis start length step) [⟨d, s⟩] ⟨d, s.set axis length⟩
  | pad {d s axis start length step zero} : axis < s.length → Fits start (size s axis) step length →
    Types (.pad axis start length step zero) [⟨d, s⟩] ⟨d, s.set axis length⟩
  | concat {d s axis n} : axis < s.length →
    Types (.concat axis) [⟨d, s⟩, ⟨d, s.set axis n⟩] ⟨d, s.set axis (size s axis + n)⟩
  | windows {d s axis stride dilation count n} : axis < s.length → 0 < stride → 0 < dilation →
    count = 0 ∨ n = 0 ∨ (count - 1) * stride + (n - 1) * dilation < size s axis →
    Types (.windows axis stride dilation count n) [⟨d, s⟩] ⟨d, s.set axis count ++ [n]⟩
  | reduce {d s axes fold} : Sorted axes s.length →
    Types (.reduce axes fold) [⟨d, s⟩] ⟨d, pick s (others s.length axes)⟩
  | cumulative {d s axis reverse fold} : axis < s.length →
    Types (.cumulative axis reverse fold) [⟨d, s⟩] ⟨d, s⟩
  | contract {d a b c mul sum} : d ≠ .bool → Distinct c.left a.length → Distinct c.right b.length →
    (∀ pair ∈ c.batch ++ c.summed, size a pair.1 = size b pair.2) →
    Types (.contract c mul sum) [⟨d, a⟩, ⟨d, b⟩] ⟨d, c.result a b⟩
  | gather {d n s t index zero} : Types (.gather index zero) [⟨d, n :: s⟩, ⟨.i64, t⟩] ⟨d, t ++ s⟩
  | scatter {d n s t index combine} :
    Types (.scatter index combine) [⟨d, n :: s⟩, ⟨d, t ++ s⟩, ⟨.i64, t⟩] ⟨d, n :: s⟩

/-- A variable counts the bindings between it and its own. -/
inductive Term (α : Type)
  | var (number : Nat)
  | bind (value body : Term α)
  | op0 (op : Op α)
  | op1 (op : Op α) (x : Term α)
  | op2 (op : Op α) (x y : Term α)
  | op3 (op : Op α) (x y z : Term α)
  | cond (holds : α → Bool) (test yes no : Term α)
  /-- The last carry of a scan. Its body sees the carry, and then a row of the input. -/
  | scan (start input body : Term α)

inductive Typed : List Ty → Term α → Ty → Prop
  | var {Γ n ty} : Γ[n]? = some ty → Typed Γ (.var n) ty
  | bind {Γ value body a b} : Typed Γ value a → Typed (a :: Γ) body b → Typed Γ (.bind value body) b
  | op0 {Γ op ty} : Op.Types op [] ty → Typed Γ (.op0 op) ty
  | op1 {Γ op x a ty} : Typed Γ x a → Op.Types op [a] ty → Typed Γ (.op1 op x) ty
  | op2 {Γ op x y a b ty} : Typed Γ x a → Typed Γ y b → Op.Types op [a, b] ty → Typed Γ (.op2 op x y) ty
  | op3 {Γ op x y z a b c ty} : Typed Γ x a → Typed Γ y b → Typed Γ z c → Op.Types op [a, b, c] ty →
    Typed Γ (.op3 op x y z) ty
  | cond {Γ holds test yes no ty} : Typed Γ test ⟨.bool, []⟩ → Typed Γ yes ty → Typed Γ no ty →
    Typed Γ (.cond holds test yes no) ty
  | scan {Γ start input body carry d n s} : Typed Γ start carry → Typed Γ input ⟨d, n :: s⟩ →
    Typed (carry :: ⟨d, s⟩ :: Γ) body carry → Typed Γ (.scan start input body) carry

end Tensure.Typing
