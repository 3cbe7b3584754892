//! The stored text of a rule. It is hashed and signed, so these texts can never change.

use super::kit::*;
use crate::support::{Ran, Scratch};

fn root(files: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for (number, body) in files.iter().enumerate() {
        scratch.write(&format!("{number}.cue"), package(body));
    }
    scratch
}

fn stored(files: &[&str]) -> Ran {
    root(files).run("eval -e p.rule --raw")
}

#[track_caller]
fn stores(files: &[&str], text: &str) {
    assert_eq!(stored(files).succeeds().stdout, text);
}

fn sha256(text: &str) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(text))
}

#[test]
fn the_digest_does_not_depend_on_how_the_file_is_laid_out() {
    let tidy = "p: pravo.#Policy & {
	description: \"Not hashed.\"
	rule: {
		changes: [...{
			addr:   string
			mode:   string
			action: string
			if mode == \"managed\" && action == \"delete\" {
				error(\"\\(addr): delete is not allowed\")
			}
		}]
	}
}
";
    let cramped = r#"p: pravo.#Policy, p: level: "warn", p: rule: changes: [...{addr:string,mode:string,action:string,if mode=="managed"&&action=="delete"{error("\(addr): delete is not allowed")}}]"#;
    for text in [
        tidy,
        cramped,
        &tidy.replace('\t', "  ").replace('\n', "\r\n"),
    ] {
        assert_eq!(
            sha256(&stored(&[text]).succeeds().stdout),
            "d0fce23004ba3284e425b8753266ed26f2203fac9f8c06ffe60a7ca1db8c2bc9"
        );
    }
    let stricter = tidy.replace("delete is", "\\(action) is");
    let stricter = stricter.replace(
        r#"action == "delete""#,
        r#"(action == "delete" || action == "replace")"#,
    );
    assert!(sha256(&stored(&[&stricter]).stdout).starts_with("5530c1a63699"));
}

#[test]
fn a_string_of_several_lines_is_dedented_with_its_rule() {
    for message in ["no", "no \\(addr)"] {
        let lines =
            |indent: &str| format!("\"\"\"\n{indent}{message}\n{indent} more\n{indent}\"\"\"");
        let policy = |text| {
            format!("p: pravo.#Policy & {{rule: changes: [...{{addr: string, error({text})}}]}}")
        };
        let text = format!(
            "changes: [...{{\n\taddr: string\n\terror({})\n}}]\n",
            lines("\t\t")
        );
        stores(&[&policy(lines("\t\t\t\t\t"))], &text);
        stores(&[&policy(lines("  ")).replace('\n', "\r\n")], &text);
    }
}

#[test]
fn a_string_is_stored_byte_for_byte() {
    stores(
        &[r#"n: 2, p: pravo.#Policy & {rule: "summary:   destroy: <=\(n)"}"#],
        "summary:   destroy: <=2",
    );
}

#[test]
fn comments_helpers_and_imports_stay_and_implied_types_go() {
    stores(
        &[r#"other: list.Max([1])
p: pravo.#Policy & {rule: {
	// Why.
	#Name: string & !="" & strings.MaxRunes(9) // short
	_most: number & <5

	summary: destroy: int & <=3
	changes: [...{after: {name: #Name, size?: _most, kind: string & !=""}}]
	// The end.
}}"#],
        r#"import "strings"

// Why.
#Name: !="" & strings.MaxRunes(9) // short
_most: <5

summary: {
	destroy: int & <=3
}
changes: [...{
	after: {
		name:  #Name
		size?: _most
		kind:  !=""
	}
}]
// The end.
"#,
    );
}

#[test]
fn values_and_definitions_are_copied_with_what_they_name() {
    stores(
        &[
            r#"limits: {most: 1 + 2, open: int}
            p: pravo.#Policy & {rule: {
                summary: destroy: <=limits.most
                changes: [...{action: pravo.#Action, after: size: #Size, name: or(names)}]
            }}"#,
            r#"#Size: #Small | "large"
            #Small: strings.HasPrefix(prefix)
            #Unused: 1
            prefix: "t3."
            names: ["a", "b"]"#,
        ],
        r#"import "strings"

let limits_most = 3
let names = ["a", "b"]
let prefix = "t3."

summary: {
	destroy: <=limits_most
}
changes: [...{
	action: #Action
	after: {
		size: #Size
	}
	name: or(names)
}]

#Action: "create" | "update" | "replace" | "delete" | "read" | "open" | "call" | "move" | "forget" | "no-op"

#Size: #Small | "large"

#Small: strings.HasPrefix(prefix)
"#,
    );
}

#[test]
fn a_rule_of_the_pack_gives_its_body_and_the_helpers_that_it_names() {
    let policy = r#"p: pravo.#Policy & {rule: policies.#KeepTypes & {#types: ["local_file"]}}"#;
    stored(&[policy])
        .succeeds()
        .says("\n#types: [string, ...string]\n")
        .says("if destroys && list.Contains(#types, type) {")
        .says("\n#types: [\"local_file\"]\n")
        .says("\n#Matching: {\n")
        .never_says("pravo.dev")
        .never_says("#Containers");
}

#[test]
fn a_template_s_rule_takes_the_values_of_its_instance() {
    let bound = |name: &str| format!("let {name} = 2\n\nsummary: {{\n\tdestroy: <={name}\n}}\n");
    stores(
        &["_T: {_n: *9 | int, pravo.#Policy, rule: summary: destroy: <=_n}\np: _T & {_n: 2}"],
        &bound("n"),
    );
    stores(
        &["for k, v in {p: 2, q: 3} {(k): pravo.#Policy & {rule: summary: destroy: <=v}}"],
        &bound("v"),
    );
    stores(
        &["let most = 2\np: pravo.#Policy & {rule: summary: destroy: <=most}"],
        &bound("most"),
    );
    stores(
        &["#T: pravo.#Policy & {#max: int, rule: summary: destroy: <=#max}\np: #T & {#max: 2}"],
        "summary: {\n\tdestroy: <=#max\n}\n\n#max: int\n\n#max: 2\n",
    );
}

#[test]
fn a_copied_name_captures_nothing() {
    stores(
        &[
            "destroy: 2\n#Few: summary: add: <=destroy\np: pravo.#Policy & {rule: #Few & {destroy: false}}",
        ],
        "let destroy_2 = 2\n\nsummary: {\n\tadd: <=destroy_2\n}\ndestroy: false\n",
    );
}

#[test]
fn a_policy_may_come_whole_from_another_package() {
    let scratch = Scratch::new();
    scratch.write(
        "cue.mod/module.cue",
        "module: \"acme.test/infra\"\nlanguage: version: \"v0.14.0\"\n",
    );
    let library = package(
        "_most: 2\n#Few: pravo.#Policy & {rule: summary: destroy: <=_most}\n#Rule: summary: add: <=1",
    );
    scratch.write("rules/rules.cue", library);
    let main = |policy: &str| {
        format!(
            "package main\nimport \"acme.test/infra/rules\"\n{}",
            with_imports(policy)
        )
    };
    let ran = scratch
        .write("main.cue", main("p: rules.#Few"))
        .run("eval -e p.rule --raw");
    assert_eq!(
        ran.succeeds().stdout,
        "let most = 2\n\nsummary: {\n\tdestroy: <=most\n}\n"
    );
    scratch.write("main.cue", main("p: pravo.#Policy & {rule: rules.#Rule}"));
    let ran = scratch.run("eval -e p.rule --raw").succeeds();
    assert_eq!(ran.stdout, "summary: {\n\tadd: <=1\n}\n");
}

#[test]
fn any_other_reference_out_of_the_rule_is_refused() {
    for (outside, message) in [
        (
            "x: int",
            "refers to x, which is outside it and is not concrete",
        ),
        (r#"x: "a" | "b""#, "not concrete"),
        ("x: [...string]", "not concrete"),
        (r#"x: {acl?: "private"}"#, "not concrete"),
        (r#"x: {size: 1, acl?: "private"}"#, "not concrete"),
        ("x: [string]: int", "not concrete"),
        (r#"x: "hunter2" @pravo(sensitive)"#, "which is sensitive"),
    ] {
        let policy = "p: pravo.#Policy & {rule: changes: [...{after: x}]}";
        stored(&[policy, outside])
            .exits(6)
            .says(message)
            .never_says("hunter2");
    }
    stored(&["p: pravo.#Policy & {rule: {changes: [...], _n: len(rule.changes) & <3}}"])
        .exits(6)
        .says("not concrete");
    stored(&["#A: {#A}\np: pravo.#Policy & {rule: #A}"]).exits(6);
}

/// In these places `pravo fmt` follows cue, and the stored text does not.
#[test]
fn the_text_keeps_its_own_alignment_and_indentation() {
    let rule = "p: pravo.#Policy & {rule: {
	_i: 0
	_a: [1, 2, 3] @x()
	_n: 1 @y()
	_b: c: d: e: f: g: note: \"\"\"
 deep
 \"\"\"
}}";
    let text = "_i: 0
_a: [1, 2, 3] @x()
_n:           1 @y()
_b: {
	c: {
		d: {
			e: {
				f: {
					g: {
						note: \"\"\"
							deep
							\"\"\"
					}
				}
			}
		}
	}
}
";
    stores(&[rule], text);
}
