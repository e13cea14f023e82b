//! The binary arithmetic coder: 32-bit probabilities over a 64-bit range.
//!
//! A probability is the chance that the bit is one, in units of 2⁻³², and must not be zero.
//! The decoder reads zeros past the end of its input, which lets the encoder stop early.

/// The range is kept at or above this, so that every probability gets a share of it.
const MIN_RANGE: u64 = 1 << 32;

/// The most zeros past its input that a decoder reads on data from [`Encoder::finish`].
const MAX_OVERRUN: usize = 8;

/// The share of `range` that a one takes. It lies in `1..range`, as `range >= 2³²`.
#[inline(always)]
fn share_of_one(range: u64, p_one: u32) -> u64 {
    debug_assert!(p_one != 0);
    ((u128::from(range) * u128::from(u64::from(p_one) << 32)) >> 64) as u64
}

/// The value in `low..low + range` with the most trailing zero bytes: how many of its bytes come
/// before those, and its distance from `low`.
fn shortest_ending(low: u64, range: u64) -> (usize, u64) {
    (0..8)
        .map(|kept| (kept, low.wrapping_neg() & u64::MAX >> (8 * kept)))
        .find(|&(_, gap)| gap < range)
        .unwrap_or((8, 0))
}

/// Turns bits and their probabilities into bytes.
#[derive(Debug, Clone)]
pub struct Encoder {
    out: Vec<u8>,
    /// Where this coder's bytes begin in `out`.
    start: usize,
    low: u64,
    /// Whether `low` has overflowed since the last word left. As `low + range` never grows
    /// between words and starts below 2⁶⁵, it overflows at most once.
    carry: bool,
    range: u64,
}

impl Encoder {
    /// An encoder that appends to `out`.
    pub fn new(out: Vec<u8>) -> Self {
        Self { start: out.len(), out, low: 0, carry: false, range: u64::MAX }
    }

    /// Makes room for `bytes` more of output, so that a failed allocation is an error.
    pub fn reserve(&mut self, bytes: usize) -> crate::Result<()> {
        Ok(self.out.try_reserve(bytes)?)
    }

    /// Codes one bit.
    #[inline(always)]
    pub fn encode(&mut self, bit: bool, p_one: u32) {
        let share = share_of_one(self.range, p_one);
        let skipped = std::hint::select_unpredictable(bit, 0, share);
        self.range = std::hint::select_unpredictable(bit, share, self.range - share);
        let (low, carry) = self.low.overflowing_add(skipped);
        self.low = low;
        self.carry |= carry;
        if self.range < MIN_RANGE {
            let word = (self.low >> 32) as u32;
            push_word(&mut self.out, std::mem::take(&mut self.carry), word);
            self.low <<= 32;
            self.range <<= 32;
        }
    }

    /// How many bytes have been written so far.
    pub fn written(&self) -> usize {
        self.out.len() - self.start
    }

    /// Ends the data in the fewest bytes that, followed by zeros, fall inside the range.
    pub fn finish(mut self) -> Vec<u8> {
        let (kept, gap) = shortest_ending(self.low, self.range);
        let (value, carry) = self.low.overflowing_add(gap);
        if self.carry || carry {
            propagate_carry(&mut self.out[self.start..]);
        }
        self.out.extend_from_slice(&value.to_be_bytes()[..kept]);
        self.out
    }
}

#[cold]
#[inline(never)]
fn push_word(out: &mut Vec<u8>, carry: bool, word: u32) {
    if carry {
        propagate_carry(out);
    }
    out.extend_from_slice(&word.to_be_bytes());
}

/// The coded value stays below one, so a carry stops inside the coder's own bytes.
fn propagate_carry(bytes: &mut [u8]) {
    for byte in bytes.iter_mut().rev() {
        *byte = byte.wrapping_add(1);
        if *byte != 0 {
            break;
        }
    }
}

/// Turns bytes back into bits, given the same probabilities.
#[derive(Debug, Clone)]
pub struct Decoder<B> {
    input: B,
    /// Bytes read so far, counting zeros past the end.
    read: usize,
    /// The coded value less the range's lower end.
    offset: u64,
    range: u64,
}

impl<B: AsRef<[u8]>> Decoder<B> {
    /// A decoder of exactly the bytes that one [`Encoder`] wrote.
    pub fn new(input: B) -> Self {
        let bytes = input.as_ref();
        let offset = word_at(bytes, 0) << 32 | word_at(bytes, 4);
        Self { input, read: 8, offset, range: u64::MAX }
    }

    /// Decodes one bit.
    #[inline(always)]
    pub fn decode(&mut self, p_one: u32) -> bool {
        let share = share_of_one(self.range, p_one);
        let (rest, bit) = self.offset.overflowing_sub(share);
        self.offset = std::hint::select_unpredictable(bit, self.offset, rest);
        self.range = std::hint::select_unpredictable(bit, share, self.range - share);
        if self.range < MIN_RANGE {
            self.offset = self.offset << 32 | word_at(self.input.as_ref(), self.read);
            self.range <<= 32;
            self.read += 4;
        }
        bit
    }

    /// Whether more has been decoded than the input can hold, so that it is damaged or cut short.
    #[inline(always)]
    pub fn overran(&self) -> bool {
        self.read > self.input.as_ref().len() + MAX_OVERRUN
    }

    /// Whether the input is exactly what an encoder writes for the bits decoded so far.
    pub fn at_exact_end(&self) -> bool {
        let bytes = self.input.as_ref();
        let window = self.read - 8;
        let value = word_at(bytes, window) << 32 | word_at(bytes, window + 4);
        let (kept, gap) = shortest_ending(value.wrapping_sub(self.offset), self.range);
        bytes.len() == window + kept && gap == self.offset
    }
}

#[cold]
#[inline(never)]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    let rest = bytes.get(at..).unwrap_or_default();
    let word = rest
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
    u32::from_be_bytes(word).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_decisions(rng: &mut fastrand::Rng) -> Vec<(bool, u32)> {
        let surprises = rng.bool();
        (0..rng.usize(..200))
            .map(|_| {
                let small = (rng.u32(..) >> rng.u32(..32)).max(1);
                let p_one = if rng.bool() { small } else { small.wrapping_neg() };
                (if surprises { rng.bool() } else { rng.u32(..) < p_one }, p_one)
            })
            .collect()
    }

    fn encode_all(prefix: &[u8], decisions: &[(bool, u32)]) -> Vec<u8> {
        let mut encoder = Encoder::new(prefix.to_vec());
        decisions.iter().for_each(|&(bit, p_one)| encoder.encode(bit, p_one));
        encoder.finish()
    }

    #[test]
    fn round_trips_within_a_byte_of_the_information() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let decisions = random_decisions(&mut rng);
            let coded = encode_all(&[0xff; 3], &decisions);
            assert_eq!(coded[..3], [0xff; 3]);
            let mut decoder = Decoder::new(&coded[3..]);
            let mut bits = 0.0;
            for &(bit, p_one) in &decisions {
                assert_eq!(decoder.decode(p_one), bit);
                bits += 32.0 - f64::from(if bit { p_one } else { p_one.wrapping_neg() }).log2();
            }
            assert!(!decoder.overran() && decoder.at_exact_end());
            assert!((coded.len() - 3) as f64 <= (bits * 1.001 / 8.0 + 0.1).ceil());
        }
    }

    #[test]
    fn an_added_byte_is_not_an_exact_end() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..2_000 {
            let decisions = random_decisions(&mut rng);
            let mut coded = encode_all(&[], &decisions);
            coded.push(0);
            let mut decoder = Decoder::new(&coded);
            assert!(decisions.iter().all(|&(bit, p_one)| decoder.decode(p_one) == bit));
            assert!(!decoder.at_exact_end());
        }
    }

    #[test]
    fn decoding_past_the_input_overruns() {
        let mut decoder = Decoder::new([0xff; 8]);
        let decoded = (1..1000).find(|_| {
            decoder.decode(1 << 31);
            decoder.overran()
        });
        assert!(decoded.is_some_and(|bits| bits <= 128));
    }
}
