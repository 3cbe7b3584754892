//! Plan files: applying them whole and in stages, and when they are stale.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{applied, apply, changes_made, recorded, seal, tamper};
use crate::providers::fixture::Fixture;

const STALE: &str = "Error: saved plan is stale; run \"pravo plan\" again:\n  - ";
const THREE: &str = r#"
    a: #Object & {name: "a"}
    b: #Object & {name: "b", value: a.id}
    c: #Object & {name: "c"}
    first: #Output & {value: a.id}
    second: #Output & {value: b.name}"#;

#[test]
fn a_plan_file_is_applied_once_with_its_own_tags() {
    let root = Fixture::new("");
    root.declare(r#"_env: string @tag(env), a: #Object & {name: "\(_env)"}"#);
    root.run("plan -t env=live --out p")
        .succeeds()
        .says("run:\n  pravo apply p\n");
    assert_eq!(
        root.path("p").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    root.run("apply p --full").exits(1);
    root.run("apply p -t env=test")
        .exits(1)
        .says("carries its own tags");
    root.run("apply p")
        .succeeds()
        .says("a: Creation complete after");
    root.run("apply p")
        .succeeds()
        .says("No changes. The saved plan has nothing left to apply.");
    root.run("show p")
        .succeeds()
        .says("will be created (already applied in txn 2")
        .never_says("stale");
    assert_eq!(changes_made(&root), "create live");
}

#[test]
fn any_edit_of_the_files_makes_a_plan_stale() {
    let root = Fixture::new(THREE);
    root.run("plan --out p").succeeds();
    root.declare(&format!("{THREE} // a remark"))
        .write("more.cue", "package main\n");
    root.run("apply p")
        .exits(3)
        .says(&format!(
            "{STALE}the configuration changed since the plan was made (main.cue changed)"
        ))
        .says("(more.cue added)");
    let shown = root
        .run("show p --json")
        .succeeds()
        .says("Warning: saved plan is stale")
        .json();
    assert_eq!(shown["stale"]["reasons"].as_array().unwrap().len(), 2);
    assert_eq!(changes_made(&root), "");
}

#[test]
fn only_writes_to_what_a_plan_writes_or_reads_make_it_stale() {
    let root = applied(THREE);
    root.run("plan --replace b --out p").succeeds();
    root.run("apply --auto-approve --replace c").succeeds();
    root.run("plan --refresh").succeeds();
    assert_eq!(root.run("show p --json").json()["stale"], json!(null));
    tamper(&root, "a", "edited");
    root.run("drift").exits(2);
    assert_eq!(root.run("show p --json").json()["stale"], json!(null));
    apply(&root);
    root.run("apply p").exits(3).says(&format!(
        "{STALE}a changed in state (revision 3, plan expected 1)"
    ));
}

#[test]
fn a_stage_may_name_a_group() {
    let root = Fixture::new(
        r#"
        net: a: #Object & {name: "a"}
        net: inner: b: #Object & {name: "b"}
        network: #Object & {name: "c"}
        "#,
    );
    root.run("plan --out p").succeeds();
    root.run("apply p --only net")
        .succeeds()
        .says("Applying 2 of 3 remaining changes from p.");
    assert_eq!(root.run("state list").stdout, "net.a\nnet.inner.b\n");
}

#[test]
fn a_plan_is_applied_in_closed_stages() {
    let root = Fixture::new(THREE);
    root.run("plan --out p").succeeds();
    root.run("apply p --only b")
        .exits(1)
        .says("the selection is not closed under dependencies; it also needs a");
    root.run("apply p --only z")
        .exits(1)
        .says("z is not part of the saved plan");
    root.run("apply p --only a,c")
        .succeeds()
        .says("Applying 2 of 3 remaining changes from p.")
        .says("1 change remains in p; apply with \"pravo apply p\".");
    assert_eq!(root.run("output --json").json(), json!({"first": "a"}));
    root.run("apply p")
        .succeeds()
        .says("Applying 1 of 1 remaining")
        .says("1 added");
    assert_eq!(root.object("b").unwrap()["value"], "a");
    assert_eq!(
        root.run("output --json").json(),
        json!({"first": "a", "second": "b"})
    );

    root.run("plan --destroy --out d").succeeds();
    root.run("apply d --only a")
        .exits(1)
        .says("it also needs b");
    root.run("apply d --only b").succeeds();
    root.run("apply d").succeeds().says("Destroy complete!");
    assert_eq!(recorded(&root), "");
}

#[test]
fn a_rerun_after_a_failure_does_the_rest() {
    let body = |name| {
        format!(
            r#"a: #Object & {{name: "a", value: "{name}"}}, b: #Object & {{name: "{name}", value: a.id}}"#
        )
    };
    let root = applied(&body("old"));
    root.declare(&body("new")).run("plan --out p").succeeds();
    root.fault("new", "error").run("apply p").exits(1);
    root.fault("new", "")
        .run("apply p")
        .succeeds()
        .says("1 added, 0 changed, 0 destroyed");
    assert_eq!(root.calls("update"), ["update a"]);
    assert_eq!(recorded(&root), "a, b");
}

#[test]
fn a_deposed_object_waits_for_the_stage_that_lets_go_of_it() {
    let body = |name| {
        format!(
            r#"
        cert: #Object & {{name: "{name}", $lifecycle: create_before_destroy: true}}
        site: #Object & {{name: "site", value: cert.id}}"#
        )
    };
    let root = applied(&body("old"));
    root.declare(&body("new")).run("plan --out p").succeeds();
    root.run("apply p --only cert").succeeds();
    assert_eq!(changes_made(&root), "create new");
    root.run("apply p").succeeds();
    assert_eq!(changes_made(&root), "create new, update site, delete old");
}

#[test]
fn a_move_is_made_once_by_the_first_stage_that_needs_it() {
    let root = applied(r#"a: #Object & {name: "a"}"#);
    root.declare(
        r#"
        b: #Object & {name: "a", $from: "a"}
        c: #Object & {name: "c", value: b.id}
        d: #Object & {name: "d", value: b.id}"#,
    );
    root.run("plan --out p").succeeds();
    root.run("apply p --only c")
        .succeeds()
        .says("1 change remains");
    root.run("apply p").succeeds();
    assert_eq!(recorded(&root), "b, c, d");
}

#[test]
fn a_saved_plan_holds_only_with_the_variables_that_it_was_made_with() {
    let mut root = Fixture::new(
        r#"site: pravo.#Env & {name: "SITE", default: "east"}
        key: pravo.#SecretEnv & {name: "TOKEN"}
        $t: {host: site.value, token: key.value}
        a: #Object & {name: "a"}"#,
    );
    root.set("TOKEN", "first");
    apply(&root);
    root.run("plan --destroy --out p").succeeds();
    root.set("SITE", "west");
    root.run("show p").succeeds().says("variable SITE changed");
    root.run("apply p")
        .exits(3)
        .says("the environment variable SITE changed since the plan was made");
    assert_eq!(changes_made(&root), "create a");
    root.set("SITE", "east");
    root.set("TOKEN", "renewed");
    root.run("apply p").succeeds();
    assert_eq!(changes_made(&root), "create a, delete a");
}

#[test]
fn a_saved_plan_holds_only_with_the_remote_outputs_that_it_read() {
    let root = Fixture::new("");
    let publish = |outputs: &str| {
        let head = "package main\nimport \"pravo.dev/pravo\"\n";
        root.write("up/main.cue", format!("{head}{outputs}"));
        root.run("-C up apply --auto-approve").succeeds();
    };
    let site = |name: &str| format!("site: pravo.#Output & {{value: \"{name}\"}}\n");
    publish(&site("east"));
    apply(root.declare(
        r#"up: pravo.#RemoteOutputs & {state: path: "up/pravo.state"}
        $t: host: up.outputs.site
        a: #Object & {name: "a"}"#,
    ));
    root.write("cloud/calls.log", "");
    root.run("plan --destroy --out p").succeeds();
    publish(&site("west"));
    root.run("apply p")
        .exits(3)
        .says("the output site of up changed since the plan was made");
    assert_eq!(changes_made(&root), "");
    publish(&(site("east") + "added: pravo.#Output & {value: 1}"));
    root.run("apply p").succeeds();
    assert_eq!(changes_made(&root), "delete a");
}

#[test]
fn a_plan_that_lists_no_variables_notices_one_before_the_old_object_is_destroyed() {
    let mut root = Fixture::new(r#"v: pravo.#Env & {name: "NAME"}, a: #Object & {name: v.value}"#);
    root.set("NAME", "one");
    apply(&root);
    root.set("NAME", "two");
    root.run("plan --out p").succeeds();
    root.write(
        "p",
        root.read("p").replace("\"variables\":[", "\"unlisted\":["),
    );
    root.set("NAME", "three");
    root.run("apply p")
        .exits(3)
        .says("a: its configuration is not the one that was planned");
    assert_eq!(changes_made(&root), "create one");
}

#[test]
fn nodes_under_a_guard_on_another_node_are_applied_in_stages_and_checked_early() {
    let mut root = Fixture::new(
        r#"wanted: pravo.#Env & {name: "NAME"}
        a: #Object & {name: "a", value: "on"}
        if a.value == "on" {b: #Object & {name: wanted.value}}
        c: #Object & {name: "c"}"#,
    );
    root.set("NAME", "one");
    root.run("plan --out p").succeeds();
    for only in ["c", "a", "b"] {
        let stage = root.run(&format!("apply p --only {only}"));
        stage.succeeds().says("1 added");
    }
    root.set("NAME", "two");
    root.run("plan --out p").succeeds();
    root.set("NAME", "three");
    root.run("apply p").exits(3);
    assert_eq!(changes_made(&root), "create c, create a, create one");
}

#[test]
fn a_file_that_is_no_plan_is_named_as_such_and_a_resaved_one_still_works() {
    let root = Fixture::new(THREE);
    root.run("plan --out p").succeeds();
    let text = root.read("p");
    let document = root.run("plan --json").stdout;
    for (content, cause) in [
        (&text[..text.len() / 2], "it is cut off"),
        ("", "it is cut off"),
        ("PK\u{3}\u{4}", "it is not JSON"),
        (&document, "it is JSON, but not what \"plan --out\" writes"),
        (r#"{"format": 2}"#, "its format is 2"),
    ] {
        root.write("q", content).run("apply q").exits(1).says(cause);
    }
    root.run("apply missing").exits(1).says("missing");
    root.write("p", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    root.run("apply p").succeeds();
}

#[test]
fn on_a_sealed_state_a_plan_file_is_sealed_or_refused() {
    let mut root = applied("");
    root.declare(r#"a: #Object & {name: "a", value: "confidential"}"#);
    root.run("plan --out open").succeeds();
    seal(&mut root, &["ada"]);
    root.run("apply open").exits(5).says("open is not sealed");
    root.run("plan --out p").succeeds();
    assert!(!root.read("p").contains("confidential"));
    root.run("show p").succeeds().says("confidential");
    root.run("apply p").succeeds();
}

#[test]
fn a_saved_destroy_of_an_object_is_stale_once_another_record_depends_on_it() {
    let (kept, used) = (
        r#"a: #Object & {name: "a"}"#,
        r#"b: #Object & {name: "b", value: a.id}"#,
    );
    for edited in [
        "",
        r#"a: #Object & {name: "other"}"#,
        r#"z: #Object & {name: "z", $from: "a"}"#,
    ] {
        let root = applied(kept);
        root.declare(edited).run("plan --out p --store").succeeds();
        apply(root.declare(&format!("{kept}, {used}")));
        root.declare(edited)
            .run("apply p")
            .exits(3)
            .says("b has come to depend on a, which the plan destroys");
        root.run("plan list --pending").says("No stored plans.");
        assert_eq!(changes_made(&root), "create b");
    }
}

#[test]
fn a_stage_cannot_update_what_a_later_stage_still_has_to_destroy_a_dependent_of() {
    let root = applied(r#"a: #Object & {name: "a"}, b: #Object & {name: "b", value: a.id}"#);
    root.declare(r#"a: #Object & {name: "a", value: "new"}"#)
        .run("plan --out p")
        .succeeds();
    root.run("apply p --only a")
        .exits(1)
        .says("it also needs b");
    root.run("apply p --only b").succeeds();
    root.run("apply p").succeeds();
    assert_eq!(changes_made(&root), "delete b, update a");
}

#[test]
fn a_plan_file_of_the_first_release_is_applied_and_its_records_are_confirmed() {
    let root = Fixture::new("");
    root.restore_state("plan-1");
    root.run("apply next.plan --only cert").succeeds();
    root.run("apply next.plan").succeeds();
    assert_eq!(recorded(&root), "cert, second, site");
    assert_eq!(root.object("site").unwrap()["value"], "new");
    assert_eq!([root.object("old"), root.object("gone")], [None, None]);
    root.run("plan --detailed-exitcode")
        .succeeds()
        .says("planned 1 · skipped 2");
    root.run("drift").succeeds();
    root.run("plan --detailed-exitcode")
        .succeeds()
        .says("planned 0 · skipped 3");
}
