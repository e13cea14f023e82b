//! Sampling from a known tree source.

use super::channel::{Sampler, bisect};
use super::symbols::SymbolVec;
use crate::support::polling::in_pieces;
use crate::{Poll, Result};

/// Draws `len` symbols from a tree source whose context starts as all zeros.
///
/// Both tables have a row of `alphabet` places for each node, the root first. `children` leads by
/// ever older symbols to a leaf, whose row is zeros; its row of `distributions` gives the symbol.
pub fn draw_from_contexts(
    children: &[u32],
    distributions: &[f64],
    alphabet: u32,
    len: usize,
    seed: u64,
    poll: Poll<'_>,
) -> Result<SymbolVec> {
    let mut drawn = SymbolVec::with_capacity(alphabet, len)?;
    let (sampler, width) = (&mut Sampler(fastrand::Rng::with_seed(seed)), alphabet as usize);
    in_pieces(len, poll, |steps| {
        for time in steps {
            let (mut row, mut back) = (0, 1);
            while children[row] != 0 {
                let symbol = time.checked_sub(back).map_or(0, |at| drawn.as_symbols().get(at));
                (row, back) = (children[row + symbol as usize] as usize * width, back + 1);
            }
            drawn.push(bisect(sampler, &distributions[row..row + width]));
        }
        Ok(())
    })?;
    Ok(drawn)
}
