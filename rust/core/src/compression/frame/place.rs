//! A place in a frame, and the marks that begin its segments.
//!
//! Each check is seeded with a hash of its segment's mark and of every block header since, and each
//! mark names the hash before it. A block therefore passes only in its own place, yet can be checked
//! without the others' content, and a reader can start at any mark.

use xxhash_rust::xxh3::xxh3_64;

use crate::compression::engine::Profile;
use crate::compression::settings::ModelSettings;
use crate::support::varint;
use crate::{Error, Result};

/// The bytes with which every frame begins, and every segment of version 2.
pub const MAGIC: [u8; 4] = *b"\x89CTW";

/// In version 1, a new model starts at each multiple of this many bytes of a frame's content.
pub const VERSION_1_SEGMENT: usize = 16 << 20;

// The flags of a mark, above the memory's five bits.
const HAS_SPAN: u8 = 0x20;
const IS_LATER: u8 = 0x40;
const HAS_DICTIONARY: u8 = 0x80;

/// A place between two blocks of a frame.
#[derive(Clone, Copy)]
pub struct FramePosition {
    pub version: u8,
    pub settings: ModelSettings,
    /// The bytes of content before it.
    pub offset: u64,
    /// The bytes of the frame before it.
    pub input: u64,
    /// The same for the first block of its segment.
    pub segment_input: u64,
    pub seed: u64,
}

/// What begins a segment.
#[derive(Clone, Copy)]
pub struct Mark {
    /// The place just after it.
    pub place: FramePosition,
    /// The bytes of its frame before it. Zero means that it begins the frame.
    pub input: u64,
    /// The low bits of the seed before it.
    link: u32,
    /// If its writer knew them: the bytes of its segment's blocks, which another mark then follows.
    pub span: Option<u64>,
}

impl FramePosition {
    pub fn starts_segment(&self) -> bool {
        match self.version {
            1 => self.offset.is_multiple_of(VERSION_1_SEGMENT as u64),
            _ => self.input == self.segment_input,
        }
    }

    pub fn damaged(&self) -> Error {
        Error::Data(format!(
            "the block at byte {} of the content is damaged, repeated or out of order",
            self.offset
        ))
    }
}

impl Mark {
    fn new(version: u8, settings: ModelSettings, bytes: &[u8], [input, offset]: [u64; 2]) -> Self {
        let after = input + (MAGIC.len() + bytes.len()) as u64;
        let seed = xxh3_64(bytes);
        let place =
            FramePosition { version, settings, offset, input: after, segment_input: after, seed };
        Self { place, input, link: 0, span: None }
    }

    /// Whether it is the one that was written after the end of a segment at `before`.
    pub fn follows(&self, before: &FramePosition) -> bool {
        (self.input, self.place.offset, self.link)
            == (before.input + 1, before.offset, before.seed as u32)
    }

    /// Writes a frame's first mark, or the one after the segment that ends at `before`, and returns
    /// the place after it. The byte that ends that segment is the caller's to write.
    pub fn write(
        out: &mut Vec<u8>,
        version: u8,
        settings: ModelSettings,
        before: Option<FramePosition>,
        span: Option<u64>,
    ) -> FramePosition {
        let start = before.map_or([0, 0], |before| [before.input + 1, before.offset]);
        let bytes = if version == 1 {
            settings.to_bytes()
        } else {
            let flag = |is_set: bool, flag| if is_set { flag } else { 0 };
            let flags = flag(span.is_some(), HAS_SPAN)
                | flag(before.is_some(), IS_LATER)
                | flag(settings.dictionary.is_some(), HAS_DICTIONARY);
            let mut bytes = vec![version, settings.profile.id, flags | settings.memory_log];
            bytes.extend(settings.dictionary.iter().flat_map(|id| id.to_le_bytes()));
            bytes.extend(span.into_iter().flat_map(varint::bytes));
            if let Some(before) = before {
                bytes.extend(start.into_iter().flat_map(varint::bytes));
                bytes.extend((before.seed as u32).to_le_bytes());
            }
            bytes.extend((xxh3_64(&bytes) as u16).to_le_bytes());
            bytes
        };
        out.extend(MAGIC.iter().chain(&bytes));
        Self::new(version, settings, &bytes, start).place
    }

    /// Parses a mark, and returns what follows it. `None` asks for more bytes.
    pub fn parse(bytes: &[u8], is_first_in_file: bool) -> Result<Option<(Self, &[u8])>> {
        match bytes.strip_prefix(&MAGIC) {
            Some(fields @ [2, ..]) => Self::parse_version_2(fields),
            Some(fields) => Ok(ModelSettings::parse(fields)?.map(|(settings, rest)| {
                (Self::new(1, settings, &fields[..fields.len() - rest.len()], [0, 0]), rest)
            })),
            None if MAGIC.starts_with(bytes) => Ok(None),
            None if is_first_in_file => {
                Err(Error::Data("not contextree data: the magic number is wrong".into()))
            }
            None => Err(Error::Data("trailing bytes after the end of a frame".into())),
        }
    }

    fn parse_version_2(bytes: &[u8]) -> Result<Option<(Self, &[u8])>> {
        let damaged = || Error::Data("the header is damaged: its checksum does not match".into());
        let Some((&[_, id, flags], mut rest)) = bytes.split_first_chunk() else { return Ok(None) };
        // Takes a field that is there only under its flag. Eight bytes keep sums of them in range.
        macro_rules! field {
            ($flag:expr, $taken:expr) => {
                match (flags & $flag != 0).then(|| $taken).transpose()? {
                    Some(None) => return Ok(None),
                    taken => taken.flatten(),
                }
            };
        }
        let word = |rest: &mut &[u8]| {
            let bytes = rest.split_off(..4).and_then(|bytes| bytes.first_chunk().copied());
            Ok::<_, Error>(bytes.map(u32::from_le_bytes))
        };
        let dictionary = field!(HAS_DICTIONARY, word(&mut rest));
        let span = field!(HAS_SPAN, varint::take(&mut rest, 8, damaged));
        let input = field!(IS_LATER, varint::take(&mut rest, 8, damaged));
        let offset = field!(IS_LATER, varint::take(&mut rest, 8, damaged));
        let link = field!(IS_LATER, word(&mut rest)).unwrap_or(0);
        let length = bytes.len() - rest.len();
        let Some((&sum, rest)) = rest.split_first_chunk() else { return Ok(None) };
        if u16::from_le_bytes(sum) != xxh3_64(&bytes[..length]) as u16 {
            return Err(damaged());
        }
        let profile = Profile::with_id(id).ok_or_else(|| ModelSettings::unknown_profile(id))?;
        let memory_log = flags & 31;
        if memory_log < profile.least_memory_log() || input == Some(0) {
            return Err(Error::Data(format!("the header has invalid settings {flags:#04x}")));
        }
        let settings =
            ModelSettings { memory_log, dictionary, ..ModelSettings::for_profile(profile) };
        let start = [input, offset].map(Option::unwrap_or_default);
        Ok(Some((Self { link, span, ..Self::new(2, settings, &bytes[..length + 2], start) }, rest)))
    }
}
