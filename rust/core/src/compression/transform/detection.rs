//! Finds the layout of numbers and images from a sample. It guides the encoder and is not in the
//! format.

use super::Transform::{self, Channels, Differences, Neighbours, Planes, Residuals, Table, Trend};
use super::{Chain, LONGEST_STRIDE, table};
use crate::Result;

/// The longest record that is looked for, and the longest row of an image.
const LONGEST_RECORD: usize = 48;
const LONGEST_ROW: usize = 24 << 10;

/// The bytes that are compared for a record's or a row's length, and those that judge a chain.
const COMPARED: usize = 1024;
const JUDGED: usize = 8 << 10;

/// The chain that leaves the least entropy in each plane of `content`, if that is clearly less than
/// its bytes have. `item_size` is the size of its items, if that is known.
pub fn chain_for_numbers(
    content: &[u8],
    offset: u64,
    item_size: Option<usize>,
) -> Result<Option<Chain>> {
    let shortest = if item_size.is_some() { 512 } else { 8 << 10 };
    if content.len() < shortest || item_size.is_none() && is_text(content) {
        return Ok(None);
    }
    let detected = nearest_lag(content, 1..=LONGEST_RECORD, 10);
    let known = item_size.filter(|size| (1..=LONGEST_STRIDE).contains(size));
    let mut strides = vec![detected, known.unwrap_or(detected)];
    // A counter's bytes may be nearer their neighbours than they are to the last number's.
    strides.extend(
        [2, 4, 8]
            .into_iter()
            .filter(|&stride| detected.max(stride).is_multiple_of(detected.min(stride))),
    );
    strides.sort_unstable();
    strides.dedup();

    let mut best = JudgedChain::judge(content, offset, Vec::new())?;
    // For short content, the trial that follows takes as long as coding it.
    best.bits *= if item_size.is_some() || content.len() >= 64 << 10 { 0.97 } else { 0.88 };
    let mut consider = |transforms| {
        let candidate = JudgedChain::judge(content, offset, transforms)?;
        // Those that come first are simpler.
        if candidate.bits < 0.99 * best.bits {
            best = candidate;
        }
        Ok::<_, crate::Error>(())
    };
    for stride in strides {
        for width in [1, 2, 4, 8].into_iter().filter(|&width| stride % width == 0) {
            let (lag, planes) = (stride / width, Planes { width, count: stride / width });
            let residuals = Residuals { width, centre: 0, step: 1 };
            let differences = Differences { width, lag };
            consider(vec![planes])?;
            consider(vec![differences, residuals, planes])?;
            if width > 1 {
                consider(vec![differences, differences, residuals, planes])?;
            }
            if width > 1 && lag == 1 {
                consider(vec![residuals, planes])?;
                consider(vec![Trend { width, slope: slope(content, width) }, residuals, planes])?;
            }
        }
    }
    if let [Differences { width, lag }, residuals @ Residuals { .. }, planes] = best.transforms[..]
    {
        best = best.or_image(content, offset, width, lag, [residuals, planes])?;
    }
    Ok((!best.transforms.is_empty()).then_some(Chain(best.transforms)))
}

/// The chain for records of which `content` has few distinct ones, if it is made of such.
pub fn chain_for_records(content: &[u8]) -> Result<Option<Chain>> {
    Ok(table::detect(content)?.map(|(stride, distinct)| Chain(vec![Table { stride, distinct }])))
}

/// Whether some bytes from all over `content` are UTF-8 with next to no control characters.
pub fn is_text(content: &[u8]) -> bool {
    let is_odd =
        |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace() && *byte != 0x1b;
    let (mut odd, mut seen) = (0, 0);
    for part in content.chunks(content.len().div_ceil(8).max(256)) {
        let window = &part[..part.len().min(256)];
        // Either end may cut a character.
        odd += window.utf8_chunks().count().saturating_sub(5);
        odd += window.iter().filter(|byte| is_odd(byte)).count();
        seen += window.len();
    }
    odd * 50 <= seen
}

/// How far some bytes in the middle are from those `lag` before them.
fn distance(content: &[u8], lag: usize) -> u32 {
    let start = content.len() / 2;
    let (later, earlier) = (&content[start..], &content[start - lag.min(start)..]);
    later.iter().zip(earlier).take(COMPARED).map(|(a, b)| u32::from(a.abs_diff(*b))).sum()
}

/// The first of `lags` that is within `slack` percent of the least distance.
fn nearest_lag(content: &[u8], lags: impl Iterator<Item = usize>, slack: u32) -> usize {
    let distances = Vec::from_iter(lags.map(|lag| (distance(content, lag), lag)));
    let least = distances.iter().min().map_or(0, |&(least, _)| least);
    let near = distances.iter().find(|&&(distance, _)| distance <= least + least * slack / 100);
    near.map_or(1, |&(_, lag)| lag)
}

struct JudgedChain {
    transforms: Vec<Transform>,
    /// The entropy that they leave, for each byte.
    bits: f64,
}

impl JudgedChain {
    /// Tries `transforms` on a sample, and fits the residuals among them to it.
    fn judge(content: &[u8], offset: u64, transforms: Vec<Transform>) -> Result<Self> {
        let chain = Chain(transforms);
        let (stride, history, mut transforms) = (chain.stride(), chain.reach(), chain.0);
        let first_reshaping = transforms.iter().position(|t| matches!(t, Residuals { .. }));
        let length = (content.len() / 32).clamp(512, JUDGED / 2).max(16 * stride);
        let length = length.min(content.len().saturating_sub(history) / 2) / stride * stride;
        if length == 0 {
            return Ok(Self { transforms, bits: f64::INFINITY });
        }
        let (predicting, reshaping) = transforms.split_at_mut(first_reshaping.unwrap_or(0));
        let (predicting, mut sample) = (Chain(predicting.to_vec()), Vec::new());
        for quarter in [1, 3] {
            let start = (content.len() - history - length) * quarter / 4 / stride * stride;
            let mut window = content[start..start + history + length].to_vec();
            predicting.apply(&mut window, offset + start as u64)?;
            sample.extend(&window[history..]);
        }
        if let [Residuals { width, centre, step }, Planes { count: 1, .. }] = reshaping {
            (*centre, *step) = fit(&sample, *width);
        }
        let reshaping = Chain(reshaping.to_vec());
        reshaping.apply(&mut sample, 0)?;
        let total = sample.len() as f64;
        let bits = reshaping.parts(&mut sample).iter().map(|part| entropy(part)).sum::<f64>();
        Ok(Self { transforms, bits: bits / total })
    }

    /// The best of these differences and their like in two dimensions and between channels.
    fn or_image(
        self,
        content: &[u8],
        offset: u64,
        width: usize,
        lag: usize,
        ending: [Transform; 2],
    ) -> Result<Self> {
        let stride = width * lag;
        let rows = (16 * stride..LONGEST_ROW.min(content.len() / 8)).step_by(stride);
        let row_bytes = if width < 8 && lag <= 4 { nearest_lag(content, rows, 0) } else { 1 };
        let (left, row) = (Differences { width, lag }, row_bytes / width);
        let mut predictors = vec![vec![left]];
        if row_bytes > 1 {
            let above = Differences { width, lag: row };
            predictors.extend([
                vec![above],
                vec![Neighbours { width, lag, row }],
                vec![left, above],
            ]);
        }
        let mut best = self;
        for predictor in predictors {
            for channels in [None, Some(Channels { width, count: lag })].into_iter().take(lag) {
                let transforms = predictor.iter().copied().chain(channels).chain(ending).collect();
                let candidate = Self::judge(content, offset, transforms)?;
                if candidate.bits < 0.99 * best.bits {
                    best = candidate;
                }
            }
        }
        Ok(best)
    }
}

fn signed(number: &[u8]) -> i64 {
    let spare = 64 - 8 * number.len();
    number.iter().rev().fold(0_i64, |value, &byte| value << 8 | i64::from(byte)) << spare >> spare
}

fn unsigned(value: i64, width: usize) -> u64 {
    value as u64 & u64::MAX >> (64 - 8 * width)
}

/// The whole number nearest the mean step between numbers, leaving out a header at either end.
fn slope(content: &[u8], width: usize) -> u64 {
    let count = content.len() / width;
    let (first, last) = (count / 8, count - 1 - count / 8);
    let [from, to] = [first, last].map(|at| signed(&content[at * width..][..width]));
    unsigned((to.wrapping_sub(from) as f64 / (last - first) as f64).round() as i64, width)
}

/// The median of the signed numbers in `sample`, and the greatest step that parts them all.
fn fit(sample: &[u8], width: usize) -> (u64, u64) {
    let mut values = Vec::from_iter(sample.chunks_exact(width).map(signed));
    let half = values.len() / 2;
    let median = *values.select_nth_unstable(half).1;
    let mut step = 0;
    for value in values {
        let mut rest = value.abs_diff(median);
        while step != 1 && rest > 0 {
            (step, rest) = (rest, step % rest);
        }
    }
    (unsigned(median, width), step.max(1))
}

/// The bits of `bytes` as independent draws, with Miller and Madow's allowance for a short sample.
fn entropy(bytes: &[u8]) -> f64 {
    let mut counts = [0_u32; 256];
    bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    // The library's logarithm is the same on every CPU, and so then is the choice.
    let bits = |count: f64| count * libm::log2(bytes.len() as f64 / count) + 1.0;
    counts.iter().filter(|&&count| count > 0).map(|&count| bits(count.into())).sum()
}
