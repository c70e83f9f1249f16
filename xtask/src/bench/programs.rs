//! The programs that are timed: `uq` and its peers, built or installed under `target/`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process::{output, root, run};

/// Builds a release binary, and returns its path.
fn build(package: &str, flags: &[&str], binary: &str, target_dir: PathBuf) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--release", "--locked", "--manifest-path"]);
    run(cargo
        .arg(root().join(package).join("Cargo.toml"))
        .arg("--target-dir")
        .arg(&target_dir)
        .args(flags))?;
    Ok(target_dir.join("release").join(binary))
}

pub(super) fn uq() -> Result<PathBuf> {
    // With xtask's features, the libraries are built already.
    build(".", &["-p", "xtask", "-p", "uq-cli", "--bin", "uq"], "uq", root().join("target"))
}

pub(super) struct Peers {
    gprx: PathBuf,
    python: PathBuf,
}

impl Peers {
    pub(super) fn install() -> Result<Self> {
        eprintln!("preparing the peers under target/peers");
        let home = root().join("target/peers");
        let python = home.join(if cfg!(windows) {
            "python/Scripts/python.exe"
        } else {
            "python/bin/python"
        });
        if !python.exists() {
            run(Command::new("python3").args(["-m", "venv"]).arg(home.join("python")))?;
        }
        let requirements = root().join("benches/peers/python/requirements.txt");
        run(Command::new(&python)
            .args(["-m", "pip", "install", "--quiet", "-r"])
            .arg(requirements))?;
        Ok(Self {
            gprx: build("benches/peers/gprx", &[], "gprx-stream", home.join("gprx"))?,
            python,
        })
    }

    /// gprx's seconds a row and RMSE, with the faster of its exponentials. The `values` are the
    /// kernel's length and the noise's sd.
    pub(super) fn gprx(
        &self,
        file: &Path,
        points: usize,
        values: [f64; 2],
        threads: usize,
    ) -> Result<(f64, f64)> {
        let [exact, fast] = ["exact", "fast"].map(|math| {
            let mut command = Command::new(&self.gprx);
            command
                .arg(file)
                .arg(points.to_string())
                .args(values.map(|own| own.to_string()))
                .arg(math);
            numbers(&mut command, threads).map(|own| (1e-6 * own[0], own[1]))
        });
        let (exact, fast) = (exact?, fast?);
        Ok(if exact < fast { exact } else { fast })
    }

    /// The numbers that river's driver prints for a job.
    pub(super) fn river(&self, job: &str, file: &Path, threads: usize) -> Result<Vec<f64>> {
        numbers(self.script("river_stream.py").arg(job).arg(file), threads)
    }

    /// A peer's seconds and check figure for a job of `batch_gp.py`.
    pub(super) fn batch(
        &self,
        peer: &str,
        job: &str,
        file: &Path,
        sizes: [usize; 2],
        threads: usize,
    ) -> Result<(f64, f64)> {
        let mut command = self.script("batch_gp.py");
        if peer == "gprx" {
            command = Command::new(self.gprx.with_file_name("gprx-batch"));
        } else {
            command.arg(peer);
        }
        command.arg(job).arg(file).args(sizes.map(|size| size.to_string()));
        let printed = output(with_threads(&mut command, threads))?;
        let (seconds, figure) = printed.split_once(' ').unwrap_or_default();
        Ok((seconds.parse()?, figure.parse()?))
    }

    /// The numbers that a peer prints for a job of `glm.py`.
    pub(super) fn glm(
        &self,
        peer: &str,
        job: &str,
        file: &Path,
        inputs: usize,
        threads: usize,
    ) -> Result<Vec<f64>> {
        let mut command = self.script("glm.py");
        numbers(command.args([peer, job]).arg(file).arg(inputs.to_string()), threads)
    }

    /// The three numbers that PyTorch prints for a job of `networks.py`.
    pub(super) fn pytorch(
        &self,
        job: &str,
        file: &Path,
        sizes: [usize; 2],
        threads: usize,
    ) -> Result<[f64; 3]> {
        let mut command = self.script("networks.py");
        let printed =
            numbers(command.arg(job).arg(file).args(sizes.map(|size| size.to_string())), threads)?;
        Ok(printed[..].try_into()?)
    }

    fn script(&self, name: &str) -> Command {
        let mut command = Command::new(&self.python);
        command.arg(root().join("benches/peers/python").join(name));
        command
    }
}

/// The numbers that a command prints.
fn numbers(command: &mut Command, threads: usize) -> Result<Vec<f64>> {
    Ok(output(with_threads(command, threads))?
        .split(' ')
        .map(str::parse)
        .collect::<Result<_, _>>()?)
}

/// Also lets OpenBLAS choose its own, fastest kernels.
fn with_threads(command: &mut Command, threads: usize) -> &mut Command {
    let names = ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"];
    command
        .env_remove("OPENBLAS_CORETYPE")
        .env_remove("OPENBLAS_L2_SIZE")
        .envs(names.map(|name| (name, threads.to_string())))
}

/// The most memory that a running process has held, in MB. Only Linux tells.
pub(super) fn peak_megabytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<f64>().ok()? * 1.024e-3)
}
