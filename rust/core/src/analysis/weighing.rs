//! CTW's recursion over counted contexts, under many priors side by side.
//!
//! Probabilities are over that of guessing evenly, so a context that came once has the value 1 and
//! is skipped. Most others came a few times, and their values fit a float with no logarithm.

use std::borrow::Borrow;
use std::ops::Range;

use super::context_counts::{ContextCounts, CountedContext};
use super::special::{RisingLogs, log2_add};
use crate::Result;
use crate::support::memory::try_filled;
use crate::support::polling::Pacer;

/// The deepest tree that is chosen by itself.
const MAX_CHOSEN_DEPTH: u32 = 256;
/// A tree is deepened while more than this share of the data wants a longer context.
const DEEPENING_SHARE: f64 = 0.01;
/// The most symbols whose probability is kept without a logarithm.
const MOST_PLAIN: u32 = 64;

/// A prior over trees and their distributions. `alpha` times the alphabet is 0.1 or more.
#[derive(Debug, Clone, Copy)]
pub struct TreePrior {
    pub alpha: f64,
    pub split: f64,
}

impl TreePrior {
    /// The terms of log₂ Pe, for a symbol's count and for a context's total.
    pub fn terms(self, alphabet: u32, tabulated: usize) -> [RisingLogs; 2] {
        [self.alpha, self.alpha * f64::from(alphabet)].map(|from| RisingLogs::new(from, tabulated))
    }
}

impl ContextCounts {
    /// log₂ Pw of all symbols under each prior, plus a constant.
    pub fn evidence(&self, priors: &[TreePrior], pacer: &mut Pacer<'_>) -> Result<Vec<f64>> {
        Weigher::new(self, priors).run(&mut [], pacer)
    }

    pub fn best_prior(&self, priors: &[TreePrior], pacer: &mut Pacer<'_>) -> Result<TreePrior> {
        if let [only] = priors {
            return Ok(*only);
        }
        let scored = self.evidence(priors, pacer)?.into_iter().zip(priors);
        Ok(scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(priors[0], |best| *best.1))
    }

    /// For each context and then each prior, the posterior chance to split if it is in the tree.
    pub fn split_chances(&self, priors: &[TreePrior], pacer: &mut Pacer<'_>) -> Result<Vec<f64>> {
        let mut chances = try_filled(0.0, self.contexts.len() * priors.len())?;
        Weigher::new(self, priors).run(&mut chances, pacer).map(|_| chances)
    }

    /// Doubles the depth for as long as the data wants longer contexts under the best of `priors`.
    /// `count` does [`new`](Self::new) for some settings.
    pub fn deepened<C: Borrow<Self>>(
        (alphabet, mut depth, rare): (u32, u32, u32),
        priors: &[TreePrior],
        pacer: &mut Pacer<'_>,
        mut count: impl FnMut((u32, u32, u32), &mut Pacer<'_>) -> Result<C>,
    ) -> Result<C> {
        loop {
            let counted = count((alphabet, depth, rare), pacer)?;
            let counts = counted.borrow();
            let is_cut_off = |it: &CountedContext| {
                it.level == depth && it.cells.len() > 1 && it.total >= rare.max(4) && !it.is_start
            };
            let is_wanted = |reach: &dyn Fn(usize) -> f64| {
                let cut_off = counts.contexts.iter().enumerate().filter(|(_, it)| is_cut_off(it));
                let wanting: f64 = cut_off.map(|(at, it)| reach(at) * f64::from(it.total)).sum();
                wanting > DEEPENING_SHARE * counts.cell_of.len() as f64
            };
            // Where too little is cut off to matter in any tree, nothing needs weighing.
            if depth >= MAX_CHOSEN_DEPTH || !is_wanted(&|_| 1.0) {
                return Ok(counted);
            }
            let reach = counts.reach(counts.best_prior(priors, pacer)?, pacer)?;
            if !is_wanted(&|at| reach[at]) {
                return Ok(counted);
            }
            depth = MAX_CHOSEN_DEPTH.min(2 * depth);
        }
    }

    /// Each context's posterior chance to be in the tree.
    pub fn reach(&self, prior: TreePrior, pacer: &mut Pacer<'_>) -> Result<Vec<f64>> {
        let chances = self.split_chances(&[prior], pacer)?;
        let mut reach = try_filled(1.0, chances.len())?;
        for (at, context) in self.contexts.iter().enumerate().skip(1) {
            reach[at] = reach[context.parent as usize] * chances[context.parent as usize];
        }
        Ok(reach)
    }
}

/// A context on the path, and what its children have given so far under each prior.
struct OpenContext {
    at: usize,
    children_left: Range<u32>,
    /// The product of the plain values of `held` symbols, and the logarithm of all the others.
    products: Vec<f64>,
    held: u32,
    logs: Vec<f64>,
}

impl OpenContext {
    fn release_products(&mut self) {
        for (log, product) in self.logs.iter_mut().zip(&mut self.products) {
            *log += std::mem::replace(product, 1.0).log2();
        }
        self.held = 0;
    }
}

struct Weigher<'a> {
    counts: &'a ContextCounts,
    splits: Vec<f64>,
    /// The most symbols of a context whose value is plain.
    plain: u32,
    /// For each number up to that and then each prior, the factors of Pe for a count and a total.
    of_count: Vec<f64>,
    of_total: Vec<f64>,
    /// For each prior, the same as logarithms, and those of the priors of a stop and a split.
    logs: Vec<([RisingLogs; 2], [f64; 2])>,
}

impl<'a> Weigher<'a> {
    fn new(counts: &'a ContextCounts, priors: &[TreePrior]) -> Self {
        // Each symbol changes a factor by less than 2¹¹ times the alphabet.
        let plain = MOST_PLAIN.min(1000 / (counts.alphabet.ilog2() + 11));
        let (width, alphabet) = (priors.len(), f64::from(counts.alphabet));
        let (mut of_count, mut of_total) = (vec![1.0; width], vec![1.0; width]);
        for before in (0..plain.min(counts.contexts[0].total)).map(f64::from) {
            for prior in priors {
                let last = of_count.len() - width;
                of_count.push(of_count[last] * (1.0 + before / prior.alpha));
                of_total.push(of_total[last] / (1.0 + before / (prior.alpha * alphabet)));
            }
        }
        let logs = priors.iter().map(|prior| {
            let tabulated = RisingLogs::LEAST_FOR_SERIES.min(counts.cell_of.len() + 1);
            let decisions = [1.0 - prior.split, prior.split].map(f64::log2);
            (prior.terms(counts.alphabet, tabulated), decisions)
        });
        let splits = priors.iter().map(|prior| prior.split).collect();
        Self { counts, splits, plain, of_count, of_total, logs: logs.collect() }
    }

    /// The logarithm of the root's value under each prior. It fills `chances` unless that is empty.
    fn run(&self, chances: &mut [f64], pacer: &mut Pacer<'_>) -> Result<Vec<f64>> {
        let (contexts, width) = (&self.counts.contexts, self.splits.len());
        let opened = |at, children_left| OpenContext {
            at,
            children_left,
            products: vec![1.0; width],
            held: 0,
            logs: vec![0.0; width],
        };
        // The path starts above the root, and keeps the room of the levels that it has left.
        let (mut path, mut top) = (vec![opened(0, 0..1)], 0);
        let (mut values, mut unwanted) = (vec![0.0; width], vec![0.0; width]);
        loop {
            let context = if let Some(child) = path[top].children_left.next() {
                let context = &contexts[child as usize];
                if context.total == 1 {
                    continue;
                }
                pacer.add(width * context.cells.len() + 16)?;
                if !context.children.is_empty() {
                    top += 1;
                    if top == path.len() {
                        path.push(opened(0, 0..0));
                    }
                    (path[top].at, path[top].children_left) =
                        (child as usize, context.children.clone());
                    continue;
                }
                self.estimate(context, &mut values);
                context
            } else if top > 0 {
                let (at, open) = (path[top].at, &mut path[top]);
                let chances = chances.get_mut(at * width..(at + 1) * width);
                self.estimate(&contexts[at], &mut values);
                self.mix(open, &mut values, chances.unwrap_or(&mut unwanted));
                top -= 1;
                &contexts[at]
            } else {
                path[0].release_products();
                return Ok(path.swap_remove(0).logs);
            };
            self.pass_up(context, &values, &mut path[top]);
        }
    }

    /// Sets `values` to a context's Pe, or to its logarithm if the context is too common.
    #[inline(always)]
    fn estimate(&self, context: &CountedContext, values: &mut [f64]) {
        let (cells, width) = (self.counts.cells_of(context), values.len());
        if context.total <= self.plain {
            let of_total = &self.of_total[context.total as usize * width..];
            let firsts = of_total.iter().zip(&self.of_count[cells[0].count as usize * width..]);
            values.iter_mut().zip(firsts).for_each(|(value, (a, b))| *value = a * b);
            // A count of one has the factor 1.
            for cell in cells[1..].iter().filter(|cell| cell.count > 1) {
                multiply(values, &self.of_count[cell.count as usize * width..]);
            }
            return;
        }
        let even = f64::from(context.total) * f64::from(self.counts.alphabet).log2();
        for (value, ([of_count, of_total], _)) in values.iter_mut().zip(&self.logs) {
            let terms: f64 = cells.iter().map(|cell| of_count.of(cell.count)).sum();
            *value = terms - of_total.of(context.total) + even;
        }
    }

    /// Turns a context's Pe into its Pw, and leaves `open` ready for another context.
    #[inline(always)]
    fn mix(&self, open: &mut OpenContext, values: &mut [f64], chances: &mut [f64]) {
        let outputs = values.iter_mut().zip(chances);
        if self.counts.contexts[open.at].total <= self.plain {
            for (((value, chance), product), split) in
                outputs.zip(&mut open.products).zip(&self.splits)
            {
                let below = split * std::mem::replace(product, 1.0);
                *value = (1.0 - split) * *value + below;
                *chance = below / *value;
            }
            open.held = 0;
            return;
        }
        open.release_products();
        for (((value, chance), log), (_, [stop, split])) in
            outputs.zip(&mut open.logs).zip(&self.logs)
        {
            let below = split + std::mem::take(log);
            *value = log2_add(stop + *value, below);
            *chance = (below - *value).exp2();
        }
    }

    #[inline(always)]
    fn pass_up(&self, child: &CountedContext, values: &[f64], parent: &mut OpenContext) {
        if child.total > self.plain {
            return parent.logs.iter_mut().zip(values).for_each(|(log, value)| *log += value);
        }
        if parent.held + child.total > self.plain {
            parent.release_products();
        }
        multiply(&mut parent.products, values);
        parent.held += child.total;
    }
}

#[inline(always)]
fn multiply(values: &mut [f64], factors: &[f64]) {
    values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// log₂ Pw of a context by the textbook's recursion, and its chance to split.
    fn naive(counts: &ContextCounts, at: u32, prior: TreePrior) -> (f64, f64) {
        let context = &counts.contexts[at as usize];
        let rising =
            |from: f64, n: u32| (0..n).map(|at| (from + f64::from(at)).log2()).sum::<f64>();
        let pe =
            counts.cells_of(context).iter().map(|it| rising(prior.alpha, it.count)).sum::<f64>()
                - rising(prior.alpha * f64::from(counts.alphabet), context.total);
        if context.children.is_empty() {
            return (pe, 0.0);
        }
        let children = context.children.clone().map(|child| naive(counts, child, prior).0);
        let below = prior.split.log2() + children.sum::<f64>();
        let pw = log2_add((1.0 - prior.split).log2() + pe, below);
        (pw, (below - pw).exp2())
    }

    #[test]
    fn gives_what_the_textbook_does() {
        let (rng, mut poll) = (&mut fastrand::Rng::with_seed(0), crate::no_poll);
        let pacer = &mut Pacer::new(&mut poll);
        for (alphabet, used, len) in
            [(2, 2, 1), (2, 2, 900), (5, 5, 40), (70, 70, 900), (1 << 24, 3, 900), (1 << 24, 1, 28)]
        {
            let mut draw =
                || if rng.u8(..30) == 0 { crate::sequences::GAP } else { rng.u32(..used) };
            let symbols = [vec![0], Vec::from_iter((1..len).map(|_| draw()))].concat();
            let counts = ContextCounts::new(&symbols, (alphabet, 6, 0), 1 << 30, pacer).unwrap();
            let size = f64::from(alphabet);
            let priors = [(0.1 / size, 0.5), (0.5, 1.0 / size), (4.0 * size, 0.3)]
                .map(|(alpha, split)| TreePrior { alpha, split });
            let evidence = counts.evidence(&priors, pacer).unwrap();
            let chances = counts.split_chances(&priors, pacer).unwrap();
            for (lane, &prior) in priors.iter().enumerate() {
                let even = counts.cell_of.len() as f64 * size.log2();
                assert!((evidence[lane] - even - naive(&counts, 0, prior).0).abs() < 1e-6);
                for (at, chances) in (0..).zip(chances.chunks(3)) {
                    assert!((chances[lane] - naive(&counts, at, prior).1).abs() < 1e-6);
                }
            }
        }
    }
}
