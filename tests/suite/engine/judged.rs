//! Which plans are judged, and what a rule is shown of their moves and imports.

use super::policies::ruled_by;
use super::{
    act_as, actions, applied, apply, changes_made, last_transaction, plan, recorded, seal,
};
use crate::providers::fixture::Fixture;

const DB: &str = r#"db: #Object & {name: "db"}"#;

/// Holds on a plan with no changes, since the time of that is unknown.
const FROZEN: &str = r#"now: <"2000""#;

fn each(template: &str) -> String {
    format!(
        "changes: [...{{addr: string, action: string, writes: bool, destroys: bool\n{template}}}]"
    )
}

pub fn enforce(root: &Fixture, rule: &str) {
    let policy = format!("guard: pravo.#Policy & {{rule: {{{rule}}}}}");
    let file = format!("package main\nimport \"pravo.dev/pravo\"\n{policy}");
    apply(root.write("policy.cue", file));
}

/// A sealed root with these objects, and no policy yet.
pub fn sealed(body: &str) -> Fixture {
    let mut root = applied(body);
    seal(&mut root, &["ada"]);
    root
}

/// Every gate must give this exit code for the step from `old` to `new`.
#[track_caller]
fn gates_agree(rule: &str, old: &str, new: &str, code: i32) {
    let root = sealed(old);
    root.write("cloud/found.json", {
        let mut found = root.object("db").unwrap();
        (found["id"], found["name"]) = ("found".into(), "found".into());
        found.to_string()
    });
    let json = plan(root.declare(new), "--out p");
    root.write("rules/plan.json", json.to_string());
    root.write("rules/rule.cue", rule);
    root.run("check -p rules/rule.cue rules/plan.json")
        .exits(code);
    root.run("policy test rules/rule.cue --plan p").exits(code);
    enforce(root.declare(old), rule);
    root.declare(new).run("plan").exits(code);
    root.run("apply --auto-approve").exits(code);
}

#[test]
fn all_that_a_plan_does_is_judged() {
    let data =
        |name: &str, id: &str| format!(r#"{DB}, {name}: $t.#Data.test_object & {{id: "{id}"}}"#);
    let other = r#"other: #Object & {name: "other"}"#;
    let steps = [
        (
            DB.into(),
            r#"store: #Object & {name: "db", $from: "db"}"#.into(),
        ),
        (
            DB.into(),
            format!(r#"{DB}, f: #Object & {{name: "found", $import: "found"}}"#),
        ),
        (DB.into(), data("d", "found")),
        (
            data("d", "db") + ", d: $depends_on: [db]",
            data("d", "found"),
        ),
        (data("d", "db") + ", d: $depends_on: [db]", DB.into()),
        (DB.into(), format!("{DB}, o: #Output & {{value: 1}}")),
        (
            format!("{DB}, {other}, other: $depends_on: [db]"),
            format!("{DB}, {other}"),
        ),
    ];
    for (old, new) in steps {
        gates_agree(FROZEN, &old, &new, 5);
    }
}

#[test]
fn a_plan_that_only_reads_or_changes_policies_is_not_judged() {
    let body =
        format!(r#"{DB}, d: $t.#Data.test_object & {{id: db.id}}, o: #Output & {{value: d.id}}"#);
    gates_agree(FROZEN, &body, &body, 0);
    let root = sealed(&body);
    enforce(&root, FROZEN);
    root.run("plan --full --refresh").succeeds();
    apply(root.write("policy.cue", "package main\n")).says("-1 removed");
}

#[test]
fn an_import_writes_the_values_that_it_adopts() {
    let new = format!(r#"{DB}, f: #Object & {{name: "found", $import: "found"}}"#);
    for (name, code) in [("found", 0), ("other", 5)] {
        let rule = each(&format!("if writes {{after: name: {name:?}}}"));
        gates_agree(&(rule + "\nsummary: {add: 0, change: 0}"), DB, &new, code);
    }
}

#[test]
fn a_move_and_an_edit_are_one_change_under_both_addresses() {
    let new = r#"tmp: #Object & {name: "other", $from: "db"}"#;
    for (rule, code) in [
        (each(r#"if destroys && addr == "db" {error("kept")}"#), 5),
        (each(r#"if action == "move" {error("no renames")}"#), 5),
        (
            each(r#"previous_addr: "db""#) + "\nchanges: [...]\n_count: len(changes) & <=1",
            0,
        ),
    ] {
        gates_agree(&rule, DB, new, code);
    }
}

#[test]
fn a_plan_of_moves_alone_is_signed_as_judged_and_verified() {
    let root = sealed(DB);
    enforce(&root, &each(r#"previous_addr: "db""#));
    root.declare(r#"tmp: #Object & {name: "db", $from: "db"}"#);
    root.run("plan --out p").succeeds();
    root.run("apply p").succeeds();
    let id = last_transaction(&root)["id"].take();
    let verify = format!("state verify {} --plan p", id.as_str().unwrap());
    root.run(&verify).succeeds().says("Policies: 1 satisfied.");
}

#[test]
fn a_recheck_holds_a_moved_change_to_its_previous_address() {
    let rule = each(r#"if writes && addr == "db" {after: value: null | =~"^good"}"#);
    let policy = format!(r#"guard: pravo.#Policy & {{on_unknown: "recheck", rule: {rule}}}"#);
    for (source, code) in [("good", 0), ("bad", 5)] {
        let root = ruled_by(&policy, &["ada"]);
        apply(root.declare(DB));
        root.declare(&format!(
            r#"a: #Object & {{name: "{source}"}}
            tmp: #Object & {{name: "db", value: a.id, $from: "db"}}"#
        ));
        root.run("plan").succeeds().says("1 change waiting");
        root.run("apply --auto-approve").exits(code);
        assert_eq!(recorded(&root), "a, tmp");
        assert_eq!(changes_made(&root).contains("update"), code == 0);
    }
}

#[test]
fn approvals_are_asked_under_either_address() {
    let ask = |addr: &str, min: u8| {
        format!(
            r#"if len([for c in changes if c.addr == "{addr}" {{c}}]) > 0 {{approvals: min: {min}}}"#
        )
    };
    for [old, new] in [[1, 0], [0, 1]] {
        let mut root = applied(DB);
        seal(&mut root, &["ada role:admin", "wes role:writer"]);
        enforce(
            &root,
            &format!("changes: [...]\n{}\n{}", ask("db", old), ask("tmp", new)),
        );
        act_as(&mut root, "wes");
        root.declare(r#"tmp: #Object & {name: "other", $from: "db"}"#);
        root.run("apply --auto-approve").exits(5).says("approval");
    }
}

#[test]
fn a_join_by_address_finds_its_partner_under_the_previous_addresses() {
    let root = sealed(&format!(
        r#"{DB}, backup: #Object & {{name: "backup", value: db.id}}"#
    ));
    let rule =
        r#"resources: [...], _used: {for r in resources for d in r.dependencies {(d): true}}"#;
    let needs_user = each(r#"if addr != "backup" && _used[addr] == _|_ {error("no backup")}"#);
    enforce(&root, &format!("{rule}\n{needs_user}"));
    apply(root.declare(
        r#"tmp: #Object & {name: "db", $from: "db"}
        backup: #Object & {name: "backup", value: tmp.id}"#,
    ));
}

#[test]
fn the_secret_of_an_import_is_withheld_from_the_plan() {
    let body = r#"db: #Object & {name: "db", value: "hunter2" @pravo(sensitive)}"#;
    let root = applied(body);
    std::fs::remove_dir_all(root.path("pravo.state")).unwrap();
    root.declare(&format!(r#"{body}, db: $import: "db""#));
    let ran = root.run("plan --json").succeeds().never_says("hunter2");
    assert_eq!(ran.json()["changes"][0]["after"]["name"], "db");
}

#[test]
fn a_deferred_read_is_judged_by_its_configuration() {
    let read = |id: &str| {
        format!(
            r#"{DB}, new: #Object & {{name: "new"}}
            d: $t.#Data.test_object & {{id: {id}, $depends_on: [new]}}"#
        )
    };
    for (after, id, code) in [
        (r#"id: !="found""#, r#""found""#, 5),
        (r#"id: !="found""#, r#""db""#, 0),
        (r#"id: !="found""#, "new.id", 5),
        (r#"value: !="found""#, r#""db""#, 5),
    ] {
        let rule = each(&format!(r#"if action == "read" {{after: {after}}}"#));
        gates_agree(&rule, DB, &read(id), code);
    }
}

#[test]
fn a_deferred_read_without_its_configuration_is_undecided() {
    let root = Fixture::new(&format!("{DB}, d: $t.#Data.test_object & {{id: db.name}}"));
    let mut json = plan(&root, "");
    root.write(
        "rules/rule.cue",
        each(r#"after: id?: _, if action == "read" {after: id: "db"}"#),
    );
    let check = "check -p rules/rule.cue rules/plan.json";
    root.write("rules/plan.json", json.to_string());
    root.run(check).succeeds();
    json["changes"][1].as_object_mut().unwrap().remove("after");
    root.write("rules/plan.json", json.to_string());
    root.run(check).exits(5).says("0 violated");
}

#[test]
fn an_unknown_input_of_a_read_is_judged_again_before_the_read() {
    let rule = each(r#"if action == "read" {after: id: =~"^good"}"#);
    let policy = format!(r#"guard: pravo.#Policy & {{on_unknown: "recheck", rule: {rule}}}"#);
    for (name, code) in [("good", 0), ("bad", 5)] {
        let root = ruled_by(&policy, &["ada"]);
        root.declare(&format!(
            r#"a: #Object & {{name: "{name}"}}, d: $t.#Data.test_object & {{id: a.id}}"#
        ));
        root.run("plan --out p").succeeds().says("1 change waiting");
        root.run("apply p").exits(code);
        assert_eq!(root.calls("look up").len(), usize::from(code == 0));
    }
}

#[test]
fn a_rewritten_record_has_an_entry_whether_or_not_it_is_read() {
    let rule = each(r#"if addr == "db" {error("frozen")}"#);
    let new = format!("{DB}, db: $lifecycle: prevent_destroy: true");
    gates_agree(&rule, DB, &new, 5);
    let root = applied(DB);
    for flags in ["", "--refresh", "--refresh=false", "--full"] {
        assert_eq!(actions(&plan(root.declare(&new), flags)), "no-op db");
    }
}

#[test]
fn a_plan_says_which_approvals_it_needs() {
    let rule = r#"summary: add: int, if summary.add > 0 {approvals: {min: 2, role: "admin"}}"#;
    let root = sealed(DB);
    enforce(&root, rule);
    root.declare("")
        .run("plan --store")
        .succeeds()
        .never_says("approv");
    root.declare(r#"other: #Object & {name: "other"}"#);
    for (command, advice) in [
        ("plan", "plan --store"),
        ("plan --out p", "an admin runs:\n  pravo apply p"),
        ("show p", "0 satisfied, 1 waiting for approvals"),
        ("plan --store", "\n  pravo plan approve plan-"),
    ] {
        let ran = root.run(command).succeeds().says(advice);
        ran.says("The plan needs 2 approvals by an admin (guard@1), unless an admin applies it.");
    }
}
