//! The Bayesian mixture of binarized CTW and a chain over whole fields.

use std::any::Any;

use super::chain::FieldChain;
use super::memo::StateMemo;
use crate::distributions::binarized::mixture::BinarizedCtw;
use crate::distributions::density::{BLEND, Density, sharing_cap, unlike};
use crate::distributions::marginal::draw_from_table;
use crate::distributions::recoding::Recoding;
use crate::distributions::states::network::Network;
use crate::distributions::states::space::{Space, States};
use crate::support::memory::try_filled;
use crate::support::model::ModelState;
use crate::support::odds::log2_total;
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::support::undo::{Undo, atomically};
use crate::{Poll, Result};

/// A part with this many bits less weight than the other's term does not show in their sum.
const NEGLIGIBLE: f64 = 64.0;
/// Draws that outnumber the states are quicker from a table of them, if it is no larger than this.
const MAX_DRAWN_TABLE: f64 = (1 << 20) as f64;

fn log2_sum(a: f64, b: f64) -> f64 {
    log2_total([a, b].into_iter())
}

/// Two densities that learn the same states, each with a prior of a half.
pub struct DensityBlend {
    binarized: BinarizedCtw,
    chain: FieldChain,
    log2_probs: StateMemo,
    pseudo_counts: StateMemo,
}

impl DensityBlend {
    pub fn new(binarized: BinarizedCtw, chain: FieldChain) -> Self {
        let [log2_probs, pseudo_counts] = [binarized.space().bits; 2].map(StateMemo::new);
        Self { binarized, chain, log2_probs, pseudo_counts }
    }

    fn changing(&mut self) -> (&mut BinarizedCtw, &mut FieldChain) {
        self.log2_probs.forget();
        self.pseudo_counts.forget();
        (&mut self.binarized, &mut self.chain)
    }

    /// Learns in both parts, and returns the cost. With `is_atomic` it needs no transaction.
    fn teach(
        &mut self,
        states: &States,
        weights: Option<&[f64]>,
        is_atomic: bool,
        poll: Poll<'_>,
    ) -> Result<f64> {
        let [(_, weight), (_, other_weight)] = self.parts();
        let (binarized, chain) = self.changing();
        let learn = if is_atomic { BinarizedCtw::learn_atomically } else { BinarizedCtw::learn };
        let mut both = |chain: &mut FieldChain| {
            let second =
                sharing_cap(chain, binarized.nbytes(), |part| part.learn(states, weights, poll))?;
            let first =
                sharing_cap(binarized, chain.nbytes(), |part| learn(part, states, weights, poll))?;
            Ok(0.0 - log2_sum(weight - first, other_weight - second))
        };
        if is_atomic { atomically(chain, both) } else { both(chain) }
    }

    pub fn load(input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<Self> {
        let blend =
            Self::new(BinarizedCtw::load_tagged(input, poll)?, FieldChain::load(input, poll)?);
        if blend.binarized.space() == blend.chain.space() { Ok(blend) } else { Err(damaged()) }
    }

    fn work_out(&mut self, state: &[u64]) -> f64 {
        let [(best, weight), (other, other_weight)] = self.parts_by_weight();
        let first = weight + best.log2_prob(state);
        if other_weight < first - NEGLIGIBLE {
            return first;
        }
        log2_sum(first, other_weight + other.log2_prob(state))
    }

    fn blocks(&self) -> [f64; 2] {
        [self.binarized.total_bits(), self.chain.total_bits()].map(|bits| -bits.unwrap_or(0.0))
    }

    /// Each part, with log₂ of its posterior weight.
    fn parts(&mut self) -> [(&mut dyn Density, f64); 2] {
        let [first, second] = self.blocks();
        let weight = -log2_sum(0.0, -(first - second).abs());
        let weights = [first, second].map(|own| own - first.max(second) + weight);
        [(&mut self.binarized, weights[0]), (&mut self.chain, weights[1])]
    }

    fn parts_by_weight(&mut self) -> [(&mut dyn Density, f64); 2] {
        let [a, b] = self.parts();
        if a.1 >= b.1 { [a, b] } else { [b, a] }
    }
}

impl Density for DensityBlend {
    fn space(&self) -> &Space {
        self.binarized.space()
    }

    fn total(&self) -> f64 {
        self.binarized.total()
    }

    fn total_bits(&self) -> Option<f64> {
        let [first, second] = self.blocks();
        Some(1.0 - log2_sum(first, second))
    }

    fn order_weights(&self) -> Vec<(&Network, f64)> {
        self.binarized.order_weights()
    }

    fn log2_prob(&mut self, state: &[u64]) -> f64 {
        self.log2_probs.get(state).unwrap_or_else(|| {
            let answer = self.work_out(state);
            self.log2_probs.keep(state, answer)
        })
    }

    fn recoding(&mut self, state: &[u64]) -> (f64, Recoding) {
        let parts = self.parts();
        let weights = [parts[0].1, parts[1].1];
        let best = usize::from(weights[1] > weights[0]);
        Recoding::of_mixture(&weights, best, |at| parts[at].0.recoding(state))
    }

    fn pseudo_count(&mut self, state: &[u64]) -> f64 {
        self.pseudo_counts.get(state).unwrap_or_else(|| {
            let answer = self.recoding(state).1.pseudo_count_or(self.total());
            self.pseudo_counts.keep(state, answer)
        })
    }

    fn marginal(&mut self, fields: &[usize], poll: Poll<'_>) -> Result<Vec<f64>> {
        let [(best, weight), (other, other_weight)] = self.parts_by_weight();
        let (mut table, weight) = (best.marginal(fields, poll)?, weight.exp2());
        if other_weight > table.iter().copied().fold(1.0, f64::min).log2() - NEGLIGIBLE {
            let (other, other_weight) = (other.marginal(fields, poll)?, other_weight.exp2());
            table.iter_mut().zip(other).for_each(|(a, b)| *a = *a * weight + b * other_weight);
        }
        Ok(table)
    }

    fn sample(&mut self, len: usize, seed: u64, poll: Poll<'_>) -> Result<States> {
        if self.space().size() <= (len as f64).min(MAX_DRAWN_TABLE) {
            let table = self.marginal(&Vec::from_iter(0..self.space().slots.len()), poll)?;
            return draw_from_table(self.space(), table, len, seed, poll);
        }
        let [(first, weight), (second, _)] = self.parts();
        let (mut rng, mut is_first) = (fastrand::Rng::with_seed(seed), try_filled(false, len)?);
        is_first.fill_with(|| rng.f64() < weight.exp2());
        let firsts = is_first.iter().filter(|&&is_first| is_first).count();
        let drawn = [
            second.sample(len - firsts, rng.u64(..), poll)?,
            first.sample(firsts, rng.u64(..), poll)?,
        ];
        let (mut states, mut drawn) =
            (States::zeros(drawn[0].words, len)?, drawn.each_ref().map(States::iter));
        for (out, is_first) in states.data.chunks_exact_mut(states.words).zip(is_first) {
            out.copy_from_slice(drawn[usize::from(is_first)].next().expect("enough were drawn"));
        }
        Ok(states)
    }

    fn clone_boxed(&self) -> Result<Box<dyn Density>> {
        Ok(Box::new(Self::new(self.binarized.try_clone()?, self.chain.try_clone()?)))
    }

    fn learn(&mut self, states: &States, weights: Option<&[f64]>, poll: Poll<'_>) -> Result<f64> {
        self.teach(states, weights, false, poll)
    }

    fn learn_atomically(
        &mut self,
        states: &States,
        weights: Option<&[f64]>,
        poll: Poll<'_>,
    ) -> Result<f64> {
        self.teach(states, weights, true, poll)
    }

    fn merge_from(&mut self, other: &dyn Density, poll: Poll<'_>) -> Result<()> {
        let what =
            if other.total_bits().is_some() { "parents, order or half_life" } else { "types" };
        let other: &Self = (other as &dyn Any).downcast_ref().ok_or_else(|| unlike(what))?;
        let (binarized, chain) = self.changing();
        sharing_cap(binarized, chain.nbytes(), |part| part.merge_from(&other.binarized, poll))?;
        sharing_cap(chain, binarized.nbytes(), |part| part.merge_from(&other.chain, poll))
    }
}

impl ModelState for DensityBlend {
    fn count(&self) -> u64 {
        self.binarized.count()
    }

    fn nbytes(&self) -> usize {
        self.binarized.nbytes() + self.chain.nbytes()
    }

    fn max_bytes(&self) -> usize {
        self.binarized.max_bytes()
    }

    fn apply_cap(&mut self, max_bytes: usize) {
        self.binarized.apply_cap(max_bytes);
        self.chain.apply_cap(max_bytes);
    }

    fn write(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        out.integer(BLEND);
        self.binarized.write(out, poll)?;
        self.chain.write(out, poll)
    }
}

impl Undo for DensityBlend {
    fn begin(&mut self) {
        self.binarized.begin();
        self.chain.begin();
    }

    fn commit(&mut self) {
        self.binarized.commit();
        self.chain.commit();
    }

    fn undo(&mut self) {
        let (binarized, chain) = self.changing();
        binarized.undo();
        chain.undo();
    }
}
