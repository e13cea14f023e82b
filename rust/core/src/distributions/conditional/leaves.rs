//! The posterior over the leaf in which a row falls, from which all predictions follow.

use super::lattice::{Estimate, Lattice, MAX_SPELLINGS, child_key, log2_priors, ones};
use super::prior::{ALPHAS, PerAlpha};
use crate::distributions::recoding::Recoding;
use crate::support::odds::log2_total;
use crate::tree::{CountEntry, Counts, Sparse, log2_rising};

/// A leaf with less weight than this is lost in the rounding of any probability.
pub const NEGLIGIBLE_WEIGHT: f64 = 1e-40;

const UNKNOWN: u32 = u32::MAX;
const ABSENT: u32 = u32::MAX - 1;

/// A node that may be a row's leaf.
#[derive(Debug, Clone, Copy)]
struct LeafWeights {
    node: u32,
    /// The posterior of stopping here, with each spelling and pseudo-count.
    stop: [PerAlpha; MAX_SPELLINGS],
    /// The posterior of splitting here, into a child that has seen nothing.
    beyond: f64,
}

/// The leaves of one row. It is reused from row to row, to spare allocations.
#[derive(Debug, Default)]
pub struct Leaves {
    found: Vec<LeafWeights>,
    /// The weight of all leaves that have seen nothing.
    unseen: f64,
    /// For each set of inputs, the row's node and the posterior of reaching it.
    nodes: Vec<u32>,
    reach: Vec<f64>,
}

impl Leaves {
    /// Finds the leaves of `row`, passing over paths with a weight below `floor`.
    pub fn find(&mut self, lattice: &Lattice, row: &[u64], floor: f64) -> &Self {
        self.found.clear();
        self.unseen = f64::from(lattice.nodes.is_empty());
        if lattice.nodes.is_empty() {
            return self;
        }
        let all = lattice.all_inputs();
        self.nodes.clear();
        self.nodes.resize(all + 1, UNKNOWN);
        self.reach.clear();
        self.reach.resize(all + 1, 0.0);
        (self.nodes[0], self.reach[0]) = (0, 1.0);
        for fixed in 0..=all {
            let (node, reach) = (self.nodes[fixed], self.reach[fixed]);
            if reach == 0.0 {
                continue;
            }
            let (estimates, log2_pw) =
                (lattice.estimates_of(node), lattice.nodes[node as usize].log2_pw);
            let (stop, split) = log2_priors(ALPHAS * estimates.len(), (all ^ fixed).count_ones());
            let share = |log2: f64| {
                if log2 - log2_pw > -200.0 { reach * (log2 - log2_pw).exp2() } else { 0.0 }
            };
            let mut leaf = LeafWeights { node, stop: Default::default(), beyond: 0.0 };
            for (weights, estimate) in leaf.stop.iter_mut().zip(estimates) {
                *weights = estimate.log2_pe.map(|pe| share(pe + stop));
            }
            for input in ones(all ^ fixed) {
                let (child, weight) =
                    (fixed | 1 << input, share(lattice.links_of(node)[input] + split));
                if weight > floor {
                    match self.node(lattice, row, child) {
                        ABSENT => leaf.beyond += weight,
                        _ => self.reach[child] += weight,
                    }
                }
            }
            self.unseen += leaf.beyond;
            self.found.push(leaf);
        }
        self
    }

    fn node(&mut self, lattice: &Lattice, row: &[u64], fixed: usize) -> u32 {
        if self.nodes[fixed] == UNKNOWN {
            let top = fixed.ilog2() as usize;
            self.nodes[fixed] = match self.node(lattice, row, fixed ^ 1 << top) {
                ABSENT => ABSENT,
                parent => lattice.keys.find(&child_key(parent, top, row[top])).unwrap_or(ABSENT),
            };
        }
        self.nodes[fixed]
    }

    /// Each leaf's weights, its count of `symbol` and its total, in a lattice with one spelling.
    fn counts(&self, lattice: &Lattice, symbol: u32) -> impl Iterator<Item = (PerAlpha, f64, f64)> {
        let seen = self.found.iter().map(move |leaf| {
            let counts = &lattice.estimates_of(leaf.node)[0].counts;
            (leaf.stop[0], counts.count(&lattice.entries, symbol), counts.total())
        });
        seen.chain([([self.unseen / ALPHAS as f64; ALPHAS], 0.0, 0.0)])
    }

    /// The sum of the weights, which rounding in large logarithms moves from one.
    fn mass(&self) -> f64 {
        self.found.iter().flat_map(|leaf| leaf.stop[0]).sum::<f64>() + self.unseen
    }

    /// The probability of `symbol`.
    pub fn prob(&self, lattice: &Lattice, symbol: u32) -> f64 {
        let terms = self.counts(lattice, symbol).map(|(weights, count, total)| {
            let chances = lattice.spellings[0].predict(count, total);
            weights.iter().zip(chances).map(|(weight, chance)| weight * chance).sum::<f64>()
        });
        // Only a forged model gives less, or no number at all.
        let chance = terms.sum::<f64>() / self.mass();
        if (1e-100..=2.0).contains(&chance) { chance } else { 1e-100 }
    }

    /// The probability of `symbol`, and what an occurrence of it would do.
    ///
    /// An occurrence raises a mixture by the mean rise of its parts, plus the variance of their
    /// predictions over their mean. All these terms are positive, so nothing cancels.
    pub fn recoding(&self, lattice: &Lattice, symbol: u32) -> (f64, Recoding) {
        let (prior, hit, mass) = (&lattice.spellings[0], self.prob(lattice, symbol), self.mass());
        let (mut rise, mut miss) = (0.0, 0.0);
        for (weights, count, total) in self.counts(lattice, symbol) {
            for (weight, alpha) in weights.into_iter().zip(prior.alphas) {
                let all = total + alpha * prior.alphabet;
                let (chance, others) =
                    ((count + alpha) / all, total - count + alpha * (prior.alphabet - 1.0));
                let miss_after = weight * chance * others.max(0.0) / (all + 1.0);
                rise += miss_after / all + weight * (chance - hit) * (chance - hit);
                miss += miss_after;
            }
        }
        (hit, Recoding { gain: rise / (mass * hit * hit), miss: miss / (mass * hit) })
    }

    /// Calls `add` with parts of the symbols' probabilities, and returns what each gets besides.
    fn spread(&self, lattice: &Lattice, mut add: impl FnMut(u32, f64)) -> f64 {
        let (prior, mass) = (&lattice.spellings[0], self.mass());
        let mut even = self.unseen / prior.alphabet;
        for leaf in &self.found {
            let (counts, mut per_count) = (&lattice.estimates_of(leaf.node)[0].counts, 0.0);
            for (weight, alpha) in leaf.stop[0].into_iter().zip(prior.alphas) {
                let share = weight / (counts.total() + alpha * prior.alphabet);
                (per_count, even) = (per_count + share, even + share * alpha);
            }
            if per_count > 0.0 {
                counts
                    .for_each(&lattice.entries, &mut |at, count| add(at, count * per_count / mass));
            }
        }
        even / mass
    }

    /// Fills `out` with the probability of each symbol.
    pub fn predict(&self, lattice: &Lattice, out: &mut [f64]) {
        out.fill(0.0);
        let even = self.spread(lattice, |symbol, part| out[symbol as usize] += part);
        out.iter_mut().for_each(|chance| *chance += even);
    }

    /// Draws a symbol.
    pub fn sample(&self, lattice: &Lattice, rng: &mut fastrand::Rng) -> u64 {
        let (mut left, mut drawn) = (rng.f64(), None);
        self.spread(lattice, |symbol, part| {
            left -= part;
            drawn = drawn.or((left < 0.0).then_some(u64::from(symbol)));
        });
        drawn.unwrap_or_else(|| rng.u64(..lattice.spellings[0].alphabet as u64))
    }

    /// Calls `add` with each spelling, symbol and part of a prediction in which each leaf shares all
    /// its probability among the symbols that it has seen.
    ///
    /// A leaf that has seen nothing leaves the answer to its parent, and leaves with a weight below
    /// `floor` are left out.
    pub fn predict_seen(
        &self,
        lattice: &Lattice,
        floor: f64,
        mut add: impl FnMut(usize, u32, f64),
    ) {
        for leaf in &self.found {
            let estimates = lattice.estimates_of(leaf.node);
            let either = log2_total(estimates.iter().flat_map(|estimate| estimate.log2_pe));
            for (spelling, Estimate { counts, log2_pe }) in estimates.iter().enumerate() {
                let (mut weight, mut per_count, mut even) = (0.0, 0.0, 0.0);
                for (at, alpha) in lattice.spellings[spelling].alphas.into_iter().enumerate() {
                    let own = leaf.stop[spelling][at] + leaf.beyond * (log2_pe[at] - either).exp2();
                    let share = own / (counts.total() + alpha * counts.entries() as f64);
                    (weight, per_count, even) =
                        (weight + own, per_count + share, even + share * alpha);
                }
                if weight >= floor {
                    let uniform = chance_of_uniform(counts, &lattice.entries);
                    per_count *= 1.0 - uniform;
                    even += uniform * (weight / counts.entries() as f64 - even);
                    counts.for_each(&lattice.entries, &mut |at, count| {
                        add(spelling, at, count * per_count + even)
                    });
                }
            }
        }
    }
}

/// The posterior that the symbols seen are equally likely, as after a fair draw, against Laplace's
/// prior over their probabilities.
fn chance_of_uniform(counts: &Sparse, entries: &[CountEntry]) -> f64 {
    let (symbols, total) = (counts.entries() as f64, counts.total());
    let mut log2_odds = total * symbols.log2() - log2_rising(symbols, total);
    counts.for_each(entries, &mut |_, count| log2_odds += log2_rising(1.0, count));
    1.0 / (1.0 + log2_odds.exp2())
}
