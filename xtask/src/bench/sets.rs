//! Tables with splits into training and test rows.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result};
use uq_gp::{Model, Scores, Summary};

use crate::bench::data::{self, Flat, Row};
use crate::bench::report::Target;
use crate::bench::{Args, Report};

pub(super) struct Set {
    pub(super) name: String,
    rows: Vec<Row>,
    /// The test rows of each split.
    splits: Vec<Vec<usize>>,
}

impl Set {
    /// The reference set of that name, if there is reference data.
    pub(super) fn load(args: &Args, name: &str) -> Result<Option<Self>> {
        let Some(folder) = &args.data else { return Ok(None) };
        let path = |end: &str| folder.join(format!("uci/{name}.{end}"));
        let file = if path("csv").exists() { path("csv") } else { path("csv.gz") };
        let rows = data::read_all(&file)?;
        let splits = fs::read_to_string(path("splits.txt"))?;
        let splits = splits.lines().map(|line| line.split(',').map(str::parse).collect());
        Ok(Some(Self { name: name.into(), rows, splits: splits.collect::<Result<_, _>>()? }))
    }

    /// Seeded rows of eight inputs, whose last tenth is for testing.
    pub(super) fn seeded(rows: usize) -> Self {
        let splits = vec![(rows - rows / 10..rows).collect()];
        Self {
            name: format!("{rows} seeded rows"),
            rows: data::generate(rows, 8, 0.0, 0.0),
            splits,
        }
    }

    pub(super) fn splits(&self) -> impl Iterator<Item = Split> {
        self.splits.iter().map(|test| {
            let mut is_test = vec![false; self.rows.len()];
            test.iter().for_each(|&row| is_test[row] = true);
            let part = |wanted| {
                self.rows
                    .iter()
                    .zip(&is_test)
                    .filter(move |row| *row.1 == wanted)
                    .map(|row| row.0.clone())
            };
            Split { train: part(false).collect(), test: part(true).collect() }
        })
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    /// Reports a `model`'s mean scores over the first few `splits`. The `target` is for its NLL.
    pub(super) fn score<M: Model>(
        &self,
        model: &str,
        splits: usize,
        target: Target,
        report: &mut Report,
        fit: impl Fn(uq_gp::Rows<'_>, &[f64]) -> uq_gp::Result<M>,
    ) -> Result<()> {
        let trials = self
            .splits()
            .take(splits)
            .map(|split| split.trial(&fit))
            .collect::<Result<Vec<_>>>()?;
        let mean = |pick: fn(&(f64, Summary)) -> f64| {
            trials.iter().map(pick).sum::<f64>() / trials.len() as f64
        };
        let name = format!("{}, {model}", self.name);
        report.add(format!("{name}: NLL, splits 1 to {}", trials.len()), mean(|t| t.1.nll), target);
        report.add(format!("{name}: RMSE"), mean(|t| t.1.rmse), Target::None);
        report.add(format!("{name}: coverage"), mean(|t| t.1.coverage), Target::None);
        report.add(format!("{name}: seconds a fit"), mean(|t| t.0), Target::None);
        Ok(())
    }

    pub(super) fn first_split(&self) -> Result<Split> {
        self.splits().next().context("there are no splits")
    }
}

pub(super) struct Split {
    pub(super) train: Vec<Row>,
    pub(super) test: Vec<Row>,
}

impl Split {
    /// The seconds that `fit` takes on the training rows, and its scores on the others.
    pub(super) fn trial<M: Model>(
        &self,
        fit: impl Fn(uq_gp::Rows<'_>, &[f64]) -> uq_gp::Result<M>,
    ) -> Result<(f64, Summary)> {
        let (train, test, mut scores) =
            (Flat::of(&self.train), Flat::of(&self.test), Scores::new(0.95)?);
        let start = Instant::now();
        let model = fit(train.x()?, &train.y)?;
        let seconds = start.elapsed().as_secs_f64();
        model
            .predict(test.x()?)?
            .iter()
            .zip(&test.y)
            .try_for_each(|(prediction, &y)| scores.push(prediction, y))?;
        Ok((seconds, scores.summary().context("there are no test rows")?))
    }
}
