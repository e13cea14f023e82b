//! Choosing the lags from which to code a series, and the length of that code.
//!
//! The choice and the code are those of `ConditionalCtw`. They get each distinct row once, with
//! its count, and only the lags that screening has listed.

use super::classes::TimeClasses;
use super::contingency::Strata;
use super::mixture::log2_block_by_shared_nodes;
use super::screening::shortlist;
use super::series::Lagged;
use crate::Result;
use crate::distributions::conditional::cube::log2_block_by_cube;
use crate::distributions::conditional::selection::{Column, Rows, choose_inputs};
use crate::distributions::states::weighted::WeightedStates;
use crate::support::polling::Pacer;

/// Codes one output.
pub struct LagCoder<'a, 'p> {
    pub output: Lagged<'a>,
    pub max_bytes: usize,
    pub pacer: Pacer<'p>,
}

/// Lags that were added to a code.
pub struct LagChoice<'a> {
    pub inputs: Vec<Lagged<'a>>,
    /// The bits that they save, less the price of naming them.
    pub saving: f64,
    /// The candidate that tells most alone.
    pub best: Lagged<'a>,
}

/// Distinct rows, each as one of its times and how many it has.
pub type DistinctRows = Vec<(u32, u32)>;

/// The classes in which none of `inputs` has a gap.
pub fn complete(classes: TimeClasses, inputs: &[&[Lagged<'_>]]) -> DistinctRows {
    let mut rows = classes.members;
    for input in inputs.iter().copied().flatten() {
        rows.retain(|&(time, _)| input.values()[time as usize] != input.gap());
    }
    rows
}

impl<'a> LagCoder<'a, '_> {
    /// The bits for the outputs of `rows`, under the mixture of all decision trees on `inputs`.
    fn bits(&mut self, rows: &[(u32, u32)], inputs: &[Lagged<'a>]) -> Result<f64> {
        let (mut table, mut row) = (WeightedStates::of_words(inputs.len() + 1), Vec::new());
        for &(time, count) in rows {
            row.clear();
            row.extend(
                inputs.iter().chain([&self.output]).map(|it| u64::from(it.values()[time as usize])),
            );
            table.add(&row, count.into())?;
        }
        let (sizes, alphabet) =
            (Vec::from_iter(inputs.iter().map(|it| it.gap() as usize)), self.output.gap().max(2));
        let Self { max_bytes, ref mut pacer, .. } = *self;
        Ok(-match log2_block_by_cube(&table, &sizes, alphabet as usize, max_bytes, pacer)? {
            Some(block) => block,
            None => log2_block_by_shared_nodes(&table, &sizes, alphabet, max_bytes, pacer)?,
        })
    }

    /// The bits that `added` saves over `base`, and over `base` with those that are `partners`.
    pub fn saving(
        &mut self,
        rows: &[(u32, u32)],
        base: &[Lagged<'a>],
        added: &[Lagged<'a>],
        partners: &[Lagged<'a>],
    ) -> Result<f64> {
        let mut without = self.bits(rows, base)?;
        let helpers =
            Vec::from_iter(added.iter().copied().filter(|input| partners.contains(input)));
        if !helpers.is_empty() {
            without = without.min(self.bits(rows, &[base, &helpers].concat())?);
        }
        Ok(without - self.bits(rows, &[base, added].concat())?)
    }

    /// Those of `listed` that a greedy decision tree on them and `known` uses.
    fn picked(
        &mut self,
        strata: &Strata,
        known: &[Lagged<'a>],
        listed: &[Lagged<'a>],
        room: usize,
    ) -> Result<Vec<Lagged<'a>>> {
        let (inputs, classes) = ([known, listed].concat(), strata.classes.clone().by_all(listed)?);
        let rows = complete(classes, &[known, listed, &[self.output]]);
        let values =
            |input: Lagged<'a>| rows.iter().map(move |&(time, _)| input.values()[time as usize]);
        let columns = inputs.iter().map(|&input| Column::new(values(input).map(u64::from)));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let rows = Rows {
            columns: &Vec::from_iter(&columns),
            outputs: &Vec::from_iter(values(self.output).map(|symbol| [symbol; 2])),
            alphabets: &[self.output.gap().max(2).into()],
            weights: &Vec::from_iter(rows.iter().map(|row| f64::from(row.1))),
        };
        let chosen = choose_inputs(rows, known.len() + room, &mut self.pacer)?;
        Ok(chosen
            .into_iter()
            .filter(|&at| at >= known.len())
            .take(room)
            .map(|at| inputs[at])
            .collect())
    }

    /// Adds up to `limit` inputs to `base`, whose strata are given, for as long as they pay. If
    /// none does, the choice is the best candidate, and its saving is negative.
    pub fn choose(
        &mut self,
        (base, strata): (&[Lagged<'a>], &Strata),
        candidates: &[Lagged<'a>],
        partners: &[Lagged<'a>],
        limit: usize,
    ) -> Result<LagChoice<'a>> {
        let price = |input: &Lagged<'a>| {
            1.0 + (if partners.contains(input) { partners } else { candidates }.len() as f64).log2()
        };
        let mut list = shortlist(strata, candidates, partners, &mut self.pacer)?;
        let mut choice = LagChoice { inputs: Vec::new(), saving: 0.0, best: list.best };
        let mut refined = None;
        loop {
            let (known, within) =
                ([base, &choice.inputs].concat(), refined.as_ref().unwrap_or(strata));
            let mut new = Vec::new();
            if !list.promising.is_empty() {
                new = self.picked(within, &known, &list.promising, limit - choice.inputs.len())?;
            }
            if new.iter().all(|input| partners.contains(input)) {
                new = vec![list.best];
            }
            let rows =
                complete(within.classes.clone().by_all(&new)?, &[&known, &new, &[self.output]]);
            let saving =
                self.saving(&rows, &known, &new, partners)? - new.iter().map(price).sum::<f64>();
            if saving > 0.0 || choice.inputs.is_empty() {
                choice.inputs.extend(new);
                choice.saving += saving;
            }
            let left = |inputs: &[Lagged<'a>]| {
                Vec::from_iter(inputs.iter().copied().filter(|it| !choice.inputs.contains(it)))
            };
            if saving <= 0.0 || choice.inputs.len() >= limit || left(candidates).is_empty() {
                return Ok(choice);
            }
            let within =
                refined.insert(Strata::new(self.output, &[base, &choice.inputs].concat())?);
            list = shortlist(within, &left(candidates), &left(partners), &mut self.pacer)?;
        }
    }
}
