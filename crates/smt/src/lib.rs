//! A [`Prover`] that asks Z3, as a child process that speaks SMT-LIB.
//!
//! The process starts at the first question and ends with the [`Z3`] value. Whatever it does, a
//! question returns in bounded time: a solver that hangs, dies or talks nonsense is killed, and
//! every later answer is [`Verdict::Unknown`], with the reason.

mod process;
mod query;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use process::Process;
use query::Query;
use tensure_ir::{Condition, Prover, Verdict};

/// How long Z3 may think about one question.
const TIMEOUT: Duration = Duration::from_secs(2);
/// How much longer it may take to start, and to say that it gave up.
const GRACE: Duration = Duration::from_secs(1);

static FALLBACK: OnceLock<PathBuf> = OnceLock::new();

/// Names the solver to use where `PATH` has no `z3`. The first call wins.
pub fn set_fallback(path: impl Into<PathBuf>) {
    FALLBACK.get_or_init(|| path.into());
}

/// One session with the solver.
pub struct Z3 {
    candidates: Vec<PathBuf>,
    /// `None` before the first question; the reason, once the solver is lost.
    process: Option<Result<Process, String>>,
}

impl Default for Z3 {
    fn default() -> Self {
        Self::new()
    }
}

impl Z3 {
    /// Uses the `z3` on `PATH`, or else the fallback.
    pub fn new() -> Self {
        let candidates = ["z3".into()].into_iter().chain(FALLBACK.get().cloned());
        Self { candidates: candidates.collect(), process: None }
    }

    /// Uses the solver at `path`.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { candidates: vec![path.into()], process: None }
    }
}

fn start(candidates: &[PathBuf]) -> Result<Process, String> {
    let timeout = format!("-t:{}", TIMEOUT.as_millis());
    let mut reason = "Z3 is not on PATH (install it with `pip install z3-solver`)".into();
    for path in candidates {
        match Process::start(path, &["-in", "-smt2", &timeout]) {
            Ok(process) => return Ok(process),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => reason = format!("{} did not start: {error}", path.display()),
        }
    }
    Err(reason)
}

fn ask(process: &mut Process, query: &Query) -> Result<Verdict, String> {
    let deadline = Instant::now() + TIMEOUT + GRACE;
    let nonsense = |reply: &str| {
        format!("Z3 replied {:?} and was killed", reply.chars().take(80).collect::<String>())
    };
    // Each question has a scope of its own. Older versions are also much quicker inside one.
    let reply = process.request(format!("(push)\n{}(check-sat)\n", query.script()), deadline)?;
    let verdict = match reply.trim() {
        "unsat" => Verdict::Proved,
        "unknown" | "timeout" => {
            Verdict::Unknown(format!("Z3 gave no answer in {} s", TIMEOUT.as_secs()))
        }
        "sat" => match query.value_request() {
            None => Verdict::Refuted(Default::default()),
            Some(request) => {
                let reply = process.request(request, deadline)?;
                query.read_values(&reply).ok_or_else(|| nonsense(&reply))?
            }
        },
        other => return Err(nonsense(other)),
    };
    process.send("(pop)\n".into());
    Ok(verdict)
}

impl Prover for Z3 {
    fn decide(&mut self, assumptions: &[Condition], claim: &Condition) -> Verdict {
        if claim.overflowed() || assumptions.iter().any(Condition::overflowed) {
            return Verdict::Unknown("a size is too large".into());
        }
        let session = self.process.get_or_insert_with(|| start(&self.candidates));
        let outcome = match session {
            Ok(process) => ask(process, &Query::new(assumptions, claim)),
            Err(reason) => Err(reason.clone()),
        };
        outcome.unwrap_or_else(|reason| {
            *session = Err(reason.clone());
            Verdict::Unknown(reason)
        })
    }
}
