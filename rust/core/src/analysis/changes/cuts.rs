//! A segmentation, and the moves that improve it: add a cut, move one, and drop a run of them.

use std::collections::HashMap;
use std::ops::Range;

use super::piece::Piece;
use super::skeleton::Skeleton;
use crate::Result;
use crate::support::polling::Pacer;

/// A span is searched on an even grid of this many steps, and more finely towards its ends.
const GRID: usize = 32;
/// A place this many bits less probable than the best is ruled out.
const RULED_OUT: f64 = 12.0;
/// A profile has about this many places at most, unless it is for an interval.
const PROFILE: usize = 64;
/// The most places in the profile for an interval.
const FINE_PROFILE: usize = 1 << 13;
/// The most rounds of moves. Each round can double the cuts.
const ROUNDS: usize = 24;
/// Gains this close are a tie.
const ROUNDING: f64 = 1e-6;

pub struct Cuts<'a, 'p> {
    piece: Piece<'a>,
    pub pacer: Pacer<'p>,
    /// Where each piece starts, and then where the last ends.
    pub bounds: Vec<usize>,
    /// log₂ Pw of spans, and the best cut of those that were searched.
    scores: HashMap<(usize, usize), f64>,
    splits: HashMap<(usize, usize), (usize, f64)>,
}

fn best_of(places: &[usize], scores: &[f64]) -> (usize, f64) {
    let better = |best: (usize, f64), next: (usize, f64)| {
        if next.1 > best.1 + ROUNDING { next } else { best }
    };
    places.iter().copied().zip(scores.iter().copied()).fold((0, f64::NEG_INFINITY), better)
}

impl<'a, 'p> Cuts<'a, 'p> {
    pub fn new(skeleton: &'a Skeleton, cuts: &[usize], pacer: Pacer<'p>) -> Result<Self> {
        let (piece, bounds) = (Piece::new(skeleton)?, [&[0], cuts, &[skeleton.len()]].concat());
        Ok(Self { piece, pacer, bounds, scores: HashMap::new(), splits: HashMap::new() })
    }

    /// The number of cuts.
    pub fn count(&self) -> usize {
        self.bounds.len() - 2
    }

    fn score(&mut self, from: usize, to: usize) -> Result<f64> {
        self.pacer.add(to - from)?;
        Ok(*self.scores.entry((from, to)).or_insert_with(|| self.piece.of(from..to)))
    }

    /// The bits that the cuts between two bounds save.
    fn gain(&mut self, first: usize, last: usize) -> Result<f64> {
        let pieces = (first..last).map(|at| self.score(self.bounds[at], self.bounds[at + 1]));
        Ok(pieces.sum::<Result<f64>>()? - self.score(self.bounds[first], self.bounds[last])?)
    }

    /// log₂ of a span's probability with a cut at each of `places`, which rise.
    fn profile(&mut self, span: &Range<usize>, places: &[usize]) -> Result<Vec<f64>> {
        self.pacer.add(span.len() + 1024 * places.len())?;
        let (mut from, mut to) = (span.start, span.end);
        self.piece.clear();
        let lefts = places.iter().map(|&at| self.piece.add(std::mem::replace(&mut from, at)..at));
        let mut scores = Vec::from_iter(lefts);
        self.piece.clear();
        for (score, &at) in scores.iter_mut().zip(places).rev() {
            *score += self.piece.add(at..std::mem::replace(&mut to, at));
        }
        Ok(scores)
    }

    /// Places all over a span, that lie closer together near its ends and near `focus`.
    fn grid(span: &Range<usize>, focus: usize) -> Vec<usize> {
        let mut places = Vec::from_iter(span.clone().step_by(span.len().div_ceil(GRID)));
        for centre in [span.start, focus, span.end] {
            let steps = (0..span.len().ilog2()).map(|bits| 1 << bits);
            places.extend(steps.flat_map(|step| [centre.saturating_sub(step), centre + step]));
        }
        places.push(focus);
        places.retain(|&at| span.start < at && at < span.end);
        places.sort_unstable();
        places.dedup();
        places
    }

    /// The part of a span that a profile does not rule out for its cut.
    fn plausible(span: &Range<usize>, places: &[usize], scores: &[f64]) -> Range<usize> {
        let least = best_of(places, scores).1 - RULED_OUT;
        let first = scores.iter().position(|&score| score > least).unwrap_or(0);
        let last = scores.iter().rposition(|&score| score > least).unwrap_or(0);
        let before = first.checked_sub(1).map_or(span.start, |at| places[at]);
        before + 1..places.get(last + 1).copied().unwrap_or(span.end)
    }

    /// A profile of up to about `most` even places over all that is plausible for a span's cut.
    fn focused_profile(
        &mut self,
        span: &Range<usize>,
        near: usize,
        most: usize,
    ) -> Result<(Vec<usize>, Vec<f64>)> {
        let places = Self::grid(span, near);
        let plausible = Self::plausible(span, &places, &self.profile(span, &places)?);
        let places = Vec::from_iter(plausible.clone().step_by(plausible.len().div_ceil(most)));
        self.profile(span, &places).map(|scores| (places, scores))
    }

    /// The best cut of a span of two symbols or more, and the bits that it saves. The search looks
    /// hardest `near` one place, and gives up early if the cut will save less than `worthwhile`.
    fn split(&mut self, span: Range<usize>, near: usize, worthwhile: f64) -> Result<(usize, f64)> {
        let key = (span.start, span.end);
        if let Some(&known) = self.splits.get(&key) {
            return Ok(known);
        }
        let (whole, places) = (self.score(span.start, span.end)?, Self::grid(&span, near));
        let scores = self.profile(&span, &places)?;
        let (mut best, mut around) =
            (best_of(&places, &scores), Self::plausible(&span, &places, &scores));
        if best.1 - whole < worthwhile {
            return Ok((best.0, best.1 - whole));
        }
        // A profile is jagged, so each finer one still covers several steps of the last.
        loop {
            let step = around.len().div_ceil(if around.len() <= 8 * PROFILE {
                usize::MAX
            } else {
                PROFILE
            });
            let places = Vec::from_iter(around.step_by(step));
            let found = best_of(&places, &self.profile(&span, &places)?);
            best = best_of(&[best.0, found.0], &[best.1, found.1]);
            if step == 1 {
                break;
            }
            around = best.0.saturating_sub(6 * step).max(span.start + 1)
                ..span.end.min(best.0 + 6 * step);
        }
        self.splits.insert(key, (best.0, best.1 - whole));
        Ok((best.0, best.1 - whole))
    }

    /// Moves each cut to its best place between its neighbours, unless it saves too little there.
    fn move_each(&mut self, worthwhile: f64) -> Result<()> {
        for at in 1..=self.count() {
            let span = self.bounds[at - 1]..self.bounds[at + 1];
            let (place, gain) = self.split(span, self.bounds[at], worthwhile)?;
            if gain > worthwhile.max(self.gain(at - 1, at + 1)? + ROUNDING) {
                self.bounds[at] = place;
            }
        }
        Ok(())
    }

    /// The best cut of each piece, with the bits that it saves.
    fn best_splits(&mut self, worthwhile: f64) -> Result<Vec<(usize, f64)>> {
        let spans = Vec::from_iter(self.bounds.windows(2).map(|pair| pair[0]..pair[1]));
        let spans = spans.into_iter().filter(|span| span.len() > 1);
        spans.map(|span| self.split(span.clone(), span.start, worthwhile)).collect()
    }

    pub fn insert(&mut self, places: impl IntoIterator<Item = usize>) {
        self.bounds.extend(places);
        self.bounds.sort_unstable();
    }

    /// Drops the runs of `run` cuts that save less than `price` each, the weakest first.
    fn drop_weak(&mut self, run: usize, price: f64) -> Result<()> {
        loop {
            let firsts = 0..(self.count() + 1).saturating_sub(run);
            let gains = firsts.map(|at| self.gain(at, at + run + 1)).collect::<Result<Vec<_>>>()?;
            // Of runs that share a piece, only the weakest goes in one sweep.
            let is_weakest = |at: usize| {
                let rivals = at.saturating_sub(run)..gains.len().min(at + run + 1);
                rivals.min_by(|&a, &b| gains[a].total_cmp(&gains[b])) == Some(at)
            };
            let mut is_dropped = vec![false; self.bounds.len()];
            for at in
                (0..gains.len()).filter(|&at| gains[at] < price * run as f64 && is_weakest(at))
            {
                is_dropped[at + 1..][..run].fill(true);
            }
            if !is_dropped.contains(&true) {
                return Ok(());
            }
            let mut is_dropped = is_dropped.into_iter();
            self.bounds.retain(|_| is_dropped.next() == Some(false));
        }
    }

    /// Drops ever longer runs of cuts that do not pay together, and says whether there were any.
    /// Among many symbols a piece repays its learning late, so each cut of such a run may pay alone.
    fn drop_long_runs(&mut self, price: f64) -> Result<bool> {
        let (before, mut run) = (self.count(), 2);
        while run < self.count() {
            run *= 4;
            let mut kept = vec![0];
            for first in (0..=self.count()).step_by(run + 1) {
                let last = (first + run + 1).min(self.count() + 1);
                let pays = self.gain(first, last)? >= price * (last - first - 1) as f64;
                kept.extend(&self.bounds[if pays { first + 1 } else { last }..=last]);
            }
            if std::mem::replace(&mut self.bounds, kept).len() > self.bounds.len() {
                break;
            }
        }
        Ok(self.count() < before)
    }

    /// Makes moves until none helps, where each cut costs `price` bits.
    pub fn settle(&mut self, price: f64, has_many_symbols: bool) -> Result<()> {
        let worthwhile = price - RULED_OUT;
        for round in 0..ROUNDS {
            let before = self.bounds.clone();
            // At first cuts come cheaply, since one end of a short piece pays only with the other.
            let least = if round < 2 { price / 2.0 } else { price };
            let splits = self.best_splits(least - RULED_OUT / 2.0)?;
            self.insert(splits.into_iter().filter(|split| split.1 > least).map(|split| split.0));
            self.move_each(worthwhile)?;
            if round > 0 {
                (1..=2).try_for_each(|run| self.drop_weak(run, price))?;
                if self.bounds == before && !(has_many_symbols && self.drop_long_runs(price)?) {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Adds the best cuts or drops the weakest until there are `wanted`.
    pub fn resize(&mut self, wanted: usize) -> Result<()> {
        while self.count() != wanted {
            if self.count() < wanted {
                let (places, gains): (Vec<_>, Vec<_>) =
                    self.best_splits(f64::MIN)?.into_iter().unzip();
                self.insert([best_of(&places, &gains).0]);
            } else {
                let losses = (0..self.count()).map(|at| Ok(-self.gain(at, at + 2)?));
                let losses = losses.collect::<Result<Vec<_>>>()?;
                let weakest = best_of(&self.bounds[1..], &losses).0;
                self.bounds.retain(|&bound| bound != weakest);
            }
            if self.count().abs_diff(wanted) < 8 {
                self.move_each(f64::MIN)?;
            }
        }
        Ok(())
    }

    /// log₂ of the probability of all pieces.
    pub fn total(&mut self) -> Result<f64> {
        (0..=self.count()).map(|at| self.score(self.bounds[at], self.bounds[at + 1])).sum()
    }

    /// The first and last place of the central 95% of a cut's posterior, given its neighbours.
    pub fn interval(&mut self, cut: usize) -> Result<[usize; 2]> {
        let (span, place) = (self.bounds[cut]..self.bounds[cut + 2], self.bounds[cut + 1]);
        let (places, scores) = self.focused_profile(&span, place, FINE_PROFILE)?;
        let (best, mut total) = (best_of(&places, &scores).1, 0.0);
        let running = |score: &f64| {
            total += (score - best).exp2();
            total
        };
        let sums = Vec::from_iter(scores.iter().map(running));
        let [low, high] =
            [0.025, 0.975].map(|share| places[sums.partition_point(|&sum| sum < share * total)]);
        Ok([low.min(place), high.max(place)])
    }
}
