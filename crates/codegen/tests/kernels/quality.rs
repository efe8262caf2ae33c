//! The hot loops of typical kernels hold the instructions that they need and no others.

use tensure_codegen::{Code, Isa};
use tensure_lower::kernel::{
    Address, BinaryOp, Builder, Compare, Expr, IndexOp, Lane, LaneFunction, Span, Structure, Ty,
    Var,
};

use crate::harness::{store, whole};

/// The mnemonics of the first loop, from its top to its jump back.
fn loop_of(b: Builder, isa: Isa) -> Vec<String> {
    let listing = Code::compile(&[b.finish()], isa).unwrap().disassemble();
    let hex = |text: &str| usize::from_str_radix(text.trim_start_matches("0x"), 16).ok();
    let lines: Vec<Vec<_>> =
        listing.lines().skip(1).map(|line| line.split_whitespace().collect()).collect();
    let jumps_back = |line: &&Vec<&str>| line[1].starts_with('j') && hex(line[2]) < hex(line[0]);
    let jump = lines.iter().find(jumps_back).expect("there is a loop");
    assert_eq!(hex(jump[2]).unwrap() % 32, 0, "the loop is aligned\n{listing}");
    let body = lines.iter().filter(|line| (hex(jump[2])..=hex(jump[0])).contains(&hex(line[0])));
    body.map(|line| line[1].to_owned()).collect()
}

fn count(mnemonics: &[String], prefix: &str) -> usize {
    mnemonics.iter().filter(|mnemonic| mnemonic.starts_with(prefix)).count()
}

/// `lanes` elements of four bytes at a parameter plus `index`.
fn span(b: &Builder, param: usize, index: (Var, u8), offset: usize, lanes: usize) -> Span {
    let span = whole(b.param(param), offset, Lane::F32, lanes);
    Span { address: Address { index: Some(index), ..span.address }, ..span }
}

fn read(b: &mut Builder, span: Span, lane: Lane) -> Var {
    b.define_here(Expr::Load(span), Ty::Vector(lane, span.count))
}

/// The loop that maps `build` over whole vectors, without the three instructions that count.
fn map_loop(isa: Isa, lane: Lane, build: impl Fn(&mut Builder, Var, Var) -> Var) -> Vec<String> {
    let (lanes, mut b) = (isa.target().vector_bytes / 4, Builder::new(isa.target(), 3));
    b.repeat((0, 100, lanes as i64), &[], |b, i, _| {
        let x = read(b, span(b, 0, (i, 4), 0, lanes), lane);
        let y = build(b, x, i);
        b.store(span(b, 2, (i, 4), 0, lanes), y);
        vec![]
    });
    let mut body = loop_of(b, isa);
    assert_eq!(body.split_off(body.len() - 3), ["add", "cmp", "jne"]);
    body
}

#[test]
fn a_matmul_tile_neither_spills_nor_moves() {
    for (isa, columns) in [(Isa::Avx2, 2), (Isa::Avx512, 4)] {
        let (bytes, mut b) = (isa.target().vector_bytes, Builder::new(isa.target(), 3));
        let (lanes, zero) = (bytes / 4, b.float(Lane::F32, 0.0));
        let zeros = vec![b.splat(zero, lanes); 6 * columns];
        let sums = b.repeat((0, 100, (columns * bytes / 8) as i64), &zeros, |b, k, sums| {
            let right =
                (0..columns).map(|j| read(b, span(b, 1, (k, 8), j * bytes, lanes), Lane::F32));
            let (right, mut next): (Vec<_>, _) = (right.collect(), vec![]);
            for (i, row) in sums.chunks(columns).enumerate() {
                let left = read(b, span(b, 2, (k, 1), 4 * i, 1), Lane::F32);
                next.extend(row.iter().zip(&right).map(|(&sum, &right)| b.fma(left, right, sum)));
            }
            next
        });
        sums.iter().enumerate().for_each(|(i, &sum)| store(&mut b, i * bytes, sum));
        let body = loop_of(b, isa);
        let counts =
            ["vfmadd231ps", "vbroadcastss", "vmovups", ""].map(|prefix| count(&body, prefix));
        assert_eq!(counts, [6 * columns, 6, columns, 7 * columns + 9], "{body:?}");
    }
}

#[test]
fn a_polynomial_reads_its_coefficients_from_memory() {
    for isa in Isa::X86 {
        let body = map_loop(isa, Lane::F32, |b, x, _| {
            (1..4).fold(b.float(Lane::F32, 0.5), |sum, coefficient| {
                let coefficient = b.float(Lane::F32, coefficient.into());
                b.fma(sum, x, coefficient)
            })
        });
        let fma = "vfmadd213ps";
        assert_eq!(body, ["vmovups", "vbroadcastss", fma, fma, fma, "vmovups"]);
    }
}

#[test]
fn a_load_with_one_user_becomes_its_operand_and_dead_code_goes() {
    for isa in Isa::X86 {
        let body = map_loop(isa, Lane::F32, |b, x, i| {
            let y = read(b, span(b, 1, (i, 4), 0, b.lanes(x)), Lane::F32);
            b.binary(BinaryOp::Div, y, x);
            b.binary(BinaryOp::Add, x, y)
        });
        assert_eq!(body, ["vmovups", "vaddps", "vmovups"]);
    }
}

#[test]
fn a_gather_takes_two_instructions_a_lane() {
    for isa in Isa::X86 {
        let lanes = isa.target().vector_bytes / 4;
        let body = map_loop(isa, Lane::F32, |b, _, i| {
            let indices = (0..lanes).map(|lane| {
                let index = read(b, span(b, 0, (i, 4), 4 * lane, 1), Lane::I32);
                let index = b.define(Expr::ToIndex(index), Ty::Index);
                b.index_by(IndexOp::Mul, index, 4)
            });
            let indices: Vec<_> = indices.collect();
            let parts = indices.iter().map(|&at| read(b, span(b, 1, (at, 1), 0, 1), Lane::F32));
            let parts = parts.collect();
            b.assemble(parts, lanes)
        });
        assert_eq!(body.len(), 2 * lanes + lanes / 4, "{body:?}");
    }
}

#[test]
fn each_step_of_a_butterfly_is_one_shuffle() {
    for isa in Isa::X86 {
        for distance in (0..(isa.target().vector_bytes / 4).ilog2()).map(|power| 1 << power) {
            let body = map_loop(isa, Lane::F32, |b, x, _| b.shuffle(x, |i| i ^ distance));
            assert_eq!(body.len(), 3, "{body:?}");
        }
    }
}

#[test]
fn a_patch_costs_one_branch() {
    extern "C" fn first(a: f64, _: f64) -> f64 {
        a
    }
    for (isa, mask_move) in [(Isa::Avx2, "vmovmskps"), (Isa::Avx512, "kmovw")] {
        let body = map_loop(isa, Lane::F32, |b, x, _| {
            let (square, rare) = (b.binary(BinaryOp::Mul, x, x), b.compare(Compare::Ne, x, x));
            b.patch(square, rare, LaneFunction(first), [x, x])
        });
        assert_eq!(body[3..], [mask_move, "test", "jne", "vmovups"]);
    }
}

#[test]
fn a_while_loop_takes_one_jump_a_trip() {
    let mut b = Builder::new(Isa::Avx2.target(), 1);
    b.repeat_while(&[b.param(0)], |b, is_body, left| {
        vec![if is_body { b.index_by(IndexOp::Div, left[0], 2) } else { left[0] }]
    });
    assert_eq!(loop_of(b, Isa::Avx2), ["shr", "test", "jne"]);
}

#[test]
fn a_loop_that_swaps_its_values_takes_one_jump_a_trip() {
    let mut b = Builder::new(Isa::Avx2.target(), 1);
    let pair = [1.0, 2.0].map(|value| b.float(Lane::F32, value));
    let pair = b.repeat((0, 9, 1), &pair, |_, _, pair| vec![pair[1], pair[0]]);
    store(&mut b, 0, pair[0]);
    let body = loop_of(b, Isa::Avx2);
    assert_eq!((count(&body, "vmovaps"), count(&body, "j")), (3, 1), "{body:?}");
}

#[test]
fn half_precision_converts_straight_from_and_to_memory() {
    for isa in Isa::X86 {
        let (lanes, mut b) = (isa.target().vector_bytes / 4, Builder::new(isa.target(), 1));
        b.repeat((0, 100, lanes as i64), &[], |b, i, _| {
            let halves = Span { bytes: 2, ..span(b, 0, (i, 2), 0, lanes) };
            let bits = read(b, halves, Lane::I32);
            let x = b.define(Expr::FromF16(bits), Ty::Vector(Lane::F32, lanes));
            let bits = b.define(Expr::ToF16(x), Ty::Vector(Lane::I32, lanes));
            b.store(halves, bits);
            vec![]
        });
        assert_eq!(loop_of(b, isa)[..4], ["vcvtph2ps", "vcvtps2ph", "vmovups", "add"]);
    }
}
