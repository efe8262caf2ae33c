//! The `tensure` binary, run as a user runs it, in a folder of its own and with no Z3 on `PATH`.

mod arrays;
mod coherence;
mod commands;
mod literals;
mod optimizer;
mod tables;

use std::fs;
use std::process::Command;

use tempfile::TempDir;

struct Folder(TempDir);

#[derive(Debug)]
struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    /// A folder that holds `program` as `p.tsr`.
    fn with(program: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("p.tsr", program);
        folder
    }

    /// A folder whose program returns its one input, `x`, of type `(ty)`.
    fn echo(ty: &str) -> Self {
        Self::with(&format!("(def main ((x ({ty}))) x)"))
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// Runs `tensure` with the words of `line`.
    fn tensure(&self, line: &str) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tensure"));
        let output = command
            .args(line.split_whitespace())
            .current_dir(&self.0)
            .env("PATH", "")
            .output()
            .unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code().unwrap(), stdout, stderr }
    }

    /// Runs `p.tsr` on the interpreter, for JSON.
    fn run(&self, inputs: &str) -> Outcome {
        self.tensure(&format!("run p.tsr --json --backend reference {inputs}"))
    }
}

impl Outcome {
    #[track_caller]
    fn prints(&self, text: &str) {
        assert_eq!((self.status, self.stdout.trim_end(), self.stderr.as_str()), (0, text, ""));
    }

    #[track_caller]
    fn fails(&self, code: &str, cause: &str) {
        let is_named = self.stderr.starts_with(code) && self.stderr.contains(cause);
        assert!(self.status == 1 && self.stdout.is_empty() && is_named, "{cause}: {self:?}");
    }
}
