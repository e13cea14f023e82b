//! Choosing the default density for a space.

use super::blend::DensityBlend;
use super::cache::StateCache;
use super::chain::FieldChain;
use crate::Result;
use crate::distributions::binarized::mixture::BinarizedCtw;
use crate::distributions::conditional::estimator::MAX_OUTPUTS;
use crate::distributions::density::Density;
use crate::distributions::states::network::Network;
use crate::distributions::states::space::Space;

/// States of more bits than this are wide.
const WIDE_BITS: u32 = 128;
/// Up to so many fields, each may depend on all before it.
const FULL_CHAIN_FIELDS: usize = 8;
/// Otherwise it depends on at most so many.
const WINDOW: usize = 3;
/// In a wide state, the most combinations of a field and those that it depends on.
const WIDE_CELLS: f64 = 256.0;

fn has_small_fields(space: &Space) -> bool {
    space.slots.iter().all(|slot| slot.largest < MAX_OUTPUTS)
}

/// The default density for `space`. Its binarized part mixes `networks`.
pub fn field_density(
    space: Space,
    networks: Vec<Network>,
    max_bytes: usize,
) -> Result<Box<dyn Density>> {
    let fields = space.slots.len();
    if space.bits > WIDE_BITS && has_small_fields(&space) {
        let window = |field: usize| {
            let cells = |len: &usize| {
                space.slots[field - len..=field].iter().map(|slot| slot.size()).product::<f64>()
            };
            (1..=field.min(WINDOW)).take_while(|len| cells(len) <= WIDE_CELLS).count()
        };
        let windows = (0..fields).map(window).collect();
        return Ok(Box::new(StateCache::new(FieldChain::new(space, windows, max_bytes)?)));
    }
    let binarized = BinarizedCtw::new(space.clone(), networks, max_bytes)?;
    if !has_small_fields(&space) {
        return Ok(Box::new(binarized));
    }
    let window = if fields <= FULL_CHAIN_FIELDS { fields } else { WINDOW };
    let windows = (0..fields).map(|field| field.min(window)).collect();
    Ok(Box::new(DensityBlend::new(binarized, FieldChain::new(space, windows, max_bytes)?)))
}
