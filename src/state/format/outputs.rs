//! Encodes the outputs: whole in the lowest layer, and as deltas in the layers above.

use serde::de::IgnoredAny;

use super::delta::{diff, patch};
use super::{Layer, ObjectCodec, ObjectFault, ObjectKind};
use crate::model::Value;
use crate::state::{Digest, Output, Outputs, Result};

const KIND: ObjectKind = ObjectKind::Outputs;

/// Encodes `new` as a layer on top of `below`. Once decoded, each layer holds the complete outputs.
pub fn encode_outputs(
    codec: &ObjectCodec,
    new: &Outputs,
    below: &[Layer<Outputs>],
) -> Result<Vec<u8>> {
    match below.last() {
        None => codec.encode(KIND, &(), new),
        Some(old) => codec.encode(KIND, &(), &diff(&to_tree(&old.content), &to_tree(new))),
    }
}

/// The complete outputs as of this layer. They are empty for a run without a key.
pub fn decode_outputs(
    codec: &ObjectCodec,
    id: Digest,
    bytes: &[u8],
    below: &[Layer<Outputs>],
) -> Result<Outputs> {
    let Some(old) = below.last() else {
        let (IgnoredAny, whole) = codec.decode(KIND, id, bytes)?;
        return Ok(whole.unwrap_or_default());
    };
    let (IgnoredAny, edits) = codec.decode(KIND, id, bytes)?;
    let new = patch(to_tree(&old.content), edits.unwrap_or_default());
    (new.as_ref().and_then(from_tree)).ok_or_else(|| KIND.damaged(id, ObjectFault::BadDelta))
}

fn to_tree(outputs: &Outputs) -> Value {
    Value::map(outputs.iter().map(|(name, output)| {
        let (value, sensitive) = (output.value.clone(), Value::Bool(output.sensitive));
        let fields = [("value", value), ("sensitive", sensitive)];
        let ty = (output.declared_type.as_deref()).map(|ty| ("declared_type", ty.into()));
        (name.as_str(), Value::map(fields.into_iter().chain(ty)))
    }))
}

fn from_tree(tree: &Value) -> Option<Outputs> {
    let outputs = tree.as_map()?.iter().map(|(name, fields)| {
        let &Value::Bool(sensitive) = fields.get("sensitive")? else {
            return None;
        };
        let output = Output {
            value: fields.get("value")?.clone(),
            sensitive,
            declared_type: (fields.get("declared_type").and_then(Value::as_str)).map(Into::into),
        };
        Some((name.to_string(), output))
    });
    outputs.collect()
}
