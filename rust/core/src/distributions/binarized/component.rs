//! Binarized CTW under one network: a context tree for each bit of a state.

use super::bit::Bit;
use super::forest::Forest;
use super::sweep::{reversed, sweep};
use crate::distributions::marginal::Enumeration;
use crate::distributions::recoding::Recoding;
use crate::distributions::states::bits::{read, write};
use crate::distributions::states::distinct::DistinctStates;
use crate::distributions::states::network::Network;
use crate::distributions::states::space::{MAX_BITS, Space};
use crate::support::memory::try_filled;
use crate::support::odds::Odds;
use crate::support::polling::Pacer;
use crate::tree::{ContextBits, Weighing};
use crate::{Poll, Result};

/// A marginal of more bits is enumerated, which takes no memory beside its table.
const MAX_SWEPT_BITS: usize = 24;

/// A network's bits in order. Its states are packed in that order too, which makes a context of
/// all earlier bits one stretch.
#[derive(Debug)]
pub struct Component {
    pub network: Network,
    pub space: Space,
    pub bits: Vec<Bit>,
}

impl Component {
    /// The component whose trees are the roots from `first_root` on.
    pub fn new(space: &Space, network: Network, first_root: usize) -> Self {
        let space = space.clone().arranged(network.order());
        let mut bits = Vec::new();
        for (field, parents) in &network.0 {
            let slot = space.slots[*field];
            for place in (0..slot.width).rev() {
                let parents = parents.iter().map(|&parent| space.slots[parent]);
                bits.push(Bit::new(first_root + bits.len(), slot, place, parents));
            }
        }
        Self { network, space, bits }
    }

    /// Whether each of the first `len` bits has all those before it as its context.
    pub fn is_chain(&self, len: usize) -> bool {
        self.bits[..len].iter().enumerate().all(|(earlier, bit)| bit.follows_all(earlier))
    }

    /// The bits that `state` does not force, and their values.
    #[inline(always)]
    fn free_bits(&self, state: &[u64]) -> impl Iterator<Item = (&Bit, u32)> {
        self.bits.iter().filter_map(|bit| Some((bit, bit.value(state)?)))
    }

    pub fn log2_prob(&self, forest: &mut Forest, state: &[u64]) -> f64 {
        let mut probability = Odds::ONE;
        for (bit, value) in self.free_bits(state) {
            probability.multiply(forest.predict(bit, state)[value as usize]);
        }
        probability.quick_log2()
    }

    /// log₂ of the state's probability, and what an occurrence of it would do.
    pub fn recoding(&self, forest: &mut Forest, state: &[u64]) -> (f64, Recoding) {
        let (mut probability, mut recoding) = (Odds::ONE, Recoding::default());
        for (bit, value) in self.free_bits(state) {
            let (hit, factor) = forest.recoding(bit, state, value as usize);
            probability.multiply(hit);
            recoding.include(factor);
        }
        (probability.quick_log2(), recoding)
    }

    /// Learns one state, and returns log₂ of its probability.
    pub fn learn(&self, forest: &mut Forest, state: &[u64]) -> Result<f64> {
        let mut probability = Odds::ONE;
        for (bit, value) in self.free_bits(state) {
            probability.multiply(forest.learn(bit, state, value)?);
        }
        Ok(probability.quick_log2())
    }

    /// Learns a batch, and returns what [`Forest::count`] does for all of it.
    pub fn count(
        &self,
        forest: &mut Forest,
        batch: &DistinctStates,
        bulk: bool,
        poll: Poll,
    ) -> Result<f64> {
        let mut pacer = Pacer::new(poll);
        let (mut log2, mut words) = (0.0, [0; MAX_BITS / 64]);
        for bit in &self.bits {
            // Sorting has brought together the states that share their leading bits.
            let mut start = 0;
            while start < batch.counts.len() {
                let (first, mut counts) = (batch.states.get(start), [0.0; 2]);
                let run = batch.states.iter().zip(&batch.counts).skip(start);
                for (state, count) in run.take_while(|(state, _)| bit.same_context(first, state)) {
                    counts[read(state, bit.slot.shift + bit.place, 1) as usize] += count;
                    start += 1;
                    pacer.step()?;
                }
                if bit.value(first).is_some() {
                    let context = bit.context(first, &mut words);
                    log2 += forest.count(bit.root, context, counts, bulk)?;
                }
            }
            (pacer.poll)()?;
        }
        Ok(log2)
    }

    /// Learns the counts in `other`, and returns what [`Forest::count`] does for all of them.
    pub fn merge(
        &self,
        forest: &mut Forest,
        other: &Forest,
        bulk: bool,
        poll: Poll,
    ) -> Result<f64> {
        let mut pacer = Pacer::new(poll);
        let (mut log2, mut words) = (0.0, Vec::new());
        for bit in &self.bits {
            for index in other.tree.walk(bit.root) {
                pacer.step()?;
                let node = &other.tree.nodes()[index as usize];
                if u32::from(node.depth) == bit.context_len {
                    other.tree.leaf_context(index, &mut words);
                    let context = ContextBits::long(&words, bit.context_len);
                    log2 += forest.count(bit.root, context, node.counts.0, bulk)?;
                }
            }
        }
        Ok(log2)
    }

    /// Sets the weights from the counts, and returns log₂ of the block probability.
    pub fn reweigh(&self, forest: &mut Forest, poll: Poll<'_>) -> Result<f64> {
        let (known, tree) = (&mut Weighing::new(forest.tree.nodes().len()), &mut forest.tree);
        self.bits.iter().map(|bit| poll().and_then(|()| tree.reweigh(bit.root, known, poll))).sum()
    }

    /// Adds `weight` times this network's marginal to `table`.
    pub fn add_marginal(
        &self,
        forest: &mut Forest,
        sum: &Enumeration<'_>,
        table: &mut [f64],
        weight: f64,
        poll: Poll<'_>,
    ) -> Result<()> {
        let slots = || sum.strides.iter().map(|&(field, stride)| (self.space.slots[field], stride));
        let bits = &self.bits[..slots().map(|(slot, _)| slot.width as usize).sum()];
        let is_chain = self.network.order().zip(&sum.strides).all(|(field, it)| field == it.0)
            && self.is_chain(bits.len());
        let states: f64 = slots().map(|(slot, _)| slot.size()).product();
        if !is_chain || bits.len() > MAX_SWEPT_BITS || (bits.len() as f64).exp2() > 16.0 * states {
            let mut conditional = |field, state: &mut [u64], out: &mut [f64], poll: Poll<'_>| {
                self.conditional(forest, field, state, out, poll)
            };
            return sum.add_to(table, weight, &mut conditional, poll);
        }
        let masses = sweep(&forest.tree, bits, poll)?;
        // Each state's place among the masses, and its cell.
        let (mut places, mut shift) = (try_filled((0, 0), states as usize)?, 0);
        let mut known = 1;
        for (slot, stride) in slots() {
            let (first, others) = places.split_at_mut(known);
            for (code, out) in (1..=slot.largest).zip(others.chunks_mut(known)) {
                let step = (reversed(code, slot.width) << shift, code as usize * stride);
                for (out, (place, cell)) in out.iter_mut().zip(&*first) {
                    *out = (place + step.0 as u32, cell + step.1 as u32);
                }
            }
            (known, shift) = (known * (slot.largest as usize + 1), shift + slot.width);
        }
        let mut pacer = Pacer::new(poll);
        for (place, cell) in places {
            pacer.add(8)?;
            table[cell as usize] += weight * masses[place as usize];
        }
        Ok(())
    }

    /// Fills `out` with a field's distribution, given its parents in `state`.
    fn conditional(
        &self,
        forest: &mut Forest,
        field: usize,
        state: &mut [u64],
        out: &mut [f64],
        poll: Poll<'_>,
    ) -> Result<()> {
        let slot = self.space.slots[field];
        let first = (self.space.bits - slot.shift - slot.width) as usize;
        let mut pacer = Pacer::new(poll);
        // Each prefix's mass waits at the lowest code that has the prefix.
        out[0] = 1.0;
        for bit in &self.bits[first..][..slot.width as usize] {
            let half = 1 << bit.place;
            for code in (0..out.len() - half).step_by(2 * half) {
                pacer.step()?;
                slot.set(state, code as u64);
                let mass = out[code];
                [out[code], out[code + half]] = forest.predict(bit, state).map(|p| mass * p);
            }
        }
        Ok(())
    }

    pub fn sample(&self, forest: &mut Forest, rng: &mut fastrand::Rng, state: &mut [u64]) {
        state.fill(0);
        for bit in &self.bits {
            if bit.value(state).is_some() {
                let one = rng.f64() < forest.predict(bit, state)[1];
                write(state, bit.slot.shift + bit.place, 1, one.into());
            }
        }
    }
}
