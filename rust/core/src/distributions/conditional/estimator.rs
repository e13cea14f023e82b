//! The distribution of an output, given inputs.

use super::lattice::{Lattice, MAX_MIXED_INPUTS};
use super::leaves::{Leaves, NEGLIGIBLE_WEIGHT};
use super::selection::{Column, Rows, choose_inputs};
use crate::distributions::density::unlike;
use crate::distributions::states::repeats::repeats;
use crate::distributions::states::space::{Space, States};
use crate::distributions::states::weighted::{WeightedStates, check_total, total_weight};
use crate::support::memory::{over_cap, try_filled};
use crate::support::model::{Load, ModelState, TryClone};
use crate::support::polling::{Pacer, no_poll};
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::support::undo::atomically;
use crate::{Error, Poll, Result};

/// The most values that an output can take.
pub const MAX_OUTPUTS: u64 = 1 << 31;
/// With more inputs than this, each new row adds hundreds of nodes. All are then mixed only if the
/// full lattice has so few nodes that it fits the default cap.
const FEW_INPUTS: usize = 7;
const MAX_MIXED_NODES: f64 = (1 << 23) as f64;
/// Inputs are chosen anew once the data has grown by this factor.
pub(crate) const GROWTH_TO_CHOOSE: f64 = 1.125;

/// A Bayesian mixture over all decision trees that predict an output from the fields of a state.
///
/// ```
/// use contextree::DEFAULT_MAX_BYTES;
/// use contextree::distributions::{ConditionalCtw, Space};
///
/// // The output is a copy of the second of two inputs.
/// let space = Space::new(&[1, 2])?;
/// let mut model = ConditionalCtw::new(space.clone(), 3, DEFAULT_MAX_BYTES)?;
/// let inputs = space.pack(&[0, 0, 0, 1, 0, 2, 1, 0, 1, 1, 1, 2].repeat(20))?;
/// model.update(&inputs, &[0, 1, 2].repeat(40))?;
/// assert!(model.prob(&space.pack(&[1, 2])?, &[2], &mut contextree::no_poll)?[0] > 0.9);
/// # Ok::<(), contextree::Error>(())
/// ```
pub struct ConditionalCtw {
    /// The inputs, and then the output as one more field.
    rows_space: Space,
    space: Space,
    outputs: u64,
    /// The inputs that the lattice has.
    chosen: Vec<usize>,
    lattice: Lattice,
    /// All rows, if there are too many inputs to mix, and their weight when the choice was made.
    rows: WeightedStates,
    chosen_at: f64,
    max_bytes: usize,
}

impl ConditionalCtw {
    /// A model of `outputs` values that has seen nothing.
    pub fn new(space: Space, outputs: u64, max_bytes: usize) -> Result<Self> {
        if !(1..=MAX_OUTPUTS).contains(&outputs) {
            let why = format!("an output takes 1 to {MAX_OUTPUTS} values, not {outputs}");
            return Err(Error::Argument(why));
        }
        let rows_space = Space::new(&[space.largest_codes(), vec![outputs - 1]].concat())?;
        let chosen: Vec<_> = (0..space.slots.len()).filter(|_| can_mix_all(&space)).collect();
        let (lattice, rows) =
            (Lattice::new(chosen.len(), &[outputs]), WeightedStates::new(&rows_space));
        Ok(Self { rows_space, space, outputs, chosen, lattice, rows, chosen_at: 0.0, max_bytes })
    }

    /// The inputs' space.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The weight of all rows learned.
    pub fn total(&self) -> f64 {
        self.lattice.total()
    }

    /// The code length of all outputs learned, given their inputs and the choice among those.
    pub fn total_bits(&self) -> f64 {
        0.0 - self.lattice.log2_block()
    }

    /// Whether it has too many inputs to mix, and so chooses among them.
    pub fn chooses(&self) -> bool {
        !can_mix_all(&self.space)
    }

    /// Learns each row once, and returns what [`update_with`](Self::update_with) does.
    pub fn update(&mut self, inputs: &States, outputs: &[u64]) -> Result<f64> {
        self.update_with(inputs, outputs, None, &mut no_poll)
    }

    /// Learns rows, and returns the rise in [`total_bits`](Self::total_bits). A failure changes nothing.
    pub fn update_with(
        &mut self,
        inputs: &States,
        outputs: &[u64],
        weights: Option<&[f64]>,
        poll: Poll<'_>,
    ) -> Result<f64> {
        self.check_outputs(inputs, outputs)?;
        total_weight(outputs.len(), weights)?;
        let (mut batch, mut pacer) = (WeightedStates::new(&self.rows_space), Pacer::new(poll));
        let mut row = vec![0; self.rows_space.words()];
        for (at, (state, &output)) in inputs.iter().zip(outputs).enumerate() {
            pacer.add(64 + self.space.slots.len())?;
            self.rows_space.repack(&self.space, state, &mut row);
            self.rows_space.slots[self.space.slots.len()].set(&mut row, output);
            batch.add(&row, weights.map_or(1.0, |all| all[at]))?;
        }
        self.learn(&batch, false, &mut pacer)
    }

    /// Learns all that `other` has learned. A failure changes nothing.
    pub fn merge(&mut self, other: &Self, poll: Poll<'_>) -> Result<()> {
        if self.rows_space != other.rows_space {
            return Err(unlike("inputs or outputs"));
        }
        let mut batch = other.rows.try_clone()?;
        if !self.chooses() {
            other.lattice.for_each_row(|row, output, weight| {
                batch.add(&self.rows_space.pack(&[row, &[output.into()]].concat())?.data, weight)
            })?;
        }
        self.learn(&batch, true, &mut Pacer::new(poll)).map(drop)
    }

    fn learn(
        &mut self,
        batch: &WeightedStates,
        choose: bool,
        pacer: &mut Pacer<'_>,
    ) -> Result<f64> {
        let total = self.total() + batch.iter().map(|(_, weight)| weight).sum::<f64>();
        check_total(total)?;
        let (before, chooses) = (self.total_bits(), self.chooses());
        let choose = chooses && (choose || total > GROWTH_TO_CHOOSE * self.chosen_at);
        let Self { rows_space: space, outputs, chosen, lattice, rows, max_bytes, .. } = self;
        atomically(rows, |rows| {
            if chooses {
                batch.iter().try_for_each(|(row, weight)| rows.add(row, weight))?;
            }
            let room = max_bytes.checked_sub(rows.nbytes()).ok_or_else(|| over_cap(*max_bytes))?;
            let new =
                if choose { choose_fields(space, rows, *outputs, pacer)? } else { chosen.clone() };
            let fill = |lattice: &mut Lattice, rows, pacer: &mut Pacer<'_>| {
                add_rows(lattice, space, &new, rows, room, pacer)?
                    .then_some(())
                    .ok_or_else(|| over_cap(*max_bytes))
            };
            if new == *chosen {
                return atomically(lattice, |lattice| fill(lattice, batch, pacer));
            }
            let mut rebuilt = Lattice::new(new.len(), &[*outputs]);
            fill(&mut rebuilt, rows, pacer)?;
            (*lattice, *chosen) = (rebuilt, new);
            Ok(())
        })?;
        self.chosen_at = if choose { total } else { self.chosen_at };
        Ok(self.total_bits() - before)
    }

    fn check_outputs(&self, inputs: &States, outputs: &[u64]) -> Result<()> {
        if inputs.iter().len() != outputs.len() {
            return Err(Error::Argument("each row of inputs needs one output".into()));
        }
        match outputs.iter().find(|&&output| output >= self.outputs) {
            Some(output) => Err(Error::Argument(format!("the output has no code {output}"))),
            None => Ok(()),
        }
    }

    /// `len` numbers for each row, which `answer` works out once for rows whose tags are alike too.
    fn ask_each(
        &self,
        inputs: &States,
        tags: &[u64],
        len: usize,
        poll: Poll<'_>,
        answer: impl Fn(usize, &Leaves, &mut [f64]),
    ) -> Result<Vec<f64>> {
        let mut answers = try_filled(0.0, inputs.iter().len().saturating_mul(len))?;
        let (mut leaves, mut row, mut pacer) = (Leaves::default(), Vec::new(), Pacer::new(poll));
        for (at, earlier) in repeats(inputs, tags)?.enumerate() {
            pacer.add(if earlier.is_some() { len } else { len.max(1 << 13) })?;
            if let Some(earlier) = earlier {
                answers.copy_within(earlier * len..(earlier + 1) * len, at * len);
                continue;
            }
            let state = inputs.get(at);
            row.splice(.., self.chosen.iter().map(|&input| self.space.slots[input].get(state)));
            let found = leaves.find(&self.lattice, &row, NEGLIGIBLE_WEIGHT);
            answer(at, found, &mut answers[at * len..][..len]);
        }
        Ok(answers)
    }

    /// The probability of each row's output.
    pub fn prob(&self, inputs: &States, outputs: &[u64], poll: Poll<'_>) -> Result<Vec<f64>> {
        self.check_outputs(inputs, outputs)?;
        self.ask_each(inputs, outputs, 1, poll, |at, leaves, out| {
            out[0] = leaves.prob(&self.lattice, outputs[at] as u32);
        })
    }

    /// The distribution of the output for each row, end to end.
    pub fn predict(&self, inputs: &States, poll: Poll<'_>) -> Result<Vec<f64>> {
        let len = self.outputs as usize;
        self.ask_each(inputs, &[], len, poll, |_, leaves, out| leaves.predict(&self.lattice, out))
    }

    /// For each input, the posterior probability that it matters, given the others that do. It is
    /// zero for an input that was not chosen.
    pub fn relevance(&self, poll: Poll<'_>) -> Result<Vec<f64>> {
        let mut all = vec![0.0; self.space.slots.len()];
        let found = self.lattice.relevance(all.len(), &mut Pacer::new(poll))?;
        self.chosen.iter().zip(found).for_each(|(&input, chance)| all[input] = chance);
        Ok(all)
    }
}

fn can_mix_all(space: &Space) -> bool {
    let nodes = || space.slots.iter().map(|slot| slot.largest as f64 + 2.0).product::<f64>();
    let inputs = space.slots.len();
    inputs <= FEW_INPUTS || (inputs <= MAX_MIXED_INPUTS && nodes() <= MAX_MIXED_NODES)
}

/// The fields from which to predict the last field of `rows`.
fn choose_fields(
    space: &Space,
    rows: &WeightedStates,
    alphabet: u64,
    pacer: &mut Pacer<'_>,
) -> Result<Vec<usize>> {
    let (output, inputs) = space.slots.split_last().expect("a space has a field");
    let mut columns = Vec::new();
    for slot in inputs {
        pacer.add(8 * rows.len())?;
        columns.push(Column::new(rows.iter().map(|(row, _)| slot.get(row)))?);
    }
    let (outputs, weights): (Vec<_>, Vec<_>) =
        rows.iter().map(|(row, weight)| ([output.get(row) as u32, 0], weight)).unzip();
    let columns: Vec<_> = columns.iter().collect();
    let rows =
        Rows { columns: &columns, outputs: &outputs, alphabets: &[alphabet], weights: &weights };
    choose_inputs(rows, MAX_MIXED_INPUTS, pacer)
}

/// Teaches `lattice` the last field of `rows`, and says whether it kept within `room` bytes.
fn add_rows(
    lattice: &mut Lattice,
    space: &Space,
    inputs: &[usize],
    rows: &WeightedStates,
    room: usize,
    pacer: &mut Pacer<'_>,
) -> Result<bool> {
    let fields = || inputs.iter().chain([&(space.slots.len() - 1)]).copied().collect::<Vec<_>>();
    let (fields, mut batch, mut key) =
        (fields(), WeightedStates::of_words(inputs.len() + 1), Vec::new());
    for (row, weight) in rows.iter() {
        key.splice(.., fields.iter().map(|&field| space.slots[field].get(row)));
        batch.add(&key, weight)?;
    }
    lattice.learn_all(&batch, room, pacer)
}

impl TryClone for ConditionalCtw {
    fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            rows_space: self.rows_space.clone(),
            space: self.space.clone(),
            chosen: self.chosen.clone(),
            lattice: self.lattice.try_clone()?,
            rows: self.rows.try_clone()?,
            ..*self
        })
    }
}

impl ModelState for ConditionalCtw {
    fn count(&self) -> u64 {
        self.total() as u64
    }

    fn nbytes(&self) -> usize {
        self.lattice.nbytes() + self.rows.nbytes()
    }

    fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    fn apply_cap(&mut self, max_bytes: usize) {
        self.max_bytes = max_bytes;
    }

    fn write(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        self.space.save(out);
        out.integer(self.outputs);
        out.integer(self.max_bytes as u64);
        if self.chooses() {
            self.rows.save(out);
            out.count(self.chosen_at);
            out.integer(self.chosen.len() as u64);
            self.chosen.iter().for_each(|&input| out.integer(input as u64));
        }
        self.lattice.save(out, &mut Pacer::new(poll))
    }
}

impl Load for ConditionalCtw {
    fn read(input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<Self> {
        let (space, outputs) = (Space::load(input)?, input.integer(MAX_OUTPUTS)?);
        let max_bytes = input.integer(usize::MAX as u64)? as usize;
        let mut model = Self::new(space, outputs, max_bytes).map_err(|_| damaged())?;
        if model.chooses() {
            model.rows = WeightedStates::load(input, &model.rows_space)?;
            model.chosen_at = input.count()?;
            for _ in 0..input.integer(MAX_MIXED_INPUTS as u64)? {
                model.chosen.push(input.integer(model.space.slots.len() as u64 - 1)? as usize);
            }
            model.lattice = Lattice::new(model.chosen.len(), &[outputs]);
        }
        let largest: Vec<_> =
            model.chosen.iter().map(|&at| model.space.slots[at].largest).collect();
        model.lattice.load(input, &largest, &mut Pacer::new(poll))?;
        Ok(model)
    }
}
