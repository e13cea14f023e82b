//! A trained dictionary, and the coding of records with it.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use super::records::RecordCoder;
use super::samples::{DictionaryHeader, checked, damaged_dictionary, relearn};
use super::saved::{MODEL_MAGIC, ModelForm};
use crate::compression::check::CheckBits;
use crate::compression::engine::{AdaptiveBit, ByteModel, FrozenModel, Profile, SharedModel};
use crate::compression::packet::{LengthCap, MessageModel};
use crate::compression::settings::ModelSettings;
use crate::support::block::FrozenBytes;
use crate::{Poll, Result, no_poll};

/// The binary logarithm of the most memory that coding one record takes.
const RECORD_MEMORY_LOG: u8 = 24;

/// A model trained on samples, with which short records compress well. Clones share it.
///
/// ```
/// use contextree::compression::{Dictionary, RecordCoder};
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
    model: SharedModel,
    ending: AdaptiveBit,
    pub(super) settings: ModelSettings,
    level: u8,
    saved: Arc<FrozenBytes>,
    /// Where the samples form is in `saved`.
    samples: Range<usize>,
    /// The hash that `saved` ends with.
    digest: u64,
}

impl Dictionary {
    /// The dictionary of a model that has learned the samples in a samples `form`.
    pub(super) fn learned(learner: MessageModel, form: &[u8]) -> Result<Self> {
        let DictionaryHeader { settings, level, budget, .. } = DictionaryHeader::parse(form)?.0;
        let MessageModel { model, ending } = learner;
        match model {
            ByteModel::Plain(model) => {
                let (model, saved) =
                    (SharedModel::Plain(Arc::new(model)), Arc::new(FrozenBytes::copy_of(form)?));
                Ok(Self {
                    model,
                    ending,
                    settings,
                    level,
                    saved,
                    samples: 0..form.len(),
                    digest: checked(form)?.1,
                })
            }
            ByteModel::Fields(model) => {
                let saved = ModelForm::write(form, &model, ending, budget.unwrap_or(0) as usize)?;
                Self::in_place(FrozenBytes::copy_of(&saved)?, Some(model.profile()))
            }
        }
    }

    /// Uses a model form where it lies. The tuner's `profile` differs from the one that it names.
    fn in_place(saved: FrozenBytes, profile: Option<&'static Profile>) -> Result<Self> {
        let ModelForm { samples, model, ending, digest } = ModelForm::parse(&saved)?;
        let DictionaryHeader { mut settings, level, budget, .. } =
            DictionaryHeader::parse(&saved[samples.clone()])?.0;
        settings.profile = profile.unwrap_or(settings.profile);
        let saved = Arc::new(saved);
        let model =
            budget.and_then(|_| FrozenModel::new(settings.profile, Arc::clone(&saved), model));
        let model = SharedModel::Fields(Arc::new(model.ok_or_else(damaged_dictionary)?));
        Ok(Self { model, ending, settings, level, saved, samples, digest })
    }

    /// Opens what [`as_bytes`](Self::as_bytes) or [`as_compact`](Self::as_compact) gave.
    pub fn from_bytes(saved: &[u8]) -> Result<Self> {
        Self::from_bytes_with(saved, &mut no_poll)
    }

    /// [`from_bytes`](Self::from_bytes) with a poll that can stop it.
    pub fn from_bytes_with(saved: &[u8], poll: Poll) -> Result<Self> {
        if saved.starts_with(&MODEL_MAGIC) {
            Self::in_place(FrozenBytes::copy_of(saved)?, None)
        } else {
            Self::learned(relearn(saved, poll)?, saved)
        }
    }

    /// Maps a file that holds [`as_bytes`](Self::as_bytes), so that processes share its pages.
    ///
    /// The file is checked now, and must not be written to or cut while the dictionary lives.
    /// Renaming another over it, or removing it, is harmless. The outer error is the system's.
    pub fn load(file: &File, poll: Poll) -> std::io::Result<Result<Self>> {
        let saved = FrozenBytes::map(file)?;
        Ok(if saved.starts_with(&MODEL_MAGIC) {
            Self::in_place(saved, None)
        } else {
            Self::from_bytes_with(&saved, poll)
        })
    }

    /// The saved form: versioned, checksummed, and ready to use as it is.
    pub fn as_bytes(&self) -> &[u8] {
        &self.saved
    }

    /// A form about as large as the compressed samples, which takes as long to open as training did.
    pub fn as_compact(&self) -> &[u8] {
        &self.saved[self.samples.clone()]
    }

    /// The hash of the saved form, which tells dictionaries apart.
    pub fn digest(&self) -> u64 {
        self.digest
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
        match &self.model {
            SharedModel::Plain(model) => model.nbytes() + self.saved.len(),
            SharedModel::Fields(_) => self.saved.len(),
        }
    }

    /// Appends a coded `record` to `start`.
    pub(super) fn pack(&self, start: Vec<u8>, record: &[u8], poll: Poll) -> Result<Vec<u8>> {
        self.overlay()?.pack(start, record, self.check(), &mut { self.digest }, poll)
    }

    /// A new model that reads this one and writes only to itself.
    fn overlay(&self) -> Result<MessageModel> {
        let mut model =
            ByteModel::new(self.settings.profile, RECORD_MEMORY_LOG, Some(self.model()))?;
        if let ByteModel::Fields(model) = &mut model {
            model.expect_record();
        }
        Ok(MessageModel { model, ending: self.ending })
    }

    pub(super) fn model(&self) -> SharedModel {
        self.model.clone()
    }

    pub(in crate::compression) fn ending(&self) -> AdaptiveBit {
        self.ending
    }
}

impl RecordCoder for Dictionary {
    fn compress_with(&self, record: &[u8], poll: Poll) -> Result<Vec<u8>> {
        self.pack(Vec::new(), record, poll)
    }

    fn decompress_with(&self, coded: &[u8], max_output: u64, poll: Poll) -> Result<Vec<u8>> {
        let cap = LengthCap("max_output", max_output);
        self.overlay()?.unpack(coded, cap, self.check(), &mut { self.digest }, poll)
    }
}
