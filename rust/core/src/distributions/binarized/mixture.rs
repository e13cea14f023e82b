//! Binarized CTW, as a Bayesian mixture over one or more networks.

use std::any::Any;
use std::sync::Arc;

use super::component::Component;
use super::forest::Forest;
use crate::distributions::density::{BINARIZED, Density, WEIGHTED_BINARIZED, unlike};
use crate::distributions::marginal::{Enumeration, empty_table};
use crate::distributions::recoding::Recoding;
use crate::distributions::states::distinct::DistinctStates;
use crate::distributions::states::network::Network;
use crate::distributions::states::space::{Space, States};
use crate::support::model::ModelState;
use crate::support::odds::{Odds, log2_total};
use crate::support::polling::Pacer;
use crate::support::saving::{MAX_COUNT, StateReader, StateWriter, damaged};
use crate::support::undo::{Undo, atomically};
use crate::tree::{ContextBits, Dirichlet, Lane, Tree, TreeSettings, Weighting};
use crate::{Error, Poll, Result};

const MAX_NETWORKS: usize = 1024;
const FEWEST_ABREAST: usize = 6;
/// A term this many bits below a sum does not show in it.
const NEGLIGIBLE: f64 = 64.0;

#[derive(Debug)]
struct MixtureStructure {
    space: Space,
    components: Vec<Component>,
    /// Whether the components are many orders of one word, which then learn a state side by side.
    learns_abreast: bool,
}

#[derive(Debug, Clone)]
struct Evidence {
    count: f64,
    /// log₂ of each component's block probability.
    blocks: Vec<f64>,
    /// log₂ of each component's posterior weight.
    weights: Vec<f64>,
    best: usize,
}

impl Evidence {
    fn new(count: f64, blocks: Vec<f64>) -> Self {
        let mut evidence = Self { count, weights: blocks.clone(), blocks, best: 0 };
        evidence.weigh();
        evidence
    }

    /// Sets the weights from the blocks.
    fn weigh(&mut self) {
        let Self { blocks, weights, best, .. } = self;
        *best = (0..blocks.len()).max_by(|&a, &b| blocks[a].total_cmp(&blocks[b])).unwrap_or(0);
        let relative = blocks.iter().map(|block| block - blocks[*best]);
        let sum = log2_total(relative.clone());
        weights.iter_mut().zip(relative).for_each(|(weight, relative)| *weight = relative - sum);
    }

    /// log₂ of the mixture of these log₂ probabilities.
    fn mix(&self, terms: &[f64]) -> f64 {
        log2_total(terms.iter().zip(&self.weights).map(|(term, weight)| term + weight))
    }
}

/// Estimates a distribution with one binary CTW for each bit, whose context is the earlier bits
/// of its own field and then its field's parents.
pub struct BinarizedCtw {
    structure: Arc<MixtureStructure>,
    forest: Forest,
    evidence: Evidence,
    savepoints: Vec<Evidence>,
    /// A state as one component packs it.
    state: Vec<u64>,
}

impl BinarizedCtw {
    /// The mixture that starts with equal weight on each of `networks`.
    pub fn new(space: Space, networks: Vec<Network>, max_bytes: usize) -> Result<Self> {
        space.check_narrow()?;
        if !(1..=MAX_NETWORKS).contains(&networks.len()) {
            let why = format!("a mixture has 1 to {MAX_NETWORKS} orders, not {}", networks.len());
            return Err(Error::Argument(why));
        }
        let mut components = Vec::new();
        for network in networks {
            network.check_fields(space.slots.len())?;
            components.push(Component::new(
                &space,
                network,
                components.len() * space.bits as usize,
            ));
        }
        let tree = Tree::new(
            TreeSettings::binary(max_bytes),
            Weighting::new(0.5, space.bits)?,
            Dirichlet::BINARY_KT,
        )?;
        let learns_abreast = components.len() >= FEWEST_ABREAST
            && space.words() == 1
            && components.iter().all(|component| component.is_chain(component.bits.len()));
        Ok(Self {
            forest: Forest::new(tree),
            evidence: Evidence::new(0.0, vec![0.0; components.len()]),
            savepoints: Vec::new(),
            state: vec![0; space.words()],
            structure: Arc::new(MixtureStructure { space, components, learns_abreast }),
        })
    }

    pub(in crate::distributions) fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            structure: Arc::clone(&self.structure),
            forest: Forest::new(self.forest.tree.try_clone()?),
            evidence: self.evidence.clone(),
            savepoints: Vec::new(),
            state: self.state.clone(),
        })
    }

    fn networks(&self) -> impl Iterator<Item = &Network> {
        self.structure.components.iter().map(|component| &component.network)
    }

    /// Whether to count `contexts` contexts first and weigh every node after, rather than weigh
    /// along each one's path.
    fn is_bulk(&self, contexts: usize) -> bool {
        contexts.saturating_mul(16) >= self.forest.tree.nodes().len()
    }

    /// Learns one state, and returns log₂ of its probability under each component.
    fn learn_one(&mut self, state: &[u64]) -> Result<Vec<f64>> {
        let MixtureStructure { space, components, learns_abreast } = &*self.structure;
        if !learns_abreast {
            let learn = |component: &Component| {
                component.space.repack(space, state, &mut self.state);
                component.learn(&mut self.forest, &self.state)
            };
            return components.iter().map(learn).collect();
        }
        let mut states = vec![[0]; components.len()];
        for (component, own) in components.iter().zip(&mut states) {
            component.space.repack(space, state, own);
        }
        let most = components.len() * space.bits as usize;
        let (mut lanes, mut owners) = (Vec::with_capacity(most), Vec::with_capacity(most));
        for len in 0..space.bits {
            for (owner, (component, state)) in components.iter().zip(&states).enumerate() {
                let bit = &component.bits[len as usize];
                if let Some(value) = bit.value(state) {
                    let context = ContextBits::short(state[0].unbounded_shr(space.bits - len), len);
                    lanes.push(Lane::new(bit.root, context, value));
                    owners.push(owner);
                }
            }
        }
        self.forest.learn_abreast(&mut lanes)?;
        let mut probabilities = vec![Odds::ONE; components.len()];
        for (lane, owner) in lanes.iter().zip(owners) {
            probabilities[owner].multiply(lane.observed);
        }
        Ok(probabilities.into_iter().map(Odds::quick_log2).collect())
    }

    /// Takes in what the components returned for `count` new states, and returns their cost.
    fn add_evidence(
        &mut self,
        count: f64,
        mut gains: Vec<f64>,
        bulk: bool,
        poll: Poll,
    ) -> Result<f64> {
        let blocks = &mut self.evidence.blocks;
        for (at, component) in self.structure.components.iter().enumerate() {
            if bulk {
                let block = component.reweigh(&mut self.forest, poll)?;
                (gains[at], blocks[at]) = (block - blocks[at], block);
            } else {
                blocks[at] += gains[at];
            }
        }
        let cost = 0.0 - self.evidence.mix(&gains);
        self.evidence.count += count;
        self.evidence.weigh();
        Ok(cost)
    }

    /// Reads a saved form from its first number on.
    pub(in crate::distributions) fn load_tagged(
        input: &mut StateReader<'_>,
        poll: Poll<'_>,
    ) -> Result<Self> {
        let is_weighted =
            input.integer(WEIGHTED_BINARIZED.into())? == u64::from(WEIGHTED_BINARIZED);
        Self::load(input, is_weighted, poll)
    }

    pub(in crate::distributions) fn load(
        input: &mut StateReader<'_>,
        is_weighted: bool,
        poll: Poll<'_>,
    ) -> Result<Self> {
        let space = Space::load(input)?;
        let (mut networks, mut blocks) = (Vec::new(), Vec::new());
        for _ in 0..input.integer(MAX_NETWORKS as u64)? {
            networks.push(Network::load(space.slots.len(), input)?);
            blocks.push(input.float(-1e30..=1.0)?);
        }
        let max_bytes = input.integer(usize::MAX as u64)? as usize;
        let mut model = Self::new(space, networks, max_bytes).map_err(|_| damaged())?;
        let count =
            if is_weighted { input.count()? } else { input.integer(MAX_COUNT as u64)? as f64 };
        model.evidence = Evidence::new(count, blocks);
        let bits = model.structure.components.iter().flat_map(|component| &component.bits);
        let lens: Vec<_> = bits.map(|bit| bit.context_len).collect();
        model.forest.tree.load(input, |root| lens.get(root).copied(), poll)?;
        Ok(model)
    }
}

impl Density for BinarizedCtw {
    fn space(&self) -> &Space {
        &self.structure.space
    }

    fn total(&self) -> f64 {
        self.evidence.count
    }

    fn total_bits(&self) -> Option<f64> {
        let Evidence { blocks, weights, best, .. } = &self.evidence;
        Some(libm::log2(blocks.len() as f64) + weights[*best] - blocks[*best])
    }

    fn order_weights(&self) -> Vec<(&Network, f64)> {
        self.networks().zip(self.evidence.weights.iter().copied().map(libm::exp2)).collect()
    }

    fn log2_prob(&mut self, state: &[u64]) -> f64 {
        let MixtureStructure { space, components, .. } = &*self.structure;
        let Evidence { weights, best, .. } = &self.evidence;
        let mut term = |at: usize| {
            components[at].space.repack(space, state, &mut self.state);
            weights[at] + components[at].log2_prob(&mut self.forest, &self.state)
        };
        let first = term(*best);
        let others =
            (0..weights.len()).filter(|at| at != best && weights[*at] > first - NEGLIGIBLE);
        // Summing against the largest term so far takes one power for each, and one logarithm.
        let (largest, sum) = others.map(term).fold((first, 1.0), |(largest, sum), term| {
            let ratio = (-(term - largest).abs()).exp2();
            if term > largest { (term, sum * ratio + 1.0) } else { (largest, sum + ratio) }
        });
        largest + f64::log2(sum)
    }

    fn recoding(&mut self, state: &[u64]) -> (f64, Recoding) {
        let MixtureStructure { space, components, .. } = &*self.structure;
        let part = |at: usize| {
            components[at].space.repack(space, state, &mut self.state);
            components[at].recoding(&mut self.forest, &self.state)
        };
        Recoding::of_mixture(&self.evidence.weights, self.evidence.best, part)
    }

    fn marginal(&mut self, fields: &[usize], poll: Poll<'_>) -> Result<Vec<f64>> {
        let MixtureStructure { space, components, .. } = &*self.structure;
        let mut table = empty_table(space, fields)?;
        let sums = components.iter().map(|c| Enumeration::new(&c.space, &c.network, fields));
        let (sums, weights) = (sums.collect::<Result<Vec<_>>>()?, &self.evidence.weights);
        let mut order = Vec::from_iter(0..weights.len());
        order.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        if fields.len() == space.slots.len() {
            self.forest.tree.fetch_if_small();
        }
        // An order with less weight than this shows in no cell.
        let mut floor = f64::NEG_INFINITY;
        for at in order {
            if weights[at] > floor && libm::exp2(weights[at]) > 0.0 {
                let weight = libm::exp2(weights[at]);
                components[at].add_marginal(
                    &mut self.forest,
                    &sums[at],
                    &mut table,
                    weight,
                    poll,
                )?;
                floor = table.iter().copied().fold(1.0, f64::min).log2() - NEGLIGIBLE;
            }
        }
        Ok(table)
    }

    fn sample(&mut self, len: usize, seed: u64, poll: Poll<'_>) -> Result<States> {
        let MixtureStructure { space, components, .. } = &*self.structure;
        let weights: Vec<_> = self.evidence.weights.iter().copied().map(libm::exp2).collect();
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut states = States::zeros(space.words(), len)?;
        let mut pacer = Pacer::new(poll);
        for out in states.data.chunks_exact_mut(space.words()) {
            pacer.step()?;
            let mut left = rng.f64();
            let drawn = weights.iter().position(|weight| {
                left -= weight;
                left < 0.0
            });
            let component = &components[drawn.unwrap_or(self.evidence.best)];
            component.sample(&mut self.forest, &mut rng, &mut self.state);
            space.repack(&component.space, &self.state, out);
        }
        Ok(states)
    }

    fn clone_boxed(&self) -> Result<Box<dyn Density>> {
        Ok(Box::new(self.try_clone()?))
    }

    fn learn(&mut self, states: &States, counts: Option<&[f64]>, poll: Poll<'_>) -> Result<f64> {
        let total = counts.map_or(states.iter().len() as f64, |all| all.iter().sum());
        if total == 0.0 {
            return Ok(0.0);
        }
        if total == 1.0 && counts.is_none() {
            let gains = self.learn_one(&states.data)?;
            return self.add_evidence(1.0, gains, false, poll);
        }
        let MixtureStructure { space, components, .. } = &*self.structure;
        let mut gains = vec![0.0; components.len()];
        let mut bulk = false;
        for batch in DistinctStates::pieces(space, states, counts) {
            let batch = batch?;
            bulk |= self.is_bulk(batch.counts.len() * components.len() * space.bits as usize);
            for (component, gain) in components.iter().zip(&mut gains) {
                let moved = (component.space != *space)
                    .then(|| batch.rearranged(space, &component.space))
                    .transpose()?;
                *gain += component.count(
                    &mut self.forest,
                    moved.as_ref().unwrap_or(&batch),
                    bulk,
                    poll,
                )?;
            }
        }
        self.add_evidence(total, gains, bulk, poll)
    }

    fn learn_atomically(
        &mut self,
        states: &States,
        counts: Option<&[f64]>,
        poll: Poll<'_>,
    ) -> Result<f64> {
        // Making room first is far quicker than logging every node that changes.
        let (bits, orders) = (self.space().bits, self.structure.components.len());
        let is_one = states.iter().len() == 1 && counts.is_none();
        if is_one && self.forest.tree.reserve_steps(orders * bits as usize, bits) {
            return self.learn(states, None, poll);
        }
        atomically(self, |model| model.learn(states, counts, poll))
    }

    fn merge_from(&mut self, other: &dyn Density, poll: Poll<'_>) -> Result<()> {
        let what =
            if other.total_bits().is_some() { "parents, order or half_life" } else { "types" };
        let other: &Self = (other as &dyn Any).downcast_ref().ok_or_else(|| unlike(what))?;
        if !self.networks().eq(other.networks()) {
            return Err(unlike("parents or order"));
        }
        let bulk = self.is_bulk(other.forest.tree.nodes().len());
        let merge =
            |component: &Component| component.merge(&mut self.forest, &other.forest, bulk, poll);
        let gains = self.structure.components.iter().map(merge).collect::<Result<_>>()?;
        self.add_evidence(other.total(), gains, bulk, poll).map(drop)
    }
}

impl ModelState for BinarizedCtw {
    fn count(&self) -> u64 {
        self.evidence.count as u64
    }

    fn nbytes(&self) -> usize {
        self.forest.tree.nbytes()
    }

    fn max_bytes(&self) -> usize {
        self.forest.tree.settings().max_bytes
    }

    fn apply_cap(&mut self, max_bytes: usize) {
        self.forest.tree.set_max_bytes(max_bytes);
    }

    fn write(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        let is_whole = self.total().fract() == 0.0;
        out.integer(if is_whole { BINARIZED } else { WEIGHTED_BINARIZED });
        self.space().save(out);
        out.integer(self.evidence.blocks.len() as u64);
        for (network, &block) in self.networks().zip(&self.evidence.blocks) {
            network.save(out);
            out.float(block);
        }
        out.integer(self.max_bytes() as u64);
        if is_whole {
            out.integer(self.count());
        } else {
            out.count(self.total());
        }
        self.forest.tree.save(out, poll)
    }
}

impl Undo for BinarizedCtw {
    fn begin(&mut self) {
        self.savepoints.push(self.evidence.clone());
        self.forest.tree.begin();
    }

    fn commit(&mut self) {
        self.savepoints.pop();
        self.forest.tree.commit();
    }

    fn undo(&mut self) {
        if let Some(evidence) = self.savepoints.pop() {
            self.evidence = evidence;
        }
        self.forest.tree.undo();
    }
}
