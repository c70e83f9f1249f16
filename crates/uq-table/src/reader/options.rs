//! The reader's configuration.

use std::str::FromStr;

use crate::value::format::ValueFormat;

/// How to read a table. Whatever is not set is inferred from the table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    /// What separates the cells.
    pub separator: Option<Separator>,
    /// Where the column names come from.
    pub header: Option<HeaderOption>,
    /// By default UTF-8, or the encoding of a byte order mark.
    pub encoding: Option<TextEncoding>,
    /// How values are written.
    pub format: ValueFormat,
}

/// What separates the cells of a row. It parses from one character, `tab` or `spaces`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// One ASCII character.
    Byte(u8),
    /// Any run of spaces or tabs.
    Whitespace,
    /// A tab or at least two spaces, so that a cell can contain single spaces.
    WideWhitespace,
}

impl FromStr for Separator {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Self::Byte(b'\t')),
            b"spaces" | b"space" | b" " => Ok(Self::Whitespace),
            &[byte] if !b"\"\r\n".contains(&byte) => Ok(Self::Byte(byte)),
            _ => Err("it must be one character such as ';', or `tab` or `spaces`"),
        }
    }
}

/// Where the column names come from. It parses from a line number, or from names such as `a,b,c`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HeaderOption {
    /// The line with this number, counting from 1.
    Line(u64),
    /// These names, which replace any header.
    Names(Vec<String>),
}

impl FromStr for HeaderOption {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(0) => Err("lines count from 1; if there is no header, give names such as a,b,c"),
            Ok(line) => Ok(Self::Line(line)),
            Err(_) => Ok(Self::Names(text.split(',').map(|name| name.trim().into()).collect())),
        }
    }
}

/// A character encoding. It parses from a WHATWG label, such as `windows-1252`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextEncoding(pub(super) &'static encoding_rs::Encoding);

impl FromStr for TextEncoding {
    type Err = &'static str;

    fn from_str(label: &str) -> Result<Self, Self::Err> {
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
            .map(Self)
            .ok_or("it must be a label such as windows-1252, latin1, shift_jis or utf-16le")
    }
}
