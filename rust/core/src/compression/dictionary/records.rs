//! Coding records that each stand alone, one at a time or many at once.

use crate::compression::limits::DEFAULT_MAX_MESSAGE;
use crate::compression::parallel;
use crate::support::memory::try_filled;
use crate::{Error, Poll, Result, no_poll};

/// How many records a thread takes at a time.
const BATCH: usize = 64;

/// A [`Dictionary`](super::Dictionary) or a [`DictionarySet`](super::DictionarySet).
pub trait RecordCoder: Sync {
    /// [`compress`](Self::compress) with a poll that can stop it.
    fn compress_with(&self, record: &[u8], poll: Poll) -> Result<Vec<u8>>;

    /// [`decompress`](Self::decompress) with a cap on the record's length, and a poll.
    fn decompress_with(&self, coded: &[u8], max_output: u64, poll: Poll) -> Result<Vec<u8>>;

    /// Codes a record that stands alone.
    fn compress(&self, record: &[u8]) -> Result<Vec<u8>> {
        self.compress_with(record, &mut no_poll)
    }

    /// Undoes [`compress`](Self::compress), for a record of at most [`DEFAULT_MAX_MESSAGE`] bytes.
    fn decompress(&self, coded: &[u8]) -> Result<Vec<u8>> {
        self.decompress_with(coded, DEFAULT_MAX_MESSAGE, &mut no_poll)
    }

    /// Codes each record, on `threads` threads, where 0 means one for each core. A missing
    /// record stays missing.
    fn compress_many(
        &self,
        records: &[Option<&[u8]>],
        threads: usize,
        poll: Poll,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        each(records, threads, poll, &|record, poll| self.compress_with(record, poll))
    }

    /// Decodes each record, of at most `max_output` bytes. An error for damage gives its index.
    fn decompress_many(
        &self,
        records: &[Option<&[u8]>],
        max_output: u64,
        threads: usize,
        poll: Poll,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        each(records, threads, poll, &|record, poll| self.decompress_with(record, max_output, poll))
    }
}

type RecordWork<'a> = &'a (dyn Fn(&[u8], Poll) -> Result<Vec<u8>> + Sync);

fn each(
    records: &[Option<&[u8]>],
    threads: usize,
    poll: Poll,
    work: RecordWork,
) -> Result<Vec<Option<Vec<u8>>>> {
    let mut results = try_filled(None, records.len())?;
    let mut batches = Vec::from_iter(results.chunks_mut(BATCH).enumerate());
    parallel::for_each(
        &mut batches,
        parallel::thread_count(threads)?,
        poll,
        |(batch, results), poll| {
            for (index, result) in (*batch * BATCH..).zip(results.iter_mut()) {
                *result = records[index].map(|record| work(record, poll)).transpose().map_err(
                    |error| match error {
                        Error::Data(why) => Error::Data(format!("record {index}: {why}")),
                        other => other,
                    },
                )?;
            }
            poll()
        },
    )?;
    Ok(results)
}
