//! Summaries in the layout of R's.

use uq_core::Classifier;
use uq_core::Family;

use crate::{Coefficient, Glm, GlmClassifier, Penalty, StandardErrors, Statistics};

/// So many significant digits, and an exponent only where the number is long.
fn digits(value: f64, count: usize) -> String {
    let short = format!("{value:.*e}", count - 1);
    let exponent = short.split_once('e').and_then(|parts| parts.1.parse::<i32>().ok());
    match exponent {
        Some(exponent) if (-4..7).contains(&exponent) => {
            format!("{value:.*}", (count as i32 - 1 - exponent).max(0) as usize)
        }
        _ => short,
    }
}

/// A name from a user's file must not break the table, or drive a terminal.
fn printable(name: &str) -> String {
    name.replace(char::is_control, "�")
}

fn table(coefficients: &[Coefficient]) -> String {
    let letter =
        if coefficients.iter().all(|c| c.tails.degrees().is_infinite()) { 'z' } else { 't' };
    let mut rows = vec![[
        String::new(),
        "Estimate".into(),
        "Std. Error".into(),
        format!("{letter} value"),
        format!("Pr(>|{letter}|)"),
        String::new(),
    ]];
    for coefficient in coefficients {
        let shown =
            |value: Option<f64>, count| value.map_or("NA".into(), |value| digits(value, count));
        let p = coefficient.p_value();
        let stars = [(0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, ".")]
            .into_iter()
            .find(|limit| p.is_some_and(|p| p < limit.0));
        rows.push([
            printable(&coefficient.name),
            shown((!coefficient.aliased).then_some(coefficient.estimate), 5),
            shown(coefficient.std_error, 5),
            shown(coefficient.statistic(), 4),
            if p.is_some_and(|p| p < 2e-16) { "<2e-16".into() } else { shown(p, 3) },
            stars.map_or("", |limit| limit.1).into(),
        ]);
    }
    let has_errors = coefficients.iter().any(|coefficient| coefficient.std_error.is_some());
    let widths = [0, 1, 2, 3, 4]
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; 6]| {
        let numbers = (1..if has_errors { 5 } else { 2 })
            .map(|column| format!("  {:>1$}", row[column], widths[column]));
        format!("{:<1$}{2} {3}", row[0], widths[0], numbers.collect::<String>(), row[5])
            .trim_end()
            .to_owned()
            + "\n"
    };
    let codes = "---\nSignif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1\n";
    format!(
        "Coefficients:\n{}{}",
        rows.iter().map(line).collect::<String>(),
        if has_errors { codes } else { "" }
    )
}

/// What qualifies the table, and the measures of fit. The null model has `null_size` coefficients.
fn footer(
    coefficients: &[Coefficient],
    penalty: Option<Penalty>,
    fit: Statistics,
    null_size: f64,
) -> String {
    let aliased: Vec<&str> =
        coefficients.iter().filter(|c| c.aliased).map(|c| c.name.as_str()).collect();
    let degrees =
        |count: f64| format!("on {} degrees of freedom", (100.0 * count.max(0.0)).round() / 100.0);
    let lines = [
        (!aliased.is_empty()).then(|| format!("Left out, because the inputs before them determine them: {}", printable(&aliased.join(", ")))),
        penalty.map(|Penalty { lasso, ridge }| format!("Penalty: lasso {lasso}, ridge {ridge}. A penalised fit has no valid standard errors.")),
        fit.cancelled.then(|| "The fit was cancelled before its end.".into()),
        fit.borrowed.then(|| "Its own rows have no estimate, so this is for them and those of the model that it is like.".into()),
        Some(String::new()),
        fit.null_deviance.map(|null| format!("    Null deviance: {}  {}", digits(null, 6), degrees(fit.observations - null_size))),
        Some(format!("Residual deviance: {}  {}", digits(fit.deviance, 6), degrees(fit.residual_degrees))),
        Some(format!("AIC: {}  BIC: {}", digits(fit.aic(), 6), digits(fit.bic(), 6))),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

impl Glm {
    /// The coefficients and measures of fit as text, laid out as R's `summary.glm` has them.
    pub fn summary(&self) -> String {
        let (likelihood, coefficients) = (self.likelihood, self.coefficients());
        let power = if let Family::Tweedie { power } = likelihood.family {
            format!(" (power {power})")
        } else {
            String::new()
        };
        let errors = match self.errors {
            StandardErrors::Classical if self.firth => "   Firth's correction".into(),
            StandardErrors::Classical => String::new(),
            StandardErrors::NeweyWest { .. } => "   Errors: Newey-West".into(),
            StandardErrors::Hc0 => "   Errors: HC0".into(),
            StandardErrors::Hc1 => "   Errors: HC1".into(),
            StandardErrors::Hc2 => "   Errors: HC2".into(),
            StandardErrors::Hc3 => "   Errors: HC3".into(),
        };
        let dispersion = match (likelihood.family, digits(likelihood.dispersion, 5)) {
            (Family::Binomial | Family::Poisson, _) => "taken to be 1".into(),
            (_, value) if self.dispersion_degrees.is_infinite() => format!("fixed at {value}"),
            _ if self.dispersion_degrees == 0.0 => "unknown, with no rows to spare".into(),
            (Family::NegativeBinomial, value) => format!("estimated as alpha = {value}"),
            (_, value) => format!("estimated as {value}"),
        };
        let footer =
            footer(&coefficients, self.penalty, self.statistics, f64::from(self.basis.intercept));
        let (family, link, table) = (likelihood.family, likelihood.link, table(&coefficients));
        format!(
            "Family: {family}{power}   Link: {link}{errors}\n\n{table}\n(Dispersion parameter {dispersion})\n{footer}"
        )
    }
}

impl GlmClassifier {
    /// The coefficients and measures of fit as text. `classes` names them, as far as it goes.
    pub fn summary(&self, classes: &[String]) -> String {
        let name = |class: usize| classes.get(class).cloned().unwrap_or(class.to_string());
        let mut all = Vec::new();
        for (class, own) in (1..).zip(self.coefficients()) {
            all.extend(
                own.into_iter()
                    .map(|c| Coefficient { name: format!("{}: {}", name(class), c.name), ..c }),
            );
        }
        let null_size = f64::from(self.basis.intercept) * (self.classes() - 1) as f64;
        let footer = footer(&all, self.penalty, self.statistics(), null_size);
        format!(
            "Family: multinomial   Link: logit, against {}\n\n{}{footer}",
            printable(&name(0)),
            table(&all)
        )
    }
}
