use super::format;

#[track_caller]
fn refused(text: &str, message: &str, position: &str) {
    format(text)
        .exits(1)
        .says(&format!("{message}:\n    -:{position}\n"));
}

#[test]
fn a_syntax_error_names_the_cause_and_the_place() {
    refused("a: 1 b: 2", "missing ',' before 'b'", "1:6");
    refused("a: [1 2]", "missing ',' before '2'", "1:7");
    refused("a: 1 +", "expected a value, found end of file", "1:7");
    refused("a: 1\n| 2", "expected a value, found '|'", "2:1");
    refused("a: (1\n)", "expected ')', found newline", "1:6");
    refused(
        "a: x.",
        "expected a name or a string, found end of file",
        "1:6",
    );
    refused("for x y {}", "expected 'in' or ',', found 'y'", "1:7");
    refused(
        "if a b: 1",
        "expected '{' to open the comprehension's body, found 'b'",
        "1:6",
    );
    refused("a-b: 1", "expected a label before ':'", "1:1");
    refused("a = 1", "expected ':' after a label, found '='", "1:1");
    refused(
        "// c\ra: 1",
        "bare carriage return; save with LF or CRLF",
        "1:5",
    );
    refused("a: 0755", "invalid number 0755", "1:4");
    refused("a: \"x\\q\"", "unknown escape sequence", "1:6");
    refused("a: \"x\nb: 1", "string literal not terminated", "1:4");
    refused("a: “x”", "illegal character U+201C '“'", "1:4");
    refused("a:\u{a0}1", "illegal character U+00A0 '\\u{a0}'", "1:3");
    refused(
        "a: 1\nimport \"list\"",
        "import must come at the top of the file, before any field",
        "2:1",
    );
    refused(
        "@experiment(explicitopen)\na: 1",
        "the experiment \"explicitopen\" is not supported",
        "1:1",
    );
}

#[test]
fn an_unclosed_bracket_is_shown_where_it_opens() {
    format("a: {\n\tb: [1, 2\n}\n")
        .exits(1)
        .says("expected ']', found '}':\n    -:3:1\n    -:2:5\n");
    format("a: {\n\tb: 1\n")
        .exits(1)
        .says("expected '}', found end of file:\n    -:3:1\n    -:1:4\n");
}

#[test]
fn a_misplaced_string_is_not_quoted() {
    format("token: 1 \"hunter2\"")
        .exits(1)
        .never_says("hunter2");
}

#[test]
fn nesting_is_limited_in_every_form() {
    let forms = [
        ("(", ")"),
        ("[", "]"),
        ("{a: ", "}"),
        ("\"\\(", ")\""),
        ("a: ", ""),
        ("!", ""),
        ("", ".a"),
        ("", "[0]"),
        ("", "()"),
    ];
    for (before, after) in forms {
        let nested = |depth| format!("x: {}y{}\n", before.repeat(depth), after.repeat(depth));
        format(&nested(900)).succeeds();
        format(&nested(100_000))
            .exits(1)
            .says("nest more than 1000 levels deep");
    }
}

#[test]
fn a_long_chain_is_not_nesting() {
    for operator in ["|", "&", "+", "&&"] {
        let text = format!("x: y{}\n", format!(" {operator} y").repeat(50_000));
        assert!(format(&text).succeeds().stdout == text, "{operator}");
    }
}
