//! The public face of errors, and the two ways that one reaches the user: returned at once, or
//! carried by a poisoned tensor to the end of the trace.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use tensure_ir::{self as ir, Location};

/// The result of anything that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A named failure, located in the caller's source.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(pub(crate) ir::Error);

macro_rules! codes {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// The stable name of a kind of failure.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code { $($(#[$doc])* $name,)* }

        const CODES: &[(Code, ir::Code)] = &[$((Code::$name, ir::Code::$name),)*];

        impl Code {
            /// The name that every door uses, such as `"SHAPE_MISMATCH"`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$name => ir::Code::$name.name(),)* }
            }
        }
    };
}

codes! {
    /// Text that does not parse.
    Syntax,
    /// A damaged file.
    BadFile,
    /// Past a stated limit.
    Limit,
    /// Something that this back end lacks.
    Unsupported,
    /// An argument that makes no sense, such as an axis out of range.
    InvalidArgument,
    /// A dtype that the op does not admit.
    DType,
    /// Shapes that differ, or can.
    ShapeMismatch,
    /// Under `strict`, a claim about sizes that the solver did not settle.
    ShapeUnproven,
    /// Sizes or values that break a program's requirements.
    RequiresViolated,
    /// An index outside its axis.
    IndexOutOfRange,
    /// Under `debug_nans`, a NaN in a result.
    NotFinite,
    /// A gradient through a step function, or in a mode that a rule lacks.
    NotDifferentiable,
    /// A gradient of something other than a scalar.
    NotScalar,
    /// A function that `fuse` cannot make one loop of.
    NotFusible,
    /// A traced value whose elements were asked for.
    NotSpecializable,
    /// A traced value used outside its trace.
    LeakedTracer,
    /// A write to memory that was lent only for reading.
    ReadOnly,
    /// A tape used after its backward pass.
    TapeConsumed,
    /// Buffers that overlap.
    Aliased,
    /// A certificate that does not prove its claim.
    CertificateRejected,
    /// A fault in Tensure itself.
    Internal,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Error {
    /// The kind of failure.
    pub fn code(&self) -> Code {
        CODES.iter().find(|pair| pair.1 == self.0.code()).map_or(Code::Internal, |pair| pair.0)
    }

    /// What went wrong, with the op and its types.
    pub fn message(&self) -> &str {
        self.0.message()
    }

    /// A way out.
    pub fn help(&self) -> Option<&str> {
        self.0.help()
    }

    /// The source file of the op or call that failed.
    pub fn file(&self) -> Option<&str> {
        self.0.location().map(|location| &*location.file)
    }

    /// The line in that file, from 1.
    pub fn line(&self) -> Option<u32> {
        self.0.location().map(|location| location.line)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// As `Display`, since this is what `main` and `unwrap` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Runs `work` with its ops and its error located at the user's call. A panic of ours becomes an
/// error, and one in the user's own function goes on.
#[track_caller]
pub(crate) fn here<T>(work: impl FnOnce() -> ir::Result<T>) -> Result<T> {
    let location = Location::from(std::panic::Location::caller());
    tensure_driver::locate(Some(location.clone()));
    let outcome =
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| match IS_USERS.take() {
            true => resume_unwind(panic),
            false => Err(ir::Error::of_panic(&*panic)),
        });
    outcome.map_err(|error| Error(error.at(Some(&location))))
}

thread_local! {
    /// Whether the panic that is unwinding came out of a function of the user's.
    static IS_USERS: Cell<bool> = const { Cell::new(false) };
    /// For each function being traced, innermost last, the first op in it that failed.
    static FIRST: RefCell<Vec<Option<Error>>> = const { RefCell::new(vec![]) };
}

/// Notes an error that poisons a value, so that the trace fails even if the value goes unused.
pub(crate) fn note(error: &Error) {
    FIRST.with_borrow_mut(|traces| {
        if let Some(first) = traces.last_mut() {
            first.get_or_insert_with(|| error.clone());
        }
    });
}

/// Calls the user's function, and fails with the first op that did.
pub(crate) fn watch<T>(f: impl FnOnce() -> Result<T>) -> ir::Result<T> {
    struct Watching;

    impl Drop for Watching {
        fn drop(&mut self) {
            FIRST.with_borrow_mut(Vec::pop);
            IS_USERS.set(std::thread::panicking());
        }
    }

    FIRST.with_borrow_mut(|traces| traces.push(None));
    let _watching = Watching;
    let outcome = f();
    let first = FIRST.with_borrow_mut(|traces| traces.last_mut()?.take());
    first.map_or(outcome, Err).map_err(|error| error.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_of_ours_is_an_error() {
        let error = super::here::<()>(|| unreachable!("a fault")).unwrap_err();
        assert_eq!(error.code(), super::Code::Internal);
        assert!(error.message().ends_with("a fault"));
    }

    #[test]
    fn every_internal_code_has_a_public_one() {
        let mirrored: Vec<_> = super::CODES.iter().map(|pair| pair.1).collect();
        assert_eq!(mirrored, tensure_ir::Code::ALL);
    }
}
