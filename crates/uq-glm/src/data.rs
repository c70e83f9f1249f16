//! Rows to fit and rows to predict, with what else is known about each.

use uq_core::simd::sum_runs;
use uq_core::{Error, Family, Result, Rows, check};

/// Inputs and targets, and any further columns. Each of those has a value for every row.
#[derive(Clone, Copy, Debug)]
pub struct Data<'a> {
    pub(crate) x: Rows<'a>,
    pub(crate) y: &'a [f64],
    offsets: Option<&'a [f64]>,
    exposures: Option<&'a [f64]>,
    weights: Option<&'a [f64]>,
    pub(crate) frequencies: Option<&'a [f64]>,
    trials: Option<&'a [f64]>,
}

/// What is known about one row beside its inputs. A model that was fitted with offsets, exposures or
/// trials needs the same here, and takes no others.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Case {
    /// Added to the linear predictor.
    pub offset: Option<f64>,
    /// The time or size that was at risk.
    pub exposure: Option<f64>,
    /// A binomial's number of trials.
    pub trials: Option<f64>,
    /// The precision weight, which is 1 if none is given.
    pub weight: Option<f64>,
}

impl Case {
    /// A row with this offset.
    pub fn offset(offset: f64) -> Self {
        Self { offset: Some(offset), ..Self::default() }
    }

    /// A row with this exposure.
    pub fn exposure(exposure: f64) -> Self {
        Self { exposure: Some(exposure), ..Self::default() }
    }

    /// A row with this many trials.
    pub fn trials(trials: f64) -> Self {
        Self { trials: Some(trials), ..Self::default() }
    }

    /// Which of an offset, an exposure and trials it has.
    pub(crate) fn parts(&self) -> [bool; 3] {
        [self.offset, self.exposure, self.trials].map(|part| part.is_some())
    }

    pub(crate) fn check_parts(&self, fitted: [bool; 3]) -> Result<()> {
        Self::compare_parts(self.parts(), fitted)
    }

    pub(crate) fn compare_parts(given: [bool; 3], fitted: [bool; 3]) -> Result<()> {
        let names = ["offset", "exposure", "trials"];
        match (0..3).find(|&i| given[i] != fitted[i]) {
            Some(i) if fitted[i] => Err(Error::from_argument(
                names[i],
                "missing",
                "a value for each row, as when the model was fitted",
            )),
            Some(i) => Err(Error::from_argument(
                names[i],
                "set",
                "none, because the model was fitted without it",
            )),
            None => Ok(()),
        }
    }

    /// The first value that is out of range: its name, itself and what it must be.
    fn fault(&self) -> Option<(&'static str, f64, &'static str)> {
        let is_size = |value: f64| (0.0..=check::LARGEST).contains(&value);
        let is_count = |value: f64| Family::Poisson.allows(value);
        let faults = [
            ("offset", self.offset.filter(|&value| !check::is_usable(value)), "a finite number"),
            (
                "exposure",
                self.exposure.filter(|&value| !is_size(value) || value == 0.0),
                "positive",
            ),
            (
                "number of trials",
                self.trials.filter(|&value| !is_count(value)),
                "a whole number, 0 or more",
            ),
            ("weight", self.weight.filter(|&value| !is_size(value)), "zero or more"),
        ];
        faults.into_iter().find_map(|(name, value, requirement)| Some((name, value?, requirement)))
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.fault().map_or(Ok(()), |(name, value, requirement)| {
            Err(Error::Parameter { name, value, requirement })
        })
    }

    /// What the target `y` must be, if it is not that.
    pub(crate) fn unmet(&self, family: Family, y: f64) -> Option<&'static str> {
        match self.trials {
            Some(trials) => (!Family::Poisson.allows(y) || y > trials)
                .then_some("a whole number of successes, from 0 to the number of trials"),
            None => (!family.allows(y)).then(|| family.requirement()),
        }
    }

    /// All that is added to the linear predictor.
    pub(crate) fn shift(&self) -> f64 {
        self.offset.unwrap_or(0.0) + self.exposure.map_or(0.0, f64::ln)
    }

    /// The target as the likelihood takes it, and its weight.
    pub(crate) fn observation(&self, y: f64) -> (f64, f64) {
        let trials = self.trials.unwrap_or(1.0);
        (y / trials.max(1.0), trials * self.weight.unwrap_or(1.0))
    }

    /// The `size` of [`Likelihood::predict`](uq_core::Likelihood::predict).
    pub(crate) fn size(&self, family: Family) -> f64 {
        (if family.has_scale() { self.weight } else { self.trials }).unwrap_or(1.0)
    }
}

impl<'a> Data<'a> {
    /// Rows `x` and their targets `y`.
    pub fn new(x: Rows<'a>, y: &'a [f64]) -> Self {
        Self {
            x,
            y,
            offsets: None,
            exposures: None,
            weights: None,
            frequencies: None,
            trials: None,
        }
    }

    /// Adds these to the linear predictor.
    pub fn offsets(self, offsets: &'a [f64]) -> Self {
        Self { offsets: Some(offsets), ..self }
    }

    /// Multiplies each row's mean by the time or size that was at risk. It needs the log link.
    pub fn exposures(self, exposures: &'a [f64]) -> Self {
        Self { exposures: Some(exposures), ..self }
    }

    /// Precision weights: a row's variance is divided by its weight. It is still one observation,
    /// unless the weight is zero.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Frequency weights: a row stands for this many equal observations.
    pub fn frequencies(self, frequencies: &'a [f64]) -> Self {
        Self { frequencies: Some(frequencies), ..self }
    }

    /// Makes a binomial target the number of successes in so many trials.
    pub fn trials(self, trials: &'a [f64]) -> Self {
        Self { trials: Some(trials), ..self }
    }

    pub(crate) fn len(&self) -> usize {
        self.x.len()
    }

    /// Whether rows have nothing but inputs and a target.
    pub(crate) fn is_plain(&self) -> bool {
        self.columns().next().is_none()
    }

    fn columns(&self) -> impl Iterator<Item = &'a [f64]> {
        [self.offsets, self.exposures, self.weights, self.frequencies, self.trials]
            .into_iter()
            .flatten()
    }

    pub(crate) fn parts(&self) -> [bool; 3] {
        [self.offsets, self.exposures, self.trials].map(|part| part.is_some())
    }

    #[inline]
    pub(crate) fn case(&self, row: usize) -> Case {
        let at = |column: Option<&[f64]>| column.map(|column| column[row]);
        Case {
            offset: at(self.offsets),
            exposure: at(self.exposures),
            trials: at(self.trials),
            weight: at(self.weights),
        }
    }

    #[inline]
    pub(crate) fn frequency(&self, row: usize) -> f64 {
        self.frequencies.map_or(1.0, |frequencies| frequencies[row])
    }

    /// A row's target as the likelihood takes it, and all its weights in one.
    #[inline]
    pub(crate) fn observation(&self, row: usize) -> (f64, f64) {
        let (y, weight) = self.case(row).observation(self.y[row]);
        (y, weight * self.frequency(row))
    }

    /// The number of observations, their total weight and their weighted sum of targets.
    pub(crate) fn totals(&self) -> [f64; 3] {
        if self.is_plain() {
            let (count, [sum]) = (self.len() as f64, sum_runs(self.y, self.y, |y, _| [y]));
            return [count, count, sum];
        }
        let mut sums = [0.0; 3];
        for row in 0..self.len() {
            let (y, weight) = self.observation(row);
            let count = if weight > 0.0 { self.frequency(row) } else { 0.0 };
            sums = [sums[0] + count, sums[1] + weight, sums[2] + weight * y];
        }
        sums
    }

    pub(crate) fn check_lengths(&self) -> Result<()> {
        check::length("number of targets", self.len(), self.y.len())?;
        self.columns().try_for_each(|column| {
            check::length("values of a further column", self.len(), column.len())
        })
    }

    pub(crate) fn check(&self, family: Family) -> Result<()> {
        self.check_lengths()?;
        if self.is_plain() {
            return family.check(self.y, self.len());
        }
        (0..self.len()).try_for_each(|row| {
            let (case, value, frequency) = (self.case(row), self.y[row], self.frequency(row));
            let miscounted = !(0.0..=check::LARGEST).contains(&frequency);
            let fault =
                case.fault().or(miscounted.then_some(("frequency", frequency, "zero or more")));
            match (fault, case.unmet(family, value)) {
                (Some((what, value, requirement)), _) => {
                    Err(Error::Row { what, row, value, requirement })
                }
                (_, Some(requirement)) => Err(Error::Target { row, value, requirement }),
                _ => Ok(()),
            }
        })
    }
}
