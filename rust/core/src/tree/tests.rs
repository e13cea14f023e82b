use std::collections::HashMap;

use super::*;
use crate::support::saving::{Reader, Writer};

/// The uncompressed tree: each context prefix has its counts and its weight.
struct Plain {
    settings: Settings,
    split: f64,
    switches: bool,
    nodes: HashMap<Vec<u32>, (Vec<f64>, [f64; 2])>,
}

impl Plain {
    fn learn(&mut self, context: &[u32], symbol: u32, time: u64) -> f64 {
        let Settings { alphabet, alpha, discount, .. } = self.settings;
        let rate = if self.switches { 1.0 / (time as f64 + 3.0) } else { 0.0 };
        let mut mixed = None;
        for depth in (0..=context.len()).rev() {
            let fresh = (vec![0.0; alphabet as usize], [1.0 - self.split, self.split]);
            let (counts, weights) = self.nodes.entry(context[..depth].to_vec()).or_insert(fresh);
            let total = counts.iter().sum::<f64>() + alpha * f64::from(alphabet);
            let own = (counts[symbol as usize] + alpha) / total;
            counts.iter_mut().for_each(|count| *count *= 1.0 - discount);
            counts[symbol as usize] += 1.0;
            let parts = [weights[0] * own, weights[1] * mixed.unwrap_or(own)];
            *weights = parts.map(|part| rate + (1.0 - 2.0 * rate) * part / (parts[0] + parts[1]));
            mixed = Some(parts[0] + parts[1]);
        }
        mixed.unwrap()
    }
}

fn pack(context: &[u32], width: u32) -> Vec<u64> {
    let mut words = vec![0; context.len() * width as usize / 64 + 1];
    for at in 0..context.len() * width as usize {
        let bit = context[at / width as usize] >> (at % width as usize) & 1;
        words[at / 64] |= u64::from(bit) << (at % 64);
    }
    words
}

/// Contexts that share long stretches, each with a symbol that depends on it.
fn samples(rng: &mut fastrand::Rng, alphabet: u32, depth: usize) -> Vec<(Vec<u32>, u32)> {
    let mut contexts = vec![vec![0; depth]];
    for _ in 0..25 * depth.min(1) {
        let mut context = contexts[rng.usize(..contexts.len())].clone();
        context[rng.usize(..depth)] = rng.u32(..alphabet);
        contexts.push(context);
    }
    let draw = |_| {
        let which = rng.usize(..contexts.len());
        let symbol = if rng.bool() { which as u32 % alphabet } else { rng.u32(..alphabet) };
        (contexts[which].clone(), symbol)
    };
    (0..150).map(draw).collect()
}

fn saved<T: Tally, R: Rule>(tree: &Tree<T, R>) -> Vec<u8> {
    let mut out = Writer::default();
    tree.save(&mut out, &mut || Ok(())).unwrap();
    out.finish().unwrap()
}

fn settings(alphabet: u32, discount: f64) -> Settings {
    let width = (alphabet - 1).ilog2() + 1;
    Settings { alphabet, width, alpha: 0.3, discount, max_bytes: usize::MAX }
}

fn check_against_plain<T: Tally, R: Rule>(alphabet: u32, rule: R) {
    let mut rng = fastrand::Rng::with_seed(alphabet.into());
    for (depth, discount) in [(0, 0.0), (1, 0.1), (5, 0.0), (32, 0.0), (64, 0.1), (150, 0.0)] {
        let settings = settings(alphabet, discount);
        let len = depth * settings.width;
        let mut tree = Tree::<T, R>::new(settings, rule.clone()).unwrap();
        let split = if R::MIXES { 0.7 } else { 1.0 };
        let mut plain = Plain { settings, split, switches: R::SPILLS, nodes: HashMap::new() };
        let (trail, mut all) = (&mut Trail::default(), vec![0.0; alphabet as usize]);
        for (time, (symbols, symbol)) in (0..).zip(samples(&mut rng, alphabet, depth as usize)) {
            let words = pack(&symbols, settings.width);
            let context = Context::long(&words, len);
            tree.rule.set_time(time);
            let before = saved(&tree);
            tree.begin();
            tree.learn(trail, 2, context, 0).unwrap();
            tree.undo();
            assert_eq!(saved(&tree), before);
            if time % 40 == 0 {
                tree = Tree::new(settings, tree.rule.clone()).unwrap();
                let input = &mut Reader::new(&before).unwrap();
                tree.load(input, |_| Some(len), &mut || Ok(())).unwrap();
                assert_eq!(saved(&tree), before);
            }
            tree.distribution(trail, 2, context, &mut all);
            let predicted = T::lane(&tree.predict(trail, 2, context, symbol), symbol);
            assert_eq!(tree.learn(trail, 2, context, symbol).unwrap(), predicted);
            assert!((predicted / plain.learn(&symbols, symbol, time) - 1.0).abs() < 1e-11);
            assert!((all[symbol as usize] / predicted - 1.0).abs() < 1e-12);
            assert!((all.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        }
    }
}

fn check_each_tally(rule: impl Rule) {
    check_against_plain::<Binary, _>(2, rule.clone());
    check_against_plain::<Dense<4>, _>(3, rule.clone());
    check_against_plain::<Sparse, _>(21, rule);
}

#[test]
fn weighting_matches_the_plain_tree() {
    check_each_tally(Weighting::new(0.7, 150).unwrap());
}

#[test]
fn switching_matches_the_plain_tree() {
    check_each_tally(Switching::new(0.7).unwrap());
}

#[test]
fn deepest_matches_the_plain_tree() {
    check_each_tally(Deepest);
}

#[test]
fn counting_first_matches_single_steps() {
    let mut rng = fastrand::Rng::with_seed(5);
    let new =
        || Tree::<Sparse, _>::new(settings(6, 0.0), Weighting::new(0.5, 30).unwrap()).unwrap();
    let (mut stepped, mut repeated, mut counted) = (new(), new(), new());
    let (trail, mut by_steps, mut by_repeats) = (&mut Trail::default(), 0.0, 0.0);
    for (symbols, symbol) in samples(&mut rng, 6, 30) {
        let (words, count) = (pack(&symbols, 3), rng.u32(1..60));
        let context = Context::long(&words, 90);
        for _ in 0..count {
            by_steps += stepped.learn(trail, 0, context, symbol).unwrap().log2();
        }
        by_repeats += repeated.learn_repeated(trail, 0, context, symbol, count.into()).unwrap();
        counted.add(trail, 0, context, symbol, count.into()).unwrap();
    }
    let block = counted.reweigh(0, &mut || Ok(())).unwrap();
    assert!((block - by_steps).abs() < 1e-8 && (block - by_repeats).abs() < 1e-8);
    assert_eq!(stepped.reweigh(0, &mut || Ok(())).unwrap(), block);
    assert_eq!(saved(&stepped), saved(&counted));
}

#[test]
fn a_full_tree_refuses_and_stays_intact() {
    let mut tree =
        Tree::<Binary, _>::new(Settings::binary(2000), Switching::new(0.5).unwrap()).unwrap();
    let (mut rng, trail) = (fastrand::Rng::with_seed(6), &mut Trail::default());
    let refused = (0..100).any(|_| {
        let before = saved(&tree);
        let result = tree.learn(trail, 0, Context::short(rng.u64(..), 40), 1);
        assert!(tree.nbytes() <= 2000 && (result.is_ok() || saved(&tree) == before));
        matches!(result, Err(Error::Memory(_)))
    });
    assert!(refused);
}
