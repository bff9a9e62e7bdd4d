//! Where work is done without the GIL. The calling thread stays free to hear Ctrl-C, and to pass on notes and progress.

use std::cell::Cell;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use triskele::job::{Kind, Observer, Pace, Result, Signal};

use crate::convert::{RunError, argument, raised};

/// How often the calling thread looks for Ctrl-C and for progress.
const POLL: Duration = Duration::from_millis(50);

struct Threads {
    /// The number that was asked for, or 0 for one on each core.
    count: usize,
    /// The pool, and the process that started it.
    pool: Option<(u32, Arc<ThreadPool>)>,
}

static THREADS: Mutex<Threads> = Mutex::new(Threads { count: 0, pool: None });

fn pool() -> PyResult<Arc<ThreadPool>> {
    let (mut threads, process) = (THREADS.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    // A fork inherits the pool but not its threads, so it can neither use nor end it.
    std::mem::forget(threads.pool.take_if(|(owner, _)| *owner != process));
    let count = NonZero::new(threads.count).or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    match &threads.pool {
        Some((_, pool)) if pool.current_num_threads() == count => Ok(pool.clone()),
        _ => {
            let pool = ThreadPoolBuilder::new().num_threads(count).stack_size(16 << 20).build();
            let pool = Arc::new(pool.map_err(|cause| RunError::new_err(format!("cannot start threads: {cause}")))?);
            (threads.count, threads.pool) = (count, Some((process, pool.clone())));
            Ok(pool)
        }
    }
}

#[pyfunction]
pub fn set_threads(count: Option<i64>) -> PyResult<()> {
    let check = |count: i64| usize::try_from(count).ok().filter(|&count| count > 0).ok_or("expected 1 or more");
    THREADS.lock().unwrap_or_else(PoisonError::into_inner).count = argument("count", count.map_or(Ok(0), check))?;
    Ok(())
}

/// Unwinds work that Ctrl-C has ended.
struct Abandoned;

/// What the work and the calling thread share.
#[derive(Default)]
struct Shared {
    /// The exceptions that the calling thread has met, which are usually Ctrl-C's.
    interruptions: AtomicUsize,
    progress: Mutex<Option<(f64, String)>>,
}

/// The observer of work on the pool.
pub struct Watcher<'a> {
    shared: &'a Shared,
    notes: Sender<String>,
    pace: Pace,
    /// Whether the work has shown that it can stop at a checkpoint.
    can_stop: Cell<bool>,
}

impl Watcher<'_> {
    /// Leaves the work after Ctrl-C. Work that can stop at a checkpoint gets the chance to, until a second one.
    pub fn leave_if_interrupted(&self) {
        if self.shared.interruptions.load(Ordering::Relaxed) > usize::from(self.can_stop.get()) {
            resume_unwind(Box::new(Abandoned));
        }
    }
}

impl Observer for Watcher<'_> {
    fn note(&self, text: &str) {
        _ = self.notes.send(text.into());
    }

    fn progress(&self, done: f64, status: &str) {
        self.leave_if_interrupted();
        *self.shared.progress.lock().unwrap_or_else(PoisonError::into_inner) = Some((done, status.into()));
    }

    fn pace(&self) -> Pace {
        self.pace
    }

    fn signal(&self) -> Option<Signal> {
        self.can_stop.set(true);
        (self.shared.interruptions.load(Ordering::Relaxed) > 0).then_some(Signal::Stop)
    }
}

fn log(py: Python, note: &str) -> PyResult<()> {
    py.import("logging")?.call_method1("getLogger", ("triskele",))?.call_method1("warning", ("%s", note)).map(drop)
}

/// Does `work` on the pool of threads, with checkpoints at a `pace`, and calls `on_progress` with what it reports.
pub fn watched<T: Send>(
    py: Python,
    pace: Pace,
    on_progress: Option<Py<PyAny>>,
    work: impl FnOnce(&Watcher) -> Result<T> + Send,
) -> PyResult<T> {
    let (pool, shared, (notes, heard)) = (pool()?, &Shared::default(), mpsc::channel());
    let (mut outcome, mut exception) = (None, None);
    let attend = |py: Python, note: Option<String>| -> PyResult<()> {
        note.map_or(Ok(()), |note| log(py, &note))?;
        let progress = shared.progress.lock().unwrap_or_else(PoisonError::into_inner).take();
        on_progress.as_ref().zip(progress).map(|(function, progress)| function.call1(py, progress)).transpose()?;
        py.check_signals()
    };
    let (place, first_exception) = (&mut outcome, &mut exception);
    py.detach(move || {
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| {
                let watcher = Watcher { shared, notes, pace, can_stop: Cell::new(false) };
                *place = Some(catch_unwind(AssertUnwindSafe(|| work(&watcher))));
            });
            while let news @ (Ok(_) | Err(RecvTimeoutError::Timeout)) = heard.recv_timeout(POLL) {
                if let Err(error) = Python::attach(|py| attend(py, news.ok())) {
                    shared.interruptions.fetch_add(1, Ordering::Relaxed);
                    first_exception.get_or_insert(error);
                }
            }
        });
    });
    match (outcome.expect("the scope has waited for the work"), exception) {
        (Ok(Err(stop)), Some(exception)) if stop.kind == Kind::Stopped => {
            log(py, &stop.to_string()).and(Err(exception))
        }
        (Err(panic), _) if !panic.is::<Abandoned>() => resume_unwind(panic),
        (_, Some(exception)) => Err(exception),
        (outcome, None) => attend(py, None).and(outcome.expect("only an exception ends work early").map_err(raised)),
    }
}

/// Does `work` on the pool of threads.
pub fn on_pool<T: Send>(py: Python, work: impl FnOnce(&Watcher) -> Result<T> + Send) -> PyResult<T> {
    watched(py, Pace::default(), None, work)
}

/// Does `work` on the calling thread alone, which spares the tens of microseconds that it takes to wake another.
pub fn here<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> T {
    thread_local! {
        static ALONE: Option<ThreadPool> = ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().ok();
    }
    // As the one member of a pool, this thread does its parallel loops itself.
    py.detach(|| ALONE.with(|_| work()))
}
