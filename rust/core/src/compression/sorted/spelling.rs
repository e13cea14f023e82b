//! Spells each byte in nibbles, by a Huffman code of base 16. A nibble costs a pass through the
//! model, and most runs of a text then need only one.

use std::cmp::Reverse;

use crate::compression::engine::{AdaptiveBit, BitCoder, NO_NIBBLE};

/// The most branching points that 256 bytes need.
pub const BRANCHES: usize = 17;

/// Where a nibble leads. Below this it is a byte, and from here on a branch.
const FIRST_BRANCH: u16 = 256;

/// How many nibbles each byte has. Zero means that it does not occur.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CodeLengths([u8; 256]);

impl CodeLengths {
    pub const UNKNOWN: Self = Self([0; 256]);

    /// The shortest code for the bytes that begin the runs of `text`.
    pub fn of_runs(text: &[u8]) -> Self {
        // Several counts for each byte keep a run from waiting on one of them.
        let (mut counts, mut before) = ([[0_u32; 4]; 256], text.first().map_or(0, |first| !first));
        for (at, &byte) in text.iter().enumerate() {
            counts[usize::from(byte)][at % 4] += u32::from(byte != before);
            before = byte;
        }
        let totals = counts.iter().map(|counts| counts.iter().sum::<u32>());
        let used = totals.zip(0..).filter(|&(total, _)| total > 0);
        let mut groups = Vec::from_iter(used.map(|(total, byte)| (total, vec![byte])));
        groups.resize(groups.len().saturating_sub(1).max(1).next_multiple_of(15) + 1, (0, vec![]));
        let mut lengths = [0; 256];
        while groups.len() > 1 {
            groups.sort_by_key(|&(total, _)| Reverse(total));
            let rarest = groups.split_off(groups.len() - 16);
            let total = rarest.iter().map(|(total, _)| total).sum();
            let bytes: Vec<usize> = rarest.into_iter().flat_map(|(_, bytes)| bytes).collect();
            bytes.iter().for_each(|&byte| lengths[byte] += 1);
            groups.push((total, bytes));
        }
        Self(lengths)
    }

    /// Codes each length by asking how it compares with the one before.
    pub fn code(&self, coder: &mut impl BitCoder) -> Self {
        let mut is_same = AdaptiveBit::LIKELY;
        let mut before = 0;
        Self(self.0.map(|given| {
            if !is_same.code(coder, given == before) {
                let mut others = (0..=BRANCHES as u8).filter(|&other| other != before);
                before = others.find(|&other| coder.code(given == other, 1 << 31)).unwrap_or(0);
            }
            before
        }))
    }
}

/// The code in both directions. Branch 0 is the root.
pub struct NibbleCode {
    /// A byte's nibble at each branch, or `NO_NIBBLE` where it does not pass.
    pub nibbles: [[u8; 256]; BRANCHES],
    next: [[u16; 16]; BRANCHES],
    /// How many branches there are.
    pub branches: usize,
}

/// What follows a nibble.
pub enum Next {
    Byte(u8),
    Branch(usize),
}

impl NibbleCode {
    /// The canonical code: at each depth the bytes take the first places, in order, and branches
    /// the rest. Places that nothing needs give byte 0. `None` means that there is no such code.
    pub fn new(lengths: &CodeLengths) -> Option<Self> {
        let mut spelling = Self {
            nibbles: [[NO_NIBBLE as u8; 256]; BRANCHES],
            next: [[0; 16]; BRANCHES],
            branches: 1,
        };
        let mut parents = vec![(0, 0)];
        let mut level = 0..1;
        for depth in 1..=lengths.0.into_iter().max()? {
            if level.end > BRANCHES {
                return None;
            }
            let mut places = level.clone().flat_map(|branch| (0..16).map(move |n| (branch, n)));
            for byte in (0..256).filter(|&byte| lengths.0[byte] == depth) {
                let (mut branch, mut nibble) = places.next()?;
                spelling.next[branch][nibble] = byte as u16;
                spelling.nibbles[branch][byte] = nibble as u8;
                while branch > 0 {
                    (branch, nibble) = parents[branch];
                    spelling.nibbles[branch][byte] = nibble as u8;
                }
            }
            if lengths.0.iter().any(|&length| length > depth) {
                for (branch, nibble) in places {
                    spelling.next[branch][nibble] = FIRST_BRANCH + parents.len() as u16;
                    parents.push((branch, nibble));
                }
            }
            level = level.end..parents.len();
        }
        Some(Self { branches: parents.len(), ..spelling })
    }

    #[inline(always)]
    pub fn next(&self, branch: usize, nibble: usize) -> Next {
        let next = self.next[branch][nibble];
        match next.checked_sub(FIRST_BRANCH) {
            None => Next::Byte(next as u8),
            Some(branch) => Next::Branch(branch.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_that_occurs_is_spelt_and_read_back() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let (largest, skew) = (rng.u8(..), rng.usize(1..6));
            let draw = |_| (0..skew).fold(largest, |top, _| rng.u8(..=top));
            let text = Vec::from_iter((0..5000).map(draw));
            let spelling = NibbleCode::new(&CodeLengths::of_runs(&text)).unwrap();
            for &byte in &text {
                let mut next = Next::Branch(0);
                while let Next::Branch(branch) = next {
                    next = spelling.next(branch, spelling.nibbles[branch][byte as usize].into());
                }
                assert!(matches!(next, Next::Byte(found) if found == byte));
            }
        }
    }

    #[test]
    fn lengths_that_no_code_has_are_refused() {
        assert!(NibbleCode::new(&CodeLengths([1; 256])).is_none());
        assert!(NibbleCode::new(&CodeLengths([3; 256])).is_none());
        assert!(NibbleCode::new(&CodeLengths([2; 256])).is_some());
    }
}
