//! The ops that a law can name, apart from their attributes.

use tensure_ir::Op;
use tensure_ir::op::{Binary, Compare, Elementwise, Layout, Monoid, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// An elementwise op that has no attribute.
    Scalar(Elementwise),
    Cast,
    Reduce(Monoid),
    Cumulative(Monoid),
    Contract,
    Hartley,
    Broadcast,
    Reshape,
    Transpose,
    Reverse,
    Slice,
    Pad,
    Windows,
    Overlap,
    Concat,
    /// Under a slice: a concatenation along the sliced axis, of any number of operands. The
    /// pattern's one operand is that in which the slice starts.
    Piece,
}

const NAMES: &[(&str, Family)] = &[
    ("where", Family::Scalar(Elementwise::Select)),
    ("cast", Family::Cast),
    ("sum", Family::Reduce(Monoid::Sum)),
    ("prod", Family::Reduce(Monoid::Prod)),
    ("amax", Family::Reduce(Monoid::Max)),
    ("amin", Family::Reduce(Monoid::Min)),
    ("cumsum", Family::Cumulative(Monoid::Sum)),
    ("cumprod", Family::Cumulative(Monoid::Prod)),
    ("cummax", Family::Cumulative(Monoid::Max)),
    ("cummin", Family::Cumulative(Monoid::Min)),
    ("contract", Family::Contract),
    ("hartley", Family::Hartley),
    ("broadcast", Family::Broadcast),
    ("reshape", Family::Reshape),
    ("transpose", Family::Transpose),
    ("reverse", Family::Reverse),
    ("slice", Family::Slice),
    ("pad", Family::Pad),
    ("windows", Family::Windows),
    ("overlap", Family::Overlap),
    ("concat", Family::Concat),
    ("piece", Family::Piece),
];

impl Family {
    pub fn named(name: &str) -> Option<Self> {
        let scalar = (Binary::from_name(name).map(Elementwise::Binary))
            .or_else(|| Unary::from_name(name).map(Elementwise::Unary))
            .or_else(|| Compare::from_name(name).map(Elementwise::Compare));
        scalar.map(Self::Scalar).or_else(|| Some(NAMES.iter().find(|row| row.0 == name)?.1))
    }

    /// The first family that has `op`, unless laws cannot name it.
    pub fn of(op: &Op) -> Option<Self> {
        Self::named(op.name())
            .into_iter()
            .chain(NAMES.iter().map(|row| row.1))
            .find(|family| family.contains(op))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Scalar(op) => op.name(),
            _ => NAMES.iter().find(|row| row.1 == self).map_or("", |row| row.0),
        }
    }

    /// The families that an op variable declared as `name` ranges over.
    pub fn all_named(name: &str) -> Option<Vec<Self>> {
        let ops: Vec<_> = match name {
            "unary" => Unary::ALL.iter().copied().map(Elementwise::Unary).collect(),
            "binary" => Binary::ALL.iter().copied().map(Elementwise::Binary).collect(),
            "compare" => Compare::ALL.iter().copied().map(Elementwise::Compare).collect(),
            _ => return Some(vec![Self::named(name)?]),
        };
        Some(ops.into_iter().map(Self::Scalar).collect())
    }

    pub fn takes(self, operands: usize) -> bool {
        match self {
            Self::Scalar(op) => operands == op.arity(),
            Self::Contract => operands == 2,
            Self::Concat => operands >= 1,
            _ => operands == 1,
        }
    }

    pub fn contains(self, op: &Op) -> bool {
        match (self, op) {
            (Self::Scalar(ours), Op::Elementwise(op)) => ours == *op,
            (Self::Reduce(ours), Op::Reduce { monoid, .. })
            | (Self::Cumulative(ours), Op::Cumulative { monoid, .. }) => ours == *monoid,
            (Self::Cast, Op::Elementwise(Elementwise::Cast(_)))
            | (Self::Contract, Op::Contract(_))
            | (Self::Hartley, Op::Hartley { .. })
            | (Self::Broadcast, Op::Layout(Layout::Broadcast { .. }))
            | (Self::Reshape, Op::Layout(Layout::Reshape(_)))
            | (Self::Transpose, Op::Layout(Layout::Transpose(_)))
            | (Self::Reverse, Op::Layout(Layout::Reverse(_)))
            | (Self::Slice, Op::Layout(Layout::Slice { .. }))
            | (Self::Pad, Op::Layout(Layout::Pad { .. }))
            | (Self::Windows, Op::Layout(Layout::Windows { .. }))
            | (Self::Overlap, Op::Layout(Layout::Overlap { .. }))
            | (Self::Concat | Self::Piece, Op::Layout(Layout::Concat(_))) => true,
            _ => false,
        }
    }

    /// Whether a pattern matches the two operands in either order.
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(
            self,
            Self::Contract
                | Self::Scalar(Elementwise::Binary(Add | Mul | Max | Min | And | Or | Xor))
                | Self::Scalar(Elementwise::Compare(Compare::Eq | Compare::Ne))
        )
    }
}
