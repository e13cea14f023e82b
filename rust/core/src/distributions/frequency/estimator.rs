//! The estimator that divides counts, factor by factor.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use super::table::CountTable;
use crate::distributions::density::{Density, FREQUENCY, unlike};
use crate::distributions::marginal::{Enumeration, cell, empty_table};
use crate::distributions::recoding::Recoding;
use crate::distributions::states::bits::low_bits;
use crate::distributions::states::distinct::DistinctStates;
use crate::distributions::states::network::Network;
use crate::distributions::states::space::{Space, States};
use crate::support::model::ModelState;
use crate::support::polling::Pacer;
use crate::support::saving::{StateReader, StateWriter};
use crate::support::undo::Undo;
use crate::{Poll, Result};

/// Fields that are counted together, given others. Factor `f` counts its whole family in the
/// table's column `2f`, and its parents alone in `2f + 1`.
#[derive(Debug)]
struct Factor {
    fields: Vec<usize>,
    masks: [Vec<u64>; 2],
    /// One over the number of values that `fields` take.
    uniform: f64,
}

impl Factor {
    fn new(space: &Space, fields: Vec<usize>, parents: &[usize]) -> Self {
        let cover = |mut mask: Vec<u64>, fields: &[usize]| {
            for slot in fields.iter().map(|&field| space.slots[field]) {
                slot.set(&mut mask, low_bits(slot.width));
            }
            mask
        };
        let given = cover(vec![0; space.words()], parents);
        let uniform = fields.iter().map(|&field| 1.0 / space.slots[field].size()).product();
        Self { masks: [cover(given.clone(), &fields), given], fields, uniform }
    }
}

#[derive(Debug)]
struct FactorStructure {
    space: Space,
    network: Option<Network>,
    factors: Vec<Factor>,
}

/// The distribution that makes the data most probable, among all or among those that fit a
/// network. Given parents that were never seen, a field is uniform.
pub struct Frequency {
    structure: Arc<FactorStructure>,
    table: CountTable,
}

impl Frequency {
    /// An estimator that has seen nothing.
    pub fn new(space: Space, network: Option<Network>, max_bytes: usize) -> Result<Self> {
        space.check_narrow()?;
        let factors = match &network {
            Some(network) => {
                network.check_fields(space.slots.len())?;
                network.0.iter().map(|(field, by)| Factor::new(&space, vec![*field], by)).collect()
            }
            None => vec![Factor::new(&space, (0..space.slots.len()).collect(), &[])],
        };
        let table = CountTable::new(space.bits, max_bytes)?;
        Ok(Self { structure: Arc::new(FactorStructure { space, network, factors }), table })
    }

    /// For each factor, how often the state's family was seen, and how often its parents.
    fn counts(&mut self, state: &[u64]) -> impl Iterator<Item = (&Factor, [f64; 2])> {
        let table = &mut self.table;
        self.structure.factors.iter().enumerate().map(move |(at, factor)| {
            (factor, [0, 1].map(|side| table.get(2 * at + side, state, &factor.masks[side])))
        })
    }

    fn chances(&mut self, state: &[u64]) -> impl Iterator<Item = f64> {
        let counts = self.counts(state);
        counts
            .map(|(factor, [seen, total])| if total > 0.0 { seen / total } else { factor.uniform })
    }

    pub(in crate::distributions) fn load(
        input: &mut StateReader<'_>,
        poll: Poll<'_>,
    ) -> Result<Self> {
        let space = Space::load(input)?;
        let has_network = input.integer(1)? == 1;
        let network = has_network.then(|| Network::load(space.slots.len(), input)).transpose()?;
        let mut model = Self::new(space, network, input.integer(usize::MAX as u64)? as usize)?;
        let FactorStructure { space, factors, .. } = &*model.structure;
        model.table.load(input, space, 2 * factors.len(), poll)?;
        Ok(model)
    }
}

impl Density for Frequency {
    fn space(&self) -> &Space {
        &self.structure.space
    }

    fn total(&self) -> f64 {
        // The first factor has no parents, so its column of parents has one entry.
        self.table.entries(1).fold(0.0, |sum, (_, count)| sum + count)
    }

    fn total_bits(&self) -> Option<f64> {
        None
    }

    fn prob(&mut self, state: &[u64]) -> f64 {
        self.chances(state).product()
    }

    fn log2_prob(&mut self, state: &[u64]) -> f64 {
        self.chances(state).map(libm::log2).sum()
    }

    fn recoding(&mut self, state: &[u64]) -> (f64, Recoding) {
        let mut recoding = Recoding::default();
        for (_, [seen, total]) in self.counts(state) {
            let miss = (total - seen) / (total + 1.0);
            recoding.include(Recoding { gain: miss / seen, miss });
        }
        (self.log2_prob(state), recoding)
    }

    fn pseudo_count(&mut self, state: &[u64]) -> f64 {
        let (mut fewest, mut uncertain) = (f64::INFINITY, 0);
        for (_, [seen, total]) in self.counts(state) {
            fewest = fewest.min(seen);
            uncertain += usize::from(seen < total);
        }
        // With one uncertain factor the pseudo-count is its count, which needs no rounding.
        if uncertain > 1 && fewest > 0.0 { self.recoding(state).1.pseudo_count() } else { fewest }
    }

    fn marginal(&mut self, fields: &[usize], poll: Poll<'_>) -> Result<Vec<f64>> {
        let FactorStructure { space, network, factors } = &*self.structure;
        let mut cells = empty_table(space, fields)?;
        let total = self.total();
        if total == 0.0 {
            let uniform = 1.0 / cells.len() as f64;
            cells.fill(uniform);
        } else if let Some(network) = network {
            let mut places = vec![0; factors.len()];
            network.order().enumerate().for_each(|(at, field)| places[field] = at);
            let mut conditional =
                |field: usize, state: &mut [u64], out: &mut [f64], poll: Poll<'_>| {
                    let (at, slot) = (places[field], space.slots[field]);
                    let [family, parents] = &factors[at].masks;
                    let total = self.table.get(2 * at + 1, state, parents);
                    let mut pacer = Pacer::new(poll);
                    for (code, out) in out.iter_mut().enumerate() {
                        pacer.step()?;
                        slot.set(state, code as u64);
                        let seen = self.table.get(2 * at, state, family);
                        *out = if total > 0.0 { seen / total } else { 1.0 / slot.size() };
                    }
                    Ok(())
                };
            let sum = Enumeration::new(space, network, fields)?;
            sum.add_to(&mut cells, 1.0, &mut conditional, poll)?;
        } else {
            let mut pacer = Pacer::new(poll);
            for (state, count) in self.table.entries(0) {
                pacer.step()?;
                cells[cell(space, fields, &state)] += count;
            }
            cells.iter_mut().for_each(|cell| *cell /= total);
        }
        Ok(cells)
    }

    fn sample(&mut self, len: usize, seed: u64, poll: Poll<'_>) -> Result<States> {
        let FactorStructure { space, factors, .. } = &*self.structure;
        let mut pacer = Pacer::new(poll);
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut states = States::zeros(space.words(), len)?;
        for (at, Factor { fields, masks, .. }) in factors.iter().enumerate() {
            // For each value of the parents, the families seen and their running count.
            let mut groups = HashMap::<Vec<u64>, Vec<(f64, Vec<u64>)>>::new();
            // Listing them all pays only for many draws.
            let descends = masks[1].iter().all(|&word| word == 0)
                && (1..self.table.tree.nodes().len()).contains(&len);
            let mut parents = Vec::new();
            for state in states.data.chunks_exact_mut(space.words()) {
                pacer.step()?;
                parents.clear();
                parents.extend(state.iter().zip(&masks[1]).map(|(word, mask)| word & mask));
                let found;
                let family = if descends {
                    found = self.table.state_at(2 * at, rng.f64());
                    found.as_ref()
                } else {
                    if !groups.contains_key(&parents) {
                        let mut group = Vec::<(f64, _)>::new();
                        for (family, count) in self.table.entries_given(2 * at, &parents, &masks[1])
                        {
                            pacer.step()?;
                            group.try_reserve(1)?;
                            group.push((count + group.last().map_or(0.0, |last| last.0), family));
                        }
                        groups.try_reserve(1)?;
                        groups.insert(parents.clone(), group);
                    }
                    let group = &groups[&parents];
                    group.split_last().map(|(last, rest)| {
                        let drawn = rng.f64() * last.0;
                        &group[rest.partition_point(|&(running, _)| running <= drawn)].1
                    })
                };
                for slot in fields.iter().map(|&field| space.slots[field]) {
                    let code = family.map_or_else(|| rng.u64(..=slot.largest), |f| slot.get(f));
                    slot.set(state, code);
                }
            }
        }
        Ok(states)
    }

    fn clone_boxed(&self) -> Result<Box<dyn Density>> {
        Ok(Box::new(Self {
            structure: Arc::clone(&self.structure),
            table: self.table.try_clone()?,
        }))
    }

    fn learn(&mut self, states: &States, counts: Option<&[f64]>, poll: Poll) -> Result<f64> {
        let FactorStructure { space, factors, .. } = &*self.structure;
        let mut pacer = Pacer::new(poll);
        for batch in DistinctStates::pieces(space, states, counts) {
            let DistinctStates { states, counts } = batch?;
            for (state, count) in states.iter().zip(counts) {
                pacer.step()?;
                for (column, mask) in factors.iter().flat_map(|factor| &factor.masks).enumerate() {
                    self.table.add(column, state, mask, count)?;
                }
            }
            (pacer.poll)()?;
        }
        Ok(0.0)
    }

    fn merge_from(&mut self, other: &dyn Density, poll: Poll<'_>) -> Result<()> {
        let other: &Self = (other as &dyn Any).downcast_ref().ok_or_else(|| unlike("types"))?;
        let FactorStructure { network, factors, .. } = &*self.structure;
        let mut pacer = Pacer::new(poll);
        if *network != other.structure.network {
            return Err(unlike("parents"));
        }
        for (column, mask) in factors.iter().flat_map(|factor| &factor.masks).enumerate() {
            for (state, count) in other.table.entries(column) {
                pacer.step()?;
                self.table.add(column, &state, mask, count)?;
            }
        }
        Ok(())
    }
}

impl ModelState for Frequency {
    fn count(&self) -> u64 {
        self.total() as u64
    }

    fn nbytes(&self) -> usize {
        self.table.tree.nbytes()
    }

    fn max_bytes(&self) -> usize {
        self.table.tree.settings().max_bytes
    }

    fn apply_cap(&mut self, max_bytes: usize) {
        self.table.tree.set_max_bytes(max_bytes);
    }

    fn write(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        out.integer(FREQUENCY);
        self.space().save(out);
        out.integer(self.structure.network.is_some());
        self.structure.network.iter().for_each(|network| network.save(out));
        out.integer(self.max_bytes() as u64);
        self.table.tree.save(out, poll)
    }
}

impl Undo for Frequency {
    fn begin(&mut self) {
        self.table.tree.begin();
    }

    fn commit(&mut self) {
        self.table.tree.commit();
    }

    fn undo(&mut self) {
        self.table.tree.undo();
    }
}
