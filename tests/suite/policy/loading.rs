//! Finding rules, and refusing those that could only pass by accident.

use serde_json::json;

use super::kit::*;
use crate::support::Scratch;

/// Each rule is exit 6, with this text in the message.
#[track_caller]
fn unusable(cases: &[(String, &str)]) {
    for (rule, message) in cases {
        check(rule, &creating(json!({})), "").exits(6).says(message);
    }
}

fn guard(condition: &str) -> String {
    let fields = "action: string, mode: string, type: string, writes: bool, after: _";
    each(&format!("{fields}\nif {condition} {{error(\"no\")}}"))
}

#[test]
fn a_misspelt_action_or_mode_is_refused() {
    let never = r#"action is never "destroy", did you mean "delete""#;
    unusable(&[
        (guard(r#"action == "destroy""#), never),
        (guard(r#"action == "destroy""#), "rule.cue:3:14"),
        (guard(r#""destroy" != action"#), never),
        (
            guard(r#"list.Contains(["create", "destroy"], action)"#),
            never,
        ),
        (guard(r#"action == "Delete""#), r#"did you mean "delete""#),
        (guard(r#"action =~ "^destroy""#), "action never matches"),
        (
            guard(r#"strings.HasPrefix(action, "creating")"#),
            "action never matches",
        ),
        (guard(r#"mode == "manged""#), r#"did you mean "managed""#),
        (guard(r#"writes == "true""#), "writes is a bool"),
        (each(r#"action: !="destroy""#), never),
        (each(r#"action: "create" | "destroy""#), never),
        (
            each(r#"A=action: string, let a = A, if a == "destroy" {error("no")}"#),
            never,
        ),
        (
            each(r#"action: string, for a in ["destroy"] if a == action {error("no")}"#),
            never,
        ),
        (
            guard("list.Contains(_bad, action)") + r#"_bad: ["destroy"]"#,
            never,
        ),
        (
            r#"changes: _, _n: [for c in changes if c.action == "destroy" {c}] & []"#.into(),
            never,
        ),
        (
            r##"#C: {action: !="destroy", ...}, changes: [...#C]"##.into(),
            never,
        ),
        (
            package(
                r#"banned: "destroy"
                p: pravo.#Policy & {rule: changes: [...{action: !=banned}]}"#,
            ),
            never,
        ),
    ]);
    // Another field of that name is not the change's.
    let nested = each(r#"after: {action: string, if action == "destroy" {error("no")}}"#);
    check(&nested, &creating(json!({"action": "keep"})), "").exits(0);
}

#[test]
fn a_name_in_a_list_a_table_or_a_definition_is_still_a_name() {
    let never = r#"action is never "creat", did you mean "create""#;
    let check_of = r#"{action: string, if action == "creat" {error("no")}}"#;
    let refusing = r#"#No: {#a: string, action: string, if action == #a {error("no")}, ...}"#;
    let cases = [
        format!("_all: [{check_of}]\nchanges: [...and(_all)]"),
        format!(
            "destroy: bool\n_all: [if !destroy {check_of}]\nchanges: [...{{for c in _all {{c}}}}]"
        ),
        guard("_of[action] != _|_") + "\n_of: {creat: true, update: true}",
        guard("_of[type] != _|_ if list.Contains(_of[type], action)") + "\n_of: a: [\"creat\"]",
        guard(r#"list.Contains(strings.Split("delete,creat", ","), action)"#),
        guard("(#Is & {in: action}).it") + "\n#Is: {in: string, it: in == \"creat\"}",
        each("action: string, _of[action]") + "\n_of: {creat: after: a: 1, update: {}}",
        each(r#"writes: bool, if !writes {#No & {#a: "delete"}}, if writes {#No & {#a: "creat"}}"#)
            + "\n"
            + refusing,
        r#"changes: _, _by: {for c in changes {(c.action): 1}}, if _by.creat != _|_ {error("no")}"#
            .into(),
    ];
    unusable(&cases.map(|rule| (rule, never)));
    unusable(&[
        (
            guard(r#"action =~ "^(delete|replac)$""#),
            r#"never matches "^(replac)$""#,
        ),
        (
            guard("writes == _yes") + "\n_yes: \"true\"",
            "writes is a bool",
        ),
        (
            "_all: [{actoin?: _}]\nchanges: [...and(_all)]".into(),
            "changes.0.actoin: field not allowed",
        ),
    ]);
    // Words that are no names, and are not meant as names.
    for rule in [
        guard("[if _of[action] != _|_ {_of[action]}, _of.default][0] > 2")
            + "\n_of: {create: 1, default: 2}",
        guard(r#"[if action == "replace" {"recreate"}, action][0] == "recreate""#),
        r#"changes: _, _by: {for c in changes {(c.action): 1}}, _by: all: 1
        if _by.all > 1 {error("no")}"#
            .into(),
        r#"changes: _, for c in changes if (c & {score: *0 | int}).score > 1 {error("no")}"#.into(),
        each(
            r#"action: string, for a in ["*", "delete"] if a != "*" && action == a {error("no")}"#,
        ),
        "_on: false\nif _on {summary: add: 0}".into(),
    ] {
        check(&rule, &creating(json!({})), "").exits(0);
    }
}

#[test]
fn a_key_that_the_document_lacks_is_refused() {
    unusable(&[
        ("deny: []".into(), "rule.rule.deny: field not allowed"),
        (
            package("p: pravo.#Policy & {rule: change: [...{}]}"),
            "p.rule.change: field not allowed",
        ),
        (each("adr?: string"), "changes.0.adr: field not allowed"),
        (
            "summary: destroyed?: 0".into(),
            "summary.destroyed: field not allowed",
        ),
        (
            r#"changes: _, for c in changes if c.destroy != _|_ {error("no")}"#.into(),
            r#"did you mean "destroys""#,
        ),
        (
            each(r#"reasons?: _, if len(reasons) > 1 {error("no")}"#),
            "cannot reference optional field",
        ),
        (each("addr: int, writes: true"), "conflicting values"),
    ]);
}

#[test]
fn misspelt_types_and_attributes_are_refused_given_a_schema() {
    let disk =
        json!({"nesting_mode": "list", "block": {"attributes": {"encrypted": {"type": "bool"}}}});
    let block = json!({"attributes": {"size": {"type": "number"}, "tags": {"type": ["map", "string"]}}, "block_types": {"disk": disk}});
    let schemas = json!({"provider_schemas": {"acme": {"resource_schemas": {"acme_server": {"block": block}, "acme_db": {"block": {"attributes": {"public": {"type": "bool"}}}}}}}});
    let scratch = Scratch::new();
    scratch.write("schema.json", schemas.to_string());
    scratch.write("plan.json", creating(json!({})).to_string());
    let run = |rule: String| {
        scratch
            .write("r.cue", rule)
            .run("check -p r.cue plan.json --schema schema.json")
    };
    let server = |body: &str| {
        each(&format!(
            "type: string, after: _\nif type == \"acme_server\" {{{body}}}"
        ))
    };
    for (rule, message) in [
        (
            guard(r#"type == "acme_sever""#),
            r#"did you mean "acme_server""#,
        ),
        (
            with_imports(r#"policies.#KeepTypes & {#types: ["acme_sever"]}"#),
            r#"did you mean "acme_server""#,
        ),
        (
            server("after: sise?: <5"),
            r#"acme_server has no attribute "sise", did you mean "size""#,
        ),
        (
            server("after: disk: [...{encrypt?: true}]"),
            r#"did you mean "encrypted""#,
        ),
        (
            guard(r#"type == "acme_server" && after.sise != _|_"#),
            r#"did you mean "size""#,
        ),
        (
            guard(r#"type == "acme_server" && after.disk.encrypted != _|_"#),
            "disk is a list",
        ),
        (
            guard(r#"type == "acme_server" && after.disk[0].encrypted == "false""#),
            "encrypted is a bool",
        ),
        (
            guard("_ban[type] != _|_ for k in _ban[type] if (*after[k] | false) == true")
                + r#", _ban: {acme_db: ["pubilc"], acme_server: ["size"]}"#,
            r#"acme_db has no attribute "pubilc""#,
        ),
        (
            each("type: string, if _on[type] != _|_ {after: (_on[type])?: true}")
                + r#", _on: {acme_db: "public", acme_server: "public"}"#,
            r#"acme_server has no attribute "public""#,
        ),
        (
            guard("_bad[type] != _|_ if after[_bad[type].key] == _bad[type].value")
                + r#", _bad: acme_db: {key: "public", value: "true"}"#,
            "public is a bool",
        ),
        (
            r#"changes: _, _dbs: [for c in changes if c.type == "acme_db" {c.after}]
            for db in _dbs if db.public == "true" {error("no")}"#
                .into(),
            "public is a bool",
        ),
        (
            r#"changes: _, _writes: [for c in changes if c.writes {c}]
            for c in _writes if c.type == "acme_db" && c.after.pubilc != _|_ {error("no")}"#
                .into(),
            r#"did you mean "public""#,
        ),
    ] {
        run(rule).exits(6).says(message);
    }
    for rule in [
        guard(r#"type == "other_thing""#),
        server("after: tags: anything: string"),
        guard(r#"(type == "acme_server" || type == "other_thing") && after.sise != _|_"#),
        // What serves several types need not fit each.
        each(
            r#"type: string, for t in ["acme_db", "acme_server"] if type == t {
                after: {public?: false, size?: <5}
            }"#,
        ),
        server("_first: (#First & {of: after}).it & !=0")
            + ", #First: {of: _, it: [if of.capacity != _|_ {of.capacity}, of.size][0]}",
        guard(r#"type == "acme_db" && _ok[type] == _|_ && _ok[addr] == _|_"#)
            .replace("action: string", "addr: string")
            + r#", _ok: {acme_server: true, "acme_db.b": true}"#,
        r#"changes: _, _all: [for c in changes {c}]
        for a in _all if a.type == "acme_db" for b in _all if b.after.size == 3 {error("no")}"#
            .into(),
        guard(r#"type != "acme_server" && after.sise != _|_"#),
    ] {
        run(rule).exits(0);
    }
    scratch
        .run("check -p r.cue plan.json --schema plan.json")
        .exits(1)
        .says("providers schema");
}

#[test]
fn a_rule_that_constrains_nothing_is_refused() {
    let nothing = "constrains nothing";
    unusable(&[
        ("// later\n".into(), "the rule is empty"),
        (
            package("p: pravo.#Policy & {rule: {}}"),
            "the rule is empty",
        ),
        (package("p: pravo.#Policy"), "p.rule: field is required"),
        ("changes: [...]".into(), nothing),
        (each("addr: string, after: _"), nothing),
        (each(r#"action: string, if action == "delete" {}"#), nothing),
        (format!("#Rule: {{{NO_DESTROY}}}"), nothing),
        ("summary: _\n_ok: summary.destroy == 0".into(), nothing),
        (
            r#"changes: _, _deny: [for c in changes if c.destroys {"no"}]"#.into(),
            nothing,
        ),
    ]);
}

#[test]
fn a_rule_that_cannot_run_is_refused() {
    let string = |text: &str| package(&format!("p: pravo.#Policy & {{rule: {text:?}}}"));
    unusable(&[
        ("changes: [...{".into(), "rule.cue:1:"),
        (
            each(r#"if acton == "delete" {error("no")}"#),
            "policy rule does not compile",
        ),
        (string("changes: ["), "policy p: "),
        (string("summary: add: <most"), "policy p does not compile"),
        (
            string("import \"example.com/x\"\nsummary: x.y"),
            r#"policy p imports "example.com/x""#,
        ),
        (
            "summary: add: >0".into(),
            "does not accept the document of an empty plan",
        ),
        (package("p: pravo.#Policy & {rule: 3}"), "must be a struct"),
        (
            package("p: pravo.#Policy & {rule: summary: add: 0, levl: \"warn\"}"),
            "levl",
        ),
        (
            package("p: pravo.#Policy & {rule: summary: add: 0, level: \"error\"}"),
            "p.level",
        ),
        (
            package(
                r#"p: pravo.#Policy & {rule: summary: add: 0, waivers: [{addr: "a", until: "soon", reason: "r"}]}"#,
            ),
            "p.waivers.0.until",
        ),
        (
            package(
                r#"p: pravo.#Policy & {rule: summary: add: 0, waivers: [{addr: "a", until: "never"}]}"#,
            ),
            "reason",
        ),
    ]);
}

#[test]
fn a_part_of_a_rule_is_read_however_it_reaches_the_document() {
    let ways = [
        "_lib: a: PART\n_lib.a",
        "#Lib: a: b: {PART, ...}\nif true {_c: #Lib.a.b, _c}",
        "and([PART])",
        "_all: {one: PART}\nfor _, c in _all {c}",
        "_all: [PART]\nand(_all)",
        "destroy: bool\n_all: [if !destroy {PART}]\nfor c in _all {c}",
        "destroy: bool\n_on: *false | bool\nif !destroy {_on: true}\nif _on {PART}",
        "summary: _\n_all: {\"1\": PART, \"0\": {}}\n_all[\"\\(summary.add)\"]",
        "or([PART])",
        "matchN(1, [PART])",
        "matchIf(_, PART, _)",
    ];
    let misspelt = format!("{{{}}}", guard(r#"action == "destroy""#));
    let pod = object("Pod", "web");
    for way in ways {
        unusable(&[(way.replace("PART", &misspelt), "action is never")]);
        let no_pods = way.replace("PART", r#"{resources?: [...{type: !="Pod", ...}]}"#);
        check(&no_pods, &pod, "").exits(5);
        check(&no_pods, &object("Service", "web"), "").exits(0);
    }
    for rule in [
        r#"[=~"^(resources|others)$"]: [...{type: !="Pod"}]"#,
        r#"for key in ["resources"] {(key)?: [...{type: !="Pod"}]}"#,
    ] {
        check(rule, &pod, "").exits(5).says("Pod/shop/web");
    }
    // A container's resources are not the document's, which a request does not have.
    let limits = format!("_lib: c: resources?: limits: _\n{}", each("after: _lib.c"));
    check(&limits, &review("CREATE", pod), "").exits(0);
}

#[test]
fn a_rule_that_would_be_overlooked_is_refused() {
    let good = "p: pravo.#Policy & {rule: summary: destroy: 0}\n";
    unusable(&[
        (package("a: 1"), "no rule found"),
        (
            package(&format!("{good}{NO_DESTROY}")),
            "counts only as the rule of a pravo.#Policy",
        ),
        (
            package(&format!("{good}q: rule: {{{NO_DESTROY}}}")),
            "counts only as the rule",
        ),
        (
            package(&format!(
                "{good}q?: pravo.#Policy & {{rule: summary: add: 0}}"
            )),
            "optional",
        ),
        (
            package(&format!("{good}resources: [...{{type: \"a\"}}]")),
            "counts only as the rule",
        ),
        (
            package(&format!("{good}q: rule: destroy: false")),
            "counts only as the rule",
        ),
        (
            package(&format!("{good}q: p | null")),
            "undecided which struct",
        ),
        (package(&format!("{good}on: bool\nif on {{q: p}}")), "on"),
    ]);
    let with_data = package(&format!("{good}resources: [\"pods\"]"));
    check(&with_data, &creating(json!({})), "").exits(0);
    let scratch = Scratch::new();
    scratch.write("plan.json", creating(json!({})).to_string());
    scratch
        .write("empty/notes.txt", "")
        .write("a/r.cue", NO_DESTROY)
        .write("b/r.cue", NO_DESTROY);
    scratch
        .run("check -p empty plan.json")
        .exits(6)
        .says("no rule found in empty");
    scratch
        .run("check -p a -p empty plan.json")
        .exits(6)
        .says("no rule found in empty");
    scratch
        .run("check -p nowhere plan.json")
        .exits(6)
        .says("nowhere");
    scratch
        .run("check -p a -p b plan.json")
        .exits(6)
        .says("declared twice");
    scratch
        .run("check -p a -p a/r.cue plan.json")
        .exits(0)
        .says("1 policy");
}

#[test]
fn a_directory_gives_its_packages_and_its_bare_rules() {
    let scratch = Scratch::new();
    scratch.write(
        "plan.json",
        plan([change("a", "delete", json!({}))]).to_string(),
    );
    scratch.write("rules/limits.cue", "package rules\n\nmost: 0\n");
    scratch.write(
        "rules/guards.cue",
        package("guards: few: pravo.#Policy & {\n\trule: summary: destroy: <=most\n}\n"),
    );
    scratch.write("rules/deeper/keep.cue", NO_DESTROY);
    let report = scratch
        .run("check -p rules plan.json --json")
        .exits(5)
        .json();
    assert_eq!(column(&report, "policy"), ["guards.few", "keep"]);
    assert_eq!(
        report["findings"][0]["rule"],
        json!({"file": "rules/guards.cue", "line": 4, "column": 26})
    );
    assert_eq!(
        report["findings"][1]["rule"],
        json!({"file": "rules/deeper/keep.cue", "line": 5, "column": 3})
    );
}

#[test]
fn data_files_reach_packages_and_bare_rules_and_cannot_be_forgotten() {
    let rule =
        r#"changes: [...{addr: string, if list.Contains(_data.banned, addr) {error("banned")}}]"#;
    let declaration = "_data: banned: [...string]\n";
    for text in [
        with_imports(rule),
        with_imports(&format!("{declaration}{rule}")),
        package(&format!("{declaration}p: pravo.#Policy & {{rule: {rule}}}")),
    ] {
        let scratch = Scratch::new();
        scratch
            .write("r.cue", &text)
            .write("plan.json", creating(json!({})).to_string());
        scratch
            .write("a.yaml", "- a\n")
            .write("b.json", r#"["b"]"#)
            .write("none.json", "[]");
        let run = |flags: &str| scratch.run(&format!("check -p r.cue plan.json {flags}"));
        run("--data banned=a.yaml").exits(5).says("banned");
        run("--data banned=b.json").exits(0);
        run("--data banned=none.json").exits(0);
        run("--data banned=missing.json")
            .exits(1)
            .says("missing.json");
        run("").exits(6).says("_data");
        if text.contains(declaration) {
            run("--data baned=a.yaml").exits(6).says("_data.banned");
        }
    }
}
