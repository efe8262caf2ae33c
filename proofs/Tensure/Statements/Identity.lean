-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- add-zero exact (add x -0.0) => x -/
def «add-zero» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (filled2 : Shape),
    let L2 : Tensor α := fill (0 : α) filled2;
    let L0 : Tensor α := zip (· + ·) x L2;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x)

/-- sub-zero exact (sub x 0) => x -/
def «sub-zero» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (filled2 : Shape),
    let L2 : Tensor α := fill (0 : α) filled2;
    let L0 : Tensor α := zip (· - ·) x L2;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x)

/-- right-one exact (f x 1) => x :for ((f mul div pow)) -/
def «right-one» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (filled2 : Shape),
    let L2 : Tensor α := fill (1 : α) filled2;
    let L0 : Tensor α := zip (· * ·) x L2;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (filled2 : Shape),
    let L2 : Tensor R := fill (1 : R) filled2;
    let L0 : Tensor R := zip (· / ·) x L2;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)) (filled2 : Shape),
    let L2 : Tensor (Word F0) := fill (1 : (Word F0)) filled2;
    let L0 : Tensor (Word F0) := zip Word.div x L2;
    ∀ (given : F0.Has (1))
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (filled2 : Shape),
    let L2 : Tensor R := fill (1 : R) filled2;
    let L0 : Tensor R := zip Reals.pow x L2;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)) (filled2 : Shape),
    let L2 : Tensor (Word F0) := fill (1 : (Word F0)) filled2;
    let L0 : Tensor (Word F0) := zip Word.pow x L2;
    ∀ (given : F0.Has (1))
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x)

/-- pow-zero exact (pow x 0) => 1 -/
def «pow-zero» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R) (filled2 : Shape),
    let L2 : Tensor R := fill (0 : R) filled2;
    let L0 : Tensor R := zip Reals.pow x L2;
    let R0 : Tensor R := scalar (1 : R);
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)) (filled2 : Shape),
    let L2 : Tensor (Word F0) := fill (0 : (Word F0)) filled2;
    let L0 : Tensor (Word F0) := zip Word.pow x L2;
    let R0 : Tensor (Word F0) := scalar (1 : (Word F0));
    ∀ (given : F0.Has (0) ∧ F0.Has (1))
      (each : ∀ l : Label, Same x L2 l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- mul-zero exact (f x 0) => 0 :for ((f mul and)) :when (is x integer bool) -/
def «mul-zero» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (filled2 : Shape),
    let L2 : Tensor α := fill (0 : α) filled2;
    let L0 : Tensor α := zip (· * ·) x L2;
    let R0 : Tensor α := scalar (0 : α);
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)) (filled2 : Shape),
    let L2 : Tensor (Word F0) := fill (0 : (Word F0)) filled2;
    let L0 : Tensor (Word F0) := zip Word.and x L2;
    let R0 : Tensor (Word F0) := scalar (0 : (Word F0));
    ∀ (given : (F0.kind = .signed ∨ F0.kind = .unsigned ∨ F0.kind = .bool) ∧ F0.Has (0))
      (each : ∀ l : Label, Same x L2 l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- bits-zero exact (f x 0) => x :for ((f or xor shl shr)) -/
def «bits-zero» : Prop :=
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)) (filled2 : Shape),
    let L2 : Tensor (Word F0) := fill (0 : (Word F0)) filled2;
    let L0 : Tensor (Word F0) := zip Word.or x L2;
    ∀ (given : F0.Has (0))
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)) (filled2 : Shape),
    let L2 : Tensor (Word F0) := fill (0 : (Word F0)) filled2;
    let L0 : Tensor (Word F0) := zip Word.xor x L2;
    ∀ (given : F0.Has (0))
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)) (filled2 : Shape),
    let L2 : Tensor (Word F0) := fill (0 : (Word F0)) filled2;
    let L0 : Tensor (Word F0) := zip Word.shl x L2;
    ∀ (given : F0.Has (0))
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)) (filled2 : Shape),
    let L2 : Tensor (Word F0) := fill (0 : (Word F0)) filled2;
    let L0 : Tensor (Word F0) := zip Word.shr x L2;
    ∀ (given : F0.Has (0))
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x)

/-- and-true exact (and x true) => x :when (is x bool) -/
def «and-true» : Prop :=
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)) (filled2 : Shape),
    let L2 : Tensor (Word F0) := fill (1 : (Word F0)) filled2;
    let L0 : Tensor (Word F0) := zip Word.and x L2;
    ∀ (given : (F0.kind = .bool) ∧ F0.Has (1))
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x)

/-- or-true exact (or x true) => true :when (is x bool) -/
def «or-true» : Prop :=
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)) (filled2 : Shape),
    let L2 : Tensor (Word F0) := fill (1 : (Word F0)) filled2;
    let L0 : Tensor (Word F0) := zip Word.or x L2;
    let R0 : Tensor (Word F0) := scalar (1 : (Word F0));
    ∀ (given : (F0.kind = .bool) ∧ F0.Has (1))
      (each : ∀ l : Label, Same x L2 l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- max-least exact (max x -inf) => x -/
def «max-least» : Prop :=
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (filled2 : Shape),
    let L2 : Tensor α := fill Chain.least filled2;
    let L0 : Tensor α := zip larger x L2;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x)

/-- min-greatest exact (min x inf) => x -/
def «min-greatest» : Prop :=
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (filled2 : Shape),
    let L2 : Tensor α := fill Chain.greatest filled2;
    let L0 : Tensor α := zip smaller x L2;
    ∀ (given : True)
      (each : ∀ l : Label, Same x L2 l ∧ Spreads x L0 l),
    Agree L0 x)
