//! Tables of probabilities: their cells, draws from them, and filling them by enumeration.

use crate::distributions::states::network::Network;
use crate::distributions::states::space::{Space, States};
use crate::support::memory::try_filled;
use crate::support::polling::Pacer;
use crate::{Error, Poll, Result};

const MAX_STATES: f64 = (1 << 24) as f64;

/// Fills in a field's distribution, given a state that holds its parents and may be scribbled on
/// in that field.
pub type Conditional<'a> = &'a mut dyn FnMut(usize, &mut [u64], &mut [f64], Poll) -> Result<()>;

fn size_of_fields(space: &Space, fields: &[usize]) -> Result<usize> {
    let sizes = || fields.iter().map(|&field| space.slots[field].size());
    let size: f64 = sizes().product();
    if size <= MAX_STATES {
        return Ok(size as usize);
    }
    let power = (10.0 * sizes().map(libm::log2).sum::<f64>()).round() / 10.0;
    let exact = if size < 1e15 { format!(" ({size})") } else { String::new() };
    Err(Error::Argument(format!(
        "the query would enumerate 2^{power}{exact} states, over the limit of 2^24; \
         ask for leading fields in the given order, or use prob or sample"
    )))
}

/// A table of zeros with a cell for each combination of `fields`.
pub fn empty_table(space: &Space, fields: &[usize]) -> Result<Vec<f64>> {
    if let Some(field) = fields.iter().find(|&&field| field >= space.slots.len()) {
        return Err(Error::Argument(format!("there is no field {field}")));
    }
    try_filled(0.0, size_of_fields(space, fields)?)
}

/// The cell of that table in which `state` falls.
pub fn cell(space: &Space, fields: &[usize], state: &[u64]) -> usize {
    let slots = fields.iter().map(|&field| space.slots[field]);
    slots.fold(0, |cell, slot| cell * (slot.largest + 1) + slot.get(state)) as usize
}

/// Independent draws from a table over all the fields.
pub fn draw_from_table(
    space: &Space,
    mut table: Vec<f64>,
    len: usize,
    seed: u64,
    poll: Poll<'_>,
) -> Result<States> {
    let mut total = 0.0;
    for chance in &mut table {
        (*chance, total) = (total, total + *chance);
    }
    let (mut rng, mut pacer) = (fastrand::Rng::with_seed(seed), Pacer::new(poll));
    let mut states = States::zeros(space.words(), len)?;
    for state in states.data.chunks_exact_mut(space.words()) {
        pacer.add(64)?;
        let drawn = rng.f64() * total;
        let mut cell = table[1..].partition_point(|&before| before <= drawn) as u64;
        for slot in space.slots.iter().rev() {
            slot.set(state, cell % (slot.largest + 1));
            cell /= slot.largest + 1;
        }
    }
    Ok(states)
}

/// One network's share of a marginal.
pub struct Enumeration<'a> {
    space: &'a Space,
    /// The fields to enumerate, and how far a step in each moves in the table.
    pub strides: Vec<(usize, usize)>,
}

impl<'a> Enumeration<'a> {
    /// Plans the sum for a table from [`empty_table`], or refuses it for its size.
    pub fn new(space: &'a Space, network: &Network, fields: &[usize]) -> Result<Self> {
        let ancestry = network.ancestry(fields);
        size_of_fields(space, &ancestry)?;
        let stride = |field| {
            let at = fields.iter().position(|&wanted| wanted == field);
            at.map_or(Ok(0), |at| size_of_fields(space, &fields[at + 1..]))
        };
        let strides = ancestry.into_iter().map(|field| Ok((field, stride(field)?)));
        Ok(Self { space, strides: strides.collect::<Result<_>>()? })
    }

    /// Adds `weight` times the marginal to `table`.
    pub fn add_to(
        &self,
        table: &mut [f64],
        weight: f64,
        conditional: Conditional<'_>,
        poll: Poll<'_>,
    ) -> Result<()> {
        let slot = |level: usize| self.space.slots[self.strides[level].0];
        let levels = self.strides.len();
        let rows = (0..levels).map(|level| try_filled(0.0, slot(level).largest as usize + 1));
        let mut rows = rows.collect::<Result<Vec<_>>>()?;
        let mut state = vec![0; self.space.words()];
        // For each field on the path: the mass and the cell above it, and its next code.
        let mut path = vec![(weight, 0, 0)];
        let mut pacer = Pacer::new(poll);
        while let Some((mass, cell, code)) = path.pop() {
            pacer.step()?;
            let level = path.len();
            let Some(&(field, stride)) = self.strides.get(level) else {
                table[cell] += mass;
                continue;
            };
            if code == 0 {
                conditional(field, &mut state, &mut rows[level], pacer.poll)?;
            }
            if let Some(&probability) = rows[level].get(code) {
                path.push((mass, cell, code + 1));
                if probability > 0.0 {
                    slot(level).set(&mut state, code as u64);
                    path.push((mass * probability, cell + code * stride, 0));
                }
            }
        }
        Ok(())
    }
}
