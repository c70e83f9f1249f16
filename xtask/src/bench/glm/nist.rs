//! The least number of correct digits among the coefficients, against NIST's certified values.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use uq_glm::{Family, Glm, Rows};

use crate::bench::Report;
use crate::bench::programs::Peers;
use crate::bench::report::Target;

fn cells(path: &Path) -> Result<Vec<Vec<String>>> {
    let text = fs::read_to_string(path).with_context(|| path.display().to_string())?;
    Ok(text.lines().skip(1).map(|line| line.split(',').map(String::from).collect()).collect())
}

/// A certified zero is judged by the absolute error.
fn digits(found: impl Iterator<Item = f64>, certified: &[f64]) -> f64 {
    let error = |(found, &truth): (f64, &f64)| {
        (found - truth).abs() / if truth == 0.0 { 1.0 } else { truth.abs() }
    };
    (-found.zip(certified).map(error).fold(1e-15, f64::max).log10()).max(0.0)
}

pub(super) fn run(folder: &Path, peers: Option<&Peers>, report: &mut Report) -> Result<()> {
    for certified in cells(&folder.join("certified.csv"))?.chunk_by(|a, b| a[0] == b[0]) {
        let column =
            |i: usize| certified.iter().map(|row| row[i].parse()).collect::<Result<Vec<f64>, _>>();
        let (name, intercept) = (&certified[0][0], certified[0][1] == "B0");
        let (inputs, mut x, mut y) =
            (certified.len() - usize::from(intercept), Vec::new(), Vec::new());
        for row in cells(&folder.join(format!("{name}.csv")))? {
            let mut row = row.iter().map(|cell| cell.parse()).collect::<Result<Vec<f64>, _>>()?;
            y.extend(row.pop());
            match row[..] {
                [base] => x.extend((1..=inputs).map(|power| base.powf(power as f64))),
                _ => x.extend(row),
            }
        }
        let found = Glm::builder(Family::Gaussian)
            .intercept(intercept)
            .fit(Rows::new(&x, inputs)?, &y)?
            .coefficients();
        let target = match name.as_str() {
            "longley" => Target::AtLeast(10.0),
            "filip" => Target::AtLeast(7.0),
            _ => Target::None,
        };
        report.add(
            format!("{name}: digits"),
            digits(found.iter().map(|own| own.estimate), &column(2)?),
            target,
        );
        let errors = found.iter().map(|own| own.std_error.unwrap_or(f64::INFINITY));
        report.add(format!("{name}: digits of the errors"), digits(errors, &column(3)?), target);
        if let Some(peers) = peers {
            let job = if intercept { "line" } else { "origin" };
            let theirs = peers.glm(
                "statsmodels",
                job,
                &super::peer_input::write_rows(&x, &y, report)?,
                inputs,
                1,
            )?;
            report.add(
                format!("{name}: digits, statsmodels"),
                digits(theirs.into_iter(), &column(2)?),
                Target::None,
            );
        }
    }
    Ok(())
}
