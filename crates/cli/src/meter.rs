//! Progress on standard error: a bar on a terminal, and elsewhere a line now and then.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use tensure_discover::Progress;

/// Where no terminal shows a bar, a line is written this often.
const PERIOD: Duration = Duration::from_secs(2);

pub(crate) struct Meter {
    bar: ProgressBar,
    last_line: Option<Instant>,
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Meter {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg:26} {wide_bar} {pos}/{len} {elapsed}");
        let bar =
            ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let last_line = (bar.is_hidden() || !io::stderr().is_terminal()).then(Instant::now);
        Self { bar, last_line }
    }

    pub fn show(&mut self, Progress { phase, done, total }: Progress) {
        match &mut self.last_line {
            Some(last) if last.elapsed() >= PERIOD => {
                *last = Instant::now();
                writeln!(io::stderr(), "{phase}: {done}/{total}").ok();
            }
            Some(_) => {}
            None => {
                self.bar.set_message(phase.to_owned());
                self.bar.set_length(total as u64);
                self.bar.set_position(done as u64);
            }
        }
    }
}
