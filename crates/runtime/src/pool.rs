//! The thread pool: one parallel loop at a time, with the caller as one of its threads.
//!
//! The caller never waits for a worker to arrive, only for those that have joined to leave. So a
//! parked or descheduled worker costs its help and nothing more.

use std::any::Any;
use std::cell::UnsafeCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tensure_ir::{Result, ensure};

const MOST_THREADS: usize = 1024;
/// Long enough to bridge the gap between two calls from Python.
const SPIN: Duration = Duration::from_micros(200);

/// Zero until first asked for.
static THREADS: AtomicUsize = AtomicUsize::new(0);
/// Whether [`set_threads`] has been called.
static IS_CHOSEN: AtomicBool = AtomicBool::new(false);
/// Null until first needed, and again in the child of a `fork`, which inherits no workers.
static POOL: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());

/// How many threads share a parallel loop: what [`set_threads`] set, else `TENSURE_THREADS`, else
/// the number of CPUs that the process's affinity and its cgroup's quota allow.
pub fn threads() -> usize {
    if THREADS.load(Relaxed) == 0 {
        crate::fork::watch();
        let asked = std::env::var("TENSURE_THREADS").ok().and_then(|text| text.trim().parse().ok());
        let available = || thread::available_parallelism().map_or(1, usize::from);
        let count = asked.filter(|&count| count > 0).unwrap_or_else(available);
        let _ = THREADS.compare_exchange(0, count.min(MOST_THREADS), Relaxed, Relaxed);
    }
    THREADS.load(Relaxed)
}

/// Sets how many threads share each later loop.
pub fn set_threads(count: usize) -> Result<()> {
    ensure!(
        (1..=MOST_THREADS).contains(&count),
        InvalidArgument,
        "cannot run on {count} threads: give a number from 1 to {MOST_THREADS}"
    );
    IS_CHOSEN.store(true, Relaxed);
    THREADS.store(count, Relaxed);
    Ok(())
}

/// Calls `task` once for each index below `count`, and returns when all are done.
///
/// Each thread works through its own contiguous share before it steals, so repeated loops of one
/// size find their data in the same core's cache. While the pool serves another loop, nested or
/// concurrent, this one runs on the calling thread alone.
pub fn parallel_for(count: usize, task: &(dyn Fn(usize) + Sync)) {
    let team = threads().min(count);
    if team > 1 && u32::try_from(count).is_ok() {
        let pool = Pool::get();
        if !pool.taken.swap(true, Acquire) {
            // SAFETY: this thread has just taken the pool.
            let failure = unsafe { pool.lead(count, team, task) };
            pool.taken.store(false, Release);
            return failure.map_or((), |payload| panic::resume_unwind(payload));
        }
    }
    (0..count).for_each(task);
}

/// The low bits of the gate count the workers inside; then come this flag and the loop's number.
const OPEN: u64 = 1 << 16;
const NEXT_LOOP: u64 = OPEN << 1;

type Panic = Box<dyn Any + Send>;

struct Pool {
    current: Current,
    taken: AtomicBool,
    /// Seat 0 is the caller's.
    seats: Box<[Seat]>,
    failure: Mutex<Option<Panic>>,
}

/// All that a spinning worker reads, in one cache line.
#[repr(align(128))]
struct Current {
    gate: AtomicU64,
    team: AtomicUsize,
    task: UnsafeCell<*const (dyn Fn(usize) + Sync)>,
}

// SAFETY: only the thread that took the pool writes `task`, while the gate is shut and empty, and
// workers read it only from inside the gate.
unsafe impl Sync for Current {}

#[derive(Default)]
#[repr(align(128))]
struct Seat {
    /// The unclaimed indices of this seat's share: the end in the high half, the start in the low.
    share: AtomicU64,
    parked: AtomicBool,
    /// `None` if the system refused the thread; the others then steal its share.
    worker: OnceLock<Option<Thread>>,
}

impl Seat {
    /// The owner claims from the front and thieves from the back, so that each stays contiguous.
    fn claim(&self, own: bool) -> Option<usize> {
        let bounds = |share: u64| (share & u64::from(u32::MAX), share >> 32);
        let shrink = |share| {
            let (start, end) = bounds(share);
            (start < end).then(|| if own { share + 1 } else { share - (1 << 32) })
        };
        let (start, end) = bounds(self.share.fetch_update(Relaxed, Relaxed, shrink).ok()?);
        Some(if own { start } else { end - 1 } as usize)
    }
}

impl Pool {
    fn get() -> &'static Pool {
        if POOL.load(Acquire).is_null() {
            crate::fork::watch();
            let pool = Box::into_raw(Box::new(Pool {
                current: Current {
                    gate: AtomicU64::new(0),
                    team: AtomicUsize::new(0),
                    task: UnsafeCell::new(&|_| ()),
                },
                taken: AtomicBool::new(false),
                seats: (0..MOST_THREADS).map(|_| Seat::default()).collect(),
                failure: Mutex::new(None),
            }));
            if POOL.compare_exchange(std::ptr::null_mut(), pool, AcqRel, Acquire).is_err() {
                // SAFETY: another thread's pool won, so this one was never shared.
                drop(unsafe { Box::from_raw(pool) });
            }
        }
        // SAFETY: a published pool is never freed.
        unsafe { &*POOL.load(Acquire) }
    }

    /// Runs one loop to its end, and hands back the panic of a task, if any.
    ///
    /// # Safety
    /// The calling thread has set `taken`.
    unsafe fn lead(
        &'static self,
        count: usize,
        team: usize,
        task: &(dyn Fn(usize) + Sync),
    ) -> Option<Panic> {
        let Current { gate, .. } = &self.current;
        for (position, seat) in self.seats[..team].iter().enumerate() {
            let bound = |position: usize| count as u64 * position as u64 / team as u64;
            seat.share.store(bound(position + 1) << 32 | bound(position), Relaxed);
        }
        // SAFETY: the gate is shut and empty, so no worker reads the cell. The lifetime is erased,
        // but the gate is shut and empty again before this function returns.
        unsafe {
            type Task<'a> = &'a (dyn Fn(usize) + Sync);
            *self.current.task.get() = std::mem::transmute::<Task<'_>, Task<'static>>(task);
        }
        self.current.team.store(team, Relaxed);
        gate.fetch_add(NEXT_LOOP | OPEN, SeqCst);
        for (position, seat) in self.seats[..team].iter().enumerate().skip(1) {
            let worker = seat.worker.get_or_init(|| self.spawn(position));
            if seat.parked.load(SeqCst) && seat.parked.swap(false, SeqCst) {
                worker.iter().for_each(Thread::unpark);
            }
        }
        self.work(0, team, task);

        let mut inside = gate.fetch_sub(OPEN, AcqRel) % OPEN;
        let mut spins = 0_u64;
        while inside != 0 {
            spins += 1;
            // The worker may be waiting for this very core.
            if spins < 1024 {
                std::hint::spin_loop()
            } else {
                thread::yield_now()
            }
            inside = gate.load(Acquire) % OPEN;
        }
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn spawn(&'static self, position: usize) -> Option<Thread> {
        let builder = thread::Builder::new().name(format!("tensure-{position}"));
        builder.spawn(move || self.serve(position)).ok().map(|handle| handle.thread().clone())
    }

    fn work(&self, position: usize, team: usize, task: &(dyn Fn(usize) + Sync)) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            for owner in (position..team).chain(0..position) {
                while let Some(index) = self.seats[owner].claim(owner == position) {
                    task(index);
                }
            }
        }));
        if let Err(payload) = outcome {
            *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(payload);
        }
    }

    fn serve(&self, position: usize) {
        let Current { gate, team, task } = &self.current;
        let mut served = 0;
        loop {
            served = self.await_loop(position, served);
            let enter = |state| (state & OPEN != 0).then_some(state + 1);
            if let Ok(state) = gate.fetch_update(Acquire, Relaxed, enter) {
                served = state / NEXT_LOOP;
                let team = team.load(Relaxed);
                if position < team {
                    // SAFETY: the leader keeps the task alive until this worker leaves the gate.
                    self.work(position, team, unsafe { &**task.get() });
                }
                gate.fetch_sub(1, Release);
            }
        }
    }

    /// Waits for a loop after number `served` that has a seat for this worker; gives its number.
    fn await_loop(&self, position: usize, served: u64) -> u64 {
        let (seat, Current { gate, team, .. }) = (&self.seats[position], &self.current);
        let next = || {
            let number = gate.load(SeqCst) / NEXT_LOOP;
            (number != served && position < team.load(Relaxed)).then_some(number)
        };
        loop {
            let since = Instant::now();
            while since.elapsed() < SPIN {
                for _ in 0..256 {
                    match next() {
                        Some(number) => return number,
                        None => std::hint::spin_loop(),
                    }
                }
                // With more threads than cores, a spinner must not starve those that work.
                thread::yield_now();
            }
            // The leader opens the gate and then reads `parked`; this does the reverse, so at
            // least one of the two sees the other.
            seat.parked.store(true, SeqCst);
            if next().is_none() {
                thread::park();
            }
            seat.parked.store(false, SeqCst);
        }
    }
}

/// For the child of a `fork`: it has no workers, and may be given other CPUs than its parent.
#[cfg(unix)]
pub(crate) fn forget() {
    POOL.store(std::ptr::null_mut(), Release);
    if !IS_CHOSEN.load(Relaxed) {
        THREADS.store(0, Relaxed);
    }
}
