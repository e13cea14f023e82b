//! A lattice's block probability, from one dense table of all its nodes.
//!
//! A lattice counts each row in 2ᵏ nodes. Where k inputs take few values and most rows occur, it
//! is far quicker to count the rows once, and sum them along each input.

use super::lattice::log2_priors;
use super::prior::{ALPHAS, AlphaMixture, PerAlpha, accumulate};
use crate::Result;
use crate::distributions::states::weighted::WeightedStates;
use crate::support::memory::try_filled;
use crate::support::odds::log2_total;
use crate::support::polling::Pacer;

/// The most counts in a table.
const MOST_COUNTS: usize = 1 << 22;
/// The terms of Pe are remembered for whole counts below this.
const REMEMBERED: usize = 512;

/// log₂ Pw of rows of inputs that are below `sizes`, each with an output below `alphabet`. It is
/// none if the table would pass `room` bytes, or be slower than a lattice.
pub fn log2_block_by_cube(
    rows: &WeightedStates,
    sizes: &[usize],
    alphabet: usize,
    room: usize,
    pacer: &mut Pacer<'_>,
) -> Result<Option<f64>> {
    // A node has a digit for each input. The digit after the input's values leaves it free.
    let (mut strides, mut nodes) = (Vec::new(), 1usize);
    for size in sizes {
        strides.push(nodes);
        nodes = nodes.saturating_mul(size + 1);
    }
    if nodes.saturating_mul(alphabet) > MOST_COUNTS.min(room / 16).min(rows.len() << sizes.len()) {
        return Ok(None);
    }
    let mut counts = try_filled(0.0, nodes * alphabet)?;
    for (row, weight) in rows.iter() {
        let node: usize = row.iter().zip(&strides).map(|(&value, at)| value as usize * at).sum();
        counts[node * alphabet + row[sizes.len()] as usize] += weight;
    }
    for (&size, &stride) in sizes.iter().zip(&strides) {
        pacer.add(counts.len())?;
        for block in counts.chunks_exact_mut((size + 1) * stride * alphabet) {
            let (values, free) = block.split_at_mut(size * stride * alphabet);
            for value in values.chunks_exact(free.len()) {
                free.iter_mut().zip(value).for_each(|(sum, count)| *sum += count);
            }
        }
    }
    let prior = AlphaMixture::new(alphabet as u64);
    let mut of_symbol = remembering(|count| prior.symbol_term(0.0, count));
    let mut of_total = remembering(|total| prior.total_term(0.0, total));
    let (mut log2_pw, mut digits, mut terms) =
        (try_filled(0.0, nodes)?, vec![0; sizes.len()], Vec::new());
    for (node, counts) in counts.chunks_exact(alphabet).enumerate() {
        pacer.add(64)?;
        let total: f64 = counts.iter().sum();
        if total > 0.0 {
            let mut log2_pe = [0.0; ALPHAS];
            accumulate(&mut log2_pe, -1.0, of_total(total));
            counts.iter().for_each(|&count| accumulate(&mut log2_pe, 1.0, of_symbol(count)));
            let free = (0..sizes.len()).filter(|&input| digits[input] == sizes[input]);
            let (stop, split) = log2_priors(ALPHAS, free.clone().count() as u32);
            let children = |input: usize| {
                (1..=sizes[input]).map(|back| log2_pw[node - back * strides[input]]).sum::<f64>()
            };
            terms.clear();
            terms.extend(log2_pe.map(|pe| pe + stop));
            terms.extend(free.map(|input| children(input) + split));
            log2_pw[node] = log2_total(terms.iter().copied());
        }
        for (digit, &size) in digits.iter_mut().zip(sizes) {
            *digit = if *digit == size { 0 } else { *digit + 1 };
            if *digit > 0 {
                break;
            }
        }
    }
    Ok(log2_pw.last().copied())
}

fn remembering(term: impl Fn(f64) -> PerAlpha) -> impl FnMut(f64) -> PerAlpha {
    let mut known = vec![None; REMEMBERED];
    move |count| match known.get_mut(count as usize).filter(|_| count as usize as f64 == count) {
        Some(place) => *place.get_or_insert_with(|| term(count)),
        None => term(count),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distributions::conditional::lattice::Lattice;

    #[test]
    fn gives_what_a_lattice_does() {
        let (rng, sizes) = (&mut fastrand::Rng::with_seed(0), [2, 3, 1, 4]);
        let (mut rows, mut lattice) = (WeightedStates::of_words(5), Lattice::new(4, &[3]));
        for _ in 0..80 {
            let row = sizes.map(|size| rng.u64(..size as u64));
            let output = (row[0] + row[3] + rng.u64(..5) / 4) % 3;
            rows.add(&[&row[..], &[output]].concat(), [1.0, 2.5, 40.0][rng.usize(..3)]).unwrap();
        }
        let mut poll = crate::no_poll;
        let pacer = &mut Pacer::new(&mut poll);
        lattice.learn_all(&rows, usize::MAX, pacer).unwrap();
        let found = log2_block_by_cube(&rows, &sizes, 3, usize::MAX, pacer).unwrap().unwrap();
        assert!((found - lattice.log2_block()).abs() < 1e-8);
    }
}
