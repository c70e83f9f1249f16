use std::ops::ControlFlow;

use uq_core::{Classifier, Family, Model, Progress, Result, Rows, as_targets, check};

use super::table::{Pass, Table};
use super::{SparseGp, SparseGpBuilder, Visit};
use crate::ColumnNames;

/// The most classes.
pub const MAX_CLASSES: usize = 256;

/// Class probabilities from sparse GPs: one for two classes, or else one for each class against the rest,
/// scaled to sum to 1.
///
/// ```
/// use uq_gp::{Classifier, Rows, SparseGp};
///
/// let x: Vec<f64> = (0..90).map(f64::from).collect();
/// let classes: Vec<usize> = (0..90).map(|i| i / 30).collect();
/// let classifier = SparseGp::builder().inducing(20).fit_classes(Rows::new(&x, 1)?, &classes)?;
/// assert!(classifier.predict_one(&[45.0])?[1] > 0.8);
/// # Ok::<(), uq_gp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GpClassifier {
    pub(super) members: Vec<SparseGp>,
}

impl SparseGpBuilder {
    /// Fits a classifier to each row's class, counting from zero. The family is taken to be binomial.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), or if there are over [`MAX_CLASSES`] classes.
    pub fn fit_classes(&self, x: Rows<'_>, classes: &[usize]) -> Result<GpClassifier> {
        self.fit_classes_with_progress(x, classes, |_| ControlFlow::Continue(()))
    }

    /// Like [`fit_classes`](Self::fit_classes), with a callback that may end a member's tuning early.
    ///
    /// # Errors
    /// As [`fit_classes`](Self::fit_classes).
    pub fn fit_classes_with_progress(
        &self,
        x: Rows<'_>,
        classes: &[usize],
        progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<GpClassifier> {
        let y = as_targets(classes);
        self.fit_classes_in_passes(|visit| visit(x, &y), progress)
    }

    /// The same for rows that come in batches, as for [`fit_in_passes`](Self::fit_in_passes). Their
    /// targets are the classes' numbers.
    ///
    /// # Errors
    /// As [`fit_classes`](Self::fit_classes), and those of `pass`.
    pub fn fit_classes_in_passes(
        &self,
        pass: impl Fn(Visit<'_>) -> Result<()> + Sync,
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<GpClassifier> {
        let table = Table::from_pass(&pass, Family::Poisson, |_| {})?;
        let (last, settings) = (last_class(table)?, self.clone().family(Family::Binomial));
        check::parameter("the highest class", last as f64, last < MAX_CLASSES, "below 256")?;
        // Each class keeps two factors, and a triangle of each that is laid out for solving.
        let each = 24 * (self.count().min(table.row_count).min(crate::MAX_INDUCING) as u64).pow(2);
        check::memory(each * (last as u64 + 1), 8 << 30, "use fewer inducing points or classes")?;
        let member = |class| settings.fit_in_passes(against_rest(&pass, class), &mut progress);
        Ok(GpClassifier {
            members: (usize::from(last == 1)..=last).map(member).collect::<Result<_>>()?,
        })
    }
}

fn last_class(table: Table<'_>) -> Result<usize> {
    let mut last = 1.0;
    table.for_each_batch(|data, _| {
        last = data.y.iter().copied().fold(last, f64::max);
        Ok(())
    })?;
    Ok(last as usize)
}

/// The same rows, with a target of 1 for one `class` and 0 for the others.
fn against_rest(pass: Pass<'_>, class: usize) -> impl Fn(Visit<'_>) -> Result<()> + Sync {
    move |visit| {
        pass(&mut |x, y| {
            visit(x, &y.iter().map(|&own| f64::from(own == class as f64)).collect::<Vec<_>>())
        })
    }
}

impl GpClassifier {
    /// The model of each class against the rest; with two classes, only that of the second.
    pub fn members(&self) -> &[SparseGp] {
        &self.members
    }

    /// The columns' names, if it was given any.
    pub fn names(&self) -> Option<&ColumnNames> {
        self.members[0].names()
    }

    /// The same model with other names for its columns.
    ///
    /// # Errors
    /// Unless there is one for each input.
    pub fn named(self, names: ColumnNames) -> Result<Self> {
        let members = self.members.into_iter().map(|member| member.named(names.clone()));
        Ok(Self { members: members.collect::<Result<_>>()? })
    }

    /// As [`SparseGp::fit_like`]. The rows need not have every class.
    ///
    /// # Errors
    /// If the sizes do not match, or a class is not one of this model's.
    pub fn fit_like(&self, x: Rows<'_>, classes: &[usize]) -> Result<Self> {
        let y = as_targets(classes);
        self.fit_like_in_passes(|visit| visit(x, &y))
    }

    /// The same for rows that come in batches, as for [`SparseGpBuilder::fit_classes_in_passes`].
    ///
    /// # Errors
    /// As [`fit_like`](Self::fit_like), and those of `pass`.
    pub fn fit_like_in_passes(
        &self,
        pass: impl Fn(Visit<'_>) -> Result<()> + Sync,
    ) -> Result<Self> {
        let last = last_class(Table::from_pass(&pass, Family::Poisson, |_| {})?)?;
        check::parameter("a class", last as f64, last < self.classes(), "one of the model's")?;
        let members = self.members.iter().zip(self.classes() - self.members.len()..);
        let like = |(gp, class): (&SparseGp, _)| gp.fit_like_in_passes(against_rest(&pass, class));
        Ok(Self { members: members.map(like).collect::<Result<_>>()? })
    }

    /// As [`SparseGp::merge`].
    ///
    /// # Errors
    /// [`Error::Mismatch`](crate::Error::Mismatch) if they differ. Another if there is no model.
    pub fn merge(models: &[&Self]) -> Result<Self> {
        let (first, _) =
            check::alike(models, |a, b| [("classes", a.members.len() == b.members.len())])?;
        let member = |i: usize| {
            SparseGp::merge(&models.iter().map(|own| &own.members[i]).collect::<Vec<_>>())
        };
        Ok(Self { members: (0..first.members.len()).map(member).collect::<Result<_>>()? })
    }
}

impl Classifier for GpClassifier {
    fn inputs(&self) -> usize {
        self.members[0].inputs()
    }

    fn classes(&self) -> usize {
        self.members.len().max(2)
    }

    fn predict_one(&self, x: &[f64]) -> Result<Vec<f64>> {
        let members = self.members.iter().map(|member| Ok(member.predict_one(x)?.mean()));
        members.collect::<Result<_>>().map(shares)
    }

    fn predict(&self, rows: Rows<'_>) -> Result<Vec<Vec<f64>>> {
        let members =
            self.members.iter().map(|member| member.predict(rows)).collect::<Result<Vec<_>>>()?;
        let of_row = |row: usize| shares(members.iter().map(|own| own[row].mean()).collect());
        Ok((0..rows.len()).map(of_row).collect())
    }
}

/// The classes' probabilities, from each member's.
fn shares(members: Vec<f64>) -> Vec<f64> {
    let total: f64 = members.iter().sum();
    match members[..] {
        [second] => vec![1.0 - second, second],
        _ => members.into_iter().map(|own| own / total).collect(),
    }
}
