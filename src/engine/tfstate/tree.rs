//! Lays declarations out as nested CUE, by their addresses.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use pravo_cue::format;

use crate::model::AttrStep;

#[derive(Default)]
pub struct Tree {
    /// The CUE of the node at this address.
    declaration: Option<String>,
    children: BTreeMap<AttrStep, Tree>,
}

/// The top-level names that references start from.
///
/// In `module: web: local_file: a: {x: local_file.b.id}` the reference would
/// find the inner `local_file`. A quoted label binds no name, so inner labels
/// that would hide one of these are quoted.
pub struct Scope(pub HashSet<Arc<str>>);

impl Scope {
    pub fn inner_label(&self, name: &Arc<str>) -> String {
        if self.0.contains(name) || name.starts_with('$') {
            format::quote(name)
        } else {
            label(name)
        }
    }
}

pub fn label(name: &Arc<str>) -> String {
    AttrStep::Key(name.clone()).to_string()
}

impl Tree {
    pub fn insert(&mut self, steps: &[AttrStep], declaration: String) {
        let place = steps.iter().fold(self, |tree, step| {
            tree.children.entry(step.clone()).or_default()
        });
        place.declaration = Some(declaration);
    }

    /// One statement for each node, or list of nodes.
    pub fn statements(&self, scope: &Scope) -> Vec<String> {
        self.fields(scope, &label)
    }

    fn fields(&self, scope: &Scope, own_label: &dyn Fn(&Arc<str>) -> String) -> Vec<String> {
        let mut fields = Vec::new();
        for (step, child) in &self.children {
            if let AttrStep::Key(name) = step {
                let name = own_label(name);
                fields.extend(
                    child
                        .values(scope)
                        .iter()
                        .map(|value| format!("{name}: {value}")),
                );
            }
        }
        fields
    }

    /// The CUE values to write after this tree's label, one for each statement. A struct gives one
    /// for each of its fields.
    fn values(&self, scope: &Scope) -> Vec<String> {
        match (&self.declaration, self.children.keys().next_back()) {
            (Some(declaration), _) => vec![declaration.clone()],
            (None, Some(&AttrStep::Index(last))) => {
                // An instance missing from a `count` becomes `null`, so that the others keep their
                // addresses.
                let element = |index| {
                    self.children
                        .get(&AttrStep::Index(index))
                        .map_or("null".to_owned(), |e| e.element(scope))
                };
                let elements: Vec<_> = (0..=last).map(element).collect();
                vec![format!("[\n{},\n]", elements.join(",\n"))]
            }
            (None, _) => self.fields(scope, &|name| scope.inner_label(name)),
        }
    }

    fn element(&self, scope: &Scope) -> String {
        match &self.declaration {
            Some(declaration) => declaration.clone(),
            None => format!("{{\n{}\n}}", self.values(scope).join("\n")),
        }
    }
}
