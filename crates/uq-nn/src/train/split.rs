//! Which rows are held out.

use std::collections::HashMap;

use rand::seq::SliceRandom;
use uq_opt::Generator;

use super::Table;
use crate::NetworkBuilder;

/// The rows of the networks that share it.
pub(super) struct Split {
    pub(super) seen: Vec<usize>,
    pub(super) held_out: Vec<usize>,
}

impl Split {
    /// Splits that hold out different rows, and each class in proportion.
    ///
    /// An ensemble errs less than its members, so only rows that a whole team held out can calibrate
    /// it. The fewer the rows, the more teams there are, so that each row teaches most members.
    pub(super) fn all(
        settings: &NetworkBuilder,
        table: &Table,
        random: &mut Generator,
    ) -> Vec<Self> {
        let count = table.y.len() as f64;
        let share = settings.held_out.unwrap_or(if count < 200.0 {
            0.2
        } else {
            (2000.0 / count).min(0.1)
        });
        let teams = 1 + usize::from(share * count < 1000.0) + usize::from(share * count < 50.0);
        let mut bundles = bundles(table);
        bundles.shuffle(random);
        if table.head.classes().is_some() {
            bundles.sort_by_key(|bundle| table.y[bundle[0]] as usize);
        }
        let period = share.recip().min(bundles.len() as f64).max(2.0);
        let split = |team: usize| {
            let mut split = Self { seen: Vec::new(), held_out: Vec::new() };
            for (place, bundle) in bundles.iter().enumerate() {
                let is_held_out = share > 0.0 && (place + team) as f64 % period < 1.0;
                if is_held_out { &mut split.held_out } else { &mut split.seen }.extend(bundle);
            }
            split.held_out.shuffle(random);
            split
        };
        (0..teams.min(settings.chosen_method().networks() / 2).max(1)).map(split).collect()
    }
}

/// Rows with the same inputs stay together, or a network would be tried on copies of rows that it has
/// learnt. An input that very many rows have will come again, and so may be on both sides.
fn bundles(table: &Table) -> Vec<Vec<usize>> {
    let (mut bundles, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
    let most = (table.y.len() / 30).clamp(1, 10);
    for row in table.usual_rows() {
        let place = places.entry(table.fingerprint(row)).or_insert(usize::MAX);
        if bundles.get(*place).is_none_or(|bundle| bundle.len() == most) {
            *place = bundles.len();
            bundles.push(Vec::new());
        }
        bundles[*place].push(row);
    }
    bundles
}
