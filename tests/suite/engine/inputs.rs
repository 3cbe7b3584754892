//! Data sources, ephemeral resources, functions, variables and outputs.

use serde_json::json;

use super::{actions, applied, apply, changes_made, plan, recorded, tamper};
use crate::providers::fixture::Fixture;
use crate::support::Ran;

/// A root beside which the object `outside` exists, with this value.
fn beside(value: &str) -> Fixture {
    let root = applied(&format!(
        r#"x: #Object & {{name: "outside", value: "{value}"}}"#
    ));
    std::fs::remove_dir_all(root.path("pravo.state")).unwrap();
    root
}

#[test]
fn a_data_source_is_read_by_the_plan_and_not_again_by_its_apply() {
    let root = beside("one");
    root.declare(
        r#"d: $t.#Data.test_object & {id: "outside"}, a: #Object & {name: "a", value: d.value}"#,
    );
    root.run("plan --out p")
        .succeeds()
        .says("Graph: planned 1 · refreshed 1\n");
    assert_eq!(recorded(&root), "");
    tamper(&root, "outside", "two");
    root.run("apply p").succeeds();
    assert_eq!(root.object("a").unwrap()["value"], "one");
    assert_eq!(root.calls("look up").len(), 1);

    assert_eq!(actions(&plan(&root, "--refresh=false")), "");
    assert_eq!(actions(&plan(&root, "")), "read d, update a");
    root.run("state show d").says(r#""one""#);
    apply(&root);
    root.run("state show d").says(r#""two""#);
    assert_eq!(actions(&plan(root.declare(""), "")), "delete a, delete d");
    apply(&root).says("1 destroyed");
    assert!(root.object("outside").is_some());
}

#[test]
fn a_data_source_waits_for_a_pending_change_even_if_its_configuration_is_known() {
    let root = Fixture::new(
        r#"
        a: #Object & {name: "a", value: "made"}
        d: $t.#Data.test_object & {id: a.name}
        b: #Object & {name: "b", value: d.value}"#,
    );
    let planned = plan(&root, "");
    assert_eq!(planned["changes"][1]["deferred"], true);
    let after = &planned["changes"][1]["after"];
    assert_eq!(after["id"], "a");
    assert_eq!(after["value"], json!({"$unknown": true}));
    apply(&root).says(" <= d: {");
    assert_eq!(root.object("b").unwrap()["value"], "made");
}

#[test]
fn nodes_may_be_made_from_what_a_data_source_reads() {
    let root = beside("red,blue");
    root.write(
        "more.cue",
        r#"package main
        import "strings"
        d: $t.#Data.test_object & {id: "outside"}
        teams: {for team in strings.Split(d.value, ",") {(team): #Object & {name: team}}}
        index: #Object & {name: "index", value: strings.Join([for team in teams {team.id}], "+")}"#,
    );
    root.declare("").run("plan --out p").succeeds();
    root.run("apply p").succeeds().says("3 added");
    assert_eq!(root.object("index").unwrap()["value"], "red+blue");
    tamper(&root, "outside", "blue");
    assert_eq!(
        actions(&plan(&root, "")),
        "read d, update index, delete teams.red"
    );
    apply(&root);
    root.run("destroy --auto-approve")
        .succeeds()
        .says("2 destroyed");
}

#[test]
fn nodes_made_from_a_computed_value_follow_its_drift() {
    let body = |edit| {
        format!(
            r#"
        a: #Object & {{name: "a"}}
        g: {{"r\(a.revision)": #Object & {{name: "r\(a.revision)"}}}}
        user: #Object & {{name: "user", value: a.id + "{edit}"}}"#
        )
    };
    let root = applied(r#"a: #Object & {name: "a"}"#);
    apply(root.declare(&body(1)));
    let mut object = root.object("a").unwrap();
    object["revision"] = 7.into();
    root.write("cloud/a.json", object.to_string());
    root.declare(&body(2));
    assert_eq!(
        actions(&plan(&root, "")),
        "no-op a, create g.r7, update user, delete g.r1"
    );
    apply(&root);
    assert_eq!(recorded(&root), "a, g.r7, user");
}

#[test]
fn an_ephemeral_value_reaches_its_provider_and_nothing_that_is_kept() {
    let root = Fixture::new(
        r#"
        lease: $t.#Ephemeral.test_lease & {name: "db"}
        a: #Object & {name: "a", password: lease.token}"#,
    );
    root.run("plan --out p")
        .succeeds()
        .says("lease: Opening...")
        .says("opened 1")
        .never_says("token-of-db");
    root.run("apply p").succeeds().says("lease: Opening...");
    assert_eq!(root.object("a").unwrap()["password"], "token-of-db");
    assert_eq!(
        [root.calls("open").len(), root.calls("close").len()],
        [2, 2]
    );
    Ran::of(
        root.program("grep")
            .args(["-r", "token-of-db", "p", "pravo.state"]),
    )
    .exits(1);
    assert_eq!(recorded(&root), "a");

    root.declare(
        r#"
        lease: $t.#Ephemeral.test_lease & {name: "other"}
        a: #Object & {name: "a", password: lease.token}"#,
    );
    assert_eq!(actions(&plan(&root, "")), "open lease");
}

#[test]
fn an_ephemeral_value_may_not_be_recorded_and_is_closed_all_the_same() {
    let root = Fixture::new("");
    for (user, refusal) in [
        (
            r#"a: #Object & {name: "a", value: "x\(lease.token)"}"#,
            "a.value: references lease, but ephemeral values",
        ),
        (
            "o: #Output & {value: lease.token}",
            "output o references lease; outputs are recorded in state",
        ),
        (
            r#"f: $t.#Function.join & {args: ["-", lease.token]}"#,
            "f: args reference lease; function results",
        ),
    ] {
        root.declare(&format!(
            r#"lease: $t.#Ephemeral.test_lease & {{name: "db"}}, {user}"#
        ));
        root.run("plan")
            .exits(1)
            .says(refusal)
            .never_says("token-of-db");
    }
    assert_eq!(root.calls("open").len(), root.calls("close").len());
}

#[test]
fn opens_and_calls_wait_for_unknown_inputs() {
    let root = Fixture::new(
        r#"
        a: #Object & {name: "a"}
        joined: $t.#Function.join & {args: ["-", a.id, "x"]}
        lease: $t.#Ephemeral.test_lease & {name: joined.result}
        $inner: test.#Provider & {$path: "provider", token: lease.token}
        b: $inner.#Resource.test_object & {name: "b", value: joined.result, password: lease.token}"#,
    );
    let planned = plan(&root, "");
    assert_eq!(
        actions(&planned),
        "create a, call joined, open lease, create b"
    );
    assert_eq!(
        [&planned["stats"]["called"], &planned["stats"]["opened"]],
        [0, 0]
    );
    apply(&root);
    let made = root.object("b").unwrap();
    assert_eq!([&made["value"], &made["password"]], ["a-x", "token-of-a-x"]);
    root.write("cloud/calls.log", "")
        .run("destroy --auto-approve")
        .succeeds();
    assert_eq!(changes_made(&root), "delete b, delete a");
    assert_eq!(root.calls("open"), ["open a-x"; 2]);
}

#[test]
fn a_constraint_on_a_computed_value_is_checked_when_it_arrives() {
    let root = Fixture::new(
        r#"a: #Object & {name: "a", revision: >5}, b: #Object & {name: "b", value: a.id}"#,
    );
    root.run("plan").succeeds();
    root.run("apply --auto-approve").exits(6).says("a.revision");
    assert_eq!(recorded(&root), "a");
    root.run("apply --auto-approve").exits(6).says("a.revision");
    assert_eq!(changes_made(&root), "create a");
}

#[test]
fn variables_are_read_by_every_run_and_secret_ones_are_never_kept() {
    let mut root = Fixture::new(
        r#"
        tier: pravo.#Env & {name: "TIER", default: "small"}
        key:  pravo.#SecretEnv & {name: "KEY"}
        a: #Object & {name: "a", value: tier.value, password: key.value}"#,
    );
    root.run("plan")
        .exits(1)
        .says("key: the environment variable KEY is not set");
    root.set("KEY", "hunter2");
    apply(&root).never_says("hunter2");
    assert_eq!(root.object("a").unwrap()["password"], "hunter2");
    Ran::of(root.program("grep").args(["-r", "hunter2", "pravo.state"])).exits(1);
    root.set("TIER", "large");
    assert_eq!(actions(&plan(&root, "")), "update a");
}

#[test]
fn outputs_change_without_resources_and_feed_another_root() {
    let root = Fixture::new(
        r#"
        a: #Object & {name: "a"}
        db: host: #Output & {value: a.id}
        shape: #Output & {value: {ports: [1, 2], none: null}}
        key: #Output & {value: "hunter2", sensitive: true}"#,
    );
    root.write(
        "down/main.cue",
        r#"package main
        import "pravo.dev/pravo"
        up: pravo.#RemoteOutputs & {state: path: "../pravo.state"}
        seen: pravo.#Output & {value: [for name, _ in up.outputs {name}]}
        url: pravo.#Output & {value: "pg://\(up.outputs["db.host"])"}"#,
    );
    root.run("-C down plan")
        .exits(1)
        .says("has no recorded outputs; apply that root first");
    apply(&root)
        .says("  db.host: (known after apply)")
        .says("  key: (sensitive)")
        .never_says("hunter2");
    let all = "\"db.host\": \"a\"\nkey: (sensitive)\nshape: {\n\tnone: null\n\tports: [1, 2]\n}\n";
    assert_eq!(root.run("output").stdout, all);
    root.run("output --raw shape").exits(1);
    root.run("output shap").exits(1).says("did you mean shape?");

    root.run("-C down apply --auto-approve").succeeds();
    let seen = json!({"seen": ["db.host", "shape"], "url": "pg://a"});
    assert_eq!(root.run("-C down output --json").json(), seen);

    // Beside a readers file, an unsealed state is one whose seal was stripped.
    let identity = root
        .run("id new --ci --name ada --out ada.identity")
        .succeeds()
        .stdout;
    let readers = ".pravo/access/readers.txt";
    root.write(readers, identity.lines().last().unwrap());
    root.run("-C down plan").exits(7).says("is not sealed");
    std::fs::remove_dir_all(root.path(".pravo")).unwrap();

    root.declare(r#"a: #Object & {name: "a"}, db: host: #Output & {value: "\(a.id):5432"}"#);
    root.run("plan --detailed-exitcode")
        .exits(2)
        .says(r#"  db.host: "a" → "a:5432""#);
    apply(&root);
    assert_eq!(
        root.run("output --json").json(),
        json!({"db.host": "a:5432"})
    );
}

#[test]
fn a_value_that_could_not_be_read_back_is_never_recorded() {
    let output = |value: &str| format!("o: #Output & {{sensitive: true, value: {value}}}");
    let nested = |depth| format!("{}1", "k: ".repeat(depth));
    let root = Fixture::new("");
    for value in ["9e4095", "1e-4096", "$unknown: false", &nested(120)] {
        root.declare(&output(value)).run("plan --out p").succeeds();
        root.run("apply p").succeeds();
        root.run("plan").succeeds().says("1 output unchanged");
    }
    for (body, cause) in [
        (output("9e4096"), "at most 4096 digits"),
        (
            output(&nested(121)),
            "output o: its value may be nested at most 120 deep",
        ),
        (
            output(r#""$serde_json::private::Number": "x""#),
            "has a meaning in plans and records",
        ),
        (
            r#"a: #Object & {name: "a", extra: [{$unknown: true}]}"#.into(),
            r#"a.extra[0]: the key "$unknown" has a meaning"#,
        ),
    ] {
        root.declare(&body)
            .run("apply --auto-approve")
            .exits(6)
            .says(cause);
    }
}

#[test]
fn a_data_source_is_read_whatever_the_refresh_age() {
    let root = beside("one");
    apply(root.declare(
        r#"$settings: refresh: "never"
        d: $t.#Data.test_object & {id: "outside"}, a: #Object & {name: "a", value: d.value}"#,
    ));
    tamper(&root, "outside", "two");
    assert_eq!(actions(&plan(&root, "")), "read d, update a");
}

#[test]
fn plans_that_saw_a_data_source_change_do_not_make_each_other_stale() {
    let root = beside("one");
    apply(root.declare(
        r#"d: $t.#Data.test_object & {id: "outside"}
        for n in ["a", "b"] {(n): #Object & {name: n, value: d.value}}"#,
    ));
    for (only, value) in [("a", "two"), ("b", "three")] {
        tamper(&root, "outside", value);
        root.run(&format!("plan --only {only} --out {only}.plan"))
            .succeeds();
    }
    root.run("apply b.plan").succeeds();
    root.run("apply a.plan").succeeds();
    let values = ["a", "b"].map(|id| root.object(id).unwrap()["value"].take());
    assert_eq!(values, ["two", "three"]);
}

#[test]
fn a_destroy_configures_its_providers_from_what_a_data_source_says_now() {
    let root = beside("expired");
    apply(root.declare(
        r#"d: $t.#Data.test_object & {id: "outside"}
        $inner: test.#Provider & {$path: "provider", host: d.value}
        a: $inner.#Resource.test_object & {name: "a"}"#,
    ));
    tamper(&root, "outside", "renewed");
    root.write("cloud/calls.log", "")
        .run("destroy --auto-approve")
        .succeeds();
    let configured = root.calls("configure").join("\n");
    assert!(configured.contains("host=renewed") && !configured.contains("host=expired"));
    assert_eq!(recorded(&root), "");
}

#[test]
fn remote_outputs_are_unknown_to_validate_and_make_nodes_in_a_plan() {
    let root = Fixture::new(
        r#"up: pravo.#RemoteOutputs & {state: path: "up/pravo.state"}
        a: #Object & {name: up.outputs["name"]}
        for zone in up.outputs.zones {in: (zone): #Object & {name: zone}}
        if up.outputs.name == "net" {b: #Object & {name: "b"}}"#,
    );
    root.run("validate").succeeds();
    root.write(
        "up/main.cue",
        r#"package main
        import "pravo.dev/pravo"
        name: pravo.#Output & {value: "net"}
        zones: pravo.#Output & {value: ["x", "y"]}"#,
    );
    root.run("-C up apply --auto-approve").succeeds();
    apply(&root).says("4 added");
    root.run("plan --detailed-exitcode").succeeds();
    root.write(
        "more.cue",
        "package main\nc: #Object & {name: up.outputs.lacking}",
    );
    root.run("plan").exits(6).says("lacking");
}
