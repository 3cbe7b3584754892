//! The secrets that a root holds, and its marks on what providers give back.

use std::collections::BTreeSet;
use std::path::Path;

use super::kind::Marker;
use super::results::without_nulls;
use super::specification::Specification;
use super::{Root, Variables};
use crate::cue::load::Tags;
use crate::cue::{self, syntax};
use crate::model::{Address, AttrPath, Secrets, Value};

/// For a command that has no other use for the root: adds to `secrets` all that can be found of the
/// root's, whatever is wrong with it. Returns the names of its sensitive tags.
pub fn find_secrets(
    directory: &Path,
    tags: &Tags,
    variables: &Variables,
    secrets: &Secrets,
) -> BTreeSet<String> {
    let Ok(mut specification) = Specification::load(directory, tags) else {
        return BTreeSet::new();
    };
    specification.secrets = secrets.clone();
    specification.evaluate_for_secrets(variables);
    specification.imports.attributes.sensitive_tags
}

impl Specification {
    /// Whatever fails is for other commands to report.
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

    /// Notes the secrets in all that has been evaluated.
    pub fn note_secrets(&mut self) {
        for (name, text) in self.tags.assignments() {
            if self.imports.attributes.sensitive_tags.contains(name) {
                self.secrets.declare_text(text.into());
            }
        }
        let settings = self.state_settings();
        if let Some(key) = settings.and_then(|state| self.text(state, "secret_key")) {
            self.secrets.declare_text(key.into());
        }
        let whole = [AttrPath::default()];
        for secret in self.cue.secrets() {
            match Value::from_data(&secret.atom) {
                Ok(value) if secret.is_declared => self.secrets.declare(&value, &whole),
                Ok(value) => self.secrets.see(&value, &whole),
                Err(_) => {}
            }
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
            if attribute.is_null() || !self.cue.may_be_marked(field) {
                continue;
            }
            let mut path = AttrPath(vec![step]);
            self.collect_marks(field, attribute, &mut path, &mut marks);
            if attribute.children().next().is_some() {
                // Patterns and the types of elements apply only to what is there.
                let data = self.cue.data(without_nulls(&attribute.to_data(&[])));
                let filled = self.cue.unify(&[field, data]);
                self.collect_marks(filled, attribute, &mut path, &mut marks);
            }
        }
        marks.sort();
        marks.dedup_by(|inner, outer| inner.starts_with(outer));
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
    /// The parts of a node's result that the root marks sensitive.
    pub fn marks_on(&mut self, address: &Address, result: &Value) -> Vec<AttrPath> {
        self.specification.marks_on(address, result)
    }

    /// Adds the secrets of the result that a node has now.
    pub fn see_result(&self, address: &Address, secrets: &Secrets) {
        if let Some(result) = self.specification.cue.result(&address.to_path()) {
            secrets.see_marked(result);
        }
    }
}
