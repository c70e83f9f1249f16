//! Repeated timings, and turns against the peers.

use std::time::Instant;

use anyhow::Result;

use super::report::Target;
use super::{Args, Report};

/// Timings of the same work.
#[derive(Clone, Default)]
pub(super) struct Times(Vec<f64>);

impl Times {
    /// The seconds of a call of `work`, over so many `seconds` and at least three calls. Short calls
    /// are timed in runs.
    pub(super) fn of(seconds: f64, mut work: impl FnMut() -> Result<()>) -> Result<Self> {
        let (began, mut calls, mut times) = (Instant::now(), 1, Vec::new());
        while times.len() < 3 || began.elapsed().as_secs_f64() < seconds {
            let start = Instant::now();
            (0..calls).try_for_each(|_| work())?;
            match start.elapsed().as_secs_f64() {
                ..2e-5 if times.is_empty() => calls *= 4,
                time => times.push(time / f64::from(calls)),
            }
        }
        Ok(Self(times))
    }

    pub(super) fn push(&mut self, time: f64) {
        self.0.push(time);
    }

    fn quantile(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let at = share * (sorted.len() - 1) as f64;
        sorted[at as usize] + at.fract() * (sorted[at.ceil() as usize] - sorted[at as usize])
    }

    pub(super) fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// The distance between the quartiles, as a share of the median.
    pub(super) fn spread(&self) -> Option<f64> {
        (self.0.len() > 1).then(|| (self.quantile(0.75) - self.quantile(0.25)) / self.median())
    }
}

impl FromIterator<f64> for Times {
    fn from_iter<I: IntoIterator<Item = f64>>(times: I) -> Self {
        Self(times.into_iter().collect())
    }
}

/// A turn's median seconds, and the figure that shows how well the work was done.
pub(super) type Turn = (f64, f64);

/// One piece of work, done by uq and by its peers in turn.
pub(super) struct Race<'a> {
    pub(super) name: String,
    /// What times are shown in, and how many of those make a second.
    pub(super) unit: (&'a str, f64),
    /// What a turn's figure is.
    pub(super) figure: &'a str,
    /// None, if the peers are not installed.
    pub(super) rivals: &'a [&'a str],
    pub(super) speed_up: Target,
}

impl Race<'_> {
    /// Every rival has a turn on one thread and on two. The fastest then goes on taking turns with us.
    /// Returns our figure, and each rival's.
    pub(super) fn run(
        &self,
        args: &Args,
        report: &mut Report,
        mut ours: impl FnMut() -> Result<Turn>,
        theirs: impl Fn(&str, usize) -> Result<Turn>,
    ) -> Result<(f64, Vec<f64>)> {
        let ((time, figure), mut rivals) = (ours()?, Vec::new());
        for &rival in self.rivals {
            let (one, two) = (theirs(rival, 1)?, theirs(rival, 2)?);
            let (threads, (time, figure)) = if one.0 <= two.0 { (1, one) } else { (2, two) };
            rivals.push((rival, threads, Times(vec![time]), figure));
        }
        let mut times = Times(vec![time]);
        let fastest = |rivals: &[(_, _, Times, _)]| {
            (0..rivals.len()).min_by(|&a, &b| rivals[a].2.median().total_cmp(&rivals[b].2.median()))
        };
        for _ in 1..if args.quick { 1 } else { 5 } {
            times.push(ours()?.0);
            if let Some((rival, threads, times, _)) = fastest(&rivals).map(|at| &mut rivals[at]) {
                times.push(theirs(rival, *threads)?.0);
            }
        }

        let (name, (unit, factor)) = (&self.name, self.unit);
        let mut add = |who: &str, times: &Times, figure: f64| {
            let details = times
                .spread()
                .map(|own| ("spread", own))
                .into_iter()
                .chain([(self.figure, figure)]);
            report.add_with(
                format!("{name}: {unit}{who}"),
                factor * times.median(),
                Target::None,
                details,
            );
        };
        add("", &times, figure);
        rivals.iter().for_each(|own| add(&format!(", {}", own.0), &own.2, own.3));
        if let Some(at) = fastest(&rivals) {
            report.add(
                format!("{name}: speed-up"),
                rivals[at].2.median() / times.median(),
                self.speed_up,
            );
        }
        Ok((figure, rivals.iter().map(|own| own.3).collect()))
    }
}

/// A turn at `work`, which returns its figure.
pub(super) fn turn(args: &Args, mut work: impl FnMut() -> Result<f64>) -> Result<Turn> {
    let mut figure = f64::NAN;
    let times = Times::of(if args.quick { 0.1 } else { 0.5 }, || work().map(|own| figure = own))?;
    Ok((times.median(), figure))
}

/// Fails unless every rival's figure is within a `share` of ours.
pub(super) fn agree(name: &str, (ours, theirs): (f64, Vec<f64>), share: f64) -> Result<()> {
    let agrees = theirs.iter().all(|own| (own / ours - 1.0).abs() < share);
    anyhow::ensure!(agrees, "{name}: uq gives {ours}, and the peers {theirs:?}");
    Ok(())
}
