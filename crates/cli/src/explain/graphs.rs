//! Programs and their kernels as diagrams.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use tensure_driver::Home;
use tensure_driver::outline::{Memory, Outline};
use tensure_ir::op::Source;
use tensure_ir::{Node, Op, Program};
use tensure_syntax::write_scalar;

use super::diagram::{Diagram, Vertex};
use super::{names, scaled, work};

/// How many programs of regions are drawn under each graph.
const MOST_REGIONS: usize = 8;

/// Tells the nodes that two programs share: the same op, on operands of the same types. What
/// the operands are is left out, or one change would mark everything after it.
fn likeness(program: &Program, node: &Node) -> u64 {
    let types: Vec<_> = node.args.iter().map(|&arg| program.ty(arg)).collect();
    BuildHasherDefault::<DefaultHasher>::new().hash_one((&node.op, types))
}

/// The program, and then the programs of its regions, each with its caption.
fn levels(program: &Program) -> Vec<(String, &Program)> {
    let (mut levels, mut next) = (vec![(String::new(), program)], 0);
    while let Some(&(_, level)) = levels.get(next) {
        for node in level.nodes() {
            let Op::Region(region) = &node.op else { continue };
            let place = node.location.as_ref().map_or(String::new(), |at| format!(" at {at}"));
            let programs = region.programs();
            for (position, &inner) in programs.iter().enumerate() {
                let part = match programs.len() {
                    1 => "The body".into(),
                    count => format!("Part {} of {count}", position + 1),
                };
                levels.push((format!("{part} of the {}{place}", region.name()), inner));
            }
        }
        next += 1;
    }
    levels
}

/// The diagrams of `program` with their captions, and how many more there would be. A node that
/// `other` lacks gets the class `changed`.
pub(super) fn of_program(
    program: &Program,
    other: &Program,
    changed: &'static str,
) -> (Vec<(String, Diagram)>, usize) {
    let mut shared = HashSet::new();
    for (_, level) in levels(other) {
        shared.extend(level.nodes().iter().map(|node| likeness(level, node)));
    }
    let draw = |(caption, level): (String, &Program)| {
        let class =
            |node: &Node| if shared.contains(&likeness(level, node)) { "op" } else { changed };
        (caption, of_level(level, class))
    };
    let mut levels = levels(program).into_iter();
    (levels.by_ref().take(1 + MOST_REGIONS).map(draw).collect(), levels.len())
}

fn of_level(program: &Program, class: impl Fn(&Node) -> &'static str) -> Diagram {
    let (mut diagram, mut vertices) = (Diagram::default(), vec![0; program.value_count()]);
    for node in program.nodes() {
        let (title, class) = match &node.op {
            Op::Source(Source::Param(position)) => {
                (program.params()[*position].name.to_string(), "data")
            }
            Op::Source(Source::Constant(literal)) => {
                (literal.uniform().map_or("constant".into(), write_scalar), class(node))
            }
            Op::Reduce { monoid, .. } | Op::Cumulative { monoid, .. } => {
                (format!("{} {monoid}", node.op.name()), class(node))
            }
            op => (op.name().into(), class(node)),
        };
        let types: Vec<_> = node.results().map(|value| program.ty(value).to_string()).collect();
        let note = node.location.as_ref().map(ToString::to_string).unwrap_or_default();
        let inputs = node.args.iter().map(|arg| vertices[arg.index()]).collect();
        let vertex = diagram.add(Vertex { title, detail: types.join(" "), note, class, inputs });
        node.results().for_each(|value| vertices[value.index()] = vertex);
    }
    for (position, &value) in program.results().iter().enumerate() {
        let (title, detail) = (format!("result {position}"), program.ty(value).to_string());
        let inputs = vec![vertices[value.index()]];
        diagram.add(Vertex { title, detail, note: String::new(), class: "data", inputs });
    }
    diagram
}

/// Each kernel, joined to those whose memory it reads. Kernels are numbered as in their table.
pub(super) fn of_kernels(outline: &Outline) -> Diagram {
    let data = |memory: &Memory, inputs| Vertex {
        title: memory.name.clone(),
        detail: scaled(memory.bytes as f64, "B"),
        note: String::new(),
        class: "data",
        inputs,
    };
    let (mut diagram, mut results) = (Diagram::default(), vec![]);
    // An argument may have any name, so the name alone does not tell the buffer.
    let key = |memory: &Memory| (matches!(memory.home, Home::Input(_)), memory.name.clone());
    let mut writers = HashMap::new();
    let stages = outline.prologue.iter().map(|stage| (stage, "once"));
    let stages = stages.chain(outline.call.iter().map(|stage| (stage, "kernel")));
    for (number, (stage, class)) in (1..).zip(stages.filter(|(stage, _)| !stage.writes.is_empty()))
    {
        let mut inputs = vec![];
        for memory in &stage.reads {
            if matches!(memory.home, Home::Input(_) | Home::Literal(_)) {
                writers.entry(key(memory)).or_insert_with(|| diagram.add(data(memory, vec![])));
            }
            inputs.extend(writers.get(&key(memory)));
        }
        let (title, note) =
            (format!("{number}. {}", stage.title), format!("writes {}", names(&stage.writes)));
        let vertex = diagram.add(Vertex { title, detail: work(stage), note, class, inputs });
        for memory in &stage.writes {
            writers.insert(key(memory), vertex);
            if let Home::Output(position) = memory.home {
                results.push((position, memory, vertex));
            }
        }
    }
    results.sort_by_key(|&(position, ..)| position);
    for writes in results.chunk_by(|a, b| a.0 == b.0) {
        diagram.add(data(writes[0].1, writes.iter().map(|&(.., vertex)| vertex).collect()));
    }
    diagram
}
