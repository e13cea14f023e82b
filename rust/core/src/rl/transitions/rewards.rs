//! Rewards as symbols.

/// Up to so many different rewards are each a symbol of their own.
const MAX_DISTINCT: usize = 32;
/// Otherwise the symbols are the rewards that cut the others into so many equal shares.
const QUANTILES: usize = 16;

/// The rewards that the symbols stand for, in rising order.
#[derive(Debug, Clone, Default)]
pub struct RewardSymbols(pub Vec<f64>);

impl RewardSymbols {
    /// The symbols for these rewards, each with its weight.
    pub fn new(mut rewards: Vec<(f64, f64)>) -> Self {
        rewards.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut values: Vec<_> = rewards.iter().map(|&(reward, _)| reward).collect();
        values.dedup();
        if values.len() > MAX_DISTINCT {
            let share = rewards.iter().map(|(_, weight)| weight).sum::<f64>() / QUANTILES as f64;
            let (mut below, largest) = (0.0, values[values.len() - 1]);
            values.truncate(1);
            for (reward, weight) in rewards {
                if ((below + weight) / share).floor() > (below / share).floor() {
                    values.push(reward);
                }
                below += weight;
            }
            values.push(largest);
            values.dedup();
        }
        Self(values)
    }

    /// The two symbols around `reward`, with the shares that make it their mean.
    pub fn split(&self, reward: f64) -> Option<[(u32, f64); 2]> {
        let above = self.0.partition_point(|&value| value < reward);
        let high = *self.0.get(above)?;
        if high == reward {
            return Some([(above as u32, 1.0), (0, 0.0)]);
        }
        let low = self.0[above.checked_sub(1)?];
        let share = (reward / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
        Some([(above as u32, share), (above as u32 - 1, 1.0 - share)])
    }
}
