-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- real-add-zero real (add x 0) => x :when (is result float) -/
def «real-add-zero» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (filled2 : Shape),
    let L2 : Tensor α := fill (0 : α) filled2;
    let L0 : Tensor α := zip (· + ·) x L2;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x)

/-- real-mul-zero real (mul x 0) => 0 :when (is result float) -/
def «real-mul-zero» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (filled2 : Shape),
    let L2 : Tensor α := fill (0 : α) filled2;
    let L0 : Tensor α := zip (· * ·) x L2;
    let R0 : Tensor α := scalar (0 : α);
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- real-sub-self real (sub x x) => 0 :when (is result float) -/
def «real-sub-self» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α),
    let L0 : Tensor α := zip (· - ·) x x;
    let R0 : Tensor α := scalar (0 : α);
    ∀ (given : True)
      (each : ∀ l : Label, Same x x l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- real-div-self real (div x x) => 1 :when (is result float) -/
def «real-div-self» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L0 : Tensor R := zip (· / ·) x x;
    let R0 : Tensor R := scalar (1 : R);
    ∀ (given : True)
      (each : ∀ l : Label, Same x x l ∧ Spreads R0 L0 l)
      (defined : All x (· ≠ 0)),
    Agree L0 R0)

/-- add-sub real (sub (add x y) y) => x :when (is result float) -/
def «add-sub» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (y : Tensor α),
    let L1 : Tensor α := zip (· + ·) x y;
    let L0 : Tensor α := zip (· - ·) L1 y;
    ∀ (given : True)
      (each : ∀ l : Label, Same x y l ∧ Same L1 y l ∧ Spreads x L0 l),
    Agree L0 x)

/-- sub-add real (add (sub x y) y) => x :when (is result float) -/
def «sub-add» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (y : Tensor α),
    let L1 : Tensor α := zip (· - ·) x y;
    let L0 : Tensor α := zip (· + ·) L1 y;
    ∀ (given : True)
      (each : ∀ l : Label, Same x y l ∧ Same L1 y l ∧ Spreads x L0 l),
    Agree L0 x)

/-- mul-div real (div (mul x y) y) => x :when (is result float) -/
def «mul-div» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (y : Tensor R),
    let L1 : Tensor R := zip (· * ·) x y;
    let L0 : Tensor R := zip (· / ·) L1 y;
    ∀ (given : True)
      (each : ∀ l : Label, Same x y l ∧ Same L1 y l ∧ Spreads x L0 l)
      (defined : All y (· ≠ 0)),
    Agree L0 x)

/-- div-mul real (mul (div x y) y) => x :when (is result float) -/
def «div-mul» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (y : Tensor R),
    let L1 : Tensor R := zip (· / ·) x y;
    let L0 : Tensor R := zip (· * ·) L1 y;
    ∀ (given : True)
      (each : ∀ l : Label, Same x y l ∧ Same L1 y l ∧ Spreads x L0 l)
      (defined : All y (· ≠ 0)),
    Agree L0 x)

/-- factor real (f (mul x a) (mul x b)) => (mul x (f a b)) :for ((f add sub)) :when (is result float) -/
def «factor» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (a : Tensor α) (b : Tensor α),
    let L1 : Tensor α := zip (· * ·) x a;
    let L4 : Tensor α := zip (· * ·) x b;
    let L0 : Tensor α := zip (· + ·) L1 L4;
    let R0 : Tensor α := zip (· + ·) a b;
    let R1 : Tensor α := zip (· * ·) x R0;
    ∀ (given : True)
      (each : ∀ l : Label, Same x a l ∧ Same x b l ∧ Same L1 L4 l ∧ Compatible a b l ∧ Compatible x R0 l ∧ Spreads R1 L0 l),
    Agree L0 R1) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (a : Tensor α) (b : Tensor α),
    let L1 : Tensor α := zip (· * ·) x a;
    let L4 : Tensor α := zip (· * ·) x b;
    let L0 : Tensor α := zip (· - ·) L1 L4;
    let R0 : Tensor α := zip (· - ·) a b;
    let R1 : Tensor α := zip (· * ·) x R0;
    ∀ (given : True)
      (each : ∀ l : Label, Same x a l ∧ Same x b l ∧ Same L1 L4 l ∧ Compatible a b l ∧ Compatible x R0 l ∧ Spreads R1 L0 l),
    Agree L0 R1)

/-- sum-scale real (sum (f x (broadcast s))) => (f (sum x) s) :for ((f mul div)) :when (is result float) :when (and (apart sum s) (>= (size sum) 1)) -/
def «sum-scale» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (s : Tensor α) (added3 : Shape) (axes0 : Axes),
    let L3 : Tensor α := broadcast added3 s;
    let L1 : Tensor α := zip (· * ·) x L3;
    let L0 : Tensor α := reduce sum axes0 L1;
    let R0 : Tensor α := reduce sum (x.axes ∖ L0.axes) x;
    let R1 : Tensor α := zip (· * ·) R0 s;
    ∀ (given : (Axes.volume axes0 L1.size : Nat) ≥ (1 : Nat))
      (each : ∀ l : Label, (added3.axes l → ¬s.axes l) ∧ Same x L3 l ∧ (axes0 l → L1.axes l) ∧ Compatible R0 s l ∧ Spreads R1 L0 l ∧ (axes0 l → ¬s.axes l)),
    Agree L0 R1) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (s : Tensor R) (added3 : Shape) (axes0 : Axes),
    let L3 : Tensor R := broadcast added3 s;
    let L1 : Tensor R := zip (· / ·) x L3;
    let L0 : Tensor R := reduce sum axes0 L1;
    let R0 : Tensor R := reduce sum (x.axes ∖ L0.axes) x;
    let R1 : Tensor R := zip (· / ·) R0 s;
    ∀ (given : (Axes.volume axes0 L1.size : Nat) ≥ (1 : Nat))
      (each : ∀ l : Label, (added3.axes l → ¬s.axes l) ∧ Same x L3 l ∧ (axes0 l → L1.axes l) ∧ Compatible R0 s l ∧ Spreads R1 L0 l ∧ (axes0 l → ¬s.axes l))
      (defined : All L3 (· ≠ 0)),
    Agree L0 R1 ∧ AllFor s L0 (· ≠ 0))

/-- contract-expand real (contract x (f a b)) => (f (contract x a) (contract x b)) :for ((f add sub)) :when (is result float) -/
def «contract-expand» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (a : Tensor α) (b : Tensor α) (axes0 : Axes),
    let L2 : Tensor α := zip (· + ·) a b;
    let L0 : Tensor α := contract axes0 x L2;
    let R0 : Tensor α := contract (x.axes ⊓ a.axes ∖ L0.axes) x a;
    let R1 : Tensor α := contract (x.axes ⊓ b.axes ∖ L0.axes) x b;
    let R2 : Tensor α := zip (· + ·) R0 R1;
    ∀ (given : True)
      (each : ∀ l : Label, Same a b l ∧ (axes0 l → x.axes l) ∧ (axes0 l → L2.axes l) ∧ Compatible x L2 l ∧ Compatible x a l ∧ Compatible x b l ∧ Compatible R0 R1 l ∧ Spreads R2 L0 l),
    Agree L0 R2) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (a : Tensor α) (b : Tensor α) (axes0 : Axes),
    let L2 : Tensor α := zip (· - ·) a b;
    let L0 : Tensor α := contract axes0 x L2;
    let R0 : Tensor α := contract (x.axes ⊓ a.axes ∖ L0.axes) x a;
    let R1 : Tensor α := contract (x.axes ⊓ b.axes ∖ L0.axes) x b;
    let R2 : Tensor α := zip (· - ·) R0 R1;
    ∀ (given : True)
      (each : ∀ l : Label, Same a b l ∧ (axes0 l → x.axes l) ∧ (axes0 l → L2.axes l) ∧ Compatible x L2 l ∧ Compatible x a l ∧ Compatible x b l ∧ Compatible R0 R1 l ∧ Spreads R2 L0 l),
    Agree L0 R2)
