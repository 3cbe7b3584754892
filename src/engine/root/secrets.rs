//! Finds the secrets in a root, and applies its sensitive marks to providers' results.

use std::collections::BTreeSet;
use std::path::Path;

use pravo_cue::load::Tags;
use pravo_cue::{self as cue, View, syntax};

use super::kind::Marker;
use super::results::without_nulls;
use super::specification::Specification;
use super::{Root, RootError, Variables};
use crate::model::{Address, AttrPath, Mode, Secrets, Value};
use crate::policy::{DeclaredPolicy, RuleError};
use crate::providers::Functions;
use crate::state::{Resource, Snapshot};

/// Adds to `secrets` all of the root's that can be found, ignoring any errors in the root. It is
/// for commands that need the root for nothing else. Returns the names of the sensitive tags.
pub fn find_secrets(
    directory: &Path,
    tags: &Tags,
    functions: &Functions,
    variables: &Variables,
    snapshot: Option<&Snapshot>,
    secrets: &Secrets,
) -> BTreeSet<String> {
    for record in snapshot.iter().flat_map(|it| it.records()) {
        let values = &record.resource.values;
        secrets.add_maps(&values.attributes, &values.sensitive);
    }
    let Ok(mut specification) = Specification::load(directory, tags, functions) else {
        return BTreeSet::new();
    };
    specification.secrets = secrets.clone();
    specification.evaluate_for_secrets(variables);
    snapshot.inspect(|snapshot| specification.declare_recorded(snapshot));
    specification.imports.attributes.sensitive_tags
}

impl Specification {
    /// Evaluates the root and notes its secrets. Errors are ignored; other commands report them.
    pub fn evaluate_for_secrets(&mut self, variables: &Variables) {
        for marked in self.discover().marked {
            if matches!(marked.marker, Marker::Env | Marker::SecretEnv) {
                drop(self.fill_variables(&[marked.address], variables));
            }
        }
        let root = self.cue.root();
        drop(self.cue.check(root, false));
        self.note_secrets();
    }

    /// Adds to `self.secrets` the secrets in the tags, the settings, and all that has been
    /// evaluated so far.
    pub fn note_secrets(&mut self) {
        for (name, text) in self.tags.assignments() {
            if self.imports.attributes.sensitive_tags.contains(name) {
                self.secrets.add_declared_text(text.into());
            }
        }
        let settings = self.state_settings();
        if let Some(key) = settings.and_then(|state| self.text(state, "secret_key")) {
            self.secrets.add_declared_text(key.into());
        }
        let whole = [AttrPath::default()];
        for secret in self.cue.secrets() {
            match Value::from_data(&secret.atom) {
                Ok(value) if secret.is_declared => self.secrets.add_declared(&value, &whole),
                Ok(value) => self.secrets.add_seen(&value, &whole),
                Err(_) => {}
            }
        }
    }

    /// Fails if a policy's text holds a secret. That can happen when a rule embeds, without a mark,
    /// a file that the root embeds as sensitive.
    pub(super) fn require_public(&mut self, policies: &[DeclaredPolicy]) -> Result<(), RootError> {
        if policies.is_empty() || self.imports.packages.loader.embedded().next().is_none() {
            return Ok(());
        }
        self.note_secrets();
        let secrets = self.secrets.distinctive();
        let mut files = self.imports.packages.loader.embedded();
        let embeds_one = files.any(|(_, bytes)| secrets.occur_in(&String::from_utf8_lossy(bytes)));
        match (policies.iter()).find(|policy| embeds_one && secrets.occur_in(&policy.text)) {
            Some(DeclaredPolicy { name, .. }) => {
                Err(RootError::Rule(RuleError::Secret(name.clone())))
            }
            None => Ok(()),
        }
    }

    /// Registers the secrets that providers generated for the recorded objects, such as passwords.
    /// No schema is at hand, so these are taken to be the sensitive attributes to which the root
    /// gives no value.
    pub fn declare_recorded(&mut self, snapshot: &Snapshot) {
        for record in snapshot.records() {
            let Resource { facts, values } = &record.resource;
            let mut paths = self.marks_on(&record.address, &values.attributes);
            if facts.mode == Mode::Managed {
                paths.extend_from_slice(&values.sensitive);
            }
            let node = (!paths.is_empty()).then(|| self.cue.at(&record.address.to_path()));
            let Some(node) = node.flatten() else { continue };
            let (mut paths, given): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| {
                let [name] = &path.0[..] else { return false };
                let field = self.cue.get(node, &name.into());
                field.is_none_or(|field| matches!(self.cue.view(field), View::Open(_)))
            });
            // A value that is marked only because it quotes a configured secret, as an ARN may, is
            // not itself one.
            let given = Secrets::of(&values.attributes, &given);
            paths.retain(|path| {
                let text = values.attributes.at(path).and_then(Value::as_str);
                text.is_some_and(|text| !given.occur_in(text))
            });
            self.secrets.add_declared(&values.attributes, &paths);
        }
    }

    /// The parts of a node's result that the root marks. A reference to a node reads the result and
    /// not the node's fields, so a mark on one of those would otherwise be lost.
    pub fn marks_on(&mut self, address: &Address, result: &Value) -> Vec<AttrPath> {
        let mut marks = Vec::new();
        if !self.imports.attributes.mark_secrets {
            return marks;
        }
        let Some(node) = self.cue.at(&address.to_path()) else {
            return marks;
        };
        for (step, attribute) in result.children() {
            let Some(field) = self.cue.declared(node, &(&step).into()) else {
                continue;
            };
            if attribute.is_null() || !self.cue.is_marked_or_set_by_user(field) {
                continue;
            }
            let mut path = AttrPath(vec![step]);
            self.collect_marks(field, attribute, &mut path, &mut marks);
            if attribute.children().next().is_some() {
                // Patterns and element types apply only to fields that exist, so unify with the
                // result too.
                let data = self.cue.data(without_nulls(&attribute.to_data(&[])));
                let filled = self.cue.unify(&[field, data]);
                self.collect_marks(filled, attribute, &mut path, &mut marks);
            }
        }
        AttrPath::keep_outermost(&mut marks);
        marks
    }

    fn collect_marks(
        &mut self,
        field: cue::Value,
        value: &Value,
        path: &mut AttrPath,
        marks: &mut Vec<AttrPath>,
    ) {
        if self.cue.is_sensitive(field) {
            return marks.push(path.clone());
        }
        for (step, child) in value.children().filter(|(_, child)| !child.is_null()) {
            if let Some(inner) = self.cue.declared(field, &(&step).into()) {
                path.0.push(step);
                syntax::descend(|| self.collect_marks(inner, child, path, marks));
                path.0.pop();
            }
        }
    }
}

impl Root {
    pub fn declare_recorded(&mut self, snapshot: &Snapshot) {
        self.specification.declare_recorded(snapshot);
    }

    /// The parts of a node's result that the root marks sensitive.
    pub fn marks_on(&mut self, address: &Address, result: &Value) -> Vec<AttrPath> {
        self.specification.marks_on(address, result)
    }

    /// Adds to `secrets` the sensitive values in a node's current result.
    pub fn collect_result_secrets(&self, address: &Address, secrets: &Secrets) {
        if let Some(result) = self.specification.cue.result(&address.to_path()) {
            secrets.add_seen_from_data(result);
        }
    }
}
