//! Diagnostics. Every failure that a user can see is an [`Error`] with a stable [`Code`].

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

crate::named_enum! {
    /// The stable name of a kind of failure.
    #[non_exhaustive]
    pub enum Code {
        Syntax = "SYNTAX",
        BadFile = "BAD_FILE",
        Limit = "LIMIT",
        Unsupported = "UNSUPPORTED",
        /// An argument that makes no sense, such as an axis out of range or an unknown option.
        InvalidArgument = "INVALID_ARGUMENT",
        DType = "DTYPE",
        ShapeMismatch = "SHAPE_MISMATCH",
        ShapeUnproven = "SHAPE_UNPROVEN",
        RequiresViolated = "REQUIRES_VIOLATED",
        IndexOutOfRange = "INDEX_OUT_OF_RANGE",
        NotFinite = "NOT_FINITE",
        NotDifferentiable = "NOT_DIFFERENTIABLE",
        NotScalar = "NOT_SCALAR",
        NotFusible = "NOT_FUSIBLE",
        NotSpecializable = "NOT_SPECIALIZABLE",
        LeakedTracer = "LEAKED_TRACER",
        ReadOnly = "READ_ONLY",
        TapeConsumed = "TAPE_CONSUMED",
        Aliased = "ALIASED",
        CertificateRejected = "CERTIFICATE_REJECTED",
        /// A fault in Tensure itself.
        Internal = "INTERNAL",
    }
}

/// A place in the user's own source. Lines and columns count from 1; column 0 is unknown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
    /// Whether an op computes what is written there, or a derivative of that.
    pub pass: Pass,
}

crate::named_enum! {
    /// The part of a differentiated program that an op belongs to.
    pub enum Pass {
        Primal = "primal",
        /// The derivative, in forward mode.
        Tangent = "tangent",
        /// The derivative in reverse mode, with the slopes that are computed ahead for it.
        Backward = "backward",
    }
}

impl Location {
    pub fn new(file: impl Into<Arc<str>>, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column, pass: Pass::Primal }
    }
}

impl From<&std::panic::Location<'_>> for Location {
    fn from(caller: &std::panic::Location<'_>) -> Self {
        Self::new(caller.file(), caller.line(), caller.column())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.column > 0 { write!(f, ":{}", self.column) } else { Ok(()) }
    }
}

/// A named failure, located in the user's source where there is one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    code: Code,
    message: String,
    help: Option<String>,
    location: Option<Location>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self(Box::new(Details { code, message: message.into(), help: None, location: None }))
    }

    /// The failure of a check: each `{}` in `message` stands for the next witness.
    #[doc(hidden)]
    pub fn of_check(code: Code, message: &str, witnesses: impl Iterator<Item = i64>) -> Self {
        let fill = |message: String, witness: i64| message.replacen("{}", &witness.to_string(), 1);
        Self::new(code, witnesses.fold(message.into(), fill))
    }

    /// The error for a panic with this payload.
    pub fn of_panic(panic: &(dyn Any + Send)) -> Self {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Self::new(Code::Internal, format!("Tensure failed: {cause}"))
            .with_help("this is a fault in Tensure: please report it, with the program")
    }

    /// Adds a way out.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Locates the error, unless it already has a location: the innermost one is the most useful.
    #[must_use]
    pub fn at(mut self, location: Option<&Location>) -> Self {
        self.0.location = self.0.location.or_else(|| location.cloned());
        self
    }

    pub fn code(&self) -> Code {
        self.0.code
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code(), self.message())?;
        if let Some(location) = self.location() {
            write!(f, "\n  at {location}")?;
        }
        self.help().map_or(Ok(()), |help| write!(f, "\n  help: {help}"))
    }
}

impl std::error::Error for Error {}

/// Runs `work`, and turns a panic in it, which is a fault of ours, into an error.
pub fn contain<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|panic| Err(Error::of_panic(&*panic).into()))
}

/// Makes an [`Error`]: `error!(DType, "cannot add {a} and {b}")`.
#[macro_export]
macro_rules! error {
    ($code:ident, $($format:tt)+) => { $crate::Error::new($crate::Code::$code, format!($($format)+)) };
}

/// Returns an [`Error`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        let holds: bool = $condition;
        if !holds { return Err($crate::error!($($error)+).into()); }
    };
}
