//! Makes memory faults visible and survivable: each trial runs in a child process, on buffers
//! that border on inaccessible pages. A crash or a hang is then a failure that can be shrunk.

use std::ops::Range;

use tensure_fuzz::Case;
use tensure_ir::{Result, Type};
use tensure_runtime::Tensor;

use crate::Verdict;

/// Far longer than any trial takes on a loaded machine.
const PATIENCE_SECONDS: u32 = 120;

/// Zeroed pages.
struct Pages {
    start: *mut u8,
    bytes: usize,
}

impl Pages {
    fn new(bytes: usize, sharing: libc::c_int) -> Self {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, sharing | libc::MAP_ANON);
        // SAFETY: a fresh anonymous mapping disturbs nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0) };
        assert_ne!(start, libc::MAP_FAILED);
        Self { start: start.cast(), bytes }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made.
        unsafe { libc::munmap(self.start.cast(), self.bytes) };
    }
}

/// Which end of a buffer touches its guard page.
#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    Start,
    End,
}

/// A buffer between two inaccessible pages.
pub struct Guarded {
    pages: Pages,
    /// Positions in `pages` of the accessible part, and of the buffer within it.
    accessible: Range<usize>,
    buffer: Range<usize>,
    filler: u8,
}

impl Guarded {
    /// Runs on read-only arguments, into results that start as garbage, each against a guard page.
    pub fn call(
        case: &Case,
        edge: Edge,
        run: impl FnOnce(&[*const u8], &[*mut u8]) -> Result<()>,
    ) -> Result<Vec<Tensor>> {
        let types = case.program.result_types();
        let args: Vec<_> = case.args.iter().map(|arg| Self::read_only(arg.bytes(), edge)).collect();
        let results: Vec<_> =
            types.iter().map(|ty| Self::garbage(ty.bytes().unwrap(), edge)).collect();
        let inputs: Vec<_> = args.iter().map(|arg| arg.start().cast_const()).collect();
        run(&inputs, &results.iter().map(Self::start).collect::<Vec<_>>())?;
        let read = |(ty, result): (&Type, &Self)| {
            Tensor::from_bytes(ty.dtype, &ty.sizes().unwrap(), result.contents())
        };
        types.iter().zip(&results).map(read).collect()
    }

    /// The filler depends on the edge, so two runs differ in any element that neither wrote.
    pub fn garbage(bytes: usize, edge: Edge) -> Self {
        // SAFETY: it only asks a question.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let accessible = page..page + bytes.next_multiple_of(page);
        let (first, filler) =
            if edge == Edge::Start { (page, 0x5a) } else { (accessible.end - bytes, 0xff) };
        let pages = Pages::new(accessible.end + page, libc::MAP_PRIVATE);
        // SAFETY: the range lies within the fresh mapping.
        unsafe { pages.start.add(page).write_bytes(filler, accessible.len()) };
        let guarded = Self { pages, accessible, buffer: first..first + bytes, filler };
        guarded.protect(0..page, libc::PROT_NONE);
        guarded.protect(guarded.accessible.end..guarded.pages.bytes, libc::PROT_NONE);
        guarded
    }

    pub fn read_only(contents: &[u8], edge: Edge) -> Self {
        let guarded = Self::garbage(contents.len(), edge);
        // SAFETY: the buffer has just been made with this size.
        unsafe { guarded.start().copy_from(contents.as_ptr(), contents.len()) };
        guarded.protect(guarded.accessible.clone(), libc::PROT_READ);
        guarded
    }

    fn protect(&self, range: Range<usize>, access: libc::c_int) {
        // SAFETY: the range is whole pages of this mapping.
        let status = unsafe {
            libc::mprotect(self.pages.start.add(range.start).cast(), range.len(), access)
        };
        assert_eq!(status, 0);
    }

    pub fn start(&self) -> *mut u8 {
        self.pages.start.wrapping_add(self.buffer.start)
    }

    /// The buffer, after making sure that nothing was written beside it.
    pub fn contents(&self) -> &[u8] {
        // SAFETY: each range lies within the accessible part.
        let part = |range: Range<usize>| unsafe {
            std::slice::from_raw_parts(self.pages.start.add(range.start), range.len())
        };
        let beside =
            [self.accessible.start..self.buffer.start, self.buffer.end..self.accessible.end];
        assert!(
            beside.into_iter().flat_map(part).all(|&byte| byte == self.filler),
            "a stray write"
        );
        part(self.buffer.clone())
    }
}

/// Runs `trial` in a child process.
pub fn isolated(trial: impl FnOnce() -> Verdict) -> Verdict {
    const MOST_BYTES: usize = 4096;
    let page = Pages::new(MOST_BYTES, libc::MAP_SHARED);
    let address = page.start.expose_provenance();
    // SAFETY: the page is mapped in the child too, and a zero stays after the report.
    let finish = move |report: String| unsafe {
        let start = std::ptr::with_exposed_provenance_mut::<u8>(address);
        start.copy_from(report.as_ptr(), report.len().min(MOST_BYTES - 1));
        libc::_exit(0)
    };
    let mut status = 0;
    // SAFETY: the child leaves by `_exit`, and the parent reads the page only after that.
    let report = unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(PATIENCE_SECONDS);
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            std::panic::set_hook(Box::new(move |panic| finish(panic.to_string())));
            finish(trial().map_or_else(|fault| fault, |share| share.to_string()));
        }
        assert!(child > 0 && libc::waitpid(child, &mut status, 0) == child);
        std::ffi::CStr::from_ptr(page.start.cast()).to_string_lossy()
    };
    if libc::WIFSIGNALED(status) {
        return Err(format!("killed by signal {}", libc::WTERMSIG(status)));
    }
    report.parse().map_err(|_| report.into_owned())
}
