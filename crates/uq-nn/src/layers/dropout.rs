//! Dropout. A mask is a hash of its row's key, so any thread can make it again and no generator has
//! to be saved.

use uq_core::simd::vectorised;

/// A key that looks unrelated to any other made from `key`.
#[inline(always)]
pub(crate) fn derive(key: u32, index: u32) -> u32 {
    let mut bits = key.wrapping_add(index.wrapping_mul(0x9e37_79b9));
    bits = (bits ^ bits >> 16).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ bits >> 13).wrapping_mul(0xc2b2_ae35);
    bits ^ bits >> 16
}

/// Writes one row's `mask`: zero at the given `rate`, and otherwise what keeps the mean at 1.
pub(crate) fn fill(mask: &mut [f32], rate: f64, key: u32) {
    let (threshold, kept) = ((rate * f64::from(u32::MAX)) as u32, (1.0 - rate).recip() as f32);
    vectorised(
        #[inline(always)]
        || {
            for (index, factor) in mask.iter_mut().enumerate() {
                *factor = if derive(key, index as u32) < threshold { 0.0 } else { kept };
            }
        },
    );
}

/// Multiplies each value by its factor.
pub(crate) fn scale(values: &mut [f32], factors: &[f32]) {
    vectorised(
        #[inline(always)]
        || values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor),
    );
}
