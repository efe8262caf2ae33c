-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- contract-factor reorder (f (contract x a) (contract x b)) => (contract x (f a b)) :for ((f add sub)) :when (is result f32 f64 integer) -/
def «contract-factor» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (a : Tensor α) (axes1 : Axes) (b : Tensor α) (axes4 : Axes),
    let L1 : Tensor α := contract axes1 x a;
    let L4 : Tensor α := contract axes4 x b;
    let L0 : Tensor α := zip (· + ·) L1 L4;
    let R0 : Tensor α := zip (· + ·) a b;
    let R1 : Tensor α := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → a.axes l) ∧ Compatible x a l ∧ (axes4 l → x.axes l) ∧ (axes4 l → b.axes l) ∧ Compatible x b l ∧ Same L1 L4 l ∧ (axes1 l → ¬x.axes l → ¬b.axes l) ∧ (axes4 l → ¬x.axes l → ¬a.axes l) ∧ Compatible a b l ∧ Compatible x R0 l ∧ Spreads R1 L0 l),
    Agree L0 R1) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (a : Tensor α) (axes1 : Axes) (b : Tensor α) (axes4 : Axes),
    let L1 : Tensor α := contract axes1 x a;
    let L4 : Tensor α := contract axes4 x b;
    let L0 : Tensor α := zip (· - ·) L1 L4;
    let R0 : Tensor α := zip (· - ·) a b;
    let R1 : Tensor α := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → a.axes l) ∧ Compatible x a l ∧ (axes4 l → x.axes l) ∧ (axes4 l → b.axes l) ∧ Compatible x b l ∧ Same L1 L4 l ∧ (axes1 l → ¬x.axes l → ¬b.axes l) ∧ (axes4 l → ¬x.axes l → ¬a.axes l) ∧ Compatible a b l ∧ Compatible x R0 l ∧ Spreads R1 L0 l),
    Agree L0 R1)

/-- contract-factor-scaled reorder (add (mul (contract x a) (broadcast s)) (contract x b)) => (contract x (add (mul a s) b)) :when (is result f32 f64 integer) :when (within s a) -/
def «contract-factor-scaled» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (a : Tensor α) (axes2 : Axes) (s : Tensor α) (added5 : Shape) (b : Tensor α) (axes7 : Axes),
    let L2 : Tensor α := contract axes2 x a;
    let L5 : Tensor α := broadcast added5 s;
    let L1 : Tensor α := zip (· * ·) L2 L5;
    let L7 : Tensor α := contract axes7 x b;
    let L0 : Tensor α := zip (· + ·) L1 L7;
    let R0 : Tensor α := zip (· * ·) a s;
    let R1 : Tensor α := zip (· + ·) R0 b;
    let R2 : Tensor α := contract (x.axes ⊓ R1.axes ∖ L0.axes) x R1;
    ∀ (given : True)
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → a.axes l) ∧ Compatible x a l ∧ (added5.axes l → ¬s.axes l) ∧ Same L2 L5 l ∧ (axes7 l → x.axes l) ∧ (axes7 l → b.axes l) ∧ Compatible x b l ∧ Same L1 L7 l ∧ (axes2 l → ¬x.axes l → ¬L5.axes l ∧ ¬s.axes l ∧ ¬b.axes l) ∧ (axes7 l → ¬x.axes l → ¬a.axes l ∧ ¬L5.axes l ∧ ¬s.axes l) ∧ Compatible a s l ∧ Compatible R0 b l ∧ Compatible x R1 l ∧ Spreads R2 L0 l ∧ (s.axes l → a.axes l)),
    Agree L0 R2)

/-- contract-factor-scales reorder (f (mul (contract x a) (broadcast s)) (mul (contract x b) (broadcast t))) => (contract x (f (mul a s) (mul b t))) :for ((f add sub)) :when (is result f32 f64 integer) :when (and (within s a) (within t b)) -/
def «contract-factor-scales» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (a : Tensor α) (axes2 : Axes) (s : Tensor α) (added5 : Shape) (b : Tensor α) (axes8 : Axes) (t : Tensor α) (added11 : Shape),
    let L2 : Tensor α := contract axes2 x a;
    let L5 : Tensor α := broadcast added5 s;
    let L1 : Tensor α := zip (· * ·) L2 L5;
    let L8 : Tensor α := contract axes8 x b;
    let L11 : Tensor α := broadcast added11 t;
    let L7 : Tensor α := zip (· * ·) L8 L11;
    let L0 : Tensor α := zip (· + ·) L1 L7;
    let R0 : Tensor α := zip (· * ·) a s;
    let R1 : Tensor α := zip (· * ·) b t;
    let R2 : Tensor α := zip (· + ·) R0 R1;
    let R3 : Tensor α := contract (x.axes ⊓ R2.axes ∖ L0.axes) x R2;
    ∀ (given : True)
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → a.axes l) ∧ Compatible x a l ∧ (added5.axes l → ¬s.axes l) ∧ Same L2 L5 l ∧ (axes8 l → x.axes l) ∧ (axes8 l → b.axes l) ∧ Compatible x b l ∧ (added11.axes l → ¬t.axes l) ∧ Same L8 L11 l ∧ Same L1 L7 l ∧ (axes2 l → ¬x.axes l → ¬L5.axes l ∧ ¬s.axes l ∧ ¬b.axes l ∧ ¬L11.axes l ∧ ¬t.axes l) ∧ (axes8 l → ¬x.axes l → ¬a.axes l ∧ ¬L5.axes l ∧ ¬s.axes l ∧ ¬L11.axes l ∧ ¬t.axes l) ∧ Compatible a s l ∧ Compatible b t l ∧ Compatible R0 R1 l ∧ Compatible x R2 l ∧ Spreads R3 L0 l ∧ (s.axes l → a.axes l) ∧ (t.axes l → b.axes l)),
    Agree L0 R3) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (a : Tensor α) (axes2 : Axes) (s : Tensor α) (added5 : Shape) (b : Tensor α) (axes8 : Axes) (t : Tensor α) (added11 : Shape),
    let L2 : Tensor α := contract axes2 x a;
    let L5 : Tensor α := broadcast added5 s;
    let L1 : Tensor α := zip (· * ·) L2 L5;
    let L8 : Tensor α := contract axes8 x b;
    let L11 : Tensor α := broadcast added11 t;
    let L7 : Tensor α := zip (· * ·) L8 L11;
    let L0 : Tensor α := zip (· - ·) L1 L7;
    let R0 : Tensor α := zip (· * ·) a s;
    let R1 : Tensor α := zip (· * ·) b t;
    let R2 : Tensor α := zip (· - ·) R0 R1;
    let R3 : Tensor α := contract (x.axes ⊓ R2.axes ∖ L0.axes) x R2;
    ∀ (given : True)
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → a.axes l) ∧ Compatible x a l ∧ (added5.axes l → ¬s.axes l) ∧ Same L2 L5 l ∧ (axes8 l → x.axes l) ∧ (axes8 l → b.axes l) ∧ Compatible x b l ∧ (added11.axes l → ¬t.axes l) ∧ Same L8 L11 l ∧ Same L1 L7 l ∧ (axes2 l → ¬x.axes l → ¬L5.axes l ∧ ¬s.axes l ∧ ¬b.axes l ∧ ¬L11.axes l ∧ ¬t.axes l) ∧ (axes8 l → ¬x.axes l → ¬a.axes l ∧ ¬L5.axes l ∧ ¬s.axes l ∧ ¬L11.axes l ∧ ¬t.axes l) ∧ Compatible a s l ∧ Compatible b t l ∧ Compatible R0 R1 l ∧ Compatible x R2 l ∧ Spreads R3 L0 l ∧ (s.axes l → a.axes l) ∧ (t.axes l → b.axes l)),
    Agree L0 R3)

/-- concat-contract reorder (concat (contract x a) (contract x b)) => (contract x (concat a b)) :when (is result f32 f64 integer) :when (apart concat x) -/
def «concat-contract» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (a : Tensor α) (axes1 : Axes) (b : Tensor α) (axes4 : Axes) (axis0 : Label),
    let L1 : Tensor α := contract axes1 x a;
    let L4 : Tensor α := contract axes4 x b;
    let L0 : Tensor α := concat axis0 L1 [L4];
    let R0 : Tensor α := concat axis0 a [b];
    let R1 : Tensor α := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    ∀ (given : L1.axes axis0 ∧ a.axes axis0 ∧ ¬x.axes axis0)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → a.axes l) ∧ Compatible x a l ∧ (axes4 l → x.axes l) ∧ (axes4 l → b.axes l) ∧ Compatible x b l ∧ Joins axis0 L1 L4 l ∧ (axes1 l → ¬x.axes l → ¬b.axes l) ∧ (axes4 l → ¬x.axes l → ¬a.axes l) ∧ Joins axis0 a b l ∧ Compatible x R0 l ∧ Spreads R1 L0 l),
    Agree L0 R1)
