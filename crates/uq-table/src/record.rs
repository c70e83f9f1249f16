//! The cells of one row.

/// The cells of one row, as unparsed bytes.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The line on which the row starts, counting from 1.
    pub line: u64,
    pub(crate) bytes: Vec<u8>,
    /// The offset in `bytes` at which each cell ends.
    pub(crate) cell_ends: Vec<usize>,
    /// The number of bytes between the end of a cell and the start of the next.
    pub(crate) separator_length: usize,
}

impl Record {
    /// A row with the given `cells`. `line` is used in messages.
    pub fn from_cells(line: u64, cells: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut record = Self { line, ..Self::default() };
        for cell in cells {
            record.bytes.extend(cell.as_ref());
            record.cell_ends.push(record.bytes.len());
        }
        record
    }

    /// Cell `index` without its padding. It is empty if `index` is out of bounds.
    #[inline]
    pub fn get_cell(&self, index: usize) -> &[u8] {
        let Some(&end) = self.cell_ends.get(index) else { return &[] };
        let previous_end = index.checked_sub(1).map(|previous| self.cell_ends[previous]);
        let start = previous_end.map_or(0, |end| end + self.separator_length);
        self.bytes[start..end].trim_ascii()
    }

    /// The number of cells.
    pub fn count_cells(&self) -> usize {
        self.cell_ends.len()
    }

    /// The cells in order.
    pub fn iter_cells(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.count_cells()).map(|index| self.get_cell(index))
    }

    /// Whether every cell is empty.
    pub fn is_blank(&self) -> bool {
        self.iter_cells().all(<[u8]>::is_empty)
    }

    /// The approximate heap size in bytes.
    pub fn estimate_size(&self) -> usize {
        self.bytes.len() + size_of::<u64>() * self.count_cells()
    }

    /// Whether there is a cell for each of the column `names` (trailing unnamed columns may be
    /// absent), and every further cell is empty.
    pub fn matches_columns(&self, names: &[String]) -> bool {
        let cell_count = self.count_cells();
        names.iter().skip(cell_count).all(String::is_empty)
            && (names.len()..cell_count).all(|index| self.get_cell(index).is_empty())
    }
}
