//! Finds the secrets in values that a plan gives no marks for, as in Terraform before 0.15. Such a
//! plan still says which variables and outputs are sensitive. An attribute that only a provider's
//! schema calls sensitive is recognised by its name.

use std::sync::{Arc, LazyLock};

use pravo_cue::Data;
use regex::Regex;
use serde_json::Value as Json;

use super::address::{InstanceAddress, Segment, steps};
use super::configuration::{Configuration, PlanExpression};
use super::json::PlanJson;
use crate::model::{AttrPath, AttrStep, Secrets};
use crate::policy::input::marks::paths_where;

/// Matches the paths, with a dot before each key, that look like secrets. Common words such as
/// `value` count only as the name of a top-level attribute.
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let anywhere = r"passw|passphrase|secret|token|credential|private_key|sensitive|plaintext|connection_string|kube_\w*config|bcrypt|_key(_data|_material\w*)?(\.|$)";
    let whole =
        r"^\.(value|result|key|data|binary_data|data_json|content|user_data)(_base64)?(\.|$)";
    Regex::new(&format!("(?i){anywhere}|{whole}")).expect("a constant pattern")
});

/// The values of a plan's sensitive variables and outputs.
pub struct PlanSecrets {
    pub texts: Arc<Secrets>,
    outputs: Vec<String>,
    is_old: bool,
}

/// How to find the secrets of one object.
pub struct SecretFinder {
    texts: Arc<Secrets>,
    /// The attributes that are made from a sensitive variable, and need not hold a copy of it.
    paths: Vec<AttrPath>,
    guesses_by_name: bool,
}

impl PlanSecrets {
    pub fn of(plan: &PlanJson) -> PlanSecrets {
        let root = plan.configuration.as_ref().map(|it| &it.root_module);
        let texts = Secrets::default();
        for (name, variable) in plan.variables.iter().flatten() {
            if root.is_some_and(|root| root.has_sensitive_variable(name)) {
                variable
                    .value
                    .iter()
                    .for_each(|value| collect_strings(value, &texts));
            }
        }
        let stated = plan.values.iter().flat_map(|values| &values.outputs);
        let declared = root.iter().flat_map(|root| &root.outputs);
        let outputs = (stated.map(|(name, output)| (name, output.sensitive)))
            .chain(declared.map(|(name, output)| (name, output.sensitive)));
        let outputs = Vec::from_iter(outputs.filter(|it| it.1).map(|(name, _)| name.clone()));
        for delta in outputs
            .iter()
            .filter_map(|name| plan.output_changes.as_ref()?.get(name))
        {
            for text in [delta.before, delta.after].into_iter().flatten() {
                collect_strings(
                    &serde_json::from_str(text.get()).unwrap_or_default(),
                    &texts,
                );
            }
        }
        PlanSecrets {
            texts: texts.into(),
            outputs,
            is_old: plan.is_old(),
        }
    }

    pub fn of_output(&self, name: &str) -> Option<Arc<SecretFinder>> {
        let is_sensitive = self.outputs.iter().any(|output| output == name);
        self.with_paths(Vec::from_iter(is_sensitive.then(AttrPath::default)), false)
    }

    pub fn of_object(
        &self,
        address: &str,
        has_marks: bool,
        configuration: Option<&Configuration>,
    ) -> Option<Arc<SecretFinder>> {
        let mut paths = Vec::new();
        if let Some(configuration) = configuration {
            let instance = InstanceAddress::parse(address);
            let attributes = configuration
                .resource(&instance)
                .into_iter()
                .flat_map(|it| &it.expressions);
            for (name, listed) in attributes {
                if names_secret(listed, &instance.modules, configuration) {
                    paths.push(AttrPath(vec![AttrStep::Key(name.as_str().into())]));
                }
            }
        }
        self.with_paths(paths, self.is_old && !has_marks)
    }

    fn with_paths(&self, paths: Vec<AttrPath>, guesses_by_name: bool) -> Option<Arc<SecretFinder>> {
        let texts = self.texts.clone();
        (guesses_by_name || !paths.is_empty() || !texts.is_empty()).then(|| {
            Arc::new(SecretFinder {
                texts,
                paths,
                guesses_by_name,
            })
        })
    }
}

/// Adds every string in `value` to the secrets.
fn collect_strings(value: &Json, texts: &Secrets) {
    match value {
        Json::String(text) => texts.add_seen_text(text.as_str().into()),
        Json::Array(elements) => elements.iter().for_each(|it| collect_strings(it, texts)),
        Json::Object(members) => members.values().for_each(|it| collect_strings(it, texts)),
        _ => {}
    }
}

/// Whether an expression names a sensitive variable, or one that a module call fills from such.
fn names_secret(
    listed: &PlanExpression,
    mut calls: &[Segment],
    configuration: &Configuration,
) -> bool {
    let mut expressions = vec![listed];
    while let Some(module) = configuration.module(calls.iter().map(|(name, _)| *name)) {
        let references = expressions.iter().flat_map(|listed| listed.references());
        let mut variables = Vec::from_iter(references.filter_map(|it| match steps(it)[..] {
            ["var", name, ..] => Some(name),
            _ => None,
        }));
        variables.sort_unstable();
        variables.dedup();
        if variables
            .iter()
            .any(|name| module.has_sensitive_variable(name))
        {
            return true;
        }
        let Some(((name, _), outer)) = calls.split_last() else {
            break;
        };
        let caller = configuration.module(outer.iter().map(|(name, _)| *name));
        let call = caller.and_then(|caller| caller.module_calls.get(*name));
        expressions = (variables
            .iter()
            .filter_map(|name| call?.expressions.get(*name)))
        .collect();
        calls = outer;
    }
    false
}

impl SecretFinder {
    pub fn paths(&self, value: &Data) -> Vec<AttrPath> {
        let is_copy = |it: &Data| it.as_str().is_some_and(|text| self.texts.occur_in(text));
        let mut named = paths_where(value, &|it| self.guesses_by_name && it.as_str().is_some());
        named.retain(is_named_like_secret);
        [paths_where(value, &is_copy), named, self.paths.clone()].concat()
    }
}

fn is_named_like_secret(path: &AttrPath) -> bool {
    let keys = path.0.iter().filter_map(|step| match step {
        AttrStep::Key(key) => Some([".", key]),
        AttrStep::Index(_) => None,
    });
    SECRET_NAME.is_match(&keys.flatten().collect::<String>())
}
