//! The tensor: what it can be, how data gets in and how it gets out.

use std::fmt;
use std::sync::Arc;

use ndarray::{ArrayBase, Data, Dimension};
use tensure_driver::{Array, Input};
use tensure_ir::{self as ir, Scalar, Spec, ensure, error};
use tensure_runtime as runtime;

use crate::error::{here, note};
use crate::{DType, Dim, Element, Error, Result};

/// An immutable array, or inside a transform a stand-in for one. Clones are cheap.
///
/// Ops broadcast and promote as in NumPy 2; outside a transform they compute at once. A bare `f64`
/// or integer is *weak*: it takes the dtype of the tensor that it meets. An op that fails gives a
/// *poisoned* tensor, which poisons whatever is computed from it and returns the error when read.
///
/// ```
/// # use tensure::{Code, Tensor};
/// let x = Tensor::from([[1.0f32, 2.0], [3.0, 4.0]]);
/// assert_eq!((2.0 * &x + 1).sum(0).to_vec::<f32>()?, [10.0, 14.0]);
///
/// let wrong = (&x + Tensor::from([1.0f32, 2.0, 3.0])).exp();
/// assert_eq!(wrong.check().unwrap_err().code(), Code::ShapeMismatch);
/// # Ok::<(), tensure::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "tensors are immutable: an op gives a new one"]
pub struct Tensor(pub(crate) State);

#[derive(Clone)]
pub(crate) enum State {
    Array(Array),
    /// Only an example argument for `trace`.
    Spec(Arc<Spec>),
    Poisoned(Error),
}

impl Tensor {
    pub(crate) fn wrap(array: Array) -> Self {
        Self(State::Array(array))
    }

    /// The array that `work` makes, or else poison that points at the user's call.
    #[track_caller]
    pub(crate) fn attempt(work: impl FnOnce() -> ir::Result<Array>) -> Self {
        here(work).map(Self::wrap).into()
    }

    pub(crate) fn array(&self) -> ir::Result<&Array> {
        match &self.0 {
            State::Array(array) => Ok(array),
            State::Spec(spec) => Err(error!(InvalidArgument, "the spec {spec} has no elements")
                .with_help("give it to trace as an example argument")),
            State::Poisoned(error) => Err(error.0.clone()),
        }
    }

    /// What tracing knows of this tensor as an argument.
    pub(crate) fn input(&self, name: String) -> ir::Result<Input> {
        match &self.0 {
            State::Spec(spec) => Ok(Input::refined(name, Spec::clone(spec))),
            _ => self.array().map(|array| Input::new(name, array.ty(), array.is_weak())),
        }
    }

    pub(crate) fn ty(&self) -> ir::Result<ir::Type> {
        self.input(String::new()).map(|input| input.ty)
    }

    /// Lays `elements` out in `shape`, last axis fastest.
    ///
    /// ```
    /// # use tensure::Tensor;
    /// let x = Tensor::new(&[2, 3], 0..6i32);
    /// assert_eq!(x.get((1, ..)).to_vec::<i32>()?, [3, 4, 5]);
    /// # Ok::<(), tensure::Error>(())
    /// ```
    #[track_caller]
    pub fn new<T: Element>(shape: &[usize], elements: impl IntoIterator<Item = T>) -> Self {
        Self::attempt(|| {
            let mut tensor = runtime::Tensor::zeros(T::DTYPE.internal(), shape)?;
            let (mut elements, needed, mut given) = (elements.into_iter(), tensor.len(), 0);
            let slots = tensor.make_mut::<u8>()?.chunks_exact_mut(size_of::<T>());
            for (slot, element) in slots.zip(&mut elements) {
                element.store(slot);
                given += 1;
            }
            let exact = given == needed && elements.next().is_none();
            ensure!(exact, ShapeMismatch, "{} needs exactly {needed} elements", tensor.ty());
            Ok(tensor.into())
        })
    }

    /// A tensor without axes that keeps its dtype: unlike a bare number, it is not weak.
    #[track_caller]
    pub fn scalar<T: Element>(value: T) -> Self {
        Self::new(&[], [value])
    }

    /// The tensor, or the error that poisoned it.
    pub fn check(self) -> Result<Self> {
        match self.0 {
            State::Poisoned(error) => Err(error),
            _ => Ok(self),
        }
    }

    /// The type of the elements.
    #[track_caller]
    pub fn dtype(&self) -> Result<DType> {
        here(|| Ok(DType::public(self.ty()?.dtype)))
    }

    /// The size of each axis. A symbolic size is `NOT_SPECIALIZABLE`: see [`Tensor::dims`].
    #[track_caller]
    pub fn shape(&self) -> Result<Vec<usize>> {
        here(|| {
            let ty = self.ty()?;
            let symbolic = || error!(NotSpecializable, "{ty} has sizes that are not yet known");
            ty.sizes().ok_or_else(|| symbolic().with_help("use dim or dims"))
        })
    }

    /// The size of each axis, known or symbolic.
    #[track_caller]
    pub fn dims(&self) -> Vec<Dim> {
        match here(|| self.ty()) {
            Ok(ty) => ty.shape.into_iter().map(|dim| Dim(Ok(dim))).collect(),
            Err(error) => vec![Dim(Err(error))],
        }
    }

    /// The size of one axis, counted from the end if negative.
    #[track_caller]
    pub fn dim(&self, axis: isize) -> Dim {
        let dim = here(|| {
            let ty = self.ty()?;
            let position =
                if axis < 0 { ty.rank().checked_add_signed(axis) } else { Some(axis as usize) };
            let dim = position.and_then(|position| ty.shape.get(position).cloned());
            dim.ok_or_else(|| error!(InvalidArgument, "axis {axis} is out of range for {ty}"))
        });
        Dim(dim.inspect_err(note))
    }

    fn elements(&self) -> ir::Result<&runtime::Tensor> {
        let array = self.array()?;
        array.as_tensor().ok_or_else(|| {
            error!(NotSpecializable, "the elements of a traced {} are not known", array.ty())
                .with_help("branch with cond or where_, or compute eagerly on a Tape")
        })
    }

    /// The same elements as a plain tensor, on no tape.
    #[track_caller]
    pub fn value(&self) -> Self {
        Self::attempt(
            || Ok(Array::from(self.elements()?.clone()).weakened(self.array()?.is_weak())),
        )
    }

    /// The elements, last axis fastest. `T` must be the tensor's own dtype.
    #[track_caller]
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        here(|| {
            let (tensor, wanted) = (self.elements()?, T::DTYPE);
            if tensor.dtype() != wanted.internal() {
                let error = error!(DType, "cannot read {} as {wanted}", tensor.ty());
                return Err(error.with_help(format!("call astype(DType::{wanted:?}) first")));
            }
            Ok(tensor.bytes().chunks_exact(size_of::<T>()).map(T::load).collect())
        })
    }

    /// The only element.
    #[track_caller]
    pub fn item<T: Element>(&self) -> Result<T> {
        here(|| {
            let tensor = self.elements()?;
            ensure!(tensor.len() == 1, NotScalar, "{} is not one element", tensor.ty());
            Ok(())
        })?;
        Ok(self.to_vec()?[0])
    }

    /// A copy as an `ndarray` array, whose rank may be fixed or dynamic.
    ///
    /// ```
    /// # use tensure::{Tensor, ndarray::{Array2, array}};
    /// let a = array![[1.0, 2.0], [3.0, 4.0]];
    /// let doubled: Array2<f64> = (Tensor::from(a.t()) * 2).to_ndarray()?;
    /// assert_eq!(doubled, array![[2.0, 6.0], [4.0, 8.0]]);
    /// # Ok::<(), tensure::Error>(())
    /// ```
    #[track_caller]
    pub fn to_ndarray<T: Element, D: Dimension>(&self) -> Result<ndarray::Array<T, D>> {
        let (elements, shape) = (self.to_vec()?, self.shape()?);
        let array =
            ndarray::ArrayD::from_shape_vec(shape, elements).and_then(|a| a.into_dimensionality());
        here(|| {
            let ty = self.ty()?;
            array.map_err(|_| {
                error!(ShapeMismatch, "{ty} has another rank than the array asked for")
            })
        })
    }
}

/// An `Err` becomes poison, so that the call of a [`Function`](crate::Function) can stand in an
/// expression.
impl From<Result<Tensor>> for Tensor {
    fn from(result: Result<Tensor>) -> Self {
        result.inspect_err(note).unwrap_or_else(|error| Self(State::Poisoned(error)))
    }
}

impl From<&Tensor> for Tensor {
    fn from(tensor: &Tensor) -> Self {
        tensor.clone()
    }
}

/// A weak float.
impl From<f64> for Tensor {
    fn from(value: f64) -> Self {
        Self::wrap(Array::float(value))
    }
}

macro_rules! weak_integers {
    ($($ty:ty),*) => {$(
        /// A weak integer.
        impl From<$ty> for Tensor {
            fn from(value: $ty) -> Self {
                let fits = i64::try_from(value as i128).is_ok();
                let dtype = if fits { ir::DType::I64 } else { ir::DType::U64 };
                Self::wrap(Array::from(Scalar::from_int(dtype, value as i128)).weakened(true))
            }
        }
    )*};
}
weak_integers!(i32, i64, usize);

impl From<f32> for Tensor {
    fn from(value: f32) -> Self {
        Self::scalar(value)
    }
}

impl From<bool> for Tensor {
    fn from(value: bool) -> Self {
        Self::scalar(value)
    }
}

/// The size, as a weak integer.
impl From<Dim> for Tensor {
    #[track_caller]
    fn from(dim: Dim) -> Self {
        Self::attempt(|| {
            let dim = dim.0.map_err(|error| error.0)?;
            if let Some(size) = dim.as_constant() {
                return Ok(Array::integer(size));
            }
            let size =
                |builder: &mut _, _: &_| Ok(vec![ir::composite::operand(builder, &dim.into())?]);
            Ok(tensure_driver::apply(&[], size)?.remove(0))
        })
    }
}

impl<T: Element> From<&[T]> for Tensor {
    #[track_caller]
    fn from(elements: &[T]) -> Self {
        Self::new(&[elements.len()], elements.iter().copied())
    }
}

impl<T: Element> From<Vec<T>> for Tensor {
    #[track_caller]
    fn from(elements: Vec<T>) -> Self {
        Self::from(&elements[..])
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Tensor {
    #[track_caller]
    fn from(elements: [T; N]) -> Self {
        Self::new(&[N], elements)
    }
}

impl<T: Element, const M: usize, const N: usize> From<[[T; N]; M]> for Tensor {
    #[track_caller]
    fn from(rows: [[T; N]; M]) -> Self {
        Self::new(&[M, N], rows.into_iter().flatten())
    }
}

/// A copy, of any layout.
impl<T: Element, S: Data<Elem = T>, D: Dimension> From<&ArrayBase<S, D>> for Tensor {
    #[track_caller]
    fn from(array: &ArrayBase<S, D>) -> Self {
        match array.as_slice() {
            Some(dense) => Self::new(array.shape(), dense.iter().copied()),
            None => Self::new(array.shape(), array.iter().copied()),
        }
    }
}

impl<T: Element, S: Data<Elem = T>, D: Dimension> From<ArrayBase<S, D>> for Tensor {
    #[track_caller]
    fn from(array: ArrayBase<S, D>) -> Self {
        Self::from(&array)
    }
}

impl<T: Element, D: Dimension> TryFrom<&Tensor> for ndarray::Array<T, D> {
    type Error = Error;

    #[track_caller]
    fn try_from(tensor: &Tensor) -> Result<Self> {
        tensor.to_ndarray()
    }
}

/// Shows the type and the first elements.
impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            State::Array(array) => match array.as_tensor() {
                Some(tensor) => tensor.fmt(f),
                None => write!(f, "traced {}", array.ty()),
            },
            State::Spec(spec) => write!(f, "spec {spec}"),
            State::Poisoned(error) => write!(f, "poisoned by {error}"),
        }
    }
}
