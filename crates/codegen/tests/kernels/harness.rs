//! Runs a kernel both ways, on memory between guard pages.

use tensure_codegen::{Code, Isa};
use tensure_lower::kernel::{Address, Builder, Expr, Function, Lane, Span, Ty, Var};

use crate::evaluator::evaluate;

pub const DATA_LANES: [Lane; 4] = [Lane::I32, Lane::I64, Lane::F32, Lane::F64];

/// The numbers of lanes that a vector can have.
pub fn lane_counts(isa: Isa, lane: Lane) -> impl Iterator<Item = usize> {
    (0..=(isa.target().vector_bytes / lane.bytes()).ilog2()).map(|power| 1 << power)
}

/// All the lanes of a vector, at an offset from `base`.
pub fn whole(base: Var, offset: usize, lane: Lane, lanes: usize) -> Span {
    Span { address: Address::new(base, offset as i32), bytes: lane.bytes(), count: lanes }
}

/// Loads a whole vector at an offset from the first parameter.
pub fn load(b: &mut Builder, offset: usize, lane: Lane, lanes: usize) -> Var {
    b.define_here(Expr::Load(whole(b.param(0), offset, lane, lanes)), Ty::Vector(lane, lanes))
}

/// Stores a whole vector at an offset from the first parameter.
pub fn store(b: &mut Builder, offset: usize, value: Var) {
    b.store(whole(b.param(0), offset, b.lane(value), b.lanes(value)), value);
}

/// The address of a C function from up to six integers to one.
pub struct Entry(pub *const u8);

impl Entry {
    /// # Safety
    /// There must be such a function at the address, and the arguments must suit it.
    pub unsafe fn call(self, [a, b, c, d, e, f]: [u64; 6]) -> u64 {
        type Signature = extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64;
        // SAFETY: as the caller promises; a C function ignores arguments beyond its own.
        let function = unsafe { std::mem::transmute::<*const u8, Signature>(self.0) };
        function(a, b, c, d, e, f)
    }
}

/// Memory whose neighbours on both sides fault when touched.
pub struct Arena {
    start: *mut u8,
    len: usize,
}

impl Arena {
    /// A multiple of every page size in use.
    pub const GRAIN: usize = 1 << 16;

    pub fn new(grains: usize) -> Self {
        let (len, flags) = (grains * Self::GRAIN, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: this makes a new mapping and opens the middle of it.
        unsafe {
            let all = libc::mmap(std::ptr::null_mut(), len + 2 * Self::GRAIN, 0, flags, -1, 0);
            assert_ne!(all, libc::MAP_FAILED);
            let start = all.byte_add(Self::GRAIN);
            assert_eq!(libc::mprotect(start, len, libc::PROT_READ | libc::PROT_WRITE), 0);
            Self { start: start.cast(), len }
        }
    }

    pub fn address(&self) -> u64 {
        self.start as u64
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the arena owns these bytes.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }

    /// Writes lanes of this kind side by side.
    pub fn fill(&mut self, offset: usize, lane: Lane, values: impl IntoIterator<Item = u64>) {
        for (slot, bits) in self.bytes()[offset..].chunks_mut(lane.bytes()).zip(values) {
            slot.copy_from_slice(&bits.to_le_bytes()[..lane.bytes()]);
        }
    }

    /// Asserts that the function's machine code returns and writes what the evaluator does, and
    /// puts the memory back as it was. The first argument is the arena's address, and the
    /// function must touch no other memory.
    #[track_caller]
    pub fn check(&mut self, function: Function, isa: Isa, case: &str) {
        let functions = [function];
        let code = Code::compile(&functions, isa).unwrap_or_else(|error| panic!("{case}: {error}"));
        if !Isa::available().contains(&isa) {
            return;
        }
        let args = [self.address(), 1, u64::MAX, 77, 1 << 40, 0];
        let before = self.bytes().to_vec();
        // SAFETY: the function stays within the arena.
        let expected_result = unsafe { evaluate(&functions[0], args) };
        let expected = self.bytes().to_vec();
        self.bytes().copy_from_slice(&before);
        // SAFETY: likewise, and the processor has the instruction set.
        let result = unsafe { Entry(code.entry(0)).call(args) };
        let actual = self.bytes();
        if *actual != *expected {
            let at = expected.iter().zip(&*actual).position(|(a, b)| a != b).unwrap() / 8 * 8;
            let (actual, expected) = (&actual[at..at + 8], &expected[at..at + 8]);
            let listing = code.disassemble();
            panic!("{listing}{case}, {isa:?}: at {at:#x}, {actual:02x?} is not {expected:02x?}");
        }
        assert_eq!(result, expected_result, "{case}, {isa:?}");
        actual.copy_from_slice(&before);
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made.
        unsafe { libc::munmap(self.start.sub(Self::GRAIN).cast(), self.len + 2 * Self::GRAIN) };
    }
}
