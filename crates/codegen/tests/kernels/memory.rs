//! Loads and stores touch their spans and nothing else.

use tensure_codegen::Isa;
use tensure_lower::kernel::{
    Address, BinaryOp, Builder, Compare, Expr, Lane, Span, Stmt, Structure, Ty,
};

use crate::harness::{Arena, DATA_LANES, lane_counts, load, store};

/// Calls `build` for every kind of vector, and every count of its lanes, in one kernel a kind.
fn check_each_count(build: impl Fn(&mut Builder, Ty, usize)) {
    let (mut arena, mut rng) = (Arena::new(1), fastrand::Rng::with_seed(1));
    // No float made of these bytes is a NaN.
    arena.bytes().fill_with(|| rng.u8(..) & 0xbf);
    for (isa, lane) in
        Isa::generated().into_iter().flat_map(|isa| DATA_LANES.map(|lane| (isa, lane)))
    {
        for lanes in lane_counts(isa, lane) {
            let mut b = Builder::new(isa.target(), 1);
            (1..=lanes).for_each(|count| build(&mut b, Ty::Vector(lane, lanes), count));
            arena.check(b.finish(), isa, &format!("{lanes} lanes of {lane:?}"));
        }
    }
}

fn parts(ty: Ty) -> (Lane, usize) {
    let Ty::Vector(lane, lanes) = ty else { unreachable!() };
    (lane, lanes)
}

/// Spans of each size of element: at the end of the arena, and in a place of their own.
fn spans(b: &Builder, lane: Lane, count: usize) -> Vec<[Span; 2]> {
    let sizes = if lane == Lane::I32 { vec![1, 2, 4] } else { vec![lane.bytes()] };
    let at = |offset: usize, bytes| Span {
        address: Address::new(b.param(0), offset as i32),
        bytes,
        count,
    };
    let both =
        |bytes| [at(Arena::GRAIN - bytes * count, bytes), at(4096 * bytes + 129 * count, bytes)];
    sizes.into_iter().map(both).collect()
}

#[test]
fn a_load_stops_at_the_end_of_its_span() {
    check_each_count(|b, ty, count| {
        let (lane, lanes) = parts(ty);
        for [last, own] in spans(b, lane, count) {
            let own = Span { bytes: lane.bytes(), ..own };
            let loaded = b.define_here(Expr::Load(last), ty);
            b.store(own, loaded);
            // The same where the load could be an operand of an instruction.
            for (op, distance) in [(BinaryOp::Xor, 20_000), (BinaryOp::Max, 24_000)] {
                let (other, loaded) =
                    (load(b, 0, lane, lanes), b.define_here(Expr::Load(last), ty));
                let (result, address) =
                    (b.binary(op, other, loaded), b.displace(own.address, distance));
                b.store(Span { address, ..own }, result);
            }
        }
    });
}

#[test]
fn a_store_writes_its_span_and_no_more() {
    check_each_count(|b, ty, count| {
        let (lane, lanes) = parts(ty);
        for span in spans(b, lane, count).concat() {
            let value = load(b, count, lane, lanes);
            b.store(span, value);
        }
    });
}

#[test]
fn a_stream_stores_at_any_alignment() {
    check_each_count(|b, ty, count| {
        let (lane, lanes) = parts(ty);
        if lanes * lane.bytes() == b.target().vector_bytes {
            let value = b.define_here(Expr::Load(spans(b, lane, lanes).pop().unwrap()[0]), ty);
            let offset = 256 * count + (count - 1) * lane.bytes();
            b.push(Stmt::Stream(Address::new(b.param(0), offset as i32), value));
        }
    });
}

#[test]
fn a_masked_load_ignores_the_addresses_of_other_lanes() {
    check_each_count(|b, ty, count| {
        let (lane, lanes) = parts(ty);
        // A splat sets the mask in the register's spare lanes too.
        let (index, bound) = (b.param(0), b.bits(lane.integer(), count as u64));
        let index = b.define(Expr::FromIndex(index), Ty::Vector(lane.integer(), 1));
        let always = b.compare(Compare::Eq, index, index);
        let numbers = b.define(Expr::LaneNumbers, Ty::Vector(lane.integer(), lanes));
        let mask = if count == lanes {
            b.splat(always, lanes)
        } else {
            b.compare(Compare::Lt, numbers, bound)
        };
        let address = Address::new(b.param(0), (Arena::GRAIN - count * lane.bytes()) as i32);
        let (loaded, zero) = (b.define_here(Expr::LoadMasked(address, mask), ty), b.bits(lane, 0));
        let kept = b.select(mask, loaded, zero);
        store(b, 64 * count, kept);
    });
}

#[test]
fn a_load_does_not_move_past_a_store_or_into_a_loop() {
    check_each_count(|b, ty, count| {
        let ((lane, lanes), here) = (parts(ty), 256 * count);
        let one = b.bits(lane, 1);
        let one = b.splat(one, lanes);
        let old = load(b, here, lane, lanes);
        store(b, here, one);
        let changed = b.binary(BinaryOp::Xor, one, old);
        store(b, here + 64, changed);

        let first = load(b, here + 128, lane, lanes);
        b.repeat((0, 2, 1), &[], |b, _, _| {
            let changed = b.define_here(Expr::Binary(BinaryOp::Xor, one, first), ty);
            store(b, here + 128, changed);
            vec![]
        });
    });
}
