//! Measures how small a profile makes a set of files.

use crate::compression::check::CheckBits;
use crate::compression::dictionary::{RecordCoder, Trainer};
use crate::compression::engine::Profile;
use crate::compression::frame::{Compressor, Flush};
use crate::compression::message::MessageEncoder;
use crate::compression::parallel;
use crate::compression::settings::ModelSettings;
use crate::{Error, Poll, Result, no_poll};

/// How each file of a corpus is compressed. Packets and records are measured without their checks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CorpusUse {
    /// As one frame.
    Whole,
    /// Each line is a message on one connection.
    Lines {
        /// The most memory that the connection's model takes.
        memory: u64,
    },
    /// The first half of the lines trains a dictionary, and each of the others is a record.
    Records,
}

/// The files to tune on.
pub struct Corpus {
    files: Vec<Vec<u8>>,
    used_as: CorpusUse,
}

impl Corpus {
    /// Fails if there are no files, or one has nothing to compress.
    pub fn new(files: Vec<Vec<u8>>, used_as: CorpusUse) -> Result<Self> {
        let least_lines = if used_as == CorpusUse::Records { 2 } else { 1 };
        if files.is_empty() || files.iter().any(|file| lines(file).count() < least_lines) {
            return Err(Error::Argument(
                "give at least one file, and none that is empty or, for records, a single line"
                    .into(),
            ));
        }
        Ok(Self { files, used_as })
    }

    /// Each file's compressed size, measured on all cores.
    pub(super) fn sizes(&self, profile: &'static Profile) -> Result<Vec<usize>> {
        let mut jobs: Vec<_> = self.files.iter().map(|file| (file, 0)).collect();
        let threads = parallel::thread_count(0)?;
        parallel::for_each(&mut jobs, threads, &mut no_poll, |(file, size), poll| {
            *size = self.size(profile, file, poll)?;
            Ok(())
        })?;
        Ok(jobs.into_iter().map(|(_, size)| size).collect())
    }

    fn size(&self, profile: &'static Profile, file: &[u8], poll: Poll) -> Result<usize> {
        let settings =
            ModelSettings { check: CheckBits::None, ..ModelSettings::for_profile(profile) };
        match self.used_as {
            CorpusUse::Whole => {
                Ok(Compressor::from_settings(settings)?.compress(file, Flush::Frame)?.len())
            }
            CorpusUse::Lines { memory } => {
                let mut encoder = MessageEncoder::from_settings(settings, None, memory, u64::MAX)?;
                lines(file).map(|line| Ok(encoder.encode(line)?.len())).sum()
            }
            CorpusUse::Records => {
                let (half, level) = (lines(file).count() / 2, *profile.levels.start());
                let mut trainer = Trainer::from_settings(settings, level, u64::MAX);
                lines(file).take(half).try_for_each(|line| trainer.add(line))?;
                let dictionary = trainer.finish(poll)?;
                lines(file).skip(half).map(|line| Ok(dictionary.compress(line)?.len())).sum()
            }
        }
    }
}

/// The lines that are not empty, without their ends.
fn lines(file: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    file.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty())
}
