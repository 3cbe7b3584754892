//! `$lifecycle`, `$from` and `$import`, and records whose declaration changed under them.

use super::{actions, applied, apply, changes_made, plan, recorded};
use crate::providers::fixture::Fixture;

#[test]
fn an_ignored_edit_is_applied_once_it_is_no_longer_ignored() {
    let body = |value, ignored| {
        format!(
            r#"a: #Object & {{name: "a", value: "{value}", $lifecycle: ignore_changes: [{ignored}]}}"#
        )
    };
    let root = applied(&body("old", r#""value""#));
    assert_eq!(
        actions(&plan(root.declare(&body("old", "")), "")),
        "no-op a"
    );
    root.declare(&body("old", r#""valeu""#))
        .run("plan")
        .exits(6)
        .says("valeu");
    apply(root.declare(&body("new", r#""value""#))).says("No changes.");
    assert_eq!(actions(&plan(&root, "")), "");
    assert_eq!(
        actions(&plan(root.declare(&body("new", "")), "")),
        "update a"
    );
}

#[test]
fn replace_needs_a_declared_resource() {
    let root = applied(r#""a,b": #Object & {name: "a"}, c: #Object & {name: "c"}"#);
    assert_eq!(
        actions(&plan(&root, r#"--replace "a,b",c"#)),
        r#"replace "a,b", replace c"#
    );
    root.run("plan --replace d")
        .exits(1)
        .says("d is not a resource of this root");
    root.run("plan --replace c --destroy").exits(1);
}

#[test]
fn a_rename_is_hinted_at_and_from_keeps_the_objects() {
    let root = applied(
        r#"
        old: #Object & {name: "a"}
        web: {one: #Object & {name: "one", value: old.id}, two: #Object & {name: "two"}}"#,
    );
    let renamed = |from, group| {
        format!(
            r#"
        new: #Object & {{name: "a", {from}}}
        site: {{{group} one: #Object & {{name: "one", value: new.id}}, two: #Object & {{name: "two", value: "x"}}}}"#
        )
    };
    root.declare(&renamed("", "")).run("plan").says(
        r#"Hint: new looks like old under a new address; to keep the existing object, add $from: "old" to new"#,
    );
    root.declare(&renamed(r#"$from: "old""#, r#"$from: "web","#));
    assert_eq!(
        actions(&plan(&root, "")),
        "move new, move site.one, move site.two, update site.two"
    );
    assert_eq!(recorded(&root), "old, web.one, web.two");
    apply(&root)
        .says("  # old will be moved to new (record renamed; no change to the object)")
        .says("Plan: 0 to add, 1 to change, 0 to destroy, 3 to move.");
    assert_eq!(recorded(&root), "new, site.one, site.two");
    assert_eq!(changes_made(&root), "update two");
    root.run("state graph").says("site.one -> new");
    assert_eq!(actions(&plan(&root, "")), "");
}

#[test]
fn a_move_that_would_lose_or_confuse_a_record_is_refused() {
    let root = applied(r#"a: #Object & {name: "a"}, g: x: #Object & {name: "x"}"#);
    for (body, cause) in [
        (
            r#"g: x: #Object & {name: "x", $from: "a"}"#,
            "$from a -> g.x: both addresses exist in state",
        ),
        (
            r#"b: $t.#Resource.test_successor & {name: "a", $from: "a"}"#,
            "the record is a managed test_object but b is declared as a managed test_successor",
        ),
        (
            r#"h: {$from: "g", y: #Object & {name: "x"}}"#,
            "$from g -> h: the record g.x would move to h.x, but no resource is declared there",
        ),
        (
            r#"for n in ["b", "c"] {(n): #Object & {name: "a", $from: "a"}}"#,
            "a is moved to b too",
        ),
    ] {
        root.declare(body).run("plan").exits(1).says(cause);
    }
}

#[test]
fn import_is_listed_by_the_plan_and_written_by_the_apply() {
    let root = applied(r#"for n in ["a", "b", "c"] {(n): #Object & {name: n}}"#);
    std::fs::remove_dir_all(root.path("pravo.state")).unwrap();
    root.declare(
        r#"
        a: #Object & {name: "a", $import: "a"}
        b: #Object & {name: "b", value: a.id, $import: id: "b"}
        c: #Object & {name: "other", $import: "c"}"#,
    );
    root.run("plan --out p")
        .succeeds()
        .says(r#"# a will be imported from id "a" and matches the specification"#)
        .says(r#"# b will be imported from identity {id: "b"} and will be updated"#)
        .says(r#"# c will be imported from id "c" and must be replaced"#)
        .says("Plan: 1 to add, 1 to change, 1 to destroy, 3 to import.");
    assert_eq!(recorded(&root), "");
    root.run("apply p").succeeds();
    assert!(root.object("c").is_none());
    assert_eq!(root.object("b").unwrap()["value"], "a");
    assert_eq!(actions(&plan(&root, "")), "");
    root.declare(r#"z: #Object & {name: "z", $import: "z"}"#)
        .run("plan")
        .exits(1)
        .says("z.$import: cannot import \"z\"");
}

#[test]
fn a_new_type_takes_over_the_object_and_a_data_source_may_not() {
    let root = applied(r#"a: #Object & {name: "a"}"#);
    root.declare(r#"a: $t.#Data.test_object & {id: "a"}"#);
    root.run("plan")
        .exits(1)
        .says("a: the record is a managed test_object, but a data source is declared there");
    apply(root.declare(r#"a: $t.#Resource.test_successor & {name: "a"}"#));
    assert_eq!(changes_made(&root), "");
    assert_eq!(root.calls("move ")[0], "move a from test_object");
    assert_eq!(
        plan(&root, "--destroy")["changes"][0]["type"],
        "test_successor"
    );
}

#[test]
fn a_new_provider_source_stops_the_plan_until_from_names_the_old_one() {
    let root = applied(r#"a: #Object & {name: "a"}"#);
    let forked = root.read("main.cue").replace("acme/test", "fork/test");
    root.write("main.cue", &forked).run("init").succeeds();
    root.run("plan")
        .exits(1)
        .says("the record belongs to the provider registry.opentofu.org/acme/test");
    apply(root.write("main.cue", forked + r#"$t: $from: "acme/test""#));
    root.run("state show a").says("fork/test");
    assert_eq!(changes_made(&root), "");
}

#[test]
fn an_object_that_changes_type_keeps_its_secrets_and_its_private_data() {
    let root = applied(r#"a: #Object & {name: "a", value: "old", secret: "hunter22"}"#);
    let successor =
        r#"a: $t.#Resource.test_successor & {name: "a", value: "new", secret: "hunter22"}"#;
    root.declare(successor)
        .run("plan")
        .succeeds()
        .says("a (test_successor) will be updated in-place")
        .never_says("hunter22");
    // A plan may never be applied, so the record keeps its type until then.
    root.run("state show a --json").says("test_object");
    // The provider refuses an update that lacks its private data.
    apply(&root);
    assert_eq!(changes_made(&root), "update a");
    root.write("cloud/calls.log", "");
    assert_eq!(actions(&plan(&root, "--full --refresh")), "no-op a");
    assert_eq!(root.calls("move "), [""; 0]);
}

#[test]
fn an_ignored_edit_inside_an_attribute_is_applied_once_it_is_no_longer_ignored() {
    let body = |tags, ignored| {
        format!(
            r#"a: #Object & {{name: "a", tags: {{{tags}}}, $lifecycle: ignore_changes: [{ignored}]}}"#
        )
    };
    for edited in [r#"team: "t", owner: "new""#, r#"team: "t""#] {
        let root = applied(&body(r#"team: "t", owner: "old""#, r#""tags.owner""#));
        apply(root.declare(&body(edited, r#""tags.owner""#))).says("No changes.");
        for (ignored, expected) in [
            (r#""tags""#, "no-op a"),
            (r#""tags.team""#, "update a"),
            ("", "update a"),
        ] {
            assert_eq!(
                actions(&plan(root.declare(&body(edited, ignored)), "")),
                expected,
                "{edited} {ignored}"
            );
        }
    }
}

#[test]
fn prevent_destroy_covers_a_record_that_is_still_to_be_moved() {
    let root = applied(r#"old: a: #Object & {name: "a"}"#);
    let guarded = r#"#Object & {name: "a", $lifecycle: prevent_destroy: true}"#;
    for body in [
        format!(r#"new: a: {guarded} & {{$from: "old.a"}}"#),
        format!(r#"new: {{$from: "old", a: {guarded}}}"#),
    ] {
        root.declare(&body)
            .run("destroy --auto-approve")
            .exits(1)
            .says("$lifecycle.prevent_destroy is set on new.a;");
    }
    assert_eq!(changes_made(&root), "");
}

#[test]
fn a_secret_that_an_ignored_edit_leaves_in_place_stays_hidden() {
    let body = |value| {
        format!(
            "a: #Object & {{name: \"a\", $lifecycle: ignore_changes: [\"value\"], value: {value}}}"
        )
    };
    let root = applied(&body(r#""hunter2" @pravo(sensitive)"#));
    root.declare(&body(r#""plain""#));
    // The first apply asks the provider, and the second takes the node from its record.
    for _ in 0..2 {
        apply(&root).never_says("hunter2");
        root.run("state show a")
            .succeeds()
            .says("(sensitive)")
            .never_says("hunter2");
    }
}

#[test]
fn a_provider_that_takes_over_an_object_is_told_whose_it_was() {
    let root = applied(r#"a: #Object & {name: "a"}"#);
    root.declare(r#"$t: $from: "acme/test", a: $t.#Resource.test_successor & {name: "a"}"#);
    let forked = root
        .read("main.cue")
        .replace("providers/acme/", "providers/fork/");
    root.write("main.cue", forked).run("init").succeeds();
    root.run("plan").succeeds();
    assert_eq!(
        root.calls("origin"),
        ["origin registry.opentofu.org/acme/test"]
    );
}

#[test]
fn every_change_to_a_record_counts_as_a_change() {
    let body = |name: &str, rest: &str| {
        format!(r#"{name}: #Object & {{name: "a", {rest}}}, b: #Object & {{name: "b"}}"#)
    };
    for (edited, said) in [
        (
            body("a", "") + ", o: #Output & {value: 1}",
            "Only outputs change.",
        ),
        (body("z", r#"$from: "a""#), "1 to move."),
        (
            body("a", "$lifecycle: prevent_destroy: true"),
            "a will be recorded anew ($lifecycle;",
        ),
        (
            body("a", r#"$lifecycle: ignore_changes: ["tags"]"#),
            "1 to record.",
        ),
        (
            body("a", "$depends_on: [b]"),
            "a will be recorded anew (dependencies;",
        ),
    ] {
        let root = applied(&body("a", ""));
        root.declare(&edited)
            .run("plan --detailed-exitcode")
            .exits(2)
            .says(said);
        let stored = plan(&root, "--store")["stored"]["id"].take();
        root.run(&format!("apply {}", stored.as_str().unwrap()))
            .succeeds();
        root.run("plan --detailed-exitcode").succeeds();
        root.run("plan list --pending").says("No stored plans.");
        assert_eq!(changes_made(&root), "");
    }
}

#[test]
fn an_address_can_be_used_again_while_the_move_from_it_is_still_declared() {
    let root = applied(r#"a: #Object & {name: "first"}"#);
    let both = r#"a: #Object & {name: "second"}, b: #Object & {name: "first", $from: "a"}"#;
    apply(root.declare(both));
    root.run("plan --detailed-exitcode").succeeds();
    assert_eq!(changes_made(&root), "create second");

    let swapped =
        r#"a: #Object & {name: "first", $from: "b"}, b: #Object & {name: "second", $from: "a"}"#;
    let refused = root.declare(swapped).run("plan");
    refused
        .exits(1)
        .says("move it in an apply of its own first");
}

#[test]
fn a_move_leaves_an_object_that_was_made_at_its_origin_later() {
    let root =
        Fixture::new(r#"old: #Object & {name: "old", $from: "db"}, db: #Object & {name: "db"}"#);
    root.run("apply --auto-approve --only db").succeeds();
    apply(&root);
    assert_eq!(changes_made(&root), "create db, create old");
}

#[test]
fn an_object_that_is_imported_under_a_new_address_outlives_its_old_record() {
    let root = applied(r#"old: #Object & {name: "a"}"#);
    apply(root.declare(r#"new: #Object & {name: "a", $import: "a"}"#))
        .says("the old object of old is the one that new has now, so it stays");
    assert_eq!(
        (changes_made(&root), recorded(&root)),
        (String::new(), "new".into())
    );
}
