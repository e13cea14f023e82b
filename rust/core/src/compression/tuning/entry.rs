//! Prints a profile as an entry of `engine/profiles/entries.rs`.

use crate::compression::engine::{ContextKind, Profile, TreeRow};

pub fn entry(profile: &Profile) -> String {
    let Profile {
        id,
        levels,
        serves,
        memory_log,
        lines_per_4_bytes,
        skip_one_in,
        min_rate_share,
        weight_rate,
        mixer,
        rows,
        fields,
    } = profile;
    let (groups, match_weight) = (mixer.groups, mixer.match_weight);
    let (rate, boost, boost_bytes) = (mixer.rate, mixer.boost, mixer.boost_bytes);
    let rows: String = rows.iter().map(row).collect();
    format!(
        "    Profile {{
        id: {id}, levels: {levels:?}, serves: {serves:?}, memory_log: {memory_log}, lines_per_4_bytes: {lines_per_4_bytes},
        skip_one_in: {skip_one_in}, min_rate_share: {min_rate_share}, weight_rate: {weight_rate},
        mixer: MixerSettings {{
            groups: {groups}, match_weight: {match_weight}, rate: {rate}, boost: {boost}, boost_bytes: {boost_bytes},
        }},
        fields: {fields:?},
        rows: &[
{rows}        ],
    }},
"
    )
}

fn row(row: &TreeRow) -> String {
    let TreeRow { context, role, pe_weight, first_rate, prior, last_rate, escape, split } = row;
    let context = match context {
        ContextKind::Sparse(mask) => format!("Sparse({mask:#x})"),
        ContextKind::Expected(mask) => format!("Expected({mask:#x})"),
        other => format!("{other:?}"),
    };
    format!(
        "            TreeRow {{ context: {context}, role: {role:?}, pe_weight: {pe_weight:?},
                      first_rate: {first_rate}, prior: {prior}, last_rate: {last_rate}, escape: {escape}, split: {split} }},
"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_profile_prints_as_its_own_source() {
        let source = include_str!("../engine/profiles/entries.rs").replace('\r', "");
        for profile in (0..=u8::MAX).filter_map(Profile::with_id) {
            assert!(source.contains(&entry(profile)), "{}", entry(profile));
        }
    }
}
