import Tensure.Tensor.Index

/-! The algebra of folds over sets of axes: congruence, Fubini's theorem, and homomorphisms. -/

namespace Tensure.CommMonoid

open Axes

variable [Labels] {α β : Type} (m : CommMonoid α) {A B : Axes} {size size' : Sizes}
  {f g : Index → α} {i i' : Index} {axis : Label}

private theorem among_congr (labels : List Label) (nodup : labels.Nodup)
    (axes : ∀ l, (A l ↔ B l) ∧ (A l → size l = size' l))
    (terms : ∀ k : Index, (∀ l ∈ labels, A l → k l < size l) →
      f (fun l => if l ∈ labels ∧ A l then k l else i l) =
        g (fun l => if l ∈ labels ∧ A l then k l else i' l)) :
    m.foldAmong A size f labels i = m.foldAmong B size' g labels i' := by
  induction labels generalizing i i' with
  | nil => simpa [foldAmong] using terms i
  | cons a rest ih =>
    obtain ⟨fresh, nodup⟩ := List.nodup_cons.1 nodup
    by_cases folded : A a
    · rw [foldAmong, foldAmong, if_pos folded, if_pos ((axes a).1.1 folded), ← (axes a).2 folded]
      refine m.range_congr fun p _ => ih nodup fun k _ => ?_
      have same (j : Index) : (fun l => if l ∈ rest ∧ A l then k l else j.set a p l) =
          fun l => if l ∈ a :: rest ∧ A l then k.set a p l else j l := by
        funext l; by_cases l = a <;> simp [Index.set, *]
      rw [same, same]
      exact terms _ fun l => by
        by_cases l = a <;>
          simp_all only [Index.set, List.mem_cons, if_true, if_false, false_or, implies_true]
    · rw [foldAmong, foldAmong, if_neg folded, if_neg (mt (axes a).1.2 folded)]
      have same (l) : l ∈ a :: rest ∧ A l ↔ l ∈ rest ∧ A l := by
        by_cases l = a <;> simp [*]
      simp only [← and_imp, same] at terms
      exact ih nodup fun k inside => terms k fun l both => inside l both.1 both.2

/-- Folds over the same axes are equal if their terms are, at each position. -/
theorem fold_congr (axes : ∀ l, (A l ↔ B l) ∧ (A l → size l = size' l))
    (terms : ∀ k : Index, (∀ l, A l → k l < size l) → f (A.pick k i) = g (A.pick k i')) :
    m.fold A size f i = m.fold B size' g i' := by
  refine m.among_congr _ (List.nodup_finRange _) axes ?_
  simpa only [List.mem_finRange, true_and, true_imp_iff] using! terms

theorem fold_axes (axes : ∀ l, (A l ↔ B l) ∧ (A l → size l = size' l)) :
    m.fold A size f = m.fold B size' f :=
  funext fun _ => m.fold_congr axes fun _ _ => rfl

/-- A map that passes through a fold along one axis passes through any fold. -/
private theorem among_map (m' : CommMonoid β) (h : (Index → α) → Index → β) (labels : List Label)
    (passes : ∀ l f, A l → h (m.along l (size l) f) = m'.along l (size l) (h f)) :
    h (m.foldAmong A size f labels) = m'.foldAmong A size (h f) labels := by
  induction labels with
  | nil => rfl
  | cons a rest ih => rw [foldAmong, foldAmong, ← ih]; split <;> simp only [*]

theorem fold_map (m' : CommMonoid β) (h : α → β) (unit : h m.unit = m'.unit)
    (op : ∀ a b, h (m.op a b) = m'.op (h a) (h b)) :
    h (m.fold A size f i) = m'.fold A size (fun j => h (f j)) i :=
  congrFun (m.among_map m' (fun f j => h (f j)) _
    fun _ _ _ => funext fun _ => m.range_map _ h unit op) i

theorem fold_op : m.fold A size (fun j => m.op (f j) (g j)) =
    fun j => m.op (m.fold A size f j) (m.fold A size g j) := by
  unfold fold
  induction List.finRange _ with
  | nil => rfl
  | cons a rest ih =>
    simp only [foldAmong, ih]; split
    · exact funext fun _ => m.range_op ..
    · rfl

private theorem along_among {n : Nat} (other : ¬A axis) (labels : List Label) :
    m.along axis n (m.foldAmong A size f labels) = m.foldAmong A size (m.along axis n f) labels := by
  refine m.among_map m _ labels fun l f folded => funext fun i => ?_
  refine (m.range_swap ..).trans (m.range_congr fun _ _ => m.range_congr fun _ _ => congrArg f ?_)
  funext; grind [Index.set]

/-- Fubini's theorem. -/
theorem fold_fold (apart : ∀ l, A l → ¬B l) :
    m.fold A size (m.fold B size' f) = m.fold (A ⊔ B) (A.pick size size') f := by
  unfold fold
  induction List.finRange _ with
  | nil => rfl
  | cons a rest ih =>
    have := apart a
    by_cases inA : A a <;> by_cases inB : B a <;>
      simp_all [foldAmong, union, pick, ← m.along_among]

private theorem among_none (labels : List Label) (absent : ∀ l ∈ labels, ¬A l) :
    m.foldAmong A size f labels = f := by
  induction labels <;> simp_all [foldAmong]

theorem fold_only {n : Nat} : m.fold (only axis) (fun _ => n) f = m.along axis n f := by
  obtain ⟨before, after, split⟩ := List.append_of_mem (List.mem_finRange axis)
  have nodup := split ▸ List.nodup_finRange _
  rw [fold, split]
  clear split
  induction before with
  | nil => rw [List.nil_append, foldAmong, m.among_none after (by grind [only])]; simp [only]
  | cons a rest ih =>
    rw [List.cons_append, foldAmong, if_neg (by grind [only]), ih (List.nodup_cons.1 nodup).2]

/-- Folds along one of the axes first. -/
theorem fold_along (folded : A axis) :
    m.fold A size f = m.fold (A ∖ only axis) size (m.along axis (size axis) f) := by
  rw [← m.fold_only, m.fold_fold (by simp [diff, only])]
  exact m.fold_axes (by grind [union, diff, only, pick])

/-- A fold of one value repeats it, once for each position. -/
theorem fold_const (a : α) :
    m.fold A size (fun _ => a) i = m.range (A.volume size) fun _ => a := by
  unfold fold volume
  induction List.finRange _ generalizing i with
  | nil => exact (m.unit_op a).symm
  | cons l rest ih =>
    simp only [foldAmong, List.foldr_cons]; split
    · simp only [along, ih]
      induction size l with
      | zero => rw [Nat.zero_mul]; rfl
      | succ n ih => rw [Monoid.range, ih, Nat.succ_mul, m.range_add]
    · exact ih

theorem _root_.Tensure.Axes.volume_congr (axes : ∀ l, (A l ↔ B l) ∧ (A l → size l = size' l)) :
    A.volume size = B.volume size' := by
  unfold volume; congr 1; funext l; have := axes l; clear axes; grind

theorem _root_.Tensure.Axes.size_dvd_volume (has : A axis) : size axis ∣ A.volume size := by
  have listed := List.mem_finRange axis
  unfold volume
  generalize List.finRange _ = labels at listed ⊢
  induction listed with
  | head => simp [has, Nat.dvd_mul_right]
  | tail _ _ ih => rw [List.foldr_cons]; split; exact Nat.dvd_mul_left_of_dvd ih _; exact ih

theorem _root_.Tensure.Axes.volume_pos (positive : 0 < A.volume size) (l) (has : A l) : 0 < size l :=
  Nat.pos_of_dvd_of_pos (size_dvd_volume has) positive

/-- Two folds, each with an index of its own, may be exchanged. -/
theorem fold_swap (term : Index → Index → α) :
    m.fold A size (fun j => m.fold B size' (term j) i') i =
      m.fold B size' (fun k => m.fold A size (term · k) i) i' := by
  suffices ∀ labels i, m.foldAmong A size (fun j => m.fold B size' (term j) i') labels i =
      m.fold B size' (fun k => m.foldAmong A size (term · k) labels i) i' from this _ i
  intro labels
  induction labels with
  | nil => exact fun _ => rfl
  | cons l rest ih =>
    intro i
    simp only [foldAmong]; split
    · simp only [along, ih]
      induction size l with
      | zero => exact ((m.fold_const _).trans (m.range_unit fun _ _ => rfl)).symm
      | succ n ih => simp only [Monoid.range, ih, m.fold_op]
    · exact ih i

theorem fold_single (one : A.volume size = 1) : m.fold A size f i = f (A.pick (fun _ => 0) i) := by
  have ones (l) (has : A l) : size l = 1 := Nat.eq_one_of_dvd_one (one ▸ size_dvd_volume has)
  rw [m.fold_congr (i' := i) (g := fun _ => f (A.pick (fun _ => 0) i)) (fun _ => ⟨.rfl, fun _ => rfl⟩)
    fun k _ => congrArg f (by funext; grind [pick]), m.fold_const, one, m.range_one]

/-- Only the term at `i` differs from the unit. -/
theorem fold_point (inside : ∀ l, A l → i l < size l) (a : α) :
    m.fold A size (fun k => if ∀ l, A l → k l = i l then a else m.unit) i = a := by
  suffices ∀ labels : List Label, labels.Nodup → ∀ j,
      m.foldAmong A size (fun k => if ∀ l, A l → k l = i l then a else m.unit) labels j =
        if ∀ l, A l → l ∉ labels → j l = i l then a else m.unit from
    (this _ (List.nodup_finRange _) i).trans (if_pos fun _ _ _ => rfl)
  intro labels nodup
  induction labels with
  | nil => simp [foldAmong]
  | cons b rest ih =>
    obtain ⟨fresh, nodup⟩ := List.nodup_cons.1 nodup
    intro j
    rw [foldAmong]; split
    next folded =>
      simp only [along, ih nodup]
      rw [m.range_single (inside b folded) fun p _ other =>
        if_neg fun all => other (by simpa [Index.set] using all b folded fresh)]
      exact ite_cond_congr (propext (forall_congr' fun l => by by_cases l = b <;> simp [Index.set, *]))
    next other =>
      rw [ih nodup]
      exact ite_cond_congr (propext (forall_congr' fun l => by by_cases l = b <;> simp [*]))

end Tensure.CommMonoid
