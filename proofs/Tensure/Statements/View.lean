-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- transpose-identity exact (transpose x) => x :when (fits x) -/
def «transpose-identity» : Prop :=
  (∀ [Labels] {α : Type} (x : Tensor α),
    let L0 : Tensor α := transpose x;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads x L0 l ∧ Same x L0 l),
    Agree L0 x)

/-- view-identity exact (v x) => x :for ((v broadcast reshape slice pad concat)) :when (fits x) -/
def «view-identity» : Prop :=
  (∀ [Labels] {α : Type} (x : Tensor α) (added0 : Shape),
    let L0 : Tensor α := broadcast added0 x;
    ∀ (given : True)
      (each : ∀ l : Label, (added0.axes l → ¬x.axes l) ∧ Spreads x L0 l ∧ Same x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {α : Type} (x : Tensor α) (layout1 : Layout) (layout0 : Layout),
    let L0 : Tensor α := reshape layout1 layout0 x;
    ∀ (given : layout1.order.Nodup ∧ layout0.order.Nodup ∧ layout1.Reshapes layout0 ∧ layout1.order = layout0.order)
      (each : ∀ l : Label, Laid x layout1 l ∧ Laid L0 layout0 l ∧ Spreads x L0 l ∧ Same x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {α : Type} (x : Tensor α) (run0 : Run),
    let L0 : Tensor α := slice run0 x;
    ∀ (given : run0.Fits run0.length (x.size run0.axis) ∧ x.axes run0.axis)
      (each : ∀ l : Label, Spreads x L0 l ∧ Same x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (run0 : Run),
    let L0 : Tensor α := pad run0 x;
    ∀ (given : run0.Fits (x.size run0.axis) run0.length ∧ x.axes run0.axis)
      (each : ∀ l : Label, Spreads x L0 l ∧ Same x L0 l),
    Agree L0 x) ∧
  (∀ [Labels] {α : Type} (x : Tensor α) (axis0 : Label),
    let L0 : Tensor α := concat axis0 x [];
    ∀ (given : x.axes axis0)
      (each : ∀ l : Label, Spreads x L0 l ∧ Same x L0 l),
    Agree L0 x)

/-- transpose-transpose exact (transpose (transpose x)) => x -/
def «transpose-transpose» : Prop :=
  (∀ [Labels] {α : Type} (x : Tensor α),
    let L1 : Tensor α := transpose x;
    let L0 : Tensor α := transpose L1;
    ∀ (given : True)
      (each : ∀ l : Label, Spreads x L0 l),
    Agree L0 x)

/-- reshape-reshape exact (reshape (reshape x)) => (shaped x) -/
def «reshape-reshape» : Prop :=
  (∀ [Labels] {α : Type} (x : Tensor α) (layout2 : Layout) (layout1 : Layout) (layout0 : Layout),
    let L1 : Tensor α := reshape layout2 layout1 x;
    let L0 : Tensor α := reshape layout1 layout0 L1;
    let R0 : Tensor α := reshape layout2 layout0 x;
    ∀ (given : layout2.order.Nodup ∧ layout1.order.Nodup ∧ layout2.Reshapes layout1 ∧ layout0.order.Nodup ∧ layout1.Reshapes layout0 ∧ layout2.volume = layout0.volume)
      (each : ∀ l : Label, Laid x layout2 l ∧ Laid L1 layout1 l ∧ Laid L0 layout0 l ∧ ((layout2.axes ∖ layout1.axes) l → ¬L0.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- broadcast-broadcast exact (broadcast (broadcast x)) => x -/
def «broadcast-broadcast» : Prop :=
  (∀ [Labels] {α : Type} (x : Tensor α) (added1 : Shape) (added0 : Shape),
    let L1 : Tensor α := broadcast added1 x;
    let L0 : Tensor α := broadcast added0 L1;
    ∀ (given : True)
      (each : ∀ l : Label, (added1.axes l → ¬x.axes l) ∧ (added0.axes l → ¬L1.axes l) ∧ Spreads x L0 l),
    Agree L0 x)

/-- transpose-broadcast exact (transpose (broadcast x)) => x -/
def «transpose-broadcast» : Prop :=
  (∀ [Labels] {α : Type} (x : Tensor α) (added1 : Shape),
    let L1 : Tensor α := broadcast added1 x;
    let L0 : Tensor α := transpose L1;
    ∀ (given : True)
      (each : ∀ l : Label, (added1.axes l → ¬x.axes l) ∧ Spreads x L0 l),
    Agree L0 x)

/-- view-broadcast exact (v (broadcast x)) => (v x) :for ((v slice reverse windows reshape)) -/
def «view-broadcast» : Prop :=
  (∀ [Labels] {α : Type} (x : Tensor α) (added1 : Shape) (run0 : Run),
    let L1 : Tensor α := broadcast added1 x;
    let L0 : Tensor α := slice run0 L1;
    let R0 : Tensor α := slice run0 x;
    ∀ (given : run0.Fits run0.length (L1.size run0.axis) ∧ L1.axes run0.axis ∧ (x.axes run0.axis → run0.Fits run0.length (x.size run0.axis)))
      (each : ∀ l : Label, (added1.axes l → ¬x.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {α : Type} (x : Tensor α) (added1 : Shape) (axis0 : Label),
    let L1 : Tensor α := broadcast added1 x;
    let L0 : Tensor α := reverse axis0 L1;
    let R0 : Tensor α := reverse axis0 x;
    ∀ (given : L1.axes axis0)
      (each : ∀ l : Label, (added1.axes l → ¬x.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {α : Type} (x : Tensor α) (added1 : Shape) (window0 : Window) (inner0 : Label),
    let L1 : Tensor α := broadcast added1 x;
    let L0 : Tensor α := windows window0 inner0 L1;
    let R0 : Tensor α := windows window0 inner0 x;
    ∀ (given : window0.Fits (L1.size window0.axis) ∧ ¬L1.axes inner0 ∧ L1.axes window0.axis)
      (each : ∀ l : Label, (added1.axes l → ¬x.axes l) ∧ Spreads R0 L0 l),
    Agree L0 R0) ∧
  (∀ [Labels] {α : Type} (x : Tensor α) (added1 : Shape) (layout1 : Layout) (layout0 : Layout),
    let L1 : Tensor α := broadcast added1 x;
    let L0 : Tensor α := reshape layout1 layout0 L1;
    let R0 : Tensor α := regroup layout1 layout0 x;
    ∀ (given : layout1.order.Nodup ∧ layout0.order.Nodup ∧ layout1.Reshapes layout0)
      (each : ∀ l : Label, (added1.axes l → ¬x.axes l) ∧ Laid L1 layout1 l ∧ Laid L0 layout0 l ∧ ((layout1.axes ∖ layout0.axes) l → (∃ a, (layout1.axes ∖ layout0.axes) a ∧ x.axes a) → x.axes l ∧ x.size l = L1.size l) ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- reverse-reverse exact (r (r x)) => x :for ((r reverse)) -/
def «reverse-reverse» : Prop :=
  (∀ [Labels] {α : Type} (x : Tensor α) (axis0 : Label),
    let L1 : Tensor α := reverse axis0 x;
    let L0 : Tensor α := reverse axis0 L1;
    ∀ (given : x.axes axis0 ∧ L1.axes axis0)
      (each : ∀ l : Label, Spreads x L0 l),
    Agree L0 x)

/-- slice-slice exact (s (t x)) => (s x :start (+ (start t) (* (start s) (step t))) :step (* (step s) (step t))) :for ((s slice) (t slice)) :when (same s t) -/
def «slice-slice» : Prop :=
  (∀ [Labels] {α : Type} (x : Tensor α) (run1 : Run) (run0 : Run),
    let L1 : Tensor α := slice run1 x;
    let L0 : Tensor α := slice run0 L1;
    let moved0 : Run := { run0 with start := ((run1.start + (run0.start * run1.step)) : Nat), step := ((run0.step * run1.step) : Nat) };
    let R0 : Tensor α := slice moved0 x;
    ∀ (given : run1.Fits run1.length (x.size run1.axis) ∧ x.axes run1.axis ∧ run0.Fits run0.length (L1.size run0.axis) ∧ L1.axes run0.axis ∧ (x.axes run0.axis → moved0.Fits moved0.length (x.size moved0.axis)) ∧ (only run1.axis) run0.axis ∧ (only run0.axis) run1.axis)
      (each : ∀ l : Label, Spreads R0 L0 l),
    Agree L0 R0)

/-- slice-pad exact (slice (pad x)) => x :when (and (same slice pad) (fits x) (= (start slice) (start pad)) (= (step slice) (step pad))) -/
def «slice-pad» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (run1 : Run) (run0 : Run),
    let L1 : Tensor α := pad run1 x;
    let L0 : Tensor α := slice run0 L1;
    ∀ (given : run1.Fits (x.size run1.axis) run1.length ∧ x.axes run1.axis ∧ run0.Fits run0.length (L1.size run0.axis) ∧ L1.axes run0.axis ∧ (only run1.axis) run0.axis ∧ (only run0.axis) run1.axis ∧ (run0.start : Nat) = (run1.start : Nat) ∧ (run0.step : Nat) = (run1.step : Nat))
      (each : ∀ l : Label, Spreads x L0 l ∧ Same x L0 l),
    Agree L0 x)

/-- slice-concat exact (slice (piece x)) => (slice x :start (- (start slice) (start piece))) :when (< (+ (start slice) (* (step slice) (- (length slice) 1))) (+ (start piece) (size piece))) -/
def «slice-concat» : Prop :=
  (∀ [Labels] {α : Type} (x : Tensor α) (axis1 : Label) (before1 : Tensor α) (after1 : Tensor α) (run0 : Run),
    let L1 : Tensor α := concat axis1 before1 [x, after1];
    let L0 : Tensor α := slice run0 L1;
    let moved0 : Run := { run0 with start := ((run0.start - (before1.size axis1)) : Int).toNat };
    let R0 : Tensor α := slice moved0 x;
    ∀ (given : before1.axes axis1 ∧ run0.Fits run0.length (L1.size run0.axis) ∧ (only axis1) run0.axis ∧ L1.axes run0.axis ∧ (x.axes run0.axis → run0.length = 0 ∨ 0 ≤ ((run0.start - (before1.size axis1)) : Int)) ∧ (x.axes run0.axis → moved0.Fits moved0.length (x.size moved0.axis)) ∧ ((run0.start + (run0.step * (L0.size run0.axis - 1))) : Int) < (((before1.size axis1) + x.size axis1) : Nat))
      (each : ∀ l : Label, Joins axis1 before1 x l ∧ Joins axis1 x after1 l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- concat-slices exact (concat (s x) (t x)) => x :for ((s slice) (t slice)) :when (and (fits x) (same s concat) (same t concat) (= (start s) 0) (= (start t) (length s)) (= (step s) 1) (= (step t) 1)) -/
def «concat-slices» : Prop :=
  (∀ [Labels] {α : Type} (x : Tensor α) (run1 : Run) (run3 : Run) (axis0 : Label),
    let L1 : Tensor α := slice run1 x;
    let L3 : Tensor α := slice run3 x;
    let L0 : Tensor α := concat axis0 L1 [L3];
    ∀ (given : run1.Fits run1.length (x.size run1.axis) ∧ x.axes run1.axis ∧ run3.Fits run3.length (x.size run3.axis) ∧ x.axes run3.axis ∧ L1.axes axis0 ∧ (only axis0) run1.axis ∧ (only run1.axis) axis0 ∧ (only axis0) run3.axis ∧ (only run3.axis) axis0 ∧ (run1.start : Nat) = (0 : Nat) ∧ (run3.start : Nat) = (L1.size run1.axis : Nat) ∧ (run1.step : Nat) = (1 : Nat) ∧ (run3.step : Nat) = (1 : Nat))
      (each : ∀ l : Label, Joins axis0 L1 L3 l ∧ Spreads x L0 l ∧ Same x L0 l),
    Agree L0 x)
