//! Making up for the returns that are lost when episodes are cut off.
//!
//! Near a cut, only the episodes that terminate give returns, and theirs are not typical. So each
//! return is weighted by one over the chance that it escaped the cuts (Kaplan–Meier, by the step of
//! the episode). Nothing escapes a time limit, so steps within a horizon of one are left out,
//! whatever became of them.

use std::collections::BTreeMap;

use crate::support::saving::{MAX_COUNT, StateReader, StateWriter};
use crate::{Error, Result};

/// So many cuts at the greatest length seen make it a time limit.
const CUTS_AT_A_LIMIT: u64 = 3;
/// A limit is ignored for a step from which fewer episodes than this share reach it.
const RARE: f64 = 0.01;

/// What holds after a length at which some episode ended.
#[derive(Debug, Clone, Copy)]
struct Survival {
    length: u64,
    /// The episodes that were longer.
    longer: u64,
    /// The logarithm of the chance of escaping all cuts so far.
    ln_escape: f64,
}

/// The lengths of the episodes that have ended.
#[derive(Debug, Clone, Default)]
pub struct Censoring {
    /// For each length, how many episodes terminated and how many were cut.
    ends: BTreeMap<u64, [u64; 2]>,
    episodes: u64,
    has_cuts: bool,
    survival: Vec<Survival>,
}

impl Censoring {
    pub fn record(&mut self, length: u64, is_cut: bool, count: u64) {
        self.ends.entry(length).or_default()[usize::from(is_cut)] += count;
        self.episodes += count;
        self.has_cuts |= is_cut && count > 0;
        self.survival.clear();
    }

    /// The time limit, and how many episodes it has cut.
    fn limit(&self) -> Option<(u64, u64)> {
        let (&length, &[_, cuts]) = self.ends.last_key_value()?;
        (cuts >= CUTS_AT_A_LIMIT).then_some((length, cuts))
    }

    fn after(&self, steps: u64) -> Survival {
        let passed = self.survival.partition_point(|it| it.length <= steps);
        let start = Survival { length: 0, longer: self.episodes, ln_escape: 0.0 };
        passed.checked_sub(1).map_or(start, |at| self.survival[at])
    }

    /// The weight of a return that began after `start` steps of an episode and was known after `end`.
    pub fn weight(&mut self, start: u64, end: u64, horizon: usize) -> f64 {
        if !self.has_cuts {
            return 1.0;
        }
        if self.survival.is_empty() {
            let (mut longer, mut ln_escape) = (self.episodes, 0.0);
            for (&length, &[terminated, cut]) in &self.ends {
                longer -= terminated + cut;
                if longer > 0 {
                    ln_escape -= (cut as f64 / longer as f64).ln_1p();
                }
                self.survival.push(Survival { length, longer, ln_escape });
            }
        }
        let at_start = self.after(start);
        let is_in_the_way = |&(limit, cuts): &(u64, u64)| {
            end <= limit
                && limit < start.saturating_add(horizon as u64)
                && cuts as f64 > RARE * at_start.longer as f64
        };
        if self.limit().filter(is_in_the_way).is_some() {
            return 0.0;
        }
        (at_start.ln_escape - self.after(end - 1).ln_escape).exp()
    }

    /// Refuses a horizon that the time limit leaves no step to learn from.
    pub fn check(&self, horizon: usize) -> Result<()> {
        match self.limit() {
            Some((limit, cuts))
                if limit < horizon as u64 && cuts as f64 > RARE * self.episodes as f64 =>
            {
                Err(Error::Argument(format!(
                    "episodes are truncated at {limit} steps, so a return over horizon={horizon} \
                     rewards is never known; lower the horizon well below {limit}, raise the time \
                     limit, or pass terminated=True if the limit is part of the task"
                )))
            }
            _ => Ok(()),
        }
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.integer(self.ends.len() as u64);
        for (&length, counts) in &self.ends {
            [length, counts[0], counts[1]].into_iter().for_each(|number| out.integer(number));
        }
    }

    pub fn load(input: &mut StateReader<'_>) -> Result<Self> {
        let mut censoring = Self::default();
        for _ in 0..input.length()? {
            let length = input.integer(MAX_COUNT as u64)?;
            for is_cut in [false, true] {
                censoring.record(
                    length,
                    is_cut,
                    input.integer(MAX_COUNT as u64 - censoring.episodes)?,
                );
            }
        }
        Ok(censoring)
    }
}
