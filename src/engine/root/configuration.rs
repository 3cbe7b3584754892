//! Converts a node's CUE to the values that its provider gets.
//!
//! An attribute that is not concrete can mean three things:
//!
//! ```cue
//! env: string
//! file: $p.#Resource.local_file & {
//!     content:         salt.hex // unknown until `salt` exists
//!     filename:        env      // a mistake: nothing will ever give `env` a value
//!     file_permission: =~"^06"  // a constraint: the provider chooses
//! }
//! ```

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use pravo_cue::{self as cue, Data, Kind, Path, Selector, View, syntax};

use super::RootError;
use super::discovery::name_of;
use super::kind::Marker;
use super::specification::Specification;
use crate::hcl;
use crate::model::{Address, AttrPath, AttrStep, Mode, Type, Value};

/// The values of a node, a provider or an output. They may hold unknowns.
#[derive(Clone, Debug)]
pub struct Configuration {
    pub value: Value,
    pub sensitive: Vec<AttrPath>,
    /// The nodes that its unknown parts read.
    pub unknown_inputs: Vec<Address>,
    /// The types that cannot be told from the values themselves: those of unknowns and of HCL's
    /// values.
    pub part_types: Vec<(AttrPath, Type)>,
}

/// Reads one node's configuration. `path` leads to the attribute that is being read.
struct ConfigurationReader<'a> {
    specification: &'a mut Specification,
    address: &'a Address,
    node: cue::Value,
    marker: Option<Marker>,
    path: AttrPath,
    sensitive: Vec<AttrPath>,
    unknown_inputs: BTreeSet<Address>,
    part_types: Vec<(AttrPath, Type)>,
}

impl Specification {
    /// Every attribute that the root sets.
    pub fn configuration(&mut self, address: &Address) -> Result<Configuration, RootError> {
        let mut reader = ConfigurationReader::new(self, address)?;
        let value = reader.read_node()?;
        Ok(reader.finish(value))
    }

    /// One field of a node, if it has it. Sensitive paths start at the node.
    pub fn node_field(
        &mut self,
        address: &Address,
        name: &str,
    ) -> Result<Option<Configuration>, RootError> {
        let mut reader = ConfigurationReader::new(self, address)?;
        let Some(field) = reader.specification.field(reader.node, name) else {
            return Ok(None);
        };
        let value = reader.read_child(name.into(), field)?;
        Ok(value.map(|value| reader.finish(value)))
    }
}

impl<'a> ConfigurationReader<'a> {
    fn new(
        specification: &'a mut Specification,
        address: &'a Address,
    ) -> Result<ConfigurationReader<'a>, RootError> {
        let node = specification.at(address)?;
        Ok(ConfigurationReader {
            marker: specification.marker(node),
            specification,
            address,
            node,
            path: AttrPath::default(),
            sensitive: Vec::new(),
            unknown_inputs: BTreeSet::new(),
            part_types: Vec::new(),
        })
    }

    fn finish(self, value: Value) -> Configuration {
        Configuration {
            value,
            sensitive: self.sensitive,
            unknown_inputs: self.unknown_inputs.into_iter().collect(),
            part_types: self.part_types,
        }
    }

    fn read_node(&mut self) -> Result<Value, RootError> {
        if let View::Incomplete(_) | View::Failed(_) = self.specification.cue.view(self.node) {
            self.read(self.node)?;
        }
        // An `if` on an unknown makes only the attributes under it unknown, not the whole node.
        let mut guarded = BTreeSet::new();
        let mut bodies = self.specification.cue.blocked(self.node);
        while let Some(body) = bodies.pop() {
            let attributes = self.specification.attributes(body).into_iter();
            guarded.extend(attributes.map(|(name, _)| name));
            self.unknown_inputs.extend(self.specification.reads(body));
            bodies.extend(self.specification.cue.blocked(body));
        }
        let is_call = self.marker == Some(Marker::ProviderNode(Mode::Call));
        let mut attributes = self.specification.attributes(self.node);
        for (name, attribute) in attributes.iter().filter(|(name, _)| guarded.contains(name)) {
            self.path.0.push(AttrStep::Key(name.clone()));
            self.check_can_become_concrete(*attribute)?;
            self.path.0.pop();
        }
        attributes.retain(|(name, _)| !guarded.contains(name) && (!is_call || &**name == "args"));
        self.drop_unset(&mut attributes);
        let mut entries = self.read_members(attributes)?;
        entries.extend(guarded.into_iter().map(|name| (name, Value::Unknown)));
        Ok(Value::Map(entries.into()))
    }

    /// Drops the optional attributes that the root never mentions, which are most of them. Whether
    /// one is optional is read from the type's definition, which is evaluated once for all nodes.
    fn drop_unset(&mut self, attributes: &mut Vec<(Arc<str>, cue::Value)>) {
        let Some(schema) = self.specification.declared_type(self.node) else {
            return;
        };
        let specification = &mut *self.specification;
        attributes.retain(|(name, attribute)| {
            let declared = specification
                .cue
                .is_only_generated(*attribute)
                .then(|| specification.field(schema, name));
            let view = declared
                .flatten()
                .map(|declared| specification.cue.view(declared));
            !matches!(view, Some(View::Open(kind)) if kind.overlaps(Kind::NULL))
        });
    }

    fn read_members(
        &mut self,
        members: Vec<(Arc<str>, cue::Value)>,
    ) -> Result<BTreeMap<Arc<str>, Value>, RootError> {
        let mut entries = BTreeMap::new();
        for (name, member) in members {
            if let Some(value) = self.read_child(AttrStep::Key(name.clone()), member)? {
                entries.insert(name, value);
            }
        }
        Ok(entries)
    }

    fn read_child(
        &mut self,
        step: AttrStep,
        child: cue::Value,
    ) -> Result<Option<Value>, RootError> {
        self.path.0.push(step);
        let marked_before = self.sensitive.len();
        let declared = self.specification.cue.host_value_of(child);
        let declared = declared.and_then(|it| hcl::declared_type(&it));
        self.part_types
            .extend(declared.map(|ty| (self.path.clone(), ty)));
        let value = syntax::descend(|| self.read(child))?;
        if value.is_some() && self.specification.cue.is_sensitive(child) {
            self.sensitive.truncate(marked_before);
            self.sensitive.push(self.path.clone());
        }
        self.path.0.pop();
        Ok(value)
    }

    /// `None` for a value that is left to the provider.
    fn read(&mut self, value: cue::Value) -> Result<Option<Value>, RootError> {
        Ok(Some(match self.specification.cue.view(value) {
            View::Scalar(data) => match Value::from_data(&data) {
                Ok(scalar) => scalar,
                Err(error) => return Err(self.refusal(&error.to_string())),
            },
            View::Struct => {
                let members = self.specification.members(value);
                let map = Value::Map(self.read_members(members)?.into());
                if let Some(key) = map.reserved_key() {
                    let cause = format!("the key {key:?} has a meaning in plans and records");
                    return Err(self.refusal(&cause));
                }
                map
            }
            View::List => {
                let elements = self
                    .specification
                    .cue
                    .elements(value)
                    .into_iter()
                    .enumerate();
                let elements = elements.map(|(index, element)| {
                    Ok(self.read_child(index.into(), element)?.unwrap_or_default())
                });
                Value::List(elements.collect::<Result<_, RootError>>()?)
            }
            View::Unknown => {
                self.check_can_become_concrete(value)?;
                self.unknown_inputs.extend(self.specification.reads(value));
                let ty = Type::of_kind(self.specification.cue.kind(value));
                (self.part_types).extend(ty.map(|ty| (self.path.clone(), ty)));
                Value::Unknown
            }
            View::Open(kind) => return self.check_open(value, kind).map(|()| None),
            View::Incomplete(error) => {
                return Err(match self.specification.cue.missing_dependency(value) {
                    Some(field) => self.missing_value_error(&field),
                    None => RootError::evaluating(error),
                });
            }
            View::Failed(error) => return Err(RootError::evaluating(error)),
        }))
    }

    /// Accepts an attribute that is only a type or a constraint, if the provider may choose its
    /// value.
    fn check_open(&mut self, value: cue::Value, kind: Kind) -> Result<(), RootError> {
        let is_output = self.marker == Some(Marker::Output);
        let is_untouched = self.specification.cue.is_only_generated(value);
        if is_untouched && kind.overlaps(Kind::NULL) && !is_output {
            return Ok(());
        }
        if let Some(field) = self.source_field(value) {
            Err(self.missing_value_error(&field))
        } else if is_output {
            Err(self.refusal("an output must be concrete, and this is only a type"))
        } else if is_untouched || self.is_required() {
            Err(self.refusal("the attribute is required and has no value (the provider would stop the plan at it)"))
        } else {
            Ok(())
        }
    }

    /// The regular field that a non-concrete value was copied from, if any. Definitions do not
    /// count, nor do the templates that the node is built from.
    fn source_field(&mut self, value: cue::Value) -> Option<Path> {
        let cue = &mut self.specification.cue;
        let templates = cue.sources(self.node);
        let is_definition = |selector: &Selector| match selector {
            Selector::Special(name) => name.contains('#'),
            _ => false,
        };
        cue.sources(value).into_iter().find_map(|source| {
            let path = cue.path(source);
            let mut around = std::iter::successors(Some(source), |&inner| cue.parent(inner));
            let is_inherited = around.any(|outer| templates.contains(&outer));
            let is_plain = !path.0.is_empty() && !path.0.iter().any(is_definition);
            (is_plain && !is_inherited).then_some(path)
        })
    }

    /// Whether the schema requires the current attribute. It does if an object with nothing set has
    /// a field here that cannot be null.
    fn is_required(&mut self) -> bool {
        let Some(schema) = self.specification.declared_type(self.node) else {
            return false;
        };
        let Some((last, above)) = self.path.0.split_last() else {
            return false;
        };
        if let AttrStep::Index(index) = *last {
            let arguments = self.specification.field(schema, "args");
            let is_argument =
                self.marker == Some(Marker::ProviderNode(Mode::Call)) && above.len() == 1;
            let cue = &mut self.specification.cue;
            let parameter = (arguments.filter(|_| is_argument))
                .and_then(|arguments| cue.elements(arguments).get(index).copied());
            return parameter.is_some_and(|parameter| !cue.kind(parameter).overlaps(Kind::NULL));
        }
        let mut skeleton = Data::Struct([].into());
        let mut selectors = vec![Selector::from(last)];
        for step in above.iter().rev() {
            let (selector, outer) = match step {
                AttrStep::Key(key) => (step.into(), Data::from_iter([(key.clone(), skeleton)])),
                AttrStep::Index(_) => (Selector::Index(0), Data::from_iter([skeleton])),
            };
            selectors.push(selector);
            skeleton = outer;
        }
        let cue = &mut self.specification.cue;
        let skeleton = cue.data(skeleton);
        let bare = cue.unify(&[schema, skeleton]);
        let field = selectors
            .iter()
            .rev()
            .try_fold(bare, |value, selector| cue.get(value, selector));
        field.is_some_and(|field| !cue.kind(field).overlaps(Kind::NULL))
    }

    /// Fails if an unknown value depends on a field that can never become concrete. The unknown
    /// would otherwise hide that mistake until the apply.
    fn check_can_become_concrete(&mut self, value: cue::Value) -> Result<(), RootError> {
        let (mut pending, mut seen) = (vec![value], HashSet::new());
        while let Some(part) = pending.pop() {
            if !seen.insert(part) {
                continue;
            }
            let cue = &mut self.specification.cue;
            match cue.view(part) {
                View::Unknown => pending.extend(cue.certain_parts(part)),
                View::Struct | View::List => {
                    let children = self.specification.children(part).into_iter();
                    pending.extend(children.map(|(_, child)| child));
                }
                View::Incomplete(_) => match cue.missing_dependency(part) {
                    Some(field) if !self.may_be_supplied(&field) => {
                        return Err(self.missing_value_error(&field));
                    }
                    _ => {}
                },
                View::Scalar(_) | View::Open(_) | View::Failed(_) => {}
            }
        }
        Ok(())
    }

    /// Whether a field lies inside an unknown struct, which may still give it a value.
    fn may_be_supplied(&mut self, field: &Path) -> bool {
        let cue = &mut self.specification.cue;
        (0..field.0.len()).any(|depth| {
            let outer = cue.at(&Path(field.0[..depth].to_vec()));
            outer.is_some_and(|outer| matches!(cue.view(outer), View::Unknown))
        })
    }

    /// The error for an attribute that depends on `field`, which has no concrete value.
    fn missing_value_error(&mut self, field: &Path) -> RootError {
        let cue = &mut self.specification.cue;
        let Some(lacking) = cue.at(field) else {
            let cause = format!("value depends on {}, which is not set", name_of(field));
            return self.refusal(&cause);
        };
        let is_computed = cue.kind(lacking).overlaps(Kind::NULL);
        if is_computed && field.0.starts_with(&self.address.to_path().0) {
            let (address, name) = (self.address, attribute_name(self.address, &self.path));
            let message = format!(
                "dependency cycle between {address}: {name} reads its own {}",
                name_of(field)
            );
            return RootError::invalid(
                message,
                self.specification.position_within(address, &self.path),
            );
        }
        self.refusal(&format!(
            "value depends on {}, which is not concrete (give it a value, or pass -t if it is a tag)",
            name_of(field)
        ))
    }

    fn refusal(&mut self, cause: &str) -> RootError {
        let message = format!("{}: {cause}", attribute_name(self.address, &self.path));
        let at = self.specification.position_within(self.address, &self.path);
        RootError::misconfigured(message, at)
    }
}

pub fn attribute_name(address: &Address, path: &AttrPath) -> Address {
    path.0
        .iter()
        .fold(address.clone(), |name, step| name.child(step.clone()))
}
