//! The copy of a model under which it codes, which catches up with small changes to the model.

use super::estimator::{Estimator, Event};
use crate::{Poll, Result};

/// Catching up with one symbol takes about as long as copying and weighing so many bytes.
const BYTES_PER_SYMBOL: usize = 512;

/// A canonical copy, if there is one, and what the model has done since the copy last caught up.
#[derive(Debug, Default)]
pub struct CanonicalCopy {
    copy: Option<Box<dyn Estimator>>,
    backlog: Vec<Event>,
}

impl CanonicalCopy {
    /// Notes what the model did, or drops the copy if a new one would be quicker.
    #[inline]
    pub fn note(&mut self, events: impl ExactSizeIterator<Item = Event>) {
        let Some(copy) = &self.copy else { return };
        let is_worthwhile = self.backlog.len() + events.len() <= copy.nbytes() / BYTES_PER_SYMBOL;
        if is_worthwhile && self.backlog.try_reserve(events.len()).is_ok() {
            self.backlog.extend(events);
        } else {
            *self = Self::default();
        }
    }

    /// How much has been noted, for [`go_back`](Self::go_back).
    pub fn mark(&self) -> usize {
        self.backlog.len()
    }

    /// Forgets what was noted after a mark. The copy must not have caught up since.
    pub fn go_back(&mut self, mark: usize) {
        self.backlog.truncate(mark);
    }

    /// The copy, if it is up to date.
    pub fn current(&self) -> Option<&dyn Estimator> {
        self.copy.as_deref().filter(|_| self.backlog.is_empty())
    }

    /// Brings the copy of `model` up to date. The caller must leave it as it is.
    pub fn of(&mut self, model: &dyn Estimator, poll: Poll<'_>) -> Result<&mut dyn Estimator> {
        let Self { copy, backlog } = std::mem::take(self);
        let copy = match copy {
            Some(mut copy) => copy.replay(&backlog, poll).map(|()| copy)?,
            None => {
                let mut copy = model.try_clone()?;
                copy.make_canonical(poll).map(|()| copy)?
            }
        };
        Ok(&mut **self.copy.insert(copy))
    }
}
