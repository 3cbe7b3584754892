//! Reads the *meta fields*: the `$` fields, such as `$lifecycle`, that say how a node is managed.

use pravo_cue::{Data, Value, View};

use super::RootError;
use super::age::{Age, AgeError};
use super::conditions::ConditionKind;
use super::discovery::{MarkedStruct, Unresolved};
use super::moves::Move;
use super::specification::Specification;
use super::triggers::{TRIGGERS, Trigger};
use crate::model::Address;
use crate::state;

pub const DEPENDS_ON: &str = "$depends_on";
pub const LIFECYCLE: &str = "$lifecycle";

#[derive(Clone, Debug, Default)]
pub struct Lifecycle {
    pub create_before_destroy: bool,
    pub prevent_destroy: bool,
    /// Set by `destroy: false`: the object is forgotten instead of destroyed.
    pub skip_destroy: bool,
    pub ignore_changes: Vec<String>,
    pub refresh: Option<Age>,
    pub triggers: Vec<Trigger>,
    pub has_conditions: bool,
    /// For a data source, whether a failed read is only a warning.
    pub optional: bool,
}

impl Lifecycle {
    /// The part that a record keeps, since it still applies when the node is gone.
    pub fn recorded(&self) -> state::Lifecycle {
        state::Lifecycle {
            create_before_destroy: self.create_before_destroy,
            prevent_destroy: self.prevent_destroy,
            skip_destroy: self.skip_destroy,
            ignore_changes: self.ignore_changes.clone(),
            refresh: self.refresh.map(|age| age.to_string()),
        }
    }
}

/// Reads meta fields, and adds to `waiting` those that depend on an unknown value.
pub struct MetaReader<'a> {
    pub specification: &'a mut Specification,
    pub waiting: &'a mut Vec<Unresolved>,
}

impl Specification {
    /// Whether a node or an output was translated from HCL (it has `$hcl`), and so behaves as in
    /// OpenTofu where pravo would differ.
    pub fn is_translated(&mut self, node: Value) -> bool {
        (self.field(node, "$hcl")).is_some_and(|flag| self.scalar(flag) == Some(true.into()))
    }
}

impl MetaReader<'_> {
    pub fn lifecycle(&mut self, node: &MarkedStruct) -> Result<Lifecycle, RootError> {
        let mut lifecycle = Lifecycle::default();
        let Some(block) = self.specification.field(node.value, LIFECYCLE) else {
            return Ok(lifecycle);
        };
        let name = format!("{}.$lifecycle", node.address);
        let mut settings = Vec::new();
        for (key, value) in self.specification.members(block) {
            if &*key == TRIGGERS {
                lifecycle.triggers = self.triggers(value, &name)?;
            } else if ConditionKind::is_named(&key) {
                lifecycle.has_conditions = true;
            } else {
                settings.extend(self.known_data(value, &name)?.map(|data| (key, data)));
            }
        }
        self.has_all_fields(block, &name)?;
        let settings: Data = settings.into_iter().collect();
        let is_on = |key| settings.get(key).and_then(Data::as_bool) == Some(true);
        lifecycle.create_before_destroy = is_on("create_before_destroy");
        lifecycle.prevent_destroy = is_on("prevent_destroy");
        lifecycle.optional = is_on("optional");
        lifecycle.skip_destroy = settings.get("destroy").and_then(Data::as_bool) == Some(false);
        let ignored = settings.get("ignore_changes").and_then(Data::as_list);
        let ignored = ignored.into_iter().flatten().filter_map(Data::as_str);
        lifecycle.ignore_changes = ignored.map(str::to_owned).collect();
        if let Some(age) = settings.get("refresh").and_then(Data::as_str) {
            let age = age.parse();
            let refuse = |error: AgeError| self.refusal(format!("{name}.refresh: {error}"), block);
            lifecycle.refresh = Some(age.map_err(refuse)?);
        }
        Ok(lifecycle)
    }

    pub fn node_move(&mut self, node: &MarkedStruct) -> Result<Option<Move>, RootError> {
        match self.specification.field(node.value, "$from") {
            Some(from) => self.read_move(&node.address, from, false),
            None => Ok(None),
        }
    }

    /// Rejects entries of a `$depends_on` that refer to no node. A string may look like an address,
    /// but would create no dependency. `name` names the list in messages.
    pub fn check_depends_on(&mut self, list: Value, name: &str) -> Result<(), RootError> {
        for (index, element) in self
            .specification
            .cue
            .elements(list)
            .into_iter()
            .enumerate()
        {
            let view = self.specification.cue.view(element);
            let names_something = matches!(view, View::Struct | View::List | View::Unknown);
            if !names_something && self.specification.reads(element).is_empty() {
                let message = format!(
                    "{name}[{index}] is not a node; list references, as in [a, b], not strings"
                );
                return Err(self.refusal(message, element));
            }
        }
        Ok(())
    }

    pub fn read_move(
        &mut self,
        to: &Address,
        field: Value,
        group: bool,
    ) -> Result<Option<Move>, RootError> {
        let Some(from) = self.known_data(field, &format!("{to}.$from"))? else {
            return Ok(None);
        };
        let cause = match from.as_str().map(str::parse::<Address>) {
            Some(Ok(from)) if from == *to => {
                "$from is the address of the resource itself".to_owned()
            }
            Some(Ok(from)) => {
                let to = to.clone();
                return Ok(Some(Move { from, to, group }));
            }
            Some(Err(error)) => format!("$from: {error}"),
            None => "$from must be a string that holds the former address".to_owned(),
        };
        Err(self.refusal(format!("{to}: {cause}"), field))
    }

    /// Whether the set of a struct's fields is known. If not, the struct is added to `waiting`.
    pub fn has_all_fields(&mut self, value: Value, name: &str) -> Result<bool, RootError> {
        let is_blocked = !self.specification.cue.blocked(value).is_empty();
        match self.specification.cue.view(value) {
            View::Struct if !is_blocked => return Ok(true),
            View::Struct | View::Unknown => self.wait_for(value, name),
            _ => {
                self.known_data(value, name)?;
                return Err(self.refusal(format!("{name} must be a struct"), value));
            }
        }
        Ok(false)
    }

    /// The concrete, non-sensitive data of a meta field. If it holds an unknown, the field is added
    /// to `waiting` and the result is `None`.
    pub fn known_data(&mut self, value: Value, name: &str) -> Result<Option<Data>, RootError> {
        let data = self
            .specification
            .cue
            .export(value)
            .map_err(RootError::Evaluating)?;
        if contains(&data, |part| matches!(part, Data::Sensitive(_))) {
            let message = format!(
                "{name} is recorded in the clear, so it cannot be made from a sensitive value"
            );
            return Err(self.refusal(message, value));
        }
        if contains(&data, |part| matches!(part, Data::Unknown(_))) {
            self.wait_for(value, name);
            return Ok(None);
        }
        Ok(Some(data))
    }

    fn wait_for(&mut self, value: Value, name: &str) {
        let reads = self.specification.reads(value);
        let at = self.specification.position(value);
        (self.waiting).push(Unresolved::new(&format!("{name} hangs on"), reads, at));
    }

    pub fn refusal(&mut self, message: String, value: Value) -> RootError {
        RootError::invalid(message, self.specification.position(value))
    }
}

fn contains(data: &Data, test: fn(&Data) -> bool) -> bool {
    test(data)
        || match data {
            Data::List(elements) => elements.iter().any(|element| contains(element, test)),
            Data::Struct(fields) => fields.iter().any(|(_, field)| contains(field, test)),
            _ => false,
        }
}
