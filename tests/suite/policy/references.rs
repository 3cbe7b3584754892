//! The `references` of pravo's own plans and records, on every gate.

mod random;

use serde_json::{Value, json};

use crate::engine::judged::{enforce, sealed};
use crate::providers::fixture::Fixture;

/// Every bucket needs a lock whose `value` refers to it.
const JOIN: &str = r#"resources: [...]
_locked: {for r in resources if r.addr =~ "^lock" && r.references.value != _|_ for at in r.references.value {(at): true}}
resources: [...{addr: string, if addr =~ "^bucket" && _locked[addr] == _|_ {error("\(addr): no lock")}}]"#;

/// No change may take its `value` from `a`.
const NOT_FROM_A: &str = r#"changes: [...{references?: value?: [...!="a"]}]"#;

const A_AND_B: &str = r#"a: #Object & {name: "a"}, b: #Object & {name: "b"}"#;

const LIBRARY: &str = r#"package lib
#Of: {#node: _, id: #node.id, name: #node.name}
#First: {#a: _, #b: _, _both: [#a, #b], out: _both[0]}"#;

/// A root whose `body` may also use the packages `lib`, `json`, `list` and `strings`.
fn with_library(body: &str) -> Fixture {
    let root = Fixture::new("");
    let imports = r#"import ("encoding/json", "list", "strings", "example.test/m/lib")"#;
    let uses = "_uses: [json.Marshal(1), list.Sum([]), strings.ToLower(\"\"), lib.#First]";
    root.as_module().write("lib/lib.cue", LIBRARY);
    root.write(
        "body.cue",
        format!("package main\n{imports}\n{uses}\n{body}\n"),
    );
    root
}

#[track_caller]
fn apply(root: &Fixture) {
    root.run("apply --auto-approve").succeeds();
}

/// The references of the changes that have any, by address.
#[track_caller]
fn planned(root: &Fixture, flags: &str) -> Value {
    let plan = root.run(&format!("plan --json {flags}")).succeeds().json();
    let changes = plan["changes"].as_array().unwrap().iter();
    let entries = changes.filter_map(|change| {
        let addr = change["addr"].as_str().unwrap().to_owned();
        Some((addr, change.get("references")?.clone()))
    });
    Value::Object(entries.collect())
}

#[track_caller]
fn recorded(root: &Fixture) -> Value {
    planned(root, "--destroy")
}

/// Buckets `x` and `y`, and for each of `locks` one lock with that value.
fn buckets(locks: &[&str]) -> String {
    let lock = |(n, value)| format!("lock{n}: #Object & {{name: \"lock{n}\", value: {value}}}\n");
    let locks: String = locks.iter().enumerate().map(lock).collect();
    locks + r#"bucket: {for k in ["x", "y"] {(k): #Object & {name: k}}}"#
}

#[test]
fn each_attribute_refers_to_what_its_value_comes_from() {
    let unknown = json!({"$unknown": true});
    // What the first plan says of `extra`, and then its record.
    let cases = [
        ("[a.id, {deep: [b.name]}]", json!(["a", "b"]), None),
        ("{(a.name): 1}", json!(["a"]), None),
        ("{(a.id): b.id}", json!(["a", "b"]), None),
        ("len(a.id)", json!(["a"]), None),
        ("len([a.id, b.id])", Value::Null, None),
        ("\"a\" & !=b.name", Value::Null, None),
        ("\"c\" & (*a.name | string)", Value::Null, None),
        ("found.value", json!(["found"]), None),
        ("json.Marshal(found)", json!(["found"]), None),
        ("env.value", Value::Null, None),
        ("strings.Split(a.id, \"/\")[0]", json!(["a"]), None),
        (
            "list.Take(strings.Split(a.name, \"/\"), 1)",
            json!(["a"]),
            None,
        ),
        (
            "json.Unmarshal(\"{\\\"k\\\": [\\\"\\(a.name)\\\"]}\").k",
            json!(["a"]),
            None,
        ),
        (
            "list.SortStrings([a.name, b.name])",
            json!(["a", "b"]),
            None,
        ),
        (
            "list.SortStrings([a.name, b.name])[0]",
            json!([unknown]),
            None,
        ),
        ("list.SortStrings([env.value, \"x\"])[0]", Value::Null, None),
        ("[if a.id == \"a\" {\"x\"}]", Value::Null, None),
        (
            "[a.id, if a.id == \"a\" {b.id}]",
            json!(["a", unknown]),
            Some(json!(["a", "b"])),
        ),
        (
            "{a: b, b: a}[a.id].id",
            json!([unknown]),
            Some(json!(["b"])),
        ),
    ];
    let mut body = format!(
        r#"{A_AND_B}, let A = a, let B = b
        found: $t.#Data.test_object & {{id: a.name}}
        env: {{$kind: "env", name: "UNSET", default: "d", value: string}}
        lease: $t.#Ephemeral.test_lease & {{name: b.name}}
        guarded: #Object & {{name: "guarded", secret: b.id, if a.id == "a" {{value: b.id, tags: k: "v"}}}}
        shaped: #Object & {{name: "shaped", if a.id == "a" {{("value"): b.id}}}}
        user: #Object & {{name: "user", password: lease.token, value: name}}"#
    );
    for (n, (code, ..)) in cases.iter().enumerate() {
        let code = code.replace("{a: b, b: a}", "{\"a\": B, \"b\": A}");
        body += &format!("\nr{n}: #Object & {{name: \"r{n}\", extra: {code}, $depends_on: [b]}}");
    }
    let root = with_library(&body);
    let first = planned(&root, "");
    apply(&root);
    let last = recorded(&root);
    for (n, (code, early, late)) in cases.iter().enumerate() {
        let found = [&first, &last].map(|all| &all[format!("r{n}")]["extra"]);
        assert_eq!(found, [early, late.as_ref().unwrap_or(early)], "{code}");
    }
    assert_eq!(
        first["guarded"],
        json!({"value": [unknown], "secret": ["b"]})
    );
    assert_eq!(last["guarded"], json!({"value": ["b"], "secret": ["b"]}));
    assert_eq!(first["shaped"], unknown);
    assert_eq!(last["shaped"], json!({"value": ["b"]}));
    for all in [&first, &last] {
        assert_eq!(all["user"], json!({"password": ["lease"]}));
        assert_eq!(all["found"], json!({"id": ["a"]}));
    }
    assert_eq!(first["lease"], json!({"name": ["b"]}));
    root.run("plan --detailed-exitcode").succeeds();
}

#[test]
fn a_node_waits_for_all_that_an_unknown_guard_may_give_it() {
    let cases = [
        ("[if U {b.id}, c.id][0]", "a b c"),
        ("strings.Join(_list, \",\")", "a b c"),
        ("[for x in _list {x}]", "a b c"),
        ("_list", "a b c"),
        ("{if _list[0] == \"b\" {x: 1}}", "a b c"),
        ("_struct.x", "a b"),
        ("_struct.y", "a c"),
        ("_struct.inner.z", "a b"),
        ("_struct.nested", "a c"),
        ("_struct.plain", ""),
        ("json.Marshal(_struct)", "a b c"),
        ("_keyed.a", "a b"),
        ("json.Marshal(_keyed)", "a b c"),
        ("_itself.x", "a b"),
    ];
    let mut body = format!(
        r#"{A_AND_B}, c: #Object & {{name: "c"}}
        let U = a.id == "a"
        _list: [if U {{b.id}}, c.id]
        _struct: {{
            x: *"" | string, inner: z: string, plain: "p"
            if U {{x: b.id, y: c.id, inner: z: b.id, if c.id == "c" {{nested: "n"}}}}
        }}
        _keyed: {{(a.id): b.id, other: c.id}}
        _itself: {{x: string, y: string, if U {{x: _itself.y, y: "\(b.id)\(len(_itself))"}}}}"#
    );
    for (n, (code, _)) in cases.iter().enumerate() {
        body += &format!("\nr{n}: #Object & {{name: \"r{n}\", extra: {code}}}");
    }
    let root = with_library(&body);
    let plan = root.run("plan --json").succeeds().json();
    for (change, (code, wanted)) in plan["changes"].as_array().unwrap()[3..].iter().zip(cases) {
        let found = change["dependencies"].as_array().into_iter().flatten();
        let found = Vec::from_iter(found.map(|at| at.as_str().unwrap()));
        assert_eq!(found.join(" "), wanted, "{code}");
    }
    apply(&root);
    root.run("plan --detailed-exitcode").succeeds();
}

#[test]
fn a_join_names_the_one_bucket_that_a_loop_leaves_out() {
    let root = sealed("");
    enforce(&root, JOIN);
    let locks = |guard: &str| {
        let lock =
            r#"lock: (k): #Object & {name: "lock-\(k)", value: b.id, $depends_on: [bucket]}"#;
        format!("{}\nfor k, b in bucket {guard} {{{lock}}}", buckets(&[]))
    };
    root.declare(&locks(r#"if b.name != "y""#));
    for command in ["plan", "apply --auto-approve"] {
        let ran = root.run(command).exits(5);
        ran.says("bucket.y: no lock")
            .never_says("bucket.x: no lock");
    }
    apply(root.declare(&locks("")));
    // The plan skips all of them, and the rule still sees their references.
    apply(root.declare(&(locks("") + "\nother: #Object & {name: \"other\"}")));
    root.run("policy audit").succeeds();
}

#[test]
fn a_join_never_passes_by_a_reference_that_is_not_known() {
    let root = sealed("");
    enforce(&root, JOIN);
    let either = r#"[if pick.id == "pick" {bucket.y.id}, bucket.x.id][0]"#;
    let body = buckets(&["bucket.x.id", either]) + "\npick: #Object & {name: \"pick\"}";
    root.declare(&body).run("plan").exits(5).says("undecided");
    let ignored = body.replace(either, "bucket.y.id");
    apply(root.declare(&ignored));
    apply(root.declare(&body));
}

#[test]
fn an_edit_of_a_reference_alone_is_judged_on_every_gate() {
    let body = |value: &str| {
        let c = format!(r#"c: #Object & {{name: "c", value: {value}, $depends_on: [a]}}"#);
        format!("{A_AND_B}, {c}")
    };
    for (old, new, code) in [("\"a\"", "a.id", 5), ("a.id", "\"a\"", 0)] {
        let root = sealed(&body(old));
        root.declare(&body(new));
        let shown = root.run("plan --detailed-exitcode --out p").exits(2);
        shown.says("references");
        root.write("rules/plan.json", root.run("plan --json").stdout);
        root.write("rules/rule.cue", NOT_FROM_A);
        root.run("check -p rules/rule.cue rules/plan.json")
            .exits(code);
        root.run("policy test rules/rule.cue --plan p").exits(code);
        enforce(root.declare(&body(old)), NOT_FROM_A);
        root.declare(&body(new)).run("policy audit").exits(5 - code);
        root.run("plan").exits(code);
        root.run("apply --auto-approve").exits(code);
        root.run("policy audit").succeeds();
    }
}

#[test]
fn a_literal_in_place_of_a_reference_breaks_a_join() {
    let root = sealed(&buckets(&["bucket.x.id", "bucket.y.id"]));
    enforce(&root, JOIN);
    root.declare(&buckets(&["bucket.x.id", "\"y\", $depends_on: [bucket.y]"]));
    root.run("plan").exits(5).says("bucket.y: no lock");
}

#[test]
fn a_stage_and_a_part_leave_the_recorded_references_of_the_rest() {
    let root = sealed(&buckets(&["bucket.x.id", "bucket.y.id"]));
    enforce(&root, JOIN);
    root.declare(&buckets(&["bucket.y.id", "bucket.x.id"]));
    root.run("plan --only lock0")
        .exits(5)
        .says("bucket.x: no lock");
    root.run("plan --out p").succeeds();
    root.run("apply p --only lock1")
        .exits(5)
        .says("bucket.y: no lock");
    root.run("apply p").succeeds();
    assert_eq!(recorded(&root)["lock0"], json!({"value": ["bucket.y"]}));
}

#[test]
fn a_reference_follows_a_move() {
    let body = |name: &str, from: &str| {
        format!(
            r#"{name}: #Object & {{name: "x", {from}}}
            lock: #Object & {{name: "lock", value: {name}.id}}"#
        )
    };
    for only in ["", "--only bucket2"] {
        let root = sealed(&body("bucket", ""));
        enforce(&root, JOIN);
        root.declare(&body("bucket2", r#"$from: "bucket""#));
        let moved = root.run(&format!("apply --auto-approve {only}"));
        moved.succeeds().never_says("references");
        assert_eq!(recorded(&root)["lock"], json!({"value": ["bucket2"]}));
        root.run("state mv bucket2 bucket3").succeeds();
        root.run("policy audit").succeeds();
        root.declare(&body("bucket3", ""));
        root.run("plan --detailed-exitcode").succeeds();
    }
}

#[test]
fn a_join_of_changes_finds_its_partners_under_both_addresses_of_a_move() {
    let join = r#"changes: [...]
    _locked: {for c in changes if c.references.value != _|_ for at in c.references.value {(at): true}}
    for c in changes if c.writes && c.addr =~ "^bucket" && _locked[c.addr] == _|_ {error("no lock")}"#;
    let root = sealed(r#"bucket: #Object & {name: "x"}"#);
    enforce(&root, join);
    for (value, code) in [("bucket2.id", 0), ("\"x\"", 5)] {
        root.declare(&format!(
            r#"bucket2: #Object & {{name: "x", value: "edited", $from: "bucket"}}
            lock: #Object & {{name: "lock", value: {value}}}"#
        ));
        root.run("plan").exits(code);
    }
}

#[test]
fn a_change_that_only_moves_or_imports_has_its_references() {
    let reader = |name: &str, meta: &str| {
        format!(r#"{A_AND_B}, {name}: #Object & {{name: "c", value: a.id, {meta}}}"#)
    };
    let root = Fixture::new(&reader("c", ""));
    apply(&root);
    root.declare(&reader("d", r#"$from: "c""#));
    assert_eq!(planned(&root, ""), json!({"d": {"value": ["a"]}}));
    root.run("state rm c").succeeds();
    root.declare(&reader("d", r#"$import: "c""#));
    assert_eq!(planned(&root, ""), json!({"d": {"value": ["a"]}}));
    apply(&root);
    assert_eq!(recorded(&root), json!({"d": {"value": ["a"]}}));
}

#[test]
fn an_update_that_failed_halfway_vouches_for_no_bucket() {
    let root = sealed(&buckets(&["bucket.x.id"]));
    root.declare(&buckets(&["bucket.y.id"]))
        .fault("lock0", "partial");
    root.run("apply --auto-approve").exits(1);
    let lock = &recorded(root.declare(""))["lock0"];
    assert_eq!(*lock, json!({"$unknown": true}));
}

#[test]
fn a_plan_that_does_not_say_passes_no_rule_on_references() {
    let root =
        Fixture::new(r#"a: #Object & {name: "a"}, b: #Object & {name: "b", $depends_on: [a]}"#);
    let mut plan = root.run("plan --json").succeeds().json();
    root.write("rules/rule.cue", NOT_FROM_A);
    let check = |plan: &Value| {
        root.write("rules/plan.json", plan.to_string());
        root.run("check -p rules/rule.cue rules/plan.json")
    };
    check(&plan).succeeds();
    let change = plan["changes"][1].as_object_mut().unwrap();
    change.remove("order_only").unwrap();
    check(&plan).exits(5).says("undecided");
    plan["changes"][1]["references"] = json!({"value": "a"});
    check(&plan).exits(1).says("a list of addresses");
}

#[test]
fn a_version_with_the_older_type_of_a_change_locks_nobody_out() {
    let mut root = Fixture::new("");
    root.restore_state("unreferenced-2");
    root.set("PRAVO_CONFIG_DIR", "config");
    root.set("PRAVO_IDENTITY", "ada.id");
    let log = root.run("state log --json").succeeds().json();
    let id = log[0]["id"].as_str().unwrap();
    let verified = root.run(&format!("state verify {id} --plan next.plan"));
    verified.succeeds().says("Policies: 1 satisfied.");
    // The plan does not say what its changes refer to.
    root.write("rules/rule.cue", NOT_FROM_A);
    let tried = root.run("policy test rules/rule.cue --plan next.plan");
    tried.exits(5).says("undecided");

    root.run("policy audit").succeeds();
    let reader = r#"c: #Object & {name: "c", value: b.id}"#;
    root.write("more.cue", format!("package main\n{reader}"));
    let shown = root.run("plan").succeeds().says("Policies: 1 satisfied.");
    // The diff of the rule has the word, since its new version has the key.
    let printed = shown.stdout + &shown.stderr;
    let mut others = printed
        .lines()
        .filter(|line| !line.starts_with("  +         \t"));
    assert!(others.all(|line| !line.contains("references")), "{printed}");
    apply(&root);
    root.run("plan --destroy").exits(5).says("guard@2");
}

#[test]
fn the_type_of_a_change_admits_references_that_are_not_known() {
    let root = sealed("");
    enforce(&root, "changes: [...pravo.#Change]");
    let either = r#"[if a.id == "a" {b.id}, "none"][0]"#;
    apply(root.declare(&format!(
        r#"{A_AND_B}, c: #Object & {{name: "c", value: {either}}}"#
    )));
}

/// The root from which the first release wrote the state `plan-1`, with this value for `site`.
fn first_release(root: &Fixture, value: &str) {
    let main = format!(
        r#"package main
        import "pravo.dev/providers/acme/test"
        $t: test.#Provider & {{$path: "provider", host: "east"}}
        #Object: $t.#Resource.test_object
        cert: #Object & {{name: "old", $lifecycle: create_before_destroy: true}}
        site: #Object & {{name: "site", value: {value}}}
        first: #Object & {{name: "kept"}}
        gone: #Object & {{name: "gone"}}"#
    );
    root.write("main.cue", main);
}

#[test]
fn records_of_an_earlier_release_get_their_references_from_the_root() {
    let root = Fixture::new("");
    root.restore_state("plan-1");
    first_release(&root, "cert.id");
    let exact = json!({"site": {"value": ["cert"]}});
    assert_eq!(recorded(&root), exact);
    let rule = r#"resources: [...{addr: string, if addr == "site" {references: value: ["cert"]}}]"#;
    root.write("rules/rule.cue", rule);
    root.run("plan --only gone --replace gone --out p")
        .succeeds();
    root.run("policy test rules/rule.cue --plan p").succeeds();
    root.run("plan --replace gone --out p").succeeds();
    root.run("policy test rules/rule.cue --plan p").succeeds();

    let policy = format!("guard: pravo.#Policy & {{rule: {{{rule}}}}}");
    let policy = format!("package main\nimport \"pravo.dev/pravo\"\n{policy}");
    root.write("policy.cue", policy);
    root.run("policy audit --declared").succeeds();
    // An edit that has not been applied says nothing of the record.
    first_release(&root, r#""\(cert.id)-new""#);
    root.run("policy audit --declared")
        .exits(5)
        .says("undecided");
    first_release(&root, "first.id");
    root.run("policy audit --declared")
        .exits(5)
        .says("undecided");
    std::fs::remove_file(root.path("policy.cue")).unwrap();

    first_release(&root, "cert.id");
    root.run("plan --detailed-exitcode").succeeds();
    // Nobody is there to confirm it.
    root.run("apply").succeeds();
    first_release(&root, "first.id");
    assert_eq!(recorded(&root), exact);
}
