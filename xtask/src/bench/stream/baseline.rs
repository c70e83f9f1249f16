//! Exact GPs to compare with.

use anyhow::Result;
use uq_gp::{ExactGp, ExactGpBuilder, Interval, Profile, Stationary, kernel};
use uq_opt::Lbfgs;

use crate::bench::data::{Flat, Row, Scales};

/// Rows before scoring starts, and in each window of coverage.
pub(crate) const WARM_UP: usize = 500;

pub(super) const WINDOW: usize = 128;

/// The logs of the noise sd, the kernel's sd and the lengths, for standardised rows.
pub(super) struct Hyperparameters {
    shape: Profile,
    logs: Vec<f64>,
}

impl Hyperparameters {
    pub(super) fn new(shape: Profile, inputs: usize) -> Self {
        Self { shape, logs: [vec![-1.5, 0.0], vec![1.0; inputs]].concat() }
    }

    pub(super) fn noise_sd(&self) -> f64 {
        self.logs[0].exp()
    }

    pub(super) fn kernel(&self) -> Result<Stationary> {
        let lengths: Vec<f64> = self.logs[2..].iter().map(|log| log.exp()).collect();
        Ok(Stationary::new(self.shape, self.logs[1].exp(), &lengths)?)
    }

    pub(super) fn fit(&self, rows: &[Row]) -> Result<ExactGp> {
        let rows = Flat::of(rows);
        Ok(self.settings()?.fit(rows.x()?, &rows.y)?)
    }

    fn settings(&self) -> Result<ExactGpBuilder> {
        let own = self.kernel()?;
        let kernel = kernel::stationary(self.shape).sd(own.sd()).lengths(own.lengths());
        Ok(ExactGp::builder().kernel(kernel).noise_sd(self.noise_sd()).mean(0.0))
    }

    /// Maximises the evidence of `rows` under weak log-normal priors, from the present values.
    pub(super) fn tune(&mut self, rows: &[Row]) -> Result<()> {
        let (n, centre) = (self.logs.len(), Self::new(self.shape, self.logs.len() - 2).logs);
        let rows = Flat::of(rows);
        let mut search = Lbfgs::new(&self.logs)?
            .bounded(&vec![-7.0; n], &vec![7.0; n])?
            .tolerance(0.1)
            .max_evaluations(30);
        search.minimise(|logs, gradient| {
            let settings = Self { shape: self.shape, logs: logs.to_vec() }.settings();
            let Ok(mut evidence) = settings.and_then(|own| Ok(own.evidence(rows.x()?, &rows.y)?))
            else {
                return f64::NAN;
            };
            // The noise comes last there, and first here.
            evidence.gradient.rotate_right(1);
            let mut value = -evidence.value;
            for (i, slope) in evidence.gradient.into_iter().enumerate() {
                value += (logs[i] - centre[i]).powi(2) / 8.0;
                gradient[i] = (logs[i] - centre[i]) / 4.0 - slope;
            }
            value
        });
        self.logs = search.best().to_vec();
        Ok(())
    }
}

/// The mean 95% interval scores of an exact Matérn GP on the last 128 rows, with the previous target
/// as an input, retuned on the last 512 rows at doubling times and then every 4,096 rows. The first
/// is of its own intervals. For the second, its sd is rescaled by its recent errors and its
/// intervals follow quantile tracking.
pub(super) fn window_gp_scores(rows: &[Row]) -> Result<[f64; 2]> {
    let rows: Vec<Row> = (0..rows.len())
        .map(|i| ([&rows[i].0[..], &[rows[i.saturating_sub(1)].1]].concat(), rows[i].1))
        .collect();
    let mut hyperparameters = Hyperparameters::new(Profile::Matern52, rows[0].0.len());
    let (mut start, mut totals, mut inflation, mut log_width) =
        (WINDOW, [0.0; 2], 1.0f64, 1.96f64.ln());
    while start < rows.len() {
        let (recent, scales) =
            (&rows[start.saturating_sub(512)..start], Scales::of(&rows[..start]));
        let recent: Vec<Row> = recent.iter().map(|row| scales.apply(row)).collect();
        hyperparameters.tune(&recent)?;
        let mut gp = hyperparameters.fit(&recent[recent.len() - WINDOW..])?;
        for (i, row) in rows.iter().enumerate().skip(start).take(start.min(4096)) {
            let (x, y) = scales.apply(row);
            let forecast = gp.observe(&x, y)?;
            gp.remove(0)?;
            let interval = Interval::around(
                forecast.mean(),
                forecast.sd() * inflation.sqrt() * log_width.exp(),
            );
            if i >= WARM_UP {
                for (total, interval) in totals.iter_mut().zip([forecast.interval(0.95)?, interval])
                {
                    *total += scales.1.spread * (interval.width() + 40.0 * interval.miss(y));
                }
            }
            inflation += 0.05
                * (((y - forecast.mean()) / forecast.sd()).powi(2).min(25.0 * inflation)
                    - inflation);
            log_width += 0.05 * (f64::from(!interval.contains(y)) - 0.05);
        }
        start += start.min(4096);
    }
    Ok(totals.map(|total| total / (rows.len() - WARM_UP) as f64))
}
