//! Directed information from two codes for `y`: one without `x`, and one with its best lags.
//!
//! The first code chooses among the lags of `y` and of the given series. The rate is what lags of
//! `x` then save on times that neither code has learned, so it is not charged for learning.
//!
//! A saving of `s` bits, net of the price of the lags, has a chance of about 2⁻ˢ at most without
//! any influence. That bound is loose for a faint effect of one lag, which a G-test finds better.
//! The p-value is from both.

use std::f64::consts::LN_2;

use super::choice::{LagCoder, complete};
use super::contingency::Strata;
use super::series::{FlowSeries, Lagged, MAX_LAG};
use crate::analysis::special::{chi_square_tail, log2_add};
use crate::distributions::MAX_MIXED_INPUTS;
use crate::support::polling::Pacer;
use crate::support::threads::{for_each, thread_count};
use crate::{Error, Poll, Result};

/// The most lags in the code without `x`.
const MOST_BASE_LAGS: usize = 6;
/// The parts of the data that are held out in turn.
const FOLDS: usize = 4;
/// The share of the level that goes to the G-test. The code lengths have the rest.
const G_SHARE: f64 = 0.7;
/// Below this p-value, the rate is at least what G shows.
const CERTAIN: f64 = 0.01;
/// How many far shifts of `x` show what G is without any influence.
const SHIFTS: usize = 48;

/// What flows from one series to another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Flow {
    /// Bits per symbol.
    pub rate: f64,
    /// The chance of as much evidence if nothing flows.
    pub p_value: f64,
    /// The lag of the source that tells most.
    pub lag: usize,
}

/// How to measure flows.
///
/// ```
/// use contextree::analysis::{FlowSearch, FlowSeries};
///
/// let mut rng = fastrand::Rng::with_seed(0);
/// let bits = Vec::from_iter((0..2003).map(|_| rng.u32(..2)));
/// let (x, y) = (FlowSeries::new(&bits[3..], 2)?, FlowSeries::new(&bits[..2000], 2)?);
/// let search = FlowSearch { has_present: false, max_lag: 8, max_bytes: 1 << 20 };
/// let flow = search.flows(&[&x], &y, &[], &mut contextree::no_poll)?[0];
/// assert!(flow.lag == 3 && flow.rate > 0.98);
/// # Ok::<(), contextree::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct FlowSearch {
    /// Whether the present of the source and of the given series counts, beside their past.
    pub has_present: bool,
    /// The longest lag.
    pub max_lag: usize,
    /// The cap on the memory of each code.
    pub max_bytes: usize,
}

/// Sources, their target and the given series, by their places in a list.
pub type FlowQuery = (Vec<usize>, usize, Vec<usize>);

impl FlowSearch {
    /// Does [`flows`](Self::flows) for each query. With `threads` 0, each core has a thread.
    pub fn flows_among(
        self,
        series: &[&FlowSeries],
        queries: &[FlowQuery],
        threads: usize,
        poll: Poll<'_>,
    ) -> Result<Vec<Vec<Flow>>> {
        let find = |at: &usize| {
            series
                .get(*at)
                .copied()
                .ok_or_else(|| Error::Argument(format!("there is no series {at}")))
        };
        let find_all = |places: &[usize]| places.iter().map(find).collect::<Result<Vec<_>>>();
        let mut jobs = Vec::from_iter(queries.iter().map(|query| (query, Vec::new())));
        for_each(
            &mut jobs,
            thread_count(threads)?,
            poll,
            |((sources, target, given), flows), poll| {
                self.flows(&find_all(sources)?, find(target)?, &find_all(given)?, poll)
                    .map(|all| *flows = all)
            },
        )?;
        Ok(jobs.into_iter().map(|job| job.1).collect())
    }

    /// The flow from each source to `target`, beyond its own past and the `given` series.
    pub fn flows(
        self,
        sources: &[&FlowSeries],
        target: &FlowSeries,
        given: &[&FlowSeries],
        poll: Poll<'_>,
    ) -> Result<Vec<Flow>> {
        if !(1..=MAX_LAG).contains(&self.max_lag) {
            return Err(Error::Argument(format!("max_lag must be from 1 to {MAX_LAG}")));
        }
        if target.len() == 0 || sources.iter().chain(given).any(|it| it.len() != target.len()) {
            return Err(Error::Argument("the series must have one length, above zero".into()));
        }
        let mut coder =
            LagCoder { output: target.at(0), max_bytes: self.max_bytes, pacer: Pacer::new(poll) };
        let mut others = Vec::from_iter((1..=self.max_lag).map(|lag| target.at(lag)));
        others.extend(given.iter().flat_map(|series| self.lags_of(series)));
        let own =
            coder.choose((&[], &Strata::new(coder.output, &[])?), &others, &[], MOST_BASE_LAGS)?;
        let base = if own.saving > 0.0 { own.inputs } else { Vec::new() };
        others.retain(|input| !base.contains(input));
        let strata = Strata::new(coder.output, &base)?;
        sources
            .iter()
            .map(|source| measure(&mut coder, (&base, &strata), &self.lags_of(source), &others))
            .collect()
    }

    fn lags_of(self, series: &FlowSeries) -> Vec<Lagged<'_>> {
        (usize::from(!self.has_present)..=self.max_lag).map(|lag| series.at(lag)).collect()
    }
}

fn measure<'a>(
    coder: &mut LagCoder<'a, '_>,
    (base, strata): (&[Lagged<'a>], &Strata),
    lags: &[Lagged<'a>],
    partners: &[Lagged<'a>],
) -> Result<Flow> {
    let choice = coder.choose((base, strata), lags, partners, MAX_MIXED_INPUTS - MOST_BASE_LAGS)?;
    let len = coder.output.series.len();
    // The mixture of both codes saves this over the first, which is never negative.
    let mut rate = log2_add(0.0, choice.saving) / len as f64;
    if choice.saving > 0.0 {
        let fold_of =
            Vec::from_iter((0..len).map(|time| (time * FOLDS * FOLDS / len % FOLDS) as u32));
        let classes = strata.classes.clone().by_all(&choice.inputs)?.by(&fold_of, FOLDS as u32)?;
        let rows = complete(classes, &[base, &choice.inputs, &[coder.output]]);
        let mut held_out = FOLDS as f64 * coder.saving(&rows, base, &choice.inputs, partners)?;
        for fold in 0..FOLDS as u32 {
            let rest =
                Vec::from_iter(rows.iter().copied().filter(|row| fold_of[row.0 as usize] != fold));
            held_out -= coder.saving(&rest, base, &choice.inputs, partners)?;
        }
        let times: f64 = rows.iter().map(|row| f64::from(row.1)).sum();
        rate = rate.max(held_out / times * (1.0 - (-choice.saving).exp2()));
    }
    let chosen = Vec::from_iter(choice.inputs.iter().filter(|input| lags.contains(input)));
    let lag = if chosen.contains(&&choice.best) { choice.best.lag } else { chosen[0].lag };
    let (p_value, plain_rate) =
        test(strata, choice.best, lags.len(), choice.saving, &mut coder.pacer)?;
    // An effect that is spread thinly over many contexts can be certain, and yet shorten no code.
    let rate = rate.max(plain_rate * (1.0 - p_value / CERTAIN).max(0.0));
    Ok(Flow { rate, p_value, lag })
}

/// The p-value of a code's saving, and of the G of `best`, which is the greatest of `lags`. With it
/// comes the rate that this G stands for, beyond what chance gives.
fn test(
    strata: &Strata,
    best: Lagged<'_>,
    lags: usize,
    saving: f64,
    pacer: &mut Pacer<'_>,
) -> Result<(f64, f64)> {
    let cells = strata.cells(best, 0)?;
    let (g, freedom) = strata.g_statistic(&cells);
    // Bartlett's correction scales G to the mean that its degrees of freedom call for.
    let mean = freedom.max(strata.mean_g(&cells));
    let p_value = |inflation: f64| {
        let of_any_lag = -(lags as f64
            * (-chi_square_tail(g * freedom / (mean * inflation), freedom)).ln_1p())
        .exp_m1();
        (of_any_lag / G_SHARE).min((-LN_2 * saving / inflation).exp() / (1.0 - G_SHARE)).min(1.0)
    };
    if freedom == 0.0 || p_value(1.0) > 0.5 {
        return Ok((p_value(1.0), 0.0));
    }
    // Two series that each drift or cycle agree by chance more than independent times would. They
    // then do so at far shifts too, where no influence reaches.
    let (len, mut far) = (best.series.len(), Vec::new());
    for step in 0..SHIFTS {
        pacer.add(len)?;
        far.push(
            strata.g_statistic(&strata.cells(best, len / 8 + 3 * len * step / (4 * SHIFTS))?).0,
        );
    }
    let (ratio, noise) = (
        far.iter().sum::<f64>() / (SHIFTS as f64 * mean),
        (2.0 / (SHIFTS as f64 * freedom)).sqrt(),
    );
    let inflation = if ratio > 1.0 + noise { ratio * (1.0 + 2.0 * noise) } else { 1.0 };
    let times: f64 = cells.iter().map(|cell| f64::from(cell.2)).sum();
    Ok((p_value(inflation), (g - inflation * mean) / (2.0 * LN_2 * times)))
}
