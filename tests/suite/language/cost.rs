//! Work must grow with the input and no faster. It is counted, never timed.

use crate::support::{Ran, Scratch};

/// The steps that `-v` reports.
fn steps(program: &str) -> usize {
    let ran = Ran::with_input(&mut Scratch::new().command("cue export -v -"), program).succeeds();
    let count = ran
        .stderr
        .strip_prefix("Evaluated in ")
        .and_then(|rest| rest.split(' ').next());
    count
        .and_then(|count| count.parse().ok())
        .unwrap_or_else(|| panic!("{ran}"))
}

/// Ten times the size may cost a little over ten times the steps; a square would cost a hundred.
#[track_caller]
fn is_linear(size: usize, program: impl Fn(usize) -> String) {
    let (small, large) = (steps(&program(size)), steps(&program(size * 10)));
    assert!(
        small >= size && large <= small * 13,
        "{small} steps, then {large}, for\n{}",
        program(2)
    );
}

/// Ten times the size may cost a hundred times the steps; a cube would cost a thousand.
#[track_caller]
fn is_at_most_quadratic(size: usize, program: impl Fn(usize) -> String) {
    let (small, large) = (steps(&program(size)), steps(&program(size * 10)));
    assert!(
        small >= size && large <= small * 110,
        "{small} steps, then {large}, for\n{}",
        program(2)
    );
}

/// `first`, then `line` for each number from 1, then `last`. `$N` is the number, and `$P` the one
/// before it.
fn numbered(first: &str, line: &str, last: &str) -> impl Fn(usize) -> String {
    move |count| {
        let fill = |text: &str, at: usize| {
            let text = text.replace("$N", &at.to_string());
            text.replace("$P", &(at - 1).to_string()) + "\n"
        };
        let lines: String = (1..=count).map(|at| fill(line, at)).collect();
        format!("{first}\n{lines}{}", fill(last, count))
    }
}

fn nested(schema: &str, open: &str, leaf: &str, close: &str) -> impl Fn(usize) -> String {
    move |depth| {
        format!(
            "#T: {schema}\nx: #T & {}{leaf}{}\n",
            open.repeat(depth),
            close.repeat(depth)
        )
    }
}

#[test]
fn a_recursive_schema_with_a_choice_of_kinds_at_each_level() {
    is_linear(10, nested("null | {next: #T}", "{next: ", "null", "}"));
    is_linear(
        10,
        nested(
            "int | string | [...#T] | {[string]: #T}",
            "{a: [",
            "1",
            "]}",
        ),
    );
}

#[test]
fn a_recursive_schema_with_a_choice_of_structs_at_each_level() {
    let tagged = r#"{kind: "leaf"} | {kind: "not", of: #T} | {kind: "neg", of: #T}"#;
    is_linear(
        10,
        nested(tagged, r#"{kind: "neg", of: "#, r#"{kind: "leaf"}"#, "}"),
    );
    let closed = "{of?: #T, a: int} | {of?: #T, b: int}";
    is_linear(10, nested(closed, "{of: ", "{a: 1}", ", b: 1}"));
}

#[test]
fn a_recursive_schema_whose_choice_is_decided_below_the_surface() {
    let schema = "{of?: #T, meta: n: <0} | {of?: #T, meta: n: >0}";
    is_linear(10, nested(schema, "{of: ", "{meta: n: 1}", ", meta: n: 1}"));
}

#[test]
fn a_chain_of_references() {
    is_linear(300, |length| {
        let links: String = (0..length)
            .map(|at| format!("a{at}: a{} + 1\n", at + 1))
            .collect();
        format!("{links}a{length}: 0\n")
    });
}

#[test]
fn a_chain_of_definitions() {
    is_linear(300, |length| {
        let links: String = (0..length)
            .map(|at| format!("#A{at}: #A{}\n", at + 1))
            .collect();
        format!("{links}#A{length}: n: int\nx: #A0 & {{n: 1}}\n")
    });
}

#[test]
fn a_chain_that_adds_a_bound_at_each_link() {
    let (link, last) = ("_a$N: _a$P & >=$N", "x: _a$N & 9999");
    is_linear(100, numbered("_a0: int", link, last));
    for first in [
        "a0: *9999 | int",
        "a0: *9999 | string",
        "a0: *9999 | 9998 | 50",
    ] {
        is_linear(100, numbered(first, "a$N: a$P & >=$N", "x: a$N & !=1"));
    }
}

#[test]
fn a_chain_of_lets_that_adds_a_field_at_each_link() {
    let link = "let a$N = a$P & {f$N: 1}";
    is_linear(50, numbered("let a0 = {}", link, "x: a$N"));
}

/// Each link is a value of its own, with the declarations of all the links before it.
#[test]
fn a_chain_whose_links_grow() {
    for (first, link, last) in [
        ("_a0: int", "_a$N: _a$P & !=$N", "x: _a$N & 0"),
        ("a0: n: 9999", "a$N: a$P & {n: >=$N}", ""),
        ("_a0: {}", "_a$N: _a$P & {f$N: 1}", "x: _a$N"),
    ] {
        is_at_most_quadratic(30, numbered(first, link, last));
    }
}

#[test]
fn a_loop_that_asks_for_the_length_of_its_list() {
    is_linear(300, |length| {
        let list = format!("import \"list\"\n_l: list.Range(0, {length}, 1)");
        format!("{list}\nx: [for i in _l if i < len(_l) - 1 {{_l[i + 1]}}]\n")
    });
}

#[test]
fn instances_of_one_schema() {
    is_linear(100, |count| {
        let schema = r#"
            #Probe: {kind: "http", path: *"/" | string} | {kind: "tcp", port: int & >0}
            app: [Name=string]: {name: Name, tier: *"web" | "db", probe: #Probe}
            urls: {for name, one in app {(name): "\(one.tier).\(name)"}}
        "#;
        let instance = |at| format!("app: a{at}: probe: kind: \"http\"\n");
        schema.to_owned() + &(0..count).map(instance).collect::<String>()
    });
}

#[test]
fn alternatives_that_differ_only_in_which_field_has_which_value() {
    let choice = |at| format!("_x: {{k{at}: 1}} | {{k{at}: 2}}\n");
    let [few, many] = [5, 10].map(|count| steps(&(0..count).map(choice).collect::<String>()));
    // 32 times the alternatives, each twice as wide.
    assert!(many <= few * 80, "{few} steps, then {many}");
}

#[test]
fn many_choices_on_one_value_that_its_literals_decide() {
    let own_tags = "x: {k$N: 1, one$N: true} | {k$N: 2}, x: k$N: 1";
    let one_tag = r#"x: {kind: "a", a$N: 1} | {kind: "b", b$N: 1}"#;
    let bounds = "x: {k$N: int & >0, one$N: true} | {k$N: <0 | string}, x: k$N: 1";
    let undecided = "x: *{p: 1} | {q: 1}";
    for (first, line, last) in [
        ("", own_tags, ""),
        (r#"x: kind: "a""#, one_tag, ""),
        ("", bounds, ""),
        (undecided, own_tags, ""),
        ("", own_tags, undecided),
        ("", r#"x: "a" | "b$N""#, ""),
    ] {
        is_linear(50, numbered(first, line, last));
    }
}

#[test]
fn a_default_counts_however_many_other_choices_the_value_has() {
    let default = "x: *{p: 1} | {p: 2}";
    for other in [
        "x: {k$N: 1} | {k$N: 2}",
        "x: *{k$N: 1} | {k$N: 2}",
        "x: {k$N: 1} | *{k$N: 2}",
    ] {
        let line = format!("{other}, x: k$N: 1");
        for (first, last) in [(default, ""), ("", default)] {
            let program = numbered(first, &line, last)(100);
            let ran = Ran::with_input(&mut Scratch::new().command("cue export -e x.p -"), &program);
            assert_eq!(ran.succeeds().stdout, "1\n");
        }
    }
}

/// Each arm is tried against all the declarations of the value.
#[test]
fn many_choices_on_one_value_that_must_be_tried_do_not_multiply() {
    let line = "x: {k$N: n: 1, one$N: true} | {k$N: n: 2}, x: k$N: n: 1";
    is_at_most_quadratic(10, numbered("", line, ""));
}

#[test]
fn a_conflict_at_the_bottom_of_a_schema_with_two_choices_at_each_level() {
    is_linear(10, |depth| {
        let schema = "({a: 1, of?: #T} | {a: 2}) & ({b: 1, of?: #T} | {b: 2}) & {...}";
        let (open, close) = ("{a: 1, b: 1, of: ".repeat(depth), "}".repeat(depth));
        format!("#T: {schema}\nx: *(#T & {open}{{a: 3}}{close}) | null\n")
    });
}

#[test]
fn slow_operations_count_for_more_than_quick_ones() {
    let of = |value: &str| steps(&format!("import \"math\"\n_m: math.Pi\nx: {value}\n"));
    let long = "7".repeat(4000);
    for (slow, quick) in [
        ("math.Pow(2, 0.5)", "math.Pow(2, 5)"),
        ("math.Jn(50000, 1)", "math.Jn(5, 1)"),
        (&format!("{long} * {long}"), "7 * 7"),
        (r#""a" =~ "\\pL{9}""#, r#""a" =~ "[a-z]""#),
    ] {
        assert!(of(slow) > of(quick) + 500, "{quick}");
    }
}
