//! Seeded random kernels. `TENSURE_TEST_ROUNDS` multiplies their number.

use fastrand::Rng;
use tensure_codegen::Isa;
use tensure_lower::kernel::{Lane, Ty};

use crate::generator::{Generator, RECIPES};
use crate::harness::{Arena, lane_counts};

fn seeds(count: u64) -> std::ops::Range<u64> {
    let rounds = std::env::var("TENSURE_TEST_ROUNDS").map_or(1, |text| text.parse().unwrap());
    0..count * rounds
}

fn vector_types(isa: Isa) -> Vec<Ty> {
    let kinds = [Lane::I32, Lane::I64, Lane::F32, Lane::F64, Lane::M32, Lane::M64];
    let types = |lane| lane_counts(isa, lane).map(move |lanes| Ty::Vector(lane, lanes));
    kinds.into_iter().flat_map(types).collect()
}

/// Checks a kernel for each seed on each instruction set.
fn check_each(count: u64, build: impl Fn(&mut Generator, Isa, &mut Rng)) {
    let mut arena = Arena::new(1);
    for (isa, seed) in
        Isa::generated().into_iter().flat_map(|isa| seeds(count).map(move |s| (isa, s)))
    {
        let mut generator = Generator::new(isa, seed, &mut arena);
        build(&mut generator, isa, &mut Rng::with_seed(!seed));
        arena.check(generator.finish(), isa, &format!("seed {seed}"));
    }
}

#[test]
fn every_expression_agrees_on_every_type() {
    let (mut arena, mut seed) = (Arena::new(1), 0);
    for isa in seeds(1).flat_map(|_| Isa::generated()) {
        for (ty, (name, recipe)) in
            vector_types(isa).into_iter().flat_map(|ty| RECIPES.map(|r| (ty, r)))
        {
            let Ty::Vector(lane, lanes) = ty else { unreachable!() };
            seed += 1;
            let mut generator = Generator::new(isa, seed, &mut arena);
            for _ in 0..if name == "binary" { 100 } else { 16 } {
                if let Some(var) = recipe(&mut generator, lane, lanes) {
                    generator.observe(var);
                }
            }
            arena.check(generator.finish(), isa, &format!("{name} of {ty:?}, seed {seed}"));
        }
    }
}

#[test]
fn index_arithmetic_agrees() {
    check_each(10, |generator, _, _| {
        for _ in 0..100 {
            let index = generator.index();
            generator.observe(index);
        }
    });
}

#[test]
fn nested_control_agrees() {
    check_each(30, |generator, isa, rng| {
        let mut types = rng.choose_multiple(vector_types(isa), 4);
        types.push(Ty::Index);
        generator.statements(&types, 14, 3);
    });
}

#[test]
fn values_survive_when_each_class_of_register_runs_out() {
    check_each(20, |generator, isa, rng| {
        let lane = [Lane::F32, Lane::F64, Lane::I32, Lane::I64][rng.usize(..4)];
        let lanes = ((isa.target().vector_bytes / lane.bytes()) >> rng.u8(..3)).max(1);
        let types = [Ty::Vector(lane, lanes), Ty::Vector(lane.mask(), lanes), Ty::Index];
        generator.statements(&types[..rng.usize(1..=3)], 100, 0);
    });
}
