-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- scale-weights reorder (scale (contract x w) (broadcast s)) => (contract x (scale w s)) :for ((scale mul div)) :when (is result f32 f64) :when (within s w) -/
def «scale-weights» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (w : Tensor α) (axes1 : Axes) (s : Tensor α) (added4 : Shape),
    let L1 : Tensor α := contract axes1 x w;
    let L4 : Tensor α := broadcast added4 s;
    let L0 : Tensor α := zip (· * ·) L1 L4;
    let R0 : Tensor α := zip (· * ·) w s;
    let R1 : Tensor α := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → w.axes l) ∧ Compatible x w l ∧ (added4.axes l → ¬s.axes l) ∧ Same L1 L4 l ∧ (axes1 l → ¬L4.axes l ∧ ¬s.axes l) ∧ Compatible w s l ∧ Compatible x R0 l ∧ Spreads R1 L0 l ∧ (s.axes l → w.axes l)),
    Agree L0 R1) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (w : Tensor R) (axes1 : Axes) (s : Tensor R) (added4 : Shape),
    let L1 : Tensor R := contract axes1 x w;
    let L4 : Tensor R := broadcast added4 s;
    let L0 : Tensor R := zip (· / ·) L1 L4;
    let R0 : Tensor R := zip (· / ·) w s;
    let R1 : Tensor R := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → w.axes l) ∧ Compatible x w l ∧ (added4.axes l → ¬s.axes l) ∧ Same L1 L4 l ∧ (axes1 l → ¬L4.axes l ∧ ¬s.axes l) ∧ Compatible w s l ∧ Compatible x R0 l ∧ Spreads R1 L0 l ∧ (s.axes l → w.axes l)),
    Agree L0 R1)

/-- scale-inputs reorder (contract (scale x (broadcast s)) w) => (contract x (scale w s)) :for ((scale mul div)) :when (is result f32 f64) :when (within s w) -/
def «scale-inputs» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (s : Tensor α) (added3 : Shape) (w : Tensor α) (axes0 : Axes),
    let L3 : Tensor α := broadcast added3 s;
    let L1 : Tensor α := zip (· * ·) x L3;
    let L0 : Tensor α := contract axes0 L1 w;
    let R0 : Tensor α := zip (· * ·) w s;
    let R1 : Tensor α := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    ∀ (given : True)
      (each : ∀ l : Label, (added3.axes l → ¬s.axes l) ∧ Same x L3 l ∧ (axes0 l → L1.axes l) ∧ (axes0 l → w.axes l) ∧ Compatible L1 w l ∧ Compatible w s l ∧ Compatible x R0 l ∧ Spreads R1 L0 l ∧ (s.axes l → w.axes l)),
    Agree L0 R1) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (s : Tensor R) (added3 : Shape) (w : Tensor R) (axes0 : Axes),
    let L3 : Tensor R := broadcast added3 s;
    let L1 : Tensor R := zip (· / ·) x L3;
    let L0 : Tensor R := contract axes0 L1 w;
    let R0 : Tensor R := zip (· / ·) w s;
    let R1 : Tensor R := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    ∀ (given : True)
      (each : ∀ l : Label, (added3.axes l → ¬s.axes l) ∧ Same x L3 l ∧ (axes0 l → L1.axes l) ∧ (axes0 l → w.axes l) ∧ Compatible L1 w l ∧ Compatible w s l ∧ Compatible x R0 l ∧ Spreads R1 L0 l ∧ (s.axes l → w.axes l)),
    Agree L0 R1)

/-- scale-affine reorder (scale (shift (contract x w) (broadcast b)) (broadcast s)) => (shift (contract x (scale w s)) (scale b s)) :for ((scale mul div) (shift add sub)) :when (is result f32 f64) :when (and (within s w) (> (size b) 1)) -/
def «scale-affine» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (w : Tensor α) (axes2 : Axes) (b : Tensor α) (added5 : Shape) (s : Tensor α) (added7 : Shape),
    let L2 : Tensor α := contract axes2 x w;
    let L5 : Tensor α := broadcast added5 b;
    let L1 : Tensor α := zip (· + ·) L2 L5;
    let L7 : Tensor α := broadcast added7 s;
    let L0 : Tensor α := zip (· * ·) L1 L7;
    let R0 : Tensor α := zip (· * ·) w s;
    let R1 : Tensor α := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    let R2 : Tensor α := zip (· * ·) b s;
    let R3 : Tensor α := zip (· + ·) R1 R2;
    ∀ (given : (Axes.volume b.axes b.size : Nat) > (1 : Nat))
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → w.axes l) ∧ Compatible x w l ∧ (added5.axes l → ¬b.axes l) ∧ Same L2 L5 l ∧ (added7.axes l → ¬s.axes l) ∧ Same L1 L7 l ∧ (axes2 l → ¬L5.axes l ∧ ¬b.axes l ∧ ¬L7.axes l ∧ ¬s.axes l) ∧ Compatible w s l ∧ Compatible x R0 l ∧ Compatible b s l ∧ Compatible R1 R2 l ∧ Spreads R3 L0 l ∧ (s.axes l → w.axes l)),
    Agree L0 R3) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (w : Tensor α) (axes2 : Axes) (b : Tensor α) (added5 : Shape) (s : Tensor α) (added7 : Shape),
    let L2 : Tensor α := contract axes2 x w;
    let L5 : Tensor α := broadcast added5 b;
    let L1 : Tensor α := zip (· - ·) L2 L5;
    let L7 : Tensor α := broadcast added7 s;
    let L0 : Tensor α := zip (· * ·) L1 L7;
    let R0 : Tensor α := zip (· * ·) w s;
    let R1 : Tensor α := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    let R2 : Tensor α := zip (· * ·) b s;
    let R3 : Tensor α := zip (· - ·) R1 R2;
    ∀ (given : (Axes.volume b.axes b.size : Nat) > (1 : Nat))
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → w.axes l) ∧ Compatible x w l ∧ (added5.axes l → ¬b.axes l) ∧ Same L2 L5 l ∧ (added7.axes l → ¬s.axes l) ∧ Same L1 L7 l ∧ (axes2 l → ¬L5.axes l ∧ ¬b.axes l ∧ ¬L7.axes l ∧ ¬s.axes l) ∧ Compatible w s l ∧ Compatible x R0 l ∧ Compatible b s l ∧ Compatible R1 R2 l ∧ Spreads R3 L0 l ∧ (s.axes l → w.axes l)),
    Agree L0 R3) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (w : Tensor R) (axes2 : Axes) (b : Tensor R) (added5 : Shape) (s : Tensor R) (added7 : Shape),
    let L2 : Tensor R := contract axes2 x w;
    let L5 : Tensor R := broadcast added5 b;
    let L1 : Tensor R := zip (· + ·) L2 L5;
    let L7 : Tensor R := broadcast added7 s;
    let L0 : Tensor R := zip (· / ·) L1 L7;
    let R0 : Tensor R := zip (· / ·) w s;
    let R1 : Tensor R := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    let R2 : Tensor R := zip (· / ·) b s;
    let R3 : Tensor R := zip (· + ·) R1 R2;
    ∀ (given : (Axes.volume b.axes b.size : Nat) > (1 : Nat))
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → w.axes l) ∧ Compatible x w l ∧ (added5.axes l → ¬b.axes l) ∧ Same L2 L5 l ∧ (added7.axes l → ¬s.axes l) ∧ Same L1 L7 l ∧ (axes2 l → ¬L5.axes l ∧ ¬b.axes l ∧ ¬L7.axes l ∧ ¬s.axes l) ∧ Compatible w s l ∧ Compatible x R0 l ∧ Compatible b s l ∧ Compatible R1 R2 l ∧ Spreads R3 L0 l ∧ (s.axes l → w.axes l)),
    Agree L0 R3) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (w : Tensor R) (axes2 : Axes) (b : Tensor R) (added5 : Shape) (s : Tensor R) (added7 : Shape),
    let L2 : Tensor R := contract axes2 x w;
    let L5 : Tensor R := broadcast added5 b;
    let L1 : Tensor R := zip (· - ·) L2 L5;
    let L7 : Tensor R := broadcast added7 s;
    let L0 : Tensor R := zip (· / ·) L1 L7;
    let R0 : Tensor R := zip (· / ·) w s;
    let R1 : Tensor R := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    let R2 : Tensor R := zip (· / ·) b s;
    let R3 : Tensor R := zip (· - ·) R1 R2;
    ∀ (given : (Axes.volume b.axes b.size : Nat) > (1 : Nat))
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → w.axes l) ∧ Compatible x w l ∧ (added5.axes l → ¬b.axes l) ∧ Same L2 L5 l ∧ (added7.axes l → ¬s.axes l) ∧ Same L1 L7 l ∧ (axes2 l → ¬L5.axes l ∧ ¬b.axes l ∧ ¬L7.axes l ∧ ¬s.axes l) ∧ Compatible w s l ∧ Compatible x R0 l ∧ Compatible b s l ∧ Compatible R1 R2 l ∧ Spreads R3 L0 l ∧ (s.axes l → w.axes l)),
    Agree L0 R3)

/-- bias-bias reorder (then (shift (contract x w) (broadcast b)) (broadcast c)) => (add (contract x w) (then (shift 0 b) c)) :for ((then add sub) (shift add sub)) :when (is result f32 f64) :when (and (> (size b) 1) (> (size c) 1)) -/
def «bias-bias» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (w : Tensor α) (axes2 : Axes) (b : Tensor α) (added5 : Shape) (c : Tensor α) (added7 : Shape),
    let L2 : Tensor α := contract axes2 x w;
    let L5 : Tensor α := broadcast added5 b;
    let L1 : Tensor α := zip (· + ·) L2 L5;
    let L7 : Tensor α := broadcast added7 c;
    let L0 : Tensor α := zip (· + ·) L1 L7;
    let R0 : Tensor α := contract (x.axes ⊓ w.axes ∖ L0.axes) x w;
    let R1 : Tensor α := scalar (0 : α);
    let R2 : Tensor α := zip (· + ·) R1 b;
    let R3 : Tensor α := zip (· + ·) R2 c;
    let R4 : Tensor α := zip (· + ·) R0 R3;
    ∀ (given : (Axes.volume b.axes b.size : Nat) > (1 : Nat) ∧ (Axes.volume c.axes c.size : Nat) > (1 : Nat))
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → w.axes l) ∧ Compatible x w l ∧ (added5.axes l → ¬b.axes l) ∧ Same L2 L5 l ∧ (added7.axes l → ¬c.axes l) ∧ Same L1 L7 l ∧ (axes2 l → ¬L5.axes l ∧ ¬b.axes l ∧ ¬L7.axes l ∧ ¬c.axes l) ∧ Compatible R1 b l ∧ Compatible R2 c l ∧ Compatible R0 R3 l ∧ Spreads R4 L0 l),
    Agree L0 R4) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (w : Tensor α) (axes2 : Axes) (b : Tensor α) (added5 : Shape) (c : Tensor α) (added7 : Shape),
    let L2 : Tensor α := contract axes2 x w;
    let L5 : Tensor α := broadcast added5 b;
    let L1 : Tensor α := zip (· - ·) L2 L5;
    let L7 : Tensor α := broadcast added7 c;
    let L0 : Tensor α := zip (· + ·) L1 L7;
    let R0 : Tensor α := contract (x.axes ⊓ w.axes ∖ L0.axes) x w;
    let R1 : Tensor α := scalar (0 : α);
    let R2 : Tensor α := zip (· - ·) R1 b;
    let R3 : Tensor α := zip (· + ·) R2 c;
    let R4 : Tensor α := zip (· + ·) R0 R3;
    ∀ (given : (Axes.volume b.axes b.size : Nat) > (1 : Nat) ∧ (Axes.volume c.axes c.size : Nat) > (1 : Nat))
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → w.axes l) ∧ Compatible x w l ∧ (added5.axes l → ¬b.axes l) ∧ Same L2 L5 l ∧ (added7.axes l → ¬c.axes l) ∧ Same L1 L7 l ∧ (axes2 l → ¬L5.axes l ∧ ¬b.axes l ∧ ¬L7.axes l ∧ ¬c.axes l) ∧ Compatible R1 b l ∧ Compatible R2 c l ∧ Compatible R0 R3 l ∧ Spreads R4 L0 l),
    Agree L0 R4) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (w : Tensor α) (axes2 : Axes) (b : Tensor α) (added5 : Shape) (c : Tensor α) (added7 : Shape),
    let L2 : Tensor α := contract axes2 x w;
    let L5 : Tensor α := broadcast added5 b;
    let L1 : Tensor α := zip (· + ·) L2 L5;
    let L7 : Tensor α := broadcast added7 c;
    let L0 : Tensor α := zip (· - ·) L1 L7;
    let R0 : Tensor α := contract (x.axes ⊓ w.axes ∖ L0.axes) x w;
    let R1 : Tensor α := scalar (0 : α);
    let R2 : Tensor α := zip (· + ·) R1 b;
    let R3 : Tensor α := zip (· - ·) R2 c;
    let R4 : Tensor α := zip (· + ·) R0 R3;
    ∀ (given : (Axes.volume b.axes b.size : Nat) > (1 : Nat) ∧ (Axes.volume c.axes c.size : Nat) > (1 : Nat))
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → w.axes l) ∧ Compatible x w l ∧ (added5.axes l → ¬b.axes l) ∧ Same L2 L5 l ∧ (added7.axes l → ¬c.axes l) ∧ Same L1 L7 l ∧ (axes2 l → ¬L5.axes l ∧ ¬b.axes l ∧ ¬L7.axes l ∧ ¬c.axes l) ∧ Compatible R1 b l ∧ Compatible R2 c l ∧ Compatible R0 R3 l ∧ Spreads R4 L0 l),
    Agree L0 R4) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (w : Tensor α) (axes2 : Axes) (b : Tensor α) (added5 : Shape) (c : Tensor α) (added7 : Shape),
    let L2 : Tensor α := contract axes2 x w;
    let L5 : Tensor α := broadcast added5 b;
    let L1 : Tensor α := zip (· - ·) L2 L5;
    let L7 : Tensor α := broadcast added7 c;
    let L0 : Tensor α := zip (· - ·) L1 L7;
    let R0 : Tensor α := contract (x.axes ⊓ w.axes ∖ L0.axes) x w;
    let R1 : Tensor α := scalar (0 : α);
    let R2 : Tensor α := zip (· - ·) R1 b;
    let R3 : Tensor α := zip (· - ·) R2 c;
    let R4 : Tensor α := zip (· + ·) R0 R3;
    ∀ (given : (Axes.volume b.axes b.size : Nat) > (1 : Nat) ∧ (Axes.volume c.axes c.size : Nat) > (1 : Nat))
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → w.axes l) ∧ Compatible x w l ∧ (added5.axes l → ¬b.axes l) ∧ Same L2 L5 l ∧ (added7.axes l → ¬c.axes l) ∧ Same L1 L7 l ∧ (axes2 l → ¬L5.axes l ∧ ¬b.axes l ∧ ¬L7.axes l ∧ ¬c.axes l) ∧ Compatible R1 b l ∧ Compatible R2 c l ∧ Compatible R0 R3 l ∧ Spreads R4 L0 l),
    Agree L0 R4)

/-- affine-chain reorder (contract (shift (contract x w) (broadcast b)) v) => (shift (contract x (contract w v)) (contract b (sum v))) :for ((shift add sub)) :when (is result f32 f64) :when (> (size b) 1) -/
def «affine-chain» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (w : Tensor α) (axes2 : Axes) (b : Tensor α) (added5 : Shape) (v : Tensor α) (axes0 : Axes),
    let L2 : Tensor α := contract axes2 x w;
    let L5 : Tensor α := broadcast added5 b;
    let L1 : Tensor α := zip (· + ·) L2 L5;
    let L0 : Tensor α := contract axes0 L1 v;
    let R0 : Tensor α := contract (w.axes ⊓ v.axes ∖ (L0.axes ⊔ x.axes)) w v;
    let R1 : Tensor α := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    let R2 : Tensor α := reduce sum (v.axes ∖ (L0.axes ⊔ b.axes)) v;
    let R3 : Tensor α := contract (b.axes ⊓ R2.axes ∖ L0.axes) b R2;
    let R4 : Tensor α := zip (· + ·) R1 R3;
    ∀ (given : (Axes.volume b.axes b.size : Nat) > (1 : Nat))
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → w.axes l) ∧ Compatible x w l ∧ (added5.axes l → ¬b.axes l) ∧ Same L2 L5 l ∧ (axes0 l → L1.axes l) ∧ (axes0 l → v.axes l) ∧ Compatible L1 v l ∧ (axes2 l → ¬L5.axes l ∧ ¬b.axes l ∧ ¬v.axes l) ∧ Compatible w v l ∧ Compatible x R0 l ∧ Compatible b R2 l ∧ Compatible R1 R3 l ∧ Spreads R4 L0 l),
    Agree L0 R4) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (w : Tensor α) (axes2 : Axes) (b : Tensor α) (added5 : Shape) (v : Tensor α) (axes0 : Axes),
    let L2 : Tensor α := contract axes2 x w;
    let L5 : Tensor α := broadcast added5 b;
    let L1 : Tensor α := zip (· - ·) L2 L5;
    let L0 : Tensor α := contract axes0 L1 v;
    let R0 : Tensor α := contract (w.axes ⊓ v.axes ∖ (L0.axes ⊔ x.axes)) w v;
    let R1 : Tensor α := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    let R2 : Tensor α := reduce sum (v.axes ∖ (L0.axes ⊔ b.axes)) v;
    let R3 : Tensor α := contract (b.axes ⊓ R2.axes ∖ L0.axes) b R2;
    let R4 : Tensor α := zip (· - ·) R1 R3;
    ∀ (given : (Axes.volume b.axes b.size : Nat) > (1 : Nat))
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → w.axes l) ∧ Compatible x w l ∧ (added5.axes l → ¬b.axes l) ∧ Same L2 L5 l ∧ (axes0 l → L1.axes l) ∧ (axes0 l → v.axes l) ∧ Compatible L1 v l ∧ (axes2 l → ¬L5.axes l ∧ ¬b.axes l ∧ ¬v.axes l) ∧ Compatible w v l ∧ Compatible x R0 l ∧ Compatible b R2 l ∧ Compatible R1 R3 l ∧ Spreads R4 L0 l),
    Agree L0 R4)

/-- factor-past-bias reorder (add (add (contract x w) (broadcast b)) (contract x v)) => (add (contract x (add w v)) b) :when (is result f32 f64) :when (> (size b) 1) -/
def «factor-past-bias» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (w : Tensor α) (axes2 : Axes) (b : Tensor α) (added5 : Shape) (v : Tensor α) (axes7 : Axes),
    let L2 : Tensor α := contract axes2 x w;
    let L5 : Tensor α := broadcast added5 b;
    let L1 : Tensor α := zip (· + ·) L2 L5;
    let L7 : Tensor α := contract axes7 x v;
    let L0 : Tensor α := zip (· + ·) L1 L7;
    let R0 : Tensor α := zip (· + ·) w v;
    let R1 : Tensor α := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    let R2 : Tensor α := zip (· + ·) R1 b;
    ∀ (given : (Axes.volume b.axes b.size : Nat) > (1 : Nat))
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → w.axes l) ∧ Compatible x w l ∧ (added5.axes l → ¬b.axes l) ∧ Same L2 L5 l ∧ (axes7 l → x.axes l) ∧ (axes7 l → v.axes l) ∧ Compatible x v l ∧ Same L1 L7 l ∧ (axes2 l → ¬x.axes l → ¬L5.axes l ∧ ¬b.axes l ∧ ¬v.axes l) ∧ (axes7 l → ¬x.axes l → ¬w.axes l ∧ ¬L5.axes l ∧ ¬b.axes l) ∧ Compatible w v l ∧ Compatible x R0 l ∧ Compatible R1 b l ∧ Spreads R2 L0 l),
    Agree L0 R2)

/-- factor-past-biases reorder (add (add (contract x w) (broadcast b)) (add (contract x v) (broadcast c))) => (add (contract x (add w v)) (add b c)) :when (is result f32 f64) :when (and (> (size b) 1) (> (size c) 1)) -/
def «factor-past-biases» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (w : Tensor α) (axes2 : Axes) (b : Tensor α) (added5 : Shape) (v : Tensor α) (axes8 : Axes) (c : Tensor α) (added11 : Shape),
    let L2 : Tensor α := contract axes2 x w;
    let L5 : Tensor α := broadcast added5 b;
    let L1 : Tensor α := zip (· + ·) L2 L5;
    let L8 : Tensor α := contract axes8 x v;
    let L11 : Tensor α := broadcast added11 c;
    let L7 : Tensor α := zip (· + ·) L8 L11;
    let L0 : Tensor α := zip (· + ·) L1 L7;
    let R0 : Tensor α := zip (· + ·) w v;
    let R1 : Tensor α := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    let R2 : Tensor α := zip (· + ·) b c;
    let R3 : Tensor α := zip (· + ·) R1 R2;
    ∀ (given : (Axes.volume b.axes b.size : Nat) > (1 : Nat) ∧ (Axes.volume c.axes c.size : Nat) > (1 : Nat))
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → w.axes l) ∧ Compatible x w l ∧ (added5.axes l → ¬b.axes l) ∧ Same L2 L5 l ∧ (axes8 l → x.axes l) ∧ (axes8 l → v.axes l) ∧ Compatible x v l ∧ (added11.axes l → ¬c.axes l) ∧ Same L8 L11 l ∧ Same L1 L7 l ∧ (axes2 l → ¬x.axes l → ¬L5.axes l ∧ ¬b.axes l ∧ ¬v.axes l ∧ ¬L11.axes l ∧ ¬c.axes l) ∧ (axes8 l → ¬x.axes l → ¬w.axes l ∧ ¬L5.axes l ∧ ¬b.axes l ∧ ¬L11.axes l ∧ ¬c.axes l) ∧ Compatible w v l ∧ Compatible x R0 l ∧ Compatible b c l ∧ Compatible R1 R2 l ∧ Spreads R3 L0 l),
    Agree L0 R3)
