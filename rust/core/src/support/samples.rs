//! Generated inputs for tests.

use fastrand::Rng;

pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Made-up words, each followed mostly by one of a few others.
pub fn prose(seed: u64, length: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let words: Vec<Vec<u8>> =
        (0..500).map(|_| (0..rng.u32(2..9)).map(|_| rng.u8(b'a'..=b'z')).collect()).collect();
    let (mut text, mut word) = (Vec::new(), 0);
    while text.len() < length {
        word = if rng.bool() { (word * 7 + rng.usize(..3)) % 500 } else { rng.usize(..40) };
        text.extend(&words[word]);
        text.push(if rng.u32(..12) == 0 { b'\n' } else { b' ' });
    }
    text.truncate(length);
    text
}

/// Pieces of prose, noise, runs, numbers and earlier pieces.
pub fn mixed(seed: u64, length: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let mut bytes = Vec::new();
    while bytes.len() < length {
        let size = rng.usize(1..6000);
        match rng.u32(..5) {
            0 => bytes.extend(prose(rng.u64(..3), size)),
            1 => bytes.extend(noise(rng.u64(..), size)),
            2 => bytes.resize(bytes.len() + size, [0, 255, 0xe8][rng.usize(..3)]),
            3 => bytes.extend((0..size as u32 / 4).flat_map(|n| (n * n).to_le_bytes())),
            _ => {
                let start = rng.usize(..=bytes.len());
                bytes.extend_from_within(start..bytes.len().min(start + size));
            }
        }
    }
    bytes.truncate(length);
    bytes
}
