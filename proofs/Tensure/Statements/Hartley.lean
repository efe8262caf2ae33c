-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- hartley-involution reorder (h (h x)) => (mul x (size h)) :for ((h hartley)) -/
def «hartley-involution» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (axes0 : Axes) (circle0 : Circle R),
    let L1 : Tensor R := hartley circle0 axes0 x;
    let L0 : Tensor R := hartley circle0 axes0 L1;
    let R0 : Tensor R := scalar ((Axes.volume axes0 L1.size : Nat) : R);
    let R1 : Tensor R := zip (· * ·) x R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes0 l → x.axes l) ∧ (axes0 l → circle0.Divides (x.size l)) ∧ (axes0 l → L1.axes l) ∧ (axes0 l → circle0.Divides (L1.size l)) ∧ Compatible x R0 l ∧ Spreads R1 L0 l),
    Agree L0 R1)

/-- hartley-single reorder (h x) => x :for ((h hartley)) :when (= (size h) 1) -/
def «hartley-single» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (axes0 : Axes) (circle0 : Circle R),
    let L0 : Tensor R := hartley circle0 axes0 x;
    ∀ (given : (Axes.volume axes0 x.size : Nat) = (1 : Nat))
      (each : ∀ l : Label, (axes0 l → x.axes l) ∧ (axes0 l → circle0.Divides (x.size l)) ∧ Spreads x L0 l),
    Agree L0 x)

/-- hartley-add reorder (f (h x) (h y)) => (h (f x y)) :for ((f add sub) (h hartley)) -/
def «hartley-add» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (axes1 : Axes) (circle0 : Circle R) (y : Tensor R),
    let L1 : Tensor R := hartley circle0 axes1 x;
    let L3 : Tensor R := hartley circle0 axes1 y;
    let L0 : Tensor R := zip (· + ·) L1 L3;
    let R0 : Tensor R := zip (· + ·) x y;
    let R1 : Tensor R := hartley circle0 axes1 R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → circle0.Divides (x.size l)) ∧ (axes1 l → y.axes l) ∧ (axes1 l → circle0.Divides (y.size l)) ∧ Same L1 L3 l ∧ Compatible x y l ∧ (axes1 l → R0.axes l) ∧ (axes1 l → circle0.Divides (R0.size l)) ∧ Spreads R1 L0 l),
    Agree L0 R1) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (axes1 : Axes) (circle0 : Circle R) (y : Tensor R),
    let L1 : Tensor R := hartley circle0 axes1 x;
    let L3 : Tensor R := hartley circle0 axes1 y;
    let L0 : Tensor R := zip (· - ·) L1 L3;
    let R0 : Tensor R := zip (· - ·) x y;
    let R1 : Tensor R := hartley circle0 axes1 R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → circle0.Divides (x.size l)) ∧ (axes1 l → y.axes l) ∧ (axes1 l → circle0.Divides (y.size l)) ∧ Same L1 L3 l ∧ Compatible x y l ∧ (axes1 l → R0.axes l) ∧ (axes1 l → circle0.Divides (R0.size l)) ∧ Spreads R1 L0 l),
    Agree L0 R1)

/-- hartley-scale reorder (h (f x (broadcast s))) => (f (h x) s) :for ((h hartley) (f mul div)) :when (apart h s) -/
def «hartley-scale» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (s : Tensor R) (added3 : Shape) (axes0 : Axes) (circle0 : Circle R),
    let L3 : Tensor R := broadcast added3 s;
    let L1 : Tensor R := zip (· * ·) x L3;
    let L0 : Tensor R := hartley circle0 axes0 L1;
    let R0 : Tensor R := hartley circle0 axes0 x;
    let R1 : Tensor R := zip (· * ·) R0 s;
    ∀ (given : True)
      (each : ∀ l : Label, (added3.axes l → ¬s.axes l) ∧ Same x L3 l ∧ (axes0 l → L1.axes l) ∧ (axes0 l → circle0.Divides (L1.size l)) ∧ (axes0 l → x.axes l) ∧ (axes0 l → circle0.Divides (x.size l)) ∧ Compatible R0 s l ∧ Spreads R1 L0 l ∧ (axes0 l → ¬s.axes l)),
    Agree L0 R1) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (s : Tensor R) (added3 : Shape) (axes0 : Axes) (circle0 : Circle R),
    let L3 : Tensor R := broadcast added3 s;
    let L1 : Tensor R := zip (· / ·) x L3;
    let L0 : Tensor R := hartley circle0 axes0 L1;
    let R0 : Tensor R := hartley circle0 axes0 x;
    let R1 : Tensor R := zip (· / ·) R0 s;
    ∀ (given : True)
      (each : ∀ l : Label, (added3.axes l → ¬s.axes l) ∧ Same x L3 l ∧ (axes0 l → L1.axes l) ∧ (axes0 l → circle0.Divides (L1.size l)) ∧ (axes0 l → x.axes l) ∧ (axes0 l → circle0.Divides (x.size l)) ∧ Compatible R0 s l ∧ Spreads R1 L0 l ∧ (axes0 l → ¬s.axes l)),
    Agree L0 R1)

/-- hartley-scaled-involution reorder (h (f (h x) (broadcast s))) => (f (mul x (size h)) s) :for ((h hartley) (f mul div)) :when (apart h s) -/
def «hartley-scaled-involution» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (axes0 : Axes) (circle0 : Circle R) (s : Tensor R) (added4 : Shape),
    let L2 : Tensor R := hartley circle0 axes0 x;
    let L4 : Tensor R := broadcast added4 s;
    let L1 : Tensor R := zip (· * ·) L2 L4;
    let L0 : Tensor R := hartley circle0 axes0 L1;
    let R0 : Tensor R := scalar ((Axes.volume axes0 L1.size : Nat) : R);
    let R1 : Tensor R := zip (· * ·) x R0;
    let R2 : Tensor R := zip (· * ·) R1 s;
    ∀ (given : True)
      (each : ∀ l : Label, (axes0 l → x.axes l) ∧ (axes0 l → circle0.Divides (x.size l)) ∧ (added4.axes l → ¬s.axes l) ∧ Same L2 L4 l ∧ (axes0 l → L1.axes l) ∧ (axes0 l → circle0.Divides (L1.size l)) ∧ Compatible x R0 l ∧ Compatible R1 s l ∧ Spreads R2 L0 l ∧ (axes0 l → ¬s.axes l)),
    Agree L0 R2) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (axes0 : Axes) (circle0 : Circle R) (s : Tensor R) (added4 : Shape),
    let L2 : Tensor R := hartley circle0 axes0 x;
    let L4 : Tensor R := broadcast added4 s;
    let L1 : Tensor R := zip (· / ·) L2 L4;
    let L0 : Tensor R := hartley circle0 axes0 L1;
    let R0 : Tensor R := scalar ((Axes.volume axes0 L1.size : Nat) : R);
    let R1 : Tensor R := zip (· * ·) x R0;
    let R2 : Tensor R := zip (· / ·) R1 s;
    ∀ (given : True)
      (each : ∀ l : Label, (axes0 l → x.axes l) ∧ (axes0 l → circle0.Divides (x.size l)) ∧ (added4.axes l → ¬s.axes l) ∧ Same L2 L4 l ∧ (axes0 l → L1.axes l) ∧ (axes0 l → circle0.Divides (L1.size l)) ∧ Compatible x R0 l ∧ Compatible R1 s l ∧ Spreads R2 L0 l ∧ (axes0 l → ¬s.axes l)),
    Agree L0 R2)

/-- slice-hartley reorder (slice (h x)) => (h (slice x)) :for ((h hartley)) :when (apart slice h) -/
def «slice-hartley» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (axes1 : Axes) (circle0 : Circle R) (run0 : Run),
    let L1 : Tensor R := hartley circle0 axes1 x;
    let L0 : Tensor R := slice run0 L1;
    let R0 : Tensor R := slice run0 x;
    let R1 : Tensor R := hartley circle0 axes1 R0;
    ∀ (given : run0.Fits run0.length (L1.size run0.axis) ∧ L1.axes run0.axis ∧ (x.axes run0.axis → run0.Fits run0.length (x.size run0.axis)) ∧ ¬axes1 run0.axis)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → circle0.Divides (x.size l)) ∧ (axes1 l → R0.axes l) ∧ (axes1 l → circle0.Divides (R0.size l)) ∧ Spreads R1 L0 l),
    Agree L0 R1)

/-- hartley-weights reorder (h (contract x w)) => (contract x (h w)) :for ((h hartley)) :when (apart h x) -/
def «hartley-weights» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (w : Tensor R) (axes1 : Axes) (axes0 : Axes) (circle0 : Circle R),
    let L1 : Tensor R := contract axes1 x w;
    let L0 : Tensor R := hartley circle0 axes0 L1;
    let R0 : Tensor R := hartley circle0 axes0 w;
    let R1 : Tensor R := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → w.axes l) ∧ Compatible x w l ∧ (axes0 l → L1.axes l) ∧ (axes0 l → circle0.Divides (L1.size l)) ∧ (axes0 l → w.axes l) ∧ (axes0 l → circle0.Divides (w.size l)) ∧ Compatible x R0 l ∧ Spreads R1 L0 l ∧ (axes0 l → ¬x.axes l)),
    Agree L0 R1)

/-- hartley-symmetric reorder (contract (h x) w) => (contract x (h w)) :for ((h hartley)) :when (within h contract) -/
def «hartley-symmetric» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (axes1 : Axes) (circle0 : Circle R) (w : Tensor R) (axes0 : Axes),
    let L1 : Tensor R := hartley circle0 axes1 x;
    let L0 : Tensor R := contract axes0 L1 w;
    let R0 : Tensor R := hartley circle0 axes1 w;
    let R1 : Tensor R := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → circle0.Divides (x.size l)) ∧ (axes0 l → L1.axes l) ∧ (axes0 l → w.axes l) ∧ Compatible L1 w l ∧ (axes1 l → w.axes l) ∧ (axes1 l → circle0.Divides (w.size l)) ∧ Compatible x R0 l ∧ Spreads R1 L0 l ∧ (axes1 l → axes0 l)),
    Agree L0 R1)
