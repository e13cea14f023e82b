//! Reversible rewritings of a block that make it easier to predict. They keep its length.
//!
//! A transform is a function in a file here, and a variant of [`Transform`]. The compiler then
//! points to each `match` that lacks it. [`detection`] proposes chains of them.

mod detection;
mod numbers;
mod planes;
mod table;
mod x86;

pub use detection::{chain_for_numbers, chain_for_records, is_text};
pub use x86::helps as has_x86_calls;

use crate::support::varint;
use crate::{Error, Result};

/// The most transforms in a chain.
const LONGEST_CHAIN: u64 = 8;

/// The most bytes in a record that is cut into planes.
pub const LONGEST_STRIDE: usize = 256;

/// A way to rewrite a block before the model sees it. A `width` is the bytes of a little-endian
/// number, and is 1, 2, 4 or 8. Bytes after the last whole number or record stay as they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transform {
    /// Makes the relative targets of x86 calls and jumps absolute.
    X86Calls,
    /// Subtracts from each number the one `lag` numbers before it.
    Differences { width: usize, lag: usize },
    /// Subtracts what a pixel's neighbours predict: those `lag` and `row` numbers before it.
    Neighbours { width: usize, lag: usize, row: usize },
    /// In each pixel of `count` numbers, subtracts from each the one before it.
    Channels { width: usize, count: usize },
    /// Makes numbers small that are a few of `step` away from `centre`.
    Residuals { width: usize, centre: u64, step: u64 },
    /// Puts like bytes of records together. A record is `count` numbers.
    Planes { width: usize, count: usize },
    /// Subtracts from each number `slope` times its place in the frame.
    Trend { width: usize, slope: u64 },
    /// Lists the `distinct` records of `stride` bytes, and then says which each record is.
    Table { stride: usize, distinct: usize },
}

impl Transform {
    /// Rewrites a block that is `offset` bytes into its frame.
    pub fn apply(self, content: &mut [u8], offset: u64) -> Result<()> {
        self.run::<true>(content, offset)
    }

    /// Undoes [`apply`](Self::apply). It must accept any bytes, since they may be damaged.
    pub fn undo(self, content: &mut [u8], offset: u64) -> Result<()> {
        self.run::<false>(content, offset)
    }

    fn run<const APPLIES: bool>(self, content: &mut [u8], offset: u64) -> Result<()> {
        macro_rules! at_width {
            ($width:expr, $function:ident($($argument:expr),*)) => {
                match $width {
                    1 => numbers::$function::<1, APPLIES>(content.as_chunks_mut().0, $($argument),*),
                    2 => numbers::$function::<2, APPLIES>(content.as_chunks_mut().0, $($argument),*),
                    4 => numbers::$function::<4, APPLIES>(content.as_chunks_mut().0, $($argument),*),
                    _ => numbers::$function::<8, APPLIES>(content.as_chunks_mut().0, $($argument),*),
                }
            };
        }
        match self {
            Self::X86Calls if APPLIES => x86::apply(content, offset),
            Self::X86Calls => x86::undo(content, offset),
            Self::Differences { width, lag } => at_width!(width, differences(lag)),
            Self::Neighbours { width, lag, row } => at_width!(width, neighbours(lag, row)),
            Self::Channels { width, count } => at_width!(width, channels(count)),
            Self::Residuals { width, centre, step } => at_width!(width, residuals(centre, step)),
            Self::Planes { width, count } => planes::run::<APPLIES>(content, width, count)?,
            Self::Trend { width, slope } => at_width!(width, trend(slope, offset)),
            Self::Table { stride, distinct } if APPLIES => table::apply(content, stride, distinct)?,
            Self::Table { stride, distinct } => table::undo(content, stride, distinct)?,
        }
        Ok(())
    }

    /// Its number and its parameters.
    fn fields(self) -> Vec<u64> {
        let all = |fields: &[usize]| Vec::from_iter(fields.iter().map(|&field| field as u64));
        match self {
            Self::X86Calls => all(&[1]),
            Self::Differences { width, lag } => all(&[2, width, lag]),
            Self::Neighbours { width, lag, row } => all(&[3, width, lag, row]),
            Self::Channels { width, count } => all(&[4, width, count]),
            Self::Residuals { width, centre, step } => vec![5, width as u64, centre, step],
            Self::Planes { width, count } => all(&[6, width, count]),
            Self::Trend { width, slope } => vec![7, width as u64, slope],
            Self::Table { stride, distinct } => all(&[8, stride, distinct]),
        }
    }

    fn parse(bytes: &mut &[u8], length: usize) -> Result<Self> {
        let id = take(bytes, ..)?;
        if id == 1 {
            return Ok(Self::X86Calls);
        }
        if id == 8 {
            let stride = take(bytes, 2..=LONGEST_STRIDE as u64)? as usize;
            let distinct = take(bytes, 1..=(length / stride) as u64)? as usize;
            let fits = table::fits(length, stride, distinct);
            return fits.then_some(Self::Table { stride, distinct }).ok_or_else(false_parameter);
        }
        if !(2..=7).contains(&id) {
            return Err(Error::Data(format!(
                "unknown transform {id}: the data is damaged, or needs a newer contextree"
            )));
        }
        let width = take(bytes, 1..=8)? as usize;
        if !width.is_power_of_two() {
            return Err(false_parameter());
        }
        let mut up_to = |most: usize| take(bytes, 1..=most as u64).map(|value| value as usize);
        let largest = u64::MAX >> (64 - 8 * width);
        Ok(match id {
            2 => Self::Differences { width, lag: up_to(length)? },
            3 => Self::Neighbours { width, lag: up_to(length)?, row: up_to(length)? },
            4 => Self::Channels { width, count: up_to(LONGEST_STRIDE / width)? },
            5 => Self::Residuals {
                width,
                centre: take(bytes, ..=largest)?,
                step: take(bytes, 1..=largest)?,
            },
            6 => Self::Planes { width, count: up_to(LONGEST_STRIDE / width)? },
            _ => Self::Trend { width, slope: take(bytes, ..=largest)? },
        })
    }
}

fn false_parameter() -> Error {
    Error::Data("a block is damaged: its transforms have a false parameter".into())
}

fn take(bytes: &mut &[u8], range: impl std::ops::RangeBounds<u64>) -> Result<u64> {
    let value = varint::take(bytes, 10, false_parameter)?;
    value.filter(|value| range.contains(value)).ok_or_else(false_parameter)
}

/// Transforms, in the order in which they are applied.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Chain(pub Vec<Transform>);

impl Chain {
    pub fn apply(&self, content: &mut [u8], offset: u64) -> Result<()> {
        self.0.iter().try_for_each(|transform| transform.apply(content, offset))
    }

    pub fn undo(&self, content: &mut [u8], offset: u64) -> Result<()> {
        self.0.iter().rev().try_for_each(|transform| transform.undo(content, offset))
    }

    pub fn makes_planes(&self) -> bool {
        matches!(self.0.last(), Some(Transform::Planes { .. } | Transform::Table { .. }))
    }

    /// The bytes in each record that it cuts into planes, or else 1.
    pub fn stride(&self) -> usize {
        match self.0.last() {
            Some(Transform::Planes { width, count }) => width * count,
            _ => 1,
        }
    }

    /// The bytes at the start that it predicts with too little before them.
    pub fn reach(&self) -> usize {
        let reaches = self.0.iter().map(|transform| match *transform {
            Transform::Differences { width, lag } => width * lag,
            Transform::Neighbours { width, lag, row } => width * (lag + row),
            _ => 0,
        });
        reaches.sum()
    }

    /// Cuts what the chain has made into the parts that are unlike each other. Some may be empty.
    pub fn parts<'a>(&self, mut content: &'a mut [u8]) -> Vec<&'a mut [u8]> {
        let lengths = match self.0.last() {
            Some(&Transform::Table { stride, distinct }) => {
                let planes = vec![content.len() / stride; table::number_width(distinct)];
                [vec![distinct * stride], planes].concat()
            }
            _ => vec![content.len() / self.stride(); self.stride() - 1],
        };
        let mut parts =
            Vec::from_iter(lengths.into_iter().filter_map(|n| content.split_off_mut(..n)));
        parts.push(content);
        parts
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let fields = self.0.iter().flat_map(|transform| transform.fields());
        [self.0.len() as u64].into_iter().chain(fields).flat_map(varint::bytes).collect()
    }

    /// Takes the chain of a block of `length` bytes off the front of `bytes`.
    pub fn parse(bytes: &mut &[u8], length: usize) -> Result<Self> {
        let count = take(bytes, ..=LONGEST_CHAIN)?;
        (0..count).map(|_| Transform::parse(bytes, length)).collect::<Result<_>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::samples::mixed;

    #[test]
    fn every_transform_changes_some_data_is_undone_and_is_read_back() {
        let mut rng = fastrand::Rng::with_seed(5);
        let original = mixed(5, 300_003);
        for width in [1, 2, 4, 8] {
            let mut number = || (rng.u64(..) >> (64 - 8 * width)).max(1);
            for transform in [
                Transform::X86Calls,
                Transform::Differences { width, lag: 3 },
                Transform::Neighbours { width, lag: 3, row: 100 },
                Transform::Channels { width, count: 3 },
                Transform::Residuals { width, centre: number(), step: number() },
                Transform::Residuals { width, centre: 0, step: 1 << (8 * width - 1) },
                Transform::Planes { width, count: 3 },
                Transform::Trend { width, slope: number() },
            ] {
                let (chain, mut content) = (Chain(vec![transform]), original.clone());
                chain.apply(&mut content, 1 << 18).unwrap();
                assert!(content != original || width == 1, "{transform:?}");
                chain.undo(&mut content, 1 << 18).unwrap();
                assert!(content == original, "{transform:?}");
                assert_eq!(Chain::parse(&mut &chain.to_bytes()[..], 1000), Ok(chain));
            }
        }
    }

    #[test]
    fn any_chain_that_parses_undoes_any_bytes() {
        let (mut rng, mut parsed) = (fastrand::Rng::with_seed(6), 0);
        for _ in 0..100_000 {
            let bytes = Vec::from_iter((0..12).map(|_| rng.u8(..9) << (rng.u8(..9) / 8 * 4)));
            let original = Vec::from_iter((0..rng.usize(1..70)).map(|_| rng.u8(..) >> rng.u8(..8)));
            if let Ok(chain) = Chain::parse(&mut &bytes[..], original.len()) {
                let mut content = original.clone();
                chain.undo(&mut content, 0).unwrap();
                if !chain.0.iter().any(|transform| matches!(transform, Transform::Table { .. })) {
                    chain.apply(&mut content, 0).unwrap();
                    assert_eq!(content, original, "{chain:?}");
                }
                parsed += chain.0.len();
            }
        }
        assert!(parsed > 1000);
    }
}
