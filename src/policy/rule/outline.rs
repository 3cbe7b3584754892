//! The shape of the judged document, for an editor to complete names from.

use serde_json::{Map, Value, json};

use super::shape::{PLAN, Shape};

/// Each node has a `type`, and may have `fields`, an `element` or its possible `values`.
pub fn plan_outline() -> Value {
    outline(&PLAN)
}

fn outline(shape: &Shape) -> Value {
    match shape {
        Shape::Any => json!({"type": "_"}),
        Shape::Scalar(kind) => json!({"type": kind.to_string()}),
        Shape::Names(names) => json!({"type": "string", "values": names}),
        Shape::List(element) => json!({"type": "list", "element": outline(element)}),
        Shape::Map(element) => json!({"type": "map", "element": outline(element)}),
        Shape::Struct(members) => {
            let members = members.iter();
            let fields = members.map(|(name, member)| (name.to_string(), outline(&member.shape)));
            json!({"type": "struct", "fields": Map::from_iter(fields)})
        }
    }
}
