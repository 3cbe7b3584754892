use std::fs;
use std::sync::Arc;

use miette::Diagnostic as _;

use super::{cue, errors, json};
use crate::{Class, Cue, Kind, LoadOptions, format_source};

const SERVER: &str = r#"
import "strings"
#Server: {
	host!: strings.MinRunes(1)
	port:  *80 | int
	url:   "\(host):\(port)"
	tls?: {cert: string}
}"#;

fn server() -> Cue {
    Cue::compile("schema.cue", SERVER)
        .unwrap()
        .lookup("#Server")
        .unwrap()
}

#[test]
fn values_of_different_texts_unify_in_either_order_and_stay_closed() {
    let forms: [fn(&str) -> Cue; 4] = [
        cue,
        |text| Cue::from_json("a.json", text).unwrap(),
        |text| Cue::from_yaml("a.yaml", text).unwrap(),
        |text| Cue::encode(&serde_json::from_str::<serde_json::Value>(text).unwrap()).unwrap(),
    ];
    for form in forms {
        let both = |text| [server().unify(&form(text)), form(text).unify(&server())];
        for value in both(r#"{"host": "a", "port": 1}"#) {
            assert_eq!(json(&value.lookup("url").unwrap()), r#""a:1""#);
            assert_eq!(
                errors(value.unify(&cue("more: 1")).validate()),
                "more: field not allowed"
            );
        }
        for value in both(r#"{"host": "a", "tls": {"cert": "c", "key": "k"}}"#) {
            assert_eq!(errors(value.validate()), "tls.key: field not allowed");
        }
        for value in both("{}") {
            value.validate().unwrap();
            assert!(errors(value.validate_concrete()).contains("host: field is required"));
        }
    }
}

#[test]
fn unification_means_what_the_operator_does() {
    let file = cue("#A: {s: {a?: int}}, x: #A, open: {a?: int}, #B: {c?: int}");
    let with = |path| file.lookup(path).unwrap().unify(&cue("b: 1"));
    assert_eq!(errors(with("#A.s").validate()), "b: field not allowed");
    assert_eq!(errors(with("x").validate()), "b: field not allowed");
    assert_eq!(json(&with("open")), r#"{"b":1}"#);
    let both = file
        .lookup("#A")
        .unwrap()
        .unify(&file.lookup("#B").unwrap());
    assert_eq!(errors(both.validate()), "s: field not allowed");

    let template = cue(r#"_env: *"dev" | string, name: "f-\(_env)""#);
    assert_eq!(
        json(&template.unify(&cue(r#"_env: "prod""#))),
        r#"{"name":"f-prod"}"#
    );
    let other = cue("package other\n_env: \"prod\"");
    assert_eq!(json(&template.unify(&other)), r#"{"name":"f-dev"}"#);
    assert_eq!(
        json(&cue(">1").unify(&Cue::from_json("-", "2").unwrap())),
        "2"
    );
    assert_eq!(
        json(&cue("[...int]").unify(&Cue::encode(&[1]).unwrap())),
        "[1]"
    );
}

#[test]
fn paths_are_read_as_cue_and_as_errors_write_them() {
    let value = cue(r#"a: b: [{"c-d": 1, "q\"]": 2}], "_h": 3, _h: 4, "0": 5, for: 6, o?: 7"#);
    for (path, expected) in [
        (r#"a.b[0]."c-d""#, "1"),
        (r#"a.b.0["c-d"]"#, "1"),
        (r#"a.b[0]["q\"]"]"#, "2"),
        (r#""_h""#, "3"),
        (r#""0""#, "5"),
        ("for", "6"),
    ] {
        let found = value.lookup(path).unwrap();
        assert_eq!(json(&found), expected);
        assert_eq!(
            json(&value.lookup(&found.path().to_string()).unwrap()),
            expected
        );
    }
    assert_eq!(json(&value.field("_h").unwrap()), "3");
    for path in [
        "_h",
        "a.",
        ".a",
        "a..b",
        "a[",
        "a[b]",
        "a[-1]",
        "a b",
        "c-d",
        "\"",
        "\"\\(a)\"",
        "a[99999999999999999999]",
    ] {
        assert!(
            errors(value.contains(path)).contains("invalid path"),
            "{path}"
        );
    }
    for path in ["o", "z.y", "0", "a.b[1]", "a.b[4294967296]", "for.x"] {
        assert!(
            !value.contains(path).unwrap() && value.lookup(path).is_err(),
            "{path}"
        );
    }
    assert_eq!(
        errors(value.lookup("a.b[1]")),
        "a.b: index out of range [1] with length 1"
    );
}

#[test]
fn what_is_unsettled_or_failed_has_no_members() {
    let value = cue(
        "open: {x: int} & ({x: 1} | {x: 2}), bad: 1 & {x: 1}, n: int, wait: {x: *2 | int, if n > 0 {x: 1}}, fine: *{x: 1} | {x: 2}",
    );
    for name in ["open", "bad", "wait"] {
        let member = value.field(name).unwrap();
        assert!(
            member.contains("x").is_err() && member.fields().is_err(),
            "{name}"
        );
    }
    // As in cue, a pending comprehension leaves definitions in reach, and an open choice does not.
    let pending = cue("#A: 1, n: int, if n > 0 {a: 1}");
    assert_eq!(json(&pending.lookup("#A").unwrap()), "1");
    let choice = cue("#A: 1, {a: 1} | {b: 1}");
    assert!(choice.contains("#A").is_err() && choice.definitions().is_err());
    assert_eq!(json(&value.lookup("fine.x").unwrap()), "1");
    assert_eq!(
        errors(value.field("n").unwrap().elements()),
        "n: expected list, found int"
    );
}

#[test]
fn members_are_listed() {
    let value = cue(r#"z: [1, "a", ...], #D: int | string, o?: 1, r!: 1, _h: 1, "a-b": 2.0"#);
    let names =
        |members: Vec<(String, Cue)>| Vec::from_iter(members.into_iter().map(|(name, _)| name));
    assert_eq!(names(value.fields().unwrap()), ["z", "a-b"]);
    assert_eq!(names(value.definitions().unwrap()), ["#D"]);
    let elements = value.lookup("z").unwrap().elements().unwrap();
    let kinds = Vec::from_iter(elements.iter().map(|each| each.kind().unwrap()));
    assert_eq!(kinds, [Kind::INT, Kind::STRING]);
    assert_eq!(
        value.lookup("#D").unwrap().kind().unwrap(),
        Kind::INT | Kind::STRING
    );
}

#[test]
fn text_goes_in_and_out() {
    let value = Cue::from_json("-", "\u{feff}{\"b\": [1.10, 1e400], \"_a\": {}}").unwrap();
    assert_eq!(json(&value), r#"{"b":[1.10,1E+400],"_a":{}}"#);
    assert_eq!(
        json(&Cue::from_yaml("-", &value.to_yaml().unwrap()).unwrap()),
        json(&value)
    );
    assert_eq!(json(&Cue::from_json("-", "{}").unwrap()), "{}");
    assert!(
        cue("1")
            .unify(&Cue::from_json("-", "{}").unwrap())
            .validate()
            .is_err()
    );
    assert_eq!(
        errors(Cue::from_yaml("y", "1\n---\n2")),
        ": y holds 2 documents, not one"
    );
    assert_eq!(Cue::from_yaml_stream("y", "1\n---\n2").unwrap().len(), 2);
    assert_eq!(
        cue("a: int & >1, b: 1 + 1").to_cue().unwrap(),
        "a: int & >1\nb: 2\n"
    );
    assert_eq!(
        format_source("-", "a:1 // c\nbb:  2").unwrap(),
        "a:  1 // c\nbb: 2\n"
    );
    assert!(errors(Cue::compile("-", "import \"a.b/c\"\nx: c")).contains("cannot find package"));
}

#[test]
fn a_loaded_package_outlives_its_files() {
    let module = tempfile::tempdir().unwrap();
    for (name, text) in [
        (
            "cue.mod/module.cue",
            "module: \"a.test\"\nlanguage: version: \"v0.16.0\"",
        ),
        ("lib/lib.cue", "package lib\n#N: {n: int}"),
        (
            "a.cue",
            "package a\nimport \"a.test/lib\"\nx: lib.#N\nenv: *\"dev\" | string @tag(env)",
        ),
        ("b.cue", "package b\ny: 1"),
    ] {
        let path = module.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    assert!(Cue::load(module.path()).is_err());
    assert_eq!(
        json(&Cue::load(module.path().join("b.cue")).unwrap()),
        r#"{"y":1}"#
    );
    let options = LoadOptions::new().package("a").tag("env=prod");
    let loaded = options.load(module.path()).unwrap();
    drop(module);
    let value = cue("x: n: 1").unify(&loaded);
    assert_eq!(json(&value), r#"{"x":{"n":1},"env":"prod"}"#);
    assert_eq!(
        errors(cue("x: m: 1").unify(&loaded).validate()),
        "x.m: field not allowed"
    );
}

#[test]
fn a_schema_keeps_nothing_of_what_is_checked_against_it() {
    let schema = server();
    let vertices = schema.session.vertices();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                for port in 0..50 {
                    let value = schema.unify(&cue(&format!("host: \"h\", port: {port}")));
                    let url: String = value.lookup("url").unwrap().decode().unwrap();
                    assert_eq!(url, format!("h:{port}"));
                }
            });
        }
    });
    assert_eq!(schema.session.vertices(), vertices);
    assert_eq!(Arc::strong_count(&schema.session.recipe), 1);
}

#[test]
fn asking_again_and_again_takes_bounded_memory() {
    let value = cue("a: matchN(1, [{x: [...int]}]) & {x: [1, 2, 3, 4, 5, 6, 7, 8]}");
    let sizes = Vec::from_iter((0..4000).map(|_| {
        value.validate().unwrap();
        value.session.vertices()
    }));
    assert!(
        sizes[1] > sizes[0],
        "this value must cost something each time"
    );
    assert!(!sizes.is_sorted(), "the evaluator was never replaced");
}

#[test]
fn a_limit_spoils_only_the_question_that_met_it() {
    let value = cue(r#"big: "x" * 10000000000, small: 1"#);
    let small = value.lookup("small").unwrap();
    assert_eq!(
        value.validate().unwrap_err().diagnostics()[0].class,
        Class::Limit
    );
    assert_eq!(json(&small), "1");
}

#[test]
fn long_chains_of_unification_end_well() {
    let doubled = (0..100).fold(cue("a: 1"), |value, _| value.unify(&value));
    assert_eq!(json(&doubled), r#"{"a":1}"#);
    let wide = (0..300).fold(cue("{}"), |value, n| value.unify(&cue(&format!("f{n}: 1"))));
    assert_eq!(wide.fields().unwrap().len(), 300);
    let nested = (0..250).fold("1".to_owned(), |text, _| format!("a: {text}"));
    let deep = (0..250).try_fold(cue(&nested), |value, _| value.unify(&cue("_")).lookup("a"));
    assert!(errors(deep).contains("alternate more than"));
}

#[test]
fn an_error_shows_the_lines_of_both_files() {
    let data = Cue::from_yaml("data.yaml", "host: a\ntls:\n  cert: 12").unwrap();
    let error = server().unify(&data).validate().unwrap_err();
    let shown = error.labels().unwrap().map(|label| {
        let lines = error
            .source_code()
            .unwrap()
            .read_span(label.inner(), 1, 1)
            .unwrap();
        let marked = &lines.data()[label.offset() - lines.span().offset()..][..label.len()];
        format!(
            "{}:{} {}",
            lines.name().unwrap(),
            lines.line() + 1,
            marked.escape_ascii()
        )
    });
    assert_eq!(
        Vec::from_iter(shown),
        ["data.yaml:3 12", "schema.cue:7 string"]
    );
    let boxed: Box<dyn std::error::Error + Send + Sync> = error.into();
    assert!(
        boxed
            .to_string()
            .starts_with("tls.cert: conflicting values")
    );
}
