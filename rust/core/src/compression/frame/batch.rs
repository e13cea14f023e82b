//! Decoding a series of blocks, with one job for each segment among them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::block;
use super::meter::ProgressMeter;
use super::scanner::{ScannedBlock, Scanner};
use crate::compression::dictionary::Dictionary;
use crate::compression::engine::ByteModel;
use crate::compression::parallel;
use crate::{Error, Poll, Result};

pub struct BlockBatch<'a> {
    pub blocks: &'a [ScannedBlock],
    /// Holds the blocks' payloads.
    pub scanner: &'a Scanner,
    pub dictionaries: &'a [Dictionary],
    pub threads: usize,
    pub meter: &'a ProgressMeter,
}

/// The part of one segment that is in a batch.
struct SegmentToDecode<'a> {
    model: Option<ByteModel>,
    blocks: &'a [ScannedBlock],
    content: &'a mut [u8],
    /// Whether a later batch may need the model.
    is_last: bool,
    verified: usize,
    fault: Option<Error>,
}

impl BlockBatch<'_> {
    /// Appends to `out` the content of every block before the first that fails. `model` is that of
    /// the segment that the first block continues, and becomes that of the last.
    pub fn decode(
        &self,
        model: &mut Option<ByteModel>,
        out: &mut Vec<u8>,
        poll: Poll,
    ) -> Result<()> {
        let size = |blocks: &[ScannedBlock]| blocks.iter().map(|block| block.header.content).sum();
        let start = out.len();
        out.try_reserve_exact(size(self.blocks))?;
        out.resize(start + size(self.blocks), 0);

        let (mut segments, mut rest) = (Vec::new(), &mut out[start..]);
        for blocks in self.blocks.chunk_by(|_, next| !next.header.stands_alone()) {
            let model = model.take().filter(|_| !blocks[0].header.stands_alone());
            let content = rest.split_off_mut(..size(blocks)).expect("`out` has room for all");
            let is_last = rest.is_empty();
            segments.try_reserve(1)?;
            segments.push(SegmentToDecode {
                model,
                blocks,
                content,
                is_last,
                verified: 0,
                fault: None,
            });
        }
        let first_fault = AtomicU64::new(u64::MAX);
        let outcome = parallel::for_each(&mut segments, self.threads, poll, |segment, poll| {
            for block in
                segment.blocks.iter().take_while(|block| block.start <= first_fault.load(Relaxed))
            {
                match self.decode_block(segment, block, poll) {
                    Ok(()) => poll()?,
                    Err(Error::Interrupted) => return Err(Error::Interrupted),
                    Err(fault) => {
                        segment.fault = Some(fault);
                        first_fault.fetch_min(block.start, Relaxed);
                        break;
                    }
                }
            }
            segment.model.take_if(|_| !segment.is_last);
            Ok(())
        });

        let mut end = start;
        let outcome = outcome.and_then(|()| {
            segments.into_iter().try_for_each(|segment| {
                (end, *model) = (end + segment.verified, segment.model);
                segment.fault.map_or(Ok(()), Err)
            })
        });
        out.truncate(end);
        outcome
    }

    fn decode_block(
        &self,
        segment: &mut SegmentToDecode,
        block: &ScannedBlock,
        poll: Poll,
    ) -> Result<()> {
        let (header, payload) = (&block.header, self.scanner.payload(block));
        let content = &mut segment.content[segment.verified..][..header.content];
        block::decode(&mut segment.model, self.dictionaries, header, payload, content, poll)?;
        segment.verified += header.content;
        self.meter.add(header.payload, header.content);
        Ok(())
    }
}
