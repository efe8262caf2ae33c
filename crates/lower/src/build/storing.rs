//! Decides which values get a buffer. Every other value is computed where it is used.
//!
//! Storing is the safe choice: when maker and users end up in one nest the buffer disappears, and
//! when they share a tile it stays in cache. So a value is repeated only if that is nearly free.

use tensure_ir::op::{Layout, Source};
use tensure_ir::{Node, Op, Program, Value};

use super::{Level, volume};
use crate::scalar;

/// The longest fold that is written out as an expression.
pub const MOST_INLINE_FOLD: i64 = 4;
/// The most instructions that are repeated rather than stored.
const CHEAP: i64 = 8;
/// The most elements that are made from far smaller arrays and then kept, to save work later.
const MOST_HOISTED: i64 = 1 << 23;
/// A smaller array is copied sooner than its edges are compiled.
const LEAST_SPLICED: i64 = 256;
/// The deepest expression, which bounds the recursion that builds it.
const MOST_DEPTH: usize = 96;

/// What lowering knows of one value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Verdict {
    pub stored: bool,
    /// The outermost block in which it can be computed.
    pub level: Level,
    /// How many operands and results it is.
    pub uses: usize,
}

/// How a value is used, seen through views.
#[derive(Clone, Copy, Default)]
struct Demand {
    /// How often each element is needed, on average.
    times: f64,
    /// By a view that repeats its elements.
    expanded: bool,
    /// By a reshape, or as a result.
    reshaped: bool,
    /// By an op that needs its operand in memory.
    in_memory: bool,
    /// The innermost level of any use.
    level: Level,
    /// By an op that would like to overwrite it.
    overwritten: bool,
}

/// What computing one element in place takes.
#[derive(Clone, Copy)]
struct Effort {
    instructions: i64,
    /// Loads from buffers that are as large as the value.
    streams: i64,
    depth: usize,
}

const LOAD: Effort = Effort { instructions: 1, streams: 1, depth: 0 };
const FREE: Effort = Effort { instructions: 0, streams: 0, depth: 0 };

enum Class {
    /// It is in memory whatever is decided.
    Memory,
    /// It needs no operand and next to no work.
    Free,
    /// It is its operand at another index.
    View,
    /// It is its operands at other indices, if the loops around can be cut where they meet.
    Spliced,
    /// It takes this many instructions, and this many elements of each operand.
    Computed(i64, i64),
}

/// `fuse` asks that nothing be stored only to save work.
pub fn decide(program: &Program, params: &[Level], here: Level, fuse: bool) -> Vec<Verdict> {
    let mut verdicts = vec![Verdict::default(); program.value_count()];
    program.results().iter().for_each(|result| verdicts[result.index()].uses += 1);
    // The elements of the largest given array that each value comes from.
    let mut origins = vec![0; program.value_count()];
    for node in program.nodes() {
        node.args.iter().for_each(|arg| verdicts[arg.index()].uses += 1);
        let own = node.results().map(|result| volume(program.ty(result))).max().unwrap_or(0);
        let origin = node.args.iter().map(|arg| origins[arg.index()]).max().unwrap_or(own);
        node.results().for_each(|result| origins[result.index()] = origin);
        let level = match node.op {
            Op::Source(Source::Param(position)) => params[position],
            Op::Region(_) => here,
            // Hoisting would keep whole what may otherwise only ever exist a tile at a time.
            Op::Elementwise(_) | Op::Contract(_) if own > MOST_HOISTED.max(8 * origin) => here,
            _ => node.args.iter().map(|arg| verdicts[arg.index()].level).max().unwrap_or_default(),
        };
        node.results().for_each(|result| verdicts[result.index()].level = level);
    }
    let demands = demands(program, &verdicts, here);
    let mut efforts = vec![LOAD; program.value_count()];
    for node in program.nodes().iter().filter(|node| node.results().len() == 1) {
        let (value, class) = (node.result(), classify(program, node, fuse));
        let demand = demands[value.index()];
        let operands = || operands(node).map(|arg| efforts[arg.index()]);
        let depth = operands().map(|effort| effort.depth + 1).max().unwrap_or(0);
        // A part read from an array that is about to be overwritten is taken out first.
        let is_part = matches!(node.op, Op::Gather { .. } | Op::Layout(Layout::Slice { .. }));
        let forced = depth > MOST_DEPTH || is_part && demands[node.args[0].index()].overwritten;
        let (effort, stored) = match class {
            Class::Memory => (LOAD, true),
            Class::Free => (FREE, false),
            Class::View => {
                let source = efforts[node.args[0].index()];
                let streams = if growth(program, node) >= 4.0 { 0 } else { source.streams };
                (Effort { streams, depth, ..source }, forced)
            }
            Class::Spliced => {
                let most = operands().map(|effort| effort.instructions).max().unwrap_or(0);
                let is_plain = demand.times <= 1.01 && !demand.expanded && !demand.reshaped;
                let effort = Effort { instructions: most + 1, streams: 1, depth };
                (effort, forced || demand.in_memory || !(fuse || is_plain && most <= 2))
            }
            Class::Computed(own, elements) => {
                let total = |part: fn(Effort) -> i64| {
                    operands().map(part).fold(0, i64::saturating_add).saturating_mul(elements)
                };
                let instructions = total(|effort| effort.instructions).saturating_add(own);
                let effort =
                    Effort { instructions, streams: total(|effort| effort.streams), depth };
                let is_scalar = volume(program.ty(value)) == 1;
                let cheap = instructions <= CHEAP && effort.streams <= 1;
                let repeated = demand.times > 1.01 || demand.level > verdicts[value.index()].level;
                let saves_work = repeated && !cheap || demand.expanded && !is_scalar;
                (effort, forced || demand.in_memory || saves_work && (!fuse || is_scalar))
            }
        };
        verdicts[value.index()].stored = stored;
        efforts[value.index()] = if stored { LOAD } else { effort };
    }
    verdicts
}

/// The distinct operands whose elements the node reads as data.
fn operands(node: &Node) -> impl Iterator<Item = Value> {
    let count = if matches!(node.op, Op::Gather { .. }) { 1 } else { node.args.len() };
    let is_repeat =
        move |position| count <= 3 && node.args[..position].contains(&node.args[position]);
    (0..count).filter(move |&position| !is_repeat(position)).map(|position| node.args[position])
}

/// How many elements the node has for each of its first operand's.
fn growth(program: &Program, node: &Node) -> f64 {
    volume(program.ty(node.result())) as f64 / volume(program.ty(node.args[0])).max(1) as f64
}

/// Whether a concatenation joins a few slices of one large array, as a roll or a wrapped margin does.
fn is_rearrangement(program: &Program, node: &Node) -> bool {
    let whole = |part: Value| match program.producer(part) {
        Node { op: Op::Layout(Layout::Slice { .. }), args, .. } => args[0],
        _ => part,
    };
    node.args.len() <= 3
        && volume(program.ty(node.result())) >= LEAST_SPLICED
        && node.args.iter().all(|&part| whole(part) == whole(node.args[0]))
}

fn classify(program: &Program, node: &Node, fuse: bool) -> Class {
    match &node.op {
        Op::Source(Source::Constant(literal)) if literal.shape().is_empty() => Class::Free,
        Op::Source(Source::Iota(_)) => Class::Free,
        Op::Elementwise(op) => {
            let dtype = program.ty(node.args[op.arity() - 1]).dtype;
            Class::Computed(scalar::cost(*op, dtype).into(), 1)
        }
        Op::Layout(Layout::Pad { .. }) | Op::Gather { .. } => Class::Computed(2, 1),
        Op::Layout(Layout::Concat(_)) if is_rearrangement(program, node) => Class::Spliced,
        Op::Layout(Layout::Concat(_)) if fuse => Class::Computed(2 * node.args.len() as i64, 1),
        Op::Layout(Layout::Concat(_) | Layout::Overlap { .. }) => Class::Memory,
        Op::Layout(_) | Op::StopGradient => Class::View,
        Op::Reduce { .. } => {
            match volume(program.ty(node.args[0])) / volume(program.ty(node.result())) {
                count @ ..=MOST_INLINE_FOLD => Class::Computed(count, count),
                _ => Class::Memory,
            }
        }
        Op::Source(_)
        | Op::Cumulative { .. }
        | Op::Contract(_)
        | Op::Scatter { .. }
        | Op::Argsort
        | Op::Factor(_)
        | Op::Hartley { .. }
        | Op::Region(_)
        | Op::Check { .. } => Class::Memory,
    }
}

fn demands(program: &Program, verdicts: &[Verdict], here: Level) -> Vec<Demand> {
    let mut demands = vec![Demand::default(); program.value_count()];
    let add = |demands: &mut [Demand], value: Value, more: Demand| {
        let demand = &mut demands[value.index()];
        demand.times += more.times;
        demand.expanded |= more.expanded;
        demand.reshaped |= more.reshaped;
        demand.in_memory |= more.in_memory;
        demand.overwritten |= more.overwritten;
        demand.level = demand.level.max(more.level);
    };
    let once = Demand { times: 1.0, level: here, ..Demand::default() };
    program
        .results()
        .iter()
        .for_each(|&result| add(&mut demands, result, Demand { reshaped: true, ..once }));
    for node in program.nodes().iter().rev() {
        let level = node.results().next().map_or(here, |result| verdicts[result.index()].level);
        let once = Demand { level, ..once };
        let in_memory = Demand { in_memory: true, ..once };
        let through = |demands: &[Demand], growth: f64| {
            let own = demands[node.result().index()];
            let expanded = own.expanded || growth >= 2.0;
            Demand { times: own.times * growth, expanded, overwritten: false, ..own }
        };
        for (position, &arg) in node.args.iter().enumerate() {
            let demand = match &node.op {
                Op::Elementwise(_) if node.args[..position].contains(&arg) => continue,
                // The loop is cut at a pad's edges, so its operand is computed only where it lies.
                Op::Layout(Layout::Pad { .. }) => {
                    Demand { expanded: growth(program, node) > 8.0, ..once }
                }
                Op::Layout(Layout::Concat(_)) => once,
                Op::Layout(Layout::Reshape(_)) => {
                    Demand { reshaped: true, ..through(&demands, 1.0) }
                }
                Op::Layout(_) | Op::StopGradient => through(&demands, growth(program, node)),
                Op::Gather { .. } if position == 0 => {
                    let growth = growth(program, node);
                    Demand { times: growth, expanded: growth >= 2.0, ..once }
                }
                Op::Scatter { .. } if position < 2 => Demand { overwritten: position == 0, ..once },
                Op::Source(_) | Op::Elementwise(_) | Op::Reduce { .. } | Op::Cumulative { .. } => {
                    once
                }
                Op::Region(_) => Demand { overwritten: true, ..in_memory },
                Op::Gather { .. }
                | Op::Scatter { .. }
                | Op::Contract(_)
                | Op::Argsort
                | Op::Factor(_)
                | Op::Hartley { .. }
                | Op::Check { .. } => in_memory,
            };
            add(&mut demands, arg, demand);
        }
    }
    demands
}
