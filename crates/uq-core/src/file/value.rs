//! Operations on a decoded CBOR body, for migrations.

use ciborium::Value;
use serde::Serialize;

use super::container::encode_cbor;
use super::decoder::decode;

/// The CBOR value of `saved`, for a migration that builds a part from a Rust value. It uses the
/// serialiser of model files. `None` if serialisation fails.
pub fn to_value(saved: &impl Serialize) -> Option<Value> {
    decode_value(&encode_cbor(saved).ok()?)
}

fn decode_value(cbor: &[u8]) -> Option<Value> {
    decode(cbor).ok()
}

/// Path-based edits of a CBOR value. None of them panics or fails: a path that matches nothing is a
/// no-op, and the strict deserialiser then rejects whatever is malformed.
///
/// A path is a list of segments separated by dots. The empty path is the value itself.
///
/// | Segment | Matches |
/// |---|---|
/// | `name` | a struct's field, or the payload of the enum variant with that name |
/// | `*` | every item of an array, or every value of a map |
/// | `0`, `1`, … | one item of an array or a tuple |
///
/// `Some(x)` and newtype structs are encoded as their contents, so they take no segment.
///
/// ```
/// use ciborium::cbor;
/// use uq_core::file::ValueExt;
///
/// let mut body = cbor!({"members" => [{"sd" => 1, "cache" => 2}, null], "rule" => "Plain"})?;
/// body.for_each_at("members.*", |member| {
///     member.rename_keys(&[("sd", "noise_sd")]);
///     member.remove_keys(&["cache"]);
/// });
/// body.for_each_at("rule", |rule| rule.rename_variants(&[("Plain", "Sgd")]));
/// body.move_key("rule", "settings.rule");
/// let expected = cbor!({"members" => [{"noise_sd" => 1}, null], "settings" => {"rule" => "Sgd"}})?;
/// assert_eq!(body, expected);
/// # Ok::<(), ciborium::value::Error>(())
/// ```
pub trait ValueExt {
    /// Calls `migrate` on every value at `path` that is not null.
    fn for_each_at(&mut self, path: &str, migrate: impl FnMut(&mut Value));

    /// The value at `path`, which has no `*`.
    fn get_path(&self, path: &str) -> Option<&Value>;

    /// Removes and returns the map entry at `path`, which has no `*`.
    fn take_key(&mut self, path: &str) -> Option<Value>;

    /// Sets the map entry at `path`, which has no `*`, and creates any missing map above it.
    fn insert_key(&mut self, path: &str, value: impl Into<Value>);

    /// Moves the map entry at `source_path`, if there is one, to `destination_path`.
    fn move_key(&mut self, source_path: &str, destination_path: &str);

    /// Renames this map's keys by `(old, new)` pairs. All apply at once, so names can be swapped.
    fn rename_keys(&mut self, renames: &[(&str, &str)]);

    /// Renames this enum's variant, with or without a payload, by `(old, new)` pairs.
    fn rename_variants(&mut self, renames: &[(&str, &str)]);

    /// Removes the map entries at `paths`, which have no `*`.
    fn remove_keys(&mut self, paths: &[&str]);
}

impl ValueExt for Value {
    fn for_each_at(&mut self, path: &str, mut migrate: impl FnMut(&mut Value)) {
        visit_path(self, path, &mut migrate);
    }

    fn get_path(&self, path: &str) -> Option<&Value> {
        path.split_terminator('.').try_fold(self, |value, segment| match value {
            Value::Map(entries) => Some(&entries[find_key(entries, segment)?].1),
            Value::Array(items) => items.get(segment.parse::<usize>().ok()?),
            _ => None,
        })
    }

    fn take_key(&mut self, path: &str) -> Option<Value> {
        let (parent_path, key) = path.rsplit_once('.').unwrap_or(("", path));
        let parent = parent_path.split_terminator('.').try_fold(self, get_child_mut)?;
        let entries = parent.as_map_mut()?;
        Some(entries.remove(find_key(entries, key)?).1)
    }

    fn insert_key(&mut self, path: &str, value: impl Into<Value>) {
        if let Some(entry) = path.split('.').try_fold(self, get_or_create_child) {
            *entry = value.into();
        }
    }

    fn move_key(&mut self, source_path: &str, destination_path: &str) {
        if let Some(value) = self.take_key(source_path) {
            self.insert_key(destination_path, value);
        }
    }

    fn rename_keys(&mut self, renames: &[(&str, &str)]) {
        self.as_map_mut().into_iter().flatten().for_each(|(key, _)| rename_text(key, renames));
    }

    fn rename_variants(&mut self, renames: &[(&str, &str)]) {
        rename_text(self, renames);
        self.rename_keys(renames);
    }

    fn remove_keys(&mut self, paths: &[&str]) {
        for path in paths {
            self.take_key(path);
        }
    }
}

fn visit_path(value: &mut Value, path: &str, visit: &mut dyn FnMut(&mut Value)) {
    let (segment, rest) = path.split_once('.').unwrap_or((path, ""));
    match (segment, value) {
        (_, Value::Null) => {}
        ("", value) => visit(value),
        ("*", Value::Array(items)) => {
            items.iter_mut().for_each(|item| visit_path(item, rest, visit));
        }
        ("*", Value::Map(entries)) => {
            entries.iter_mut().for_each(|(_, item)| visit_path(item, rest, visit));
        }
        (_, value) => {
            if let Some(child) = get_child_mut(value, segment) {
                visit_path(child, rest, visit);
            }
        }
    }
}

fn find_key(entries: &[(Value, Value)], key: &str) -> Option<usize> {
    entries.iter().position(|(candidate, _)| candidate.as_text() == Some(key))
}

fn get_child_mut<'a>(value: &'a mut Value, segment: &str) -> Option<&'a mut Value> {
    match value {
        Value::Map(entries) => find_key(entries, segment).map(|index| &mut entries[index].1),
        Value::Array(items) => items.get_mut(segment.parse::<usize>().ok()?),
        _ => None,
    }
}

fn get_or_create_child<'a>(value: &'a mut Value, segment: &str) -> Option<&'a mut Value> {
    if let Value::Map(entries) = value
        && find_key(entries, segment).is_none()
    {
        entries.push((segment.into(), Value::Map(Vec::new())));
    }
    get_child_mut(value, segment)
}

fn rename_text(value: &mut Value, renames: &[(&str, &str)]) {
    if let Some(&(_, new_name)) = renames.iter().find(|(old, _)| value.as_text() == Some(old)) {
        *value = new_name.into();
    }
}
