//! Judging must grow with the plan and no faster, and evaluate only the changes that it has
//! something to say about. The work is counted, never timed.

use serde_json::{Value, json};

use super::kit::*;

const SIZES: [usize; 2] = [300, 3000];

/// What `-v` reports, and the addresses of the findings.
struct Effort {
    steps: usize,
    evaluated: usize,
    evaluated_resources: usize,
    found: Vec<String>,
}

fn effort(rule: &str, input: &Value) -> Effort {
    let ran = check(rule, input, "-v --json");
    let counts = ran.stderr.split(' ').filter_map(|word| word.parse().ok());
    let &[steps, evaluated, evaluated_resources] = &Vec::from_iter(counts)[..] else {
        panic!("{ran}");
    };
    let found = column(&ran.json(), "addr")
        .into_iter()
        .map(String::from)
        .collect();
    Effort {
        steps,
        evaluated,
        evaluated_resources,
        found,
    }
}

/// `input` has a size and is given the changes that are to be bad, which alone may be evaluated.
#[track_caller]
fn is_confirmed(rule: &str, bad: &[usize], input: impl Fn(usize, &dyn Fn(usize) -> bool) -> Value) {
    let [small, large] = SIZES.map(|size| effort(rule, &input(size, &|n| bad.contains(&n))));
    for Effort {
        evaluated, found, ..
    } in [&small, &large]
    {
        assert_eq!((*evaluated, found.len()), (bad.len(), bad.len()), "{rule}");
        let mut pairs = found.iter().zip(bad);
        assert!(
            pairs.all(|(addr, n)| addr.ends_with(&format!("n{n}"))),
            "{found:?}"
        );
    }
    let (small, large) = (small.steps, large.steps);
    assert!(
        small > SIZES[0] && large <= small * 11,
        "{small} steps, then {large}, for\n{rule}"
    );
}

/// They lie at both ends of a share of changes.
const BAD: [usize; 4] = [0, 255, 256, 299];

fn pack(rule: &str) -> String {
    package(&format!("rule: pravo.#Policy & {{rule: policies.{rule}}}"))
}

fn tofu_plan(size: usize, entry: impl Fn(usize) -> (&'static str, Value, Value)) -> Value {
    let entries = (0..size).map(|n| {
        let (type_name, after, unknown) = entry(n);
        json!({
            "address": format!("{type_name}.n{n}"), "mode": "managed", "type": type_name, "name": "n",
            "change": {"actions": ["create"], "after": after, "after_unknown": unknown},
        })
    });
    json!({"format_version": "1.2", "resource_changes": Value::from_iter(entries)})
}

#[test]
fn constraints_guards_loops_and_disjunctions() {
    let rule = each(
        r#"addr: string, writes: bool
        after: {tier: *"gold" | "silver", size: >0 & <=64, disk: null | {encrypted: true}, ports: _}
        if writes for port in after.ports if list.Contains([22, 23], port) {error("\(addr)")}"#,
    );
    is_confirmed(&rule, &BAD, |size, is_bad| {
        plan((0..size).map(|n| {
            let ports = [443, if is_bad(n) { 22 } else { 80 }];
            let disk = (n % 2 == 0).then(|| json!({"encrypted": true}));
            let values = json!({"id": unknown(), "size": 1.5, "disk": disk, "ports": ports});
            change(&format!("n{n}"), ["create", "update"][n % 2], values)
        }))
    });
}

#[test]
fn alternatives_that_look_into_different_fields() {
    let rule = each("after: {tags: owner: string} | {labels: owner: string}");
    is_confirmed(&rule, &BAD, |size, is_bad| {
        plan((0..size).map(|n| {
            let owner = if is_bad(n) { json!(1) } else { json!("ada") };
            let key = ["tags", "labels"][n % 2];
            change(&format!("n{n}"), "create", json!({key: {"owner": owner}}))
        }))
    });
}

#[test]
fn rules_that_are_composed_of_parts() {
    let most = "#Most: {#size: int, after: {size: <=#size, ...}, ...}\n";
    for rule in [
        "_all: [{after: size: <=5}, {after: id: _}]\nchanges: [...and(_all)]".to_owned(),
        "#Disk: {size: <=5, [=~\"^id$\"]: _}\nchanges: [...{after: #Disk}]".to_owned(),
        each("after: {most: *5 | int, size: <=most}"),
        each("after: _, if (after.size & >5) != _|_ {error(\"large\")}"),
        "_of: {thing: after: size: <=5}\n".to_owned()
            + &each("type: string, if _of[type] != _|_ {_of[type]}"),
        most.to_owned()
            + &each(
                r#"action: string
                if action == "create" {#Most & {#size: 5}}
                if action == "update" {#Most & {#size: 6}}"#,
            ),
    ] {
        is_confirmed(&rule, &BAD, |size, is_bad| {
            tofu_plan(size, |n| {
                let values = json!({"size": if is_bad(n) { 9 } else { 1 }});
                ("thing", values, json!({"id": true}))
            })
        });
    }
}

#[test]
fn only_the_unknowns_that_a_rule_looks_at_are_evaluated() {
    is_confirmed(&pack("#RequiredTags"), &BAD, |size, is_bad| {
        tofu_plan(size, |n| {
            let unknown = json!({"id": true, "tags": {"owner": is_bad(n), "made": true}});
            ("thing", json!({"tags": {"owner": "ada"}}), unknown)
        })
    });
}

#[test]
fn the_pack_s_rules_about_containers() {
    let manifests = |size: usize, is_bad: &dyn Fn(usize) -> bool| {
        let pods = (0..size).map(|n| {
            let (image, cpu) = [("ghcr.io/shop/web:1", "500m"), ("web:1", "3")][is_bad(n) as usize];
            let resources = json!({"limits": {"cpu": cpu, "memory": "1Gi"}});
            let mut pod = object("Pod", &format!("n{n}"));
            pod["spec"] =
                json!({"containers": [{"name": "web", "image": image, "resources": resources}]});
            pod
        });
        json!({"apiVersion": "v1", "kind": "List", "items": Value::from_iter(pods)})
    };
    is_confirmed(
        &pack(r#"#AllowedRegistries & {#hosts: ["ghcr.io/shop"]}"#),
        &BAD,
        manifests,
    );
    is_confirmed(
        &pack(r#"#ContainerLimits & {#cpu: "2", #memory: "4Gi"}"#),
        &BAD,
        manifests,
    );
}

#[test]
fn a_join_through_resources() {
    let rule = r#"resources: [...]
        _keys: {for key in resources if key.type == "key" {(key.values.name): true}}
        changes: [...{
            type: string, after: _
            if type == "disk" && _keys[after.key] == _|_ {error("its key is not ours")}
        }]"#;
    is_confirmed(rule, &[255, 299], |size, is_bad| {
        tofu_plan(size, |n| match n % 2 {
            0 => ("key", json!({"name": format!("k{n}")}), json!({})),
            _ if is_bad(n) => ("disk", json!({"key": "theirs"}), json!({})),
            _ => ("disk", json!({"key": format!("k{}", n - 1)}), json!({})),
        })
    });
}

#[test]
fn a_template_for_resources_is_confirmed_like_one_for_changes() {
    let rule = "resources: [...{values: size: <10}]\nchanges: [...{after: size: >0}]";
    let [small, large] = SIZES.map(|size| {
        let input = tofu_plan(size, |n| {
            let values = json!({"size": if BAD.contains(&n) { 10 } else { 1 }});
            ("disk", values, json!({}))
        });
        let effort = effort(rule, &input);
        assert_eq!(effort.found, BAD.map(|n| format!("disk.n{n}")));
        assert_eq!(
            (effort.evaluated, effort.evaluated_resources),
            (0, BAD.len())
        );
        effort.steps
    });
    assert!(large <= small * 11, "{small} steps, then {large}");
}

#[test]
fn a_template_may_look_its_entry_up_in_an_index_of_the_same_list() {
    let rule = r#"resources: [...]
        _backed: {for r in resources if r.type == "backup" {(r.values.of): true}}
        resources: [...{
            addr: string, type: string
            if type == "disk" && _backed[addr] == _|_ {error("it has no backup")}
        }]"#;
    let input = |size, is_bad: &dyn Fn(usize) -> bool| {
        tofu_plan(size, |n| match n % 2 == 0 || is_bad(n) {
            true => ("disk", json!({}), json!({})),
            false => (
                "backup",
                json!({"of": format!("disk.n{}", n - 1)}),
                json!({}),
            ),
        })
    };
    is_confirmed(rule, &[], input);
    assert_eq!(effort(rule, &input(300, &|_| false)).evaluated_resources, 0);
    assert_eq!(
        effort(rule, &input(10, &|n| n == 5)).found,
        ["disk.n4", "disk.n5"]
    );
}

#[test]
fn a_fault_outside_the_changes_is_found_once_though_every_change_passes() {
    let rule = format!("summary: add: <=299\n{NO_DESTROY}");
    for size in SIZES {
        let changes = (0..size).map(|n| change(&format!("n{n}"), "create", json!({})));
        let effort = effort(&rule, &plan(changes));
        assert_eq!(
            (effort.evaluated, effort.found),
            (0, vec!["null".to_owned()])
        );
    }
}
