//! Discounting a large alphabet's counts late, with the same bits as discounting them at once.
//!
//! Each visit to a node multiplies all its counts by `kept`. During a batch, a node with many counts
//! only ticks a clock instead. A count catches up when its symbol comes, and the rest at the end.

use super::path::TreePath;
use crate::Result;
use crate::support::polling::Pacer;
use crate::tree::nodes::counts::{CountEntry, decayed};
use crate::tree::{Counts, NodeEstimator, Rule, Tree};

/// A node with fewer counts than this discounts them at once.
const FEWEST_COUNTS: usize = 4;
/// No clock goes past this, which bounds the table of powers.
const LONGEST_DELAY: u32 = 1 << 20;
/// So many counts catch up side by side.
const LANES: usize = 16;

/// The discounts that a tree's counts are owed.
#[derive(Debug, Default)]
pub struct Fading {
    /// What a count of one is after each number of visits.
    powers: Vec<f64>,
    /// The nodes whose clocks have started.
    nodes: Vec<u32>,
    steps: u32,
}

impl Fading {
    /// Whether [`Tree::catch_up`] must come before any more steps.
    pub fn is_due(&self) -> bool {
        self.steps >= LONGEST_DELAY
    }

    /// A count after `visits`, or a number that rounds to the same in each of `uses`, which rise.
    #[inline(always)]
    fn faded(&self, count: f64, visits: u32, kept: f64, uses: impl Fn(f64) -> [f64; 2]) -> f64 {
        let guess = count * self.powers[visits as usize];
        // Each multiplication, here and in the table, is off by half a unit in the last place.
        let slack = guess * f64::from(visits + 2) * 1.01 * f64::EPSILON + 1e-180;
        if count == 1.0 || (visits > 32 && uses(guess - slack) == uses(guess + slack)) {
            return guess;
        }
        if guess > 1e-150 {
            return (0..visits).fold(count, |count, _| count * kept);
        }
        (0..visits).fold(count, |count, _| decayed(count, kept))
    }
}

impl<T: Counts, R: Rule, E: NodeEstimator> Tree<T, R, E> {
    /// Does [`learn_along`](Self::learn_along) in a tree with sparse counts and a discount. Until
    /// [`catch_up`](Self::catch_up), the tree may only be completed, learn in this way, or be undone.
    pub fn learn_fading(
        &mut self,
        path: &mut TreePath<T>,
        symbol: u32,
        fading: &mut Fading,
    ) -> Result<f64> {
        let (estimator, kept) = (self.estimator, 1.0 - self.settings.discount);
        fading.steps += 1;
        while fading.powers.len() <= fading.steps as usize {
            fading.powers.try_reserve(1)?;
            fading.powers.push(fading.powers.last().map_or(1.0, |&last| decayed(last, kept)));
        }
        fading.nodes.try_reserve(path.len)?;
        for &index in path.nodes() {
            let counts = self.nodes[index as usize].counts;
            let Some(top) = counts.top_entry().filter(|_| counts.entries() >= FEWEST_COUNTS) else {
                continue;
            };
            let clock = self.entries[top as usize].time;
            if clock == 0 {
                fading.nodes.push(index);
                self.entries.edit(top).time = 1;
            } else if let Some(at) = counts.entry_of(&self.entries, symbol).filter(|&at| at != top)
            {
                let uses = |count: f64| {
                    let numerator =
                        estimator.effective_count(count) + estimator.pseudo_count(&counts);
                    [numerator, count * kept + 1.0]
                };
                let entry = self.entries.edit(at);
                entry.count = fading.faded(entry.count, entry.delay(clock), kept, uses);
            }
        }
        Ok(self.learn_along(path, symbol).observed)
    }

    /// Notes the nodes that a cut has added since the tree had `before`, which may copy a clock.
    pub fn note_copies(&self, before: usize, fading: &mut Fading) -> Result<()> {
        for (index, node) in (before as u32..).zip(&self.nodes[before..]) {
            if node.counts.top_entry().is_some_and(|top| self.entries[top as usize].time > 0) {
                fading.nodes.try_reserve(1)?;
                fading.nodes.push(index);
            }
        }
        Ok(())
    }

    /// Gives every count the discounts that it is owed, and stops the clocks.
    pub fn catch_up(&mut self, fading: &mut Fading, pacer: &mut Pacer<'_>) -> Result<()> {
        let (kept, mut owed) = (1.0 - self.settings.discount, Vec::new());
        for index in fading.nodes.drain(..) {
            let counts = self.nodes[index as usize].counts;
            let Some(top) = counts.top_entry() else { continue };
            let (clock, first) = (self.entries[top as usize].time, owed.len());
            owed.try_reserve(counts.entries())?;
            CountEntry::for_each_under(&self.entries, top, &mut |at, entry| {
                owed.push((entry.delay(clock), at));
            });
            self.entries.reserve(0, counts.entries())?;
            for (visits, at) in &mut owed[first..] {
                let entry = self.entries.edit(*at);
                entry.time = 0;
                if entry.count == 1.0 || entry.count == 0.0 {
                    entry.count *= fading.powers[std::mem::take(visits) as usize];
                }
            }
            pacer.add(16 * counts.entries())?;
        }
        fading.steps = 0;
        // No count is above 2⁵³, so all are zero after this many visits.
        let forever = (1e-220f64.ln() / kept.ln()).abs() as u32;
        owed.retain(|&(visits, _)| visits > 0);
        owed.sort_unstable();
        self.entries.reserve(0, owed.len())?;
        for group in owed.chunks(LANES) {
            let (mut counts, mut done) = ([0.0; LANES], 0);
            for (count, &(_, at)) in counts.iter_mut().zip(group) {
                *count = self.entries[at as usize].count;
            }
            for (lane, &(visits, at)) in group.iter().enumerate() {
                let visits = visits.min(forever.saturating_add(2));
                for _ in std::mem::replace(&mut done, visits)..visits {
                    counts = counts.map(|count| decayed(count, kept));
                }
                self.entries.edit(at).count = counts[lane];
            }
            pacer.add(8 * done as usize)?;
        }
        Ok(())
    }
}
