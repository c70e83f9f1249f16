use std::ops::ControlFlow;

use faer::Mat;
use uq_core::{Family, Progress, Result, Rows, check};

use super::{ExactGp, Table, check_memory, tune};
use crate::batch::{Evidence, Process, Settings, Tuner, shared_settings, without_copies};
use crate::kernel::{Profile, Survey};

/// What the default kernel is chosen from.
const PROFILES: [Profile; 4] =
    [Profile::Matern52, Profile::Rbf, Profile::Matern32, Profile::Matern12];

/// The settings of an [`ExactGp`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ExactGpBuilder {
    shared: Settings,
    known_noise_sds: Option<Vec<f64>>,
    memory_limit: u64,
}

impl Default for ExactGpBuilder {
    fn default() -> Self {
        Self { shared: Settings::default(), known_noise_sds: None, memory_limit: 4 << 30 }
    }
}

impl ExactGp {
    /// The default settings, to change or to [`fit`](ExactGpBuilder::fit) with.
    pub fn builder() -> ExactGpBuilder {
        ExactGpBuilder::default()
    }
}

impl ExactGpBuilder {
    shared_settings!();

    /// Gives the sd of each row's own measurement error. It is on top of the noise that all rows
    /// share, which is all that a prediction includes.
    pub fn known_noise_sds(self, sds: &[f64]) -> Self {
        Self { known_noise_sds: Some(sds.to_vec()), ..self }
    }

    /// Sets the most bytes that the matrices may take, at 16n² for n rows. The default is 4 GiB, which
    /// allows 16,384 rows. None allows over [`ExactGp::MAX_ROWS`].
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    /// Tunes whatever is not fixed, and returns the posterior given rows `x` and their targets `y`.
    ///
    /// # Errors
    /// [`Error::Memory`](crate::Error::Memory), at once, if there are too many rows. Others if the sizes do not match, a target
    /// is not finite or a setting is wrong.
    pub fn fit(&self, x: Rows<'_>, y: &[f64]) -> Result<ExactGp> {
        self.fit_with_progress(x, y, |_| ControlFlow::Continue(()))
    }

    /// Like [`fit`](Self::fit), with a callback that may end tuning early.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_with_progress(
        &self,
        x: Rows<'_>,
        y: &[f64],
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<ExactGp> {
        let ((starts, table), mut tuner) = (self.start(x, y)?, Tuner::new(&mut progress));
        let distinct = match self.shared.noise_sd.is_fixed() {
            true => table.clone(),
            false => table.select(&without_copies(x.iter().zip(y.iter().copied()))),
        };
        let process = tune(&starts, &distinct, &self.shared, &mut self.shared.rng(), &mut tuner)?;
        ExactGp::new(process, table, self.memory_limit, tuner.outcome, self.shared.names.clone())
    }

    /// The log evidence and its gradient at the fixed or starting values, with no tuning.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), or if they overflow.
    pub fn evidence(&self, x: Rows<'_>, y: &[f64]) -> Result<Evidence> {
        let (starts, table) = self.start(x, y)?;
        table.evidence(&starts[0], &mut Mat::new())
    }

    fn start(&self, x: Rows<'_>, y: &[f64]) -> Result<(Vec<Process>, Table)> {
        check_memory(x.len(), self.memory_limit)?;
        self.shared.check(x)?;
        Family::Gaussian.check(y, x.len())?;
        let sds = self.known_noise_sds.clone().unwrap_or_else(|| vec![0.0; y.len()]);
        check::vector("known noise sd", &sds, y.len())?;
        sds.iter().try_for_each(|&sd| check::non_negative("a known noise sd", sd))?;

        let known = sds.iter().map(|sd| sd * sd).collect();
        let table = Table { known, ..Table::new(x, y) };
        let (survey, kernels) = (Survey::new(x, y), self.shared.kernels(&PROFILES));
        Ok((
            kernels
                .iter()
                .map(|kernel| self.shared.start(kernel, &survey, y))
                .collect::<Result<_>>()?,
            table,
        ))
    }
}
