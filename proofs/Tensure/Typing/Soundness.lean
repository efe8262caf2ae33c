import Tensure.Typing.Evaluate

/-! A well-typed term evaluates, with no read out of bounds, to a value of its stated type. -/

namespace Tensure.Typing

variable {α β : Type} {ty ty' : Ty}

/-- The values have these types. -/
inductive Have : List (Value α) → List Ty → Prop
  | nil : Have [] []
  | cons {x ty values types} : x.Has ty → Have values types → Have (x :: values) (ty :: types)

theorem both_some {f : α → α → α} {a b : Option α} (first : a.isSome) (second : b.isSome) :
    (both f a b).isSome := by
  cases a <;> cases b <;> trivial

theorem bind_some {a : Option α} {f : α → Option β} (first : a.isSome) (second : ∀ a, (f a).isSome) :
    (a.bind f).isSome := by
  cases a; contradiction; exact second _

theorem map_some {a : Option α} {f : α → β} (first : a.isSome) : (a.map f).isSome :=
  Option.isSome_map.trans first

theorem fold_some {shape : Shape} {element : Position → Option α} {f : List α → β}
    (each : ∀ i, Within shape i → (element i).isSome) : ((gather shape element).map f).isSome := by
  obtain ⟨_, gathered, _⟩ := gather_some each
  rw [gathered]; rfl

theorem Gives.bind {a : Option (Value α)} {f : Value α → Option (Value α)} (first : Gives a ty)
    (second : ∀ x, x.Has ty → Gives (f x) ty') : Gives (a.bind f) ty' := by
  obtain ⟨x, rfl, has⟩ := first
  exact second x has

theorem within_moved {shape : Shape} {i : Position} {axis k : Nat} (inside : Within shape i)
    (small : k < size shape axis) : Within shape (i.set axis k) :=
  within_set (length := size shape axis) (by rwa [set_size]) small

theorem within_others {shape : Shape} {axes : List Nat} {i : Position} {a : Nat}
    (inside : Within (pick shape (others shape.length axes)) i) (small : a < shape.length)
    (other : a ∉ axes) : Position.place (others shape.length axes) i (fun _ => 0) a < size shape a := by
  have has : a ∈ others shape.length axes := by simp [others, *]
  rw [Position.place, if_pos has]; exact within_pick inside has

/-- An operand of a contraction is read within its bounds. -/
theorem within_operand {shape : Shape} {batch summed : List Nat} {i j free : Position}
    (hj : Within (pick shape summed) j) (hi : Within (pick shape batch) i)
    (hf : Within (pick shape (others shape.length (batch ++ summed))) free) :
    Within shape (.place summed j (.place batch i (.place (others shape.length (batch ++ summed)) free))) :=
  within_place hj fun a small _ => by
    rw [Position.place]; split
    · exact within_pick hi ‹_›
    · exact within_others hf small (by simp [*])

variable {op : Op α} {x y z : Value α} {a b c : Ty}

theorem nullary_sound (typed : op.Types [] ty) : Gives (op.run []) ty := by
  cases typed with
  | constant length => exact ⟨_, rfl, rfl, length⟩
  | iota => exact build_gives fun _ _ => rfl

theorem unary_sound (typed : op.Types [a] ty) (hx : x.Has a) : Gives (op.run [x]) ty := by
  obtain ⟨_, buffer⟩ := x
  obtain rfl : _ = a := hx.1
  cases typed with
  | unary | cast => exact build_gives fun _ inside => map_some (hx.read inside)
  | reshape volumes => exact ⟨_, rfl, rfl, hx.2.trans volumes⟩
  | @broadcast _ s axes sorted =>
    refine build_gives fun i inside => hx.read fun a small => ?_
    have small : a < axes.length := by simpa [pick] using small
    simpa [pick, size, small] using inside _ (sorted.2 _ (List.getElem_mem small))
  | transpose permutes =>
    exact build_gives fun i inside => hx.read <| within_place inside fun a small lacks =>
      absurd (permutes.mem_iff.2 (List.mem_range.2 small)) lacks
  | reverse has =>
    refine build_gives fun i inside => hx.read (within_moved inside ?_)
    have := inside _ has
    simp only [Value.size] at *; omega
  | @slice _ _ axis _ length step has fits =>
    refine build_gives fun i inside => hx.read (within_set inside ?_)
    have := at_set inside has
    have := Nat.mul_le_mul_right step (show i axis ≤ length - 1 by omega)
    have := fits.2
    simp only at *; omega
  | pad =>
    refine build_gives fun i inside => ?_
    dsimp only; split
    next hit => exact hx.read (within_set inside hit.1)
    next => rfl
  | @windows _ s axis stride dilation count n has _ _ fits =>
    refine build_gives fun i inside => ?_
    obtain ⟨outer, inner⟩ := within_append.1 inside
    have := at_set outer has
    have : i s.length < n := by simpa [Position.drop] using (within_cons.1 inner).1
    have := Nat.mul_le_mul_right stride (show i axis ≤ count - 1 by omega)
    have := Nat.mul_le_mul_right dilation (show i s.length ≤ n - 1 by omega)
    exact hx.read (within_set outer (by dsimp only; omega))
  | reduce =>
    exact build_gives fun i inside => fold_some fun j within =>
      hx.read (within_place within fun _ => within_others inside)
  | @cumulative _ _ _ backwards _ has =>
    refine build_gives fun i inside => fold_some fun j within =>
      hx.read (within_moved inside ?_)
    have := inside _ has
    have := (within_cons.1 within).1
    cases backwards <;> simp only [Value.size, Bool.false_eq_true, if_true, if_false] at * <;> omega

theorem binary_sound (typed : op.Types [a, b] ty) (hx : x.Has a) (hy : y.Has b) :
    Gives (op.run [x, y]) ty := by
  obtain ⟨_, first⟩ := x
  obtain ⟨_, second⟩ := y
  obtain rfl : _ = a := hx.1
  obtain rfl : _ = b := hy.1
  cases typed with simp only [Op.run, if_true]
  | binary | compare => exact build_gives fun _ inside => both_some (hx.read inside) (hy.read inside)
  | @concat _ s axis n has =>
    have sized : size (s.set axis n) axis = n := by simp [size, has]
    simp only [Value.size, sized]
    refine build_gives fun i inside => ?_
    have := at_set inside has
    by_cases early : i axis < size s axis
    · exact (congrArg _ (if_pos early)).trans (hx.read (within_set inside early))
    · refine (congrArg _ (if_neg early)).trans (hy.read ?_)
      exact within_set (length := size s axis + n) (by rwa [List.set_set]) (by rw [sized]; omega)
  | @contract _ a b c _ _ _ _ _ sizes =>
    have paired (pairs : List (Nat × Nat)) (among : ∀ pair ∈ pairs, pair ∈ c.batch ++ c.summed) :
        pick a (pairs.map (·.1)) = pick b (pairs.map (·.2)) := by
      simp only [pick, List.map_map]; exact List.map_congr_left fun pair has => sizes pair (among pair has)
    refine build_gives fun i inside => fold_some fun j summed => ?_
    obtain ⟨batch, free⟩ := within_append.1 inside
    obtain ⟨left, right⟩ := within_append.1 free
    simp only [pick.eq_1 a, List.length_map] at left right
    exact both_some (hx.read (within_operand summed batch left)) <| hy.read <| within_operand
      (paired _ (fun _ => List.mem_append_right _) ▸ summed)
      (paired _ (fun _ => List.mem_append_left _) ▸ batch) right
  | @gather _ n =>
    refine build_gives fun i inside => ?_
    obtain ⟨leading, trailing⟩ := within_append.1 inside
    refine bind_some (hy.read leading) fun k => ?_
    split
    · rfl
    · have : n ≠ 0 := ‹_›
      exact hx.read (within_cons.2 ⟨show min _ (n - 1) < n by omega, trailing⟩)

theorem ternary_sound (typed : op.Types [a, b, c] ty) (hx : x.Has a) (hy : y.Has b) (hz : z.Has c) :
    Gives (op.run [x, y, z]) ty := by
  obtain ⟨_, first⟩ := x
  obtain ⟨_, second⟩ := y
  obtain ⟨_, third⟩ := z
  obtain rfl : _ = a := hx.1
  obtain rfl : _ = b := hy.1
  obtain rfl : _ = c := hz.1
  cases typed with simp only [Op.run, and_self, if_true]
  | select =>
    exact build_gives fun _ inside =>
      bind_some (hx.read inside) fun _ => both_some (hy.read inside) (hz.read inside)
  | scatter =>
    refine build_gives fun i inside => bind_some (hx.read inside) fun _ => fold_some fun j within =>
      bind_some (hz.read within) fun _ =>
        map_some (hy.read (within_append.2 ⟨fun a small => ?_, fun a small => ?_⟩))
    · simpa [small] using within a small
    · simpa [Position.drop, Nat.not_lt.2 (Nat.le_add_left ..)] using (within_cons.1 inside).2 a small

theorem Have.get {values : List (Value α)} {types : List Ty} {n : Nat} (has : Have values types)
    (found : types[n]? = some ty) : Gives values[n]? ty := by
  induction has generalizing n with
  | nil => cases found
  | cons first _ ih =>
    cases n with
    | zero => cases found; exact ⟨_, rfl, first⟩
    | succ n => exact ih found

theorem Typed.sound {Γ : List Ty} {term : Term α} {scope : List (Value α)} (typed : Typed Γ term ty)
    (has : Have scope Γ) : Gives (term.run scope) ty := by
  induction typed generalizing scope with
  | var found => exact has.get found
  | bind _ _ value body => exact (value has).bind fun _ hx => body (.cons hx has)
  | op0 types => exact nullary_sound types
  | op1 _ types x => exact (x has).bind fun _ => unary_sound types
  | op2 _ _ types x y => exact (x has).bind fun _ hx => (y has).bind fun _ => binary_sound types hx
  | op3 _ _ _ types x y z =>
    exact (x has).bind fun _ hx => (y has).bind fun _ hy => (z has).bind fun _ => ternary_sound types hx hy
  | cond _ _ _ test yes no =>
    refine (test has).bind fun _ scalar => ?_
    obtain ⟨_, read⟩ := Option.isSome_iff_exists.1 (scalar.read (i := fun _ => 0) nofun)
    rw [read, Option.bind]; split
    · exact yes has
    · exact no has
  | @scan _ _ _ _ _ d n s _ _ _ start input body =>
    refine (start has).bind fun first initial => (input has).bind fun xs hxs => ?_
    have row (k) (small : k < n) : Gives (xs.row k) ⟨d, s⟩ := by
      rw [Value.row, hxs.1]
      exact build_gives fun _ inside => hxs.read (within_cons.2 ⟨small, inside⟩)
    have trips : xs.size 0 ≤ n := by rw [Value.size, hxs.1]; exact Nat.le_refl n
    generalize xs.size 0 = count at trips
    induction count with
    | zero => exact ⟨_, rfl, initial⟩
    | succ k ih =>
      exact (ih (by omega)).bind fun _ carry =>
        (row k trips).bind fun _ row => body (.cons carry (.cons row has))

/-- Evaluation can fail, so the theorem says something: here a slice runs past the end. -/
example : (Term.op1 (.slice 0 1 2 1) (.op0 (.iota 2 id))).run [] = none := by decide

end Tensure.Typing
