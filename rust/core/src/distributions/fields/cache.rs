//! A density for wide states: counts of whole states, which escape to a base density.
//!
//! Each distinct state gives half of its first occurrence to the escape, and teaches the base once.
//! With `c(x)` the rest of its count, and `m` one more than all that was given to the escape:
//!
//! ```text
//! ρ(x) = (c(x) + m · base(x)) / (Σ c + m)
//! ```
//!
//! That is the Pitman–Yor process with a discount of ½ and one table for each state. Once the cache
//! is full, every occurrence of a state outside it goes to the escape and the base.

use std::any::Any;

use super::chain::FieldChain;
use crate::distributions::density::{CACHE, Density, sharing_cap, unlike};
use crate::distributions::marginal::cell;
use crate::distributions::recoding::Recoding;
use crate::distributions::states::space::{Space, States};
use crate::distributions::states::weighted::WeightedStates;
use crate::support::memory::over_cap;
use crate::support::model::ModelState;
use crate::support::odds::log2_sum;
use crate::support::polling::Pacer;
use crate::support::saving::{StateReader, StateWriter};
use crate::support::undo::Undo;
use crate::tree::log2_rising;
use crate::{Poll, Result};

/// The cache takes no new states once it has this many bytes.
const CACHE_BYTES: usize = 64 << 20;
const DISCOUNT: f64 = 0.5;

/// c(x) for a state of this weight.
fn kept(weight: f64) -> f64 {
    weight - DISCOUNT * weight.min(1.0)
}

#[derive(Debug, Clone, Copy, Default)]
struct CacheTotals {
    cached: f64,
    /// What the cached states have given to the escape.
    discounted: f64,
    /// The weight of the states that found the cache full.
    overflow: f64,
    bits: f64,
}

/// Whole states with their weights, over a chain.
pub struct StateCache {
    states: WeightedStates,
    base: FieldChain,
    totals: CacheTotals,
    savepoints: Vec<CacheTotals>,
}

impl StateCache {
    pub fn new(base: FieldChain) -> Self {
        let states = WeightedStates::new(base.space());
        Self { states, base, totals: CacheTotals::default(), savepoints: Vec::new() }
    }

    pub fn load(input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<Self> {
        let mut cache = Self::new(FieldChain::load(input, poll)?);
        cache.states = WeightedStates::load(input, cache.base.space())?;
        let (cached, discounted, overflow) = (input.count()?, input.count()?, input.count()?);
        cache.totals =
            CacheTotals { cached, discounted, overflow, bits: input.float(-1.0..=1e30)? };
        Ok(cache)
    }

    fn escape(&self) -> f64 {
        1.0 + self.totals.discounted + self.totals.overflow
    }

    fn is_left_out(&self, weight: f64) -> bool {
        weight == 0.0 && self.states.nbytes() >= CACHE_BYTES
    }

    /// log₂ of ρ's numerator.
    fn log2_mass(&self, weight: f64, log2_base: f64) -> f64 {
        let escaped = self.escape().log2() + log2_base;
        if weight > 0.0 { log2_sum(kept(weight).log2(), escaped) } else { escaped }
    }

    /// Learns one state, and returns the bits that its occurrences cost.
    fn learn_one(&mut self, state: &[u64], more: f64) -> Result<f64> {
        let (weight, all) = (self.states.weight(state), self.total() + 1.0);
        let log2_base = self.base.log2_prob(state);
        let (log2_mass, first) = (self.log2_mass(weight, log2_base), more.min(1.0));
        let after_first = log2_mass.exp2() + kept(weight + first) - kept(weight);
        let bits = log2_rising(all, more)
            - first * log2_mass
            - log2_rising(after_first.max(DISCOUNT), more - first);
        let mut taught = more;
        if self.is_left_out(weight) {
            self.totals.overflow += more;
        } else {
            taught = (weight + more).min(1.0) - weight.min(1.0);
            self.states.add(state, more)?;
            self.totals.cached += more;
            self.totals.discounted += DISCOUNT * taught;
        }
        if taught > 0.0 {
            sharing_cap(&mut self.base, self.states.nbytes(), |base| {
                base.learn_one(state, taught)
            })?;
        }
        self.totals.bits += bits;
        if self.nbytes() > self.max_bytes() { Err(over_cap(self.max_bytes())) } else { Ok(bits) }
    }

    fn learn_rows<'a>(
        &mut self,
        rows: impl Iterator<Item = (&'a [u64], f64)>,
        poll: Poll<'_>,
    ) -> Result<f64> {
        let (mut pacer, work) = (Pacer::new(poll), 256 * self.space().slots.len());
        let rows = rows.filter(|&(_, weight)| weight > 0.0);
        rows.map(|(state, weight)| pacer.add(work).and_then(|()| self.learn_one(state, weight)))
            .sum()
    }
}

impl Density for StateCache {
    fn space(&self) -> &Space {
        self.base.space()
    }

    fn total(&self) -> f64 {
        self.totals.cached + self.totals.overflow
    }

    fn total_bits(&self) -> Option<f64> {
        Some(self.totals.bits)
    }

    fn log2_prob(&mut self, state: &[u64]) -> f64 {
        let log2_base = self.base.log2_prob(state);
        self.log2_mass(self.states.weight(state), log2_base) - (self.total() + 1.0).log2()
    }

    fn recoding(&mut self, state: &[u64]) -> (f64, Recoding) {
        let (weight, all) = (self.states.weight(state), self.total() + 1.0);
        let (log2_base, base) = self.base.recoding(state);
        let log2_prob = self.log2_mass(weight, log2_base) - all.log2();
        if self.is_left_out(weight) {
            return (log2_prob, base);
        }
        let taught = 1.0 - weight.min(1.0);
        let base_after = (log2_base + (1.0 + taught * base.gain.min(f64::MAX)).log2()).exp2();
        let rise = kept(weight + 1.0) - kept(weight)
            + (self.escape() + DISCOUNT * taught) * base_after
            - self.escape() * log2_base.exp2();
        let prob = log2_prob.exp2();
        let gain = (rise - prob) / ((all + 1.0) * prob);
        (log2_prob, Recoding { gain, miss: (1.0 - (prob * all + rise) / (all + 1.0)).max(0.0) })
    }

    fn marginal(&mut self, fields: &[usize], poll: Poll<'_>) -> Result<Vec<f64>> {
        let (mut table, all) = (self.base.marginal(fields, poll)?, self.total() + 1.0);
        table.iter_mut().for_each(|chance| *chance *= self.escape() / all);
        for (state, weight) in self.states.iter() {
            table[cell(self.space(), fields, state)] += kept(weight) / all;
        }
        Ok(table)
    }

    fn sample(&mut self, len: usize, seed: u64, poll: Poll<'_>) -> Result<States> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut states = self.base.sample(len, rng.u64(..), poll)?;
        let running = self.states.iter().scan(0.0, |sum, (_, weight)| {
            *sum += kept(weight);
            Some(*sum)
        });
        let running: Vec<f64> = running.collect();
        for out in states.data.chunks_exact_mut(states.words) {
            let drawn = rng.f64() * (self.total() + 1.0);
            let at = running.partition_point(|&sum| sum <= drawn);
            if at < running.len() {
                out.copy_from_slice(self.states.get(at).0);
            }
        }
        Ok(states)
    }

    fn clone_boxed(&self) -> Result<Box<dyn Density>> {
        let (states, base) = (self.states.try_clone()?, self.base.try_clone()?);
        Ok(Box::new(Self { states, base, totals: self.totals, savepoints: Vec::new() }))
    }

    fn learn(&mut self, states: &States, weights: Option<&[f64]>, poll: Poll<'_>) -> Result<f64> {
        let rows = states.iter().enumerate();
        self.learn_rows(rows.map(|(at, state)| (state, weights.map_or(1.0, |all| all[at]))), poll)
    }

    fn merge_from(&mut self, other: &dyn Density, poll: Poll<'_>) -> Result<()> {
        let other: &Self =
            (other as &dyn Any).downcast_ref().ok_or_else(|| unlike("types or order"))?;
        self.learn_rows(other.states.iter(), poll)?;
        if other.totals.overflow > 0.0 {
            // The states that its cache left out are known only to its base.
            self.totals.overflow += other.totals.overflow;
            sharing_cap(&mut self.base, self.states.nbytes(), |base| {
                base.merge_from(&other.base, poll)
            })?;
        }
        Ok(())
    }
}

impl ModelState for StateCache {
    fn count(&self) -> u64 {
        self.total() as u64
    }

    fn nbytes(&self) -> usize {
        self.states.nbytes() + self.base.nbytes()
    }

    fn max_bytes(&self) -> usize {
        self.base.max_bytes()
    }

    fn apply_cap(&mut self, max_bytes: usize) {
        self.base.apply_cap(max_bytes);
    }

    fn write(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        out.integer(CACHE);
        self.base.write(out, poll)?;
        self.states.save(out);
        let CacheTotals { cached, discounted, overflow, bits } = self.totals;
        [cached, discounted, overflow].into_iter().for_each(|total| out.count(total));
        out.float(bits);
        Ok(())
    }
}

impl Undo for StateCache {
    fn begin(&mut self) {
        self.savepoints.push(self.totals);
        self.states.begin();
        self.base.begin();
    }

    fn commit(&mut self) {
        self.savepoints.pop();
        self.states.commit();
        self.base.commit();
    }

    fn undo(&mut self) {
        self.totals = self.savepoints.pop().unwrap_or_default();
        self.states.undo();
        self.base.undo();
    }
}
