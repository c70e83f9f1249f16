//! What a piece of work must do, and how fast this machine does each kind of thing on one thread.

use std::hint::black_box;
use std::ops::{Add, Mul};
use std::process::Command;

use anyhow::Result;
use uq_linalg::faer::linalg::matmul::matmul;
use uq_linalg::faer::traits::ComplexField;
use uq_linalg::faer::{Accum, Mat, Par};

use crate::bench::Report;
use crate::bench::report::Target;
use crate::bench::timing::Times;

#[derive(Clone, Copy)]
pub(super) enum Unit {
    /// A multiply-add in a product of `f64` matrices. Any vector instruction counts as one for each
    /// lane, an exponential as 25, and a root or a division as 15.
    Double,
    /// The same in `f32`.
    Single,
    /// A byte that is read or written, of data that fits in the second cache.
    Cached,
    /// The same for data that does not.
    Streamed,
    /// A scalar logarithm or exponential whose result is waited for.
    Call,
    /// A number that is parsed.
    Parse,
    /// A number that is written so that it reads back exactly.
    Print,
    /// A process that does nothing.
    Start,
    /// Work that has been timed already.
    Second,
}

const UNITS: usize = 9;

/// A count of each unit.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost([f64; UNITS]);

impl Mul<f64> for Unit {
    type Output = Cost;

    fn mul(self, count: f64) -> Cost {
        Cost(std::array::from_fn(|unit| if unit == self as usize { count } else { 0.0 }))
    }
}

impl Mul<f64> for Cost {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        Self(self.0.map(|count| count * times))
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|unit| self.0[unit] + other.0[unit]))
    }
}

/// So many `bytes` of traffic over data of some `size`.
pub(super) fn traffic(bytes: f64, size: f64) -> Cost {
    (if size < 1e6 { Unit::Cached } else { Unit::Streamed }) * bytes
}

/// The seconds of each unit.
pub(super) struct Machine([f64; UNITS]);

impl Machine {
    pub(super) fn measure(report: &mut Report) -> Result<Self> {
        let time = |count: usize, work: &mut dyn FnMut()| -> Result<f64> {
            let quietly = || {
                work();
                Ok(())
            };
            Ok(Times::of(0.2, quietly)?.median() / count as f64)
        };
        let read = |values: Vec<f64>| {
            time(8 * values.len(), &mut || _ = black_box(uq_core::simd::dot(&values, &values)))
        };
        let numbers: Vec<f64> = (1..1000).map(|i| f64::from(i).sqrt()).collect();
        let texts: Vec<String> = numbers.iter().map(|value| format!("{value:.6}")).collect();
        let seconds = [
            time(384usize.pow(3), &mut product(1f64))?,
            time(384usize.pow(3), &mut product(1f32))?,
            read(vec![1.0; 1 << 15])?,
            read(vec![1.0; 1 << 24])?,
            time(2 * numbers.len(), &mut || {
                _ = black_box(numbers.iter().fold(0.0, |last: f64, own| (own + (-last).exp()).ln()))
            })?,
            time(texts.len(), &mut || {
                texts.iter().for_each(|text| _ = black_box(text.parse::<f64>()))
            })?,
            time(numbers.len(), &mut || {
                numbers.iter().for_each(|&own| _ = black_box(ryu::Buffer::new().format(own)))
            })?,
            time(1, &mut || _ = Command::new("true").status())?,
            1.0,
        ];
        let [double, single, cached, streamed, call, parse, print, start, _] = seconds;
        for (name, value) in [
            ("GFLOP/s of a product in f64", 2e-9 / double),
            ("GFLOP/s of a product in f32", 2e-9 / single),
            ("GB/s from the second cache", 1e-9 / cached),
            ("GB/s from memory", 1e-9 / streamed),
            ("ns a scalar logarithm or exponential", 1e9 * call),
            ("ns to parse a number", 1e9 * parse),
            ("ns to print a number", 1e9 * print),
            ("µs to start a process", 1e6 * start),
        ] {
            report.add(format!("one thread: {name}"), value, Target::None);
        }
        Ok(Self(seconds))
    }

    /// The seconds that a `cost` explains.
    pub(super) fn floor(&self, cost: Cost) -> f64 {
        self.0.iter().zip(cost.0).map(|(seconds, count)| seconds * count).sum()
    }
}

fn product<T: ComplexField + Copy>(one: T) -> impl FnMut() {
    let (factor, mut out) = (Mat::full(384, 384, one), Mat::full(384, 384, one));
    move || matmul(&mut out, Accum::Replace, &factor, &factor, one, Par::Seq)
}
