use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use uq_core::{Moments, Result, Rows, check};

use super::Process;
use crate::kernel::{self, Survey};
use crate::{ColumnNames, Kernel, Profile, Setting};

/// The settings that both batch models have.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) kernel: Option<Kernel>,
    pub(crate) noise_sd: Setting,
    pub(crate) mean: Option<f64>,
    pub(crate) restarts: Option<usize>,
    pub(crate) max_evaluations: Option<usize>,
    pub(crate) seed: u64,
    pub(crate) names: Option<ColumnNames>,
}

impl Settings {
    pub(crate) fn rng(&self) -> ChaCha8Rng {
        ChaCha8Rng::seed_from_u64(self.seed)
    }

    /// The kernels that tuning chooses among, by their evidence.
    pub(crate) fn kernels(&self, profiles: &[Profile]) -> Vec<Kernel> {
        let usual = || profiles.iter().map(|&profile| kernel::stationary(profile).into()).collect();
        self.kernel.clone().map_or_else(usual, |kernel| vec![kernel])
    }

    /// The hyperparameters to start from, for real-valued targets.
    pub(crate) fn start(&self, kernel: &Kernel, survey: &Survey<'_>, y: &[f64]) -> Result<Process> {
        let own = y.iter().copied().collect::<Moments>().scale();
        let mean = self.mean.unwrap_or(own.centre);
        check::value("mean", mean)?;
        // A target that never varied has only its size to go by.
        let units = [own.spread.hypot(own.centre - mean), own.centre.abs()];
        let sd = units.into_iter().find(|&unit| unit > 1e-90).unwrap_or(1.0);
        Ok(Process {
            covariance: survey.start(kernel, sd)?,
            noise: self.noise_sd.resolve("noise_sd", 0.3 * sd, [3e-5, 30.0])?,
            mean,
            widening: 1.0,
        })
    }

    pub(crate) fn check(&self, x: Rows<'_>) -> Result<()> {
        let restarts = self.restarts.unwrap_or(0);
        check::parameter(
            "the number of restarts",
            restarts as f64,
            restarts <= 1000,
            "at most 1,000",
        )?;
        let (width, most) = (x.width(), crate::MAX_INPUTS);
        check::parameter(
            "the number of inputs",
            width as f64,
            (1..=most).contains(&width),
            "1 to 1,024",
        )?;
        check::names(self.names.as_ref(), width)
    }
}

/// The builder methods for [`Settings`], which a builder holds as `shared`.
macro_rules! shared_settings {
    () => {
        /// Sets the kernel; see [`kernel`](crate::kernel). The default has a length for each input,
        /// and is Matérn 5/2, unless the evidence favours RBF or, for an exact GP, a rougher Matérn.
        pub fn kernel(mut self, kernel: impl Into<crate::Kernel>) -> Self {
            self.shared.kernel = Some(kernel.into());
            self
        }

        /// Fixes, bounds or starts the sd of the noise. By default it is learnt.
        pub fn noise_sd(mut self, noise_sd: impl Into<crate::Setting>) -> Self {
            self.shared.noise_sd = noise_sd.into();
            self
        }

        /// Sets the value that the function returns to far from the data. The default is the data's mean.
        pub fn mean(mut self, mean: f64) -> Self {
            self.shared.mean = Some(mean);
            self
        }

        /// Sets how many further starts tuning tries, up to 1,000, on a few hundred of the rows.
        pub fn restarts(mut self, restarts: usize) -> Self {
            self.shared.restarts = Some(restarts);
            self
        }

        /// Sets how often each stage of tuning may evaluate the evidence. Zero keeps the starting values.
        pub fn max_evaluations(mut self, evaluations: usize) -> Self {
            self.shared.max_evaluations = Some(evaluations);
            self
        }

        /// Seeds every random choice. The default is 0.
        pub fn seed(mut self, seed: u64) -> Self {
            self.shared.seed = seed;
            self
        }

        /// Names the columns, which the `uq` command needs in order to use the model.
        pub fn names(mut self, names: crate::ColumnNames) -> Self {
            self.shared.names = Some(names);
            self
        }
    };
}
pub(crate) use shared_settings;
