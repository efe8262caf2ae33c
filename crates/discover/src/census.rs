//! Counts the patterns of ops in a corpus: every connected set of a few nodes, read as the left
//! side of a law.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tensure_ir::{Kind, Node, Op, Program, Result, Value};
use tensure_laws::Arithmetic;
use tensure_laws::parts::Family;
use tensure_syntax::write_scalar;

use crate::pattern::{Pattern, distinct};
use crate::site::Site;
use crate::terrain::{Level, Terrain};

/// Broadcasts are not counted among a pattern's ops, but it has at most so many.
const MOST_BROADCASTS: usize = 2;
/// The most ops, variables and numbers in a pattern, repeats included.
const MOST_PARTS: usize = 16;
/// The most sites of one pattern at which right sides are sought, and that are looked at for that.
const MOST_SITES: usize = 4;
const MOST_LOOKED_AT: usize = 48;

/// A pattern, with sites that differ in more than their sizes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub pattern: Pattern,
    /// What each variable ranges over, in the order in which they first occur.
    pub domains: Vec<Domain>,
    pub sites: Vec<Site>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Domain {
    Float,
    Integer,
    Bool,
}

/// One occurrence of a pattern.
struct Cut {
    level: usize,
    /// Its nodes, from the root down.
    nodes: Vec<Value>,
}

pub(crate) struct Row {
    pub pattern: Pattern,
    pub domains: Vec<Domain>,
    /// Patterns are settled in this order: the small first, and of those the general.
    pub wave: (usize, bool),
    cuts: Vec<Cut>,
}

/// The patterns by wave, and within a wave the most frequent first.
pub(crate) struct Census<'t> {
    terrain: &'t Terrain,
    pub rows: Vec<Row>,
    /// By level and root, the occurrences of the patterns that some true law rewrites.
    settled: FxHashMap<(usize, Value), Vec<Settled>>,
}

/// An occurrence that a law rewrites, and that law's arithmetic.
type Settled = (Vec<Value>, Arithmetic);

impl<'t> Census<'t> {
    /// Counts the patterns of up to `ops` ops.
    pub fn new(terrain: &'t Terrain, ops: usize) -> Self {
        let mut rows: FxHashMap<_, Row> = FxHashMap::default();
        for (position, level) in terrain.levels.iter().enumerate() {
            for nodes in level.roots().flat_map(|root| cuts(level, root, ops)) {
                let readings = [false, true].map(|numbers| read(level, &nodes, numbers));
                for (numbers, reading) in distinct(readings).into_iter().enumerate() {
                    let Some((pattern, domains)) = reading else { continue };
                    let wave = (nodes.len(), numbers == 1);
                    let row = rows.entry((pattern.clone(), domains.clone()));
                    let row = row.or_insert(Row { pattern, domains, wave, cuts: vec![] });
                    row.cuts.push(Cut { level: position, nodes: nodes.clone() });
                }
            }
        }
        let mut rows: Vec<_> = rows.into_values().collect();
        rows.sort_by(|a, b| (&a.pattern, &a.domains).cmp(&(&b.pattern, &b.domains)));
        rows.sort_by_key(|row| (row.wave, Reverse(row.cuts.len())));
        Self { terrain, rows, settled: FxHashMap::default() }
    }

    /// The patterns of several ops, each with how often it occurs, the most frequent first.
    pub fn most_frequent(&self) -> Vec<(&Pattern, usize)> {
        let several = self.rows.iter().filter(|row| row.wave.0 > 1);
        let mut counts: Vec<_> = several.map(|row| (&row.pattern, row.cuts.len())).collect();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        counts
    }

    /// Notes that a true law rewrites the pattern of this row.
    pub fn settle(&mut self, row: usize, arithmetic: Arithmetic) {
        for Cut { level, nodes } in &self.rows[row].cuts {
            self.settled.entry((*level, nodes[0])).or_default().push((nodes.clone(), arithmetic));
        }
    }

    /// Whether the row's pattern is more than one that is settled, with other ops around it.
    pub fn is_open(&self, row: usize) -> bool {
        self.rows[row].cuts.iter().any(|Cut { level, nodes }| {
            let inner = nodes.iter().filter_map(|&node| self.settled.get(&(*level, node)));
            !inner.flatten().any(|(inner, arithmetic)| {
                // What is true of all terms over the reals may be exact for one number.
                let is_sharper = *arithmetic == Arithmetic::Real && inner.len() == nodes.len();
                !is_sharper && inner.iter().all(|node| nodes.contains(node))
            })
        })
    }

    pub fn subject(&self, row: usize) -> Result<Subject> {
        let (Row { pattern, domains, cuts, .. }, mut seen) =
            (&self.rows[row], FxHashSet::default());
        let mut sites = vec![];
        for Cut { level, nodes } in cuts.iter().step_by(cuts.len().div_ceil(MOST_LOOKED_AT)) {
            let site = self.terrain.levels[*level].excerpt(nodes[0], nodes)?;
            if seen.insert((outline(&site.program), site.constants.clone())) {
                sites.push(site);
            }
        }
        // A law gains most where nothing else needs the terms that it replaces.
        sites.sort_by_key(|site| site.program.results().len());
        sites.truncate(MOST_SITES);
        Ok(Subject { pattern: pattern.clone(), domains: domains.clone(), sites })
    }
}

/// A program without its sizes and numbers.
fn outline(program: &Program) -> String {
    let of_node = |node: &Node| {
        let ty = program.ty(node.result());
        let op = format!("{:?}", node.op);
        let axes = match &node.op {
            Op::Source(_) => "",
            _ => op.rsplit_once("axes").map_or(&*op, |(_, axes)| axes),
        };
        format!("{} {axes} {} {} {:?};", node.op.name(), ty.dtype, ty.rank(), node.args)
    };
    program.nodes().iter().map(of_node).chain([format!("{:?}", program.results())]).collect()
}

/// The connected sets of nodes that end in `root`.
fn cuts(level: &Level, root: Value, ops: usize) -> Vec<Vec<Value>> {
    let family = |value| Family::of(level.op(value)).filter(|_| level.operands(value).len() <= 3);
    let mut found = if family(root).is_some() { vec![vec![root]] } else { vec![] };
    let (mut seen, mut next) = (FxHashSet::default(), 0);
    while let Some(nodes) = found.get(next).cloned() {
        next += 1;
        for &operand in nodes.iter().flat_map(|&node| level.operands(node)) {
            let Some(kind) = family(operand).filter(|_| !nodes.contains(&operand)) else {
                continue;
            };
            let mut larger = [&nodes[..], &[operand]].concat();
            larger.sort_unstable_by(|a, b| b.cmp(a));
            let repeats =
                larger.iter().filter(|&&node| family(node) == Some(Family::Broadcast)).count();
            if (kind == Family::Broadcast || !level.is_constant(operand))
                && repeats <= MOST_BROADCASTS
                && larger.len() - repeats <= ops
                && seen.insert(larger.clone())
            {
                found.push(larger);
            }
        }
    }
    found
}

/// The pattern of these nodes, in which a tensor of one number is that number if `numbers`.
fn read(level: &Level, nodes: &[Value], numbers: bool) -> Option<(Pattern, Vec<Domain>)> {
    let mut reader = Reader { level, nodes, numbers, variables: vec![], ops: vec![], parts: 0 };
    let mut pattern = reader.pattern(nodes[0])?;
    reader.name_ops(&mut pattern);
    let domain = |&variable: &Value| match level.program.ty(variable).dtype.kind() {
        Kind::Float => Domain::Float,
        Kind::Signed | Kind::Unsigned => Domain::Integer,
        Kind::Bool => Domain::Bool,
    };
    Some((pattern, reader.variables.iter().map(domain).collect()))
}

struct Reader<'a> {
    level: &'a Level,
    nodes: &'a [Value],
    numbers: bool,
    variables: Vec<Value>,
    /// The op at each place in the pattern, from the root down.
    ops: Vec<Value>,
    parts: usize,
}

impl Reader<'_> {
    fn number(&self, value: Value) -> Option<Pattern> {
        let number =
            self.level.number(value).filter(|_| self.numbers && !self.nodes.contains(&value))?;
        let text = write_scalar(number);
        Some(text.parse().map_or(Pattern::Word(text), Pattern::number))
    }

    /// Orders the operands of a commutative op: ops, then variables, then numbers.
    fn rank(&self, value: Value) -> (bool, String) {
        if !self.nodes.contains(&value) {
            return (true, self.number(value).map_or(String::new(), |number| number.to_string()));
        }
        let mut operands: Vec<_> =
            self.level.operands(value).iter().map(|&arg| self.rank(arg)).collect();
        operands.sort();
        (false, format!("{}{operands:?}", self.level.op(value).name()))
    }

    fn pattern(&mut self, value: Value) -> Option<Pattern> {
        self.parts += 1;
        if self.parts > MOST_PARTS {
            return None;
        } else if !self.nodes.contains(&value) {
            return Some(self.number(value).unwrap_or_else(|| self.variable(value)));
        }
        let family = Family::of(self.level.op(value))?;
        let mut operands = self.level.operands(value).to_vec();
        // A number stands for a whole tensor of it already.
        if family == Family::Broadcast && self.number(operands[0]).is_some() {
            return None;
        }
        if family.commutes() {
            operands.sort_by_cached_key(|&operand| self.rank(operand));
        }
        self.ops.push(value);
        let operands = operands.into_iter().map(|operand| self.pattern(operand));
        Some(Pattern::op(family.name(), operands.collect::<Option<Vec<_>>>()?))
    }

    fn variable(&mut self, value: Value) -> Pattern {
        if !self.variables.contains(&value) {
            self.variables.push(value);
        }
        let position = self.variables.iter().take_while(|&&each| each != value).count();
        Pattern::Variable("xyzwvutsrqponmlk"[position..=position].into())
    }

    /// Numbers the ops that have attributes and are not alone in their family. Ops that are
    /// alike get one number, which makes the law ask for that.
    fn name_ops(&self, pattern: &mut Pattern) {
        let op = |value| self.level.op(value);
        let alike = |a: Value, b: Value| {
            let is_nested =
                self.level.operands(a).contains(&b) || self.level.operands(b).contains(&a);
            let undoes = matches!(Family::of(op(a)), Some(Family::Reverse | Family::Hartley));
            op(a) == op(b) && (!is_nested || undoes)
        };
        let mut heads = self.ops.iter().map(|&value| {
            let family = Family::of(op(value))?;
            let kin: Vec<_> =
                self.ops.iter().copied().filter(|&each| family.contains(op(each))).collect();
            let first = |value| kin.iter().copied().find(|&each| alike(each, value));
            let is_named = match family {
                Family::Scalar(_) | Family::Contract | Family::Broadcast | Family::Transpose => {
                    false
                }
                Family::Reduce(_) => kin.iter().filter(|&&each| alike(each, value)).count() > 1,
                _ => kin.len() > 1,
            };
            let kinds = distinct(kin.iter().map(|&each| first(each)));
            let number =
                kinds.iter().position(|&kind| kind == first(value)).filter(|_| is_named)?;
            Some(format!("{}{}", family.name(), number + 1))
        });
        let mut pending = vec![pattern];
        while let Some(part) = pending.pop() {
            if let Pattern::Op(head, operands) = part {
                if let Some(name) = heads.next().flatten() {
                    *head = name;
                }
                pending.extend(operands.iter_mut().rev());
            }
        }
    }
}
