//! A strict serde deserialiser for CBOR in memory, over `ciborium_ll`'s header parser.
//!
//! ciborium's own deserialiser does not show a struct's field list to the caller, so serde would
//! ignore an unknown key and load a missing `Option` field as `None`. This one rejects both, and
//! reports the key path of every error. The parsing is in non-generic methods, so that each derived
//! `Deserialize` implementation compiles to little code. The generic methods are `#[inline(never)]`:
//! a field's type is then compiled once, not once for each field, and dependent crates reuse it.

use std::fmt::Display;

use ciborium_ll::{Header, simple};
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Visitor};

use crate::error::FileProblem;

/// The maximum nesting depth of arrays and maps, which bounds the stack use.
const MAX_DEPTH: usize = 256;

/// Deserialises the only CBOR item in `input`.
pub(super) fn decode<'a, T: Deserialize<'a>>(input: &'a [u8]) -> Result<T, FileProblem> {
    let (value, rest) = decode_prefix(input)?;
    check_no_trailing_bytes(rest).map(|()| value)
}

/// Deserialises the first CBOR item in `input`, and returns the bytes after it.
pub(super) fn decode_prefix<'a, T: Deserialize<'a>>(
    input: &'a [u8],
) -> Result<(T, &'a [u8]), FileProblem> {
    let mut decoder = Decoder { input, depth: 0, key_path: Vec::new() };
    match T::deserialize(&mut decoder) {
        Ok(value) => Ok((value, decoder.input)),
        Err(error) => Err(decoder.to_file_problem(error)),
    }
}

fn check_no_trailing_bytes(rest: &[u8]) -> Result<(), FileProblem> {
    match rest.len() {
        0 => Ok(()),
        count => Err(FileProblem::Invalid(format!("{count} trailing bytes follow the model"))),
    }
}

/// For `#[serde(deserialize_with)]` on a counter, so that incrementing it cannot overflow.
///
/// # Errors
/// If the counter exceeds 2^53, which no run reaches.
pub fn count<'de, D: de::Deserializer<'de>, T: TryFrom<u64>>(
    deserializer: D,
) -> Result<T, D::Error> {
    let count = u64::deserialize(deserializer)?;
    let converted = T::try_from(count).ok().filter(|_| count <= 1 << 53);
    converted.ok_or_else(|| de::Error::custom(format!("the count {count} exceeds 2^53")))
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct DecodeError(Box<str>);

impl de::Error for DecodeError {
    #[cold]
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string().into())
    }
}

type DecodeResult<T> = Result<T, DecodeError>;

#[cold]
fn to_type_error(expected: &str, header: Header) -> DecodeError {
    let found = match header {
        Header::Positive(_) => "an unsigned integer",
        Header::Negative(_) => "a negative integer",
        Header::Float(_) => "a float",
        Header::Simple(simple::NULL) => "null",
        Header::Simple(simple::FALSE | simple::TRUE) => "a boolean",
        Header::Bytes(Some(_)) => "a byte string",
        Header::Text(Some(_)) => "a string",
        Header::Array(_) => "an array",
        Header::Map(_) => "a map",
        _ => "an unsupported CBOR item",
    };
    de::Error::custom(format!("expected {expected}, found {found}"))
}

#[cold]
fn to_truncation_error() -> DecodeError {
    de::Error::custom("unexpected end of the CBOR data")
}

struct Decoder<'de> {
    /// The bytes that have not been read.
    input: &'de [u8],
    depth: usize,
    /// The struct keys that enclose the current item. An error leaves them in place.
    key_path: Vec<&'de str>,
}

impl<'de> Decoder<'de> {
    fn to_file_problem(&self, error: DecodeError) -> FileProblem {
        FileProblem::Invalid(match self.key_path.join(".") {
            path if path.is_empty() => error.to_string(),
            path => format!("`{path}`: {error}"),
        })
    }

    fn read_header(&mut self) -> DecodeResult<Header> {
        ciborium_ll::Decoder::from(&mut self.input).pull().map_err(|error| match error {
            ciborium_ll::Error::Io(_) => to_truncation_error(),
            ciborium_ll::Error::Syntax(_) => de::Error::custom("invalid CBOR header"),
        })
    }

    fn peek_header(&mut self) -> DecodeResult<Header> {
        let input = self.input;
        let header = self.read_header();
        self.input = input;
        header
    }

    /// Consumes the next header if it equals `expected`.
    fn consume_header(&mut self, expected: Header) -> DecodeResult<bool> {
        Ok(self.peek_header()? == expected && self.read_header().is_ok())
    }

    fn read_payload(&mut self, len: usize) -> DecodeResult<&'de [u8]> {
        self.input.split_off(..len).ok_or_else(to_truncation_error)
    }

    fn read_bool(&mut self) -> DecodeResult<bool> {
        match self.read_header()? {
            Header::Simple(value @ (simple::FALSE | simple::TRUE)) => Ok(value == simple::TRUE),
            header => Err(to_type_error("a boolean", header)),
        }
    }

    fn read_unsigned(&mut self) -> DecodeResult<u64> {
        match self.read_header()? {
            Header::Positive(value) => Ok(value),
            header => Err(to_type_error("an unsigned integer", header)),
        }
    }

    fn read_signed(&mut self) -> DecodeResult<i64> {
        let value = match self.read_header()? {
            Header::Positive(value) => i64::try_from(value),
            Header::Negative(value) => i64::try_from(value).map(|value| !value),
            header => return Err(to_type_error("an integer", header)),
        };
        value.map_err(de::Error::custom)
    }

    fn read_float(&mut self) -> DecodeResult<f64> {
        match self.read_header()? {
            Header::Float(value) => Ok(value),
            header => Err(to_type_error("a float", header)),
        }
    }

    fn read_str(&mut self) -> DecodeResult<&'de str> {
        match self.read_header()? {
            Header::Text(Some(len)) => {
                str::from_utf8(self.read_payload(len)?).map_err(de::Error::custom)
            }
            header => Err(to_type_error("a string", header)),
        }
    }

    fn read_bytes(&mut self) -> DecodeResult<&'de [u8]> {
        match self.read_header()? {
            Header::Bytes(Some(len)) => self.read_payload(len),
            header => Err(to_type_error("a byte string", header)),
        }
    }

    fn open_array(&mut self) -> DecodeResult<Collection<'_, 'de>> {
        match self.read_header()? {
            Header::Array(len) => self.open_collection(len),
            header => Err(to_type_error("an array", header)),
        }
    }

    fn open_map(&mut self) -> DecodeResult<Collection<'_, 'de>> {
        match self.read_header()? {
            Header::Map(len) => self.open_collection(len),
            header => Err(to_type_error("a map", header)),
        }
    }

    /// Opens a unit variant, which is a string, or another variant, which is a map with one entry.
    fn open_enum(&mut self) -> DecodeResult<Variant<'_, 'de>> {
        let has_payload = self.consume_header(Header::Map(Some(1)))?;
        let name = self.read_str()?;
        Ok(Variant { name, has_payload, collection: self.open_collection(Some(0))? })
    }

    fn open_collection(&mut self, len: Option<usize>) -> DecodeResult<Collection<'_, 'de>> {
        // Each item takes at least one byte, so no allocation is out of proportion to the input.
        if len.is_some_and(|len| len > self.input.len()) {
            return Err(to_truncation_error());
        }
        if self.depth == MAX_DEPTH {
            return Err(de::Error::custom(format!("the nesting depth exceeds {MAX_DEPTH}")));
        }
        self.depth += 1;
        Ok(Collection { decoder: self, remaining: len })
    }
}

/// An array or a map whose header has been read.
struct Collection<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    /// The number of unread items or entries; `None` if a break code ends them.
    remaining: Option<usize>,
}

impl Collection<'_, '_> {
    /// Moves to the next item or entry. Returns false if there is none.
    fn advance(&mut self) -> DecodeResult<bool> {
        match &mut self.remaining {
            Some(0) => return Ok(false),
            Some(remaining) => *remaining -= 1,
            None if self.decoder.consume_header(Header::Break)? => {
                self.remaining = Some(0);
                return Ok(false);
            }
            None => {}
        }
        Ok(true)
    }

    fn close(&mut self) -> DecodeResult<()> {
        if self.advance()? {
            return Err(de::Error::custom("an array or a map has more items than expected"));
        }
        self.decoder.depth -= 1;
        Ok(())
    }
}

impl<'de> de::SeqAccess<'de> for Collection<'_, 'de> {
    type Error = DecodeError;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> DecodeResult<Option<S::Value>> {
        if self.advance()? { seed.deserialize(&mut *self.decoder).map(Some) } else { Ok(None) }
    }

    fn size_hint(&self) -> Option<usize> {
        self.remaining
    }
}

impl<'de> de::MapAccess<'de> for Collection<'_, 'de> {
    type Error = DecodeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> DecodeResult<Option<S::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline(never)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> DecodeResult<S::Value> {
        seed.deserialize(&mut *self.decoder)
    }
}

/// A map whose keys must be exactly the `field_names` of a struct.
struct StructFields<'a, 'de> {
    collection: Collection<'a, 'de>,
    field_names: &'static [&'static str],
    missing_names: Vec<&'static str>,
    /// The length of the decoder's key path outside this struct.
    key_path_len: usize,
}

impl<'a, 'de> StructFields<'a, 'de> {
    fn open(
        decoder: &'a mut Decoder<'de>,
        field_names: &'static [&'static str],
    ) -> DecodeResult<Self> {
        let (key_path_len, missing_names) = (decoder.key_path.len(), field_names.to_vec());
        Ok(Self { collection: decoder.open_map()?, field_names, missing_names, key_path_len })
    }

    fn read_key(&mut self) -> DecodeResult<Option<&'de str>> {
        self.collection.decoder.key_path.truncate(self.key_path_len);
        if !self.collection.advance()? {
            let missing_name = self.missing_names.first();
            return missing_name.map_or(Ok(None), |name| Err(de::Error::missing_field(name)));
        }
        let key = self.collection.decoder.read_str()?;
        if !self.field_names.contains(&key) {
            return Err(de::Error::unknown_field(key, self.field_names));
        }
        self.missing_names.retain(|&name| name != key);
        self.collection.decoder.key_path.push(key);
        Ok(Some(key))
    }
}

impl<'de> de::MapAccess<'de> for StructFields<'_, 'de> {
    type Error = DecodeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> DecodeResult<Option<S::Value>> {
        match self.read_key()? {
            Some(key) => seed.deserialize(BorrowedStrDeserializer::new(key)).map(Some),
            None => Ok(None),
        }
    }

    #[inline(never)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> DecodeResult<S::Value> {
        seed.deserialize(&mut *self.collection.decoder)
    }
}

/// An enum variant whose name has been read.
struct Variant<'a, 'de> {
    name: &'de str,
    has_payload: bool,
    collection: Collection<'a, 'de>,
}

impl<'de> Variant<'_, 'de> {
    fn get_decoder(&mut self, expects_payload: bool) -> DecodeResult<&mut Decoder<'de>> {
        if self.has_payload != expects_payload {
            let requirement = if expects_payload { "requires a" } else { "takes no" };
            return Err(de::Error::custom(format!("variant `{}` {requirement} value", self.name)));
        }
        Ok(self.collection.decoder)
    }
}

impl<'de> de::EnumAccess<'de> for &mut Variant<'_, 'de> {
    type Error = DecodeError;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> DecodeResult<(S::Value, Self)> {
        Ok((seed.deserialize(BorrowedStrDeserializer::new(self.name))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Variant<'_, 'de> {
    type Error = DecodeError;

    fn unit_variant(self) -> DecodeResult<()> {
        self.get_decoder(false).map(drop)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> DecodeResult<S::Value> {
        seed.deserialize(self.get_decoder(true)?)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> DecodeResult<V::Value> {
        de::Deserializer::deserialize_seq(self.get_decoder(true)?, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        field_names: &'static [&'static str],
        visitor: V,
    ) -> DecodeResult<V::Value> {
        de::Deserializer::deserialize_struct(self.get_decoder(true)?, "", field_names, visitor)
    }
}

/// Implements each `deserialize_*` method as `visitor.$visit(self.$read()?)`.
macro_rules! deserialize_scalars {
    ($($read:ident, $visit:ident: $($method:ident)+;)+) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> DecodeResult<V::Value> {
            visitor.$visit(self.$read()?)
        }
    )+)+};
}

impl<'de> de::Deserializer<'de> for &mut Decoder<'de> {
    type Error = DecodeError;

    deserialize_scalars! {
        read_bool, visit_bool: deserialize_bool;
        read_unsigned, visit_u64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64;
        read_signed, visit_i64: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64;
        read_float, visit_f64: deserialize_f32 deserialize_f64;
        read_str, visit_borrowed_str:
            deserialize_char deserialize_str deserialize_string deserialize_identifier;
    }

    serde::forward_to_deserialize_any!(i128 u128 bytes byte_buf unit unit_struct ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> DecodeResult<V::Value> {
        match self.peek_header()? {
            Header::Positive(_) => self.deserialize_u64(visitor),
            Header::Negative(_) => self.deserialize_i64(visitor),
            Header::Float(_) => self.deserialize_f64(visitor),
            Header::Simple(simple::FALSE | simple::TRUE) => self.deserialize_bool(visitor),
            Header::Simple(simple::NULL) => self.read_header().and_then(|_| visitor.visit_unit()),
            Header::Text(_) => self.deserialize_str(visitor),
            Header::Bytes(_) => visitor.visit_borrowed_bytes(self.read_bytes()?),
            Header::Array(_) => self.deserialize_seq(visitor),
            Header::Map(_) => self.deserialize_map(visitor),
            header => Err(to_type_error("a value", header)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> DecodeResult<V::Value> {
        match self.consume_header(Header::Simple(simple::NULL))? {
            true => visitor.visit_none(),
            false => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> DecodeResult<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline(never)]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> DecodeResult<V::Value> {
        let mut items = self.open_array()?;
        let value = visitor.visit_seq(&mut items)?;
        items.close().map(|()| value)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> DecodeResult<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: usize,
        visitor: V,
    ) -> DecodeResult<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> DecodeResult<V::Value> {
        let mut entries = self.open_map()?;
        let value = visitor.visit_map(&mut entries)?;
        entries.close().map(|()| value)
    }

    #[inline(never)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        field_names: &'static [&'static str],
        visitor: V,
    ) -> DecodeResult<V::Value> {
        let mut fields = StructFields::open(self, field_names)?;
        let value = visitor.visit_map(&mut fields)?;
        fields.collection.close().map(|()| value)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> DecodeResult<V::Value> {
        let mut variant = self.open_enum()?;
        let value = visitor.visit_enum(&mut variant)?;
        variant.collection.close().map(|()| value)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}
