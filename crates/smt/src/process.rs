//! A child process that is spoken to with a deadline, and killed when dropped.
//!
//! One thread writes to it and one reads from it, so that neither a full pipe nor a silent child
//! can block the caller.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Instant;

/// No reply to a question of ours is longer.
const MAX_REPLY: usize = 1 << 20;

pub(crate) struct Process {
    child: Child,
    input: Sender<String>,
    lines: Receiver<String>,
}

impl Process {
    pub fn start(program: &Path, args: &[&str]) -> io::Result<Self> {
        let mut command = Command::new(program);
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, texts) = mpsc::channel::<String>();
        let (output, lines) = mpsc::sync_channel(16);
        let process = Self { child, input, lines };

        let (mut stdin, stdout) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        thread::Builder::new()
            .spawn(move || texts.iter().try_for_each(|text| stdin.write_all(text.as_bytes())))?;
        thread::Builder::new().spawn(move || {
            let mut stdout = BufReader::new(stdout);
            loop {
                let mut line = vec![];
                let count = stdout.by_ref().take(MAX_REPLY as u64).read_until(b'\n', &mut line);
                let line = String::from_utf8_lossy(&line).into_owned();
                if !matches!(count, Ok(1..)) || output.send(line).is_err() {
                    return;
                }
            }
        })?;
        Ok(process)
    }

    pub fn send(&self, text: String) {
        // If the writer has gone, so has the child, and the next request reports that.
        self.input.send(text).ok();
    }

    /// Sends `text`, and reads lines until their parentheses balance.
    pub fn request(&mut self, text: String, deadline: Instant) -> Result<String, String> {
        const HUNG: &str = "Z3 stopped answering and was killed";
        self.send(text);
        let (mut reply, mut open) = (String::new(), 0);
        while (reply.trim().is_empty() || open > 0) && reply.len() < MAX_REPLY {
            let left = deadline.checked_duration_since(Instant::now()).ok_or(HUNG)?;
            let line = self.lines.recv_timeout(left).map_err(|error| match error {
                RecvTimeoutError::Timeout => HUNG,
                RecvTimeoutError::Disconnected => "Z3 died before it answered",
            })?;
            open += line.matches('(').count() as isize - line.matches(')').count() as isize;
            reply += &line;
        }
        Ok(reply)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if the child is gone already.
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
