-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- where-true exact (where true x y) => x -/
def «where-true» : Prop :=
  (∀ [Labels] {β : Type} (filled1 : Shape) (x : Tensor β) (y : Tensor β),
    let L1 : Tensor (Word Format.bool) := fill (1 : (Word Format.bool)) filled1;
    let L0 : Tensor β := zip3 Word.select L1 x y;
    ∀ (given : Format.bool.Has (1))
      (each : ∀ l : Label, Same L1 x l ∧ Same x y l ∧ Spreads x L0 l),
    Agree L0 x)

/-- where-false exact (where false x y) => y -/
def «where-false» : Prop :=
  (∀ [Labels] {β : Type} (filled1 : Shape) (x : Tensor β) (y : Tensor β),
    let L1 : Tensor (Word Format.bool) := fill (0 : (Word Format.bool)) filled1;
    let L0 : Tensor β := zip3 Word.select L1 x y;
    ∀ (given : Format.bool.Has (0))
      (each : ∀ l : Label, Same L1 x l ∧ Same x y l ∧ Spreads y L0 l),
    Agree L0 y)

/-- where-same exact (where c x x) => x -/
def «where-same» : Prop :=
  (∀ [Labels] {β : Type} (c : Tensor (Word Format.bool)) (x : Tensor β),
    let L0 : Tensor β := zip3 Word.select c x x;
    ∀ (given : True)
      (each : ∀ l : Label, Same c x l ∧ Same x x l ∧ Spreads x L0 l),
    Agree L0 x)

/-- where-not exact (where (not c) x y) => (where c y x) -/
def «where-not» : Prop :=
  (∀ [Labels] {β : Type} (c : Tensor (Word Format.bool)) (x : Tensor β) (y : Tensor β),
    let L1 : Tensor (Word Format.bool) := map Word.not c;
    let L0 : Tensor β := zip3 Word.select L1 x y;
    let R0 : Tensor β := zip3 Word.select c y x;
    ∀ (given : True)
      (each : ∀ l : Label, Same L1 x l ∧ Same x y l ∧ Compatible c y l ∧ Compatible c x l ∧ Compatible y x l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- where-then exact (where c (where c x y) z) => (where c x z) -/
def «where-then» : Prop :=
  (∀ [Labels] {β : Type} (c : Tensor (Word Format.bool)) (x : Tensor β) (y : Tensor β) (z : Tensor β),
    let L2 : Tensor β := zip3 Word.select c x y;
    let L0 : Tensor β := zip3 Word.select c L2 z;
    let R0 : Tensor β := zip3 Word.select c x z;
    ∀ (given : True)
      (each : ∀ l : Label, Same c x l ∧ Same x y l ∧ Same c L2 l ∧ Same L2 z l ∧ Compatible c x l ∧ Compatible c z l ∧ Compatible x z l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- where-else exact (where c x (where c y z)) => (where c x z) -/
def «where-else» : Prop :=
  (∀ [Labels] {β : Type} (c : Tensor (Word Format.bool)) (x : Tensor β) (y : Tensor β) (z : Tensor β),
    let L3 : Tensor β := zip3 Word.select c y z;
    let L0 : Tensor β := zip3 Word.select c x L3;
    let R0 : Tensor β := zip3 Word.select c x z;
    ∀ (given : True)
      (each : ∀ l : Label, Same c y l ∧ Same y z l ∧ Same c x l ∧ Same x L3 l ∧ Compatible c x l ∧ Compatible c z l ∧ Compatible x z l ∧ Spreads R0 L0 l),
    Agree L0 R0)
