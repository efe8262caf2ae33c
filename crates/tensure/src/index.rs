//! NumPy's indexing, basic and advanced, and its pure updates. An index that is out of range is an
//! error, also when it is known only at run time.
//!
//! ```
//! use tensure::Tensor;
//! use tensure::index::{ELLIPSIS, NEW_AXIS, step};
//!
//! let x = Tensor::new(&[2, 3], 0..6i32);
//! assert_eq!(x.get((.., 1..)).to_vec::<i32>()?, [1, 2, 4, 5]);
//! assert_eq!(x.get((-1, step(.., -1))).to_vec::<i32>()?, [5, 4, 3]);
//! assert_eq!(x.get((ELLIPSIS, NEW_AXIS)).shape()?, [2, 3, 1]);
//! assert_eq!(x.at((0, Tensor::from([2, 2]))).add(10).get(0).to_vec::<i32>()?, [0, 1, 22]);
//! # Ok::<(), tensure::Error>(())
//! ```

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};

use tensure_ir::composite::Arg;

use crate::argument::{Argument, call};
use crate::tree::for_tuples;
use crate::{Dim, Tensor};

/// What one axis is indexed by: an integer, a range, a [`step`], a tensor of integers, [`NEW_AXIS`]
/// or [`ELLIPSIS`]. Negative positions count from the end.
#[derive(Clone, Debug)]
pub struct Item(Argument);

/// Inserts an axis of size 1.
pub const NEW_AXIS: Item = Item(Argument::NONE);

/// Stands for as many whole axes as the other items leave.
pub const ELLIPSIS: Item = Item(Argument::Plain(Arg::Ellipsis));

/// The ends of a slice: `..`, `a..`, `..b` or `a..b`.
#[derive(Clone, Debug)]
pub struct Span(Option<Dim>, Option<Dim>);

/// Python's `start:stop:step`. With a negative step it runs from `start` down to `stop`.
pub fn step(span: impl Into<Span>, step: isize) -> Item {
    let Span(start, stop) = span.into();
    Item(Argument::Slice(Box::new([start.into(), stop.into(), step.into()])))
}

impl From<RangeFull> for Span {
    fn from(_: RangeFull) -> Self {
        Self(None, None)
    }
}

impl<T: Into<Dim>> From<RangeFrom<T>> for Span {
    fn from(range: RangeFrom<T>) -> Self {
        Self(Some(range.start.into()), None)
    }
}

impl<T: Into<Dim>> From<RangeTo<T>> for Span {
    fn from(range: RangeTo<T>) -> Self {
        Self(None, Some(range.end.into()))
    }
}

impl<T: Into<Dim>> From<Range<T>> for Span {
    fn from(range: Range<T>) -> Self {
        Self(Some(range.start.into()), Some(range.end.into()))
    }
}

impl<T: Into<Span>> From<T> for Item {
    fn from(span: T) -> Self {
        step(span, 1)
    }
}

macro_rules! items {
    ($($ty:ty: $kind:ident),*) => {$(
        impl From<$ty> for Item {
            fn from(position: $ty) -> Self {
                Self($kind::from(position).into())
            }
        }
    )*};
}
items!(i32: Dim, i64: Dim, usize: Dim, Dim: Dim, Tensor: Tensor, &Tensor: Tensor);

/// A whole index: one [`Item`], or a tuple or `Vec` of them.
#[derive(Clone, Debug)]
pub struct Index(Vec<Item>);

impl<T: Into<Item>> From<T> for Index {
    fn from(item: T) -> Self {
        Self(vec![item.into()])
    }
}

impl From<Vec<Item>> for Index {
    fn from(items: Vec<Item>) -> Self {
        Self(items)
    }
}

macro_rules! tuple {
    ($($item:ident $position:tt),*) => {
        impl<$($item: Into<Item>),*> From<($($item,)*)> for Index {
            fn from(items: ($($item,)*)) -> Self {
                Self(vec![$(items.$position.into()),*])
            }
        }
    };
}
for_tuples!(tuple);

impl Index {
    #[track_caller]
    fn apply(self, name: &str, leading: impl IntoIterator<Item = Tensor>) -> Tensor {
        let items = self.0.into_iter().map(|item| item.0);
        call(name, &leading.into_iter().map(Argument::from).chain(items).collect::<Vec<_>>())
    }
}

impl Tensor {
    /// NumPy's `x[index]`: see [`index`](crate::index).
    #[track_caller]
    pub fn get(&self, index: impl Into<Index>) -> Tensor {
        index.into().apply("getitem", [self.clone()])
    }

    /// Names elements to update, in a copy.
    pub fn at(&self, index: impl Into<Index>) -> At {
        At { tensor: self.clone(), index: index.into() }
    }
}

/// Some elements of a tensor. An element that is named twice is updated twice, in order.
#[derive(Clone, Debug)]
#[must_use]
pub struct At {
    tensor: Tensor,
    index: Index,
}

macro_rules! updates {
    ($($(#[$doc:meta])* $name:ident;)*) => {
        #[expect(clippy::should_implement_trait, reason = "`add` is named as in Python")]
        impl At {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(self, value: impl Into<Tensor>) -> Tensor {
                self.index.apply(concat!("at_", stringify!($name)), [self.tensor, value.into()])
            }
        )*}
    };
}

updates! {
    /// The tensor with `value` in their place.
    set;
    /// The tensor with `value` added to them.
    add;
    /// The tensor with them multiplied by `value`.
    multiply;
    /// The tensor with them raised to at least `value`.
    max;
    /// The tensor with them lowered to at most `value`.
    min;
}
