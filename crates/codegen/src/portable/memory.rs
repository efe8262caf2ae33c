//! Loads and stores, which touch no byte outside their spans.

use cranelift_codegen::ir::types::{I8, I8X16, I16, I16X8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Type, Value};
use tensure_lower::kernel::{Address, Span, Var};

use super::{Shape, Translator, register_of};

/// Every access is valid, and none is known to be aligned.
const VALID: MemFlagsData = MemFlagsData::new().with_notrap();

/// Cuts fewer than 16 bytes into aligned integers, the largest first, each with its offset.
fn pieces(length: usize) -> impl Iterator<Item = (Type, usize)> {
    let sized = [I64, I32, I16, I8].into_iter().map(|ty| (ty, ty.bytes() as usize));
    sized
        .filter(move |(_, size)| length & size != 0)
        .map(move |(ty, size)| (ty, length & !(2 * size - 1)))
}

impl Translator<'_> {
    /// The address without its offset.
    fn pointer(&mut self, address: Address) -> Value {
        let base = self.value(address.base);
        let Some((index, scale)) = address.index else { return base };
        let (index, shift) =
            (self.value(index), self.b.ins().iconst(I64, i64::from(scale.ilog2())));
        let scaled = if scale == 1 { index } else { self.b.ins().ishl(index, shift) };
        self.b.ins().iadd(base, scaled)
    }

    pub(super) fn load_index(&mut self, address: Address) -> Value {
        let pointer = self.pointer(address);
        self.b.ins().load(I64, VALID, pointer, address.offset)
    }

    pub(super) fn load(&mut self, Span { address, bytes, count }: Span, shape: Shape) -> Value {
        let (pointer, offset) = (self.pointer(address), address.offset);
        match (bytes, shape.lanes) {
            (1, 1) => return self.b.ins().uload8(I32, VALID, pointer, offset),
            (2, 1) => return self.b.ins().uload16(I32, VALID, pointer, offset),
            (_, lanes) if lanes == 1 || bytes * count == 16 => {
                return self.b.ins().load(shape.ty(), VALID, pointer, offset);
            }
            _ => {}
        }
        let mut loaded = None;
        for (ty, at) in pieces(bytes * count) {
            let piece = self.b.ins().load(ty, VALID, pointer, offset + at as i32);
            loaded = Some(match loaded {
                None => self.b.ins().splat(register_of(ty), piece),
                Some(loaded) => {
                    let loaded = self.cast(loaded, register_of(ty));
                    self.b.ins().insertlane(loaded, piece, (at / ty.bytes() as usize) as u8)
                }
            });
        }
        let mut loaded = loaded.expect("a span is not empty");
        for narrow in [I8X16, I16X8].into_iter().skip(bytes.ilog2() as usize) {
            loaded = self.cast(loaded, narrow);
            loaded = self.b.ins().uwiden_low(loaded);
        }
        self.cast(loaded, shape.ty())
    }

    pub(super) fn load_masked(&mut self, address: Address, mask: Var, shape: Shape) -> Value {
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3);
        let spare = *self.spare.get_or_insert_with(|| self.b.create_sized_stack_slot(slot));
        let (spare, pointer) = (self.b.ins().stack_addr(I64, spare, 0), self.pointer(address));
        let mut offset = i64::from(address.offset);
        self.each_lane([mask], shape, |this, [is_wanted]| {
            let distance = this.b.ins().iconst(I64, offset);
            offset += shape.lane.bytes() as i64;
            let own = this.b.ins().iadd(pointer, distance);
            let source = this.b.ins().select(is_wanted, own, spare);
            this.b.ins().load(shape.element(), VALID, source, 0)
        })
    }

    pub(super) fn store(&mut self, Span { address, bytes, count }: Span, value: Var) {
        let (pointer, offset, size) =
            (self.pointer(address), address.offset, self.shape(value).lane.bytes());
        let mut value = if count == 1 { self.lane(value, 0) } else { self.value(value) };
        match (bytes, count) {
            (1, 1) => _ = self.b.ins().istore8(VALID, value, pointer, offset),
            (2, 1) => _ = self.b.ins().istore16(VALID, value, pointer, offset),
            _ if count == 1 || bytes * count == 16 => {
                self.b.ins().store(VALID, value, pointer, offset);
            }
            _ => {
                if bytes < size {
                    value = self.shuffle_bytes([value; 2], |i| (i / bytes * size + i % bytes) % 16);
                }
                for (ty, at) in pieces(bytes * count) {
                    let whole = self.cast(value, register_of(ty));
                    let piece = self.b.ins().extractlane(whole, (at / ty.bytes() as usize) as u8);
                    self.b.ins().store(VALID, piece, pointer, offset + at as i32);
                }
            }
        }
    }
}
