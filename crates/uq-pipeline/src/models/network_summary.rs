//! The summary of a neural network.

use serde_json::{Value, json};
use uq_nn::{Description, Method, Training};
use uq_table::{Message, Schema, format_list, sanitize_text};

use crate::summary::{Section, format_number, join_paragraphs};
use crate::warning::Warning;

/// A network that explains a smaller fraction of the training variance gets a warning.
const MIN_EXPLAINED_VARIANCE: f64 = 0.01;

fn format_family(network: &Description) -> String {
    network.family.map_or("multinomial".into(), |family| family.to_string())
}

fn count_parameters(network: &Description) -> usize {
    network.layers.iter().map(|layer| layer.parameters).sum()
}

pub(crate) fn create_json(network: &Description, schema: &Schema) -> Value {
    let layers = network.layers.iter().map(|layer| {
        json!({
            "layer": layer.layer.to_string(),
            "output": layer.output.to_string(),
            "parameters": layer.parameters,
        })
    });
    let (method, member_count, draw_count) = match network.method {
        Method::Ensemble { members } => ("ensemble", members, None),
        Method::Dropout { draws } => ("dropout", 1, Some(draws)),
        _ => ("laplace", 1, None),
    };
    let calibration = json!({
        "noise": network.calibration.noise,
        "ignorance": network.calibration.ignorance,
        "degrees": network.calibration.tails.degrees(),
        "temperature": network.calibration.temperature,
        "overdispersion": network.calibration.overdispersion,
    });
    json!({
        "model": "nn",
        "family": format_family(network),
        "target": schema.target.name,
        "classes": schema.get_classes(),
        "inputs": schema.get_feature_names(),
        "rows": network.rows,
        "left_out": network.left_out,
        "shape": network.shape.to_string(),
        "layers": layers.collect::<Vec<_>>(),
        "parameters": count_parameters(network),
        "method": method,
        "members": member_count,
        "draws": draw_count,
        "explained": network.explained,
        "prior_sd": network.prior_sd,
        "noise_sd": network.noise_sd,
        "calibration": calibration,
        "training": network.training,
    })
}

pub(crate) fn format_text(network: &Description, schema: &Schema) -> Message {
    let overview = vec![
        ("family", Some(format_family(network))),
        ("classes", schema.get_classes().map(format_list)),
        ("rows", Some(network.rows.to_string())),
        ("inputs", Some(format_list(&schema.get_feature_names()))),
        ("shape", Some(network.shape.to_string())),
        ("method", Some(network.method.to_string())),
        ("parameters in a network", Some(count_parameters(network).to_string())),
        ("training variance explained", Some(format!("{:.1}%", 100.0 * network.explained))),
        ("prior sd", network.prior_sd.map(format_number)),
        ("noise sd", network.noise_sd.map(format_number)),
    ];
    let layers = network.layers.iter().map(|layer| {
        let parameters = match layer.parameters {
            0 => String::new(),
            count => format!(", {count} parameters"),
        };
        (layer.layer.to_string(), format!("gives {}{parameters}", layer.output))
    });
    let format_unless = |value: f64, neutral: f64| (value != neutral).then(|| format_number(value));
    let corrections = &network.calibration;
    let calibration = vec![
        ("factor on the noise's sd", format_unless(corrections.noise, 1.0)),
        ("factor on the ignorance's sd", format_unless(corrections.ignorance, 1.0)),
        ("degrees of freedom", format_unless(corrections.tails.degrees(), f64::INFINITY)),
        ("temperature", format_unless(corrections.temperature, 1.0)),
        ("extra sd of the log rate", format_unless(corrections.overdispersion, 0.0)),
    ];
    let training = network.training.iter().enumerate().map(|(member, training)| {
        let Training { epochs, best_epoch, held_out, held_out_loss, .. } = training;
        let validation = held_out_loss.map_or(String::new(), |loss| {
            format!("; NLL {} on {held_out} held-out rows", format_number(loss))
        });
        (
            format!("member {member}"),
            format!("kept epoch {best_epoch:.0} of {epochs:.0}{validation}"),
        )
    });
    let sections = [
        Section::from_optional_rows(
            &format!("nn of {}", sanitize_text(&schema.target.name)),
            overview,
        ),
        Section::new("Layers", layers),
        Section::from_optional_rows("Calibration", calibration),
        Section::new("Training", training),
    ];
    join_paragraphs(sections.map(Section::format_text))
}

pub(super) fn get_warnings(network: &Description) -> Vec<Warning> {
    let warnings = [
        (network.explained < MIN_EXPLAINED_VARIANCE)
            .then_some(Warning::UninformativeNetwork { is_imported: network.training.is_empty() }),
        (network.left_out > 0).then_some(Warning::ExcludedOutliers(network.left_out)),
    ];
    warnings.into_iter().flatten().collect()
}
