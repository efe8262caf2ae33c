-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- unary-broadcast exact (f (broadcast x)) => (f x) :for ((f unary cast)) -/
def «unary-broadcast» : Prop :=
  (∀ [Labels] {α : Type} {β : Type} (x : Tensor α) (added1 : Shape) (function0 : α → β),
    let L1 : Tensor α := broadcast added1 x;
    let L0 : Tensor β := map function0 L1;
    let R0 : Tensor β := map function0 x;
    ∀ (given : True)
      (each : ∀ l : Label, (added1.axes l → ¬x.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- binary-broadcast exact (f (broadcast x) (broadcast y)) => (f x y) :for ((f binary compare)) -/
def «binary-broadcast» : Prop :=
  (∀ [Labels] {α : Type} {β : Type} (x : Tensor α) (added1 : Shape) (y : Tensor α) (added3 : Shape) (function0 : α → α → β),
    let L1 : Tensor α := broadcast added1 x;
    let L3 : Tensor α := broadcast added3 y;
    let L0 : Tensor β := zip function0 L1 L3;
    let R0 : Tensor β := zip function0 x y;
    ∀ (given : True)
      (each : ∀ l : Label, (added1.axes l → ¬x.axes l) ∧ (added3.axes l → ¬y.axes l) ∧ Same L1 L3 l ∧ Compatible x y l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- binary-transpose exact (f (transpose x) (transpose y)) => (f x y) :for ((f binary compare)) -/
def «binary-transpose» : Prop :=
  (∀ [Labels] {α : Type} {β : Type} (x : Tensor α) (y : Tensor α) (function0 : α → α → β),
    let L1 : Tensor α := transpose x;
    let L3 : Tensor α := transpose y;
    let L0 : Tensor β := zip function0 L1 L3;
    let R0 : Tensor β := zip function0 x y;
    ∀ (given : True)
      (each : ∀ l : Label, Same L1 L3 l ∧ Compatible x y l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- transpose-past-broadcast exact (f (transpose x) (broadcast y)) => (f x y) :for ((f binary compare)) -/
def «transpose-past-broadcast» : Prop :=
  (∀ [Labels] {α : Type} {β : Type} (x : Tensor α) (y : Tensor α) (added3 : Shape) (function0 : α → α → β),
    let L1 : Tensor α := transpose x;
    let L3 : Tensor α := broadcast added3 y;
    let L0 : Tensor β := zip function0 L1 L3;
    let R0 : Tensor β := zip function0 x y;
    ∀ (given : True)
      (each : ∀ l : Label, (added3.axes l → ¬y.axes l) ∧ Same L1 L3 l ∧ Compatible x y l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- slice-unary exact (slice (f x)) => (f (slice x)) :for ((f unary cast)) -/
def «slice-unary» : Prop :=
  (∀ [Labels] {α : Type} {β : Type} (x : Tensor α) (function1 : α → β) (run0 : Run),
    let L1 : Tensor β := map function1 x;
    let L0 : Tensor β := slice run0 L1;
    let R0 : Tensor α := slice run0 x;
    let R1 : Tensor β := map function1 R0;
    ∀ (given : run0.Fits run0.length (L1.size run0.axis) ∧ L1.axes run0.axis ∧ (x.axes run0.axis → run0.Fits run0.length (x.size run0.axis)))
      (each : ∀ l : Label, Spreads R1 L0 l),
    Agree L0 R1)

/-- slice-binary exact (slice (f x y)) => (f (slice x) (slice y)) :for ((f binary compare)) -/
def «slice-binary» : Prop :=
  (∀ [Labels] {α : Type} {β : Type} (x : Tensor α) (y : Tensor α) (function1 : α → α → β) (run0 : Run),
    let L1 : Tensor β := zip function1 x y;
    let L0 : Tensor β := slice run0 L1;
    let R0 : Tensor α := slice run0 x;
    let R1 : Tensor α := slice run0 y;
    let R2 : Tensor β := zip function1 R0 R1;
    ∀ (given : run0.Fits run0.length (L1.size run0.axis) ∧ L1.axes run0.axis ∧ (x.axes run0.axis → run0.Fits run0.length (x.size run0.axis)) ∧ (y.axes run0.axis → run0.Fits run0.length (y.size run0.axis)))
      (each : ∀ l : Label, Same x y l ∧ Compatible R0 R1 l ∧ Spreads R2 L0 l),
    Agree L0 R2)
