//! The G-test of whether an input tells anything about the output, within strata of other inputs.
//!
//! ```text
//! G = 2 · Σ n(s, v, y) · ln(n(s, v, y) · n(s) / (n(s, v) · n(s, y)))
//! ```
//!
//! It is far quicker than a code length, so it screens the lags. Times with a gap are left out.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::classes::{TimeClasses, tally};
use super::series::Lagged;
use crate::Result;

/// Above this expected count, a cell adds to the mean of G as it does in the limit.
const LARGE_CELL: f64 = 25.0;
/// The counts whose `n · ln n` is in a table.
const TABULATED: u32 = 2048;

static N_LN_N: LazyLock<Vec<f64>> =
    LazyLock::new(|| (0..TABULATED).map(|n| f64::from(n) * f64::from(n.max(1)).ln()).collect());

/// A value of the input, a class, and how many times have both.
pub type ContingencyCell = (u32, u32, u32);

/// The times, in classes by their stratum and their output.
pub struct Strata {
    pub classes: TimeClasses,
    /// For each class, its stratum, or none if it has a gap.
    stratum_of: Vec<Option<u32>>,
    strata: usize,
}

impl Strata {
    pub fn new(output: Lagged<'_>, inputs: &[Lagged<'_>]) -> Result<Self> {
        let strata = TimeClasses::new(output.series.len(), inputs)?;
        let classes = strata.clone().by_all(&[output])?;
        let stratum_of = classes.members.iter().map(|&(time, _)| {
            let is_known = |input: &Lagged<'_>| input.values()[time as usize] != input.gap();
            inputs.iter().chain([&output]).all(is_known).then_some(strata.of_time[time as usize])
        });
        Ok(Self { stratum_of: stratum_of.collect(), classes, strata: strata.members.len() })
    }

    /// How many times before `end` each class has.
    pub fn sizes(&self, end: usize) -> Vec<u32> {
        let mut sizes = Vec::from_iter(self.classes.members.iter().map(|member| member.1));
        self.classes.of_time[end..].iter().for_each(|&class| sizes[class as usize] -= 1);
        sizes
    }

    /// For each value of an input and each class, the times before `end`. `sizes` are for `end`.
    pub fn table(&self, input: Lagged<'_>, end: usize, sizes: &[u32]) -> Result<Vec<u32>> {
        let (values, width) = (input.values(), sizes.len());
        let cell =
            |time: usize| values[time] as usize * width + self.classes.of_time[time] as usize;
        let mut table = tally((input.gap() as usize + 1) * width, input.events(end).map(cell))?;
        fill_in_mode(&mut table, input.series.mode, sizes);
        Ok(table)
    }

    /// The cells of an input that occur, in order of value, after it is rolled `shift` steps on.
    pub fn cells(&self, input: Lagged<'_>, shift: usize) -> Result<Vec<ContingencyCell>> {
        let (values, of_time) = (input.values(), &self.classes.of_time);
        let (len, width) = (values.len(), self.classes.members.len());
        let class_at = |time: usize| {
            of_time[if time + shift < len { time + shift } else { time + shift - len }]
        };
        if (input.gap() as usize + 1) * width > 4 * len + 4096 {
            let known = (0..len).filter(|&time| values[time] != input.gap());
            let mut pairs = Vec::from_iter(
                known.map(|time| u64::from(values[time]) << 32 | u64::from(class_at(time))),
            );
            pairs.sort_unstable();
            let cell = |same: &[u64]| ((same[0] >> 32) as u32, same[0] as u32, same.len() as u32);
            return Ok(pairs.chunk_by(u64::eq).map(cell).collect());
        }
        let cell = |time: usize| values[time] as usize * width + class_at(time) as usize;
        let mut table = tally((input.gap() as usize + 1) * width, input.events(len).map(cell))?;
        fill_in_mode(&mut table, input.series.mode, &self.sizes(len));
        Ok(cells_of(&table, width, |value| value != input.gap()))
    }

    fn stratum(&self, class: u32) -> Option<usize> {
        self.stratum_of[class as usize].map(|stratum| stratum as usize)
    }

    /// G, and its degrees of freedom.
    pub fn g_statistic(&self, cells: &[ContingencyCell]) -> (f64, f64) {
        let table = &N_LN_N[..];
        let term = |n: u32| {
            table.get(n as usize).copied().unwrap_or_else(|| f64::from(n) * f64::from(n).ln())
        };
        // For each stratum: its times with the value at hand, all its times, its values and outputs.
        let (mut strata, mut of_class) =
            (vec![[0u32; 4]; self.strata], vec![0; self.stratum_of.len()]);
        let mut sum = 0.0;
        for same in cells.chunk_by(|a, b| a.0 == b.0) {
            let known = same
                .iter()
                .filter_map(|&(_, class, n)| Some((self.stratum(class)?, class as usize, n)));
            for (stratum, class, n) in known.clone() {
                let [with_value, all, values, outputs] = &mut strata[stratum];
                *values += u32::from(*with_value == 0);
                *outputs += u32::from(of_class[class] == 0);
                (*with_value, *all, of_class[class]) =
                    (*with_value + n, *all + n, of_class[class] + n);
                sum += term(n);
            }
            known.for_each(|(stratum, ..)| sum -= term(std::mem::take(&mut strata[stratum][0])));
        }
        sum += strata.iter().map(|it| term(it[1])).sum::<f64>()
            - of_class.into_iter().map(term).sum::<f64>();
        let freedom =
            strata.iter().map(|it| f64::from(it[2].max(1) - 1) * f64::from(it[3].max(1) - 1));
        (2.0 * sum.max(0.0), freedom.sum())
    }

    /// The mean of G over all tables with these margins. Small counts take it above the degrees of
    /// freedom. Vinh, Epps and Bailey, "Information theoretic measures for clusterings
    /// comparison", 2010.
    pub fn mean_g(&self, cells: &[ContingencyCell]) -> f64 {
        let mut margins = vec![[HashMap::new(), HashMap::new()]; self.strata];
        for &(value, class, n) in cells {
            for (margin, key) in self
                .stratum(class)
                .into_iter()
                .flat_map(|at| [(at, 0), (at, 1)])
                .zip([value, class])
            {
                *margins[margin.0][margin.1].entry(key).or_insert(0u32) += n;
            }
        }
        let mut mean = 0.0;
        for margins in margins {
            let [rows, columns] = margins.map(|margin| {
                let mut sums = Vec::from_iter(margin.into_values());
                sums.sort_unstable();
                sums
            });
            let total: u32 = rows.iter().sum();
            for rows in rows.chunk_by(u32::eq) {
                for columns in columns.chunk_by(u32::eq) {
                    let each = mean_term([rows[0], columns[0], total].map(f64::from));
                    mean += each * (rows.len() * columns.len()) as f64;
                }
            }
        }
        mean
    }
}

/// The mean of one cell's term of G, where its count is hypergeometric.
fn mean_term([row, column, total]: [f64; 3]) -> f64 {
    let expected = row * column / total;
    if expected > LARGE_CELL {
        return (1.0 - row / total) * (1.0 - column / total);
    }
    let (least, rest) = ((row + column - total).max(0.0), total - row - column);
    let (mut chance, mut all, mut sum) = (1.0, 0.0, 0.0);
    for n in (least as u32..=row.min(column).min(least + 4.0 * LARGE_CELL) as u32).map(f64::from) {
        all += chance;
        sum += chance * 2.0 * n * (n.max(1.0) / expected).ln();
        chance *= (row - n) * (column - n) / ((n + 1.0) * (rest + n + 1.0));
    }
    sum / all
}

/// Fills the row of the commonest value with what the others leave of `totals`.
pub fn fill_in_mode(table: &mut [u32], mode: u32, totals: &[u32]) {
    let (before, rest) = table.split_at_mut(mode as usize * totals.len());
    let (own, after) = rest.split_at_mut(totals.len());
    own.copy_from_slice(totals);
    for row in before.chunks(totals.len()).chain(after.chunks(totals.len())) {
        own.iter_mut().zip(row).for_each(|(left, taken)| *left -= taken);
    }
}

/// The cells that occur in a table with a row for each value, of the values that are known.
pub fn cells_of(
    table: &[u32],
    width: usize,
    is_known: impl Fn(u32) -> bool,
) -> Vec<ContingencyCell> {
    let mut cells = vec![(0, 0, 0); 1 + table.iter().filter(|&&n| n > 0).count()];
    let mut len = 0;
    for (value, row) in (0..).zip(table.chunks(width)).filter(|(value, _)| is_known(*value)) {
        // Empty cells come too irregularly for a branch, so the next one overwrites them.
        for (class, &n) in (0..).zip(row) {
            cells[len] = (value, class, n);
            len += usize::from(n > 0);
        }
    }
    cells.truncate(len);
    cells
}
