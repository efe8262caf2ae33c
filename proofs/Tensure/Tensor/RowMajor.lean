import Tensure.Tensor.Reshape

/-! Row-major positions and indices correspond, and a reshape leaves its kept axes alone. -/

namespace Tensure

variable [Labels] {α : Type} {size size' : Sizes} {i j : Index} {order : List Label}

theorem ravel_lt (inside : ∀ l ∈ order, i l < size l) : ravel size i order < volume size order := by
  induction order with
  | nil => exact Nat.one_pos
  | cons a rest ih =>
    obtain ⟨first, others⟩ := List.forall_mem_cons.1 inside
    have := Nat.mul_le_mul_right (volume size rest) first
    have := ih others
    rw [Nat.succ_mul] at *
    rw [ravel, volume]; omega

omit [Labels] in
private theorem digits {n u v a b : Nat} (ha : a < n) (hb : b < n) (same : u * n + a = v * n + b) :
    u = v ∧ a = b := by
  have : a = b := by
    rw [← Nat.mod_eq_of_lt ha, ← Nat.mul_add_mod_self_right u, same, Nat.mul_add_mod_self_right,
      Nat.mod_eq_of_lt hb]
  exact ⟨Nat.eq_of_mul_eq_mul_right (m := n) (by omega) (by omega), this⟩

theorem unravel_ravel (inside : ∀ l ∈ order, i l < size l) :
    ∀ l ∈ order, unravel size (ravel size i order) order l = i l := by
  induction order with
  | nil => simp
  | cons a rest ih =>
    have others := (List.forall_mem_cons.1 inside).2
    have small := ravel_lt others
    obtain ⟨high, low⟩ := digits (Nat.mod_lt (ravel size i (a :: rest)) (by omega)) small
      (Nat.div_add_mod' _ (volume size rest))
    intro l has
    rw [unravel, high, low, Index.set]; split
    · simp [*]
    · exact ih others l ((List.mem_cons.1 has).resolve_left ‹_›)

theorem ravel_unravel {position : Nat} (nodup : order.Nodup) (small : position < volume size order) :
    ravel size (unravel size position order) order = position ∧
      ∀ l ∈ order, unravel size position order l < size l := by
  induction order generalizing position with
  | nil => simp_all [ravel, volume]
  | cons a rest ih =>
    obtain ⟨fresh, nodup⟩ := List.nodup_cons.1 nodup
    have positive : 0 < volume size rest := Nat.pos_of_lt_mul_left small
    obtain ⟨back, inside⟩ := ih nodup (Nat.mod_lt position positive)
    have other (l) (has : l ∈ rest) :
        unravel size position (a :: rest) l = unravel size (position % volume size rest) rest l :=
      if_neg fun (same : l = a) => fresh (same ▸ has)
    have first : unravel size position (a :: rest) a = position / volume size rest := if_pos rfl
    constructor
    · rw [ravel, (ravel_congr fun l has => ⟨other l has, rfl⟩).1, back, first, Nat.div_add_mod']
    · exact List.forall_mem_cons.2 ⟨first ▸ (Nat.div_lt_iff_lt_mul positive).2 small,
        fun l has => other l has ▸ inside l has⟩

/-- `u` and `v` are the positions along the axes that came before. -/
private theorem aligned_ravel {kept : Axes} {old new : List Label} (u v : Nat)
    (lined : aligned kept size size' old new)
    (hj : ∀ l ∈ old, j l < size l) (hi : ∀ l ∈ new, i l < size' l)
    (same : u * volume size old + ravel size j old = v * volume size' new + ravel size' i new) :
    (∀ l ∈ old, kept l → j l = i l) ∧
      u * volume size (old.filter (!kept ·)) + ravel size j (old.filter (!kept ·)) =
        v * volume size' (new.filter (!kept ·)) + ravel size' i (new.filter (!kept ·)) := by
  have horner (u n k rest r : Nat) : u * (n * rest) + (k * rest + r) = (u * n + k) * rest + r := by
    rw [Nat.add_mul, Nat.mul_assoc, Nat.add_assoc]
  fun_induction aligned kept size size' old new generalizing u v with
  | case1 a old b new gone ih =>
    rw [volume, ravel, horner] at same
    have := ih _ _ lined (List.forall_mem_cons.1 hj).2 hi same
    rw [List.filter_cons_of_pos (l := old) gone, volume, ravel, horner]
    exact ⟨List.forall_mem_cons.2 ⟨by simp_all, this.1⟩, this.2⟩
  | case2 a old b new _ made ih =>
    rw [volume.eq_2 size', ravel.eq_2 size', horner] at same
    rw [List.filter_cons_of_pos (l := new) made, volume, ravel, horner]
    exact ih _ _ lined hj (List.forall_mem_cons.1 hi).2 same
  | case3 a old b new stays stays' ih =>
    obtain ⟨rfl, sizes, volumes, lined⟩ := of_decide_eq_true lined
    obtain ⟨⟨ja, hj⟩, ia, hi⟩ := And.intro (List.forall_mem_cons.1 hj) (List.forall_mem_cons.1 hi)
    simp only [volume, ravel, horner, ← volumes, ← sizes] at same
    obtain ⟨high, low⟩ := digits (ravel_lt hj) (volumes ▸ ravel_lt hi) same
    obtain ⟨rfl, here⟩ := digits ja (sizes ▸ ia) high
    have := ih u u lined hj hi (by rw [volumes, low])
    simp only [List.filter_cons, if_neg stays]
    exact ⟨List.forall_mem_cons.2 ⟨fun _ => here, this.1⟩, this.2⟩
  | case4 a old ih =>
    obtain ⟨gone, lined⟩ := Bool.and_eq_true_iff.1 lined
    rw [volume.eq_2, ravel.eq_2, horner] at same
    have := ih _ _ lined (List.forall_mem_cons.1 hj).2 hi same
    rw [List.filter_cons_of_pos (l := old) gone, volume, ravel, horner]
    exact ⟨List.forall_mem_cons.2 ⟨by simp_all, this.1⟩, this.2⟩
  | case5 b new ih =>
    obtain ⟨made, lined⟩ := Bool.and_eq_true_iff.1 lined
    rw [volume.eq_2 size', ravel.eq_2 size', horner] at same
    rw [List.filter_cons_of_pos (l := new) made, volume, ravel, horner]
    exact ih _ _ lined hj (List.forall_mem_cons.1 hi).2 same
  | case6 => exact ⟨by simp, same⟩

namespace Layout

variable {source middle target : Layout}

abbrev Contains (layout : Layout) (i : Index) : Prop := ∀ l, layout.axes l → i l < layout.size l

theorem Contains.listed (inside : source.Contains i) : ∀ l ∈ source.order, i l < source.size l :=
  fun l has => inside l (decide_eq_true has)

theorem mem_axes {l : Label} : source.axes l ↔ l ∈ source.order := decide_eq_true_iff

/-- The positions along the consumed axes depend only on those along the made ones. -/
theorem origin_less_congr (source target : Layout)
    (same : ∀ l, target.axes.diff source.axes l → i l = j l) :
    origin (source.less target) (target.less source) i =
      origin (source.less target) (target.less source) j := by
  rw [origin, (ravel_congr fun l made => ⟨same l (by simpa [less, Axes.diff, axes] using made), rfl⟩).1, origin]

theorem origin_spec (nodup : source.order.Nodup) (volumes : source.volume = target.volume)
    (inside : target.Contains i) :
    ravel source.size (source.origin target i) source.order = ravel target.size i target.order ∧
      ∀ l ∈ source.order, source.origin target i l < source.size l :=
  ravel_unravel nodup (Nat.lt_of_lt_of_eq (ravel_lt (Contains.listed inside)) volumes.symm)

theorem origin_origin (nodup : middle.order.Nodup) (volumes : middle.volume = target.volume)
    (inside : target.Contains i) :
    source.origin middle (middle.origin target i) = source.origin target i := by
  rw [origin, (origin_spec nodup volumes inside).1, origin]

theorem origin_eq_moved (nodup : source.order.Nodup) (reshapes : source.Reshapes target)
    (inside : target.Contains i) (l : Label) (has : source.axes l) :
    source.origin target i l = source.moved target i l := by
  obtain ⟨same, within⟩ := origin_spec nodup reshapes.1 inside
  obtain ⟨kept, rest⟩ := aligned_ravel 0 0 reshapes.2 within (Contains.listed inside) (by simpa using same)
  have old : source.order.filter (!source.axes.inter target.axes ·) = (source.less target).order :=
    List.filter_congr fun l has => by simp [Axes.inter, axes, has]
  have new : target.order.filter (!source.axes.inter target.axes ·) = (target.less source).order :=
    List.filter_congr fun l has => by simp [Axes.inter, axes, has]
  simp only [old, new, Nat.zero_mul, Nat.zero_add] at rest
  unfold moved Axes.pick; split
  next consumed =>
    refine (unravel_ravel (order := (source.less target).order)
      (fun l has => within l (List.mem_filter.1 has).1) l ?_).symm.trans (by rw [rest]; rfl)
    simpa [less, Axes.diff, axes] using consumed
  next other => exact kept l (of_decide_eq_true has) (by simpa [Axes.diff, Axes.inter, has] using other)

end Layout

end Tensure
