//! A rule that holds with an unknown holds whatever the unknown turns out to be.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::kit::*;
use crate::support::Scratch;

const RULES: usize = 300;

fn values() -> Vec<Value> {
    let values = json!([null, true, false, 0, 1, 2.5, "", "a", "b", [], [1], ["a", 1], {}, {"k": 1}, {"k": "a"}]);
    values.as_array().unwrap().clone()
}

fn one_of(texts: &'static [&'static str]) -> BoxedStrategy<String> {
    select(texts).prop_map(str::to_owned).boxed()
}

fn constraint() -> BoxedStrategy<String> {
    let leaves = &[
        "_", "_", "null", "string", "int", "1", r#""a""#, ">0", "!=null", r#"=~"a""#, "{...}",
        "[...]",
    ];
    let nested = one_of(leaves).prop_recursive(2, 6, 2, |inner| {
        let forms = &[
            "(A | B)",
            "(*A | B)",
            "(A & B)",
            "{k: A}",
            "{k?: A}",
            "{[string]: A}",
            "[...A]",
            "[A, ...]",
            "matchN(0, [A])",
            "matchN(>0, [A, B])",
        ];
        fill(forms, inner.clone(), inner)
    });
    nested.boxed()
}

fn operand() -> BoxedStrategy<String> {
    let leaves = &[
        "after.x",
        "after.y",
        "after.z",
        "after.z[0]",
        "after.w",
        "after.w.k",
        "after.x.k",
        "1",
        r#""a""#,
    ];
    let nested = one_of(leaves).prop_recursive(1, 3, 2, |inner| {
        let forms = &[
            "len(A)",
            "(*A | B)",
            r#""\(A)""#,
            "[A, B][0]",
            "[for v in A if v == B {v}]",
            "{k: A}.k",
        ];
        fill(forms, inner.clone(), inner)
    });
    nested.boxed()
}

fn condition() -> BoxedStrategy<String> {
    let tests = &[
        "A == B",
        "A != B",
        "A < B",
        "A != _|_",
        "A == _|_",
        "list.Contains(A, B)",
        "list.Contains([A], B)",
    ];
    let leaves = prop_oneof![
        3 => fill(tests, operand(), operand()),
        1 => fill(&["(A & B) != _|_", "(A & B) == _|_"], operand(), constraint()),
    ];
    let nested = leaves.prop_recursive(2, 4, 2, |inner| {
        fill(&["(A && B)", "(A || B)", "!(A)"], inner.clone(), inner)
    });
    nested.boxed()
}

fn template() -> BoxedStrategy<String> {
    let places = &["x", "x?", "y", "z", "w", "[string]"];
    let checks = &[
        "if A {error(\"no\")}",
        "if A {after: y: B}",
        "_h: [if A {1}] & []",
    ];
    let templates = prop_oneof![
        fill(&["after: A: B"], one_of(places), constraint()),
        fill(&["after: {x: A} | {y: B}"], constraint(), constraint()),
        fill(checks, condition(), constraint()),
        fill(checks, condition(), constraint()),
        fill(&["_h: A & B"], operand(), constraint()),
    ];
    templates.boxed()
}

/// One of the forms, with `A` and `B` filled in.
fn fill(
    forms: &'static [&'static str],
    a: BoxedStrategy<String>,
    b: BoxedStrategy<String>,
) -> BoxedStrategy<String> {
    let filled = (select(forms), a, b).prop_map(|(form, a, b)| {
        let pieces = form.split('A').map(|piece| piece.replace('B', &b));
        pieces.collect::<Vec<_>>().join(&a)
    });
    filled.boxed()
}

/// The unknown is an attribute, an element, or the value of a key.
fn afters(hole: &Value) -> [Value; 4] {
    [
        json!({"x": hole, "y": 1, "z": [1], "w": {"k": "a"}}),
        json!({"x": hole, "y": "a", "z": [], "w": {}}),
        json!({"x": "a", "y": 1, "z": [hole, 1], "w": {"k": 1}}),
        json!({"x": 1, "y": null, "z": ["a"], "w": {"k": hole}}),
    ]
}

#[test]
fn a_rule_that_holds_with_an_unknown_holds_for_every_value() {
    let holes = std::iter::once(unknown()).chain(values());
    let changes = holes.enumerate().flat_map(|(hole, value)| {
        let afters = afters(&value).into_iter().enumerate();
        afters.map(move |(shape, after)| change(&format!("{shape}/{hole}"), "create", after))
    });
    let scratch = Scratch::new();
    scratch.write("plan.json", plan(changes).to_string());
    let mut seeded = TestRunner::deterministic();
    let strategy = template();
    let rules: Vec<_> = (0..RULES)
        .map(|_| strategy.new_tree(&mut seeded).unwrap().current())
        .collect();
    for (number, rule) in rules.iter().enumerate() {
        // Under a guard, since a rule that contradicts itself outright would be refused at load.
        let rule = format!("writes: bool, name: !=\"\", after: _\nif writes {{\n{rule}\n}}");
        scratch.write(&format!("rules/{number}.cue"), each(&rule));
    }
    let report = scratch
        .run("check -p rules plan.json --json")
        .exits(5)
        .json();
    let found = column(&report, "policy")
        .into_iter()
        .zip(column(&report, "addr"));
    let found: std::collections::HashSet<_> = found.collect();

    let (mut held, mut unsound) = (0, String::new());
    for (number, rule) in rules.iter().enumerate() {
        for shape in 0..4 {
            let fails =
                |hole: usize| found.contains(&(&*number.to_string(), &*format!("{shape}/{hole}")));
            if fails(0) {
                continue;
            }
            held += 1;
            if let Some((_, value)) = (1..).zip(values()).find(|(hole, _)| fails(*hole)) {
                let (with, without) = (&afters(&unknown())[shape], &afters(&value)[shape]);
                unsound += &format!("{rule}\n  holds for {with}\n  fails for {without}\n");
            }
        }
    }
    assert!(unsound.is_empty(), "{unsound}");
    assert!(
        (RULES / 2..RULES * 3).contains(&held),
        "only {held} cases tested anything"
    );
}

#[test]
fn a_table_that_an_unknown_may_add_to_lacks_nothing_for_sure() {
    let table = "{for c in changes for key in c.after.refs {(key): true}}";
    for refs in [json!(["a", unknown()]), unknown()] {
        let refs = |addr| if addr == "b" { refs.clone() } else { json!([]) };
        let plan =
            plan(["a", "b", "c"].map(|addr| change(addr, "create", json!({"refs": refs(addr)}))));
        let cases = ["let known =", "_known:"].into_iter().flat_map(|declared| {
            let name = if declared.starts_with('_') {
                "_known"
            } else {
                "known"
            };
            ["==", "!="].map(|test| {
                let check = format!(
                    r#"addr: string, if addr == "c" if {name}[addr] {test} _|_ {{error("no")}}"#
                );
                let first = format!(r#"if addr == "a" if {name}.z != _|_ {{}}"#);
                let rule = format!(
                    "changes: [...]\n{declared} {table}\n{}",
                    each(&format!("{check}\n{first}"))
                );
                (rule, plan.clone(), Verdict::Undecided)
            })
        });
        expect(cases);
    }
}
