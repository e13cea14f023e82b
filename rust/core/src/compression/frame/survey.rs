//! Describes frames from their headers alone.

use std::collections::BTreeSet;

use super::scanner::{Frames, Scanner};
use crate::Result;

/// What a series of frames holds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Summary {
    /// How many frames there are.
    pub frames: u64,
    /// The bytes of content.
    pub content: u64,
    /// The most memory that a frame's model may take.
    pub memory: u64,
    /// The ids of the dictionaries that the frames need.
    pub dictionaries: BTreeSet<u32>,
}

/// Checks that frames are whole and sums them up. It decodes nothing, so it needs no dictionary,
/// and does not see damage inside a block.
pub struct Survey {
    scanner: Scanner,
    summary: Summary,
}

impl Default for Survey {
    fn default() -> Self {
        Self { scanner: Scanner::new(Frames::Many), summary: Summary::default() }
    }
}

impl Survey {
    /// Takes more input.
    pub fn push(&mut self, input: &[u8]) -> Result<()> {
        self.scanner.push(input, |settings| {
            self.summary.frames += 1;
            self.summary.memory = self.summary.memory.max(settings.memory());
            self.summary.dictionaries.extend(settings.dictionary);
            Ok(())
        })?;
        self.scanner.blocks.clear();
        self.scanner.check()
    }

    /// Ends the input.
    pub fn finish(&mut self) -> Result<Summary> {
        self.scanner.finish();
        self.scanner.check()?;
        Ok(Summary { content: self.scanner.content(), ..self.summary.clone() })
    }
}
