//! Turns loops and branches into regions over buffers.
//!
//! A carry is one buffer that the body overwrites. It is filled and refilled by copies, most of
//! which [`crate::elide`] then removes.

use tensure_ir::op::{Region, Scan, Source};
use tensure_ir::{DType, Node, Op, Program, Result, Value};

use super::{Built, Level, Place, Scope, Sink, size, volume};
use crate::buffer::BufferId;
use crate::index::Index;
use crate::step::{Control, HostCall, Step};

impl Built {
    /// The steps of `program`, as a block of their own.
    fn block(
        &mut self,
        program: &Program,
        params: Vec<(Place, Level)>,
        sinks: Vec<Sink>,
    ) -> Result<Vec<Step>> {
        self.blocks.push(vec![]);
        self.program(program, params, sinks)?;
        Ok(self.blocks.pop().expect("the block was pushed above"))
    }
}

fn sinks(buffers: &[BufferId]) -> Vec<Sink> {
    buffers.iter().copied().map(Sink::Whole).collect()
}

impl Scope<'_> {
    pub(super) fn region(&mut self, region: &Region, node: &Node) -> Result<()> {
        match region {
            Region::Scan(scan) => self.scan(scan, node),
            Region::While { test, body } => self.repeat(test, body, node),
            Region::Switch(branches) => self.switch(branches, node),
            Region::Checkpoint(body) | Region::Custom { body, .. } => {
                let here = self.built.here();
                let params = node.args.iter().map(|&arg| (self.lying(arg), here)).collect();
                let results = self.allot_all(node);
                self.built.blocks[here].push(Step::Barrier);
                self.built.program(body, params, sinks(&results))?;
                self.built.blocks[here].push(Step::Barrier);
                Ok(())
            }
            Region::Bind { symbol, body } => {
                self.host(HostCall::Bind { symbol: symbol.clone(), body: body.clone() }, node);
                Ok(())
            }
        }
    }

    /// Some place where the value lies.
    fn lying(&mut self, value: Value) -> Place {
        self.place(self.unshaped(value)).cloned().unwrap_or_else(|| self.buffer(value).into())
    }

    fn allot_all(&mut self, node: &Node) -> Vec<BufferId> {
        node.results().map(|result| self.allot(result)).collect()
    }

    /// The parameters of a loop's body: what it captures, and then its state.
    fn loop_params(&mut self, captures: &[Value], state: &[BufferId]) -> Vec<(Place, Level)> {
        let inside = self.built.here() + 1;
        let captures = captures.iter().map(|&capture| (self.lying(capture), self.level(capture)));
        captures.chain(state.iter().map(|&buffer| (buffer.into(), inside))).collect()
    }

    /// Initializes the state after what the blocks hoisted, so that it may take over its sources.
    fn enter(&mut self, initial: impl IntoIterator<Item = (BufferId, Value)>, region: Step) {
        let here = self.built.here();
        initial.into_iter().for_each(|(buffer, value)| self.initialize(here, buffer, value));
        self.built.blocks[here].push(region);
    }

    fn scan(&mut self, scan: &Scan, node: &Node) -> Result<()> {
        let (captures, rest) = node.args.split_at(scan.captures);
        let (initial, inputs) = rest.split_at(scan.carries);
        let mut state = self.allot_all(node);
        let outputs = state.split_off(scan.carries);
        let (trips, inside) = (size(&scan.length), self.built.here() + 1);
        let counter = self.built.buffers.temporary(DType::I64, 1);
        let mut body = vec![];
        if trips > 0 {
            let row = |place: Place, len: i64| Place {
                start: place.start + Index::lookup(counter, 0.into(), trips) * (len / trips),
                ..place
            };
            let mut params = self.loop_params(captures, &state);
            for &input in inputs {
                params.push((row(self.lying(input), volume(self.program.ty(input))), inside));
            }
            let mut sinks = sinks(&state);
            sinks.extend(
                outputs.iter().map(|&to| Sink::Part(row(to.into(), self.built.buffers[to].len))),
            );
            body = self.built.block(&scan.body, params, sinks)?;
        }
        let control = Control::Counted { counter, trips, reverse: scan.reverse };
        let initial = state.clone().into_iter().zip(initial.iter().copied());
        self.enter(initial, Step::Region { control, state, blocks: vec![body] });
        Ok(())
    }

    fn repeat(&mut self, test: &Program, body: &Program, node: &Node) -> Result<()> {
        let state = self.allot_all(node);
        let (captures, initial) = node.args.split_at(node.args.len() - state.len());
        let params = self.loop_params(captures, &state);
        let flag = self.built.buffers.temporary(DType::Bool, 1);
        let test = self.built.block(test, params.clone(), sinks(&[flag]))?;
        let body = self.built.block(body, params, sinks(&state))?;
        let initial = state.clone().into_iter().zip(initial.iter().copied());
        self.enter(
            initial,
            Step::Region { control: Control::While { flag }, state, blocks: vec![test, body] },
        );
        Ok(())
    }

    fn switch(&mut self, branches: &[Program], node: &Node) -> Result<()> {
        let (index, operands) = (self.buffer(node.args[0]), &node.args[1..]);
        let (state, inside) = (self.allot_all(node), self.built.here() + 1);
        // A result that updates an operand starts out as that operand, and is changed in place.
        let mut heirs = vec![None; operands.len()];
        for (position, &buffer) in state.iter().enumerate() {
            if let Some(operand) = updated_param(branches, position) {
                heirs[operand].get_or_insert(buffer);
            }
        }
        let params = operands.iter().zip(&heirs);
        let params: Vec<_> = params
            .map(|(&arg, heir)| (heir.map_or_else(|| self.lying(arg), Place::from), inside))
            .collect();
        let blocks =
            branches.iter().map(|branch| self.built.block(branch, params.clone(), sinks(&state)));
        let blocks = blocks.collect::<Result<_>>()?;
        let initial =
            heirs.into_iter().zip(operands).filter_map(|(heir, &operand)| Some((heir?, operand)));
        self.enter(initial, Step::Region { control: Control::Switch { index }, state, blocks });
        Ok(())
    }
}

/// A parameter that some branch returns as result `position`, as it is or with parts replaced.
fn updated_param(branches: &[Program], position: usize) -> Option<usize> {
    branches.iter().find_map(|branch| {
        let mut value = branch.results()[position];
        loop {
            let node = branch.producer(value);
            let result = value.index() - node.result().index();
            value = node.args[match &node.op {
                Op::Source(Source::Param(param)) => return Some(*param),
                Op::Scatter { .. } => 0,
                Op::Region(Region::Scan(scan)) if result < scan.carries => scan.captures + result,
                Op::Region(Region::While { .. }) => node.args.len() - node.results().len() + result,
                Op::Region(Region::Switch(inner)) => 1 + updated_param(inner, result)?,
                _ => return None,
            }];
        }
    })
}
