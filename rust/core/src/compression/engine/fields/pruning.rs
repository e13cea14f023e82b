//! Cuts a model down for a dictionary. A table is made smaller by folding it onto itself, and where two
//! entries meet, the one that was used more stays. A dictionary's pickle repeats this, so it is in
//! the format.

use super::arena::ArenaLayout;
use crate::Result;
use crate::compression::engine::tree::{folded_slot, line_visits, run_visits};
use crate::support::block::AlignedBlock;

/// An index entry's worth is its position, so that the latest stays.
fn position(entry: &u32) -> u32 {
    entry % (1 << 25)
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
    let room = budget.saturating_sub(layout.fixed as usize + 2 * window as usize);
    let share =
        |most: usize, least: u32, now: u32| (1 << most.max(1).ilog2().min(31)).clamp(least, now);
    let runs = share(room * 5 / 16, least.runs, layout.runs);
    let index = share(room / 4, least.index, layout.index);
    let lines = (room.saturating_sub((runs + index) as usize) & !63)
        .clamp(least.lines as usize, layout.lines as usize) as u32;
    let small = ArenaLayout { fixed: layout.fixed, lines, runs, index, window };
    let mut block =
        AlignedBlock::starting_with(&arena[..layout.fixed as usize], small.total(), small.total())?;
    let parts = small.parts(&mut block);
    fold(model.tables.lines, parts.lines, line_visits);
    fold(model.tables.runs, parts.runs, run_visits);
    fold(model.history.index, parts.index, position);
    parts.bytes[..length].copy_from_slice(model.history.bytes);
    parts.trust[..length].copy_from_slice(model.trust);
    Ok((small, block))
}

fn fold<T: Copy>(table: &[T], folded: &mut [T], worth: fn(&T) -> u32) {
    for (address, entry) in table.iter().enumerate() {
        let kept = &mut folded[folded_slot(address, folded.len())];
        if worth(entry) > worth(kept) {
            *kept = *entry;
        }
    }
}
