//! Statements: structured control flow becomes blocks with parameters.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I64};
use cranelift_codegen::ir::{Block as Label, BlockArg, InstBuilder, Type, Value};
use tensure_lower::kernel::{Block, Carried, Expr, Lane, LaneFunction, Span, Stmt, Var};

use super::{Translator, signature};

impl Translator<'_> {
    pub(super) fn function_body(&mut self) {
        let entry = self.label(&self.function.params);
        self.enter(entry, &self.function.params);
        self.stmts(&self.function.body);
        let zero = self.b.ins().iconst(I64, 0);
        self.b.ins().return_(&[zero]);
    }

    /// A block that takes values of the variables' types.
    fn label(&mut self, like: &[Var]) -> Label {
        let label = self.b.create_block();
        for &var in like {
            self.b.append_block_param(label, self.shape(var).ty());
        }
        label
    }

    fn enter(&mut self, label: Label, names: &[Var]) {
        self.b.switch_to_block(label);
        for (name, &value) in names.iter().zip(self.b.block_params(label)) {
            self.values[name.index()] = Some(value);
        }
    }

    fn passed(&mut self, vars: &[Var]) -> Vec<BlockArg> {
        vars.iter().map(|&var| self.value(var).into()).collect()
    }

    fn block(&mut self, block: &Block) -> Vec<BlockArg> {
        self.stmts(&block.stmts);
        self.passed(&block.yields)
    }

    fn stmts(&mut self, stmts: &[Stmt]) {
        for stmt in stmts {
            match *stmt {
                Stmt::Let(_, Expr::Constant(_) | Expr::LaneNumbers) | Stmt::Prefetch(..) => {}
                Stmt::Let(var, ref expr) => {
                    if self.usage.is_used(var) {
                        self.values[var.index()] = Some(self.expression(var, expr));
                    }
                }
                Stmt::Store(span, value) => self.store(span, value),
                Stmt::Stream(address, value) => {
                    let shape = self.shape(value);
                    self.store(
                        Span { address, bytes: shape.lane.bytes(), count: shape.lanes },
                        value,
                    );
                }
                Stmt::For { counter, start, end, step, ref carried, ref body } => {
                    self.counted_loop(counter, [start, end, step], carried, body);
                }
                Stmt::While { ref carried, ref test, ref body } => {
                    self.open_loop(carried, test, body)
                }
                Stmt::If { condition, ref then, ref otherwise, ref results } => {
                    let (sides, after) = ([self.label(&[]), self.label(&[])], self.label(results));
                    let condition = self.value(condition);
                    self.b.ins().brif(condition, sides[0], &[], sides[1], &[]);
                    for (side, block) in sides.into_iter().zip([then, otherwise]) {
                        self.enter(side, &[]);
                        let yields = self.block(block);
                        self.b.ins().jump(after, &yields);
                    }
                    self.enter(after, results);
                }
                Stmt::Call { result, target, ref args } => {
                    let args: Vec<_> = args.iter().map(|&arg| self.value(arg)).collect();
                    let target = self.value(target);
                    self.values[result.index()] = Some(self.call(target, &args, I64));
                }
                Stmt::ReturnUnlessZero(status) => {
                    let (status, leave, stay) =
                        (self.value(status), self.label(&[]), self.label(&[]));
                    self.b.ins().brif(status, leave, &[], stay, &[]);
                    self.b.set_cold_block(leave);
                    self.enter(leave, &[]);
                    self.b.ins().return_(&[status]);
                    self.enter(stay, &[]);
                }
            }
        }
    }

    fn counted_loop(&mut self, counter: Var, range: [i64; 3], carried: &[Carried], body: &Block) {
        let [initial, mut current, last] = names(carried);
        current.push(counter);
        let (top, after) = (self.label(&current), self.label(&last));
        let mut passed = self.passed(&initial);
        passed.push(self.b.ins().iconst(I64, range[0]).into());
        self.b.ins().jump(top, &passed);
        self.enter(top, &current);
        let yields = self.block(body);
        let [end, step] = [range[1], range[2]].map(|bound| self.b.ins().iconst(I64, bound));
        let position = self.value(counter);
        let next = self.b.ins().iadd(position, step);
        let goes_on = self.b.ins().icmp(IntCC::NotEqual, next, end);
        self.b.ins().brif(goes_on, top, &[&yields[..], &[next.into()]].concat(), after, &yields);
        self.enter(after, &last);
    }

    fn open_loop(&mut self, carried: &[Carried], test: &Block, body: &Block) {
        let [initial, current, last] = names(carried);
        let (top, trip, after) = (self.label(&current), self.label(&[]), self.label(&last));
        let passed = self.passed(&initial);
        self.b.ins().jump(top, &passed);
        self.enter(top, &current);
        self.stmts(&test.stmts);
        let (goes_on, passed) = (self.value(test.yields[0]), self.passed(&current));
        self.b.ins().brif(goes_on, trip, &[], after, &passed);
        self.enter(trip, &[]);
        let yields = self.block(body);
        self.b.ins().jump(top, &yields);
        self.enter(after, &last);
    }

    /// Calls a C function whose arguments and result are all of one type.
    fn call(&mut self, target: Value, args: &[Value], ty: Type) -> Value {
        let signature =
            self.b.import_signature(signature(self.convention, &vec![ty; args.len()], ty));
        let call = self.b.ins().call_indirect(signature, target, args);
        self.b.inst_results(call)[0]
    }

    /// Once any lane is set, the function is called for all of them, and the mask chooses.
    pub(super) fn patch(
        &mut self,
        value: Var,
        mask: Var,
        function: LaneFunction,
        args: [Var; 2],
    ) -> Value {
        let (shape, rare, after) = (self.shape(value), self.label(&[]), self.label(&[value]));
        let (any, usual) = (self.any(mask), self.value(value));
        self.b.ins().brif(any, rare, &[], after, &[usual.into()]);
        self.b.set_cold_block(rare);
        self.enter(rare, &[]);
        let is_narrow = shape.lane == Lane::F32;
        let computed = self.each_lane(args, shape, |this, args| {
            let args = args.map(|x| if is_narrow { this.b.ins().fpromote(F64, x) } else { x });
            let target = this.b.ins().iconst(I64, function.0 as usize as i64);
            let result = this.call(target, &args, F64);
            if is_narrow { this.b.ins().fdemote(F32, result) } else { result }
        });
        let mask = self.value(mask);
        let patched = self.select(mask, computed, usual);
        self.b.ins().jump(after, &[patched.into()]);
        self.enter(after, &[]);
        self.b.block_params(after)[0]
    }
}

/// The initial values of a loop, their names inside it, and their names after it.
fn names(carried: &[Carried]) -> [Vec<Var>; 3] {
    let all = |name: fn(&Carried) -> Var| carried.iter().map(name).collect();
    [all(|value| value.initial), all(|value| value.current), all(|value| value.last)]
}
