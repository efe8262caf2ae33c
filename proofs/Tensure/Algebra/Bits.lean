import Tensure.Algebra.Word

/-! Facts about words. -/

namespace Tensure

theorem Format.two_pow_bits (f : Format) : (2 : Int) ^ f.bits = 2 * 2 ^ (f.bits - 1) := by
  rw [← Int.pow_succ']; congr 1; unfold Format.bits; split <;> omega

namespace Word

open Lean.Grind

variable {f g : Format}

theorem wrap_value (x : Word f) : wrap x.value = x := by
  unfold value; split
  · exact BitVec.ofInt_toInt
  · exact (BitVec.ofInt_natCast ..).trans ((BitVec.ofNat_toNat ..).trans (BitVec.setWidth_eq _))

theorem has_value (x : Word f) : f.Has x.value := by
  have := f.two_pow_bits
  have := BitVec.le_toInt x
  have := BitVec.toInt_lt (x := x)
  have : ((BitVec.toNat x : Nat) : Int) < 2 ^ f.bits := by exact_mod_cast BitVec.isLt x
  unfold Format.Has Format.greatest Format.least value; split <;> omega

theorem value_wrap {n : Int} (fits : f.Has n) : (wrap n : Word f).value = n := by
  have := f.two_pow_bits
  unfold Format.Has Format.greatest Format.least at fits
  unfold value; split <;> simp only [*, if_true, if_false] at fits
  · exact BitVec.toInt_ofInt_eq_self (by unfold Format.bits; split <;> omega) (by omega) (by omega)
  · show ((BitVec.ofInt _ n).toNat : Int) = n
    rw [BitVec.toNat_ofInt, Int.emod_eq_of_lt (by omega) (by push_cast; omega)]; omega

theorem ofInt_of_has {n : Int} (fits : f.Has n) : (ofInt n : Word f) = wrap n := by
  unfold ofInt; split
  · simp [Format.Has, Format.greatest, Format.least, Format.bits, *] at fits
    congr 1; omega
  · rfl

theorem wrap_numeral (n : Nat) : (wrap (OfNat.ofNat n) : Word f) = OfNat.ofNat n :=
  Lean.Grind.Ring.intCast_ofNat n

theorem value_numeral {n : Nat} (fits : f.Has (OfNat.ofNat n)) : (OfNat.ofNat n : Word f).value = n := by
  rw [← wrap_numeral, value_wrap fits]; rfl

theorem abs_abs (x : Word f) : x.abs.abs = x.abs := by
  by_cases fits : f.Has x.value.natAbs
  · rw [abs, abs, value_wrap fits]; rfl
  · -- Only the least value has no magnitude, and it wraps to itself.
    have range := x.has_value
    have := f.two_pow_bits
    have : x.abs = x := by
      conv => rhs; rw [← x.wrap_value]
      have far : (x.value.natAbs : Int) = x.value + 2 ^ f.bits := by
        unfold Format.Has Format.greatest Format.least at *
        split at fits <;> simp only [*, if_true, if_false] at range <;> omega
      apply BitVec.eq_of_toNat_eq
      show (BitVec.ofInt _ _).toNat = (BitVec.ofInt _ _).toNat
      simp [far]
    rw [this, this]

theorem abs_neg (signed : f.kind = .signed) (x : Word f) : (-x).abs = x.abs := by
  have negated : -x = wrap (-x.value) := by rw [wrap, Lean.Grind.Ring.intCast_neg, ← wrap, wrap_value]
  by_cases fits : f.Has (-x.value)
  · rw [negated, abs, value_wrap fits, Int.natAbs_neg, abs]
  · have range := x.has_value
    have := f.two_pow_bits
    simp only [Format.Has, Format.greatest, Format.least, signed, if_true] at fits range
    rw [negated, show -x.value = x.value.natAbs by omega]
    exact x.abs_abs

theorem ofInt_value (x : Word f) : ofInt x.value = x := by rw [ofInt_of_has x.has_value, wrap_value]

theorem value_widened (holds : g.Holds f) (x : Word f) : (ofInt x.value : Word g).value = x.value := by
  have range := x.has_value
  have fits : g.Has x.value := ⟨Int.le_trans holds.1.1 range.1, Int.le_trans range.2 holds.2.2⟩
  rw [ofInt_of_has fits, value_wrap fits]

variable (x : Word f)

theorem div_one (fits : f.Has 1) : x.div 1 = x := by
  rw [div, value_numeral fits]; exact (congrArg wrap (Int.tdiv_one _)).trans x.wrap_value

theorem pow_numeral {n : Nat} (fits : f.Has (OfNat.ofNat n)) :
    x.pow (no_index (OfNat.ofNat n)) = x ^ n := by
  rw [pow, value_numeral fits, if_neg (by omega)]; rfl

theorem count_zero (fits : f.Has 0) : (0 : Word f).count = 0 := by
  rw [count, value_numeral fits]; simp

theorem shl_zero (fits : f.Has 0) : x.shl 0 = x := by
  rw [shl, count_zero fits, Semiring.pow_zero, Semiring.mul_one]

theorem shr_zero (fits : f.Has 0) : x.shr 0 = x := by
  rw [shr, count_zero fits, Int.shiftRight_zero, wrap_value]

theorem and_zero : x.and 0 = 0 := BitVec.and_zero
theorem or_zero : x.or 0 = x := BitVec.or_zero
theorem xor_zero : x.xor 0 = x := BitVec.xor_zero
theorem and_self : x.and x = x := BitVec.and_self
theorem or_self : x.or x = x := BitVec.or_self
theorem xor_self : x.xor x = 0 := BitVec.xor_self
theorem not_not : x.not.not = x := BitVec.not_not

theorem one_eq_allOnes (bool : f.kind = .bool) : 1#f.bits = BitVec.allOnes f.bits := by
  rw [Format.bits, if_pos bool]; rfl

theorem and_true (bool : f.kind = .bool) : x.and 1 = x :=
  (congrArg (BitVec.and x) (one_eq_allOnes bool)).trans BitVec.and_allOnes

theorem or_true (bool : f.kind = .bool) : x.or 1 = 1 :=
  (congrArg (BitVec.or x) (one_eq_allOnes bool)).trans
    (BitVec.or_allOnes.trans (one_eq_allOnes bool).symm)

theorem select_true {α : Type} (x y : α) : select 1 x y = x := rfl

theorem select_not {α : Type} (c : Word .bool) (x y : α) : select c.not x y = select c y x := by
  rcases BitVec.eq_zero_or_eq_one c with rfl | rfl <;> rfl

end Word

end Tensure
