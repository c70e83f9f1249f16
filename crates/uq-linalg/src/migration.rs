//! Migrations from format 1 to format 2, for the types of this crate that other crates save.
//!
//! [`Cholesky`](crate::Cholesky) and [`BatchPosterior`](crate::BatchPosterior) are unchanged.

use uq_core::file::{Value, ValueExt};

use crate::tiled::SavedMatrix;

/// The number of values in a format-1 line.
const LINE_LEN: usize = 8;
/// The number of matrix rows in a format-1 panel. A tile is one line from each of them.
const PANEL_HEIGHT: usize = 4;

/// Migrates a [`Whitener`](crate::Whitener).
pub fn migrate_whitener(whitener: &mut Value) {
    migrate_tiled_matrix(whitener, false);
}

/// Migrates a [`WeightPosterior`](crate::WeightPosterior).
pub fn migrate_weight_posterior(posterior: &mut Value) {
    posterior.for_each_at("explained", |matrix| migrate_tiled_matrix(matrix, true));
}

fn migrate_tiled_matrix(matrix: &mut Value, is_symmetric: bool) {
    let saved_matrix = read_tiled_matrix(matrix, is_symmetric);
    if let Some(migrated) = saved_matrix.and_then(|saved| uq_core::file::to_value(&saved)) {
        *matrix = migrated;
    }
}

/// Reads format 1's `{size, tiles, waiting}`. The tiles are stored panel by panel, and a panel of a
/// symmetric matrix ends at the tile that contains its diagonal. `waiting` is the lines of
/// u, v, u, v, … for the pending updates uv'.
fn read_tiled_matrix(matrix: &Value, is_symmetric: bool) -> Option<SavedMatrix> {
    matrix.as_map().filter(|entries| entries.len() == 3)?;
    let size = usize::try_from(matrix.get_path("size")?.as_integer()?).ok()?;
    let mut tiles = matrix.get_path("tiles")?.as_array()?.as_slice();
    let line_count = size.div_ceil(LINE_LEN);

    let mut stored_rows = Vec::new();
    for panel_index in 0..line_count.checked_mul(LINE_LEN / PANEL_HEIGHT)? {
        let diagonal_line = panel_index * PANEL_HEIGHT / LINE_LEN;
        let panel = tiles.split_off(..if is_symmetric { diagonal_line + 1 } else { line_count })?;
        let panel: Vec<&[Value; PANEL_HEIGHT]> =
            panel.iter().map(as_array).collect::<Option<_>>()?;
        for row_index in 0..PANEL_HEIGHT {
            stored_rows.push(read_lines(panel.iter().map(|tile| &tile[row_index]), size)?);
        }
    }

    let pending_lines = matrix.get_path("waiting")?.as_array()?;
    let pending_updates = pending_lines.chunks(2 * line_count.max(1)).map(|lines| {
        let (u, v) = lines.split_at_checked(line_count).filter(|(_, v)| v.len() == line_count)?;
        Some((read_lines(u.iter(), size)?, read_lines(v.iter(), size)?))
    });
    let pending_updates = pending_updates.collect::<Option<_>>()?;
    stored_rows.truncate(size);
    tiles.is_empty().then(|| SavedMatrix::new(stored_rows, is_symmetric, pending_updates))
}

/// Concatenates `lines`, and drops the padding after `max_len` values.
fn read_lines<'a>(lines: impl Iterator<Item = &'a Value>, max_len: usize) -> Option<Vec<f64>> {
    let lines: Vec<&[Value; LINE_LEN]> = lines.map(as_array).collect::<Option<_>>()?;
    lines.into_iter().flatten().take(max_len).map(Value::as_float).collect()
}

fn as_array<const LEN: usize>(value: &Value) -> Option<&[Value; LEN]> {
    value.as_array()?.as_array()
}
