import Tensure.Typing.Rules

/-! Runs a term without a look at its typing. It fails on a read out of bounds or a wrong dtype. -/

namespace Tensure.Typing

variable {α : Type}

def both (f : α → α → α) (a b : Option α) : Option α := a.bind fun a => b.map (f a)

def Value.size (x : Value α) (axis : Nat) : Nat := Typing.size x.ty.shape axis

def Value.resized (x : Value α) (axis length : Nat) : Ty := ⟨x.ty.dtype, x.ty.shape.set axis length⟩

def Op.run : Op α → List (Value α) → Option (Value α)
  | constant ty elements, [] => some ⟨ty, elements⟩
  | iota n number, [] => build ⟨.i64, [n]⟩ fun i => number (i 0)
  | unary f, [x] => build x.ty fun i => (x.read i).map f
  | cast to f, [x] => build ⟨to, x.ty.shape⟩ fun i => (x.read i).map f
  | binary f, [x, y] =>
    if x.ty.dtype = y.ty.dtype then build x.ty fun i => both f (x.read i) (y.read i) else none
  | compare f, [x, y] =>
    if x.ty.dtype = y.ty.dtype then build ⟨.bool, x.ty.shape⟩ fun i => both f (x.read i) (y.read i)
    else none
  | select f, [c, x, y] =>
    if c.ty.dtype = .bool ∧ x.ty.dtype = y.ty.dtype then
      build x.ty fun i => (c.read i).bind fun c => both (f c) (x.read i) (y.read i)
    else none
  | broadcast shape axes, [x] => build ⟨x.ty.dtype, shape⟩ fun i => x.read fun a => i (axes.getD a 0)
  | reshape shape, [x] => some ⟨⟨x.ty.dtype, shape⟩, x.buffer⟩
  | transpose p, [x] => build ⟨x.ty.dtype, pick x.ty.shape p⟩ fun i => x.read (.place p i)
  | reverse axis, [x] => build x.ty fun i => x.read (i.set axis (x.size axis - 1 - i axis))
  | slice axis start length step, [x] =>
    build (x.resized axis length) fun i => x.read (i.set axis (start + i axis * step))
  | pad axis start length step zero, [x] => build (x.resized axis length) fun i =>
    let k := (i axis - start) / step
    if k < x.size axis ∧ i axis = start + k * step then x.read (i.set axis k) else zero
  | concat axis, [x, y] =>
    if x.ty.dtype = y.ty.dtype then
      build (x.resized axis (x.size axis + y.size axis)) fun i =>
        if i axis < x.size axis then x.read (i.set axis (i axis))
        else y.read (i.set axis (i axis - x.size axis))
    else none
  | windows axis stride dilation count n, [x] =>
    build ⟨x.ty.dtype, x.ty.shape.set axis count ++ [n]⟩ fun i =>
      x.read (i.set axis (i axis * stride + i x.ty.shape.length * dilation))
  | reduce axes fold, [x] =>
    let kept := others x.ty.shape.length axes
    build ⟨x.ty.dtype, pick x.ty.shape kept⟩ fun i =>
      (Typing.gather (pick x.ty.shape axes) fun j => x.read (.place axes j (.place kept i))).map fold
  | cumulative axis backwards fold, [x] => build x.ty fun i =>
    (Typing.gather [if backwards then x.size axis - i axis else i axis + 1] fun j =>
      x.read (i.set axis (if backwards then x.size axis - 1 - j 0 else j 0))).map fold
  | contract c mul sum, [x, y] =>
    let (a, b) := (x.ty.shape, y.ty.shape)
    let (left, right) := (others a.length c.left, others b.length c.right)
    if x.ty.dtype = y.ty.dtype then
      build ⟨x.ty.dtype, c.result a b⟩ fun i =>
        let free := i.drop c.batch.length
        (Typing.gather (pick a (c.summed.map (·.1))) fun j => both mul
          (x.read (.place (c.summed.map (·.1)) j (.place (c.batch.map (·.1)) i (.place left free))))
          (y.read (.place (c.summed.map (·.2)) j
            (.place (c.batch.map (·.2)) i (.place right (free.drop left.length)))))).map sum
    else none
  | gather index zero, [x, indices] =>
    build ⟨x.ty.dtype, indices.ty.shape ++ x.ty.shape.tail⟩ fun i => (indices.read i).bind fun k =>
      if x.size 0 = 0 then zero
      else x.read (.cons (min (index k) (x.size 0 - 1)) (i.drop indices.ty.shape.length))
  | scatter index combine, [x, updates, indices] => build x.ty fun i =>
    let rank := indices.ty.shape.length
    let hits := Typing.gather indices.ty.shape fun j => (indices.read j).bind fun k =>
      (updates.read fun a => if a < rank then j a else i (a - rank + 1)).map fun update =>
        if min (index k) (x.size 0 - 1) = i 0 then [update] else []
    (x.read i).bind fun old => hits.map fun hits => hits.flatten.foldl combine old
  | _, _ => none

def Value.row (x : Value α) (k : Nat) : Option (Value α) :=
  build ⟨x.ty.dtype, x.ty.shape.tail⟩ fun i => x.read (.cons k i)

def steps (step : Nat → Value α → Option (Value α)) (start : Value α) : Nat → Option (Value α)
  | 0 => some start
  | k + 1 => (steps step start k).bind (step k)

def Term.run (scope : List (Value α)) : Term α → Option (Value α)
  | var n => scope[n]?
  | bind value body => (value.run scope).bind fun x => body.run (x :: scope)
  | op0 op => op.run []
  | op1 op x => (x.run scope).bind fun x => op.run [x]
  | op2 op x y => (x.run scope).bind fun x => (y.run scope).bind fun y => op.run [x, y]
  | op3 op x y z =>
    (x.run scope).bind fun x => (y.run scope).bind fun y => (z.run scope).bind fun z => op.run [x, y, z]
  | cond holds test yes no => (test.run scope).bind fun test => (test.read fun _ => 0).bind fun test =>
    if holds test then yes.run scope else no.run scope
  | scan start input body => (start.run scope).bind fun start => (input.run scope).bind fun input =>
    steps (fun k carry => (input.row k).bind fun row => body.run (carry :: row :: scope)) start (input.size 0)

end Tensure.Typing
