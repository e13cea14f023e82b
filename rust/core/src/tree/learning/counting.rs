//! Learning in bulk. Without a discount, CTW's block probability depends on the counts alone.

use super::path::TreePath;
use crate::support::odds::{Odds, log2_sum};
use crate::support::polling::Pacer;
use crate::tree::nodes::estimator::{RisingMemo, log2_rising};
use crate::tree::{ContextBits, Counts, NodeEstimator, Rule, Tree, Weighting};
use crate::vector::prefetch_whole;
use crate::{Poll, Result};

/// How often a symbol followed a context of up to 64 bits.
#[derive(Debug, Clone, Copy)]
pub struct Tally {
    pub context: u64,
    pub symbol: u32,
    pub count: f64,
}

/// What weighing one tree has worked out, and need not work out again.
#[derive(Debug)]
pub struct Weighing {
    terms: [RisingMemo; 2],
    /// For each number of levels, log₂ of the prior odds and of one more than those.
    priors: Vec<[f64; 2]>,
    /// Each node's log₂ Pw, or NaN where it has changed. It is empty unless it is to be kept.
    log2_pw: Vec<f64>,
}

impl Weighing {
    /// Scratch space for a tree of so many nodes.
    pub fn new(nodes: usize) -> Self {
        let terms = [(); 2].map(|()| RisingMemo::up_to(nodes.min(1 << 14)));
        Self { terms, priors: Vec::new(), log2_pw: Vec::new() }
    }

    /// Notes that the counts along `path` have changed, in a tree that now has so many `nodes`.
    /// From then on, `reweigh` visits only the nodes that are new or have been noted.
    pub fn note<T: Counts>(&mut self, path: &TreePath<T>, nodes: usize) -> Result<()> {
        self.log2_pw.try_reserve(nodes - self.log2_pw.len())?;
        self.log2_pw.resize(nodes, f64::NAN);
        path.nodes().iter().for_each(|&index| self.log2_pw[index as usize] = f64::NAN);
        Ok(())
    }

    #[inline(always)]
    fn log2_priors(&mut self, rule: &Weighting, levels: u16) -> [f64; 2] {
        while self.priors.len() < levels.into() {
            let prior = rule.prior(self.priors.len() as u16 + 1);
            self.priors.push([prior.log2(), prior.plus_one().log2()]);
        }
        self.priors[usize::from(levels) - 1]
    }
}

impl<T: Counts, R: Rule, E: NodeEstimator> Tree<T, R, E> {
    /// Adds `count` occurrences of `symbol` to the counts, and leaves the weights for `reweigh`.
    #[inline]
    pub fn add(
        &mut self,
        path: &mut TreePath<T>,
        root: usize,
        context: ContextBits<'_>,
        symbol: u32,
        count: f64,
    ) -> Result<()> {
        self.locate(path, root, context);
        self.complete(path, root, context)?;
        let nodes = self.nodes.edit_many(path.nodes().iter().copied());
        for &index in path.nodes() {
            let node = &mut nodes[index as usize];
            if node.levels > 0 {
                node.counts.add(&mut self.entries, symbol, count);
            }
        }
        Ok(())
    }

    /// Does [`add`](Self::add) for each tally, quickly if neighbours share their nearest bits.
    ///
    /// Each path starts from the last, and a node gets all its counts when the paths leave it.
    pub fn add_all(
        &mut self,
        path: &mut TreePath<T>,
        (root, len): (usize, u32),
        tallies: impl Iterator<Item = Tally>,
        pacer: &mut Pacer<'_>,
    ) -> Result<()> {
        let (mut owed, mut previous) = ([T::EMPTY; 66], None::<u64>);
        path.len = 0;
        for Tally { context: bits, symbol, count } in tallies {
            pacer.add(256)?;
            let context = ContextBits::short(bits, len);
            if !T::DENSE {
                self.add(path, root, context, symbol, count)?;
                continue;
            }
            match previous.replace(bits).map(|previous| (previous ^ bits).trailing_zeros()) {
                None => self.locate(path, root, context),
                Some(shared) if shared < len => {
                    self.leave_below(path, shared + 1, &mut owed)?;
                    let kept = path.len.saturating_sub(1);
                    self.locate_below(path, kept, path.nodes[kept], context);
                }
                Some(_) => {}
            }
            self.complete(path, root, context)?;
            owed[path.len].add(&mut self.entries, symbol, count);
        }
        if T::DENSE { self.leave_below(path, 0, &mut owed) } else { Ok(()) }
    }

    /// Takes the nodes of `depth` and more off a path. Each gets what it is `owed`, by the length
    /// of its path, and passes that on to its parent.
    #[inline(always)]
    fn leave_below(&mut self, path: &mut TreePath<T>, depth: u32, owed: &mut [T]) -> Result<()> {
        self.nodes.reserve(0, path.len)?;
        while let Some(&index) = path.nodes().last() {
            if u32::from(self.nodes[index as usize].depth) < depth {
                break;
            }
            let counts = std::mem::replace(&mut owed[path.len], T::EMPTY).per_symbol(&[], 0);
            path.len -= 1;
            for (symbol, &count) in (0..).zip(counts.as_ref()) {
                self.nodes.edit(index).counts.add(&mut self.entries, symbol, count);
                owed[path.len].add(&mut self.entries, symbol, count);
            }
        }
        Ok(())
    }

    /// log₂ Pe of all that a node has counted.
    pub fn log2_pe(&self, counts: &T) -> f64 {
        self.estimator.log2_pe(counts, &self.entries, &mut Default::default())
    }
}

impl<T: Counts, E: NodeEstimator> Tree<T, Weighting, E> {
    /// Sets a root's weights from its counts, and returns log₂ of its block probability.
    ///
    /// Equal counts give equal results, bit for bit, however they were learned.
    pub fn reweigh(&mut self, root: usize, known: &mut Weighing, poll: Poll<'_>) -> Result<f64> {
        let Some(root) = self.root(root) else { return Ok(0.0) };
        let mut pending = vec![(root.node, false)];
        let mut finished: Vec<f64> = Vec::new();
        let mut pacer = Pacer::new(poll);
        while let Some((index, children_done)) = pending.pop() {
            pacer.add(64)?;
            if let Some(&pw) = known.log2_pw.get(index as usize).filter(|pw| !pw.is_nan()) {
                finished.push(pw);
                continue;
            }
            let node = self.nodes[index as usize];
            let mut log2_pe =
                || self.estimator.log2_pe(&node.counts, &self.entries, &mut known.terms);
            let pw = if u32::from(node.depth) == root.len {
                log2_pe()
            } else if !children_done {
                let [zero, one] = node.children;
                prefetch_whole(&self.nodes, one as usize);
                pending.extend([(index, true), (one, false), (zero, false)]);
                continue;
            } else {
                let below: f64 = finished.drain(finished.len() - 2..).sum();
                if node.levels == 0 {
                    below
                } else {
                    let (prior, pe) = (self.rule.prior(node.levels), log2_pe());
                    let [log2_prior, log2_whole] = known.log2_priors(&self.rule, node.levels);
                    self.nodes.reserve(0, 1)?;
                    self.nodes.edit(index).weight = prior * Odds::from_log2(pe - below);
                    log2_sum(pe + log2_prior, below) - log2_whole
                }
            };
            if let Some(place) = known.log2_pw.get_mut(index as usize) {
                *place = pw;
            }
            finished.push(pw);
        }
        Ok(finished[0])
    }
}

impl<T: Counts> Tree<T, Weighting> {
    /// Learns `count` occurrences of `symbol` in one pass, and returns log₂ of their probability.
    pub fn learn_repeated(
        &mut self,
        path: &mut TreePath<T>,
        root: usize,
        context: ContextBits<'_>,
        symbol: u32,
        count: f64,
    ) -> Result<f64> {
        self.locate(path, root, context);
        self.complete(path, root, context)?;

        let mut child_pw = None;
        for &index in path.nodes().iter().rev() {
            let node = self.nodes.edit(index);
            if node.levels == 0 {
                continue;
            }
            let total = self.estimator.denominator(&node.counts);
            let alpha = self.estimator.pseudo_count(&node.counts);
            let seen = node.counts.add(&mut self.entries, symbol, count) + alpha;
            let pe = log2_rising(seen, count) - log2_rising(total, count);
            child_pw = Some(child_pw.map_or(pe, |child_pw| {
                let odds = node.weight;
                node.weight = odds * Odds::from_log2(pe - child_pw);
                let sum = odds.plus_one();
                log2_sum(pe + (odds / sum).log2(), child_pw - sum.log2())
            }));
        }
        Ok(child_pw.unwrap_or(0.0))
    }
}
