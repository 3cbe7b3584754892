//! The rules under `examples/`, which use the pack, and their cases.

use std::path::Path;

use pravo_cue::encoding::{json, yaml};
use pravo_cue::load::{Tags, read_source};
use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use super::documents::damage;
use crate::engine::root::pravo_package;
use crate::policy::files::files_under;
use crate::policy::rule::{Catalog, Policy, RuleLoader};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/policies");

/// Each example rule with all of its cases, both passing and failing.
pub fn all() -> Vec<(Policy, Vec<Value>)> {
    let mut examples = Vec::new();
    for folder in ["aws", "kubernetes"].map(|name| Path::new(EXAMPLES).join(name)) {
        let types = Path::new(EXAMPLES).join("aws/instance-types.yaml");
        let rule_loader = RuleLoader {
            pravo_package: pravo_package(),
            data: vec![("instance_types".into(), types)],
            tags: Tags::default(),
        };
        let rules = rule_loader.load(std::slice::from_ref(&folder), &Catalog::default());
        for policy in rules.unwrap().into_iter().map(|rule| rule.policy) {
            let files = files_under(&folder.join("cases").join(&policy.name), None).unwrap();
            examples.push((policy, files.iter().flat_map(|file| read(file)).collect()));
        }
    }
    examples
}

fn read(file: &Path) -> Vec<Value> {
    let documents = yaml::read(&read_source(file, "case").unwrap()).unwrap();
    let texts = documents.iter().map(|data| json::write(data, false));
    texts.map(|text| text.parse().unwrap()).collect()
}

/// A random case with some mutations. Only the values that a rule judges are changed, so that the
/// case can still be read.
pub fn damaged(random: &mut StdRng, cases: &[Value]) -> Value {
    let mut case = cases.choose(random).unwrap().clone();
    for _ in 0..random.gen_range(0..3) {
        let Some(Value::Array(changes)) = case.get_mut("resource_changes") else {
            damage(random, &mut case["spec"]);
            continue;
        };
        let delta = &mut changes.choose_mut(random).unwrap()["change"];
        let keys = (delta["after"].as_object()).map(|after| Vec::from_iter(after.keys().cloned()));
        match (
            keys.unwrap_or_default().choose(random),
            random.gen_range(0..6),
        ) {
            (Some(key), 0) => delta["after_unknown"] = json!({key: true}),
            (Some(key), 1) => delta["after_sensitive"] = json!({key: true}),
            _ => damage(random, &mut delta["after"]),
        }
    }
    case
}
