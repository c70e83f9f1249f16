//! Splits bytes into numbered lines, which end in LF, CR or CRLF.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;

use super::decoder::Decoder;

const MAX_LINE_LENGTH: usize = 1 << 20;
const READ_SIZE: usize = 16 << 10;

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub(super) number: u64,
    pub(super) bytes: &'a [u8],
}

/// A read error loses no data, so a call that timed out can be repeated.
pub(super) struct LineReader {
    pub(super) decoder: Decoder,
    buffer: Vec<u8>,
    /// The ranges in `buffer` of the lines that have ended and have not been consumed.
    complete_lines: VecDeque<Range<usize>>,
    /// The offset in `buffer` of the line that has not ended yet.
    partial_start: usize,
    consumed_count: u64,
    follows_carriage_return: bool,
    is_at_end: bool,
}

impl LineReader {
    pub(super) fn new(decoder: Decoder) -> Self {
        Self {
            decoder,
            buffer: Vec::new(),
            complete_lines: VecDeque::new(),
            partial_start: 0,
            consumed_count: 0,
            follows_carriage_return: false,
            is_at_end: false,
        }
    }

    /// The unconsumed line at `offset`. The next line is at offset 0.
    pub(super) fn peek_line(&mut self, offset: usize) -> io::Result<Option<Line<'_>>> {
        while self.complete_lines.len() <= offset && !self.is_at_end {
            self.fill_buffer()?;
        }
        let number = self.consumed_count + offset as u64 + 1;
        let range = self.complete_lines.get(offset);
        Ok(range.map(|range| Line { number, bytes: &self.buffer[range.clone()] }))
    }

    /// Consumes `count` lines, which must have been peeked at.
    pub(super) fn consume_lines(&mut self, count: usize) {
        self.complete_lines.drain(..count);
        self.consumed_count += count as u64;
    }

    fn fill_buffer(&mut self) -> io::Result<()> {
        if self.buffer.len() - self.partial_start > MAX_LINE_LENGTH {
            let line = self.consumed_count + self.complete_lines.len() as u64 + 1;
            let message = format!("line {line} is over 1 MiB long; is this a text table?");
            return Err(io::Error::new(io::ErrorKind::InvalidData, message));
        }
        let consumed = self.complete_lines.front().map_or(self.partial_start, |line| line.start);
        self.buffer.drain(..consumed);
        for line in &mut self.complete_lines {
            *line = line.start - consumed..line.end - consumed;
        }
        self.partial_start -= consumed;

        let mut chunk = [0; READ_SIZE];
        let chunk_start = self.buffer.len();
        let length = self.decoder.read(&mut chunk)?;
        self.buffer.extend(&chunk[..length]);
        for offset in memchr::memchr2_iter(b'\n', b'\r', &chunk[..length]) {
            let end = chunk_start + offset;
            let completes_crlf = self.follows_carriage_return
                && end == self.partial_start
                && self.buffer[end] == b'\n';
            if !completes_crlf {
                self.skip_leading_nuls(end);
                self.complete_lines.push_back(self.partial_start..end);
            }
            self.partial_start = end + 1;
            self.follows_carriage_return = self.buffer[end] == b'\r';
        }
        self.skip_leading_nuls(self.buffer.len());
        self.is_at_end = length == 0;
        if self.is_at_end && self.partial_start < self.buffer.len() {
            self.complete_lines.push_back(self.partial_start..self.buffer.len());
        }
        Ok(())
    }

    /// A power failure can leave a run of NUL bytes between the lines of a log.
    fn skip_leading_nuls(&mut self, end: usize) {
        if self.consumed_count > 0 || !self.complete_lines.is_empty() {
            let line = &self.buffer[self.partial_start..end];
            self.partial_start += line.iter().take_while(|&&byte| byte == 0).count();
        }
    }
}
