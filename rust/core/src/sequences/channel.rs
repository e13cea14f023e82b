//! Finding a symbol by yes-or-no questions, which an encoder, a decoder or a sampler answers.

/// An encoder, a decoder or a sampler.
pub trait Channel {
    /// Whether the symbol is `threshold` or more, which has probability `chance` given the
    /// answers so far.
    fn at_least(&mut self, threshold: u32, chance: f64) -> bool;
}

/// Finds a symbol of this distribution by halving the alphabet.
#[inline(always)]
pub(super) fn bisect(channel: &mut dyn Channel, distribution: &[f64]) -> u32 {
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

/// Answers at random.
#[derive(Debug)]
pub(super) struct Sampler(pub fastrand::Rng);

impl Channel for Sampler {
    fn at_least(&mut self, _: u32, chance: f64) -> bool {
        self.0.f64() < chance
    }
}
