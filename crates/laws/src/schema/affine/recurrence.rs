//! Recognizes a loop whose every carry is an affine function of its own last value.
//!
//! A carry must reach its next value along one path: sums, transposes and at most one product.
//! So arithmetic that uses the carry twice, such as a compensated sum, never matches.

use tensure_ir::op::{Binary, Elementwise, Layout, Scan};
use tensure_ir::{Builder, Dim, Op, Value};

use super::steps::{Action, NEXT};
use crate::schema::fallback::precision;
use crate::schema::labelled::{Label, Labelled};

const MOST_CARRIES: usize = 16;
const MOST_LINKS: usize = 8;

/// A loop's body, taken apart. Its values are those of `body`.
pub struct Recurrence {
    pub(super) body: Builder,
    pub(super) params: Vec<Value>,
    pub(super) outputs: Vec<Value>,
    /// Each depends only on itself and on earlier ones.
    pub(super) carries: Vec<Carry>,
}

pub(super) struct Carry {
    pub position: usize,
    pub links: Vec<Link>,
}

/// One op on the path of a carry, whose axes are labelled by their positions in the carry.
pub(super) struct Link {
    pub action: Action,
    pub operand: Labelled,
    pub result: Labelled,
}

/// The size of one step of a carry that is multiplied.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// The elements of the carry.
    pub state: usize,
    /// The side of the matrix that multiplies it, if it is not scaled elementwise.
    pub side: Option<usize>,
    /// Whether the factor changes from step to step.
    pub varies: bool,
}

impl Carry {
    pub fn product(&self) -> Option<&Link> {
        self.links.iter().find(|link| link.action.is_product())
    }
}

impl Recurrence {
    /// `None` unless some carry is multiplied, and each other is constant, a counter or a total.
    pub fn of(scan: &Scan) -> Option<Self> {
        let program = &scan.body;
        if scan.carries > MOST_CARRIES || program.can_fail() || program.nesting() > 0 {
            return None;
        }
        let mut body = Builder::new();
        let params = body.params(program.param_types());
        // For each value, the set of carries that it depends on.
        let mut needs = vec![0u32; params.len()];
        (0..scan.carries).for_each(|carry| needs[scan.captures + carry] = 1 << carry);
        let mut nexts = body
            .rewrite(program, &params, |b, node, args| {
                let need = args.iter().fold(0, |all, arg| all | needs[arg.index()]);
                let results = b.apply_all(node.op.clone(), args)?;
                needs.resize(needs.len().max(results.last().map_or(0, |v| v.index() + 1)), need);
                Ok(results)
            })
            .ok()?;
        let outputs = nexts.split_off(scan.carries);

        let (mut carries, mut solved) = (vec![], 0u32);
        while carries.len() < scan.carries {
            let is_ready = |&carry: &usize| needs[nexts[carry].index()] & !solved == 1 << carry;
            let position = (0..scan.carries).find(is_ready)?;
            let depends = |value: Value| needs[value.index()] & 1 << position != 0;
            let (state, next) = (params[scan.captures + position], nexts[position]);
            let carry = Carry { position, links: links(&body, state, next, depends)? };
            let is_read = outputs.iter().any(|&output| depends(output))
                || (0..scan.carries).any(|other| other != position && depends(nexts[other]));
            let (dtype, links) = (body.dtype(state), &carry.links);
            let admitted = match links.iter().filter(|link| link.action.is_product()).count() {
                0 if links.is_empty() => true,
                0 if links.len() == 1 => {
                    dtype.is_integer() || precision(dtype).is_some() && !is_read
                }
                1 => precision(dtype).is_some(),
                _ => false,
            };
            carries.push(admitted.then_some(carry)?);
            solved |= 1 << position;
        }
        let is_affine = carries.iter().any(|carry| carry.product().is_some());
        is_affine.then_some(Self { body, params, outputs, carries })
    }

    /// One for each carry that is multiplied; `None` if a size is symbolic.
    pub fn extents(&self, scan: &Scan) -> Option<Vec<Extent>> {
        let extent = |link: &Link| {
            let (_, leaves) = super::extract(&self.body, &[link.operand.value], |_| false).ok()?;
            let side = match link.action {
                Action::Mix(axis) => Some(link.result.size(&self.body, axis).ok()?.as_usize()?),
                Action::Add | Action::Subtract | Action::Scale => None,
            };
            Some(Extent {
                state: self.body.ty(link.result.value).volume().as_usize()?,
                side,
                varies: leaves.iter().any(|leaf| leaf.index() >= scan.captures),
            })
        };
        self.carries.iter().filter_map(Carry::product).map(extent).collect()
    }
}

/// The path from `state` to `next`, if there is just one and it is affine.
fn links(
    b: &Builder,
    state: Value,
    next: Value,
    depends: impl Fn(Value) -> bool,
) -> Option<Vec<Link>> {
    let (mut path, mut value) = (vec![], next);
    while value != state {
        let args = &b.producer(value).args;
        let mut sides = (0..args.len()).filter(|&side| depends(args[side]));
        let side = sides.next().filter(|_| sides.next().is_none() && path.len() < MOST_LINKS)?;
        path.push((value, side));
        value = args[side];
    }

    let identity: Vec<Label> = (0..b.rank(state)).collect();
    let (mut links, mut labels) = (vec![], identity.clone());
    for (value, side) in path.into_iter().rev() {
        let node = b.producer(value);
        let (action, operand) = match &node.op {
            Op::Layout(Layout::Transpose(permutation)) => {
                labels = permutation.iter().map(|&axis| labels[axis]).collect();
                continue;
            }
            Op::Elementwise(Elementwise::Binary(op)) => match (op, side) {
                (Binary::Add, _) => (Action::Add, labels.clone()),
                (Binary::Sub, 0) => (Action::Subtract, labels.clone()),
                (Binary::Mul, _) => (Action::Scale, labels.clone()),
                _ => return None,
            },
            Op::Contract(contract) => {
                let orient = |&(i, j): &(usize, usize)| if side == 0 { (i, j) } else { (j, i) };
                let [summed] = contract.summed[..] else { return None };
                let shape = &b.ty(node.args[1 - side]).shape;
                let mut matrix = vec![NEXT; shape.len()];
                for (own, other) in contract.batch.iter().chain([&summed]).map(orient) {
                    matrix[other] = labels[own];
                }
                let sizes = shape.iter().zip(&matrix).filter(|pair| *pair.1 == NEXT);
                let free: Vec<&Dim> = sizes.map(|pair| pair.0).collect();
                if free != [&shape[orient(&summed).1]] {
                    return None;
                }
                let mixed = labels[orient(&summed).0];
                let batch: Vec<_> =
                    contract.batch.iter().map(|pair| labels[orient(pair).0]).collect();
                labels.retain(|label| *label != mixed && !batch.contains(label));
                labels.insert(if side == 0 { labels.len() } else { 0 }, mixed);
                labels.splice(0..0, batch);
                (Action::Mix(mixed), matrix)
            }
            _ => return None,
        };
        let operand = Labelled::new(node.args[1 - side], operand);
        links.push(Link { action, operand, result: Labelled::new(value, labels.clone()) });
    }
    (labels == identity).then_some(links)
}
