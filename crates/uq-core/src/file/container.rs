//! The byte layout of a model file.
//!
//! A file is the magic bytes `\x89uqmodel`, the format version (u32, little-endian), the kind and
//! the body (two CBOR items), and the CRC-32 of all the preceding bytes (u32, little-endian).
//!
//! A body contains no NaN, except under keys that end in `_or_nan`.

use std::io;
use std::path::PathBuf;

use ciborium_ll::{Decoder, Header};
use serde::Serialize;

use super::decoder::decode_prefix;
use crate::error::{Error, FORMAT_VERSION, FileProblem, Result};

pub(super) const MAGIC: &[u8; 8] = b"\x89uqmodel";

/// The parts of a file whose checksum and version have been verified.
pub(super) struct Container<'a> {
    pub(super) version: u32,
    pub(super) kind: String,
    pub(super) body: &'a [u8],
}

impl<'a> Container<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, FileProblem> {
        let rest = bytes.strip_prefix(MAGIC).ok_or(FileProblem::Foreign)?;
        let (version, rest) = rest.split_first_chunk().ok_or(FileProblem::Damaged)?;
        let (items, checksum) = rest.split_last_chunk().ok_or(FileProblem::Damaged)?;
        let computed_checksum = crc32fast::hash(&bytes[..bytes.len() - checksum.len()]);
        if computed_checksum != u32::from_le_bytes(*checksum) {
            return Err(FileProblem::Damaged);
        }
        match u32::from_le_bytes(*version) {
            0 => Err(FileProblem::Invalid("the format version is 0, expected at least 1".into())),
            version if version > FORMAT_VERSION => Err(FileProblem::Newer(version)),
            version => decode_prefix(items).map(|(kind, body)| Self { version, kind, body }),
        }
    }

    pub(super) fn to_bytes(&self) -> Result<Vec<u8>> {
        let (version, kind) = (self.version.to_le_bytes(), encode_cbor(&self.kind)?);
        let mut bytes = [MAGIC.as_slice(), &version, &kind, self.body, &[0; 4]].concat();
        let checksum_offset = bytes.len() - 4;
        let (contents, checksum) = bytes.split_at_mut(checksum_offset);
        checksum.copy_from_slice(&crc32fast::hash(contents).to_le_bytes());
        Ok(bytes)
    }
}

/// The bytes of a current-format file of this `kind`, with `model` as its body.
///
/// # Errors
/// [`Error::Io`], with an empty path, if `model` contains a NaN or fails to serialise.
pub fn encode(kind: &str, model: &impl Serialize) -> Result<Vec<u8>> {
    wrap_body(kind, &encode_cbor(model)?)
}

fn wrap_body(kind: &str, body: &[u8]) -> Result<Vec<u8>> {
    // A file that loads must never be replaced by one that does not.
    if let Some(key) = find_nan_key(body) {
        return Err(to_encoding_error(format!("the model was not saved: `{key}` contains NaN")));
    }
    Container { version: FORMAT_VERSION, kind: kind.into(), body }.to_bytes()
}

/// The only call of a serialiser, so that each `Serialize` implementation is compiled for one type.
/// The writer is a trait object, which keeps `Vec`'s growth code out of every field's serialiser.
pub(super) fn encode_cbor(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let writer: &mut dyn io::Write = &mut bytes;
    ciborium::into_writer(value, writer).map_err(|error| to_encoding_error(error.to_string()))?;
    Ok(bytes)
}

fn to_encoding_error(message: String) -> Error {
    Error::Io { path: PathBuf::new(), cause: io::Error::other(message) }
}

/// The last text item before the first NaN that is not under an `_or_nan` key.
pub(super) fn find_nan_key(mut cbor: &[u8]) -> Option<String> {
    let mut key: &[u8] = b"value";
    // An initial byte has the major type in 3 bits, and a 5-bit argument that is complete if below
    // 24. Major types 2 and 3 are strings.
    let is_single_byte_header = |byte: u8| byte & 0x1f < 24 && !matches!(byte >> 5, 2 | 3);
    loop {
        cbor = &cbor[cbor.iter().position(|&byte| !is_single_byte_header(byte))?..];
        match Decoder::from(&mut cbor).pull().ok()? {
            Header::Float(value) if value.is_nan() && !key.ends_with(b"_or_nan") => {
                return Some(String::from_utf8_lossy(key).into());
            }
            Header::Text(Some(len)) => key = cbor.split_off(..len)?,
            Header::Bytes(Some(len)) => cbor = cbor.get(len..)?,
            _ => {}
        }
    }
}
