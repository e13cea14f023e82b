//! Several dictionaries under small keys, so that data outlives the dictionary that wrote it.

use std::collections::BTreeMap;

use super::records::RecordCoder;
use super::trained::Dictionary;
use crate::{Error, Poll, Result};

/// Writes records with its current dictionary, and reads those of any. A record begins with its key.
///
/// ```
/// use contextree::compression::{Dictionary, DictionarySet, RecordCoder};
///
/// let (old, new) = (Dictionary::train(&["state=on"], 5)?, Dictionary::train(&["mode=off"], 5)?);
/// let record = DictionarySet::new([(1, old.clone())].into(), 1)?.compress(b"state=off")?;
/// let both = DictionarySet::new([(1, old), (2, new)].into(), 2)?;
/// assert_eq!(both.decompress(&record)?, b"state=off");
/// # Ok::<(), contextree::Error>(())
/// ```
#[derive(Clone)]
pub struct DictionarySet {
    members: BTreeMap<u8, Dictionary>,
    current: u8,
}

impl DictionarySet {
    /// Fails unless `current` is a key of `members`.
    pub fn new(members: BTreeMap<u8, Dictionary>, current: u8) -> Result<Self> {
        if !members.contains_key(&current) {
            let keys = Vec::from_iter(members.keys());
            return Err(Error::Argument(format!(
                "current must be one of the keys {keys:?}, not {current}"
            )));
        }
        Ok(Self { members, current })
    }
}

impl RecordCoder for DictionarySet {
    fn compress_with(&self, record: &[u8], poll: Poll) -> Result<Vec<u8>> {
        self.members[&self.current].pack(vec![self.current], record, poll)
    }

    fn decompress_with(&self, coded: &[u8], max_output: u64, poll: Poll) -> Result<Vec<u8>> {
        let (key, rest) = coded
            .split_first()
            .ok_or_else(|| Error::Data("the record is empty, so it has no key".into()))?;
        let dictionary = self.members.get(key).ok_or_else(|| {
            let keys = Vec::from_iter(self.members.keys());
            Error::Data(format!(
                "the record needs the dictionary with key {key}, and the set has {keys:?}"
            ))
        })?;
        dictionary.decompress_with(rest, max_output, poll)
    }
}
