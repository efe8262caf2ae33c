//! The kernel IR: structured SSA over machine integers and short vectors.
//!
//! It knows nothing of tensors or of any one instruction set. A variable is in scope from its
//! definition to the end of its block. Every [`Expr`] is free of side effects.

mod builder;
mod structure;

pub use builder::Builder;
pub use structure::Structure;
pub use tensure_ir::op::Compare;

/// The vector registers that kernels are shaped for, and the optional operations that they may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub vector_bytes: usize,
    pub vector_registers: usize,
    /// Whether there are [`UnaryOp::Exponent`], [`UnaryOp::Mantissa`] and [`BinaryOp::Scale`].
    pub splits_floats: bool,
    /// Whether there are [`Expr::FromF16`] and [`Expr::ToF16`].
    pub converts_f16: bool,
    /// Whether there is [`Expr::DotBytes`].
    pub dots_bytes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(u32);

impl Var {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What one lane of a vector holds. A mask has the width of the lanes that it selects among.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    I32,
    I64,
    F32,
    F64,
    M32,
    M64,
}

impl Lane {
    pub fn bytes(self) -> usize {
        match self {
            Lane::I32 | Lane::F32 | Lane::M32 => 4,
            Lane::I64 | Lane::F64 | Lane::M64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Lane::F32 | Lane::F64)
    }

    pub fn is_mask(self) -> bool {
        matches!(self, Lane::M32 | Lane::M64)
    }

    /// The mask of the same width.
    pub fn mask(self) -> Lane {
        if self.bytes() == 4 { Lane::M32 } else { Lane::M64 }
    }

    /// The integer of the same width.
    pub fn integer(self) -> Lane {
        if self.bytes() == 4 { Lane::I32 } else { Lane::I64 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// A 64-bit integer in a general register: an address, a counter or a condition.
    Index,
    /// A power of two of lanes that fit one register. Scalar data is a vector of one lane.
    Vector(Lane, usize),
}

/// `base + index * scale + offset`, in bytes; `scale` is 1, 2, 4 or 8. No alignment is assumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Var,
    pub index: Option<(Var, u8)>,
    pub offset: i32,
}

impl Address {
    pub fn new(base: Var, offset: i32) -> Self {
        Self { base, index: None, offset }
    }
}

/// Consecutive elements in memory. No byte beyond them is touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub address: Address,
    /// The size of an element: the lane's, or 1 or 2 for `I32` lanes, which a load extends with
    /// zeros and a store truncates.
    pub bytes: usize,
    /// From 1 to the number of lanes. A load leaves the other lanes unspecified.
    pub count: usize,
}

/// Arithmetic on [`Ty::Index`]; it wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexOp {
    Add,
    Sub,
    Mul,
    /// Unsigned; the divisor is never zero.
    Div,
    Min,
    Max,
    /// Into `0..=b`, for a constant `b` that is not negative. It is cheap unless it changes `a`.
    Clamp,
}

/// Ops on float lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    /// Ties go to even.
    Round,
    /// `floor(log2(|x|))`, exactly: so −∞ of zero, and ∞ of either infinity.
    Exponent,
    /// `x` times the power of two that brings it into `[0.75, 1.5)`. It is ±1 of ±0, 1 of ∞, and
    /// NaN below zero.
    Mantissa,
}

/// Ops on two vectors of one type. Integers are signed and wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// Floats only.
    Div,
    /// `if a < b { a } else { b }`, so `b` when either is NaN.
    Min,
    /// `if a > b { a } else { b }`, so `b` when either is NaN.
    Max,
    /// The four bitwise ops take lanes of any kind, masks included.
    And,
    Or,
    Xor,
    /// `a & !b`.
    AndNot,
    /// The shifts take integers, and counts below the lane's width.
    Shl,
    ShrLogical,
    ShrArithmetic,
    /// `a * 2^floor(b)` on floats, rounded once; unspecified if `a` is NaN and `b` infinite.
    Scale,
}

/// A host function that [`Expr::Patch`] calls for one lane.
#[derive(Clone, Copy, Debug)]
pub struct LaneFunction(pub extern "C" fn(f64, f64) -> f64);

impl PartialEq for LaneFunction {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.0, other.0)
    }
}

impl Eq for LaneFunction {}

impl std::hash::Hash for LaneFunction {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.0 as usize).hash(state);
    }
}

/// A computation. The type of its result is that of the variable it defines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// An index, or these bits in every lane (a true mask is all ones). Constants are all defined
    /// at the top of the function: a back end makes one where it is used, and holds no register.
    Constant(u64),
    /// Integer lanes `0, 1, 2, …`.
    LaneNumbers,
    Index(IndexOp, Var, Var),
    /// Eight bytes, as an index.
    LoadIndex(Address),
    /// One integer lane, sign-extended to an index.
    ToIndex(Var),
    /// An index, truncated to one integer lane.
    FromIndex(Var),
    /// The index 1 if any lane of the mask is set, else 0.
    Any(Var),
    Load(Span),
    /// Loads the lanes that the mask, of their width, selects. The others are unspecified, and
    /// their addresses need not be valid.
    LoadMasked(Address, Var),
    /// One lane of any kind, repeated.
    Splat(Var),
    /// One lane of a vector that is not a mask.
    Extract(Var, usize),
    /// Single lanes, not masks, side by side; lanes beyond them are unspecified.
    Assemble(Vec<Var>),
    /// Lane `i` is the operand's lane `pattern[i]`; not for masks.
    Shuffle(Var, Vec<u8>),
    /// As a shuffle, of the lanes of one vector followed by those of another.
    Pick(Var, Var, Vec<u8>),
    /// Within each 16 bytes, lanes of the two in turn: those of the lower or, if true, the upper
    /// eight bytes. The vectors have at least 16 bytes, and are not masks.
    Interleave(Var, Var, bool),
    /// The lower or, if true, the upper half of the lanes; not for masks.
    Half(Var, bool),
    /// A lower and an upper half together; not for masks.
    Join(Var, Var),
    Unary(UnaryOp, Var),
    Binary(BinaryOp, Var, Var),
    /// `±(a * b) ± c`, rounded once.
    Fma {
        a: Var,
        b: Var,
        c: Var,
        negate_product: bool,
        negate_addend: bool,
    },
    /// `(a, b, sum)`: reads the `I32` lanes of `a` and `b` as two signed 16-bit halves each, and
    /// adds the products of like halves to `sum`. It wraps.
    DotHalves(Var, Var, Var),
    /// The same with four bytes to a lane, which are unsigned in `a` and signed in `b`.
    DotBytes(Var, Var, Var),
    /// Gives a mask of the operands' width. Integers are signed; only `Ne` holds of NaN.
    Compare(Compare, Var, Var),
    /// `(mask, then, otherwise)`, all of one width; the branches are not masks.
    Select(Var, Var, Var),
    /// Between any two of `I32`, `I64`, `F32` and `F64`, or between the two masks. Integers are
    /// signed and narrow by wrapping; floats round to nearest-even. A float truncates to an
    /// integer, and gives an unspecified one when out of range.
    Convert(Var),
    /// Between the integer and the float of one width.
    Bitcast(Var),
    /// `F32` lanes from the `f16` bits in the lower half of `I32` lanes. NaNs become quiet.
    FromF16(Var),
    /// `I32` lanes with the `f16` bits of `F32` lanes, rounded to nearest-even. NaNs become quiet.
    ToF16(Var),
    /// The float lanes of `value`, except that where `mask` is set they are `function(a, b)`,
    /// computed in `f64`. For rare arguments: it costs one untaken branch when no lane is set.
    Patch {
        value: Var,
        mask: Var,
        function: LaneFunction,
        a: Var,
        b: Var,
    },
}

impl Expr {
    /// Calls `visit` on each variable that the expression reads.
    pub fn for_each_operand(&self, mut visit: impl FnMut(Var)) {
        match *self {
            Expr::Constant(_) | Expr::LaneNumbers => {}
            Expr::LoadIndex(address) | Expr::Load(Span { address, .. }) => {
                address.operands().for_each(visit);
            }
            Expr::LoadMasked(address, mask) => address.operands().chain([mask]).for_each(visit),
            Expr::ToIndex(x)
            | Expr::FromIndex(x)
            | Expr::Any(x)
            | Expr::Splat(x)
            | Expr::Extract(x, _)
            | Expr::Shuffle(x, _)
            | Expr::Half(x, _)
            | Expr::Unary(_, x)
            | Expr::Convert(x)
            | Expr::FromF16(x)
            | Expr::ToF16(x)
            | Expr::Bitcast(x) => visit(x),
            Expr::Index(_, a, b)
            | Expr::Join(a, b)
            | Expr::Pick(a, b, _)
            | Expr::Interleave(a, b, _)
            | Expr::Binary(_, a, b)
            | Expr::Compare(_, a, b) => [a, b].into_iter().for_each(visit),
            Expr::Fma { a, b, c, .. }
            | Expr::DotHalves(a, b, c)
            | Expr::DotBytes(a, b, c)
            | Expr::Select(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Expr::Assemble(ref lanes) => lanes.iter().copied().for_each(visit),
            Expr::Patch { value, mask, a, b, .. } => {
                [value, mask, a, b].into_iter().for_each(visit)
            }
        }
    }
}

impl Address {
    pub fn operands(self) -> impl Iterator<Item = Var> {
        [self.base].into_iter().chain(self.index.map(|(index, _)| index))
    }
}

/// Statements, and the values that they hand to the construct around them.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub stmts: Vec<Stmt>,
    pub yields: Vec<Var>,
}

/// A value that passes from one trip of a loop to the next.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    pub initial: Var,
    /// Its name inside the loop.
    pub current: Var,
    /// Its name after the loop.
    pub last: Var,
}

/// The cache that a prefetch fills. The first can wait for only a few lines at a time, and the
/// loads of a kernel need those places.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cache {
    First,
    Second,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    /// A back end drops it if nothing uses the variable.
    Let(Var, Expr),
    /// Stores a vector that is not a mask.
    Store(Span, Var),
    /// Stores a whole register that the function will not read. It may pass the cache by, and
    /// other threads see it only once the function has returned.
    Stream(Address, Var),
    /// Asks for the line; the address need not be valid.
    Prefetch(Address, Cache),
    /// Runs `body` for `counter` = `start`, `start + step`, … short of `end`, at least once.
    /// `end - start` is a multiple of `step`, which may be negative. The body yields the next
    /// carried values.
    For { counter: Var, start: i64, end: i64, step: i64, carried: Vec<Carried>, body: Block },
    /// Runs `test`, which yields an index; unless that is 0, runs `body` and repeats.
    While { carried: Vec<Carried>, test: Block, body: Block },
    /// Runs `then` unless the index `condition` is 0. Either block yields the `results`.
    If { condition: Var, then: Block, otherwise: Block, results: Vec<Var> },
    /// Calls the C function at address `target` on up to six indices; it returns one.
    Call { result: Var, target: Var, args: Vec<Var> },
    /// Leaves the function with this index, unless it is 0.
    ReturnUnlessZero(Var),
}

/// A C function from up to six indices to one, which is 0 if the body runs to its end.
#[derive(Clone, Debug)]
pub struct Function {
    pub params: Vec<Var>,
    /// The type of each variable.
    pub types: Vec<Ty>,
    pub body: Vec<Stmt>,
}
