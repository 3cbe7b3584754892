//! A short way to write schemas.

use prost::Message;
use serde_json::{Value, json};

use crate::messages::{Attribute, AttributeRest6, Block, NestedAttributes, NestedBlock, Schema};

pub const SINGLE: i32 = 1;
pub const LIST: i32 = 2;
pub const SET: i32 = 3;

pub enum Member {
    Attribute(Attribute, AttributeRest6),
    Block(NestedBlock),
}

/// `flags` are words such as "optional sensitive".
pub fn attribute(name: &str, ty: Value, flags: &str) -> Member {
    let common = Attribute {
        name: name.into(),
        type_json: ty.to_string().into_bytes(),
        required: flags.contains("required"),
        optional: flags.contains("optional"),
        computed: flags.contains("computed"),
        sensitive: flags.contains("sensitive"),
        ..Attribute::default()
    };
    Member::Attribute(
        common,
        AttributeRest6 {
            nested: None,
            write_only: flags.contains("write_only"),
        },
    )
}

pub fn string(name: &str, flags: &str) -> Member {
    attribute(name, json!("string"), flags)
}

pub fn number(name: &str, flags: &str) -> Member {
    attribute(name, json!("number"), flags)
}

pub fn flag(name: &str) -> Member {
    attribute(name, json!("bool"), "optional")
}

pub fn strings(name: &str, flags: &str) -> Member {
    attribute(name, json!(["list", "string"]), flags)
}

pub fn nested_attribute(name: &str, nesting: i32, flags: &str, members: Vec<Member>) -> Member {
    let mut member = attribute(name, Value::Null, flags);
    if let Member::Attribute(common, rest) = &mut member {
        common.type_json.clear();
        rest.nested = Some(NestedAttributes {
            attributes: block(members).attributes,
            nesting,
        });
    }
    member
}

/// A `max_items` of zero is no limit.
pub fn blocks(
    name: &str,
    nesting: i32,
    (min_items, max_items): (i64, i64),
    members: Vec<Member>,
) -> Member {
    let block = Some(block(members));
    Member::Block(NestedBlock {
        name: name.into(),
        block,
        nesting,
        min_items,
        max_items,
    })
}

pub fn schema(version: i64, members: Vec<Member>) -> Schema {
    Schema {
        version,
        block: Some(block(members)),
    }
}

fn block(members: Vec<Member>) -> Block {
    let mut block = Block::default();
    for member in members {
        match member {
            Member::Attribute(common, rest) => {
                block.attributes.push(
                    [common.encode_to_vec(), rest.encode_to_vec()]
                        .concat()
                        .into(),
                );
            }
            Member::Block(nested) => block.blocks.push(nested),
        }
    }
    block
}
