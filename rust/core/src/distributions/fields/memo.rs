//! Answers about states, remembered until the model next changes.

/// A memo has at most two to this many places.
const MOST_BITS: u32 = 12;
/// It starts with two to this many, once it has been asked twice with no change between.
const FIRST_BITS: u32 = 6;

/// One number for each of some states of one word. A state takes the place of any other.
pub struct StateMemo {
    /// A state, the `version` that its answer holds for, and the answer.
    places: Vec<(u64, u64, f64)>,
    state_bits: u32,
    version: u64,
    /// The answers worked out in this version.
    misses: usize,
}

impl StateMemo {
    pub fn new(state_bits: u32) -> Self {
        Self { places: Vec::new(), state_bits, version: 1, misses: 0 }
    }

    pub fn forget(&mut self) {
        (self.version, self.misses) = (self.version + 1, 0);
    }

    /// States that fit the memo's size never share a place.
    #[inline(always)]
    fn place(&self, word: u64) -> usize {
        let high = word >> self.places.len().trailing_zeros().min(63);
        (word ^ high.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize
            & self.places.len().wrapping_sub(1)
    }

    #[inline(always)]
    pub fn get(&self, state: &[u64]) -> Option<f64> {
        let &(word, version, answer) = self.places.get(self.place(state[0]))?;
        ((word, version) == (state[0], self.version)).then_some(answer)
    }

    /// Remembers an answer, and returns it. The memo grows with the questions between changes.
    pub fn keep(&mut self, state: &[u64], answer: f64) -> f64 {
        let &[word] = state else { return answer };
        self.misses += 1;
        let wanted = (8 * self.misses).next_power_of_two().max(1 << FIRST_BITS);
        let wanted = wanted.min(1 << self.state_bits.min(MOST_BITS));
        if self.misses > 1 && wanted > self.places.len() {
            for old in std::mem::replace(&mut self.places, vec![(0, 0, 0.0); wanted]) {
                self.put(old);
            }
        }
        self.put((word, self.version, answer));
        answer
    }

    fn put(&mut self, entry: (u64, u64, f64)) {
        let at = self.place(entry.0);
        if let Some(place) = self.places.get_mut(at).filter(|_| entry.1 == self.version) {
            *place = entry;
        }
    }
}
