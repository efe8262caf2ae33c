//! Reads a tree of contractions, sums, products and views as a network: factors whose axes carry
//! labels, summed over every label that the result lacks.

use smallvec::SmallVec;
use tensure_ir::op::{Binary, Elementwise, Layout, Monoid, Source, Unary};
use tensure_ir::{Builder, DType, Dim, Node, Op, Value};
use tensure_laws::schema::network::OPEN;

use crate::cost::Price;
use crate::scope::Scope;

/// An index into [`Network::dims`], and a bit of a [`Set`].
pub(super) type Label = u32;
/// A set of labels, or of factors.
pub(super) type Set = u64;
/// The label of each axis. Axes of size 1 have none.
pub(super) type Axes = SmallVec<[Option<Label>; 4]>;

/// The deepest tree that is read, which bounds the recursion.
const MOST_DEPTH: usize = 160;

pub(super) fn set_of(labels: impl IntoIterator<Item = Label>) -> Set {
    labels.into_iter().fold(0, |set, label| set | 1 << label)
}

pub(super) fn members(mut set: Set) -> impl Iterator<Item = Label> + Clone {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros())?;
        set &= set - 1;
        Some(first)
    })
}

pub(super) struct Factor {
    pub term: Value,
    pub axes: Axes,
    pub labels: Set,
    /// How many times a call computes it.
    pub runs: f64,
    pub is_constant: bool,
    pub divides: bool,
}

pub(super) struct Network {
    pub root: Value,
    pub dtype: DType,
    pub factors: Vec<Factor>,
    pub dims: Vec<Dim>,
    pub result: Axes,
    pub negated: bool,
    /// How the schema is to read `root`.
    pub script: Vec<i64>,
    /// What is saved if `root` is no longer computed as written, delicate scales aside.
    pub price: Price,
    /// Whether it was cut short at a term that others use too.
    pub meets_shared: bool,
    /// Whether it was cut short for its size.
    pub is_truncated: bool,
    /// Whether `price` counts on other users giving up a term as well.
    pub is_speculative: bool,
}

impl Network {
    pub fn result_labels(&self) -> Set {
        set_of(self.result.iter().flatten().copied())
    }
}

/// What to do at a term that has other users.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sharing {
    /// Look into it, though it will still be computed.
    Repeat,
    /// Look into it, and expect its other users to do so if they can.
    Speculate,
}

/// How far a network may reach.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub sharing: Sharing,
    pub factors: usize,
    /// The most shared terms on the way from the root to a factor.
    pub shared_depth: usize,
}

/// Whether a network can hold the node.
pub(super) fn is_multilinear(terms: &Builder, node: &Node) -> bool {
    let Some(result) = node.results().next() else { return false };
    // Narrow floats would round, and soon overflow, in each new intermediate.
    let dtype = terms.dtype(result);
    let long_axes = |value| terms.ty(value).shape.iter().filter(|&dim| *dim != Dim::ONE);
    (matches!(dtype, DType::F32 | DType::F64) || dtype.is_integer())
        && match &node.op {
            Op::Layout(Layout::Reshape(_)) => long_axes(result).eq(long_axes(node.args[0])),
            Op::Elementwise(Elementwise::Binary(Binary::Div)) => dtype.is_float(),
            Op::Gather { batch: 0 } => is_diagonal(terms, node),
            op => matches!(
                op,
                Op::Contract(_)
                    | Op::Reduce { monoid: Monoid::Sum, .. }
                    | Op::Layout(Layout::Broadcast { .. } | Layout::Transpose(_))
                    | Op::Elementwise(
                        Elementwise::Binary(Binary::Mul) | Elementwise::Unary(Unary::Neg)
                    )
            ),
        }
}

/// Whether a gather's indices all count through the leading axes of its operand.
fn is_diagonal(terms: &Builder, gather: &Node) -> bool {
    let mut indices = gather.args[1..].iter().zip(&terms.ty(gather.args[0]).shape);
    let counts = |(&index, size): (&Value, &Dim)| {
        terms.producer(index).op == Op::Source(Source::Iota(size.clone()))
    };
    gather.args.len() > 1 && indices.all(counts)
}

/// What is known of each live term before any network is read.
pub(super) struct Survey {
    uses: Vec<u32>,
    /// Whether something outside all networks needs it.
    escapes: Vec<bool>,
    /// Whether it is made by a contraction or an outer product, perhaps scaled or viewed. Only
    /// such products are looked into: any other is the user's scalar arithmetic.
    pub holds_product: Vec<bool>,
}

impl Survey {
    pub fn new(scope: &Scope, live: &[Value]) -> Self {
        let (terms, uses) = (scope.terms(), scope.uses());
        let (mut escapes, mut holds_product) = (vec![false; uses.len()], vec![false; uses.len()]);
        scope.roots().iter().for_each(|root| escapes[root.index()] = true);
        for &term in live.iter().rev() {
            let node = terms.producer(term);
            let is_view = matches!(node.op, Op::Layout(_));
            if !is_multilinear(terms, node) || is_view && escapes[term.index()] {
                node.args.iter().for_each(|arg| escapes[arg.index()] = true);
            }
        }
        for &term in live {
            let node = terms.producer(term);
            let below = |arg: &Value| holds_product[arg.index()];
            holds_product[term.index()] = is_multilinear(terms, node)
                && match node.op {
                    Op::Contract(_) => true,
                    Op::Elementwise(Elementwise::Binary(Binary::Mul)) => {
                        node.args.iter().any(below) || scope.is_outer(term)
                    }
                    _ => below(&node.args[0]),
                };
        }
        Self { uses, escapes, holds_product }
    }
}

/// The way from the root to a term.
#[derive(Clone, Copy, Default)]
struct Path {
    depth: usize,
    /// The part of the term's price that goes when the root does.
    share: f64,
    /// How many shared terms, views aside, have been looked into.
    shared_depth: usize,
    /// Whether only views may be looked into.
    views_only: bool,
    divides: bool,
    /// Whether the term is contracted with a constant, which could take over its constant scales.
    meets_weights: bool,
}

struct Reader<'a, 's> {
    scope: &'a Scope<'s>,
    survey: &'a Survey,
    reach: Reach,
    /// How many more factors there may be.
    room: usize,
    network: Network,
}

/// The network of `root`, or `None` if it cannot be regrouped.
pub(super) fn gather(scope: &Scope, survey: &Survey, root: Value, reach: Reach) -> Option<Network> {
    let network = Network {
        root,
        dtype: scope.terms().dtype(root),
        factors: vec![],
        dims: vec![],
        result: Axes::new(),
        negated: false,
        script: vec![],
        price: Price::default(),
        meets_shared: false,
        is_truncated: false,
        is_speculative: false,
    };
    let mut reader = Reader { scope, survey, reach, room: reach.factors - 1, network };
    let result: Axes = scope.terms().ty(root).shape.iter().map(|dim| reader.label(dim)).collect();
    reader.network.result = result.clone();
    let path = Path { share: 1.0, ..Path::default() };
    reader.read(root, result, path)?;

    // A sum of mere repeats is a multiple, which no factor stands for.
    let network = reader.network;
    let held = network.factors.iter().fold(network.result_labels(), |set, f| set | f.labels);
    let is_whole = held.count_ones() as usize == network.dims.len();
    (is_whole && network.dims.iter().all(|dim| scope.size(dim) > 0.0)).then_some(network)
}

impl Reader<'_, '_> {
    fn label(&mut self, dim: &Dim) -> Option<Label> {
        (*dim != Dim::ONE).then(|| {
            self.network.dims.push(dim.clone());
            self.network.dims.len() as Label - 1
        })
    }

    fn read(&mut self, term: Value, axes: Axes, mut path: Path) -> Option<()> {
        let terms = self.scope.terms();
        // Sizes that only a requirement makes equal would need a new proof in each new product.
        let dims =
            axes.iter().map(|axis| axis.map_or(&Dim::ONE, |l| &self.network.dims[l as usize]));
        if !dims.eq(&terms.ty(term).shape) {
            return None;
        }
        let (node, uses) = (terms.producer(term), self.survey.uses[term.index()]);
        if path.depth > 0 && uses > 1 {
            let may_go =
                self.reach.sharing == Sharing::Speculate && !self.survey.escapes[term.index()];
            path.share *= if may_go { 1.0 / f64::from(uses) } else { 0.0 };
        }
        if !self.opens(term, node, path) {
            let facts = self.scope.facts(term);
            let (runs, is_constant) = (facts.runs, facts.is_constant());
            let labels = set_of(axes.iter().flatten().copied());
            // No product takes the diagonal of one factor.
            if labels.count_ones() as usize != axes.iter().flatten().count() {
                return None;
            }
            self.network.script.push(self.network.factors.len() as i64);
            let factor = Factor { term, axes, labels, runs, is_constant, divides: path.divides };
            self.network.factors.push(factor);
            return Some(());
        }
        let operands = self.operand_axes(node, &axes);
        self.room -= operands.len() - 1;
        self.network.script.push(OPEN);
        if !self.scope.is_delicate_scaling(term) || self.scope.is_outer(term) {
            self.network.price = self.network.price + self.scope.price(term) * path.share;
        }
        let is_work = !matches!(node.op, Op::Layout(_));
        self.network.is_speculative |= is_work && 0.0 < path.share && path.share < 1.0;
        self.network.negated ^= node.op == Op::Elementwise(Elementwise::Unary(Unary::Neg));

        path.depth += 1;
        path.shared_depth += usize::from(is_work && path.share < 1.0);
        // Expanding a sum of squares would let rounding make it negative.
        path.views_only |= is_square(node);
        for (position, (&arg, axes)) in node.args.iter().zip(operands).enumerate() {
            let mut path = path;
            if position == 1 && node.op == Op::Elementwise(Elementwise::Binary(Binary::Div)) {
                (path.divides, path.views_only) = (true, true);
            }
            if let Op::Contract(_) = node.op {
                path.meets_weights = self.scope.is_constant(node.args[1 - position]);
            }
            self.read(arg, axes, path)?;
        }
        Some(())
    }

    fn opens(&mut self, term: Value, node: &Node, path: Path) -> bool {
        let terms = self.scope.terms();
        if !is_multilinear(terms, node) || path.depth == MOST_DEPTH {
            return false;
        }
        if let Op::Layout(_) = node.op {
            return true;
        }
        let scales_weights = || {
            let is_scale = |&arg: &Value| {
                self.scope.is_constant(arg) && self.scope.distinct(arg) < self.scope.distinct(term)
            };
            path.meets_weights
                && matches!(node.op, Op::Elementwise(_))
                && !self.scope.is_constant(term)
                && node.args.iter().any(is_scale)
                && !self.scope.is_delicate_scaling(term)
        };
        let is_wanted =
            path.depth == 0 || self.survey.holds_product[term.index()] || scales_weights();
        if path.views_only || !is_wanted {
            return false;
        }
        if path.share < 1.0 && path.shared_depth == self.reach.shared_depth {
            self.network.meets_shared = true;
            return false;
        }
        let labels = self.network.dims.len() + terms.rank(node.args[0]);
        let fits = self.room >= node.args.len() - 1 && labels <= Set::BITS as usize;
        self.network.is_truncated |= !fits;
        fits
    }

    /// The labels of each operand, given those of the result.
    fn operand_axes(&mut self, node: &Node, result: &Axes) -> SmallVec<[Axes; 2]> {
        let shape = |position: usize| &self.scope.terms().ty(node.args[position]).shape;
        let first = shape(0);
        let mut given = result.iter().copied();
        let mut axes = Axes::from_elem(None, first.len());
        match &node.op {
            Op::Contract(contract) => {
                let mut other = Axes::from_elem(None, shape(1).len());
                let (left, right) = contract.free_axes(axes.len(), other.len());
                for (&(i, j), label) in contract.batch.iter().zip(&mut given) {
                    (axes[i], other[j]) = (label, label);
                }
                left.iter().zip(&mut given).for_each(|(&i, label)| axes[i] = label);
                right.iter().zip(&mut given).for_each(|(&j, label)| other[j] = label);
                for &(i, j) in &contract.summed {
                    axes[i] = self.label(&first[i]);
                    other[j] = axes[i];
                }
                return [axes, other].into();
            }
            Op::Reduce { axes: summed, .. } => {
                for (axis, dim) in first.iter().enumerate() {
                    let is_summed = summed.contains(&axis);
                    axes[axis] = if is_summed { self.label(dim) } else { given.next().flatten() };
                }
            }
            Op::Layout(Layout::Transpose(order)) => {
                order.iter().zip(given).for_each(|(&axis, label)| axes[axis] = label);
            }
            Op::Layout(Layout::Broadcast { axes: kept, .. }) => {
                axes = kept.iter().map(|&axis| result[axis]).collect();
            }
            Op::Gather { .. } => {
                axes = result.clone();
                axes.insert_many(0, std::iter::repeat_n(result[0], node.args.len() - 2));
            }
            Op::Layout(_) => {
                let long = axes.iter_mut().zip(first).filter(|(_, dim)| **dim != Dim::ONE);
                long.zip(given.flatten()).for_each(|((axis, _), label)| *axis = Some(label));
            }
            _ => return SmallVec::from_elem(result.clone(), node.args.len()),
        }
        [axes].into_iter().collect()
    }
}

/// Whether the node multiplies each element of a term by itself.
fn is_square(node: &Node) -> bool {
    let is_aligned = match &node.op {
        Op::Contract(axes) => axes.batch.iter().chain(&axes.summed).all(|(i, j)| i == j),
        _ => true,
    };
    is_aligned && matches!(node.args[..], [a, b] if a == b)
}
