//! What follows from the cdf of any distribution over whole numbers.

/// The least count with at least `probability` at or below it. The search starts at `guess`.
pub(crate) fn quantile(guess: f64, probability: f64, cdf: impl Fn(f64) -> f64) -> f64 {
    let guess = guess.max(0.0).round();
    let mut reach = (1e-3 * guess).ceil().max(1.0);
    let (mut low, mut high) = (guess - reach, guess);
    let too_low = cdf(high) < probability;
    for _ in 0..400 {
        match too_low {
            true => (low, high) = (high, high + reach),
            false if cdf(low) >= probability => (low, high) = (low - reach, low),
            false => break,
        }
        if too_low && cdf(high) >= probability {
            break;
        }
        reach *= 2.0;
    }
    while high - low > 1.0f64.max(1e-15 * high) {
        let middle = (0.5 * (low + high)).floor();
        *(if cdf(middle) < probability { &mut low } else { &mut high }) = middle;
    }
    high
}

/// Σ (cdf(k) − [y ≤ k])², where the cdf is next to 0 before `first` and 1 after `last`.
pub(crate) fn crps([first, last]: [f64; 2], y: f64, cdf: impl Fn(f64) -> f64) -> f64 {
    let (inside, span) = (y.max(first).min(last + 1.0), ((last + 2.0) / (first + 1.0)).ln());
    let sum =
        |ends, truth: f64| smooth_sum(ends, (span / 48.0).max(1e-14), |k| (cdf(k) - truth).powi(2));
    (y - inside).abs() + sum([first, inside - 1.0], 0.0) + sum([inside, last], 1.0)
}

/// The sum of `term` over the whole numbers between two ends. Three of them stand for each piece, as
/// is exact for a cubic. A piece's half-width is the `share` of its start.
fn smooth_sum([mut from, to]: [f64; 2], share: f64, term: impl Fn(f64) -> f64) -> f64 {
    if from > to {
        return 0.0;
    }
    let mut low = term(from);
    let mut sum = low;
    while from + 2.0 <= to && from + 1.0 > from {
        let half = ((from + 1.0) * share).round().max(1.0).min((0.5 * (to - from)).floor());
        let (outer, high) =
            ((half + 1.0) * (2.0 * half + 1.0) / (6.0 * half), term(from + 2.0 * half));
        sum +=
            (outer - 1.0) * low + (2.0 * (half - outer) + 1.0) * term(from + half) + outer * high;
        (from, low) = (from + 2.0 * half, high);
    }
    if from < to { sum + term(to) } else { sum }
}
