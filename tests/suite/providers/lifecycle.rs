//! The protocol's rules for one object, against the test provider.

use serde_json::{Value, json};

use super::fixture::Fixture;

const APPLY: &str = "apply --auto-approve";

fn object(attributes: &str) -> String {
    format!("a: #Object & {{name: \"a\", {attributes}}}")
}

fn applied(attributes: &str) -> Fixture {
    let fixture = Fixture::new(&object(attributes));
    fixture.run(APPLY).succeeds();
    fixture
}

/// The only change of a plan that skips nothing.
fn change(fixture: &Fixture) -> Value {
    fixture.run("plan --full --json").succeeds().json()["changes"][0].take()
}

#[test]
fn values_of_every_shape_survive_the_round_trip() {
    let fixture = applied(
        r#"extra: {big: 123456789012345678901234567890, fine: 0.1, mixed: [1, "two", null, {}]}
        tags: {"cost centre": "e\u0301"}
        settings: number: 1.50"#,
    );
    let real = fixture.object("a").unwrap();
    assert_eq!(
        real["extra"][0]["$type"][1]["mixed"],
        json!(["tuple", ["number", "string", "dynamic", ["object", {}]]])
    );
    assert_eq!(real["extra"][1]["big"], "123456789012345678901234567890");
    assert_eq!(real["extra"][1]["fine"], "0.1");
    assert_eq!(real["tags"], json!({"cost centre": "\u{e9}"}));
    assert_eq!(real["settings"], json!({"number": "1.5", "zone": "zone-a"}));
    assert_eq!(real["rule"], json!([]));
    assert_eq!(change(&fixture)["action"], "no-op");
}

#[test]
fn a_value_too_deep_to_read_back_is_never_sent() {
    let nested = |depth| format!("extra: {}1", "k: ".repeat(depth));
    let fixture = applied(&nested(55));
    assert_eq!(change(&fixture)["action"], "no-op");
    fixture
        .declare(&object(&nested(56)))
        .run("plan")
        .exits(6)
        .says("a.extra: a value may be nested at most 56 deep");
}

#[test]
fn a_set_has_no_order_and_its_elements_keep_what_was_computed() {
    let fixture = applied("rule: [{port: 443}, {port: 22}]");
    fixture.declare(&object("rule: [{port: 22}, {port: 443}, {port: 22}]"));
    assert_eq!(change(&fixture)["action"], "no-op");
    fixture.declare(&object("rule: [{port: 80}, {port: 443}]"));
    let unknown = json!({"$unknown": true});
    let rules = json!([{"id": unknown, "note": null, "port": 80}, {"id": "rule-443", "note": null, "port": 443}]);
    assert_eq!(change(&fixture)["after"]["rule"], rules);
    fixture.run(APPLY).succeeds().says("1 changed");
}

#[test]
fn only_a_path_that_changes_forces_a_replacement() {
    let fixture = applied(r#"value: "1", settings: {}"#);
    fixture.declare(&object(r#"value: "2", settings: {}"#));
    let update = change(&fixture);
    assert_eq!(
        (&update["action"], &update["after"]["id"]),
        (&json!("update"), &json!("a"))
    );

    fixture.declare(r#"a: #Object & {name: "b", settings: {}}"#);
    let replace = change(&fixture);
    assert_eq!(replace["requires_replace"], json!(["name"]));
    assert_eq!(replace["after"]["id"], json!({"$unknown": true}));
    assert_eq!(
        replace["after"]["settings"]["zone"],
        json!({"$unknown": true})
    );
    fixture.run(APPLY).succeeds();
    assert!(fixture.object("a").is_none() && fixture.object("b").is_some());
}

#[test]
fn ignored_changes_are_not_planned_until_a_replacement() {
    let fixture = applied(r#"value: "1", tags: {owner: "x", kept: "k"}"#);
    let edited = |ignored: &str| {
        let attributes = r#"value: "2", tags: {kept: "k", new: "n"}"#;
        object(&format!(
            "{attributes}, $lifecycle: ignore_changes: [{ignored}]"
        ))
    };
    for ignored in [
        r#""*""#,
        r#""value", "tags""#,
        r#""value", "tags.owner", "tags.new""#,
    ] {
        assert_eq!(
            change(fixture.declare(&edited(ignored)))["action"],
            "no-op",
            "{ignored}"
        );
    }
    let partly = change(fixture.declare(&edited(r#""value", "tags.owner""#)));
    assert_eq!(
        partly["after"]["tags"],
        json!({"kept": "k", "new": "n", "owner": "x"})
    );
    assert_eq!(partly["after"]["value"], "1");

    fixture.run("apply --auto-approve --replace a").succeeds();
    assert_eq!(fixture.object("a").unwrap()["value"], "2");
    fixture
        .declare(&edited(r#""valeu""#))
        .run("plan --full")
        .exits(6)
        .says("did you mean \"value\"?");
}

#[test]
fn a_write_only_value_reaches_the_provider_and_nothing_else() {
    let fixture = applied(r#"password: "hunter2-wo""#);
    assert_eq!(fixture.object("a").unwrap()["password"], "hunter2-wo");
    fixture
        .run("plan --full --json --out saved")
        .succeeds()
        .never_says("hunter2-wo");
    let written = walkdir::WalkDir::new(fixture.path("pravo.state"))
        .into_iter()
        .flatten();
    for path in written
        .map(walkdir::DirEntry::into_path)
        .chain([fixture.path("saved")])
    {
        let content = std::fs::read(&path).unwrap_or_default();
        assert!(
            !String::from_utf8_lossy(&content).contains("hunter2-wo"),
            "{path:?}"
        );
    }
}

#[test]
fn a_secret_in_a_set_stays_hidden_when_the_set_is_reordered() {
    let fixture = Fixture::new(
        r#"source: #Object & {name: "source", secret: "zz-hunter2"}
        a: #Object & {name: "a", rule: [{port: 9, note: source.secret}, {port: 1, note: "plain"}]}"#,
    );
    for command in ["plan", APPLY, "state show a", "plan --destroy"] {
        fixture.run(command).succeeds().never_says("hunter2");
    }
}

#[test]
fn a_record_is_upgraded_and_never_downgraded() {
    let fixture = Fixture::new("");
    fixture.install("--schema-0");
    fixture
        .declare(&object(r#"label: "kept""#))
        .run(APPLY)
        .succeeds();
    fixture.declare(&object(r#"value: "kept""#)).install("");
    assert_eq!(change(&fixture)["action"], "no-op");
    assert!(!fixture.calls("upgrade a").is_empty());
    assert!(!fixture.calls("upgrade identity a").is_empty());

    fixture
        .declare(&object(r#"value: "new""#))
        .run(APPLY)
        .succeeds()
        .says("1 changed");
    fixture
        .declare(&object(r#"label: "new""#))
        .install("--schema-0");
    fixture
        .run("plan")
        .exits(1)
        .says("the record has schema version 1, and this provider knows only up to 0");
}

#[test]
fn an_object_is_imported_by_id_or_by_identity() {
    for target in [r#""a""#, r#"{id: "a"}"#] {
        let fixture = applied(r#"value: "1""#);
        fixture.run("state rm a").succeeds();
        fixture.declare(&object(&format!("value: \"1\", $import: {target}")));
        fixture.run(APPLY).succeeds().says("0 added, 0 changed");
        assert_eq!(change(&fixture)["action"], "no-op");
        assert_eq!(fixture.calls("create").len(), 1);
    }
    let fixture = Fixture::new(&object(r#"$import: "absent""#));
    fixture
        .run("plan")
        .exits(1)
        .says("cannot import \"absent\": the provider finds no such test_object");
    fixture
        .declare(&object(r#"$import: {idd: "a"}"#))
        .run("plan")
        .exits(1)
        .says("did you mean \"id\"?");
}

#[test]
fn an_ephemeral_resource_is_renewed_and_closed_with_its_latest_private_data() {
    let fixture = Fixture::new(
        r#"lease: $t.#Ephemeral.test_lease & {name: "db", renew_after_ms: 1}
        a: #Object & {name: "a", password: lease.token}"#,
    );
    fixture.run("plan --out saved").succeeds();
    assert_eq!(
        (fixture.calls("open").len(), fixture.calls("close").len()),
        (1, 1)
    );

    fixture.write("cloud/calls.log", "");
    fixture.fault("a", "wait");
    std::thread::scope(|scope| {
        scope.spawn(|| fixture.run("apply saved").succeeds());
        fixture.await_call("renew db");
        fixture.fault("a", "");
    });
    assert_eq!(fixture.calls("close"), ["close db renewed"]);
    assert_eq!(fixture.object("a").unwrap()["password"], "token-of-db");
}

#[test]
fn a_function_waits_for_unknown_arguments() {
    let fixture = Fixture::new(
        r#"a: #Object & {name: "a"}
        joined: $t.#Function.join & {args: ["/", "x", a.id]}
        b: #Object & {name: "b", value: joined.result}"#,
    );
    fixture.run("plan").succeeds();
    assert_eq!(fixture.calls("call").len(), 0);
    fixture.run(APPLY).succeeds();
    assert_eq!(fixture.object("b").unwrap()["value"], "x/a");
    fixture.declare(r#"joined: $t.#Function.join & {args: ["/", "x", ""]}"#);
    fixture
        .run("plan")
        .exits(1)
        .says("args[2]: a part is empty");
}

#[test]
fn the_schemas_limits_hold_before_the_provider_is_asked() {
    let framework = r#"{name: "f", provisioner: "shipa"}"#;
    let fixture = Fixture::new("");
    for (body, cause) in [
        (
            object("revision: 3"),
            "revision: the provider computes this attribute, so it cannot be set",
        ),
        (
            "a: $t.#Resource.shipa_framework".into(),
            "framework: the provider takes at least 1 of this block, and there are 0",
        ),
        (
            format!("a: $t.#Resource.shipa_framework & {{framework: [{framework}, {framework}]}}"),
            "at most 1 of this block, and there are 2",
        ),
    ] {
        fixture.declare(&body).run("plan").exits(6).says(cause);
    }
    assert_eq!(fixture.calls("plan").len(), 0);
}

#[test]
fn a_value_of_any_type_may_look_like_a_value_with_its_type() {
    let fixture = applied(r#"extra: {type: "string", value: "x"}"#);
    let unread = fixture
        .run("plan --full --refresh=false --json")
        .succeeds()
        .json();
    assert_eq!(unread["changes"][0]["action"], "no-op");
    fixture.run("drift").succeeds();
}

#[test]
fn a_tfstate_has_values_of_any_type_beside_their_types() {
    let fixture = applied(r#"extra: "x""#);
    let mut attributes = fixture.object("a").unwrap();
    attributes["extra"] = json!({"type": "string", "value": "x"});
    let state = json!({"version": 4, "resources": [{
        "mode": "managed", "type": "test_object", "name": "a",
        "provider": r#"provider["registry.opentofu.org/acme/test"]"#,
        "instances": [{"schema_version": 1, "attributes": attributes, "private": "AHByaXZhdGX/"}],
    }]});
    fixture.run("state rm a").succeeds();
    fixture.write("old.tfstate", state.to_string());
    fixture.run("state import-tfstate old.tfstate").succeeds();
    fixture.declare(&format!("test_object: {}", object(r#"extra: "x""#)));
    let unread = fixture.run("plan --refresh=false --json").succeeds().json();
    assert_eq!(unread["changes"][0]["action"], "no-op");
}

#[test]
fn a_delete_is_planned_even_if_nothing_is_read_and_brings_the_plans_private_data() {
    let fixture = applied("");
    fixture.declare("").fault("a", "refuse-delete");
    for flags in ["", "--refresh=false"] {
        fixture
            .run(&format!("{APPLY} {flags}"))
            .exits(1)
            .says("a: Protected");
    }
    assert_eq!(fixture.calls("delete"), [""; 0]);
    fixture.fault("a", "note-delete").run(APPLY).succeeds();
    assert!(fixture.object("a").is_none());
}
