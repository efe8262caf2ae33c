-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.
import Tensure.Model

set_option linter.unusedVariables false

namespace Tensure.Statement

open Axes Tensor

/-- contract-associate reorder (contract (contract a b) c) => (contract a (contract b c)) :when (is result f32 f64 integer) -/
def «contract-associate» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (a : Tensor α) (b : Tensor α) (axes1 : Axes) (c : Tensor α) (axes0 : Axes),
    let L1 : Tensor α := contract axes1 a b;
    let L0 : Tensor α := contract axes0 L1 c;
    let R0 : Tensor α := contract (b.axes ⊓ c.axes ∖ (L0.axes ⊔ a.axes)) b c;
    let R1 : Tensor α := contract (a.axes ⊓ R0.axes ∖ L0.axes) a R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → a.axes l) ∧ (axes1 l → b.axes l) ∧ Compatible a b l ∧ (axes0 l → L1.axes l) ∧ (axes0 l → c.axes l) ∧ Compatible L1 c l ∧ (axes1 l → ¬c.axes l) ∧ Compatible b c l ∧ Compatible a R0 l ∧ Spreads R1 L0 l),
    Agree L0 R1)

/-- contract-commute reorder (transpose (contract a b)) => (contract a b) :when (is result f32 f64 integer) -/
def «contract-commute» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (a : Tensor α) (b : Tensor α) (axes1 : Axes),
    let L1 : Tensor α := contract axes1 a b;
    let L0 : Tensor α := transpose L1;
    let R0 : Tensor α := contract (a.axes ⊓ b.axes ∖ L0.axes) a b;
    ∀ (given : True)
      (each : ∀ l : Label, (axes1 l → a.axes l) ∧ (axes1 l → b.axes l) ∧ Compatible a b l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- contract-transpose reorder (contract (transpose a) b) => (contract a b) :when (is result f32 f64 integer) -/
def «contract-transpose» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (a : Tensor α) (b : Tensor α) (axes0 : Axes),
    let L1 : Tensor α := transpose a;
    let L0 : Tensor α := contract axes0 L1 b;
    let R0 : Tensor α := contract (a.axes ⊓ b.axes ∖ L0.axes) a b;
    ∀ (given : True)
      (each : ∀ l : Label, (axes0 l → L1.axes l) ∧ (axes0 l → b.axes l) ∧ Compatible L1 b l ∧ Compatible a b l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- contract-broadcast reorder (contract (broadcast a) b) => (contract a b) :when (is result f32 f64 integer) :when (apart broadcast contract) -/
def «contract-broadcast» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (a : Tensor α) (added1 : Shape) (b : Tensor α) (axes0 : Axes),
    let L1 : Tensor α := broadcast added1 a;
    let L0 : Tensor α := contract axes0 L1 b;
    let R0 : Tensor α := contract (a.axes ⊓ b.axes ∖ L0.axes) a b;
    ∀ (given : True)
      (each : ∀ l : Label, (added1.axes l → ¬a.axes l) ∧ (axes0 l → L1.axes l) ∧ (axes0 l → b.axes l) ∧ Compatible L1 b l ∧ Compatible a b l ∧ Spreads R0 L0 l ∧ (added1.axes l → ¬axes0 l)),
    Agree L0 R0)

/-- contract-ones reorder (contract 1 a) => (sum a) :when (is result f32 f64 integer) -/
def «contract-ones» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (filled1 : Shape) (a : Tensor α) (axes0 : Axes),
    let L1 : Tensor α := fill (1 : α) filled1;
    let L0 : Tensor α := contract axes0 L1 a;
    let R0 : Tensor α := reduce sum (a.axes ∖ L0.axes) a;
    ∀ (given : True)
      (each : ∀ l : Label, (axes0 l → L1.axes l) ∧ (axes0 l → a.axes l) ∧ Compatible L1 a l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- contract-neg reorder (contract (neg a) b) => (neg (contract a b)) :when (is result f32 f64 integer) -/
def «contract-neg» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (a : Tensor α) (b : Tensor α) (axes0 : Axes),
    let L1 : Tensor α := map (- ·) a;
    let L0 : Tensor α := contract axes0 L1 b;
    let R0 : Tensor α := contract (a.axes ⊓ b.axes ∖ L0.axes) a b;
    let R1 : Tensor α := map (- ·) R0;
    ∀ (given : True)
      (each : ∀ l : Label, (axes0 l → L1.axes l) ∧ (axes0 l → b.axes l) ∧ Compatible L1 b l ∧ Compatible a b l ∧ Spreads R1 L0 l),
    Agree L0 R1)

/-- sum-contract reorder (sum (contract a b)) => (contract (sum a) (sum b)) :when (is result f32 f64 integer) :when (>= (size sum) 1) -/
def «sum-contract» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (a : Tensor α) (b : Tensor α) (axes1 : Axes) (axes0 : Axes),
    let L1 : Tensor α := contract axes1 a b;
    let L0 : Tensor α := reduce sum axes0 L1;
    let R0 : Tensor α := reduce sum (a.axes ∖ (L0.axes ⊔ b.axes)) a;
    let R1 : Tensor α := reduce sum (b.axes ∖ (L0.axes ⊔ a.axes)) b;
    let R2 : Tensor α := contract (R0.axes ⊓ R1.axes ∖ L0.axes) R0 R1;
    ∀ (given : (Axes.volume axes0 L1.size : Nat) ≥ (1 : Nat))
      (each : ∀ l : Label, (axes1 l → a.axes l) ∧ (axes1 l → b.axes l) ∧ Compatible a b l ∧ (axes0 l → L1.axes l) ∧ Compatible R0 R1 l ∧ Spreads R2 L0 l),
    Agree L0 R2)

/-- sum-mul-contract reorder (sum (mul a b)) => (contract a b) :when (is result f32 f64 integer) -/
def «sum-mul-contract» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (a : Tensor α) (b : Tensor α) (axes0 : Axes),
    let L1 : Tensor α := zip (· * ·) a b;
    let L0 : Tensor α := reduce sum axes0 L1;
    let R0 : Tensor α := contract (a.axes ⊓ b.axes ∖ L0.axes) a b;
    ∀ (given : True)
      (each : ∀ l : Label, Same a b l ∧ (axes0 l → L1.axes l) ∧ Compatible a b l ∧ Spreads R0 L0 l),
    Agree L0 R0)

/-- view-contract reorder (v (contract a b)) => (contract (v a) (v b)) :for ((v slice reverse)) :when (is result f32 f64 integer) -/
def «view-contract» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (a : Tensor α) (b : Tensor α) (axes1 : Axes) (run0 : Run),
    let L1 : Tensor α := contract axes1 a b;
    let L0 : Tensor α := slice run0 L1;
    let R0 : Tensor α := slice run0 a;
    let R1 : Tensor α := slice run0 b;
    let R2 : Tensor α := contract (R0.axes ⊓ R1.axes ∖ L0.axes) R0 R1;
    ∀ (given : run0.Fits run0.length (L1.size run0.axis) ∧ L1.axes run0.axis ∧ (a.axes run0.axis → run0.Fits run0.length (a.size run0.axis)) ∧ (b.axes run0.axis → run0.Fits run0.length (b.size run0.axis)))
      (each : ∀ l : Label, (axes1 l → a.axes l) ∧ (axes1 l → b.axes l) ∧ Compatible a b l ∧ Compatible R0 R1 l ∧ Spreads R2 L0 l),
    Agree L0 R2) ∧
  (∀ [Labels] {α : Type} [CommRing α] (a : Tensor α) (b : Tensor α) (axes1 : Axes) (axis0 : Label),
    let L1 : Tensor α := contract axes1 a b;
    let L0 : Tensor α := reverse axis0 L1;
    let R0 : Tensor α := reverse axis0 a;
    let R1 : Tensor α := reverse axis0 b;
    let R2 : Tensor α := contract (R0.axes ⊓ R1.axes ∖ L0.axes) R0 R1;
    ∀ (given : L1.axes axis0)
      (each : ∀ l : Label, (axes1 l → a.axes l) ∧ (axes1 l → b.axes l) ∧ Compatible a b l ∧ Compatible R0 R1 l ∧ Spreads R2 L0 l),
    Agree L0 R2)

/-- reshape-contract reorder (contract (reshape (contract x w)) v) => (contract (contract (reshape x) w) v) :when (is result f32 f64 integer) :when (apart reshape w) -/
def «reshape-contract» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (w : Tensor α) (axes2 : Axes) (layout2 : Layout) (layout1 : Layout) (v : Tensor α) (axes0 : Axes),
    let L2 : Tensor α := contract axes2 x w;
    let L1 : Tensor α := reshape layout2 layout1 L2;
    let L0 : Tensor α := contract axes0 L1 v;
    let R0 : Tensor α := regroup layout2 layout1 x;
    let R1 : Tensor α := contract (R0.axes ⊓ w.axes ∖ (L0.axes ⊔ v.axes)) R0 w;
    let R2 : Tensor α := contract (R1.axes ⊓ v.axes ∖ L0.axes) R1 v;
    ∀ (given : layout2.order.Nodup ∧ layout1.order.Nodup ∧ layout2.Reshapes layout1)
      (each : ∀ l : Label, (axes2 l → x.axes l) ∧ (axes2 l → w.axes l) ∧ Compatible x w l ∧ Laid L2 layout2 l ∧ Laid L1 layout1 l ∧ (axes0 l → L1.axes l) ∧ (axes0 l → v.axes l) ∧ Compatible L1 v l ∧ ((layout2.axes ∖ layout1.axes) l → ¬v.axes l) ∧ (axes2 l → ¬L1.axes l ∧ ¬v.axes l) ∧ ((layout2.axes ∖ layout1.axes) l → (∃ a, (layout2.axes ∖ layout1.axes) a ∧ x.axes a) → x.axes l ∧ x.size l = L2.size l) ∧ Compatible R0 w l ∧ Compatible R1 v l ∧ Spreads R2 L0 l ∧ ((layout2.axes ∖ layout1.axes) l → ¬w.axes l)),
    Agree L0 R2)

/-- contract-distribute reorder (contract x (add (contract a b) c)) => (add (contract x (contract a b)) (contract x c)) :when (is result f32 f64 integer) -/
def «contract-distribute» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (a : Tensor α) (b : Tensor α) (axes3 : Axes) (c : Tensor α) (axes0 : Axes),
    let L3 : Tensor α := contract axes3 a b;
    let L2 : Tensor α := zip (· + ·) L3 c;
    let L0 : Tensor α := contract axes0 x L2;
    let R0 : Tensor α := contract (a.axes ⊓ b.axes ∖ (L0.axes ⊔ x.axes)) a b;
    let R1 : Tensor α := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    let R2 : Tensor α := contract (x.axes ⊓ c.axes ∖ L0.axes) x c;
    let R3 : Tensor α := zip (· + ·) R1 R2;
    ∀ (given : True)
      (each : ∀ l : Label, (axes3 l → a.axes l) ∧ (axes3 l → b.axes l) ∧ Compatible a b l ∧ Same L3 c l ∧ (axes0 l → x.axes l) ∧ (axes0 l → L2.axes l) ∧ Compatible x L2 l ∧ (axes3 l → ¬x.axes l ∧ ¬c.axes l) ∧ Compatible x R0 l ∧ Compatible x c l ∧ Compatible R1 R2 l ∧ Spreads R3 L0 l),
    Agree L0 R3)

/-- contract-distribute-scaled reorder (contract x (add (mul (contract a b) (broadcast s)) c)) => (add (contract x (mul (contract a b) s)) (contract x c)) :when (is result f32 f64 integer) -/
def «contract-distribute-scaled» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (a : Tensor α) (b : Tensor α) (axes4 : Axes) (s : Tensor α) (added7 : Shape) (c : Tensor α) (axes0 : Axes),
    let L4 : Tensor α := contract axes4 a b;
    let L7 : Tensor α := broadcast added7 s;
    let L3 : Tensor α := zip (· * ·) L4 L7;
    let L2 : Tensor α := zip (· + ·) L3 c;
    let L0 : Tensor α := contract axes0 x L2;
    let R0 : Tensor α := contract (a.axes ⊓ b.axes ∖ (L0.axes ⊔ x.axes)) a b;
    let R1 : Tensor α := zip (· * ·) R0 s;
    let R2 : Tensor α := contract (x.axes ⊓ R1.axes ∖ L0.axes) x R1;
    let R3 : Tensor α := contract (x.axes ⊓ c.axes ∖ L0.axes) x c;
    let R4 : Tensor α := zip (· + ·) R2 R3;
    ∀ (given : True)
      (each : ∀ l : Label, (axes4 l → a.axes l) ∧ (axes4 l → b.axes l) ∧ Compatible a b l ∧ (added7.axes l → ¬s.axes l) ∧ Same L4 L7 l ∧ Same L3 c l ∧ (axes0 l → x.axes l) ∧ (axes0 l → L2.axes l) ∧ Compatible x L2 l ∧ (axes4 l → ¬x.axes l ∧ ¬L7.axes l ∧ ¬s.axes l ∧ ¬c.axes l) ∧ Compatible R0 s l ∧ Compatible x R1 l ∧ Compatible x c l ∧ Compatible R2 R3 l ∧ Spreads R4 L0 l),
    Agree L0 R4)

/-- sum-distribute reorder (sum (add (contract a b) c)) => (add (sum (contract a b)) (sum c)) :when (is result f32 f64 integer) -/
def «sum-distribute» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (a : Tensor α) (b : Tensor α) (axes2 : Axes) (c : Tensor α) (axes0 : Axes),
    let L2 : Tensor α := contract axes2 a b;
    let L1 : Tensor α := zip (· + ·) L2 c;
    let L0 : Tensor α := reduce sum axes0 L1;
    let R0 : Tensor α := contract (a.axes ⊓ b.axes ∖ L0.axes) a b;
    let R1 : Tensor α := reduce sum (R0.axes ∖ L0.axes) R0;
    let R2 : Tensor α := reduce sum (c.axes ∖ L0.axes) c;
    let R3 : Tensor α := zip (· + ·) R1 R2;
    ∀ (given : True)
      (each : ∀ l : Label, (axes2 l → a.axes l) ∧ (axes2 l → b.axes l) ∧ Compatible a b l ∧ Same L2 c l ∧ (axes0 l → L1.axes l) ∧ (axes2 l → ¬c.axes l) ∧ Compatible R1 R2 l ∧ Spreads R3 L0 l),
    Agree L0 R3)

/-- contract-distribute-difference reorder (contract x (sub (contract a b) (contract c d))) => (sub (contract x (contract a b)) (contract x (contract c d))) :when (is result f32 f64 integer) -/
def «contract-distribute-difference» : Prop :=
  (∀ [Labels] {α : Type} [CommRing α] (x : Tensor α) (a : Tensor α) (b : Tensor α) (axes3 : Axes) (c : Tensor α) (d : Tensor α) (axes6 : Axes) (axes0 : Axes),
    let L3 : Tensor α := contract axes3 a b;
    let L6 : Tensor α := contract axes6 c d;
    let L2 : Tensor α := zip (· - ·) L3 L6;
    let L0 : Tensor α := contract axes0 x L2;
    let R0 : Tensor α := contract (a.axes ⊓ b.axes ∖ (L0.axes ⊔ x.axes)) a b;
    let R1 : Tensor α := contract (x.axes ⊓ R0.axes ∖ L0.axes) x R0;
    let R2 : Tensor α := contract (c.axes ⊓ d.axes ∖ (L0.axes ⊔ x.axes)) c d;
    let R3 : Tensor α := contract (x.axes ⊓ R2.axes ∖ L0.axes) x R2;
    let R4 : Tensor α := zip (· - ·) R1 R3;
    ∀ (given : True)
      (each : ∀ l : Label, (axes3 l → a.axes l) ∧ (axes3 l → b.axes l) ∧ Compatible a b l ∧ (axes6 l → c.axes l) ∧ (axes6 l → d.axes l) ∧ Compatible c d l ∧ Same L3 L6 l ∧ (axes0 l → x.axes l) ∧ (axes0 l → L2.axes l) ∧ Compatible x L2 l ∧ (axes3 l → ¬x.axes l ∧ ¬c.axes l ∧ ¬d.axes l) ∧ (axes6 l → ¬x.axes l ∧ ¬a.axes l ∧ ¬b.axes l) ∧ Compatible x R0 l ∧ Compatible x R2 l ∧ Compatible R1 R3 l ∧ Spreads R4 L0 l),
    Agree L0 R4)
