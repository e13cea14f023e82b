//! The posterior over an action's returns, given a state.

use crate::distributions::{Density, Space, cell};
use crate::support::memory::try_filled;
use crate::{Poll, Result};

/// The most probabilities in the tables of one agent, which is 32 MiB.
const MAX_TABULATED: f64 = (1 << 22) as f64;

/// A return that followed an action: how often, and from which states.
pub struct ReturnModel {
    pub value: f64,
    pub weight: f64,
    pub states: Box<dyn Density>,
    /// Every state's probability, or nothing if the density has learned since.
    table: Vec<f64>,
}

impl ReturnModel {
    pub fn new(value: f64, weight: f64, states: Box<dyn Density>) -> Self {
        Self { value, weight, states, table: Vec::new() }
    }

    /// The density, to be taught.
    pub fn changing(&mut self) -> &mut dyn Density {
        self.table = Vec::new();
        &mut *self.states
    }
}

/// The choice to work out all of a model's probabilities at once, and keep them.
pub struct Tabulation {
    fields: Vec<usize>,
}

impl Tabulation {
    /// A step changes one model, and a question goes to them all. So tables pay if making one is
    /// less work than that. The choice rests on what was learned alone, since it shows in rounding.
    pub fn if_it_pays(space: &Space, models: usize) -> Option<Self> {
        let (states, models, bits) = (space.size(), models as f64, f64::from(space.bits));
        (states <= 4.0 * models * bits && states * models <= MAX_TABULATED)
            .then(|| Self { fields: (0..space.slots.len()).collect() })
    }
}

/// For each of `states`, which take `words` words each, a row with each return's probability.
pub fn posteriors(
    models: &mut [ReturnModel],
    states: &[u64],
    words: usize,
    tabulation: &Option<Tabulation>,
    poll: Poll,
) -> Result<Vec<f64>> {
    let len = models.len().max(1);
    let mut rows = try_filled(0.0, states.len() / words * models.len())?;
    if let Some(Tabulation { fields }) = tabulation {
        for model in models.iter_mut().filter(|model| model.table.is_empty()) {
            poll()?;
            model.table = model.states.marginal(fields, poll)?;
        }
        for (row, state) in rows.chunks_mut(len).zip(states.chunks(words)) {
            let cell = cell(models[0].states.space(), fields, state);
            row.iter_mut().zip(&*models).for_each(|(out, model)| *out = model.table[cell]);
        }
    } else {
        for (at, model) in models.iter_mut().enumerate() {
            poll()?;
            for (row, state) in rows.chunks_mut(len).zip(states.chunks(words)) {
                row[at] = model.states.log2_prob(state);
            }
        }
        for row in rows.chunks_mut(len) {
            let best = row.iter().copied().fold(f64::MIN, f64::max);
            row.iter_mut().for_each(|log2| *log2 = (*log2 - best).exp2());
        }
    }
    for row in rows.chunks_mut(len) {
        // A state that every model rules out says nothing about the return.
        if row.iter().all(|&likelihood| likelihood == 0.0) {
            row.fill(1.0);
        }
        for (weight, model) in row.iter_mut().zip(&*models) {
            *weight *= model.weight + 0.5 * model.weight.min(1.0);
        }
        let sum: f64 = row.iter().sum();
        row.iter_mut().for_each(|weight| *weight /= sum);
    }
    Ok(rows)
}
