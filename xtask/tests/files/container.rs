//! An independent reader and writer of the file container, for tests that alter a file.

use ciborium::Value;

const MAGIC: &[u8] = b"\x89uqmodel";

/// The length in bytes of the magic and the version.
pub(crate) const HEADER_LENGTH: usize = 12;

#[derive(Clone)]
pub(crate) struct Container {
    pub(crate) version: u32,
    pub(crate) kind: String,
    pub(crate) model: Value,
}

impl Container {
    pub(crate) fn decode(bytes: &[u8]) -> Self {
        let (version, mut body) = bytes.strip_prefix(MAGIC).unwrap().split_first_chunk().unwrap();
        let kind = ciborium::from_reader(&mut body).unwrap();
        Self {
            version: u32::from_le_bytes(*version),
            kind,
            model: ciborium::from_reader(body).unwrap(),
        }
    }

    /// Decodes `value` if it is an embedded model file: a byte string, or format 1's array of bytes.
    pub(crate) fn decode_embedded(value: &Value) -> Option<Self> {
        let to_byte = |item: &Value| u8::try_from(item.as_integer()?).ok();
        let bytes = match value {
            Value::Array(items) => items.iter().map(to_byte).collect::<Option<_>>()?,
            _ => value.as_bytes()?.clone(),
        };
        bytes.starts_with(MAGIC).then(|| Self::decode(&bytes))
    }

    /// Encodes a copy in which `edit` has changed one value. `indices` has the value's index in each
    /// array or map around it.
    pub(crate) fn encode_with_edit(&self, indices: &[usize], edit: &dyn Fn(&mut Value)) -> Vec<u8> {
        let mut copy = self.clone();
        edit(indices.iter().fold(&mut copy.model, |value, &index| match value {
            Value::Array(items) => &mut items[index],
            Value::Map(entries) => &mut entries[index].1,
            _ => unreachable!("only arrays and maps are indexed"),
        }));
        copy.encode()
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut body = Vec::new();
        ciborium::into_writer(&self.model, &mut body).unwrap();
        self.encode_with_body(&body)
    }

    /// Encodes a file with a correct checksum and `body` in place of the model.
    pub(crate) fn encode_with_body(&self, body: &[u8]) -> Vec<u8> {
        let mut bytes = [MAGIC, &self.version.to_le_bytes()].concat();
        ciborium::into_writer(&self.kind, &mut bytes).unwrap();
        bytes.extend(body);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }
}

/// Receives a value, its key path such as `model.members[].weights`, and its index in each array or
/// map around it.
pub(crate) type Visitor<'a> = &'a mut dyn FnMut(&Value, &str, &[usize]);

/// Visits `root` and its descendants, parents first. An embedded model file is visited as one value.
pub(crate) fn visit_values(root: &Value, root_path: &str, visitor: Visitor<'_>) {
    visit_subtree(root, root_path, &mut Vec::new(), visitor);
}

fn visit_subtree(value: &Value, path: &str, indices: &mut Vec<usize>, visitor: Visitor<'_>) {
    visitor(value, path, indices);
    let mut visit_child = |index, child, path: &str| {
        indices.push(index);
        visit_subtree(child, path, indices, visitor);
        indices.pop();
    };
    match value {
        Value::Array(items) if Container::decode_embedded(value).is_none() => {
            let path = format!("{path}[]");
            items.iter().enumerate().for_each(|(index, item)| visit_child(index, item, &path));
        }
        Value::Map(entries) => {
            for (index, (key, item)) in entries.iter().enumerate() {
                visit_child(index, item, &format!("{path}.{}", key.as_text().unwrap()));
            }
        }
        _ => {}
    }
}
