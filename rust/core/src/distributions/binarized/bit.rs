//! The bits of a state, each with the bits that it depends on.

use crate::distributions::states::bits::{read, words_for};
use crate::distributions::states::space::Slot;
use crate::tree::ContextBits;

/// One bit of a state, and how to find its context.
#[derive(Debug)]
pub struct Bit {
    pub root: usize,
    pub context_len: u32,
    pub slot: Slot,
    /// Its significance within its field.
    pub place: u32,
    /// Stretches of the state, as start and length, that end to end are the context.
    runs: Vec<(u32, u32)>,
}

impl Bit {
    pub fn new(root: usize, slot: Slot, place: u32, parents: impl Iterator<Item = Slot>) -> Self {
        let own = slot.shift + place + 1..slot.shift + slot.width;
        let inherited = parents.flat_map(|parent| parent.shift..parent.shift + parent.width);
        let (mut runs, mut context_len) = (Vec::<(u32, u32)>::new(), 0);
        for position in own.chain(inherited) {
            match runs.last_mut() {
                Some((start, len)) if *start + *len == position && context_len % 64 > 0 => {
                    *len += 1
                }
                _ => runs.push((position, 1)),
            }
            context_len += 1;
        }
        Self { root, context_len, slot, place, runs }
    }

    /// The bit's value, unless a one here would take its field past the largest code.
    #[inline(always)]
    pub fn value(&self, state: &[u64]) -> Option<u32> {
        let prefix = self.slot.get(state) >> self.place;
        (prefix | 1 <= self.slot.largest >> self.place).then_some(prefix as u32 & 1)
    }

    #[inline(always)]
    pub fn context<'a>(&self, state: &[u64], words: &'a mut [u64]) -> ContextBits<'a> {
        if let [(start, len)] = self.runs[..] {
            return ContextBits::short(read(state, start, len), len);
        }
        ContextBits::long(self.gather(state, words), self.context_len)
    }

    /// The context as words.
    #[inline]
    fn gather<'a>(&self, state: &[u64], words: &'a mut [u64]) -> &'a [u64] {
        let words = &mut words[..words_for(self.context_len)];
        words.fill(0);
        let mut at = 0;
        for &(start, len) in &self.runs {
            words[at as usize / 64] |= read(state, start, len) << (at % 64);
            at += len;
        }
        words
    }

    /// Whether the context is the `earlier` bits of the state that come before this one, in order.
    pub fn follows_all(&self, earlier: usize) -> bool {
        self.context_len as usize == earlier && self.runs.len() <= 1
    }

    #[inline(always)]
    pub fn same_context(&self, a: &[u64], b: &[u64]) -> bool {
        self.runs.iter().all(|&(start, len)| read(a, start, len) == read(b, start, len))
    }
}
