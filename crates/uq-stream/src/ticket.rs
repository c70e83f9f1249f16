//! Pending forecasts, whose targets are delayed.

use serde::{Deserialize, Serialize};

use crate::forecaster::PendingForecast;

/// A pending forecast: what a stream needs to learn a row's delayed target.
///
/// The caller keeps it, so a stream's memory does not depend on how many are outstanding. It can be
/// serialised in any serde format, or dropped if no target arrives.
#[derive(Debug)]
#[doc(alias("PendingForecast", "delayed label"))]
pub struct Ticket {
    pub(crate) x: Vec<Option<f64>>,
    /// `None` if the row was issued during the warm-up.
    pub(crate) pending: Option<PendingForecast>,
    /// The lower and upper bounds that were reported.
    pub(crate) bounds: [f64; 2],
}

impl Ticket {
    /// Returns a ticket for a row that the stream did not forecast.
    pub(crate) fn new_unissued(x: Vec<Option<f64>>) -> Self {
        Self { x, pending: None, bounds: [f64::NEG_INFINITY, f64::INFINITY] }
    }
}

/// What a [`ClassStream`](crate::ClassStream) needs to learn a row's delayed class, as a [`Ticket`]
/// is for a number.
#[derive(Debug, Serialize, Deserialize)]
pub struct ClassTicket {
    pub(crate) x: Vec<Option<f64>>,
    /// One for each class that was known when the row was issued.
    pub(crate) members: Vec<Ticket>,
    /// The prediction set that was reported.
    pub(crate) set: Option<Vec<usize>>,
}
