//! Loading a saved density of any kind.

use super::density::{BINARIZED, Density, FREQUENCY};
use crate::distributions::binarized::mixture::BinarizedCtw;
use crate::distributions::frequency::estimator::Frequency;
use crate::support::model::Load;
use crate::support::saving::StateReader;
use crate::{Poll, Result};

impl Load for Box<dyn Density> {
    fn read(input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<Self> {
        Ok(match input.integer(FREQUENCY.into())? as u8 {
            BINARIZED => Box::new(BinarizedCtw::load(input, poll)?),
            _ => Box::new(Frequency::load(input, poll)?),
        })
    }
}
