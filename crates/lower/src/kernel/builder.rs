//! Builds a kernel. An expression is placed in the outermost loop that its operands allow and is
//! shared with an equal one there, so callers emit naively and get hoisting and sharing for free.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Address, BinaryOp, Block, Compare, Expr, Function, IndexOp, Lane, LaneFunction, Span, Stmt,
    Target, Ty, UnaryOp, Var,
};

/// A block that is still open.
#[derive(Default)]
struct Scope {
    stmts: Vec<Stmt>,
    shared: FxHashMap<(Expr, Ty), Var>,
    /// The depth of the outermost scope that expressions made here may move to.
    floor: usize,
}

/// A function under construction. Vector methods splat a one-lane operand to match the others,
/// and convert masks to the width that is needed.
pub struct Builder {
    target: Target,
    params: Vec<Var>,
    types: Vec<Ty>,
    /// For each variable, the depth of the scope that defines it.
    depths: Vec<usize>,
    constants: FxHashMap<Var, u64>,
    scopes: Vec<Scope>,
}

impl Builder {
    /// Starts a function of `params` indices.
    pub fn new(target: Target, params: usize) -> Self {
        let mut builder = Self {
            target,
            params: vec![],
            types: vec![],
            depths: vec![],
            constants: FxHashMap::default(),
            // The outermost scope holds only the constants.
            scopes: vec![Scope::default(), Scope { floor: 1, ..Scope::default() }],
        };
        builder.params = (0..params).map(|_| builder.fresh(Ty::Index, 1)).collect();
        builder
    }

    pub fn finish(self) -> Function {
        let body = self.scopes.into_iter().flat_map(|scope| scope.stmts).collect();
        Function { params: self.params, types: self.types, body }
    }

    pub fn target(&self) -> Target {
        self.target
    }

    pub fn param(&self, position: usize) -> Var {
        self.params[position]
    }

    pub fn ty(&self, var: Var) -> Ty {
        self.types[var.index()]
    }

    pub fn lane(&self, vector: Var) -> Lane {
        self.vector(vector).0
    }

    pub fn lanes(&self, vector: Var) -> usize {
        self.vector(vector).1
    }

    fn vector(&self, var: Var) -> (Lane, usize) {
        match self.ty(var) {
            Ty::Vector(lane, lanes) => (lane, lanes),
            Ty::Index => unreachable!("{var:?} is an index, not a vector"),
        }
    }

    /// The bits of a constant.
    pub fn as_constant(&self, var: Var) -> Option<u64> {
        self.constants.get(&var).copied()
    }

    /// The expression that defines a variable in scope, if one does.
    pub fn definition(&self, var: Var) -> Option<&Expr> {
        self.scopes[self.depth_of(var)].stmts.iter().rev().find_map(|stmt| match stmt {
            Stmt::Let(defined, expr) if *defined == var => Some(expr),
            _ => None,
        })
    }

    /// How many blocks lie around the variable's definition.
    pub fn depth_of(&self, var: Var) -> usize {
        self.depths[var.index()]
    }

    pub(super) fn fresh(&mut self, ty: Ty, depth: usize) -> Var {
        if let Ty::Vector(lane, lanes) = ty {
            debug_assert!(
                lanes.is_power_of_two() && lane.bytes() * lanes <= self.target.vector_bytes
            );
        }
        self.types.push(ty);
        self.depths.push(depth);
        Var(self.types.len() as u32 - 1)
    }

    pub(super) fn depth(&self) -> usize {
        self.scopes.len() - 1
    }

    /// Defines an expression whose value depends on its operands alone. That is true of a load
    /// only if nothing writes its memory within the innermost [`isolated`](super::Structure::isolated).
    pub fn define(&mut self, expr: Expr, ty: Ty) -> Var {
        let mut depth = match expr {
            Expr::Constant(_) => 0,
            _ => self.scopes[self.depth()].floor,
        };
        expr.for_each_operand(|operand| depth = depth.max(self.depths[operand.index()]));
        let key = (expr, ty);
        if let Some(&var) = self.scopes[depth].shared.get(&key) {
            return var;
        }
        let var = self.fresh(ty, depth);
        if let Expr::Constant(bits) = key.0 {
            self.constants.insert(var, bits);
        }
        self.scopes[depth].stmts.push(Stmt::Let(var, key.0.clone()));
        self.scopes[depth].shared.insert(key, var);
        var
    }

    /// Defines an expression at this very place, after the stores so far.
    pub fn define_here(&mut self, expr: Expr, ty: Ty) -> Var {
        let var = self.fresh(ty, self.depth());
        self.push(Stmt::Let(var, expr));
        var
    }

    pub fn push(&mut self, stmt: Stmt) {
        let depth = self.depth();
        self.scopes[depth].stmts.push(stmt);
    }

    pub fn store(&mut self, span: Span, value: Var) {
        let value = self.splat(value, self.lanes(value).max(span.count.next_power_of_two()));
        self.push(Stmt::Store(span, value));
    }

    /// A constant index.
    pub fn integer(&mut self, value: i64) -> Var {
        self.define(Expr::Constant(value as u64), Ty::Index)
    }

    pub fn index(&mut self, op: IndexOp, a: Var, b: Var) -> Var {
        let known = |var| self.as_constant(var).map(|bits| bits as i64);
        match (op, known(a), known(b)) {
            (_, Some(a), Some(b)) => self.integer(match op {
                IndexOp::Add => a.wrapping_add(b),
                IndexOp::Sub => a.wrapping_sub(b),
                IndexOp::Mul => a.wrapping_mul(b),
                IndexOp::Div => (a as u64 / b as u64) as i64,
                IndexOp::Min => a.min(b),
                IndexOp::Max => a.max(b),
                IndexOp::Clamp => a.clamp(0, b),
            }),
            (IndexOp::Add | IndexOp::Sub, _, Some(0))
            | (IndexOp::Mul | IndexOp::Div, _, Some(1)) => a,
            (IndexOp::Add, Some(0), _) => b,
            _ => self.define(Expr::Index(op, a, b), Ty::Index),
        }
    }

    /// [`Builder::index`] with a constant on the right.
    pub fn index_by(&mut self, op: IndexOp, a: Var, b: i64) -> Var {
        let b = self.integer(b);
        self.index(op, a, b)
    }

    /// The address `bytes` past `address`, however far that is.
    pub fn displace(&mut self, address: Address, bytes: i64) -> Address {
        let total = i64::from(address.offset) + bytes;
        // Back ends add the offsets of single lanes to this one, so it keeps clear of the limit.
        if total.abs() < 1 << 30 {
            return Address { offset: total as i32, ..address };
        }
        Address { base: self.index_by(IndexOp::Add, address.base, total), offset: 0, ..address }
    }

    /// One lane with these bits, cut to its width.
    pub fn bits(&mut self, lane: Lane, bits: u64) -> Var {
        let bits = bits & (u64::MAX >> (64 - 8 * lane.bytes()));
        self.define(Expr::Constant(bits), Ty::Vector(lane, 1))
    }

    /// One `F32` or `F64` lane with this value.
    pub fn float(&mut self, lane: Lane, value: f64) -> Var {
        let bits =
            if lane == Lane::F32 { (value as f32).to_bits().into() } else { value.to_bits() };
        self.bits(lane, bits)
    }

    /// `x`, which has one lane or `lanes` already, in `lanes` lanes. A mask narrows to fit.
    pub fn splat(&mut self, x: Var, lanes: usize) -> Var {
        let (lane, had) = self.vector(x);
        if had == lanes {
            return x;
        }
        debug_assert_eq!(had, 1);
        if lane == Lane::M64 && lanes * lane.bytes() > self.target.vector_bytes {
            let narrow = self.convert(x, Lane::M32);
            return self.splat(narrow, lanes);
        }
        let expr = self.as_constant(x).map_or(Expr::Splat(x), Expr::Constant);
        self.define(expr, Ty::Vector(lane, lanes))
    }

    /// Brings operands to one number of lanes, and masks among them to the width of `width`.
    fn matched<const N: usize>(&mut self, operands: [Var; N], width: Lane) -> ([Var; N], usize) {
        let lanes = operands.iter().map(|&x| self.lanes(x)).max().unwrap_or(1);
        let matched = operands.map(|x| {
            let x = if self.lane(x).is_mask() { self.convert(x, width.mask()) } else { x };
            self.splat(x, lanes)
        });
        (matched, lanes)
    }

    pub fn extract(&mut self, x: Var, position: usize) -> Var {
        match (self.vector(x), self.as_constant(x)) {
            ((_, 1), _) => x,
            ((lane, _), Some(bits)) => self.bits(lane, bits),
            ((lane, _), None) => self.define(Expr::Extract(x, position), Ty::Vector(lane, 1)),
        }
    }

    /// Puts single lanes side by side in a vector of `lanes`.
    pub fn assemble(&mut self, parts: Vec<Var>, lanes: usize) -> Var {
        if parts.iter().all(|&part| part == parts[0]) {
            return self.splat(parts[0], lanes);
        }
        let lane = self.lane(parts[0]);
        self.define(Expr::Assemble(parts), Ty::Vector(lane, lanes))
    }

    /// Lane `i` of the result is lane `source(i)` of `x`.
    pub fn shuffle(&mut self, x: Var, source: impl Fn(usize) -> usize) -> Var {
        let pattern = (0..self.lanes(x)).map(|position| source(position) as u8).collect();
        self.define(Expr::Shuffle(x, pattern), self.ty(x))
    }

    /// Lane `i` of the result is lane `source(i)` of `a` followed by `b`.
    pub fn pick(&mut self, a: Var, b: Var, source: impl Fn(usize) -> usize) -> Var {
        debug_assert_eq!(self.ty(a), self.ty(b));
        let pattern = (0..self.lanes(a)).map(|position| source(position) as u8).collect();
        self.define(Expr::Pick(a, b, pattern), self.ty(a))
    }

    pub fn unary(&mut self, op: UnaryOp, x: Var) -> Var {
        self.define(Expr::Unary(op, x), self.ty(x))
    }

    pub fn binary(&mut self, op: BinaryOp, a: Var, b: Var) -> Var {
        let widest = if self.lanes(a) >= self.lanes(b) { a } else { b };
        let ([a, b], _) = self.matched([a, b], self.lane(widest));
        debug_assert_eq!(self.ty(a), self.ty(b));
        self.define(Expr::Binary(op, a, b), self.ty(a))
    }

    /// `a * b + c`, rounded once.
    pub fn fma(&mut self, a: Var, b: Var, c: Var) -> Var {
        self.signed_fma([a, b, c], false, false)
    }

    /// `±(a * b) ± c`, rounded once.
    pub fn signed_fma(
        &mut self,
        operands: [Var; 3],
        negate_product: bool,
        negate_addend: bool,
    ) -> Var {
        let ([a, b, c], _) = self.matched(operands, self.lane(operands[0]));
        self.define(Expr::Fma { a, b, c, negate_product, negate_addend }, self.ty(a))
    }

    /// See [`Expr::DotHalves`].
    pub fn dot_halves(&mut self, a: Var, b: Var, sum: Var) -> Var {
        let ([a, b, sum], _) = self.matched([a, b, sum], Lane::I32);
        self.define(Expr::DotHalves(a, b, sum), self.ty(sum))
    }

    /// See [`Expr::DotBytes`].
    pub fn dot_bytes(&mut self, a: Var, b: Var, sum: Var) -> Var {
        let ([a, b, sum], _) = self.matched([a, b, sum], Lane::I32);
        self.define(Expr::DotBytes(a, b, sum), self.ty(sum))
    }

    pub fn compare(&mut self, op: Compare, a: Var, b: Var) -> Var {
        let lane = self.lane(a);
        let ([a, b], lanes) = self.matched([a, b], lane);
        debug_assert_eq!(self.ty(a), self.ty(b));
        self.define(Expr::Compare(op, a, b), Ty::Vector(lane.mask(), lanes))
    }

    /// Also selects between masks.
    pub fn select(&mut self, mask: Var, then: Var, otherwise: Var) -> Var {
        if let Some(bits) = self.as_constant(mask) {
            return if bits != 0 { then } else { otherwise };
        }
        if self.lane(then).is_mask() {
            let taken = self.binary(BinaryOp::And, mask, then);
            let left = self.binary(BinaryOp::AndNot, otherwise, mask);
            return self.binary(BinaryOp::Or, taken, left);
        }
        let ([mask, then, otherwise], _) = self.matched([mask, then, otherwise], self.lane(then));
        debug_assert_eq!(self.ty(then), self.ty(otherwise));
        self.define(Expr::Select(mask, then, otherwise), self.ty(then))
    }

    /// See [`Expr::Convert`].
    pub fn convert(&mut self, x: Var, to: Lane) -> Var {
        let (lane, lanes) = self.vector(x);
        let expr = match self.as_constant(x) {
            _ if lane == to => return x,
            Some(bits) if lane.is_mask() => {
                Expr::Constant(if bits == 0 { 0 } else { u64::MAX >> (64 - 8 * to.bytes()) })
            }
            _ => Expr::Convert(x),
        };
        self.define(expr, Ty::Vector(to, lanes))
    }

    /// See [`Expr::Bitcast`].
    pub fn bitcast(&mut self, x: Var, to: Lane) -> Var {
        let (lane, lanes) = self.vector(x);
        if lane == to {
            return x;
        }
        let expr = self.as_constant(x).map_or(Expr::Bitcast(x), Expr::Constant);
        self.define(expr, Ty::Vector(to, lanes))
    }

    /// See [`Expr::Patch`].
    pub fn patch(&mut self, value: Var, mask: Var, function: LaneFunction, args: [Var; 2]) -> Var {
        let ([value, mask, a, b], _) =
            self.matched([value, mask, args[0], args[1]], self.lane(value));
        self.define(Expr::Patch { value, mask, function, a, b }, self.ty(value))
    }

    /// The place after the statements so far, for [`Builder::interleave_since`].
    pub fn mark(&self) -> usize {
        self.scopes[self.depth()].stmts.len()
    }

    /// Takes the runs of expressions that began at each of the `marks` and deals them out in
    /// turn, so that the processor finds independent work close together.
    pub fn interleave_since(&mut self, marks: &[usize]) {
        if marks.len() < 2 {
            return;
        }
        let depth = self.depth();
        let stmts = &mut self.scopes[depth].stmts;
        let mut pending = FxHashSet::default();
        let mut take = |stmt| match stmt {
            Stmt::Let(var, expr) if pending.insert(var) => (var, expr),
            _ => unreachable!("only expressions are interleaved"),
        };
        let runs =
            marks.iter().rev().map(|&mark| stmts.drain(mark..).map(&mut take).collect::<Vec<_>>());
        let mut runs: Vec<_> = runs.map(|run| run.into_iter().peekable()).collect();
        while !pending.is_empty() {
            for run in runs.iter_mut().rev() {
                let ready = run.next_if(|(_, expr)| {
                    let mut ready = true;
                    expr.for_each_operand(|operand| ready &= !pending.contains(&operand));
                    ready
                });
                if let Some((var, expr)) = ready {
                    pending.remove(&var);
                    stmts.push(Stmt::Let(var, expr));
                }
            }
        }
    }

    /// See [`Stmt::Call`].
    pub fn call(&mut self, target: Var, args: Vec<Var>) -> Var {
        let result = self.fresh(Ty::Index, self.depth());
        self.push(Stmt::Call { result, target, args });
        result
    }

    /// Opens a block. Nothing moves out of one that is `sealed`.
    pub(super) fn open(&mut self, sealed: bool) {
        let floor = if sealed { self.scopes.len() } else { self.scopes[self.depth()].floor };
        self.scopes.push(Scope { floor, ..Scope::default() });
    }

    /// Closes the innermost block, which yields `values` at the types of `like`, where given.
    pub(super) fn close(&mut self, values: Vec<Var>, like: Option<&[Var]>) -> Block {
        let yields = like.map(|like| self.conform(&values, like)).unwrap_or(values);
        Block { stmts: self.scopes.pop().expect("a block is open").stmts, yields }
    }

    /// Closes the innermost block and leaves its statements in line.
    pub(super) fn dissolve(&mut self) {
        for stmt in self.close(vec![], None).stmts {
            let defined = match &stmt {
                Stmt::Let(var, _) | Stmt::Call { result: var, .. } => vec![*var],
                Stmt::For { carried, .. } | Stmt::While { carried, .. } => {
                    carried.iter().map(|value| value.last).collect()
                }
                Stmt::If { results, .. } => results.clone(),
                Stmt::Store(..)
                | Stmt::Stream(..)
                | Stmt::Prefetch(..)
                | Stmt::ReturnUnlessZero(_) => vec![],
            };
            let depth = self.depth();
            defined.into_iter().for_each(|var| self.depths[var.index()] = depth);
            self.push(stmt);
        }
    }

    pub(super) fn conform(&mut self, values: &[Var], like: &[Var]) -> Vec<Var> {
        let conform = |(&value, &like)| match self.ty(like) {
            Ty::Index => value,
            Ty::Vector(lane, lanes) => {
                let value = self.convert(value, lane);
                self.splat(value, lanes)
            }
        };
        values.iter().zip(like).map(conform).collect()
    }
}
