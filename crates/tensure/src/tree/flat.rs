//! A tree as the driver sees it: a list of arrays, and a structure to compare.

use tensure_driver::Array;
use tensure_ir::{Result, error};

use crate::{Tensor, Tree};

/// The nodes and leaves of a tree, each in preorder.
#[derive(Default)]
pub struct Flat {
    pub(crate) nodes: Vec<Node>,
    /// The keys of its maps.
    pub(crate) keys: Vec<String>,
    pub(crate) leaves: Vec<Tensor>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Leaf,
    Branch(usize),
}

impl Flat {
    pub(crate) fn of(tree: &impl Tree) -> Self {
        let mut flat = Self::default();
        tree.describe(&mut flat);
        flat
    }

    /// Announces a node whose children are described next.
    pub fn branch(&mut self, children: usize) {
        self.nodes.push(Node::Branch(children));
    }

    pub(crate) fn children<'t, T: Tree + 't>(&mut self, all: impl ExactSizeIterator<Item = &'t T>) {
        self.branch(all.len());
        all.for_each(|child| child.describe(self));
    }

    pub(crate) fn arrays(&self) -> Result<Vec<Array>> {
        self.leaves.iter().map(|leaf| leaf.array().cloned()).collect()
    }

    pub(crate) fn ensure_like(&self, other: &Self, both: &str) -> Result<()> {
        if (&self.nodes, &self.keys) == (&other.nodes, &other.keys) {
            return Ok(());
        }
        let (mine, theirs) = (self.leaves.len(), other.leaves.len());
        Err(error!(
            InvalidArgument,
            "{both} differ in structure; they hold {mine} and {theirs} tensors"
        )
        .with_help("give each Vec, Option and map the same entries in both"))
    }
}

pub(crate) fn flatten(tree: &impl Tree) -> Result<Vec<Array>> {
    Flat::of(tree).arrays()
}

/// The arrays of `tree`, which must have the structure of `like`.
pub(crate) fn flatten_like<T: Tree>(tree: &T, like: &T, both: &str) -> Result<Vec<Array>> {
    let flat = Flat::of(tree);
    Flat::of(like).ensure_like(&flat, both)?;
    flat.arrays()
}

/// A tree with the structure of `like`, from as many of the `arrays` as it needs.
pub(crate) fn refill<'a, T: Tree>(like: &T, arrays: impl IntoIterator<Item = &'a Array>) -> T {
    let mut arrays = arrays.into_iter();
    like.rebuild(&mut |_| Tensor::wrap(arrays.next().expect("an array for each leaf").clone()))
}

/// A tree like `tree` that holds none of its tensors, which may be large.
pub(crate) fn structure<T: Tree>(tree: &T) -> T {
    let placeholder = Tensor::from(0);
    tree.rebuild(&mut |_| placeholder.clone())
}

/// Keeps the structure of what a function returned while the driver works on its leaves.
pub(crate) struct Template<T>(Option<T>);

impl<T: Tree> Template<T> {
    pub fn new() -> Self {
        Self(None)
    }

    /// The arrays of `tree`, whose structure replaces any earlier one.
    pub fn keep(&mut self, tree: T) -> Result<Vec<Array>> {
        flatten(self.0.insert(tree))
    }

    /// The arrays of one of several trees that must all have one structure.
    pub fn keep_alike(&mut self, tree: T, both: &str) -> Result<Vec<Array>> {
        match &self.0 {
            Some(first) => flatten_like(&tree, first, both),
            None => self.keep(tree),
        }
    }

    pub fn tree(&self) -> &T {
        self.0.as_ref().expect("the function has returned")
    }

    pub fn refill(&self, arrays: &[Array]) -> T {
        refill(self.tree(), arrays)
    }
}
