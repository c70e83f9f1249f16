//! The parameters that the exact and the sparse GP share.

use uq_gp::Setting;

/// The prior and the hyperparameter optimisation of an exact or a sparse GP.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GpConfig {
    /// A [kernel expression](uq_gp::Kernel::parse), which may name input columns.
    pub kernel: Option<String>,
    /// The noise standard deviation: a fixed value, an initial value or bounds.
    pub noise_sd: Option<Setting>,
    /// The constant prior mean.
    pub mean: Option<f64>,
    /// The number of further initial points of the optimisation.
    pub restarts: Option<usize>,
    /// The maximum number of objective evaluations in each stage of the optimisation.
    pub max_evaluations: Option<usize>,
}

/// Applies a [`GpConfig`] and a task to either builder. The two have these methods but no common trait.
macro_rules! configure_gp {
    ($builder:expr, $config:expr, $task:expr) => {{
        let parse_kernel = |text: &String| uq_gp::Kernel::parse(text, &$task.names.inputs);
        $builder
            .seed($task.seed)
            .names($task.names.clone())
            .set_optional(
                $config.kernel.as_ref().map(parse_kernel).transpose()?,
                |builder, kernel| builder.kernel(kernel),
            )
            .set_optional($config.noise_sd, |builder, sd| builder.noise_sd(sd))
            .set_optional($config.mean, |builder, mean| builder.mean(mean))
            .set_optional($config.restarts, |builder, count| builder.restarts(count))
            .set_optional($config.max_evaluations, |builder, count| builder.max_evaluations(count))
    }};
}

pub(super) use configure_gp;
