//! Moves lanes within and between vectors.

use iced_x86::Mnemonic::{
    self, Vblendmps, Vblendps, Vbroadcastsd, Vbroadcastss, Vextractf32x4, Vextractf32x8,
    Vextractf128, Vinsertf32x4, Vinsertf32x8, Vinsertf128, Vinsertps, Vmovddup, Vmovhps, Vmovups,
    Vperm2f128, Vpermilps, Vpermpd, Vpermps, Vpermt2ps, Vshuff32x4, Vshufps, Vunpckhpd, Vunpckhps,
    Vunpcklpd, Vunpcklps,
};
use regalloc2::VReg;
use smallvec::SmallVec;
use tensure_lower::kernel::{Expr, Var};

use super::{Selector, Shape, Shared, XMM};
use crate::x86::machine::{Arg, Op, Place, VECTOR};
use crate::x86::pool::pack;

/// For each unit of a result, the unit of the operand that it takes.
type Pattern = SmallVec<[usize; 16]>;

/// An immediate with `bits` bits for each choice, the first lowest.
fn selector(bits: usize, choices: &[usize]) -> Arg {
    Arg::byte(choices.iter().rev().fold(0, |byte, choice| byte << bits | choice))
}

fn is_identity(pattern: &[usize]) -> bool {
    pattern.iter().copied().eq(0..pattern.len())
}

/// Splits a pattern into one among groups of `group` units and one within every group.
fn factor(pattern: &[usize], group: usize) -> Option<(Pattern, Pattern)> {
    let among: Pattern = pattern.iter().step_by(group).map(|source| source / group).collect();
    let within: Pattern = pattern[..group].iter().map(|source| source % group).collect();
    let product = (0..pattern.len()).map(|i| among[i / group] * group + within[i % group]);
    product.eq(pattern.iter().copied()).then_some((among, within))
}

/// A pattern of lanes as one of four-byte units, over whole registers.
fn in_units(lanes: &[u8], shape: Shape) -> Pattern {
    let (units, all) = (shape.lane.bytes() / 4, shape.size() / 4);
    let first_unit = |lane: usize| lane / shape.lanes * all + lane % shape.lanes * units;
    let source = |i: usize| lanes.get(i / units).map_or(i, |&l| first_unit(l.into()) + i % units);
    (0..all).map(source).collect()
}

/// The instructions with an immediate that could bring the `wanted` units of two registers into
/// one, the cheapest first, each with the units that it leaves.
fn merges(wanted: &[usize]) -> impl Iterator<Item = (Mnemonic, Arg, Pattern)> {
    let all = wanted.len();
    let sides: Pattern = (0..all).map(|i| usize::from(wanted.contains(&(all + i)))).collect();
    let blend = (Vblendps, selector(1, &sides), (0..all).map(|i| sides[i] * all + i).collect());
    let ends = |side: usize, place: &dyn Fn(usize) -> usize| {
        let places = wanted.iter().filter(|&unit| unit / all == side).map(|unit| place(unit % all));
        [places.clone().min().unwrap_or(0), places.max().unwrap_or(0)]
    };
    let within = [0, 1].map(|side| ends(side, &|unit| unit % 4)).concat();
    let pairs = (0..all).map(|i| i % 4 / 2 * all + i / 4 * 4 + within[i % 4]).collect();
    let blocks = [0, 1].map(|side| 2 * side + ends(side, &|unit| unit / 4)[0]);
    let halves =
        (Vperm2f128, selector(4, &blocks), (0..8).map(|i| blocks[i / 4] * 4 + i % 4).collect());
    [blend, (Vshufps, selector(2, &within), pairs)].into_iter().chain((all == 8).then_some(halves))
}

impl Selector<'_> {
    /// Repeats the element in memory, or in the first lane of a register.
    pub(super) fn broadcast(&mut self, element: Arg, shape: Shape) -> VReg {
        let wide = if shape.size() == XMM { Vmovddup } else { Vbroadcastsd };
        self.vector(shape.size(), shape.pick(Vbroadcastss, wide), &[element])
    }

    pub(super) fn splat(&mut self, x: Var, shape: Shape) -> VReg {
        if shape.lane.is_mask() && self.avx512 {
            return self.splat_mask(x);
        }
        let element = self.anywhere_whole(x.into(), self.shape(x), shape.lane.bytes());
        self.broadcast(element, shape)
    }

    /// One of the 16-byte blocks of a register of `size`.
    pub(super) fn block(&mut self, x: VReg, size: usize, block: usize) -> VReg {
        if block == 0 {
            return x;
        }
        let mnemonic = if self.avx512 { Vextractf32x4 } else { Vextractf128 };
        self.share(Shared::Block(x, block), |this| {
            this.vector(XMM, mnemonic, &[Arg::Use(x, size), Arg::byte(block)])
        })
    }

    /// `x`, in a register of `size`, with one of its blocks replaced.
    pub(super) fn insert_block(&mut self, x: VReg, size: usize, new: VReg, block: usize) -> VReg {
        let mnemonic = if self.avx512 { Vinsertf32x4 } else { Vinsertf128 };
        self.vector(size, mnemonic, &[Arg::Use(x, size), Arg::Use(new, XMM), Arg::byte(block)])
    }

    /// The block that holds a lane, and the lane's offset in it.
    fn locate_lane(&mut self, x: Var, lane: usize) -> (VReg, usize) {
        let (shape, x) = (self.shape(x), self.value(x));
        let offset = lane * shape.lane.bytes();
        (self.block(x, shape.size(), offset / XMM), offset % XMM)
    }

    /// The block that holds the first lane of `x`, which may yet be part of another vector, and
    /// the lane's offset in it.
    pub(super) fn locate(&mut self, x: Var) -> (VReg, usize) {
        match self.deferred(x) {
            Some(&Expr::Extract(whole, lane)) => self.locate_lane(whole, lane),
            Some(&Expr::Bitcast(x)) => self.locate(x),
            _ => (self.value(x), 0),
        }
    }

    /// As many lanes as `shape` has, from `first`, which is a multiple of that number.
    pub(super) fn slice(&mut self, x: Var, first: usize, shape: Shape) -> VReg {
        if shape.bytes() == 32 && first > 0 {
            let whole = Arg::Use(self.value(x), 64);
            return self.vector(32, Vextractf32x8, &[whole, Arg::byte(1)]);
        }
        let (block, offset) = self.locate_lane(x, first);
        self.permute_within_blocks(block, XMM, &[0, 1, 2, 3].map(|i| (i + offset / 4) % 4))
    }

    pub(super) fn join(&mut self, lower: Var, upper: Var) -> VReg {
        let half = self.shape(lower);
        let size = (2 * half.bytes()).max(XMM);
        let lower = Arg::Use(self.value(lower), size);
        let upper = self.anywhere_whole(upper.into(), half, half.size());
        let insert = match half.bytes() {
            4 => return self.vector(size, Vunpcklps, &[lower, upper]),
            8 => return self.vector(size, Vunpcklpd, &[lower, upper]),
            16 if self.avx512 => Vinsertf32x4,
            16 => Vinsertf128,
            _ => Vinsertf32x8,
        };
        self.vector(size, insert, &[lower, upper, Arg::byte(1)])
    }

    pub(super) fn interleave(&mut self, a: Var, b: Var, upper: bool) -> VReg {
        let shape = self.shape(a);
        let forms = shape.pick([Vunpcklps, Vunpckhps], [Vunpcklpd, Vunpckhpd]);
        self.packed(forms[usize::from(upper)], shape, a, b)
    }

    pub(super) fn assemble(&mut self, parts: &[Var], shape: Shape) -> VReg {
        let mut whole = None;
        for (position, parts) in parts.chunks(XMM / shape.lane.bytes()).enumerate() {
            let mut block = self.value(parts[0]);
            for (lane, &part) in parts.iter().enumerate().skip(1) {
                block = self.insert_lane(block, part, lane);
            }
            whole = Some(match whole {
                None => block,
                Some(whole) => self.insert_block(whole, shape.size(), block, position),
            });
        }
        whole.expect("a vector is assembled from at least one lane")
    }

    fn insert_lane(&mut self, block: VReg, part: Var, lane: usize) -> VReg {
        let (block, size) = (Arg::Use(block, XMM), self.shape(part).lane.bytes());
        let load = self.deferred_lanes(part).map(|span| self.place(span.address));
        match (size, load.map(|place| Arg::Memory(place, size))) {
            (4, Some(memory)) => {
                self.vector(XMM, Vinsertps, &[block, memory, Arg::byte(lane << 4)])
            }
            (4, None) => {
                let (source, offset) = self.locate(part);
                let lanes = selector(2, &[0, 0, lane, offset / 4]);
                self.vector(XMM, Vinsertps, &[block, Arg::Use(source, XMM), lanes])
            }
            (_, Some(memory)) => self.vector(XMM, Vmovhps, &[block, memory]),
            (_, None) => {
                let source = Arg::Use(self.value(part), XMM);
                self.vector(XMM, Vunpcklpd, &[block, source])
            }
        }
    }

    pub(super) fn pick(&mut self, a: Var, b: Var, lanes: &[u8]) -> VReg {
        let (size, pattern) = (self.shape(a).size(), in_units(lanes, self.shape(a)));
        let [a, b] = [a, b].map(|x| self.value(x));
        if self.avx512 {
            return self.pick_by_table([a, b], size, &pattern);
        }
        for (mnemonic, choice, merged) in merges(&pattern) {
            let place = |source| merged.iter().position(|unit| unit == source);
            if let Some(places) = pattern.iter().map(place).collect::<Option<Pattern>>() {
                let x =
                    self.vector(size, mnemonic, &[Arg::Use(a, size), Arg::Use(b, size), choice]);
                return self.permute(x, size, &places);
            }
        }
        let (sides, places): (Pattern, Pattern) =
            pattern.iter().map(|source| (source / pattern.len(), source % pattern.len())).unzip();
        let [a, b] = [a, b].map(|x| Arg::Use(self.permute(x, size, &places), size));
        self.vector(size, Vblendps, &[a, b, selector(1, &sides)])
    }

    fn pick_by_table(&mut self, [a, b]: [VReg; 2], size: usize, pattern: &[usize]) -> VReg {
        let all = pattern.len();
        if pattern.iter().map(|source| source % all).eq(0..all) {
            let sides = pattern.iter().rev().fold(0, |bits, source| 2 * bits + source / all);
            let sides = Arg::Under(self.mask_of(sides as u64), false);
            return self.vector(size, Vblendmps, &[sides, Arg::Use(a, size), Arg::Use(b, size)]);
        }
        let (table, new) = (self.table(pattern), self.fresh(VECTOR));
        let args = [Arg::Update { old: a, new, size }, Arg::Use(table, size), Arg::Use(b, size)];
        self.push(Op::Plain(Vpermt2ps), args);
        new
    }

    /// A register with the pattern.
    fn table(&mut self, pattern: &[usize]) -> VReg {
        let (size, sources) = (4 * pattern.len(), pattern.iter().map(|&source| source as u64));
        let offset = self.machine.pool.intern(pack(4, sources));
        self.share(Shared::Table { offset, size, neighbourhood: self.neighbourhood() }, |this| {
            this.vector(size, Vmovups, &[Arg::Memory(Place::Pool(offset), size)])
        })
    }

    pub(super) fn shuffle(&mut self, x: Var, lanes: &[u8]) -> VReg {
        let (shape, x) = (self.shape(x), self.value(x));
        self.permute(x, shape.size(), &in_units(lanes, shape))
    }

    fn permute(&mut self, x: VReg, size: usize, pattern: &[usize]) -> VReg {
        let by_blocks = factor(pattern, 4);
        if let Some((among, within)) = &by_blocks
            && (is_identity(among) || is_identity(within))
        {
            let x = self.permute_blocks(x, size, among);
            return self.permute_within_blocks(x, size, within);
        }
        if size == 32
            && let Some((among, within)) = factor(pattern, 2)
            && is_identity(&within)
        {
            return self.vector(size, Vpermpd, &[Arg::Use(x, size), selector(2, &among)]);
        }
        // On processors without AVX-512, two fixed shuffles are as fast as one general one.
        if let Some((among, within)) = by_blocks.filter(|_| !self.avx512) {
            let x = self.permute_blocks(x, size, &among);
            return self.permute_within_blocks(x, size, &within);
        }
        if pattern.iter().enumerate().all(|(i, source)| source / 4 == i / 4) {
            let sources = self.pooled(pack(4, pattern.iter().map(|&source| source as u64)));
            return self.vector(size, Vpermilps, &[Arg::Use(x, size), sources]);
        }
        let sources = self.table(pattern);
        self.vector(size, Vpermps, &[Arg::Use(sources, size), Arg::Use(x, size)])
    }

    fn permute_blocks(&mut self, x: VReg, size: usize, blocks: &[usize]) -> VReg {
        if is_identity(blocks) {
            return x;
        }
        let (mnemonic, bits) = if self.avx512 { (Vshuff32x4, size / 32) } else { (Vperm2f128, 4) };
        self.vector(size, mnemonic, &[Arg::Use(x, size), Arg::Use(x, size), selector(bits, blocks)])
    }

    pub(super) fn permute_within_blocks(&mut self, x: VReg, size: usize, units: &[usize]) -> VReg {
        if is_identity(units) {
            return x;
        }
        self.vector(size, Vshufps, &[Arg::Use(x, size), Arg::Use(x, size), selector(2, units)])
    }
}
