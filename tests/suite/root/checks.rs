//! What `validate`, `plan` and `apply` all refuse, from the root and its generated packages alone.

use std::fs;

use super::{Offline, write_main};
use crate::providers::fixture::Fixture;

const APPLY: &str = "apply --auto-approve";
const GENERATED: &str = "cue.mod/gen/pravo.dev/providers/acme/test/test_gen.cue";
const READ_ONLY: &str = "the provider computes this attribute, so it cannot be set";
/// `n.id` is unknown until the apply.
const AROUND: &str = "n: #Object & {name: \"n\"}\nwords: silver: \"s\"\n";

fn object(attributes: &str) -> String {
    format!("{AROUND}a: #Object & {{name: \"a\", {attributes}}}")
}

#[track_caller]
fn refused(fixture: &Fixture, body: &str, message: &str) {
    fixture.declare(body);
    for command in ["validate", "plan", APPLY] {
        let ran = fixture.run(command);
        ran.exits(6).says(message).says("./main.cue:");
    }
}

#[test]
fn a_read_only_attribute_may_not_be_set() {
    let fixture = Fixture::new("");
    for (attributes, place) in [
        ("revision: 3", "a.revision"),
        (r#"id: *"a" | string"#, "a.id"),
        ("id: n.id", "a.id"),
        (r#"id: "x\(n.id)""#, "a.id"),
        (r#"if n.id == "n" {id: "a"}"#, "a.id"),
        (r#"rule: [{port: 1}, {port: 2, id: "x"}]"#, "a.rule[1].id"),
        (r#"rule: [if n.id == "n" {port: 1, id: "x"}]"#, "a.rule.id"),
    ] {
        refused(
            &fixture,
            &object(attributes),
            &format!("{place}: {READ_ONLY}"),
        );
    }
    for node in [
        r#"#Data.test_object & {id: "n", value: "x"}"#,
        r#"#Data.shipa_framework & {id: "n", framework: []}"#,
        r#"#Ephemeral.test_lease & {name: "n", token: "x"}"#,
    ] {
        refused(&fixture, &format!("a: $t.{node}"), READ_ONLY);
    }
    assert_eq!(fixture.calls("create").len(), 0);
}

#[test]
fn a_read_only_attribute_may_be_constrained_even_by_an_unknown() {
    let fixture = Fixture::new(&object(r#"id: !=n.id, if n.id == "n" {revision: >0}"#));
    fixture.run("validate").succeeds();
    fixture.run(APPLY).succeeds().says("2 added");
    let fixture = Fixture::new(&object("id: ==n.id"));
    fixture.run("validate").succeeds();
    fixture.run(APPLY).exits(6).says("a.id: invalid value");
}

#[test]
fn blocks_are_counted_at_any_depth() {
    let fixture = Fixture::new("");
    let one = r#"name: "f", provisioner: "shipa""#;
    for (attributes, message) in [
        (String::new(), "a.framework: the provider takes at least 1"),
        (
            "framework: []".into(),
            "at least 1 of this block, and there are 0",
        ),
        (
            format!("framework: [{{{one}}}, {{{one}}}]"),
            "at most 1 of this block, and there are 2",
        ),
        (
            format!("framework: [{{{one}}}, {{n: {{{one}}}}}[n.id]]"),
            "at most 1 of this block, and there are 2",
        ),
        (
            format!("framework: [{{{one}, resources: [{{general: [{{setup: [{{}}, {{}}]}}]}}]}}]"),
            "a.framework[0].resources[0].general[0].setup: the provider takes at most 1",
        ),
    ] {
        let body = format!("{AROUND}a: $t.#Resource.shipa_framework & {{{attributes}}}");
        refused(&fixture, &body, message);
    }
    let later =
        format!(r#"a: $t.#Resource.shipa_framework & {{framework: [if n.id == "n" {{{one}}}]}}"#);
    fixture.declare(&format!("{AROUND}{later}"));
    fixture.run("validate").succeeds();
}

#[test]
fn every_kind_of_configuration_is_held_to_its_schema() {
    let Offline(scratch) = Offline::new();
    scratch.write(
        "cue.mod/gen/pravo.dev/providers/acme/vault/vault_gen.cue",
        include_str!("vault_gen.cue"),
    );
    let validate = |body: &str| {
        let body = format!("$v: vault.#Provider\n{body}");
        write_main(
            &scratch,
            &[("vault", "pravo.dev/providers/acme/vault")],
            &body,
        );
        scratch.run("validate")
    };
    // Nothing configures this provider.
    validate("").succeeds();
    for body in ["a: $v.#Resource.vault_box", "$v: host: \"h\""] {
        validate(body)
            .exits(6)
            .says("$v.login: the provider takes at least 1");
    }
    let node = |node| validate(&format!("$v: login: [{{}}]\na: $v.{node}"));
    for (body, message) in [
        (
            "#Resource.vault_box & {shelf: [{}]}",
            "a.shelf[0].lock: the provider takes at least 1",
        ),
        (
            r#"#Resource.vault_box & {shelf: [{lock: {}, slots: top: serial: "1"}]}"#,
            "a.shelf[0].slots.top.serial: the provider computes",
        ),
        (
            "#Data.vault_search & {query: 1, term: [{}]}",
            "a.term: the provider takes at least 2",
        ),
        (
            "#Data.vault_search & {term: [{}, {}]}",
            "a.query: the attribute is required",
        ),
        (
            "#Ephemeral.vault_token",
            "a.scope: the provider takes at least 1",
        ),
    ] {
        node(body).exits(6).says(message);
    }
    node("#Resource.vault_box & {shelf: [{lock: {}}]}").succeeds();
    // Equal elements of a set are one.
    node("#Ephemeral.vault_token & {scope: [{}, {}]}").succeeds();
}

#[test]
fn a_misspelt_ignore_changes_is_refused_although_the_resource_is_unchanged() {
    let ignoring = |entries| object(&format!("$lifecycle: ignore_changes: [{entries}]"));
    let fixture = Fixture::new(&object(""));
    fixture.run(APPLY).succeeds();
    for (entry, ending) in [
        (r#""tgas""#, r#"did you mean "tags"?"#),
        (r#""tgas.Owner""#, r#"did you mean "tags.Owner"?"#),
        (r#""settings.zoen""#, r#"did you mean "settings.zone"?"#),
        (
            r#""rule[0].port""#,
            "rule is a set, so it can only be ignored whole",
        ),
        (r#""ta-gs""#, r#"did you mean "tags"?"#),
        (r#""tags.cost-centre""#, "quotes"),
        (r#""name.first""#, "is not an attribute of this type"),
    ] {
        refused(&fixture, &ignoring(entry), ending);
    }
    refused(
        &fixture,
        r#"a: $t.#Resource.shipa_framework & {framework: [{name: "f", provisioner: "shipa"}], $lifecycle: ignore_changes: ["framework.nmae"]}"#,
        r#"a.$lifecycle.ignore_changes: "framework.nmae" is not an attribute of this type; did you mean "framework[0].name"?"#,
    );
    fixture.declare(&ignoring(
        r#""*", "id", "rule", "tags.Owner", "extra.a[1]", "settings.zone""#,
    ));
    fixture.run("validate").succeeds();
    fixture.run("plan").succeeds();
}

#[test]
fn a_value_that_can_never_be_concrete_is_refused() {
    let fixture = Fixture::new("");
    let around = "word: words.gold\n_list: [if n.id == \"n\" {\"x\"}, word]";
    fixture.write("join.cue", "package main\nimport (\"list\", \"strings\")\n_joined: strings.Join(list.Concat([_list, [\"y\"]]), \"\")\n_list: _");
    let missing = "value depends on words.gold, which is not set";
    for attributes in [
        r#"value: "\(word)""#,
        r#"value: "\(n.id)\(word)""#,
        "value: n.id & word",
        r#"value: word, if n.id == "n" {value: "v"}"#,
        "settings: zone: word",
        r#"tags: {(n.id): "x", b: word}"#,
        "tags: (n.id): word",
        r#"extra: [if n.id == "n" {1}, {b: word}]"#,
        "extra: _list",
        r#"value: "x\(_joined)""#,
    ] {
        refused(
            &fixture,
            &format!("{around}\n{}", object(attributes)),
            missing,
        );
    }
    refused(
        &fixture,
        "c: $t.#Function.join & {args: [string]}",
        "c.args[0]: the attribute is required",
    );
    for body in [
        "o: #Output & {value: 1, sensitive: words.gold}",
        "o: #Output & {value: words.gold}",
        "$t: host: words.gold",
    ] {
        refused(&fixture, &format!("words: {{}}\n{body}"), missing);
    }
    fixture.declare("words: {}\ne: pravo.#Env & {name: words.gold}");
    fixture.run("validate").exits(6).says(missing);
    fixture.declare(&format!(
        "_key: \"hunter2\" @pravo(sensitive)\n{}",
        object("value: words[_key]")
    ));
    fixture.run("validate").exits(6).never_says("hunter2");
}

#[test]
fn a_value_that_an_apply_may_settle_is_not_refused() {
    let fixture = Fixture::new("");
    for attributes in [
        r#"if n.id == "other" {value: words.gold}"#,
        r#"extra: [if n.id == "other" {words.gold}]"#,
        r#"value: [if n.id == "n" {"v"}, words.gold][0]"#,
        r#"value: {(n.id): "v"}.n"#,
        r#"tags: {(n.id): "v", N=n_: string, m: "\(N)", ("\(n.id)_"): "w"}"#,
    ] {
        fixture.declare(&object(attributes));
        fixture.run("validate").succeeds();
        fixture.run(APPLY).succeeds();
        fixture.run("destroy --auto-approve").succeeds();
    }
}

#[test]
fn validate_needs_neither_the_provider_nor_its_cached_schema() {
    let fixture = Fixture::new(&object("revision: 3"));
    fs::remove_dir_all(fixture.home().join(".pravo/schemas")).unwrap();
    fs::remove_file(fixture.path("provider")).unwrap();
    fixture.run("validate").exits(6).says(READ_ONLY);
}

#[test]
fn a_package_in_the_first_format_still_works() {
    let fixture = Fixture::new(&object("$lifecycle: replace_triggered_by: [n.id]"));
    let current = fixture.read(GENERATED);
    let is_new = |line: &str| line.contains("// Format") || line.contains("replace_triggered_by");
    let lines = current.lines().filter(|line| !is_new(line));
    let lines: Vec<_> = lines
        .filter_map(|line| line.split(" @pravo(").next())
        .collect();
    fixture.write(GENERATED, lines.join("\n"));

    fixture.run("validate").succeeds().never_says("Warning");
    refused(&fixture, &object("revision: 3"), READ_ONLY);
    fs::remove_dir_all(fixture.home().join(".pravo/schemas")).unwrap();
    fixture.declare(&object(""));
    fixture
        .run("validate")
        .succeeds()
        .says("run \"pravo init\"");
    fixture.run(APPLY).succeeds();
    fixture.run("init").succeeds().says("Generated");
    assert_eq!(fixture.read(GENERATED), current);
}
