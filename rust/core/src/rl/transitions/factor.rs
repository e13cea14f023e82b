//! The prediction of one variable of a step from some of those before it.

use super::rewards::RewardSymbols;
use super::variables::Variables;
use crate::Result;
use crate::distributions::conditional::lattice::{Lattice, Spelt};
use crate::distributions::conditional::leaves::Leaves;
use crate::distributions::conditional::selection::{Column, Feature, Rows, choose_features};
use crate::distributions::states::weighted::WeightedStates;
use crate::support::key_set::KeySet;
use crate::support::polling::Pacer;

/// The most inputs of a factor. Each one more doubles the work of learning.
const MAX_FACTOR_INPUTS: usize = 8;
/// The mixture itself copes with a few needless inputs, so among this many a choice costs nothing.
const FREE_CHOICES: f64 = 32.0;
/// Past so many pairs, needless inputs make the matrix too large, so each must save two bits more
/// than it takes to name.
const FEW_PAIRS: f64 = 65_536.0;
/// A leaf with less posterior weight has no say, which keeps the transition matrix sparse.
const LEAST_WEIGHT: f64 = 1e-3;
/// The forecasts are forgotten once they hold so many outcomes.
const MAX_REMEMBERED: usize = 1 << 20;

/// What a factor predicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// A field of the next state.
    Field(usize),
    /// A field of an episode's first state, which has no state before it.
    Start(usize),
    Termination,
    Reward,
}

/// Distinct steps, with a column of codes for each variable.
#[derive(Default)]
pub struct StepColumns {
    pub values: Vec<Vec<u32>>,
    pub rewards: Vec<f64>,
    pub weights: Vec<f64>,
}

impl StepColumns {
    /// The states in which episodes terminated, provided that no step ever went on from any of them.
    ///
    /// Trees cannot afford to single out a goal that was reached once. They would let the chain walk
    /// on into it, and stay in a state about which the data says nothing.
    pub fn terminal_states(&self, variables: &Variables) -> Result<KeySet> {
        let state = |first: usize, step: usize| -> Vec<u64> {
            self.values[first..][..variables.fields]
                .iter()
                .map(|column| column[step].into())
                .collect()
        };
        let (mut terminal, has_ended) =
            (KeySet::new(variables.fields), &self.values[variables.terminated()]);
        for step in (0..has_ended.len()).filter(|&step| has_ended[step] == 1) {
            terminal.insert(&state(variables.next(0), step))?;
        }
        let goes_on = |step: usize| {
            terminal.find(&state(0, step)).is_some()
                || has_ended[step] == 0 && terminal.find(&state(variables.next(0), step)).is_some()
        };
        let is_refuted = terminal.len() > 0 && (0..has_ended.len()).any(goes_on);
        Ok(if is_refuted { KeySet::new(variables.fields) } else { terminal })
    }
}

/// A factor's rows among some steps: which step each is, its output and its weight.
#[derive(Default)]
struct Examples {
    steps: Vec<u32>,
    outputs: Vec<Spelt>,
    weights: Vec<f64>,
}

/// What all factors of a model agree on.
pub struct Spelling {
    pub variables: Variables,
    pub rewards: RewardSymbols,
    /// Whether the termination comes before the next state, which a terminal step then lacks.
    pub ends_first: bool,
    /// The states that end an episode whenever they are reached.
    pub terminal: KeySet,
}

impl Spelling {
    fn alphabets(&self, target: Target) -> Vec<u64> {
        match target {
            Target::Field(at) => {
                vec![self.variables.largest[at] + 1, 2 * self.variables.largest[at] + 1]
            }
            Target::Start(at) => vec![self.variables.largest[at] + 1],
            Target::Termination => vec![2],
            Target::Reward => vec![self.rewards.0.len() as u64],
        }
    }

    fn examples(&self, target: Target, steps: &StepColumns) -> Examples {
        let (variables, mut examples) = (&self.variables, Examples::default());
        for (step, &weight) in steps.weights.iter().enumerate() {
            let value = |variable: usize| steps.values[variable][step];
            let mut add = |output: Spelt, share: f64| {
                if share * weight > 0.0 {
                    examples.steps.push(step as u32);
                    examples.outputs.push(output);
                    examples.weights.push(share * weight);
                }
            };
            match target {
                Target::Field(_) if self.ends_first && value(variables.terminated()) == 1 => {}
                Target::Field(at) => {
                    add([value(variables.next(at)), value(variables.change(at))], 1.0)
                }
                Target::Start(at) => add([value(variables.next(at)); 2], 1.0),
                Target::Termination => add([value(variables.terminated()); 2], 1.0),
                Target::Reward => {
                    let shares = self.rewards.split(steps.rewards[step]).into_iter().flatten();
                    shares.for_each(|(symbol, share)| add([symbol; 2], share));
                }
            }
        }
        examples
    }

    /// The variables that are known by the time that `target` is predicted.
    fn candidates(&self, target: Target) -> Vec<usize> {
        let variables = &self.variables;
        let fields = match target {
            Target::Start(at) => return (0..at).map(|field| variables.next(field)).collect(),
            Target::Field(at) => at,
            Target::Termination | Target::Reward if self.ends_first => 0,
            Target::Termination | Target::Reward => variables.fields,
        };
        // The order settles ties, in favour of what the fewest steps have to keep in mind.
        let mut known: Vec<_> = (0..fields).map(|field| variables.next(field)).collect();
        known.extend((target == Target::Reward).then(|| variables.terminated()));
        known.extend(
            (0..=variables.action()).chain((0..fields).map(|field| variables.change(field))),
        );
        known
    }
}

/// A lattice for one target, and the forecasts that it has made.
pub struct StepFactor {
    pub target: Target,
    /// The lattice's inputs, and for a field its present value too.
    needs: Vec<Feature>,
    inputs: usize,
    lattice: Lattice,
    leaves: Leaves,
    asked: KeySet,
    ends: Vec<usize>,
    outcomes: Vec<(u32, f64)>,
    key: Vec<u64>,
}

impl StepFactor {
    /// A factor that has chosen its inputs from `steps`, and has yet to learn them.
    pub fn choose(
        target: Target,
        spelling: &Spelling,
        steps: &StepColumns,
        pacer: &mut Pacer<'_>,
    ) -> Result<Self> {
        let (Examples { steps: rows, outputs, weights }, alphabets) =
            (spelling.examples(target, steps), spelling.alphabets(target));
        let candidates = spelling.candidates(target);
        let mut columns = Vec::new();
        for &variable in &candidates {
            pacer.add(4 * rows.len())?;
            columns.push(Column::new(
                rows.iter().map(|&row| steps.values[variable][row as usize].into()),
            )?);
        }
        let columns: Vec<_> = columns.iter().collect();
        let rows =
            Rows { columns: &columns, outputs: &outputs, alphabets: &alphabets, weights: &weights };
        let free_choices =
            if spelling.variables.pairs() <= FEW_PAIRS { FREE_CHOICES } else { 0.25 };
        let mut needs = choose_features(rows, MAX_FACTOR_INPUTS, free_choices, pacer)?;
        needs.iter_mut().for_each(|feature| feature.input = candidates[feature.input]);
        let inputs = needs.len();
        if let Target::Field(input) = target {
            needs.push(Feature { input, equals: None });
        }
        Ok(Self {
            target,
            inputs,
            lattice: Lattice::new(inputs, &alphabets),
            leaves: Leaves::default(),
            asked: KeySet::new(needs.len()),
            ends: vec![0],
            outcomes: Vec::new(),
            key: Vec::new(),
            needs,
        })
    }

    /// The variables that its forecasts depend on.
    pub fn needs(&self) -> impl Iterator<Item = usize> {
        self.needs.iter().map(|feature| feature.input)
    }

    pub fn nbytes(&self) -> usize {
        self.lattice.nbytes()
    }

    /// Learns steps, and says whether it kept within `room` bytes. If not, it is of no further use.
    pub fn learn(
        &mut self,
        spelling: &Spelling,
        steps: &StepColumns,
        room: usize,
        pacer: &mut Pacer<'_>,
    ) -> Result<bool> {
        let examples = spelling.examples(self.target, steps);
        let mut rows = WeightedStates::of_words(self.inputs + 2);
        for ((&step, output), &weight) in
            examples.steps.iter().zip(examples.outputs).zip(&examples.weights)
        {
            let inputs = self.needs[..self.inputs]
                .iter()
                .map(|it| it.of(steps.values[it.input][step as usize].into()));
            self.key.splice(.., inputs.chain(output.map(u64::from)));
            rows.add(&self.key, weight)?;
        }
        self.forget_forecasts();
        self.lattice.learn_all(&rows, room, pacer)
    }

    fn forget_forecasts(&mut self) {
        (self.asked, self.ends, self.outcomes) =
            (KeySet::new(self.needs.len()), vec![0], Vec::new());
    }

    /// The target's possible codes in rising order, with their probabilities.
    pub fn forecast(&mut self, spelling: &Spelling, values: &[u64]) -> Result<&[(u32, f64)]> {
        let variables = &spelling.variables;
        let is_field = matches!(self.target, Target::Field(_));
        if is_field && spelling.ends_first && values[variables.terminated()] == 1 {
            return Ok(&[(0, 1.0)]);
        }
        if self.target == Target::Termination
            && spelling.terminal.find(&values[variables.next_state()]).is_some()
        {
            return Ok(&[(1, 1.0)]);
        }
        self.key.clear();
        self.key.extend(self.needs.iter().map(|it| it.of(values[it.input])));
        let at = match self.asked.find(&self.key) {
            Some(at) => at as usize,
            None => {
                if self.outcomes.len() > MAX_REMEMBERED {
                    self.forget_forecasts();
                }
                let parts = self.work_out(variables);
                self.outcomes.try_reserve(parts.len())?;
                let at = self.asked.insert(&self.key)? as usize;
                self.outcomes.extend(parts);
                self.ends.push(self.outcomes.len());
                at
            }
        };
        Ok(&self.outcomes[self.ends[at]..self.ends[at + 1]])
    }

    fn work_out(&mut self, variables: &Variables) -> Vec<(u32, f64)> {
        let (mut parts, present) = (Vec::new(), self.key.last().copied().unwrap_or(0));
        let leaves = self.leaves.find(&self.lattice, &self.key, LEAST_WEIGHT / 64.0);
        leaves.predict_seen(&self.lattice, LEAST_WEIGHT, |spelling, symbol, part| {
            match self.target {
                Target::Field(at) if spelling == 1 => {
                    parts.push((variables.changed(at, present, symbol.into()) as u32, part));
                }
                _ => parts.push((symbol, part)),
            }
        });
        if parts.is_empty() {
            // Only a field can have no examples, when every step ended its episode.
            parts.push((present as u32, 1.0));
        }
        parts.sort_by_key(|&(code, _)| code);
        let total: f64 = parts.iter().map(|(_, part)| part).sum();
        let summed = |same: &[(u32, f64)]| {
            (same[0].0, same.iter().map(|(_, part)| part).sum::<f64>() / total)
        };
        parts.chunk_by(|a, b| a.0 == b.0).map(summed).collect()
    }

    /// The mean of the reward, for the factor that predicts it.
    pub fn mean_reward(&mut self, spelling: &Spelling, values: &[u64]) -> Result<f64> {
        let outcomes = self.forecast(spelling, values)?.iter();
        Ok(outcomes.map(|&(symbol, chance)| spelling.rewards.0[symbol as usize] * chance).sum())
    }

    /// Sets the target to one of its codes.
    #[inline]
    pub fn assign(target: Target, variables: &Variables, values: &mut [u64], code: u32) {
        match target {
            Target::Field(at) | Target::Start(at) => variables.set_next(values, at, code.into()),
            Target::Termination => values[variables.terminated()] = code.into(),
            Target::Reward => {}
        }
    }

    /// Draws the target.
    pub fn draw(
        &mut self,
        spelling: &Spelling,
        values: &mut [u64],
        rng: &mut fastrand::Rng,
    ) -> Result<()> {
        let (target, mut left) = (self.target, rng.f64());
        let outcomes = self.forecast(spelling, values)?;
        let drawn = outcomes.iter().find(|(_, chance)| {
            left -= chance;
            left < 0.0
        });
        Self::assign(target, &spelling.variables, values, drawn.unwrap_or(&outcomes[0]).0);
        Ok(())
    }
}

/// The factors of a model, fitted to its steps and starts.
pub struct Factors {
    pub spelling: Spelling,
    /// The next state's fields and the termination, in the order in which they are drawn.
    pub steps: Vec<StepFactor>,
    pub reward: StepFactor,
    pub starts: Vec<StepFactor>,
}

impl Factors {
    pub fn nbytes(&self) -> usize {
        self.steps.iter().chain([&self.reward]).chain(&self.starts).map(StepFactor::nbytes).sum()
    }
}
