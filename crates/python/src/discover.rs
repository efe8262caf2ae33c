//! Discovery on the caller's workers, and the arena's board. Both speak JSON text.

use std::path::PathBuf;

use pyo3::prelude::*;
use tensure_discover::arena::{self, Board, Move};
use tensure_discover::{Corpus, Discovery, Progress, Rules, Threads, Workers, to_json};
use tensure_ir::{Result, error};

use crate::failure::{Failure, Fallible};
use crate::transforms::detached;

/// The corpus, the values of its sizes, the law files, the laws taken away, and the math.
type Ground = (Vec<PathBuf>, Vec<(String, i64)>, Vec<PathBuf>, Vec<String>, String);

fn prepare((paths, sizes, files, without, math): Ground) -> Result<(Rules, Corpus)> {
    let rules = Rules { without, ..Rules::default() }.with_math(&math)?.with_files(&files)?;
    Ok((rules, Corpus::load(&paths, &sizes)?))
}

/// Workers behind `spread(tasks)`, which gives their outcomes in any order.
struct Spread {
    spread: Py<PyAny>,
    /// What it raised, to be raised again once the run has stopped.
    raised: Option<PyErr>,
}

impl Workers for Spread {
    fn map(
        &mut self,
        tasks: &mut dyn Iterator<Item = Result<String>>,
        done: &mut dyn FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        let tasks = tasks.collect::<Result<Vec<_>>>()?;
        let outcome = Python::attach(|py| -> Fallible<()> {
            for outcome in self.spread.bind(py).call1((tasks,))?.try_iter()? {
                done(&outcome?.extract::<String>()?)?;
            }
            Ok(())
        });
        outcome.map_err(|failure| match failure {
            Failure::Tensure(error) => error,
            Failure::Python(raised) => {
                self.raised = Some(raised);
                error!(Internal, "the workers raised an exception")
            }
        })
    }
}

/// The report, and the law file. Without `spread`, this process's threads do the work.
#[pyfunction]
pub fn discover(
    py: Python<'_>,
    ground: Ground,
    store: PathBuf,
    ops: usize,
    spread: Option<Py<PyAny>>,
    progress: Option<Py<PyAny>>,
) -> Fallible<(String, String)> {
    let mut spread = spread.map(|spread| Spread { spread, raised: None });
    let mut tell = |Progress { phase, done, total }: Progress| {
        let Some(progress) = &progress else { return };
        Python::attach(|py| {
            if let Err(raised) = progress.call1(py, (phase, done, total)) {
                raised.write_unraisable(py, Some(progress.bind(py)));
            }
        });
    };
    let outcome = detached(py, || {
        let ((rules, corpus), mut threads) =
            (prepare(ground)?, Threads(tensure_runtime::threads()));
        let workers = spread.as_mut().map_or(&mut threads as &mut dyn Workers, |spread| spread);
        let report =
            Discovery { rules, ops, candidates: None }.run(&corpus, &store, workers, &mut tell)?;
        Ok((to_json(&report)?, report.law_file()))
    });
    spread.and_then(|spread| spread.raised).map_or(outcome, |raised| Err(raised.into()))
}

/// Does one task of discovery, and gives its outcome.
#[pyfunction]
pub fn perform(py: Python<'_>, task: &str) -> Fallible<String> {
    detached(py, || Ok(tensure_discover::perform(task)?))
}

#[pyclass(module = "tensure._native")]
pub struct Arena(Board);

#[pymethods]
impl Arena {
    /// The most terms on the table, and the most moves that are listed.
    #[classattr]
    const LIMITS: (usize, usize) = (arena::MOST_TERMS, arena::MOST_LISTED);

    #[new]
    fn new(py: Python<'_>, ground: Ground) -> Fallible<Self> {
        detached(py, || {
            let (rules, corpus) = prepare(ground)?;
            Ok(Self(Board::new(&rules, &corpus)?))
        })
    }

    fn goals(&self) -> Vec<String> {
        self.0.goals().map(ToString::to_string).collect()
    }

    fn reset(&mut self, py: Python<'_>, goal: usize) -> Fallible<()> {
        detached(py, || Ok(self.0.reset(goal)?))
    }

    fn observe(&self) -> Fallible<String> {
        Ok(to_json(&self.0.observe())?)
    }

    fn step(&mut self, py: Python<'_>, next: &str) -> Fallible<String> {
        detached(py, || Ok(to_json(&self.0.step(&Move::read(next)?)?)?))
    }

    /// The move of the greedy player.
    fn greedy(&mut self, py: Python<'_>) -> Fallible<String> {
        detached(py, || Ok(to_json(&arena::Player::choose(&mut arena::Greedy, &mut self.0)?)?))
    }

    fn law_file(&self) -> String {
        self.0.law_file()
    }
}
