//! Chooses a network's corrections, by rows that training did not see.

use uq_core::special::peak;
use uq_core::{Family, Result, Scale, Tails};

use super::belief::Belief;
use crate::Corrections;
use crate::head::Head;

/// Beliefs about rows that training did not see, each with its target in the data's units.
pub(crate) struct HeldOut<'a> {
    pub(crate) head: Head,
    pub(crate) target: Scale,
    pub(crate) rows: &'a [(Belief, f64)],
}

/// A correction, as a function of a number between two ends.
type Dial = (fn(Corrections, f64) -> Result<Corrections>, [f64; 2]);

impl HeldOut<'_> {
    /// The rows' log likelihood.
    fn likelihood(&self, calibration: &Corrections) -> Result<f64> {
        let each = |(belief, y): &(Belief, f64)| match belief {
            Belief::Classes { .. } => Ok(calibration.probabilities(belief).0[*y as usize].ln()),
            Belief::Number { .. } => {
                calibration.predict(self.head, self.target, belief)?.0.log_density(*y)
            }
        };
        self.rows.iter().map(each).sum()
    }

    /// The same with a weak prior, which holds the corrections back when the rows are few.
    fn score(&self, calibration: &Corrections) -> Result<f64> {
        let Corrections { ignorance, temperature, .. } = calibration;
        Ok(self.likelihood(calibration)?
            - 2.0 * temperature.ln().powi(2)
            - 0.5 * ignorance.ln().powi(2))
    }

    /// Sets a dial where it scores best, and returns that score.
    fn turn(&self, calibration: &mut Corrections, (set, ends): Dial) -> Result<f64> {
        let (best, score) = peak(ends, |value| self.score(&set(*calibration, value)?))?;
        *calibration = set(*calibration, best)?;
        Ok(score)
    }

    /// The dial that sets the width of every prediction.
    fn width(&self) -> Dial {
        match self.head.family() {
            Some(Family::Gaussian) => {
                (|own, log| Ok(Corrections { noise: log.exp(), ..own }), [-10.0, 5.0])
            }
            Some(Family::Poisson) => {
                (|own, sd| Ok(Corrections { overdispersion: sd, ..own }), [0.0, 2.0])
            }
            _ => (|own, log| Ok(Corrections { temperature: log.exp(), ..own }), [-1.5, 5.0]),
        }
    }

    /// The mean loss once the width is right. Early stopping goes by it, because a network grows
    /// overconfident well before its predictions get worse.
    pub(crate) fn loss(&self) -> Result<f64> {
        let mut calibration = Corrections { tails: Tails::student(8.0)?, ..Corrections::NONE };
        let score = if self.head == Head::Latent(Family::Poisson) {
            // Mixed counts cost a quadrature each, and the plain likelihood ranks rates as well.
            let each = |(belief, y): &(Belief, f64)| {
                let log_rate = calibration.latent(self.target, belief).0.clamp(-100.0, 100.0);
                Family::Poisson.working(*y, log_rate).log_density
            };
            self.rows.iter().map(each).sum()
        } else {
            self.turn(&mut calibration, self.width())?
        };
        Ok(-score / self.rows.len() as f64)
    }

    /// The likeliest corrections. The factor on the ignorance stays within its `range`.
    pub(crate) fn calibrate(&self, range: [f64; 2]) -> Result<Corrections> {
        let (count, mut calibration) = (self.rows.len() as f64, Corrections::NONE);
        let ignorance: Dial =
            (|own, log| Ok(Corrections { ignorance: log.exp(), ..own }), range.map(f64::ln));
        // The width is an estimate from these rows, so there are at most as many degrees of freedom.
        // The bulk keeps its width, or turn by turn would get nowhere.
        let tails = |own: Corrections, weight: f64| {
            let tails = Tails::student(weight.recip())?;
            let noise = own.noise * own.tails.half_width(0.75)? / tails.half_width(0.75)?;
            Ok(Corrections { noise, tails, ..own })
        };
        let tails: Dial = (tails, [count.max(3.0).recip(), 1.0 / 3.0]);
        let is_gaussian = self.head.family() == Some(Family::Gaussian);
        if is_gaussian {
            calibration.tails = Tails::student(8.0)?;
        }
        let mut score = self.turn(&mut calibration, self.width())?;
        for _ in 0..3 {
            let before = score;
            for dial in
                [ignorance].into_iter().chain(is_gaussian.then_some(tails)).chain([self.width()])
            {
                score = self.turn(&mut calibration, dial)?;
            }
            // The rows cannot tell so small a gain from none.
            if score - before < 0.05 {
                break;
            }
        }
        // Many rows that do not clearly ask for a correction get none.
        let is_needed = count < 30.0 || score > self.score(&Corrections::NONE)? + 2.0;
        Ok(if is_needed { calibration } else { Corrections::NONE })
    }

    /// Widens a Gaussian's `calibration`, if need be, until its 95% intervals hold as many of the
    /// rows as split conformal prediction asks.
    pub(crate) fn cover(&self, calibration: &mut Corrections) -> Result<()> {
        let reach = |(belief, y): &(Belief, f64)| {
            let prediction = calibration.predict(self.head, self.target, belief)?.0;
            Ok(2.0 * (y - prediction.mean()).abs() / prediction.interval(0.95)?.width())
        };
        let mut reaches = self.rows.iter().map(reach).collect::<Result<Vec<f64>>>()?;
        let rank = (19 * (reaches.len() + 1)).div_ceil(20).min(reaches.len());
        let factor = reaches.select_nth_unstable_by(rank - 1, f64::total_cmp).1.max(1.0);
        // A wild target among few rows must not blow every interval up.
        calibration.noise *= factor.min(2.0);
        calibration.ignorance *= factor.min(2.0);
        Ok(())
    }
}
