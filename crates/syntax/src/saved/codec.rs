//! The values that a description is made of, as bytes.
//!
//! A number takes seven bits a byte. A word, such as an op's name or a file's, is spelled once and
//! is then known by its position. Variants go by name, so reordering an enum changes no file.

use std::fmt::Display;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensure_ir::op::{Binary, Compare, Factor, Monoid, RuleKind, Unary};
use tensure_ir::{Code, DType, Error, Literal, Pass, Result, ensure, error};

use super::programs;

/// How deeply lists, dimensions and conditions may nest. Their own limits keep them below it.
const MAX_DEPTH: usize = 256;

pub(super) fn damaged(cause: impl Display) -> Error {
    error!(BadFile, "{cause}")
}

/// What can be part of a description. `take` gives back what `put` was given.
pub(super) trait Coded: Sized {
    fn put(&self, out: &mut Encoder);
    fn take(input: &mut Decoder) -> Result<Self>;
}

#[derive(Default)]
pub(super) struct Encoder {
    pub bytes: Vec<u8>,
    /// The distinct elements of the constants so far.
    pub arrays: Vec<Literal>,
    pub programs: programs::Written,
    array_positions: FxHashMap<Literal, usize>,
    constants: FxHashMap<Literal, usize>,
    words: FxHashMap<Arc<str>, usize>,
}

pub(super) struct Decoder<'a> {
    pub rest: &'a [u8],
    pub programs: programs::Read,
    arrays: Vec<Literal>,
    constants: Vec<Literal>,
    words: Vec<Arc<str>>,
    depth: usize,
}

impl Encoder {
    pub fn put(&mut self, value: &impl Coded) {
        value.put(self);
    }

    pub fn list<T: Coded>(&mut self, items: &[T]) {
        self.put(&items.len());
        items.iter().for_each(|item| self.put(item));
    }

    pub fn word(&mut self, word: &str) {
        if let Some(&position) = self.words.get(word) {
            return self.put(&position);
        }
        self.put(&self.words.len());
        self.put(&word.len());
        self.bytes.extend_from_slice(word.as_bytes());
        self.words.insert(word.into(), self.words.len());
    }
}

impl<'a> Decoder<'a> {
    pub fn new(rest: &'a [u8], arrays: Vec<Literal>) -> Self {
        let (programs, constants, words) = Default::default();
        Self { rest, programs, arrays, constants, words, depth: 0 }
    }

    pub fn take<T: Coded>(&mut self) -> Result<T> {
        T::take(self)
    }

    /// The item of `table` whose position comes next.
    pub fn pick<T: Clone>(&mut self, table: impl FnOnce(&Self) -> &[T]) -> Result<T> {
        let position: usize = self.take()?;
        table(self).get(position).cloned().ok_or_else(dangling)
    }

    /// The length of a list, each of whose items takes a byte at least.
    pub fn count(&mut self) -> Result<usize> {
        let count = self.take()?;
        ensure!(count <= self.rest.len(), BadFile, "a list in it is longer than the file");
        Ok(count)
    }

    /// Takes a value that may hold others of its kind.
    pub fn nested<T>(&mut self, take: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        ensure!(self.depth < MAX_DEPTH, Limit, "its sizes nest past {MAX_DEPTH} levels");
        self.depth += 1;
        take(self).inspect(|_| self.depth -= 1)
    }
}

pub(super) fn dangling() -> Error {
    damaged("it refers to something that it does not hold")
}

pub(super) fn unknown(kind: &str, name: &str) -> Error {
    error!(BadFile, "it has the unknown {kind} {name:.40?}, and may need a newer Tensure")
}

impl Coded for u64 {
    fn put(&self, out: &mut Encoder) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.bytes.push(rest as u8);
    }

    fn take(input: &mut Decoder) -> Result<Self> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let Some(&byte) = input.rest.split_off_first() else { break };
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(damaged("a number in it has no end"))
    }
}

/// The sign goes last, so that a small number is short on either side of zero.
impl Coded for i64 {
    fn put(&self, out: &mut Encoder) {
        out.put(&((self << 1 ^ self >> 63) as u64));
    }

    fn take(input: &mut Decoder) -> Result<Self> {
        input.take().map(|bits: u64| (bits >> 1) as i64 ^ -((bits & 1) as i64))
    }
}

macro_rules! unsigned {
    ($($ty:ty),*) => {$(
        impl Coded for $ty {
            fn put(&self, out: &mut Encoder) {
                out.put(&(*self as u64));
            }

            fn take(input: &mut Decoder) -> Result<Self> {
                input.take::<u64>()?.try_into().map_err(|_| damaged("a number in it is out of range"))
            }
        }
    )*};
}
unsigned!(usize, u32);

impl Coded for bool {
    fn put(&self, out: &mut Encoder) {
        out.put(&u64::from(*self));
    }

    fn take(input: &mut Decoder) -> Result<Self> {
        match input.take::<u64>()? {
            flag @ (0 | 1) => Ok(flag == 1),
            _ => Err(damaged("a flag in it is neither set nor clear")),
        }
    }
}

impl Coded for Arc<str> {
    fn put(&self, out: &mut Encoder) {
        out.word(self);
    }

    fn take(input: &mut Decoder) -> Result<Self> {
        let position: usize = input.take()?;
        if position == input.words.len() {
            let length = input.count()?;
            let (word, rest) = input.rest.split_at(length);
            input.words.push(str::from_utf8(word).map_err(damaged)?.into());
            input.rest = rest;
        }
        input.words.get(position).cloned().ok_or_else(dangling)
    }
}

/// Spelled out each time: as a word, a few bytes could stand for any number of long copies.
impl Coded for String {
    fn put(&self, out: &mut Encoder) {
        out.put(&self.len());
        out.bytes.extend_from_slice(self.as_bytes());
    }

    fn take(input: &mut Decoder) -> Result<Self> {
        let length = input.count()?;
        let text = input.rest.split_off(..length).unwrap_or_default();
        str::from_utf8(text).map(String::from).map_err(damaged)
    }
}

macro_rules! named {
    ($($ty:ident),*) => {$(
        impl Coded for $ty {
            fn put(&self, out: &mut Encoder) {
                out.word(self.name());
            }

            fn take(input: &mut Decoder) -> Result<Self> {
                let name: Arc<str> = input.take()?;
                Self::from_name(&name).ok_or_else(|| unknown("name", &name))
            }
        }
    )*};
}
named!(Binary, Code, Compare, DType, Factor, Monoid, Pass, RuleKind, Unary);

impl<T: Coded> Coded for Vec<T> {
    fn put(&self, out: &mut Encoder) {
        out.list(self);
    }

    fn take(input: &mut Decoder) -> Result<Self> {
        input.nested(|input| {
            let mut items = Vec::new();
            for _ in 0..input.count()? {
                items.try_reserve(1).map_err(|_| error!(Limit, "out of memory"))?;
                items.push(input.take()?);
            }
            Ok(items)
        })
    }
}

impl<T: Coded> Coded for Option<T> {
    fn put(&self, out: &mut Encoder) {
        out.list(self.as_slice());
    }

    fn take(input: &mut Decoder) -> Result<Self> {
        input.take::<bool>()?.then(|| input.take()).transpose()
    }
}

impl<A: Coded, B: Coded> Coded for (A, B) {
    fn put(&self, out: &mut Encoder) {
        out.put(&self.0);
        out.put(&self.1);
    }

    fn take(input: &mut Decoder) -> Result<Self> {
        Ok((input.take()?, input.take()?))
    }
}

/// Known by its position after its first use, which keeps a weight's identity. Weights with equal
/// elements share one array.
impl Coded for Literal {
    fn put(&self, out: &mut Encoder) {
        let next = out.constants.len();
        let position = *out.constants.entry(self.clone()).or_insert(next);
        out.put(&position);
        if position == next {
            let array = *out.array_positions.entry(self.plain()).or_insert_with(|| {
                out.arrays.push(self.plain());
                out.arrays.len() - 1
            });
            out.put(&(array, self.weight().map(String::from)));
        }
    }

    fn take(input: &mut Decoder) -> Result<Self> {
        let position: usize = input.take()?;
        if position == input.constants.len() {
            let constant =
                match (input.pick(|input| &input.arrays)?, input.take::<Option<String>>()?) {
                    (array, Some(name)) => array.into_weight(&name),
                    (array, None) => array,
                };
            input.constants.push(constant);
        }
        input.constants.get(position).cloned().ok_or_else(dangling)
    }
}
