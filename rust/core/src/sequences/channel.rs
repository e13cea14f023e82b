//! Finding a symbol by yes-or-no questions, which an encoder, a decoder or a sampler answers.

/// An encoder, a decoder or a sampler.
pub trait Channel {
    /// Whether the symbol is `threshold` or more, which has probability `chance` given the
    /// answers so far.
    fn at_least(&mut self, threshold: u32, chance: f64) -> bool;
}

/// Finds a symbol of this distribution by halving the alphabet.
#[inline(always)]
pub(super) fn bisect(channel: &mut (impl Channel + ?Sized), distribution: &[f64]) -> u32 {
    if let [_, one] = distribution {
        return channel.at_least(1, *one).into();
    }
    let (mut first, mut left) = (0, distribution);
    while left.len() > 1 {
        let (low, high) = left.split_at(left.len() / 2);
        let (below, above) = (sum(low), sum(high));
        let threshold = first + low.len() as u32;
        let is_high = channel.at_least(threshold, above / (below + above));
        (first, left) = if is_high { (threshold, high) } else { (first, low) };
    }
    first
}

/// Sums in a fixed order that vectorises.
#[inline]
fn sum(values: &[f64]) -> f64 {
    let (quads, rest) = values.as_chunks::<4>();
    let lanes =
        quads.iter().fold([0.0; 4], |sums, quad| std::array::from_fn(|at| sums[at] + quad[at]));
    rest.iter().fold((lanes[0] + lanes[2]) + (lanes[1] + lanes[3]), |sum, value| sum + value)
}

/// One question about a known symbol.
#[derive(Debug, Clone, Copy)]
pub struct Decision {
    pub chance: f64,
    pub answer: bool,
    /// The symbol's place among those transcribed.
    pub position: u32,
}

/// Answers for known symbols, and writes the questions down for an encoder.
#[derive(Debug, Default)]
pub struct Transcript {
    pub decisions: Vec<Decision>,
    symbol: u32,
    position: u32,
}

impl Transcript {
    /// Makes the next questions those about `symbol`.
    #[inline(always)]
    pub fn about(&mut self, position: usize, symbol: u32) -> &mut Self {
        (self.position, self.symbol) = (position as u32, symbol);
        self
    }
}

impl Channel for Transcript {
    #[inline(always)]
    fn at_least(&mut self, threshold: u32, chance: f64) -> bool {
        let answer = self.symbol >= threshold;
        self.decisions.push(Decision { chance, answer, position: self.position });
        answer
    }
}

/// Answers at random.
#[derive(Debug)]
pub(super) struct Sampler(pub fastrand::Rng);

impl Channel for Sampler {
    fn at_least(&mut self, _: u32, chance: f64) -> bool {
        self.0.f64() < chance
    }
}
