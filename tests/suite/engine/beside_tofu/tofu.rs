//! Applies a step with OpenTofu, and learns from its apply graph which orders it meant to keep.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::cloud::{Cloud, Operation};
use super::compare::{Actions, Expected, Outcome, transitive};
use super::config::{Config, Resource, Step};
use super::events;
use crate::providers::fixture::TEST_PROVIDER;
use crate::support::{Ran, Scratch};

const TYPE: &str = "test_object.";

pub const REQUIRED_PROVIDERS: &str = r#"terraform {
  required_providers {
    test = { source = "acme/test" }
  }
}
"#;

pub struct Tofu {
    program: PathBuf,
    pub root: Scratch,
}

impl Tofu {
    /// With an override there is no `init`, and no other way to install a provider is allowed.
    pub fn new(program: &Path) -> Tofu {
        let mut root = Scratch::new();
        let plugins = root.plugins();
        let link = plugins.join("terraform-provider-test");
        std::os::unix::fs::symlink(&*TEST_PROVIDER, link).unwrap();
        let overrides = format!("dev_overrides {{ \"acme/test\" = {plugins:?} }}");
        root.write(
            "tofurc",
            format!("provider_installation {{\n{overrides}\n}}\n"),
        );
        root.write("providers.tf", REQUIRED_PROVIDERS);
        root.set("TF_CLI_CONFIG_FILE", root.path("tofurc"));
        root.set("TF_DISABLE_PLUGIN_TLS", "1");
        root.set("PLUGIN_UNIX_SOCKET_DIR", root.home());
        let program = program.into();
        Tofu { program, root }
    }

    pub fn cloud(&self) -> Cloud<'_> {
        Cloud(&self.root)
    }

    /// `None` if OpenTofu finds a cycle, and so changes nothing.
    pub fn apply(&self, step: &Step) -> Option<Expected> {
        self.root.write("main.tf", hcl(&step.config));
        let actions = self.plan(step, &step.only)?;
        // Targets prune the apply graph too, which can drop a change that was planned for a
        // dependency. With every changed address as a target, the whole plan is carried out.
        if !step.only.is_empty() && actions.iter().any(|(at, _)| !step.only.contains(at)) {
            let changed = actions.iter().map(|(address, _)| address);
            let targets: Vec<_> = changed.chain(&step.only).cloned().collect();
            assert_eq!(self.plan(step, &targets)?, actions);
        }
        let graph = self.run("graph -plan=step.plan").succeeds().stdout;
        let operations = operations(&self.run("apply -json step.plan").succeeds());
        let pairs = transitive(edges(&graph)).into_iter();
        let pairs = pairs.filter_map(|(first, then)| {
            Some((
                operations.get(&first)?.clone(),
                operations.get(&then)?.clone(),
            ))
        });
        let replacements = operations.iter().filter_map(|(node, create)| {
            let delete = operations.get(&format!("{node} (destroy)"))?;
            Some((delete.clone(), create.clone()))
        });
        let expected = Expected {
            order: pairs.collect(),
            replacements: replacements.collect(),
            outcome: Outcome::new(actions, &self.cloud()),
        };
        expected.assert_consistent(operations.values());
        Some(expected)
    }

    fn plan(&self, step: &Step, targets: &[String]) -> Option<Actions> {
        let flags = (step.destroy.then(|| "-destroy".to_owned()).into_iter())
            .chain(step.replace.iter().map(|at| format!("-replace={TYPE}{at}")))
            .chain(targets.iter().map(|at| format!("-target={TYPE}{at}")));
        let flags = flags.collect::<Vec<_>>().join(" ");
        let ran = self.run(&format!("plan -json -out=step.plan {flags}"));
        if ran.code == Some(1) && ran.stdout.contains("Error: Cycle: ") {
            return None;
        }
        let mut actions = Actions::new();
        for event in events(&ran.succeeds(), "type", "planned_change") {
            let change = &event["change"];
            let action = change["action"].as_str().unwrap();
            actions.insert((address(change), action.into()));
            if change.get("previous_resource").is_some() {
                actions.insert((address(change), "move".into()));
            }
        }
        Some(actions)
    }

    pub fn run(&self, arguments: &str) -> Ran {
        let mut command = self.root.program(&self.program);
        Ran::of(command.args(arguments.split_whitespace()))
    }
}

fn address(subject: &Value) -> String {
    subject["resource"]["resource_name"]
        .as_str()
        .unwrap()
        .into()
}

/// What the apply did, by the node of the graph that did it.
fn operations(applied: &Ran) -> BTreeMap<String, Operation> {
    // An old object's id is told at the start, and a new one's at the end.
    let hooks = ["apply_start", "apply_complete"].map(|kind| events(applied, "type", kind));
    let operations = hooks.iter().flatten().filter_map(|event| {
        let hook = &event["hook"];
        let (verb, id) = (hook["action"].as_str()?, hook["id_value"].as_str()?);
        let node = match verb {
            "create" | "update" => address(hook),
            "delete" => address(hook) + " (destroy)",
            _ => return None,
        };
        Some((node, format!("{verb} {id}")))
    });
    operations.collect()
}

/// The edges of a DOT graph, each with the node that runs first at the front.
///
/// No apply fails, so an address has at most one old object, whether or not it is deposed.
fn edges(graph: &str) -> BTreeSet<(String, String)> {
    let node = |quoted: &str| {
        let name = quoted
            .trim()
            .trim_matches('"')
            .trim_start_matches("[root] ");
        let name = name.trim_start_matches(TYPE);
        match name.split_once(" (destroy") {
            Some((address, _)) => format!("{address} (destroy)"),
            None => name.into(),
        }
    };
    let arrows = graph.lines().filter_map(|line| line.split_once(" -> "));
    arrows
        .map(|(then, first)| (node(first), node(then)))
        .collect()
}

pub fn hcl(config: &Config) -> String {
    let resources = config.resources.iter();
    resources.map(|resource| blocks(config, resource)).collect()
}

fn blocks(config: &Config, resource: &Resource) -> String {
    let list = |references: Vec<String>| {
        let qualified: Vec<_> = references.iter().map(|to| format!("{TYPE}{to}")).collect();
        format!("[{}]", qualified.join(", "))
    };
    let template =
        |attribute| config.template(resource, attribute, |to| format!("${{{TYPE}{to}}}"));
    let mut lifecycle = Vec::new();
    if resource.create_before_destroy {
        lifecycle.push("create_before_destroy = true".into());
    }
    lifecycle.extend(resource.ignore_changes.map(|attribute| match attribute {
        "*" => "ignore_changes = all".into(),
        _ => format!("ignore_changes = [{attribute}]"),
    }));
    let (depends_on, triggers) = (config.depends_on(resource), config.triggers(resource));
    if !triggers.is_empty() {
        lifecycle.push(format!("replace_triggered_by = {}", list(triggers)));
    }
    let mut body = ["name", "value"]
        .map(|name| format!("{name} = \"{}\"", template(name)))
        .to_vec();
    if !depends_on.is_empty() {
        body.push(format!("depends_on = {}", list(depends_on)));
    }
    if !lifecycle.is_empty() {
        body.push(format!(
            "lifecycle {{\n    {}\n  }}",
            lifecycle.join("\n    ")
        ));
    }
    let (address, body) = (&resource.address, body.join("\n  "));
    let mut text = format!("resource \"test_object\" \"{address}\" {{\n  {body}\n}}\n");
    if let Some(old) = &resource.moved_from {
        text += &format!("moved {{\n  from = {TYPE}{old}\n  to = {TYPE}{address}\n}}\n");
    }
    text
}
