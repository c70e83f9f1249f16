//! The conformal quantile of a sample of scores.

/// Returns the ⌈`level`·(n + 1)⌉th smallest of the n `sorted` scores, which a new score exceeds with
/// probability at most 1 − `level`. It is infinite if that rank exceeds n.
pub(super) fn get_conformal_quantile(sorted: &[f64], level: f64) -> f64 {
    // 0.55 × 100 rounds to just over 55, which must not increase the rank.
    let rank = (level * (sorted.len() + 1) as f64 * (1.0 - 4.0 * f64::EPSILON)).ceil();
    match (rank as usize).checked_sub(1) {
        Some(index) => sorted.get(index).copied().unwrap_or(f64::INFINITY),
        None => f64::NEG_INFINITY,
    }
}
