//! Fills providers' results into the root, and checks them against the root's constraints.

use pravo_cue::{self as cue, Data, Diagnostic, Path, Selector, View, syntax};

use super::configuration::attribute_name;
use super::error::listed;
use super::kind::Marker;
use super::specification::Specification;
use super::{Root, RootError};
use crate::model::{Address, AttrPath, DeclaredTypes, Mode, Type, Value};

impl Root {
    /// Fills in a node's result, which is what references to the node read. The result may hold
    /// unknowns, and may be filled again later.
    pub fn fill(&mut self, address: &Address, value: &Value, sensitive: &[AttrPath]) {
        self.fill_as(address, value, &Type::Dynamic, sensitive);
    }

    /// Like [`Root::fill`], but also gives each unknown its type from `ty`.
    pub fn fill_as(&mut self, address: &Address, value: &Value, ty: &Type, sensitive: &[AttrPath]) {
        let result = self.result(address, value, ty, sensitive);
        self.specification.secrets.add_seen_from_data(&result);
        self.specification.cue.fill(&address.to_path(), result);
        self.filled.insert(address.clone());
        self.is_outdated |= self.node_generators.contains(address);
    }

    /// Sets the types of the dynamically typed parts of the result that a node is filled with next.
    pub fn declare_types(&self, address: &Address, types: &DeclaredTypes) {
        self.specification
            .imports
            .packages
            .runtime
            .declare_result(address, types);
    }

    /// Checks a node's result against the root's constraints on the values that its provider chose.
    pub fn check_result(&mut self, address: &Address) -> Result<(), RootError> {
        let result = self.specification.cue.result(&address.to_path()).cloned();
        result.map_or(Ok(()), |it| self.specification.check_result(address, &it))
    }

    /// The error for a configuration that still holds an unknown when it is to be applied.
    pub fn still_unknown(&mut self, address: &Address) -> RootError {
        let configuration = match self.configuration(address) {
            Ok(configuration) => configuration,
            Err(error) => return error,
        };
        let path = configuration.value.unknown_paths().into_iter().next();
        let path = path.unwrap_or_default();
        let name = attribute_name(address, &path);
        let inputs = match self.specification.cue.at(&name.to_path()) {
            Some(attribute) => self.specification.reads(attribute),
            None => configuration.unknown_inputs,
        };
        let cause = if inputs.iter().all(|input| self.filled.contains(input)) {
            "it has not been applied, or its result lacks that value"
        } else {
            "this apply does not reach it"
        };
        let message = format!(
            "{name}: value depends on {}, which is still unknown at apply time ({cause})",
            listed(inputs)
        );
        RootError::unusable(message, self.position(address, &path))
    }

    /// Converts a result to CUE data, with its sensitive parts marked. Every attribute of an
    /// ephemeral resource is marked.
    fn result(
        &mut self,
        address: &Address,
        value: &Value,
        ty: &Type,
        sensitive: &[AttrPath],
    ) -> Data {
        if self.graph.markers.get(address) != Some(&Marker::ProviderNode(Mode::Ephemeral)) {
            let marked = self.marks_on(address, value);
            return value.to_data_as(ty, &[sensitive, &marked].concat());
        }
        let all: Vec<_> = value
            .children()
            .map(|(step, _)| AttrPath(vec![step]))
            .collect();
        value.to_data_as(ty, &all)
    }
}

impl Specification {
    pub fn check_result(&mut self, address: &Address, result: &Data) -> Result<(), RootError> {
        let node = self.at(address)?;
        self.check_constraints(node, result, false)
    }

    /// Checks `result` against `value` wherever the root gives only a constraint. Concrete values
    /// are not compared, since a provider may normalise them.
    fn check_constraints(
        &mut self,
        value: cue::Value,
        result: &Data,
        is_secret: bool,
    ) -> Result<(), RootError> {
        if self.cue.is_only_generated(value) {
            return Ok(());
        }
        let children: Vec<_> = match result {
            Data::Null | Data::Unknown(_) => return Ok(()),
            Data::Sensitive(inner) => return self.check_constraints(value, inner, true),
            Data::Struct(fields) => fields
                .iter()
                .map(|(name, data)| (Selector::Field(name.clone()), data))
                .collect(),
            Data::List(elements) => (0..).map(Selector::Index).zip(elements.iter()).collect(),
            _ => Vec::new(),
        };
        match self.cue.view(value) {
            View::Open(_) => self.check_against(value, result, is_secret),
            View::Struct | View::List | View::Unknown => {
                children.into_iter().try_for_each(|(selector, data)| {
                    match self.cue.get(value, &selector) {
                        Some(child) => {
                            syntax::descend(|| self.check_constraints(child, data, is_secret))
                        }
                        None => Ok(()),
                    }
                })
            }
            _ => Ok(()),
        }
    }

    fn check_against(
        &mut self,
        constraint: cue::Value,
        result: &Data,
        is_secret: bool,
    ) -> Result<(), RootError> {
        let result = without_nulls(result);
        let result = if is_secret {
            Data::Sensitive(result.into())
        } else {
            result
        };
        let result = self.cue.data(result);
        let both = self.cue.unify(&[constraint, result]);
        let (scratch, real) = (self.cue.path(both), self.cue.path(constraint));
        self.cue.check(both, false).map_err(|mut errors| {
            errors
                .0
                .iter_mut()
                .for_each(|error| relocate(error, &scratch, &real));
            RootError::Evaluating(errors)
        })
    }
}

/// Removes null fields at any depth. A provider returns null for an unset field of an object, which
/// the generated `k?: T` would reject.
pub(super) fn without_nulls(data: &Data) -> Data {
    match data {
        Data::Struct(fields) => {
            let set = fields
                .iter()
                .filter(|(_, field)| !matches!(field, Data::Null));
            set.map(|(name, field)| (name.clone(), without_nulls(field)))
                .collect()
        }
        Data::List(elements) => elements.iter().map(without_nulls).collect(),
        Data::Sensitive(inner) => Data::Sensitive(without_nulls(inner).into()),
        other => other.clone(),
    }
}

/// Rewrites the paths of an error from below `from` to below `to`.
pub(super) fn relocate(error: &mut Diagnostic, from: &Path, to: &Path) {
    if let Some(below) = error.path.0.strip_prefix(&from.0[..]) {
        error.path = Path([&to.0, below].concat());
    }
    error
        .causes
        .iter_mut()
        .for_each(|cause| relocate(cause, from, to));
}
