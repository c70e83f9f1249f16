//! `cargo xtask installs`: gets the last commit in each way that a user can, and runs it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::process::{output, root, run};

/// The crates that a user may depend on alone.
const LIBRARIES: [&str; 9] = [
    "uq-linalg",
    "uq-opt",
    "uq-glm",
    "uq-gp",
    "uq-nn",
    "uq-calibrate",
    "uq-table",
    "uq-stream",
    "uq-pipeline",
];

/// Cargo's own debug profile, less the debug information. It overrides this workspace's, so that
/// every step can reuse the same compiled dependencies.
const PROFILE: &str = r#"
[profile.dev]
opt-level = 0
debug = false
debug-assertions = true
incremental = false
codegen-units = 256
lto = false

[profile.dev.package."*"]
overflow-checks = true
"#;

pub(crate) fn check() -> Result<()> {
    let folder = tempfile::Builder::new().prefix("uq-installs-").tempdir()?;
    let user = User::new(folder.path())?;
    for library in LIBRARIES {
        step(&format!("{library} as a git dependency"), || user.depend_on(library))?;
    }
    step("cargo package", || user.package())?;
    step("uq from the packages", || user.install_from_packages())?;
    step("uq from git", || user.install_from_git())
}

fn step(name: &str, work: impl FnOnce() -> Result<String>) -> Result<()> {
    let start = Instant::now();
    let found = work().context(name.to_owned())?;
    println!("ok  {name:<32} {:>4} s  {found}", start.elapsed().as_secs());
    Ok(())
}

/// Someone with an empty folder and the repository's address.
struct User<'a> {
    folder: &'a Path,
    url: String,
    clone: PathBuf,
}

impl<'a> User<'a> {
    fn new(folder: &'a Path) -> Result<Self> {
        let url = format!("file://{}", root().canonicalize()?.display());
        let clone = folder.join("clone");
        run(Command::new("git").args(["clone", "--quiet", &url]).arg(&clone))?;
        fs::write(folder.join("profile.toml"), PROFILE)?;
        Ok(Self { folder, url, clone })
    }

    /// The target directory is new, or `cargo package` would check against stale copies of the crates.
    fn cargo(&self, task: &str) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(self.folder).env("CARGO_TARGET_DIR", self.folder.join("target"));
        cargo.args([task, "--quiet", "--config"]).arg(self.folder.join("profile.toml"));
        cargo
    }

    fn depend_on(&self, library: &str) -> Result<String> {
        let project = self.folder.join(format!("try-{library}"));
        run(self.cargo("new").args(["--vcs", "none"]).arg(&project))?;
        // With the same versions, the later steps can reuse what this one compiles.
        fs::copy(self.clone.join("Cargo.lock"), project.join("Cargo.lock"))?;
        run(self.cargo("add").current_dir(&project).args([library, "--git", &self.url]))?;
        let source = fs::read_to_string(self.clone.join(format!("crates/{library}/src/lib.rs")))?;
        let program = front_page_example(&source).context("its front page has no example")?;
        fs::write(project.join("src/main.rs"), program)?;
        run(self.cargo("build").current_dir(&project))?;
        let start = Instant::now();
        output(self.cargo("run").current_dir(&project))?;
        Ok(format!("its example runs in {:.1} s", start.elapsed().as_secs_f64()))
    }

    fn package(&self) -> Result<String> {
        let published =
            ["--workspace", "--exclude=xtask", "--exclude=uq-benches", "--exclude=uq-tests"];
        run(self.cargo("package").current_dir(&self.clone).arg("--locked").args(published))?;
        let packages = self.packages()?;
        for (name, package) in &packages {
            for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
                let whole =
                    fs::read(package.join(file)).ok() == Some(fs::read(self.clone.join(file))?);
                ensure!(whole, "{name} is packaged without {file}");
            }
        }
        Ok(format!("{} crates have the README and the licences", packages.len()))
    }

    /// Each published crate, and the folder where `cargo package` unpacked it.
    fn packages(&self) -> Result<Vec<(String, PathBuf)>> {
        let packages = fs::read_dir(self.clone.join("crates"))?.map(|entry| {
            let name = entry?.file_name().display().to_string();
            let unpacked = format!("target/package/{name}-{}", env!("CARGO_PKG_VERSION"));
            Ok((name, self.folder.join(unpacked)))
        });
        packages.collect()
    }

    /// This step alone is not locked, so it tries the newest version of every dependency.
    fn install_from_packages(&self) -> Result<String> {
        let mut cargo = self.cargo("install");
        for (name, package) in self.packages()? {
            if name == "uq-cli" {
                cargo.arg("--path").arg(package);
            } else {
                cargo.arg("--config").arg(format!("patch.crates-io.{name}.path={package:?}"));
            }
        }
        self.install_and_forecast(&mut cargo, "from-packages")
    }

    fn install_from_git(&self) -> Result<String> {
        let mut cargo = self.cargo("install");
        self.install_and_forecast(
            cargo.args(["--locked", "--git", &self.url, "uq-cli"]),
            "from-git",
        )
    }

    fn install_and_forecast(&self, install: &mut Command, prefix: &str) -> Result<String> {
        let prefix = self.folder.join(prefix);
        output(install.args(["--debug", "--root"]).arg(&prefix))?;
        let sample = self.clone.join("benches/data/jfk_weather.csv");
        let mut uq = Command::new(prefix.join("bin/uq"));
        let forecasts = output(uq.arg("stream").arg(&sample).args(["--target", "temp"]))?;
        judge(&forecasts, fs::read_to_string(sample)?.lines().count() - 1)
    }
}

/// The first Rust block of a crate's documentation, made into a program as rustdoc would.
fn front_page_example(source: &str) -> Option<String> {
    let mut lines = source.lines().filter_map(|line| line.strip_prefix("//!")).map(str::trim);
    loop {
        let language = lines.find_map(|line| line.strip_prefix("```"))?;
        let block = lines.by_ref().take_while(|line| *line != "```");
        let code: Vec<_> = block.map(|line| line.strip_prefix("# ").unwrap_or(line)).collect();
        if matches!(language, "" | "rust") {
            let code = code.join("\n");
            return Some(format!("fn main() -> Result<(), impl std::fmt::Debug> {{\n{code}\n}}\n"));
        }
    }
}

/// Checks that every temperature has a forecast, that they are close, and that the intervals cover.
fn judge(forecasts: &str, rows: usize) -> Result<String> {
    let column = |name: &str| -> Result<Vec<f64>> {
        let mut lines = forecasts.lines().map(|line| line.split(','));
        let index = lines.next().and_then(|mut header| header.position(|cell| cell == name));
        let index = index.with_context(|| format!("no column {name}"))?;
        lines.map(|mut cells| Ok(cells.nth(index).context("a short row")?.parse()?)).collect()
    };
    let (observed, mean) = (column("observed")?, column("mean")?);
    let (lower, upper) = (column("lower")?, column("upper")?);
    ensure!(observed.len() == rows, "{} forecasts for {rows} rows", observed.len());
    let covered = (0..rows).filter(|&i| (lower[i]..=upper[i]).contains(&observed[i])).count();
    let coverage = 100.0 * covered as f64 / rows as f64;
    let error = (0..rows).map(|i| (observed[i] - mean[i]).abs()).sum::<f64>() / rows as f64;
    let found = format!("{rows} forecasts are {error:.2} °F off, and cover {coverage:.1}%");
    ensure!(error < 1.2 && (94.0..96.0).contains(&coverage), found);
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_is_the_first_rust_block_with_its_hidden_lines() {
        let source = "//! ```text\n//! a\n//! ```\n//! ```\n//! b();\n//! # Ok(())\n//! ```\n";
        assert!(front_page_example(source).unwrap().ends_with("{\nb();\nOk(())\n}\n"));
        assert_eq!(front_page_example("//! Words.\n/// ```\n/// b();\n/// ```\n"), None);
    }

    #[test]
    fn forecasts_that_are_missing_far_off_or_miscalibrated_fail() {
        let table = |mean: f64, upper: f64| {
            let row = |observed| format!("{observed},{mean},-1,{upper}\n");
            format!("observed,mean,lower,upper\n{}{}", row(0).repeat(19), row(2))
        };
        assert!(judge(&table(0.0, 1.0), 20).is_ok());
        assert!(judge(&table(0.0, 1.0), 21).is_err());
        assert!(judge(&table(5.0, 1.0), 20).is_err());
        assert!(judge(&table(f64::NAN, 1.0), 20).is_err());
        assert!(judge(&table(0.0, f64::INFINITY), 20).is_err());
    }
}
