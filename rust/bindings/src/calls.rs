//! What every call into the core shares: errors, results, locking, the GIL and Ctrl-C.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use contextree::{Error, Poll};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyBytes;

pyo3::import_exception!(contextree._errors, DataError);
pyo3::import_exception!(contextree._errors, LimitError);
pyo3::import_exception!(contextree._errors, TruncatedError);

/// Taking the GIL back can wait 5 ms for a busy thread, so signals are checked sparingly.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

/// How many forks lie between the process that loaded this module and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// Whether this thread is running a signal handler in the middle of a call.
    static IN_HANDLER: Cell<bool> = const { Cell::new(false) };
}

/// The Python exception for an error of the core.
pub fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Argument(_) => PyValueError::new_err(message),
        Error::Data(_) => DataError::new_err(message),
        Error::Truncated(_) => TruncatedError::new_err(message),
        Error::Limit { argument, .. } => Python::attach(|py| {
            let error = LimitError::new_err(message);
            error.value(py).setattr("argument", argument).err().unwrap_or(error)
        }),
        Error::Memory(_) => PyMemoryError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(message),
    }
}

/// Unlike `PyBytes::new`, raises `MemoryError` if the allocation fails.
pub fn to_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, bytes.len(), |space| {
        space.copy_from_slice(bytes);
        Ok(())
    })
}

/// A value that threads take turns on.
#[derive(Default)]
pub struct Shared<T> {
    value: Mutex<T>,
    /// [`FORKS`] when the latest turn began.
    taken_at: AtomicU32,
}

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Self { value: Mutex::new(value), taken_at: AtomicU32::new(FORKS.load(Relaxed)) }
    }
}

impl<T> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

/// Runs in each forked child.
#[pyfunction]
pub fn count_fork() {
    FORKS.fetch_add(1, Relaxed);
}

/// Waits for an object's turn without holding the GIL, so that threads can share the object.
pub fn lock<'a, T>(py: Python<'_>, shared: &'a Shared<T>) -> PyResult<MutexGuard<'a, T>> {
    let forks = FORKS.load(Relaxed);
    if let Ok(guard) = shared.value.try_lock() {
        shared.taken_at.store(forks, Relaxed);
        return Ok(guard);
    }
    // The thread whose turn it is does not exist here, and has left the value half changed.
    if shared.taken_at.load(Relaxed) != forks {
        return Err(PyRuntimeError::new_err(
            "a thread of the parent process was using this object at the fork; make or copy one \
             for the child",
        ));
    }
    // The turn may be the interrupted call's, which cannot end before its handler does.
    if IN_HANDLER.get() {
        return Err(PyRuntimeError::new_err("a signal handler called an object that is in use"));
    }
    shared
        .value
        .lock_py_attached(py)
        .map_err(|_| PyRuntimeError::new_err("an earlier call left this object unusable"))
}

/// Runs `work` without the GIL. Its poll runs signal handlers and stops it if one raises.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(Poll<'_>) -> contextree::Result<T> + Send,
) -> PyResult<T> {
    let mut raised = None;
    let result = py.detach(|| {
        let mut checked = None;
        work(&mut || {
            if checked.get_or_insert_with(Instant::now).elapsed() < SIGNAL_INTERVAL {
                return Ok(());
            }
            checked = None;
            let outer = IN_HANDLER.replace(true);
            // At exit, a daemon thread finds no interpreter, and so no signals.
            let handled = Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()));
            IN_HANDLER.set(outer);
            handled.map_err(|error| {
                raised = Some(error);
                Error::Interrupted
            })
        })
    });
    result.map_err(|error| raised.unwrap_or_else(|| raise(error)))
}
