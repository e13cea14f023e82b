//! Which inputs matter: Bayes factors between the mixtures with and without each.

use super::lattice::{Lattice, ones};
use crate::Result;
use crate::support::memory::try_filled;
use crate::support::polling::Pacer;

impl Lattice {
    /// log₂ Pw of the mixture over the trees on the inputs in `allowed` alone.
    fn log2_block_within(&self, allowed: usize, pacer: &mut Pacer<'_>) -> Result<f64> {
        let (mut splits, mut log2_pw) = (try_filled(0.0, self.links.len())?, 0.0);
        for node in (0..self.nodes.len()).rev() {
            let fixed = usize::from(self.nodes[node].fixed);
            if fixed & !allowed == 0 {
                pacer.add(64)?;
                log2_pw = self.mix(node as u32, allowed ^ fixed, &splits[node * self.inputs..]);
                for input in ones(fixed) {
                    let parent = self.links_of(node as u32)[input] as usize;
                    splits[parent * self.inputs + input] += log2_pw;
                }
            }
        }
        Ok(log2_pw)
    }

    /// For each input, the posterior probability that the trees may use it, given the others that
    /// they need. Of `candidates` inputs, each number is as likely to matter as any other.
    pub fn relevance(&self, candidates: usize, pacer: &mut Pacer<'_>) -> Result<Vec<f64>> {
        let (mut needed, mut best) = (self.all_inputs(), self.log2_block());
        for input in (0..self.inputs).rev() {
            let without = self.log2_block_within(needed ^ 1 << input, pacer)?;
            if without >= best {
                (needed, best) = (needed ^ 1 << input, without);
            }
        }
        let posterior = |input: usize| {
            let (flipped, others) = (needed ^ 1 << input, (needed & !(1 << input)).count_ones());
            let gap = self.log2_block_within(flipped, pacer)? - best;
            let prior = f64::from(others + 1) / (candidates as f64 - f64::from(others));
            Ok(1.0 / (1.0 + (if flipped < needed { gap } else { -gap }).exp2() / prior))
        };
        (0..self.inputs).map(posterior).collect()
    }
}
