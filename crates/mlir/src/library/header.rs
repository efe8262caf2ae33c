//! The C side of a library: its header, and the function that the header declares.

use rustc_hash::FxHashSet;
use tensure_ir::{Code, DType, Kind, Program, Symbol};

use crate::print::{Failure, Module, identifier, list, quoted};

/// The codes that have a status of their own, from 1 on. The numbers are part of the ABI.
const STATUSES: [Code; 5] = [
    Code::RequiresViolated,
    Code::ShapeMismatch,
    Code::IndexOutOfRange,
    Code::Limit,
    Code::InvalidArgument,
];

/// What a parameter cannot be called in C or C++. Macros are avoided by their spelling.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char \
    class compl complex concept const const_cast consteval constexpr constinit continue decltype \
    default delete do double dynamic_cast else enum errno error explicit export extern false float \
    for friend goto if inline int linux long mutable namespace new noexcept not not_eq nullptr \
    operator or or_eq private protected public register reinterpret_cast requires restrict return \
    short signed sizeof static static_assert static_cast stderr stdin stdout struct switch template \
    tensure_error this thread_local throw true try typedef typeid typename typeof union unix \
    unsigned using virtual void volatile while xor xor_eq";

pub const OUT_OF_MEMORY: &str = "there is not enough memory for the program's temporaries";

/// The function that a library exports.
pub struct Interface<'a> {
    pub name: &'a str,
    pub program: &'a Program,
    pub sizes: &'a [Symbol],
}

fn element(dtype: DType) -> String {
    let bits = 8 * dtype.bytes();
    match (dtype, dtype.kind()) {
        (DType::F32, _) => "float".into(),
        (DType::F64, _) => "double".into(),
        (DType::I4, _) | (_, Kind::Bool | Kind::Unsigned | Kind::Float) => format!("uint{bits}_t"),
        (_, Kind::Signed) => format!("int{bits}_t"),
    }
}

fn string(text: &str) -> String {
    quoted(text, |byte| format!("\\{byte:03o}"))
}

/// Text that cannot end a comment, or start a trigraph.
fn remark(text: impl ToString) -> String {
    text.to_string().replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?")
}

impl Interface<'_> {
    /// Each parameter's C type, the name that the program gives it, and what it holds.
    fn parameters(&self) -> Vec<(String, String, String)> {
        let sizes =
            self.sizes.iter().map(|size| ("int64_t ".into(), size.to_string(), String::new()));
        let args =
            self.program.params().iter().zip(self.program.param_types()).map(|(param, ty)| {
                (format!("const {} *", element(ty.dtype)), param.name.to_string(), ty.to_string())
            });
        let results = self.program.result_types().into_iter().enumerate().map(|(at, ty)| {
            (format!("{} *", element(ty.dtype)), format!("result{at}"), ty.to_string())
        });
        sizes.chain(args).chain(results).collect()
    }

    pub fn header(&self) -> String {
        let name = self.name;
        let mut taken: FxHashSet<_> = RESERVED.split(' ').map(String::from).collect();
        let declare = |(ty, name, holds): (String, String, String)| {
            let mut name = identifier(&name);
            if name.ends_with("_t") || name.len() > 1 && !name.contains(char::is_lowercase) {
                name.push('_');
            }
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            let note = if holds.is_empty() { holds } else { format!(" /* {} */", remark(holds)) };
            format!("    {ty}{name},{note}\n")
        };
        let parameters: String = self.parameters().into_iter().map(declare).collect();
        let requires = self.program.requires().iter();
        let requires: String =
            requires.map(|it| format!("\n * Requires {}.", remark(it))).collect();
        let statuses =
            STATUSES.iter().zip(1..).map(|(code, at)| format!("    TENSURE_{code} = {at},\n"));
        let statuses: String = statuses.collect();
        format!(
            r#"/* Written by `tensure build`. The library needs only the C library. */
#ifndef TENSURE_HEADER_{name}
#define TENSURE_HEADER_{name}

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

#ifndef TENSURE_ABI_VERSION
#define TENSURE_ABI_VERSION 1

typedef enum {{
    TENSURE_OK = 0,
{statuses}    TENSURE_FAILED = 100
}} tensure_status;

typedef struct {{
    const char *code; /* such as "INDEX_OUT_OF_RANGE" */
    char message[512];
    const char *file; /* in the program's source; NULL if there is no place */
    int line, column;
}} tensure_error;
#endif

/* Each size is at least 1. Arrays are dense and row-major, and a result overlaps no other array.
 * On failure the results are unspecified, and `error` is filled in unless it is NULL.
 * Any number of threads may call at once.{requires} */
tensure_status {name}(
{parameters}    tensure_error *error);

#ifdef __cplusplus
}}
#endif

#endif
"#
        )
    }

    /// The C that follows `shim.c`. It expects the header as `library.h`, and each large constant
    /// in a file `constantN`.
    pub fn source(&self, module: &Module) -> String {
        let parameters = self.parameters().into_iter().enumerate();
        let parameters =
            parameters.map(|(at, (ty, ..))| format!("{ty}p{at}, ")).collect::<String>();
        let arrays = self.program.params().len() + self.program.results().len();
        let sizes = (0..self.sizes.len()).map(|at| format!("p{at}, ")).collect::<String>();
        let constants = || (0..module.constants.len()).map(|at| format!("constant{at}"));
        let pointers = (0..arrays).map(|at| format!("p{}", self.sizes.len() + at));
        let pointers = pointers.chain(["status".into()]).chain(constants());
        let pointers = list(pointers.map(|pointer| format!("(void *){pointer}")));
        let constants: String = constants().map(|name| format!("CONSTANT({name});\n")).collect();

        let exhausted = Failure {
            code: Code::Limit,
            message: OUT_OF_MEMORY.into(),
            witnesses: 0,
            location: None,
        };
        let failures: String = [&exhausted].into_iter().chain(&module.failures).map(row).collect();
        let (name, width, report) = (self.name, module.status_width, include_str!("report.c"));
        format!(
            r#"#include "library.h"
{report}
{constants}
static const struct failure failures[] = {{
{failures}}};

EXPORTED tensure_status {name}({parameters}tensure_error *error) {{
    int64_t status[{width}] = {{0}}, sizes[] = {{{sizes}0}};
    void *pointers[] = {{{pointers}}};
    if (guarded(sizes, pointers, NULL)) return report(failures, status, error);
    return status[0] ? report(failures + status[0], status + 1, error) : TENSURE_OK;
}}
"#
        )
    }
}

fn row(Failure { code, message, witnesses, location }: &Failure) -> String {
    let status = if STATUSES.contains(code) { code.name() } else { "FAILED" };
    let place = location.as_ref().map_or("NULL, 0, 0".into(), |place| {
        format!("{}, {}, {}", string(&place.file), place.line, place.column)
    });
    format!("    {{TENSURE_{status}, \"{code}\", {}, {place}, {witnesses}}},\n", string(message))
}
