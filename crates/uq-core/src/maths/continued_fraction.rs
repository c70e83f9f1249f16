//! Continued fractions.

/// The continued fraction of the incomplete beta function (DLMF 8.17.22).
pub(crate) fn beta_fraction(a: f64, b: f64, x: f64) -> f64 {
    let terms = (0..1000).map(f64::from).map(|m| {
        let odd = -(a + m) * (a + b + m) * x / ((a + 2.0 * m) * (a + 2.0 * m + 1.0));
        let even = (m + 1.0) * (b - m - 1.0) * x / ((a + 2.0 * m + 1.0) * (a + 2.0 * m + 2.0));
        [(odd, 1.0), (even, 1.0)]
    });
    fraction(1.0, terms).recip()
}

/// `first` + a₁/(b₁ + a₂/(b₂ + …)), with the terms in pairs. Wallis's recurrence waits for no division.
pub(super) fn fraction(first: f64, terms: impl Iterator<Item = [(f64, f64); 2]>) -> f64 {
    // The numerator and the denominator of the last two convergents.
    let (mut older, mut newer) = ([1.0, 0.0], [first, 1.0]);
    for pair in terms {
        let before = newer;
        for (a, b) in pair {
            (older, newer) = (newer, [0, 1].map(|i| b * newer[i] + a * older[i]));
        }
        let (now, then) = (newer[0] * before[1], before[0] * newer[1]);
        if (now - then).abs() <= 1e-15 * now.abs() {
            break;
        } else if !(1e-40..1e40).contains(&newer[1].abs()) {
            let unit = newer[0].abs().max(newer[1].abs()).recip();
            [older, newer] = [older, newer].map(|own| own.map(|part| part * unit));
        }
    }
    newer[0] / newer[1]
}
