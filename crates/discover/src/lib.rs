//! Measures the law library, and grows it from a corpus of programs.

pub mod arena;
mod census;
pub mod coherence;
mod corpus;
pub mod derive;
mod discovery;
pub mod egglog;
mod gauntlet;
pub mod mint;
mod pattern;
mod propose;
mod report;
mod rules;
mod site;
mod store;
mod terrain;
mod vary;
mod work;

pub use corpus::{Corpus, Member};
pub use discovery::{Discovery, Progress};
pub use gauntlet::{Argument, Candidate, Fall, Gain, Gauntlet, Stage, Verdict, Witness};
pub use pattern::Pattern;
pub use report::{Effect, Frequency, Report};
pub use rules::Rules;
pub use work::{Threads, Workers, perform, to_json};

/// The release, and a digest of the sources that evidence depends on.
pub const REVISION: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("TENSURE_SOURCES"));
