//! Predicting, learning, coding and ranking along the path of the present context.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;

use super::levels::{LevelPrior, STEP_INTERVAL};
use super::ngrams::{
    ABSENT, AHEAD, EMPTY_CONTEXT, MAX_BETA, Ngrams, OCCURRENCE, START_CONTEXT, Seating,
};
use super::ranges::{RangeIndex, RangeView};
use crate::sequences::channel::Channel;
use crate::sequences::estimator::Estimator;
use crate::sequences::symbols::bits_per_symbol;
use crate::support::polling::Pacer;
use crate::support::saving::{StateReader, StateWriter};
use crate::support::undo::Undo;
use crate::tree::check_split;
use crate::{Error, Poll, Result};

/// The most symbols in a context of hierarchical CTW.
pub const MAX_HIERARCHICAL_DEPTH: u32 = 32;
/// Added to every probability, since many small escapes could leave less than mixtures allow.
const FLOOR: f64 = 1e-30;
/// A table this small stays in the CPU's cache.
const CACHED_BYTES: usize = 1 << 21;
/// A batch this long drops the index of ranges, which would slow it more than a new one costs.
const LONG_BATCH: usize = 1024;

/// What one level of a path does to a prediction.
#[derive(Debug, Clone, Copy, Default)]
struct LevelShares {
    /// 1 / (Σn + θ).
    unit: f64,
    /// The share of Pe that is the parent's Pe.
    escape: f64,
    /// The share of Pw that is this level's Pe, directly or through deeper levels.
    share: f64,
    /// The n-gram of the symbol at hand, its tables, and the parent's and this level's Pe of it.
    ngram: u32,
    tables: f64,
    parent_pe: f64,
    pe: f64,
}

/// All that changes and is not in the table.
#[derive(Debug, Clone)]
struct HierarchyState {
    learned: u64,
    priors: Vec<LevelPrior>,
    /// The latest symbols since the start, oldest first, up to the depth.
    recent: VecDeque<u32>,
    /// The contexts that the table has for them, shortest first.
    path: Vec<u32>,
}

#[derive(Debug)]
pub struct HierarchicalCtw {
    depth: usize,
    alphabet: u32,
    max_bytes: usize,
    table: Ngrams,
    state: HierarchyState,
    savepoints: Vec<HierarchyState>,
    ranges: RangeIndex,
    levels: Vec<LevelShares>,
}

impl HierarchicalCtw {
    pub fn new(depth: u32, alphabet: u32, split: f64, max_bytes: usize) -> Result<Self> {
        check_split(split)?;
        if depth > MAX_HIERARCHICAL_DEPTH {
            let why = format!("depth must be at most {MAX_HIERARCHICAL_DEPTH}, not {depth}");
            return Err(Error::Argument(why));
        }
        let (depth, beta) =
            (depth as usize, ((1.0 - split) / split).clamp(1.0 / MAX_BETA, MAX_BETA));
        let priors = vec![LevelPrior::INITIAL; depth + 1];
        let mut model = Self {
            depth,
            alphabet,
            max_bytes,
            table: Ngrams::new(beta),
            state: HierarchyState { learned: 0, priors, recent: VecDeque::new(), path: Vec::new() },
            savepoints: Vec::new(),
            ranges: RangeIndex::new(bits_per_symbol(alphabet)),
            levels: vec![LevelShares::default(); depth + 1],
        };
        model.restart().map(|()| model)
    }

    /// The path before so many `recent` symbols, as far as it lasts through them.
    fn opening(&self, recent: usize) -> &'static [u32] {
        &[EMPTY_CONTEXT, START_CONTEXT][..1 + usize::from(recent < self.depth)]
    }

    /// The path after `recent`, which are all the symbols since the start or as many as the depth.
    fn path_after(&self, recent: &[u32]) -> Vec<u32> {
        let mut path = self.opening(recent.len()).to_vec();
        for &symbol in recent {
            self.follow(&mut path, |_, context| self.table.find(context, symbol));
        }
        path
    }

    /// Moves a path past the symbol whose n-gram in each level's context is `ngram_of`.
    #[inline(always)]
    fn follow(&self, path: &mut Vec<u32>, ngram_of: impl Fn(usize, u32) -> u32) {
        let (mut next, len) = (EMPTY_CONTEXT, path.len().min(self.depth));
        path.resize(len + 1, ABSENT);
        for level in 0..len {
            let ngram = ngram_of(level, std::mem::replace(&mut path[level], next));
            match self.table.ngrams.get(ngram as usize) {
                Some(ngram) if ngram.extended != ABSENT => next = ngram.extended,
                _ => return path.truncate(level + 1),
            }
        }
        path[len] = next;
    }

    /// Adds the contexts that observed symbols made and that the table lacks.
    #[cold]
    fn complete_path(&mut self) -> Result<()> {
        self.table.reserve((self.depth + 1).pow(2), self.max_bytes)?;
        let mut path = self.opening(self.state.recent.len()).to_vec();
        for &symbol in &self.state.recent {
            for &context in &path {
                if self.table.find(context, symbol) == ABSENT {
                    self.table.insert(context, symbol, true);
                }
            }
            self.follow(&mut path, |_, context| self.table.find(context, symbol));
        }
        self.state.path = path;
        Ok(())
    }

    /// Adds what the path lacks, and makes room to learn one symbol on it.
    #[inline(always)]
    fn prepare(&mut self) -> Result<()> {
        if self.state.path.len() <= self.depth.min(self.state.recent.len() + 1) {
            self.complete_path()?;
        }
        self.table.reserve(self.depth + 1, self.max_bytes)?;
        if self.ranges.is_empty() { Ok(()) } else { self.ranges.reserve(self.depth + 1) }
    }

    /// Sets each level's shares, and returns what every symbol gets.
    #[inline(always)]
    fn share_out(&self, path: &[u32], levels: &mut [LevelShares]) -> f64 {
        let (levels, mut reach) = (&mut levels[..path.len()], 1.0);
        let priors = &self.state.priors[..path.len()];
        for (at, (level, prior)) in levels.iter_mut().zip(priors).enumerate() {
            let context = &self.table.contexts[path[at] as usize];
            let (tables, others) = context.seating.counts();
            level.unit = 1.0 / (tables + others + prior.concentration);
            level.escape = (prior.concentration + prior.discount * tables) * level.unit;
            let passed = if at + 1 < path.len() { reach / (context.beta + 1.0) } else { 0.0 };
            (level.share, reach) = (reach - passed, passed);
        }
        let mut escaped = 0.0;
        for level in levels.iter_mut().rev() {
            level.share += escaped;
            escaped = level.share * level.escape;
        }
        escaped / f64::from(self.alphabet) + FLOOR
    }

    /// A count less its discount, over the level's total.
    #[inline(always)]
    fn discounted(&self, at: usize, level: &LevelShares, seating: Seating) -> f64 {
        let (tables, others) = seating.counts();
        (others + (1.0 - self.state.priors[at].discount) * tables) * level.unit
    }

    /// Pw of a symbol. It leaves each level's n-gram and Pe in `levels`.
    #[inline(always)]
    fn pw(&self, path: &[u32], levels: &mut [LevelShares], symbol: u32) -> f64 {
        for (level, &context) in levels.iter_mut().zip(path) {
            level.ngram = self.table.find(context, symbol);
        }
        let (mut pw, mut pe) = (self.share_out(path, levels), 1.0 / f64::from(self.alphabet));
        for (at, level) in levels[..path.len()].iter_mut().enumerate() {
            let ngram = self.table.ngrams.get(level.ngram as usize);
            let seating = ngram.map_or(Seating::default(), |ngram| ngram.seating);
            let own = self.discounted(at, level, seating);
            pw += level.share * own;
            (level.tables, level.parent_pe) = (seating.counts().0, pe);
            pe = own + level.escape * pe;
            level.pe = pe;
        }
        pw
    }

    /// Counts the symbol that `levels` were just worked out for, from the deepest context up.
    #[inline(always)]
    fn count(&mut self, levels: &mut [LevelShares], symbol: u32, pw: f64) {
        let HierarchyState { path, priors, .. } = &mut self.state;
        let (last, per_pw) = (levels.len() - 1, 1.0 / pw);
        let (mut child_pw, mut arriving) = (levels[last].pe + FLOOR, OCCURRENCE);
        for at in (0..=last).rev() {
            let (level, prior) = (&mut levels[at], &mut priors[at]);
            if level.ngram == ABSENT {
                level.ngram = self.table.insert(path[at], symbol, at < self.depth);
            }
            let context = self.table.contexts.edit(path[at]);
            let (slope, tables) = (level.share * level.unit * per_pw, context.seating.counts().0);
            prior.of_discount.gradient += slope * (tables * level.parent_pe - level.tables);
            prior.of_concentration.gradient +=
                slope * (level.parent_pe - level.pe) * prior.concentration;
            if at < last {
                let own = context.beta * (level.pe + FLOOR);
                let mixed = (own + child_pw) / (context.beta + 1.0);
                context.beta = (own / child_pw).clamp(1.0 / MAX_BETA, MAX_BETA);
                child_pw = mixed;
            }
            let mut more = Seating { tables: arriving, others: 0 };
            if level.tables > 0.0 {
                let from_parent = level.escape * level.parent_pe / level.pe;
                more.tables = (arriving as i64 as f64 * from_parent) as i64 as u64;
                more.others = arriving - more.tables;
            }
            context.seating.add(more);
            let seating = &mut self.table.ngrams.edit(level.ngram).seating;
            seating.add(more);
            if !self.ranges.is_empty() {
                self.ranges.record(path[at], symbol, more, *seating);
            }
            arriving = more.tables;
        }
    }

    /// Learns a symbol with one of `levels` for each context of the path, and returns its Pw.
    #[inline(always)]
    fn learn_on(&mut self, levels: &mut [LevelShares], symbol: u32) -> f64 {
        let pw = self.pw(&self.state.path[..levels.len()], levels, symbol);
        self.count(levels, symbol, pw);
        self.enter(symbol, |_, level, _| levels[level].ngram);
        pw
    }

    /// Moves the present context past a symbol, whose n-grams are as for [`follow`](Self::follow).
    #[inline(always)]
    fn enter(&mut self, symbol: u32, ngram_of: impl Fn(&Self, usize, u32) -> u32) {
        let mut path = std::mem::take(&mut self.state.path);
        self.follow(&mut path, |level, context| ngram_of(self, level, context));
        self.state.path = path;
        self.state.recent.push_back(symbol);
        if self.state.recent.len() > self.depth {
            self.state.recent.pop_front();
        }
    }

    /// `base` plus each level's part of Pw for the counts that `seating_of` takes from its view.
    #[inline]
    fn mass(
        &self,
        base: f64,
        views: &[RangeView],
        seating_of: impl Fn(RangeView) -> Seating,
    ) -> f64 {
        let levels = self.levels.iter().zip(views).enumerate();
        levels.fold(base, |sum, (at, (level, &view))| {
            sum + level.share * self.discounted(at, level, seating_of(view))
        })
    }

    /// Runs `work` with the scratch space for a path's levels.
    #[inline(always)]
    fn with_levels<T>(&mut self, work: impl FnOnce(&mut Self, &mut [LevelShares]) -> T) -> T {
        let mut levels = std::mem::take(&mut self.levels);
        let result = work(self, &mut levels);
        self.levels = levels;
        result
    }

    fn share_out_present(&mut self) -> f64 {
        self.with_levels(|model, levels| model.share_out(&model.state.path, levels))
    }
}

impl Estimator for HierarchicalCtw {
    fn prob(&mut self, symbol: u32) -> f64 {
        self.with_levels(|model, levels| model.pw(&model.state.path, levels, symbol))
    }

    fn predict(&mut self, out: &mut [f64]) {
        out.fill(self.share_out_present());
        for (at, (level, &context)) in self.levels.iter().zip(&self.state.path).enumerate() {
            for ngram in self.table.of_context(context) {
                out[ngram.symbol as usize] +=
                    level.share * self.discounted(at, level, ngram.seating);
            }
        }
    }

    #[inline]
    fn learn(&mut self, symbol: u32) -> Result<f64> {
        self.prepare()?;
        // With a known length the loops unroll, and the levels stay in registers.
        let pw = match self.state.path.len() {
            3 => self.learn_on(&mut [LevelShares::default(); 3], symbol),
            4 => self.learn_on(&mut [LevelShares::default(); 4], symbol),
            5 => self.learn_on(&mut [LevelShares::default(); 5], symbol),
            6 => self.learn_on(&mut [LevelShares::default(); 6], symbol),
            len => self.with_levels(|model, levels| model.learn_on(&mut levels[..len], symbol)),
        };
        self.state.learned += 1;
        if self.state.learned.is_multiple_of(STEP_INTERVAL) {
            self.state.priors.iter_mut().for_each(LevelPrior::step);
        }
        Ok(pw)
    }

    fn fetch_ahead(&self, symbols: &[u32], starts: &[usize]) {
        if self.table.nbytes() > CACHED_BYTES {
            for first in (0..symbols.len()).step_by(AHEAD) {
                let places = first..symbols.len().min(first + AHEAD);
                self.table.fetch_ahead(symbols, EMPTY_CONTEXT, places, self.depth + 1);
            }
            let starts = starts.iter().copied().filter(|&at| at < symbols.len());
            self.table.fetch_ahead(symbols, START_CONTEXT, starts, self.depth);
        }
    }

    fn learn_each(&mut self, symbols: &[u32], probabilities: &mut [f64]) -> Result<()> {
        if symbols.len() >= LONG_BATCH {
            self.ranges.clear();
        }
        for (symbols, probabilities) in symbols.chunks(AHEAD).zip(probabilities.chunks_mut(AHEAD)) {
            if symbols.len() == AHEAD {
                self.fetch_ahead(symbols, &[]);
            }
            for (&symbol, probability) in symbols.iter().zip(probabilities) {
                *probability = self.learn(symbol)?;
            }
        }
        Ok(())
    }

    fn observe(&mut self, symbol: u32) -> Result<()> {
        self.enter(symbol, |model, _, context| model.table.find(context, symbol));
        Ok(())
    }

    fn restart(&mut self) -> Result<()> {
        self.state.recent.clear();
        self.state.path.clear();
        self.state.path.extend(self.opening(0));
        Ok(())
    }

    fn score(&self, symbols: &[u32], span: Range<usize>, out: &mut [f64]) {
        let mut path = self.path_after(&symbols[span.start.saturating_sub(self.depth)..span.start]);
        let mut levels = self.levels.clone();
        for (out, &symbol) in out.iter_mut().zip(&symbols[span]) {
            *out = self.pw(&path, &mut levels, symbol);
            self.follow(&mut path, |level, _| levels[level].ngram);
        }
    }

    fn transmit(&mut self, channel: &mut dyn Channel, _: &mut [f64]) -> Result<u32> {
        let (common, mut symbol) = (self.share_out_present(), 0);
        let mut halves = [self.ranges.open(&self.table, &self.state.path)?, Vec::new()];
        halves[1] = halves[0].clone();
        for half in (0..self.ranges.width).rev().map(|place| 1 << place) {
            let (middle, [low, high]) = (symbol + half, &mut halves);
            for (low, high) in low.iter_mut().zip(high.iter_mut()) {
                [*low, *high] = self.ranges.halves(*low, middle);
            }
            if middle < self.alphabet {
                let mass = |len: u32, views| {
                    self.mass(common * f64::from(len), views, |view| self.ranges.counts(view).sum)
                };
                let (below, above) =
                    (mass(half, low), mass(half.min(self.alphabet - middle), high));
                if channel.at_least(middle, above / (below + above)) {
                    symbol = middle;
                    halves.swap(0, 1);
                }
            }
        }
        self.learn(symbol).map(|_| symbol)
    }

    /// Opens ranges in order of a bound on their likeliest symbol, which is exact for one symbol.
    fn top(&mut self, k: usize) -> Result<Option<Vec<(u32, f64)>>> {
        let (common, len) = (self.share_out_present(), self.state.path.len());
        let mut views = self.ranges.open(&self.table, &self.state.path)?;
        let mut waiting = BinaryHeap::from([(0, Reverse(0), self.ranges.width, 0)]);
        let mut found = Vec::new();
        found.try_reserve_exact(k)?;
        while let Some((bound, Reverse(first), bits, at)) =
            waiting.pop().filter(|_| found.len() < k)
        {
            let Some(bits) = bits.checked_sub(1) else {
                found.push((first, f64::from_bits(bound)));
                continue;
            };
            let middle = first + (1 << bits);
            views.try_reserve(2 * len)?;
            waiting.try_reserve(2)?;
            for (side, first) in [first, middle].into_iter().enumerate() {
                let from = views.len();
                (at..at + len)
                    .for_each(|at| views.push(self.ranges.halves(views[at], middle)[side]));
                let bound = self.mass(common, &views[from..], |view| self.ranges.counts(view).most);
                // The bits of positive floats sort as the floats do.
                waiting.extend((first < self.alphabet).then_some((
                    bound.to_bits(),
                    Reverse(first),
                    bits,
                    from,
                )));
            }
        }
        Ok(Some(found))
    }

    fn nbytes(&self) -> usize {
        self.table.nbytes()
    }

    fn set_max_bytes(&mut self, max_bytes: usize) {
        self.max_bytes = max_bytes;
    }

    fn try_clone(&self) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(Self {
            table: self.table.try_clone()?,
            state: self.state.clone(),
            savepoints: Vec::new(),
            ranges: RangeIndex::new(self.ranges.width),
            levels: self.levels.clone(),
            ..*self
        }))
    }

    fn save(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        out.integer(self.state.learned);
        self.state.priors.iter().for_each(|prior| prior.save(out));
        out.integer(self.state.recent.len() as u64);
        self.state.recent.iter().for_each(|&symbol| out.integer(symbol));
        self.table.save(out, &mut Pacer::new(poll))
    }

    fn load(&mut self, input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<()> {
        let learned = input.integer(1 << 62)?;
        let priors = (0..=self.depth).map(|_| LevelPrior::load(input)).collect::<Result<_>>()?;
        let recent = (0..input.integer(self.depth as u64)?)
            .map(|_| Ok(input.integer(u64::from(self.alphabet) - 1)? as u32))
            .collect::<Result<Vec<_>>>()?;
        let settings = (self.depth, self.alphabet, self.max_bytes);
        self.table = self.table.loaded(input, settings, &mut Pacer::new(poll))?;
        self.ranges.clear();
        let path = self.path_after(&recent);
        self.state = HierarchyState { learned, priors, path, recent: recent.into() };
        Ok(())
    }
}

impl Undo for HierarchicalCtw {
    fn begin(&mut self) {
        self.savepoints.push(self.state.clone());
        self.table.begin();
    }

    fn commit(&mut self) {
        self.savepoints.pop();
        self.table.commit();
    }

    fn undo(&mut self) {
        let Some(state) = self.savepoints.pop() else { return };
        if state.learned != self.state.learned {
            self.ranges.clear();
        }
        self.state = state;
        self.table.undo();
    }
}
