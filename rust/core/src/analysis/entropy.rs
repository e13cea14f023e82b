//! The posterior of the entropy rate, over context trees, their distributions and their priors.
//!
//! A tree source's rate is the mean of its leaves' entropies, each weighed by how often it occurs:
//!
//! ```text
//! H(s) = the entropy of s's distribution               if s is a leaf
//! H(s) = Σₐ n(as) / Σn · H(as)                         if s splits
//! ```
//!
//! Symbols whose context ends at a gap or a start are left out of that mean, since they show less
//! of the past than the source uses.
//!
//! Papageorgiou and Kontoyiannis, "Posterior representations for Bayesian context trees", 2024.

use std::f64::consts::LOG2_E;

use fastrand::Rng;

use super::context_counts::{ContextCounts, CountedContext, depth_within};
use super::special::{digamma, draw_gamma, draw_gamma_and_log, draw_normal, trigamma};
use super::weighing::TreePrior;
use crate::support::memory::try_filled;
use crate::support::polling::Pacer;
use crate::{Poll, Result};

/// The most contexts at the depth from which the choice of depth starts.
const FIRST_CONTEXTS: usize = 1 << 12;
/// A context that has less than two to the minus this of the data is not split, to bound memory.
const RARE_BITS: u32 = 19;
/// Priors and contexts with a posterior probability below this are left out.
const NEGLIGIBLE: f64 = 1e-6;
/// A context that has less than this share of the mean is not split.
const LEAST_SHARE: f64 = 1e-12;
/// The most priors whose chances to split are held at once.
const PRIORS_AT_ONCE: usize = 6;
/// The terms of the mean entropy are in a table for counts below this.
const TABULATED: u32 = 64;
/// In a tree of more leaves than this, those with less than one part in this many are drawn
/// together. Their sum is as good as normal.
const MANY_LEAVES: usize = 256;
/// The symbols that never followed a context are drawn one by one if they are this few.
const FEW_UNSEEN: u32 = 16;

/// The posterior of a sequence's entropy rate, in bits per symbol.
///
/// ```
/// use contextree::analysis::EntropyPosterior;
///
/// let symbols = [0, 0, 1].repeat(1000);
/// let posterior = EntropyPosterior::new(&symbols, 2, None, 1 << 20, &mut contextree::no_poll)?;
/// assert!(posterior.mean(&mut contextree::no_poll)? < 0.001);
/// # Ok::<(), contextree::Error>(())
/// ```
pub struct EntropyPosterior {
    counts: ContextCounts,
    /// The priors that the data leaves likely, each with its posterior probability.
    priors: Vec<(TreePrior, f64)>,
}

/// Pseudo-counts from nearly uniform distributions to nearly certain ones, with two kinds of tree.
///
/// A context has about one child that splits, or fewer. With many more, the prior would favour
/// trees that give each symbol a context of its own, and so make noise look certain.
fn candidate_priors(alphabet: u32) -> Vec<TreePrior> {
    let alphas = std::iter::successors(Some(4.0 * f64::from(alphabet)), |alpha| Some(alpha / 2.0));
    let alphas = alphas.take_while(|alpha| alpha * f64::from(alphabet) >= 0.1);
    alphas
        .flat_map(|alpha| {
            [0.5, 1.1]
                .map(|children| children / f64::from(alphabet))
                .map(|split| TreePrior { alpha, split })
        })
        .collect()
}

/// `term`, from a table for small counts.
fn tabulated(term: impl Fn(f64) -> f64) -> impl Fn(u32) -> f64 {
    let table = Vec::from_iter((0..TABULATED).map(|count| term(count.into())));
    move |count| table.get(count as usize).copied().unwrap_or_else(|| term(count.into()))
}

impl EntropyPosterior {
    /// The posterior for contexts of up to `depth` symbols, or of as many as the data wants.
    pub fn new(
        symbols: &[u32],
        alphabet: u32,
        depth: Option<u32>,
        max_bytes: usize,
        poll: Poll<'_>,
    ) -> Result<Self> {
        let (pacer, priors) = (&mut Pacer::new(poll), candidate_priors(alphabet.max(2)));
        let counts = if let Some(depth) = depth {
            ContextCounts::new(symbols, (alphabet, depth, 0), max_bytes, pacer)?
        } else {
            // Long data starts deeper, since a pattern may show at no shorter length.
            let contexts = symbols.len().min(FIRST_CONTEXTS).max(symbols.len() / 16).min(1 << 16);
            let settings = (
                alphabet,
                depth_within(contexts, alphabet.max(2)),
                (symbols.len() >> RARE_BITS) as u32,
            );
            let some = Vec::from_iter(priors.iter().copied().skip(1).step_by(4));
            let count = |settings, pacer: &mut Pacer<'_>| {
                ContextCounts::new(symbols, settings, max_bytes, pacer)
            };
            ContextCounts::deepened(settings, &some, pacer, count)?
        };
        let evidence = counts.evidence(&priors, pacer)?;
        let best = evidence.iter().copied().fold(f64::MIN, f64::max);
        let weights = evidence.iter().map(|evidence| (evidence - best).exp2());
        let mut priors =
            Vec::from_iter(priors.into_iter().zip(weights).filter(|it| it.1 > NEGLIGIBLE));
        let total: f64 = priors.iter().map(|prior| prior.1).sum();
        priors.iter_mut().for_each(|prior| prior.1 /= total);
        Ok(Self { counts, priors })
    }

    /// The posterior mean.
    pub fn mean(&self, poll: Poll<'_>) -> Result<f64> {
        let (pacer, mut mean) = (&mut Pacer::new(poll), 0.0);
        for some in self.priors.chunks(PRIORS_AT_ONCE) {
            let priors = Vec::from_iter(some.iter().map(|it| it.0));
            let chances = self.counts.split_chances(&priors, pacer)?;
            for (lane, &(prior, weight)) in some.iter().enumerate() {
                pacer.add(16 * self.counts.cells.len())?;
                let entropy = self.mean_entropy(prior.alpha);
                let split = |at: usize, share: f64| {
                    let chance = chances[at * some.len() + lane];
                    if weight * share * chance > LEAST_SHARE { chance } else { 0.0 }
                };
                self.visit_leaves(split, |at, share| {
                    mean += weight * share * entropy(&self.counts.contexts[at])
                });
            }
        }
        Ok(mean)
    }

    /// Fills `draws` with independent draws.
    pub fn draw(&self, draws: &mut [f64], seed: u64, poll: Poll<'_>) -> Result<()> {
        let (rng, pacer) = (&mut Rng::with_seed(seed), &mut Pacer::new(poll));
        let (spread, most) =
            (self.spread_of_shares(pacer)?, f64::from(self.counts.alphabet).log2());
        let shape = ((self.counts.cell_of.len() / self.batch()).max(4) - 1) as f64 / 2.0;
        let (mut rest, mut left, mut leaves) = (&mut *draws, 1.0, Vec::new());
        for (at, &(prior, weight)) in self.priors.iter().enumerate() {
            let is_last = at + 1 == self.priors.len();
            let len = (0..rest.len()).filter(|_| is_last || rng.f64() * left < weight).count();
            let own;
            ((own, rest), left) = (rest.split_at_mut(len), left - weight);
            let chances =
                if len > 0 { self.counts.split_chances(&[prior], pacer)? } else { continue };
            let mean_entropy = self.mean_entropy(prior.alpha);
            let mut moments = try_filled(None, chances.len())?;
            for draw in own {
                let split = |at: usize, _| f64::from(rng.f64() < chances[at]);
                self.visit_leaves(split, |leaf, share| leaves.push((leaf, share)));
                let least = if leaves.len() > MANY_LEAVES { 1.0 / MANY_LEAVES as f64 } else { 0.0 };
                let (mut rate, mut variance) = (0.0, 0.0);
                for (at, share) in leaves.drain(..) {
                    let leaf = &self.counts.contexts[at];
                    pacer.add(16 * leaf.cells.len() + 256)?;
                    if share >= least {
                        rate += share * self.draw_entropy(leaf, prior.alpha, rng);
                        continue;
                    }
                    let own = *moments[at].get_or_insert_with(|| {
                        (mean_entropy(leaf), self.entropy_variance(leaf, prior.alpha))
                    });
                    (rate, variance) = (rate + share * own.0, variance + share * share * own.1);
                }
                if variance > 0.0 {
                    rate += variance.sqrt() * draw_normal(rng);
                }
                // The spread comes from few batches, so its noise is Student's t.
                let noise = draw_normal(rng) * (shape / draw_gamma(shape, rng)).sqrt();
                *draw = (rate + spread * noise).clamp(0.0, most);
            }
        }
        rng.shuffle(draws);
        Ok(())
    }

    /// Visits each context that may be a leaf, with its share of the rate. `split` gets a context
    /// and the share that reaches it, and says what part of that goes on to its children.
    fn visit_leaves(
        &self,
        mut split: impl FnMut(usize, f64) -> f64,
        mut visit: impl FnMut(usize, f64),
    ) {
        let (contexts, mut pending) = (&self.counts.contexts, vec![(0, 1.0)]);
        while let Some((at, share)) = pending.pop() {
            let children = contexts[at].children.clone().map(|child| child as usize);
            let children = children.filter(|&child| !contexts[child].is_start);
            let passed = if children.clone().next().is_some() { split(at, share) } else { 0.0 };
            if passed < 1.0 {
                visit(at, share * (1.0 - passed));
            }
            if passed > 0.0 {
                let total: u32 = children.clone().map(|child| contexts[child].total).sum();
                let unit = share * passed / f64::from(total);
                pending
                    .extend(children.map(|child| (child, unit * f64::from(contexts[child].total))));
            }
        }
    }

    fn unseen(&self, context: &CountedContext) -> u32 {
        self.counts.alphabet - context.cells.len() as u32
    }

    /// The mean entropy of a context's Dirichlet posterior (Wolpert and Wolf, 1995).
    fn mean_entropy(&self, alpha: f64) -> impl Fn(&CountedContext) -> f64 {
        let all = alpha * f64::from(self.counts.alphabet);
        let of_count = tabulated(move |count| (count + alpha) * digamma(count + alpha + 1.0));
        let of_total = tabulated(move |total| digamma(total + all + 1.0));
        move |context| {
            let seen: f64 = self.counts.cells_of(context).iter().map(|it| of_count(it.count)).sum();
            let terms = seen + f64::from(self.unseen(context)) * of_count(0);
            (of_total(context.total) - terms / (f64::from(context.total) + all)) * LOG2_E
        }
    }

    /// The variance of that entropy, from the same paper.
    fn entropy_variance(&self, context: &CountedContext, alpha: f64) -> f64 {
        let total = f64::from(context.total) + alpha * f64::from(self.counts.alphabet);
        let seen = self.counts.cells_of(context).iter().map(|it| (f64::from(it.count), 1.0));
        let (of_total, mut sum, mut squares) = (digamma(total + 2.0), 0.0, 0.0);
        for (count, symbols) in seen.chain([(0.0, f64::from(self.unseen(context)))]) {
            let (mass, next) = (count + alpha, count + alpha + 1.0);
            let log = digamma(next) - of_total;
            let square = next * ((log + 1.0 / next).powi(2) + trigamma(next + 1.0));
            sum += symbols * mass * log;
            squares += symbols * mass * (square - mass * log * log);
        }
        let mean = sum / total + 1.0 / (total + 1.0);
        let mean_square = (sum * sum + squares) / (total * (total + 1.0)) - trigamma(total + 2.0);
        (mean_square - mean * mean).max(0.0) * LOG2_E * LOG2_E
    }

    fn draw_entropy(&self, context: &CountedContext, alpha: f64, rng: &mut Rng) -> f64 {
        let (unseen, mut total, mut sum) = (self.unseen(context), 0.0, 0.0);
        // Many unseen symbols are drawn in a few groups, each with the mean entropy within it.
        let groups = unseen.min(FEW_UNSEEN);
        let shape = alpha * f64::from(unseen) / f64::from(groups.max(1));
        let within = digamma(shape + 1.0) - digamma(alpha + 1.0);
        let seen =
            self.counts.cells_of(context).iter().map(|cell| (f64::from(cell.count) + alpha, 0.0));
        for (shape, within) in seen.chain((0..groups).map(|_| (shape, within))) {
            let (mass, log) = draw_gamma_and_log(shape, rng);
            total += mass;
            sum += mass * (within - log);
        }
        (total.ln() + sum / total) * LOG2_E
    }

    /// The symbols in a batch, which should outlast the source's memory.
    fn batch(&self) -> usize {
        2 * self.counts.cell_of.len().isqrt()
    }

    /// The standard deviation that comes from how often each context happened to occur.
    ///
    /// A symbol's cost is its context's entropy plus a surprise, and the draws of distributions
    /// cover only the surprises. Sums over batches of symbols show what the entropies add.
    fn spread_of_shares(&self, pacer: &mut Pacer<'_>) -> Result<f64> {
        let (counts, best) = (&self.counts, self.priors.iter().max_by(|a, b| a.1.total_cmp(&b.1)));
        let Some(&(prior, _)) = best else { return Ok(0.0) };
        let chances = counts.split_chances(&[prior], pacer)?;
        let mut leaf_of = try_filled(0, counts.contexts.len())?;
        // For each cell: the cost of its symbol in its leaf, and the entropy of that leaf.
        let mut costs = try_filled((0.0, 0.0), counts.cells.len())?;
        for (at, context) in (0u32..).zip(&counts.contexts) {
            let above = leaf_of[context.parent as usize];
            let leaf = if at > 0 && (above != context.parent || chances[above as usize] < 0.5) {
                above
            } else {
                at
            };
            leaf_of[at as usize] = leaf;
            let share =
                |cell: u32| f64::from(counts.cells[cell as usize].count) / f64::from(context.total);
            let entropy =
                -context.cells.clone().map(|cell| share(cell) * share(cell).log2()).sum::<f64>();
            for cell in context.cells.clone() {
                costs[cell as usize] = if leaf == at {
                    (-share(cell).log2(), entropy)
                } else {
                    costs[counts.cell(leaf, counts.cells[cell as usize].symbol) as usize]
                };
            }
        }
        let (len, cost_of) = (counts.cell_of.len() as f64, |cell: &u32| costs[*cell as usize]);
        let mean = counts.cell_of.iter().map(|cell| cost_of(cell).0).sum::<f64>() / len;
        let batch = self.batch();
        // Each batch is measured from a mean that it helped to make.
        let kept = (1.0 - batch as f64 / len).max(0.5);
        let excess = counts.cell_of.chunks(batch).map(|batch| {
            let sums =
                |(all, surprise), (cost, entropy)| (all + cost - mean, surprise + cost - entropy);
            let (all, surprise) = batch.iter().map(cost_of).fold((0.0, 0.0), sums);
            all * all - surprise * surprise
        });
        Ok((excess.sum::<f64>() / kept).max(0.0).sqrt() / len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leaf_s_moments_are_those_of_its_draws() {
        let rng = &mut Rng::with_seed(0);
        for (len, alpha) in [(1, 0.5), (9, 0.05), (9, 3.0), (5000, 0.5)] {
            let symbols = Vec::from_iter((0..len).map(|_| rng.u32(..7) * rng.u32(..2)));
            let posterior =
                EntropyPosterior::new(&symbols, 12, Some(0), 1 << 20, &mut crate::no_poll).unwrap();
            let root = &posterior.counts.contexts[0];
            let mean = posterior.mean_entropy(alpha)(root);
            let errors = (0..40_000).map(|_| posterior.draw_entropy(root, alpha, rng) - mean);
            let variance = errors.map(|error| error * error).sum::<f64>() / 4e4;
            assert!((variance / posterior.entropy_variance(root, alpha) - 1.0).abs() < 0.05);
        }
    }
}
