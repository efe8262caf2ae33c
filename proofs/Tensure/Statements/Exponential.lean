-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- log-exp real (log (exp x)) => x -/
def «log-exp» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] [Logarithms R] (x : Tensor R),
    let L1 : Tensor R := map Reals.exp x;
    let L0 : Tensor R := map Reals.log L1;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads x L0 l)
      (defined : All L1 Reals.HasLog),
    Agree L0 x)

/-- exp-log real (exp (log x)) => x -/
def «exp-log» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] [Logarithms R] (x : Tensor R),
    let L1 : Tensor R := map Reals.log x;
    let L0 : Tensor R := map Reals.exp L1;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads x L0 l)
      (defined : All x Reals.HasLog),
    Agree L0 x)

/-- exp-add real (mul (exp x) (exp y)) => (exp (add x y)) -/
def «exp-add» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (y : Tensor R),
    let L1 : Tensor R := map Reals.exp x;
    let L3 : Tensor R := map Reals.exp y;
    let L0 : Tensor R := zip (· * ·) L1 L3;
    let R0 : Tensor R := zip (· + ·) x y;
    let R1 : Tensor R := map Reals.exp R0;
    ∀ (given : True)
      (each : ∀ l : Label, Same L1 L3 l ∧ Compatible x y l ∧ Spreads R1 L0 l),
    Agree L0 R1)

/-- exp-sub real (div (exp x) (exp y)) => (exp (sub x y)) -/
def «exp-sub» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (y : Tensor R),
    let L1 : Tensor R := map Reals.exp x;
    let L3 : Tensor R := map Reals.exp y;
    let L0 : Tensor R := zip (· / ·) L1 L3;
    let R0 : Tensor R := zip (· - ·) x y;
    let R1 : Tensor R := map Reals.exp R0;
    ∀ (given : True)
      (each : ∀ l : Label, Same L1 L3 l ∧ Compatible x y l ∧ Spreads R1 L0 l)
      (defined : All L3 (· ≠ 0)),
    Agree L0 R1)

/-- log-mul real (add (log x) (log y)) => (log (mul x y)) -/
def «log-mul» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] [Logarithms R] (x : Tensor R) (y : Tensor R),
    let L1 : Tensor R := map Reals.log x;
    let L3 : Tensor R := map Reals.log y;
    let L0 : Tensor R := zip (· + ·) L1 L3;
    let R0 : Tensor R := zip (· * ·) x y;
    let R1 : Tensor R := map Reals.log R0;
    ∀ (given : True)
      (each : ∀ l : Label, Same L1 L3 l ∧ Compatible x y l ∧ Spreads R1 L0 l)
      (defined : All x Reals.HasLog ∧ All y Reals.HasLog),
    Agree L0 R1 ∧ AllFor R0 L0 Reals.HasLog)

/-- log-exp-exp real (log (mul (exp x) (exp y))) => (add x y) -/
def «log-exp-exp» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] [Logarithms R] (x : Tensor R) (y : Tensor R),
    let L2 : Tensor R := map Reals.exp x;
    let L4 : Tensor R := map Reals.exp y;
    let L1 : Tensor R := zip (· * ·) L2 L4;
    let L0 : Tensor R := map Reals.log L1;
    let R0 : Tensor R := zip (· + ·) x y;
    ∀ (given : True)
      (each : ∀ l : Label, Same L2 L4 l ∧ Compatible x y l ∧ Spreads R0 L0 l)
      (defined : All L1 Reals.HasLog),
    Agree L0 R0)

/-- sqrt-square real (sqrt (mul x x)) => (abs x) -/
def «sqrt-square» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := zip (· * ·) x x;
    let L0 : Tensor R := map Reals.sqrt L1;
    let R0 : Tensor R := map Reals.abs x;
    ∀ (given : True)
      (each : ∀ l : Label, Same x x l ∧ Spreads R0 L0 l)
      (defined : All L1 Reals.HasRoot),
    Agree L0 R0)

/-- square-sqrt real (mul (sqrt x) (sqrt x)) => x -/
def «square-sqrt» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map Reals.sqrt x;
    let L3 : Tensor R := map Reals.sqrt x;
    let L0 : Tensor R := zip (· * ·) L1 L3;
    ∀ (given : True)
      (each : ∀ l : Label, Same L1 L3 l ∧ Spreads x L0 l)
      (defined : All x Reals.HasRoot),
    Agree L0 x)
