//! Lists the constants of a profile that are searched, with the range in which each is sound.
//!
//! `skip_one_in`, `span_trust`, `lines_per_4_bytes` and `memory_log` are left out. They trade size for speed or
//! memory, so a search for size alone would only push them to their limits.

use std::ops::RangeInclusive;

use crate::compression::engine::{Profile, RowRole, TreeRow};

/// One number of a profile.
pub struct Constant<'a> {
    pub value: &'a mut i32,
    pub range: RangeInclusive<i32>,
    /// A value to start from when nothing is known.
    pub neutral: i32,
}

/// A copy of `profile` whose constants `change` has seen, always in the same order.
///
/// Models hold their profile for good, so the copy is leaked. It takes under a kilobyte.
pub fn changed(profile: &Profile, change: impl FnOnce(&mut [Constant])) -> &'static Profile {
    let (mut profile, rows) = (profile.clone(), profile.rows.to_vec().leak());
    change(&mut constants(&mut profile, rows));
    Box::leak(Box::new(Profile { rows, ..profile }))
}

fn constants<'a>(profile: &'a mut Profile, rows: &'a mut [TreeRow]) -> Vec<Constant<'a>> {
    let mut all = Vec::new();
    let mut add = |value, range, neutral| all.push(Constant { value, range, neutral });
    add(&mut profile.min_rate_share, 0..=255, 128);
    add(&mut profile.weight_rate, 1..=1024, 64);
    let mixes = profile.mixer.groups > 0;
    if mixes {
        add(&mut profile.mixer.match_weight, 0..=3600, 500);
        add(&mut profile.mixer.rate, 1..=16_000, 200);
        add(&mut profile.mixer.boost, 0..=16_000, 500);
        add(&mut profile.mixer.boost_bytes, 1..=1 << 20, 4000);
    }
    if let Some(weight) = profile.fields.as_mut().and_then(|fields| fields.above_weight.as_mut()) {
        add(weight, 0..=16_000, 500);
    }
    let roots = rows.iter().filter(|row| !row.is_child()).count() as i32;
    for (number, row) in rows.iter_mut().enumerate() {
        // The first row's confidence scales nothing but its own input, if it has one.
        if number > 0 || row.pe_weight.is_some() {
            add(&mut row.escape, 0..=4096, 128);
        }
        if let RowRole::Root { pw_weight } = &mut row.role
            && mixes
        {
            add(pw_weight, 0..=16_000, 8192 / roots);
        }
        if let Some(pe_weight) = &mut row.pe_weight {
            add(pe_weight, 0..=16_000, 500);
        }
        add(&mut row.first_rate, 1..=255, 128);
        add(&mut row.prior, 1..=4096, 256);
        add(&mut row.last_rate, 1..=254, 16);
        if profile.rows.get(number + 1).is_some_and(TreeRow::is_child) {
            add(&mut row.split, 3..=252, 128);
        }
    }
    all
}
