//! Times [`optimize`], its check included, on graphs of several kinds and growing size. It fails
//! if 10,000 nodes take a second, or if the time for each node grows with the graph.
//!
//! `cargo run --release -p tensure-search --example optimize_time [MOST_NODES]`

use std::process::ExitCode;
use std::time::Instant;

use tensure_ir::op::{Contract, Unary};
use tensure_ir::{Builder, DType, Op, Program, Result, Sizes, Type, Value};
use tensure_laws::{Library, Policy};
use tensure_search::{Settings, optimize};

/// Makes the next state, a vector, from the last one and three matrices.
type Step = fn(&mut Builder, Value, [Value; 3]) -> Result<Value>;

fn times(b: &mut Builder, x: Value, y: Value) -> Result<Value> {
    let summed = vec![(b.rank(x) - 1, 0)];
    b.apply(Op::Contract(Contract { batch: vec![], summed }), &[x, y])
}

const KINDS: [(&str, Step); 6] = [
    ("elementwise", |b, x, _| {
        let square = b.mul(x, x)?;
        b.add(square, x).and_then(|sum| b.unary(Unary::Sin, sum))
    }),
    ("identities", |b, x, _| {
        let one = b.full_like(x, 1.0)?;
        let same = b.mul(x, one).and_then(|x| b.unary(Unary::Neg, x))?;
        b.unary(Unary::Neg, same).and_then(|x| b.unary(Unary::Sin, x))
    }),
    ("one chain", |b, x, [w, ..]| times(b, x, w)),
    ("many chains", |b, x, [u, v, _]| {
        let rows = b.broadcast(x, &b.shape(u), &[1])?;
        let matrix = b.add(rows, u).and_then(|matrix| times(b, matrix, v))?;
        times(b, matrix, x).and_then(|x| b.unary(Unary::Tanh, x))
    }),
    ("shared chain", |b, x, [w, ..]| {
        let next = times(b, x, w)?;
        b.mul(next, x)
    }),
    ("sums", |b, x, [u, v, w]| {
        let matrix = b.broadcast(x, &b.shape(u), &[1]).and_then(|rows| b.add(rows, u))?;
        let (first, second) = (times(b, matrix, v)?, times(b, matrix, w)?);
        let sum = b.add(first, second).and_then(|sum| b.unary(Unary::Tanh, sum))?;
        times(b, sum, x)
    }),
];

fn graph(step: Step, nodes: usize) -> Result<Program> {
    let mut b = Builder::new();
    let mut x = b.param("x", Type::concrete(DType::F32, &[64]));
    let matrices = ["u", "v", "w"].map(|name| b.param(name, Type::concrete(DType::F32, &[64, 64])));
    while b.node_count() < nodes {
        x = step(&mut b, x, matrices)?;
    }
    Ok(b.finish(&[x]))
}

fn main() -> Result<ExitCode> {
    let most = std::env::args().nth(1).and_then(|count| count.parse().ok()).unwrap_or(100_000);
    let library = Library::shipped().clone();
    let settings = Settings { policy: Policy::default(), library, sizes: Sizes::new() };
    let mut is_met = true;
    println!("{:<14}{:>8}{:>10}{:>12}{:>10}", "graph", "nodes", "ms", "µs a node", "saving");
    for (name, step) in KINDS {
        let mut last = f64::INFINITY;
        for nodes in [1000, 10_000, 100_000].into_iter().filter(|&nodes| nodes <= most) {
            let source = graph(step, nodes)?;
            let start = Instant::now();
            let result = optimize(&source, &settings)?;
            let ms = start.elapsed().as_secs_f64() * 1e3;
            let (each, saving) =
                (ms * 1e3 / nodes as f64, result.before.flops / result.after.flops);
            println!("{name:<14}{nodes:>8}{ms:>10.1}{each:>12.1}{saving:>10.2}");
            // Larger graphs fall out of the caches, which costs up to a few times.
            is_met &= each < 3.0 * last && (nodes > 10_000 || ms < 1e3);
            last = each;
        }
    }
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
