//! A node as its operator's rule sees it: inputs as arrays of the library, attributes by name, and
//! the elements of the inputs that must be known. A rule checks a rank before it counts on it.

use std::ops::Deref;
use std::rc::Rc;

use tensure_ir::composite::{Arg, Array, Operand, Scope};
use tensure_ir::{DType, Dim, Literal, Result, Scalar, Value, ensure, error};

use super::attribute::Attributes;
use super::known::Knowledge;

/// What a name in a graph stands for.
#[derive(Clone, PartialEq)]
pub enum Item {
    /// An optional input or output that is left out.
    Absent,
    Tensor(Value),
    /// A sequence, whose length is known.
    Sequence(Rc<[Value]>),
}

impl Item {
    pub fn optional(&self) -> Result<Option<Value>> {
        match self {
            Self::Absent => Ok(None),
            Self::Tensor(value) => Ok(Some(*value)),
            Self::Sequence(_) => Err(error!(Unsupported, "a sequence stands where a tensor must")),
        }
    }

    pub fn tensor(&self) -> Result<Value> {
        self.optional()?.ok_or_else(|| error!(BadFile, "a value that is required is left out"))
    }
}

#[derive(Clone, Copy)]
pub struct Node<'s> {
    pub scope: &'s Scope<'s>,
    /// The version of the standard operators that the node's graph imports.
    pub opset: i64,
    pub items: &'s [Item],
    pub outputs: &'s [String],
    pub attributes: Attributes<'s>,
    pub knowledge: &'s Knowledge,
}

impl<'s> Deref for Node<'s> {
    type Target = Attributes<'s>;

    fn deref(&self) -> &Attributes<'s> {
        &self.attributes
    }
}

/// Applies a function of the array library that has one result: `call!(n, "softmax", x, axis)`.
macro_rules! call {
    ($node:expr, $name:expr $(, $arg:expr)*) => {
        $node.scope.invoke($name, &[$($arg.into()),*]).map(|results| results[0])
    };
}
pub(super) use call;

impl<'s> Node<'s> {
    pub fn array(self, value: Value) -> Array<'s> {
        self.scope.wrap(Operand::strong(value))
    }

    pub fn optional(self, position: usize) -> Result<Option<Array<'s>>> {
        let value = self.items.get(position).map_or(Ok(None), Item::optional)?;
        Ok(value.map(|value| self.array(value)))
    }

    pub fn input(self, position: usize) -> Result<Array<'s>> {
        self.optional(position)?.ok_or_else(|| error!(BadFile, "input {position} is missing"))
    }

    /// The inputs of a variadic operator: at least one, and all of one dtype.
    pub fn inputs(self) -> Result<Vec<Array<'s>>> {
        let inputs = (0..self.items.len().max(1)).map(|position| self.input(position));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        inputs.iter().try_for_each(|&x| alike(inputs[0], x))?;
        Ok(inputs)
    }

    /// Whether the output at `position` has a name.
    pub fn wants(self, position: usize) -> bool {
        self.outputs.get(position).is_some_and(|name| !name.is_empty())
    }

    /// The axis of `x` that the attribute `axis` names.
    pub fn axis(self, x: Array, default: i64) -> Result<usize> {
        x.axis(self.or("axis", default)?)
    }

    /// The elements of `x`, which may be symbolic. If they depend on an input of the model, the
    /// model is specialized on that input.
    pub fn dims(self, x: Array) -> Result<Vec<Dim>> {
        self.scope.build(|builder| self.knowledge.dims(builder, x.value))
    }

    /// The elements of `x`. If they are symbolic, the model is specialized on its sizes too.
    pub fn scalars(self, x: Array) -> Result<Vec<Scalar>> {
        self.scope.build(|builder| self.knowledge.scalars(builder, x.value))
    }

    pub fn integers(self, x: Array) -> Result<Vec<i64>> {
        let integer = |x: Scalar| x.to_int().map(|x| i64::try_from(x).unwrap_or(i64::MAX));
        let integers: Option<_> = self.scalars(x)?.into_iter().map(integer).collect();
        integers.ok_or_else(|| error!(DType, "{} must hold integers", x.ty()))
    }

    pub fn numbers(self, x: Array) -> Result<Vec<f64>> {
        Ok(self.scalars(x)?.into_iter().map(Scalar::to_f64).collect())
    }

    pub fn dim(self, x: Array) -> Result<Dim> {
        Ok(self.dims(x.reshape(&[])?)?.remove(0))
    }

    pub fn integer(self, x: Array) -> Result<i64> {
        Ok(self.integers(x.reshape(&[])?)?[0])
    }

    pub fn number(self, x: Array) -> Result<f64> {
        Ok(self.numbers(x.reshape(&[])?)?[0])
    }

    /// A list of integers that was the attribute `name` until it became an input in opset `since`.
    pub fn moved(self, name: &str, since: i64, position: usize) -> Result<Option<Array<'s>>> {
        if self.opset >= since {
            return self.optional(position);
        }
        let vector =
            |list: Vec<i64>| self.vector(&list.into_iter().map(Dim::from).collect::<Vec<_>>());
        self.attribute(name)?.map(vector).transpose()
    }

    /// As [`Node::moved`], for a list of axes.
    pub fn moved_axes(self, since: i64, position: usize) -> Result<Option<Vec<i64>>> {
        self.moved("axes", since, position)?.map(|axes| self.integers(axes)).transpose()
    }

    /// An `i64` vector of `dims`.
    pub fn vector(self, dims: &[Dim]) -> Result<Array<'s>> {
        let scalar = |dim: &Dim| Some(Scalar::from_int(DType::I64, dim.as_constant()?.into()));
        match dims.iter().map(scalar).collect::<Option<Vec<_>>>() {
            Some(all) => self.scope.constant(Literal::from_scalars(DType::I64, &[all.len()], all)?),
            None => Ok(self.scope.array(&dims.iter().cloned().collect::<Arg>())?.strong()),
        }
    }
}

/// ONNX never promotes: the operands of an operator's one type parameter agree.
pub fn alike(a: Array, b: Array) -> Result<()> {
    ensure!(a.dtype() == b.dtype(), DType, "{} and {} must have one dtype", a.ty(), b.ty());
    Ok(())
}

/// The sizes of `x`, which must have `RANK` axes.
pub fn sizes<const RANK: usize>(x: Array) -> Result<[Dim; RANK]> {
    x.shape().try_into().map_err(|_| error!(ShapeMismatch, "{} must have {RANK} axes", x.ty()))
}

/// The positions of distinct axes of `x`, in the order given.
pub fn positions(x: Array, axes: &[i64]) -> Result<Vec<usize>> {
    axes.iter().try_fold(vec![], |mut positions, &axis| {
        let position = x.axis(axis)?;
        ensure!(!positions.contains(&position), InvalidArgument, "axis {axis} is repeated");
        positions.push(position);
        Ok(positions)
    })
}

/// `size / divisor`, rounded up.
pub fn ceil_div(size: &Dim, divisor: impl Into<Dim>) -> Dim {
    let divisor = divisor.into();
    (size + &divisor - 1).floor_div(&divisor)
}
