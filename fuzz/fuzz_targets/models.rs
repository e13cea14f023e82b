//! Saved estimators behind a mended checksum. Calls may fail, but not panic.

#![no_main]

use contextree::distributions::{
    BinarizedCtw, ConditionalCtw, Density, Forgetting, Frequency, Network, Space, field_density,
};
use contextree::rl::{
    CompressAndControl, Ending, PolicyRows, Step, TransitionModel, Transitions, image_density,
};
use contextree::sequences::{Symbols, encode};
use contextree::{Load, ModelState, Result, TryClone};
use contextree_fuzz::{CAP, Choices, go};

fn sequences(choices: &mut Choices) -> Result<()> {
    let mut model = choices.sequence_model()?;
    let symbols: Vec<u8> =
        choices.bytes(60).iter().map(|byte| byte % model.alphabet() as u8).collect();
    let given = Symbols::Narrow(&symbols);
    model.update(given)?;
    model.restore(&choices.forge(&model.save()?))?;
    model.sample(5, 0)?;
    model.update(given)?;
    model.update_one(1)?;
    encode(&mut model, given)?;
    model.save().map(drop)
}

/// The model after its saved form has been damaged.
fn forged<M: ModelState + Load>(choices: &mut Choices, model: &M) -> Result<M> {
    M::load(&choices.forge(&model.save()?))
}

fn distributions(choices: &mut Choices) -> Result<()> {
    let space = Space::new(&[2, 1, 4])?;
    let rows = choices.bytes(30).as_chunks::<3>().0;
    let values: Vec<u64> =
        rows.iter().flat_map(|&[a, b, c]| [a % 3, b % 2, c % 5]).map(u64::from).collect();
    let states = space.pack(&values)?;
    let network = || Network::new(3, vec![(2, vec![]), (0, vec![2]), (1, vec![0, 2])]);
    let mut density: Box<dyn Density> = match choices.below(5) {
        4 => field_density(space, vec![network()?; 6], CAP)?,
        3 => field_density(space, vec![network()?], CAP)?,
        0 => Box::new(BinarizedCtw::new(space, vec![network()?, network()?], CAP)?),
        1 => Box::new(Frequency::new(space, Some(network()?), CAP)?),
        _ => Box::new(Frequency::new(space, None, CAP)?),
    };
    if choices.below(3) == 0 {
        density = Box::new(Forgetting::new(density, 5.0, choices.below(2) == 0)?);
    }
    if choices.below(2) == 0 {
        density.update(&states)?;
        let mut loaded = forged(choices, &density)?;
        let drawn = loaded.sample(5, 0, &mut go)?;
        loaded.each(&drawn, |model, state| model.pseudo_count(state), &mut go)?;
        loaded.update(&drawn)?;
        for seed in 0..3 {
            let one = loaded.sample(1, seed, &mut go)?;
            loaded.update(&one)?;
        }
        let many = loaded.sample(40, 0, &mut go)?;
        loaded.probs(&many, &mut go)?;
        return loaded.merge(&*loaded.try_clone()?, &mut go);
    }
    let step = |&[a, b, c]: &[u8; 3]| Step {
        action: usize::from(a % 2),
        reward: f64::from(b % 3),
        terminated: c < 40,
        truncated: c > 240,
        stream: u64::from(c % 2),
    };
    let steps: Vec<_> = rows.iter().map(step).collect();
    let mut agent = CompressAndControl::new(density, 2, 3)?;
    agent.update(&states, &steps, None, &mut go)?;
    let mut loaded = forged(choices, &agent)?;
    let states = loaded.space().pack(&values)?;
    loaded.update(&states, &steps, None, &mut go)?;
    loaded.values(&states, &mut go).map(drop)
}

fn conditionals(choices: &mut Choices) -> Result<()> {
    let inputs = [1, 3, 12][choices.below(3)];
    let (space, count) = (Space::new(&vec![2; inputs])?, 1 + choices.below(8));
    let rows = space.pack(&Vec::from_iter((0..inputs * count).map(|_| choices.below(3) as u64)))?;
    let outputs = Vec::from_iter((0..count).map(|_| choices.below(3) as _));
    let mut model = ConditionalCtw::new(space, 3, CAP)?;
    model.update_with(&rows, &outputs, Some(&vec![9.5; count]), &mut go)?;
    let mut loaded = forged(choices, &model)?;
    let rows = loaded.space().adopt(vec![0, 1])?;
    loaded.prob(&rows, &[0, 1], &mut go)?;
    loaded.relevance(&mut go)?;
    loaded.update(&rows, &[1, 1]).map(drop)
}

fn transitions(choices: &mut Choices) -> Result<()> {
    let mut model = TransitionModel::new(Space::new(&[2, 3])?, 2, CAP)?;
    let mut pair = || model.space().pack(&[(); 4].map(|()| choices.below(3) as u64));
    let (states, next_states) = (&pair()?, &pair()?);
    let (actions, rewards) = (&[0, 1], &[0.5, 2.0]);
    let endings = &[Ending::Continued, Ending::Terminated];
    model.update(
        Transitions { states, actions, rewards, next_states, endings, weights: None },
        &mut go,
    )?;
    model.update_starts(states, None)?;
    let mut loaded = forged(choices, &model)?;
    loaded.graph(1 << 20, &mut go)?;
    let walkers = loaded.space().adopt(vec![0])?;
    loaded.walk(walkers, PolicyRows::ByWalker(&[0.5; 2]), 4, 0.5, 0, &mut go).map(drop)
}

fn images(choices: &mut Choices) -> Result<()> {
    let levels = [2, 8, 20][choices.below(3)];
    let pixels: Vec<u8> = (0..12).map(|_| choices.byte() % levels).collect();
    let mut model = image_density(2, 2, levels.into(), CAP)?;
    model.update(&pixels, &mut go)?;
    let mut loaded = forged(choices, &model)?;
    loaded.update(&pixels, &mut go).map(drop)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut choices = Choices(input);
    let kinds = [sequences, sequences, distributions, conditionals, transitions, images];
    drop(kinds[choices.below(kinds.len())](&mut choices));
});
