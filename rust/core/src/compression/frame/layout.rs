//! The bytes of a frame around its payloads, written and parsed without any decoding.
//!
//! Each check is seeded with a hash of the frame's header and of every block header before it.
//! A block therefore passes only in its own place, yet can be checked without the others' content.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::compression::settings::ModelSettings;
use crate::compression::transform::Transform;
use crate::support::memory::append;
use crate::support::varint;
use crate::{Error, Result};

/// The bytes with which every frame begins.
pub const MAGIC: [u8; 4] = *b"\x89CTW";

/// No block crosses a multiple of this many bytes of a frame's content.
pub const BLOCK: usize = 256 << 10;

/// A new model starts at each multiple of this many bytes of a frame's content.
pub const SEGMENT: usize = 16 << 20;

/// How a block holds its content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlockKind {
    /// No content: the frame ends.
    End = 0,
    Coded = 1,
    /// As it is. Later matches can find it.
    Stored = 2,
    /// As it is, because coding made it no smaller. The model has learned it all the same.
    Learned = 3,
}

/// A block's kind, and the transform through which the model sees it.
#[derive(Clone, Copy)]
pub struct BlockForm {
    pub kind: BlockKind,
    pub transform: Option<Transform>,
}

impl BlockForm {
    pub const END: Self = Self { kind: BlockKind::End, transform: None };
}

/// A place between two blocks of a frame.
#[derive(Clone, Copy)]
pub struct FramePosition {
    pub settings: ModelSettings,
    /// The bytes of content before it.
    pub offset: u64,
    seed: u64,
}

/// A block's header.
#[derive(Clone, Copy)]
pub struct BlockHeader {
    pub place: FramePosition,
    pub form: BlockForm,
    pub content: usize,
    pub payload: usize,
    check: u32,
}

impl BlockHeader {
    pub fn verify(&self, content: &[u8]) -> Result<()> {
        if self.place.check(content) == self.check { Ok(()) } else { Err(self.place.damaged()) }
    }
}

impl FramePosition {
    fn start(settings: ModelSettings) -> Self {
        Self { settings, offset: 0, seed: settings.seed() }
    }

    pub fn starts_segment(&self) -> bool {
        self.offset.is_multiple_of(SEGMENT as u64)
    }

    fn check(&self, content: &[u8]) -> u32 {
        xxh3_64_with_seed(content, self.seed) as u32
    }

    fn pass(&mut self, header: &[u8], content: usize) {
        self.seed = xxh3_64_with_seed(header, self.seed);
        self.offset += content as u64;
    }

    pub fn damaged(&self) -> Error {
        Error::Data(format!(
            "the block at byte {} of the content is damaged, repeated or out of order",
            self.offset
        ))
    }

    /// Writes a frame's header.
    pub fn write_start(out: &mut Vec<u8>, settings: ModelSettings) -> Self {
        out.extend(MAGIC.into_iter().chain(settings.to_bytes()));
        Self::start(settings)
    }

    /// Writes a block. `coded` is its payload if it is coded.
    pub fn write_block(
        &mut self,
        out: &mut Vec<u8>,
        form: BlockForm,
        content: &[u8],
        coded: &[u8],
    ) -> Result<()> {
        let BlockForm { kind, transform } = form;
        let transform_bit = match transform {
            None => 0,
            Some(Transform::X86Calls) => 4,
        };
        let mut header = Vec::with_capacity(16);
        header.extend(varint::bytes((content.len() as u64) << 3 | transform_bit | kind as u64));
        if kind == BlockKind::Coded {
            header.extend(varint::bytes(coded.len() as u64));
        }
        header.extend(self.check(content).to_le_bytes());
        self.pass(&header, content.len());
        append(out, &header)?;
        append(out, if kind == BlockKind::Coded { coded } else { content })
    }

    /// Parses a frame's header, and returns what follows it. `None` asks for more bytes.
    pub fn parse_start(bytes: &[u8], first: bool) -> Result<Option<(Self, &[u8])>> {
        if let Some(rest) = bytes.strip_prefix(&MAGIC) {
            Ok(ModelSettings::parse(rest)?.map(|(settings, rest)| (Self::start(settings), rest)))
        } else if MAGIC.starts_with(bytes) {
            Ok(None)
        } else if first {
            Err(Error::Data("not contextree data: the magic number is wrong".into()))
        } else {
            Err(Error::Data("trailing bytes after the end of a frame".into()))
        }
    }

    /// Passes the block at the start of `bytes`, and returns its header and what follows its
    /// payload. `None` asks for more bytes.
    pub fn parse_block<'a>(&mut self, bytes: &'a [u8]) -> Result<Option<(BlockHeader, &'a [u8])>> {
        let mut rest = bytes;
        let Some(tag) = self.take_number(&mut rest)? else { return Ok(None) };
        let kind =
            [BlockKind::End, BlockKind::Coded, BlockKind::Stored, BlockKind::Learned][tag & 3];
        let (transform, content) = ((tag & 4 != 0).then_some(Transform::X86Calls), tag >> 3);
        let payload =
            if kind == BlockKind::Coded { self.take_number(&mut rest)? } else { Some(content) };
        let Some(payload) = payload else { return Ok(None) };
        let room = BLOCK - (self.offset % BLOCK as u64) as usize;
        let is_transform_misplaced =
            transform.is_some() && matches!(kind, BlockKind::End | BlockKind::Stored);
        if content > room
            || payload > content
            || (content == 0) != (kind == BlockKind::End)
            || is_transform_misplaced
        {
            return Err(self.damaged());
        }
        let Some((&check, rest)) = rest.split_first_chunk() else { return Ok(None) };
        let Some(after) = rest.get(payload..) else { return Ok(None) };
        let header = BlockHeader {
            place: *self,
            form: BlockForm { kind, transform },
            content,
            payload,
            check: u32::from_le_bytes(check),
        };
        if kind == BlockKind::End {
            header.verify(&[])?;
        }
        self.pass(&bytes[..bytes.len() - rest.len()], content);
        Ok(Some((header, after)))
    }

    fn take_number(&self, bytes: &mut &[u8]) -> Result<Option<usize>> {
        Ok(varint::take(bytes, 4, || self.damaged())?.map(|number| number as usize))
    }
}
