//! The mends for a rule's unknown names, from each command that loads a rule.

use crate::support::Scratch;

const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\n";

fn as_root(rule: &str) -> String {
    let head = "package main\n\nimport \"pravo.dev/pravo\"\n";
    format!("{head}\np: pravo.#Policy & {{rule: {{\n{rule}\n}}}}\n")
}

#[test]
fn each_command_gives_the_mend() {
    let scratch = Scratch::new();
    scratch.write("../pod.yaml", POD);
    for (rule, mend) in [
        (
            r#"changes: [...{if type == "Pod" {error("no")}}]"#,
            "add `type: string` in the struct of the change",
        ),
        (
            r#"changes: [...{writes: bool, if writes {if after.x == 1 {error("no")}}}]"#,
            "add `after: _` in the struct of the change",
        ),
        (
            r#"changes: [...{let n = namespace, if n == "" {error("no")}}]"#,
            "add `namespace?: string` in the struct of the change",
        ),
        (
            r#"resources: [...{if values.x {error("no")}}]"#,
            "add `values: _` in the struct of the resource",
        ),
        (
            r#"for c in changes if c.destroys {error("no")}"#,
            "add `changes: [...]` at the top of the rule",
        ),
        (
            r#"summary: {if add > 1 {destroy: 0}}"#,
            "add `add: int` in the braces of summary",
        ),
        (
            "#Each: {if destroys {error(\"no\")}}\nchanges: [...#Each]",
            "declare its key in it: `destroys: bool`",
        ),
        (
            "summary: destroy <=2",
            "put a colon after it: `destroy: <=…`",
        ),
        (
            r#"changes: [...{after: size >2}]"#,
            "put a colon after it: `size: >…`",
        ),
        ("summary.destroy <= 2", "`summary: destroy: <=…`"),
        ("changes: [...{after.a.b != 1}]", "`after: a: b: !=…`"),
        ("changes: [...{after: ports [{a: 1}]}]", "`ports: […`"),
        (
            "changes: [...{after: acl: private}]",
            "if private is text, write \"private\"",
        ),
        (
            "changes: [...{action: string, if action == delete {}}]",
            "write \"delete\"",
        ),
        ("policies.#NoLatestTag", "`import \"pravo.dev/policies\"`"),
        ("changes: list.MaxItems(2)", "`import \"list\"`"),
        ("changes: [...{after.mode: 1}]", "`after: mode:`"),
    ] {
        scratch
            .write("main.cue", as_root(rule))
            .write("../r.cue", rule);
        for command in [
            "validate",
            "policy test ../r.cue",
            "check ../pod.yaml --policy ../r.cue",
            "check ../pod.yaml --policy main.cue",
        ] {
            scratch.run(command).exits(6).says(mend);
        }
    }
}

#[test]
fn a_name_outside_a_rule_is_no_key_of_the_document() {
    let scratch = Scratch::new();
    for field in [
        r#"x: {if type == "a" {}}"#,
        "x: rule: changes: [...{y: action}]",
        "#Pod: resources: [...{y: name}]",
        "q: pravo.#Policy & {description: reason, rule: summary: add: 0}",
    ] {
        scratch.write("main.cue", as_root("summary: add: 0") + field);
        let ran = scratch.run("validate").exits(6);
        ran.says("not found").never_says("declare");
    }
}

#[test]
fn a_definition_that_a_rule_names_is_a_part_of_it() {
    let scratch = Scratch::new();
    let definition = r#"#Keep: changes: [...{if destroys {error("no")}}]"#;
    let ran = scratch
        .write("main.cue", as_root("#Keep") + definition)
        .run("validate");
    ran.exits(6)
        .says("add `destroys: bool` in the struct of the change");
}
