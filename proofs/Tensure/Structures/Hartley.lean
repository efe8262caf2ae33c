import Tensure.Tactics.Sums

/-!
The Hartley transform is linear and symmetric, and its own inverse up to a scale. All this follows
from the addition formulas of the circle.
-/

namespace Tensure.Circle

open Axes Sums Lean.Grind

variable {R : Type} [Reals R] (c : Circle R) {x y : Int}

theorem cos_zero : c.cos 0 = 1 := (c.cos_eq_one 0).2 (Int.dvd_zero _)

theorem sin_turns (whole : (c.period : Int) ∣ x) : c.sin x = 0 := by
  have := c.cos_sub x x
  rw [Int.sub_self, cos_zero, (c.cos_eq_one x).2 whole] at this
  exact (Field.of_mul_eq_zero (a := c.sin x) (b := c.sin x) (by grind only)).elim id id

theorem sin_zero : c.sin 0 = 0 := c.sin_turns (Int.dvd_zero _)

theorem addition (x y : Int) : c.cos (x + y) = c.cos x * c.cos y - c.sin x * c.sin y ∧
    c.sin (x + y) = c.sin x * c.cos y + c.cos x * c.sin y := by
  rw [show x + y = x - (0 - y) by omega]
  simp only [cos_sub, sin_sub, cos_zero, sin_zero]
  grind only

/-- What `cos` and `sin` have in common. -/
structure Wave (g : Int → R) : Prop where
  recurs : ∀ t d, g (t + d) + g (t - d) = 2 * c.cos d * g t
  periodic : ∀ t d, (c.period : Int) ∣ d → g (t + d) = g t

theorem waves : c.Wave c.cos ∧ c.Wave c.sin := by
  constructor <;> refine ⟨fun t d => ?_, fun t d whole => ?_⟩ <;>
    simp only [c.addition, cos_sub, sin_sub]
  all_goals
    try rw [c.sin_turns whole, (c.cos_eq_one d).2 whole]
    grind only

variable {c} {g : Int → R}

/-- Over whole turns a wave cancels, unless each step is itself whole turns. -/
theorem Wave.sum (wave : c.Wave g) {d : Int} {n : Nat} (turns : (c.period : Int) ∣ d * n) (t : Int) :
    ∑ k < n, g (t + d * k) = if (c.period : Int) ∣ d then g t * (n : R) else 0 := by
  split
  next whole => rw [← sum_const]; exact sum_congr fun k _ => wave.periodic _ _ (Int.dvd_mul_of_dvd_left whole)
  next part =>
    have telescopes (n : Nat) : 2 * (c.cos d - 1) * (∑ k < n, g (t + d * k)) =
        g (t + d * n) - g (t - d + d * n) - (g t - g (t - d)) := by
      induction n with
      | zero => simp only [Monoid.range, sum_unit, Int.natCast_zero, Int.mul_zero, Int.add_zero]; grind only
      | succ n ih =>
        have := wave.recurs (t + d * n) d
        rw [sum_succ, Int.natCast_succ, Int.mul_add, Int.mul_one, ← Int.add_assoc,
          show t - d + (d * n + d) = t + d * n by omega]
        rw [show t + d * n - d = t - d + d * n by omega] at this
        grind only
    have := telescopes n
    rw [wave.periodic _ _ turns, wave.periodic _ _ turns, AddCommGroup.sub_self] at this
    have other := mt (c.cos_eq_one d).1 part
    exact (Field.of_mul_eq_zero this).resolve_left (by clear this telescopes; grind only)

variable [Labels] {A B : Axes} {size size' : Sizes} {i : Index}

private theorem fold_within {f g : Index → R}
    (terms : ∀ k : Index, (∀ l, A l → k l < size l) → f (A.pick k i) = g (A.pick k i)) :
    sum.fold A size f i = sum.fold A size g i :=
  sum.fold_congr (fun _ => ⟨.rfl, fun _ => rfl⟩) terms

theorem Wave.fold (wave : c.Wave g) {weight : Label → Int}
    (turns : ∀ l, A l → (c.period : Int) ∣ weight l * size l) :
    Tensure.sum.fold A size (fun k => g (dot A weight k (List.finRange _))) i =
      if ∀ l, A l → (c.period : Int) ∣ weight l then g 0 * (A.volume size : R) else 0 := by
  suffices ∀ labels : List Label, labels.Nodup → ∀ t j (f : Index → R),
      (∀ k : Index, (∀ l ∉ labels, k l = j l) → f k = g (t + dot A weight k labels)) →
      Tensure.sum.foldAmong A size f labels j = g t * if ∀ l ∈ labels, A l → (c.period : Int) ∣ weight l then
        ((labels.foldr (fun l rest => if A l then size l * rest else rest) 1 : Nat) : R) else 0 by
    refine (this _ (List.nodup_finRange _) 0 i _ fun _ _ => by rw [Int.zero_add]).trans ?_
    simp only [List.mem_finRange, true_imp_iff]
    split; rfl; exact Semiring.mul_zero _
  intro labels nodup
  induction labels with
  | nil =>
    intro t j f spec
    rw [if_pos nofun, List.foldr_nil, Semiring.natCast_one, Semiring.mul_one]
    exact (spec j fun _ _ => rfl).trans (congrArg g (Int.add_zero t))
  | cons a rest ih =>
    obtain ⟨fresh, nodup⟩ := List.nodup_cons.1 nodup
    intro t j f spec
    by_cases folded : A a <;>
      simp only [CommMonoid.foldAmong, List.forall_mem_cons, List.foldr_cons, dot, folded, if_true,
        if_false, true_imp_iff, false_imp_iff, true_and, Bool.false_eq_true, Int.zero_add] at spec ⊢
    · rw [CommMonoid.along, sum_congr fun (p : Nat) _ => ih nodup (t + weight a * p) _ f fun k same => by
        rw [spec k fun l lacks => by simp_all [Index.set], same a fresh, Index.set, if_pos rfl, Int.add_assoc],
        ← sum_mul, wave.sum (turns a folded), Semiring.natCast_mul]
      by_cases first : (c.period : Int) ∣ weight a
      · simp only [first, if_true, true_and]
        split <;> simp only [Semiring.mul_assoc, Semiring.mul_zero]
      · simp only [first, if_false, false_and, Semiring.zero_mul, Semiring.mul_zero]
    · exact ih nodup t j f fun k same => spec k fun l lacks => same l (mt (.tail _) lacks)

theorem dot_add (v w : Label → Int) (j : Index) (labels : List Label) :
    dot A v j labels + dot A w j labels = dot A (fun l => v l + w l) j labels ∧
      dot A v j labels - dot A w j labels = dot A (fun l => v l - w l) j labels := by
  induction labels with
  | nil => exact ⟨rfl, rfl⟩
  | cons l rest ih => simp only [dot, Int.add_mul, Int.sub_mul]; split <;> omega

variable (c)

theorem kernel_comm (j k : Index) : c.kernel A size j k = c.kernel A size k j :=
  c.kernel_congr fun _ _ => ⟨rfl, Nat.mul_comm ..⟩

theorem orthogonal {k base : Index} (each : ∀ l, A l → i l < size l ∧ k l < size l ∧ c.Divides (size l)) :
    sum.fold A size (fun j => c.kernel A size i j * c.kernel A size k j) base =
      if ∀ l, A l → k l = i l then (A.volume size : R) else 0 := by
  have product (a b : Int) :
      (c.cos a + c.sin a) * (c.cos b + c.sin b) = sum.op (c.cos (a - b)) (c.sin (a + b)) := by
    simp only [sum_op, cos_sub, c.addition]; grind only
  have period (l) (has : A l) : (c.period : Int) = (c.period / size l : Nat) * size l := by
    have := each l has
    rw [← Int.natCast_mul, Nat.div_mul_cancel (by omega : size l ∣ c.period)]
  have turns (l) (has : A l) (n : Int) : (c.period : Int) ∣ (c.period / size l : Nat) * n * size l :=
    ⟨n, by rw [Int.mul_right_comm, ← period l has]⟩
  simp only [kernel, angle, product, dot_add, ← Int.mul_add, ← Int.mul_sub]
  rw [sum.fold_op]
  simp only [sum_op]
  rw [c.waves.1.fold fun l has => turns l has _, c.waves.2.fold fun l has => turns l has _,
    cos_zero, sin_zero, Semiring.zero_mul, ite_self, Semiring.add_zero, Semiring.one_mul]
  refine ite_cond_congr (propext (forall_congr' fun l => forall_congr' fun has => ?_))
  have bounds := each l has
  have whole := period l has
  have positive := c.positive
  generalize ((c.period / size l : Nat) : Int) = step at whole
  rw [whole, Int.mul_dvd_mul_iff_left (by rintro rfl; omega)]
  exact ⟨fun divides => by have := Int.eq_zero_of_dvd_of_natAbs_lt_natAbs divides (by omega); omega,
    fun same => by simp [same]⟩

private theorem exchange (term : Index → Index → R) :
    sum.fold A size (fun j => sum.fold A size (term j) j) i =
      sum.fold A size (fun k => sum.fold A size (term · k) k) i := by
  have rebased (term : Index → Index → R) : sum.fold A size (fun j => sum.fold A size (term j) j) i =
      sum.fold A size (fun j => sum.fold A size (term j) i) i :=
    fold_within fun _ _ => sum.fold_congr (fun _ => ⟨.rfl, fun _ => rfl⟩) fun _ _ =>
      congrArg _ (by funext l; by_cases A l <;> simp [pick, *])
  rw [rebased, rebased, sum.fold_swap]

variable (f g : Index → R)

theorem transform_transform (each : ∀ l, A l → i l < size l ∧ c.Divides (size l)) :
    c.transform A size (c.transform A size f) i = f i * (A.volume size : R) := by
  simp only [transform, mul_fold]
  rw [exchange, ← sum.fold_point (fun l has => (each l has).1) (f i * _)]
  refine fold_within fun k inside => ?_
  have reordered (j) : c.kernel A size i j * (c.kernel A size j (A.pick k i) * f (A.pick k i)) =
      f (A.pick k i) * (c.kernel A size i j * c.kernel A size (A.pick k i) j) := by
    rw [c.kernel_comm j]; grind only
  simp only [reordered, ← mul_fold]
  rw [c.orthogonal fun l has => ⟨(each l has).1, by rw [pick, if_pos has]; exact inside l has, (each l has).2⟩]
  split
  next same => congr 2; funext l; by_cases has : A l; exact same l has; exact if_neg has
  next => exact Semiring.mul_zero _

theorem transform_single (one : A.volume size = 1) (inside : ∀ l, A l → i l < size l) :
    c.transform A size f i = f i := by
  have zero (l) (has : A l) : i l = 0 :=
    Nat.lt_one_iff.1 (Nat.eq_one_of_dvd_one (one ▸ size_dvd_volume has) ▸ inside l has)
  have same : A.pick (fun _ => 0) i = i := by funext l; by_cases A l <;> simp [pick, *]
  have : c.angle A size i i = 0 := by
    unfold angle
    induction List.finRange _ with
    | nil => rfl
    | cons l rest ih => rw [dot, ih]; split <;> simp [*]
  rw [transform, sum.fold_single one, same, kernel, this, cos_zero, sin_zero, Semiring.add_zero,
    Semiring.one_mul]

theorem transform_congr {f g : Index → R} {i' : Index} (axes : ∀ l, A l → size l = size' l ∧ i l = i' l)
    (terms : ∀ k : Index, f (A.pick k i) = g (A.pick k i')) :
    c.transform A size f i = c.transform A size' g i' :=
  sum.fold_congr (fun l => ⟨.rfl, fun has => (axes l has).1⟩) fun k _ => by
    rw [terms]; congr 1
    exact c.kernel_congr fun l has => by simp [pick, has, axes l has]

theorem transform_eq {f g : Index → R} (terms : f = g) (sizes : ∀ l, A l → size l = size' l) :
    c.transform A size f = c.transform A size' g :=
  funext fun _ => c.transform_congr (fun l has => ⟨sizes l has, rfl⟩) fun _ => by rw [terms]

theorem transform_plus : c.transform A size (plus f g) = plus (c.transform A size f) (c.transform A size g) :=
  funext fun i => by simp only [transform, plus, Semiring.left_distrib]; exact congrFun sum.fold_op i

theorem transform_minus : c.transform A size (minus f) = minus (c.transform A size f) :=
  funext fun i => by simp only [transform, minus, Ring.mul_neg]; exact congrFun (fold_minus _) i

theorem transform_times (ignores : Ignores g A) :
    c.transform A size (times f g) = times (c.transform A size f) g :=
  funext fun i => by
    simp only [transform, times, ← Semiring.mul_assoc]; exact (congrFun (fold_times _ _ ignores) i).symm

theorem transform_fold (apart : ∀ l, A l → ¬B l) :
    c.transform A size (sum.fold B size' f) = sum.fold B size' (c.transform A size f) := by
  funext i
  have ignores : Ignores (c.kernel A size i) B := fun _ _ =>
    c.kernel_congr fun l has => ⟨rfl, by rw [pick, if_neg (apart l has)]⟩
  calc sum.fold A size (times (c.kernel A size i) (sum.fold B size' f)) i
    _ = sum.fold B size' (sum.fold A size (times (c.kernel A size i) f)) i := by
      rw [times_fold _ _ ignores, sum.fold_fold apart, sum.fold_fold fun l inB inA => apart l inA inB]
      exact congrFun (sum.fold_axes fun l => by have := apart l; clear apart ignores; shapes; grind only) i
    _ = _ := fold_within fun k _ => by
      have : c.kernel A size (B.pick k i) = c.kernel A size i := funext fun _ =>
        c.kernel_congr fun l has => ⟨rfl, by rw [pick, if_neg (apart l has)]⟩
      rw [transform, this]; rfl

theorem symmetric (within : ∀ l, A l → B l ∧ size l = size' l) :
    sum.fold B size' (times (c.transform A size f) g) = sum.fold B size' (times f (c.transform A size g)) := by
  have split (h : Index → R) : sum.fold B size' h = sum.fold (B ∖ A) size' (sum.fold A size h) := by
    rw [sum.fold_fold (by simp [mem_diff])]
    exact sum.fold_axes fun l => by have := within l; clear within; shapes; grind only
  rw [split, split]
  congr 1; funext i
  unfold times
  simp only [transform, CommSemiring.mul_comm _ (g _), mul_fold]
  rw [exchange]
  congr 1; funext k; congr 1; funext j
  rw [c.kernel_comm j]; grind only

end Tensure.Circle
