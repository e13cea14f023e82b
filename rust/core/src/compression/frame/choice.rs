//! How a level codes a stretch of content. None of this is in the format, but it depends on the
//! content alone, so that the output is the same everywhere.

use super::layout::longest_runs;
use super::probing::is_largely_noise_or_repeats;
use super::{block, parts};
use crate::compression::engine::{Profile, has_fields};
use crate::compression::settings::ModelSettings;
use crate::compression::sorted::RunProfile;
use crate::compression::transform::{Chain, Transform, chain_for_numbers, has_x86_calls, is_text};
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

/// The bytes on which planes must beat the streaming engine.
const TRIED: usize = 32 << 10;

/// The ways in which a stretch is to be coded.
pub enum Choice {
    Streaming,
    Runs(Chain),
    Both(Chain),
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
        let is_log = is_flushed && content.len() < 1024 && is_text(content);
        self.settings[usize::from(is_log || has_fields(content))]
    }

    pub fn choose(&self, content: &[u8], is_flushed: bool, poll: Poll) -> Result<Choice> {
        if content.len() > self.longest_stretch() || is_flushed && content.len() < SHORTEST_FLUSHED
        {
            return Ok(Choice::Streaming);
        }
        let is_thorough = self.level >= FIRST_THOROUGH_LEVEL;
        let runs = if is_thorough { Choice::Both } else { Choice::Runs };
        let is_cheap_to_stream = || is_largely_noise_or_repeats(content);
        if let Some(chain) = chain_for_numbers(content, self.item_size)?
            && self.planes_are_smaller(&chain, content, poll)?
        {
            // A sample does not see distant repeats, such as those of an array that was tiled.
            return Ok(if is_cheap_to_stream()? { Choice::Both(chain) } else { runs(chain) });
        }
        let shortest = if is_text(content) { SHORTEST_SORTED_TEXT } else { SHORTEST_SORTED };
        if content.len() < shortest || !is_thorough && has_fields(content) || is_cheap_to_stream()?
        {
            return Ok(Choice::Streaming);
        }
        let is_code = content
            .chunks(content.len() / 8)
            .any(|part| has_x86_calls(&part[..part.len().min(TRIED)]));
        Ok(runs(Chain(Vec::from_iter(is_code.then_some(Transform::X86Calls)))))
    }

    /// Whether a sample of `content` is smaller as planes than the quickest engine makes it.
    fn planes_are_smaller(&self, chain: &Chain, content: &[u8], poll: Poll) -> Result<bool> {
        let length = (content.len() / 16).clamp(8 << 10, TRIED) + 4 * chain.reach();
        let length = length.min(content.len());
        let sample =
            &content[(content.len() - length) / 2 / chain.stride() * chain.stride()..][..length];
        let planes = parts::encode(chain, &RunProfile::QUICK, sample, 0, poll)?.len();
        let mut model = ModelSettings::for_profile(Profile::for_segment(1, false)?).model(&[])?;
        let streamed = block::encode(&mut model, sample, 0)?.size() as usize;
        // The engine gains more from the rest of the content than planes do.
        Ok(planes + if length < content.len() { planes / 32 } else { 0 } < streamed)
    }
}
