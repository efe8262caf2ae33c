-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- max-max exact (amax (amax x)) => (amax x) -/
def «max-max» : Prop :=
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (axes1 : Axes) (axes0 : Axes),
    let L1 : Tensor α := reduce amax axes1 x;
    let L0 : Tensor α := reduce amax axes0 L1;
    let R0 : Tensor α := reduce amax (x.axes ∖ L0.axes) x;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes0 l → L1.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- min-min exact (amin (amin x)) => (amin x) -/
def «min-min» : Prop :=
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (axes1 : Axes) (axes0 : Axes),
    let L1 : Tensor α := reduce amin axes1 x;
    let L0 : Tensor α := reduce amin axes0 L1;
    let R0 : Tensor α := reduce amin (x.axes ∖ L0.axes) x;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes0 l → L1.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- max-broadcast exact (amax (broadcast x)) => (amax x) :when (>= (size amax broadcast) 1) -/
def «max-broadcast» : Prop :=
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (added1 : Shape) (axes0 : Axes),
    let L1 : Tensor α := broadcast added1 x;
    let L0 : Tensor α := reduce amax axes0 L1;
    let R0 : Tensor α := reduce amax (x.axes ∖ L0.axes) x;
    ∀ (given : (Axes.volume (axes0 ⊓ added1.axes) L1.size : Nat) ≥ (1 : Nat))
      (each : ∀ l : Label, (added1.axes l → ¬x.axes l) ∧ (axes0 l → L1.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- min-broadcast exact (amin (broadcast x)) => (amin x) :when (>= (size amin broadcast) 1) -/
def «min-broadcast» : Prop :=
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (added1 : Shape) (axes0 : Axes),
    let L1 : Tensor α := broadcast added1 x;
    let L0 : Tensor α := reduce amin axes0 L1;
    let R0 : Tensor α := reduce amin (x.axes ∖ L0.axes) x;
    ∀ (given : (Axes.volume (axes0 ⊓ added1.axes) L1.size : Nat) ≥ (1 : Nat))
      (each : ∀ l : Label, (added1.axes l → ¬x.axes l) ∧ (axes0 l → L1.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0)
