-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- involution exact (f (f x)) => x :for ((f neg not)) -/
def «involution» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α),
    let L1 : Tensor α := map (- ·) x;
    let L0 : Tensor α := map (- ·) L1;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)),
    let L1 : Tensor (Word F0) := map Word.not x;
    let L0 : Tensor (Word F0) := map Word.not L1;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads x L0 l),
    Agree L0 x)

/-- self-cancel exact (f x x) => 0 :for ((f sub xor)) :when (is x integer bool) -/
def «self-cancel» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α),
    let L0 : Tensor α := zip (· - ·) x x;
    let R0 : Tensor α := scalar (0 : α);
    ∀ (given : True)
      (each : ∀ l : Label, Same x x l ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)),
    let L0 : Tensor (Word F0) := zip Word.xor x x;
    let R0 : Tensor (Word F0) := scalar (0 : (Word F0));
    ∀ (given : (F0.kind = .signed ∨ F0.kind = .unsigned ∨ F0.kind = .bool) ∧ F0.Has (0))
      (each : ∀ l : Label, Same x x l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- mul-minus-one exact (mul x -1) => (neg x) -/
def «mul-minus-one» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (filled2 : Shape),
    let L2 : Tensor α := fill (-1 : α) filled2;
    let L0 : Tensor α := zip (· * ·) x L2;
    let R0 : Tensor α := map (- ·) x;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- add-neg exact (add x (neg y)) => (sub x y) -/
def «add-neg» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (y : Tensor α),
    let L2 : Tensor α := map (- ·) y;
    let L0 : Tensor α := zip (· + ·) x L2;
    let R0 : Tensor α := zip (· - ·) x y;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Compatible x y l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- sub-neg exact (sub x (neg y)) => (add x y) -/
def «sub-neg» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (y : Tensor α),
    let L2 : Tensor α := map (- ·) y;
    let L0 : Tensor α := zip (· - ·) x L2;
    let R0 : Tensor α := zip (· + ·) x y;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Compatible x y l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- neg-neg exact (f (neg x) (neg y)) => (f x y) :for ((f mul div)) :when (is x float) -/
def «neg-neg» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (y : Tensor α),
    let L1 : Tensor α := map (- ·) x;
    let L3 : Tensor α := map (- ·) y;
    let L0 : Tensor α := zip (· * ·) L1 L3;
    let R0 : Tensor α := zip (· * ·) x y;
    ∀ (given : True)
      (each : ∀ l : Label, Same L1 L3 l ∧ Compatible x y l ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (y : Tensor R),
    let L1 : Tensor R := map (- ·) x;
    let L3 : Tensor R := map (- ·) y;
    let L0 : Tensor R := zip (· / ·) L1 L3;
    let R0 : Tensor R := zip (· / ·) x y;
    ∀ (given : True)
      (each : ∀ l : Label, Same L1 L3 l ∧ Compatible x y l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- even exact (f (neg x)) => (f x) :for ((f abs cos cosh)) :when (is x float signed) -/
def «even» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (- ·) x;
    let L0 : Tensor R := map Reals.abs L1;
    let R0 : Tensor R := map Reals.abs x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)),
    let L1 : Tensor (Word F0) := map (- ·) x;
    let L0 : Tensor (Word F0) := map Word.abs L1;
    let R0 : Tensor (Word F0) := map Word.abs x;
    ∀ (given : (F0.kind = .signed))
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (- ·) x;
    let L0 : Tensor R := map Reals.cos L1;
    let R0 : Tensor R := map Reals.cos x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (- ·) x;
    let L0 : Tensor R := map Reals.cosh L1;
    let R0 : Tensor R := map Reals.cosh x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0)

/-- add-minus-one exact (add x (mul y -1)) => (sub x y) -/
def «add-minus-one» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (y : Tensor α) (filled4 : Shape),
    let L4 : Tensor α := fill (-1 : α) filled4;
    let L2 : Tensor α := zip (· * ·) y L4;
    let L0 : Tensor α := zip (· + ·) x L2;
    let R0 : Tensor α := zip (· - ·) x y;
    ∀ (given : True)
      (each : ∀ l : Label, Same y L4 l ∧ Same x L2 l ∧ Compatible x y l ∧ Spreads R0 L0 l),
    Agree L0 R0)
