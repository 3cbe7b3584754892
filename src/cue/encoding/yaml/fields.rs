//! The fields of a mapping while it is read: repeated keys, and merges with `<<`.

use std::collections::HashMap;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::Data;
use crate::encoding::{MAX_SCANNED_KEYS, ReadError, check_duplicate_key};

#[derive(Default)]
pub struct Fields {
    fields: SmallVec<[Field; 8]>,
    /// The position of each name, once there are more than a few.
    positions: Option<HashMap<Arc<str>, usize>>,
}

struct Field {
    name: Arc<str>,
    value: Data,
    is_merged: bool,
}

impl Fields {
    pub fn insert(&mut self, key: Data, value: Data) -> Result<(), ReadError> {
        let name = match key {
            Data::String(name) => name,
            Data::Null => "null".into(),
            Data::Bool(value) => value.to_string().into(),
            Data::Number(number) => number.to_string().into(),
            other => {
                let why = format!("a key cannot be a {}", other.kind());
                return Err(ReadError::invalid(why));
            }
        };
        let position = self.position(&name);
        if let Some(earlier) = position.map(|at| &self.fields[at])
            && !earlier.is_merged
        {
            return check_duplicate_key(&name, &earlier.value, &value);
        }
        self.set(position, name, value, false);
        Ok(())
    }

    /// As in cue and Kubernetes, a merge overrides the keys above it and yields to those below it.
    /// Of several mappings, the first wins.
    pub fn merge(&mut self, value: &Data) -> Result<(), ReadError> {
        let mappings = value.as_list().unwrap_or(std::slice::from_ref(value));
        for mapping in mappings.iter().rev() {
            let merged = mapping.as_struct();
            let merged =
                merged.ok_or_else(|| ReadError::invalid("<< takes a mapping or a list of them"))?;
            for (name, value) in merged.iter().cloned() {
                self.set(self.position(&name), name, value, true);
            }
        }
        Ok(())
    }

    pub fn into_data(self) -> Data {
        // The length of this iterator is known, so the struct is allocated once.
        let fields = self
            .fields
            .iter()
            .map(|it| (it.name.clone(), it.value.clone()));
        Data::Struct(fields.collect())
    }

    fn position(&self, name: &str) -> Option<usize> {
        match &self.positions {
            Some(positions) => positions.get(name).copied(),
            None => self.fields.iter().position(|field| &*field.name == name),
        }
    }

    fn set(&mut self, position: Option<usize>, name: Arc<str>, value: Data, is_merged: bool) {
        let field = Field {
            name,
            value,
            is_merged,
        };
        if let Some(at) = position {
            return self.fields[at] = field;
        }
        self.fields.push(field);
        if self.fields.len() > MAX_SCANNED_KEYS {
            let positions = self.positions.get_or_insert_default();
            let added = self.fields.iter().zip(0..).skip(positions.len());
            positions.extend(added.map(|(field, at)| (field.name.clone(), at)));
        }
    }
}
