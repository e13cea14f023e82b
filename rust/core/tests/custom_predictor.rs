//! A caller's own estimator, through the public interface.

use contextree::sequences::{Predictor, SequenceModel, SymbolVec, decode, encode};
use contextree::{Error, ModelState};

/// The KT estimator for three symbols.
#[derive(Clone)]
struct Kt([f64; 3]);

impl Predictor for Kt {
    fn predict(&self, out: &mut [f64]) {
        out.copy_from_slice(&self.0.map(|count| count / self.0.iter().sum::<f64>()));
    }

    fn learn(&mut self, symbol: u32) {
        self.0[symbol as usize] += 1.0;
    }
}

#[derive(Clone)]
struct Fixed([f64; 2]);

impl Predictor for Fixed {
    fn predict(&self, out: &mut [f64]) {
        out.copy_from_slice(&self.0);
    }

    fn learn(&mut self, _: u32) {}
}

fn kt(name: &str) -> SequenceModel {
    SequenceModel::custom(name, 3, Kt([0.5; 3])).unwrap()
}

fn symbols() -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..500).map(|at| rng.u8(..2) + u8::from(at > 200)).collect()
}

#[test]
fn it_costs_what_the_built_in_estimator_does_alone_and_in_a_partition_tree() {
    let (own, built_in) = (kt("kt"), SequenceModel::ctw(0, 3).unwrap());
    let partitioned = [&own, &built_in].map(|base| SequenceModel::partitioned(base).unwrap());
    for [mut own, mut built_in] in [[own, built_in], partitioned] {
        let expected = built_in.update(&symbols()).unwrap();
        assert!((own.code_length(&symbols()).unwrap() - expected).abs() < 1e-9);
        assert!((own.update(&symbols()).unwrap() - expected).abs() < 1e-9);
    }
}

#[test]
fn its_data_opens_under_its_own_name_only() {
    let coded = encode(&mut kt("kt"), &symbols()).unwrap();
    assert_eq!(decode(&mut kt("kt"), &coded), Ok(SymbolVec::Narrow(symbols())));
    assert!(matches!(decode(&mut kt("other"), &coded), Err(Error::Data(_))));
}

#[test]
fn what_is_not_a_distribution_is_refused() {
    for (probabilities, cause) in [
        ([0.5, 0.6], "sum to 1.1"),
        ([f64::NAN, 1.0], "not a number"),
        ([-0.5, 1.5], "negative"),
        ([1.0, 0.0], "gave 1 a probability below"),
    ] {
        let mut model = SequenceModel::custom("fixed", 2, Fixed(probabilities)).unwrap();
        assert!(encode(&mut model, &[0u8, 1]).unwrap_err().to_string().contains(cause));
        assert!(model.update(&[0u8, 1]).unwrap_err().to_string().contains(cause));
        assert_eq!(model.count(), 0);
    }
}
