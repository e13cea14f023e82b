//! Grouping the times at which some lagged series all have the same values.

use hashbrown::HashTable;

use super::series::Lagged;
use crate::Result;
use crate::support::memory::{append, try_filled};

/// A table of no more cells is cheap to keep several times over.
const FEW_CELLS: usize = 256;

/// Times, numbered by their group in order of first arrival.
#[derive(Debug, Clone)]
pub struct TimeClasses {
    pub of_time: Vec<u32>,
    /// For each class: its first time, and how many it has.
    pub members: Vec<(u32, u32)>,
}

impl TimeClasses {
    /// The classes of `len` times by all of `inputs`.
    pub fn new(len: usize, inputs: &[Lagged<'_>]) -> Result<Self> {
        Self { of_time: try_filled(0, len)?, members: vec![(0, len as u32)] }.by_all(inputs)
    }

    pub fn by_all(self, inputs: &[Lagged<'_>]) -> Result<Self> {
        inputs.iter().try_fold(self, |classes, input| classes.by(input.values(), input.gap() + 1))
    }

    /// Parts each class by one more value for each time, which is below `size`.
    pub fn by(mut self, values: &[u32], size: u32) -> Result<Self> {
        let cells = self.members.len() * size as usize;
        let is_flat = cells <= 4 * values.len() + 4096;
        let mut flat = try_filled(u32::MAX, if is_flat { cells } else { 0 })?;
        let mut hashed = HashTable::<(usize, u32)>::new();
        let hash = |key: usize| (key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
        self.members.clear();
        for (time, (class, &value)) in (0..).zip(self.of_time.iter_mut().zip(values)) {
            let key = *class as usize * size as usize + value as usize;
            let known = flat.get_mut(key).unwrap_or_else(|| {
                let entry = hashed.entry(hash(key), |it| it.0 == key, |it| hash(it.0));
                &mut entry.or_insert((key, u32::MAX)).into_mut().1
            });
            if *known == u32::MAX {
                *known = self.members.len() as u32;
                append(&mut self.members, &[(time, 0)])?;
            }
            *class = *known;
        }
        let sizes = tally(self.members.len(), self.of_time.iter().map(|&class| class as usize))?;
        self.members.iter_mut().zip(sizes).for_each(|(member, size)| member.1 = size);
        Ok(self)
    }
}

/// How often each of the cells below `len` occurs.
#[inline(always)]
pub fn tally(len: usize, cells: impl Iterator<Item = usize>) -> Result<Vec<u32>> {
    if len > FEW_CELLS {
        let mut counts = try_filled(0, len)?;
        cells.for_each(|cell| counts[cell] += 1);
        return Ok(counts);
    }
    // In sparse series one cell comes again and again, and each count would wait for the last.
    let mut lanes = vec![[0; 4]; len];
    cells.enumerate().for_each(|(at, cell)| lanes[cell][at % 4] += 1);
    Ok(lanes.iter().map(|lanes| lanes.iter().sum()).collect())
}
