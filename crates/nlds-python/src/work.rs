//! Runs work on other threads, while this one shows its progress and watches for Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use nlds::{Activity, Note, Observer};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::wording::{keyword, raise};

/// How often signals are handled and progress is shown.
const TICK: Duration = Duration::from_millis(50);

type Call = Box<dyn FnOnce(Python<'_>) -> PyResult<()> + Send>;

/// What the work and its caller share.
pub struct Watch {
    is_cancelled: AtomicBool,
    progress: Mutex<Option<(Activity, u64, Option<u64>)>>,
    notes: Mutex<Vec<String>>,
    /// `None` once the work has ended.
    calls: Mutex<Option<Sender<Call>>>,
}

impl Watch {
    /// Has the calling thread run `call`, where Ctrl-C can reach it. Any exception is raised there.
    pub fn in_caller<T: Send + 'static>(
        &self,
        call: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
    ) -> Option<T> {
        let (sender, receiver) = channel();
        let call = Box::new(move |py: Python<'_>| call(py).map(|value| drop(sender.send(value))));
        lock(&self.calls).as_ref()?.send(call).ok()?;
        receiver.recv().ok()
    }
}

/// Wakes the caller when the work ends, even by a panic.
struct Ending<'a>(&'a Watch);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        lock(&self.0.calls).take();
    }
}

impl Observer for Watch {
    fn progress(&self, activity: Activity, done: u64, total: Option<u64>) {
        *lock(&self.progress) = Some((activity, done, total));
    }

    fn note(&self, note: &Note) {
        lock(&self.notes).push(note.worded(keyword));
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// This process's threads. A forked child has none of its parent's, so it makes its own.
/// The lock is taken only with the GIL, so no fork can find it held.
fn pool(_: Python<'_>) -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let (mut known, process) = (lock(&POOL), std::process::id());
    if let Some((_, pool)) = known.filter(|known| known.0 == process) {
        return Ok(pool);
    }
    let pool = ThreadPoolBuilder::new().build().map_err(std::io::Error::other)?;
    Ok(known.insert((process, Box::leak(Box::new(pool)))).1)
}

/// Does `job` with the GIL released. Its notes become warnings.
pub fn work<T: Send>(
    py: Python<'_>,
    job: impl FnOnce(&Watch) -> nlds::Result<T> + Send,
) -> PyResult<T> {
    let (pool, notices, (sender, calls)) = (pool(py)?, py.import("nlds._notices")?, channel());
    let (is_cancelled, progress, notes) = Default::default();
    let watch = &Watch { is_cancelled, progress, notes, calls: Mutex::new(Some(sender)) };
    let line = notices.call_method0("ProgressLine")?.unbind();
    let tick = |py: Python<'_>| {
        py.check_signals()?;
        let Some((activity, done, total)) = *lock(&watch.progress) else { return Ok(()) };
        line.call_method1(py, "show", (format!("{activity:?}"), done, total)).map(drop)
    };
    let mut result = Err(nlds::Error::Cancelled);
    let slot = &mut result;
    let outcome: PyResult<()> = py.detach(|| {
        pool.in_place_scope(move |scope| {
            scope.spawn(move |_| {
                let _ending = Ending(watch);
                *slot = job(watch);
            });
            loop {
                let done = match calls.recv_timeout(TICK) {
                    Ok(call) => Python::attach(|py| tick(py).and_then(|()| call(py))),
                    Err(RecvTimeoutError::Timeout) => Python::attach(tick),
                    Err(RecvTimeoutError::Disconnected) => return Ok(()),
                };
                done.inspect_err(|_| watch.is_cancelled.store(true, Ordering::Relaxed))?;
            }
        })
    });
    line.call_method0(py, "clear")?;
    let result = outcome.and(result.map_err(raise))?;
    for note in std::mem::take(&mut *lock(&watch.notes)) {
        notices.call_method1("warn", (note,))?;
    }
    Ok(result)
}
