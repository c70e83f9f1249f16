use serde::Serialize;
use uq_core::{Result, check};

/// The equal bins of confidence over which the calibration error is taken.
const BINS: usize = 15;

/// Running scores of class probabilities against the true classes, in fixed memory.
#[derive(Clone, Debug, Default)]
pub struct ClassScores {
    rows: u64,
    right: u64,
    nll: f64,
    brier: f64,
    /// For each bin: its rows, their summed confidence, and the number of right answers.
    bins: [[f64; 3]; BINS],
}

/// The rows whose likeliest class had about the same probability.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConfidenceBin {
    /// Their share of all rows.
    pub share: f64,
    /// Their mean probability of that class.
    pub confidence: f64,
    /// How often it was the true one.
    pub accuracy: f64,
}

/// Mean scores of class probabilities. Apart from accuracy, lower is better.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClassSummary {
    /// How many rows were scored.
    pub rows: u64,
    /// The negative log probability of the true class.
    pub nll: f64,
    /// The share of rows whose likeliest class was the true one.
    pub accuracy: f64,
    /// The squared error of the probabilities, summed over the classes; for two classes, that of one.
    pub brier: f64,
    /// The expected calibration error: how far confidence is from accuracy, in 15 equal bins.
    pub ece: f64,
}

impl ClassScores {
    /// Scores the probability of each class, when the true one turned out to be `class`.
    ///
    /// # Errors
    /// If there is no such class, or a probability is not from 0 to 1.
    pub fn push(&mut self, probabilities: &[f64], class: usize) -> Result<()> {
        check::index(class, probabilities.len())?;
        let (mut likeliest, mut squares) = (0, 0.0);
        for (i, &p) in probabilities.iter().enumerate() {
            check::parameter("probability", p, (0.0..=1.0).contains(&p), "from 0 to 1")?;
            likeliest = if p > probabilities[likeliest] { i } else { likeliest };
            squares += (p - f64::from(i == class)).powi(2);
        }
        let (confidence, right) = (probabilities[likeliest], likeliest == class);
        self.rows += 1;
        self.right += u64::from(right);
        self.nll -= probabilities[class].ln();
        self.brier += if probabilities.len() == 2 { 0.5 * squares } else { squares };
        let bin = ((confidence * BINS as f64) as usize).min(BINS - 1);
        let [rows, sure, correct] = self.bins[bin];
        self.bins[bin] = [rows + 1.0, sure + confidence, correct + f64::from(right)];
        Ok(())
    }

    /// The calibration curve: those of the 15 bins of confidence that have a row.
    pub fn curve(&self) -> Vec<ConfidenceBin> {
        let bin = |&[rows, sure, correct]: &[f64; 3]| ConfidenceBin {
            share: rows / self.rows as f64,
            confidence: sure / rows,
            accuracy: correct / rows,
        };
        self.bins.iter().filter(|bin| bin[0] > 0.0).map(bin).collect()
    }

    /// The mean scores, once there is a row.
    pub fn summary(&self) -> Option<ClassSummary> {
        let rows = self.rows as f64;
        (self.rows > 0).then(|| ClassSummary {
            rows: self.rows,
            nll: self.nll / rows,
            accuracy: self.right as f64 / rows,
            brier: self.brier / rows,
            ece: self.bins.iter().map(|[_, sure, correct]| (sure - correct).abs()).sum::<f64>()
                / rows,
        })
    }
}
