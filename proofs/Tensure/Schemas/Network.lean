import Tensure.Tactics.Sums

/-!
The schema of `crates/laws/src/schema/network.rs`. Once axes are labelled, a contraction is a sum
of a product, a view does nothing, and a divisor is the factor of its reciprocals.
-/

namespace Tensure

open Axes Sums

variable [Labels] {α : Type}

/-- A term, and the label of each of its axes. A diagonal has one label twice. -/
structure Factor (α : Type) where
  term : List Nat → α
  labels : List Label

inductive Tree (α : Type)
  | factor (factor : Factor α)
  | neg (operand : Tree α)
  | mul (left right : Tree α)
  | sum (summed : Axes) (operand : Tree α)

namespace Tree

def factors : Tree α → List (Factor α)
  | factor f => [f]
  | neg t | sum _ t => t.factors
  | mul s t => s.factors ++ t.factors

def summed : Tree α → Axes
  | factor _ => Axes.none
  | neg t => t.summed
  | mul s t => s.summed ⊔ t.summed
  | sum A t => A ⊔ t.summed

def negated : Tree α → Bool
  | factor _ => false
  | neg t => !t.negated
  | mul s t => s.negated != t.negated
  | sum _ t => t.negated

def Lacks (t : Tree α) (A : Axes) : Prop := ∀ l, A l → ¬t.summed l ∧ ∀ f ∈ t.factors, l ∉ f.labels

/-- Each sum is over new labels. -/
def Fresh : Tree α → Prop
  | factor _ => True
  | neg t => t.Fresh
  | mul s t => s.Fresh ∧ t.Fresh ∧ s.Lacks t.summed ∧ t.Lacks s.summed
  | sum A t => t.Fresh ∧ ∀ l, A l → ¬t.summed l

variable [CommRing α] (size : Sizes)

def value : Tree α → Index → α
  | factor f => fun i => f.term (f.labels.map i)
  | neg t => minus t.value
  | mul s t => times s.value t.value
  | sum A t => Tensure.sum.fold A size t.value

def product : List (Factor α) → Index → α
  | [] => const 1
  | f :: rest => times (fun i => f.term (f.labels.map i)) (product rest)

theorem product_append (fs gs : List (Factor α)) :
    product (fs ++ gs) = times (product fs) (product gs) := by
  induction fs with
  | nil => exact (one_times _).symm
  | cons f rest ih => rw [List.cons_append, product, ih, product]; ac_rfl

theorem product_perm {fs gs : List (Factor α)} (same : fs.Perm gs) : product fs = product gs := by
  induction same with
  | nil => rfl
  | cons _ _ ih => rw [product, ih, product]
  | swap => simp only [product]; ac_rfl
  | trans _ _ first second => exact first.trans second

theorem product_ignores {fs : List (Factor α)} {A : Axes} (lacks : ∀ f ∈ fs, ∀ l, A l → l ∉ f.labels) :
    Ignores (product fs) A := by
  induction fs with
  | nil => exact .const
  | cons f rest ih =>
    obtain ⟨first, others⟩ := List.forall_mem_cons.1 lacks
    exact .times (fun _ _ => congrArg f.term (List.map_congr_left fun l has =>
      if_neg fun summed => first l summed has)) (ih others)

def signed (negated : Bool) (f : Index → α) : Index → α := if negated then minus f else f

/-- A tree is its network: the product of its factors, summed over all its sums' labels. -/
theorem value_eq {t : Tree α} (fresh : t.Fresh) :
    t.value size = signed t.negated (Tensure.sum.fold t.summed size (product t.factors)) := by
  have merge {A B : Axes} (apart : ∀ l, A l → ¬B l) (f : Index → α) :
      Tensure.sum.fold A size (Tensure.sum.fold B size f) = Tensure.sum.fold (A ⊔ B) size f :=
    (Tensure.sum.fold_fold apart).trans (Tensure.sum.fold_axes fun _ => ⟨.rfl, fun _ => ite_self _⟩)
  induction t with
  | factor f =>
    funext i
    refine .symm ((Tensure.sum.fold_single ?_).trans (Lean.Grind.Semiring.mul_one _))
    unfold Axes.volume; induction List.finRange _ <;> simp_all [summed, Axes.none]
  | neg t ih =>
    rw [value, ih fresh, negated]
    cases t.negated
    · rfl
    · exact minus_minus _
  | sum A t ih =>
    rw [value, ih fresh.1, negated, summed, factors, ← merge fresh.2]
    cases t.negated
    · rfl
    · exact fold_minus _
  | mul s t hs ht =>
    obtain ⟨left, right, lacks, lacks'⟩ := fresh
    rw [value, hs left, ht right, negated, summed, factors, product_append,
      ← merge fun l has => (lacks' l has).1,
      ← times_fold _ _ (product_ignores fun f has l summed => (lacks l summed).2 f has),
      ← fold_times _ _ (.fold (product_ignores fun f has l summed =>
        (lacks' l ((mem_diff ..).1 summed).1).2 f has))]
    cases s.negated <;> cases t.negated <;> simp [signed, minus_times, times_minus, minus_minus]

end Tree

/-- Trees with the same factors, sign and summed labels are equal. -/
theorem Schema.«contraction-order» [CommRing α] (size : Sizes) {s t : Tree α} (left : s.Fresh)
    (right : t.Fresh) (factors : s.factors.Perm t.factors) (sign : s.negated = t.negated)
    (summed : s.summed = t.summed) : s.value size = t.value size := by
  rw [Tree.value_eq size left, Tree.value_eq size right, Tree.product_perm factors, sign, summed]

end Tensure
