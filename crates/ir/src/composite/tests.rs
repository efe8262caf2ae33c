//! Properties of the whole catalogue, and the manual's tables of dtypes.

use std::fmt::Write;

use super::{Arg, call, names, parameters, result_type};
use crate::op::{Binary, Compare, Contract, Elementwise, Factor, Monoid, Unary};
use crate::{Builder, Code, DType, Dim, Op, Type};

/// Arguments of every kind, sensible and absurd.
fn pool(builder: &mut Builder) -> Vec<Arg> {
    let n = Dim::symbol("n");
    let shapes: [&[usize]; 8] = [&[], &[0], &[1], &[2], &[3], &[3, 3], &[2, 0], &[2, 3, 3]];
    let types = [DType::F32, DType::I64, DType::Bool, DType::U32]
        .into_iter()
        .flat_map(|dtype| shapes.map(|shape| Type::concrete(dtype, shape)))
        .chain([1, 2].map(|rank| Type::new(DType::BF16, vec![n.clone(); rank])));
    let mut pool: Vec<Arg> = builder.params(types).into_iter().map(Arg::from).collect();
    let integers = [0, 1, 1, 2, 2, 3, -1, -1, -2, 1 << 40, i64::MIN.into(), i128::MAX];
    pool.extend(integers.map(Arg::Int));
    pool.extend([0.5, -0.0, 1e300, f64::NAN].map(Arg::Float));
    pool.extend(["ij,j", "...ii", "same", "reflect", "linear_ramp", "wrap", "é..."].map(Arg::from));
    pool.extend([DType::U8, DType::F8E4M3FN, DType::Bool].map(Arg::DType));
    pool.extend([Arg::Bool(true), Arg::Ellipsis, Arg::Dim(&n - 2), Arg::Dim(n)]);
    pool.extend(std::iter::repeat_n(Arg::None, 16));
    pool
}

#[test]
fn no_arguments_cause_a_panic_or_an_internal_error() {
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    let trials = std::env::var("TENSURE_CALLS").map_or(200, |count| count.parse().unwrap());
    for name in names() {
        let mut builder = Builder::new();
        let pool = pool(&mut builder);
        let most = parameters(name).unwrap().len() + 1;
        let mut accepted = vec![Arg::None; most];
        for _ in 0..trials {
            // A call that was accepted is changed a little, to get past the first checks.
            let mut args = accepted.clone();
            args.resize(1 + below(most), Arg::None);
            for _ in 0..=below(most) {
                let items = [(); 3].map(|()| pool[below(pool.len())].clone());
                let position = below(args.len());
                args[position] = match below(8) {
                    0 | 1 => Arg::List(items[..below(4)].into()),
                    2 if below(3) == 0 => Arg::Slice(Box::new(items)),
                    _ => items[0].clone(),
                };
            }
            let attempt = std::panic::AssertUnwindSafe(|| call(&mut builder, name, &args));
            match std::panic::catch_unwind(attempt) {
                Ok(Ok(_)) => accepted = args,
                Ok(Err(error)) => assert_ne!(error.code(), Code::Internal, "{error}"),
                Err(_) => panic!("{name} panics on {args:?}"),
            }
        }
    }
}

#[test]
fn logspace_gives_each_base_its_own_samples() {
    let mut builder = Builder::new();
    let base = builder.param("base", Type::concrete(DType::F64, &[3]));
    for (num, axis, shape) in [(3, 0, [3, 3]), (4, 0, [4, 3]), (4, -1, [3, 4])] {
        let (ends, rest) = ([0, 2, num].map(Arg::from), [base.into(), Arg::None, axis.into()]);
        let args = [&ends[..], &[Arg::Bool(true)], &rest].concat();
        let samples = call(&mut builder, "logspace", &args).unwrap()[0].value;
        assert_eq!(*builder.ty(samples), Type::concrete(DType::F64, &shape));
    }
}

/// A Markdown table with a column for each dtype. Equal rows are merged.
fn table(corner: &str, rows: impl IntoIterator<Item = (String, Vec<String>)>) -> String {
    let mut merged: Vec<(String, Vec<String>)> = vec![];
    for (name, cells) in rows {
        match merged.iter_mut().find(|row| row.1 == cells) {
            Some(row) => write!(row.0, " `{name}`").unwrap(),
            None => merged.push((format!("`{name}`"), cells)),
        }
    }
    let header: Vec<_> = DType::ALL.iter().map(|dtype| dtype.name()).collect();
    let mut text =
        format!("| {corner} | {} |\n|{}\n", header.join(" | "), "---|".repeat(header.len() + 1));
    merged
        .iter()
        .for_each(|(name, cells)| writeln!(text, "| {name} | {} |", cells.join(" | ")).unwrap());
    text
}

fn row(name: impl ToString, cell: impl Fn(DType) -> Option<String>) -> (String, Vec<String>) {
    (name.to_string(), DType::ALL.iter().map(|&dtype| cell(dtype).unwrap_or_default()).collect())
}

/// What the typing rules, and so the `admits` table, accept.
fn primitives() -> String {
    let unary = Unary::ALL.iter().map(|&op| Elementwise::Unary(op));
    let binary = Binary::ALL.iter().map(|&op| Elementwise::Binary(op));
    let compare = Compare::ALL.iter().map(|&op| Elementwise::Compare(op));
    let elementwise = unary.chain(binary).chain(compare).map(Op::Elementwise);
    let folds = Monoid::ALL
        .iter()
        .map(|&monoid| (format!("reduce {monoid}"), Op::Reduce { monoid, axes: vec![0] }));
    let product = Op::Contract(Contract { batch: vec![], summed: vec![(1, 0)] });
    let others = [product, Op::Argsort, Op::Hartley { axes: vec![0] }];
    let ops = elementwise.chain(others).chain(Factor::ALL.iter().map(|&factor| Op::Factor(factor)));
    let admitted = |(name, op): (String, Op)| {
        row(name, |dtype| {
            let mut builder = Builder::new();
            let x = builder.param("x", Type::concrete(dtype, &[2, 2]));
            let mut applies = |args: &[_]| builder.apply_all(op.clone(), args).is_ok();
            (applies(&[x]) || applies(&[x, x])).then(|| "✓".into())
        })
    };
    table("Op", ops.map(|op| (op.name().into(), op)).chain(folds).map(admitted))
}

fn functions() -> String {
    let names = "add multiply maximum abs floor max matmul subtract negative sign floor_divide \
        remainder power square divide mean var solve exp hypot gelu softmax sum prod cumsum \
        bitwise_and invert left_shift less any argmax fht";
    let results = |name: &str| {
        row(name, |dtype| {
            let mut builder = Builder::new();
            let x = Arg::from(builder.param("x", Type::concrete(dtype, &[2, 2])));
            let results = call(&mut builder, name, std::slice::from_ref(&x));
            let results = results.or_else(|_| call(&mut builder, name, &[x.clone(), x])).ok()?;
            let result = builder.dtype(results[0].value);
            Some(if result == dtype { "=".into() } else { result.to_string() })
        })
    };
    table("Function", names.split_whitespace().map(results))
}

fn promotions() -> String {
    let strong = DType::ALL.iter().map(|&dtype| (dtype.name(), (dtype, false)));
    let weak = [("1", (DType::I64, true)), ("1.0", (DType::F64, true))];
    let joined = |(name, first)| {
        row(name, |dtype| Some(result_type([first, (dtype, false)])?.0.to_string()))
    };
    table("With", strong.chain(weak).map(joined))
}

#[test]
fn the_manual_has_the_current_tables_of_dtypes() {
    let manual = include_str!("../../../../docs/dtypes.md");
    let stale: Vec<_> = [promotions(), functions(), primitives()]
        .into_iter()
        .filter(|table| !manual.contains(table))
        .collect();
    assert!(stale.is_empty(), "docs/dtypes.md should have:\n\n{}", stale.join("\n"));
}
