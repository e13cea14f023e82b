//! Runs independent jobs on threads that live only for the call, so that forking stays safe.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use crate::{Error, Poll, Result};

/// The most threads that one call may start.
pub const MAX_THREADS: usize = 256;

/// The thread count for a `threads` argument, where 0 means one for each core.
pub fn thread_count(threads: usize) -> Result<usize> {
    match threads {
        0 => Ok(thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS))),
        1..=MAX_THREADS => Ok(threads),
        _ => Err(Error::Argument(format!("threads must be at most {MAX_THREADS}, not {threads}"))),
    }
}

/// Does `work` on each job, and stops early at the first error.
pub fn for_each<J: Send>(
    jobs: &mut [J],
    threads: usize,
    poll: Poll,
    work: impl Fn(&mut J, Poll) -> Result<()> + Sync,
) -> Result<()> {
    let threads = threads.min(jobs.len());
    if threads <= 1 {
        return jobs.iter_mut().try_for_each(|job| work(job, poll));
    }
    let queue = Mutex::new(jobs.iter_mut());
    let next_job = || queue.lock().ok().and_then(|mut queue| queue.next());
    let stopped = AtomicBool::new(false);
    let worker = || {
        let mut poll =
            || if stopped.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) };
        std::iter::from_fn(next_job).try_for_each(|job| work(job, &mut poll))
    };
    thread::scope(|scope| {
        let mut supervise = || {
            let (sender, outcomes) = mpsc::channel();
            for sender in vec![sender; threads] {
                thread::Builder::new()
                    .spawn_scoped(scope, move || sender.send(worker()))
                    .map_err(|cause| Error::Memory(format!("cannot start a thread: {cause}")))?;
            }
            loop {
                match outcomes.recv_timeout(Duration::from_millis(20)) {
                    Ok(outcome) => outcome?,
                    Err(mpsc::RecvTimeoutError::Timeout) => poll()?,
                    Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(()),
                }
            }
        };
        supervise().inspect_err(|_| stopped.store(true, Ordering::Relaxed))
    })
}
