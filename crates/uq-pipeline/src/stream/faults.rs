//! Counts the faults in a stream's rows, and turns them into warnings at a limited rate.

use uq_table::{Column, ColumnKind, Header, Record, ValueParser};

use crate::warning::{CellProblem, Warning};

/// After this many faults in consecutive rows of one column, further ones are only counted.
const MAX_CONSECUTIVE_REPORTS: u64 = 10;

/// The latest run of consecutive rows with a fault.
#[derive(Clone, Copy, Default)]
struct FaultRun {
    last_row: u64,
    length: u64,
}

pub(super) struct FaultLog {
    pub(super) source_name: String,
    pub(super) header: Header,
    pub(super) warnings: Vec<Warning>,
    pub(super) fault_count: u64,
    pub(super) row_count: u64,
    /// One for each column, and a last one for malformed rows.
    runs: Vec<FaultRun>,
    has_seen_nan: Vec<bool>,
}

impl FaultLog {
    pub(super) fn new(source_name: &str, header: &Header) -> Self {
        let column_count = header.get_names().len();
        Self {
            source_name: source_name.into(),
            header: header.clone(),
            warnings: Vec::new(),
            fault_count: 0,
            row_count: 0,
            runs: vec![FaultRun::default(); column_count + 1],
            has_seen_nan: vec![false; column_count],
        }
    }

    /// Counts a fault. If it is to be reported, returns whether it is the last of its run that is.
    fn count_fault(&mut self, run_index: usize) -> Option<bool> {
        self.fault_count += 1;
        let run = &mut self.runs[run_index];
        run.length = if run.last_row + 1 == self.row_count { run.length + 1 } else { 1 };
        run.last_row = self.row_count;
        (run.length <= MAX_CONSECUTIVE_REPORTS).then_some(run.length == MAX_CONSECUTIVE_REPORTS)
    }

    pub(super) fn report_fault(&mut self, record: &Record, column: usize, problem: CellProblem) {
        if let Some(suppresses_repeats) = self.count_fault(column) {
            self.push_cell_warning(record, column, problem, suppresses_repeats);
        }
    }

    /// Reports a condition that does not count as a fault.
    pub(super) fn report_notice(&mut self, record: &Record, column: usize, problem: CellProblem) {
        self.push_cell_warning(record, column, problem, false);
    }

    fn push_cell_warning(
        &mut self,
        record: &Record,
        column: usize,
        problem: CellProblem,
        suppresses_repeats: bool,
    ) {
        let source_name = self.source_name.clone();
        let location = self.header.locate_cell(record, column);
        self.warnings.push(Warning::StreamCell {
            source_name,
            location,
            problem,
            suppresses_repeats,
        });
    }

    pub(super) fn report_malformed_row(&mut self, record: &Record) {
        let column_count = self.header.get_names().len();
        if let Some(suppresses_repeats) = self.count_fault(column_count) {
            self.warnings.push(Warning::MalformedRow {
                source_name: self.source_name.clone(),
                line: record.line,
                cell_count: record.count_cells(),
                column_count,
                suppresses_repeats,
            });
        }
    }

    /// The value of cell `index`, which belongs to `column`. A fault is reported, and gives `None`.
    pub(super) fn parse_cell(
        &mut self,
        parser: &mut ValueParser,
        column: &Column,
        record: &Record,
        index: usize,
    ) -> Option<f64> {
        let cell = record.get_cell(index);
        match column.parse_cell(parser, cell) {
            Ok(Some(value)) => return Some(value),
            Err(error) => self.report_fault(record, index, CellProblem::InvalidValue(error)),
            Ok(None) => {
                if column.kind == ColumnKind::Number
                    && cell.eq_ignore_ascii_case(b"nan")
                    && !std::mem::replace(&mut self.has_seen_nan[index], true)
                {
                    self.report_notice(record, index, CellProblem::FirstNan);
                }
            }
        }
        None
    }
}
