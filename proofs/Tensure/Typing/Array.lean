/-!
Arrays as the interpreter holds them: a shape and a flat buffer. A read fails unless each position
lies within its axis, and within the buffer.
-/

namespace Tensure.Typing

inductive DType
  | bool | i4 | i8 | i16 | i32 | i64 | u8 | u16 | u32 | u64 | f8e4m3fn | f8e5m2 | f16 | bf16 | f32 | f64
  deriving DecidableEq

abbrev Shape := List Nat
/-- A position along each axis. -/
abbrev Position := Nat → Nat

structure Ty where
  dtype : DType
  shape : Shape
  deriving DecidableEq

structure Value (α : Type) where
  ty : Ty
  buffer : List α

def size (shape : Shape) (axis : Nat) : Nat := shape.getD axis 0

def volume : Shape → Nat
  | [] => 1
  | n :: rest => n * volume rest

def pick (shape : Shape) (axes : List Nat) : Shape := axes.map (size shape)

/-- The axes below `rank` that are not listed. -/
def others (rank : Nat) (axes : List Nat) : List Nat := (List.range rank).filter (· ∉ axes)

def Within (shape : Shape) (i : Position) : Prop := ∀ a < shape.length, i a < size shape a

instance {shape : Shape} {i : Position} : Decidable (Within shape i) := Nat.decidableBallLT ..

namespace Position

def cons (k : Nat) (i : Position) : Position
  | 0 => k
  | a + 1 => i a

def drop (i : Position) (count : Nat) : Position := fun a => i (a + count)
def set (i : Position) (axis k : Nat) : Position := fun a => if a = axis then k else i a

/-- The listed axes take their positions from `i`, in order, and the others are as in `rest`. -/
def place (axes : List Nat) (i : Position) (rest : Position := fun _ => 0) : Position :=
  fun a => if a ∈ axes then i (axes.idxOf a) else rest a

end Position

def offset : Shape → Position → Nat
  | [], _ => 0
  | _ :: rest, i => i 0 * volume rest + offset rest (i.drop 1)

/-- In row-major order. -/
def positions : Shape → List Position
  | [] => [fun _ => 0]
  | n :: rest => (List.range n).flatMap fun k => (positions rest).map (.cons k)

variable {α β : Type} {shape : Shape} {i : Position} {ty : Ty}

def Value.read (x : Value α) (i : Position) : Option α :=
  if Within x.ty.shape i then x.buffer[offset x.ty.shape i]? else none

def gather (shape : Shape) (element : Position → Option α) : Option (List α) :=
  (positions shape).mapM element

def build (ty : Ty) (element : Position → Option α) : Option (Value α) :=
  (gather ty.shape element).map (⟨ty, ·⟩)

/-- The value has this type, and as many elements as its shape says. -/
def Value.Has (x : Value α) (ty : Ty) : Prop := x.ty = ty ∧ x.buffer.length = volume ty.shape

/-- The computation succeeds, with a value of this type. -/
def Gives (result : Option (Value α)) (ty : Ty) : Prop := ∃ x, result = some x ∧ x.Has ty

theorem within_cons {n : Nat} : Within (n :: shape) i ↔ i 0 < n ∧ Within shape (i.drop 1) :=
  Nat.forall_lt_succ_left

theorem within_append {more : Shape} :
    Within (shape ++ more) i ↔ Within shape i ∧ Within more (i.drop shape.length) := by
  induction shape generalizing i with
  | nil => exact ⟨fun inside => ⟨nofun, inside⟩, And.right⟩
  | cons n rest ih => rw [List.cons_append, within_cons, within_cons, ih, and_assoc]; rfl

theorem within_pick {axes : List Nat} (inside : Within (pick shape axes) i) {a : Nat} (has : a ∈ axes) :
    i (axes.idxOf a) < size shape a := by
  have found := List.idxOf_lt_length_of_mem has
  simpa [pick, size, found] using inside (axes.idxOf a) (by simpa [pick] using found)

/-- Positions for the listed axes, and for the others, make a position. -/
theorem within_place {axes : List Nat} {rest : Position} (inside : Within (pick shape axes) i)
    (others : ∀ a < shape.length, a ∉ axes → rest a < size shape a) :
    Within shape (.place axes i rest) := fun a small => by
  unfold Position.place; split
  · exact within_pick inside ‹_›
  · exact others a small ‹_›

theorem within_set {axis length k : Nat} (inside : Within (shape.set axis length) i)
    (small : k < size shape axis) : Within shape (i.set axis k) := fun a has => by
  have := inside a (by simpa using has)
  grind [size, Position.set]

theorem at_set {axis length : Nat} (inside : Within (shape.set axis length) i)
    (has : axis < shape.length) : i axis < length := by
  simpa [size, has] using inside axis (by simpa using has)

theorem set_size {axis : Nat} : shape.set axis (size shape axis) = shape := by
  apply List.ext_getElem <;> grind [size]

theorem offset_lt (inside : Within shape i) : offset shape i < volume shape := by
  induction shape generalizing i with
  | nil => exact Nat.one_pos
  | cons n rest ih =>
    obtain ⟨first, others⟩ := within_cons.1 inside
    have := Nat.mul_le_mul_right (volume rest) first
    have := ih others
    rw [Nat.succ_mul] at *
    rw [offset, volume]; omega

theorem positions_spec (shape : Shape) :
    (positions shape).length = volume shape ∧ ∀ i ∈ positions shape, Within shape i := by
  induction shape with
  | nil => exact ⟨rfl, nofun⟩
  | cons n rest ih =>
    constructor
    · simp [positions, volume, ih.1, List.map_const']
    · simp only [positions, List.mem_flatMap, List.mem_map, List.mem_range]
      rintro _ ⟨k, small, j, has, rfl⟩
      exact within_cons.2 ⟨small, ih.2 j has⟩

theorem Value.Has.read {x : Value α} (has : x.Has ty) (inside : Within ty.shape i) : (x.read i).isSome := by
  simp [Value.read, has.1, has.2, inside, offset_lt inside]

theorem mapM_some {f : β → Option α} {items : List β} (each : ∀ item ∈ items, (f item).isSome) :
    ∃ results, items.mapM f = some results ∧ results.length = items.length := by
  induction items with
  | nil => exact ⟨[], rfl, rfl⟩
  | cons item rest ih =>
    obtain ⟨first, others⟩ := List.forall_mem_cons.1 each
    obtain ⟨⟨a, ha⟩, results, hr, length⟩ := And.intro (Option.isSome_iff_exists.1 first) (ih others)
    exact ⟨a :: results, by simp [ha, hr], by simp [length]⟩

theorem gather_some {element : Position → Option α} (each : ∀ i, Within shape i → (element i).isSome) :
    ∃ buffer, gather shape element = some buffer ∧ buffer.length = volume shape :=
  (positions_spec shape).1 ▸ mapM_some fun i has => each i ((positions_spec shape).2 i has)

theorem build_gives {element : Position → Option α} (each : ∀ i, Within ty.shape i → (element i).isSome) :
    Gives (build ty element) ty := by
  obtain ⟨buffer, gathered, length⟩ := gather_some each
  exact ⟨⟨ty, buffer⟩, by rw [build, gathered]; rfl, rfl, length⟩

end Tensure.Typing
