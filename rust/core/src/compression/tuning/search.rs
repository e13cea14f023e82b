//! Coordinate descent: moves one constant at a time, with a step that adapts to each.

use std::time::Instant;

use super::constants::changed;
use super::corpus::Corpus;
use super::entry::entry;
use crate::compression::engine::Profile;
use crate::{Error, Result};

/// Steps are ratios, held as natural logarithms. A constant is settled below the least.
const FIRST_STEP: f64 = 0.5;
const LEAST_STEP: f64 = 0.05;

/// A search in progress. It minimises the geometric mean of the sizes, so each file counts alike.
///
/// ```
/// use contextree::compression::tuning::{Corpus, CorpusUse, Tuner};
///
/// let text = (0..300).flat_map(|n| format!("{n} squared is {}\n", n * n).into_bytes()).collect();
/// let mut tuner = Tuner::new(1, Corpus::new(vec![text], CorpusUse::Whole)?)?;
/// let before = tuner.sizes()[0];
/// tuner.sweep(None)?;
/// assert!(tuner.sizes()[0] < before);
/// println!("{}", tuner.entry());
/// # Ok::<(), contextree::Error>(())
/// ```
pub struct Tuner {
    corpus: Corpus,
    best: &'static Profile,
    sizes: Vec<usize>,
    /// For each constant, the step to try first. Its sign is the direction that last helped.
    steps: Vec<f64>,
}

impl Tuner {
    /// Starts from the entry of the profile with this id.
    pub fn new(profile_id: u8, corpus: Corpus) -> Result<Self> {
        let profile = Profile::with_id(profile_id)
            .ok_or_else(|| Error::Argument(format!("no profile has the id {profile_id}")))?;
        let mut steps = Vec::new();
        let best = changed(profile, |constants| steps.resize(constants.len(), FIRST_STEP));
        Ok(Self { sizes: corpus.sizes(best)?, corpus, best, steps })
    }

    /// Starts again from neutral constants, keeping only the entry's contexts and sizes.
    pub fn reset(&mut self) -> Result<()> {
        self.best = changed(self.best, |constants| {
            constants.iter_mut().for_each(|constant| *constant.value = constant.neutral);
        });
        self.sizes = self.corpus.sizes(self.best)?;
        self.steps.fill(FIRST_STEP);
        Ok(())
    }

    /// Tries to move each constant in turn, until the deadline. Returns whether to sweep again.
    pub fn sweep(&mut self, deadline: Option<Instant>) -> Result<bool> {
        for index in 0..self.steps.len() {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(false);
            }
            let step = self.steps[index];
            self.steps[index] = if step.abs() < LEAST_STEP {
                step
            } else if self.try_step(index, step)? {
                (1.5 * step).clamp(-1.0, 1.0)
            } else if self.try_step(index, -step)? {
                -step
            } else {
                step / 2.0
            };
        }
        Ok(self.steps.iter().any(|step| step.abs() >= LEAST_STEP))
    }

    /// Keeps the step if it makes the corpus smaller, and says whether it did.
    fn try_step(&mut self, index: usize, step: f64) -> Result<bool> {
        let trial = changed(self.best, |constants| {
            let constant = &mut constants[index];
            // The offset lets a constant reach zero, and leave it.
            let moved = (f64::from(*constant.value + 8) * step.exp()).round() as i32 - 8;
            *constant.value = moved.clamp(*constant.range.start(), *constant.range.end());
        });
        if trial == self.best {
            return Ok(false);
        }
        let sizes = self.corpus.sizes(trial)?;
        let is_better = geometric_mean(&sizes) < self.mean_size();
        if is_better {
            (self.best, self.sizes) = (trial, sizes);
        }
        Ok(is_better)
    }

    /// Each file's compressed size under the best constants so far.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// The geometric mean of those sizes.
    pub fn mean_size(&self) -> f64 {
        geometric_mean(&self.sizes)
    }

    /// The best profile so far, as Rust to paste over its entry.
    pub fn entry(&self) -> String {
        entry(self.best)
    }
}

fn geometric_mean(sizes: &[usize]) -> f64 {
    (sizes.iter().map(|&size| (size as f64).ln()).sum::<f64>() / sizes.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compression::tuning::CorpusUse;
    use crate::support::samples::prose;

    const USES: [CorpusUse; 3] =
        [CorpusUse::Whole, CorpusUse::Lines { memory: 1 << 18 }, CorpusUse::Records];

    fn corpus(used_as: CorpusUse) -> Corpus {
        Corpus::new(vec![prose(1, 8000)], used_as).unwrap()
    }

    #[test]
    fn constants_given_at_run_time_code_as_the_compiled_ones_do() {
        for profile in (0..=u8::MAX).filter_map(Profile::with_id) {
            // Only the levels differ, and no model reads those.
            let trial = Box::leak(Box::new(Profile { levels: 1..=9, ..profile.clone() }));
            assert!(trial.is_trial() && !profile.is_trial());
            for corpus in USES.map(corpus) {
                assert_eq!(corpus.sizes(trial), corpus.sizes(profile));
            }
        }
    }

    #[test]
    fn the_search_repairs_a_detuned_profile() {
        for used_as in USES {
            let mut tuner = Tuner::new(1, corpus(used_as)).unwrap();
            let released = tuner.mean_size();
            tuner.reset().unwrap();
            assert!(tuner.mean_size() > 1.01 * released, "{used_as:?}");
            while tuner.sweep(None).unwrap() {}
            assert!(tuner.mean_size() < released, "{used_as:?}");
        }
    }
}
