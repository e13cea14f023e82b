//! Turns each profile into a type, so that the kernel is compiled for its rows and constants.

use super::entries::{FIELD_PROFILES, PLAIN_PROFILES};
use super::profile::{FieldSettings, Profile};
use crate::compression::engine::matching::Reach;
use crate::compression::engine::mixing::{MAX_INPUTS, MixerSize};
use crate::compression::engine::tree::{
    ContextKind, ContextNeeds, FeedbackTables, RowTables, TreeRow,
};

/// The most rows in a profile. [`each_row`] lists as many.
pub const MAX_ROWS: usize = 16;

const _: () = assert!(
    PLAIN_PROFILES.len() <= 8 && FIELD_PROFILES.len() <= 8,
    "list more indices in `with_compiled`"
);

/// A profile's constants, in the form that the kernel reads.
pub struct ProfileTables {
    pub rows: [RowTables; MAX_ROWS],
    pub feedback: FeedbackTables,
    /// From this probability of a hit, in units of 2⁻³², a hit skips the trees.
    pub skip_threshold: u32,
    pub span_trust: u8,
}

impl ProfileTables {
    pub const fn new(profile: &Profile) -> Self {
        assert!(profile.rows.len() <= MAX_ROWS, "the profile has too many rows");
        assert!(!profile.rows[0].is_child(), "a profile's first row is a root");
        let mut rows = [RowTables::new(&profile.rows[0]); MAX_ROWS];
        let mut row = 1;
        while row < profile.rows.len() {
            rows[row] = RowTables::new(&profile.rows[row]);
            row += 1;
        }
        Self {
            rows,
            feedback: FeedbackTables::new(profile.min_rate_share, profile.weight_rate),
            skip_threshold: u32::MAX - u32::MAX / profile.skip_one_in,
            span_trust: if let Some(fields) = profile.fields { fields.span_trust } else { 0 },
        }
    }
}

/// What the kernel knows of a profile at compile time.
pub trait CompiledProfile {
    const PROFILE: &Profile;
    /// Absent where the tuner supplies the constants at run time.
    const TABLES: Option<&ProfileTables>;

    const ROWS: &[TreeRow] = Self::PROFILE.rows;

    const REACH: Reach = Self::PROFILE.reach();

    const NAMES_FIELDS: bool =
        matches!(Self::PROFILE.fields, Some(FieldSettings { above_weight: Some(_), .. }));

    /// The mixer's inputs are the match, any field's last value, each tree's Pw, and each Pe that has a weight.
    const MIXER: MixerSize = {
        let (mut inputs, mut row) = (1 + Self::NAMES_FIELDS as usize, 0);
        while row < Self::ROWS.len() {
            inputs += !Self::ROWS[row].is_child() as usize;
            inputs += Self::ROWS[row].pe_weight.is_some() as usize;
            row += 1;
        }
        assert!(inputs <= MAX_INPUTS, "the profile gives the mixer too many inputs");
        MixerSize { inputs, groups: Self::PROFILE.mixer.groups }
    };

    const NEEDS: ContextNeeds = {
        let (mut needs, mut row) = (ContextNeeds::NONE, 0);
        while row < Self::ROWS.len() {
            needs = needs.and(Self::ROWS[row].context);
            row += 1;
        }
        needs
    };

    /// The number of rows in the first tree.
    const MAIN_ROWS: usize = {
        let mut rows = 1;
        while rows < Self::ROWS.len() && Self::ROWS[rows].is_child() {
            rows += 1;
        }
        rows
    };

    #[inline(always)]
    fn is_empty_context(row: usize) -> bool {
        matches!(Self::ROWS[row].context, ContextKind::Order(0))
    }

    #[inline(always)]
    fn has_child(row: usize) -> bool {
        row + 1 < Self::ROWS.len() && Self::ROWS[row + 1].is_child()
    }
}

/// The entry at `INDEX` of one of the two lists. A `TRIAL` has its contexts but not its constants.
pub struct CompiledEntry<const FIELDS: bool, const INDEX: usize, const TRIAL: bool>;

impl<const FIELDS: bool, const INDEX: usize, const TRIAL: bool> CompiledProfile
    for CompiledEntry<FIELDS, INDEX, TRIAL>
{
    const PROFILE: &Profile = &(if FIELDS { FIELD_PROFILES } else { PLAIN_PROFILES })[INDEX];
    const TABLES: Option<&ProfileTables> =
        if TRIAL { None } else { Some(&ProfileTables::new(Self::PROFILE)) };
}

/// Evaluates the body with the named type as the [`CompiledEntry`] that has the profile's id.
macro_rules! with_compiled {
    ($profile:expr, $list:ident, trial: $trial:literal, $name:ident => $body:expr) => {
        with_compiled!(@ $profile, $list, $trial, $name, $body, 0 1 2 3 4 5 6 7)
    };
    (@ $profile:expr, $list:ident, $trial:literal, $name:ident, $body:expr, $($index:literal)*) => {{
        use $crate::compression::engine::profiles::{CompiledEntry, $list};
        match $profile.id {
            // Indices past the end wrap around, to arms that an earlier one always takes first.
            $(id if id == $list[$index % $list.len()].id => {
                type $name = CompiledEntry<{ $list[0].fields.is_some() }, { $index % $list.len() }, $trial>;
                $body
            })*
            id => unreachable!("no profile has the id {id}"),
        }
    }};
}
pub(in crate::compression::engine) use with_compiled;

/// Runs the body for each row of a [`CompiledProfile`], unrolled, so that all that depends on the
/// row is settled at compile time.
macro_rules! each_row {
    ($row:ident in $profile:ty, $body:block) => {
        each_row!(@ $row, $profile, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($row:ident in $profile:ty, deepest first, $body:block) => {
        each_row!(@ $row, $profile, $body, 15 14 13 12 11 10 9 8 7 6 5 4 3 2 1 0)
    };
    (@ $row:ident, $profile:ty, $body:block, $($index:literal)*) => {$(
        if const { $index < <$profile>::ROWS.len() } {
            let $row: usize = $index;
            $body
        }
    )*};
}
pub(in crate::compression::engine) use each_row;
