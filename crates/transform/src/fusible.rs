//! The promise of `fuse`: staged reductions and one loop, with no tensor temporary.

use tensure_ir::op::{Contract, Layout, Region};
use tensure_ir::{Dim, Node, Op, Program, Result, Type, error};

/// Refuses a program that needs a tensor temporary, at the op that needs it.
pub fn check_fusible(program: &Program) -> Result<()> {
    walk(program, vec![false; program.params().len()]).map(drop)
}

/// `products` marks the values that stem from a tensor-sized contraction. A reduction to another
/// tensor would have to store such a value, or compute it again for each element. Returns the
/// marks of the results.
fn walk(program: &Program, mut products: Vec<bool>) -> Result<Vec<bool>> {
    for node in &program.nodes()[products.len()..] {
        let args: Vec<_> = node.args.iter().map(|arg| products[arg.index()]).collect();
        let mut product = args.contains(&true);
        let gives_tensor = node.results().any(|value| is_tensor(program.ty(value)));
        let obstacle = match &node.op {
            Op::Layout(Layout::Overlap { .. }) | Op::Scatter { .. } => {
                Some("it gathers its updates in a tensor")
            }
            Op::Source(_)
            | Op::Elementwise(_)
            | Op::Layout(_)
            | Op::Gather { .. }
            | Op::StopGradient
            | Op::Check { .. } => None,
            Op::Contract(contract) if is_matrix_product(program, node, contract) => {
                Some("a matrix product reads each element of its operands many times")
            }
            Op::Reduce { .. } | Op::Contract(_) => {
                let chained = product && gives_tensor;
                product = gives_tensor && matches!(node.op, Op::Contract(_));
                chained.then_some("it needs the whole result of an earlier product")
            }
            Op::Cumulative { .. } | Op::Argsort | Op::Factor(_) | Op::Hartley { .. } => {
                Some("it works on a whole axis at once")
            }
            Op::Region(Region::Checkpoint(body) | Region::Custom { body, .. }) => {
                products.extend(walk(body, args)?);
                continue;
            }
            Op::Region(
                Region::Scan(_) | Region::While { .. } | Region::Switch(_) | Region::Bind { .. },
            ) => Some("control flow is not part of one loop"),
        };
        if let Some(reason) = obstacle {
            let types: Vec<_> = node.args.iter().map(|&arg| program.ty(arg).to_string()).collect();
            let (name, types) = (node.op.name(), types.join(", "));
            return Err(error!(NotFusible, "{name}({types}) cannot be fused: {reason}")
                .with_help("use jit instead of fuse, or compute this outside the fused function")
                .at(node.location.as_ref()));
        }
        products.extend(node.results().map(|_| product));
    }
    Ok(program.results().iter().map(|value| products[value.index()]).collect())
}

fn is_tensor(ty: &Type) -> bool {
    ty.volume() != Dim::ONE
}

fn is_matrix_product(program: &Program, node: &Node, contract: &Contract) -> bool {
    let (left, right) = (program.ty(node.args[0]), program.ty(node.args[1]));
    let (left_free, right_free) = contract.free_axes(left.rank(), right.rank());
    let spans = |ty: &Type, axes: &[usize]| axes.iter().any(|&axis| ty.shape[axis] != Dim::ONE);
    let summed: Vec<_> = contract.summed.iter().map(|pair| pair.0).collect();
    spans(left, &left_free) && spans(right, &right_free) && spans(left, &summed)
}
