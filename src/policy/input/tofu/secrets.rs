//! The secrets of values that a plan gives no marks for, as Terraform did before 0.15. Such a plan
//! still says which variables and outputs are sensitive. What only a provider's schema calls
//! sensitive is told by its name.

use std::sync::{Arc, LazyLock};

use pravo_cue::Data;
use regex::Regex;
use serde_json::Value as Json;

use super::address::{Instance, Segment, steps};
use super::configuration::{Configuration, Listed};
use super::json::{Head, Values};
use crate::model::{AttrPath, Secrets, Step};
use crate::policy::input::marks::paths_where;

/// For a path with a dot before each key. The plain words count only for a whole attribute.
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
pub struct Unmarked {
    texts: Arc<Secrets>,
    /// What is made from a sensitive variable need not hold a copy of it.
    paths: Vec<AttrPath>,
    goes_by_names: bool,
}

impl PlanSecrets {
    pub fn of(plan: &Head, values: [&Values; 2]) -> PlanSecrets {
        let root = plan.configuration.as_ref().map(|it| &it.root_module);
        let texts = Secrets::default();
        for (name, variable) in plan.variables.iter().flatten() {
            if root.is_some_and(|root| root.has_sensitive_variable(name)) {
                variable.value.iter().for_each(|value| see(value, &texts));
            }
        }
        let stated = values.into_iter().flat_map(|values| &values.outputs);
        let declared = root.iter().flat_map(|root| &root.outputs);
        let outputs = (stated.map(|(name, output)| (name, output.sensitive)))
            .chain(declared.map(|(name, output)| (name, output.sensitive)));
        let outputs = Vec::from_iter(outputs.filter(|it| it.1).map(|(name, _)| name.clone()));
        for delta in outputs
            .iter()
            .filter_map(|name| plan.output_changes.as_ref()?.get(name))
        {
            for text in [delta.before, delta.after].into_iter().flatten() {
                see(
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

    pub fn of_output(&self, name: &str) -> Option<Arc<Unmarked>> {
        let is_sensitive = self.outputs.iter().any(|output| output == name);
        self.with_paths(Vec::from_iter(is_sensitive.then(AttrPath::default)), false)
    }

    pub fn of_object(
        &self,
        address: &str,
        has_marks: bool,
        configuration: Option<&Configuration>,
    ) -> Option<Arc<Unmarked>> {
        let mut paths = Vec::new();
        if let Some(configuration) = configuration {
            let instance = Instance::parse(address);
            let attributes = configuration
                .resource(&instance)
                .into_iter()
                .flat_map(|it| &it.expressions);
            for (name, listed) in attributes {
                if names_secret(listed, &instance.modules, configuration) {
                    paths.push(AttrPath(vec![Step::Key(name.as_str().into())]));
                }
            }
        }
        self.with_paths(paths, self.is_old && !has_marks)
    }

    fn with_paths(&self, paths: Vec<AttrPath>, goes_by_names: bool) -> Option<Arc<Unmarked>> {
        let texts = self.texts.clone();
        (goes_by_names || !paths.is_empty() || !texts.is_empty()).then(|| {
            Arc::new(Unmarked {
                texts,
                paths,
                goes_by_names,
            })
        })
    }
}

fn see(value: &Json, texts: &Secrets) {
    match value {
        Json::String(text) => texts.see_text(text.as_str().into()),
        Json::Array(elements) => elements.iter().for_each(|it| see(it, texts)),
        Json::Object(members) => members.values().for_each(|it| see(it, texts)),
        _ => {}
    }
}

/// Whether an expression names a sensitive variable, or one that a module call fills from such.
fn names_secret(listed: &Listed, mut calls: &[Segment], configuration: &Configuration) -> bool {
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

impl Unmarked {
    pub fn paths(&self, value: &Data) -> Vec<AttrPath> {
        let is_copy = |it: &Data| it.as_str().is_some_and(|text| self.texts.occur_in(text));
        let mut named = paths_where(value, &|it| self.goes_by_names && it.as_str().is_some());
        named.retain(is_named_like_secret);
        [paths_where(value, &is_copy), named, self.paths.clone()].concat()
    }
}

fn is_named_like_secret(path: &AttrPath) -> bool {
    let keys = path.0.iter().filter_map(|step| match step {
        Step::Key(key) => Some([".", key]),
        Step::Index(_) => None,
    });
    SECRET_NAME.is_match(&keys.flatten().collect::<String>())
}
