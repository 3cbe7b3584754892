//! What is done before what, and what is done side by side.

use super::{Background, actions, applied, apply, changes_made, plan, recorded};
use crate::providers::fixture::Fixture;

const CHAIN: &str = r#"
    c: #Object & {name: "c", value: b.id}
    a: #Object & {name: "a"}
    b: #Object & {name: "b", $depends_on: [a]}"#;

#[test]
fn creates_follow_dependencies_and_deletes_run_against_them() {
    let root = Fixture::new(CHAIN);
    assert_eq!(actions(&plan(&root, "")), "create c, create a, create b");
    apply(&root);
    assert_eq!(
        actions(&plan(&root, "--destroy")),
        "delete c, delete b, delete a"
    );
    apply(root.declare(""));
    assert_eq!(
        changes_made(&root),
        "create a, create b, create c, delete c, delete b, delete a"
    );
}

#[test]
fn independent_changes_run_together() {
    let root = Fixture::new(r#"for n in ["a", "b", "c"] {(n): #Object & {name: n}}"#);
    root.fault("a", "wait").fault("b", "wait");
    let run = Background::start(&root, "apply --auto-approve");
    for call in ["create a", "create b", "read c"] {
        root.await_call(call);
    }
    root.fault("a", "").fault("b", "");
    run.wait().succeeds().says("3 added");
}

#[test]
fn a_replacement_destroys_dependents_first_and_creates_them_last() {
    let body = |name| {
        format!(
            r#"
        net: #Object & {{name: "{name}"}}
        vm:  #Object & {{name: "vm-\(net.id)"}}
        dns: #Object & {{name: "dns", value: vm.id}}"#
        )
    };
    let root = applied(&body("old"));
    let planned = plan(root.declare(&body("new")), "");
    assert_eq!(actions(&planned), "replace net, replace vm, update dns");
    assert_eq!(planned["summary"]["blast_radius"], 3);
    assert_eq!(planned["changes"][0]["dependents"][0], "vm");
    apply(&root).says("2 added, 1 changed, 2 destroyed");
    assert_eq!(
        changes_made(&root),
        "delete vm-old, delete old, create new, create vm-new, update dns"
    );
}

fn creating_first(name: &str) -> String {
    format!(
        r#"
        net:  #Object & {{name: "net-{name}"}}
        cert: #Object & {{name: "{name}", value: net.id, $lifecycle: create_before_destroy: true}}
        site: #Object & {{name: "site", value: cert.id}}"#
    )
}

#[test]
fn an_old_object_that_outlives_its_replacement_keeps_its_dependencies() {
    let root = applied(&creating_first("old"));
    apply(root.declare(&creating_first("new")))
        .says("+/- cert: {")
        .says("cert: Destroying previous instance... [id=old]")
        .says("2 added, 1 changed, 2 destroyed");
    assert_eq!(
        changes_made(&root),
        "create net-new, create new, update site, delete old, delete net-old"
    );
    assert_eq!(recorded(&root), "cert, net, site");
}

#[test]
fn a_deposed_object_that_cannot_be_destroyed_is_planned_again() {
    let root = applied(&creating_first("old"));
    root.declare(&creating_first("new"))
        .fault("old", "delete-error");
    root.run("apply --auto-approve")
        .exits(1)
        .says("The server did not delete old.");
    assert!(recorded(&root).contains(r#"cert."deposed "#));
    root.fault("old", "").write("cloud/calls.log", "");
    apply(&root).says("0 added, 0 changed, 2 destroyed");
    assert_eq!(changes_made(&root), "delete old, delete net-old");
    assert_eq!(recorded(&root), "cert, net, site");
}

#[test]
fn a_failed_creation_leaves_the_old_object_in_its_place() {
    let body = |name| {
        format!(r#"a: #Object & {{name: "{name}", $lifecycle: create_before_destroy: true}}"#)
    };
    let root = applied(&body("old"));
    root.declare(&body("new")).fault("new", "error");
    root.run("apply --auto-approve").exits(1);
    assert_eq!(recorded(&root), "a");
    assert_eq!(actions(&plan(root.declare(&body("old")), "")), "no-op a");
}

#[test]
fn a_removed_object_goes_after_its_user_has_let_go() {
    let root = applied(
        r#"
        group: #Object & {name: "group"}
        vm:    #Object & {name: "vm", value: group.id}"#,
    );
    apply(root.declare(r#"vm: #Object & {name: "vm"}"#));
    assert_eq!(changes_made(&root), "update vm, delete group");
}

#[test]
fn a_failure_leaves_replacements_that_had_not_begun_whole() {
    let body =
        |v| format!(r#"for n in ["a", "b", "c", "d", "e"] {{(n): #Object & {{name: n + "{v}"}}}}"#);
    let mut root = applied(&body(1));
    root.set("PRAVO_PARALLELISM", "1");
    root.declare(&body(2)).fault("a2", "error");
    root.run("apply --auto-approve").exits(1);
    assert!(root.object("e1").is_some(), "{}", changes_made(&root));
}

#[test]
fn old_objects_are_destroyed_through_the_old_provider_configuration() {
    let body = |name| {
        format!(
            r#"
        cluster: #Object & {{name: "{name}"}}
        $inner: test.#Provider & {{$path: "provider", host: cluster.id}}
        app: $inner.#Resource.test_object & {{name: "app-{name}"}}"#
        )
    };
    let root = applied(&body("old"));
    root.declare(&body("new")).run("plan --out p").succeeds();
    assert_eq!(
        root.calls("read"),
        ["read old"],
        "nobody knows yet where to read app"
    );
    root.write("cloud/calls.log", "").run("apply p").succeeds();
    let mut calls = root.calls("");
    calls.retain(|c| {
        c.starts_with("create")
            || c.starts_with("delete")
            || c.contains("host=old")
            || c.contains("host=new")
    });
    let calls: Vec<_> = calls
        .iter()
        .map(|call| {
            call.split(' ')
                .find(|w| w.starts_with("host="))
                .unwrap_or(call)
        })
        .collect();
    assert_eq!(
        calls,
        [
            "host=old",
            "delete app-old",
            "delete old",
            "create new",
            "host=new",
            "create app-new"
        ]
    );
    root.run("destroy --auto-approve")
        .succeeds()
        .says("2 destroyed");
}

#[test]
fn a_cycle_and_nodes_made_from_an_unknown_are_refused_before_any_change() {
    let root = Fixture::new("");
    root.declare(
        r#"
        a: #Object & {name: "a", value: b.id}
        b: #Object & {name: "b", value: a.id}"#,
    );
    root.run("apply --auto-approve")
        .exits(6)
        .says("dependency cycle between a, b");
    root.declare(
        r#"
        a: #Object & {name: "a"}
        copies: {if a.id != "" {b: #Object & {name: "b"}}}"#,
    );
    root.run("apply --auto-approve").exits(6).says("copies");
    assert_eq!(changes_made(&root), "");
}

/// Provider calls for a first apply, for a plan of nothing, and for one edit.
fn calls_at(size: usize) -> [usize; 3] {
    let body = |edit| {
        let names = (0..size)
            .map(|n| format!("\"n{n}\""))
            .collect::<Vec<_>>()
            .join(", ");
        format!(
            r#"
            for n in [{names}] {{
                fleet: (n): #Object & {{name: n}}
                paired: (n): #Object & {{name: "p\(n)", value: fleet[n].id}}
            }}
            paired: n0: tags: edit: "{edit}""#
        )
    };
    let root = Fixture::new(&body(1));
    [1, 1, 2].map(|edit| {
        root.declare(&body(edit)).write("cloud/calls.log", "");
        apply(&root);
        root.calls("").len() - root.calls("configure").len()
    })
}

#[test]
fn provider_calls_grow_with_the_change_and_not_with_the_root() {
    let (small, large) = (calls_at(4), calls_at(40));
    assert_eq!(large, [small[0] * 10, 0, small[2]]);
}

/// Applies the root while `held` waits, and shows that nothing else begins meanwhile.
fn applied_in_turn(root: &Fixture, held: &[&str]) -> String {
    root.write("cloud/journal", "")
        .write("cloud/held", held.join("\n"));
    apply(root);
    root.read("cloud/journal")
        .lines()
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn an_update_waits_for_the_destroy_of_what_depended_on_it_at_any_remove() {
    let body = |value, rest| {
        format!(
            r#"a: #Object & {{name: "a", value: "{value}"}}
            via: #Object & {{name: "via", $depends_on: [a]}}, {rest}"#
        )
    };
    let root = applied(&body("old", r#"b: #Object & {name: "b", value: via.id}"#));
    assert_eq!(
        applied_in_turn(root.declare(&body("new", "")), &["delete b"]),
        "start delete b, end delete b, start update a, end update a"
    );
}

#[test]
fn create_before_destroy_spreads_whatever_becomes_of_its_owner() {
    let owner = |uses| {
        format!(r#"b: #Object & {{name: "b", {uses}, $lifecycle: create_before_destroy: true}}"#)
    };
    let (reading, waiting) = (owner("value: a.id"), owner("$depends_on: [a]"));
    for (before, after) in [
        (&*reading, &*reading),
        (&waiting, &waiting),
        ("", &reading),
        (&reading, ""),
    ] {
        let root = applied(&format!(r#"a: #Object & {{name: "old"}}, {before}"#));
        apply(root.declare(&format!(r#"a: #Object & {{name: "new"}}, {after}"#))).says("+/- a: {");
        let made = changes_made(&root);
        assert!(
            made.starts_with("create new") && made.ends_with("delete old"),
            "{made}"
        );
    }
}

#[test]
fn a_new_object_whose_name_is_not_known_waits_for_removed_ones_of_its_type() {
    let root = applied(r#"old: #Object & {name: "1"}, seed: #Object & {name: "seed"}"#);
    root.declare(
        r#"seed: #Object & {name: "seed", value: "edited"}
        new: #Object & {name: "\(seed.revision - 1)"}"#,
    );
    let journal = applied_in_turn(&root, &["delete 1"]);
    assert!(
        journal.ends_with("end delete 1, start create 1, end create 1"),
        "{journal}"
    );
}

#[test]
fn an_old_object_that_goes_last_is_destroyed_through_the_old_provider_configuration() {
    let body = |name| {
        format!(
            r#"
        cluster: #Object & {{name: "{name}"}}
        $inner: test.#Provider & {{$path: "provider", host: cluster.id}}
        app: $inner.#Resource.test_object & {{name: "app-{name}", $lifecycle: create_before_destroy: true}}"#
        )
    };
    let root = applied(&body("old"));
    root.declare(&body("new")).run("plan --out p").succeeds();
    root.write("cloud/calls.log", "").run("apply p").succeeds();
    assert_eq!(
        changes_made(&root),
        "create new, create app-new, delete app-old, delete old"
    );
    assert!(
        root.calls("configure")
            .iter()
            .any(|call| call.contains("host=old"))
    );
}

#[test]
fn a_new_object_that_goes_with_the_old_one_fails_the_apply_and_is_made_again() {
    let root = applied(&creating_first("old"));
    root.declare(&creating_first("new"))
        .fault("old", "take new");
    root.run("apply --auto-approve")
        .exits(1)
        .says("the object of cert has gone with the old object of cert");
    apply(&root);
    assert!(root.object("new").is_some());
}

#[test]
fn a_destroy_follows_a_dependency_that_was_never_applied() {
    let root = applied(r#"a: #Object & {name: "a"}, b: #Object & {name: "b"}"#);
    root.declare(
        r#"moved: #Object & {name: "a", $from: "a"}
        between: #Object & {name: "between", value: moved.id}
        b: #Object & {name: "b", $depends_on: [between]}"#,
    );
    root.write("cloud/journal", "")
        .write("cloud/held", "delete b");
    root.run("destroy --auto-approve").succeeds();
    assert_eq!(
        root.read("cloud/journal"),
        "start delete b\nend delete b\nstart delete a\nend delete a\n"
    );
}

#[test]
fn a_removed_object_that_is_gone_already_hurries_no_update() {
    let root = applied(
        r#"gone: #Object & {name: "gone"}, b: #Object & {name: "old"}
        user: #Object & {name: "user", value: gone.id, $depends_on: [b]}"#,
    );
    std::fs::remove_file(root.path("cloud/gone.json")).unwrap();
    root.declare(r#"b: #Object & {name: "new"}, user: #Object & {name: "user"}"#);
    let journal = applied_in_turn(&root, &["delete old"]);
    assert!(
        journal.starts_with("start delete old, end delete old"),
        "{journal}"
    );
}
