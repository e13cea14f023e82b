//! The transition matrix as a product of sparse ones, over the states that can be reached.
//!
//! Each factor is a stage, from one layer of nodes to the next. A node holds only the variables that
//! later stages need, so paths that differ in nothing else join again. Twenty independent coins
//! then take twenty small stages, where the matrix itself would have a million entries in each row.
//! Where no paths can join, a stage runs on through the next factor, and the layer is left out.

use super::factor::{Factors, Spelling, StepFactor, Target};
use crate::Result;
use crate::distributions::Space;
use crate::support::key_set::KeySet;
use crate::support::memory::append;
use crate::support::polling::Pacer;

/// A matrix in compressed sparse rows.
#[derive(Debug, Clone, Default)]
pub struct SparseRows {
    /// Where each row starts, and where the last ends.
    pub starts: Vec<i64>,
    /// The column of each entry.
    pub columns: Vec<u32>,
    /// The value of each entry.
    pub values: Vec<f64>,
}

/// Where each action leads from each state that the data's states and starts can reach.
#[derive(Debug, Clone, Default)]
pub struct TransitionGraph {
    /// The states, as rows of codes end to end.
    pub states: Vec<u64>,
    /// For each state and action, its node in the first layer.
    pub entries: Vec<u32>,
    /// The probabilities of going from each layer's nodes to the next one's.
    pub stages: Vec<SparseRows>,
    /// For each node of the last layer, the state reached, or −1 if the episode ends.
    pub exits: Vec<i64>,
    /// For each node of the last layer, the mean reward.
    pub rewards: Vec<f64>,
    /// The states in which episodes start, with their probabilities.
    pub starts: Vec<(u32, f64)>,
}

/// Distinct values of some variables.
struct NodeLayer {
    variables: Vec<usize>,
    space: Space,
    nodes: KeySet,
    key: Vec<u64>,
}

impl NodeLayer {
    fn new(factors: &Factors, variables: Vec<usize>) -> Result<Self> {
        let space = factors.spelling.variables.space_of(&variables)?;
        Ok(Self {
            variables,
            nodes: KeySet::new(space.words()),
            key: vec![0; space.words()],
            space,
        })
    }

    #[inline]
    fn insert(&mut self, values: &[u64], offset: usize) -> Result<u32> {
        for (slot, &variable) in self.space.slots.iter().zip(&self.variables) {
            slot.set(&mut self.key, values[offset + variable]);
        }
        self.nodes.insert(&self.key)
    }

    #[inline]
    fn read(&self, node: usize, values: &mut [u64]) {
        for (slot, &variable) in self.space.slots.iter().zip(&self.variables) {
            values[variable] = slot.get(self.nodes.key(node as u32));
        }
    }
}

/// The layer before each stage and the one after the last, each with the factors before it.
fn layers(factors: &Factors) -> Result<(Vec<NodeLayer>, Vec<usize>)> {
    let variables = &factors.spelling.variables;
    let mut needed = vec![false; variables.largest.len()];
    let at_the_end = variables.next_state().chain([variables.terminated()]);
    at_the_end.chain(factors.reward.needs()).for_each(|at| needed[at] = true);
    let layer = |needed: &[bool]| {
        NodeLayer::new(factors, (0..needed.len()).filter(|&at| needed[at]).collect())
    };
    let (mut layers, mut places) = (Vec::new(), Vec::new());
    for (at, factor) in factors.steps.iter().enumerate().rev() {
        let after = needed.clone();
        match factor.target {
            Target::Field(at) => {
                (needed[variables.next(at)], needed[variables.change(at)]) = (false, false)
            }
            _ => needed[variables.terminated()] = false,
        }
        factor.needs().for_each(|at| needed[at] = true);
        let is_lost = |it: usize| {
            needed[it] && !after[it] && !variables.twin(it).is_some_and(|twin| after[twin])
        };
        if layers.is_empty() || (0..needed.len()).any(is_lost) {
            layers.push(layer(&after)?);
            places.push(at + 1);
        }
    }
    layers.push(layer(&needed)?);
    places.push(0);
    layers.reverse();
    places.reverse();
    Ok((layers, places))
}

/// Follows each outcome of `factors` in turn, depth first.
#[derive(Default)]
struct Branching {
    /// A factor, its outcome, and the probability of the path with it.
    pending: Vec<(usize, u32, f64)>,
}

impl Branching {
    /// Calls `reach` at the end of each path, until it returns false. Says whether it never did.
    fn follow(
        &mut self,
        factors: &mut [StepFactor],
        spelling: &Spelling,
        values: &mut [u64],
        mut reach: impl FnMut(&[u64], f64) -> Result<bool>,
    ) -> Result<bool> {
        let (mut next, mut chance) = (0, 1.0);
        self.pending.clear();
        loop {
            match factors.get_mut(next) {
                Some(factor) => {
                    let outcomes = factor.forecast(spelling, values)?.iter();
                    self.pending.extend(outcomes.map(|&(code, part)| (next, code, chance * part)));
                }
                None if !reach(values, chance)? => return Ok(false),
                None => {}
            }
            let Some((at, code, so_far)) = self.pending.pop() else { return Ok(true) };
            StepFactor::assign(factors[at].target, &spelling.variables, values, code);
            (next, chance) = (at + 1, so_far);
        }
    }
}

/// The graph from the states `seen`, which come first in it, unless it takes over `max_bytes`.
pub(super) fn build(
    factors: &mut Factors,
    seen: &[u64],
    max_bytes: usize,
    pacer: &mut Pacer<'_>,
) -> Result<Option<TransitionGraph>> {
    let (fields, mut values) =
        (factors.spelling.variables.fields, factors.spelling.variables.zeros());
    let (mut states, (mut layers, places)) =
        (NodeLayer::new(factors, (0..fields).collect())?, layers(factors)?);
    let Factors { spelling, steps, reward, starts } = factors;
    let (variables, mut branching) = (&spelling.variables, Branching::default());
    let empty = SparseRows { starts: vec![0], ..SparseRows::default() };
    let mut graph = TransitionGraph { stages: vec![empty; layers.len() - 1], ..Default::default() };
    let mut bytes = 0;
    // Takes a node's number and what else was stored with it, and says whether there is still room.
    let mut has_room = |layer: &NodeLayer, node: u32, more: usize| {
        let is_new = node as usize + 1 == layer.nodes.len();
        bytes += more + usize::from(is_new) * (16 + 8 * layer.key.len());
        pacer.add(64).map(|()| bytes <= max_bytes)
    };
    seen.chunks(fields).try_for_each(|state| states.insert(state, 0).map(drop))?;
    let reach_start = |values: &[u64], chance| {
        let state = states.insert(values, variables.next(0))?;
        append(&mut graph.starts, &[(state, chance)])?;
        has_room(&states, state, 16 + 8 * fields)
    };
    if !starts.is_empty() && !branching.follow(starts, spelling, &mut values, reach_start)? {
        return Ok(None);
    }
    while graph.states.len() < fields * states.nodes.len() {
        for state in graph.states.len() / fields..states.nodes.len() {
            states.read(state, &mut values);
            append(&mut graph.states, &values[..fields])?;
            for action in 0..=variables.largest[variables.action()] {
                values[variables.action()] = action;
                let node = layers[0].insert(&values, 0)?;
                append(&mut graph.entries, &[node])?;
                if !has_room(&layers[0], node, 4 + if action == 0 { 8 * fields } else { 0 })? {
                    return Ok(None);
                }
            }
        }
        for (at, stage) in graph.stages.iter_mut().enumerate() {
            let [from, to] = layers.get_disjoint_mut([at, at + 1]).expect("they differ");
            for node in stage.starts.len() - 1..from.nodes.len() {
                from.read(node, &mut values);
                let reach = |values: &[u64], chance| {
                    let node = to.insert(values, 0)?;
                    append(&mut stage.columns, &[node])?;
                    append(&mut stage.values, &[chance])?;
                    has_room(to, node, 12)
                };
                if !branching.follow(
                    &mut steps[places[at]..places[at + 1]],
                    spelling,
                    &mut values,
                    reach,
                )? {
                    return Ok(None);
                }
                append(&mut stage.starts, &[stage.values.len() as i64])?;
            }
        }
        let last = &layers[layers.len() - 1];
        for node in graph.exits.len()..last.nodes.len() {
            last.read(node, &mut values);
            let has_ended = values[variables.terminated()] == 1;
            let exit =
                if has_ended { -1 } else { states.insert(&values, variables.next(0))?.into() };
            append(&mut graph.exits, &[exit])?;
            append(&mut graph.rewards, &[reward.mean_reward(spelling, &values)?])?;
            has_room(last, node as u32, 16)?;
        }
    }
    Ok(Some(graph))
}
