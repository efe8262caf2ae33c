//! Saving and reading give back the same program, and damaged bytes are refused.

use tensure_fuzz::{Flavour, Focus, generate};
use tensure_ir::{Builder, Code, DType, Literal, Op, Program, Result, Scalar};
use tensure_syntax::print;
use tensure_syntax::saved::{self, Image, Notes};

use crate::program;
use crate::round_trip::EVERY_OP;

fn bytes(program: &Program) -> Vec<u8> {
    let (image, mut bytes) = (Image::new(program, &Notes::new()).unwrap(), vec![]);
    image.write(&mut bytes).unwrap();
    assert_eq!(image.size(), bytes.len() as u64);
    bytes
}

fn read(mut bytes: &[u8]) -> Result<Program> {
    let length = bytes.len() as u64;
    saved::read(&mut bytes, length, "test").map(|(program, _)| program)
}

/// The place of each node, regions included, and of each obligation.
fn places(program: &Program) -> Vec<String> {
    let claims = program.obligations().iter().map(|each| format!("{each:?}"));
    let nodes = program.nodes().iter().flat_map(|node| {
        let inner = if let Op::Region(region) = &node.op { region.programs() } else { vec![] };
        [format!("{:?}", node.location)].into_iter().chain(inner.into_iter().flat_map(places))
    });
    claims.chain(nodes).collect()
}

#[test]
fn every_op_keeps_its_sizes_and_its_place() {
    let program = program(EVERY_OP);
    let again = read(&bytes(&program)).unwrap();
    assert!(again == program);
    assert_eq!(places(&again), places(&program));
    assert!(again.params().iter().map(|param| &*param.name).eq(["x", "a", "i", "p"]));
}

#[test]
fn random_programs_and_their_rules() {
    for seed in 0..200 {
        let focus = [Focus::Everything, Focus::Loops][seed as usize % 2];
        let program = generate(seed, Flavour { volume: 24, focus }).program;
        let again = read(&bytes(&program)).unwrap();
        assert_eq!(print(&again).unwrap(), print(&program).unwrap(), "seed {seed}");
    }
}

#[test]
fn equal_weights_are_stored_once_and_stay_two() {
    let ones = (0..5000).map(|_| Scalar::from_f64(DType::F32, 1.0));
    let ones = Literal::from_scalars(DType::F32, &[5000], ones).unwrap();
    let mut builder = Builder::new();
    let constants = [ones.clone().into_weight("a"), ones.clone().into_weight("b"), ones.clone()];
    let results = constants.map(|constant| builder.constant(constant).unwrap());
    let saved = bytes(&builder.finish(&results));
    assert!(saved.len() < ones.bytes().len() + 200);
    assert_eq!((saved.len() - 4 - ones.bytes().len()) % 64, 0);
    let (_, weights) = read(&saved).unwrap().open_weights().unwrap();
    assert!(weights.iter().map(|(name, _)| name).eq(["a", "b"]));
}

#[test]
fn each_cut_and_each_changed_byte_is_noticed() {
    let saved = bytes(&program("(def main ((x (f32 n))) (scan add ((tensor f32 () (1))) (x)))"));
    for at in 0..saved.len() {
        assert_eq!(read(&saved[..at]).unwrap_err().code(), Code::BadFile, "cut at {at}");
        for flip in [1, 0x80, 0xff] {
            let mut damaged = saved.clone();
            damaged[at] ^= flip;
            assert_eq!(read(&damaged).unwrap_err().code(), Code::BadFile, "byte {at}");
        }
    }
    assert_eq!(read(&[&saved[..], b"\n"].concat()).unwrap_err().code(), Code::BadFile);
}

#[test]
fn a_later_version_is_named() {
    let mut saved = bytes(&program("1.0"));
    saved[8] = 2;
    assert!(read(&saved).unwrap_err().message().contains("format version 2"));
}
