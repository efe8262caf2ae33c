//! What names mean inside one definition, and the stack of programs that are being built in it.
//!
//! Regions are closed, so a value of an outer program reaches an inner one as a new parameter.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;
use tensure_ir::composite::Operand;
use tensure_ir::{Builder, Program, Result, Shape, Spec, Symbol, Value};

use crate::reader::Form;
use crate::sizes::Symbols;

#[derive(Clone)]
pub(super) enum Local<'s> {
    /// Values of the program at this level of the stack.
    Values { level: usize, operands: Vec<Operand> },
    /// A function, which sees the first `horizon` bindings.
    Function { form: &'s Form<'s>, horizon: usize },
}

/// A program under construction.
#[derive(Default)]
pub(super) struct Frame {
    pub builder: Builder,
    /// The values of the enclosing program that follow this one's own parameters.
    pub captures: Vec<Value>,
    captured: FxHashMap<Value, Value>,
}

pub(super) struct Scope<'s> {
    current: Frame,
    enclosing: Vec<Frame>,
    bindings: Vec<(&'s str, Local<'s>)>,
    /// For each name, its positions in `bindings`.
    positions: FxHashMap<&'s str, Vec<usize>>,
    /// Bindings that the local functions being elaborated were defined before.
    pub hidden: Vec<Range<usize>>,
    /// The sizes that may be mentioned; `None` lets any be.
    pub symbols: Option<BTreeSet<Symbol>>,
    /// The declared types of the definition's own parameters.
    pub specs: Vec<Spec>,
    /// The definitions that have been called, by name and the shapes of the arguments.
    pub instances: FxHashMap<(String, Vec<Shape>), Program>,
    /// How deeply custom rules nest in what has been elaborated.
    pub rules: usize,
}

impl Default for Scope<'_> {
    fn default() -> Self {
        Self {
            current: Frame::default(),
            enclosing: vec![],
            bindings: vec![],
            positions: FxHashMap::default(),
            hidden: vec![],
            symbols: Some(BTreeSet::new()),
            specs: vec![],
            instances: FxHashMap::default(),
            rules: 0,
        }
    }
}

impl<'s> Scope<'s> {
    pub fn builder(&mut self) -> &mut Builder {
        &mut self.current.builder
    }

    pub fn sizes(&self) -> Symbols<'_> {
        self.symbols.as_ref().map_or(Symbols::Any, Symbols::Only)
    }

    pub fn declare(&mut self, symbols: impl IntoIterator<Item = Symbol>) {
        if let Some(known) = &mut self.symbols {
            known.extend(symbols);
        }
    }

    /// Begins a program inside the current one.
    pub fn enter(&mut self) {
        self.enclosing.push(std::mem::take(&mut self.current));
    }

    /// Ends the program that [`Scope::enter`] began.
    pub fn leave(&mut self) -> Frame {
        std::mem::replace(&mut self.current, self.enclosing.pop().unwrap_or_default())
    }

    pub fn bind(&mut self, name: &'s str, operands: Vec<Operand>) {
        self.push(name, Local::Values { level: self.enclosing.len(), operands });
    }

    pub fn bind_function(&mut self, name: &'s str, form: &'s Form<'s>) {
        self.push(name, Local::Function { form, horizon: self.mark() });
    }

    fn push(&mut self, name: &'s str, local: Local<'s>) {
        self.positions.entry(name).or_default().push(self.bindings.len());
        self.bindings.push((name, local));
    }

    pub fn mark(&self) -> usize {
        self.bindings.len()
    }

    /// Ends the bindings made since `mark`.
    pub fn release(&mut self, mark: usize) {
        for (name, _) in self.bindings.drain(mark..) {
            self.positions.get_mut(name).and_then(Vec::pop);
        }
    }

    pub fn find(&self, name: &str) -> Option<Local<'s>> {
        let is_visible = |at: &&usize| !self.hidden.iter().any(|range| range.contains(at));
        let position = self.positions.get(name)?.iter().rev().find(is_visible)?;
        Some(self.bindings[*position].1.clone())
    }

    pub fn names(&self) -> impl Iterator<Item = &'s str> {
        self.bindings.iter().map(|binding| binding.0)
    }

    /// Brings a value of the program at `level` into the current one.
    pub fn import(&mut self, level: usize, operand: Operand) -> Result<Operand> {
        let Some(([home], between)) = self.enclosing[level..].split_first_chunk_mut() else {
            return Ok(operand);
        };
        let (ty, mut value) = (home.builder.ty(operand.value), operand.value);
        // A number is written again, so that it stays plainly a constant.
        if let Some(scalar) = home.builder.as_uniform(value).filter(|_| ty.rank() == 0) {
            return Ok(Operand { value: self.builder().constant(scalar)?, ..operand });
        }
        for frame in between.iter_mut().chain([&mut self.current]) {
            value = *frame.captured.entry(value).or_insert_with(|| {
                frame.captures.push(value);
                frame.builder.params([ty.clone()])[0]
            });
        }
        Ok(Operand { value, ..operand })
    }
}
