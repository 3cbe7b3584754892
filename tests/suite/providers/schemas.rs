//! Generated packages, the schema cache, and the commands that show schemas.

use std::fs;

use super::fixture::{Fixture, TEST_PROVIDER};
use crate::support::{Ran, Scratch, need, program};

#[test]
fn each_kind_of_attribute_has_its_form() {
    let fixture = Fixture::new("");
    let shown = fixture.run("schema test_successor").succeeds().stdout;
    let expected = "#Resource: test_successor: {
	extra?: _
	id: string | null @pravo(read_only)
	name: string
	password?: string @pravo(write_only)
	revision: number | null @pravo(read_only)
	rule?: [...{
		id: string | null @pravo(read_only)
		note?: string
		port: number
	}] @pravo(set)
	secret?: string @pravo(sensitive)
	settings?: {
		number?: __number
		zone: string | null @pravo(optional,computed)
	}
	tags?: {[string]: string}
	value?: string
}
";
    assert_eq!(shown, expected);
    let required = fixture
        .run("schema --required test/test_successor")
        .succeeds()
        .stdout;
    assert_eq!(
        required,
        "#Resource: test_successor: {\n\tname: string\n}\n"
    );
    fixture
        .run("schema join")
        .succeeds()
        .says("\targs: [string, ...string]\n\tresult: string | null\n");
    fixture
        .run("schema test_object")
        .succeeds()
        .says("#Resource: test_object")
        .says("#Data: test_object");
}

#[test]
fn a_block_shows_how_many_it_takes() {
    let fixture = Fixture::new("");
    fixture
        .run("schema shipa_framework")
        .succeeds()
        .says("\n\tframework: [...{\n")
        .says("\n\t}] @pravo(required,min_items=1,max_items=1)\n")
        .says("\n\t\tresources?: [...{\n")
        .says("\n\t\t}] @pravo(max_items=1)\n");
}

#[test]
fn schemas_are_offered_as_json() {
    let fixture = Fixture::new("");
    let lease = &fixture.run("schema test_lease --json").succeeds().json()[0];
    assert_eq!(lease["mode"], "ephemeral");
    assert_eq!(
        lease["schema"]["block"]["attributes"]["token"]["sensitive"],
        true
    );
    let whole = fixture
        .run("providers schema test --json")
        .succeeds()
        .json();
    assert_eq!(whole["schema"]["ephemeral"]["test_lease"], lease["schema"]);
    fixture
        .run("providers schema test")
        .succeeds()
        .says("\thost?: string\n")
        .says("functions:\n  join");
}

#[test]
fn an_unknown_name_gets_a_suggestion() {
    let fixture = Fixture::new("");
    fixture
        .run("schema test_objetc")
        .exits(6)
        .says("did you mean \"test_object\"?");
    fixture
        .run("providers schema tset")
        .exits(6)
        .says("the root has no provider \"tset\"; it has test");
}

#[test]
fn a_schema_needs_no_root() {
    let scratch = need!(Scratch::with_providers(&["random"]));
    scratch
        .run("schema hashicorp/random/random_id")
        .succeeds()
        .says("\tbyte_length: number\n");
    scratch
        .run("schema random_id")
        .exits(6)
        .says("write NAMESPACE/PROVIDER/TYPE");
    assert_eq!(fs::read_dir(scratch.root()).unwrap().count(), 0);
}

#[test]
fn a_provider_is_asked_for_its_schema_once() {
    let fixture = Fixture::new("");
    fixture.write_provider(&format!(
        "echo >> starts; exec '{}'",
        TEST_PROVIDER.display()
    ));
    let starts = || fixture.read("starts").len();
    for command in ["init", "init", "gen", "schema test_object", "validate"] {
        fixture.run(command).succeeds();
    }
    assert_eq!(starts(), 1);

    for cached in fs::read_dir(fixture.home().join(".pravo/schemas"))
        .unwrap()
        .flatten()
    {
        let whole = fs::read(cached.path()).unwrap();
        fs::write(cached.path(), &whole[..whole.len() - 9]).unwrap();
    }
    fixture.run("schema join").succeeds();
    assert_eq!(starts(), 2);
}

#[test]
fn cue_itself_accepts_the_generated_packages() {
    let names = ["helm", "local", "null", "random", "time", "tls"];
    let (scratch, cue) = (
        need!(Scratch::with_providers(&names)),
        need!(program("cue")),
    );
    for name in names {
        let package = if name == "null" { "null_" } else { name };
        let import = format!("import p \"pravo.dev/providers/hashicorp/{name}:{package}\"");
        scratch.write(
            &format!("{name}.cue"),
            format!("package main\n{import}\n${name}: p.#Provider\n"),
        );
    }
    scratch.write(
        "policy.cue",
        "package main\nimport \"pravo.dev/pravo\"\nimport \"pravo.dev/policies\"\n\
         tags: pravo.#Policy & {rule: policies.#RequiredTags}\n",
    );
    scratch.run("init").succeeds().never_says("Warning");
    let vet = |attributes: &str| {
        let resource = format!("a: $random.#Resource.random_string & {{{attributes}}}");
        scratch.write("main.cue", format!("package main\n{resource}\n"));
        Ran::of(scratch.program(&cue).args(["vet", "-c=false", "."]))
    };
    // This type has an attribute called `number`.
    vet("length: 4, number: true").succeeds();
    vet("length: true").exits(1).says("mismatched types");
    vet("length: 4, lenght: 4")
        .exits(1)
        .says("field not allowed");
}
