//! The bridge to the array library, which every door reaches by name with dynamic arguments.

use tensure_driver::{self as driver, Array};
use tensure_ir::composite::{self, Arg, Operand};
use tensure_ir::{self as ir, error};

use crate::error::here;
use crate::{DType, Dim, Over, Tensor};

/// An argument of a library function, whose tensors are not yet values of any program.
#[derive(Clone, Debug)]
pub(crate) enum Argument {
    Tensor(Tensor),
    Dim(Dim),
    List(Vec<Argument>),
    /// Start, stop and step.
    Slice(Box<[Argument; 3]>),
    Plain(Arg),
}

impl Argument {
    pub const NONE: Self = Self::Plain(Arg::None);

    pub fn tensors(tensors: impl IntoIterator<Item: Into<Tensor>>) -> Self {
        Self::List(tensors.into_iter().map(|tensor| Self::Tensor(tensor.into())).collect())
    }

    pub fn shape(dims: impl IntoIterator<Item: Into<Dim>>) -> Self {
        Self::List(dims.into_iter().map(|dim| Self::Dim(dim.into())).collect())
    }

    fn parts(&self) -> &[Argument] {
        match self {
            Self::List(parts) => parts,
            Self::Slice(parts) => &parts[..],
            Self::Tensor(_) | Self::Dim(_) | Self::Plain(_) => &[],
        }
    }

    fn collect(&self, arrays: &mut Vec<Array>) -> ir::Result<()> {
        if let Self::Tensor(tensor) = self {
            arrays.push(tensor.array()?.clone());
        }
        self.parts().iter().try_for_each(|part| part.collect(arrays))
    }

    /// Takes an operand for each array that `collect` found.
    fn bind(&self, operands: &mut impl Iterator<Item = Operand>) -> ir::Result<Arg> {
        Ok(match self {
            Self::Tensor(_) => operands.next().into(),
            Self::Dim(Dim(dim)) => {
                let dim = dim.clone().map_err(|error| error.0)?;
                dim.as_constant().map_or(Arg::Dim(dim), Arg::from)
            }
            Self::List(parts) => {
                Arg::List(parts.iter().map(|part| part.bind(operands)).collect::<ir::Result<_>>()?)
            }
            Self::Slice(parts) => {
                let [start, stop, step] = parts.each_ref().map(|part| part.bind(operands));
                Arg::Slice(Box::new([start?, stop?, step?]))
            }
            Self::Plain(arg) => arg.clone(),
        })
    }
}

macro_rules! conversions {
    ($($ty:ty => |$value:ident| $argument:expr;)*) => {$(
        impl From<$ty> for Argument {
            fn from($value: $ty) -> Self { $argument }
        }
    )*};
}

conversions! {
    Tensor => |tensor| Self::Tensor(tensor);
    &Tensor => |tensor| Self::Tensor(tensor.clone());
    Dim => |dim| Self::Dim(dim);
    DType => |dtype| Self::Plain(dtype.internal().into());
    bool => |flag| Self::Plain(flag.into());
    isize => |number| Self::Plain(number.into());
    usize => |number| Self::Plain(number.into());
    f64 => |number| Self::Plain(number.into());
    &str => |text| Self::Plain(text.into());
    &[isize] => |numbers| Self::Plain(numbers.iter().copied().collect());
    &[usize] => |numbers| Self::Plain(numbers.iter().copied().collect());
    Over => |over| match over.axes.as_deref() {
        Some(&[axis]) => axis.into(),
        axes => axes.into(),
    };
}

impl<T: Into<Argument>> From<Option<T>> for Argument {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NONE, Into::into)
    }
}

fn apply(name: &str, args: &[Argument]) -> ir::Result<Vec<Array>> {
    let mut arrays = vec![];
    args.iter().try_for_each(|arg| arg.collect(&mut arrays))?;
    driver::apply(&arrays, |builder, operands| {
        let mut operands = operands.iter().copied();
        let args =
            args.iter().map(|arg| arg.bind(&mut operands)).collect::<ir::Result<Vec<_>>>()?;
        composite::call(builder, name, &args)
    })
}

/// Applies a library function that has `N` results.
#[track_caller]
pub(crate) fn call_for<const N: usize>(name: &str, args: &[Argument]) -> [Tensor; N] {
    let results = here(|| {
        let results = <[Array; N]>::try_from(apply(name, args)?);
        results
            .map_err(|results| error!(Internal, "{name} gives {} results, not {N}", results.len()))
    });
    match results {
        Ok(arrays) => arrays.map(Tensor::wrap),
        Err(error) => std::array::from_fn(|_| Err(error.clone()).into()),
    }
}

#[track_caller]
pub(crate) fn call(name: &str, args: &[Argument]) -> Tensor {
    let [result] = call_for(name, args);
    result
}

/// Applies a library function that has any number of results.
#[track_caller]
pub(crate) fn call_all(name: &str, args: &[Argument]) -> crate::Result<Vec<Tensor>> {
    here(|| Ok(apply(name, args)?.into_iter().map(Tensor::wrap).collect()))
}

/// `library!("name", a, b)` applies a library function to anything that is an [`Argument`].
macro_rules! library {
    ($name:expr $(, $arg:expr)* $(,)?) => {
        $crate::argument::call($name, &[$($crate::argument::Argument::from($arg)),*])
    };
}
pub(crate) use library;

/// Defines functions of tensors alone, each with the name of its library function.
macro_rules! tensor_functions {
    ($($(#[$doc:meta])* $name:ident($($parameter:ident),*);)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name($($parameter: impl Into<Tensor>),*) -> Tensor {
            $crate::argument::library!(stringify!($name) $(, $parameter.into())*)
        }
    )*};
}
pub(crate) use tensor_functions;
