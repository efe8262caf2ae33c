-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- idempotent exact (f x x) => x :for ((f max min and or)) -/
def «idempotent» : Prop :=
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α),
    let L0 : Tensor α := zip larger x x;
    ∀ (given : True)
      (each : ∀ l : Label, Same x x l ∧ Spreads x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α),
    let L0 : Tensor α := zip smaller x x;
    ∀ (given : True)
      (each : ∀ l : Label, Same x x l ∧ Spreads x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)),
    let L0 : Tensor (Word F0) := zip Word.and x x;
    ∀ (given : True)
      (each : ∀ l : Label, Same x x l ∧ Spreads x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)),
    let L0 : Tensor (Word F0) := zip Word.or x x;
    ∀ (given : True)
      (each : ∀ l : Label, Same x x l ∧ Spreads x L0 l),
    Agree L0 x)

/-- round-round exact (f (g x)) => (g x) :for ((f floor ceil trunc round) (g floor ceil trunc round)) -/
def «round-round» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.floor a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.floor a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.floor a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.ceil a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.floor a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.ceil a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.trunc a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.floor a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.trunc a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.round a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.floor a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.round a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.floor a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.ceil a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.floor a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.ceil a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.ceil a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.ceil a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.trunc a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.ceil a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.trunc a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.round a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.ceil a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.round a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.floor a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.trunc a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.floor a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.ceil a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.trunc a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.ceil a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.trunc a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.trunc a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.trunc a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.round a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.trunc a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.round a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.floor a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.round a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.floor a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.ceil a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.round a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.ceil a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.trunc a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.round a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.trunc a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map (fun a => (Reals.round a : R)) x;
    let L0 : Tensor R := map (fun a => (Reals.round a : R)) L1;
    let R0 : Tensor R := map (fun a => (Reals.round a : R)) x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0)

/-- abs-abs exact (abs (abs x)) => (abs x) -/
def «abs-abs» : Prop :=
  (∀ [Labels] {R : Type} [Reals R] (x : Tensor R),
    let L1 : Tensor R := map Reals.abs x;
    let L0 : Tensor R := map Reals.abs L1;
    let R0 : Tensor R := map Reals.abs x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {F0 : Format} (x : Tensor (Word F0)),
    let L1 : Tensor (Word F0) := map Word.abs x;
    let L0 : Tensor (Word F0) := map Word.abs L1;
    let R0 : Tensor (Word F0) := map Word.abs x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0)
