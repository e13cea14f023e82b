//! States as rows of fields, packed into bit strings.

use std::slice::ChunksExact;

use super::bits::{read, words_for, write};
use crate::support::memory::try_filled;
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::{Error, Result};

/// The most bits in a state whose estimator has a tree for each bit, or counts exactly.
pub const MAX_BITS: usize = 1024;
/// The most fields in any state.
pub const MAX_FIELDS: usize = 1 << 14;

/// Where a field lies in a packed state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Slot {
    pub largest: u64,
    pub shift: u32,
    pub width: u32,
}

impl Slot {
    #[inline(always)]
    pub fn get(self, state: &[u64]) -> u64 {
        read(state, self.shift, self.width)
    }

    #[inline(always)]
    pub fn set(self, state: &mut [u64], code: u64) {
        write(state, self.shift, self.width, code);
    }

    pub fn size(self) -> f64 {
        self.largest as f64 + 1.0
    }
}

/// Fields, each taking the codes from zero to its largest.
///
/// A packed state is one wide integer, lowest word first, with the first field most significant.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Space {
    pub(crate) slots: Vec<Slot>,
    pub(crate) bits: u32,
}

/// Packed states that lie in the space that made them.
#[derive(Debug, Clone)]
pub struct States {
    pub(crate) words: usize,
    pub(crate) data: Vec<u64>,
}

impl States {
    pub(crate) fn zeros(words: usize, len: usize) -> Result<Self> {
        Ok(Self { words, data: try_filled(0, len.saturating_mul(words))? })
    }

    /// Each packed state.
    pub fn iter(&self) -> ChunksExact<'_, u64> {
        self.data.chunks_exact(self.words)
    }

    /// The packed states, end to end.
    pub fn into_words(self) -> Vec<u64> {
        self.data
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> &[u64] {
        &self.data[index * self.words..][..self.words]
    }
}

impl Space {
    /// The space whose fields have these largest codes.
    pub fn new(largest: &[u64]) -> Result<Self> {
        let slot = |&largest: &u64| Slot { largest, shift: 0, width: 64 - largest.leading_zeros() };
        let slots: Vec<_> = largest.iter().map(slot).collect();
        let fields = slots.len();
        if !(1..=MAX_FIELDS).contains(&fields) {
            return Err(Error::Argument(format!(
                "a state has 1 to {MAX_FIELDS} fields, not {fields}"
            )));
        }
        let bits = slots.iter().map(|slot| slot.width).sum();
        Ok(Self { slots, bits }.arranged(0..fields))
    }

    /// Refuses a space whose states are too long to be a tree's contexts.
    pub(crate) fn check_narrow(&self) -> Result<()> {
        let (fields, bits) = (self.slots.len(), self.bits as usize);
        if fields.max(bits) <= MAX_BITS {
            return Ok(());
        }
        Err(Error::Argument(format!(
            "this estimator takes up to {MAX_BITS} fields in {MAX_BITS} bits, not {fields} in {bits}"
        )))
    }

    /// How many states there are.
    pub(crate) fn size(&self) -> f64 {
        self.slots.iter().map(|slot| slot.size()).product()
    }

    pub(crate) fn largest_codes(&self) -> Vec<u64> {
        self.slots.iter().map(|slot| slot.largest).collect()
    }

    /// The same fields, packed with the first in `order` most significant.
    pub(crate) fn arranged(mut self, order: impl Iterator<Item = usize>) -> Self {
        let mut shift = self.bits;
        for field in order {
            shift -= self.slots[field].width;
            self.slots[field].shift = shift;
        }
        self
    }

    pub(crate) fn words(&self) -> usize {
        words_for(self.bits)
    }

    /// Repacks a state of `from`, which has the same fields in another arrangement.
    #[inline]
    pub(crate) fn repack(&self, from: &Self, state: &[u64], out: &mut [u64]) {
        for (to, from) in self.slots.iter().zip(&from.slots) {
            to.set(out, from.get(state));
        }
    }

    /// Packs rows of field codes.
    pub fn pack(&self, codes: &[u64]) -> Result<States> {
        let fields = self.slots.len();
        if !codes.len().is_multiple_of(fields) {
            return Err(Error::Argument(format!("a state has {fields} fields")));
        }
        let mut states = States::zeros(self.words(), codes.len() / fields)?;
        let packed = states.data.chunks_exact_mut(states.words);
        for (row, state) in codes.chunks_exact(fields).zip(packed) {
            for (field, (slot, &code)) in self.slots.iter().zip(row).enumerate() {
                if code > slot.largest {
                    return Err(Error::Argument(format!("field {field} has no code {code}")));
                }
                slot.set(state, code);
            }
        }
        Ok(states)
    }

    /// Checks states that are already packed.
    pub fn adopt(&self, data: Vec<u64>) -> Result<States> {
        let states = States { words: self.words(), data };
        let top_bits = self.bits - 64 * (states.words as u32 - 1);
        let partial: Vec<_> =
            self.slots.iter().filter(|slot| slot.largest.count_ones() < slot.width).collect();
        let valid = |state: &[u64]| {
            state[state.len() - 1].unbounded_shr(top_bits) == 0
                && partial.iter().all(|slot| slot.get(state) <= slot.largest)
        };
        if states.iter().remainder().is_empty() && states.iter().all(valid) {
            return Ok(states);
        }
        Err(Error::Argument("a packed state lies outside its space".into()))
    }

    /// The rows of field codes that [`pack`](Self::pack) takes.
    pub fn unpack(&self, states: &States) -> Result<Vec<u64>> {
        let mut codes = Vec::new();
        codes.try_reserve_exact(states.iter().len() * self.slots.len())?;
        for state in states.iter() {
            codes.extend(self.slots.iter().map(|slot| slot.get(state)));
        }
        Ok(codes)
    }

    pub(crate) fn save(&self, out: &mut StateWriter) {
        out.integer(self.slots.len() as u64);
        self.slots.iter().for_each(|slot| out.integer(slot.largest));
    }

    pub(crate) fn load(input: &mut StateReader<'_>) -> Result<Self> {
        let fields = input.integer(MAX_FIELDS as u64)?;
        let largest = (0..fields).map(|_| input.integer(u64::MAX)).collect::<Result<Vec<_>>>()?;
        Self::new(&largest).map_err(|_| damaged())
    }
}
