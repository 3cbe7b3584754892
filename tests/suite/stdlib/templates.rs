//! Templates that are wrong, or that would run without bound.

use super::{compact, evaluate, refused};
use crate::support::Ran;

fn execute(template: &str) -> Ran {
    let call = format!("template.Execute({template:?}, {{n: null, l: [1]}})");
    evaluate("text/template", &call)
}

#[test]
fn a_fault_is_an_error_and_never_a_shorter_text() {
    for (template, cause) in [
        ("a{{end}}b", "too few or too many"),
        ("a{{else}}b", "stray"),
        ("{{if .l}}a", "too few or too many"),
        ("{{define `d`}}a", "too few or too many"),
        (
            "a\n{{if false}}{{upper 1}}{{end}}",
            "line 2 of the template: there is no function upper",
        ),
        (
            "{{with .l}}{{$x := 1}}{{end}}{{if false}}{{$x}}{{end}}",
            "$x is not declared",
        ),
        (
            "\n\n{{.n.x}}",
            "line 3 of the template: null has no field x",
        ),
        ("{{index .l 1}}", "index 1 is out of range"),
        ("{{eq 1 1.0}}", "cannot compare an int with a float"),
        (r#"{{"\xc3\xa9"}}"#, "write the character"),
    ] {
        refused(execute(template)).says(cause);
    }
    assert_eq!(compact(execute(r#"{{"é\\xc3"}}{"#)), r#""é\\xc3{""#);
}

fn chain(links: usize) -> String {
    [
        "{{if 0}}",
        &"{{else if 0}}".repeat(links),
        "{{else}}last{{end}}",
    ]
    .concat()
}

#[test]
fn a_long_chain_of_conditions_fits_on_the_stack() {
    assert_eq!(compact(execute(&chain(9_990))), r#""last""#);
}

#[test]
fn a_template_cannot_run_without_bound() {
    let wide = "{{$x := printf `%1000000d` 1}}";
    for (template, cause) in [
        ("{{range 9000000000000}}{{end}}".to_owned(), "steps"),
        (
            "{{define `a`}}{{template `a`}}{{end}}{{template `a`}}".to_owned(),
            "levels deep",
        ),
        (
            format!("{wide}{{{{range 99}}}}{{{{$x = print $x $x}}}}{{{{end}}}}"),
            "bytes",
        ),
        (
            format!("{wide}{{{{range 99}}}}{{{{$x}}}}{{{{end}}}}"),
            "bytes",
        ),
        ("{{if 1}}".repeat(50_000), "nesting"),
        (format!("{{{{{}1}}}}", "(".repeat(50_000)), "nesting"),
        (chain(50_000), "10000 times"),
    ] {
        let caught = format!("template.Execute({template:?}, 1) == _|_");
        refused(evaluate("text/template", &caught)).says(cause);
    }
}
