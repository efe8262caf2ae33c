//! Programs: traced or parsed once, checked for all sizes, and called like functions.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use tensure_driver::{self as driver, Calling, Checked, ProgramFile};
use tensure_ir as ir;

use crate::error::here;
use crate::function::call_flat;
use crate::optimize::named_sizes;
use crate::tensor::State;
use crate::tree::flat::{Flat, Template, refill, structure};
use crate::{Callable, Error, Options, Result, Tensor, Tree};

/// A symbolic type, such as `"f32[b, 2*n]"`, with an optional refinement of its values, such as
/// `"f64[n] > 0"`. It stands for a tensor among the example arguments of [`trace`].
#[track_caller]
pub fn spec(text: &str) -> Tensor {
    here(|| Ok(Tensor(State::Spec(Arc::new(tensure_syntax::parse_spec(text)?))))).into()
}

/// A checked function from the tree `A` to the tree `B`. It serves every size that meets its
/// requirements, also inside any transform. `Display` gives its text. Clones are cheap.
///
/// ```
/// # use tensure::{Tensor, concatenate, spec, trace};
/// let twice = trace(|x: Tensor| concatenate([&x, &x], 1), spec("i32[b, n]"))?;
/// assert_eq!(twice.result_types(), ["i32[b, 2*n]"]);
/// assert_eq!(twice.call([[1, 2]].into())?.to_vec::<i32>()?, [1, 2, 1, 2]);
/// # Ok::<(), tensure::Error>(())
/// ```
pub struct Program<A = Vec<Tensor>, B = Vec<Tensor>> {
    pub(crate) checked: Checked,
    /// The structures of the argument and of the result.
    pub(crate) trees: Arc<(A, B)>,
}

/// Traces `f` on example tensors or [`spec`]s. Shapes that can differ are an error now; a claim
/// that the solver cannot decide is checked at each call.
#[track_caller]
pub fn trace<A: Tree, F: Callable<A>>(f: F, examples: A) -> Result<Program<A, F::Output>> {
    trace_with(f, examples, &[], false)
}

/// [`trace`] under conditions on the sizes, such as `"n % 4 == 0"`. If `strict`, a claim that the
/// solver cannot decide is `SHAPE_UNPROVEN`.
#[track_caller]
pub fn trace_with<A: Tree, F: Callable<A>>(
    f: F,
    examples: A,
    requires: &[&str],
    strict: bool,
) -> Result<Program<A, F::Output>> {
    here(|| {
        let requires = requires.iter().map(|text| tensure_syntax::parse_condition(text));
        let requires = requires.collect::<ir::Result<Vec<_>>>()?;
        let leaves = Flat::of(&examples).leaves.into_iter().enumerate();
        let inputs =
            leaves.map(|(i, leaf)| leaf.input(format!("x{i}"))).collect::<ir::Result<Vec<_>>>()?;
        let mut result = Template::new();
        let checked = driver::trace(&inputs, &requires, strict, |arrays| {
            call_flat(&f, (&examples, arrays), &mut result)
        })?;
        Ok(Program { checked, trees: Arc::new((structure(&examples), structure(result.tree()))) })
    })
}

/// Reads and checks a program in the `.tsr` format. It takes and gives a flat list of tensors.
///
/// ```
/// let norm = tensure::parse("(def main ((x (f64 n))) (sqrt (reduce sum (mul x x) (0))))")?;
/// assert_eq!(norm.call(vec![[3.0, 4.0].into()])?[0].item::<f64>()?, 5.0);
/// # Ok::<(), tensure::Error>(())
/// ```
#[track_caller]
pub fn parse(text: &str) -> Result<Program> {
    parse_with(text, Options::new())
}

/// Like [`parse`], for a text that calls the atoms of the law files of `options`.
#[track_caller]
pub fn parse_with(text: &str, options: Options) -> Result<Program> {
    here(|| {
        let main = options.chosen()?.laws.parse(text, "<text>")?;
        Ok(Program::flat(Checked::new(&main.program, false)?))
    })
}

/// Reads and checks the program in a file: `.tsr` text, or what [`Program::save`] wrote from any
/// language. It takes and gives a flat list of tensors.
#[track_caller]
pub fn load(path: impl AsRef<Path>) -> Result<Program> {
    here(|| Ok(Program::flat(ProgramFile::open(path.as_ref())?.load(false)?.checked)))
}

impl Program {
    pub(crate) fn flat(checked: Checked) -> Self {
        let (program, list) = (checked.program(), |count| vec![Tensor::from(0); count]);
        let trees = Arc::new((list(program.params().len()), list(program.results().len())));
        Self { checked, trees }
    }
}

impl<A: Tree, B: Tree> Program<A, B> {
    fn flatten(&self, args: &A) -> ir::Result<Flat> {
        let flat = Flat::of(args);
        Flat::of(&self.trees.0).ensure_like(&flat, "the program's parameters and its arguments")?;
        Ok(flat)
    }

    fn run(&self, args: &A, options: &Options) -> ir::Result<B> {
        Ok(refill(
            &self.trees.1,
            &self.checked.call(&self.flatten(args)?.arrays()?, options.chosen()?)?,
        ))
    }

    /// Runs the program, compiled for these sizes. Sizes or values that it does not admit are
    /// refused.
    #[track_caller]
    pub fn call(&self, args: A) -> Result<B> {
        here(|| self.run(&args, &Options::new()))
    }

    /// The type of each result, such as `"f32[b, 2*n]"`.
    pub fn result_types(&self) -> Vec<String> {
        self.checked.program().result_types().iter().map(ir::Type::to_string).collect()
    }

    /// The text that [`parse`] reads back. Its layout may change between releases.
    #[track_caller]
    pub fn to_text(&self) -> Result<String> {
        here(|| tensure_syntax::print(self.checked.program()))
    }

    /// The program as an MLIR module with one function, `@main`, for all its sizes.
    #[track_caller]
    pub fn to_mlir(&self) -> Result<String> {
        here(|| self.checked.to_mlir())
    }

    /// Writes a shared library that needs only the C library, and its C header beside it.
    /// `libNAME.so` exports `NAME_call`, which takes the symbols that `sizes` does not fix.
    #[track_caller]
    pub fn build(
        &self,
        path: impl AsRef<Path>,
        sizes: &[(&str, usize)],
        options: Options,
    ) -> Result<()> {
        here(|| self.checked.build(path.as_ref(), &named_sizes(sizes), options.chosen()?).map(drop))
    }

    /// Writes the program with its weights, for [`load`] in this release or a later one. A failure
    /// leaves the file as it was.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        here(|| self.checked.save(path.as_ref(), &Calling::Flat))
    }

    /// Compiles a program whose sizes are all known.
    #[track_caller]
    pub fn compile(&self, options: Options) -> Result<Compiled<A, B>> {
        here(|| self.compile_types(&self.checked.program().param_types(), options))
    }

    /// Compiles the program for the sizes of `examples`.
    #[track_caller]
    pub fn compile_for(&self, examples: &A, options: Options) -> Result<Compiled<A, B>> {
        here(|| {
            let (leaves, params) =
                (self.flatten(examples)?.leaves, self.checked.program().param_types());
            let ty = |(leaf, param): (&Tensor, &ir::Type)| match leaf.array() {
                Ok(array) => Ok(array.yield_to(param.dtype)?.ty()),
                Err(_) => leaf.ty(),
            };
            let types = leaves.iter().zip(&params).map(ty).collect::<ir::Result<Vec<_>>>()?;
            self.compile_types(&types, options)
        })
    }

    fn compile_types(&self, types: &[ir::Type], options: Options) -> ir::Result<Compiled<A, B>> {
        let code = self.checked.compile_for(types, options.chosen()?)?;
        Ok(Compiled { program: self.clone(), options, code })
    }
}

impl<A, B> Clone for Program<A, B> {
    fn clone(&self) -> Self {
        Self { checked: self.checked.clone(), trees: self.trees.clone() }
    }
}

impl<A: Tree, B: Tree> Callable<A> for Program<A, B> {
    type Output = B;

    fn invoke(&self, args: A) -> Result<B> {
        self.run(&args, &Options::new()).map_err(Error)
    }
}

/// Shows the error in place of a text that cannot be made.
impl<A: Tree, B: Tree> fmt::Display for Program<A, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &tensure_syntax::print(self.checked.program()).unwrap_or_else(|e| e.to_string()),
        )
    }
}

impl<A: Tree, B: Tree> fmt::Debug for Program<A, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program")
            .field("result_types", &self.result_types())
            .finish_non_exhaustive()
    }
}

/// What one call costs. The figures may change between releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The number of loops and library routines.
    pub kernels: usize,
    /// The memory that a call needs besides its arguments and results.
    pub temporary_bytes: usize,
}

/// A [`Program`] with its options, and its code for one set of sizes.
pub struct Compiled<A = Vec<Tensor>, B = Vec<Tensor>> {
    program: Program<A, B>,
    options: Options,
    code: Arc<driver::Compiled>,
}

impl<A: Tree, B: Tree> Compiled<A, B> {
    /// Runs the program. Other sizes that it admits are compiled as they come, with the same
    /// options.
    #[track_caller]
    pub fn call(&self, args: A) -> Result<B> {
        here(|| self.program.run(&args, &self.options))
    }

    /// What a call costs, at the sizes that this was compiled for.
    pub fn stats(&self) -> Stats {
        let driver::Stats { kernels, temporary_bytes } = self.code.stats();
        Stats { kernels, temporary_bytes }
    }
}

impl<A: Tree, B: Tree> fmt::Debug for Compiled<A, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled").field("stats", &self.stats()).finish_non_exhaustive()
    }
}
