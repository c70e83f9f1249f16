//! Argument checks, so that every crate refuses the same things in the same words.

use crate::{ColumnNames, Error, Result};

/// The largest magnitude accepted as data. Sums of squares of such numbers stay finite.
pub const LARGEST: f64 = 1e100;

/// Whether `value` is finite and within [`LARGEST`].
#[inline]
pub fn is_usable(value: f64) -> bool {
    value.abs() <= LARGEST
}

/// Fails with [`Error::Length`] unless the two sizes agree.
#[inline]
pub fn length(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::Length { what, expected, found }) }
}

/// Fails unless any `names` are one for each of the `inputs`.
pub fn names(names: Option<&ColumnNames>, inputs: usize) -> Result<()> {
    names.map_or(Ok(()), |names| length("input names", inputs, names.inputs.len()))
}

/// Fails with [`Error::Index`] unless `index < len`.
pub fn index(index: usize, len: usize) -> Result<()> {
    if index < len { Ok(()) } else { Err(Error::Index { index, len }) }
}

/// Fails with [`Error::Value`] unless `value` is usable.
#[inline]
pub fn value(what: &'static str, value: f64) -> Result<()> {
    if is_usable(value) {
        Ok(())
    } else {
        Err(Error::Value { what, row: None, column: None, value })
    }
}

/// Fails unless `values` holds exactly `len` usable numbers.
pub fn vector(what: &'static str, values: &[f64], len: usize) -> Result<()> {
    length("number of values", len, values.len())?;
    match first_unmet(values, is_usable) {
        None => Ok(()),
        Some(i) => Err(Error::Value { what, row: None, column: Some(i), value: values[i] }),
    }
}

/// The position of the first value that does not meet a requirement. Fast when all do.
#[inline]
pub fn first_unmet(values: &[f64], meets: impl Fn(f64) -> bool) -> Option<usize> {
    let unmet = crate::simd::vectorised(
        #[inline(always)]
        || values.iter().filter(|&&value| !meets(value)).count(),
    );
    if unmet == 0 { None } else { values.iter().position(|&value| !meets(value)) }
}

/// Fails with [`Error::Parameter`] unless the requirement is `met`.
#[inline]
pub fn parameter(
    name: &'static str,
    value: f64,
    met: bool,
    requirement: &'static str,
) -> Result<()> {
    if met { Ok(()) } else { Err(Error::Parameter { name, value, requirement }) }
}

/// Fails unless `value` is above zero, with a square that is too.
pub fn positive(name: &'static str, value: f64) -> Result<()> {
    parameter(name, value, (1.0 / LARGEST..=LARGEST).contains(&value), "positive (1e-100 to 1e100)")
}

/// Fails unless `value` is finite and zero or more.
pub fn non_negative(name: &'static str, value: f64) -> Result<()> {
    parameter(name, value, value >= 0.0 && value.is_finite(), "finite and not negative")
}

/// Fails unless `value` is strictly between zero and one.
pub fn probability(name: &'static str, value: f64) -> Result<()> {
    parameter(name, value, value > 0.0 && value < 1.0, "between 0 and 1, such as 0.95")
}

/// Fails with [`Error::Memory`] if more bytes are `needed` than the `limit`.
pub fn memory(needed: u64, limit: u64, advice: &'static str) -> Result<()> {
    if needed <= limit { Ok(()) } else { Err(Error::Memory { needed, limit, advice }) }
}

/// Brings a number derived from usable data, such as a difference, back within [`LARGEST`].
#[inline]
pub fn nearest_usable(value: f64) -> f64 {
    value.clamp(-LARGEST, LARGEST)
}

/// The first of some `models` and the others, unless there is none or one differs from the first.
/// `compare` names each thing that two must share, and says whether they do.
pub fn alike<'a, T, const N: usize>(
    models: &'a [&'a T],
    compare: impl Fn(&T, &T) -> [(&'static str, bool); N],
) -> Result<(&'a T, &'a [&'a T])> {
    let none = || Error::from_argument("models", "empty", "at least one model to merge");
    let (first, others) = models.split_first().ok_or_else(none)?;
    for (model, other) in (1..).zip(others) {
        if let Some((what, _)) = compare(first, other).into_iter().find(|own| !own.1) {
            return Err(Error::Mismatch { model, what });
        }
    }
    Ok((first, others))
}

/// Fails with [`Error::Conflict`] for the first `(is_violated, name, conflicts_with, advice)` that
/// is violated.
pub fn conflicts(rules: &[(bool, &'static str, &'static str, &'static str)]) -> Result<()> {
    match rules.iter().find(|(is_violated, ..)| *is_violated) {
        Some(&(_, name, conflicts_with, advice)) => {
            Err(Error::Conflict { name, conflicts_with, advice })
        }
        None => Ok(()),
    }
}
