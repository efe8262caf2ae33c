//! Lets the host stop long work. Whatever runs for long polls now and then, and a poll asks the
//! host only if this thread has not done so lately.
//!
//! No signal handler is installed, so it does not matter which ones the host has, or when it
//! replaces them. Work goes on where it was unless the host says to stop.

use std::cell::Cell;
use std::sync::OnceLock;

use tensure_ir::Result;

/// The milliseconds between two questions to the host.
const PERIOD: u64 = 50;

static HOST: OnceLock<fn() -> Result<()>> = OnceLock::new();

thread_local! {
    static DUE: Cell<u64> = const { Cell::new(0) };
}

/// Has polls on any thread call `host`, whose error stops the work. Only the first host counts.
pub fn set_host(host: fn() -> Result<()>) {
    HOST.get_or_init(|| host);
}

/// Fails if the host wants the work stopped. It takes a few nanoseconds, and no system call.
#[inline]
pub fn poll() -> Result<()> {
    match HOST.get() {
        Some(host) if milliseconds() >= DUE.get() => host().map(|()| {
            DUE.set(milliseconds() + PERIOD);
        }),
        _ => Ok(()),
    }
}

/// The time at the scheduler's last tick, which the kernel keeps in the process's own memory.
#[cfg(target_os = "linux")]
fn milliseconds() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `now`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &mut now) };
    now.tv_sec as u64 * 1000 + now.tv_nsec as u64 / 1_000_000
}

#[cfg(not(target_os = "linux"))]
fn milliseconds() -> u64 {
    use std::time::Instant;
    static START: tensure_ir::Lazy<Instant> = tensure_ir::Lazy::new(Instant::now);
    START.elapsed().as_millis() as u64
}
