//! Which provider instance a node belongs to, however its type was named.

use super::{declare, real_root};
use crate::providers::fixture::Fixture;
use crate::support::need;

const OTHER: &str = "$u: test.#Provider & {host: \"u\"}\n";

#[test]
fn a_type_may_be_taken_from_a_copy_of_its_provider_or_table() {
    let fixture = Fixture::new("");
    for (names, ty) in [
        ("let R = $u.#Resource", "R.test_object"),
        ("_R: $u.#Resource", "_R.test_object"),
        ("#R: $u.#Resource", "#R.test_object"),
        ("R=_table: $u.#Resource", "R.test_object"),
        ("let T = $u.#Resource.test_object", "T"),
        ("let R = $u.#Resource\nlet T = R[\"test_object\"]", "T"),
        ("_p: $u\nlet R = _p.#Resource", "R.test_object"),
        (
            "#P: $u & {#Resource: test_object: value: \"v\"}",
            "#P.#Resource.test_object",
        ),
        ("_all: [$t, $u]", "_all[1].#Resource.test_object"),
        (
            "#M: {_p: _, let R = _p.#Resource, x: R.test_object}\n_m: #M & {_p: $u}",
            "_m.x",
        ),
        (
            "#M: {on: *false | bool, _p: [if on {$u}, $t][0], x: _p.#Resource.test_object}\n_m: #M & {on: true}",
            "_m.x",
        ),
    ] {
        fixture.declare(&format!("{OTHER}{names}\na: {ty} & {{name: \"a\"}}"));
        let plan = fixture.run("plan --json").succeeds().json();
        assert_eq!(plan["changes"][0]["provider"], "test.$u", "{names}");
    }
}

#[test]
fn a_let_serves_resources_and_data_sources_in_an_apply() {
    let fixture = Fixture::new(
        r#"let R = $t.#Resource
        let D = $t.#Data
        a: R.test_object & {name: "a", value: "v"}
        read: D.test_object & {id: a.id}
        b: R.test_object & {name: "b", value: read.value}"#,
    );
    fixture.run("apply --auto-approve").succeeds();
    assert_eq!(fixture.object("b").unwrap()["value"], "v");
}

#[test]
fn a_guard_in_a_definition_picks_the_provider() {
    let fixture = Fixture::new(&format!(
        r#"{OTHER}#M: {{
            on: *false | bool
            if on {{a: $u.#Resource.test_object}}
            if !on {{a: $t.#Resource.test_object}}
            a: name: "a"
        }}
        m: #M & {{on: true}}"#
    ));
    let plan = fixture.run("plan --json").succeeds().json();
    assert_eq!(plan["changes"][0]["provider"], "test.$u");
}

#[test]
fn a_copy_of_a_provider_adds_no_settings_and_hides_no_second_provider() {
    let fixture = Fixture::new("");
    for (body, message) in [
        (
            r#"_p: $t & {host: "lost"}, a: _p.#Resource.test_object"#,
            "the provider of a sets host, but the provider of a is another name for the provider $t",
        ),
        (
            "let R = $u.#Resource\na: R.test_object & #Object",
            "a is built from more than one provider: $t, $u",
        ),
    ] {
        fixture.declare(&format!("{OTHER}{body}\na: name: \"a\""));
        fixture.run("validate").exits(6).says(message);
    }
}

#[test]
fn the_wrong_provider_is_named_with_the_right_one() {
    let scratch = need!(real_root());
    let wanted = |kinds: &str| {
        let imports = ["local", "random"]
            .map(|name| format!("import \"pravo.dev/providers/hashicorp/{name}\"\n"));
        let types = format!("#Wanted: {kinds}\n#Both: [local.#Provider, random.#Provider]");
        scratch.write(
            "types.cue",
            format!("package main\n{}{types}\n", imports.concat()),
        );
    };
    wanted("local.#Provider");
    let file = r#"#Resource.local_file & {filename: "a", content: ""}"#;
    for (field, body) in [
        ("p", format!("p!: #Wanted, a: p.{file}")),
        ("p", "p!: #Wanted".to_owned()),
        ("_p", format!("_p: #Wanted, a: _p.{file}")),
    ] {
        declare(
            &scratch,
            &format!("#M: {{{body}}}\nm: #M & {{{field}: $random}}"),
        );
        for command in ["validate", "plan"] {
            scratch.run(command).exits(6).never_says("not allowed").says(&format!(
                "m.{field} asks for a hashicorp/local provider, but was given $random, which is a hashicorp/random provider"
            ));
        }
    }
    wanted("local.#Provider | random.#Provider");
    declare(
        &scratch,
        "#M: {p!: #Wanted, a: p.#Resource.random_pet}\nm: #M & {p: $random}",
    );
    scratch.run("validate").succeeds().says("1 resources");
}
