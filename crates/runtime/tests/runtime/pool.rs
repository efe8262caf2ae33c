use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use tensure_ir::Code;
use tensure_runtime::{parallel_for, set_threads};

use crate::with_threads;

fn visits_each_index_once(count: usize) -> bool {
    let visits: Vec<_> = (0..count).map(|_| AtomicUsize::new(0)).collect();
    parallel_for(count, &|index| _ = visits[index].fetch_add(1, Relaxed));
    visits.into_iter().all(|visits| visits.into_inner() == 1)
}

#[test]
fn every_index_runs_once_at_any_thread_count() {
    for threads in [1, 2, 7, 3] {
        with_threads(threads, || assert!((0..300).all(visits_each_index_once)));
    }
}

#[test]
fn a_parked_worker_wakes_to_help() {
    // Whether another test holds the pool is a matter of turns, and this one has the turn.
    with_threads(2, || {
        for _ in 0..3 {
            let both = std::sync::Barrier::new(2);
            let ids = std::sync::Mutex::new(vec![]);
            parallel_for(2, &|_| {
                both.wait();
                ids.lock().unwrap().push(thread::current().id());
            });
            let ids = ids.into_inner().unwrap();
            assert_ne!(ids[0], ids[1]);
            thread::sleep(std::time::Duration::from_millis(5));
        }
    });
}

#[test]
fn loops_may_nest_and_come_from_many_threads() {
    let nested = || parallel_for(5, &|count| assert!(visits_each_index_once(count * 9)));
    with_threads(3, || {
        thread::scope(|scope| {
            (0..4).for_each(|_| _ = scope.spawn(|| (0..200).for_each(|_| nested())))
        });
    });
}

#[test]
fn a_panic_reaches_the_caller_and_spares_the_pool() {
    with_threads(3, || {
        for victim in [0, 63] {
            let failing = || parallel_for(64, &|index| assert_ne!(index, victim));
            assert!(std::panic::catch_unwind(failing).is_err());
            assert!(visits_each_index_once(64));
        }
    });
}

#[test]
fn an_absurd_thread_count_is_refused() {
    for count in [0, usize::MAX] {
        assert_eq!(set_threads(count).unwrap_err().code(), Code::InvalidArgument);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_forked_child_gets_workers_of_its_own() {
    with_threads(2, || {
        assert!(visits_each_index_once(100));
        // SAFETY: the child only runs one loop and exits; the alarm ends it if no worker comes.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(60);
                let both = std::sync::Barrier::new(2);
                parallel_for(2, &|_| _ = both.wait());
                libc::_exit(0);
            }
            let mut status = -1;
            assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
        }
    });
}
