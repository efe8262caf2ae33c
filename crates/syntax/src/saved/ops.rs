//! The name and the fields of each op in a saved program. One table serves writing and reading.
//!
//! Files outlive releases: add rows, and change none.

use std::sync::Arc;

use tensure_ir::op::{Contract, Elementwise, Layout, Region, Scan, Source, Window};
use tensure_ir::{Atom, Condition, Dim, Location, Obligation, Op, Result, Type, ensure};

use super::codec::{Coded, Decoder, Encoder, unknown};

/// Each row has a name, the fields in their order, and the value: a pattern to write it, and an
/// expression to read it.
macro_rules! variants {
    ($ty:ident, $kind:literal: $($name:literal ($($field:ident)*) [$($value:tt)+])+) => {
        impl Coded for $ty {
            fn put(&self, out: &mut Encoder) {
                match self {
                    $($($value)+ => {
                        out.word($name);
                        $(out.put($field);)*
                    })+
                }
            }

            fn take(input: &mut Decoder) -> Result<Self> {
                input.nested(|input| match &*input.take::<Arc<str>>()? {
                    $($name => {
                        $(let $field = input.take()?;)*
                        Ok($($value)+)
                    })+
                    other => Err(unknown($kind, other)),
                })
            }
        }
    };
}

macro_rules! fields {
    ($($ty:ident { $($field:ident),+ })+) => {$(
        impl Coded for $ty {
            fn put(&self, out: &mut Encoder) {
                $(out.put(&self.$field);)+
            }

            fn take(input: &mut Decoder) -> Result<Self> {
                Ok(Self { $($field: input.take()?),+ })
            }
        }
    )+};
}

variants! { Op, "op":
    "param" (position) [Op::Source(Source::Param(position))]
    "constant" (literal) [Op::Source(Source::Constant(literal))]
    "iota" (length) [Op::Source(Source::Iota(length))]
    "size" (dim) [Op::Source(Source::Size(dim))]
    "unary" (op) [Op::Elementwise(Elementwise::Unary(op))]
    "binary" (op) [Op::Elementwise(Elementwise::Binary(op))]
    "compare" (op) [Op::Elementwise(Elementwise::Compare(op))]
    "select" () [Op::Elementwise(Elementwise::Select)]
    "cast" (to) [Op::Elementwise(Elementwise::Cast(to))]
    "bitcast" (to) [Op::Elementwise(Elementwise::Bitcast(to))]
    "broadcast" (shape axes) [Op::Layout(Layout::Broadcast { shape, axes })]
    "reshape" (shape) [Op::Layout(Layout::Reshape(shape))]
    "transpose" (permutation) [Op::Layout(Layout::Transpose(permutation))]
    "reverse" (axis) [Op::Layout(Layout::Reverse(axis))]
    "slice" (axis start length step) [Op::Layout(Layout::Slice { axis, start, length, step })]
    "pad" (axis start length step) [Op::Layout(Layout::Pad { axis, start, length, step })]
    "concat" (axis) [Op::Layout(Layout::Concat(axis))]
    "windows" (window count size) [Op::Layout(Layout::Windows { window, count, size })]
    "overlap" (window length) [Op::Layout(Layout::Overlap { window, length })]
    "reduce" (monoid axes) [Op::Reduce { monoid, axes }]
    "cumulative" (monoid axis reverse) [Op::Cumulative { monoid, axis, reverse }]
    "contract" (batch summed) [Op::Contract(Contract { batch, summed })]
    "gather" (batch) [Op::Gather { batch }]
    "scatter" (batch combine) [Op::Scatter { batch, combine }]
    "argsort" () [Op::Argsort]
    "factor" (op) [Op::Factor(op)]
    "hartley" (axes) [Op::Hartley { axes }]
    "scan" (scan) [Op::Region(Region::Scan(scan))]
    "while" (test body) [Op::Region(Region::While { test, body })]
    "switch" (branches) [Op::Region(Region::Switch(branches))]
    "checkpoint" (body) [Op::Region(Region::Checkpoint(body))]
    "custom" (body captures rule) [Op::Region(Region::Custom { body, captures, rule })]
    "bind" (symbol body) [Op::Region(Region::Bind { symbol, body })]
    "stop_gradient" () [Op::StopGradient]
    "check" (code message) [Op::Check { code, message }]
}

variants! { Atom, "size":
    "symbol" (name) [Atom::Symbol(name)]
    "floor_div" (a b) [Atom::FloorDiv(a, b)]
    "trunc_div" (a b) [Atom::TruncDiv(a, b)]
    "max" (a b) [Atom::Max(a, b)]
}

variants! { Condition, "condition":
    "compare" (relation a b) [Condition::Compare(relation, a, b)]
    "all" (parts) [Condition::All(parts)]
    "any" (parts) [Condition::Any(parts)]
}

fields! {
    Location { file, line, column, pass }
    Obligation { claim, failure, location }
    Scan { body, length, captures, carries, reverse }
    Type { dtype, shape }
    Window { axis, stride, dilation }
}

/// The monomials. They are multiplied out again, so no file can hold a form that is not normal.
impl Coded for Dim {
    fn put(&self, out: &mut Encoder) {
        out.put(&self.terms());
    }

    fn take(input: &mut Decoder) -> Result<Self> {
        let factor = |atom| match atom {
            Atom::Symbol(name) => Dim::symbol(name),
            Atom::FloorDiv(a, b) => a.floor_div(&b),
            Atom::TruncDiv(a, b) => a.trunc_div(&b),
            Atom::Max(a, b) => a.greater(&b),
        };
        let mut terms = vec![];
        for _ in 0..input.count()? {
            let (product, coefficient): (Vec<Atom>, i64) = input.take()?;
            let factors = product.into_iter().map(factor).chain([coefficient.into()]);
            terms.push(balanced(factors.collect(), |a, b| a * b));
        }
        let dim = balanced(terms, |a, b| a + b);
        ensure!(!dim.overflowed(), Limit, "one of its sizes is too large or too intricate");
        Ok(dim)
    }
}

/// Joins the parts in pairs, since each step copies its operands. No parts make zero.
fn balanced(mut parts: Vec<Dim>, join: fn(&Dim, &Dim) -> Dim) -> Dim {
    while parts.len() > 1 {
        let pair =
            |pair: &[Dim]| pair.get(1).map_or_else(|| pair[0].clone(), |b| join(&pair[0], b));
        parts = parts.chunks(2).map(pair).collect();
    }
    parts.pop().unwrap_or(Dim::ZERO)
}
