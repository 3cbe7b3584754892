//! Inputs that are large enough to be read on several cores must read as small ones do.

use serde_json::{Value, json};

use super::kit::*;
use crate::support::{Ran, Scratch};

const ESTATE: &str = include_str!("estate/plan.json");

/// Large enough to be read in parts, each of which starts at a guess.
fn large_plan() -> Value {
    let changes = (0..300).map(|n| {
        let lookalike = change("inner", "delete", json!({"é": "é".repeat(4000)}));
        let mut own = change(&format!("n{n}"), "create", json!({"changes": [lookalike]}));
        if n % 3 == 0 {
            own = change(
                &format!("n{n}"),
                "delete",
                json!({"text": "x".repeat(20_000)}),
            );
        }
        own["skipped"] = (n == 150).into();
        own
    });
    plan(changes)
}

#[test]
fn a_large_plan_has_its_own_changes_and_no_others_however_it_is_laid_out() {
    let scratch = Scratch::new();
    scratch.write("r.cue", NO_DESTROY);
    let plain = large_plan();
    let decoy = json!({"changes": [change("decoy", "create", json!({}))]});
    let decoyed = json!({"format": 1, "outputs": decoy, "changes": plain["changes"]});
    let expected = (0..300).step_by(3).filter(|&n| n != 150);
    let expected = Vec::from_iter(expected.map(|n| format!("n{n}")));
    for text in [plain.to_string(), format!("{plain:#}"), decoyed.to_string()] {
        let ran = scratch
            .write("plan.json", text)
            .run("check -p r.cue plan.json --json");
        let report = ran.exits(5).json();
        assert_eq!(column(&report, "addr"), expected);
        assert_eq!(report["summary"]["changes"], 299);
    }
}

#[test]
fn a_fault_late_in_a_large_plan_is_refused() {
    let scratch = Scratch::new();
    scratch.write("r.cue", NO_DESTROY);
    let text = large_plan().to_string();
    for (damaged, complaint) in [
        (
            text.replace(r#""n297","action":"delete""#, r#""n297","action":"drop""#),
            "expected",
        ),
        (
            text.replace(r#""n297","action":"delete""#, r#""n297","action":"update""#),
            "no after",
        ),
        (
            format!(r#"{},"changes":[]}}"#, &text[..text.len() - 1]),
            "duplicate",
        ),
        (text[..text.len() - 1].to_owned(), "cut off"),
    ] {
        let ran = scratch
            .write("plan.json", damaged)
            .run("check -p r.cue plan.json");
        ran.exits(1).says(complaint);
    }
}

/// A list that opens as `resource_changes` does, and belongs to no plan.
fn lookalikes() -> Value {
    let change = json!({"actions": ["delete"], "before": {}});
    let entry = |mode| json!({"address": "decoy.a", "mode": mode, "type": "decoy", "name": "a", "change": change});
    let object = json!({"address": "data.decoy.b", "mode": "data", "type": "decoy", "name": "b", "values": {}});
    json!([[entry("managed"), entry("data")], [object]])
}

/// Adds a key that no reader knows to every resource instance. Lookalikes lie all through it, so
/// that most parts of the text start at one.
fn pad_instances(value: &mut Value, bytes: usize) {
    match value {
        Value::Array(elements) => elements.iter_mut().for_each(|it| pad_instances(it, bytes)),
        Value::Object(members) if members.contains_key("mode") => {
            let piece = json!([lookalikes(), "é".repeat(5_000)]);
            members.insert("padding".into(), vec![piece; bytes / 10_000].into());
        }
        Value::Object(members) => members.values_mut().for_each(|it| pad_instances(it, bytes)),
        _ => {}
    }
}

#[test]
fn a_large_plan_of_opentofu_reads_as_a_small_one_does() {
    let padded_by = |bytes| {
        let mut plan: Value = serde_json::from_str(ESTATE).unwrap();
        pad_instances(&mut plan, bytes);
        plan["output_changes"]["decoys"] = json!({"actions": ["create"], "after": lookalikes()});
        plan["variables"] = json!({"decoys": {"value": lookalikes()}});
        plan
    };
    let scratch = Scratch::new();
    let all = "changes: _, resources: _, outputs: _, providers: _, summary: _, modules: _";
    let shown = r#"[for c in changes {[c.addr, c.action]}], [for r in resources {r.addr}], outputs.decoys, providers, summary, modules"#;
    let rule = format!("{all}\nif outputs.decoys != _|_ {{error(json.Marshal([{shown}]))}}");
    scratch.write("r.cue", with_imports(&rule));
    let outputs = |text: String| {
        scratch.write("plan.json", text);
        ["json", "markdown"].map(|format| {
            let ran = scratch.run(&format!("check -p r.cue plan.json --format {format}"));
            ran.exits(5).stdout
        })
    };
    let expected = outputs(padded_by(0).to_string());
    assert!(expected[0].contains("decoy.a") && expected[0].contains("data.local_file"));
    for bytes in [50_000, 130_000] {
        let padded = padded_by(bytes);
        assert!(padded.to_string().len() > 2 << 20);
        assert_eq!(outputs(padded.to_string()), expected);
        assert_eq!(outputs(format!("{padded:#}")), expected);
    }
}

#[test]
fn a_fault_late_in_a_large_plan_of_opentofu_is_refused_at_its_line() {
    let mut plan: Value = serde_json::from_str(ESTATE).unwrap();
    pad_instances(&mut plan, 50_000);
    let scratch = Scratch::new();
    scratch.write("r.cue", NO_DESTROY);
    for place in [
        "/resource_changes/15/change",
        "/prior_state/values/root_module",
        "/errored",
    ] {
        let mut damaged = plan.clone();
        *damaged.pointer_mut(place).unwrap() = "misplaced".into();
        let text = format!("{damaged:#}");
        let line = 1 + text
            .lines()
            .position(|it| it.contains("misplaced"))
            .unwrap();
        let expected = if place == "/errored" {
            "a boolean"
        } else {
            "an object"
        };
        let ran = scratch
            .write("plan.json", text)
            .run("check -p r.cue plan.json");
        let complaint = format!("expected {expected} at line {line} ");
        ran.exits(1).says(&complaint).never_says("misplaced");
    }
    // With its list cut out, this would be a string like any other.
    let unescaped = format!(r#""text {}""#, lookalikes()[0]);
    let text = plan.to_string().replacen(r#""1.11.5""#, &unescaped, 1);
    assert!(text.contains(&unescaped));
    scratch
        .write("plan.json", text)
        .run("check -p r.cue plan.json")
        .exits(1);
}

#[test]
fn every_object_of_a_long_stream_or_list_is_reported_at_its_line() {
    let objects = Vec::from_iter((0..300).map(|number| {
        let mut map = object("ConfigMap", &format!("n{number}"));
        map["metadata"]["ownerReferences"] = json!([object("Pod", "owner")]);
        map["data"] = json!({"text": "x".repeat(10_000)});
        map
    }));
    let list = json!({"apiVersion": "v1", "items": objects, "kind": "List"});
    let each_as = |form: fn(&Value) -> String| objects.iter().map(form).collect::<String>();
    let scratch = Scratch::new();
    scratch.write("r.cue", each(r#"name: string, error(name)"#));
    for (file, text) in [
        ("list.json", format!("{list:#}")),
        ("stream.json", each_as(|it| format!("{it:#}\n"))),
        ("stream.yaml", each_as(|it| format!("---\r\n{it:#}\n"))),
    ] {
        // An object opens two lines above its kind.
        let kinds = text
            .lines()
            .zip(1..)
            .filter(|(line, _)| line.contains("ConfigMap"));
        let lines = Vec::from_iter(kinds.map(|(_, number)| json!(number - 2)));
        let ran = scratch
            .write(file, text)
            .run(&format!("check -p r.cue {file} --json"));
        let report = ran.exits(5).json();
        let names = Vec::from_iter((0..300).map(|number| format!("n{number}")));
        assert_eq!(column(&report, "message"), names);
        let findings = report["findings"].as_array().unwrap().iter();
        assert_eq!(
            Vec::from_iter(findings.map(|it| it["source"]["line"].clone())),
            lines
        );
    }
}

#[test]
fn many_files_are_reported_in_order_and_the_first_fault_ends_the_run() {
    let scratch = Scratch::new();
    scratch.write(
        "r.cue",
        each(r#"name: string, if strings.HasSuffix(name, "00") {error(name)}"#),
    );
    for number in 1000..2200 {
        let text = object("Pod", &format!("n{number}")).to_string();
        scratch.write(&format!("all/{number}.json"), text);
    }
    let report = scratch.run("check -p r.cue all --json").exits(5).json();
    let names = Vec::from_iter((10..22).map(|hundreds| format!("n{hundreds}00")));
    assert_eq!(column(&report, "message"), names);
    assert_eq!(report["summary"]["inputs"], 1200);
    scratch
        .write("all/1500.json", "{")
        .write("all/1501.json", "{");
    let ran = scratch.run("check -p r.cue all");
    ran.exits(1).says("1500.json").never_says("1501.json");
}

#[test]
fn a_long_standard_input_is_read_whole_whatever_its_length() {
    let scratch = Scratch::new();
    scratch.write("r.cue", NO_DESTROY);
    let text = plan([change("a", "delete", json!({}))]).to_string();
    // Around the size of the pieces that a stream is read in.
    for length in [(4 << 20) - 1, 4 << 20, (4 << 20) + 1, 9 << 20] {
        let blanks = " ".repeat(length - text.len());
        scratch.write("plan.json", text.replacen(':', &format!(":{blanks}"), 1));
        let input = std::fs::File::open(scratch.path("plan.json")).unwrap();
        let ran = Ran::of(scratch.command("check -p r.cue -").stdin(input));
        ran.exits(5).says("a: nothing may be destroyed");
    }
}
