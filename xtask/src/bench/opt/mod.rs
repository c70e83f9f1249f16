//! The `opt` suite: convergence rates, adaptive NAGD against tuned rivals, and interval coverage.

mod coverage;
mod problems;
mod races;
mod rates;
mod speed;

use anyhow::Result;

use super::{Args, Report};

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    rates::run(report)?;
    races::run(args, report)?;
    coverage::run(args, report)?;
    speed::run(report)
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use uq_opt::Optimiser;

    use super::*;

    /// The network is left out: its path turns on the last bit of `tanh`.
    #[test]
    fn seeded_results_stay_as_they_are() -> Result<()> {
        let mut text = String::new();
        for rate in rates::measure()? {
            let (name, slope, last) = (rate.name, rate.slope(), rate.last_gap());
            writeln!(text, "{name}: slope {slope:.2}, last gap {last:.1e}")?;
            assert!(rate.share_of_bound().is_none_or(|share| share <= 1.0), "{name}");
            assert!((rate.slopes[0]..=rate.slopes[1]).contains(&slope), "{name}");
        }
        for problem in
            [problems::ill_conditioned(0), problems::noisy(0), problems::seeded_classes()]
        {
            let trial = races::Trial::of(&Optimiser::builder(), &problem)?;
            writeln!(text, "{}: {:.1e} in {} steps", problem.name, trial.gap(), trial.steps)?;
        }
        for case in coverage::CASES {
            let found = coverage::simulate(case, 20)?;
            writeln!(text, "{}: half-width {:.1e}", case.name(), found.half_width)?;
        }
        insta::assert_snapshot!(text);
        Ok(())
    }
}
