//! A suite's results: printed as they come, and saved as JSON.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde::Serialize;
use uq_core::simd::InstructionSet;

use crate::process::{output, root};

#[derive(Clone, Copy)]
pub(super) enum Target {
    None,
    AtMost(f64),
    AtLeast(f64),
    Between(f64, f64),
}

#[derive(Serialize)]
struct Row {
    name: String,
    value: f64,
    /// The limit; for a range, its lower end.
    target: Option<f64>,
    rule: String,
    met: Option<bool>,
    #[serde(flatten)]
    details: BTreeMap<String, f64>,
}

#[derive(Serialize)]
pub(super) struct Report {
    suite: &'static str,
    commit: String,
    processor: String,
    instructions: &'static str,
    threads: usize,
    seeds: [u64; 1],
    results: Vec<Row>,
    #[serde(skip)]
    folder: PathBuf,
}

impl Report {
    /// Its files go in the `folder`.
    pub(super) fn new(suite: &'static str, folder: PathBuf) -> Result<Self> {
        let commit = output(
            Command::new("git").args(["describe", "--always", "--dirty"]).current_dir(root()),
        );
        let cpu = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let processor =
            cpu.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        let report = Self {
            suite,
            commit: commit.unwrap_or_else(|_| "unknown".into()),
            processor: processor.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).into(),
            instructions: InstructionSet::best().name(),
            threads: std::thread::available_parallelism()?.get(),
            seeds: [super::SEED],
            results: Vec::new(),
            folder,
        };
        fs::create_dir_all(report.path(""))?;
        println!(
            "{suite} at {} on {}, {}, {} threads",
            report.commit, report.processor, report.instructions, report.threads
        );
        Ok(report)
    }

    /// Where a file of this run goes.
    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub(super) fn add(&mut self, name: impl Into<String>, value: f64, target: Target) {
        self.add_with(name, value, target, []);
    }

    /// The same with some named figures beside it.
    pub(super) fn add_with<'a>(
        &mut self,
        name: impl Into<String>,
        value: f64,
        target: Target,
        details: impl IntoIterator<Item = (&'a str, f64)>,
    ) {
        let (target, rule, met) = match target {
            Target::None => (None, String::new(), None),
            Target::AtMost(most) => (Some(most), format!("≤ {}", short(most)), Some(value <= most)),
            Target::AtLeast(least) => {
                (Some(least), format!("≥ {}", short(least)), Some(value >= least))
            }
            Target::Between(least, most) => {
                (Some(least), format!("{least} to {most}"), Some((least..=most).contains(&value)))
            }
        };
        let (name, verdict) =
            (name.into(), met.map_or("", |met| if met { "met" } else { "MISSED" }));
        let shown = if value != 0.0 && value.abs() < 1e-3 {
            format!("{value:.2e}")
        } else {
            short(value).to_string()
        };
        let details: Vec<(String, f64)> =
            details.into_iter().map(|(name, own)| (name.into(), own)).collect();
        let beside: Vec<String> =
            details.iter().map(|(name, own)| format!("{name} {}", short(*own))).collect();
        let line = format!("{name:<66} {shown:>8}  {rule:<13} {verdict:<6}  {}", beside.join(", "));
        println!("{}", line.trim_end());
        self.results.push(Row {
            name,
            value,
            target,
            rule,
            met,
            details: details.into_iter().collect(),
        });
    }

    /// Each result's name and value, and whether it met any target.
    #[cfg(test)]
    pub(super) fn results(&self) -> impl Iterator<Item = (&str, f64, Option<bool>)> {
        self.results.iter().map(|row| (&row.name[..], row.value, row.met))
    }

    /// Saves the results, and returns the names of those that missed their target.
    pub(super) fn finish(self) -> Result<Vec<String>> {
        let name = format!("{}.json", self.suite);
        fs::write(self.path(&name), serde_json::to_string_pretty(&self)?)?;
        println!("results and plots: target/bench/{name}");
        Ok(self
            .results
            .into_iter()
            .filter(|row| row.met == Some(false))
            .map(|row| row.name)
            .collect())
    }
}

pub(super) fn short(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}
