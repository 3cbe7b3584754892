//! Each deliberate difference from cue that `docs/cue-library.md` lists.

use super::{compact, evaluate, export, refused};

#[test]
fn ints_are_never_rounded() {
    let sum = evaluate("", "123456789012345678901234567890123456789012 + 1");
    assert_eq!(compact(sum), "123456789012345678901234567890123456789013");
    assert_eq!(
        compact(evaluate("math", "math.Floor(1e40)")),
        format!("1{}", "0".repeat(40))
    );
    assert_eq!(
        compact(evaluate("math", "math.MultipleOf(1e50, 3)")),
        "false"
    );
}

#[test]
fn a_multiplier_truncates() {
    assert_eq!(compact(evaluate("", "1.3Ki")), "1331");
}

#[test]
fn zero_has_no_sign() {
    assert_eq!(compact(evaluate("", "[0 * -1, -1.0 * 0]")), "[0,0.0]");
}

#[test]
fn there_is_no_infinity() {
    refused(evaluate("math", "math.Sqrt(-1)")).says("not a finite number");
    refused(evaluate("math", "math.Log(0)")).says("only a positive number");
    refused(export("a.yaml", "a: .inf")).says("no infinity");
}

#[test]
fn malformed_arguments_do_not_pass() {
    refused(evaluate("net", "1 & net.IPCIDR")).says("IPCIDR");
    refused(evaluate("strconv", r#"strconv.ParseNumber("1x")"#)).says("invalid syntax");
    refused(evaluate("path", r#"path.Match("b*[", "a")"#)).says("syntax error in pattern");
    refused(evaluate("uuid", r#"uuid.ToInt("x")"#)).says("invalid UUID");
}

#[test]
fn a_repeated_key_is_not_merged() {
    let call = r#"yaml.Unmarshal("a: {b: 1}\na: {c: 2}")"#;
    refused(evaluate("encoding/yaml", call))
        .says("is given twice")
        .says("line 2");
}

#[test]
fn a_key_that_looks_like_a_merge_is_quoted() {
    let call = r#"yaml.Unmarshal(yaml.Marshal({"<<": {a: 1}}))"#;
    assert_eq!(
        compact(evaluate("encoding/yaml", call)),
        r#"{"<<": {"a": 1}}"#
    );
}

#[test]
fn other_packages_are_refused_by_name() {
    for package in [
        "encoding/openapi",
        "tool",
        "tool/exec",
        "tool/file",
        "tool/http",
    ] {
        refused(evaluate(package, "1")).says(&format!("{package:?} is not in"));
    }
}

#[test]
fn nested_numbers_compare_by_value() {
    let calls = "[[1] == [1.0], list.Contains([22], 22.0), list.UniqueItems([1, 1.0])]";
    assert_eq!(compact(evaluate("list", calls)), "[true,true,false]");
}

#[test]
fn a_search_waits_for_elements_that_are_not_concrete() {
    refused(evaluate("list", "list.Contains([int], 1)")).says("non-concrete value int");
    assert_eq!(
        compact(evaluate("list", "list.Contains([int, 1], 1)")),
        "true"
    );
}

#[test]
fn a_closed_schema_is_closed_to_list_match_n() {
    refused(evaluate(
        "list",
        "[{a: 1}] & list.MatchN(1, close({b?: int}))",
    ))
    .says("field not allowed");
}
