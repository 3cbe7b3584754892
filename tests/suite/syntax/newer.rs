//! What cue v0.17 added to the syntax, and the experiments, which are refused.

use serde_json::json;

use super::format;
use crate::support::{Ran, Scratch};

fn export(text: &str) -> Ran {
    Ran::with_input(&mut Scratch::new().command("cue export -"), text)
}

#[test]
fn a_line_break_separates_the_elements_of_a_list() {
    // The first list is plain data, which has a reader of its own.
    let text = "plain: [\n1\n-2 // c\n{a: 1}\n[3]\n\"x\"\n]\nmixed: [\nplain[0]\nif true {2}\n(3)\n...\n]\n";
    let expected = json!({"plain": [1, -2, {"a": 1}, [3], "x"], "mixed": [1, 2, 3]});
    assert_eq!(export(text).json(), expected);
    assert_eq!(export(&format(text).succeeds().stdout).json(), expected);
    assert_eq!(format("a: [\n1\n2\n]").stdout, "a: [\n\t1,\n\t2,\n]\n");
    export("a: [1\n,\n,2]").exits(1);
}

#[test]
fn an_index_may_end_in_a_comma_or_a_line_break() {
    for index in ["[1,]", "[1\n]", "[\n\t1,\n]"] {
        let text = format!("a: [5, 6]{index}\n");
        assert_eq!(export(&text).json(), json!({"a": 6}));
        assert_eq!(format(&text).stdout, "a: [5, 6][1]\n");
    }
    let commented = format("a: b[ // one\n1, // two\n]\n")
        .says("// one")
        .says("// two");
    assert_eq!(format(&commented.stdout).stdout, commented.stdout);
    export("a: [5, 6][0:1,]").exits(1);
    export("a: [5, 6][0,1]").exits(1);
}

#[test]
fn three_quotes_within_a_line_are_text() {
    let text = "a: \"\"\"\n\tsay \"\"\"hi\"\"\"\n\t\\(1)\"\"\"\n\t\"\"\"\nb: '''\n\tx'''\n\t'''\n";
    let expected = json!({"a": "say \"\"\"hi\"\"\"\n1\"\"\"", "b": "eCcnJw=="});
    assert_eq!(export(text).json(), expected);
    assert_eq!(format(text).stdout, text);
    export("a: \"\"\"\n\tx\"\"\"\n")
        .exits(1)
        .says("must be alone on its line");
}

#[test]
fn an_experiment_is_refused_by_name_with_or_without_its_attribute() {
    for (experiment, text) in [
        ("aliasv2", "a~X: 1\nb: X"),
        ("aliasv2", "[string]~(K,V): K"),
        ("aliasv2", "a: self.b"),
        ("explicitopen", "a: #B..."),
        ("try", "a: {try {b: c?}}"),
        ("try", "a: {try x = c? {b: x}}"),
        ("try", "a: [for x in y try {x?}]"),
        ("try", "a: c?\n"),
        ("try", "a: (c?.d)"),
        ("try", "if true {a: 1} else {a: 2}"),
        ("try", "a: [for x in [] {x} otherwise {1}]"),
    ] {
        let refusal = format!("the experiment \"{experiment}\" is not supported");
        export(text).exits(1).says(&refusal);
        export(&format!("@experiment(structcmp,{experiment})\n{text}"))
            .exits(1)
            .says(&format!("{refusal}:\n    -:1:1"));
    }
    assert_eq!(
        export("@experiment(structcmp)\nself: 1\ntry: self\nelse: try").json(),
        json!({"self": 1, "try": 1, "else": 1})
    );
}

#[test]
fn a_file_of_an_unknown_interpreter_is_formatted_but_not_evaluated() {
    let text = "@extern(wasm)\n\npackage p\n";
    assert_eq!(format(text).succeeds().stdout, text);
    export(text).exits(1).says("@extern");
}
