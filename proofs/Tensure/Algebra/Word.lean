import Tensure.Algebra.Reals

/-!
Integers of any width, and `bool` as a word of one bit. The ops are the interpreter's: they compute
exactly and then wrap.
-/

namespace Tensure

inductive Format.Kind | signed | unsigned | bool
  deriving DecidableEq

structure Format where
  kind : Format.Kind
  /-- The number of bits, less one. It means nothing to `bool`. -/
  top : Nat

namespace Format

def bool : Format := ⟨.bool, 0⟩
def bits (f : Format) : Nat := if f.kind = .bool then 1 else f.top + 1
def least (f : Format) : Int := if f.kind = .signed then -2 ^ (f.bits - 1) else 0
def greatest (f : Format) : Int := f.least + 2 ^ f.bits - 1

abbrev Has (f : Format) (n : Int) : Prop := f.least ≤ n ∧ n ≤ f.greatest
abbrev Holds (wide narrow : Format) : Prop := wide.Has narrow.least ∧ wide.Has narrow.greatest

end Format

def Word (f : Format) := BitVec f.bits

namespace Word

variable {f : Format}

instance : CommRing (Word f) := inferInstanceAs (CommRing (BitVec f.bits))
instance : DecidableEq (Word f) := inferInstanceAs (DecidableEq (BitVec f.bits))

def wrap (n : Int) : Word f := (n : Word f)
def value (x : Word f) : Int := if f.kind = .signed then BitVec.toInt x else BitVec.toNat x

def abs (x : Word f) : Word f := wrap x.value.natAbs
def sign (x : Word f) : Word f := wrap x.value.sign
def div (x y : Word f) : Word f := wrap (x.value.tdiv y.value)
def rem (x y : Word f) : Word f := if y.value = 0 then 0 else wrap (x.value.tmod y.value)
def max (x y : Word f) : Word f := if x.value ≤ y.value then y else x
def min (x y : Word f) : Word f := if x.value ≤ y.value then x else y
def not (x : Word f) : Word f := BitVec.not x
def and (x y : Word f) : Word f := BitVec.and x y
def or (x y : Word f) : Word f := BitVec.or x y
def xor (x y : Word f) : Word f := BitVec.xor x y

def pow (x y : Word f) : Word f :=
  if y.value < 0 ∧ x.value.natAbs ≠ 1 then 0 else x ^ y.value.natAbs

def count (y : Word f) : Nat := if y.value < 0 then f.bits else Nat.min y.value.toNat f.bits
def shl (x y : Word f) : Word f := x * 2 ^ y.count
def shr (x y : Word f) : Word f := wrap (x.value >>> y.count)

def ofBool (holds : Bool) : Word .bool := if holds then 1 else 0
def select {α : Type} (c : Word .bool) (x y : α) : α := if c = 0 then y else x

/-- Casts an integer. -/
def ofInt (n : Int) : Word f := if f.kind = .bool then wrap (if n = 0 then 0 else 1) else wrap n

/-- Casts a float. It saturates. -/
def ofReal {R : Type} [Reals R] (x : R) : Word f :=
  if f.kind = .bool then if x ≤ 0 ∧ 0 ≤ x then 0 else 1
  else wrap (Max.max f.least (Min.min f.greatest (Reals.trunc x)))

end Word

end Tensure
