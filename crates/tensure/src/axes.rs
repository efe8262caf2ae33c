//! Ways to name axes, and `vmap`.

use std::ops::RangeFull;

use tensure_driver as driver;
use tensure_ir::{self as ir, error};

use crate::function::call_flat;
use crate::tree::flat::{Flat, Node, Template};
use crate::tree::for_tuples;
use crate::{Callable, Function, Tree};

/// The axes that a reduction folds: `..` for all, `-1` for one, `[0, 2]` for several, or any of
/// these within [`keep`].
#[derive(Clone, Debug)]
pub struct Over {
    pub(crate) axes: Option<Vec<isize>>,
    pub(crate) keep: bool,
}

/// Reduces over `axes` but keeps them, with size 1, so that the result broadcasts back.
///
/// ```
/// # use tensure::{Tensor, keep};
/// let x = Tensor::from([[1.0, 3.0], [2.0, 2.0]]);
/// assert_eq!((&x / x.sum(keep(-1))).to_vec::<f64>()?, [0.25, 0.75, 0.5, 0.5]);
/// # Ok::<(), tensure::Error>(())
/// ```
pub fn keep(axes: impl Into<Over>) -> Over {
    Over { keep: true, ..axes.into() }
}

impl From<RangeFull> for Over {
    fn from(_: RangeFull) -> Self {
        Self { axes: None, keep: false }
    }
}

impl From<&[isize]> for Over {
    fn from(axes: &[isize]) -> Self {
        Self { axes: Some(axes.into()), keep: false }
    }
}

impl<const N: usize> From<[isize; N]> for Over {
    fn from(axes: [isize; N]) -> Self {
        axes[..].into()
    }
}

impl From<isize> for Over {
    fn from(axis: isize) -> Self {
        [axis].into()
    }
}

/// Where the examples lie in each tensor of a tree: an axis, `None` for tensors that all examples
/// share, or a tuple with one such choice for each child of the tree.
#[derive(Clone, Debug)]
pub struct Axes(Choice);

#[derive(Clone, Debug)]
enum Choice {
    All(Option<i64>),
    Each(Vec<Axes>),
}

impl From<isize> for Axes {
    fn from(axis: isize) -> Self {
        Some(axis).into()
    }
}

impl From<Option<isize>> for Axes {
    fn from(axis: Option<isize>) -> Self {
        Self(Choice::All(axis.map(|axis| axis as i64)))
    }
}

impl<T: Into<Axes>> From<Vec<T>> for Axes {
    fn from(each: Vec<T>) -> Self {
        Self(Choice::Each(each.into_iter().map(Into::into).collect()))
    }
}

macro_rules! tuple {
    ($($child:ident $position:tt),*) => {
        impl<$($child: Into<Axes>),*> From<($($child,)*)> for Axes {
            fn from(each: ($($child,)*)) -> Self {
                Self(Choice::Each(vec![$(each.$position.into()),*]))
            }
        }
    };
}
for_tuples!(tuple);

impl Axes {
    /// The axis of each leaf.
    fn spread(&self, flat: &Flat, name: &str) -> ir::Result<Vec<Option<i64>>> {
        let mut axes = vec![];
        self.cover(&mut flat.nodes.iter().copied(), &mut axes).map(|()| axes).ok_or_else(|| {
            error!(InvalidArgument, "{name} does not have the structure of its tree")
                .with_help("give one axis for all, or a tuple with an entry for each child")
        })
    }

    /// Consumes one subtree of `nodes`.
    fn cover(
        &self,
        nodes: &mut impl Iterator<Item = Node>,
        axes: &mut Vec<Option<i64>>,
    ) -> Option<()> {
        match &self.0 {
            Choice::Each(each) => {
                nodes.next().filter(|&node| node == Node::Branch(each.len()))?;
                each.iter().try_for_each(|choice| choice.cover(nodes, axes))
            }
            Choice::All(axis) => {
                let mut pending = 1;
                while pending > 0 {
                    match nodes.next()? {
                        Node::Leaf => axes.push(*axis),
                        Node::Branch(children) => pending += children,
                    }
                    pending -= 1;
                }
                Some(())
            }
        }
    }
}

/// Maps `f` over the first axis of every tensor in its argument, and stacks the results there.
pub fn vmap<'f, A: Tree + 'f, F: Callable<A> + 'f>(f: F) -> Function<'f, A, F::Output> {
    vmap_with(f, 0, 0)
}

/// [`vmap`](fn@vmap) over chosen axes.
///
/// ```
/// # use tensure::{Tensor, vmap_with};
/// let scale = vmap_with(|(w, x): (Tensor, Tensor)| w * x, (None, 0), 1);
/// let scaled = scale.call(([1, 2, 3].into(), [10, 100].into()))?;
/// assert_eq!(scaled.shape()?, [3, 2]);
/// # Ok::<(), tensure::Error>(())
/// ```
pub fn vmap_with<'f, A: Tree + 'f, F: Callable<A> + 'f>(
    f: F,
    in_axes: impl Into<Axes>,
    out_axes: impl Into<Axes>,
) -> Function<'f, A, F::Output> {
    let (in_axes, out_axes) = (in_axes.into(), out_axes.into());
    Function::new(move |args: A| {
        let (flat, mut result) = (Flat::of(&args), Template::new());
        let values = driver::vmap(&flat.arrays()?, &in_axes.spread(&flat, "in_axes")?, |arrays| {
            let values = call_flat(&f, (&args, arrays), &mut result)?;
            Ok::<_, ir::Error>((values, out_axes.spread(&Flat::of(result.tree()), "out_axes")?))
        })?;
        Ok(result.refill(&values))
    })
}
