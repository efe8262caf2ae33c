//! Each test optimizes a program, replays its certificate from text, and runs both versions.

mod chains;
mod costs;
mod laws;
mod meaning;
mod networks;
mod weights;

use fastrand::Rng;
use tensure_fuzz::random_tensor;
use tensure_ir::op::Source;
use tensure_ir::{Builder, Op, Program, Sizes, Type};
use tensure_laws::{Arithmetic, Library, Policy, verify};
use tensure_runtime::Tensor;
use tensure_search::{Optimized, Settings, optimize};

fn parse(text: &str) -> Program {
    tensure_syntax::parse(text, "test.tsr").unwrap()
}

fn print(program: &Program) -> String {
    tensure_syntax::print(program).unwrap()
}

fn settings(math: Arithmetic) -> Settings {
    let policy = Policy { math, tolerance: None };
    Settings { policy, library: Library::shipped().clone(), sizes: Sizes::new() }
}

fn arguments(program: &Program) -> Vec<Tensor> {
    let mut rng = Rng::with_seed(7);
    program.param_types().iter().map(|ty| random_tensor(&mut rng, ty)).collect()
}

/// `program`, with random constants for its parameters from `first` on.
fn with_weights(program: &Program, first: usize) -> Program {
    let mut b = Builder::new();
    let mut args = b.params(program.param_types()[..first].iter().map(Type::clone));
    for weight in &arguments(program)[first..] {
        args.push(
            b.apply(Op::Source(Source::Constant(weight.to_literal().unwrap())), &[]).unwrap(),
        );
    }
    let results = b.inline(program, &args).unwrap();
    b.finish(&results)
}

fn assert_same_values(source: &Program, optimized: &Program) {
    let args = arguments(source);
    let [expected, found] = [source, optimized].map(|p| tensure_interp::run(p, &args).unwrap());
    for (expected, found) in expected.iter().zip(&found) {
        assert_eq!(expected.ty(), found.ty());
        let pairs =
            || expected.elements().zip(found.elements()).map(|(x, y)| (x.to_f64(), y.to_f64()));
        let scale = pairs().fold(1.0, |most, (x, _)| x.abs().max(most));
        let stray = pairs().find(|&(x, y)| x != y && !((x - y).abs()..).contains(&(1e-9 * scale)));
        assert!(stray.is_none(), "{stray:?}\n{}\nbecame\n{}", print(source), print(optimized));
    }
}

/// Optimizes, and replays the certificate from its text.
fn certified(source: &Program, settings: &Settings) -> Optimized {
    let result = optimize(source, settings).unwrap_or_else(|e| panic!("{e}\n{}", print(source)));
    let json = result.certificate.to_json(source, &result.program, &settings.library).unwrap();
    verify(&json, source, &result.program, &settings.library, settings.policy).unwrap();
    assert!(result.after.time <= result.before.time * (1.0 + 1e-9), "{}", print(source));
    result
}

fn optimized_with(source: &Program, settings: &Settings) -> Optimized {
    let result = certified(source, settings);
    assert_same_values(source, &result.program);
    result
}

fn optimized(source: &Program) -> Optimized {
    optimized_with(source, &settings(Arithmetic::Reorder))
}

#[track_caller]
fn assert_saves(source: &Program, saving: f64) -> Optimized {
    let result = optimized(source);
    let found = result.before.flops / result.after.flops;
    assert!(found >= saving, "saves {found}, not {saving}:\n{}", print(&result.program));
    result
}

#[track_caller]
fn assert_unchanged(source: &Program) {
    let result = certified(source, &settings(Arithmetic::Reorder));
    assert!(result.program == *source, "it became\n{}", print(&result.program));
}

/// How many nodes of the outermost level have the op of this name.
fn count(program: &Program, op: &str) -> usize {
    program.nodes().iter().filter(|node| node.op.name() == op).count()
}
