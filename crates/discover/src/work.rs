//! The units of work in a run. A task is JSON text that holds all that it needs, and so is its
//! outcome, so any process of the same revision can do any task, in any order, any number of times.

use std::sync::mpsc::{channel, sync_channel};
use std::sync::{Mutex, PoisonError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tensure_ir::{Result, contain, ensure, error};
use tensure_laws::Library;

use crate::census::Subject;
use crate::gauntlet::{Candidate, judge};
use crate::propose::propose;
use crate::site::Site;
use crate::{REVISION, Rules};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Job {
    /// Gives a list of candidates.
    Propose(Subject),
    /// Gives a verdict.
    Judge { candidate: Candidate, sites: Vec<Site> },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Task {
    pub revision: String,
    /// What the store files the outcome under.
    pub question: String,
    pub rules: Rules,
    pub job: Job,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub question: String,
    pub answer: Json,
}

/// Any report, verdict or observation as text.
pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| error!(Internal, "cannot write JSON: {cause}"))
}

/// `what` names the text in errors.
pub(crate) fn from_json<T: DeserializeOwned>(text: &str, what: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| error!(BadFile, "{what} is damaged: {cause}"))
}

/// Does one task, and gives its outcome.
pub fn perform(task: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Stamp {
        revision: String,
    }
    let Stamp { revision } = from_json(task, "a task")?;
    ensure!(
        revision == REVISION,
        Unsupported,
        "the task is for revision {revision} of Tensure, and this is {REVISION}"
    );
    let Task { question, rules, job, .. } = from_json(task, "a task")?;
    let known = library(&rules)?;
    let answer = match job {
        Job::Propose(subject) => serde_json::to_value(propose(&subject, &rules, &known)?),
        Job::Judge { candidate, sites } => {
            serde_json::to_value(judge(&candidate, &sites, &rules, &known)?)
        }
    };
    let answer = answer.map_err(|cause| error!(Internal, "cannot write JSON: {cause}"))?;
    to_json(&Outcome { question, answer })
}

/// The tasks of a run all have the same rules.
fn library(rules: &Rules) -> Result<Library> {
    thread_local! {
        static LAST: std::cell::RefCell<Option<(Rules, Library)>> = const { std::cell::RefCell::new(None) };
    }
    LAST.with_borrow_mut(|last| match last {
        Some((same, library)) if same == rules => Ok(library.clone()),
        _ => Ok(last.insert((rules.clone(), rules.library()?)).1.clone()),
    })
}

/// Whatever gets tasks done.
pub trait Workers {
    /// Has [`perform`] called on each task, and hands each outcome to `done` as soon as it is there.
    fn map(
        &mut self,
        tasks: &mut dyn Iterator<Item = Result<String>>,
        done: &mut dyn FnMut(&str) -> Result<()>,
    ) -> Result<()>;
}

/// So many threads of this process. A task is drawn only when a thread is about to be free.
pub struct Threads(pub usize);

impl Workers for Threads {
    fn map(
        &mut self,
        tasks: &mut dyn Iterator<Item = Result<String>>,
        done: &mut dyn FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        let (count, (assign, queue), (report, outcomes)) =
            (self.0.max(1), sync_channel::<String>(self.0.max(1)), channel());
        let queue = &Mutex::new(queue);
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).recv();
        std::thread::scope(|scope| {
            for _ in 0..count {
                let report = report.clone();
                let work = move || {
                    while let Ok(task) = next() {
                        report.send(contain(|| perform(&task))).ok();
                    }
                };
                let thread = std::thread::Builder::new().spawn_scoped(scope, work);
                thread.map_err(|cause| error!(Limit, "a thread could not start: {cause}"))?;
            }
            // The threads end when `assign` is dropped, as it is on any way out of here.
            let (assign, mut open) = (assign, 0);
            loop {
                if open < count
                    && let Some(task) = tasks.next()
                {
                    assign.send(task?).ok();
                    open += 1;
                } else if open > 0
                    && let Ok(outcome) = outcomes.recv()
                {
                    done(&outcome?)?;
                    open -= 1;
                } else {
                    return Ok(());
                }
            }
        })
    }
}
