//! Keeping discounted returns few, without moving their mean.
//!
//! A return between two known values is shared between them, as in the projection of Bellemare,
//! Dabney and Munos, "A distributional perspective on reinforcement learning", 2017.

/// So many returns of an action are kept exactly.
const EXACT: usize = 32;
/// After them, two values share a return if they are within twice this part of the whole range.
const GAP: f64 = 1.0 / 32.0;

/// The values that stand for `value`, with their shares. It adds to the sorted `atoms` as needed.
pub fn project(atoms: &mut Vec<f64>, value: f64) -> [(f64, f64); 2] {
    let (mut above, whole) =
        (atoms.partition_point(|&atom| atom < value), [(value, 1.0), (value, 0.0)]);
    if atoms.get(above) == Some(&value) {
        return whole;
    }
    let gap = GAP * (atoms.last().unwrap_or(&0.0) - atoms.first().unwrap_or(&0.0));
    let is_outside = above == 0 || above == atoms.len();
    if atoms.len() < EXACT || (!is_outside && atoms[above] - atoms[above - 1] > 2.0 * gap) {
        atoms.insert(above, value);
        return whole;
    }
    if is_outside {
        // Reaching past the value keeps a slowly rising record from adding an atom each time.
        let (edge, reach) = if above == 0 { (atoms[0], -gap) } else { (atoms[above - 1], gap) };
        if (value - edge).abs() >= gap {
            atoms.insert(above, value);
            return whole;
        }
        atoms.insert(above, edge + reach);
        above = above.max(1);
    }
    let (low, high) = (atoms[above - 1], atoms[above]);
    let share = ((value - low) / (high - low)).clamp(0.0, 1.0);
    [(high, share), (low, 1.0 - share)]
}
