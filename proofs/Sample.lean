import Tensure.Model

/-!
Runs a case of a statement on instances that the real matcher accepted, for the test in
`crates/lean` that holds the model to the interpreter. An instance is a stream of integers.
-/

namespace Tensure.Sample

instance : Labels := ⟨12⟩

abbrev R := Rat
/-- A chain, whose ends stand for the infinities. -/
abbrev Ordered := Fin 64

class Element (α : Type) where
  ofInt : Int → α
  /-- Whether the interpreter's result, in 1024ths, is this element. -/
  is : α → Int → Bool

instance : Element Rat where
  ofInt n := n
  is x n := (x * 1024 - n).abs ≤ 1 + x.abs / 100

instance : Element Ordered where
  ofInt n := .ofNat _ n.toNat
  is x n := x.val * 1024 = n

instance {f : Format} : Element (Word f) where
  ofInt := Word.wrap
  is x n := x.value * 1024 = n

abbrev Read := StateM (List Int)

def int : Read Int := modifyGet fun stream => (stream.headD 0, stream.tail)
def nat : Read Nat := Int.toNat <$> int
def list {α : Type} (item : Read α) : Read (List α) := do (List.range (← nat)).mapM fun _ => item
def label : Read Label := Fin.ofNat 12 <$> nat
def bool : Read Bool := (· != 0) <$> int
def axes : Read Axes := (fun labels l => labels.contains l) <$> list label
def run : Read Tensor.Run := return ⟨← label, ← nat, ← nat, ← nat⟩
def window : Read Tensor.Window := return ⟨← label, ← nat, ← nat, ← nat, ← nat⟩

def format : Read Format :=
  return ⟨[Format.Kind.signed, .unsigned].getD (← nat) .bool, (← nat) - 1⟩

def layout : Read Layout := do
  let (order, sizes) := (← list label, ← list nat)
  return ⟨order, fun l => sizes.getD (order.idxOf l) 0⟩

def shape : Read Tensor.Shape := (fun layout => ⟨layout.axes, layout.size⟩) <$> layout

variable {α : Type} [Element α]

def tensor : Read (Tensor α) := do
  let (layout, elements) := (← layout, (← list int).toArray)
  return ⟨layout.axes, layout.size, fun i => Element.ofInt (elements.getD (ravel layout.size i layout.order) 0),
    fun i j same => by rw [(ravel_congr fun l has => ⟨same l (decide_eq_true has), rfl⟩).1]⟩

/-- The stream ends with the result's layout, and the elements of each side. -/
def verdict (given each : Bool) (left right : Tensor α) : Read String := do
  let layout ← layout
  let agrees (side : Tensor α) (expected : List Int) := expected.zipIdx.all fun (n, position) =>
    Element.is (side.get (unravel layout.size position layout.order)) n
  let checks := [(given, "given"), (each, "each"), (decide (∀ l, left.Laid layout l), "shape"),
    (agrees left (← list int), "left"), (agrees right (← list int), "right"), ((← get).isEmpty, "stream")]
  return (checks.find? (!·.1)).elim "ok" (·.2)

/-- Prints a verdict for each instance. Commas part them. -/
def check (case : Read String) (instances : String) : IO Unit :=
  IO.println <| " ".intercalate <| (instances.splitOn ",").map fun text =>
    (case.run ((text.splitOn " ").map String.toInt!)).1

end Tensure.Sample
