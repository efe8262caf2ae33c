//! Nested arguments and results.
//!
//! ```
//! use tensure::{Tensor, Tree, grad, tree};
//!
//! #[derive(Clone, Tree)]
//! struct Line {
//!     slope: Tensor,
//!     offset: Tensor,
//! }
//!
//! let line = Line { slope: 1.0.into(), offset: 0.0.into() };
//! let grads = grad(|line: Line| (line.slope * 3 + line.offset - 5).square()).call(line.clone())?;
//! let better = tree::zip_map(&line, &grads, |x, dx| x - 0.25 * dx)?;
//! assert_eq!(better.slope.item::<f64>()?, 4.0);
//! # Ok::<(), tensure::Error>(())
//! ```

use std::collections::BTreeMap;

use tensure_ir::ensure;

use crate::error::here;
use crate::{Result, Tensor};
use flat::{Flat, Node};

pub(crate) mod flat;

/// A [`Tensor`], or a tuple, array, `Vec`, `Option`, `Box`, `BTreeMap` with `String` keys or struct
/// of trees. A struct becomes one through `#[derive(Tree)]`, the only way to implement this.
pub trait Tree: Sized + Send + Sync {
    #[doc(hidden)]
    fn describe(&self, flat: &mut Flat);

    #[doc(hidden)]
    fn rebuild(&self, leaf: &mut dyn FnMut(&Tensor) -> Tensor) -> Self;
}

/// The tensors, in order.
pub fn leaves(tree: &impl Tree) -> Vec<Tensor> {
    Flat::of(tree).leaves
}

/// The tree with `f` of each tensor in its place.
pub fn map<T: Tree>(tree: &T, mut f: impl FnMut(&Tensor) -> Tensor) -> T {
    tree.rebuild(&mut f)
}

/// The tree of `f` of each pair of tensors. The two trees must have one structure.
#[track_caller]
pub fn zip_map<T: Tree>(a: &T, b: &T, mut f: impl FnMut(&Tensor, &Tensor) -> Tensor) -> Result<T> {
    let (first, second) = (Flat::of(a), Flat::of(b));
    here(|| first.ensure_like(&second, "the two trees"))?;
    unflatten(a, first.leaves.iter().zip(&second.leaves).map(|(a, b)| f(a, b)).collect())
}

/// A tree with the structure of `like`, and these tensors.
#[track_caller]
pub fn unflatten<T: Tree>(like: &T, leaves: Vec<Tensor>) -> Result<T> {
    let (needed, given) = (Flat::of(like).leaves.len(), leaves.len());
    here(|| {
        ensure!(needed == given, InvalidArgument, "the tree has {needed} tensors, not {given}");
        let mut leaves = leaves.into_iter();
        Ok(map(like, |old| leaves.next().unwrap_or_else(|| old.clone())))
    })
}

impl Tree for Tensor {
    fn describe(&self, flat: &mut Flat) {
        flat.nodes.push(Node::Leaf);
        flat.leaves.push(self.clone());
    }

    fn rebuild(&self, leaf: &mut dyn FnMut(&Tensor) -> Tensor) -> Self {
        leaf(self)
    }
}

impl<T: Tree> Tree for Vec<T> {
    fn describe(&self, flat: &mut Flat) {
        flat.children(self.iter());
    }

    fn rebuild(&self, leaf: &mut dyn FnMut(&Tensor) -> Tensor) -> Self {
        self.iter().map(|child| child.rebuild(leaf)).collect()
    }
}

impl<T: Tree, const N: usize> Tree for [T; N] {
    fn describe(&self, flat: &mut Flat) {
        flat.children(self.iter());
    }

    fn rebuild(&self, leaf: &mut dyn FnMut(&Tensor) -> Tensor) -> Self {
        self.each_ref().map(|child| child.rebuild(leaf))
    }
}

impl<T: Tree> Tree for Option<T> {
    fn describe(&self, flat: &mut Flat) {
        flat.children(self.iter());
    }

    fn rebuild(&self, leaf: &mut dyn FnMut(&Tensor) -> Tensor) -> Self {
        self.as_ref().map(|child| child.rebuild(leaf))
    }
}

impl<T: Tree> Tree for Box<T> {
    fn describe(&self, flat: &mut Flat) {
        T::describe(self, flat);
    }

    fn rebuild(&self, leaf: &mut dyn FnMut(&Tensor) -> Tensor) -> Self {
        Box::new(T::rebuild(self, leaf))
    }
}

impl<T: Tree> Tree for BTreeMap<String, T> {
    fn describe(&self, flat: &mut Flat) {
        flat.keys.extend(self.keys().cloned());
        flat.children(self.values());
    }

    fn rebuild(&self, leaf: &mut dyn FnMut(&Tensor) -> Tensor) -> Self {
        self.iter().map(|(key, child)| (key.clone(), child.rebuild(leaf))).collect()
    }
}

impl Tree for () {
    fn describe(&self, flat: &mut Flat) {
        flat.branch(0);
    }

    fn rebuild(&self, _: &mut dyn FnMut(&Tensor) -> Tensor) {}
}

/// Calls `$each!` with the types and positions of each size of tuple.
macro_rules! for_tuples {
    ($each:ident) => {
        $each!(A 0);
        $each!(A 0, B 1);
        $each!(A 0, B 1, C 2);
        $each!(A 0, B 1, C 2, D 3);
        $each!(A 0, B 1, C 2, D 3, E 4);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
    };
}
pub(crate) use for_tuples;

macro_rules! tuple {
    ($($child:ident $position:tt),*) => {
        impl<$($child: Tree),*> Tree for ($($child,)*) {
            fn describe(&self, flat: &mut Flat) {
                flat.branch([$($position),*].len());
                $(self.$position.describe(flat);)*
            }

            fn rebuild(&self, leaf: &mut dyn FnMut(&Tensor) -> Tensor) -> Self {
                ($(self.$position.rebuild(leaf),)*)
            }
        }
    };
}
for_tuples!(tuple);
