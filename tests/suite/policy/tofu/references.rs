//! `references` and `dependencies`, on plans that OpenTofu makes.

use serde_json::json;

use super::root::{Root, Seen, requiring};
use crate::policy::kit::*;
use crate::support::{need, provider};

const INPUT: &str = "references.input";

/// Resources of the type `terraform_data`, each a name and a body. `t.` stands for that type.
fn resources(all: &[(&str, &str)]) -> String {
    let one = |(name, body): &(&str, &str)| {
        format!("resource \"terraform_data\" \"{name}\" {{\n{body}\n}}\n")
    };
    all.iter()
        .map(one)
        .collect::<String>()
        .replace(" t.", " terraform_data.")
        .replace("[t.", "[terraform_data.")
        .replace("{t.", "{terraform_data.")
}

fn buckets_and(all: &[(&str, &str)]) -> String {
    resources(&[
        ("b", r#"for_each = toset(["x", "y"])"#),
        ("one", ""),
        ("two", ""),
    ]) + &resources(all)
}

#[test]
fn a_join_names_the_one_instance_that_is_not_covered() {
    let root = need!(Root::new());
    let lock = "for_each = toset([\"x\"])\ninput = t.b[each.key].id\ndepends_on = [t.b]";
    root.scratch
        .write("main.tf", buckets_and(&[("lock", lock)]));
    root.plan("");
    let join = r#"resources: [...]
        _locked: {for r in resources if r.name == "lock" for at in r.references.input {(at): true}}
        resources: [...{addr: string, name: string, if name == "b" && _locked[addr] == _|_ {error("no lock")}}]"#;
    let blind = root.judge(join).exits(5).json();
    assert!(column(&blind, "verdict").contains(&"undecided"), "{blind}");
    let report = root
        .scratch
        .run("check -p r.cue --json --source . plan.json")
        .exits(5)
        .json();
    assert_eq!(column(&report, "addr"), [r#"terraform_data.b["y"]"#]);
    assert_eq!(column(&report, "verdict"), ["violated"]);
}

#[test]
fn without_the_source_only_what_the_plan_tells_is_stated() {
    let root = need!(Root::new());
    // The name, the body, and the references without the source and with it.
    let cases = [
        ("single", "input = t.one.id", "t.one", "t.one"),
        (
            "key",
            r#"input = t.b["y"].id"#,
            r#"t.b["y"]"#,
            r#"t.b["y"]"#,
        ),
        (
            "suffix",
            r#"input = "${t.one.id}/${var.on}""#,
            "t.one",
            "t.one",
        ),
        (
            "both",
            "input = [t.one.id, t.two.id]",
            "t.one t.two",
            "t.one t.two",
        ),
        (
            "choice",
            "input = var.on ? t.one.id : t.two.id",
            "?",
            "t.one",
        ),
        (
            "passed_over",
            r#"input = lookup({ a = t.one.id }, "k${var.on}", "")"#,
            "?",
            "",
        ),
        ("local", "input = local.id", "?", "t.two"),
        ("computed", r#"input = t.b[regex("x", "xy")].id"#, "?", "?"),
        (
            "cut",
            r#"input = t.b[substr(replace(trimsuffix("a-xy.json", ".json"), "a-", ""), -1, 1)].id"#,
            "?",
            r#"t.b["y"]"#,
        ),
        (
            "pattern",
            r#"input = t.b[replace("x1", "/[0-9]/", "")].id"#,
            "?",
            "?",
        ),
        (
            "product",
            r#"input = { for p in setproduct(toset(["x", "y"]), [1, 2]) : "${p[0]}${p[1]}" => t.b[p[0]].id }["y2"]"#,
            "?",
            r#"t.b["y"]"#,
        ),
        ("ordered", "input = var.on\ndepends_on = [t.one]", "", ""),
    ];
    let head = "variable \"on\" { default = true }\nlocals { id = terraform_data.two.id }\n";
    root.scratch.write(
        "main.tf",
        head.to_owned() + &buckets_and(&cases.map(|it| (it.0, it.1))),
    );
    root.plan("");
    let seen = ["", "--source ."].map(|flags| Seen::in_plan(&root.scratch, flags));
    for (name, _, without, with) in cases {
        let address = format!("terraform_data.{name}");
        assert_eq!(
            seen.each_ref().map(|it| it.short(&address, INPUT)),
            [without, with],
            "{name}"
        );
    }
    assert_eq!(seen[0].short("t.choice", "dependencies"), "t.one t.two");
    assert_eq!(seen[0].short("t.computed", "dependencies"), "?");
}

#[test]
fn dependencies_add_provisioners_and_depends_on_through_modules() {
    let root = need!(Root::new());
    let main = buckets_and(&[
        ("run", "provisioner \"local-exec\" { command = t.one.id }"),
        ("output", r#"input = module.m["a.b"].id"#),
        ("last", "depends_on = [module.m]"),
    ]);
    let call = "module \"m\" {\nsource = \"./m\"\nfor_each = toset([\"a.b\", \"c\"])\ngiven = terraform_data.one.id\ndepends_on = [terraform_data.two]\n}\n";
    let ends = "variable \"given\" {}\noutput \"id\" {\nvalue = terraform_data.in.id\ndepends_on = [terraform_data.side]\n}\n";
    root.scratch.write("main.tf", main + call);
    root.scratch.write(
        "m/main.tf",
        resources(&[("in", "input = var.given"), ("side", "")]) + ends,
    );
    root.tofu("init");
    root.plan("");
    for flags in ["", "--source ."] {
        let seen = Seen::in_plan(&root.scratch, flags);
        let of = |address| seen.short(address, "dependencies");
        let inner = |key| format!("module.m[{key:?}].t.in module.m[{key:?}].t.side");
        assert_eq!([of("t.run"), seen.short("t.run", INPUT)], ["t.one", ""]);
        assert_eq!(of(r#"module.m["c"].t.in"#), "t.one t.two");
        assert_eq!(seen.short("t.output", INPUT), r#"module.m["a.b"].t.in"#);
        assert_eq!(of("t.output"), inner("a.b"));
        assert_eq!(of("t.last"), format!("{} {}", inner("a.b"), inner("c")));
    }
}

#[test]
fn a_dynamic_block_is_unknown_without_the_source_even_if_its_size_is() {
    let (root, tls) = (need!(Root::new()), need!(provider("tls")));
    let request = |name: &str, over: &str| {
        format!(
            "resource \"tls_cert_request\" \"{name}\" {{\nprivate_key_pem = \"k\"\ndynamic \"subject\" {{\n\
             for_each = {over}\niterator = it\ncontent {{ common_name = it.value }}\n}}\n}}\n"
        )
    };
    let known = request("known", "[terraform_data.one.id]");
    let unknown = request("unknown", r#"toset(compact([terraform_data.one.id]))"#);
    root.scratch.write(
        "main.tf",
        requiring("tls", "") + &buckets_and(&[]) + &known + &unknown,
    );
    root.init(&tls);
    root.plan("");
    for (flags, wanted) in [("", "?"), ("--source .", "terraform_data.one")] {
        let seen = Seen::in_plan(&root.scratch, flags);
        for name in ["tls_cert_request.known", "tls_cert_request.unknown"] {
            assert_eq!(seen.of(name, "references.subject"), [wanted], "{name}");
            assert!(seen.of(name, "references.cert_request_pem").is_empty());
        }
    }
}

#[test]
fn source_is_read_as_opentofu_reads_it() {
    let root = need!(Root::new());
    let local = |key: &str| format!("locals {{ key = {key:?} }}\n");
    let main = buckets_and(&[
        ("a", "input = t.b[local.key].id"),
        ("c", "input = t.one.id"),
    ]);
    let input = |name| {
        root.plan("");
        Seen::in_plan(&root.scratch, "--source .").short(name, INPUT)
    };
    root.scratch
        .write("main.tf", format!("\u{feff}{}", main.replace('\n', "\r\n")));
    root.scratch.write("key.tf", local("x"));
    assert_eq!(input("t.a"), r#"t.b["x"]"#);
    root.scratch.write("key.tofu", local("y"));
    assert_eq!(input("t.a"), r#"t.b["y"]"#);
    root.scratch.write(
        "a_override.tf",
        local("x") + &resources(&[("c", "input = t.b[local.key].id")]),
    );
    assert_eq!([input("t.a"), input("t.c")], [r#"t.b["x"]"#; 2]);
    root.scratch
        .write("z_override.tf.json", r#"{"locals": {"key": "y"}}"#);
    assert_eq!(input("t.a"), "?");
}

#[test]
fn source_that_differs_from_the_plan_is_not_believed() {
    let root = need!(Root::new());
    let main = |keys: &str, input: &str, other: &str| {
        let locals = format!("locals {{\nkeys = toset({keys})\nother = {other:?}\n}}\n");
        let lock = format!("for_each = local.keys\ninput = {input}");
        root.scratch.write(
            "main.tf",
            locals + &buckets_and(&[("lock", &lock), ("c", "input = t.b[local.other].id")]),
        );
    };
    let input = |name| Seen::in_plan(&root.scratch, "--audit --source .").short(name, INPUT);
    let lock = r#"t.lock["x"]"#;
    main(r#"["x"]"#, "t.b[each.key].id", "x");
    root.tofu("apply -auto-approve");
    root.plan("");
    assert_eq!([input(lock), input("t.c")], [r#"t.b["x"]"#; 2]);
    main(r#"["x"]"#, r#"t.b["y"].id"#, "x");
    assert_eq!([input(lock), input("t.c")], ["?"; 2]);
    main(r#"["y"]"#, "t.b[each.key].id", "y");
    assert_eq!([input(lock), input("t.c")], ["?"; 2]);
}

#[test]
fn a_local_that_was_pointed_elsewhere_after_the_plan_is_not_believed() {
    let root = need!(Root::new());
    let input = |target: &str, plans: bool| {
        let local = format!("locals {{ id = terraform_data.{target}.id }}\n");
        root.scratch.write(
            "main.tf",
            local + &buckets_and(&[("a", "input = local.id")]),
        );
        plans.then(|| root.plan(""));
        Seen::in_plan(&root.scratch, "--source .").short("t.a", INPUT)
    };
    assert_eq!(input(r#"b["x"]"#, true), r#"t.b["x"]"#);
    assert_eq!([input(r#"b["y"]"#, false), input("two", false)], ["?"; 2]);
}

/// An instance has 2,000 steps here, and an unknown past them, so exact answers bound the work.
#[test]
fn ten_thousand_instances_refer_to_one_or_all_of_as_many_in_few_steps_each() {
    const SIZE: usize = 10_000;
    let entry = |name: &str, index| {
        let change = json!({"actions": ["create"], "after": {}, "after_unknown": {"id": true}});
        json!({"address": format!("t.{name}[{index}]"), "mode": "managed", "type": "t", "name": name, "change": change})
    };
    let entries = Vec::from_iter(
        ["a", "b"]
            .iter()
            .flat_map(|name| (0..SIZE).map(|index| entry(name, index))),
    );
    let count = json!({"constant_value": SIZE});
    let expressions =
        json!({"one": {"references": ["t.a", "count.index"]}, "all": {"references": ["t.a"]}});
    let blocks = json!([
        {"address": "t.a", "count_expression": count},
        {"address": "t.b", "count_expression": count, "expressions": expressions, "depends_on": ["t.a"]},
    ]);
    let scratch = super::scratch_with(entries, json!({"resources": blocks}));
    let body =
        "one = element(t.a[*].id, count.index)\nall = [for it in t.a : it.id]\ndepends_on = [t.a]";
    let main =
        format!("resource t a {{ count = {SIZE} }}\nresource t b {{\ncount = {SIZE}\n{body}\n}}\n");
    let rule = each(&format!(
        r#"addr: string, name: string, references?: _, dependencies?: _
        if name == "b" {{
            if references.one[0] != strings.Replace(addr, "b", "a", 1) {{error("one")}}
            if len(references.all) != {SIZE} || len(dependencies) != {SIZE} {{error("all")}}
        }}"#
    ));
    scratch.write("main.tf", main).write("r.cue", rule);
    scratch.run("check -p r.cue --source . plan.json").exits(0);
}
