//! What holds, what is violated and what is undecided.

use serde_json::{Value, json};

use super::kit::Verdict::{Holds, Undecided, Violated};
use super::kit::*;

/// Each case is a template for a change, the `after` of one create, and the verdict.
#[track_caller]
fn creates(cases: &[(&str, Value, Verdict)]) {
    expect(
        cases
            .iter()
            .map(|(rule, after, v)| (each(rule), creating(after.clone()), *v)),
    );
}

#[test]
fn absent_null_unknown_and_sensitive_values() {
    let rules = [
        r#"after: tier: =~"^t""#,
        r#"after: tier: "t1""#,
        r#"after: _, if after.tier == "t0" {error("retired")}"#,
    ];
    let secret = |tier: &str| {
        let mut plan = creating(json!({"tier": tier}));
        plan["changes"][0]["sensitive"] = json!([["tier"]]);
        plan
    };
    let rows = [
        (creating(json!({"tier": "t1"})), [Holds, Holds, Holds]),
        (creating(json!({})), [Violated, Violated, Violated]),
        (creating(json!({"tier": null})), [Violated, Violated, Holds]),
        (creating(json!({"tier": unknown()})), [Undecided; 3]),
        (
            creating(json!({"tier": {"$sensitive": true}})),
            [Undecided; 3],
        ),
        (creating(unknown()), [Undecided; 3]),
        (secret("t1"), [Holds, Holds, Holds]),
        (secret("t0"), [Holds, Violated, Violated]),
        (secret("x"), [Violated, Violated, Holds]),
    ];
    expect(rows.iter().flat_map(|(plan, verdicts)| {
        (rules.iter().zip(verdicts)).map(|(rule, verdict)| (each(rule), plan.clone(), *verdict))
    }));
    creates(&[
        (
            r#"after: tier: null | =~"^t""#,
            json!({"tier": null}),
            Holds,
        ),
        (
            r#"after: tier: string & !="""#,
            json!({"tier": null}),
            Violated,
        ),
        (
            r#"after: tier: string & !="""#,
            json!({"tier": 1}),
            Violated,
        ),
        (
            r#"after: _, if after.tier != _|_ if after.tier == "t0" {error("no")}"#,
            json!({}),
            Holds,
        ),
        (
            r#"after: tier: *"t1" | string, if after.tier == "t0" {error("no")}"#,
            json!({}),
            Holds,
        ),
        (
            r#"after: tier: *"t0" | string, if after.tier == "t0" {error("no")}"#,
            json!({}),
            Violated,
        ),
        ("after: tier!: string", json!({}), Violated),
    ]);
}

#[test]
fn a_rule_supplies_no_data() {
    let nothing = || json!({});
    creates(&[
        ("after: encrypted: true", nothing(), Violated),
        ("after: a: b: c: 1", json!({"a": {}}), Violated),
        ("after: rules: [...{port: 22}]", nothing(), Violated),
        ("after: rules: [...{port: 22}]", json!({"rules": []}), Holds),
        (
            "after: rules: [...{port: 22}]",
            json!({"rules": [{}]}),
            Violated,
        ),
        (
            "after: rules: [{port: 22}, ...]",
            json!({"rules": []}),
            Violated,
        ),
        ("after: tags: {}", nothing(), Violated),
        ("after: tags: _", nothing(), Violated),
        ("after: tags: [string]: string", nothing(), Violated),
        ("after: {a: 1, b: a}", json!({"a": 1}), Violated),
        (r#"after: {for k in ["x"] {(k): 1}}"#, nothing(), Violated),
        (
            "after: {a: int, if a > 0 {b: 1}}",
            json!({"a": 1}),
            Violated,
        ),
        ("after: {_x: {b: 1}, _x}", nothing(), Violated),
        ("after: context?: privileged?: false", nothing(), Holds),
        (
            "after: context?: privileged?: false",
            json!({"context": {"privileged": true}}),
            Violated,
        ),
        ("after: context: privileged?: false", nothing(), Holds),
        (
            "after: context: {privileged: *false | false}",
            nothing(),
            Holds,
        ),
        (
            "after: context: {privileged?: false, user: 1}",
            nothing(),
            Violated,
        ),
        ("after: {a: 1} | {b: 2}", json!({"b": 2}), Holds),
        ("after: {a: 1} | {b: 2}", nothing(), Violated),
        ("after: *{a: 1} | {b: 2}", json!({"b": 3}), Violated),
        (
            r#"after: _, if (after & {a: 1}) == _|_ {error("no")}"#,
            nothing(),
            Violated,
        ),
        (
            r#"after: _, if (after & {a: 1}) == _|_ {error("no")}"#,
            json!({"a": 1}),
            Holds,
        ),
        ("after: matchN(1, [{a: 1}])", nothing(), Violated),
        ("after: matchIf({a: 1}, _, {b: 2})", nothing(), Violated),
        (
            "after: all: list.MatchN(>0, {a: 1})",
            json!({"all": [{}]}),
            Violated,
        ),
        ("after: _, _copy: after & {a: 1}", nothing(), Violated),
        (
            "after: _, _all: [for x in after.all {x & {a: 1}}]",
            json!({"all": [{}]}),
            Violated,
        ),
        (
            "after: _, _all: list.Concat([after.all]) & [...{a: 1}]",
            json!({"all": [{}]}),
            Violated,
        ),
        (
            "after: _, _x: json.Unmarshal(after.doc) & {a: 1}",
            json!({"doc": "{}"}),
            Violated,
        ),
        (
            "after: _, _x: json.Unmarshal(after.doc) & {a: 1}",
            json!({"doc": r#"{"a":1}"#}),
            Holds,
        ),
        (
            "after: _, _x: json.Unmarshal(after.doc) & {a: b: 1}",
            json!({"doc": r#"{"a":{}}"#}),
            Violated,
        ),
        (
            "after: doc: json.Validate({a: 1})",
            json!({"doc": "{}"}),
            Violated,
        ),
        (
            "after: doc: json.Validate({a: 1})",
            json!({"doc": r#"{"a":1}"#}),
            Holds,
        ),
    ]);
    expect([
        (
            r#"actor: "ci""#.to_owned() + "\n",
            creating(nothing()),
            Violated,
        ),
        (each(r#"provider: "aws""#), creating(nothing()), Violated),
    ]);
}

#[test]
fn one_part_of_the_document_does_not_fill_the_gaps_of_another() {
    let tags = |tags: Value| json!({"tags": tags});
    let (one, two) = (tags(json!({"a": 1})), tags(json!({"a": 1, "b": 2})));
    let rules = [
        "before: _, after: tags: before.tags",
        "before: _, after: _, _same: before.tags & after.tags",
    ];
    let updates = [
        (&two, &two, Holds),
        (&two, &one, Violated),
        (&one, &two, Violated),
        (&one, &tags(json!({})), Violated),
        (&one, &json!({}), Violated),
        (&tags(json!([{"a": 1}])), &tags(json!([{}])), Violated),
    ];
    expect(updates.iter().flat_map(|(before, after, verdict)| {
        let mut update = change("a", "update", Value::clone(after));
        update["before"] = Value::clone(before);
        rules.map(|rule| (each(rule), plan([update.clone()]), *verdict))
    }));
}

#[test]
fn a_part_of_the_document_does_not_outrank_a_default() {
    let tags = json!({"tags": {"a": 1}});
    creates(&[
        (
            "after: _, let Tags = after.tags, after: labels: *false | Tags",
            tags.clone(),
            Holds,
        ),
        (
            r#"after: _, _labels: *false | after.tags, if _labels == false {error("taken")}"#,
            tags.clone(),
            Violated,
        ),
        (
            "after: _, _tags: after.tags & ({a: int} | {a: >0})",
            tags,
            Holds,
        ),
    ]);
}

#[test]
fn a_missing_side_is_not_checked_but_cannot_be_read() {
    let one = |action| plan([change("a", action, json!({"tier": "t0"}))]);
    let reads = r#"after: _, if after.tier == "t9" {error("no")}"#;
    let guarded = r#"writes: bool, after: _, if writes if after.tier == "t9" {error("no")}"#;
    expect([
        (each(r#"after: tier: "t1""#), one("delete"), Holds),
        (each(r#"after: tier: "t1""#), one("no-op"), Holds),
        (each(r#"after: tier: "t1""#), one("replace"), Violated),
        (each(r#"after!: tier: "t1""#), one("delete"), Holds),
        (each(r#"before: tier: "t1""#), one("create"), Holds),
        (each(r#"before: tier: "t1""#), one("delete"), Violated),
        (
            each(r#"after: {tier: string, if tier == "t0" {error("no")}}"#),
            one("delete"),
            Holds,
        ),
        (each(reads), one("delete"), Violated),
        (
            each(r#"after: tier: "t1", if after.tier == "t9" {error("no")}"#),
            one("delete"),
            Violated,
        ),
        (each(guarded), one("delete"), Holds),
        // Only a change's own sides may be absent.
        (each("after: before: 1"), one("create"), Violated),
    ]);
    check(&each(reads), &one("delete"), "")
        .exits(5)
        .says("writes");
}

#[test]
fn hidden_fields_are_judged() {
    creates(&[
        ("after: _, _owner: after.owner", json!({}), Violated),
        (
            "after: _, _owner: after.owner",
            json!({"owner": "x"}),
            Holds,
        ),
        (
            "after: _, _size: after.size & <10",
            json!({"size": 11}),
            Violated,
        ),
        (
            "after: _, _size: after.size & <10",
            json!({"size": unknown()}),
            Undecided,
        ),
        (
            "after: _, _big: [if after.size > 10 {1}]",
            json!({}),
            Violated,
        ),
        (
            r#"after: _, _checks: {if after.size > 10 {error("big")}}"#,
            json!({"size": 11}),
            Violated,
        ),
        (
            r#"after: _, _checks: {if after.size > 10 {error("big")}}"#,
            json!({}),
            Violated,
        ),
        (
            r#"after: _, _checks: {if after.size > 10 {error("big")}}"#,
            json!({"size": unknown()}),
            Undecided,
        ),
        (
            "_Size: int & <10, after: size: _Size",
            json!({"size": 1}),
            Holds,
        ),
        (
            "_Shape: {size: int, ...}, after: _Shape",
            json!({"size": 1}),
            Holds,
        ),
        (
            "#Twice: {n: int, m: n * 2}, after: size: int",
            json!({"size": 1}),
            Holds,
        ),
    ]);
}

#[test]
fn unknown_is_not_an_answer() {
    let with = |known: Value| json!({"x": unknown(), "known": known, "some": [1, unknown()]});
    let undecided = [
        "after: x: string",
        "after: x: !=null",
        r#"after: x: *"a" | "b""#,
        r#"after: x?: "a""#,
        "after: x: y?: false",
        "after: x: [...{a: 1}]",
        r#"after: x: strings.HasPrefix("a")"#,
        "after: some: [...<5]",
        "after: some: list.UniqueItems()",
        "after: [=~\"^x\"]: !=2",
        "after: {x: 1} | {x: 2}",
        "after: _, #Checked: after.x & 1",
        "after: matchN(0, [{x: 1}])",
        r#"after: _, if after.x != _|_ && after.x == 1 {error("no")}"#,
        r#"after: _, if after.x.y != _|_ {error("no")}"#,
        r#"after: _, if (after.x & "a") != _|_ {error("no")}"#,
        r#"after: _, if (after & {x: "a"}) != _|_ {error("no")}"#,
        r#"after: _, if (*after.x | "safe") != "safe" {error("no")}"#,
        r#"after: _, if (*after.x.y | "safe") != "safe" {error("no")}"#,
        r#"after: _, if "\(after.x)" == "a" {error("no")}"#,
        r#"after: _, for v in after.x {error("no")}"#,
        r#"after: _, if len(after.x) > 0 {error("no")}"#,
        r#"after: _, if list.Contains(after.some, 2) {error("no")}"#,
        r#"after: _, if after.some == [1, 2] {error("no")}"#,
        r#"after: _, if len([for v in after.some if v == 2 {v}]) > 0 {error("no")}"#,
        r#"after: _, if [if after.x == 1 {true}, false][0] {error("no")}"#,
        r#"after: _, if {a: true}[after.x] != _|_ {error("no")}"#,
        r#"after: _, _m: {(after.x): true}, if _m.a != _|_ {error("no")}"#,
        r#"after: _, _m: {if after.x == 1 {a: true}}, if _m.a != _|_ {error("no")}"#,
        r#"after: _, if json.Marshal(after) =~ "bad" {error("no")}"#,
        r#"after: _, if json.Unmarshal(after.x).a != _|_ {error("no")}"#,
    ];
    creates(&undecided.map(|rule| (rule, with(json!(1)), Undecided)));
    creates(&[
        ("after: known: 1", with(json!(1)), Holds),
        ("after: {x: _, known: 1}", with(json!(1)), Holds),
        ("after: some: [_, _]", with(json!(1)), Holds),
        ("after: {x: 1} | {known: 1}", with(json!(1)), Holds),
        (
            r#"after: _, if len(after.some) > 2 {error("no")}"#,
            with(json!(1)),
            Holds,
        ),
        (
            r#"after: _, if after.some == _|_ {error("no")}"#,
            with(json!(1)),
            Holds,
        ),
        (
            r#"after?: _, if after != _|_ if after.known > 1 {error("no")}"#,
            with(json!(1)),
            Holds,
        ),
        ("after: {x: 1, known: 1}", with(json!(2)), Violated),
        (
            "after: _, _same: after.some & after.known",
            with(json!([1, unknown()])),
            Undecided,
        ),
    ]);
    let found = findings(
        &each(r#"after: _, if after.x > 1 {error("no")}"#),
        &creating(with(json!(1))),
    );
    assert_eq!(found[0]["path"], "after.x");
    assert_eq!(
        found[0]["message"],
        "undecided: after.x is known only after apply"
    );
}

#[test]
fn a_decided_operand_decides() {
    let after = json!({"x": unknown(), "text": "a"});
    let mut cases = Vec::new();
    for (other, open) in [
        ("after.x > 1", Undecided),
        ("after.no > 1", Violated),
        ("after.text > 1", Violated),
    ] {
        for (guard, verdict) in [
            (format!("false && {other}"), Holds),
            (format!("{other} && false"), Holds),
            (format!("!(true || {other})"), Holds),
            (format!("!({other} || true)"), Holds),
            (format!("true && {other}"), open),
            (format!("{other} || false"), open),
        ] {
            let rule = each(&format!(r#"after: _, if {guard} {{error("no")}}"#));
            cases.push((rule, creating(after.clone()), verdict));
        }
    }
    expect(cases);
}

#[test]
fn every_error_that_fires_is_a_finding() {
    let rule = each(
        r#"addr: string, after: _
        if after.n > 1 {error("\(addr): above one")}
        if after.n > 2 {error("\(addr): above two")}
        for tag in after.tags {error("\(addr): tag \(tag)")}
        after: ok: true"#,
    );
    let plan = plan([
        change(
            "a",
            "create",
            json!({"n": 3, "tags": ["x", "y"], "ok": false}),
        ),
        change("b", "create", json!({"n": 0, "tags": [], "ok": true})),
        change("c", "create", json!({"n": 2, "tags": [], "ok": true})),
    ]);
    let report = check(&rule, &plan, "--json").exits(5).json();
    let mut messages = column(&report, "message");
    messages.retain(|message| !message.starts_with("after.ok is false"));
    assert_eq!(
        messages,
        [
            "a: above one",
            "a: above two",
            "a: tag x",
            "a: tag y",
            "c: above one"
        ]
    );
    assert_eq!(column(&report, "addr"), ["a", "a", "a", "a", "a", "c"]);
}

#[test]
fn a_replacement_is_no_delete_and_destroys_covers_both() {
    let deletes = each(r#"action: !="delete""#);
    let one = |action| plan([change("a", action, json!({}))]);
    let mut data_source = one("delete");
    data_source["changes"][0]["mode"] = "data".into();
    expect([
        (deletes.clone(), one("replace"), Holds),
        (deletes, one("delete"), Violated),
        (NO_DESTROY.to_owned(), one("replace"), Violated),
        (NO_DESTROY.to_owned(), one("delete"), Violated),
        (NO_DESTROY.to_owned(), one("update"), Holds),
        (NO_DESTROY.to_owned(), data_source, Holds),
        ("summary: destroy: 0\n".to_owned(), one("replace"), Violated),
    ]);
}

#[test]
fn no_report_quotes_a_secret() {
    let secret = "hunter2-hunter2";
    let values = json!({"password": secret, "pin": 4711, "nested": {"key": secret}, "echo": format!("x={secret}")});
    let mut plan = plan([change("a", "update", values)]);
    plan["changes"][0]["sensitive"] = json!([["password"], ["pin"], ["nested"]]);
    plan["outputs"] = json!({"password": secret});
    let rules = [
        each(r#"after: password: =~"^[0-9]+$""#),
        each(r#"before: password: "a" | "b""#),
        each("after: password: int"),
        each("after: pin: <10"),
        each("after: nested: key: strings.MaxRunes(3)"),
        each("after: nested: string"),
        each("after: string"),
        each(r#"after: echo: "other""#),
        each(r#"after: _, error("it is \(after.password)")"#),
        each(r#"after: _, error("it is \(after.pin + 0)")"#),
        each(r#"after: _, error(strings.ToUpper(after.nested.key))"#),
        each(r#"after: _, error(json.Marshal(after))"#),
        each(r#"after: _, for k, v in after.nested {error("\(k) is \(v)")}"#),
        each(r#"after: _, for part in strings.Split(after.password, "-") {error(part)}"#),
        each(
            r#"after: _, for part in strings.Split(after.password, "-") if part > 1 {error("no")}"#,
        ),
        each(r#"after: _, _x: json.Unmarshal(after.password)"#),
        each(r#"after: _, _x: {a: 1}[after.password]"#),
        each(r#"after: _, _x: {(after.password): 1 & 2}"#),
        "outputs: password?: \"x\"\n".to_owned(),
    ];
    for (rule, format) in rules
        .iter()
        .zip(["text", "json", "sarif", "junit", "github"].iter().cycle())
    {
        let ran = check(rule, &plan, &format!("--format {format}")).exits(5);
        ran.never_says("hunter2")
            .never_says("HUNTER2")
            .never_says("4711");
    }
    check(&rules[8], &plan, "").says("it is (sensitive)");
}

#[test]
fn batches_give_the_verdicts_of_the_whole_list() {
    let changes = (0..300).map(|n| change(&format!("r{n}"), "create", json!({"n": n})));
    let plan = plan(changes);
    let local = "summary: add: <10\nchanges: [...{after: n: !=7 & !=64 & !=299}]\n";
    let whole = format!("{local}_count: len(changes)\n");
    let found = findings(local, &plan);
    assert_eq!(found, findings(&whole, &plan));
    let addresses: Vec<_> = found
        .iter()
        .map(|finding| finding["addr"].as_str())
        .collect();
    assert_eq!(addresses, [None, Some("r7"), Some("r64"), Some("r299")]);
    expect([
        (with_imports("changes: list.MaxItems(299)\n"), plan.clone(), Violated),
        ("C=changes: [...]\n_count: len(C) & <300\n".to_owned(), plan.clone(), Violated),
        ("{changes: [...{after: n: <128}]} | {changes: [...{after: n: >=128}]} | *{changes: []}\n".to_owned(), plan, Violated),
    ]);
}

#[test]
fn a_limit_never_passes() {
    let endless = r#"changes: [...{writes: bool, if writes {
        _n: len([for a in list.Range(0, 9000, 1) for b in list.Range(0, 9000, 1) {strings.Repeat("x", 1000000000)}])
        if _n == _|_ {after: _}
    }}]"#;
    let rule = package(&format!(
        r#"p: pravo.#Policy & {{
            on_unknown: "warn"
            waivers: [{{addr: "*", until: "never", reason: "all"}}]
            rule: {endless}
        }}"#
    ));
    check(&rule, &creating(json!({})), "")
        .exits(5)
        .says("limit");
}

#[test]
fn an_embedded_definition_is_no_looser_beside_a_guard() {
    let rule = "#T: {a?: int}, after: _, if true {_ok: {#T, b?: int} & after.tags}";
    creates(&[
        (rule, json!({"tags": {"a": 1, "b": 1}}), Holds),
        (rule, json!({"tags": {"c": 1}}), Violated),
    ]);
}
