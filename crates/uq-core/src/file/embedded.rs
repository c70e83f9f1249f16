//! The serde form of a model file, and of a fitted model: one byte string.
//!
//! A model that is embedded in another value is therefore versioned and validated by itself.

use std::fmt;

use ciborium::Value;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::container::{Container, encode_cbor};
use super::model_file::ModelFile;
use super::persist::Persist;
use super::value::ValueExt;
use crate::error::Result;

/// What a deserialiser supplied in the position of a model or a [`ModelFile`].
enum EmbeddedValue {
    FileBytes(Vec<u8>),
    /// The map of fields that format 1's derived `Serialize` wrote.
    Format1Map(Value),
}

impl<'de> Deserialize<'de> for EmbeddedValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // A binary format may not be self-describing, so it needs the type hint. The deserialiser
        // of model files treats the hint as `deserialize_any`.
        match deserializer.is_human_readable() {
            true => deserializer.deserialize_any(EmbeddedValueVisitor),
            false => deserializer.deserialize_byte_buf(EmbeddedValueVisitor),
        }
    }
}

struct EmbeddedValueVisitor;

impl<'de> Visitor<'de> for EmbeddedValueVisitor {
    type Value = EmbeddedValue;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the bytes of a model file")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<EmbeddedValue, E> {
        Ok(EmbeddedValue::FileBytes(bytes.to_vec()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<EmbeddedValue, A::Error> {
        let bytes = std::iter::from_fn(|| items.next_element::<u8>().transpose());
        bytes.collect::<Result<_, _>>().map(EmbeddedValue::FileBytes)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<EmbeddedValue, A::Error> {
        Value::deserialize(MapAccessDeserializer::new(entries)).map(EmbeddedValue::Format1Map)
    }
}

impl Serialize for ModelFile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.as_bytes())
    }
}

impl<'de> Deserialize<'de> for ModelFile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = match EmbeddedValue::deserialize(deserializer)? {
            EmbeddedValue::FileBytes(bytes) => Some(bytes),
            EmbeddedValue::Format1Map(map) => extract_format_1_bytes(&map),
        };
        bytes.map(Self::from_bytes).ok_or_else(to_unexpected_map_error)
    }
}

fn to_unexpected_map_error<E: de::Error>() -> E {
    E::invalid_type(de::Unexpected::Map, &EmbeddedValueVisitor)
}

fn extract_format_1_bytes(file: &Value) -> Option<Vec<u8>> {
    file.as_map().filter(|entries| entries.len() == 1)?;
    let items = file.get_path("bytes")?.as_array()?;
    items.iter().map(|item| u8::try_from(item.as_integer()?).ok()).collect()
}

/// Migrates a [`ModelFile`] from format 1's `{"bytes": [integers]}` to a byte string. The file
/// inside keeps its own version, and is migrated when it is decoded.
pub fn migrate_model_file(file: &mut Value) {
    if let Some(bytes) = extract_format_1_bytes(file) {
        *file = Value::Bytes(bytes);
    }
}

/// Serialises `model` as the bytes of its file.
///
/// # Errors
/// Those of [`Persist::to_bytes`] and of `serializer`.
pub fn serialize_model<S: Serializer>(
    model: &impl Persist,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(&model.to_bytes().map_err(ser::Error::custom)?)
}

/// Deserialises a model from the bytes of its file. With a `format_1_kind`, a bare map is accepted
/// too, as the body of a format-1 file of that kind.
///
/// # Errors
/// Those of `deserializer` and of [`Persist::from_file`].
pub fn deserialize_model<'de, T: Persist, D: Deserializer<'de>>(
    deserializer: D,
    format_1_kind: Option<&str>,
) -> Result<T, D::Error> {
    let bytes = match (EmbeddedValue::deserialize(deserializer)?, format_1_kind) {
        (EmbeddedValue::FileBytes(bytes), _) => Ok(bytes),
        (EmbeddedValue::Format1Map(body), Some(kind)) => wrap_format_1_body(kind, &body),
        (EmbeddedValue::Format1Map(_), None) => return Err(to_unexpected_map_error()),
    };
    bytes.and_then(|bytes| T::from_file(&ModelFile::from_bytes(bytes))).map_err(de::Error::custom)
}

/// The bytes of a format-1 file of this `kind` with this `body`.
///
/// # Errors
/// If `body` cannot be encoded.
pub fn wrap_format_1_body(kind: &str, body: &Value) -> Result<Vec<u8>> {
    Container { version: 1, kind: kind.into(), body: &encode_cbor(body)? }.to_bytes()
}

/// Implements `Serialize` and `Deserialize` for a [`Persist`] type as the bytes of its file. Pass
/// `format_1_kind` for a type that derived them in format 1.
#[doc(hidden)]
#[macro_export]
macro_rules! impl_serde_as_file {
    ($model:ty $(, format_1_kind = $kind:expr)?) => {
        /// Serialises the bytes of its model file, as one byte string.
        impl ::serde::Serialize for $model {
            fn serialize<S: ::serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $crate::file::serialize_model(self, serializer)
            }
        }

        /// Deserialises the bytes of its model file, and validates them as `from_file` does.
        impl<'de> ::serde::Deserialize<'de> for $model {
            fn deserialize<D: ::serde::Deserializer<'de>>(
                deserializer: D,
            ) -> Result<Self, D::Error> {
                $crate::file::deserialize_model(deserializer, None$(.or(Some($kind)))?)
            }
        }
    };
}
