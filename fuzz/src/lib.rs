//! What the fuzz targets share: reading choices from the input, and forging valid checksums.

use std::sync::LazyLock;

use contextree::Result;
use contextree::compression::{CheckBits, Dictionary, Trainer};
pub use contextree::no_poll as go;
use contextree::sequences::{ChangePrior, Recipe, SequenceModel, TreeRecipe};
use xxhash_rust::xxh3::xxh3_64;

pub const LEVELS: [u8; 4] = [1, 3, 5, 9];
/// The memory cap of every estimator.
pub const CAP: usize = 1 << 24;

/// The fuzzer's bytes as a series of choices. Once they run out, every choice is zero.
pub struct Choices<'a>(pub &'a [u8]);

impl<'a> Choices<'a> {
    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        let high = if bound > 256 { self.byte() } else { 0 };
        usize::from(u16::from_be_bytes([high, self.byte()])) % bound
    }

    pub fn bytes(&mut self, longest: usize) -> &'a [u8] {
        let length = self.below(longest + 1).min(self.0.len());
        self.0.split_off(..length).unwrap_or_default()
    }

    /// Some bytes, perhaps repeated, or noise, so that short inputs reach what long data does.
    pub fn content(&mut self) -> Vec<u8> {
        let (kind, piece) = (self.below(8), self.bytes(255));
        match kind {
            0 => piece.iter().cycle().take(self.below(40_000)).copied().collect(),
            1 => (0..64 + piece.len() as u64)
                .flat_map(|n| xxh3_64(&n.to_le_bytes()).to_le_bytes())
                .collect(),
            _ => piece.to_vec(),
        }
    }

    /// Replaces a few ranges of `data` with chosen bytes.
    pub fn damage(&mut self, data: &mut Vec<u8>) {
        for _ in 0..self.below(4) {
            let start = self.below(data.len() + 1);
            let end = data.len().min(start + self.below(10));
            data.splice(start..end, self.bytes(10).iter().copied());
        }
    }

    /// Damages data that ends with a 64-bit checksum, and mends the checksum.
    pub fn forge(&mut self, saved: &[u8]) -> Vec<u8> {
        let mut body = saved[..saved.len() - 8].to_vec();
        self.damage(&mut body);
        body.extend(xxh3_64(&body).to_le_bytes());
        body
    }

    /// Any sequence estimator, with a small alphabet.
    pub fn sequence_model(&mut self) -> Result<SequenceModel> {
        let (alphabet, depth) = (2 + self.below(5) as u32, [0, 1, 3, 30, 70][self.below(5)]);
        let tree =
            TreeRecipe { depth, alpha: 0.5, split: 0.5, discount: 0.1 * self.below(2) as f64 };
        let recipes = [
            Recipe::Markov { order: depth },
            Recipe::Weighting(tree),
            Recipe::Switching(tree),
            Recipe::Decomposed(tree),
            Recipe::Hierarchical { depth: depth.min(3), split: 0.5 },
            Recipe::Piecewise { prior: ChangePrior::ShamirMerhav { epsilon: 0.1 }, max_starts: 4 },
        ];
        let model = SequenceModel::new(recipes[self.below(recipes.len())], alphabet, CAP)?;
        if self.below(4) == 0 {
            SequenceModel::partitioned_with(&model, None, CAP, &mut go)
        } else {
            Ok(model)
        }
    }

    /// Settings with a valid checksum and a small memory, and their dictionary.
    pub fn settings(&mut self) -> (Vec<u8>, Option<&'static Dictionary>) {
        let (choice, check) = (self.below(4), self.below(3));
        let dictionary = (self.below(2) == 1).then(|| &DICTIONARIES[choice]);
        let is_latest = dictionary.is_some() || self.below(2) == 1;
        let memory_log = if is_latest { 16 } else { 18 } + self.below(3);
        let packed = (usize::from(dictionary.is_some()) << 7 | check << 5 | memory_log) as u8;
        let mut bytes = match is_latest {
            true => vec![2, [5, 6, 6, 7][choice], packed, 0],
            false => vec![1, choice as u8 + 1, packed],
        };
        bytes.extend(dictionary.iter().flat_map(|dictionary| dictionary.id().to_le_bytes()));
        bytes.extend((xxh3_64(&bytes) as u16).to_le_bytes());
        (bytes, dictionary)
    }
}

/// One for each of the levels, with no check on its records.
pub static DICTIONARIES: LazyLock<[Dictionary; 4]> = LazyLock::new(|| {
    let samples: Vec<_> = (0..20).map(|n| format!("GET /item/{} 200 OK", n * n)).collect();
    LEVELS.map(|level| {
        let mut trainer = Trainer::new(level, CheckBits::None, u64::MAX).unwrap();
        samples.iter().for_each(|sample| trainer.add(sample.as_bytes()).unwrap());
        trainer.finish(&mut go).unwrap()
    })
});
