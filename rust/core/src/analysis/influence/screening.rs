//! A short list of the lags that may matter, alone or in a pair, out of dozens over long data.

use std::f64::consts::LN_2;

use super::contingency::{Strata, cells_of, fill_in_mode};
use super::series::Lagged;
use crate::Result;
use crate::support::memory::try_filled;
use crate::support::polling::Pacer;

/// The most single lags on the list.
const MOST_SINGLES: usize = 4;
/// A split costs a code at least this much in G, beside the price of naming its lag.
const LEAST_G: f64 = 6.0;
/// Pairs are tried on the first times only, as many as have about this many events over all pairs.
const PAIR_EVENTS: usize = 1 << 21;

/// What screening found.
pub struct Shortlist<'a> {
    /// The candidate with the greatest G.
    pub best: Lagged<'a>,
    /// Those whose G could pay for naming them.
    pub promising: Vec<Lagged<'a>>,
}

/// Screens `candidates`, which are one or more. A pair may also take one of `partners`.
pub fn shortlist<'a>(
    strata: &Strata,
    candidates: &[Lagged<'a>],
    partners: &[Lagged<'a>],
    pacer: &mut Pacer<'_>,
) -> Result<Shortlist<'a>> {
    let mut scored = Vec::new();
    for &input in candidates {
        pacer.add(input.series.len())?;
        let (g, freedom) = strata.g_statistic(&strata.cells(input, 0)?);
        scored.push((g, freedom, input));
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    // In a sparse table G is below its degrees of freedom, and the weakest lag shows how far.
    let (weakest, price) =
        (scored[scored.len() - 1].0, 2.0 * LN_2 * (candidates.len() as f64).log2());
    let is_promising = |it: &&(f64, f64, _)| it.0 > it.1.min(weakest) + price + LEAST_G;
    let mut promising =
        Vec::from_iter(scored.iter().filter(is_promising).take(MOST_SINGLES).map(|it| it.2));
    for input in best_pair(strata, candidates, partners, pacer)?.into_iter().flatten() {
        if !promising.contains(&input) {
            promising.push(input);
        }
    }
    Ok(Shortlist { best: scored[0].2, promising })
}

/// The pair that tells most beyond what its two lags tell apart, if that could pay for naming it.
fn best_pair<'a>(
    strata: &Strata,
    candidates: &[Lagged<'a>],
    partners: &[Lagged<'a>],
    pacer: &mut Pacer<'_>,
) -> Result<Option<[Lagged<'a>; 2]>> {
    let (all, len) = ([candidates, partners].concat(), candidates[0].series.len());
    let pairs = candidates.len() * (candidates.len() + 2 * partners.len()) / 2 + 1;
    let last_event =
        |it: &Lagged<'_>| it.series.events.get((PAIR_EVENTS / pairs).max(256)).copied();
    let end = candidates.iter().filter_map(last_event).min().map_or(len, |time| time as usize);
    let (sizes, of_time) = (strata.sizes(end), &strata.classes.of_time);
    let (width, mut singles) = (sizes.len(), Vec::new());
    // A table needs more times than cells to show anything.
    let fits = |gaps: usize| gaps.saturating_mul(width) <= end;
    for &input in all.iter().filter(|input| fits(2 * input.gap() as usize)) {
        let table = strata.table(input, end, &sizes)?;
        let (g, freedom) =
            strata.g_statistic(&cells_of(&table, width, |value| value != input.gap()));
        singles.push((input, table, (g - freedom).max(0.0)));
    }
    let mut best = (2.0 * LN_2 * ((pairs as f64).log2() + 4.0), None);
    for (at, (first, first_totals, first_gain)) in
        singles.iter().enumerate().filter(|it| candidates.contains(&it.1.0))
    {
        let (firsts, rows) = (first.values(), first.gap() as usize + 1);
        let start = |time: usize| firsts[time] * (width as u32) + of_time[time];
        let events = first.events(end).map(|time| (time as u32, start(time)));
        let events = Vec::from_iter(events);
        for (second, totals, second_gain) in &singles[at + 1..] {
            if !fits(first.gap() as usize * second.gap() as usize) {
                continue;
            }
            pacer.add(events.len() + 8 * rows * totals.len())?;
            let (seconds, stride) = (second.values(), first_totals.len());
            let mut table = try_filled(0, (second.gap() as usize + 1) * stride)?;
            // Adding to one cell again and again is slow, but so is a branch that often turns.
            let is_sparse = 8 * second.series.events.len() < len;
            let skipped = if is_sparse { second.series.mode } else { u32::MAX };
            for &(time, cell) in &events {
                if seconds[time as usize] != skipped {
                    table[seconds[time as usize] as usize * stride + cell as usize] += 1;
                }
            }
            fill_in_mode(&mut table, second.series.mode, first_totals);
            for (table, totals) in table.chunks_mut(stride).zip(totals.chunks(width)) {
                fill_in_mode(table, first.series.mode, totals);
            }
            let size = first.gap() + 1;
            let is_known = |both: u32| both % size != first.gap() && both / size != second.gap();
            let (g, freedom) = strata.g_statistic(&cells_of(&table, width, is_known));
            if g - freedom - first_gain - second_gain > best.0 {
                best = (g - freedom - first_gain - second_gain, Some([*first, *second]));
            }
        }
    }
    Ok(best.1)
}
