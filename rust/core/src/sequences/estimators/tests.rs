//! The context tree estimator, with contexts from somewhere other than its own past.

use std::sync::Arc;

use super::context_tree::ContextTreeEstimator;
use crate::Result;
use crate::sequences::coding::stream::{decode, encode};
use crate::sequences::model::SequenceModel;
use crate::sequences::symbols::SymbolVec;
use crate::support::model::ModelState;
use crate::support::odds::log2_sum;
use crate::support::saving::{StateReader, StateWriter};
use crate::tree::{ContextBits, ContextSource, Dense, Dirichlet, Tree, TreeSettings, Weighting};

/// A context of some bits of a second series, and then the latest symbol.
#[derive(Debug, Clone)]
struct SideInformation {
    side: Arc<[u64]>,
    side_bits: u32,
    time: usize,
    latest: u32,
}

impl ContextSource for SideInformation {
    fn context(&self) -> ContextBits<'static> {
        let side = self.side[self.time % self.side.len()];
        ContextBits::short(side | u64::from(self.latest) << self.side_bits, self.side_bits + 2)
    }

    fn push(&mut self, symbol: u32) {
        (self.time, self.latest) = (self.time + 1, symbol);
    }

    fn with_width(&self, _: u32, _: u64) -> Self {
        self.clone()
    }

    fn save(&self, out: &mut StateWriter) {
        out.integer(self.time as u64);
        out.integer(self.latest);
    }

    fn load(&mut self, input: &mut StateReader<'_>) -> Result<()> {
        (self.time, self.latest) = (input.integer(1 << 32)? as usize, input.integer(3)? as u32);
        Ok(())
    }
}

/// log₂ Pw of contexts and their symbols, straight from the recursion.
fn log2_pw(data: &[(u64, u32)], depth: u32) -> f64 {
    let (mut counts, mut pe) = ([0.5f64; 4], 0.0);
    for &(_, symbol) in data {
        pe += (counts[symbol as usize] / counts.iter().sum::<f64>()).log2();
        counts[symbol as usize] += 1.0;
    }
    if depth == 0 || data.is_empty() {
        return pe;
    }
    let child = |bit| {
        let under = data.iter().filter(|(context, _)| context & 1 == bit);
        let under = Vec::from_iter(under.map(|&(context, symbol)| (context >> 1, symbol)));
        log2_pw(&under, depth - 1)
    };
    log2_sum(pe, child(0) + child(1)) - 1.0
}

/// Few bits take the index of leaves and bulk counting; many take the descents side by side.
#[test]
fn side_information_gives_what_the_recursion_does_by_every_way_of_learning() {
    let mut rng = fastrand::Rng::with_seed(1);
    for side_bits in [3, 30] {
        let side: Arc<[u64]> = (0..3000).map(|_| rng.u64(..1 << side_bits)).collect();
        let noisy = |side: &u64| if rng.u8(..10) > 0 { *side as u32 % 4 } else { rng.u32(..4) };
        let symbols: Vec<u32> = side.iter().map(noisy).collect();
        let latest = [0].iter().chain(&symbols).map(|&latest| u64::from(latest) << side_bits);
        let contexts = side.iter().zip(latest).map(|(side, latest)| side | latest);
        let data = Vec::from_iter(contexts.zip(symbols.iter().copied()));
        let expected = -log2_pw(&data, side_bits + 2);
        assert!(expected < symbols.len() as f64);

        let new = || {
            let settings = TreeSettings { alphabet: 4, ..TreeSettings::binary(usize::MAX) };
            let (rule, kt) = (Weighting::new(0.5, 32).unwrap(), Dirichlet::new(0.5, 4).unwrap());
            let tree = Tree::<Dense<4>, _>::new(settings, rule, kt).unwrap();
            let source = SideInformation { side: side.clone(), side_bits, time: 0, latest: 0 };
            let estimator = Box::new(ContextTreeEstimator::new(tree, source));
            SequenceModel::wrap(estimator, 4, usize::MAX, StateWriter::default()).unwrap()
        };
        let (mut stepped, mut restored) = (new(), new());
        let (first, rest) = symbols.split_at(1000);
        let opening: f64 = first.iter().map(|&symbol| stepped.update_one(symbol).unwrap()).sum();
        restored.restore(&stepped.save().unwrap()).unwrap();
        for bits in [
            new().update(&symbols).unwrap(),
            new().surprisal(&symbols).unwrap().iter().sum(),
            opening + stepped.code_length(rest).unwrap(),
            opening + stepped.update(rest).unwrap(),
            opening + restored.update(rest).unwrap(),
        ] {
            assert!((bits - expected).abs() < 1e-6, "{bits} is not {expected}");
        }
        let coded = encode(&mut new(), &symbols).unwrap();
        let narrow = symbols.iter().map(|&symbol| symbol as u8).collect();
        assert_eq!(decode(&mut new(), &coded).unwrap(), SymbolVec::Narrow(narrow));
    }
}
