use std::collections::HashMap;

use super::trie::{Tree, TreeSettings};
use crate::Error;
use crate::support::polling::no_poll;
use crate::support::saving::{StateReader, StateWriter};
use crate::support::undo::Undo;
use crate::tree::{
    Binary, ContextBits, Counts, Deepest, Dense, Dirichlet, Lane, NodeEstimator, Rule, Sparse,
    Switching, TreePath, Weighting,
};

/// A node's Pe of a symbol, given the node's counts and its parent's Pe.
type Formula = fn(&[f64], usize, f64) -> f64;

const ALPHA: f64 = 0.3;

fn add_alpha(counts: &[f64], symbol: usize, _: f64) -> f64 {
    (counts[symbol] + ALPHA) / (counts.iter().sum::<f64>() + ALPHA * counts.len() as f64)
}

/// The uncompressed tree: each context prefix has its counts and its weight.
struct Plain {
    settings: TreeSettings,
    formula: Formula,
    split: f64,
    switches: bool,
    nodes: HashMap<Vec<u32>, (Vec<f64>, [f64; 2])>,
}

impl Plain {
    fn learn(&mut self, context: &[u32], symbol: u32, time: u64) -> f64 {
        let TreeSettings { alphabet, discount, .. } = self.settings;
        let rate = if self.switches { 1.0 / (time as f64 + 3.0) } else { 0.0 };
        let (mut estimates, mut parent) = (Vec::new(), (Vec::new(), 1.0 / f64::from(alphabet)));
        for depth in 0..=context.len() {
            let fresh = (vec![0.0; alphabet as usize], [1.0 - self.split, self.split]);
            let (counts, _) = self.nodes.entry(context[..depth].to_vec()).or_insert(fresh);
            // A level that has seen just what its parent has shares the parent's estimate.
            if *counts != parent.0 {
                parent = (counts.clone(), (self.formula)(counts, symbol as usize, parent.1));
            }
            estimates.push(parent.1);
        }
        let mut pw = None;
        for (depth, pe) in estimates.into_iter().enumerate().rev() {
            let (counts, weights) = self.nodes.get_mut(&context[..depth]).unwrap();
            counts.iter_mut().for_each(|count| *count *= 1.0 - discount);
            counts[symbol as usize] += 1.0;
            let parts = [weights[0] * pe, weights[1] * pw.unwrap_or(pe)];
            *weights = parts.map(|part| rate + (1.0 - 2.0 * rate) * part / (parts[0] + parts[1]));
            pw = Some(parts[0] + parts[1]);
        }
        pw.unwrap()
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

fn saved(tree: &Tree<impl Counts, impl Rule, impl NodeEstimator>) -> Vec<u8> {
    let mut out = StateWriter::default();
    tree.save(&mut out, &mut no_poll).unwrap();
    out.finish().unwrap()
}

fn settings(alphabet: u32, discount: f64) -> TreeSettings {
    let width = (alphabet - 1).ilog2() + 1;
    TreeSettings { alphabet, width, discount, max_bytes: usize::MAX }
}

fn check_against_plain<T: Counts, R: Rule>(
    alphabet: u32,
    rule: R,
    estimator: impl NodeEstimator,
    formula: Formula,
    discount: f64,
) {
    let mut rng = fastrand::Rng::with_seed(alphabet.into());
    for (depth, discount) in
        [(0, 0.0), (1, discount), (5, 0.0), (32, 0.0), (64, discount), (150, 0.0)]
    {
        let settings = settings(alphabet, discount);
        let len = depth * settings.width;
        let mut tree = Tree::<T, R, _>::new(settings, rule.clone(), estimator).unwrap();
        let split = if R::MIXES { 0.7 } else { 1.0 };
        let mut plain = Plain {
            settings,
            formula,
            split,
            switches: R::WEIGHT_PER_LEVEL,
            nodes: HashMap::new(),
        };
        let (path, mut all) = (&mut TreePath::default(), vec![0.0; alphabet as usize]);
        for (time, (symbols, symbol)) in (0..).zip(samples(&mut rng, alphabet, depth as usize)) {
            let words = pack(&symbols, settings.width);
            let context = ContextBits::long(&words, len);
            tree.rule.set_time(time);
            let before = saved(&tree);
            tree.begin();
            tree.learn(path, 2, context, 0).unwrap();
            tree.undo();
            assert_eq!(saved(&tree), before);
            if time % 40 == 0 {
                tree = Tree::new(settings, tree.rule.clone(), estimator).unwrap();
                let input = &mut StateReader::new(&before).unwrap();
                tree.load(input, |_| Some(len), &mut no_poll).unwrap();
                assert_eq!(saved(&tree), before);
            }
            tree.distribution(path, 2, context, &mut all);
            let predicted = T::pick(&tree.predict(path, 2, context, symbol), symbol);
            assert_eq!(tree.learn(path, 2, context, symbol).unwrap(), predicted);
            assert!((predicted / plain.learn(&symbols, symbol, time) - 1.0).abs() < 1e-11);
            assert!((all[symbol as usize] / predicted - 1.0).abs() < 1e-12);
            assert!((all.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        }
    }
}

fn dirichlet(alphabet: u32) -> Dirichlet {
    Dirichlet::new(ALPHA, alphabet).unwrap()
}

fn check_each_kind_of_counts(rule: impl Rule) {
    check_against_plain::<Binary, _>(2, rule.clone(), dirichlet(2), add_alpha, 0.1);
    check_against_plain::<Dense<4>, _>(3, rule.clone(), dirichlet(3), add_alpha, 0.1);
    check_against_plain::<Sparse, _>(21, rule, dirichlet(21), add_alpha, 0.1);
}

#[test]
fn weighting_matches_the_plain_tree() {
    check_each_kind_of_counts(Weighting::new(0.7, 150).unwrap());
}

#[test]
fn switching_matches_the_plain_tree() {
    check_each_kind_of_counts(Switching::new(0.7).unwrap());
}

#[test]
fn deepest_matches_the_plain_tree() {
    check_each_kind_of_counts(Deepest);
}

/// Takes a half from each count, and shares that out among 21 symbols, with one count more.
#[derive(Debug, Clone, Copy)]
struct Discounting;

impl NodeEstimator for Discounting {
    fn pseudo_count(self, counts: &impl Counts) -> f64 {
        (1.0 + counts.entries() as f64 / 2.0) / 21.0
    }

    fn denominator(self, counts: &impl Counts) -> f64 {
        counts.total() + 1.0
    }

    fn effective_count(self, count: f64) -> f64 {
        (count - 0.5).max(0.0)
    }
}

fn discounted(counts: &[f64], symbol: usize, base: f64) -> f64 {
    let distinct = counts.iter().filter(|&&count| count > 0.0).count() as f64;
    let numerator = (counts[symbol] - 0.5).max(0.0) + (1.0 + distinct / 2.0) * base;
    numerator / (counts.iter().sum::<f64>() + 1.0)
}

#[test]
fn another_node_estimator_matches_the_plain_tree() {
    let evenly: Formula = |counts, symbol, _| discounted(counts, symbol, 1.0 / 21.0);
    let rule = Weighting::new(0.7, 150).unwrap();
    check_against_plain::<Sparse, _>(21, rule, Discounting, evenly, 0.0);
}

#[test]
fn counting_first_matches_single_steps() {
    let mut rng = fastrand::Rng::with_seed(5);
    let new = || {
        Tree::<Sparse, _>::new(settings(6, 0.0), Weighting::new(0.5, 30).unwrap(), dirichlet(6))
            .unwrap()
    };
    let (mut stepped, mut repeated, mut counted) = (new(), new(), new());
    let (path, mut by_steps, mut by_repeats) = (&mut TreePath::default(), 0.0, 0.0);
    for (symbols, symbol) in samples(&mut rng, 6, 30) {
        let (words, count) = (pack(&symbols, 3), rng.u32(1..60));
        let context = ContextBits::long(&words, 90);
        for _ in 0..count {
            by_steps += stepped.learn(path, 0, context, symbol).unwrap().log2();
        }
        by_repeats += repeated.learn_repeated(path, 0, context, symbol, count.into()).unwrap();
        counted.add(path, 0, context, symbol, count.into()).unwrap();
    }
    let block = counted.reweigh(0, &mut super::Weighing::new(99), &mut no_poll).unwrap();
    assert!((block - by_steps).abs() < 1e-8 && (block - by_repeats).abs() < 1e-8);
    assert_eq!(stepped.reweigh(0, &mut super::Weighing::new(99), &mut no_poll).unwrap(), block);
    assert_eq!(saved(&stepped), saved(&counted));
}

#[test]
fn learning_abreast_gives_the_bits_of_single_steps() {
    let new = || {
        let rule = Weighting::new(0.5, 64).unwrap();
        Tree::<Binary, _>::new(settings(2, 0.0), rule, Dirichlet::BINARY_KT).unwrap()
    };
    let (mut stepped, mut abreast) = (new(), new());
    let (mut rng, path) = (fastrand::Rng::with_seed(7), &mut TreePath::default());
    for turn in 0..3000 {
        let (mut lanes, mut expected) = (Vec::new(), Vec::new());
        for (root, len) in [0, 1, 3, 9, 64].into_iter().enumerate().skip(turn % 3) {
            let context =
                ContextBits::short(rng.u64(..16).wrapping_mul(0x9e37_79b9_7f4a_7c15), len);
            let symbol = context.nearest() as u32 & 1 ^ u32::from(rng.u8(..) < 9);
            lanes.push(Lane::new(root, context, symbol));
            expected.push(stepped.learn(path, root, context, symbol).unwrap());
        }
        abreast.begin();
        abreast.learn_abreast(path, &mut lanes).unwrap();
        abreast.undo();
        abreast.learn_abreast(path, &mut lanes).unwrap();
        assert_eq!(Vec::from_iter(lanes.iter().map(|lane| lane.observed)), expected);
    }
    assert_eq!(saved(&abreast), saved(&stepped));
}

#[test]
fn a_full_tree_refuses_and_stays_intact() {
    let mut tree = Tree::<Binary, _>::new(
        TreeSettings::binary(2000),
        Switching::new(0.5).unwrap(),
        Dirichlet::BINARY_KT,
    )
    .unwrap();
    let (mut rng, path) = (fastrand::Rng::with_seed(6), &mut TreePath::default());
    let refused = (0..100).any(|_| {
        let before = saved(&tree);
        let result = tree.learn(path, 0, ContextBits::short(rng.u64(..), 40), 1);
        assert!(tree.nbytes() <= 2000 && (result.is_ok() || saved(&tree) == before));
        matches!(result, Err(Error::Memory(_)))
    });
    assert!(refused);
}
