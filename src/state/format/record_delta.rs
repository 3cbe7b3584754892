//! Stores a large record as a delta against a record in a lower pack.
//!
//! A record is usually rewritten for a small reason: it was refreshed, moved or marked, or one
//! attribute changed. Facts and values have separate deltas, since only the values are secret.

use serde::{Deserialize, Serialize};

use super::delta::{Edit, diff, patch};
use super::{Layer, Pack, json_size};
use crate::model::{Address, AttrPath, Value};
use crate::state::{Facts, Record, Values};

/// A part of fewer bytes is stored whole.
const MIN_DELTA_PART_BYTES: usize = 2048;
/// A more deeply nested part is stored whole: edits add levels, and JSON parsers limit depth.
const MAX_DELTA_PART_DEPTH: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct Delta {
    /// The address of the record that the edits apply to.
    pub base: Address,
    edits: Vec<Edit>,
}

/// The facts or the values of a record. Deltas are computed on its JSON form, the tree.
pub trait RecordPart: Serialize + Sized {
    fn of(record: &Record) -> &Self;
    fn to_tree(&self) -> Option<Value>;
    fn from_tree(tree: Value) -> Option<Self>;
}

impl Delta {
    /// The smallest delta from any of `bases`. `None` unless it is at most half the part's size.
    pub fn smallest<P: RecordPart>(part: &P, bases: &[&Record]) -> Option<Delta> {
        if bases.is_empty() {
            return None;
        }
        let whole = Some(json_size(part)).filter(|&size| size >= MIN_DELTA_PART_BYTES)?;
        let new = part
            .to_tree()
            .filter(|it| !it.is_deeper(MAX_DELTA_PART_DEPTH))?;
        let deltas = bases.iter().filter_map(|base| {
            let edits = diff(&P::of(base).to_tree()?, &new);
            let base = base.address.clone();
            Some((json_size(&edits), Delta { base, edits }))
        });
        let (size, delta) = deltas.min_by_key(|(size, _)| *size)?;
        (size <= whole / 2).then_some(delta)
    }

    /// Rebuilds the part. `None` if `below` lacks the base, or the edits do not fit it.
    pub fn apply<P: RecordPart>(self, below: &[Layer<Pack>]) -> Option<P> {
        let base = Pack::find_base(below, &self.base)?.record.as_ref()?;
        P::from_tree(patch(P::of(base).to_tree()?, self.edits)?)
    }
}

impl RecordPart for Facts {
    fn of(record: &Record) -> &Facts {
        &record.resource.facts
    }

    fn to_tree(&self) -> Option<Value> {
        convert(self)
    }

    fn from_tree(tree: Value) -> Option<Facts> {
        convert(&tree)
    }
}

/// The attributes are a tree already, and are shared with it rather than copied.
impl RecordPart for Values {
    fn of(record: &Record) -> &Values {
        &record.resource.values
    }

    fn to_tree(&self) -> Option<Value> {
        let mut rest = self.clone();
        let attributes = std::mem::take(&mut rest.attributes);
        let mut tree = convert(&rest)?;
        *attributes_in(&mut tree)? = attributes;
        Some(tree)
    }

    fn from_tree(mut tree: Value) -> Option<Values> {
        let attributes = std::mem::take(attributes_in(&mut tree)?);
        let rest = convert(&tree)?;
        Some(Values { attributes, ..rest })
    }
}

fn attributes_in(tree: &mut Value) -> Option<&mut Value> {
    tree.at_mut(&AttrPath::default().child("attributes"))
}

/// Converts between two types by a round trip through JSON.
fn convert<T: serde::de::DeserializeOwned>(value: &impl Serialize) -> Option<T> {
    serde_json::from_slice(&serde_json::to_vec(value).ok()?).ok()
}
