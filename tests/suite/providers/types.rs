//! Values of any type go back to their provider with the types that it gave them.

use serde_json::{Value, json};

use super::fixture::Fixture;

const APPLY: &str = "apply --auto-approve";

/// A dynamic value as the test provider writes it.
fn typed(ty: Value, value: Value) -> Value {
    json!([{"$type": ty}, value])
}

fn strings(kind: &str, items: &[&str]) -> Value {
    typed(json!([kind, "string"]), json!(items))
}

/// None of these has the type that its look suggests. Those under a number are for rules.
fn computed() -> Value {
    let fields = json!({
        "list": ["list", "string"], "set": ["set", "number"], "map": ["map", "bool"],
        "empty": ["list", ["object", {"a": "string"}]], "absent": ["map", "string"],
        "open": "dynamic", "mixed": ["list", "dynamic"],
    });
    let status = json!({
        "list": ["b", "a"], "set": [1, 2], "map": {"on": true}, "empty": [], "absent": null,
        "open": strings("set", &["x"]), "mixed": [strings("list", &[]), null],
    });
    json!({
        "status": typed(json!(["object", fields]), status),
        "zones": typed(json!(["set", "string"]), Value::Null),
        "notes": {"a": strings("list", &["x"]), "b": typed(json!("number"), Value::Null)},
        "80": strings("list", &[]),
        "443": strings("set", &[]),
    })
}

fn declaration(attributes: &str) -> String {
    format!("a: #Object & {{name: \"a\", rule: [{{port: 80}}, {{port: 443}}], {attributes}}}")
}

fn root(arguments: &str, computed: &Value) -> Fixture {
    let fixture = Fixture::new("");
    fixture.install(arguments);
    fixture.write("cloud/computed", computed.to_string());
    fixture.declare(&declaration(""));
    fixture
}

/// The objects that the provider was sent as `what`, of which there must be some.
#[track_caller]
fn sent(fixture: &Fixture, what: &str) -> Vec<Value> {
    let prefix = format!("sent {what} ");
    let calls = fixture.calls(&prefix);
    assert!(!calls.is_empty(), "nothing was sent as {what}");
    let objects = calls
        .iter()
        .map(|call| serde_json::from_str(&call[prefix.len()..]));
    objects.collect::<Result<_, _>>().unwrap()
}

/// Runs a command, in which each of these parts of a request must bring back what was computed.
#[track_caller]
fn assert_sends_types(fixture: &Fixture, command: &str, parts: &[&str]) {
    fixture.write("cloud/calls.log", "").run(command).succeeds();
    let computed = computed();
    for part in parts {
        for object in sent(fixture, part) {
            for name in ["status", "zones", "notes"] {
                assert_eq!(object[name], computed[name], "{command}: {part}: {name}");
            }
            for rule in object["rule"].as_array().unwrap() {
                let expected = &computed[rule["port"].to_string()];
                assert_eq!(rule["state"], *expected, "{command}: {part}");
            }
        }
    }
}

#[test]
fn every_call_brings_back_the_types_that_the_provider_gave() {
    let fixture = root("--dynamic", &computed());
    let update = ["prior", "proposed", "apply", "read"];
    assert_sends_types(&fixture, APPLY, &["read"]);
    assert_sends_types(&fixture, "drift", &["read"]);

    fixture.declare(&declaration(r#"value: "1""#));
    assert_sends_types(&fixture, &format!("{APPLY} --refresh=false"), &update);
    fixture.declare(&declaration(r#"value: "2""#));
    assert_sends_types(&fixture, "plan --out saved", &["prior", "proposed"]);
    assert_sends_types(&fixture, "apply saved", &update);

    fixture.run("state rm a").succeeds();
    fixture.declare(&declaration(r#"value: "3", $import: "a""#));
    fixture.run("plan --out imported").succeeds();
    assert_sends_types(&fixture, "apply imported", &update);

    let successor = declaration(r#"value: "4""#).replace("#Object", "$t.#Resource.test_successor");
    assert_sends_types(fixture.declare(&successor), APPLY, &update);
    assert!(!fixture.calls("move a from test_object").is_empty());

    let destroy = "destroy --auto-approve --refresh=false";
    assert_sends_types(&fixture, destroy, &["prior", "apply"]);
}

#[test]
fn an_object_that_a_failed_create_left_keeps_its_types() {
    let fixture = root("--dynamic", &computed());
    fixture.fault("a", "partial").run(APPLY).exits(1);
    let destroy = "destroy --auto-approve --refresh=false";
    assert_sends_types(fixture.fault("a", ""), destroy, &["apply"]);
}

#[test]
fn an_ignored_part_keeps_its_type_and_a_written_part_has_that_of_a_literal() {
    let fixture = root("--dynamic", &json!({}));
    let extra = |own: &str| {
        let ignored = r#"$lifecycle: ignore_changes: ["extra.theirs"]"#;
        declaration(&format!("extra: {{theirs: [], own: [{own:?}]}}, {ignored}"))
    };
    fixture.declare(&extra("1")).run(APPLY).succeeds();
    let with = |own_type: Value, own: &str| {
        let ty = json!(["object", {"theirs": ["set", "string"], "own": own_type}]);
        typed(ty, json!({"theirs": ["x"], "own": [own]}))
    };
    let mut real = fixture.object("a").unwrap();
    real["extra"] = with(json!(["list", "string"]), "1");
    fixture.write("cloud/a.json", real.to_string());
    fixture.declare(&extra("2")).write("cloud/calls.log", "");
    fixture.run("plan --refresh").succeeds();
    for part in ["config", "proposed"] {
        let expected = with(json!(["tuple", ["string"]]), "2");
        assert_eq!(sent(&fixture, part)[0]["extra"], expected, "{part}");
    }
}

#[test]
fn an_unknown_in_a_value_of_any_type_has_the_type_that_it_will_have() {
    let fixture = root("--dynamic", &json!({}));
    fixture.declare(
        r#"first: #Object & {name: "first"}
        found: $t.#Data.test_object & {id: first.id}
        joined: $t.#Function.join & {args: ["/", first.id]}
        a: #Object & {name: "a", extra: [first.id, "\(first.id)!", first.revision, found.value, joined.result]}"#,
    );
    fixture.run("plan").succeeds();
    let unknown = json!({"$unknown": true});
    let ty = json!(["tuple", ["string", "string", "number", "string", "string"]]);
    for part in ["config", "proposed"] {
        let extra = sent(&fixture, part).pop().unwrap()["extra"].take();
        assert_eq!(extra, typed(ty.clone(), json!(vec![&unknown; 5])), "{part}");
    }
}

#[test]
fn a_secret_stays_hidden_when_its_list_comes_back_as_a_set() {
    let fixture = Fixture::new(
        r#"source: #Object & {name: "source", secret: "zz-hunter2"}
        a: #Object & {name: "a", extra: [source.secret, "plain"]}"#,
    );
    fixture.run(APPLY).succeeds();
    let mut real = fixture.object("a").unwrap();
    real["extra"] = strings("set", &["zz-hunter2", "plain"]);
    fixture.write("cloud/a.json", real.to_string());
    let plan = fixture.run("plan --refresh").succeeds();
    plan.says("extra").never_says("hunter2");
}

/// What the older schema computes: one attribute that the newer lacks, and one that it retypes.
fn computed_by_version_0() -> Value {
    json!({"status": strings("list", &["up"]), "retired": strings("set", &["old"]), "zones": ["z"]})
}

#[test]
fn an_upgrade_gets_the_record_as_it_was_stored() {
    for declared in ["#Object", "$t.#Resource.test_successor"] {
        let fixture = root("--dynamic --schema-0", &computed_by_version_0());
        fixture.run(APPLY).succeeds();
        fixture.install("--dynamic");
        fixture.write("cloud/calls.log", "");
        fixture.declare(&declaration("").replace("#Object", declared));
        fixture.run("plan --refresh=false").succeeds();
        let stored = &sent(&fixture, "stored")[0];
        assert_eq!(
            stored["status"],
            json!({"type": ["list", "string"], "value": ["up"]})
        );
        assert_eq!(
            stored["retired"],
            json!({"type": ["set", "string"], "value": ["old"]})
        );
        assert_eq!(stored["zones"], json!(["z"]));
        assert_eq!(sent(&fixture, "prior")[0]["zones"], strings("list", &["z"]));
    }
}

#[test]
fn a_record_without_types_gets_them_from_its_provider() {
    let fixture = root("--dynamic", &computed());
    fixture.run(APPLY).succeeds();
    fixture.restore_state("untyped-1");
    fixture.declare(&declaration(r#"value: "1""#));
    let apply = format!("{APPLY} --refresh=false");
    assert_sends_types(&fixture, &apply, &["prior", "proposed", "apply"]);

    fixture.declare(&declaration(r#"value: "2""#));
    assert_sends_types(&fixture, "plan --refresh=false", &["prior"]);
    assert_eq!(fixture.calls("read"), [""; 0]);
}

#[test]
fn a_record_without_types_still_shows_drift_and_can_go_unread() {
    let fixture = root("--dynamic", &computed());
    fixture.declare(&declaration(r#"value: "tampered""#));
    fixture.run(APPLY).succeeds();
    fixture.declare(&declaration("")).restore_state("untyped-1");
    fixture.run("drift").exits(2).says("tampered");

    fixture.restore_state("untyped-1");
    let destroy = "destroy --auto-approve --refresh=false";
    fixture.fault("a", "read-error").run(destroy).succeeds();
    assert!(fixture.object("a").is_none());
}

#[test]
fn a_record_without_types_is_upgraded_where_an_attribute_has_become_dynamic() {
    let fixture = root("--dynamic --schema-0", &json!({"zones": ["z"]}));
    fixture.run(APPLY).succeeds();
    fixture.restore_state("untyped-schema-0-1");
    fixture.install("--dynamic");
    fixture.write("cloud/calls.log", "");
    fixture.run("plan --refresh=false").succeeds();
    assert_eq!(sent(&fixture, "prior")[0]["zones"], strings("list", &["z"]));
}

#[test]
fn a_tfstate_reaches_the_upgrade_untouched_and_keeps_its_secrets() {
    let fixture = root("--dynamic --schema-0", &json!({"zones": ["z"]}));
    fixture.run(APPLY).succeeds();
    let mut attributes = fixture.object("a").unwrap();
    attributes["status"] = json!({"type": ["map", "string"], "value": {"key": "hunter2"}});
    attributes["retired"] = json!({"type": ["set", "string"], "value": []});
    let secret = json!([
        {"type": "get_attr", "value": "status"},
        {"type": "index", "value": {"type": "string", "value": "key"}},
    ]);
    let state = json!({"version": 4, "resources": [{
        "mode": "managed", "type": "test_object", "name": "a",
        "provider": r#"provider["registry.opentofu.org/acme/test"]"#,
        "instances": [{
            "attributes": attributes, "sensitive_attributes": [secret], "private": "AHByaXZhdGX/",
        }],
    }]});
    fixture.run("state rm a").succeeds();
    fixture.write("old.tfstate", state.to_string());
    fixture.run("state import-tfstate old.tfstate").succeeds();
    let shown = fixture.run("state show test_object.a").succeeds();
    shown.says("(sensitive)").never_says("hunter2");

    fixture.install("--dynamic");
    fixture.write("cloud/calls.log", "");
    fixture.declare(&format!("test_object: {}", declaration(r#"value: "1""#)));
    fixture
        .run("plan --refresh=false")
        .succeeds()
        .never_says("hunter2");
    assert_eq!(sent(&fixture, "stored")[0], attributes);
    let status = typed(json!(["map", "string"]), json!({"key": "hunter2"}));
    assert_eq!(sent(&fixture, "prior")[0]["status"], status);
}
