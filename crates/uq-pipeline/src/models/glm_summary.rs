//! The summary of a generalised linear model.

use serde_json::{Value, json};
use uq_glm::{Coefficient, Glm, GlmClassifier, Statistics, Test};
use uq_table::{Result, Schema, sanitize_text};

use crate::summary::{SummaryContext, format_number};
use crate::warning::Warning;

pub(crate) fn create_coefficient_json(coefficient: &Coefficient, level: f64) -> Result<Value> {
    let interval = coefficient.interval(level)?;
    Ok(json!({
        "name": coefficient.name,
        "estimate": (!coefficient.aliased).then_some(coefficient.estimate),
        "std_error": coefficient.std_error,
        "statistic": coefficient.statistic(),
        "p_value": coefficient.p_value(),
        "lower": interval.lower,
        "upper": interval.upper,
        "aliased": coefficient.aliased,
    }))
}

fn create_statistics_json(statistics: Statistics, context: SummaryContext<'_>) -> Value {
    json!({
        "model": "glm",
        "target": context.schema.target.name,
        "classes": context.schema.get_classes(),
        "rows": statistics.observations,
        "residual_degrees": statistics.residual_degrees,
        "deviance": statistics.deviance,
        "null_deviance": statistics.null_deviance,
        "log_likelihood": statistics.log_likelihood,
        "aic": statistics.aic(),
        "bic": statistics.bic(),
        "level": context.level,
    })
}

/// The Wald test of each categorical input that has several coefficients.
fn compute_category_tests<'a>(glm: &Glm, schema: &'a Schema) -> Vec<(&'a str, Test)> {
    let coefficients = glm.coefficients();
    let mut tests = Vec::new();
    let mut start = coefficients.len().saturating_sub(schema.count_features());
    for (column, feature_count) in schema.iter_feature_counts() {
        let indices: Vec<usize> = (start..start + feature_count)
            .filter(|&index| {
                coefficients.get(index).is_some_and(|coefficient| !coefficient.aliased)
            })
            .collect();
        if indices.len() > 1 {
            tests.extend(glm.wald_zero(&indices).ok().map(|test| (column.name.as_str(), test)));
        }
        start += feature_count;
    }
    tests
}

pub(super) fn format_text(glm: &Glm, schema: &Schema) -> String {
    let positive_class = (schema.get_classes().and_then(<[String]>::last))
        .map_or(String::new(), |class| format!("={}", sanitize_text(class)));
    let format_test = |(name, test): (&str, Test)| {
        let distribution = if test.residual_degrees.is_some() { "F" } else { "chi-squared" };
        let [statistic, p_value] = [test.statistic, test.p_value].map(format_number);
        format!(
            "\nWald test of {name}: {distribution} = {statistic} on {} degrees of freedom, p = {p_value}",
            test.degrees
        )
    };
    let tests: String = compute_category_tests(glm, schema).into_iter().map(format_test).collect();
    format!("glm of {}{positive_class}\n{}{tests}", schema.target.name, glm.summary())
}

pub(super) fn create_json(glm: &Glm, context: SummaryContext<'_>) -> Result<Value> {
    let likelihood = glm.likelihood();
    let mut object = create_statistics_json(glm.statistics(), context);
    object["family"] = likelihood.family.to_string().into();
    object["link"] = likelihood.link.to_string().into();
    object["dispersion"] = likelihood.dispersion.into();
    object["errors"] = json!(glm.standard_errors());
    object["penalty"] = json!(glm.penalty());
    object["coefficients"] = (glm.coefficients().iter())
        .map(|coefficient| create_coefficient_json(coefficient, context.level))
        .collect::<Result<_>>()?;
    object["covariance"] = json!(glm.covariance());
    object["tests"] = (compute_category_tests(glm, context.schema).into_iter())
        .map(|(name, test)| json!({ "name": name, "wald": test }))
        .collect();
    Ok(object)
}

pub(super) fn create_classifier_json(
    glm: &GlmClassifier,
    context: SummaryContext<'_>,
) -> Result<Value> {
    let classes = context.schema.get_classes().unwrap_or_default();
    let mut entries = Vec::new();
    // The first class is the reference, and has no coefficients.
    for (class, coefficients) in classes.iter().skip(1).zip(glm.coefficients()) {
        for coefficient in &coefficients {
            let mut entry = create_coefficient_json(coefficient, context.level)?;
            entry["class"] = class.as_str().into();
            entries.push(entry);
        }
    }
    let mut object = create_statistics_json(glm.statistics(), context);
    object["family"] = "multinomial".into();
    object["coefficients"] = entries.into();
    Ok(object)
}

pub(super) fn get_warnings(coefficients: &[Coefficient], statistics: Statistics) -> Vec<Warning> {
    (coefficients.iter().filter(|coefficient| coefficient.aliased))
        .map(|coefficient| Warning::AliasedCoefficient(coefficient.name.clone()))
        .chain(statistics.borrowed.then_some(Warning::EstimateIncludesTemplateRows))
        .collect()
}
