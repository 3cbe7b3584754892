//! Applies a step with pravo.

use super::cloud::Cloud;
use super::compare::{Actions, Outcome};
use super::config::{Config, Resource, Step};
use super::events;
use crate::providers::fixture::Fixture;
use crate::support::Ran;

pub struct Pravo(Fixture);

impl Pravo {
    pub fn new() -> Pravo {
        Pravo(Fixture::new(""))
    }

    pub fn cloud(&self) -> Cloud<'_> {
        Cloud(&self.0)
    }

    pub fn apply(&self, step: &Step) -> Result<Outcome, Ran> {
        let before = self.cloud().objects();
        let ran = self.0.declare(&cue(&step.config)).run(&arguments(step));
        if ran.code != Some(0) {
            return Err(ran);
        }
        let mut actions = Actions::new();
        for event in events(&ran, "kind", "plan") {
            for change in event["plan"]["changes"].as_array().unwrap() {
                let text = |key: &str| change[key].as_str().unwrap().to_owned();
                // OpenTofu drops the record of an object that is gone without a word.
                let id = change["before"]["id"].as_str().unwrap_or_default();
                if text("action") != "delete" || before.contains_key(id) {
                    // OpenTofu's destroy makes the moves first.
                    let mut resources = step.config.resources.iter().filter(|_| step.destroy);
                    let moved = resources.find(|it| it.moved_from == Some(text("addr")));
                    let address = moved.map_or(text("addr"), |it| it.address.clone());
                    actions.insert((address, text("action")));
                }
            }
        }
        actions.retain(|(_, action)| action != "no-op");
        Ok(Outcome::new(actions, &self.cloud()))
    }
}

pub fn arguments(step: &Step) -> String {
    let command = if step.destroy { "destroy" } else { "apply" };
    let mut arguments = format!("{command} --auto-approve --json");
    if step.refresh {
        arguments += " --refresh";
    }
    if let Some(address) = &step.replace {
        arguments += &format!(" --replace {address}");
    }
    if !step.only.is_empty() {
        arguments += &format!(" --only {}", step.only.join(","));
    }
    arguments
}

pub fn cue(config: &Config) -> String {
    let resources = config.resources.iter();
    resources.map(|resource| field(config, resource)).collect()
}

fn field(config: &Config, resource: &Resource) -> String {
    let template = |attribute| config.template(resource, attribute, |to| format!("\\({to})"));
    let mut fields = ["name", "value"]
        .map(|name| format!("{name}: \"{}\"", template(name)))
        .to_vec();
    for (label, references) in [
        ("$depends_on", config.depends_on(resource)),
        (
            "$lifecycle: replace_triggered_by",
            config.triggers(resource),
        ),
    ] {
        if !references.is_empty() {
            fields.push(format!("{label}: [{}]", references.join(", ")));
        }
    }
    if resource.create_before_destroy {
        fields.push("$lifecycle: create_before_destroy: true".into());
    }
    if let Some(attribute) = resource.ignore_changes {
        fields.push(format!("$lifecycle: ignore_changes: [\"{attribute}\"]"));
    }
    if let Some(old) = &resource.moved_from {
        fields.push(format!("$from: \"{old}\""));
    }
    format!(
        "{}: #Object & {{{}}}\n",
        resource.address,
        fields.join(", ")
    )
}
