//! Writes a program as text that parses back to it: one binding for each node, and one top-level
//! `region` for each distinct program that a node holds.

use rustc_hash::{FxHashMap, FxHashSet};
use tensure_ir::op::{Elementwise, Layout, Region, Rule, Source, Window};
use tensure_ir::{Builder, Dim, Literal, Node, Obligation, Op, Program, Result, Value, error};

use crate::elaborate::{is_plain_cast, is_plain_elementwise, padded_span};
use crate::number::write_scalar;
use crate::reader::{is_name, quote};
use crate::sizes::{list, write_condition, write_dim, write_symbol, write_type};

/// The `.tsr` text of `program`. Custom derivative rules are traced for it, down to
/// [`Rule::PRINTED_DEPTH`].
pub fn print(program: &Program) -> Result<String> {
    let mut printer = Printer::default();
    let main = printer.definition(program, 0)?;
    Ok(format!("{}(def main {main})\n", printer.text))
}

#[derive(Default)]
struct Printer {
    /// The regions so far, each after those that it uses.
    text: String,
    /// The name of each, by its program and the number of custom rules that it lies within.
    regions: FxHashMap<(Program, usize), String>,
}

/// The name of each value of `program`. Parameters keep theirs, unless one is taken.
fn names(program: &Program) -> Vec<String> {
    let mut taken = FxHashSet::default();
    let mut unique = |mut name: String| {
        let (stem, mut copies) = (name.clone(), taken.len());
        while !taken.insert(name.clone()) {
            name = format!("{stem}.{copies}");
            copies += 1;
        }
        if is_name(&name) { name } else { quote(&name, '|') }
    };
    let params = program.params().iter().map(|param| param.name.to_string());
    let others = (0..program.value_count() - program.params().len()).map(|at| format!("%{at}"));
    params.chain(others).map(&mut unique).collect()
}

/// The obligations that no node would give again, because the node that gave them is gone.
fn orphans(program: &Program) -> Result<Vec<&Obligation>> {
    if program.obligations().is_empty() {
        return Ok(vec![]);
    }
    let mut builder = Builder::new();
    let params = builder.params(program.param_types());
    builder.rewrite(program, &params, |builder, node, args| {
        builder.apply_all(node.op.clone(), args)
    })?;
    let replayed = builder.finish(&[]);
    let derived: FxHashSet<_> = replayed.obligations().iter().map(|each| &each.claim).collect();
    Ok(program.obligations().iter().filter(|each| !derived.contains(&each.claim)).collect())
}

/// Writes ` :name value`, unless the value is the default.
fn option(name: &str, value: usize, default: usize) -> String {
    if value == default { String::new() } else { format!(" :{name} {value}") }
}

fn reverse_flag(reverse: bool) -> &'static str {
    if reverse { " :reverse" } else { "" }
}

/// Writes each item after a space.
fn spaced(items: &[&str]) -> String {
    items.iter().flat_map(|item| [" ", item]).collect()
}

fn tensor(literal: &Literal) -> String {
    let elements = list(literal.elements().map(write_scalar));
    let weight = literal.weight().map(|name| format!(" :weight {}", quote(name, '"')));
    let (dtype, shape) = (literal.dtype(), list(literal.shape()));
    format!("tensor {dtype} {shape} {elements}{}", weight.unwrap_or_default())
}

impl Printer {
    /// The parameters and the body. `rules` counts the custom rules that `program` lies within.
    fn definition(&mut self, program: &Program, rules: usize) -> Result<String> {
        let names = names(program);
        let name = |value: &Value| names[value.index()].as_str();
        let typed = |value: Value| format!("({} {})", name(&value), write_type(program.ty(value)));
        let mut text = list(program.params().iter().map(|param| typed(param.value)));

        let mut bindings = vec![];
        for Obligation { claim, failure, .. } in orphans(program)? {
            bindings.push(format!(
                "(() (assert {} {}))",
                write_condition(claim),
                quote(failure, '"')
            ));
        }
        for node in &program.nodes()[program.params().len()..] {
            let results: Vec<_> = node.results().map(|value| name(&value)).collect();
            let pattern = if let [only] = results[..] { only.into() } else { list(results) };
            let args: Vec<_> = node.args.iter().map(name).collect();
            bindings.push(format!("({pattern} ({}))", self.node(program, node, &args, rules)?));
        }

        let mut indent = String::from("\n  ");
        if !program.requires().is_empty() {
            let conditions: Vec<_> = program.requires().iter().map(write_condition).collect();
            text += &format!("{indent}(requires {}", conditions.join(" "));
            indent += "  ";
        }
        if !bindings.is_empty() {
            text += &format!("{indent}(let ({})", bindings.join(&format!("{indent}      ")));
            indent += "  ";
        }
        text += &indent;
        text += &match program.results() {
            [only] => name(only).into(),
            several => list(["tuple"].into_iter().chain(several.iter().map(name))),
        };
        Ok(text + &")".repeat(indent.len() / 2 - 1))
    }

    /// The form of `node`, without its outer parentheses.
    fn node(
        &mut self,
        program: &Program,
        node: &Node,
        args: &[&str],
        rules: usize,
    ) -> Result<String> {
        let (name, all) = (node.op.name(), spaced(args));
        let pairs = |pairs: &[(usize, usize)]| list(pairs.iter().map(|(a, b)| list([a, b])));
        Ok(match &node.op {
            Op::Source(Source::Param(_)) => {
                return Err(error!(Internal, "a parameter is out of place"));
            }
            Op::Source(Source::Constant(literal)) => tensor(literal),
            Op::Source(Source::Iota(dim) | Source::Size(dim)) => {
                format!("{name} {}", write_dim(dim))
            }
            Op::Elementwise(Elementwise::Cast(to))
                if !is_plain_cast(program.ty(node.args[0]).dtype, *to) =>
            {
                format!("primitive {name}{all} {to}")
            }
            Op::Elementwise(Elementwise::Cast(to) | Elementwise::Bitcast(to)) => {
                format!("{name}{all} {to}")
            }
            Op::Elementwise(op) => {
                let types: Vec<_> = node.args.iter().map(|&arg| program.ty(arg)).collect();
                let prefix = if is_plain_elementwise(*op, &types) { "" } else { "primitive " };
                format!("{prefix}{name}{all}")
            }
            Op::Layout(layout) => self::layout(layout, &program.ty(node.args[0]).shape, &all),
            Op::Reduce { monoid, axes } => format!("reduce {monoid}{all} {}", list(axes)),
            Op::Cumulative { monoid, axis, reverse } => {
                format!("cumulative {monoid}{all} {axis}{}", reverse_flag(*reverse))
            }
            Op::Contract(contract) => {
                let batch = (!contract.batch.is_empty())
                    .then(|| format!(" :batch {}", pairs(&contract.batch)));
                format!("contract{all} {}{}", pairs(&contract.summed), batch.unwrap_or_default())
            }
            Op::Gather { batch } => format!("gather{all}{}", option("batch", *batch, 0)),
            Op::Scatter { batch, combine } => {
                let combine =
                    combine.map(|monoid| format!(" :combine {monoid}")).unwrap_or_default();
                format!("scatter{all}{}{combine}", option("batch", *batch, 0))
            }
            Op::Argsort | Op::Factor(_) | Op::StopGradient => format!("{name}{all}"),
            Op::Hartley { axes } => format!("hartley{all} {}", list(axes)),
            Op::Region(region) => self.region(region, args, rules)?,
            Op::Check { code, message } => {
                format!("check {} {code} {}{}", args[0], quote(message, '"'), spaced(&args[1..]))
            }
        })
    }

    /// `program` as a function whose leading parameters are bound to `captures`.
    fn function(&mut self, program: &Program, captures: &[&str], rules: usize) -> Result<String> {
        let key = (program.clone(), rules);
        if !self.regions.contains_key(&key) {
            let definition = self.definition(program, rules)?;
            let name = format!("@{}", self.regions.len());
            self.text += &format!("(region {name} {definition})\n\n");
            self.regions.insert(key.clone(), name);
        }
        let name = &self.regions[&key];
        Ok(if captures.is_empty() {
            name.clone()
        } else {
            format!("(partial {name}{})", spaced(captures))
        })
    }

    fn region(&mut self, region: &Region, args: &[&str], rules: usize) -> Result<String> {
        Ok(match region {
            Region::Scan(scan) => {
                let (captures, rest) = args.split_at(scan.captures);
                let (carries, inputs) = rest.split_at(scan.carries);
                let body = self.function(&scan.body, captures, rules)?;
                let (length, reverse) = (write_dim(&scan.length), reverse_flag(scan.reverse));
                format!("scan {body} {} {} :length {length}{reverse}", list(carries), list(inputs))
            }
            Region::While { test, body } => {
                let (captures, carries) = args.split_at(args.len() - body.results().len());
                let test = self.function(test, captures, rules)?;
                format!("while {test} {}{}", self.function(body, captures, rules)?, spaced(carries))
            }
            Region::Switch(branches) => {
                let branches = branches.iter().map(|branch| self.function(branch, &[], rules));
                let branches = list(branches.collect::<Result<Vec<_>>>()?);
                format!("switch {} {branches}{}", args[0], spaced(&args[1..]))
            }
            Region::Checkpoint(body) => {
                format!("(checkpoint {}){}", self.function(body, &[], rules)?, spaced(args))
            }
            Region::Custom { body, captures, rule } => {
                let (captures, operands) = args.split_at(*captures);
                let body = self.function(body, captures, rules)?;
                let derivative = match (rules < Rule::PRINTED_DEPTH).then(|| rule.program()) {
                    Some(Ok(program)) => self.function(program, captures, rules + 1)?,
                    Some(Err(_)) | None => "omitted".into(),
                };
                format!("(custom_{} {body} {derivative}){}", rule.kind(), spaced(operands))
            }
            Region::Bind { symbol, body } => {
                let body = self.function(body, &[], rules)?;
                format!("bind {} {} {body}{}", write_symbol(symbol), args[0], spaced(&args[1..]))
            }
        })
    }
}

/// The form of a layout op on `args`, the first of which has shape `from`.
fn layout(layout: &Layout, from: &[Dim], args: &str) -> String {
    let shape = |shape: &[Dim]| list(shape.iter().map(write_dim));
    let steps = |window: &Window| {
        option("stride", window.stride, 1) + &option("dilation", window.dilation, 1)
    };
    match layout {
        Layout::Broadcast { shape: to, axes } => {
            format!("broadcast{args} {} :axes {}", shape(to), list(axes))
        }
        Layout::Reshape(to) => format!("reshape{args} {}", shape(to)),
        Layout::Transpose(permutation) => format!("transpose{args} {}", list(permutation)),
        Layout::Reverse(axis) => format!("reverse{args} {axis}"),
        Layout::Slice { axis, start, length, step } => {
            let ends = [start.clone(), start + length * *step];
            let would_wrap = ends.iter().any(|end| end.as_constant().is_some_and(i64::is_negative));
            let prefix = if would_wrap { "primitive " } else { "" };
            let [start, stop] = ends.each_ref().map(write_dim);
            format!("{prefix}slice{args} {axis} {start} {stop}{}", option("step", *step, 1))
        }
        Layout::Pad { axis, start, length, step } => {
            let after = write_dim(&(length - start - padded_span(&from[*axis], *step)));
            format!("pad{args} {axis} {} {after}{}", write_dim(start), option("step", *step, 1))
        }
        Layout::Concat(axis) => format!("concat {axis}{args}"),
        Layout::Windows { window, count, size } => {
            let (size, count) = (write_dim(size), write_dim(count));
            format!("windows{args} {} {size} :count {count}{}", window.axis, steps(window))
        }
        Layout::Overlap { window, length } => {
            format!("overlap{args} {} {}{}", window.axis, write_dim(length), steps(window))
        }
    }
}
