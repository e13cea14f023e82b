//! Profiles: the frozen choices of contexts and constants on which the one engine runs.

mod compiled;
mod entries;
mod lookup;
mod profile;

pub use compiled::{CompiledEntry, CompiledProfile, MAX_ROWS, ProfileTables};
pub(super) use compiled::{each_row, with_compiled};
pub use entries::{FIELD_PROFILES, PLAIN_PROFILES};
pub use profile::Profile;
