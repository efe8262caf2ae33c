//! Finds the outside tools and runs them. Nothing is remembered, so a tool that is installed while
//! the process runs is found.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::TempDir;
use tensure_ir::{Error, Result, error};
use tensure_runtime::interrupt;

/// The version of MLIR that is tested, and so is preferred where several are installed.
const MLIR_VERSION: u32 = 19;
/// How much of a tool's complaint goes into an error.
const COMPLAINT_BYTES: usize = 2000;
const BRIEFEST_NAP: Duration = Duration::from_micros(200);
const LONGEST_NAP: Duration = Duration::from_millis(20);

static PYTHON_FOLDERS: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Names the folders that Python imports from, to look for IREE in. The first call wins.
pub fn add_python_folders(folders: Vec<PathBuf>) {
    PYTHON_FOLDERS.get_or_init(|| folders);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    MlirOpt,
    MlirTranslate,
    Opt,
    Llc,
    Cc,
    IreeCompile,
    IreeRun,
}

fn setting(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn within(folder: &Path, name: impl AsRef<Path>) -> Option<PathBuf> {
    let mut path = folder.join(name).into_os_string();
    path.push(env::consts::EXE_SUFFIX);
    Some(PathBuf::from(path)).filter(|path| path.is_file())
}

fn on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).filter(|it| it.is_absolute()).find_map(|it| within(&it, &name))
}

impl Tool {
    fn name(self) -> &'static str {
        match self {
            Self::MlirOpt => "mlir-opt",
            Self::MlirTranslate => "mlir-translate",
            Self::Opt => "opt",
            Self::Llc => "llc",
            Self::Cc => "cc",
            Self::IreeCompile => "iree-compile",
            Self::IreeRun => "iree-run-module",
        }
    }

    /// The variable that overrides the search, and what to install.
    fn source(self) -> (&'static str, String) {
        match self {
            Self::MlirOpt | Self::MlirTranslate | Self::Opt | Self::Llc => (
                "TENSURE_MLIR_BIN",
                format!(
                    "install MLIR and LLVM {MLIR_VERSION} (`apt install mlir-{MLIR_VERSION}-tools \
                     llvm-{MLIR_VERSION}`), or set TENSURE_MLIR_BIN to the folder of their tools"
                ),
            ),
            Self::Cc => ("CC", "install a C compiler (`apt install gcc`), or set CC".into()),
            Self::IreeCompile | Self::IreeRun => (
                "TENSURE_IREE_BIN",
                "install IREE (`pip install iree-base-compiler iree-base-runtime`), or set \
                 TENSURE_IREE_BIN to the folder of its tools"
                    .into(),
            ),
        }
    }

    pub fn find(self) -> Result<PathBuf> {
        let (name, (variable, help)) = (self.name(), self.source());
        let chosen = setting(variable);
        let found = match (self, &chosen) {
            (Self::Cc, Some(cc)) => on_path(cc).or_else(|| within(Path::new("."), cc)),
            (Self::Cc, None) => ["cc", "gcc", "clang"].into_iter().find_map(on_path),
            (_, Some(folder)) => within(folder, name),
            (Self::IreeCompile, None) => iree(name, "iree/compiler/_mlir_libs"),
            (Self::IreeRun, None) => iree(name, "iree/_runtime_libs"),
            (Self::MlirOpt | Self::MlirTranslate | Self::Opt | Self::Llc, None) => llvm(name),
        };
        // The tools run in a folder of their own.
        found.and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
            let place =
                chosen.map_or("on PATH".into(), |it| format!("at {variable}={}", it.display()));
            error!(Unsupported, "the tool {name} was not found {place}").with_help(help)
        })
    }
}

/// All four tools must be of one version, so the others are looked for beside `mlir-opt`.
fn llvm(name: &str) -> Option<PathBuf> {
    let later = (MLIR_VERSION + 1..MLIR_VERSION + 12).map(|version| format!("-{version}"));
    let mut suffixes = [format!("-{MLIR_VERSION}"), String::new()].into_iter().chain(later);
    suffixes.find_map(|suffix| {
        let first = on_path(format!("mlir-opt{suffix}"))?.canonicalize().ok()?;
        within(first.parent()?, name).or_else(|| on_path(format!("{name}{suffix}")))
    })
}

/// What a wheel puts on `PATH` is a script that starts Python at each call, so the program that it
/// wraps, in the folder `package`, is preferred.
fn iree(name: &str, package: &str) -> Option<PathBuf> {
    let installed = |folder: &Path| within(&folder.join(package), name);
    let Some(script) = on_path(name) else {
        return PYTHON_FOLDERS.get()?.iter().find_map(|folder| installed(folder));
    };
    let libraries = script.parent().and_then(|scripts| scripts.join("../lib").read_dir().ok());
    let mut pythons = libraries.into_iter().flatten().flatten();
    pythons.find_map(|python| installed(&python.path().join("site-packages"))).or(Some(script))
}

/// A private folder in which tools run, removed when it is dropped.
pub struct Workshop(TempDir);

fn no_room(cause: std::io::Error) -> Error {
    error!(BadFile, "cannot use a temporary file in {}: {cause}", env::temp_dir().display())
        .with_help("set TMPDIR to a folder that has room")
}

impl Workshop {
    pub fn new() -> Result<Self> {
        tempfile::Builder::new().prefix("tensure-").tempdir().map(Self).map_err(no_room)
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        std::fs::write(self.path(file), contents).map_err(no_room)
    }

    pub fn read(&self, file: &str) -> Result<Vec<u8>> {
        std::fs::read(self.path(file)).map_err(no_room)
    }

    /// Gives what the tool printed. If it fails, the error has the start of its complaint.
    pub fn run(&self, tool: Tool, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
        let (path, (_, help)) = (tool.find()?, tool.source());
        let mut command = Command::new(&path);
        // A crash would otherwise spend seconds on symbols for a backtrace.
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let log = |file| File::create(self.path(file)).map_err(no_room);
        command.args(args).current_dir(&self.0).stdin(Stdio::null());
        let child = command.stdout(log("stdout")?).stderr(log("stderr")?).spawn();
        let status = wait(child.map_err(|cause| {
            error!(Unsupported, "cannot start {}: {cause}", path.display()).with_help(help)
        })?)?;
        if status.success() {
            return Ok(String::from_utf8_lossy(&self.read("stdout")?).into_owned());
        }
        let complaint = self.read("stderr")?;
        let complaint = String::from_utf8_lossy(&complaint[..complaint.len().min(COMPLAINT_BYTES)]);
        Err(error!(Unsupported, "{} failed ({status}): {}", tool.name(), complaint.trim()))
    }
}

/// Ends the child if the host is interrupted meanwhile.
fn wait(mut child: Child) -> Result<ExitStatus> {
    let start = Instant::now();
    loop {
        // First, since the same Ctrl-C may have ended the child.
        let finished = interrupt::poll().and_then(|()| {
            child.try_wait().map_err(|cause| error!(Internal, "cannot wait for a tool: {cause}"))
        });
        match finished {
            Ok(Some(status)) => return Ok(status),
            Ok(None) => thread::sleep((start.elapsed() / 32).clamp(BRIEFEST_NAP, LONGEST_NAP)),
            Err(error) => {
                child.kill().and_then(|()| child.wait()).ok();
                return Err(error);
            }
        }
    }
}

/// Whether a test may go on, given the outcome of looking for what it needs.
///
/// # Panics
/// If that is missing, and `TENSURE_REQUIRE_TOOLS` is set.
#[doc(hidden)]
pub fn is_testable(search: Result<()>) -> bool {
    let Err(error) = search else { return true };
    assert!(
        setting("TENSURE_REQUIRE_TOOLS").is_none(),
        "TENSURE_REQUIRE_TOOLS is set, but {error}"
    );
    eprintln!("skipped: {error}");
    false
}
