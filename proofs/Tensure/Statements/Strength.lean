-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- pow-two exact (pow x 2) => (mul x x) :when (is x f32 f16 bf16 integer) -/
def «pow-two» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (filled2 : Shape),
    let L2 : Tensor R := fill (2 : R) filled2;
    let L0 : Tensor R := zip Reals.pow x L2;
    let R0 : Tensor R := zip (· * ·) x x;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Compatible x x l ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)) (filled2 : Shape),
    let L2 : Tensor (Word F0) := fill (2 : (Word F0)) filled2;
    let L0 : Tensor (Word F0) := zip Word.pow x L2;
    let R0 : Tensor (Word F0) := zip (· * ·) x x;
    ∀ (given : (F0.kind = .signed ∨ F0.kind = .unsigned) ∧ F0.Has (2))
      (each : ∀ l : Label, Same x L2 l ∧ Compatible x x l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- div-two exact (div x 2) => (mul x 0.5) :when (is x float) -/
def «div-two» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (filled2 : Shape),
    let L2 : Tensor R := fill (2 : R) filled2;
    let L0 : Tensor R := zip (· / ·) x L2;
    let R0 : Tensor R := scalar (1 / 2 : R);
    let R1 : Tensor R := zip (· * ·) x R0;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Compatible x R0 l ∧ Spreads R1 L0 l),
    Agree L0 R1)

/-- rectify exact (where (le x 0) 0 x) => (max x 0) -/
def «rectify» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (filled3 : Shape) (filled4 : Shape),
    let L3 : Tensor R := fill (0 : R) filled3;
    let L1 : Tensor (Word Format.bool) := zip (fun a b => Word.ofBool (a ≤ b)) x L3;
    let L4 : Tensor R := fill (0 : R) filled4;
    let L0 : Tensor R := zip3 Word.select L1 L4 x;
    let R0 : Tensor R := scalar (0 : R);
    let R1 : Tensor R := zip larger x R0;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L3 l ∧ Same L1 L4 l ∧ Same L4 x l ∧ Compatible x R0 l ∧ Spreads R1 L0 l),
    Agree L0 R1) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)) (filled3 : Shape) (filled4 : Shape),
    let L3 : Tensor (Word F0) := fill (0 : (Word F0)) filled3;
    let L1 : Tensor (Word Format.bool) := zip (fun a b => Word.ofBool (Word.value a ≤ Word.value b)) x L3;
    let L4 : Tensor (Word F0) := fill (0 : (Word F0)) filled4;
    let L0 : Tensor (Word F0) := zip3 Word.select L1 L4 x;
    let R0 : Tensor (Word F0) := scalar (0 : (Word F0));
    let R1 : Tensor (Word F0) := zip Word.max x R0;
    ∀ (given : F0.Has (0))
      (each : ∀ l : Label, Same x L3 l ∧ Same L1 L4 l ∧ Same L4 x l ∧ Compatible x R0 l ∧ Spreads R1 L0 l),
    Agree L0 R1)
