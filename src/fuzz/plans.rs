//! Fuzzes the inputs of `pravo check` and the webhook, from reading through judging to the reports.

use jiff::Timestamp;
use pravo_cue::load::Tags;
use rand::Rng;
use serde_json::{Value, json};

use super::mutate::{self, pick};
use super::{FuzzRng, cue, run_round, samples};
use crate::engine::root::pravo_package;
use crate::policy::{Catalog, Checker, Input, Policy, ReadOptions, Report, RuleLoader};

const RULES: &str = r#"package rules

import "pravo.dev/pravo"

keep: pravo.#Policy & {
	rule: changes: [...{
		addr:     string
		destroys: bool
		if destroys {error("\(addr) may not be destroyed")}
	}]
}

quoting: pravo.#Policy & {
	level: "warn"
	rule: changes: [...{after?: {[string]: _, metadata?: [string]: int, tags?: [string]: int}}]
}
"#;

#[test]
fn no_damage_hides_a_delete_or_escapes_into_a_report() {
    let (policies, documents) = (policies(), documents());
    let manifests = samples("examples/policies/kubernetes", "yaml");
    let make = |rng: &mut FuzzRng| {
        let document = pick(rng, &documents);
        match rng.gen_range(0..8) {
            0 => mutate::bytes(rng, document.to_string().as_bytes()),
            1 | 2 => cue::mutated_yaml(rng, &manifests),
            _ => mutate::json(rng, document).to_string().into(),
        }
    };
    run_round(600, make, |bytes| {
        let options = &ReadOptions::at(Timestamp::UNIX_EPOCH);
        let Ok(input) = Input::from_reader("input".into(), bytes, options) else {
            return false;
        };
        let mut checker = Checker::new(&policies);
        if checker.check(&input).is_err() {
            return false;
        }
        let deletes = serde_json::from_slice(bytes).is_ok_and(|document| deletes(&document));
        assert!(!deletes || checker.report.refuses(), "a delete passes");
        assert_no_injection(&checker.report);
        true
    });
}

fn policies() -> Vec<Policy> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rules.cue"), RULES).unwrap();
    let rule_loader = RuleLoader {
        pravo_package: pravo_package(),
        data: Vec::new(),
        tags: Tags::default(),
    };
    let rules = rule_loader.load(&[folder.path().into()], &Catalog::default());
    rules.unwrap().into_iter().map(|rule| rule.policy).collect()
}

/// Valid inputs to mutate, chosen so that each input format is about as likely as the others.
fn documents() -> Vec<Value> {
    let parse = |text: &String| text.parse::<Value>().unwrap();
    let mut tofu = parse(&samples("tests/suite/policy/estate", "json")[0]);
    for unread in ["prior_state", "planned_values", "variables"] {
        tofu[unread] = json!({});
    }
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}});
    let review = |operation| {
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": "1", "kind": {"kind": "Pod"}, "name": "web", "namespace": "shop",
            "operation": operation, "userInfo": {"username": "ci", "groups": ["ops"]},
            "object": pod, "oldObject": pod,
        }})
    };
    let native = json!({"format": 1, "outputs": {"id": {"$unknown": true}}, "changes": [{
        "addr": "web.db", "mode": "managed", "type": "db", "name": "db", "action": "replace",
        "before": {"tags": {"owner": "a"}}, "after": {"tags": {"owner": "b"}, "key": ["k"]},
        "sensitive": [["key", 0]], "requires_replace": ["tags"], "dependencies": ["web.net"],
    }]});
    let cases = samples("examples/policies/aws/cases/few_deletes", "json");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [pod]});
    let others = [tofu, review("UPDATE"), review("DELETE"), native, list];
    cases.iter().map(parse).chain(others).collect()
}

/// Whether a document deletes something, by the plainest reading of each form.
fn deletes(document: &Value) -> bool {
    let managed = |key: &str| {
        let changes = document[key].as_array().into_iter().flatten();
        changes.filter(|change| change["mode"] == "managed")
    };
    let mut actions = (managed("resource_changes"))
        .flat_map(|change| change["change"]["actions"].as_array().into_iter().flatten())
        .chain(managed("changes").map(|change| &change["action"]));
    actions.any(|action| action == "delete" || action == "replace")
        || document["kind"] == "AdmissionReview" && document["request"]["operation"] == "DELETE"
}

/// Asserts that no input text acts as a control character, a GitHub command or markup in a report.
fn assert_no_injection(report: &Report) {
    let writers = [
        Report::write_github,
        Report::write_junit,
        Report::write_sarif,
    ];
    let [github, junit, sarif] = writers.map(|write| {
        let mut bytes = Vec::new();
        write(report, &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    });
    for text in [&github, &junit, &report.to_text()] {
        let is_forbidden = |c: char| c.is_control() && c != '\n' || c == '\u{ffff}';
        assert!(
            !text.contains(is_forbidden),
            "a control character is printed"
        );
    }
    let commands = github.lines().filter(|line| line.starts_with("::"));
    assert!(
        commands.count() == report.findings.len(),
        "a command is forged"
    );

    let (mut reader, mut failures) = (quick_xml::Reader::from_str(&junit), 0);
    loop {
        match reader.read_event().expect("JUnit is not XML") {
            quick_xml::events::Event::Start(element) => {
                assert!(element.attributes().all(|attribute| attribute.is_ok()));
                failures += usize::from(element.name().0 == "failure");
            }
            quick_xml::events::Event::Eof => break,
            _ => {}
        }
    }
    let refusing = report.findings.iter().filter(|entry| entry.refuses());
    assert!(failures == refusing.count(), "an element is forged");
    let sarif: Value = serde_json::from_str(&sarif).expect("SARIF is not JSON");
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    assert!(results.len() == report.findings.len() - report.summary.waived);
}
