//! The constants of each run model. Coded data names one by its id, so a released entry never changes.

use super::weighting::TreeRates;

/// All that distinguishes one run model from another. Rates are in units of 2⁻¹⁵.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RunProfile {
    pub id: u8,
    /// Whether a mixer joins the trees with other estimates. Without, the trees predict alone.
    pub mixes: bool,
    pub bytes: TreeRates,
    pub lengths: TreeRates,
    /// The rates of the estimates beside the trees.
    pub fleeting_rate: i16,
    pub second_rate: i16,
    pub history_rate: i16,
    /// The mixers' starting weights, in units of 2⁻¹³, and their rates.
    pub byte_weight: i16,
    pub length_weight: i16,
    pub branch_mixing: i16,
    pub history_mixing: i16,
    pub length_mixing: i16,
}

#[rustfmt::skip]
impl RunProfile {
    pub const QUICK: Self = Self {
        id: 1, mixes: false,
        bytes: TreeRates { root: 3125, child: 3750, first_weight: 12500, weight: 780, least_share: 16000 },
        lengths: TreeRates { root: 976, child: 1875, first_weight: 20000, weight: 155, least_share: 20000 },
        fleeting_rate: 0, second_rate: 0, history_rate: 0,
        byte_weight: 0, length_weight: 0, branch_mixing: 0, history_mixing: 0, length_mixing: 0,
    };

    pub const MIXED: Self = Self {
        id: 2, mixes: true,
        bytes: TreeRates { root: 1500, child: 2900, first_weight: 32000, weight: 1280, least_share: 15000 },
        lengths: TreeRates { root: 976, child: 3072, first_weight: 32000, weight: 500, least_share: 19200 },
        fleeting_rate: 19200, second_rate: 1280, history_rate: 640,
        byte_weight: 2200, length_weight: 2800, branch_mixing: 75, history_mixing: 50, length_mixing: 320,
    };

    /// The length of a table that only a mixer needs.
    pub fn if_mixed(&self, length: usize) -> usize {
        if self.mixes { length } else { 0 }
    }

    pub fn with_id(id: u8) -> Option<&'static Self> {
        [&Self::QUICK, &Self::MIXED].into_iter().find(|profile| profile.id == id)
    }
}
