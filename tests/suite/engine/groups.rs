//! The meta fields of a struct of nodes, and when a `$hcl` data source is read.

use super::{actions, applied, apply, changes_made, plan, recorded};
use crate::providers::fixture::Fixture;

const SEED: &str = r#"seed: #Object & {name: "seed", value: "x"}"#;
const LOOKUP: &str = r#"d: $t.#Data.test_object & {id: "seed"}"#;

fn dependencies(root: &Fixture, address: &str) -> String {
    let planned = plan(root, "");
    let mut changes = planned["changes"].as_array().unwrap().iter();
    changes.find(|it| it["addr"] == address).unwrap()["dependencies"].to_string()
}

#[test]
fn every_node_in_a_struct_waits_for_what_the_struct_lists() {
    let root = Fixture::new(
        r#"
        #Module: {pravo.#Group, label: string, inner: o: [#Object & {name: label}]}
        last: #Object & {name: "last", $depends_on: [module.n]}
        module: n: #Module & {label: "n", $depends_on: [module.empty]}
        module: empty: $depends_on: [module.m]
        module: m: #Module & {label: "m", $depends_on: [first]}
        first: #Object & {name: "first"}"#,
    );
    assert_eq!(dependencies(&root, "module.m.inner.o[0]"), r#"["first"]"#);
    apply(&root);
    assert_eq!(
        changes_made(&root),
        "create first, create m, create n, create last"
    );
    assert_eq!(
        recorded(&root),
        "first, last, module.m.inner.o[0], module.n.inner.o[0]"
    );
    root.run("plan --detailed-exitcode").succeeds();
    root.write("cloud/calls.log", "");
    apply(root.declare(""));
    assert_eq!(
        changes_made(&root),
        "delete last, delete n, delete m, delete first"
    );
}

#[test]
fn a_struct_waits_for_nodes_that_are_found_late() {
    let root = applied(SEED);
    root.declare(&format!(
        r#"{SEED}, {LOOKUP}
        n: {{$depends_on: [m], o: #Object & {{name: "n"}}}}
        m: {{if d.value == "x" {{o: #Object & {{name: "m"}}}}}}"#
    ));
    assert_eq!(dependencies(&root, "n.o"), r#"["d","m.o"]"#);
    root.run("plan --out p").succeeds();
    root.run("apply p").succeeds();
    assert_eq!(changes_made(&root), "create m, create n");
}

#[test]
fn a_long_ladder_of_structs_is_not_unfolded() {
    let rung = |n: usize| {
        let (one, other) = (n - 1, n - 2);
        format!(r#"m{n}: {{$depends_on: [m{one}, m{other}], o: #Object & {{name: "o"}}}}"#)
    };
    let ladder = Vec::from_iter((2..60).map(rung)).join("\n");
    let root = Fixture::new(&format!("m0: {{}}, m1: {{}}\n{ladder}"));
    root.run("validate").succeeds();
    root.run("eval").succeeds().says("$depends_on: [m58, m57]");
    let shown = root.run("eval --json -e m59").succeeds().json();
    assert!(shown.to_string().contains(r#"["m58","m57"]"#), "{shown}");
}

#[test]
fn mistakes_in_the_meta_fields_of_a_struct_are_refused() {
    let root = Fixture::new("");
    for (meta, message) in [
        (r#"m: $depends_on: ["n"]"#, "m.$depends_on[0] is not a node"),
        ("m: $depends_on: n", "m.$depends_on must be a list"),
        (
            "m: $depends_on: [n], n: $depends_on: [m]",
            "dependency cycle between m.o, n.o",
        ),
        (
            r#"$moved: {a: "b", b: "a"}"#,
            "$moved leads in a circle through a, b",
        ),
        (
            r#"$moved: {"m": "n"}"#,
            "$moved takes m.o to n.o, but it is still declared",
        ),
        ("$moved: a: 1", "a new address must be a string"),
        (r#"$moved: ["a"]"#, "$moved must be a struct"),
        (
            r#"m: $imports: p: "id""#,
            "m.$imports: m.p is not a resource of this root",
        ),
        (
            r#"m: $imports: o: "id", $imports: "m.o": "id""#,
            "m.o is imported twice",
        ),
        (
            r#"m: $imports: o: "id", m: o: $import: "id""#,
            "has an $import of its own",
        ),
    ] {
        let nodes = r#"m: o: #Object & {name: "m"}, n: o: #Object & {name: "n"}"#;
        root.declare(&format!("{nodes}\n{meta}"));
        for command in ["validate", "plan"] {
            root.run(command).exits(6).says(message);
        }
    }
}

#[test]
fn moved_follows_a_from_and_may_change_the_type() {
    let root = applied(r#"old: {a: #Object & {name: "a"}}, b: #Object & {name: "b"}"#);
    root.declare(
        r#"
        new: {$from: "old", $moved: a: "z", z: #Object & {name: "a"}}
        c: $t.#Resource.test_successor & {name: "b"}
        $moved: b: "c""#,
    );
    apply(&root)
        .says("old.a will be moved to new.z")
        .says("b will be moved to c");
    assert_eq!(
        (recorded(&root), changes_made(&root)),
        ("c, new.z".into(), String::new())
    );
    root.run("plan --detailed-exitcode").succeeds();
}

#[test]
fn only_hcl_implies_a_move_and_a_destroy_follows_it() {
    let root = applied(r#"a: #Object & {name: "a"}"#);
    root.declare(r#"a: [#Object & {name: "a"}]"#);
    assert_eq!(actions(&plan(&root, "")), "create a[0], delete a");
    root.declare(r#"a: [#Object & {name: "a", $hcl: true, $lifecycle: prevent_destroy: true}]"#);
    root.run("destroy --auto-approve")
        .exits(1)
        .says("prevent_destroy is set on a[0]");
    apply(&root).says("a will be moved to a[0]");
    assert_eq!(changes_made(&root), "");
}

#[test]
fn the_keys_and_ids_of_imports_and_moves_may_come_from_a_data_source() {
    let root = applied(&format!(
        r#"{SEED}, one: #Object & {{name: "x"}}, two: #Object & {{name: "xx"}}, old: #Object & {{name: "old"}}"#
    ));
    root.run("state rm one two").succeeds();
    let body = |meta: &str| {
        format!(
            r#"
            m: {{o: x: #Object & {{name: "x"}}, p: #Object & {{name: "xx"}}}}
            x: #Object & {{name: "old"}}
            {SEED}, {LOOKUP}, {meta}"#
        )
    };
    root.declare(&body(
        r#"m: $imports: "o.\(d.value)": "x", $imports: "m.p": d.value + "x", $moved: old: d.value"#,
    ));
    root.run("plan --out p")
        .says("0 to add, 0 to change, 0 to destroy, 2 to import, 1 to move");
    root.run("apply p").succeeds();
    assert_eq!(changes_made(&root), "");
    // The entries leave no trace in the records.
    root.declare(&body(""))
        .run("plan --detailed-exitcode")
        .succeeds();
    root.declare(&body(
        r#"n: #Object & {name: "n"}, o: #Object & {name: "o"}, $imports: o: n.id"#,
    ));
    root.run("plan")
        .exits(1)
        .says("o: $import depends on values known only after apply");
}

#[test]
fn a_data_source_from_hcl_waits_only_for_what_it_lists() {
    let root = applied(SEED);
    let condition = r#"$lifecycle: precondition: [{condition: true, error_message: ""}]"#;
    for (own, around, is_deferred) in [
        ("", "", true),
        ("$hcl: true", "", false),
        ("$hcl: true, $depends_on: [seed]", "", true),
        ("$hcl: true, $depends_on: [none]", "", false),
        ("$hcl: true", "$depends_on: [seed]", true),
        ("$hcl: true", "$depends_on: [other]", true),
        (&format!("$hcl: true, {condition}"), "", true),
    ] {
        root.declare(&format!(
            r#"
            seed: #Object & {{name: "seed", value: "new"}}
            none: [if seed.name == "other" {{#Object & {{name: "none"}}}}]
            other: {{note: "", o: #Object & {{name: "o"}}}}
            m: {{d: $t.#Data.test_object & {{id: seed.name, {own}}}, {around}}}"#
        ));
        let planned = plan(&root, "");
        let read = planned["changes"].as_array().unwrap().last().unwrap();
        assert_eq!(read["deferred"] == true, is_deferred, "{own} in {around}");
    }
}

#[test]
fn a_provider_instance_moves_with_its_struct() {
    let module = r#"{$p: test.#Provider & {$path: "provider", host: "h"}, a: $p.#Resource.test_object & {name: "a"}"#;
    let root = applied(&format!(
        r#"m: {module}, b: $p.#Resource.test_object & {{name: "b"}}}}"#
    ));
    apply(root.declare(&format!(r#"n: {module}}}, $moved: m: "n""#)));
    assert_eq!(
        (recorded(&root), changes_made(&root)),
        ("n.a".into(), "delete b".into())
    );
}

#[test]
fn a_removed_data_source_holds_up_no_replacement_of_what_it_read() {
    let root = applied(&format!(
        "{SEED}, d: $t.#Data.test_object & {{id: seed.id}}"
    ));
    apply(root.declare(r#"seed: #Object & {name: "other"}"#));
    assert_eq!(recorded(&root), "seed");
}
