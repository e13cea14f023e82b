//! A density that predicts each field by a mixture of decision trees on the fields just before it.

use std::any::Any;
use std::sync::Arc;

use crate::distributions::conditional::estimator::MAX_OUTPUTS;
use crate::distributions::conditional::lattice::{Lattice, MAX_MIXED_INPUTS};
use crate::distributions::conditional::leaves::{Leaves, NEGLIGIBLE_WEIGHT};
use crate::distributions::density::{Density, unlike};
use crate::distributions::marginal::{Enumeration, empty_table};
use crate::distributions::recoding::Recoding;
use crate::distributions::states::network::Network;
use crate::distributions::states::space::{Slot, Space, States};
use crate::distributions::states::weighted::WeightedStates;
use crate::support::memory::over_cap;
use crate::support::model::ModelState;
use crate::support::odds::Odds;
use crate::support::polling::Pacer;
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::support::undo::Undo;
use crate::{Poll, Result};

#[derive(PartialEq)]
struct ChainStructure {
    space: Space,
    /// How many of the fields just before each field it depends on.
    windows: Vec<usize>,
}

impl ChainStructure {
    /// Sets `row` to a field's inputs and then the field itself.
    #[inline]
    fn read(&self, field: usize, state: &[u64], row: &mut Vec<u64>) {
        row.clear();
        row.extend(
            self.space.slots[field - self.windows[field]..=field]
                .iter()
                .map(|slot| slot.get(state)),
        );
    }
}

/// A lattice for each field.
pub struct FieldChain {
    structure: Arc<ChainStructure>,
    lattices: Vec<Lattice>,
    max_bytes: usize,
    leaves: Leaves,
    row: Vec<u64>,
}

impl FieldChain {
    pub fn new(space: Space, windows: Vec<usize>, max_bytes: usize) -> Result<Self> {
        if space.slots.iter().any(|slot| slot.largest >= MAX_OUTPUTS) {
            return Err(damaged());
        }
        let lattice = |(slot, &window): (&Slot, _)| Lattice::new(window, &[slot.largest + 1]);
        let lattices = space.slots.iter().zip(&windows).map(lattice).collect();
        let structure = Arc::new(ChainStructure { space, windows });
        Ok(Self { structure, lattices, max_bytes, leaves: Leaves::default(), row: Vec::new() })
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            structure: Arc::clone(&self.structure),
            lattices: self.lattices.iter().map(Lattice::try_clone).collect::<Result<_>>()?,
            max_bytes: self.max_bytes,
            leaves: Leaves::default(),
            row: Vec::new(),
        })
    }

    pub fn load(input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<Self> {
        let (space, mut pacer) = (Space::load(input)?, Pacer::new(poll));
        let window = |field: usize| Ok(input.integer(field.min(MAX_MIXED_INPUTS) as u64)? as usize);
        let windows = (0..space.slots.len()).map(window).collect::<Result<_>>()?;
        let largest = space.largest_codes();
        let mut chain = Self::new(space, windows, input.integer(usize::MAX as u64)? as usize)?;
        for (field, lattice) in chain.lattices.iter_mut().enumerate() {
            lattice.load(
                input,
                &largest[field - chain.structure.windows[field]..field],
                &mut pacer,
            )?;
        }
        Ok(chain)
    }

    /// A field's leaves and lattice, and its value in `state`.
    #[inline]
    fn locate(&mut self, field: usize, state: &[u64]) -> (&Leaves, &Lattice, u32) {
        self.structure.read(field, state, &mut self.row);
        let lattice = &self.lattices[field];
        (
            self.leaves.find(lattice, &self.row, NEGLIGIBLE_WEIGHT),
            lattice,
            self.row[self.row.len() - 1] as u32,
        )
    }

    /// Teaches each field the rows that `gather` adds for it, and returns the bits that they cost.
    fn learn_each(
        &mut self,
        poll: Poll<'_>,
        mut gather: impl FnMut(&ChainStructure, usize, &mut WeightedStates) -> Result<()>,
    ) -> Result<f64> {
        let (mut pacer, mut nbytes, mut bits) = (Pacer::new(poll), self.nbytes(), 0.0);
        for (field, lattice) in self.lattices.iter_mut().enumerate() {
            let mut rows = WeightedStates::of_words(self.structure.windows[field] + 1);
            gather(&self.structure, field, &mut rows)?;
            let (others, before) = (nbytes - lattice.nbytes(), lattice.log2_block());
            if !lattice.learn_all(&rows, self.max_bytes.saturating_sub(others), &mut pacer)? {
                return Err(over_cap(self.max_bytes));
            }
            (nbytes, bits) = (others + lattice.nbytes(), bits + before - lattice.log2_block());
            (pacer.poll)()?;
        }
        Ok(bits)
    }

    /// Learns one state, inside the caller's transaction.
    pub fn learn_one(&mut self, state: &[u64], weight: f64) -> Result<f64> {
        let mut bits = 0.0;
        for (field, lattice) in self.lattices.iter_mut().enumerate() {
            self.structure.read(field, state, &mut self.row);
            bits -= lattice.learn(&self.row, [self.row[self.row.len() - 1] as u32; 2], weight)?;
        }
        if self.nbytes() > self.max_bytes { Err(over_cap(self.max_bytes)) } else { Ok(bits) }
    }
}

impl Density for FieldChain {
    fn space(&self) -> &Space {
        &self.structure.space
    }

    fn total(&self) -> f64 {
        self.lattices[0].total()
    }

    fn total_bits(&self) -> Option<f64> {
        Some(0.0 - self.lattices.iter().map(Lattice::log2_block).sum::<f64>())
    }

    fn log2_prob(&mut self, state: &[u64]) -> f64 {
        let mut probability = Odds::ONE;
        for field in 0..self.lattices.len() {
            let (leaves, lattice, value) = self.locate(field, state);
            probability.multiply(leaves.prob(lattice, value));
        }
        probability.quick_log2()
    }

    fn recoding(&mut self, state: &[u64]) -> (f64, Recoding) {
        let (mut probability, mut recoding) = (Odds::ONE, Recoding::default());
        for field in 0..self.lattices.len() {
            let (leaves, lattice, value) = self.locate(field, state);
            let (hit, factor) = leaves.recoding(lattice, value);
            probability.multiply(hit);
            recoding.include(factor);
        }
        (probability.quick_log2(), recoding)
    }

    fn marginal(&mut self, fields: &[usize], poll: Poll<'_>) -> Result<Vec<f64>> {
        let structure = Arc::clone(&self.structure);
        let family = |(field, window)| (field, (field - window..field).collect());
        let network = Network(structure.windows.iter().enumerate().map(family).collect());
        let mut table = empty_table(&structure.space, fields)?;
        let mut conditional = |field, state: &mut [u64], out: &mut [f64], _: Poll<'_>| {
            let (leaves, lattice, _) = self.locate(field, state);
            leaves.predict(lattice, out);
            Ok(())
        };
        Enumeration::new(&structure.space, &network, fields)?.add_to(
            &mut table,
            1.0,
            &mut conditional,
            poll,
        )?;
        Ok(table)
    }

    fn sample(&mut self, len: usize, seed: u64, poll: Poll<'_>) -> Result<States> {
        let (structure, mut rng) = (Arc::clone(&self.structure), fastrand::Rng::with_seed(seed));
        let (mut states, mut pacer) =
            (States::zeros(structure.space.words(), len)?, Pacer::new(poll));
        for state in states.data.chunks_exact_mut(structure.space.words()) {
            for (field, slot) in structure.space.slots.iter().enumerate() {
                pacer.add(256)?;
                let (leaves, lattice, _) = self.locate(field, state);
                slot.set(state, leaves.sample(lattice, &mut rng));
            }
        }
        Ok(states)
    }

    fn clone_boxed(&self) -> Result<Box<dyn Density>> {
        Ok(Box::new(self.try_clone()?))
    }

    fn learn(&mut self, states: &States, weights: Option<&[f64]>, poll: Poll<'_>) -> Result<f64> {
        let weight = |at: usize| weights.map_or(1.0, |all| all[at]);
        if states.iter().len() == 1 && weight(0) > 0.0 {
            return self.learn_one(&states.data, weight(0));
        }
        let (mut distinct, mut row) = (WeightedStates::new(self.space()), Vec::new());
        states.iter().enumerate().try_for_each(|(at, state)| distinct.add(state, weight(at)))?;
        self.learn_each(poll, |structure, field, rows| {
            distinct.iter().try_for_each(|(state, weight)| {
                structure.read(field, state, &mut row);
                rows.add(&row, weight)
            })
        })
    }

    fn merge_from(&mut self, other: &dyn Density, poll: Poll<'_>) -> Result<()> {
        let other: &Self = (other as &dyn Any).downcast_ref().ok_or_else(|| unlike("types"))?;
        if self.structure != other.structure {
            return Err(unlike("parents or order"));
        }
        let gather = |_: &ChainStructure, field: usize, rows: &mut WeightedStates| {
            other.lattices[field].for_each_row(|row, value, weight| {
                rows.add(&[row, &[value.into()]].concat(), weight)
            })
        };
        self.learn_each(poll, gather).map(drop)
    }
}

impl ModelState for FieldChain {
    fn count(&self) -> u64 {
        self.total() as u64
    }

    fn nbytes(&self) -> usize {
        self.lattices.iter().map(Lattice::nbytes).sum()
    }

    fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    fn apply_cap(&mut self, max_bytes: usize) {
        self.max_bytes = max_bytes;
    }

    fn write(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        self.space().save(out);
        self.structure.windows.iter().for_each(|&window| out.integer(window as u64));
        out.integer(self.max_bytes as u64);
        let mut pacer = Pacer::new(poll);
        self.lattices.iter().try_for_each(|lattice| lattice.save(out, &mut pacer))
    }
}

impl Undo for FieldChain {
    fn begin(&mut self) {
        self.lattices.iter_mut().for_each(Undo::begin);
    }

    fn commit(&mut self) {
        self.lattices.iter_mut().for_each(Undo::commit);
    }

    fn undo(&mut self) {
        self.lattices.iter_mut().for_each(Undo::undo);
    }
}
