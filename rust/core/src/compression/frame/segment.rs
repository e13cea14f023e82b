//! Codes the part of one segment that a call to a compressor brings.

use super::choice::{Chooser, Stretch};
use super::layout::{BLOCK, BlockKind, EncodedBlock};
use super::meter::ProgressMeter;
use super::{block, parts};
use crate::compression::dictionary::Dictionary;
use crate::compression::engine::ByteModel;
use crate::compression::settings::ModelSettings;
use crate::compression::transform::Chain;
use crate::{Poll, Result};

pub struct SegmentEncoder<'a> {
    pub settings: ModelSettings,
    pub model: Option<ByteModel>,
    pub stretches: Vec<Stretch<'a>>,
    /// Whether the segment begins with these stretches, and whether it ends with them.
    pub begins: bool,
    pub ends: bool,
    /// Whether it is all one stretch, so that its mark can say how long it is.
    pub is_one_stretch: bool,
    pub blocks: Vec<EncodedBlock<'a>>,
}

impl<'a> SegmentEncoder<'a> {
    /// Turns the stretches into blocks.
    pub fn encode(
        &mut self,
        chooser: &Chooser,
        dictionaries: &[Dictionary],
        meter: &ProgressMeter,
        poll: Poll,
    ) -> Result<()> {
        for stretch in std::mem::take(&mut self.stretches) {
            let choice = chooser.choose(stretch, poll)?;
            let mut as_runs = None;
            for chain in &choice.chains {
                let block = Self::as_runs(chooser, chain, stretch, poll)?;
                as_runs = as_runs.into_iter().chain(block).min_by_key(EncodedBlock::size);
            }
            let mut streamed = Vec::new();
            if as_runs.is_none() || choice.also_streams {
                streamed = self.stream(dictionaries, stretch, meter, poll)?;
            } else {
                meter.add(stretch.content.len(), stretch.content.len());
            }
            let streamed_size = streamed.iter().map(EncodedBlock::size).sum();
            match as_runs.filter(|block| streamed.is_empty() || block.size() < streamed_size) {
                Some(block) => {
                    self.model = None;
                    self.blocks.push(block);
                }
                None => self.blocks.extend(streamed),
            }
        }
        self.model.take_if(|_| self.ends);
        Ok(())
    }

    /// The stretch as one block of runs, unless that is no smaller.
    fn as_runs(
        chooser: &Chooser,
        chain: &Chain,
        Stretch { offset, content, .. }: Stretch<'a>,
        poll: Poll,
    ) -> Result<Option<EncodedBlock<'a>>> {
        let coded = parts::encode(chain, chooser.run_profile(), content, offset, poll)?;
        let (kind, is_smaller) = (BlockKind::Runs, coded.len() < content.len());
        Ok(is_smaller.then_some(EncodedBlock {
            kind,
            is_filtered: false,
            content,
            coded: Some(coded),
        }))
    }

    fn stream(
        &mut self,
        dictionaries: &[Dictionary],
        stretch: Stretch<'a>,
        meter: &ProgressMeter,
        poll: Poll,
    ) -> Result<Vec<EncodedBlock<'a>>> {
        let model = self.settings.model_in(&mut self.model, dictionaries)?;
        let mut blocks: Vec<EncodedBlock> = Vec::new();
        for (start, content) in (0..).step_by(BLOCK).zip(stretch.content.chunks(BLOCK)) {
            let block = block::encode(model, content, stretch.offset + start as u64)?;
            match blocks.last_mut() {
                // Noise shares one header, up to a length that a reader does not mind waiting for.
                Some(last)
                    if [last.kind, block.kind] == [BlockKind::Stored; 2]
                        && last.content.len() < 4 * BLOCK =>
                {
                    last.content =
                        &stretch.content[start - last.content.len()..start + content.len()];
                }
                _ => blocks.push(block),
            }
            meter.add(content.len(), content.len());
            poll()?;
        }
        Ok(blocks)
    }
}
