-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- cast-identity exact (cast x) => x :when (fits x) -/
def «cast-identity» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L0 : Tensor R := map (fun a => a) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads x L0 l ∧ Same x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)),
    let L0 : Tensor (Word F0) := map (fun a => Word.ofInt (Word.value a)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads x L0 l ∧ Same x L0 l),
    Agree L0 x)

/-- cast-cast exact (outer (inner x)) => (outer x) :for ((outer cast) (inner cast)) :when (holds inner x) -/
def «cast-cast» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => a) x;
    let L0 : Tensor R := map (fun a => a) L1;
    let R0 : Tensor R := map (fun a => a) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] {F2 : Format} (x : Tensor R),
    let L1 : Tensor R := map (fun a => a) x;
    let L0 : Tensor (Word F2) := map Word.ofReal L1;
    let R0 : Tensor (Word F2) := map Word.ofReal x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {F0 : Format} {F1 : Format} {R : Type} [Reals R] (x : Tensor (Word F0)),
    let L1 : Tensor (Word F1) := map (fun a => Word.ofInt (Word.value a)) x;
    let L0 : Tensor R := map (fun a => (Word.value a : R)) L1;
    let R0 : Tensor R := map (fun a => (Word.value a : R)) x;
    ∀ (given : F1.Holds F0)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {F0 : Format} {F1 : Format} {F2 : Format} (x : Tensor (Word F0)),
    let L1 : Tensor (Word F1) := map (fun a => Word.ofInt (Word.value a)) x;
    let L0 : Tensor (Word F2) := map (fun a => Word.ofInt (Word.value a)) L1;
    let R0 : Tensor (Word F2) := map (fun a => Word.ofInt (Word.value a)) x;
    ∀ (given : F1.Holds F0)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0)
