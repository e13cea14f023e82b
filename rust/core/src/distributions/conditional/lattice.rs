//! The nodes of all decision trees on a few inputs, and how they learn.

use std::sync::LazyLock;

use super::prior::{ALPHAS, AlphaMixture, PerAlpha, accumulate};
use crate::Result;
use crate::distributions::states::weighted::WeightedStates;
use crate::support::key_set::KeySet;
use crate::support::odds::log2_total;
use crate::support::polling::Pacer;
use crate::support::undo::Undo;
use crate::support::undo_vec::UndoVec;
use crate::tree::{CountEntry, Counts, Sparse};

/// The most inputs over which all trees are mixed.
pub const MAX_MIXED_INPUTS: usize = 10;
/// The most ways in which a lattice can spell its output.
pub const MAX_SPELLINGS: usize = 2;

/// An output in each of its spellings, such as a position and the step that led there.
pub type Spelt = [u32; MAX_SPELLINGS];

static LOG2: LazyLock<[f64; MAX_MIXED_INPUTS + 1]> =
    LazyLock::new(|| std::array::from_fn(|number| (number as f64).log2()));

pub(super) const ROOT_KEY: [u64; 2] = [u64::MAX, 0];

#[derive(Debug, Clone, Copy)]
pub(super) struct LatticeNode {
    pub log2_pw: f64,
    /// A bit for each input whose value the node fixes.
    pub fixed: u16,
    /// Whether its counts have changed since `log2_pw` was worked out.
    pub is_stale: bool,
}

/// A node's counts of one spelling, and log₂ Pe under each pseudo-count.
#[derive(Debug, Clone, Copy)]
pub(super) struct Estimate {
    pub counts: Sparse,
    pub log2_pe: PerAlpha,
}

/// Every node that some row lies in. A node comes after all those that can split into it.
pub struct Lattice {
    pub(super) inputs: usize,
    pub(super) spellings: Vec<AlphaMixture>,
    /// A node's key is its highest fixed input with that input's value, and the node without it.
    pub(super) keys: KeySet,
    pub(super) nodes: UndoVec<LatticeNode>,
    /// For each node and input: the sum of the children's log₂ Pw if the input is free, and else
    /// the number of the node in which it is free.
    pub(super) links: UndoVec<f64>,
    pub(super) estimates: UndoVec<Estimate>,
    pub(super) entries: UndoVec<CountEntry>,
    stale: Vec<u32>,
    /// The node for each set of inputs, in the row at hand.
    path: Vec<u32>,
}

#[inline(always)]
pub(super) fn child_key(parent: u32, input: usize, value: u64) -> [u64; 2] {
    [u64::from(parent) << 8 | input as u64, value]
}

/// The places of the ones in `mask`.
#[inline(always)]
pub(super) fn ones(mask: usize) -> impl Iterator<Item = usize> + Clone {
    let rests = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// log₂ of the prior of each of `terms` estimates, and of each split, with `free` inputs left.
#[inline(always)]
pub(super) fn log2_priors(terms: usize, free: u32) -> (f64, f64) {
    let stop = -f64::from(terms.ilog2());
    if free == 0 { (stop, 0.0) } else { (stop - 1.0, -1.0 - LOG2[free as usize]) }
}

impl Lattice {
    /// An empty lattice, whose output has an alphabet of one of these sizes in each spelling.
    pub fn new(inputs: usize, alphabets: &[u64]) -> Self {
        debug_assert!(inputs <= MAX_MIXED_INPUTS && (1..=MAX_SPELLINGS).contains(&alphabets.len()));
        Self {
            inputs,
            spellings: alphabets.iter().copied().map(AlphaMixture::new).collect(),
            keys: KeySet::new(2),
            nodes: UndoVec::new(Vec::new()),
            links: UndoVec::new(Vec::new()),
            estimates: UndoVec::new(Vec::new()),
            entries: UndoVec::new(Vec::new()),
            stale: Vec::new(),
            path: Vec::new(),
        }
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            spellings: self.spellings.clone(),
            keys: self.keys.try_clone()?,
            nodes: self.nodes.try_clone()?,
            links: self.links.try_clone()?,
            estimates: self.estimates.try_clone()?,
            entries: self.entries.try_clone()?,
            ..Self::new(self.inputs, &[1])
        })
    }

    pub fn nbytes(&self) -> usize {
        let counts = self.estimates.nbytes() + self.entries.nbytes();
        self.keys.nbytes() + self.nodes.nbytes() + self.links.nbytes() + counts
    }

    /// log₂ Pw of all outputs, given their inputs.
    pub fn log2_block(&self) -> f64 {
        self.nodes.first().map_or(0.0, |root| root.log2_pw)
    }

    /// The weight of all rows.
    pub fn total(&self) -> f64 {
        self.estimates.first().map_or(0.0, |root| root.counts.total())
    }

    pub(super) fn all_inputs(&self) -> usize {
        (1 << self.inputs) - 1
    }

    #[inline(always)]
    pub(super) fn estimates_of(&self, node: u32) -> &[Estimate] {
        &self.estimates[node as usize * self.spellings.len()..][..self.spellings.len()]
    }

    #[inline(always)]
    pub(super) fn links_of(&self, node: u32) -> &[f64] {
        &self.links[node as usize * self.inputs..][..self.inputs]
    }

    /// Learns rows whose words are the inputs and then the output in each spelling. It stops and
    /// returns false if the lattice grows past `room` bytes, after which it must be undone.
    pub fn learn_all(
        &mut self,
        rows: &WeightedStates,
        room: usize,
        pacer: &mut Pacer<'_>,
    ) -> Result<bool> {
        // Working Pe out afresh visits all of a node's symbols, which a few rows do not repay.
        let symbols = self.estimates.first().map_or(0, |root| root.counts.entries());
        let one_by_one = rows.len() <= 1 + symbols / 8;
        for (row, weight) in rows.iter() {
            pacer.add(64 << self.inputs)?;
            let output = [row[self.inputs], row[row.len() - 1]].map(|symbol| symbol as u32);
            if one_by_one {
                self.learn(row, output, weight)?;
            } else {
                self.count(row, output, weight)?;
            }
            if self.nbytes() > room {
                return Ok(false);
            }
        }
        self.settle(pacer).map(|()| true)
    }

    /// Learns one row, and returns log₂ of the probability of its occurrences.
    pub fn learn(&mut self, row: &[u64], output: Spelt, weight: f64) -> Result<f64> {
        let before = self.log2_block();
        self.count(row, output, weight)?;
        for at in (0..self.path.len()).rev() {
            let node = self.path[at];
            for (spelling, prior) in self.spellings.iter().enumerate() {
                let estimate =
                    self.estimates.edit(node * self.spellings.len() as u32 + spelling as u32);
                let count = estimate.counts.count(&self.entries, output[spelling]) - weight;
                let total = estimate.counts.total() - weight;
                accumulate(
                    &mut estimate.log2_pe,
                    1.0,
                    prior.gain(count.max(0.0), total.max(0.0), weight),
                );
            }
            self.weigh(node)?;
        }
        self.stale.clear();
        Ok(self.log2_block() - before)
    }

    /// Adds a row to the counts alone. [`settle`](Self::settle) must follow before any other call.
    fn count(&mut self, row: &[u64], output: Spelt, weight: f64) -> Result<()> {
        let (len, spellings) = (1 << self.inputs, self.spellings.len());
        self.nodes.reserve(len, 2 * len)?;
        self.links.reserve(len * self.inputs, 0)?;
        self.estimates.reserve(len * spellings, 2 * len * spellings)?;
        self.entries.reserve(len * spellings, len * spellings)?;
        self.stale.try_reserve(len)?;
        self.path.resize(len, 0);
        for fixed in 0..len {
            let key = fixed.checked_ilog2().map_or(ROOT_KEY, |top| {
                child_key(self.path[fixed ^ 1 << top], top as usize, row[top as usize])
            });
            let node = self.keys.insert(&key)?;
            self.path[fixed] = node;
            if node as usize == self.nodes.len() {
                self.push_node(fixed);
            }
            if !self.nodes[node as usize].is_stale {
                self.nodes.edit(node).is_stale = true;
                self.stale.push(node);
            }
            for (spelling, &symbol) in (0..spellings as u32).zip(&output) {
                let estimate = self.estimates.edit(node * spellings as u32 + spelling);
                estimate.counts.add(&mut self.entries, symbol, weight);
            }
        }
        Ok(())
    }

    fn push_node(&mut self, fixed: usize) {
        self.nodes.push(LatticeNode { log2_pw: 0.0, fixed: fixed as u16, is_stale: false });
        for input in 0..self.inputs {
            let is_fixed = fixed >> input & 1 == 1;
            self.links.push(if is_fixed { self.path[fixed ^ 1 << input].into() } else { 0.0 });
        }
        for _ in 0..self.spellings.len() {
            self.estimates.push(Estimate { counts: Sparse::EMPTY, log2_pe: [0.0; ALPHAS] });
        }
    }

    /// Brings the probabilities up to date with the counts.
    fn settle(&mut self, pacer: &mut Pacer<'_>) -> Result<()> {
        let mut stale = std::mem::take(&mut self.stale);
        // Starting afresh costs little more, and leaves no trace of how the counts arrived.
        if 4 * stale.len() >= self.nodes.len() {
            self.nodes.reserve(0, self.nodes.len())?;
            self.links.reserve(0, self.links.len())?;
            stale.clear();
            stale.try_reserve(self.nodes.len())?;
            stale.extend(0..self.nodes.len() as u32);
            for &node in &stale {
                self.nodes.edit(node).log2_pw = 0.0;
                for input in ones(self.all_inputs() ^ usize::from(self.nodes[node as usize].fixed))
                {
                    *self.links.edit(node * self.inputs as u32 + input as u32) = 0.0;
                }
            }
        }
        stale.sort_unstable();
        let mut counts = Vec::new();
        for &node in stale.iter().rev() {
            self.estimates.reserve(0, self.spellings.len())?;
            for (spelling, prior) in self.spellings.iter().enumerate() {
                let estimate =
                    self.estimates.edit(node * self.spellings.len() as u32 + spelling as u32);
                counts.clear();
                counts.try_reserve(estimate.counts.entries())?;
                estimate.counts.for_each(&self.entries, &mut |_, count| counts.push(count));
                counts.sort_unstable_by(f64::total_cmp);
                estimate.log2_pe = prior.total_term(0.0, estimate.counts.total()).map(|term| -term);
                for &count in &counts {
                    accumulate(&mut estimate.log2_pe, 1.0, prior.symbol_term(0.0, count));
                }
                pacer.add(256 * counts.len())?;
            }
            self.weigh(node)?;
        }
        Ok(())
    }

    /// log₂ Pw of a node whose `free` inputs have these sums over their children.
    #[inline]
    pub(super) fn mix(&self, node: u32, free: usize, splits: &[f64]) -> f64 {
        let estimates = self.estimates_of(node);
        let (stop, split) = log2_priors(ALPHAS * estimates.len(), free.count_ones());
        let (mut terms, mut len) = ([0.0; ALPHAS * MAX_SPELLINGS + MAX_MIXED_INPUTS], 0);
        for estimate in estimates {
            terms[len..len + ALPHAS].copy_from_slice(&estimate.log2_pe.map(|pe| pe + stop));
            len += ALPHAS;
        }
        for input in ones(free) {
            terms[len] = splits[input] + split;
            len += 1;
        }
        log2_total(terms[..len].iter().copied())
    }

    /// Works out a node's Pw, and passes the change on to the nodes that can split into it.
    fn weigh(&mut self, node: u32) -> Result<()> {
        let LatticeNode { log2_pw: before, fixed, .. } = self.nodes[node as usize];
        let log2_pw = self.mix(node, self.all_inputs() ^ usize::from(fixed), self.links_of(node));
        self.nodes.reserve(0, 1)?;
        self.links.reserve(0, self.inputs)?;
        *self.nodes.edit(node) = LatticeNode { log2_pw, fixed, is_stale: false };
        for input in ones(fixed.into()) {
            let parent = self.links_of(node)[input] as u32;
            *self.links.edit(parent * self.inputs as u32 + input as u32) += log2_pw - before;
        }
        Ok(())
    }

    /// Visits each distinct row, with its output in the first spelling and its weight.
    pub fn for_each_row(
        &self,
        mut visit: impl FnMut(&[u64], u32, f64) -> Result<()>,
    ) -> Result<()> {
        let (mut row, mut outputs) = (vec![0; self.inputs], Vec::new());
        for node in 0..self.nodes.len() as u32 {
            if usize::from(self.nodes[node as usize].fixed) == self.all_inputs() {
                row.iter_mut().rev().fold(node, |at, value| {
                    *value = self.keys.key(at)[1];
                    (self.keys.key(at)[0] >> 8) as u32
                });
                let counts = &self.estimates_of(node)[0].counts;
                counts.for_each(&self.entries, &mut |symbol, count| outputs.push((symbol, count)));
                outputs.drain(..).try_for_each(|(symbol, count)| visit(&row, symbol, count))?;
            }
        }
        Ok(())
    }

    fn for_each_part(&mut self, act: fn(&mut dyn Undo)) {
        act(&mut self.keys);
        act(&mut self.nodes);
        act(&mut self.links);
        act(&mut self.estimates);
        act(&mut self.entries);
    }
}

impl Undo for Lattice {
    fn begin(&mut self) {
        self.for_each_part(|part| part.begin());
    }

    fn commit(&mut self) {
        self.for_each_part(|part| part.commit());
    }

    fn undo(&mut self) {
        self.stale.clear();
        self.for_each_part(|part| part.undo());
    }
}
