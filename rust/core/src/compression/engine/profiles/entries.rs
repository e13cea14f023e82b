//! Every profile, one entry each. To add one, add an entry at the end of its list.
//!
//! Coded data names its profile by id, so a released entry never changes. The program `tune`
//! searches an entry's constants and prints it in this layout.

use super::profile::Purpose::*;
use super::profile::{FieldSettings, Profile};
use crate::compression::engine::mixing::MixerSettings;
use crate::compression::engine::tree::ContextKind::*;
use crate::compression::engine::tree::FieldContext::*;
use crate::compression::engine::tree::RowRole::*;
use crate::compression::engine::tree::TreeRow;

/// Those of version 1, and one that version 2 adds for large inputs.
#[rustfmt::skip]
pub const PLAIN_PROFILES: &[Profile] = &[
    Profile {
        id: 1, levels: 1..=2, serves: Anything, memory_log: 24, lines_per_4_bytes: 4,
        skip_one_in: 4, min_rate_share: 93, weight_rate: 76,
        mixer: MixerSettings {
            groups: 1, match_weight: 993, rate: 60, boost: 1430, boost_bytes: 2483,
        },
        fields: None,
        rows: &[
            TreeRow { context: Order(1), role: Root { pw_weight: 7555 }, pe_weight: None,
                      first_rate: 109, prior: 507, last_rate: 17, escape: 0, split: 200 },
            TreeRow { context: Order(3), role: Child, pe_weight: None,
                      first_rate: 255, prior: 211, last_rate: 22, escape: 143, split: 0 },
        ],
    },
    Profile {
        id: 2, levels: 3..=4, serves: Anything, memory_log: 26, lines_per_4_bytes: 6,
        skip_one_in: 5, min_rate_share: 55, weight_rate: 83,
        mixer: MixerSettings {
            groups: 1, match_weight: 960, rate: 104, boost: 745, boost_bytes: 3973,
        },
        fields: None,
        rows: &[
            TreeRow { context: Order(0), role: Root { pw_weight: 9530 }, pe_weight: None,
                      first_rate: 92, prior: 425, last_rate: 12, escape: 0, split: 218 },
            TreeRow { context: Order(1), role: Child, pe_weight: None,
                      first_rate: 108, prior: 721, last_rate: 22, escape: 60, split: 200 },
            TreeRow { context: Order(2), role: Child, pe_weight: None,
                      first_rate: 178, prior: 358, last_rate: 19, escape: 121, split: 200 },
            TreeRow { context: Order(4), role: Child, pe_weight: None,
                      first_rate: 255, prior: 211, last_rate: 29, escape: 121, split: 0 },
        ],
    },
    Profile {
        id: 3, levels: 5..=6, serves: Anything, memory_log: 27, lines_per_4_bytes: 8,
        skip_one_in: 16, min_rate_share: 46, weight_rate: 29,
        mixer: MixerSettings {
            groups: 2, match_weight: 806, rate: 104, boost: 525, boost_bytes: 3973,
        },
        fields: None,
        rows: &[
            TreeRow { context: Order(0), role: Root { pw_weight: 9530 }, pe_weight: None,
                      first_rate: 155, prior: 300, last_rate: 17, escape: 0, split: 218 },
            TreeRow { context: Order(1), role: Child, pe_weight: None,
                      first_rate: 129, prior: 605, last_rate: 31, escape: 60, split: 238 },
            TreeRow { context: Order(2), role: Child, pe_weight: None,
                      first_rate: 178, prior: 426, last_rate: 19, escape: 121, split: 200 },
            TreeRow { context: Order(4), role: Child, pe_weight: None,
                      first_rate: 255, prior: 299, last_rate: 17, escape: 172, split: 0 },
            TreeRow { context: Expected(0xff), role: Root { pw_weight: 1000 }, pe_weight: None,
                      first_rate: 226, prior: 300, last_rate: 14, escape: 50, split: 0 },
        ],
    },
    Profile {
        id: 4, levels: 7..=9, serves: Anything, memory_log: 29, lines_per_4_bytes: 20,
        skip_one_in: 200, min_rate_share: 78, weight_rate: 90,
        mixer: MixerSettings {
            groups: 3, match_weight: 600, rate: 60, boost: 250, boost_bytes: 5000,
        },
        fields: None,
        rows: &[
            TreeRow { context: Order(0), role: Root { pw_weight: 2466 }, pe_weight: None,
                      first_rate: 184, prior: 300, last_rate: 68, escape: 0, split: 168 },
            TreeRow { context: Order(1), role: Child, pe_weight: Some(333),
                      first_rate: 183, prior: 426, last_rate: 62, escape: 60, split: 200 },
            TreeRow { context: Order(2), role: Child, pe_weight: Some(333),
                      first_rate: 212, prior: 300, last_rate: 38, escape: 60, split: 200 },
            TreeRow { context: Order(3), role: Child, pe_weight: Some(333),
                      first_rate: 202, prior: 357, last_rate: 57, escape: 60, split: 200 },
            TreeRow { context: Order(4), role: Child, pe_weight: Some(1351),
                      first_rate: 190, prior: 300, last_rate: 20, escape: 60, split: 250 },
            TreeRow { context: Order(6), role: Child, pe_weight: None,
                      first_rate: 250, prior: 300, last_rate: 12, escape: 60, split: 0 },
            TreeRow { context: Word, role: Root { pw_weight: 1917 }, pe_weight: Some(280),
                      first_rate: 250, prior: 300, last_rate: 8, escape: 30, split: 250 },
            TreeRow { context: WordPair, role: Child, pe_weight: None,
                      first_rate: 255, prior: 211, last_rate: 24, escape: 42, split: 0 },
            TreeRow { context: Sparse(0xff00), role: Root { pw_weight: 1351 }, pe_weight: None,
                      first_rate: 229, prior: 300, last_rate: 34, escape: 244, split: 200 },
            TreeRow { context: Sparse(0xffff00), role: Child, pe_weight: None,
                      first_rate: 255, prior: 211, last_rate: 96, escape: 60, split: 0 },
            TreeRow { context: Column, role: Root { pw_weight: 397 }, pe_weight: None,
                      first_rate: 176, prior: 300, last_rate: 12, escape: 491, split: 0 },
            TreeRow { context: Above, role: Root { pw_weight: 952 }, pe_weight: None,
                      first_rate: 250, prior: 275, last_rate: 12, escape: 491, split: 0 },
            TreeRow { context: Expected(0xff), role: Root { pw_weight: 952 }, pe_weight: None,
                      first_rate: 250, prior: 252, last_rate: 24, escape: 346, split: 0 },
        ],
    },
    Profile {
        id: 9, levels: 7..=9, serves: Segments, memory_log: 29, lines_per_4_bytes: 20,
        skip_one_in: 100, min_rate_share: 101, weight_rate: 81,
        mixer: MixerSettings {
            groups: 4, match_weight: 765, rate: 68, boost: 150, boost_bytes: 40000,
        },
        fields: None,
        rows: &[
            TreeRow { context: Order(0), role: Root { pw_weight: 2240 }, pe_weight: None,
                      first_rate: 255, prior: 528, last_rate: 61, escape: 0, split: 89 },
            TreeRow { context: Order(1), role: Child, pe_weight: Some(613),
                      first_rate: 183, prior: 333, last_rate: 81, escape: 116, split: 200 },
            TreeRow { context: Order(2), role: Child, pe_weight: Some(613),
                      first_rate: 212, prior: 234, last_rate: 17, escape: 109, split: 221 },
            TreeRow { context: Order(3), role: Child, pe_weight: Some(447),
                      first_rate: 223, prior: 279, last_rate: 28, escape: 59, split: 221 },
            TreeRow { context: Order(4), role: Child, pe_weight: Some(738),
                      first_rate: 172, prior: 300, last_rate: 7, escape: 116, split: 250 },
            TreeRow { context: Order(6), role: Child, pe_weight: None,
                      first_rate: 250, prior: 300, last_rate: 8, escape: 116, split: 0 },
            TreeRow { context: Word, role: Root { pw_weight: 1506 }, pe_weight: Some(150),
                      first_rate: 250, prior: 300, last_rate: 8, escape: 61, split: 250 },
            TreeRow { context: WordPair, role: Child, pe_weight: None,
                      first_rate: 255, prior: 211, last_rate: 10, escape: 83, split: 0 },
            TreeRow { context: Sparse(0xff00), role: Root { pw_weight: 1061 }, pe_weight: None,
                      first_rate: 178, prior: 300, last_rate: 69, escape: 130, split: 200 },
            TreeRow { context: Sparse(0xffff00), role: Child, pe_weight: None,
                      first_rate: 255, prior: 164, last_rate: 23, escape: 45, split: 0 },
            TreeRow { context: Sparse(0xf0e0e0f0f0ff), role: Root { pw_weight: 730 }, pe_weight: None,
                      first_rate: 255, prior: 300, last_rate: 8, escape: 266, split: 0 },
            TreeRow { context: Sparse(0xffff0000), role: Root { pw_weight: 952 }, pe_weight: None,
                      first_rate: 250, prior: 147, last_rate: 28, escape: 491, split: 0 },
            TreeRow { context: Above, role: Root { pw_weight: 600 }, pe_weight: None,
                      first_rate: 250, prior: 275, last_rate: 12, escape: 491, split: 0 },
        ],
    },
];

/// Version 2's, which know a message's fields.
#[rustfmt::skip]
pub const FIELD_PROFILES: &[Profile] = &[
    Profile {
        id: 5, levels: 1..=2, serves: Anything, memory_log: 24, lines_per_4_bytes: 4,
        skip_one_in: 1, min_rate_share: 152, weight_rate: 122,
        mixer: MixerSettings {
            groups: 0, match_weight: 0, rate: 0, boost: 0, boost_bytes: 1,
        },
        fields: Some(FieldSettings { above_weight: None, span_trust: 4 }),
        rows: &[
            TreeRow { context: Order(1), role: Root { pw_weight: 0 }, pe_weight: None,
                      first_rate: 149, prior: 502, last_rate: 21, escape: 200, split: 156 },
            TreeRow { context: Marks, role: Child, pe_weight: None,
                      first_rate: 255, prior: 210, last_rate: 14, escape: 164, split: 0 },
        ],
    },
    Profile {
        id: 6, levels: 3..=6, serves: Anything, memory_log: 26, lines_per_4_bytes: 8,
        skip_one_in: 4, min_rate_share: 112, weight_rate: 154,
        mixer: MixerSettings {
            groups: 2, match_weight: 946, rate: 25, boost: 700, boost_bytes: 5402,
        },
        fields: Some(FieldSettings { above_weight: Some(398), span_trust: 15 }),
        rows: &[
            TreeRow { context: Order(1), role: Root { pw_weight: 2220 }, pe_weight: None,
                      first_rate: 219, prior: 118, last_rate: 14, escape: 200, split: 233 },
            TreeRow { context: Order(2), role: Child, pe_weight: Some(358),
                      first_rate: 255, prior: 302, last_rate: 30, escape: 456, split: 252 },
            TreeRow { context: Order(4), role: Child, pe_weight: None,
                      first_rate: 255, prior: 553, last_rate: 55, escape: 446, split: 0 },
            TreeRow { context: Field(Place), role: Root { pw_weight: 3460 }, pe_weight: None,
                      first_rate: 177, prior: 117, last_rate: 8, escape: 106, split: 252 },
            TreeRow { context: Field(LastValue), role: Child, pe_weight: None,
                      first_rate: 255, prior: 327, last_rate: 14, escape: 171, split: 0 },
            TreeRow { context: Field(Skeleton), role: Root { pw_weight: 1910 }, pe_weight: None,
                      first_rate: 255, prior: 100, last_rate: 6, escape: 129, split: 0 },
        ],
    },
    Profile {
        id: 7, levels: 7..=9, serves: Anything, memory_log: 27, lines_per_4_bytes: 64,
        skip_one_in: 100, min_rate_share: 21, weight_rate: 90,
        mixer: MixerSettings {
            groups: 2, match_weight: 442, rate: 99, boost: 516, boost_bytes: 5402,
        },
        fields: Some(FieldSettings { above_weight: Some(368), span_trust: 60 }),
        rows: &[
            TreeRow { context: Order(0), role: Root { pw_weight: 2348 }, pe_weight: None,
                      first_rate: 224, prior: 309, last_rate: 74, escape: 200, split: 170 },
            TreeRow { context: Order(1), role: Child, pe_weight: Some(516),
                      first_rate: 255, prior: 87, last_rate: 63, escape: 418, split: 135 },
            TreeRow { context: Order(2), role: Child, pe_weight: Some(699),
                      first_rate: 255, prior: 188, last_rate: 37, escape: 234, split: 124 },
            TreeRow { context: Order(3), role: Child, pe_weight: Some(1100),
                      first_rate: 140, prior: 350, last_rate: 103, escape: 226, split: 252 },
            TreeRow { context: Order(6), role: Child, pe_weight: None,
                      first_rate: 255, prior: 188, last_rate: 14, escape: 234, split: 0 },
            TreeRow { context: Expected(0xff), role: Root { pw_weight: 1494 }, pe_weight: None,
                      first_rate: 200, prior: 299, last_rate: 22, escape: 273, split: 0 },
            TreeRow { context: Field(Counting), role: Root { pw_weight: 1285 }, pe_weight: None,
                      first_rate: 200, prior: 350, last_rate: 27, escape: 200, split: 0 },
            TreeRow { context: Field(Place), role: Root { pw_weight: 2348 }, pe_weight: Some(326),
                      first_rate: 177, prior: 220, last_rate: 14, escape: 84, split: 200 },
            TreeRow { context: Field(LastValue), role: Child, pe_weight: None,
                      first_rate: 255, prior: 176, last_rate: 14, escape: 200, split: 0 },
            TreeRow { context: Field(TokenPair), role: Root { pw_weight: 816 }, pe_weight: None,
                      first_rate: 255, prior: 350, last_rate: 14, escape: 200, split: 0 },
            TreeRow { context: Field(Shape), role: Root { pw_weight: 800 }, pe_weight: None,
                      first_rate: 200, prior: 553, last_rate: 14, escape: 200, split: 0 },
            TreeRow { context: Field(Values), role: Root { pw_weight: 816 }, pe_weight: None,
                      first_rate: 255, prior: 644, last_rate: 14, escape: 200, split: 0 },
            TreeRow { context: Field(Skeleton), role: Root { pw_weight: 2348 }, pe_weight: None,
                      first_rate: 255, prior: 188, last_rate: 6, escape: 160, split: 0 },
        ],
    },
    Profile {
        id: 8, levels: 3..=6, serves: Dictionaries, memory_log: 26, lines_per_4_bytes: 8,
        skip_one_in: 12, min_rate_share: 28, weight_rate: 287,
        mixer: MixerSettings {
            groups: 3, match_weight: 946, rate: 10, boost: 771, boost_bytes: 2500,
        },
        fields: Some(FieldSettings { above_weight: Some(732), span_trust: 15 }),
        rows: &[
            TreeRow { context: Order(1), role: Root { pw_weight: 4052 }, pe_weight: None,
                      first_rate: 133, prior: 117, last_rate: 4, escape: 200, split: 233 },
            TreeRow { context: Order(2), role: Child, pe_weight: Some(150),
                      first_rate: 255, prior: 274, last_rate: 13, escape: 456, split: 146 },
            TreeRow { context: Order(4), role: Child, pe_weight: None,
                      first_rate: 255, prior: 553, last_rate: 49, escape: 241, split: 0 },
            TreeRow { context: Field(Place), role: Root { pw_weight: 3459 }, pe_weight: None,
                      first_rate: 138, prior: 117, last_rate: 1, escape: 106, split: 170 },
            TreeRow { context: Field(LastValue), role: Child, pe_weight: None,
                      first_rate: 231, prior: 176, last_rate: 14, escape: 318, split: 0 },
            TreeRow { context: Field(Skeleton), role: Root { pw_weight: 1910 }, pe_weight: None,
                      first_rate: 199, prior: 241, last_rate: 3, escape: 241, split: 0 },
        ],
    },
];
