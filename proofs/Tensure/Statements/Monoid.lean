-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- sum-sum reorder (sum (sum x)) => (sum x) :when (is result f32 f64 integer bool) -/
def «sum-sum» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axes1 : Axes) (axes0 : Axes),
    let L1 : Tensor α := reduce sum axes1 x;
    let L0 : Tensor α := reduce sum axes0 L1;
    let R0 : Tensor α := reduce sum (x.axes ∖ L0.axes) x;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes0 l → L1.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- prod-prod reorder (prod (prod x)) => (prod x) :when (is result f32 f64 integer bool) -/
def «prod-prod» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axes1 : Axes) (axes0 : Axes),
    let L1 : Tensor α := reduce prod axes1 x;
    let L0 : Tensor α := reduce prod axes0 L1;
    let R0 : Tensor α := reduce prod (x.axes ∖ L0.axes) x;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes0 l → L1.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- fold-single reorder (fold x) => (shaped x) :for ((fold sum prod amax amin)) :when (is result f32 f64 integer bool) :when (= (size fold) 1) -/
def «fold-single» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axes0 : Axes) (layout1 : Layout) (layout0 : Layout),
    let L0 : Tensor α := reduce sum axes0 x;
    let R0 : Tensor α := reshape layout1 layout0 x;
    ∀ (given : layout1.order.Nodup ∧ layout0.order.Nodup ∧ layout1.volume = layout0.volume ∧ layout0.order = layout1.order.filter (!axes0 ·) ∧ (Axes.volume axes0 x.size : Nat) = (1 : Nat))
      (each : ∀ l : Label, (axes0 l → x.axes l) ∧ Laid x layout1 l ∧ Laid L0 layout0 l ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axes0 : Axes) (layout1 : Layout) (layout0 : Layout),
    let L0 : Tensor α := reduce prod axes0 x;
    let R0 : Tensor α := reshape layout1 layout0 x;
    ∀ (given : layout1.order.Nodup ∧ layout0.order.Nodup ∧ layout1.volume = layout0.volume ∧ layout0.order = layout1.order.filter (!axes0 ·) ∧ (Axes.volume axes0 x.size : Nat) = (1 : Nat))
      (each : ∀ l : Label, (axes0 l → x.axes l) ∧ Laid x layout1 l ∧ Laid L0 layout0 l ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (axes0 : Axes) (layout1 : Layout) (layout0 : Layout),
    let L0 : Tensor α := reduce amax axes0 x;
    let R0 : Tensor α := reshape layout1 layout0 x;
    ∀ (given : layout1.order.Nodup ∧ layout0.order.Nodup ∧ layout1.volume = layout0.volume ∧ layout0.order = layout1.order.filter (!axes0 ·) ∧ (Axes.volume axes0 x.size : Nat) = (1 : Nat))
      (each : ∀ l : Label, (axes0 l → x.axes l) ∧ Laid x layout1 l ∧ Laid L0 layout0 l ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (axes0 : Axes) (layout1 : Layout) (layout0 : Layout),
    let L0 : Tensor α := reduce amin axes0 x;
    let R0 : Tensor α := reshape layout1 layout0 x;
    ∀ (given : layout1.order.Nodup ∧ layout0.order.Nodup ∧ layout1.volume = layout0.volume ∧ layout0.order = layout1.order.filter (!axes0 ·) ∧ (Axes.volume axes0 x.size : Nat) = (1 : Nat))
      (each : ∀ l : Label, (axes0 l → x.axes l) ∧ Laid x layout1 l ∧ Laid L0 layout0 l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- fold-transpose reorder (fold (transpose x)) => (fold x) :for ((fold sum prod amax amin)) :when (is result f32 f64 integer bool) -/
def «fold-transpose» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axes0 : Axes),
    let L1 : Tensor α := transpose x;
    let L0 : Tensor α := reduce sum axes0 L1;
    let R0 : Tensor α := reduce sum axes0 x;
    ∀ (given : True)
      (each : ∀ l : Label, (axes0 l → L1.axes l) ∧ (axes0 l → x.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axes0 : Axes),
    let L1 : Tensor α := transpose x;
    let L0 : Tensor α := reduce prod axes0 L1;
    let R0 : Tensor α := reduce prod axes0 x;
    ∀ (given : True)
      (each : ∀ l : Label, (axes0 l → L1.axes l) ∧ (axes0 l → x.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (axes0 : Axes),
    let L1 : Tensor α := transpose x;
    let L0 : Tensor α := reduce amax axes0 L1;
    let R0 : Tensor α := reduce amax axes0 x;
    ∀ (given : True)
      (each : ∀ l : Label, (axes0 l → L1.axes l) ∧ (axes0 l → x.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (axes0 : Axes),
    let L1 : Tensor α := transpose x;
    let L0 : Tensor α := reduce amin axes0 L1;
    let R0 : Tensor α := reduce amin axes0 x;
    ∀ (given : True)
      (each : ∀ l : Label, (axes0 l → L1.axes l) ∧ (axes0 l → x.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- fold-reverse reorder (fold (reverse x)) => (fold x) :for ((fold sum prod amax amin)) :when (is result f32 f64 integer bool) :when (within reverse fold) -/
def «fold-reverse» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axis1 : Label) (axes0 : Axes),
    let L1 : Tensor α := reverse axis1 x;
    let L0 : Tensor α := reduce sum axes0 L1;
    let R0 : Tensor α := reduce sum axes0 x;
    ∀ (given : x.axes axis1 ∧ axes0 axis1)
      (each : ∀ l : Label, (axes0 l → L1.axes l) ∧ (axes0 l → x.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axis1 : Label) (axes0 : Axes),
    let L1 : Tensor α := reverse axis1 x;
    let L0 : Tensor α := reduce prod axes0 L1;
    let R0 : Tensor α := reduce prod axes0 x;
    ∀ (given : x.axes axis1 ∧ axes0 axis1)
      (each : ∀ l : Label, (axes0 l → L1.axes l) ∧ (axes0 l → x.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (axis1 : Label) (axes0 : Axes),
    let L1 : Tensor α := reverse axis1 x;
    let L0 : Tensor α := reduce amax axes0 L1;
    let R0 : Tensor α := reduce amax axes0 x;
    ∀ (given : x.axes axis1 ∧ axes0 axis1)
      (each : ∀ l : Label, (axes0 l → L1.axes l) ∧ (axes0 l → x.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (axis1 : Label) (axes0 : Axes),
    let L1 : Tensor α := reverse axis1 x;
    let L0 : Tensor α := reduce amin axes0 L1;
    let R0 : Tensor α := reduce amin axes0 x;
    ∀ (given : x.axes axis1 ∧ axes0 axis1)
      (each : ∀ l : Label, (axes0 l → L1.axes l) ∧ (axes0 l → x.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- slice-fold reorder (slice (fold x)) => (fold (slice x)) :for ((fold sum prod amax amin)) :when (is result f32 f64 integer bool) -/
def «slice-fold» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axes1 : Axes) (run0 : Run),
    let L1 : Tensor α := reduce sum axes1 x;
    let L0 : Tensor α := slice run0 L1;
    let R0 : Tensor α := slice run0 x;
    let R1 : Tensor α := reduce sum axes1 R0;
    ∀ (given : run0.Fits run0.length (L1.size run0.axis) ∧ L1.axes run0.axis ∧ (x.axes run0.axis → run0.Fits run0.length (x.size run0.axis)))
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → R0.axes l) ∧ Spreads R1 L0 l),
    Agree L0 R1) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (axes1 : Axes) (run0 : Run),
    let L1 : Tensor α := reduce prod axes1 x;
    let L0 : Tensor α := slice run0 L1;
    let R0 : Tensor α := slice run0 x;
    let R1 : Tensor α := reduce prod axes1 R0;
    ∀ (given : run0.Fits run0.length (L1.size run0.axis) ∧ L1.axes run0.axis ∧ (x.axes run0.axis → run0.Fits run0.length (x.size run0.axis)))
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → R0.axes l) ∧ Spreads R1 L0 l),
    Agree L0 R1) ∧
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (axes1 : Axes) (run0 : Run),
    let L1 : Tensor α := reduce amax axes1 x;
    let L0 : Tensor α := slice run0 L1;
    let R0 : Tensor α := slice run0 x;
    let R1 : Tensor α := reduce amax axes1 R0;
    ∀ (given : run0.Fits run0.length (L1.size run0.axis) ∧ L1.axes run0.axis ∧ (x.axes run0.axis → run0.Fits run0.length (x.size run0.axis)))
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → R0.axes l) ∧ Spreads R1 L0 l),
    Agree L0 R1) ∧
  (∀ [Labels] {α : Type} [Chain α] (x : Tensor α) (axes1 : Axes) (run0 : Run),
    let L1 : Tensor α := reduce amin axes1 x;
    let L0 : Tensor α := slice run0 L1;
    let R0 : Tensor α := slice run0 x;
    let R1 : Tensor α := reduce amin axes1 R0;
    ∀ (given : run0.Fits run0.length (L1.size run0.axis) ∧ L1.axes run0.axis ∧ (x.axes run0.axis → run0.Fits run0.length (x.size run0.axis)))
      (each : ∀ l : Label, (axes1 l → x.axes l) ∧ (axes1 l → R0.axes l) ∧ Spreads R1 L0 l),
    Agree L0 R1)

/-- sum-pad reorder (sum (pad x)) => (sum x) :when (is result f32 f64 integer bool) :when (within pad sum) -/
def «sum-pad» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (run1 : Run) (axes0 : Axes),
    let L1 : Tensor α := pad run1 x;
    let L0 : Tensor α := reduce sum axes0 L1;
    let R0 : Tensor α := reduce sum (x.axes ∖ L0.axes) x;
    ∀ (given : run1.Fits (x.size run1.axis) run1.length ∧ x.axes run1.axis ∧ axes0 run1.axis)
      (each : ∀ l : Label, (axes0 l → L1.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- sum-concat reorder (sum (concat x y)) => (add (sum x) (sum y)) :when (is result f32 f64 integer bool) :when (within concat sum) -/
def «sum-concat» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (y : Tensor α) (axis1 : Label) (axes0 : Axes),
    let L1 : Tensor α := concat axis1 x [y];
    let L0 : Tensor α := reduce sum axes0 L1;
    let R0 : Tensor α := reduce sum (x.axes ∖ L0.axes) x;
    let R1 : Tensor α := reduce sum (y.axes ∖ L0.axes) y;
    let R2 : Tensor α := zip (· + ·) R0 R1;
    ∀ (given : x.axes axis1 ∧ axes0 axis1)
      (each : ∀ l : Label, Joins axis1 x y l ∧ (axes0 l → L1.axes l) ∧ Compatible R0 R1 l ∧ Spreads R2 L0 l),
    Agree L0 R2)

/-- sum-broadcast reorder (sum (broadcast x)) => (mul (sum x) (size sum broadcast)) :when (is result f32 f64 integer bool) :when (>= (size sum broadcast) 1) -/
def «sum-broadcast» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (added1 : Shape) (axes0 : Axes),
    let L1 : Tensor α := broadcast added1 x;
    let L0 : Tensor α := reduce sum axes0 L1;
    let R0 : Tensor α := reduce sum (x.axes ∖ L0.axes) x;
    let R1 : Tensor α := scalar ((Axes.volume (axes0 ⊓ added1.axes) L1.size : Nat) : α);
    let R2 : Tensor α := zip (· * ·) R0 R1;
    ∀ (given : (Axes.volume (axes0 ⊓ added1.axes) L1.size : Nat) ≥ (1 : Nat))
      (each : ∀ l : Label, (added1.axes l → ¬x.axes l) ∧ (axes0 l → L1.axes l) ∧ Compatible R0 R1 l ∧ Spreads R2 L0 l),
    Agree L0 R2)
