-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- sum-add reorder (f (s x) (s y)) => (s (f x y)) :for ((f add sub) (s sum cumsum)) :when (is result f32 f64 integer) -/
def «sum-add» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axes1 : Axes) (y : Tensor α),
    let L1 : Tensor α := reduce sum axes1 x;
    let L3 : Tensor α := reduce sum axes1 y;
    let L0 : Tensor α := zip (· + ·) L1 L3;
    let R0 : Tensor α := zip (· + ·) x y;
    let R1 : Tensor α := reduce sum axes1 R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → y.axes l) ∧ Same L1 L3 l ∧ Compatible x y l ∧ (axes1 l → R0.axes l) ∧ Spreads R1 L0 l),
    Agree L0 R1) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axis1 : Label) (backwards1 : Bool) (y : Tensor α),
    let L1 : Tensor α := cumulative sum axis1 backwards1 x;
    let L3 : Tensor α := cumulative sum axis1 backwards1 y;
    let L0 : Tensor α := zip (· + ·) L1 L3;
    let R0 : Tensor α := zip (· + ·) x y;
    let R1 : Tensor α := cumulative sum axis1 backwards1 R0;
    ∀ (given : x.axes axis1 ∧ y.axes axis1)
      (each : ∀ l : Label, Same L1 L3 l ∧ Compatible x y l ∧ ((only axis1) l → R0.axes l) ∧ Spreads R1 L0 l),
    Agree L0 R1) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axes1 : Axes) (y : Tensor α),
    let L1 : Tensor α := reduce sum axes1 x;
    let L3 : Tensor α := reduce sum axes1 y;
    let L0 : Tensor α := zip (· - ·) L1 L3;
    let R0 : Tensor α := zip (· - ·) x y;
    let R1 : Tensor α := reduce sum axes1 R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → y.axes l) ∧ Same L1 L3 l ∧ Compatible x y l ∧ (axes1 l → R0.axes l) ∧ Spreads R1 L0 l),
    Agree L0 R1) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axis1 : Label) (backwards1 : Bool) (y : Tensor α),
    let L1 : Tensor α := cumulative sum axis1 backwards1 x;
    let L3 : Tensor α := cumulative sum axis1 backwards1 y;
    let L0 : Tensor α := zip (· - ·) L1 L3;
    let R0 : Tensor α := zip (· - ·) x y;
    let R1 : Tensor α := cumulative sum axis1 backwards1 R0;
    ∀ (given : x.axes axis1 ∧ y.axes axis1)
      (each : ∀ l : Label, Same L1 L3 l ∧ Compatible x y l ∧ ((only axis1) l → R0.axes l) ∧ Spreads R1 L0 l),
    Agree L0 R1)

/-- sum-neg reorder (s (neg x)) => (neg (s x)) :for ((s sum cumsum)) :when (is result f32 f64 integer) -/
def «sum-neg» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axes0 : Axes),
    let L1 : Tensor α := map (- ·) x;
    let L0 : Tensor α := reduce sum axes0 L1;
    let R0 : Tensor α := reduce sum axes0 x;
    let R1 : Tensor α := map (- ·) R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes0 l → L1.axes l) ∧ (axes0 l → x.axes l) ∧ Spreads R1 L0 l),
    Agree L0 R1) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axis0 : Label) (backwards0 : Bool),
    let L1 : Tensor α := map (- ·) x;
    let L0 : Tensor α := cumulative sum axis0 backwards0 L1;
    let R0 : Tensor α := cumulative sum axis0 backwards0 x;
    let R1 : Tensor α := map (- ·) R0;
    ∀ (given : L1.axes axis0)
      (each : ∀ l : Label, ((only axis0) l → x.axes l) ∧ Spreads R1 L0 l),
    Agree L0 R1)
