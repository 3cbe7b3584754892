//! A large record as edits to one in a lower pack.
//!
//! It is mostly rewritten for a small reason: it was read again, moved or marked, or one attribute
//! changed. Its facts and its values are edited apart, since only the values are secret.

use serde::{Deserialize, Serialize};

use super::delta::{Edit, diff, patch};
use super::{Layer, Pack, json_size};
use crate::model::{Address, AttrPath, Value};
use crate::state::{Facts, Record, Values};

/// A part of fewer bytes is stored whole.
const SMALLEST_EDITED: usize = 2048;
/// So is a deeper one: edits add levels, and a parser of JSON follows only so many.
const DEEPEST_EDITED: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct Delta {
    /// Of the record that is edited.
    pub base: Address,
    edits: Vec<Edit>,
}

/// The facts or the values of a record. Its tree is its JSON.
pub trait Part: Serialize + Sized {
    fn of(record: &Record) -> &Self;
    fn to_tree(&self) -> Option<Value>;
    fn from_tree(tree: Value) -> Option<Self>;
}

impl Delta {
    /// From the best of `bases`. `None` unless it halves what there is to write.
    pub fn smallest<P: Part>(part: &P, bases: &[&Record]) -> Option<Delta> {
        if bases.is_empty() {
            return None;
        }
        let whole = Some(json_size(part)).filter(|&size| size >= SMALLEST_EDITED)?;
        let new = part.to_tree().filter(|it| !it.is_deeper(DEEPEST_EDITED))?;
        let deltas = bases.iter().filter_map(|base| {
            let edits = diff(&P::of(base).to_tree()?, &new);
            let base = base.address.clone();
            Some((json_size(&edits), Delta { base, edits }))
        });
        let (size, delta) = deltas.min_by_key(|(size, _)| *size)?;
        (size <= whole / 2).then_some(delta)
    }

    /// `None` if it does not fit the packs.
    pub fn apply<P: Part>(self, below: &[Layer<Pack>]) -> Option<P> {
        let base = Pack::find_base(below, &self.base)?.record.as_ref()?;
        P::from_tree(patch(P::of(base).to_tree()?, self.edits)?)
    }
}

impl Part for Facts {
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
impl Part for Values {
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

/// By way of JSON.
fn convert<T: serde::de::DeserializeOwned>(value: &impl Serialize) -> Option<T> {
    serde_json::from_slice(&serde_json::to_vec(value).ok()?).ok()
}
