//! The attributes of a node, and how each Rust type reads one. A wrong kind is `BAD_FILE`.

use tensure_ir::{DType, Literal, Result, ensure, error};

use super::graph::Graph;
use crate::dtype;

#[derive(Debug)]
pub enum Attribute {
    Int(i64),
    Float(f32),
    Text(String),
    Ints(Vec<i64>),
    Floats(Vec<f32>),
    Texts(Vec<String>),
    Tensor(Literal),
    Sparse(Sparse),
    Graph(Graph),
    /// In a function's body: the call's attribute of this name.
    Reference(String),
    /// A kind that no operator here reads.
    Other,
}

/// Zeros of `shape`, but for `values` at `indices`: flat positions, or a row of them for each.
#[derive(Debug)]
pub struct Sparse {
    pub values: Literal,
    pub indices: Literal,
    pub shape: Vec<usize>,
}

/// A node's attributes by name, with references resolved.
#[derive(Clone, Copy, Default)]
pub struct Attributes<'a>(pub &'a [(&'a str, &'a Attribute)]);

impl<'a> Attributes<'a> {
    pub fn find(self, name: &str) -> Option<&'a Attribute> {
        self.0.iter().find(|(own, _)| *own == name).map(|(_, attribute)| *attribute)
    }

    pub fn attribute<T: Readable<'a>>(self, name: &str) -> Result<Option<T>> {
        let wrong = || error!(BadFile, "the attribute `{name}` must be {}", T::KIND);
        self.find(name).map(|attribute| T::read(attribute).ok_or_else(wrong)).transpose()
    }

    pub fn or<T: Readable<'a>>(self, name: &str, default: T) -> Result<T> {
        Ok(self.attribute(name)?.unwrap_or(default))
    }

    pub fn required<T: Readable<'a>>(self, name: &str) -> Result<T> {
        self.attribute(name)?.ok_or_else(|| error!(BadFile, "the attribute `{name}` is missing"))
    }

    /// A count that is at least 1. Without a default, it is required.
    pub fn positive(self, name: &str, default: Option<usize>) -> Result<usize> {
        let count = default.map_or_else(|| self.required(name), |count| self.or(name, count))?;
        ensure!(count >= 1, BadFile, "the attribute `{name}` must be at least 1");
        Ok(count)
    }

    /// A word that is one of `choices`, the first of which is the default.
    pub fn choice(self, name: &str, choices: &[&'static str]) -> Result<&'static str> {
        let word = self.or(name, choices[0])?;
        choices.iter().copied().find(|choice| *choice == word).ok_or_else(|| {
            error!(BadFile, "the attribute `{name}` is {word:?}, not one of {}", choices.join(", "))
        })
    }

    /// An element type, where the code 0 stands for none.
    pub fn dtype(self, name: &str) -> Result<Option<DType>> {
        self.attribute(name)?.filter(|&code| code != 0).map(dtype::from_code).transpose()
    }
}

pub trait Readable<'a>: Sized {
    const KIND: &'static str;

    fn read(attribute: &'a Attribute) -> Option<Self>;
}

/// Counts stay within 31 bits, so that a sum or a product of two cannot overflow.
fn count(value: i64) -> Option<usize> {
    i32::try_from(value).ok()?.try_into().ok()
}

macro_rules! readable {
    ($($ty:ty, $kind:literal: $variant:ident($value:ident) => $read:expr;)*) => {$(
        impl<'a> Readable<'a> for $ty {
            const KIND: &'static str = $kind;

            fn read(attribute: &'a Attribute) -> Option<Self> {
                if let Attribute::$variant($value) = attribute { $read } else { None }
            }
        }
    )*};
}

readable! {
    i64, "an integer": Int(value) => Some(*value);
    bool, "an integer": Int(value) => Some(*value != 0);
    usize, "a count from 0 to 2^31": Int(value) => count(*value);
    f64, "a float": Float(value) => Some((*value).into());
    &'a str, "a string": Text(text) => Some(text);
    Vec<i64>, "a list of integers": Ints(list) => Some(list.clone());
    Vec<usize>, "a list of counts from 0 to 2^31": Ints(list) => list.iter().map(|&x| count(x)).collect();
    Vec<f64>, "a list of floats": Floats(list) => Some(list.iter().map(|&x| x.into()).collect());
    Vec<&'a str>, "a list of strings": Texts(list) => Some(list.iter().map(String::as_str).collect());
    &'a Literal, "a tensor": Tensor(literal) => Some(literal);
    &'a Sparse, "a sparse tensor": Sparse(sparse) => Some(sparse);
    &'a Graph, "a graph": Graph(graph) => Some(graph);
}
