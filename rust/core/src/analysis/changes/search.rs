//! The most probable cut of a sequence into pieces that each have a CTW of their own.
//!
//! With `h` the hazard, a segmentation scores Π Pw(piece) · (h / (1 − h))^cuts. Contexts run across
//! cuts. Windows of every size suggest cuts, and moves then improve them under the exact score.
//!
//! Lungu, Papageorgiou and Kontoyiannis, "Change-point detection and segmentation of discrete data
//! using Bayesian context trees", 2022.

use std::collections::HashMap;
use std::rc::Rc;

use super::candidates::candidates;
use super::cuts::Cuts;
use super::exact::best_cuts;
use super::independent::{change_points_with, check_hazard};
use super::skeleton::Skeleton;
use crate::analysis::context_counts::{ContextCounts, depth_within};
use crate::analysis::weighing::TreePrior;
use crate::sequences::GAP;
use crate::support::memory::try_filled;
use crate::support::model::DEFAULT_MAX_BYTES;
use crate::support::polling::Pacer;
use crate::{Error, Poll, Result};

/// Every piece may use all contexts of the deepest level that has no more than this.
const FULL_CONTEXTS: usize = 256;
/// A context that has less than two to the minus this of the data is not split.
const RARE_BITS: u32 = 14;
/// A window suggests a cut if it saves this share of a cut's price.
const SUGGESTIVE: f64 = 0.6;
/// From this many symbols on, cuts are also judged in long runs, and under these pseudo-counts.
const MANY_SYMBOLS: u32 = 32;
const FLAT_ALPHAS: [f64; 7] = [2.0, 8.0, 32.0, 128.0, 512.0, 4096.0, 65536.0];
/// Memory that a tree of depth 1 lacks can look like a change, so its cuts must save this much more.
const SHALLOW_MARKUP: f64 = 20.0;

/// How to look for change points.
///
/// ```
/// use contextree::analysis::ChangeSearch;
///
/// let symbols = [[0, 0, 1, 1].repeat(100), [0, 1].repeat(200)].concat();
/// let found = ChangeSearch::default().run(&symbols, 2, &mut contextree::no_poll)?;
/// assert!(found.positions.len() == 1 && found.positions[0].abs_diff(400) < 4);
/// # Ok::<(), contextree::Error>(())
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct ChangeSearch {
    /// The longest context, or none for as long as the data wants. At zero, pieces are i.i.d.
    pub depth: Option<u32>,
    /// The prior chance of a change at each symbol, by default 1 / (10n).
    pub hazard: Option<f64>,
    /// Exactly how many changes to find.
    pub changes: Option<usize>,
    /// Whether to try every segmentation, in quadratic time.
    pub exact: bool,
}

/// The changes found. Positions count the symbols that are no gaps.
#[derive(Debug, Clone)]
pub struct Changes {
    /// Where each piece but the first starts.
    pub positions: Vec<usize>,
    /// The first and last place of each position's 95% interval.
    pub intervals: Vec<[usize; 2]>,
    /// The depth of each piece's CTW.
    pub depth: u32,
    /// Its pseudo-count.
    pub alpha: f64,
    /// Its prior chance that a context splits.
    pub split: f64,
}

/// A sequence, and the counts that searches have made of it and that later ones may share.
struct CountedSequence<'a> {
    symbols: &'a [u32],
    alphabet: u32,
    shared: Option<HashMap<(u32, u32, u32), Rc<ContextCounts>>>,
}

impl CountedSequence<'_> {
    fn count(
        &mut self,
        settings: (u32, u32, u32),
        pacer: &mut Pacer<'_>,
    ) -> Result<Rc<ContextCounts>> {
        if let Some(counts) = self.shared.as_ref().and_then(|shared| shared.get(&settings)) {
            return Ok(Rc::clone(counts));
        }
        let counts = Rc::new(ContextCounts::new(self.symbols, settings, DEFAULT_MAX_BYTES, pacer)?);
        if let Some(shared) = &mut self.shared {
            shared.insert(settings, Rc::clone(&counts));
        }
        Ok(counts)
    }
}

/// What one search found, and log₂ of its probability.
struct FoundCuts {
    skeleton: Skeleton,
    positions: Vec<usize>,
    score: f64,
}

impl FoundCuts {
    fn with_intervals(self, poll: Poll<'_>) -> Result<Changes> {
        let Self { skeleton, positions, .. } = self;
        let mut cuts = Cuts::new(&skeleton, &positions, Pacer::new(poll))?;
        let intervals = (0..cuts.count()).map(|cut| cuts.interval(cut)).collect::<Result<_>>()?;
        let TreePrior { alpha, split } = skeleton.prior;
        Ok(Changes { positions, intervals, depth: skeleton.depth(), alpha, split })
    }
}

impl ChangeSearch {
    /// Finds the changes in `symbols`, among which may be gaps.
    pub fn run(self, symbols: &[u32], alphabet: u32, poll: Poll<'_>) -> Result<Changes> {
        self.best_search(symbols, alphabet, poll)?.with_intervals(poll)
    }

    fn best_search(self, symbols: &[u32], alphabet: u32, poll: Poll<'_>) -> Result<FoundCuts> {
        // Among many symbols, a context is followed by few, which smaller pseudo-counts suit.
        let smaller = |alpha: &f64| {
            Some(alpha / 4.0).filter(|at| at * f64::from(alphabet) >= 1.0 && self.depth != Some(0))
        };
        let alphas = Vec::from_iter(std::iter::successors(Some(0.5), smaller));
        let is_single = alphabet < MANY_SYMBOLS || self.depth.is_some();
        let mut sequence =
            CountedSequence { symbols, alphabet, shared: (!is_single).then(HashMap::new) };
        let mut run = |search: Self, alphas: &[f64], markup| {
            search.run_with(&mut sequence, alphas, markup, poll)
        };
        if is_single {
            return run(self, &alphas, 1.0);
        }
        let mut run_or_flatter = |depth, markup| -> Result<FoundCuts> {
            let search = Self { depth, changes: None, ..self };
            let found = run(search, &alphas, markup)?;
            if found.positions.is_empty() {
                return Ok(found);
            }
            // Where symbols are about equally likely, cuts pay just by throwing noisy counts away.
            let flatter = run(search, &FLAT_ALPHAS, markup)?;
            Ok(if flatter.score > found.score { flatter } else { found })
        };
        let found = run_or_flatter(None, 1.0)?;
        // A deep tree can hold two sources side by side, such as prose and code, and so need no cut.
        let shallow = run_or_flatter(Some(1), SHALLOW_MARKUP)?;
        let is_shallow = shallow.positions.len() > found.positions.len();
        if self.changes.is_some() {
            return run(Self { depth: is_shallow.then_some(1), ..self }, &alphas, 1.0);
        }
        Ok(if is_shallow { shallow } else { found })
    }

    /// The changes under whichever of `alphas` suits the whole.
    /// A cut costs `markup` times what its hazard says.
    fn run_with(
        self,
        sequence: &mut CountedSequence<'_>,
        alphas: &[f64],
        markup: f64,
        poll: Poll<'_>,
    ) -> Result<FoundCuts> {
        let mut pacer = Pacer::new(poll);
        let skeleton = self.skeleton(sequence, alphas, &mut pacer)?;
        let (symbols, alphabet, len) = (sequence.symbols, sequence.alphabet, skeleton.len());
        let hazard = check_hazard(self.hazard.unwrap_or(0.1 / len as f64))?;
        let price = markup * ((1.0 - hazard) / hazard).log2();
        if let Some(changes) = self.changes.filter(|&changes| changes >= len) {
            return Err(Error::Argument(format!("{len} symbols cannot have {changes} changes")));
        }
        let mut cuts = if self.depth == Some(0) && self.changes.is_none() {
            let present = Vec::from_iter(symbols.iter().copied().filter(|&symbol| symbol != GAP));
            let found = change_points_with(&present, alphabet, hazard, self.exact, pacer.poll)?;
            Cuts::new(&skeleton, &Vec::from_iter(found.into_iter().map(|at| at as usize)), pacer)?
        } else if self.exact {
            Cuts::new(&skeleton, &best_cuts(&skeleton, price, self.changes, &mut pacer)?, pacer)?
        } else {
            self.search(&skeleton, price, alphabet >= MANY_SYMBOLS, pacer)?
        };
        let score = cuts.total()? - price * cuts.count() as f64;
        if self.depth.is_none() && self.changes.is_none() {
            let found = points_of_no_return(&skeleton, &cuts.bounds, price)?;
            cuts.insert(found);
        }
        let positions = cuts.bounds[1..=cuts.count()].to_vec();
        Ok(FoundCuts { skeleton, positions, score })
    }

    fn skeleton(
        self,
        sequence: &mut CountedSequence<'_>,
        alphas: &[f64],
        pacer: &mut Pacer<'_>,
    ) -> Result<Skeleton> {
        let (symbols, alphabet) = (sequence.symbols, sequence.alphabet);
        // With this chance a context has less than one child that splits, so trees stay small.
        let split = 1.0 / (f64::from(alphabet) + 1.0);
        let priors = Vec::from_iter(alphas.iter().map(|&alpha| TreePrior { alpha, split }));
        let least_depth =
            self.depth.unwrap_or(depth_within(FULL_CONTEXTS.min(symbols.len()), alphabet.max(2)));
        let counts = if self.depth.is_some() {
            sequence.count((alphabet, least_depth, 0), pacer)?
        } else {
            let settings = (alphabet, least_depth, (symbols.len() >> RARE_BITS) as u32);
            ContextCounts::deepened(settings, &priors, pacer, |at, pacer| {
                sequence.count(at, pacer)
            })?
        };
        let prior = counts.best_prior(&priors, pacer)?;
        Skeleton::new(&counts, prior, least_depth, pacer)
    }

    fn search<'a, 'p>(
        self,
        skeleton: &'a Skeleton,
        price: f64,
        has_many_symbols: bool,
        mut pacer: Pacer<'p>,
    ) -> Result<Cuts<'a, 'p>> {
        let suggested = candidates(skeleton, SUGGESTIVE * price, &mut pacer)?;
        let mut cuts = Cuts::new(skeleton, &suggested, pacer)?;
        cuts.settle(price, has_many_symbols)?;
        let Some(wanted) = self.changes else { return Ok(cuts) };
        if cuts.count() < wanted {
            let suggested = candidates(skeleton, price / 4.0, &mut cuts.pacer)?;
            cuts.bounds.extend(suggested);
            cuts.bounds.sort_unstable();
            cuts.bounds.dedup();
            cuts.settle(price / 4.0, false)?;
        }
        cuts.resize(wanted)?;
        // Going a few cuts past the number and back can trade weak cuts for better ones.
        for detour in [wanted + 1, wanted + 2, wanted.saturating_sub(1), wanted.saturating_sub(2)] {
            let (bounds, before) = (cuts.bounds.clone(), cuts.total()?);
            cuts.resize(detour.min(skeleton.len() - 1))?;
            cuts.resize(wanted)?;
            if cuts.total()? < before {
                cuts.bounds = bounds;
            }
        }
        Ok(cuts)
    }
}

/// The places within pieces at which all contexts so far are left for good, with more than `least`
/// symbols on each side. A tree codes that cheaply as one rare step, but it is a change.
fn points_of_no_return(skeleton: &Skeleton, bounds: &[usize], least: f64) -> Result<Vec<usize>> {
    let (mut extents, mut found) = (try_filled(None, skeleton.cells.len())?, Vec::new());
    for piece in bounds.windows(2) {
        let mut in_order = Vec::new();
        for (at, &cell) in (piece[0]..).zip(&skeleton.cell_of[piece[0]..piece[1]]) {
            let extent = extents[cell as usize].get_or_insert_with(|| {
                in_order.push(cell);
                (at, at)
            });
            extent.1 = at;
        }
        let (mut start, mut reached) = (piece[0], piece[0]);
        for (first, last) in in_order.iter().filter_map(|&cell| extents[cell as usize].take()) {
            // Contexts that seldom repeat say nothing by not coming back.
            let side = (first - start).min(piece[1] - first);
            if first > reached && side as f64 > least.max(in_order.len() as f64) {
                found.push(first);
                start = first;
            }
            reached = reached.max(last);
        }
    }
    Ok(found)
}
