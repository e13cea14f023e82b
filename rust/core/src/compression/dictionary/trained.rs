//! A trained dictionary, and the coding of records with it.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use crate::compression::check::CheckBits;
use crate::compression::engine::{AdaptiveBit, ByteModel};
use crate::compression::limits::DEFAULT_MAX_MESSAGE;
use crate::compression::packet::{LengthCap, MessageModel};
use crate::compression::settings::ModelSettings;
use crate::{Poll, Result, no_poll};

/// The binary logarithm of the most memory that coding one record takes.
const RECORD_MEMORY_LOG: u8 = 24;

/// A model trained on samples, with which short records compress well. Clones share it.
///
/// ```
/// use contextree::compression::Dictionary;
///
/// let samples: Vec<_> = (0..200).map(|n| format!("GET /item/{n} HTTP/1.1 200 OK")).collect();
/// let dictionary = Dictionary::train(&samples, 5)?;
/// let record = dictionary.compress(b"GET /item/731 HTTP/1.1 200 OK")?;
/// assert!(record.len() < 12);
///
/// let reopened = Dictionary::from_bytes(dictionary.as_bytes())?;
/// assert_eq!(reopened.decompress(&record)?, b"GET /item/731 HTTP/1.1 200 OK");
/// # Ok::<(), contextree::Error>(())
/// ```
#[derive(Clone)]
pub struct Dictionary {
    model: Arc<ByteModel>,
    ending: AdaptiveBit,
    pub(super) settings: ModelSettings,
    level: u8,
    saved: Arc<Vec<u8>>,
    /// The hash that `saved` ends with.
    digest: u64,
}

impl Dictionary {
    pub(super) fn new(
        learner: MessageModel,
        settings: ModelSettings,
        level: u8,
        saved: Vec<u8>,
    ) -> Self {
        let MessageModel { model, ending } = learner;
        let digest = xxh3_64(&saved[..saved.len() - 8]);
        Self { model: Arc::new(model), ending, settings, level, saved: Arc::new(saved), digest }
    }

    /// The saved form: versioned, checksummed, and about as large as the compressed samples.
    pub fn as_bytes(&self) -> &[u8] {
        &self.saved
    }

    /// Names this dictionary in frames and on connections.
    pub fn id(&self) -> u32 {
        self.digest as u32
    }

    /// The level that it was trained at.
    pub fn level(&self) -> u8 {
        self.level
    }

    /// The width of the check on its records.
    pub fn check(&self) -> CheckBits {
        self.settings.check
    }

    /// The bytes of memory that it holds.
    pub fn nbytes(&self) -> usize {
        self.model.nbytes() + self.saved.len()
    }

    /// Codes a record that stands alone.
    pub fn compress(&self, record: &[u8]) -> Result<Vec<u8>> {
        self.compress_with(record, &mut no_poll)
    }

    /// [`compress`](Self::compress) with a poll that can stop it.
    pub fn compress_with(&self, record: &[u8], poll: Poll) -> Result<Vec<u8>> {
        self.overlay().pack(Vec::new(), record, self.check(), &mut { self.digest }, poll)
    }

    /// Undoes [`compress`](Self::compress), for a record of at most [`DEFAULT_MAX_MESSAGE`] bytes.
    pub fn decompress(&self, coded: &[u8]) -> Result<Vec<u8>> {
        self.decompress_with(coded, DEFAULT_MAX_MESSAGE, &mut no_poll)
    }

    /// [`decompress`](Self::decompress) with a cap on the record's length, and a poll.
    pub fn decompress_with(&self, coded: &[u8], max_output: u64, poll: Poll) -> Result<Vec<u8>> {
        let cap = LengthCap("max_output", max_output);
        self.overlay().unpack(coded, cap, self.check(), &mut { self.digest }, poll)
    }

    /// A new model that reads this one and writes only to itself.
    fn overlay(&self) -> MessageModel {
        let model = ByteModel::new(self.settings.profile, RECORD_MEMORY_LOG, Some(self.model()));
        MessageModel { model, ending: self.ending }
    }

    pub(super) fn model(&self) -> Arc<ByteModel> {
        Arc::clone(&self.model)
    }

    pub(in crate::compression) fn ending(&self) -> AdaptiveBit {
        self.ending
    }
}
