//! How a level codes a stretch of content. None of this is in the format, but it depends on the
//! content alone, so that the output is the same everywhere.

use super::layout::longest_runs;
use super::probing::{is_largely_noise_or_repeats, is_local};
use super::{block, parts};
use crate::compression::engine::{Profile, has_fields};
use crate::compression::settings::ModelSettings;
use crate::compression::sorted::RunProfile;
use crate::compression::transform::{
    Chain, Transform, chain_for_numbers, chain_for_records, has_x86_calls, is_text,
};
use crate::{Poll, Result};

/// From about these lengths on, sorting makes text smaller than the streaming engine does, and
/// other content nearly as small.
const SHORTEST_SORTED_TEXT: usize = 512 << 10;
const SHORTEST_SORTED: usize = 1 << 20;

/// A flush keeps what the model has learned, which is worth more than sorting less than this.
const SHORTEST_FLUSHED: usize = 4 << 20;

/// The last level whose runs are predicted by the trees alone.
const LAST_QUICK_LEVEL: u8 = 2;

/// From this level on, a stretch that suits runs is coded both ways, and the shorter is kept.
const FIRST_THOROUGH_LEVEL: u8 = 6;

/// The bytes of a sample.
const TRIED: usize = 32 << 10;

/// Content for which one choice of method is made.
#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    /// The bytes of its frame's content before it.
    pub offset: u64,
    pub content: &'a [u8],
    /// Whether a flush has cut it short.
    pub is_flushed: bool,
}

/// The ways in which a stretch is to be coded. The shortest is kept.
#[derive(Default)]
pub struct MethodChoice {
    /// As runs after each of these. If none makes it smaller, it is streamed.
    pub chains: Vec<Chain>,
    pub also_streams: bool,
}

/// What a compressor's choices depend on.
#[derive(Clone, Copy)]
pub struct Chooser {
    pub version: u8,
    pub level: u8,
    /// For segments without fields, and for those with. A dictionary makes them the same.
    pub settings: [ModelSettings; 2],
    pub item_size: Option<usize>,
}

impl Chooser {
    /// The most content that is coded at once, or zero if no block can hold runs.
    pub fn longest_stretch(&self) -> usize {
        let [plain, fields] = self.settings.map(longest_runs);
        if self.version == 1 { 0 } else { plain.min(fields) }
    }

    pub fn run_profile(&self) -> &'static RunProfile {
        if self.level <= LAST_QUICK_LEVEL { &RunProfile::QUICK } else { &RunProfile::MIXED }
    }

    /// The settings of a segment that begins with `content`.
    pub fn settings_for(&self, content: &[u8], is_flushed: bool) -> ModelSettings {
        // Text that is flushed so soon says little about itself, and is most likely a log.
        // So little that ends its frame is over before fields pay.
        let knows_fields = match content.len() {
            ..1024 => is_flushed && is_text(content),
            _ => mostly_has_fields(content),
        };
        self.settings[usize::from(knows_fields)]
    }

    pub fn choose(&self, stretch: Stretch, poll: Poll) -> Result<MethodChoice> {
        let Stretch { offset, content, is_flushed } = stretch;
        if content.len() > self.longest_stretch() || is_flushed && content.len() < SHORTEST_FLUSHED
        {
            return Ok(MethodChoice::default());
        }
        let is_thorough = self.level >= FIRST_THOROUGH_LEVEL;
        if let Some(chain) = chain_for_numbers(content, offset, self.item_size)?
            && planes_are_smaller(&chain, stretch, poll)?
        {
            // A sample does not see distant repeats, such as those of an array that was tiled.
            let also_streams = is_thorough || is_largely_noise_or_repeats(content)?;
            return Ok(MethodChoice { chains: vec![chain], also_streams });
        }
        let shortest = if is_text(content) { SHORTEST_SORTED_TEXT } else { SHORTEST_SORTED };
        if content.len() < shortest {
            return Ok(MethodChoice::default());
        }
        let mut chains = Vec::from_iter(chain_for_records(content)?);
        // The quick levels sort whatever they can, since undoing a sort is the quickest decoding.
        let is_quick = self.level <= LAST_QUICK_LEVEL;
        let suits_engine = || mostly_has_fields(content) || !is_quick && is_local(content);
        if suits_engine() || is_largely_noise_or_repeats(content)? {
            return Ok(MethodChoice { chains, also_streams: true });
        }
        let mut eighths = content.chunks(content.len() / 8);
        let is_code = eighths.any(|part| has_x86_calls(&part[..part.len().min(TRIED)]));
        // Programs are sorted only because that is quicker.
        if !(is_code && is_thorough) {
            chains.push(Chain(Vec::from_iter(is_code.then_some(Transform::X86Calls))));
        }
        Ok(MethodChoice { chains, also_streams: is_thorough })
    }
}

/// Whether all but one of five samples have fields. Short content is its own sample.
fn mostly_has_fields(content: &[u8]) -> bool {
    if content.len() <= 2 * TRIED {
        return has_fields(content);
    }
    let samples =
        content.chunks_exact(content.len() / 5).map(|part| &part[part.len() / 4..][..TRIED / 4]);
    samples.filter(|sample| !has_fields(sample)).nth(1).is_none()
}

/// Whether samples of `stretch` are smaller as planes than the quickest engine makes them.
fn planes_are_smaller(chain: &Chain, stretch: Stretch, poll: Poll) -> Result<bool> {
    let whole = stretch.content.len();
    let length = (whole / 16).clamp(8 << 10, TRIED).max(1024 * chain.stride());
    let length = (length + 4 * chain.reach()).min(whole);
    // A table in the middle of a long file says nothing of the rest.
    let places: &[usize] = if whole < SHORTEST_SORTED { &[3] } else { &[1, 3, 5] };
    for sixth in places {
        let start = (whole - length) * sixth / 6 / chain.stride() * chain.stride();
        let (sample, offset) = (&stretch.content[start..][..length], stretch.offset + start as u64);
        let planes = parts::encode(chain, &RunProfile::QUICK, sample, offset, poll)?.len();
        let mut model = ModelSettings::for_profile(Profile::for_segment(1, false)?).model(&[])?;
        let streamed = block::encode(&mut model, sample, offset)?.size() as usize;
        // The engine gains more from the rest of the content than planes do.
        if planes + if length < whole { planes / 64 } else { 0 } > streamed {
            return Ok(false);
        }
    }
    Ok(true)
}
