//! Times [`Code::compile`] on kernels of three shapes and growing size.
//!
//! `cargo run --release -p tensure-codegen --example compile_time`

use std::time::Instant;

use tensure_codegen::{Code, Isa};
use tensure_ir::Result;
use tensure_lower::kernel::{Address, BinaryOp, Builder, Expr, Lane, Span, Structure, Ty, Var};

/// One loop of `copies` interleaved chains of `steps` operations each.
fn chains(b: &mut Builder, copies: usize, steps: usize) {
    let bytes = b.target().vector_bytes;
    b.repeat((0, 100, (copies * bytes) as i64), &[], |b, position, _| {
        let span = |base: Var, copy: usize| {
            let address =
                Address { base, index: Some((position, 1)), offset: (copy * bytes) as i32 };
            Span { address, bytes: 4, count: bytes / 4 }
        };
        let ty = Ty::Vector(Lane::F32, bytes / 4);
        let load = |copy| b.define_here(Expr::Load(span(b.param(0), copy)), ty);
        let inputs: Vec<_> = (0..copies).map(load).collect();
        let mut values = inputs.clone();
        for step in 0..steps {
            let constant = b.float(Lane::F32, (step % 50) as f64 + 0.5);
            for (value, &input) in values.iter_mut().zip(&inputs) {
                *value = match step % 3 {
                    0 => b.binary(BinaryOp::Mul, *value, input),
                    _ => b.fma(*value, input, constant),
                };
            }
        }
        for (copy, value) in values.into_iter().enumerate() {
            b.store(span(b.param(1), copy), value);
        }
        vec![]
    });
}

fn main() -> Result<()> {
    type Build = fn(&mut Builder, usize);
    let shapes: [(&str, Build); 3] = [
        ("one loop", |b, size| chains(b, 4, size / 4)),
        ("many loops", |b, size| (0..size / 30).for_each(|_| chains(b, 2, 13))),
        ("spilling", |b, size| chains(b, 20, size / 20)),
    ];
    println!("{:8}{:12}{:>12}{:>14}", "isa", "shape", "operations", "microseconds");
    for (isa, (shape, build)) in
        Isa::generated().into_iter().flat_map(|isa| shapes.map(|x| (isa, x)))
    {
        for size in [300, 3_000, 30_000] {
            let mut b = Builder::new(isa.target(), 2);
            build(&mut b, size);
            let (functions, mut best) = ([b.finish()], u128::MAX);
            for _ in 0..(30_000 / size).max(2) {
                let start = Instant::now();
                Code::compile(&functions, isa)?;
                best = best.min(start.elapsed().as_micros());
            }
            println!("{:8}{shape:12}{size:12}{best:14}", isa.name());
        }
    }
    Ok(())
}
