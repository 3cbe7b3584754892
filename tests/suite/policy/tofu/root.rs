//! A root that the real OpenTofu plans, and the addresses that rules see in its plan.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::policy::kit::*;
use crate::support::{Ran, Scratch, program};

/// Stands for an unknown.
pub const GUESS: &str = "?";

pub struct Root {
    pub scratch: Scratch,
    tofu: PathBuf,
}

/// Lists of addresses, by `ADDRESS references.ATTRIBUTE` and by `ADDRESS dependencies`.
pub struct Seen(pub BTreeMap<String, Vec<String>>);

impl Root {
    pub fn new() -> Option<Root> {
        Some(Root {
            tofu: program("tofu")?,
            scratch: Scratch::new(),
        })
    }

    #[track_caller]
    pub fn tofu(&self, arguments: &str) -> Ran {
        Ran::of(
            self.scratch
                .program(&self.tofu)
                .args(arguments.split_whitespace()),
        )
        .succeeds()
    }

    /// `provider` is the path of any installed provider.
    #[track_caller]
    pub fn init(&self, provider: &std::path::Path) {
        self.tofu(&format!(
            "init -plugin-dir={}",
            provider.ancestors().nth(3).unwrap().display()
        ));
    }

    /// Writes `binary.plan` and `plan.json`.
    #[track_caller]
    pub fn plan(&self, flags: &str) -> Value {
        self.tofu(&format!("plan -out=binary.plan {flags}"));
        let shown = self.tofu("show -json binary.plan");
        self.scratch.write("plan.json", &shown.stdout);
        shown.json()
    }

    #[track_caller]
    pub fn judge(&self, rule: &str) -> Ran {
        self.scratch
            .write("r.cue", rule)
            .run("check -p r.cue --json plan.json")
    }
}

impl Seen {
    /// By a rule that refuses every address, and is undecided on every unknown.
    #[track_caller]
    pub fn in_plan(scratch: &Scratch, flags: &str) -> Seen {
        let rule = each(r#"references?: [string]: [...""], dependencies?: [...""]"#);
        let report = scratch
            .write("seen.cue", rule)
            .run(&format!("check -p seen.cue --json {flags} plan.json"))
            .json();
        let mut seen = BTreeMap::<_, BTreeMap<_, _>>::new();
        for finding in report["findings"]
            .as_array()
            .unwrap_or_else(|| panic!("{report}"))
        {
            let text = |key| finding[key].as_str().unwrap();
            let (list, index) = text("path").rsplit_once('.').unwrap_or((text("path"), "0"));
            let found = text("message")
                .split_once(" is ")
                .and_then(|it| it.1.split_once("; wanted"));
            let element = match text("verdict") {
                "undecided" => GUESS.to_owned(),
                _ => serde_json::from_str(found.unwrap().0).unwrap(),
            };
            let list = seen.entry(format!("{} {list}", text("addr"))).or_default();
            list.insert(index.parse::<usize>().unwrap(), element);
        }
        Seen(
            seen.into_iter()
                .map(|(key, list)| (key, list.into_values().collect()))
                .collect(),
        )
    }

    pub fn of(&self, address: &str, list: &str) -> &[String] {
        self.0
            .get(&format!("{address} {list}"))
            .map_or(&[], Vec::as_slice)
    }

    /// The list on one line, with `t.` for `terraform_data.` here and in `address`.
    pub fn short(&self, address: &str, list: &str) -> String {
        let all = self.of(&address.replace("t.", "terraform_data."), list);
        all.join(" ").replace("terraform_data.", "t.")
    }
}

/// The `terraform` block of a module that uses one of HashiCorp's providers.
pub fn requiring(name: &str, version: &str) -> String {
    let version = if version.is_empty() {
        String::new()
    } else {
        format!(", version = {version:?}")
    };
    let source = format!("registry.terraform.io/hashicorp/{name}");
    format!(
        "terraform {{\n required_providers {{\n {name} = {{ source = {source:?}{version} }}\n }}\n}}\n"
    )
}
