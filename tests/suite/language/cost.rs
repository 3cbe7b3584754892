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

/// Each choice on one value is tried against all its declarations, so this is a square.
#[test]
fn many_choices_on_one_value_do_not_multiply() {
    let choice = |at| format!("x: {{k{at}: 1, one{at}: true}} | {{k{at}: 2}}\nx: k{at}: 1\n");
    let [few, many] = [10, 100].map(|count| steps(&(0..count).map(choice).collect::<String>()));
    assert!(many <= few * 100, "{few} steps, then {many}");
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
