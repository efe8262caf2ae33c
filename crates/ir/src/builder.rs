//! Grows a program: each op is typed, then shared with an identical one if there is one.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::dim::OVERFLOW;
use crate::op::{Layout, Region, Source};
use crate::program::Graph;
use crate::{
    Code, Condition, Error, Location, Node, Obligation, Op, Param, Pass, Program, Result, Scalar,
    Type, Value, ensure, error, typing,
};

/// A program under construction. An op that fails to type leaves it usable.
#[derive(Debug, Default)]
pub struct Builder {
    graph: Graph,
    shared: FxHashMap<(Op, SmallVec<[Value; 3]>), u32>,
    claimed: FxHashSet<Condition>,
    location: Option<Location>,
    /// What later nodes are marked as, whatever their own locations say.
    pass: Option<Pass>,
}

impl Builder {
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the place in the user's source that later nodes and errors point to.
    pub fn locate(&mut self, location: Option<Location>) {
        self.location = location;
    }

    /// Marks the nodes that `build` adds, those that it inlines too, as part of `pass`.
    pub fn in_pass<T>(&mut self, pass: Pass, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.pass.replace(pass);
        let outcome = build(self);
        self.pass = outer;
        outcome
    }

    pub fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }

    pub fn ty(&self, value: Value) -> &Type {
        self.graph.ty(value)
    }

    pub fn producer(&self, value: Value) -> &Node {
        self.graph.producer(value)
    }

    /// How many nodes have been added, used or not.
    pub fn node_count(&self) -> usize {
        self.graph.nodes.len()
    }

    /// Adds the next parameter; it may come after other nodes.
    pub fn param(&mut self, name: impl Into<Arc<str>>, ty: Type) -> Value {
        let op = Op::Source(Source::Param(self.graph.params.len()));
        let position = self.push(op, SmallVec::new(), vec![ty]);
        let value = self.graph.nodes[position as usize].result();
        self.graph.params.push(Param { name: name.into(), value });
        value
    }

    /// Adds a parameter for each type.
    pub fn params(&mut self, types: impl IntoIterator<Item = Type>) -> Vec<Value> {
        types
            .into_iter()
            .map(|ty| self.param(format!("x{}", self.graph.params.len()), ty))
            .collect()
    }

    /// Adds a parameter for each one of `program`, with its name and location, and `retype` of
    /// its type.
    pub fn params_of(&mut self, program: &Program, retype: impl Fn(&Type) -> Type) -> Vec<Value> {
        let outer = self.location.take();
        let copy = |param: &Param| {
            self.location = program.producer(param.value).location.clone();
            self.param(param.name.clone(), retype(program.ty(param.value)))
        };
        let params = program.params().iter().map(copy).collect();
        self.location = outer;
        params
    }

    /// Applies an op that has exactly one result.
    pub fn apply(&mut self, op: Op, args: &[Value]) -> Result<Value> {
        let node = self.node(op, args)?;
        ensure!(node.results().len() == 1, Internal, "{} does not give one value", node.op.name());
        Ok(node.result())
    }

    /// Applies an op that has any number of results.
    pub fn apply_all(&mut self, op: Op, args: &[Value]) -> Result<Vec<Value>> {
        Ok(self.node(op, args)?.results().collect())
    }

    fn node(&mut self, op: Op, args: &[Value]) -> Result<&Node> {
        let key = (op, SmallVec::from_slice(args));
        if let Some(&position) = self.shared.get(&key) {
            return Ok(&self.graph.nodes[position as usize]);
        }
        let types: SmallVec<[&Type; 3]> = args.iter().map(|&arg| self.ty(arg)).collect();
        let (results, open) =
            typing::infer(&key.0, &types, self.requires()).map_err(|e| e.at(self.location()))?;
        drop(types);
        for (claim, failure) in open {
            self.record(Obligation { claim, failure, location: self.location.clone() });
        }
        if let Op::Region(region) = &key.0 {
            let most = Program::MAX_NESTING;
            if region.programs().iter().any(|program| program.nesting() >= most) {
                let error =
                    error!(Limit, "loops, branches and other regions nest past {most} levels");
                return Err(error.at(self.location()));
            }
            // A bound symbol means nothing out here; its obligations are checked when it is bound.
            if !matches!(region, Region::Bind { .. }) {
                region.programs().into_iter().for_each(|program| self.inherit(program));
            }
        }
        self.make_room(results.len())?;
        let position = self.push(key.0.clone(), key.1.clone(), results);
        self.shared.insert(key, position);
        Ok(&self.graph.nodes[position as usize])
    }

    /// Makes sure that one more node, with this many results, neither passes the limit nor aborts.
    fn make_room(&mut self, results: usize) -> Result<()> {
        let count = self.node_count();
        let has_memory = self.graph.nodes.try_reserve(1).is_ok()
            && self.graph.values.try_reserve(results).is_ok()
            && self.shared.try_reserve(1).is_ok();
        let error = match has_memory {
            true if count < Program::MAX_NODES => return Ok(()),
            true => error!(Limit, "the program grows past the limit of {count} ops"),
            false => error!(Limit, "out of memory: the program has grown to {count} ops"),
        };
        let help = "a traced loop is written out in full: use scan, fori_loop or while_loop";
        Err(error.with_help(help).at(self.location()))
    }

    fn push(&mut self, op: Op, args: SmallVec<[Value; 3]>, types: Vec<Type>) -> u32 {
        let (position, first) = (self.graph.nodes.len() as u32, self.graph.values.len() as u32);
        self.graph.values.extend(types.into_iter().map(|ty| (ty, position)));
        let results = first..self.graph.values.len() as u32;
        let marked = |at: Location| Location { pass: self.pass.unwrap_or(at.pass), ..at };
        let location = self.location.clone().map(marked);
        self.graph.nodes.push(Node { op, args, location, results });
        position
    }

    /// Assumes `condition` of the sizes; a call with sizes that break it is refused.
    pub fn require(&mut self, condition: Condition) {
        if !self.graph.requires.contains(&condition) {
            self.graph.requires.push(condition);
        }
    }

    pub(crate) fn requires(&self) -> &[Condition] {
        &self.graph.requires
    }

    /// Demands `claim` of the sizes: an error if it is plainly false, an obligation if it is open.
    pub fn oblige(&mut self, claim: Condition, failure: impl FnOnce() -> String) -> Result<()> {
        if claim.overflowed() {
            return Err(Error::new(Code::Limit, OVERFLOW).at(self.location()));
        }
        match claim.decide() {
            Some(true) => {}
            Some(false) => {
                return Err(claim.refutation(failure(), self.requires()).at(self.location()));
            }
            None => self.record(Obligation {
                claim,
                failure: failure(),
                location: self.location.clone(),
            }),
        }
        Ok(())
    }

    fn record(&mut self, obligation: Obligation) {
        if self.claimed.insert(obligation.claim.clone()) {
            self.graph.obligations.push(obligation);
        }
    }

    /// Takes over the requirements and obligations of a program that this one is made from.
    pub fn inherit(&mut self, program: &Program) {
        program.requires().iter().for_each(|condition| self.require(condition.clone()));
        program.obligations().iter().for_each(|obligation| self.record(obligation.clone()));
    }

    /// Copies `program` in, applied to `args`. Its nodes keep their locations.
    pub fn inline(&mut self, program: &Program, args: &[Value]) -> Result<Vec<Value>> {
        let types: Vec<_> = args.iter().map(|&arg| self.ty(arg)).collect();
        let open = typing::call(program, &types, self.requires())
            .map_err(|error| error.at(self.location()))?;
        open.into_iter().try_for_each(|(claim, failure)| self.oblige(claim, || failure))?;
        self.inherit(program);
        self.rewrite(program, args, |builder, node, args| builder.apply_all(node.op.clone(), args))
    }

    /// Like [`Builder::inline`], but first gives the program's symbols the sizes of `args`.
    pub fn call(&mut self, program: &Program, args: &[Value]) -> Result<Vec<Value>> {
        let shapes: Vec<_> = args.iter().map(|&arg| self.shape(arg)).collect();
        let instance = program.instantiate(&shapes, self.location())?;
        self.inline(&instance, args)
    }

    /// Walks `program` with its parameters standing for `args`, and lets `rule` build each other
    /// node's results from its rebuilt operands, at the node's location.
    pub fn rewrite<T: Clone>(
        &mut self,
        program: &Program,
        args: &[T],
        mut rule: impl FnMut(&mut Builder, &Node, &[T]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let (outer, mut values) = (self.location.clone(), args.to_vec());
        let outcome = program.nodes()[program.params().len()..].iter().try_for_each(|node| {
            self.location = node.location.clone().or_else(|| outer.clone());
            let args: SmallVec<[T; 3]> =
                node.args.iter().map(|v| values[v.index()].clone()).collect();
            values.extend(rule(self, node, &args).map_err(|error| error.at(self.location()))?);
            Ok(())
        });
        self.location = outer;
        outcome.map(|()| program.results().iter().map(|v| values[v.index()].clone()).collect())
    }

    /// The value of every element, if `value` is plainly one constant repeated. A weight is not,
    /// since it may be replaced.
    pub fn as_uniform(&self, mut value: Value) -> Option<Scalar> {
        loop {
            let node = self.producer(value);
            match &node.op {
                Op::Source(Source::Constant(literal)) if literal.weight().is_none() => {
                    return literal.uniform();
                }
                Op::Layout(Layout::Broadcast { .. } | Layout::Reshape(_)) => value = node.args[0],
                _ => return None,
            }
        }
    }

    /// The program that returns `results`.
    pub fn finish(self, results: &[Value]) -> Program {
        Program::freeze(self.graph, results)
    }
}
