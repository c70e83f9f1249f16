//! Fits a model of several classes.

use std::ops::ControlFlow;

use uq_core::{Error, Family, Likelihood, Progress, Result, Rows, as_targets, check};

use super::{Classes, GlmClassifier};
use crate::basis::Basis;
use crate::fit::design::Design;
use crate::fit::newton::{PRECISION, Peak, Watcher};
use crate::fit::qr;
use crate::fit::shrinkage::Shrinkage;
use crate::table::Table;
use crate::{Data, GlmBuilder, MAX_COEFFICIENTS, StandardErrors, Visit};

impl GlmBuilder {
    /// Fits a multinomial logistic regression to each row's class, counting from zero. The
    /// family must be [`Family::Binomial`]. It takes the intercept, a penalty, names and weights. A
    /// penalty is on the log odds against class 0.
    ///
    /// # Errors
    /// As [`fit_data`](Self::fit_data), or if a class has no row or other settings were changed.
    pub fn fit_classes(&self, x: Rows<'_>, classes: &[usize]) -> Result<GlmClassifier> {
        self.fit_classes_with_progress(x, classes, |_| ControlFlow::Continue(()))
    }

    /// The same with `progress`, as for [`fit_with_progress`](Self::fit_with_progress).
    ///
    /// # Errors
    /// As [`fit_classes`](Self::fit_classes).
    pub fn fit_classes_with_progress(
        &self,
        x: Rows<'_>,
        classes: &[usize],
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<GlmClassifier> {
        let y = as_targets(classes);
        self.classes_of(Table::checked(&Data::new(x, &y), Family::Poisson)?, None, &mut progress)
    }

    /// The same for rows that may have weights. Their targets are the classes' numbers.
    ///
    /// # Errors
    /// As [`fit_classes`](Self::fit_classes).
    pub fn fit_classes_data(&self, data: &Data<'_>) -> Result<GlmClassifier> {
        let table = Table::checked(data, Family::Poisson)?;
        self.classes_of(table, None, &mut |_| ControlFlow::Continue(()))
    }

    /// The same for rows that come in batches, as for [`fit_in_passes`](Self::fit_in_passes).
    ///
    /// # Errors
    /// As [`fit_classes`](Self::fit_classes), and those of `pass`.
    pub fn fit_classes_in_passes(
        &self,
        pass: impl Fn(Visit<'_>) -> Result<()> + Sync,
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<GlmClassifier> {
        self.classes_of(Table::in_passes(&pass, Family::Poisson)?, None, &mut progress)
    }

    /// The number of classes may be `known` beforehand.
    pub(crate) fn classes_of(
        &self,
        table: Table<'_>,
        known: Option<usize>,
        progress: Watcher<'_>,
    ) -> Result<GlmClassifier> {
        self.check(table.source.input_count, table.parts)?;
        let unsupported_settings = [
            (self.likelihood.family != Family::Binomial, "family"),
            (self.likelihood != Likelihood::of(Family::Binomial), "link"),
            (self.errors != StandardErrors::Classical, "standard_errors"),
            (self.firth, "firth"),
            (self.optimiser.is_some(), "optimiser"),
            (table.parts[0], "offset"),
            (table.parts[1], "exposure"),
            (table.parts[2], "trials"),
        ];
        let advice = "a multinomial model takes only an intercept, a penalty and weights; omit the other settings";
        check::conflicts(
            &unsupported_settings.map(|(is_set, name)| (is_set, name, "classes", advice)),
        )?;
        let mut totals = vec![0.0; known.unwrap_or(2)];
        table.each(|data, _| {
            let last = data.y.iter().copied().fold(1.0, f64::max);
            // A fit and a prediction both go through every pair of classes.
            check::parameter("the highest class", last, last < 256.0, "below 256")?;
            let size = last * (table.source.input_count + 1) as f64;
            check::parameter(
                "the number of coefficients",
                size,
                size <= MAX_COEFFICIENTS as f64,
                "1 to 4,096",
            )?;
            let is_known = known.is_none_or(|known| last < known as f64);
            check::parameter("a class", last, is_known, "one of the model's")?;
            totals.resize(totals.len().max(last as usize + 1), 0.0);
            (0..data.len()).for_each(|row| totals[data.y[row] as usize] += data.observation(row).1);
            Ok(())
        })?;
        if let Some(class) = totals.iter().position(|&total| total == 0.0) {
            return Err(match known {
                Some(_) => Error::NoEstimate("a class has no row"),
                None => Error::from_argument(
                    "classes",
                    format!("missing class {class}"),
                    "classes numbered from 0, each with at least one row",
                ),
            });
        }

        let mut basis = Basis::standard(&table, self.intercept, usize::MAX)?;
        let unweighted = Design::new(table, &basis).gather(|block| {
            block
                .values
                .iter_mut()
                .zip(&block.weights)
                .for_each(|(root, weight)| *root = weight.sqrt());
            Ok(0.0)
        })?;
        if self.penalty.is_none() && qr::is_needed(unweighted.gram()) {
            basis = qr::rotate(&Design::new(table, &basis))?;
        }
        let surface = Classes::new(table, &basis, self.names.as_ref());
        let start: Vec<f64> =
            totals[1..].iter().flat_map(|total| basis.only((total / totals[0]).ln())).collect();
        let shrinkage = Shrinkage::new(self.penalty, table.weight, &basis, totals.len() - 1);
        let null = Peak::start(&surface, start)?;
        let null_deviance = Some(null.deviance());
        let peak = null.climb(&surface, &shrinkage, PRECISION, progress)?;
        let (digest, names) = (surface.digest(&peak.at)?, self.names.clone());
        let mut glm = GlmClassifier::at_peak(basis, peak, &shrinkage, digest, self.penalty, names)?;
        glm.statistics.null_deviance = null_deviance;
        Ok(glm)
    }
}
