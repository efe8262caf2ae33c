//! The evidence store: one SQLite file of answers, keyed by corpus × laws × revision.
//!
//! Each answer is committed as it arrives and is never changed, so a run that is killed loses only
//! the tasks in hand, and any number of runs can share a file. A file that is not a store of this
//! version is never opened as a database.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension, TransactionBehavior};
use tensure_ir::{Error, Result, error};

/// SQLite's `application_id` and `user_version`.
const APPLICATION: i32 = i32::from_be_bytes(*b"Tnsr");
const VERSION: i32 = 1;
/// How long another run may keep the file locked.
const PATIENCE: Duration = Duration::from_secs(120);

const SCHEMA: &str = "
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY,
        corpus TEXT NOT NULL,
        laws TEXT NOT NULL,
        revision TEXT NOT NULL,
        UNIQUE (corpus, laws, revision)
    ) STRICT;
    CREATE TABLE evidence (
        run INTEGER NOT NULL REFERENCES runs,
        question TEXT NOT NULL,
        answer TEXT NOT NULL,
        UNIQUE (run, question)
    ) STRICT;";

/// The evidence for one corpus, one library and one revision.
pub(crate) struct Store {
    connection: Connection,
    path: PathBuf,
    run: i64,
}

/// Closing any descriptor of a file drops all of a process's locks on it. So no thread may read a
/// header while another is inside a transaction.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn failure(path: &Path, cause: impl std::fmt::Display) -> Error {
    error!(BadFile, "cannot use the evidence store {}: {cause}", path.display())
}

/// Refuses what is not a store that this release reads.
fn identify(path: &Path, application: i32, version: i32) -> Result<()> {
    let name = path.display();
    if application != APPLICATION || version < 1 {
        let error = error!(BadFile, "{name} is not an evidence store, and is left as it is");
        return Err(error.with_help("name a store that `tensure discover` made, or a new file"));
    } else if version > VERSION {
        let error = error!(
            Unsupported,
            "the evidence store {name} has version {version}, not {VERSION}, and is left as it is"
        );
        return Err(error.with_help("it needs a later release of Tensure; or name a new file"));
    }
    Ok(())
}

impl Store {
    /// Refuses a file that is there and is no store of this version, by its header alone.
    pub fn admits(path: &Path) -> Result<()> {
        let (_turn, mut header) = (turn(), vec![]);
        match std::fs::metadata(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
            Ok(found) if !found.is_file() => return Err(failure(path, "it is not a plain file")),
            _ => {}
        }
        let read = File::open(path).and_then(|file| file.take(100).read_to_end(&mut header));
        read.map_err(|cause| failure(path, cause))?;
        let is_database = header.starts_with(b"SQLite format 3\0");
        let word =
            |at: usize| header.get(at..).and_then(<[u8]>::first_chunk).filter(|_| is_database);
        let [version, application] =
            [60, 68].map(|at| word(at).map_or(0, |word| i32::from_be_bytes(*word)));
        if header.is_empty() { Ok(()) } else { identify(path, application, version) }
    }

    /// Makes the file if there is none, or if it is empty.
    pub fn open(path: &Path, [corpus, laws, revision]: [&str; 3]) -> Result<Self> {
        Self::admits(path)?;
        let (_turn, fail) = (turn(), |cause| failure(path, cause));
        // A path is never a URI, nor `:memory:`.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        let mut connection =
            Connection::open_with_flags(Path::new(".").join(path), flags).map_err(fail)?;
        connection.busy_timeout(PATIENCE).map_err(fail)?;
        connection.pragma_update(None, "synchronous", "NORMAL").map_err(fail)?;

        let setup =
            connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(fail)?;
        let pragma =
            |name| setup.pragma_query_value(None, name, |row| row.get::<_, i32>(0)).map_err(fail);
        if pragma("schema_version")? == 0 {
            let marks =
                format!("PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION};");
            setup.execute_batch(&(marks + SCHEMA)).map_err(fail)?;
        }
        identify(path, pragma("application_id")?, pragma("user_version")?)?;
        let key = (corpus, laws, revision);
        setup
            .execute("INSERT OR IGNORE INTO runs (corpus, laws, revision) VALUES (?, ?, ?)", key)
            .map_err(fail)?;
        let find = "SELECT id FROM runs WHERE corpus = ? AND laws = ? AND revision = ?";
        let run = setup.query_row(find, key, |row| row.get(0)).map_err(fail)?;
        setup.commit().map_err(fail)?;
        Ok(Self { connection, path: path.into(), run })
    }

    /// What errors call it.
    pub fn name(&self) -> String {
        format!("the evidence store {}", self.path.display())
    }

    pub fn answer(&self, question: &str) -> Result<Option<String>> {
        let (_turn, find) = (turn(), "SELECT answer FROM evidence WHERE run = ? AND question = ?");
        let found = (self.connection.prepare_cached(find))
            .and_then(|mut query| query.query_row((self.run, question), |row| row.get(0)));
        found.optional().map_err(|cause| failure(&self.path, cause))
    }

    /// The first answer stands.
    pub fn record(&self, question: &str, answer: &str) -> Result<()> {
        let (_turn, insert) = (turn(), "INSERT OR IGNORE INTO evidence VALUES (?, ?, ?)");
        let done = self.connection.execute(insert, (self.run, question, answer));
        done.map(drop).map_err(|cause| failure(&self.path, cause))
    }
}
