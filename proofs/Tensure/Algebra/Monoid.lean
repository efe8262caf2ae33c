/-! Monoids as values, since one type has several, and their folds over `0, …, n - 1`. -/

namespace Tensure

export Lean.Grind (CommRing)

structure Monoid (α : Type) where
  op : α → α → α
  unit : α
  assoc : ∀ a b c, op (op a b) c = op a (op b c)
  unit_op : ∀ a, op unit a = a
  op_unit : ∀ a, op a unit = a

structure CommMonoid (α : Type) extends Monoid α where
  comm : ∀ a b, op a b = op b a

variable {α β : Type}

namespace Monoid

variable (m : Monoid α) {f g : Nat → α} {n : Nat}

/-- `f 0 * … * f (n - 1)`. -/
def range : Nat → (Nat → α) → α
  | 0, _ => m.unit
  | n + 1, f => m.op (range n f) (f n)

theorem range_congr (same : ∀ k < n, f k = g k) : m.range n f = m.range n g := by
  induction n with
  | zero => rfl
  | succ n ih => rw [range, range, ih fun k _ => same k (by omega), same n (by omega)]

theorem range_unit (units : ∀ k < n, f k = m.unit) : m.range n f = m.unit := by
  induction n with
  | zero => rfl
  | succ n ih => rw [range, ih fun k _ => units k (by omega), units n (by omega), m.unit_op]

theorem range_one : m.range 1 f = f 0 := m.unit_op _

theorem range_add (n k : Nat) :
    m.range (n + k) f = m.op (m.range n f) (m.range k fun j => f (n + j)) := by
  induction k with
  | zero => exact (m.op_unit _).symm
  | succ k ih => rw [← Nat.add_assoc, range, ih, range, m.assoc]

/-- Only the term at `k` differs from the unit. -/
theorem range_single {k : Nat} (inside : k < n) (others : ∀ j < n, j ≠ k → f j = m.unit) :
    m.range n f = f k := by
  obtain ⟨rest, rfl⟩ := Nat.exists_eq_add_of_le inside
  rw [range_add, range, m.range_unit fun j _ => others j (by omega) (by omega),
    m.range_unit fun j _ => others _ (by omega) (by omega), m.op_unit, m.unit_op]

/-- A homomorphism passes through a fold. -/
theorem range_map (m' : Monoid β) (h : α → β) (unit : h m.unit = m'.unit)
    (op : ∀ a b, h (m.op a b) = m'.op (h a) (h b)) :
    h (m.range n f) = m'.range n fun k => h (f k) := by
  induction n with
  | zero => exact unit
  | succ n ih => rw [range, op, ih, range]

theorem range_const (idempotent : ∀ a, m.op a a = a) (a : α) (positive : 0 < n) :
    (m.range n fun _ => a) = a := by
  induction positive with
  | refl => exact m.range_one
  | step _ ih => rw [range, ih, idempotent]

end Monoid

namespace CommMonoid

variable (m : CommMonoid α) {n : Nat}

def of (op : α → α → α) (unit : α) (assoc : ∀ a b c, op (op a b) c = op a (op b c))
    (comm : ∀ a b, op a b = op b a) (op_unit : ∀ a, op a unit = a) : CommMonoid α :=
  { op, unit, assoc, comm, op_unit, unit_op := fun a => by rw [comm, op_unit] }

theorem range_op (f g : Nat → α) :
    (m.range n fun k => m.op (f k) (g k)) = m.op (m.range n f) (m.range n g) := by
  induction n with
  | zero => exact (m.unit_op _).symm
  | succ n ih =>
    simp only [Monoid.range, ih, m.assoc]
    rw [← m.assoc (m.range n g), m.comm _ (f n), m.assoc]

theorem range_swap (k : Nat) (f : Nat → Nat → α) :
    (m.range n fun a => m.range k (f a)) = m.range k fun b => m.range n fun a => f a b := by
  induction k with
  | zero => exact m.range_unit fun _ _ => rfl
  | succ k ih => simp only [Monoid.range, m.range_op, ih]

theorem range_reverse (f : Nat → α) : (m.range n fun k => f (n - 1 - k)) = m.range n f := by
  induction n with
  | zero => rfl
  | succ n ih =>
    conv => lhs; rw [Nat.add_comm n 1, m.range_add, m.range_one, m.comm]
    rw [Monoid.range, ← ih]
    congr 1
    · exact m.range_congr fun k _ => by congr 1; omega
    · congr 1; omega

end CommMonoid

end Tensure
