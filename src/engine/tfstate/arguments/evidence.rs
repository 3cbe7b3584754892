//! Heuristics that tell from a state whether an optional, computed value was set by the
//! configuration.

use std::sync::Arc;

use super::parts::is_zero;
use crate::model::Value;

/// The attributes by which one object usually names another.
pub const IDENTIFIERS: [&str; 3] = ["id", "arn", "self_link"];
/// Attributes that are never taken for references, since they may equal the id of a dependency by
/// coincidence.
const NEVER_REFERENCES: [&str; 2] = ["name", "region"];
/// How many string attributes a dependent must share with a block for the block to count as its
/// mirror.
const MIN_SHARED_ATTRIBUTES: usize = 2;
/// The prefix that Terraform's plugin SDK v2 gives a generated name, if neither a name nor a prefix
/// is configured.
const DEFAULT_PREFIX: &str = "terraform-";

/// The recorded attributes of an object's direct dependencies and dependents.
#[derive(Default)]
pub struct Neighbours<'a> {
    pub dependencies: Vec<&'a Value>,
    /// Only resources are included, and no data sources.
    pub dependents: Vec<&'a Value>,
}

impl Neighbours<'_> {
    /// Whether these blocks only mirror what another resource manages, as an instance shows an
    /// attached volume.
    pub fn is_mirror(&self, blocks: &Value) -> bool {
        let agrees = |block: &Value, other: &Value| {
            let texts = block.children().filter(|(_, it)| text(it).is_some());
            texts
                .filter(|(name, it)| other.step(name) == Some(it))
                .count()
                >= MIN_SHARED_ATTRIBUTES
        };
        (blocks.children()).any(|(_, block)| self.dependents.iter().any(|it| agrees(block, it)))
    }

    /// Whether the attribute `name` of `recorded` refers to dependencies, as an instance's subnet
    /// id does.
    ///
    /// There are two exceptions. A dependent that holds the same id under another name may have put
    /// it here, as an attachment does. And the id may follow from something that `config` already
    /// refers to, as a network's id follows from the subnet.
    pub fn is_link(&self, name: &str, recorded: &Value, config: &Value) -> bool {
        let is_reference = |id: &Value| {
            let mut held = self
                .dependents
                .iter()
                .filter_map(|it| it.as_map())
                .flatten();
            let mut named = config.children().flat_map(|(_, value)| self.with_id(value));
            self.with_id(id).count() == 1
                && !held.any(|(key, value)| value == id && &**key != name)
                && !named.any(|other| other.children().any(|(_, value)| value == id))
        };
        match recorded
            .get(name)
            .filter(|_| !NEVER_REFERENCES.contains(&name))
        {
            Some(Value::List(ids)) => !ids.is_empty() && ids.iter().all(is_reference),
            other => other.is_some_and(is_reference),
        }
    }

    /// The dependencies that this value identifies.
    pub fn with_id(&self, id: &Value) -> impl Iterator<Item = &Value> {
        let all = self.dependencies.iter().take_while(|_| text(id).is_some());
        all.copied()
            .filter(move |it| IDENTIFIERS.iter().any(|key| it.get(key) == Some(id)))
    }
}

/// Whether the attribute at `names` is a name, or a name prefix, that the user chose. Providers
/// offer `name` beside `name_prefix`, and record a prefix only if they generated the name from it.
pub fn is_chosen_name(recorded: &Value, names: &[Arc<str>]) -> bool {
    match (recorded, names) {
        (Value::List(blocks), _) => {
            !blocks.is_empty() && blocks.iter().all(|it| is_chosen_name(it, names))
        }
        (_, [name]) => recorded.get(name).and_then(text).is_some_and(|own| {
            if let Some(made) = name.strip_suffix("_prefix") {
                let made = recorded.get(made).and_then(text);
                return own != DEFAULT_PREFIX && made.is_some_and(|made| made.starts_with(own));
            }
            let prefixes = [format!("{name}_prefix"), format!("generate_{name}")];
            let prefix = prefixes.iter().find_map(|key| recorded.get(key));
            !own.starts_with(DEFAULT_PREFIX) && prefix.is_some_and(|it| it.is_null() || is_zero(it))
        }),
        (_, [outer, inner @ ..]) => recorded
            .get(outer)
            .is_some_and(|it| is_chosen_name(it, inner)),
        (_, []) => false,
    }
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
