//! Saved estimators behind a mended checksum. Calls may fail, but not panic.

#![no_main]

use contextree::distributions::{BinarizedCtw, Density, Frequency, Network, Space};
use contextree::rl::{CompressAndControl, Step, image_density};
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
    let mut density: Box<dyn Density> = match choices.below(3) {
        0 => Box::new(BinarizedCtw::new(space, vec![network()?, network()?], CAP)?),
        1 => Box::new(Frequency::new(space, Some(network()?), CAP)?),
        _ => Box::new(Frequency::new(space, None, CAP)?),
    };
    if choices.below(2) == 0 {
        density.update(&states)?;
        let mut loaded = forged(choices, &density)?;
        let drawn = loaded.sample(5, 0, &mut go)?;
        loaded.each(&drawn, |model, state| model.pseudo_count(state), &mut go)?;
        loaded.update(&drawn)?;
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
    drop([sequences, sequences, distributions, images][choices.below(4)](&mut choices));
});
