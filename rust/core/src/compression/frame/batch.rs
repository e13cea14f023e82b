//! Decoding a series of blocks, with one job for each segment among them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::meter::Meter;
use super::scanner::{Block, Scanner};
use super::{block, parallel};
use crate::compression::Dictionary;
use crate::compression::engine::Model;
use crate::{Error, Poll, Result};

pub struct Batch<'a> {
    pub blocks: &'a [Block],
    /// Holds the blocks' payloads.
    pub scanner: &'a Scanner,
    pub dictionary: Option<&'a Dictionary>,
    pub threads: usize,
    pub meter: &'a Meter,
}

/// The part of one segment that is in a batch.
struct Run<'a> {
    model: Option<Model>,
    blocks: &'a [Block],
    content: &'a mut [u8],
    /// Whether a later batch may need the model.
    is_last: bool,
    verified: usize,
    fault: Option<Error>,
}

impl Batch<'_> {
    /// Appends to `out` the content of every block before the first that fails. `model` is that of
    /// the segment that the first block continues, and becomes that of the last.
    pub fn decode(&self, model: &mut Option<Model>, out: &mut Vec<u8>, poll: Poll) -> Result<()> {
        let size = |blocks: &[Block]| blocks.iter().map(|block| block.header.content).sum();
        let start = out.len();
        out.try_reserve_exact(size(self.blocks))?;
        out.resize(start + size(self.blocks), 0);

        let (mut runs, mut rest) = (Vec::new(), &mut out[start..]);
        for blocks in self.blocks.chunk_by(|_, next| !next.header.place.starts_segment()) {
            let model = model.take().filter(|_| !blocks[0].header.place.starts_segment());
            let content = rest.split_off_mut(..size(blocks)).expect("`out` has room for all");
            let is_last = rest.is_empty();
            runs.try_reserve(1)?;
            runs.push(Run { model, blocks, content, is_last, verified: 0, fault: None });
        }
        let first_fault = AtomicU64::new(u64::MAX);
        let outcome = parallel::for_each(&mut runs, self.threads, poll, |run, poll| {
            for block in
                run.blocks.iter().take_while(|block| block.start <= first_fault.load(Relaxed))
            {
                if let Err(fault) = self.decode_block(run, block) {
                    run.fault = Some(fault);
                    first_fault.fetch_min(block.start, Relaxed);
                    break;
                }
                poll()?;
            }
            run.model.take_if(|_| !run.is_last);
            Ok(())
        });

        let mut end = start;
        let outcome = outcome.and_then(|()| {
            runs.into_iter().try_for_each(|run| {
                (end, *model) = (end + run.verified, run.model);
                run.fault.map_or(Ok(()), Err)
            })
        });
        out.truncate(end);
        outcome
    }

    fn decode_block(&self, run: &mut Run, block: &Block) -> Result<()> {
        let header = &block.header;
        if header.content == 0 {
            run.model = None;
            return Ok(());
        }
        let model = run.model.get_or_insert_with(|| header.place.settings.model(self.dictionary));
        let content = &mut run.content[run.verified..][..header.content];
        block::decode(model, header, self.scanner.payload(block), content)?;
        run.verified += header.content;
        self.meter.add(header.payload, header.content);
        Ok(())
    }
}
