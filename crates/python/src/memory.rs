//! NumPy arrays as tensors, and tensors as NumPy arrays.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use numpy::npyffi::{self, NpyTypes, PY_ARRAY_API, PyArrayObject_fields, flags};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::ffi;
use pyo3::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tensure_driver::Buffer;
use tensure_ir::{DType, ensure};
use tensure_runtime::Tensor;

use crate::dtype;
use crate::failure::Fallible;
use crate::fork::intern;

/// Below this size NumPy's own allocator is quicker; from it on, results are recycled.
const RECYCLED_FROM: usize = 16 << 10;

/// The last copy that was taken of each address.
static SNAPSHOTS: Mutex<FxHashMap<usize, Tensor>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

fn snapshots() -> MutexGuard<'static, FxHashMap<usize, Tensor>> {
    SNAPSHOTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the sharing of earlier snapshots, so that they live no longer than their users.
pub fn forget_snapshots() {
    snapshots().clear();
}

/// A NumPy array of a supported dtype, in native byte order.
pub struct Ndarray<'py> {
    array: Bound<'py, PyUntypedArray>,
    pub dtype: DType,
}

/// The base of an array whose memory returns to the heap with it.
#[pyclass(frozen, module = "tensure._native")]
struct Memory {
    _tensor: Tensor,
}

impl<'py> Ndarray<'py> {
    pub fn new(mut array: Bound<'py, PyUntypedArray>) -> Fallible<Self> {
        let (py, descriptor) = (array.py(), array.dtype());
        let dtype = dtype::from_numpy(&descriptor)?;
        if descriptor.is_native_byteorder() == Some(false) {
            let swapped =
                array.call_method1(intern!(py, "astype"), (dtype::to_numpy(py, dtype)?,))?;
            array = swapped.cast::<PyUntypedArray>()?.clone();
        }
        Ok(Self { array, dtype })
    }

    /// The array without axes that holds `object`, if that is a NumPy scalar.
    pub fn from_scalar(object: &Bound<'py, PyAny>) -> Fallible<Option<Self>> {
        let py = object.py();
        // SAFETY: the thread is attached, and only a NumPy scalar reaches the conversion, which
        // gives a new array or raises.
        let array = unsafe {
            let generic = npyffi::get_type_object(py, NpyTypes::PyGenericArrType_Type);
            if ffi::PyObject_TypeCheck(object.as_ptr(), generic) == 0 {
                return Ok(None);
            }
            let array = PY_ARRAY_API.PyArray_FromScalar(py, object.as_ptr(), null_mut());
            Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked()
        };
        Self::new(array).map(Some)
    }

    /// A dense array over `data`, or over fresh memory if that is null.
    ///
    /// # Safety
    /// Unless null, `data` has room for the array and outlives it.
    unsafe fn create(
        py: Python<'py>,
        dtype: DType,
        shape: &[usize],
        data: *mut u8,
    ) -> PyResult<Self> {
        // SAFETY: NumPy only reads the sizes, which fit an `isize`, and takes the descriptor over.
        let array = unsafe {
            let array = PY_ARRAY_API.PyArray_NewFromDescr(
                py,
                npyffi::get_type_object(py, NpyTypes::PyArray_Type),
                dtype::to_numpy(py, dtype)?.into_dtype_ptr(),
                shape.len() as c_int,
                shape.as_ptr().cast_mut().cast(),
                null_mut(),
                data.cast(),
                if data.is_null() { 0 } else { flags::NPY_ARRAY_WRITEABLE },
                null_mut(),
            );
            Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked()
        };
        Ok(Self { array, dtype })
    }

    /// A fresh, dense and writable array.
    ///
    /// # Safety
    /// Every element is written before any is read.
    pub unsafe fn uninit(py: Python<'py>, dtype: DType, shape: &[usize]) -> Fallible<Self> {
        let bytes = shape.iter().fold(dtype.bytes(), |bytes, &size| bytes.saturating_mul(size));
        // SAFETY: the caller fills the memory, which is NumPy's own or a new tensor's.
        unsafe {
            if bytes < RECYCLED_FROM {
                Ok(Self::create(py, dtype, shape, null_mut())?)
            } else {
                Self::adopt(py, Tensor::uninit(dtype, shape)?)
            }
        }
    }

    /// # Safety
    /// The tensor is unique.
    unsafe fn adopt(py: Python<'py>, tensor: Tensor) -> Fallible<Self> {
        // SAFETY: the tensor becomes the base of the array, which nothing else has seen yet, and
        // NumPy takes the reference to it over.
        unsafe {
            let new = Self::create(py, tensor.dtype(), tensor.shape(), tensor.as_mut_ptr())?;
            let base = Bound::new(py, Memory { _tensor: tensor })?.into_ptr();
            match PY_ARRAY_API.PyArray_SetBaseObject(py, new.array.as_array_ptr(), base) {
                0 => Ok(new),
                _ => Err(PyErr::fetch(py).into()),
            }
        }
    }

    /// A fresh and writable array of the tensor's elements.
    pub fn from_tensor(py: Python<'py>, tensor: Tensor) -> Fallible<Self> {
        // SAFETY: the tensor is unique, or its bytes fill an array of its own type.
        unsafe {
            if tensor.byte_len() >= RECYCLED_FROM {
                return Self::adopt(py, tensor.into_unique()?);
            }
            let new = Self::uninit(py, tensor.dtype(), tensor.shape())?;
            tensor.as_ptr().copy_to_nonoverlapping(new.data(), tensor.byte_len());
            Ok(new)
        }
    }

    fn fields(&self) -> &PyArrayObject_fields {
        // SAFETY: the object is an array, and `self` holds it.
        unsafe { &*npyffi::_PyArray_GET_ITEM_DATA(self.array.as_array_ptr()) }
    }

    pub fn data(&self) -> *mut u8 {
        self.fields().data.cast()
    }

    pub fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    pub fn is_row_major(&self) -> bool {
        self.array.is_c_contiguous()
    }

    /// Whether the memory is laid out as a tensor's is.
    pub fn is_dense(&self) -> bool {
        self.is_row_major() && self.data().addr().is_multiple_of(self.dtype.bytes())
    }

    /// The elements, for use before the user's code next runs. Copies only if the layout demands it.
    pub fn borrow(&self) -> Fallible<Tensor> {
        if !self.is_dense() {
            return self.copy();
        }
        let owner = self.array.clone().unbind();
        // SAFETY: the array is dense, and the tensor holds it. As in NumPy, it is for the user
        // not to write to an array while another thread computes with it.
        Ok(unsafe { Tensor::foreign(self.dtype, self.shape(), self.data(), owner) })
    }

    pub fn copy(&self) -> Fallible<Tensor> {
        let strides = self.array.strides();
        // SAFETY: these are the array's own shape, address and strides.
        Ok(unsafe { Tensor::from_strided(self.dtype, self.shape(), self.data(), strides) }?)
    }

    /// A copy, shared with the last one if the array is unchanged, so that a matrix that is used
    /// at each step of a Python loop is stored once.
    pub fn snapshot(&self) -> Fallible<Tensor> {
        let now = self.borrow()?;
        let is_same = |old: &Tensor| {
            (old.dtype(), old.shape(), old.bytes()) == (now.dtype(), now.shape(), now.bytes())
        };
        // The strides tell a matrix from its transpose.
        let key =
            self.data().addr().wrapping_add_signed(self.array.strides().first().map_or(0, |&s| s));
        if let Some(old) = snapshots().get(&key).filter(|old| is_same(old)) {
            return Ok(old.clone());
        }
        let copy = now.into_unique()?;
        snapshots().insert(key, copy.clone());
        Ok(copy)
    }

    /// The memory of `array` itself, to be updated in place.
    ///
    /// # Safety
    /// The array outlives the buffer.
    pub unsafe fn buffer(array: &Bound<'py, PyUntypedArray>) -> Fallible<Buffer> {
        let this = Self::new(array.clone())?;
        ensure!(this.array.is(array), DType, "a buffer must be in this machine's byte order");
        let writable = this.fields().flags & flags::NPY_ARRAY_WRITEABLE != 0;
        // SAFETY: these are the array's own address, shape, strides and permission.
        Ok(unsafe { Buffer::new(this.data(), this.dtype, this.shape(), array.strides(), writable) })
    }

    pub fn into_any(self) -> Bound<'py, PyAny> {
        self.array.into_any()
    }
}
