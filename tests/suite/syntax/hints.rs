//! The mend that an error offers, and the look-alikes that must not be offered it.

use crate::support::Scratch;

fn hint(scratch: &Scratch, text: &str) -> String {
    let ran = scratch.write("a.cue", text).run("cue export a.cue");
    let stderr = ran.exits(1).stderr;
    let hints = stderr.lines().filter(|line| line.starts_with("  help"));
    Vec::from_iter(hints).join("\n")
}

#[test]
fn a_habit_from_another_language_gets_its_mend() {
    let scratch = Scratch::new();
    for (text, mend) in [
        ("a: {type string}", "label: `type:`"),
        ("a: {type string, writes bool}", "label: `type:`"),
        ("a: {size? int}", "label: `size?:`"),
        ("after {\n\tx: 1\n}", "label: `after:`"),
        ("changes [...{x: 1}]", "label: `changes:`"),
        (
            "a: mode \"x\"",
            "colon after mode if it is a label, or a comma",
        ),
        ("a: #B {x: 1}", "`#B & {`"),
        ("a = 1", "`a: value`"),
        ("a: mode = \"x\"", "`mode: value`"),
        ("a: 1\nif a = 1 {}", "a comparison is written `==`"),
        ("if true and false {}", "write `&&` in place"),
        ("if true AND (false) {}", "write `&&` in place"),
        ("if (true or false) {}", "write `||` in place"),
        ("if true\n\tand false {}", "at the end of the line before"),
        ("for x in [] if x or x {}", "write `||` in place"),
        ("a: >1 and <5", "`&` between constraints"),
        ("a: \"x\" or \"y\"", "`|` between constraints"),
        ("if not true {}", "write `!` in place"),
        ("if true && not false {}", "write `!` in place"),
        ("if not (true) {}", "write `!` in place"),
        ("if 1 in [1] {}", "`list.Contains(values, x)`"),
        ("if 1 not in [1] {}", "`!list.Contains(values, x)`"),
        ("after.x: 1", "`after: x:`"),
        ("a: after.tags.owner?: 1", "`after: tags: owner:`"),
        ("ports[0].name: 1", "`a: [...{b: c}]`"),
        ("a: 0600", "\"0600\" for text such as a file mode, or 0o600"),
        ("a: 0800", "\"0800\" for text, or 800"),
        ("a: 30s", "\"30s\""),
        ("a: strings.HasPrefix(\"x\")", "`import \"strings\"`"),
        ("a: json.Marshal(1)", "`import \"encoding/json\"`"),
        ("a: list.Ascending", "`import \"list\"`"),
        ("a: struct.MinFields(1)", "`import \"struct\"`"),
    ] {
        let hint = hint(&scratch, text);
        assert!(hint.contains(mend), "{text}: {hint:?}");
    }
}

#[test]
fn code_that_means_something_else_does_not_get_it() {
    let scratch = Scratch::new();
    for (text, wrong) in [
        ("a: string b: int", "colon"),
        ("a: [b c]", "colon"),
        ("a: len(b c)", "colon"),
        ("resource \"x\" \"y\" {}", "colon"),
        ("iff a == 1 {}", "colon"),
        ("if true {}\nelse {}", "colon"),
        ("a: b.c d", "colon"),
        ("a: \"hunter2\" 1", "hunter2"),
        ("a: 1 and: 2", "&"),
        ("a: [1 or([2])]", "|"),
        ("a: b.not c", "!"),
        ("a: not b: 1", "!"),
        ("for x y in [] {}", "list.Contains"),
        ("let x = 1", "alias"),
        ("pravo.#Policy: {}", "pravo: #Policy"),
        ("a: list.items", "import"),
        ("a: time.zone", "import"),
        ("list: {}\na: list.Contains", "import"),
    ] {
        let hint = hint(&scratch, text);
        assert!(!hint.contains(wrong), "{text}: {hint:?}");
    }
}
