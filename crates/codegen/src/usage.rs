//! Decides where each expression is computed: nowhere, where it stands, or inside its only user.

use tensure_lower::kernel::{Block, Expr, Function, Span, Stmt, Var};

/// The longest chain of expressions inside one user, which bounds the selector's recursion.
const DEEPEST_CHAIN: u8 = 12;

/// A stretch of statements. Loops, branches and calls end both kinds; a store ends only the second.
#[derive(Clone, Copy, Default, PartialEq)]
struct Moment {
    straight: u32,
    unwritten: u32,
}

#[derive(Clone, Copy, Default)]
struct Entry<'a> {
    expr: Option<&'a Expr>,
    uses: u32,
    defined: Moment,
    used: Moment,
    /// The length of the chain of deferred expressions that ends in this one; 0 if it stays put.
    chain: u8,
    /// Whether that chain holds a load.
    reads_memory: bool,
}

pub struct Usage<'a> {
    entries: Vec<Entry<'a>>,
    now: Moment,
    /// The variables of the live expressions, last first.
    live: Vec<Var>,
}

impl<'a> Usage<'a> {
    pub fn of(function: &'a Function) -> Self {
        let entries = vec![Entry::default(); function.types.len()];
        let mut usage = Self { entries, now: Moment::default(), live: vec![] };
        usage.scan(&function.body);
        while let Some(var) = usage.live.pop() {
            usage.place(var);
        }
        usage
    }

    pub fn is_used(&self, var: Var) -> bool {
        self.entries[var.index()].uses > 0
    }

    /// The expression that defines a live variable, if one does.
    pub fn expr(&self, var: Var) -> Option<&'a Expr> {
        self.entries[var.index()].expr
    }

    /// Whether the variable is left for its only user to compute, or to fold into an operand.
    pub fn is_deferred(&self, var: Var) -> bool {
        self.entries[var.index()].chain > 0
    }

    fn place(&mut self, var: Var) {
        let Entry { expr: Some(expr), uses: 1, defined, used, .. } = self.entries[var.index()]
        else {
            return;
        };
        // Arithmetic stays in the order that it was scheduled in. The steps of an address move,
        // or a gather would hold a general register for each of its lanes.
        let mut reads_memory = match expr {
            Expr::Load(_) | Expr::LoadIndex(_) => true,
            Expr::Index(..)
            | Expr::ToIndex(_)
            | Expr::FromIndex(_)
            | Expr::Any(_)
            | Expr::Splat(_)
            | Expr::Extract(..)
            | Expr::ToF16(_)
            | Expr::Bitcast(_) => false,
            _ => return,
        };
        let mut chain = 1;
        expr.for_each_operand(|operand| {
            let operand = &self.entries[operand.index()];
            chain = chain.max(operand.chain + 1);
            reads_memory |= operand.reads_memory;
        });
        let may_move =
            if reads_memory { defined == used } else { defined.straight == used.straight };
        if may_move && chain <= DEEPEST_CHAIN {
            let entry = &mut self.entries[var.index()];
            (entry.chain, entry.reads_memory) = (chain, reads_memory);
        }
    }

    fn read(&mut self, vars: impl IntoIterator<Item = Var>) {
        for var in vars {
            let entry = &mut self.entries[var.index()];
            entry.uses += 1;
            entry.used = self.now;
        }
    }

    fn cross_edge(&mut self) {
        self.now.straight += 1;
    }

    fn scan_block(&mut self, block: &'a Block) {
        self.cross_edge();
        self.read(block.yields.iter().copied());
        self.scan(&block.stmts);
        self.cross_edge();
    }

    /// Goes backwards, so that every use of a variable is seen before its definition.
    fn scan(&mut self, stmts: &'a [Stmt]) {
        for stmt in stmts.iter().rev() {
            match stmt {
                Stmt::Let(var, expr) => {
                    if self.is_used(*var) {
                        let entry = &mut self.entries[var.index()];
                        (entry.expr, entry.defined) = (Some(expr), self.now);
                        self.live.push(*var);
                        expr.for_each_operand(|operand| self.read([operand]));
                    }
                }
                Stmt::Store(Span { address, .. }, value) | Stmt::Stream(address, value) => {
                    self.now.unwritten += 1;
                    self.read(address.operands().chain([*value]));
                }
                Stmt::Prefetch(address, _) => self.read(address.operands()),
                Stmt::For { carried, body, .. } => {
                    self.scan_block(body);
                    self.read(carried.iter().map(|value| value.initial));
                }
                Stmt::While { carried, test, body } => {
                    self.scan_block(body);
                    self.scan_block(test);
                    self.read(carried.iter().map(|value| value.initial));
                }
                Stmt::If { condition, then, otherwise, .. } => {
                    self.scan_block(otherwise);
                    self.scan_block(then);
                    self.read([*condition]);
                }
                Stmt::Call { target, args, .. } => {
                    self.cross_edge();
                    self.read(args.iter().copied().chain([*target]));
                }
                Stmt::ReturnUnlessZero(value) => self.read([*value]),
            }
        }
    }
}
