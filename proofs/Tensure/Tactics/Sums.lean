import Tensure.Tactics.Basic

/-!
`sums` proves laws of contractions. It writes each side as a signed list of sums of products, by
distributivity and Fubini's theorem, and then pairs the terms off.
-/

namespace Tensure.Sums

open Axes Tensor Lean.Grind

variable [Labels] {α : Type} {A B : Axes} {size size' : Sizes}

/-- `f` does not vary along these axes. -/
def Ignores (f : Index → α) (A : Axes) : Prop := ∀ k i, f (A.pick k i) = f i

def const (a : α) : Index → α := fun _ => a
def plus [CommRing α] (f g : Index → α) : Index → α := fun i => f i + g i
def times [CommRing α] (f g : Index → α) : Index → α := fun i => f i * g i
def minus [CommRing α] (f : Index → α) : Index → α := fun i => -f i
def inverse [Field α] (f : Index → α) : Index → α := fun i => (f i)⁻¹

section
variable {f g : Index → α}

theorem Ignores.get {x : Tensor α} (apart : ∀ l, A l → ¬x.axes l) : Ignores x.get A :=
  fun _ _ => x.get_congr _ _ fun l has => if_neg fun folded => apart l folded has

theorem Ignores.const {a : α} : Ignores (const a) A := fun _ _ => rfl

theorem Ignores.times [CommRing α] (hf : Ignores f A) (hg : Ignores g A) : Ignores (times f g) A :=
  fun k i => by rw [Sums.times, hf, hg]; rfl

theorem Ignores.inverse [Field α] (hf : Ignores f A) : Ignores (inverse f) A :=
  fun k i => congrArg (·⁻¹) (hf k i)

theorem Ignores.fold {m : CommMonoid α} (hf : Ignores f (A ∖ B)) : Ignores (m.fold B size f) A :=
  fun k i => m.fold_congr (fun _ => ⟨.rfl, fun _ => rfl⟩) fun p _ => by
    rw [← hf k (B.pick p i)]; congr 1; funext l; simp only [pick_apply, mem_diff]; grind

theorem fold_eq {m : CommMonoid α} (terms : f = g)
    (axes : ∀ l, (A l ↔ B l) ∧ (A l → size l = size' l)) : m.fold A size f = m.fold B size' g :=
  terms ▸ m.fold_axes axes

end

section
variable (x y : Tensor α) (f g h : Index → α)

theorem of_fill (a : α) (shape) : (fill a shape).get = const a := rfl
theorem of_reduce (m) : (reduce m A x).get = m.fold A x.size x.get := rfl

theorem of_div [Field α] : (zip (· / ·) x y).get = times x.get (inverse y.get) :=
  funext fun _ => Field.div_eq_mul_inv ..

variable [CommRing α]

theorem of_add : (zip (· + ·) x y).get = plus x.get y.get := rfl
theorem of_mul : (zip (· * ·) x y).get = times x.get y.get := rfl
theorem of_neg : (map (- ·) x).get = minus x.get := rfl

theorem of_sub : (zip (· - ·) x y).get = plus x.get (minus y.get) :=
  funext fun _ => Ring.sub_eq_add_neg ..

instance : Std.Associative (times (α := α)) := ⟨fun _ _ _ => funext fun _ => Semiring.mul_assoc ..⟩
instance : Std.Commutative (times (α := α)) := ⟨fun _ _ => funext fun _ => CommSemiring.mul_comm ..⟩

theorem plus_comm : plus f g = plus g f := funext fun _ => Semiring.add_comm ..
theorem plus_assoc : plus (plus f g) h = plus f (plus g h) := funext fun _ => Semiring.add_assoc ..
theorem zero_plus : plus (const 0) f = f := funext fun _ => AddCommMonoid.zero_add _
theorem one_times : times (const 1) f = f := funext fun _ => Semiring.one_mul _
theorem minus_minus : minus (minus f) = f := funext fun _ => AddCommGroup.neg_neg _
theorem minus_times : times (minus f) g = minus (times f g) := funext fun _ => Ring.neg_mul ..
theorem times_minus : times f (minus g) = minus (times f g) := funext fun _ => Ring.mul_neg ..

theorem minus_plus : minus (plus f g) = plus (minus f) (minus g) :=
  funext fun _ => AddCommGroup.neg_add ..

theorem plus_times : times (plus f g) h = plus (times f h) (times g h) :=
  funext fun _ => Semiring.right_distrib ..

theorem times_plus : times f (plus g h) = plus (times f g) (times f h) :=
  funext fun _ => Semiring.left_distrib ..

theorem fold_plus : sum.fold A size (plus f g) = plus (sum.fold A size f) (sum.fold A size g) :=
  sum.fold_op

theorem fold_minus : sum.fold A size (minus f) = minus (sum.fold A size f) :=
  funext fun _ => (sum.fold_map sum (- ·) AddCommGroup.neg_zero AddCommGroup.neg_add).symm

theorem mul_fold (c : α) (i : Index) :
    c * sum.fold A size f i = sum.fold A size (fun j => c * f j) i :=
  sum.fold_map sum (c * ·) (Semiring.mul_zero c) (Semiring.left_distrib c)

theorem times_fold (ignores : Ignores f A) :
    times f (sum.fold A size g) = sum.fold A size (times f g) :=
  funext fun i => (mul_fold ..).trans <|
    sum.fold_congr (fun _ => ⟨.rfl, fun _ => rfl⟩) fun k _ => by rw [times, ignores]

theorem fold_times (ignores : Ignores g A) :
    times (sum.fold A size f) g = sum.fold A size (times f g) := by
  rw [Std.Commutative.comm (op := times), times_fold _ _ ignores, Std.Commutative.comm (op := times)]

theorem plus_congr {f g f' g' : Index → α} (first : f = f') (rest : g = g') :
    plus f g = plus f' g' := by rw [first, rest]

theorem rotate {f g h : Index → α} (rotated : f = plus h g) : f = plus g h :=
  rotated.trans (plus_comm ..)

end

/-- Proves that a term does not vary along some axes, or that two sets of axes are apart. -/
macro "apart" : tactic => `(tactic| (
  repeat' with_reducible first
    | apply Ignores.times | apply Ignores.inverse | apply Ignores.fold | apply Ignores.const
    | apply Ignores.get
  all_goals labels))

/-- Writes each term in the goal as a signed list of folds of products. -/
macro "expand" : tactic => `(tactic| (
  simp +zetaDelta -failIfUnchanged only [scalar, contract, transpose, broadcast_get, of_fill,
    of_reduce, of_add, of_sub, of_mul, of_div, of_neg]
  all_goals simp -failIfUnchanged (disch := apart) only [plus_assoc, zero_plus, one_times,
    minus_minus, minus_times, times_minus, minus_plus, plus_times, times_plus, fold_plus, fold_minus,
    times_fold, fold_times, CommMonoid.fold_fold]))

/-- Matches two terms of expansions, and leaves the claim that they fold the same axes. -/
macro "one_term" : tactic => `(tactic| (
  repeat with_reducible refine congrArg minus ?_
  first
    | with_reducible rfl
    | (with_reducible refine fold_eq ?_ ?_); first | with_reducible rfl | ac_rfl
    | ac_rfl))

/-- Moves the first term of the right side to its end. -/
macro "turn" : tactic => `(tactic|
  ((with_reducible refine rotate ?_); try simp only [plus_assoc]))

macro "first_terms" : tactic => `(tactic|
  ((with_reducible refine plus_congr ?_ ?_); one_term))

/-- Proves two expansions equal, term by term. -/
macro "pair_off" : tactic => `(tactic| (
  repeat' (with_reducible show _ = _); first
    | first_terms | turn; first_terms | turn; turn; first_terms | one_term
  all_goals labels))

set_option hygiene false in
/-- Closes a goal that `law` left. -/
macro "by_expansion" : tactic => `(tactic| 
  (clear inside; shapes at each given; refine congrFun ?_ i; expand <;> pair_off))

macro "sums" : tactic => `(tactic| law <;> by_expansion)

end Tensure.Sums
