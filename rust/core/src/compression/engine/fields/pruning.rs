//! Cuts a model down for a dictionary. A table is made smaller by folding it onto itself, and where two
//! entries meet, the one that was used more stays. Of the lines, only the most used are then stored.
//! A dictionary's pickle repeats this, so it is in the format.

use std::cmp::Reverse;

use super::arena::{ArenaLayout, REACH};
use crate::Result;
use crate::compression::engine::tree::{LineGroup, run_visits};
use crate::support::block::AlignedBlock;
use crate::support::memory::try_filled;
use crate::vector::Lanes;

/// A line's visits and its slot, which stand for it while the table is folded.
#[derive(Clone, Copy, Default)]
struct RankedLine(u32);

impl RankedLine {
    /// No model has 2²⁴ lines, and no line 256 visits.
    fn new(slot: usize, line: &Lanes) -> Self {
        Self((slot as u32) << 8 | visits(line))
    }

    fn slot(self) -> usize {
        (self.0 >> 8) as usize
    }

    fn visits(self) -> u8 {
        self.0 as u8
    }
}

/// The visits of all a line's nodes. A line of weights has none, and is not missed.
fn visits(line: &Lanes) -> u32 {
    // Adding all the lanes and taking the check's off again is one vector sum.
    (line.0.iter().fold(0, |sum, node| sum + (node & 15)) - (line.0[0] & 15)) as u32
}

/// The model in `budget` bytes, or with its smallest tables if they do not fit.
pub fn pruned(
    layout: ArenaLayout,
    arena: &[u8],
    budget: usize,
) -> Result<(ArenaLayout, AlignedBlock)> {
    let (model, least) = (layout.view(arena), ArenaLayout::least(0));
    let length = model.history.bytes.len();
    let window = (length.next_multiple_of(64) as u32).max(least.window);
    // Prose seldom repeats, and has more use for lines than for trust.
    let trust = if model.state.track.texture.is_prose() { 0 } else { window };
    let room = budget.saturating_sub((layout.fixed + window + trust) as usize);
    let most = [(layout.lines / 128).max(64), layout.runs, layout.index];
    let mut sizes = [(16, 64), (4, least.runs), (4, least.index)]
        .map(|(share, least)| (1_u32 << (room / share).max(1).ilog2().min(31)).max(least));
    sizes = std::array::from_fn(|table| sizes[table].min(most[table]));
    let mut ranked = Vec::new();
    ranked.try_reserve_exact(model.tables.lines.len())?;
    ranked
        .extend(model.tables.lines.iter().enumerate().map(|(at, line)| RankedLine::new(at, line)));
    // Room that only the least used lines need spares the other tables some folding.
    let used = ranked.iter().filter(|line| line.visits() > 0).count();
    for table in [0, 1, 2, 0] {
        let taken = sizes.iter().sum::<u32>() + sizes[table];
        if sizes[table] < most[table] && taken as usize + used * size_of::<Lanes>() * 3 / 4 <= room
        {
            sizes[table] *= 2;
        }
    }
    let [groups, runs, index] = sizes;

    let mut folded =
        try_filled(RankedLine::default(), groups as usize / size_of::<LineGroup>() * 32)?;
    fold(&ranked, &mut folded, |line| line.visits());
    let kept = most_used(&folded, room.saturating_sub((runs + index + groups) as usize) / 64 * 2)?;
    let lines = (size_of::<Lanes>() * kept.len().max(1).next_multiple_of(2)) as u32;
    let small = ArenaLayout { fixed: layout.fixed, groups, lines, runs, index, window, trust };
    let mut block =
        AlignedBlock::starting_with(&arena[..layout.fixed as usize], small.total(), small.total())?;
    let parts = small.parts(&mut block);
    for (rank, &slot) in kept.iter().enumerate() {
        parts.groups[slot / 32].add(slot, rank);
        parts.lines[rank] = model.tables.lines[folded[slot].slot()];
    }
    fold(model.tables.runs, parts.runs, run_visits);
    // Of two index entries, the latest stays.
    fold(model.history.index, parts.index, |&entry| REACH.position(entry));
    parts.bytes[..length].copy_from_slice(model.history.bytes);
    parts.trust.iter_mut().zip(model.trust).for_each(|(to, from)| *to = *from);
    Ok((small, block))
}

/// In order, the slots of the `most` lines that have the most visits.
fn most_used(lines: &[RankedLine], most: usize) -> Result<Vec<usize>> {
    let mut ranked = Vec::new();
    ranked.try_reserve_exact(lines.len())?;
    ranked.extend(
        lines.iter().map(|line| Reverse(line.visits())).zip(0..).filter(|line| line.0.0 > 0),
    );
    if most < ranked.len() {
        ranked.select_nth_unstable(most);
        ranked.truncate(most);
    }
    let mut slots = Vec::from_iter(ranked.into_iter().map(|(_, slot)| slot));
    slots.sort_unstable();
    Ok(slots)
}

fn fold<T: Copy, W: Ord>(table: &[T], folded: &mut [T], worth: impl Fn(&T) -> W) {
    for layer in table.chunks(folded.len()) {
        for (kept, entry) in folded.iter_mut().zip(layer) {
            *kept = if worth(entry) > worth(kept) { *entry } else { *kept };
        }
    }
}
