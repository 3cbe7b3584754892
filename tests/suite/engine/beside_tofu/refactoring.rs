//! `moved`, `removed` and the moves that `count` implies, planned by both tools.
//!
//! A root is written as words. `a`, `a[2]` and `a{x,y}` are resources with no repetition, a count
//! and a `for_each`. `m[2]/a` is one in a module. `a>b[0]` is a move, `-a` forgets and `!a`
//! destroys; behind `m/` they stand in that module. An address that begins with `@` is a module's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use super::events;
use super::tofu::{REQUIRED_PROVIDERS, Tofu};
use crate::engine::{applied, apply, plan};
use crate::support::{need, program};

const CASES: [(&str, &str); 23] = [
    ("a", "b a>b"),
    ("a b[2]", "a[2] b"),
    ("a b[1]", "a{x} b{y}"),
    ("a", "c b>c a>b"),
    ("a b", "c b>c a>b"),
    ("a b", "b a>b"),
    ("a", "a>b"),
    ("a[3]", "b[2] a>b"),
    ("a", "a[2] a>a[1]"),
    ("a", "b[1] a>b"),
    ("a[2]", r#"a{x,y} a[0]>a["y"] a[1]>a["x"]"#),
    ("a{x,y}", r#"a{x,y,z} a>a["x"]"#),
    ("a[2]", r#"b{x} a[1]>a["x"] a>b"#),
    ("a", "m/b a>@m.b"),
    ("m/a n[1]/a", "m[2]/a[1] n/a"),
    ("m/a", "n/b n/a>b @m>@n"),
    ("m[2]/a", "m[2]/b m[2]/a>b"),
    ("m/a", r#"m{x,y}/b m{x,y}/a>b @m>@m["y"]"#),
    ("a b[2] c", "-a -b !c"),
    ("m[2]/a m[2]/b n{x}/a[1]", "m[2]/b -@m.a -@n"),
    ("m{x,y}/a m{x,y}/b", "m{x,y}/b m{x,y}/-a"),
    ("m/a m/b", "n/b n/-a @m>@n"),
    ("a", "a>b -b"),
];

/// The blocks of one module, in both languages.
#[derive(Default)]
struct Body {
    hcl: String,
    cue: String,
}

/// The name of a block, its repetition in HCL, and CUE that repeats `body` in the same way.
fn repeat<'a>(word: &'a str, body: &str) -> (&'a str, String, String) {
    let (name, keys) = word.split_at(word.find(['[', '{']).unwrap_or(word.len()));
    let inside = keys.trim_matches(['[', ']', '{', '}']);
    let (hcl, cue) = match inside.parse::<usize>() {
        _ if keys.is_empty() => (String::new(), body.to_owned()),
        Ok(count) => (
            format!("count = {count}"),
            format!("[{}]", vec![body; count].join(", ")),
        ),
        Err(_) => {
            let keys = Vec::from_iter(inside.split(','));
            let cue = format!("{{for key in {keys:?} {{(key): {body}}}}}");
            (format!("for_each = toset({keys:?})"), cue)
        }
    };
    (name, hcl, cue)
}

fn address(word: &str) -> String {
    match word.strip_prefix('@') {
        Some(path) => format!("module.{}", path.replace('.', ".test_object.")),
        None => format!("test_object.{word}"),
    }
}

impl Body {
    fn add(&mut self, word: &str) {
        if let Some((from, to)) = word.split_once('>') {
            let (from, to) = (address(from), address(to));
            self.hcl += &format!("moved {{\nfrom = {from}\nto = {to}\n}}\n");
            self.cue += &format!("$moved: {from:?}: {to:?}\n");
        } else if let Some(name) = word.strip_prefix(['-', '!']) {
            let (from, destroy) = (address(name), word.starts_with('!'));
            self.hcl +=
                &format!("removed {{\nfrom = {from}\nlifecycle {{ destroy = {destroy} }}\n}}\n");
            self.cue += &format!("$removed: {from:?}: destroy: {destroy}\n");
        } else {
            let (name, hcl, cue) = repeat(word, r#"#Object & {$hcl: true, name: "o"}"#);
            self.hcl += &format!("resource \"test_object\" {name:?} {{\n{hcl}\nname = \"o\"\n}}\n");
            self.cue += &format!("test_object: {name}: {cue}\n");
        }
    }
}

/// Writes the root for OpenTofu, and returns it as CUE.
fn declare(tofu: &Tofu, words: &str) -> String {
    let (mut root, mut modules) = (Body::default(), BTreeMap::<_, Body>::new());
    for word in words.split(' ') {
        match word.split_once('/') {
            Some((module, word)) => modules.entry(module).or_default().add(word),
            None => root.add(word),
        }
    }
    for (word, body) in modules {
        let (name, hcl, cue) = repeat(word, &format!("{{\n{}}}", body.cue));
        (tofu.root).write(
            &format!("{name}/main.tf"),
            format!("{REQUIRED_PROVIDERS}{}", body.hcl),
        );
        root.hcl += &format!("module {name:?} {{\n{hcl}\nsource = \"./{name}\"\n}}\n");
        root.cue += &format!("module: {name}: {cue}\n");
    }
    tofu.root.write("main.tf", root.hcl);
    tofu.run("get").succeeds();
    root.cue
}

/// What becomes of one object. One that leaves the state goes by the address that it has there.
fn fate(action: &str, now: &Value, before: &Value) -> String {
    let spelt = |it: &Value| {
        it.as_str()
            .map(|text| text.replace("[\"", ".").replace("\"]", ""))
    };
    let (now, before) = (spelt(now).unwrap(), spelt(before));
    match action {
        "delete" => format!("delete {}", before.unwrap_or(now)),
        "forget" | "remove" => format!("forget {}", before.unwrap_or(now)),
        _ => format!("{action} {now} from {before:?}"),
    }
}

/// What OpenTofu and pravo plan for an edit, which pravo then applies.
fn fates(program: &Path, before: &str, after: &str) -> [BTreeSet<String>; 2] {
    let tofu = Tofu::new(program);
    tofu.root.write("cloud/calls.log", "");
    let root = applied(&declare(&tofu, before));
    tofu.run("apply -auto-approve -parallelism=1").succeeds();
    root.declare(&declare(&tofu, after));

    let planned = events(&tofu.run("plan -json").succeeds(), "type", "planned_change");
    let theirs = BTreeSet::from_iter(planned.iter().map(|event| {
        let change = &event["change"];
        let [now, before] = ["resource", "previous_resource"].map(|key| &change[key]["addr"]);
        fate(change["action"].as_str().unwrap(), now, before)
    }));
    let planned = plan(&root, "");
    let ours = BTreeSet::from_iter(planned["changes"].as_array().unwrap().iter().map(|it| {
        fate(
            it["action"].as_str().unwrap(),
            &it["addr"],
            &it["previous_addr"],
        )
    }));
    apply(&root);
    root.run("plan --detailed-exitcode").succeeds();
    [theirs, ours]
}

#[test]
#[ignore = "slow"]
fn moves_and_removals_are_planned_alike() {
    let program = need!(program("tofu"));
    for (before, after) in CASES {
        let [theirs, ours] = fates(&program, before, after);
        assert_eq!(ours, theirs, "from {before:?} to {after:?}");
    }
}

/// The one difference. OpenTofu implies no move of a module that has moves of its own.
#[test]
fn a_module_that_gains_a_count_keeps_the_objects_that_it_moves() {
    let [theirs, ours] = fates(&need!(program("tofu")), "m/a", "m[1]/b m[1]/a>b");
    assert!(
        theirs.contains("delete module.m.test_object.a"),
        "{theirs:?}"
    );
    let kept = r#"move module.m[0].test_object.b from Some("module.m.test_object.a")"#;
    assert_eq!(Vec::from_iter(ours), [kept]);
}
