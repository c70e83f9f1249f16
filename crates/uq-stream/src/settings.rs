//! The settings that every stream has.

use serde::{Deserialize, Serialize};
use uq_core::{ColumnNames, Error, Family, Result, check};

/// The conventional coverage of a prediction interval.
const DEFAULT_LEVEL: f64 = 0.95;
/// Three lags give the model the target's level, slope and curvature.
const DEFAULT_LAG_COUNT: usize = 3;
/// The limits on the feature count, with whose square a model's time and memory grow.
const MAX_LAG_COUNT: usize = 32;
const MAX_INPUT_COUNT: usize = 1024;

/// The configuration of a [`Stream`](crate::Stream). By default every component is enabled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StreamSettings {
    /// The target's family, which must be the model's: Gaussian, binomial, Poisson or negative
    /// binomial.
    pub family: Family,
    /// The nominal coverage of the intervals. Default 0.95.
    pub level: f64,
    /// The method that calibrates the intervals on recent errors.
    pub calibration: Calibration,
    /// Whether to reject outliers and to detect level shifts.
    #[doc(alias = "outlier rejection")]
    pub guard: bool,
    /// The number of lagged targets that the model gets as features, up to 32. Default 3.
    pub lags: usize,
    /// Whether to detect a seasonal period, and add the expected seasonal difference as a feature.
    pub seasonal: bool,
    /// Whether the model has been fitted already. Until the stream is calibrated, it then reports
    /// the model's own intervals instead of unbounded ones.
    pub is_fitted: bool,
    /// The column names.
    pub names: Option<ColumnNames>,
}

/// How a stream calibrates its intervals. Every method but `None` divides an error by its forecast
/// scale; they differ in how they set the threshold on that score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Calibration {
    /// Quantile tracking of the threshold's log, with steps that grow while the coverage is off.
    #[default]
    LogTracking,
    /// [Plain quantile tracking](crate::OnlineConformal::tracking), with a step of 0.05.
    Tracking,
    /// [ACI](crate::OnlineConformal::aci), with a step of 0.005.
    Aci,
    /// [DtACI](crate::OnlineConformal::dtaci).
    DtAci,
    /// The intervals are the model's own.
    None,
}

impl Default for StreamSettings {
    fn default() -> Self {
        Self {
            family: Family::Gaussian,
            level: DEFAULT_LEVEL,
            calibration: Calibration::default(),
            guard: true,
            lags: DEFAULT_LAG_COUNT,
            seasonal: true,
            is_fitted: false,
            names: None,
        }
    }
}

impl StreamSettings {
    /// The number of features that the stream appends to the caller's inputs. The model must take both.
    pub fn added_inputs(&self) -> usize {
        self.lags.saturating_add(self.seasonal.into())
    }

    /// Validates the settings for rows of `inputs` values, and returns the model's input count.
    ///
    /// # Errors
    /// If a setting is out of range, there are over 1,024 inputs, or the names are not one for each.
    pub fn model_inputs(&self, inputs: usize) -> Result<usize> {
        check::probability("level", self.level)?;
        check::parameter("lags", self.lags as f64, self.lags <= MAX_LAG_COUNT, "at most 32")?;
        check::parameter(
            "the number of inputs",
            inputs as f64,
            inputs <= MAX_INPUT_COUNT,
            "at most 1024",
        )?;
        check::names(self.names.as_ref(), inputs)?;
        if self.family != Family::Gaussian && !self.family.is_count() {
            let expected = "gaussian, binomial, poisson or negative-binomial in a stream; gaussian \
                intervals are calibrated for any target";
            return Err(Error::from_argument("family", self.family, expected));
        }
        Ok(inputs + self.added_inputs())
    }
}

/// The methods that the builder of every stream has. It keeps its [`StreamSettings`] in a field
/// `stream`.
#[doc(hidden)]
#[macro_export]
macro_rules! stream_setters {
    () => {
        $crate::stream_setters! {
            /// The target's family: Gaussian, which is the default, binomial for zeros and ones, or
            /// Poisson or negative binomial for counts.
            family: $crate::Family,
            /// The level that the intervals are calibrated at. Default 0.95.
            level: f64,
            /// The method that calibrates the intervals on recent errors.
            calibration: $crate::Calibration,
            /// Whether to reject outliers and to detect level shifts. Default true.
            #[doc(alias = "outlier_rejection")]
            guard: bool,
            /// The number of lagged targets to use as features, up to 32. Default 3.
            lags: usize,
            /// Whether to detect a seasonal period and use it. Default true.
            seasonal: bool,
        }

        /// Names for the columns, which are saved with the model.
        pub fn names(mut self, names: $crate::ColumnNames) -> Self {
            self.stream.names = Some(names);
            self
        }

        /// Replaces all of the settings that any stream has.
        #[doc(hidden)]
        pub fn stream_settings(mut self, settings: $crate::StreamSettings) -> Self {
            self.stream = settings;
            self
        }
    };
    ($($(#[$doc:meta])* $name:ident: $type:ty,)+) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $name: $type) -> Self {
            self.stream.$name = $name;
            self
        }
    )+};
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invalid_settings_name_their_parameter() {
        let defaults = StreamSettings::default;
        assert_eq!(defaults().model_inputs(2).unwrap(), 6);
        let invalid_settings = [
            StreamSettings { level: 1.0, ..defaults() },
            StreamSettings { lags: MAX_LAG_COUNT + 1, ..defaults() },
            StreamSettings { family: Family::Gamma, ..defaults() },
        ];
        let errors = invalid_settings.map(|settings| settings.model_inputs(2).unwrap_err());
        let names = errors.map(|error| error.get_parameter_name().unwrap());
        assert_eq!(names, ["level", "lags", "family"]);
    }
}
