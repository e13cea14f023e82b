//! The crate's one error type.

use std::collections::TryReserveError;
use std::fmt;

/// Why a call failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// The caller passed a value that the call cannot take.
    Argument(String),
    /// Coded data is foreign, damaged, of a newer format, or meant for another model.
    Data(String),
    /// Coded data ends too early.
    Truncated(String),
    /// Going on would pass a limit that the caller set.
    Limit {
        /// What was measured, such as "the output".
        subject: &'static str,
        /// A lower bound on the amount needed.
        needed: u64,
        /// The amount allowed.
        limit: u64,
        /// The argument that raises the limit.
        argument: &'static str,
    },
    /// An allocation failed, or a model reached its memory cap.
    Memory(String),
    /// A [`Poll`](crate::Poll) asked the call to stop.
    Interrupted,
}

/// The result of any fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn unknown_version(version: u64) -> Self {
        Self::Data(format!(
            "unknown format version {version}: the data is damaged, or needs a newer contextree"
        ))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument(why) | Self::Data(why) | Self::Truncated(why) | Self::Memory(why) => {
                f.write_str(why)
            }
            Self::Limit { subject, needed, limit, argument } => write!(
                f,
                "{subject} needs at least {needed}, over the limit of {limit}; raise {argument}"
            ),
            Self::Interrupted => f.write_str("interrupted"),
        }
    }
}

impl std::error::Error for Error {}

impl From<TryReserveError> for Error {
    fn from(cause: TryReserveError) -> Self {
        Self::Memory(cause.to_string())
    }
}

/// Refuses `needed` bytes of `subject` if they are more than `argument` allows.
pub fn within_limit(
    subject: &'static str,
    needed: u64,
    argument: &'static str,
    limit: u64,
) -> Result<()> {
    if needed > limit { Err(Error::Limit { subject, needed, limit, argument }) } else { Ok(()) }
}
