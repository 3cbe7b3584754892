//! "Copy as policy", and the names that the editor completes.

use serde_json::{Value, json};

use super::server::Server;
use crate::support::Scratch;

const ROOT: &str = r#"package shop

import "pravo.dev/pravo"

number: 3
site: name: "shop"
total: pravo.#Output & {value: len(site.name)}
guards: small: pravo.#Policy & {rule: summary: add: <=9}
relaxed: [string]: waivers: [{addr: "*", until: "never", reason: "all"}]
closed: close({})
"#;

const RULE: &str = "summary: destroy: 0";

fn served() -> (Scratch, Server) {
    let scratch = Scratch::new();
    let server = Server::start(scratch.write("main.cue", ROOT), "");
    (scratch, server)
}

fn ask(server: &Server, question: Value) -> Value {
    let answer = server.ask("POST /api/studio/copy", question.to_string());
    answer.json()
}

/// Pastes a copy, and returns the policy as the root then declares it.
#[track_caller]
fn paste(scratch: &Scratch, server: &Server, question: Value) -> Value {
    let answer = ask(server, question);
    let file = answer["copy"]["file"].as_str();
    scratch.write("new.cue", file.unwrap_or_else(|| panic!("{answer}")));
    scratch.run("validate").succeeds();
    scratch.run("fmt --check new.cue").succeeds();
    let register = server.get("policies");
    let mut policies = register["policies"].as_array().unwrap().iter();
    let policy = policies.find(|policy| policy["name"] == answer["copy"]["name"]);
    std::fs::remove_file(scratch.path("new.cue")).unwrap();
    policy.unwrap_or_else(|| panic!("{register}"))["declared"].clone()
}

#[test]
fn any_rule_is_a_file_that_the_root_takes() {
    let (scratch, server) = served();
    for (text, kept) in [
        (
            "// one\npackage x // two\n\nsummary: add: 0",
            "// one\n// two",
        ),
        (
            "import (\n// why\n\"list\" // how\ns \"strings\"\n)\nchanges: list.MaxItems(2)\nreason?: s.MinRunes(2)",
            "// why\n// how",
        ),
        (
            "import \"list\", changes: list.MaxItems(2)",
            "list.MaxItems",
        ),
        (
            "import pravo \"list\"\nchanges: pravo.MaxItems(2)",
            "MaxItems",
        ),
        (
            "import level \"list\"\nchanges: level.MaxItems(2)",
            "MaxItems",
        ),
        (
            "import p \"pravo.dev/pravo\"\np.#Plan & {summary: add: 0}",
            "add: 0",
        ),
        (
            "let most = 2\n#Few: <=most\nsummary: add: #Few // few\n// end",
            "// few\n\n// end",
        ),
        (
            "reason?: \"\"\"\n\timport \"list\"\n\n\t  b\n\t\"\"\"",
            "import \"list\"",
        ),
        (
            "now: string\nreason?: \"\"\"\n  a\n  \\(now)\n  \"\"\"",
            "\\(now)",
        ),
        // The root has a field named number.
        ("summary: add: number\nsummary: destroy: 0", "add: __number"),
        (
            "import \"pravo.dev/policies\"\npolicies.#KeepTypes & {#types: [\"Pod\"]}",
            "#types: [\"Pod\"]",
        ),
    ] {
        let declared = paste(&scratch, &server, json!({"text": text, "name": "p"}));
        let stored = declared["text"].as_str().unwrap();
        assert!(stored.contains(kept), "{text}\n{stored}");
        // A policy that is opened and copied again is the same version.
        let again = paste(&scratch, &server, json!({"text": stored, "name": "p"}));
        assert_eq!(again["text"], stored);
    }
}

#[test]
fn any_free_name_works_and_the_terms_come_along() {
    let (scratch, server) = served();
    let text = "import \"list\"\nchanges: list.MaxItems(2) & [...{destroys: bool, if destroys {error(\"no\")}}]";
    let waiver = json!({"addr": "a[\"b\"].*", "until": "never", "reason": "\\(x) \"y\""});
    let terms = json!({"level": "warn", "on_unknown": "recheck", "waivers": [waiver]});
    let description = "Say \"no\" to \\(this), Größe.";
    let names =
        "guards.large no-deletes a.\"b.c\".d list error len pravo if package _x #X 9 größe changes";
    for name in names.split(' ') {
        let question =
            json!({"text": text, "name": name, "terms": terms, "description": description});
        let declared = paste(&scratch, &server, question);
        assert_eq!(declared["terms"], terms, "{name}");
        assert_eq!(declared["description"], description, "{name}");
    }
}

#[test]
fn a_name_that_would_not_make_this_policy_is_refused() {
    let (_scratch, server) = served();
    for (name, words) in [
        ("", "Give a name"),
        ("a..b", "Give a name"),
        ("a[0]", "Give a name"),
        ("site", "already has site (main.cue line 6)"),
        ("guards", "already has guards"),
        ("number.x", "number (main.cue line 5) cannot hold"),
        ("total.x", "total (main.cue line 7) cannot hold"),
        (
            "guards.small.x",
            "guards.small (main.cue line 8) cannot hold",
        ),
        ("closed.x", "would not load"),
        ("relaxed.x", "would not take"),
    ] {
        let answer = ask(&server, json!({"text": RULE, "name": name}));
        let refusal = answer["refusal"].as_str().unwrap_or_default();
        assert!(refusal.contains(words), "{name}: {answer}");
    }
    let answer = ask(&server, json!({"text": "summary: ad: 0", "name": "p"}));
    assert!(answer["refusal"].to_string().contains("Mend the rule"));
}

#[test]
fn two_copies_under_one_name_conflict_and_lift_nothing() {
    let (scratch, server) = served();
    for level in ["deny", "dryrun"] {
        let answer = ask(
            &server,
            json!({"text": RULE, "name": "p", "terms": {"level": level}}),
        );
        let taken = if level == "deny" {
            json!([])
        } else {
            json!(["deny.cue line 5"])
        };
        assert_eq!(answer["copy"]["declared_at"], taken);
        scratch.write(
            &format!("{level}.cue"),
            answer["copy"]["file"].as_str().unwrap(),
        );
    }
    scratch.run("validate").exits(6).says("p.level");
    // The root is broken now, and a copy still has its package.
    let answer = ask(&server, json!({"text": RULE, "name": "q"}));
    assert!(answer["copy"]["root_error"].is_string(), "{answer}");
    assert!(
        answer["copy"]["file"]
            .as_str()
            .unwrap()
            .starts_with("package shop\n")
    );
}

#[test]
fn every_key_can_be_read_with_the_declaration_that_completion_brings() {
    let (_scratch, server) = served();
    let plan = &server.get("studio/names")["plan"];
    let mut tried = 0;
    for list in ["", "changes", "resources"] {
        let shape = if list.is_empty() {
            plan
        } else {
            &plan["fields"][list]["element"]
        };
        for (key, field) in shape["fields"].as_object().unwrap() {
            let declaration = field["declaration"].as_str().unwrap();
            let body = format!("{declaration}\nif {key} != _|_ {{_seen: true}}");
            let rule = match list {
                "" => format!("{body}\nsummary: add: <=9"),
                _ => format!("{list}: [...{{{body}}}]\nsummary: add: <=9"),
            };
            assert_eq!(server.judge(&rule, &[])["faults"], json!([]), "{rule}");
            tried += 1;
        }
    }
    assert!(tried > 40, "{tried}");
}

#[test]
fn a_fault_in_a_rule_of_the_pack_has_its_place_in_the_draft() {
    let (_scratch, server) = served();
    let head = "import \"pravo.dev/policies\"\n\npolicies.#KeepTypes & ";
    for (given, words) in [
        ("{}", "needs a value"),
        ("{#types: [\"Pod\"], #typs: 1}", "no such parameter"),
        ("{#types: 1}", "conflicting"),
    ] {
        let trial = server.judge(&format!("{head}{given}"), &[]);
        assert!(trial["faults"].to_string().contains(words), "{trial}");
        assert_eq!(trial["faults"][0]["place"]["line"], 3, "{trial}");
    }
}
