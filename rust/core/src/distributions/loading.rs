//! Loading a saved density of any kind.

use super::binarized::mixture::BinarizedCtw;
use super::density::{BLEND, CACHE, Density, FORGETTING, FREQUENCY, WEIGHTED_BINARIZED};
use super::fields::blend::DensityBlend;
use super::fields::cache::StateCache;
use super::forgetting::Forgetting;
use super::frequency::estimator::Frequency;
use crate::support::model::Load;
use crate::support::saving::StateReader;
use crate::{Poll, Result};

/// Reads a density whose kind is at most `last`, which keeps forgetting from nesting without end.
fn read_up_to(last: u8, input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<Box<dyn Density>> {
    Ok(match input.integer(last.into())? as u8 {
        FREQUENCY => Box::new(Frequency::load(input, poll)?),
        BLEND => Box::new(DensityBlend::load(input, poll)?),
        CACHE => Box::new(StateCache::load(input, poll)?),
        FORGETTING => Box::new(Forgetting::load(input, |input| read_up_to(CACHE, input, poll))?),
        kind => Box::new(BinarizedCtw::load(input, kind == WEIGHTED_BINARIZED, poll)?),
    })
}

impl Load for Box<dyn Density> {
    fn read(input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<Self> {
        read_up_to(FORGETTING, input, poll)
    }
}
