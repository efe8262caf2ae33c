//! Makes programs out of other programs and their parts.

use std::collections::BTreeSet;

use tensure_ir::op::{Region, Source};
use tensure_ir::{Builder, Dim, Node, Op, Program, Result, Symbol, Type, Value, error};

/// A builder for a program made from `program`, with the same parameters to begin with.
pub(crate) fn successor(program: &Program) -> (Builder, Vec<Value>) {
    let mut b = Builder::new();
    b.inherit(program);
    let args = b.params_of(program, Type::clone);
    (b, args)
}

/// An empty builder for a region that `outer` is about to apply.
pub(crate) fn nested(outer: &Builder) -> Builder {
    let mut b = Builder::new();
    b.locate(outer.location().cloned());
    b
}

/// The program that `body` builds on parameters of `types`, for a region of `outer`.
pub(crate) fn trace(
    outer: &Builder,
    types: impl IntoIterator<Item = Type>,
    body: impl FnOnce(&mut Builder, &[Value]) -> Result<Vec<Value>>,
) -> Result<Program> {
    let mut b = nested(outer);
    let params = b.params(types);
    let results = body(&mut b, &params)?;
    Ok(b.finish(&results))
}

/// Builds the `outputs` of `program` in `b`, from values given for some of its own. Of the nodes
/// that can fail, those that `is_root` accepts are built as well.
pub(crate) fn copy(
    b: &mut Builder,
    program: &Program,
    given: impl IntoIterator<Item = (Value, Value)>,
    outputs: &[Value],
    is_root: impl Fn(&Node) -> bool,
) -> Result<Vec<Value>> {
    let mut built = vec![None; program.value_count()];
    given.into_iter().for_each(|(old, new)| built[old.index()] = Some(new));
    let mut missing = vec![false; built.len()];
    outputs.iter().for_each(|value| missing[value.index()] = built[value.index()].is_none());
    let mut nodes = vec![];
    for node in program.nodes()[program.params().len()..].iter().rev() {
        if node.results().any(|value| missing[value.index()]) || node.op.can_fail() && is_root(node)
        {
            node.args.iter().for_each(|arg| missing[arg.index()] = built[arg.index()].is_none());
            nodes.push(node);
        }
    }
    for node in nodes.into_iter().rev() {
        let args = look_up(&built, &node.args)?;
        let results = located(b, node, |b| b.apply_all(node.op.clone(), &args))?;
        for (old, new) in node.results().zip(results) {
            built[old.index()].get_or_insert(new);
        }
    }
    look_up(&built, outputs)
}

/// The part of `program` that leads from `inputs` to `outputs`; `is_root` is as in [`copy`].
pub(crate) fn extract(
    program: &Program,
    inputs: &[Value],
    outputs: &[Value],
    is_root: impl Fn(&Node) -> bool,
) -> Result<Program> {
    let mut b = Builder::new();
    b.inherit(program);
    let params = b.params(inputs.iter().map(|&value| program.ty(value).clone()));
    let results = copy(&mut b, program, inputs.iter().copied().zip(params), outputs, is_root)?;
    Ok(b.finish(&results))
}

/// What `table` holds for each of `values`.
pub(crate) fn look_up(table: &[Option<Value>], values: &[Value]) -> Result<Vec<Value>> {
    let entry = |value: &Value| {
        table[value.index()].ok_or_else(|| error!(Internal, "a transform lost a value it needs"))
    };
    values.iter().map(entry).collect()
}

/// Runs `build` at the location of `node`.
pub(crate) fn located<T>(
    b: &mut Builder,
    node: &Node,
    build: impl FnOnce(&mut Builder) -> Result<T>,
) -> Result<T> {
    let outer = b.location().cloned();
    b.locate(node.location.clone().or_else(|| outer.clone()));
    let outcome = build(b).map_err(|error| error.at(b.location()));
    b.locate(outer);
    outcome
}

pub(crate) fn param_values(program: &Program) -> Vec<Value> {
    program.params().iter().map(|param| param.value).collect()
}

pub(crate) fn types_of(b: &Builder, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| b.ty(value).clone()).collect()
}

/// The items whose flag is `wanted`.
pub(crate) fn flagged<T: Clone>(items: &[T], flags: &[bool], wanted: bool) -> Vec<T> {
    items.iter().zip(flags).filter(|pair| *pair.1 == wanted).map(|pair| pair.0.clone()).collect()
}

/// `ty` with a new leading axis.
pub(crate) fn stacked(ty: &Type, length: &Dim) -> Type {
    Type::new(ty.dtype, [std::slice::from_ref(length), &ty.shape].concat())
}

/// The symbols in the types of `program`, and those bound within it.
pub(crate) fn collect_symbols(program: &Program, symbols: &mut BTreeSet<Symbol>) {
    for node in program.nodes() {
        let dims = node.results().flat_map(|value| &program.ty(value).shape);
        dims.for_each(|dim| dim.collect_symbols(symbols));
        if let Op::Source(Source::Size(dim)) = &node.op {
            dim.collect_symbols(symbols);
        }
        if let Op::Region(region) = &node.op {
            region.programs().into_iter().for_each(|inner| collect_symbols(inner, symbols));
            if let Region::Bind { symbol, .. } = region {
                symbols.insert(symbol.clone());
            }
        }
    }
}

/// A name for a trip count that is none of `taken`.
pub(crate) fn fresh_symbol(taken: &BTreeSet<Symbol>) -> Symbol {
    let mut candidates = (0..=taken.len()).map(|number| Symbol::from(format!("trips{number}")));
    candidates.find(|name| !taken.contains(name)).expect("there are more candidates than names")
}

/// An estimate of the bytes in a tensor, for choosing between equal programs.
pub(crate) fn footprint(ty: &Type) -> u64 {
    ty.shape.iter().map(typical).fold(ty.dtype.bytes() as u64, u64::saturating_mul)
}

/// Whether `whole` is large, and so much more than `part` that a loop must not touch all of it.
pub(crate) fn is_small_part(part: &Type, whole: &Type) -> bool {
    typical(&whole.volume()) >= 256 && footprint(whole) / 16 >= footprint(part)
}

/// The size of an axis, with every symbol taken to be fairly large.
pub(crate) fn typical(dim: &Dim) -> u64 {
    let mut symbols = BTreeSet::new();
    dim.collect_symbols(&mut symbols);
    let sizes = symbols.into_iter().map(|symbol| (symbol, Dim::from(1024))).collect();
    dim.substitute(&sizes).as_usize().map_or(0, |size| size as u64)
}
