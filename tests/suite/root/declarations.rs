//! Discovery, providers, dependencies and meta fields, as `validate` sees them.

use super::{Offline, validate};

const PROVIDER: &str =
    "$dns: d.#Provider\n_zone: $dns.#Resource.dns_zone & {domain: *\"a.test\" | string}\n";

/// `_zone` is a whole resource, so `a: _zone` declares one.
#[track_caller]
fn refused(body: &str, message: &str) {
    validate(&format!("{PROVIDER}{body}"))
        .exits(6)
        .says(message);
}

#[track_caller]
fn declares(resources: usize, body: &str) {
    let counted = format!("Success! {resources} resources,");
    validate(&format!("{PROVIDER}{body}"))
        .succeeds()
        .says(&counted);
}

#[test]
fn nodes_are_found_in_regular_fields_and_lists_only() {
    declares(4, r#"a: _zone, b: a, c: d: [_zone, {"x-y": _zone}]"#);
    declares(0, "#A: _zone, _b: _zone, c?: _zone, e: [string]: _zone");
}

#[test]
fn the_counts_come_as_json() {
    let root = Offline::new();
    root.validate(&format!(
        "{PROVIDER}$other: d.#Provider, a: _zone, all: $other.#Data.dns_zones, o: pravo.#Output & {{value: a.id}}"
    ))
    .succeeds();
    let expected = serde_json::json!({
        "calls": 0, "data_sources": 1, "ephemeral": 0, "outputs": 1, "providers": 1, "resources": 1, "valid": true,
    });
    assert_eq!(root.0.run("validate --json").succeeds().json(), expected);
}

#[test]
fn a_type_is_parsed_only_when_it_is_used() {
    declares(1, "a: _zone");
    refused("a: $dns.#Resource.dns_broken", "dns_gen.cue:20:");
}

#[test]
fn nodes_do_not_nest() {
    refused(
        "a: _zone, o: pravo.#Output & {value: x: a}",
        "o is an output, so it cannot contain o.value.x, which is a resource",
    );
}

#[test]
fn a_guard_without_a_value_never_drops_its_resources() {
    refused(
        r#"env: string, if env == "prod" {a: _zone}"#,
        "it depends on env, which has no value",
    );
    refused(
        "names: _, group: {for n in names {(n): _zone}}",
        "group is not concrete",
    );
    refused(r#"a: _zone | {other: 1}"#, "a is not concrete");
    declares(1, r#"env: string, label: "x-\(env)", a: _zone"#);
}

#[test]
fn a_node_needs_a_provider_struct() {
    refused(
        r#"a: d.#Provider.#Resource.dns_zone & {domain: "x"}"#,
        "a was not built through a provider. Declare a provider, for example",
    );
    refused(
        "$other: d.#Provider, a: _zone & $other.#Resource.dns_zone",
        "a is built from more than one provider: $dns, $other",
    );
}

#[test]
fn a_pin_reaches_every_node_of_its_provider() {
    let pinned =
        "#Short: d.#Provider & {#Resource: dns_zone: domain: =~\"^.{0,6}$\"}\n$short: #Short\n";
    declares(
        1,
        &format!("{pinned}a: $short.#Resource.dns_zone & {{domain: \"a.test\"}}"),
    );
    refused(
        &format!("{pinned}a: $short.#Resource.dns_zone & {{domain: \"long.test\"}}"),
        "a.domain: invalid value",
    );
}

const SITE: &str =
    "#Site: {dns!: d.#Provider, zone: dns.#Resource.dns_zone & {domain: \"s.test\"}}\n";

#[test]
fn a_definition_takes_its_provider_from_its_caller() {
    declares(
        2,
        &format!("{SITE}one: #Site & {{dns: $dns}}, two: #Site & {{dns: one.dns}}"),
    );
    refused(
        &format!("{SITE}one: #Site"),
        "provider one.dns was not supplied: one requires a acme/dns provider in its field dns.",
    );
    refused(
        &format!("{SITE}one: #Site & {{dns: $dns & {{region: \"west\"}}}}"),
        "one.dns sets region, but one.dns is another name for the provider $dns, which does not set it.",
    );
}

#[test]
fn a_source_has_one_version() {
    refused(
        r#"$a: d.#Provider & {$version: "1.0.0"}, $b: d.#Provider & {$version: "2.0.0"}"#,
        r#"$b: $version "2.0.0" conflicts with "1.0.0" on another acme/dns provider; one version of a provider is used"#,
    );
}

#[test]
fn a_cycle_names_only_its_members() {
    let cycle = "Error: dependency cycle between a, b\n";
    refused(
        "a: _zone & {comment: b.id}, b: _zone & {comment: a.id}, c: _zone & {comment: a.id}",
        cycle,
    );
    refused(
        "a: _zone & {comment: b.domain}, b: _zone & {comment: _via}, _via: \"\\(a.domain)\"",
        cycle,
    );
    refused(
        "a: _zone & {$depends_on: [b]}, b: _zone & {if a.id != null {comment: \"x\"}}",
        cycle,
    );
    refused(
        "$dns: token: a.id, a: _zone",
        "dependency cycle between a\n",
    );
}

#[test]
fn a_node_cannot_wait_for_itself() {
    let own = "dependency cycle between a: a.comment reads its own a.id";
    refused("a: _zone & {comment: a.id}", own);
    refused(r#"a: _zone & {comment: "x\(a.id)"}"#, own);
    refused(
        "a: _zone & {$depends_on: [b]}, b: _zone & {$depends_on: [a]}",
        "Error: dependency cycle between a, b\n",
    );
}

#[test]
fn an_unknown_key_may_pick_an_attribute() {
    declares(
        3,
        "k: _zone, m: a: _zone, picked: m[k.id].id, b: _zone & {comment: m[k.id].id}",
    );
}

#[test]
fn a_key_names_only_its_own_element() {
    declares(
        2,
        r#"zones: {a: _zone, b: _zone & {comment: zones[key].id}}, key: "a""#,
    );
}

#[test]
fn depends_on_takes_references() {
    refused(
        r#"a: _zone, b: _zone & {$depends_on: ["a"]}"#,
        "b.$depends_on[0] is not a node",
    );
}

#[test]
fn a_move_needs_something_to_move() {
    refused(
        r#"a: _zone & {$from: "a"}"#,
        "a: $from is the address of the resource itself",
    );
    refused(
        r#"group: {$from: "old", size: 1}"#,
        "group: $from on a struct that holds no resources",
    );
    refused(r#"a: _zone & {$from: "x..y"}"#, "is not an address");
    declares(
        1,
        r#"#Group: {pravo.#Movable, a: _zone}, group: #Group & {$from: "old"}"#,
    );
}

#[test]
fn an_attribute_without_a_value_is_named() {
    let required =
        "the attribute is required and has no value (the provider would stop the plan at it)";
    refused(
        "a: $dns.#Resource.dns_zone",
        &format!("a.domain: {required}"),
    );
    refused(
        "a: $dns.#Resource.dns_zone & {domain: domain}",
        &format!("a.domain: {required}"),
    );
    refused(
        "a: _zone & {record: [{name: =~\"x\"}]}",
        &format!("a.record[0].name: {required}"),
    );
    let lacking = "a.comment: value depends on env, which is not concrete (give it a value, or pass -t if it is a tag)";
    refused("env: string, a: _zone & {comment: env}", lacking);
    refused(
        r#"env: string, label: "x-\(env)", a: _zone & {comment: label}"#,
        lacking,
    );
}

#[test]
fn a_mere_constraint_leaves_the_choice_to_the_provider() {
    declares(
        1,
        r#"#Text: =~"x", a: _zone & {comment: #Text, id: string, record: [{name: "n", ttl: >0}]}"#,
    );
    declares(1, "_mixin: {comment: string}, a: _zone & _mixin");
}

#[test]
fn an_output_field_may_not_read_itself() {
    let message = "output o: the field a of its value reads itself, not the a outside it. Rename the field, or bind the name first with let";
    refused("a: _zone, o: pravo.#Output & {value: {a: a.id}}", message);
    refused("a: 1, o: pravo.#Output & {value: {a: a}}", message);
    refused(
        "o: pravo.#Output & {value: string}",
        "o.value: an output must be concrete",
    );
}

#[test]
fn a_policy_must_be_a_regular_field() {
    refused(
        "p?: pravo.#Policy & {rule: destroy: false}",
        "would never be in force",
    );
    let deep = "x: ".repeat(49);
    refused(
        &format!("{deep}pravo.#Policy & {{rule: destroy: false}}"),
        "more than 48 levels down",
    );
}

#[test]
fn a_long_chain_of_resources_is_no_cycle_and_no_overflow() {
    let links = (1..3000).map(|n| format!("z{n}: _zone & {{comment: z{}.id}}\n", n - 1));
    declares(3000, &format!("z0: _zone\n{}", links.collect::<String>()));
}

#[test]
fn depends_on_does_not_unfold_the_nodes_that_it_lists() {
    let after_all_before = (1..60).map(|n| {
        let before: Vec<_> = (0..n).map(|earlier| format!("z{earlier}")).collect();
        format!("z{n}: _zone & {{$depends_on: [{}]}}\n", before.join(", "))
    });
    declares(
        60,
        &format!("z0: _zone\n{}", after_all_before.collect::<String>()),
    );
}
