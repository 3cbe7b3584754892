//! Checks a configuration against its schema, before any provider sees it.
//!
//! `validate` and every run read configurations through here, so they refuse the same things,
//! whether or not a plan goes on to ask the provider about the node.

use pravo_cue::{self as cue, Data, View, syntax};

use super::configuration::{Configuration, attribute_name};
use super::specification::Specification;
use super::{Root, RootError};
use crate::model::{Address, AttrPath, AttrStep, Block, NestedBlock, Schema, Value};
use crate::providers::{self, MarkedValue};

impl Root {
    /// The configuration of a node, a provider or an output, checked against its schema if it has
    /// one.
    pub fn configuration(&mut self, address: &Address) -> Result<Configuration, RootError> {
        let specification = &mut self.specification;
        let mut configuration = specification.configuration(address)?;
        let node = specification.at(address)?;
        let Some(schema) = specification.schema(node) else {
            return Ok(configuration);
        };
        let ignored = self.graph.nodes.get(address);
        let ignored = ignored.map_or(&[][..], |node| &node.lifecycle.ignore_changes);
        let violation = specification.schema_violation(node, &schema, &mut configuration, ignored);
        let Some((path, cause)) = violation else {
            return Ok(configuration);
        };
        Err(RootError::misconfigured(
            format!("{}: {cause}", attribute_name(address, &path)),
            specification.position_within(address, &path),
        ))
    }
}

impl Specification {
    /// The first place where a configuration breaks its schema, and how.
    fn schema_violation(
        &mut self,
        node: cue::Value,
        schema: &Schema,
        configuration: &mut Configuration,
        ignored: &[String],
    ) -> Option<(AttrPath, String)> {
        let (block, value) = (&schema.block, &mut configuration.value);
        if !value.is_known() {
            if let Some(path) = self.read_only_set(block, node) {
                return Some((path, providers::READ_ONLY.to_owned()));
            }
            // No read-only attribute is set, so an unknown in one is only a constraint. Constraints
            // are not sent to the provider.
            for path in block.paths_where(value, &|attribute| attribute.is_read_only()) {
                if let Some(constraint @ Value::Unknown) = value.at_mut(&path) {
                    *constraint = Value::Null;
                }
            }
        }
        let written = MarkedValue {
            value: value.clone(),
            sensitive: configuration.sensitive.clone(),
        };
        let problem = providers::check_configuration(schema, &written, ignored).err()?;
        Some((problem.path, problem.summary))
    }

    /// Finds a read-only attribute that an object sets, or that a comprehension blocked by an
    /// unknown would set. This reads the CUE, because the converted configuration shows neither
    /// blocked comprehensions nor whether an unknown is only a constraint.
    fn read_only_set(&mut self, block: &Block, object: cue::Value) -> Option<AttrPath> {
        for (name, member) in self.members(object) {
            if self.cue.is_only_generated(member) {
                continue;
            }
            let below = if (block.attributes.get(&name)).is_some_and(|a| a.is_read_only()) {
                self.is_set(member).then(AttrPath::default)
            } else {
                (block.nested(&name)).and_then(|nested| self.read_only_set_in(nested, member))
            };
            if let Some(mut path) = below {
                path.0.insert(0, AttrStep::Key(name));
                return Some(path);
            }
        }
        let mut bodies = self.cue.waiting_bodies(object).into_iter();
        bodies.find_map(|body| syntax::descend(|| self.read_only_set(block, body)))
    }

    fn read_only_set_in(&mut self, nested: &NestedBlock, value: cue::Value) -> Option<AttrPath> {
        if nested.is_single() {
            return self.read_only_set(&nested.block, value);
        }
        for (selector, object) in self.children(value) {
            if let Some(mut path) = self.read_only_set(&nested.block, object) {
                // Leave the key out of the path if it is a secret.
                if !self.cue.has_secret_label(object) {
                    path.0.insert(0, AttrStep::from(&selector));
                }
                return Some(path);
            }
        }
        // The elements of a list of unknown length have no index yet.
        let is_list = self.cue.kind(value).within(cue::Kind::LIST);
        let bodies = is_list.then(|| self.cue.waiting_bodies(value));
        let mut bodies = bodies.into_iter().flatten();
        bodies.find_map(|object| self.read_only_set(&nested.block, object))
    }

    fn is_set(&mut self, attribute: cue::Value) -> bool {
        match self.cue.view(attribute) {
            View::Scalar(Data::Null) | View::Open(_) | View::Incomplete(_) | View::Failed(_) => {
                false
            }
            View::Scalar(_) | View::Struct | View::List => true,
            View::Unknown => !self.cue.is_only_constrained(attribute),
        }
    }
}
