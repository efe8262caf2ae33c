//! Which part of each value is ever read, so that a sort can stop at its first few places.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tensure_ir::op::{Layout, inverse};
use tensure_ir::{Node, Op, Program, Value};

use super::size;

/// For each axis, the positions between which all reads lie.
type Reach = Vec<Range<i64>>;

/// For each sort, the places in its rows that the program's results may depend on.
pub fn of_sorts(program: &Program) -> FxHashMap<Value, Range<usize>> {
    let (nodes, mut sorts) = (program.nodes(), FxHashMap::default());
    let Some(first) = nodes.iter().position(|node| node.op == Op::Argsort) else { return sorts };
    let whole = |x: Value| program.ty(x).shape.iter().map(|dim| 0..size(dim)).collect::<Reach>();
    let mut reaches = vec![None::<Reach>; program.value_count()];
    program.results().iter().for_each(|&result| reaches[result.index()] = Some(whole(result)));
    for node in nodes[first..].iter().rev() {
        let own = node.results().next().and_then(|result| reaches[result.index()].clone());
        if node.op == Op::Argsort
            && let Some([.., places]) = own.as_deref()
        {
            sorts.insert(node.result(), places.start as usize..places.end as usize);
        }
        for (position, &arg) in node.args.iter().enumerate() {
            let read = own.clone().and_then(|own| through(program, node, position, own));
            let read = read.unwrap_or_else(|| whole(arg));
            for (known, more) in
                reaches[arg.index()].get_or_insert(read.clone()).iter_mut().zip(read)
            {
                *known = known.start.min(more.start)..known.end.max(more.end);
            }
        }
    }
    sorts
}

/// What of one operand the `reach` of a node's result needs; `None` stands for all of it.
fn through(program: &Program, node: &Node, position: usize, mut reach: Reach) -> Option<Reach> {
    let shape = &program.ty(node.args[position]).shape;
    match &node.op {
        Op::Elementwise(_) => {}
        Op::Gather { .. } if position > 0 => reach.truncate(shape.len()),
        Op::Layout(Layout::Transpose(permutation)) => {
            reach = inverse(permutation).into_iter().map(|axis| reach[axis].clone()).collect();
        }
        Op::Layout(Layout::Reverse(axis)) => {
            let (length, Range { start, end }) = (size(&shape[*axis]), reach[*axis].clone());
            reach[*axis] = length - end..length - start;
        }
        Op::Layout(Layout::Slice { axis, start, step: 1, .. }) => {
            reach[*axis] = reach[*axis].start + size(start)..reach[*axis].end + size(start);
        }
        _ => return None,
    }
    Some(reach)
}
