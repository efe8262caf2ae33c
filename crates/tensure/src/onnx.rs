//! ONNX models as programs.

use std::path::Path;
use std::sync::Arc;

use tensure_driver as driver;

use crate::error::here;
use crate::{Options, Program, Result, Tensor, Tree};

/// The program of the model in a file: [`Model::open`], and then [`Model::program`].
#[track_caller]
pub fn load(path: impl AsRef<Path>) -> Result<Program> {
    Model::open(path)?.program()
}

impl<A: Tree, B: Tree> Program<A, B> {
    /// The bytes of an ONNX model that computes the same, at all sizes. Its inputs and outputs are
    /// the leaves of the argument and of the result.
    ///
    /// ```
    /// # use tensure::{Tensor, onnx, spec, trace};
    /// let square = trace(|x: Tensor| &x * &x, spec("f32[n]"))?;
    /// let model = onnx::Model::from_bytes(&square.to_onnx()?)?;
    /// assert_eq!(model.call([("x0", [3.0f32].into())])?[0].to_vec::<f32>()?, [9.0]);
    /// # Ok::<(), tensure::Error>(())
    /// ```
    #[track_caller]
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        here(|| self.checked.to_onnx())
    }
}

/// An imported model. Beyond what its [`Program`] admits, it takes optional inputs, inputs that
/// supply shapes, empty axes and symbolic sizes that broadcast, since it can be imported again for
/// one call. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Model(Arc<driver::Model>);

impl Model {
    /// Reads a file, and any external data that lies in its folder.
    #[track_caller]
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        here(|| Ok(Self(driver::Model::open(path.as_ref())?.into())))
    }

    /// Reads the bytes of a model that has no external data.
    #[track_caller]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        here(|| Ok(Self(driver::Model::decode(bytes)?.into())))
    }

    /// The names of the required inputs, in the order that the program takes them.
    pub fn inputs(&self) -> Vec<&str> {
        self.0.input_names()
    }

    /// The names of the outputs, in order.
    pub fn outputs(&self) -> Vec<&str> {
        self.0.output_names()
    }

    /// The program from the required inputs to the outputs, whose symbols are the named
    /// dimensions. If a shape is known only at a call, the error is `NOT_SPECIALIZABLE`.
    #[track_caller]
    pub fn program(&self) -> Result<Program> {
        here(|| Ok(Program::flat(self.0.program()?.clone())))
    }

    /// The outputs for the named inputs, also inside any transform.
    #[track_caller]
    pub fn call<'a>(
        &self,
        inputs: impl IntoIterator<Item = (&'a str, Tensor)>,
    ) -> Result<Vec<Tensor>> {
        self.call_with(inputs, Options::new())
    }

    /// [`call`](Self::call), compiled with these options.
    #[track_caller]
    pub fn call_with<'a>(
        &self,
        inputs: impl IntoIterator<Item = (&'a str, Tensor)>,
        options: Options,
    ) -> Result<Vec<Tensor>> {
        here(|| {
            let named = inputs.into_iter().map(|(name, x)| Ok((name.into(), x.array()?.clone())));
            let args = self.0.bind(vec![], named.collect::<tensure_ir::Result<_>>()?)?;
            let (program, args) = self.0.prepare(args)?;
            Ok(program.call(&args, options.chosen()?)?.into_iter().map(Tensor::wrap).collect())
        })
    }
}
