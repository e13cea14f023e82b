//! Choosing a few inputs out of many, by the code length of a greedy decision tree.
//!
//! The tree grows at the leaf that saves most. A split must save the bits that it takes to name its
//! input. Where no single input does, pairs are tried, which finds an exclusive or of two. The
//! inputs that the tree uses are the choice.
//!
//! The tree may also ask whether an input has one value. That keeps all the other values in one leaf,
//! so a rare exception pays for itself with far less data.

use std::collections::BinaryHeap;

use super::lattice::{MAX_SPELLINGS, Spelt};
use super::prior::{ALPHAS, AlphaMixture, PerAlpha, accumulate};
use crate::Result;
use crate::support::key_set::KeySet;
use crate::support::memory::try_filled;
use crate::support::odds::log2_total;
use crate::support::polling::Pacer;

/// Terms of Pe are tabulated for whole counts below this.
const TABULATED: usize = 512;
/// The most cells in a split on a pair.
const MAX_PAIR_CELLS: usize = 1 << 16;
/// About how many rows the search for pairs visits in all the leaves. Past it, it takes a sample.
const PAIR_WORK: usize = 1 << 28;

/// An input, or which of one or two values it has, if any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Feature {
    pub input: usize,
    pub equals: Option<[u64; 2]>,
}

impl Feature {
    #[inline]
    pub fn of(self, value: u64) -> u64 {
        self.equals.map_or(value, |[a, b]| u64::from(value == a) + 2 * u64::from(value == b))
    }
}

/// The values of one input in each row, numbered densely.
pub struct Column {
    ranks: Vec<u32>,
    distinct: usize,
    values: KeySet,
}

impl Column {
    pub fn new(values: impl ExactSizeIterator<Item = u64>) -> Result<Self> {
        let (mut seen, mut ranks) = (KeySet::new(1), try_filled(0, values.len())?);
        let mut small = [u32::MAX; 256];
        for (rank, value) in ranks.iter_mut().zip(values) {
            *rank = match small.get_mut(value as usize) {
                Some(known) if *known != u32::MAX => *known,
                Some(unknown) => {
                    *seen.insert(&[value]).map(|at| *unknown = at).map(|()| unknown)?
                }
                None => seen.insert(&[value])?,
            };
        }
        Ok(Self { ranks, distinct: seen.len(), values: seen })
    }
}

/// Rows to be predicted: each one's inputs, output and weight.
pub struct Rows<'a> {
    pub columns: &'a [&'a Column],
    pub outputs: &'a [Spelt],
    /// The size of the output's alphabet in each spelling.
    pub alphabets: &'a [u64],
    pub weights: &'a [f64],
}

/// The rows of a leaf, sorted by their output in each spelling.
type LeafRows = Vec<Vec<u32>>;

/// The terms of Pe for one spelling.
struct Terms {
    prior: AlphaMixture,
    symbols: Vec<PerAlpha>,
    totals: Vec<PerAlpha>,
}

impl Terms {
    fn new(alphabet: u64) -> Self {
        let prior = AlphaMixture::new(alphabet);
        let table = |term: fn(&AlphaMixture, f64, f64) -> PerAlpha| {
            let mut sum = [0.0; ALPHAS];
            let next = |count| (sum, accumulate(&mut sum, 1.0, term(&prior, count as f64, 1.0))).0;
            (0..TABULATED).map(next).collect()
        };
        Self {
            prior,
            symbols: table(AlphaMixture::symbol_term),
            totals: table(AlphaMixture::total_term),
        }
    }

    #[inline(always)]
    fn look_up(table: &[PerAlpha], count: f64) -> Option<PerAlpha> {
        table.get(count as usize).copied().filter(|_| count as usize as f64 == count)
    }

    #[inline(always)]
    fn symbol(&self, count: f64) -> PerAlpha {
        Self::look_up(&self.symbols, count).unwrap_or_else(|| self.prior.symbol_term(0.0, count))
    }

    /// The bits for a leaf, from the terms of its symbols in each spelling and its total.
    fn leaf_bits(all: &[Self], mut log2_pe: [PerAlpha; MAX_SPELLINGS], total: f64) -> f64 {
        for (sum, terms) in log2_pe.iter_mut().zip(all) {
            let term = Self::look_up(&terms.totals, total);
            accumulate(sum, -1.0, term.unwrap_or_else(|| terms.prior.total_term(0.0, total)));
        }
        let mixed = log2_pe[..all.len()].as_flattened();
        f64::from(mixed.len().ilog2()) - log2_total(mixed.iter().copied())
    }
}

#[derive(Clone, Copy, Default)]
struct SplitCell {
    /// The weight of the output at hand, and of all outputs.
    run: f64,
    total: f64,
    log2_pe: [PerAlpha; MAX_SPELLINGS],
    /// What taking this cell out does to the terms of all the rows.
    without: [PerAlpha; MAX_SPELLINGS],
}

/// A leaf, and the best way to split it.
struct Candidate {
    saving: f64,
    features: Vec<Feature>,
    rows: LeafRows,
    used: Vec<usize>,
}

struct GreedyTree<'a> {
    rows: Rows<'a>,
    terms: Vec<Terms>,
    cells: Vec<SplitCell>,
    /// The cells that the output at hand has reached, and that any output has.
    in_run: Vec<u32>,
    in_use: Vec<u32>,
    pair_stride: usize,
    free_choices: f64,
    /// For each input, whether the tree may still ask about single values.
    may_test: Vec<bool>,
}

impl GreedyTree<'_> {
    /// Counts `rows` into cells, and returns the terms of them all and their total.
    fn tally(
        &mut self,
        rows: &LeafRows,
        with_rests: bool,
        cell_of: impl Fn(usize) -> usize,
    ) -> ([PerAlpha; MAX_SPELLINGS], f64) {
        let Self { rows: Rows { outputs, weights, .. }, cells, in_run, in_use, terms, .. } = self;
        let (mut whole, mut total) = ([[0.0; ALPHAS]; MAX_SPELLINGS], 0.0);
        for (spelling, (rows, terms)) in rows.iter().zip(&*terms).enumerate() {
            let output = |row: &u32| outputs[*row as usize][spelling];
            let mut rest = &rows[..];
            while let Some(first) = rest.first() {
                let run;
                (run, rest) =
                    rest.split_at(rest.partition_point(|row| output(row) == output(first)));
                for &row in run {
                    let at = cell_of(row as usize);
                    if cells[at].run == 0.0 {
                        in_run.push(at as u32);
                    }
                    cells[at].run += weights[row as usize];
                }
                let all: f64 = if with_rests {
                    in_run.iter().map(|&at| cells[at as usize].run).sum()
                } else {
                    0.0
                };
                let term_of_all = terms.symbol(all);
                accumulate(&mut whole[spelling], 1.0, term_of_all);
                for at in in_run.drain(..) {
                    let cell = &mut cells[at as usize];
                    let count = std::mem::take(&mut cell.run);
                    accumulate(&mut cell.log2_pe[spelling], 1.0, terms.symbol(count));
                    if with_rests {
                        accumulate(
                            &mut cell.without[spelling],
                            1.0,
                            terms.symbol((all - count).max(0.0)),
                        );
                        accumulate(&mut cell.without[spelling], -1.0, term_of_all);
                    }
                    if spelling == 0 {
                        in_use.extend((cell.total == 0.0).then_some(at));
                        (cell.total, total) = (cell.total + count, total + count);
                    }
                }
            }
        }
        (whole, total)
    }

    /// The bits for `rows` when each cell is a leaf.
    fn bits(&mut self, rows: &LeafRows, cell_of: impl Fn(usize) -> usize) -> f64 {
        self.tally(rows, false, cell_of);
        let leaf = |at: u32| {
            let cell = std::mem::take(&mut self.cells[at as usize]);
            Terms::leaf_bits(&self.terms, cell.log2_pe, cell.total)
        };
        self.in_use.drain(..).map(leaf).sum()
    }

    /// Offers the bits for `rows` when split on an input, and on each of its values.
    fn try_input(&mut self, rows: &LeafRows, input: usize, mut offer: impl FnMut(f64, Feature)) {
        let column = self.rows.columns[input];
        let may_test = self.may_test[input] && column.distinct > 2;
        let (whole, total) = self.tally(rows, may_test, |row| column.ranks[row] as usize);
        let (values, mut sum) = (self.in_use.len(), 0.0);
        self.in_use.sort_unstable_by_key(|&at| column.values.key(at));
        for at in self.in_use.drain(..) {
            let mut cell = std::mem::take(&mut self.cells[at as usize]);
            let own = Terms::leaf_bits(&self.terms, cell.log2_pe, cell.total);
            sum += own;
            if may_test && values > 2 {
                cell.without
                    .iter_mut()
                    .zip(whole)
                    .for_each(|(terms, all)| accumulate(terms, 1.0, all));
                let rest =
                    Terms::leaf_bits(&self.terms, cell.without, (total - cell.total).max(0.0));
                let equals = Some([column.values.key(at)[0]; 2]);
                offer(own + rest + (values as f64).log2(), Feature { input, equals });
            }
        }
        offer(sum, Feature { input, equals: None });
    }

    /// The best split of a leaf that is below splits on the inputs `used`, if any saves bits.
    fn candidate(
        &mut self,
        rows: LeafRows,
        used: Vec<usize>,
        pacer: &mut Pacer<'_>,
    ) -> Result<Option<Candidate>> {
        let columns = self.rows.columns;
        let free: Vec<_> = (0..columns.len())
            .filter(|at| !used.contains(at) && columns[*at].distinct > 1)
            .collect();
        let (whole, price) =
            (self.bits(&rows, |_| 0), (free.len() as f64 / self.free_choices).log2().max(0.0));
        let mut best = (0.0, Vec::new());
        let offer = |best: &mut (f64, Vec<Feature>), saving: f64, features: &[Feature]| {
            // Savings are rounded, so that the order of the rows cannot break a tie.
            let saving = (saving * 1e6).round() / 1e6;
            if saving > best.0 {
                *best = (saving, features.to_vec());
            }
        };
        for &input in free.iter().filter(|_| whole > price) {
            pacer.add(4 * rows[0].len() + 256)?;
            self.try_input(&rows, input, |bits, feature| {
                offer(&mut best, whole - price - bits, &[feature])
            });
        }
        if best.1.is_empty() && whole > 2.0 * price + 8.0 && !self.is_pure(&rows) {
            let is_sampled = |row: &u32| (*row as usize).is_multiple_of(self.pair_stride);
            let sample: LeafRows =
                rows.iter().map(|rows| rows.iter().copied().filter(is_sampled).collect()).collect();
            let whole = self.bits(&sample, |_| 0);
            for (at, &a) in free.iter().enumerate() {
                for &b in &free[at + 1..] {
                    let (first, second) = (columns[a], columns[b]);
                    if first.distinct * second.distinct <= MAX_PAIR_CELLS.min(sample[0].len()) {
                        pacer.add(4 * sample[0].len() + 256)?;
                        let cell_of = |row: usize| {
                            first.ranks[row] as usize * second.distinct + second.ranks[row] as usize
                        };
                        let saving = whole - 2.0 * price - self.bits(&sample, cell_of);
                        offer(
                            &mut best,
                            saving,
                            &[a, b].map(|input| Feature { input, equals: None }),
                        );
                    }
                }
            }
        }
        let (saving, features) = best;
        Ok((saving > 0.0).then_some(Candidate { saving, features, rows, used }))
    }

    /// Whether all the rows have one output, in some spelling.
    fn is_pure(&self, rows: &LeafRows) -> bool {
        let output = |row: Option<&u32>, spelling: usize| {
            row.map(|&row| self.rows.outputs[row as usize][spelling])
        };
        rows.iter()
            .enumerate()
            .any(|(at, rows)| output(rows.first(), at) == output(rows.last(), at))
    }

    /// The children of a leaf that is split.
    fn children(&self, Candidate { features, rows, .. }: &Candidate) -> Vec<LeafRows> {
        let cell_of = |row: &u32| {
            let value = |feature: &Feature| {
                let column = self.rows.columns[feature.input];
                feature.of(column.values.key(column.ranks[*row as usize])[0])
            };
            (value(&features[0]), features.get(1).map(value))
        };
        let mut children: Vec<LeafRows> = Vec::new();
        for rows in rows {
            let mut rows = rows.clone();
            rows.sort_by_cached_key(cell_of);
            for (at, child) in rows.chunk_by(|a, b| cell_of(a) == cell_of(b)).enumerate() {
                children.resize_with(children.len().max(at + 1), Vec::new);
                children[at].push(child.to_vec());
            }
        }
        children
    }
}

/// `chosen` with more features, unless their inputs are over `limit`. An input that is asked about
/// more than two values becomes one whole feature.
fn with_features(chosen: &[Feature], more: &[Feature], limit: usize) -> Option<Vec<Feature>> {
    let mut all = [chosen, more].concat();
    all.sort_unstable();
    all.dedup();
    let groups = all.chunk_by(|a, b| a.input == b.input);
    let simplest = |group: &[Feature]| match group {
        [first, ..] if first.equals.is_none() || group.len() > 2 => {
            vec![Feature { equals: None, ..*first }]
        }
        _ => group.to_vec(),
    };
    (groups.clone().count() <= limit).then(|| groups.flat_map(simplest).collect())
}

/// Joins pairs of tests on one input until there are at most `limit` features.
fn join_tests(mut features: Vec<Feature>, limit: usize) -> Vec<Feature> {
    let mut excess = features.len().saturating_sub(limit);
    features.dedup_by(|second, first| match (&mut first.equals, second.equals) {
        (Some(values), Some([other, _])) if excess > 0 && first.input == second.input => {
            (values[1], excess) = (other, excess - 1);
            true
        }
        _ => false,
    });
    features
}

/// Up to `limit` inputs that shorten the code for the outputs, in rising order.
pub fn choose_inputs(rows: Rows<'_>, limit: usize, pacer: &mut Pacer<'_>) -> Result<Vec<usize>> {
    let mut inputs: Vec<_> =
        choose_features(rows, limit, 1.0, pacer)?.iter().map(|it| it.input).collect();
    inputs.dedup();
    Ok(inputs)
}

/// Up to `limit` features that shorten the code for the outputs, in rising order. Naming one of
/// `free_choices` inputs or fewer costs nothing.
pub fn choose_features(
    rows: Rows<'_>,
    limit: usize,
    free_choices: f64,
    pacer: &mut Pacer<'_>,
) -> Result<Vec<Feature>> {
    let (len, inputs) = (rows.outputs.len(), rows.columns.len());
    let sorted = |spelling: usize| {
        let mut order = try_filled(0, len)?;
        order.iter_mut().zip(0..).for_each(|(out, row)| *out = row);
        order.sort_by_key(|&row| rows.outputs[row as usize][spelling]);
        Ok(order)
    };
    let root = (0..rows.alphabets.len()).map(sorted).collect::<Result<Vec<_>>>()?;
    let widest = rows.columns.iter().map(|column| column.distinct).max().unwrap_or(0);
    let mut search = GreedyTree {
        terms: rows.alphabets.iter().copied().map(Terms::new).collect(),
        cells: try_filled(
            SplitCell::default(),
            widest.max((widest * widest).min(len).min(MAX_PAIR_CELLS)).max(1),
        )?,
        in_run: Vec::new(),
        in_use: Vec::new(),
        pair_stride: (len * inputs * inputs / 2).div_ceil(PAIR_WORK).max(1),
        free_choices,
        may_test: vec![true; inputs],
        rows,
    };
    let (mut chosen, mut leaves, mut queue) =
        (Vec::<Feature>::new(), Vec::new(), BinaryHeap::new());
    let mut fresh = vec![(root, Vec::new())];
    while search.may_test.iter().filter(|&&may| !may).count() < limit.min(inputs) {
        for (rows, used) in fresh.drain(..) {
            if let Some(candidate) = search.candidate(rows, used, pacer)? {
                // The bits of positive floats sort as the floats do.
                queue.push((candidate.saving.to_bits(), leaves.len()));
                leaves.push(Some(candidate));
            }
        }
        let Some(best) = queue.pop().and_then(|(_, at)| leaves[at].take()) else { break };
        if let Some(more) = with_features(&chosen, &best.features, limit) {
            chosen = more;
            chosen.iter().for_each(|it| search.may_test[it.input] = it.equals.is_some());
            let whole = best.features.iter().filter(|it| it.equals.is_none()).map(|it| it.input);
            let used: Vec<_> = best.used.iter().copied().chain(whole).collect();
            fresh.extend(search.children(&best).into_iter().map(|rows| (rows, used.clone())));
        }
    }
    Ok(join_tests(chosen, limit))
}
