//! Writes the text of one function, op by op, into a stack of open blocks.
//!
//! Constants go to the top of the function, and a pure op that an open block already holds is not
//! written again. Names are numbered in order, so equal programs print alike.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt::{self, Display};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Target;
use super::var::{Ty, Var};

/// An SSA name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(usize);

/// An SSA value of any type, as the operand of a loop, a branch or a function.
#[derive(Clone, PartialEq)]
pub struct Operand {
    pub id: Id,
    pub ty: String,
}

/// A tensor that the innermost `linalg.generic` reads along its own loops.
pub struct Input {
    pub tensor: Operand,
    pub axes: Vec<usize>,
    pub element: Operand,
}

#[derive(Default)]
struct Block {
    text: String,
    shared: FxHashMap<String, Id>,
}

pub struct Writer {
    pub target: Target,
    /// Each name, and whether it has been printed.
    names: RefCell<Vec<(String, bool)>>,
    taken: RefCell<FxHashSet<String>>,
    next: Cell<usize>,
    /// The first holds only the constants.
    blocks: RefCell<Vec<Block>>,
    /// `None` outside a `linalg.generic`.
    pub inputs: RefCell<Option<Vec<Input>>>,
    /// The attributes that the module names, in order.
    pub aliases: RefCell<Vec<String>>,
    /// Declarations of the C library's functions that are called.
    pub externals: RefCell<BTreeSet<String>>,
    /// The types of the scalars that are computed or stored.
    pub types: RefCell<BTreeSet<Ty>>,
    pub kernels: Cell<usize>,
    /// The total size of the temporaries whose size is known.
    pub bytes: Cell<usize>,
}

/// Joins with commas.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A string literal. MLIR and C agree on printable ASCII, and `escape` spells any other byte.
pub fn quoted(text: &str, escape: impl Fn(u8) -> String) -> String {
    let spell = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => escape(byte),
    };
    format!("\"{}\"", text.bytes().map(spell).collect::<String>())
}

/// `name` with only what an identifier may hold, in MLIR and in C alike.
pub fn identifier(name: &str) -> String {
    let plain: String =
        name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if plain.starts_with(|c: char| c.is_ascii_alphabetic()) { plain } else { format!("v{plain}") }
}

/// Prints as the name of a value.
pub struct Name<'w>(&'w Writer, Id);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, is_printed) = &mut self.0.names.borrow_mut()[self.1.0];
        if name.is_empty() {
            *name = self.0.next.replace(self.0.next.get() + 1).to_string();
        }
        *is_printed = true;
        write!(f, "%{name}")
    }
}

impl Writer {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            names: RefCell::default(),
            taken: RefCell::default(),
            next: Cell::new(0),
            blocks: RefCell::new(vec![Block::default(), Block::default()]),
            inputs: RefCell::default(),
            aliases: RefCell::default(),
            externals: RefCell::default(),
            types: RefCell::default(),
            kernels: Cell::new(0),
            bytes: Cell::new(0),
        }
    }

    /// A name that is numbered when it is first printed.
    pub fn fresh(&self) -> Id {
        self.spelled(String::new())
    }

    /// This very name, which the caller knows to be free wherever it is in scope. Names with a `$`
    /// are kept for this purpose.
    pub fn spelled(&self, name: String) -> Id {
        let mut names = self.names.borrow_mut();
        names.push((name, false));
        Id(names.len() - 1)
    }

    /// A name like `hint` that the function does not yet have.
    pub fn named(&self, hint: &str) -> Id {
        let (mut taken, hint) = (self.taken.borrow_mut(), identifier(hint));
        let (mut name, mut attempt) = (hint.clone(), taken.len());
        while !taken.insert(name.clone()) {
            (name, attempt) = (format!("{hint}_{attempt}"), attempt + 1);
        }
        self.spelled(name)
    }

    pub fn name(&self, id: Id) -> Name<'_> {
        Name(self, id)
    }

    /// The module's name for an affine map.
    pub fn alias(&self, map: String) -> String {
        let mut aliases = self.aliases.borrow_mut();
        let known = aliases.iter().position(|alias| *alias == map);
        aliases.extend(known.is_none().then_some(map));
        format!("#map{}", known.unwrap_or(aliases.len() - 1))
    }

    pub fn is_printed(&self, id: Id) -> bool {
        self.names.borrow()[id.0].1
    }

    /// `%a, %b : type, type`, or nothing.
    pub fn typed(&self, operands: &[Operand]) -> String {
        if operands.is_empty() {
            return String::new();
        }
        let names = list(operands.iter().map(|operand| self.name(operand.id)));
        format!("{names} : {}", list(operands.iter().map(|operand| &operand.ty)))
    }

    /// `%a: type, %b: type`.
    pub fn declared(&self, operands: &[Operand]) -> String {
        list(operands.iter().map(|operand| format!("{}: {}", self.name(operand.id), operand.ty)))
    }

    pub fn line(&self, text: impl Display) {
        let text = text.to_string();
        let mut blocks = self.blocks.borrow_mut();
        let block = blocks.last_mut().expect("the function's block is always open");
        block.text.extend([text.trim_end(), "\n"]);
    }

    /// Writes an op that is shared with no other, and gives its results, of these types.
    pub fn op(&self, types: impl IntoIterator<Item = String>, text: impl Display) -> Vec<Operand> {
        let text = text.to_string();
        let results: Vec<_> =
            types.into_iter().map(|ty| Operand { id: self.fresh(), ty }).collect();
        match list(results.iter().map(|result| self.name(result.id))) {
            names if names.is_empty() => self.line(text),
            names => self.line(format_args!("{names} = {text}")),
        }
        results
    }

    /// Writes an op without effects, unless an open block has it.
    pub fn pure(&self, text: String) -> Id {
        let known = self.blocks.borrow().iter().find_map(|block| block.shared.get(&text).copied());
        known.unwrap_or_else(|| {
            let id = self.fresh();
            self.line(format_args!("{} = {text}", self.name(id)));
            self.blocks.borrow_mut().last_mut().map(|block| block.shared.insert(text, id));
            id
        })
    }

    pub fn scalar(&self, ty: Ty, text: String) -> Var<'_> {
        Var::new(self, self.pure(text), ty)
    }

    /// Writes `arith.constant value` at the top of the function, once.
    pub fn hoisted(&self, value: String, name: impl FnOnce() -> Id) -> Id {
        if let Some(&id) = self.blocks.borrow()[0].shared.get(&value) {
            return id;
        }
        let id = name();
        let line = format!("{} = arith.constant {value}\n", self.name(id));
        let top = &mut self.blocks.borrow_mut()[0];
        top.text.push_str(&line);
        top.shared.insert(value, id);
        id
    }

    /// Gives the indented text of what `write` writes, in a block of its own.
    pub fn block<T>(&self, write: impl FnOnce() -> T) -> (String, T) {
        self.blocks.borrow_mut().push(Block::default());
        let outcome = write();
        let block = self.blocks.borrow_mut().pop().expect("it was just pushed");
        (indented(&block.text), outcome)
    }

    /// The body of the function so far.
    pub fn body(&self) -> String {
        self.blocks.borrow().iter().map(|block| indented(&block.text)).collect()
    }
}

fn indented(text: &str) -> String {
    text.lines().flat_map(|line| ["  ", line, "\n"]).collect()
}
