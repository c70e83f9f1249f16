//! Square matrices laid out for matrix-vector work, which is all that a stream does per row.
//!
//! Such work is limited by cache bandwidth, so everything here saves passes over memory: a
//! symmetric matrix is stored once, several vectors share a pass, and rank-one changes wait until
//! four can be written together.

mod kernels;
mod saved;

use std::array::from_fn;
use std::cell::RefCell;

use bytemuck::{cast_slice, cast_slice_mut};
use faer::Mat;
use serde::{Deserialize, Serialize, Serializer};
use uq_core::simd::{InstructionSet, add_scaled, dot};
use uq_core::{Error, Result, check};

use kernels::{AddProducts, BATCH, LINE, Layout, Line, PANEL, Tile, Times, TransposedTimes};
pub(crate) use saved::SavedMatrix;

thread_local! {
    /// Aligned room for the vectors of one product. Allocating it would cost as much as the product.
    static WORKSPACE: RefCell<Vec<Line>> = const { RefCell::new(Vec::new()) };
}

/// The sum of the tiles and of uv' for each waiting pair (u, v). Padding is zero.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "SavedMatrix")]
pub(crate) struct Tiled<const SYMMETRIC: bool> {
    size: usize,
    tiles: Vec<Tile>,
    /// u, v, u, v, …, each padded to whole lines.
    waiting: Vec<Line>,
}

pub(crate) type Square = Tiled<false>;
pub(crate) type Symmetric = Tiled<true>;

impl<const SYMMETRIC: bool> Tiled<SYMMETRIC> {
    pub(crate) fn from_fn(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut matrix = Self { size, ..Self::default() };
        matrix.tiles.resize(matrix.layout().tiles(), Tile::default());
        for i in 0..size {
            for j in 0..matrix.get_stored_row_len(i) {
                *matrix.stored_mut(i, j) = entry(i, j);
            }
        }
        matrix
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// A plain copy. Each of the tiles' rows is a column of it, so a square one is transposed.
    pub(crate) fn transposed(&self) -> Mat<f64> {
        let (layout, mut matrix) = (self.layout(), Mat::zeros(self.size, self.size));
        for i in 0..self.size {
            let (column, tiles) =
                (matrix.col_as_slice_mut(i), &self.tiles[layout.start(i / PANEL)..]);
            let len = if SYMMETRIC { i + 1 } else { self.size };
            for (part, tile) in column[..len].chunks_mut(LINE).zip(tiles) {
                part.copy_from_slice(&tile[i % PANEL].0[..part.len()]);
            }
            self.waiting().for_each(|(u, v)| add_scaled(&mut column[..len], u[i], v));
        }
        for i in (0..self.size).filter(|_| SYMMETRIC) {
            (0..i).for_each(|j| matrix[(i, j)] = matrix[(j, i)]);
        }
        matrix
    }

    /// Adds a row and a column of zeros.
    pub(crate) fn grow(&mut self) {
        let old = self.layout();
        if self.size == old.lines * LINE {
            self.flush();
            let new = Layout::<SYMMETRIC> { lines: old.lines + 1 };
            self.tiles.reserve_exact(new.tiles() - self.tiles.len());
            self.tiles.resize(new.tiles(), Tile::default());
            // Each panel of a square matrix gains a tile. Those of a symmetric one stay as they are.
            for panel in (0..old.panels()).rev().filter(|_| !SYMMETRIC) {
                self.tiles.copy_within(old.start(panel)..old.start(panel + 1), new.start(panel));
                self.tiles[new.start(panel) + old.lines] = Tile::default();
            }
        }
        self.size += 1;
    }

    /// Ax.
    pub(crate) fn times(&self, x: &[f64]) -> Vec<f64> {
        let (layout, tiles) = (self.layout(), &self.tiles[..]);
        let [mut y] = self
            .in_workspace([x], |x, y| InstructionSet::best().run(Times { layout, tiles, x, y }));
        self.waiting().for_each(|(u, v)| add_scaled(&mut y, dot(v, x), u));
        y
    }

    /// Adds uv' for each of up to four pairs (u, v). If the matrix is symmetric, their sum must be.
    pub(crate) fn add_products(&mut self, pairs: &[(&[f64], &[f64])]) {
        if self.waiting().count() + pairs.len() > BATCH {
            self.flush();
        }
        for vector in pairs.iter().flat_map(|&(u, v)| [u, v]) {
            let start = self.waiting.len();
            self.waiting.resize(start + self.layout().lines, Line::default());
            cast_slice_mut(&mut self.waiting[start..])[..self.size].copy_from_slice(vector);
        }
    }

    fn to_saved(&self) -> SavedMatrix {
        let get_row = |i| (0..self.get_stored_row_len(i)).map(|j| self.stored(i, j)).collect();
        let pending_updates =
            self.waiting().map(|(u, v)| (u[..self.size].to_vec(), v[..self.size].to_vec()));
        SavedMatrix::new(
            (0..self.size).map(get_row).collect(),
            SYMMETRIC,
            pending_updates.collect(),
        )
    }

    /// The number of entries of row `i` that are in the tiles, without padding.
    fn get_stored_row_len(&self, i: usize) -> usize {
        self.size.min(self.layout().width(i / PANEL) * LINE)
    }

    fn layout(&self) -> Layout<SYMMETRIC> {
        Layout { lines: self.size.div_ceil(LINE) }
    }

    fn stored(&self, i: usize, j: usize) -> f64 {
        self.tiles[self.layout().start(i / PANEL) + j / LINE][i % PANEL].0[j % LINE]
    }

    fn stored_mut(&mut self, i: usize, j: usize) -> &mut f64 {
        let tile = self.layout().start(i / PANEL) + j / LINE;
        &mut self.tiles[tile][i % PANEL].0[j % LINE]
    }

    fn waiting(&self) -> impl Iterator<Item = (&[f64], &[f64])> {
        let len = self.layout().lines.max(1) * LINE;
        cast_slice(&self.waiting).chunks_exact(2 * len).map(move |pair| pair.split_at(len))
    }

    fn flush(&mut self) {
        if self.waiting.is_empty() {
            return;
        }
        let layout = self.layout();
        self.waiting.resize(2 * BATCH * layout.lines, Line::default());
        InstructionSet::best().run(AddProducts {
            layout,
            tiles: &mut self.tiles,
            pairs: &self.waiting,
        });
        self.waiting.clear();
    }

    /// Gives `work` padded copies of `xs` and as many vectors of zeros, which it turns into results.
    fn in_workspace<const N: usize>(
        &self,
        xs: [&[f64]; N],
        work: impl FnOnce(&[Line], &mut [Line]),
    ) -> [Vec<f64>; N] {
        let lines = self.layout().lines;
        WORKSPACE.with_borrow_mut(|room| {
            room.clear();
            room.resize(2 * N * lines, Line::default());
            let (inputs, outputs) = room.split_at_mut(N * lines);
            for (k, x) in xs.iter().enumerate() {
                cast_slice_mut(&mut inputs[k * lines..])[..self.size].copy_from_slice(x);
            }
            work(inputs, outputs);
            from_fn(|k| cast_slice(&outputs[k * lines..])[..self.size].to_vec())
        })
    }
}

impl<const SYMMETRIC: bool> Serialize for Tiled<SYMMETRIC> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_saved().serialize(serializer)
    }
}

impl<const SYMMETRIC: bool> TryFrom<SavedMatrix> for Tiled<SYMMETRIC> {
    type Error = Error;

    fn try_from(saved: SavedMatrix) -> Result<Self> {
        let size = saved.validate(SYMMETRIC)?;
        check::index(saved.pending_updates.len(), BATCH + 1)?;
        let mut matrix = Self::from_fn(size, |i, j| saved.get_entry(i, j));
        for &(i, j, value) in saved.get_asymmetric_entries() {
            if j < matrix.get_stored_row_len(i) {
                *matrix.stored_mut(i, j) = value;
            }
        }
        saved.pending_updates.iter().for_each(|(u, v)| matrix.add_products(&[(u, v)]));
        Ok(matrix)
    }
}

impl Symmetric {
    /// Multiplies row and column `index` by `factor`.
    pub(crate) fn scale(&mut self, index: usize, factor: f64) {
        self.flush();
        let width = self.layout().width(index / PANEL) * LINE;
        (0..width).for_each(|j| *self.stored_mut(index, j) *= factor);
        (width - LINE..self.size).for_each(|i| *self.stored_mut(i, index) *= factor);
    }
}

impl Square {
    pub(crate) fn column(&self, j: usize) -> Vec<f64> {
        let mut column: Vec<f64> = (0..self.size).map(|i| self.stored(i, j)).collect();
        self.waiting().for_each(|(u, v)| add_scaled(&mut column, v[j], u));
        column
    }

    /// A'x for each x.
    pub(crate) fn transposed_times<const N: usize>(&self, xs: [&[f64]; N]) -> [Vec<f64>; N] {
        let (layout, tiles) = (self.layout(), &self.tiles[..]);
        let mut ys = self.in_workspace(xs, |xs, ys| {
            InstructionSet::best().run(TransposedTimes::<N> { layout, tiles, xs, ys });
        });
        for (x, y) in xs.iter().zip(&mut ys) {
            self.waiting().for_each(|(u, v)| add_scaled(y, dot(u, x), v));
        }
        ys
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Small whole numbers, so that every sum is exact whatever its order.
    fn entry(i: usize, j: usize) -> f64 {
        ((i * j + i + j) % 11) as f64
    }

    fn check_kernels<const SYMMETRIC: bool>(instructions: InstructionSet, n: usize) {
        let x: Vec<f64> = (0..n).map(|i| (i % 5) as f64 - 2.0).collect();
        let mut matrix = Tiled::<SYMMETRIC>::from_fn(n, entry);
        matrix.add_products(&[(&x[..], &x[..]); BATCH]);
        let (layout, pairs) = (matrix.layout(), std::mem::take(&mut matrix.waiting));
        instructions.run(AddProducts { layout, tiles: &mut matrix.tiles, pairs: &pairs });

        let row = |i: usize| (0..n).map(|j| (entry(i, j) + 4.0 * x[i] * x[j]) * x[j]).sum();
        let (expected, tiles): (Vec<f64>, _) = ((0..n).map(row).collect(), &matrix.tiles[..]);
        let [y] = matrix.in_workspace([&x], |x, y| instructions.run(Times { layout, tiles, x, y }));
        assert_eq!(y, expected, "{} at size {n}", instructions.name());
        if !SYMMETRIC {
            let layout = Layout { lines: layout.lines };
            let ys = matrix.in_workspace([&x, &x], |xs, ys| {
                instructions.run(TransposedTimes::<2> { layout, tiles, xs, ys })
            });
            assert_eq!(ys, [expected.clone(), expected]);
        }
    }

    #[test]
    fn kernels_are_right_on_every_instruction_set() {
        for instructions in InstructionSet::available() {
            for n in 0..35 {
                check_kernels::<false>(instructions, n);
                check_kernels::<true>(instructions, n);
            }
        }
    }
}
