//! Rules that embed their data, and rules that import another package's definitions.

use serde_json::json;

use super::kit::*;
use crate::support::{Ran, Scratch};

const SHARED: &str = r#"package shared

import "list"

most:   2
_sizes: ["s", "m"]
#Size:  or(_sizes)
#Sized: changes: [...{after: size: #Size}]
#Ban: {
	#names: [...string]
	changes: [...{addr: string, if list.Contains(#names, addr) {error("\(addr) is banned")}}]
}
#Exempting: {
	#exempt: *[] | [...string]
	#Text:   string
	changes: [...{addr: #Text, if !list.Contains(#exempt, addr) {after: size: "s"}}]
}
#In: {#size: string, changes: [...{after: size: #size}]}
#Needing: {#size!: string, changes: [...{after: size: #size}]}
#Few: {_most: *0 | int, summary: add: <=_most}
#Counting: {changes: [...], _all: changes, _n: len(_all) & <5}
#Misspelt: changes: [...{action: string, if action == "destroy" {error("no")}}]
#Suite: {kind: string, #Rule: {resources?: [...{type: !=kind, ...}], ...}}
#Typo: {n: int, #Rule: {changes: [...{action: string, if action == "destroy" {error("no")}, ...}], ...}}
#Token: "hunter2-token" @pravo(sensitive)
rules: #Small: changes: [...{after: size: "s"}]
#Login: {password?: =~"^.{8}" @pravo(sensitive), ...}
vault: {#Key: "hunter2-key"} @pravo(sensitive)
"#;

/// The same package is in the module, and in `cue.mod/pkg`.
fn module() -> Scratch {
    let scratch = Scratch::new();
    (scratch.as_module())
        .write("shared/s.cue", SHARED)
        .write("cue.mod/pkg/other.test/shared/s.cue", SHARED)
        .write("input.json", creating(json!({"size": "m"})).to_string());
    scratch
}

fn declare(scratch: &Scratch, import: &str, rule: &str) {
    let head = "@extern(embed)\npackage rules\nimport \"pravo.dev/pravo\"\n";
    let import = match rule.contains("shared.") {
        true => format!("import {import:?}\n"),
        false => String::new(),
    };
    let text = format!("{head}{import}p: pravo.#Policy\np: rule: {rule}\n");
    scratch.write("rules/r.cue", text);
}

fn check(scratch: &Scratch, rule: &str) -> Ran {
    declare(scratch, "example.test/m/shared", rule);
    scratch.run("check -p rules input.json")
}

fn stored(scratch: &Scratch) -> Ran {
    Ran::of(
        scratch
            .command("eval -e p.rule --raw")
            .current_dir(scratch.path("rules")),
    )
}

#[test]
fn an_imported_rule_judges_as_it_would_at_home() {
    let scratch = module();
    for import in ["example.test/m/shared", "other.test/shared"] {
        for (rule, code) in [
            ("shared.#Sized", 0),
            ("shared.rules.#Small", 5),
            (r#"shared.#Ban & {#names: ["b"]}"#, 0),
            (r#"shared.#Ban & {#names: ["a"]}"#, 5),
            ("shared.#Exempting", 5),
            (r#"shared.#Exempting & {#exempt: ["a"]}"#, 0),
            (r#"shared.#In & {#size: "m"}"#, 0),
            (r#"shared.#Needing & {#size: "s"}"#, 5),
            ("shared.#Counting", 0),
            ("changes: [...{after: shared.#Login}]", 0),
            ("changes: [...{after: size: shared.#Size}]", 0),
            ("summary: add: <shared.most", 0),
            ("summary: add: <(shared.most - 1)", 5),
            // A hidden field of another package is another field.
            ("shared.#Few & {_most: 100}", 5),
            ("{_most: 100, summary: destroy: <_most} & shared.#Few", 5),
        ] {
            declare(&scratch, import, rule);
            scratch.run("check -p rules input.json").exits(code);
        }
    }
    let ran = check(&scratch, "shared.rules.#Small");
    ran.says("rule shared/s.cue:26");
}

#[test]
fn an_imported_rule_does_not_pass_by_accident() {
    let scratch = module();
    for (rule, message) in [
        ("shared.#Ban", "#names: this parameter needs a value"),
        ("shared.#In", "#size: this parameter needs a value"),
        ("shared.#Needing", "#size: this parameter needs a value"),
        (
            r#"shared.#Exempting & {#exmept: ["a"]}"#,
            "no such parameter",
        ),
        ("shared.#Misspelt", "destroy"),
        ("(shared.#Typo & {n: 1}).#Rule", "destroy"),
        ("shared.#Missing", "#Missing"),
        ("actor: !=shared.vault.#Key", "marked sensitive"),
        ("actor: !=shared.#Token", "marked sensitive"),
    ] {
        check(&scratch, rule)
            .exits(6)
            .says(message)
            .never_says("hunter2");
    }
    scratch.write("cue.mod/gen/pravo.dev/providers/a/shared/s.cue", SHARED);
    declare(&scratch, "pravo.dev/providers/a/shared", "shared.#Sized");
    let ran = scratch.run("check -p rules input.json");
    ran.exits(6).says("cannot take along a provider's package");

    scratch.write("pod.json", object("Pod", "web").to_string());
    for rule in [
        r#"(shared.#Suite & {kind: "Pod"}).#Rule"#,
        r#"[(shared.#Suite & {kind: "Pod"}).#Rule][0]"#,
    ] {
        declare(&scratch, "other.test/shared", rule);
        scratch
            .run("check -p rules pod.json")
            .exits(5)
            .says("Pod/shop/web");
    }
}

#[test]
fn a_whole_policy_is_imported_with_its_data_and_needs_its_parameters() {
    let scratch = module();
    let library = r#"@extern(embed)
        package whole
        import ("list", "pravo.dev/pravo")
        _always: [...string] @embed(file=always.json)
        #Ban: pravo.#Policy & {
            #names: [...string]
            rule: changes: [...{addr: string, if list.Contains(list.Concat([_always, #names]), addr) {error("no")}}]
        }"#;
    scratch.write("whole/w.cue", library);
    for (always, given, code) in [
        ("[]", r#"{#names: ["b"]}"#, 0),
        ("[]", r#"{#names: ["a"]}"#, 5),
        (r#"["a"]"#, r#"{#names: ["b"]}"#, 5),
        ("[]", "{}", 6),
    ] {
        let text =
            format!("package rules\nimport \"example.test/m/whole\"\np: whole.#Ban & {given}");
        scratch
            .write("whole/always.json", always)
            .write("rules/r.cue", text);
        scratch.run("check -p rules input.json").exits(code);
    }
}

#[test]
fn the_stored_text_holds_the_data_and_the_definitions() {
    let scratch = module();
    scratch
        .write("rules/most.json", "3")
        .write("rules/zones/a.yaml", "{b: [x]}");
    let rule = r#"shared.#Sized & {
        _most: int @embed(file=most.json)
        _zones: _ @embed(glob="zones/*.yaml")
        summary: add: <=_most
    }"#;
    declare(&scratch, "other.test/shared", rule);
    let text = stored(&scratch).succeeds().stdout;
    let expected = r#"let sizes = ["s", "m"]

changes: [...{
	after: {
		size: #Size
	}
}]
_most: (int) & 3
_zones: {
	"zones/a.yaml": {
		"b": ["x"]
	}
}
summary: {
	add: <=_most
}

#Size: or(sizes)
"#;
    assert_eq!(text, expected);
    let alone = creating(json!({"size": "l"}));
    super::kit::check(&text, &alone, "").exits(5);
}

#[test]
fn a_rule_embeds_its_data_with_or_without_a_module() {
    let scratch = Scratch::new();
    let rule =
        "_sizes: [...string] @embed(file=sizes.yaml)\nchanges: [...{after: size: or(_sizes)}]";
    scratch.write("rules/r.cue", format!("@extern(embed)\n{rule}"));
    scratch.write("input.json", creating(json!({"size": "m"})).to_string());
    for (sizes, code) in [("[s, m]", 0), ("[s]", 5), ("[s", 6), ("# none", 6)] {
        scratch.write("rules/sizes.yaml", sizes);
        scratch.run("check -p rules input.json").exits(code);
    }
    scratch.write("rules/sizes.yaml", "[s]");
    scratch.write("cases/r/fail/m.json", scratch.read("input.json"));
    scratch
        .run("policy test rules/r.cue --cases cases")
        .succeeds();

    std::fs::rename(scratch.path("rules/sizes.yaml"), scratch.path("sizes.yaml")).unwrap();
    std::os::unix::fs::symlink("../sizes.yaml", scratch.path("rules/sizes.yaml")).unwrap();
    scratch
        .run("check -p rules input.json")
        .exits(6)
        .says("a link leads out");
    scratch
        .as_module()
        .run("check -p rules input.json")
        .exits(5);

    scratch.write("rules/r.cue", rule);
    scratch
        .run("check -p rules input.json")
        .exits(6)
        .says("@extern(embed)");
}

#[test]
fn a_stored_text_neither_reads_files_nor_holds_secrets() {
    let scratch = module();
    scratch
        .write("rules/key.txt", "hunter2-key")
        .write("rules/key.json", r#"{"k": "hunter2-key"}"#);
    let reading = r#""@extern(embed)\n_k: _ @embed(file=key.txt)\nactor: !=_k""#;
    check(&scratch, reading).exits(6).says("cannot embed files");
    let importing = r#""import \"example.test/m/shared:s\"\ns.#Sized""#;
    check(&scratch, importing).exits(6).says("standalone");
    for rule in [
        "{_k: _ @embed(file=key.txt) @pravo(sensitive), actor?: !=_k}",
        "{_k: _ @embed(file=key.json), _k: k: _ @pravo(sensitive), actor?: !=_k.k}",
        "actor?: !=_k\n_k: _ @embed(file=key.txt) @pravo(sensitive)",
        "actor?: !=#K\n#K: _ @embed(file=key.txt) @pravo(sensitive)",
        "actor?: !=_s.#K\n_s: {#K: _ @embed(file=key.txt)} @pravo(sensitive)",
    ] {
        check(&scratch, rule)
            .exits(6)
            .says("sensitive")
            .never_says("hunter2");
        stored(&scratch).exits(6).never_says("hunter2");
    }
}

#[test]
fn a_list_that_a_rule_refers_to_must_really_be_embedded() {
    let scratch = module();
    let rule = "package rules\nimport \"pravo.dev/pravo\"\n\
        _banned: *[] | [...string] @embed(file=banned.yaml)\n\
        _spare: _ @embed(file=blank.yaml)\n\
        p: pravo.#Policy & {rule: changes: [...{after: {for one in _banned {size: !=one}}}]}\n";
    scratch.write("rules/blank.yaml", "");
    for (header, banned, code, words) in [
        ("@extern(embed)\n", "[m]", 5, "size"),
        ("@extern(embed)\n", "# none yet", 6, "holds no value"),
        ("", "[m]", 6, "@extern(embed)"),
    ] {
        (scratch.write("rules/r.cue", format!("{header}{rule}")))
            .write("rules/banned.yaml", banned);
        let ran = scratch.run("check -p rules input.json");
        ran.exits(code).says(words);
    }
}

#[test]
fn a_rule_cannot_embed_what_the_root_embeds_as_a_secret() {
    let root = Scratch::new();
    let main = "@extern(embed)\npackage main\nimport \"pravo.dev/pravo\"\n\
        token: string @embed(file=token.txt) @pravo(sensitive)\n\
        p: pravo.#Policy & {rule: {_k: string @embed(file=token.txt), actor: !=_k}}\n";
    // There is no module yet, and `init` must make one before it can embed.
    (root.write("main.cue", main)).write("token.txt", "hunter2-Xq7-token\n");
    root.run("init").says("Created cue.mod/module.cue");
    for command in ["validate", "plan", "eval -e p.rule --raw"] {
        let ran = root.run(command);
        ran.exits(6)
            .says("secret of the root")
            .never_says("hunter2");
    }
}
