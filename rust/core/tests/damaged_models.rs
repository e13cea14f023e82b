//! What the Python tests cannot reach: unchecked arguments, and damage behind a valid checksum.

use contextree::distributions::*;
use contextree::rl::*;
use contextree::{Load, ModelState, Poll, Result, TryClone, no_poll};
use xxhash_rust::xxh3::xxh3_64;

const LARGEST: [u64; 3] = [2, 1, 4];

fn densities() -> Vec<Box<dyn Density>> {
    let space = || Space::new(&LARGEST).unwrap();
    let network = || Network::new(3, vec![(2, vec![]), (0, vec![2]), (1, vec![0, 2])]).unwrap();
    vec![
        Box::new(BinarizedCtw::new(space(), vec![network(), network()], 1 << 20).unwrap()),
        Box::new(Frequency::new(space(), Some(network()), 1 << 20).unwrap()),
        Box::new(Frequency::new(space(), None, 1 << 20).unwrap()),
        field_density(space(), vec![network()], 1 << 20).unwrap(),
        Box::new(
            Forgetting::new(Box::new(Frequency::new(space(), None, 1 << 20).unwrap()), 50.0, true)
                .unwrap(),
        ),
    ]
}

fn drive(agent: &mut CompressAndControl, poll: Poll<'_>) -> Result<()> {
    let states = agent.space().pack(&[0, 1, 4, 2, 0, 3, 1, 1, 1])?;
    let step =
        |action| Step { action, reward: 1.0, terminated: false, truncated: false, stream: 0 };
    agent.update(&states, &[0, 1, 0].map(step), None, poll)?;
    agent.act(&states, 0.1, &[0.5; 3], None, poll).map(drop)
}

/// Changes each saved byte in turn, and mends the checksum. `try_out` may fail, but not panic.
fn mutate<M: ModelState + Load>(model: &M, try_out: impl Fn(M, Poll<'_>) -> Result<()>) {
    let saved = model.save().unwrap();
    try_out(M::load(&saved).unwrap(), &mut no_poll).unwrap();
    let (body, mut refused) = (&saved[..saved.len() - 8], 0);
    for at in 1..body.len() {
        for flip in [1, 2, 7, 0x40, 0x80, 0xff] {
            let mut forged = body.to_vec();
            forged[at] ^= flip;
            forged.extend(xxh3_64(&forged).to_le_bytes());
            let result = M::load(&forged).and_then(|model| try_out(model, &mut no_poll));
            refused += usize::from(result.is_err());
        }
    }
    assert!(refused > 0);
}

#[test]
fn no_saved_density_causes_a_panic() {
    for mut density in densities() {
        let states = density.space().pack(&[0, 1, 4, 2, 0, 3, 1, 1, 1]).unwrap();
        density.update_with(&states, Some(&[1.0, 300.5, 2.0]), &mut no_poll).unwrap();
        mutate(&density, |mut loaded, poll| {
            let drawn = loaded.sample(5, 0, poll)?;
            loaded.each(&drawn, |model, state| model.pseudo_count(state), poll)?;
            loaded.marginal(&[1, 0], poll)?;
            loaded.merge(&*loaded.try_clone()?, poll)?;
            loaded.update_with(&drawn, None, poll).map(drop)
        });
    }
}

#[test]
fn no_saved_agent_causes_a_panic() {
    for density in densities() {
        let mut agent = CompressAndControl::new(density, 2, 2).unwrap();
        drive(&mut agent, &mut no_poll).unwrap();
        mutate(&agent, |mut loaded, poll| drive(&mut loaded, poll));
    }
}

#[test]
fn no_saved_conditional_model_causes_a_panic() {
    for inputs in [2, 12] {
        let space = Space::new(&vec![1; inputs]).unwrap();
        let mut model = ConditionalCtw::new(space.clone(), 3, 1 << 20).unwrap();
        let rows = space.pack(&[vec![0; inputs], vec![1; inputs]].concat()).unwrap();
        model.update_with(&rows, &[0, 2], Some(&[20.0, 30.5]), &mut no_poll).unwrap();
        mutate(&model, |mut loaded, poll| {
            let rows = loaded.space().adopt(vec![0, 1])?;
            loaded.prob(&rows, &[0, 1], poll)?;
            loaded.relevance(poll)?;
            loaded.merge(&loaded.try_clone()?, poll)?;
            loaded.update(&rows, &[1, 1]).map(drop)
        });
    }
}

#[test]
fn no_saved_transition_model_causes_a_panic() {
    let mut model = TransitionModel::new(Space::new(&LARGEST).unwrap(), 2, 1 << 20).unwrap();
    let states = &model.space().pack(&[0, 1, 4, 2, 0, 3]).unwrap();
    let (actions, rewards, endings) =
        (&[0, 1], &[0.5, 2.0], &[Ending::Continued, Ending::Terminated]);
    let steps =
        Transitions { states, actions, rewards, next_states: states, endings, weights: None };
    model.update(steps, &mut no_poll).unwrap();
    model.update_starts(states, None).unwrap();
    mutate(&model, |mut loaded, poll| {
        loaded.graph(1 << 20, poll)?;
        loaded.draw(&loaded.space().adopt(vec![0])?, &[0], true, 0, poll).map(drop)
    });
}

#[test]
fn no_saved_image_density_causes_a_panic() {
    let pixels = [0, 1, 2, 3, 3, 3, 0, 1, 0, 1, 1, 2];
    for levels in [4, 20] {
        let mut model = image_density(2, 2, levels, 1 << 20).unwrap();
        model.update(&pixels, &mut no_poll).unwrap();
        mutate(&model, |mut loaded, poll| loaded.update(&pixels, poll).map(drop));
    }
}

#[test]
fn bad_networks_and_states_are_refused() {
    for second in [(0, vec![]), (1, vec![1]), (1, vec![0, 0]), (1, vec![2]), (2, vec![])] {
        assert!(Network::new(2, vec![(0, vec![]), second]).is_err());
    }
    assert!(Network::new(2, vec![(0, vec![1]), (1, vec![])]).is_err());
    let space = Space::new(&LARGEST).unwrap();
    assert!(space.pack(&[3, 0, 0]).is_err() && space.pack(&[0, 0]).is_err());
    assert!(space.adopt(vec![0b10_1100]).is_ok());
    assert!(space.adopt(vec![0b10_1101]).is_err() && space.adopt(vec![1 << 6]).is_err());
}
