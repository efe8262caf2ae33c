//! Statements, and the blocks that loops and branches become.
//!
//! No edge goes from a block with two successors to one with two predecessors, so the allocator
//! has somewhere to put the moves of every edge.

use iced_x86::Mnemonic::{Add, Cmp, Prefetcht0, Prefetcht1, Test};
use regalloc2::{Block as BlockId, VReg};
use tensure_lower::kernel::{Block, Cache, Carried, Expr, Stmt, Var};

use super::{Selector, is_constant};
use crate::x86::allocate::{ARGUMENTS, RAX};
use crate::x86::assembler::Condition;
use crate::x86::machine::{Arg, BasicBlock, GENERAL, Op};

/// A loop whose body is being selected.
struct OpenLoop {
    header: BlockId,
    outer_start: usize,
    number: usize,
}

impl Selector<'_> {
    pub(super) fn function_body(&mut self) {
        let function = self.function;
        self.open(&[], vec![]);
        let params = self.fresh_values(function.params.iter().copied());
        let params = params.into_iter().zip(ARGUMENTS).map(|(value, at)| Arg::Writes(value, at));
        self.push(Op::Enter, params);
        self.statements(&function.body);
        self.close(Op::Return, vec![]);
    }

    fn statements(&mut self, stmts: &[Stmt]) {
        for stmt in stmts {
            match *stmt {
                Stmt::Let(var, ref expr) => {
                    if self.usage.is_used(var) && !self.usage.is_deferred(var) && !is_constant(expr)
                    {
                        self.value(var);
                    }
                }
                Stmt::Store(span, value) => self.store(span, value),
                Stmt::Stream(address, value) => self.stream(address, value),
                Stmt::Prefetch(address, cache) => {
                    let place = self.place(address);
                    let mnemonic = if cache == Cache::First { Prefetcht0 } else { Prefetcht1 };
                    self.effect(mnemonic, &[Arg::Memory(place, 1)]);
                }
                Stmt::For { counter, start, end, step, ref carried, ref body } => {
                    // A counter that nothing reads runs up to zero, which needs no comparison.
                    let shift = if self.usage.is_used(counter) { 0 } else { end };
                    let range = [start.wrapping_sub(shift), end - shift, step];
                    self.counted_loop(counter, range, carried, body);
                }
                Stmt::While { ref carried, ref test, ref body } => {
                    self.tested_loop(carried, test, body);
                }
                Stmt::If { condition, ref then, ref otherwise, ref results } => {
                    self.choice(condition, [then, otherwise], results);
                }
                Stmt::Call { result, target, ref args } => self.call(result, target, args),
                Stmt::ReturnUnlessZero(value) => {
                    let value = self.value(value);
                    self.push(Op::ReturnUnlessZero, [Arg::Use(value, 8)]);
                }
            }
        }
    }

    /// Gives each variable a new register.
    fn fresh_values(&mut self, vars: impl Iterator<Item = Var>) -> Vec<VReg> {
        let fresh = |var: Var| {
            let value = self.fresh(self.class(var));
            *self.values[var.index()].insert(value)
        };
        vars.map(fresh).collect()
    }

    /// Selects a block's statements, and returns what it yields.
    fn run(&mut self, block: &Block) -> Vec<VReg> {
        self.statements(&block.stmts);
        block.yields.iter().map(|&var| self.value(var)).collect()
    }

    fn open(&mut self, predecessors: &[BlockId], params: Vec<VReg>) -> BlockId {
        let (id, start) = (BlockId::new(self.machine.blocks.len()), self.machine.insts.len());
        let (insts, loop_start) = (start..start, self.loop_start);
        self.machine.blocks.push(BasicBlock { insts, params, loop_start, ..BasicBlock::default() });
        self.machine.layout.push(id);
        predecessors.iter().for_each(|&from| self.link(from, id));
        self.shared.clear();
        id
    }

    fn close(&mut self, terminator: Op, passed: Vec<VReg>) -> BlockId {
        self.push(terminator, []);
        let id = self.machine.blocks.len() - 1;
        let block = &mut self.machine.blocks[id];
        (block.insts.end, block.passed) = (self.machine.insts.len(), passed);
        BlockId::new(id)
    }

    fn link(&mut self, from: BlockId, to: BlockId) {
        self.machine.blocks[from.index()].successors.push(to);
        self.machine.blocks[to.index()].predecessors.push(from);
    }

    /// Ends the block. The first block opened after it runs unless the index is 0.
    fn branch_on(&mut self, condition: Var) -> BlockId {
        let tested = match self.deferred(condition) {
            Some(&Expr::Any(mask)) => self.mask_bits(mask),
            _ => self.value(condition),
        };
        self.effect(Test, &[Arg::Use(tested, 8); 2]);
        self.close(Op::Branch(Condition::NotZero), vec![])
    }

    /// Opens a loop's header. `counter` is one more carried value, with its first content.
    fn enter_loop(&mut self, carried: &[Carried], counter: Option<(Var, i64)>) -> OpenLoop {
        let mut initial: Vec<_> = carried.iter().map(|value| self.value(value.initial)).collect();
        initial.extend(counter.map(|(_, start)| self.integer(start as u64)));
        let before = self.close(Op::Jump, initial);
        let outer_start = std::mem::replace(&mut self.loop_start, self.machine.insts.len());
        self.loops += 1;
        let vars = carried.iter().map(|value| value.current).chain(counter.map(|(var, _)| var));
        let params = self.fresh_values(vars);
        OpenLoop { header: self.open(&[before], params), outer_start, number: self.loops }
    }

    /// Jumps back to the header with the `next` values, and opens the block that `exit` leaves
    /// the loop for. The blocks from `top` on go before the header in memory: they then fall
    /// into it, and a trip takes one jump rather than two.
    fn leave_loop(&mut self, open: OpenLoop, next: Vec<VReg>, top: BlockId, exit: BlockId) {
        let latch = self.close(Op::Jump, next);
        self.link(latch, open.header);
        self.machine.layout[open.header.index()..].rotate_left(top.index() - open.header.index());
        self.machine.blocks[top.index()].aligned = open.number == self.loops;
        self.loop_start = open.outer_start;
        self.open(&[exit], vec![]);
    }

    fn name_last(&mut self, carried: &[Carried], last: &[VReg]) {
        for (value, &register) in carried.iter().zip(last) {
            self.values[value.last.index()] = Some(register);
        }
    }

    fn counted_loop(&mut self, counter: Var, range: [i64; 3], carried: &[Carried], body: &Block) {
        let [start, end, step] = range;
        let open = self.enter_loop(carried, Some((counter, start)));
        let mut next = self.run(body);
        self.name_last(carried, &next);
        let (counter, step) = (self.value(counter), self.integer_operand(step as u64));
        let counter = self.update(Add, counter, &[step]);
        next.push(counter);
        if end != 0 {
            let end = self.integer_operand(end as u64);
            self.effect(Cmp, &[Arg::Use(counter, 8), end]);
        }
        let bottom = self.close(Op::Branch(Condition::NotZero), vec![]);
        let latch = self.open(&[bottom], vec![]);
        self.leave_loop(open, next, latch, bottom);
    }

    fn tested_loop(&mut self, carried: &[Carried], test: &Block, body: &Block) {
        let open = self.enter_loop(carried, None);
        self.name_last(carried, &self.machine.blocks[open.header.index()].params.clone());
        self.statements(&test.stmts);
        let tested = self.branch_on(test.yields[0]);
        let top = self.open(&[tested], vec![]);
        let next = self.run(body);
        self.leave_loop(open, next, top, tested);
    }

    fn choice(&mut self, condition: Var, branches: [&Block; 2], results: &[Var]) {
        let fork = self.branch_on(condition);
        let ends = branches.map(|branch| {
            self.open(&[fork], vec![]);
            let yields = self.run(branch);
            self.close(Op::Jump, yields)
        });
        let params = self.fresh_values(results.iter().copied());
        self.open(&ends, params);
    }

    fn call(&mut self, result: Var, target: Var, args: &[Var]) {
        let mut operands = vec![Arg::Use(self.value(target), 8)];
        operands.extend(args.iter().zip(ARGUMENTS).map(|(&x, at)| Arg::Reads(self.value(x), at)));
        let returned = self.fresh(GENERAL);
        self.values[result.index()] = Some(returned);
        self.push(Op::Call, operands.into_iter().chain([Arg::Writes(returned, RAX)]));
        self.shared.clear();
    }
}
