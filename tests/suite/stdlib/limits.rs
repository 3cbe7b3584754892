//! What is too large is refused at once, and the refusal is never mistaken for an answer.

use super::{compact, evaluate, export, refused};

const TOO_LARGE: &[(&str, &str, &str)] = &[
    ("strings", r#"strings.Repeat("ab", 1T)"#, "bytes"),
    (
        "strings",
        r#"strings.Replace(strings.Repeat("a", 10K), "", strings.Repeat("b", 1M), -1)"#,
        "bytes",
    ),
    (
        "strings",
        r#"strings.Split(strings.Repeat(",", 2M), ",")"#,
        "elements",
    ),
    (
        "list",
        "list.Range(bits.Lsh(1, 30000), bits.Lsh(1, 30000)+1M, 1)",
        "bytes",
    ),
    (
        "list",
        r#"list.SortStrings(list.Repeat([strings.Repeat("x", 10M)], 1K))"#,
        "bytes",
    ),
    (
        "regexp",
        r#"regexp.FindSubmatch(strings.Repeat("(", 99)+"x*"+strings.Repeat(")", 99), strings.Repeat("x", 700K))"#,
        "bytes",
    ),
    (
        "encoding/json",
        r#"json.Unmarshal("["+strings.Repeat("[],", 6M)+"0]")"#,
        "limit of 16 MiB",
    ),
    (
        "encoding/yaml",
        r#"yaml.Unmarshal("["+strings.Repeat(":,", 4M)+"0]")"#,
        "limit of 4 MiB",
    ),
    (
        "encoding/csv",
        r#"csv.Decode(strings.Repeat(",", 60M))"#,
        "limit of 16 MiB",
    ),
    ("", r#"("a" =~ strings.Repeat("a", 20M))"#, "too large"),
    ("", r#"("a" =~ strings.Repeat("\\pL", 300K))"#, "too large"),
    (
        "regexp",
        r#"regexp.ReplaceAll("a", "a", strings.Repeat("$1", 30M))"#,
        "limit of 1 MiB",
    ),
    (
        "path",
        r#"path.Match(strings.Repeat("?", 30M), "a", "unix")"#,
        "limit of 1 MiB",
    ),
    (
        "time",
        r#"time.Parse(strings.Repeat("x", 60M), "a")"#,
        "limit of 1 MiB",
    ),
    (
        "strconv",
        r#"strconv.Unquote("["+strings.Repeat("a,", 30M)+"]")"#,
        "limit of 4 MiB",
    ),
    ("list", "list.Range(0, 1G, 1)", "elements"),
    ("list", "list.Range(0, 1, 1e-30)", "elements"),
    ("math", "math.Pow(2, 1G)", "exponent out of range"),
    ("math", "math.Exp(1e30)", "exponent out of range"),
    ("math", "math.Floor(1e20000)", "digits"),
    ("math", "math.Jn(1G, 1)", "order"),
    ("math/bits", "bits.Lsh(1, 1T)", "digits"),
    ("math/bits", "bits.Set(0, 1T, 1)", "digits"),
    (
        "strconv",
        "strconv.FormatFloat(1, 102, 1G, 64)",
        "precision",
    ),
    ("", "(1e99999 * 1e99999)", "exponent out of range"),
];

#[test]
fn a_limit_is_not_a_failure_that_cue_code_can_catch() {
    for (package, call, cause) in TOO_LARGE {
        refused(evaluate(package, &format!("failed: {call} == _|_"))).says(cause);
        refused(evaluate(package, &format!("chosen: *{call} | null"))).says(cause);
    }
}

#[test]
fn text_that_is_far_larger_than_its_data_is_not_written() {
    let deep = format!(r#"{{{}strings.Repeat("a\n", 1500K)}}"#, "a: ".repeat(900));
    refused(evaluate("encoding/yaml", &format!("yaml.Marshal({deep})"))).says("bytes");
    let row = format!("let Row = [{}]", "0e-2000,".repeat(1100));
    let zeros = format!("{row}\njson.Marshal([for x in Row {{Row}}])");
    refused(evaluate("encoding/json", &zeros)).says("bytes");
}

#[test]
fn literals_are_bounded() {
    refused(evaluate("", "1e100001")).says("exponent out of range");
    refused(evaluate("", &"9".repeat(10_001))).says("more than 10000 digits");
    refused(export("a.json", "[1e99999999999999999999]")).says("exponent out of range");
    let longest = "9".repeat(10_000);
    assert_eq!(compact(evaluate("", &longest)), longest);
}

#[test]
fn nesting_is_bounded() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for name in ["a.json", "a.yaml"] {
        assert_eq!(compact(export(name, nested(127))), nested(127));
    }
    refused(export("a.yaml", nested(100_000))).says("levels deep");
    refused(export("a.yaml", "- ".repeat(100_000))).says("levels deep");
    let call = format!("json.Unmarshal({:?})", nested(128));
    refused(evaluate("encoding/json", &call)).says("more than 127 levels deep");
}

#[test]
fn aliases_cannot_multiply_a_document() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let text: String = (1..10).map(level).collect();
    refused(export("a.yaml", format!("a0: &a0 x\n{text}"))).says("aliases add more than");
}

#[test]
fn aliases_cannot_deepen_a_document() {
    let text: String = (1..200)
        .map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1))
        .collect();
    refused(export("a.yaml", format!("a0: &a0 x\n{text}"))).says("levels deep");
}

#[test]
fn a_search_that_could_take_minutes_is_refused_before_it_starts() {
    let (text, pattern) = (r#"strings.Repeat("ab", 10M)"#, r#""(?:[ab]{1,900}a){3}c""#);
    for (package, search) in [
        ("", format!("{text} =~ {pattern}")),
        ("", format!("{text} & =~{pattern}")),
        ("regexp", format!("regexp.Match({pattern}, {text})")),
    ] {
        refused(evaluate(package, &search)).says("more than 60000000 steps");
    }
    let plain = r#"strings.Repeat("ab", 1M) =~ "(?i)^(ab|cd){1,3}[a-z]+$""#;
    assert_eq!(compact(evaluate("", plain)), "true");
}
