//! Dynamically typed arguments, and how each kind of parameter reads one.

use super::Operand;
use super::array::{Array, Scope};
use super::promote::promote_types;
use super::shape::stack;
use crate::op::Source;
use crate::{DType, Dim, Error, Literal, Op, Result, Scalar, Value, ensure, error};

/// An argument of a library function, as a dynamically typed front end holds it.
#[derive(Clone, Debug, PartialEq)]
pub enum Arg {
    Operand(Operand),
    Bool(bool),
    Int(i128),
    Float(f64),
    Dim(Dim),
    /// A shape, several axes or arrays, or the rows of one array.
    List(Vec<Arg>),
    DType(DType),
    Str(String),
    /// Start, stop and step, as in Python.
    Slice(Box<[Arg; 3]>),
    Ellipsis,
    None,
}

macro_rules! conversions {
    ($($ty:ty => $convert:expr),*) => {$(
        impl From<$ty> for Arg {
            fn from(value: $ty) -> Self { $convert(value) }
        }
    )*};
}

conversions! {
    Operand => Arg::Operand,
    Value => |value| Arg::Operand(Operand::strong(value)),
    bool => Arg::Bool,
    i32 => |value| Arg::Int(i128::from(value)),
    i64 => |value| Arg::Int(i128::from(value)),
    isize => |value| Arg::Int(value as i128),
    usize => |value| Arg::Int(value as i128),
    f64 => Arg::Float,
    Dim => Arg::Dim,
    DType => Arg::DType,
    &str => |text| Arg::Str(String::from(text))
}

impl<T: Into<Arg>> From<Option<T>> for Arg {
    fn from(value: Option<T>) -> Self {
        value.map_or(Arg::None, Into::into)
    }
}

impl<T: Into<Arg>> From<Vec<T>> for Arg {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Arg>> FromIterator<T> for Arg {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Arg::List(items.into_iter().map(Into::into).collect())
    }
}

impl Arg {
    /// A number as the scalar that holds it. An integer too large for `i64` is held as `u64` if
    /// that fits, else as `f64`.
    fn scalar(&self) -> Option<Scalar> {
        Some(match *self {
            Arg::Bool(value) => Scalar::from_int(DType::Bool, value.into()),
            Arg::Int(value) if i64::try_from(value).is_ok() => Scalar::from_int(DType::I64, value),
            Arg::Int(value) if u64::try_from(value).is_ok() => Scalar::from_int(DType::U64, value),
            Arg::Int(value) => Scalar::from_int(DType::F64, value),
            Arg::Float(value) => Scalar::from_f64(DType::F64, value),
            _ => return None,
        })
    }
}

impl<'s> Scope<'s> {
    /// The array that `arg` stands for.
    pub fn array(&'s self, arg: &Arg) -> Result<Array<'s>> {
        if let Some(scalar) = arg.scalar() {
            return Ok(self.constant(scalar)?.weak_if(true));
        }
        match arg {
            Arg::Operand(operand) => Ok(self.wrap(*operand)),
            Arg::Dim(dim) => Ok(self.make(|b| b.size(dim))?.weak_if(true)),
            Arg::List(items) => match items.iter().map(Arg::scalar).collect::<Option<Vec<_>>>() {
                Some(numbers) => {
                    let dtypes = numbers.iter().map(|number| number.dtype());
                    let dtype = dtypes.reduce(promote_types).unwrap_or(DType::F64);
                    self.constant(Literal::from_scalars(dtype, &[numbers.len()], numbers)?)
                }
                None => {
                    stack(items.iter().map(|row| self.array(row)).collect::<Result<_>>()?, None)
                }
            },
            _ => Err(self.expected("an array", arg)),
        }
    }

    /// How messages show `arg`.
    pub fn show(&self, arg: &Arg) -> String {
        match arg {
            Arg::Operand(operand) => self.wrap(*operand).ty().to_string(),
            Arg::Bool(value) => value.to_string(),
            Arg::Int(value) => value.to_string(),
            Arg::Float(value) => format!("{value:?}"),
            Arg::Dim(dim) => dim.to_string(),
            Arg::List(items) => format!("[{}]", self.show_all(items)),
            Arg::DType(dtype) => dtype.to_string(),
            Arg::Str(text) => format!("{text:?}"),
            Arg::Slice(parts) => {
                let show = |part| if part == &Arg::None { String::new() } else { self.show(part) };
                let count = if parts[2] == Arg::None { 2 } else { 3 };
                parts[..count].iter().map(show).collect::<Vec<_>>().join(":")
            }
            Arg::Ellipsis => "...".into(),
            Arg::None => "None".into(),
        }
    }

    pub fn show_all(&self, args: &[Arg]) -> String {
        let mut shown: Vec<_> = args.iter().take(8).map(|arg| self.show(arg)).collect();
        shown.extend((args.len() > shown.len()).then(|| "…".into()));
        shown.join(", ")
    }

    fn expected(&self, wanted: &str, found: &Arg) -> Error {
        error!(InvalidArgument, "expected {wanted}, but found {}", self.show(found))
    }

    /// `arg` with the value of an operand put in its place, for a parameter that shapes the program.
    pub fn known(&self, arg: &Arg) -> Result<Arg> {
        let Arg::Operand(operand) = arg else { return Ok(arg.clone()) };
        let array = self.wrap(*operand);
        if let Op::Source(Source::Size(dim)) = self.build(|b| b.producer(array.value).op.clone()) {
            return Ok(Arg::Dim(dim));
        }
        let number = |x: Scalar| x.to_int().map_or(Arg::Float(x.to_f64()), Arg::Int);
        match (array.rank(), array.uniform(), array.literal()) {
            (0, Some(value), _) => Ok(number(value)),
            (1.., _, Some(literal)) => {
                let rows = |items: Vec<Arg>, &size: &usize| {
                    items.chunks(size.max(1)).map(|row| Arg::List(row.into())).collect()
                };
                let elements = literal.elements().map(number).collect();
                Ok(Arg::List(literal.shape()[1..].iter().rev().fold(elements, rows)))
            }
            _ => Err(error!(
                NotSpecializable,
                "the value of {} is needed while tracing, but is known only at run time",
                array.ty()
            )
            .with_help("pass a plain number, or name the argument in `static_argnums`")),
        }
    }
}

/// The arguments that a function has yet to read.
pub(super) struct Cursor<'s> {
    scope: &'s Scope<'s>,
    rest: &'s [Arg],
}

impl<'s> Cursor<'s> {
    pub fn new(scope: &'s Scope<'s>, args: &'s [Arg]) -> Self {
        Self { scope, rest: args }
    }

    pub fn read<T: Parameter<'s>>(&mut self, name: &str) -> Result<T> {
        T::take(self).map_err(|error| self.scope.reword(error, &format!("`{name}`")))
    }

    pub fn finish(self) -> Result<()> {
        ensure!(self.rest.is_empty(), InvalidArgument, "there are too many arguments");
        Ok(())
    }
}

/// A type that a parameter may have.
pub(super) trait Parameter<'s>: Sized {
    fn read(scope: &'s Scope<'s>, arg: &Arg) -> Result<Self>;

    fn take(cursor: &mut Cursor<'s>) -> Result<Self> {
        Self::read(cursor.scope, cursor.rest.split_off_first().unwrap_or(&Arg::None))
    }
}

impl<'s> Parameter<'s> for &'s Scope<'s> {
    fn read(scope: &'s Scope<'s>, _: &Arg) -> Result<Self> {
        Ok(scope)
    }

    fn take(cursor: &mut Cursor<'s>) -> Result<Self> {
        Ok(cursor.scope)
    }
}

/// All the remaining arguments.
pub(super) struct Rest<T>(pub Vec<T>);

impl<'s, T: Parameter<'s>> Parameter<'s> for Rest<T> {
    fn read(scope: &'s Scope<'s>, arg: &Arg) -> Result<Self> {
        Ok(Self(vec![T::read(scope, arg)?]))
    }

    fn take(cursor: &mut Cursor<'s>) -> Result<Self> {
        let rest = std::mem::take(&mut cursor.rest).iter();
        rest.map(|arg| T::read(cursor.scope, arg)).collect::<Result<_>>().map(Self)
    }
}

impl<'s, T: Parameter<'s>> Parameter<'s> for Option<T> {
    fn read(scope: &'s Scope<'s>, arg: &Arg) -> Result<Self> {
        (*arg != Arg::None).then(|| T::read(scope, arg)).transpose()
    }
}

/// A list, or one item that stands for the list of itself.
impl<'s, T: Parameter<'s>> Parameter<'s> for Vec<T> {
    fn read(scope: &'s Scope<'s>, arg: &Arg) -> Result<Self> {
        match (arg, scope.known(arg)) {
            (Arg::Operand(_), Ok(Arg::List(items))) if T::read(scope, arg).is_err() => {
                items.iter().map(|item| T::read(scope, item)).collect()
            }
            (Arg::List(items), _) => items.iter().map(|item| T::read(scope, item)).collect(),
            _ => Ok(vec![T::read(scope, arg)?]),
        }
    }
}

impl<'s> Parameter<'s> for Array<'s> {
    fn read(scope: &'s Scope<'s>, arg: &Arg) -> Result<Self> {
        scope.array(arg)
    }
}

impl Parameter<'_> for Arg {
    fn read(_: &Scope, arg: &Arg) -> Result<Self> {
        Ok(arg.clone())
    }
}

impl Parameter<'_> for Dim {
    fn read(scope: &Scope, arg: &Arg) -> Result<Self> {
        match scope.known(arg)? {
            // An absurd size saturates, so that it stays absurd.
            Arg::Int(value) => Ok((value.clamp(-(1 << 62), 1 << 62) as i64).into()),
            Arg::Bool(value) => Ok(i64::from(value).into()),
            Arg::Dim(dim) => Ok(dim),
            _ => Err(scope.expected("an integer", arg)),
        }
    }
}

impl Parameter<'_> for i64 {
    fn read(scope: &Scope, arg: &Arg) -> Result<Self> {
        let dim = Dim::read(scope, arg)?;
        dim.as_constant().ok_or_else(|| error!(NotSpecializable, "{dim} must not be symbolic"))
    }
}

impl Parameter<'_> for usize {
    fn read(scope: &Scope, arg: &Arg) -> Result<Self> {
        i64::read(scope, arg)?.try_into().map_err(|_| scope.expected("a count of 0 or more", arg))
    }
}

impl Parameter<'_> for f64 {
    fn read(scope: &Scope, arg: &Arg) -> Result<Self> {
        match scope.known(arg)?.scalar() {
            Some(number) => Ok(number.to_f64()),
            None => i64::read(scope, arg).map(|number| number as f64),
        }
    }
}

/// A flag that is left out is false.
impl Parameter<'_> for bool {
    fn read(scope: &Scope, arg: &Arg) -> Result<Self> {
        Ok(Option::<i64>::read(scope, arg)?.is_some_and(|flag| flag != 0))
    }
}

impl Parameter<'_> for DType {
    fn read(scope: &Scope, arg: &Arg) -> Result<Self> {
        let Arg::DType(dtype) = arg else { return Err(scope.expected("a dtype", arg)) };
        Ok(*dtype)
    }
}

impl Parameter<'_> for String {
    fn read(scope: &Scope, arg: &Arg) -> Result<Self> {
        let Arg::Str(text) = arg else { return Err(scope.expected("a string", arg)) };
        Ok(text.clone())
    }
}
