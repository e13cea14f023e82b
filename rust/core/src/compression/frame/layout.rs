//! The bytes of a frame around its payloads, written and parsed without any decoding.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::place::{FramePosition, MAGIC, Mark};
use crate::Result;
use crate::compression::settings::ModelSettings;
use crate::compression::sorted::LONGEST_SORT;
use crate::support::memory::{append, try_copy};
use crate::support::varint;

/// The most content in a block that goes through the streaming engine.
pub const BLOCK: usize = 256 << 10;

/// The least memory under which a segment may hold runs, which covers their model.
const LEAST_RUNS_MEMORY: u64 = 4 << 20;

/// In version 2, this in a block's place says that a mark follows.
const NEXT_SEGMENT: u8 = 1;

/// A segment of more bytes than this is followed by a mark, if only an empty segment's, so that the
/// end of a file can be checked from its last few pages.
pub const LONG_SEGMENT: u64 = 60 << 10;

/// How a block holds its content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlockKind {
    /// No content: the frame ends.
    End,
    /// Coded by the streaming engine.
    Coded,
    /// As it is. Later matches can find it.
    Stored,
    /// As it is, because coding made it no smaller. The model has learned it all the same.
    Learned,
    /// Transformed, and coded as runs. It needs no block before it, and ends their model.
    Runs,
}

/// A block that is ready to be written.
pub struct EncodedBlock<'a> {
    pub kind: BlockKind,
    /// Whether the streaming engine sees it through the filter for x86 calls.
    pub is_filtered: bool,
    pub content: &'a [u8],
    /// Its payload, if that is not its content.
    pub coded: Option<Vec<u8>>,
}

impl EncodedBlock<'_> {
    fn payload(&self) -> &[u8] {
        self.coded.as_deref().unwrap_or(self.content)
    }

    /// Its header up to the check.
    fn lengths(&self) -> impl Iterator<Item = u8> {
        let kind = match self.kind {
            BlockKind::End | BlockKind::Runs => 0,
            BlockKind::Coded => 1,
            BlockKind::Stored => 2,
            BlockKind::Learned => 3,
        };
        let tag = self.content.len() << 3 | usize::from(self.is_filtered) << 2 | kind;
        let numbers = [tag].into_iter().chain(self.coded.as_ref().map(Vec::len));
        numbers.flat_map(|number| varint::bytes(number as u64))
    }

    /// The bytes that it takes in a frame.
    pub fn size(&self) -> u64 {
        (self.lengths().count() + 4 + self.payload().len()) as u64
    }
}

/// A block's header.
#[derive(Clone, Copy)]
pub struct BlockHeader {
    pub place: FramePosition,
    pub kind: BlockKind,
    pub is_filtered: bool,
    pub content: usize,
    pub payload: usize,
    check: u32,
}

/// What may come after a block, or after a mark.
pub enum Header {
    Block(BlockHeader),
    Mark(Mark),
}

impl BlockHeader {
    /// Whether it can be decoded without the blocks before it.
    pub fn stands_alone(&self) -> bool {
        self.place.starts_segment() || matches!(self.kind, BlockKind::End | BlockKind::Runs)
    }

    /// The payload that `bytes` in the frame stand for.
    pub fn unmask<'a>(&self, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        if self.place.version == 1 {
            return Ok(Cow::Borrowed(bytes));
        }
        let mut payload = try_copy(bytes)?;
        mask(&mut payload, self.check);
        Ok(Cow::Owned(payload))
    }

    pub fn verify(&self, content: &[u8], payload: &[u8]) -> Result<()> {
        let check = self.place.check(self.kind, content, payload);
        if check == self.check { Ok(()) } else { Err(self.place.damaged()) }
    }
}

/// Keeps the marks of a compressed file that is stored inside another from passing for real ones.
fn mask(payload: &mut [u8], check: u32) {
    let (words, rest) = payload.as_chunks_mut();
    words.iter_mut().for_each(|word| *word = (u32::from_le_bytes(*word) ^ check).to_le_bytes());
    rest.iter_mut().zip(check.to_le_bytes()).for_each(|(byte, mask)| *byte ^= mask);
}

/// The most content in a block of runs under `settings`. Undoing a sort takes four bytes for each.
pub fn longest_runs(settings: ModelSettings) -> usize {
    let memory = settings.memory();
    if memory < LEAST_RUNS_MEMORY { 0 } else { (memory / 4).min(LONGEST_SORT as u64) as usize }
}

impl FramePosition {
    fn check(&self, kind: BlockKind, content: &[u8], payload: &[u8]) -> u32 {
        // Two payloads may give the same content, and a flipped bit should not pass unseen.
        let covers_payload = self.version > 1 && matches!(kind, BlockKind::Coded | BlockKind::Runs);
        let seed = if covers_payload { xxh3_64_with_seed(payload, self.seed) } else { self.seed };
        xxh3_64_with_seed(content, seed) as u32
    }

    fn pass(&mut self, header: &[u8], content: usize, payload: usize) {
        self.seed = xxh3_64_with_seed(header, self.seed);
        self.offset += content as u64;
        self.input += (header.len() + payload) as u64;
    }

    /// Ends the segment, and begins another.
    pub fn write_mark(&mut self, out: &mut Vec<u8>, settings: ModelSettings, span: Option<u64>) {
        if self.version > 1 {
            out.push(NEXT_SEGMENT);
            *self = Mark::write(out, self.version, settings, Some(*self), span);
        }
    }

    pub fn write_block(&mut self, out: &mut Vec<u8>, block: &EncodedBlock) -> Result<()> {
        let payload = block.payload();
        let check = self.check(block.kind, block.content, payload);
        let header = Vec::from_iter(block.lengths().chain(check.to_le_bytes()));
        self.pass(&header, block.content.len(), payload.len());
        append(out, &header)?;
        let start = out.len();
        append(out, payload)?;
        if self.version > 1 {
            mask(&mut out[start..], check);
        }
        Ok(())
    }

    pub fn write_end(mut self, out: &mut Vec<u8>) -> Result<()> {
        if self.input - self.segment_input > LONG_SEGMENT {
            self.write_mark(out, self.settings, None);
        }
        let end =
            EncodedBlock { kind: BlockKind::End, is_filtered: false, content: &[], coded: None };
        self.write_block(out, &end)
    }

    /// Passes the block or mark at the start of `bytes`, and returns it and its length. A block's
    /// payload counts, but need not have arrived. `None` asks for more bytes.
    pub fn parse_next(&mut self, bytes: &[u8]) -> Result<Option<(Header, usize)>> {
        if let Some(parsed) = self.parse_mark(bytes) {
            let Some((mark, length)) = parsed? else { return Ok(None) };
            if !mark.follows(self) {
                return Err(self.damaged());
            }
            *self = mark.place;
            return Ok(Some((Header::Mark(mark), length)));
        }
        let mut rest = bytes;
        let Some(tag) = self.take_number(&mut rest)? else { return Ok(None) };
        let (is_filtered, content) = (tag & 4 != 0, tag >> 3);
        let first = if content == 0 { BlockKind::End } else { BlockKind::Runs };
        let kind = [first, BlockKind::Coded, BlockKind::Stored, BlockKind::Learned][tag & 3];
        let is_coded = matches!(kind, BlockKind::Coded | BlockKind::Runs);
        let payload = if is_coded { self.take_number(&mut rest)? } else { Some(content) };
        let Some(payload) = payload else { return Ok(None) };
        let is_streamed = matches!(kind, BlockKind::Coded | BlockKind::Learned);
        if content > self.room(kind)
            || payload > content
            || (content == 0) != (kind == BlockKind::End)
            || is_filtered && !is_streamed
        {
            return Err(self.damaged());
        }
        let Some((&check, rest)) = rest.split_first_chunk() else { return Ok(None) };
        let check = u32::from_le_bytes(check);
        let header = BlockHeader { place: *self, kind, is_filtered, content, payload, check };
        if kind == BlockKind::End {
            header.verify(&[], &[])?;
        }
        let length = bytes.len() - rest.len();
        self.pass(&bytes[..length], content, payload);
        Ok(Some((Header::Block(header), length + payload)))
    }

    /// If `bytes` begin with the end of a segment: the mark after it, and the length of both.
    pub fn parse_mark(&self, bytes: &[u8]) -> Option<Result<Option<(Mark, usize)>>> {
        let fields = bytes.strip_prefix(&[NEXT_SEGMENT]).filter(|_| self.version > 1)?;
        let parsed = match Mark::parse(fields, false) {
            // Only a header with its magic number can say more, such as that it is of a later release.
            Err(_) if !fields.starts_with(&MAGIC) => Err(self.damaged()),
            parsed => parsed,
        };
        Some(parsed.map(|parsed| parsed.map(|(mark, rest)| (mark, bytes.len() - rest.len()))))
    }

    /// The most content that a block of `kind` may have here.
    fn room(&self, kind: BlockKind) -> usize {
        match (self.version, kind) {
            (1, BlockKind::Runs) => 0,
            (1, _) => BLOCK - (self.offset % BLOCK as u64) as usize,
            (_, BlockKind::Runs) => longest_runs(self.settings),
            (_, BlockKind::Stored) => longest_runs(self.settings).max(BLOCK),
            _ => BLOCK,
        }
    }

    fn take_number(&self, bytes: &mut &[u8]) -> Result<Option<usize>> {
        Ok(varint::take(bytes, 4, || self.damaged())?.map(|number| number as usize))
    }
}
