//! Which of an object's recorded attributes its configuration should set.
//!
//! A state does not say. An attribute that is optional and computed may have
//! been set, and leaving it out would bring back a default; or it may have been
//! derived, and setting it would clash with its twin. So all of them are set,
//! and those that the provider's validation objects to are taken out again.

use std::cmp::Reverse;

use crate::model::{AttrPath, Attribute, Block, Mode, NestedBlock, Number, Step, Type, Value};
use crate::providers::{self, Marked, Provider};

/// Declared optional by every resource of the older SDK, or by all of AWS, and never meant to be set.
const NEVER_SET: [&str; 2] = ["id", "tags_all"];
/// What a data source is looked up by, if it has no argument that is only an input.
const LOOKUP_KEYS: [&str; 3] = ["id", "arn", "name"];

pub struct Arguments {
    pub value: Value,
    /// What the user should look at.
    pub notes: Vec<String>,
}

enum Member<'a> {
    Attribute(&'a Attribute),
    Block(&'a NestedBlock),
}

/// Why a recorded member may never have been written, from most likely to least.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    Zero,
    Computed,
    /// A schema does not say which blocks are computed.
    Block,
    Input,
}

pub async fn choose(
    provider: &Provider,
    mode: Mode,
    type_name: &str,
    block: &Block,
    recorded: &Marked,
) -> Result<Arguments, providers::Error> {
    let mut config = Marked {
        value: candidates(mode, block, &recorded.value),
        sensitive: recorded.sensitive.clone(),
    };
    let mut notes = Vec::new();
    loop {
        let complaints = match provider.validate(mode, type_name, &config).await {
            Ok(_) => Vec::new(),
            Err(providers::Error::Rejected(complaints)) => complaints,
            Err(error) => return Err(error),
        };
        let blamed = complaints
            .iter()
            .filter_map(|complaint| member_at(block, &complaint.path));
        let removable = blamed.filter_map(|(path, member)| {
            let doubt = match (member, config.value.at(&path)?) {
                (Member::Block(nested), _) if nested.min_items == 0 => Doubt::Block,
                (Member::Block(_), _) => return None,
                (Member::Attribute(attribute), _) if attribute.required => return None,
                (Member::Attribute(_), value) if is_zero(value) => Doubt::Zero,
                (Member::Attribute(attribute), _) if attribute.computed => Doubt::Computed,
                (Member::Attribute(_), _) => Doubt::Input,
            };
            Some((doubt, Reverse(path)))
        });
        // One at a time: of two that clash, the first by name stays, so `name` and not `name_prefix`.
        let Some((doubt, Reverse(path))) = removable.min() else {
            notes.extend(complaints.iter().map(ToString::to_string));
            let value = config.value;
            return Ok(Arguments { value, notes });
        };
        if doubt >= Doubt::Block {
            notes.push(format!(
                "{path} is left out, because the provider rejects it as recorded"
            ));
        }
        remove(&mut config.value, path);
    }
}

fn candidates(mode: Mode, block: &Block, recorded: &Value) -> Value {
    let value = settable(mode, block, recorded);
    let set = value.as_map().into_iter().flatten();
    let mut set: Vec<_> = set.map(|(name, value)| (&**name, value.clone())).collect();
    set.retain(|(name, _)| {
        !(NEVER_SET.contains(name) && block.attributes.get(*name).is_some_and(|a| a.computed))
    });
    if mode == Mode::Data && set.is_empty() {
        let mut keys = LOOKUP_KEYS.into_iter();
        set.extend(keys.find_map(|key| {
            block
                .attributes
                .get(key)
                .filter(|attribute| attribute.optional)?;
            Some((
                key,
                recorded.get(key).filter(|value| !value.is_null())?.clone(),
            ))
        }));
    }
    Value::map(set)
}

fn settable(mode: Mode, block: &Block, recorded: &Value) -> Value {
    let fields = recorded.as_map().into_iter().flatten();
    Value::map(fields.filter_map(|(name, value)| {
        let is_set = match block.attributes.get(name) {
            _ if value.is_null() => false,
            Some(attribute) if attribute.computed => {
                attribute.optional
                    && mode == Mode::Managed
                    && !attribute.deprecated
                    && !is_empty(value)
            }
            Some(_) => true,
            None => block
                .blocks
                .get(name)
                .is_some_and(|nested| nested.is_single() || !is_empty(value)),
        };
        let value = || match block.nested(name) {
            Some(nested) => settable_within(mode, nested, value),
            None if block
                .attributes
                .get(name)
                .is_some_and(|a| a.ty() == Type::Dynamic) =>
            {
                value.clone()
            }
            None => without_nulls(value),
        };
        is_set.then(|| (name.clone(), value()))
    }))
}

fn settable_within(mode: Mode, nested: &NestedBlock, recorded: &Value) -> Value {
    if nested.is_single() {
        settable(mode, &nested.block, recorded)
    } else {
        recorded.map_children(|_, element| settable(mode, &nested.block, element))
    }
}

/// In CUE an object's unset field is absent, not null.
fn without_nulls(value: &Value) -> Value {
    match value.as_map() {
        Some(fields) => {
            let set = fields.iter().filter(|(_, field)| !field.is_null());
            Value::map(set.map(|(name, field)| (name.clone(), without_nulls(field))))
        }
        None => value.map_children(|_, element| without_nulls(element)),
    }
}

/// The innermost member on the way to `path`.
fn member_at<'a>(mut block: &'a Block, path: &AttrPath) -> Option<(AttrPath, Member<'a>)> {
    let mut found = None;
    let mut depth = 0;
    while let Some(Step::Key(name)) = path.0.get(depth) {
        depth += 1;
        let attribute = block.attributes.get(name).map(Member::Attribute);
        if let Some(member) = attribute.or(block.blocks.get(name).map(Member::Block)) {
            found = Some((AttrPath(path.0[..depth].to_vec()), member));
        }
        let Some(nested) = block.nested(name) else {
            break;
        };
        depth += usize::from(!nested.is_single());
        block = &nested.block;
    }
    found
}

fn remove(value: &mut Value, mut path: AttrPath) {
    if let Some(Step::Key(name)) = path.0.pop()
        && let Some(Value::Map(fields)) = value.at_mut(&path)
    {
        std::sync::Arc::make_mut(fields).remove(&name);
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::List(_) | Value::Map(_) => value.children().next().is_none(),
        _ => false,
    }
}

/// The older SDK records these for attributes that were never set.
fn is_zero(value: &Value) -> bool {
    is_empty(value) || matches!(value, Value::Bool(false) | Value::Number(Number::Int(0)))
}
