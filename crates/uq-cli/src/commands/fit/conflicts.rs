//! Refuses flags that a model would ignore, or that contradict an existing model.

use anyhow::{Result, bail};
use clap::ValueEnum;
use uq_pipeline::table::are_names_equal;
use uq_pipeline::{AnyModel, Family, ModelConfig, Schema};

use super::args::{Args, ModelName};
use super::glm::{ErrorsName, GlmArgs};
use super::gp::{ExactArgs, GpArgs, SparseArgs};
use super::network::NetworkArgs;
use crate::commands::flags::FamilyName;
use crate::terminal::create_usage_error;

/// Whether any model parameter is set but the family, the link, the auxiliary columns and `--inducing`.
fn has_model_parameters(args: &Args) -> bool {
    args.glm.has_model_parameters()
        || args.noise_sd.is_some()
        || args.optimiser.is_some()
        || args.exact.memory_limit.is_some()
        || args.gp != GpArgs::default()
        || args.network != NetworkArgs::default()
        || args.sparse.has_model_parameters()
}

/// Checks the flags of a new `model`.
pub(super) fn check_flags(args: &Args, model: ModelName) -> Result<()> {
    use ModelName::{Glm, Gp, Nn, SparseGp, VariationalGp};
    let family = args.get_family().to_family();
    let has_glm_flags = args.glm != GlmArgs::default();
    let has_exact_flags = args.exact != ExactArgs::default();
    // Whether some flags are set, the models that accept them, and the error for any other.
    let rules: &[(bool, &[ModelName], &str)] = &[
        (
            has_model_parameters(args)
                || family != Family::Gaussian
                || has_glm_flags
                || has_exact_flags,
            &[Gp, SparseGp, Glm, Nn],
            "--model variational-gp is for a Gaussian target, and takes no setting but --inducing",
        ),
        (
            !matches!(family, Family::Gaussian | Family::Binomial | Family::Poisson),
            &[Glm],
            "this family needs --model glm",
        ),
        (
            has_glm_flags,
            &[Glm],
            "--link, --weights and the other flags of the GLM need --model glm",
        ),
        (args.optimiser.is_some(), &[Glm, Nn], "--optimiser needs --model glm or nn"),
        (
            args.network != NetworkArgs::default(),
            &[Nn],
            "--layers and the other flags of networks need --model nn",
        ),
        (
            args.noise_sd.is_some(),
            &[Gp, SparseGp, Nn],
            "a GLM takes --dispersion in place of --noise-sd",
        ),
        (
            args.noise_sd.is_some_and(|sd| sd.fixed_value().is_none()),
            &[Gp, SparseGp],
            "a network takes a plain number for --noise-sd",
        ),
        (
            args.gp != GpArgs::default(),
            &[Gp, SparseGp],
            "--kernel and the other flags of Gaussian processes need --model gp or sparse-gp",
        ),
        (
            family != Family::Gaussian,
            &[SparseGp, Glm, Nn],
            "counts and classes need --model sparse-gp, glm or nn",
        ),
        (
            args.sparse != SparseArgs::default(),
            &[SparseGp, VariationalGp],
            "--inducing and the other flags of the sparse GP need --model sparse-gp",
        ),
        (has_exact_flags, &[Gp], "--known-noise and --memory-limit need --model gp"),
        (
            args.conformal.is_some() && family == Family::Binomial && args.glm.trials.is_none(),
            &[],
            "--conformal is for numbers and counts; classes have one score",
        ),
        (
            args.glm.power.is_some() && args.family != Some(FamilyName::Tweedie),
            &[],
            "--power needs --family tweedie",
        ),
        (
            args.glm.trials.is_some() && args.family != Some(FamilyName::Binomial),
            &[],
            "--trials needs --family binomial",
        ),
        (
            args.glm.lags.is_some() && args.glm.errors != Some(ErrorsName::NeweyWest),
            &[],
            "--lags needs --errors newey-west",
        ),
    ];
    let violation = rules.iter().find(|(is_set, models, _)| *is_set && !models.contains(&model));
    let problem = violation.map(|&(_, _, problem)| problem);
    match problem.or(args.network.find_conflict()).or(args.sparse.find_conflict()) {
        Some(problem) => Err(create_usage_error(problem)),
        None => Ok(()),
    }
}

/// Checks that the flags at most repeat what an existing `model`, in the file `name`, was fitted with.
pub(super) fn check_agreement(
    args: &Args,
    model: &AnyModel,
    schema: &Schema,
    name: &str,
) -> Result<()> {
    let family = model.get_family();
    let power = if let Family::Tweedie { power } = family { Some(power) } else { None };
    let target = args.target.as_ref().unwrap_or(&schema.target.name);
    let column_conflict = args.to_column_selection(target).find_conflict(schema);
    let mut auxiliary = args.glm.to_config(args.get_family(), None).get_requirements().auxiliary;
    auxiliary.extend(args.exact.to_config(Default::default()).get_requirements().auxiliary);
    let has_same_auxiliary = auxiliary.into_iter().all(|(role, column)| {
        schema
            .auxiliary
            .get(&role)
            .is_some_and(|saved| are_names_equal(&[column], std::slice::from_ref(saved)))
    });
    let has_same_name =
        |flag: ModelName| ModelName::from_str(model.get_model_name(), false) == Ok(flag);
    // The flag is only a limit, so the model may have fewer.
    let is_within_limit =
        |limit: u16| model.count_inducing_points().is_some_and(|count| count <= limit.into());
    let agreements = [
        (format!("--{}", column_conflict.unwrap_or_default()), column_conflict.is_none()),
        ("--model".into(), args.model.is_none_or(has_same_name)),
        (
            "--family".into(),
            args.family.is_none_or(|flag| flag.to_target_family(power).to_family() == family),
        ),
        ("--power".into(), args.glm.power.is_none_or(|flag| Some(flag) == power)),
        ("--link".into(), args.glm.get_link().is_none_or(|flag| Some(flag) == model.get_link())),
        ("--inducing".into(), args.sparse.inducing.is_none_or(is_within_limit)),
        ("weights, offset, exposure or trials".into(), has_same_auxiliary),
    ];
    if let Some((flag, _)) = agreements.into_iter().find(|(_, agrees)| !agrees) {
        bail!("{name} was fitted with another setting of {flag}; leave it out, to use the model's");
    } else if has_model_parameters(args) {
        return Err(create_usage_error(format!(
            "the kernel, the penalty and other such settings are those of {name}; leave their flags out"
        )));
    }
    Ok(())
}
