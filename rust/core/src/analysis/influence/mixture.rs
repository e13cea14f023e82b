//! A lattice's block probability, from only the nodes that hold two rows or more.
//!
//! Every tree below a node of one row gives it the same probability. So a node's *gain* is its
//! log₂ Pw less that of each of its rows alone, and most of the 2ᵏ nodes of a row gain nothing.

use crate::Result;
use crate::analysis::special::RisingLogs;
use crate::distributions::conditional::prior::{ALPHAS, AlphaMixture, PerAlpha};
use crate::distributions::states::weighted::WeightedStates;
use crate::support::memory::{append, over_cap, try_filled};
use crate::support::odds::log2_total;
use crate::support::polling::Pacer;

/// The most symbols whose Pe surely fits a float with no logarithm.
const MOST_PLAIN: u32 = 24;

/// The nodes that fix one set of inputs: their rows end to end, and where each node ends.
#[derive(Default)]
struct SharedNodes {
    rows: Vec<u32>,
    ends: Vec<u32>,
}

impl SharedNodes {
    fn iter(&self) -> impl Iterator<Item = &[u32]> {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.rows[start as usize..end as usize])
    }
}

#[derive(Clone, Copy)]
struct MixtureRow {
    output: u32,
    count: u32,
    log2_alone: f64,
}

struct SparseLattice<'a, 'p> {
    /// In order of output, which every node keeps.
    rows: Vec<MixtureRow>,
    columns: Vec<Vec<u32>>,
    /// The terms of log₂ Pe for a count and a total, and for small numbers the factors of Pe.
    terms: [[RisingLogs; 2]; ALPHAS],
    factors: Vec<[PerAlpha; 2]>,
    /// For each set of inputs, one row of each node and that node's gain.
    gains: Vec<Vec<(u32, f64)>>,
    /// Scratch space: for each value its rows and their next place, and for each row its node.
    of_value: Vec<(u32, u32)>,
    node_of: Vec<u32>,
    bytes: usize,
    max_bytes: usize,
    pacer: &'a mut Pacer<'p>,
}

/// log₂ Pw of rows of inputs that are below `sizes`, each with an output below `alphabet`.
pub fn log2_block_by_shared_nodes(
    table: &WeightedStates,
    sizes: &[usize],
    alphabet: u32,
    max_bytes: usize,
    pacer: &mut Pacer<'_>,
) -> Result<f64> {
    let mut listed = Vec::new();
    listed.try_reserve_exact(table.len())?;
    listed.extend(table.iter());
    listed.sort_by_key(|(row, _)| row[sizes.len()]);
    let column = |input: usize| listed.iter().map(|(row, _)| row[input] as u32).collect();
    let terms = AlphaMixture::new(alphabet.into()).alphas.map(|alpha| {
        let tabulated = RisingLogs::LEAST_FOR_SERIES;
        [alpha, alpha * f64::from(alphabet)].map(|from| RisingLogs::new(from, tabulated))
    });
    let factors = |n| [0, 1].map(|kind| terms.each_ref().map(|it| it[kind].of(n).exp2()));
    let mut lattice = SparseLattice {
        factors: (0..=MOST_PLAIN).map(factors).collect(),
        rows: Vec::new(),
        columns: (0..sizes.len()).map(column).collect(),
        terms,
        gains: vec![Vec::new(); 1 << sizes.len()],
        of_value: try_filled((0, 0), sizes.iter().copied().max().unwrap_or(0))?,
        node_of: try_filled(0, listed.len())?,
        bytes: 0,
        max_bytes,
        pacer,
    };
    let once = lattice.log2_pe(&[1]);
    for &(row, count) in &listed {
        let (output, count) = (row[sizes.len()] as u32, count as u32);
        let log2_alone = if count == 1 { once } else { lattice.log2_pe(&[count]) };
        append(&mut lattice.rows, &[MixtureRow { output, count, log2_alone }])?;
    }
    let len = listed.len() as u32;
    if len == 0 {
        return Ok(0.0);
    }
    lattice.weigh(0, &SharedNodes { rows: (0..len).collect(), ends: vec![len] })?;
    Ok(lattice.gains[0][0].1 + lattice.rows.iter().map(|row| row.log2_alone).sum::<f64>())
}

impl SparseLattice<'_, '_> {
    #[inline]
    fn log2_pe(&self, counts: &[u32]) -> f64 {
        let total: u32 = counts.iter().sum();
        if total > MOST_PLAIN {
            let each = self.terms.each_ref().map(|[of_count, of_total]| {
                counts.iter().map(|&count| of_count.of(count)).sum::<f64>() - of_total.of(total)
            });
            return log2_total(each.into_iter()) - (ALPHAS as f64).log2();
        }
        let mut each = self.factors[total as usize][1].map(f64::recip);
        for &count in counts {
            each.iter_mut().zip(self.factors[count as usize][0]).for_each(|(pe, it)| *pe *= it);
        }
        (each.iter().sum::<f64>() / ALPHAS as f64).log2()
    }

    /// Finds the gains of `nodes`, which fix the inputs `fixed`. The sets of inputs finish in
    /// falling order as numbers, so each comes after all that contain it.
    fn weigh(&mut self, fixed: usize, nodes: &SharedNodes) -> Result<()> {
        let inputs = self.columns.len();
        for input in (0..inputs.min(fixed.trailing_zeros() as usize)).rev() {
            let children = self.split(nodes, input)?;
            if !children.ends.is_empty() {
                self.weigh(fixed | 1 << input, &children)?;
            }
        }
        self.bytes += nodes.ends.len() * size_of::<(u32, f64)>();
        if self.bytes > self.max_bytes {
            return Err(over_cap(self.max_bytes));
        }
        for (node, rows) in (0..).zip(nodes.iter()) {
            rows.iter().for_each(|&row| self.node_of[row as usize] = node);
        }
        let free = Vec::from_iter((0..inputs).filter(|input| fixed >> input & 1 == 0));
        let mut splits = try_filled(0.0, nodes.ends.len() * free.len())?;
        for (at, input) in free.iter().enumerate() {
            for &(row, gain) in &self.gains[fixed | 1 << input] {
                splits[self.node_of[row as usize] as usize * free.len() + at] += gain;
            }
        }
        let (mut gains, log2_free) = (Vec::new(), (free.len() as f64).log2());
        let mut counts = try_filled(0, nodes.rows.len() + 1)?;
        gains.try_reserve_exact(nodes.ends.len())?;
        for (node, rows) in nodes.iter().enumerate() {
            self.pacer.add(8 * rows.len() + 128)?;
            // Outputs change too often for a branch.
            let (mut last, mut place, mut count, mut alone) = (u32::MAX, 0, 0, 0.0);
            for row in rows.iter().map(|&at| self.rows[at as usize]) {
                let is_new = std::mem::replace(&mut last, row.output) != row.output;
                place += usize::from(is_new);
                count = row.count + count * u32::from(!is_new);
                (counts[place], alone) = (count, alone + row.log2_alone);
            }
            let mut gain = self.log2_pe(&counts[1..=place]) - alone;
            if !free.is_empty() {
                let splits = splits[node * free.len()..][..free.len()].iter();
                gain = log2_total(splits.map(|split| split - log2_free).chain([gain])) - 1.0;
            }
            gains.push((rows[0], gain));
        }
        self.gains[fixed] = gains;
        Ok(())
    }

    /// The children of `nodes` by one more input that still hold two rows or more.
    fn split(&mut self, nodes: &SharedNodes, input: usize) -> Result<SharedNodes> {
        let (values, mut children) = (&self.columns[input], SharedNodes::default());
        children.rows = try_filled(0, nodes.rows.len())?;
        children.ends.try_reserve_exact(nodes.rows.len() / 2)?;
        let mut end = 0;
        for rows in nodes.iter() {
            self.pacer.add(8 * rows.len())?;
            rows.iter().for_each(|&row| self.of_value[values[row as usize] as usize] = (0, 0));
            rows.iter().for_each(|&row| self.of_value[values[row as usize] as usize].0 += 1);
            for &row in rows {
                let (count, place) = &mut self.of_value[values[row as usize] as usize];
                if *count == 1 {
                    continue;
                }
                if *count > 1 {
                    (*place, end) = (end, end + std::mem::take(count));
                    children.ends.push(end);
                }
                children.rows[*place as usize] = row;
                *place += 1;
            }
        }
        children.rows.truncate(end as usize);
        Ok(children)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distributions::conditional::lattice::Lattice;

    #[test]
    fn gives_what_a_lattice_does() {
        let (rng, mut poll) = (&mut fastrand::Rng::with_seed(0), crate::no_poll);
        let pacer = &mut Pacer::new(&mut poll);
        for (inputs, len) in [(0, 9), (1, 0), (2, 1), (3, 300), (6, 300)] {
            let sizes = &[30, 2, 1, 9, 3, 40][..inputs];
            let mut rows = WeightedStates::of_words(inputs + 1);
            for _ in 0..len {
                let mut row = Vec::from_iter(sizes.iter().map(|&size| rng.u64(..size as u64)));
                row.push((row.iter().take(2).sum::<u64>() + rng.u64(..5) / 4) % 7);
                rows.add(&row, [1.0, 1.0, 2.0, 90.0][rng.usize(..4)]).unwrap();
            }
            let mut lattice = Lattice::new(inputs, &[7]);
            lattice.learn_all(&rows, usize::MAX, pacer).unwrap();
            let found = log2_block_by_shared_nodes(&rows, sizes, 7, usize::MAX, pacer).unwrap();
            assert!((found - lattice.log2_block()).abs() < 1e-7);
        }
    }
}
