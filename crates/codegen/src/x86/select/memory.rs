//! Loads and stores of vectors, which touch no byte outside their spans.
//!
//! A length that no single move has goes in pieces on AVX2, whose masked stores are very slow on
//! AMD processors. AVX-512 masks only what would take many pieces, since a masked load waits until
//! every store near it has reached the cache. Loads leave zeros in the spare lanes.

use iced_x86::Mnemonic::{
    self, Kmovd, Mov, Movzx, Vextractf32x8, Vinsertf32x8, Vinsertps, Vmaskmovpd, Vmaskmovps, Vmovd,
    Vmovdqu8, Vmovq, Vmovsd, Vmovss, Vmovupd, Vmovups, Vpextrb, Vpextrd, Vpextrq, Vpextrw, Vpinsrb,
    Vpinsrd, Vpinsrw, Vpmovdb, Vpmovdw, Vpmovzxbd, Vpmovzxwd, Vpshufb, Vpunpckldq, Vpunpcklqdq,
};
use regalloc2::VReg;
use tensure_lower::kernel::{Address, BinaryOp, Expr, Span, Var};

use super::{Selector, Shape, Shared, XMM};
use crate::x86::machine::{Arg, MASK, Op, Place};
use crate::x86::pool::pack;

const YMM: usize = 2 * XMM;

fn is_few_pieces(length: usize) -> bool {
    length.is_multiple_of(4) && length.count_ones() <= 3
}

/// The size of the smallest register that holds so many bytes.
fn register_size(bytes: usize) -> usize {
    bytes.next_power_of_two().max(XMM)
}

/// Cuts `length` bytes into powers of two, largest first, so that each `(offset, size)` is aligned.
fn pieces(length: usize) -> impl Iterator<Item = (usize, usize)> {
    let sizes = [8, 4, 2, 1].into_iter().filter(move |size| length & size != 0);
    sizes.map(move |size| (length & !(2 * size - 1), size))
}

/// The instruction that moves exactly so many bytes between memory and a vector register.
fn whole_move(length: usize) -> Option<Mnemonic> {
    match length {
        4 => Some(Vmovss),
        8 => Some(Vmovsd),
        16 | 32 | 64 => Some(Vmovups),
        _ => None,
    }
}

impl Selector<'_> {
    /// A mask register with its first `count` bits set.
    fn leading_mask(&mut self, count: usize) -> VReg {
        self.mask_of((1 << count) - 1)
    }

    pub(super) fn mask_of(&mut self, bits: u64) -> VReg {
        self.share(Shared::Mask { bits, neighbourhood: self.neighbourhood() }, |this| {
            let bits = this.pooled(pack(4, [bits]));
            this.define(MASK, 8, Kmovd, &[bits])
        })
    }

    /// The masked move for `length` bytes, and its mask.
    fn masked_move(&mut self, length: usize) -> (Mnemonic, VReg) {
        let (mnemonic, unit) = if length.is_multiple_of(4) { (Vmovups, 4) } else { (Vmovdqu8, 1) };
        (mnemonic, self.leading_mask(length / unit))
    }

    pub(super) fn load(&mut self, span: Span, shape: Shape) -> VReg {
        if span.bytes == shape.lane.bytes() || span.count == 1 {
            let place = self.place(span.address);
            return self.load_bytes(place, span.bytes * span.count);
        }
        let size = register_size(4 * span.count);
        let narrow = self.narrow_operand(span, size / 4 * span.bytes);
        self.vector(size, if span.bytes == 1 { Vpmovzxbd } else { Vpmovzxwd }, &[narrow])
    }

    /// A span as the operand of an instruction that widens `read` bytes.
    pub(super) fn narrow_operand(&mut self, span: Span, read: usize) -> Arg {
        let (place, length) = (self.place(span.address), span.bytes * span.count);
        if length == read {
            return Arg::Memory(place, read);
        }
        Arg::Use(self.load_bytes(place, length), register_size(read))
    }

    fn load_bytes(&mut self, place: Place, length: usize) -> VReg {
        let size = register_size(length);
        if let Some(mnemonic) = whole_move(length) {
            return self.vector(size, mnemonic, &[Arg::Memory(place, length)]);
        }
        if length <= 2 {
            let bits = self.general(4, Movzx, &[Arg::Memory(place, length)]);
            return self.vector(XMM, Vmovd, &[Arg::Use(bits, 4)]);
        }
        if self.avx512 && !is_few_pieces(length) {
            let (mnemonic, mask) = self.masked_move(length);
            return self.vector(
                size,
                mnemonic,
                &[Arg::Under(mask, true), Arg::Memory(place, size)],
            );
        }
        if length > YMM {
            let halves = [(place, YMM), (place.plus(YMM), length - YMM)];
            let [lower, upper] = halves.map(|(place, length)| self.load_bytes(place, length));
            let args = [Arg::Use(lower, size), Arg::Use(upper, YMM), Arg::byte(1)];
            return self.vector(size, Vinsertf32x8, &args);
        }
        if length > XMM {
            let lower = self.load_bytes(place, XMM);
            let upper = self.load_bytes(place.plus(XMM), length - XMM);
            return self.insert_block(lower, size, upper, 1);
        }
        let first = self.load_bytes(place, 1 << length.ilog2());
        pieces(length).skip(1).fold(first, |loaded, (offset, size)| {
            let mnemonic = [Vpinsrb, Vpinsrw, Vpinsrd][size.ilog2() as usize];
            let piece = Arg::Memory(place.plus(offset), size);
            self.vector(XMM, mnemonic, &[Arg::Use(loaded, XMM), piece, Arg::byte(offset / size)])
        })
    }

    pub(super) fn load_masked(&mut self, address: Address, mask: Var) -> VReg {
        let shape = self.shape(mask);
        let (size, mut mask) = (shape.size(), self.value(mask));
        // The instruction looks at a whole register's worth of lanes.
        if shape.bytes() < size {
            mask = if self.avx512 {
                let lanes = self.leading_mask(shape.lanes);
                self.binary(BinaryOp::And, shape, mask, lanes)
            } else if shape.bytes() == 8 {
                self.vector(XMM, Vmovq, &[Arg::Use(mask, XMM)])
            } else {
                let (mask, clear_the_rest) = (Arg::Use(mask, XMM), Arg::byte(0b1110));
                self.vector(XMM, Vinsertps, &[mask, mask, clear_the_rest])
            };
        }
        let memory = Arg::Memory(self.place(address), size);
        if self.avx512 {
            self.vector(size, shape.pick(Vmovups, Vmovupd), &[Arg::Under(mask, true), memory])
        } else {
            self.vector(size, shape.pick(Vmaskmovps, Vmaskmovpd), &[Arg::Use(mask, size), memory])
        }
    }

    pub(super) fn store(&mut self, span: Span, value: Var) {
        let length = span.bytes * span.count;
        if let Some(&Expr::FromIndex(index)) = self.deferred(value)
            && length >= 4
        {
            let index = Arg::Use(self.value(index), length);
            let place = self.place(span.address);
            return self.effect(Mov, &[Arg::Memory(place, length), index]);
        }
        if span.count == 1 {
            let (block, offset) = self.locate(value);
            let place = self.place(span.address);
            return self.store_piece(place, block, offset, length);
        }
        let bytes = self.packed_lanes(value, span.bytes, span.count);
        let place = self.place(span.address);
        self.store_bytes(place, bytes, length);
    }

    pub(super) fn stream(&mut self, address: Address, value: Var) {
        let (value, place) =
            (Arg::Use(self.value(value), self.shape(value).bytes()), self.place(address));
        let pointer = self.general(8, Mnemonic::Lea, &[Arg::Memory(place, 0)]);
        self.push(Op::Stream, [Arg::Use(pointer, 8), value]);
    }

    /// The first `count` lanes of `x`, each cut to so many bytes, side by side.
    pub(super) fn packed_lanes(&mut self, x: Var, bytes: usize, count: usize) -> VReg {
        if let (2, Some(&Expr::ToF16(floats))) = (bytes, self.deferred(x)) {
            return self.narrow_to_f16(floats);
        }
        let lanes = self.value(x);
        if bytes == self.shape(x).lane.bytes() || count == 1 {
            return lanes;
        }
        let size = register_size(4 * count);
        if self.avx512 {
            let mnemonic = if bytes == 1 { Vpmovdb } else { Vpmovdw };
            let packed_size = register_size(size / 4 * bytes);
            return self.vector(packed_size, mnemonic, &[Arg::Use(lanes, size)]);
        }
        let sources = (0..size).map(|i| ((i / bytes * 4 + i % bytes) % XMM) as u64);
        let sources = self.pooled(pack(1, sources));
        let packed = self.vector(size, Vpshufb, &[Arg::Use(lanes, size), sources]);
        if size == XMM {
            return packed;
        }
        let upper = self.block(packed, size, 1);
        let mnemonic = if bytes == 1 { Vpunpckldq } else { Vpunpcklqdq };
        self.vector(XMM, mnemonic, &[Arg::Use(packed, XMM), Arg::Use(upper, XMM)])
    }

    fn store_bytes(&mut self, place: Place, bytes: VReg, length: usize) {
        let size = register_size(length);
        if let Some(mnemonic) = whole_move(length) {
            self.effect(mnemonic, &[Arg::Memory(place, length), Arg::Use(bytes, size)]);
        } else if self.avx512 && length > XMM && !is_few_pieces(length) {
            let (mnemonic, mask) = self.masked_move(length);
            let (memory, mask) = (Arg::Memory(place, size), Arg::Under(mask, false));
            self.effect(mnemonic, &[memory, mask, Arg::Use(bytes, size)]);
        } else if length > YMM {
            self.store_bytes(place, bytes, YMM);
            let upper = self.vector(YMM, Vextractf32x8, &[Arg::Use(bytes, size), Arg::byte(1)]);
            self.store_bytes(place.plus(YMM), upper, length - YMM);
        } else if length > XMM {
            self.store_bytes(place, bytes, XMM);
            let upper = self.block(bytes, size, 1);
            self.store_bytes(place.plus(XMM), upper, length - XMM);
        } else {
            for (offset, size) in pieces(length) {
                self.store_piece(place.plus(offset), bytes, offset, size);
            }
        }
    }

    /// Stores the 1, 2, 4 or 8 bytes at an aligned offset within a block.
    fn store_piece(&mut self, place: Place, block: VReg, offset: usize, size: usize) {
        let (memory, block) = (Arg::Memory(place, size), Arg::Use(block, XMM));
        match whole_move(size) {
            Some(mnemonic) if offset == 0 => self.effect(mnemonic, &[memory, block]),
            _ => {
                let mnemonic = [Vpextrb, Vpextrw, Vpextrd, Vpextrq][size.ilog2() as usize];
                self.effect(mnemonic, &[memory, block, Arg::byte(offset / size)]);
            }
        }
    }
}
