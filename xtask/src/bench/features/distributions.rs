//! Quantiles, scores and conformal thresholds.

use anyhow::Result;
use uq_calibrate::{ClassScores, Conformal, Family, OnlineConformal, Prediction, Score, Scores};
use uq_core::{Likelihood, Tails};

use super::machine::Unit::Call;
use super::machine::{Cost, traffic};
use super::{Bench, Job};

/// The calls for one value of a family's distribution function, whose mean is in doubt: those for
/// an incomplete gamma or beta function, or a series of them, at each of five means.
fn cdf(family: Family) -> f64 {
    match family {
        Family::Gaussian => 10.0,
        Family::Binomial => 1.0,
        Family::Tweedie { .. } => 5.0 * 8.0 * 10.0,
        _ => 5.0 * 10.0,
    }
}

/// Each end takes a search of about four values.
pub(super) fn interval(family: Family) -> Cost {
    Call * (8.0 * cdf(family))
}

/// That, the density, the PIT, and an integral over 32 values for the CRPS.
pub(super) fn scores(family: Family) -> Cost {
    interval(family) + Call * (cdf(family) * if family == Family::Gaussian { 3.0 } else { 35.0 })
}

pub(super) fn run(bench: &mut Bench<'_>) -> Result<()> {
    let mixed = |family, dispersion, mean: f64, size| {
        let likelihood = Likelihood { dispersion, ..Likelihood::of(family) };
        likelihood.predict(likelihood.link.latent(mean), 0.05, size, f64::INFINITY)
    };
    let (counts, claims) = (Family::NegativeBinomial, Family::Tweedie { power: 1.5 });
    let all = [
        ("normal", Family::Gaussian, Prediction::normal(3.0, 2.0)?, 4.0),
        ("Student's t", Family::Gaussian, Prediction::new(3.0, 2.0, Tails::student(7.0)?)?, 4.0),
        ("binomial of 30", counts, mixed(Family::Binomial, 1.0, 0.3, 30.0)?, 11.0),
        ("Poisson near 3", counts, mixed(Family::Poisson, 1.0, 3.0, 1.0)?, 4.0),
        ("Poisson near 3,000", counts, mixed(Family::Poisson, 1.0, 3000.0, 1.0)?, 3100.0),
        ("a count with a doubtful rate", counts, Prediction::count(2.0, 0.3)?, 9.0),
        ("negative binomial", counts, mixed(counts, 0.5, 7.0, 1.0)?, 4.0),
        ("gamma", Family::Gamma, mixed(Family::Gamma, 0.3, 3.0, 1.0)?, 4.0),
        ("inverse Gaussian", Family::Gamma, mixed(Family::InverseGaussian, 0.1, 3.0, 1.0)?, 4.0),
        ("Tweedie", claims, mixed(claims, 1.0, 3.0, 1.0)?, 4.0),
    ];
    for (name, like, prediction, y) in all {
        let own = move || std::hint::black_box(prediction);
        bench.once(format!("{name}: an interval"), || {
            {
                // The last few levels' quantiles are remembered, so they must not come again.
                let mut levels = (0..64).cycle().map(|i| 0.9 + 1e-4 * f64::from(i));
                Job::new(interval(like), move || own().interval(levels.next().unwrap_or(0.9)))
            }
        })?;
        bench.once(format!("{name}: the cdf and the density"), || {
            Job::new(Call * (2.0 * cdf(like)), move || {
                own().cdf(y).and_then(|below| Ok(below + own().log_density(y)?))
            })
        })?;
        bench.once(format!("{name}: every score"), || {
            let mut all = Scores::new(0.9)?;
            Job::new(scores(like), move || all.push(&own(), y))
        })?;
    }
    bench.sized("class scores of 7 classes", 7, |classes| {
        let (mut all, shares) = (ClassScores::default(), vec![1.0 / classes as f64; classes]);
        Job::new(Call * (2.0 + 0.3 * classes as f64), move || all.push(&shares, 3))
    })?;
    conformal(bench)
}

fn conformal(bench: &mut Bench<'_>) -> Result<()> {
    let score = |row: usize| (row as f64 * 0.618_033_988_75).fract();
    bench.sized("split conformal: sort 1,003 scores", 1003, |count| {
        let all: Vec<f64> = (0..count).map(score).collect();
        Job::new(Call * (2.0 * count as f64), move || {
            Conformal::new(Score::Scaled, all.clone())?.threshold(0.9)
        })
    })?;
    // Two searches of 500 sorted scores, which then shift; and an exponential for each expert.
    let window = Call * 10.0 + traffic(8000.0, 4000.0);
    for (name, rule, cost) in [
        ("tracking", OnlineConformal::tracking(0.9, 0.05, 1.0)?, Call * 1.0),
        ("ACI", OnlineConformal::aci(0.9, 0.005)?, window),
        ("DtACI", OnlineConformal::dtaci(0.9)?, window + Call * 12.0),
    ] {
        bench.once(format!("online conformal, {name}: a score"), || {
            let (mut rule, mut rows) = (rule.clone(), 0..);
            Job::new(cost, move || rule.observe(score(rows.next().unwrap_or(0))))
        })?;
    }
    Ok(())
}
