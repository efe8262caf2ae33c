//! The inputs that a model declares, and the types that they take in one import.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use tensure_ir::{Code, DType, Dim, Error, Literal, Result, Symbol, Type, ensure, error};

use super::graph::Reader;
use crate::proto;

/// An input or an output, as the model declares it.
#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub dtype: Option<DType>,
    /// Numbers and symbols, unless even the rank is open.
    pub shape: Option<Vec<Dim>>,
    /// Whether an initializer gives it a default.
    pub is_optional: bool,
}

/// What an import is told of one input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Given {
    /// Nothing: it is as declared, or takes its default.
    Nothing,
    /// Its type. Symbolic sizes stay as they are declared.
    Type(Type),
    Value(Literal),
}

/// Gives each dimension of the inputs a symbol that the text format can spell.
#[derive(Debug, Default)]
pub struct Symbols {
    by_name: FxHashMap<String, Symbol>,
    taken: BTreeSet<Symbol>,
    /// The symbols whose names are the model's own.
    pub named: BTreeSet<Symbol>,
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Symbols {
    fn fresh(&mut self, hint: &str) -> Symbol {
        let words = hint.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
        let stem =
            if is_identifier(hint) { hint.into() } else { words.collect::<Vec<_>>().join("_") };
        let mut symbol = if is_identifier(&stem) { stem } else { format!("n{stem}") };
        while !self.taken.insert(symbol.as_str().into()) {
            symbol = format!("{symbol}_{}", self.taken.len());
        }
        symbol.into()
    }

    fn dim(&mut self, size: Option<&proto::Size>, port: &str, axis: usize) -> Dim {
        Dim::symbol(match size {
            Some(&proto::Size::Value(size)) if size >= 0 => return size.into(),
            Some(proto::Size::Param(name)) if name.contains(char::is_alphanumeric) => {
                if !self.by_name.contains_key(name) {
                    let symbol = self.fresh(name);
                    self.named.extend(is_identifier(name).then(|| symbol.clone()));
                    self.by_name.insert(name.clone(), symbol);
                }
                self.by_name[name].clone()
            }
            _ => self.fresh(&format!("{port}_{axis}")),
        })
    }
}

impl Port {
    pub(super) fn read(
        info: &proto::ValueInfo,
        reader: &mut Reader,
        symbols: &mut Symbols,
    ) -> Result<Self> {
        let (name, is_optional) = (info.name.clone(), false);
        let Some(ty) = info.r#type.as_ref().and_then(|ty| ty.tensor_type.as_ref()) else {
            return Ok(Self { name, dtype: None, shape: None, is_optional });
        };
        let dtype = if ty.elem_type == 0 { None } else { reader.dtype(ty.elem_type)? };
        let shape = ty.shape.as_ref().map(|shape| {
            let dims = shape.dim.iter().enumerate();
            dims.map(|(axis, dim)| symbols.dim(dim.size.as_ref(), &name, axis)).collect()
        });
        Ok(Self { name, dtype, shape, is_optional })
    }

    /// The type as declared, if that is complete.
    pub fn ty(&self) -> Option<Type> {
        Some(Type::new(self.dtype?, self.shape.clone()?))
    }

    /// The type of the parameter for an argument of type `found`. `sizes` holds the values that
    /// the arguments before it gave to symbols.
    pub(super) fn admit(&self, found: &Type, sizes: &mut FxHashMap<Symbol, Dim>) -> Result<Type> {
        let unnamed = |axis| Dim::symbol(format!("{}[{axis}]", self.name));
        let declared =
            self.shape.clone().unwrap_or_else(|| (0..found.rank()).map(unnamed).collect());
        let declared = Type::new(self.dtype.unwrap_or(found.dtype), declared);
        let differs = |code, detail: &str| {
            let name = &self.name;
            Error::new(code, format!("input {name} is {found}, but must be {declared}{detail}"))
        };
        if found.dtype != declared.dtype {
            return Err(
                differs(Code::DType, "").with_help(format!("cast it to {}", declared.dtype))
            );
        }
        if found.rank() != declared.rank() {
            return Err(differs(Code::ShapeMismatch, ""));
        }
        let size = |(own, found): (&Dim, &Dim)| match own.as_symbol() {
            _ if found.as_constant().is_none() => Ok(own.clone()),
            Some(symbol) => match sizes.entry(symbol.clone()).or_insert_with(|| found.clone()) {
                known if known == found => Ok(found.clone()),
                known => Err(differs(Code::ShapeMismatch, &format!(", with {symbol} = {known}"))),
            },
            None if own == found => Ok(own.clone()),
            None => Err(differs(Code::ShapeMismatch, "")),
        };
        let shape =
            declared.shape.iter().zip(&found.shape).map(size).collect::<Result<Vec<_>>>()?;
        Ok(Type::new(found.dtype, shape))
    }

    /// Holds an output to its declared dtype. Declared shapes are often stale, and are ignored.
    pub(super) fn check_output(&self, found: &Type) -> Result<()> {
        let (name, dtype) = (&self.name, self.dtype.unwrap_or(found.dtype));
        ensure!(dtype == found.dtype, BadFile, "output {name} is declared {dtype}, but is {found}");
        Ok(())
    }

    pub(super) fn undeclared(&self) -> Error {
        error!(NotSpecializable, "the shape of input {} is known only at a call", self.name)
    }
}
