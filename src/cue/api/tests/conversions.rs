use std::collections::BTreeMap;
use std::ffi::CString;

use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use super::{cue, errors, json};
use crate::Cue;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Shape {
    Unit,
    Newtype(u8),
    Tuple(u8, char),
    Struct { side: Option<i8> },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Loose {
    Int(i64),
    Float(f64),
    Text(String),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Everything {
    ints: (i64, u64, i128, u128),
    floats: (f32, f64),
    bytes: CString,
    shapes: Vec<Shape>,
    by_number: BTreeMap<i32, Option<String>>,
    #[serde(flatten)]
    rest: BTreeMap<String, Loose>,
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_encoded_is_decoded(ints: (i64, u64, i128, u128), floats: (f32, f64), bytes: CString, by_number: BTreeMap<i32, Option<String>>, letter: char) {
        prop_assume!(floats.0.is_finite() && floats.1.is_finite());
        let shapes = vec![Shape::Unit, Shape::Newtype(1), Shape::Tuple(2, letter), Shape::Struct { side: None }];
        let rest = [("#a", Loose::Int(ints.0)), ("_b", Loose::Float(floats.1)), ("", Loose::Text(letter.into()))];
        let rest = rest.map(|(name, value)| (name.to_owned(), value)).into();
        let value = Everything { ints, floats, bytes, shapes, by_number, rest };
        prop_assert_eq!(Cue::encode(&value).unwrap().decode::<Everything>().unwrap(), value);
    }
}

#[test]
fn rust_values_have_the_types_that_a_schema_expects() {
    let bytes = CString::new("a").unwrap();
    let value = (
        2.0_f64,
        0.1_f32,
        u128::MAX,
        bytes,
        None::<u8>,
        Shape::Unit,
        Shape::Tuple(1, 'c'),
    );
    let schema = r#"[float, 0.1, 340282366920938463463374607431768211455, 'a', null, "Unit", {Tuple: [1, "c"]}]"#;
    cue(schema)
        .unify(&Cue::encode(&value).unwrap())
        .validate_concrete()
        .unwrap();
    assert_eq!(cue(r"'\x00\xff'").decode::<Vec<u8>>().unwrap(), [0, 255]);
    assert_eq!(cue("'ab'").decode::<[u8; 2]>().unwrap(), *b"ab");
    assert_eq!(cue("1").decode::<f64>().unwrap(), 1.0);
    let keyed = cue("Unit: 1").decode::<BTreeMap<Shape, u8>>().unwrap();
    assert_eq!(keyed, [(Shape::Unit, 1)].into());
}

#[test]
fn json_values_lose_nothing_that_they_hold() {
    for text in [
        "[1.10,18446744073709551615,-3]",
        "123456789012345678901234567890123456789012.5",
    ] {
        let value: serde_json::Value = serde_json::from_str(text).unwrap();
        let encoded = Cue::encode(&value).unwrap();
        assert_eq!(encoded.decode::<serde_json::Value>().unwrap(), value);
    }
    let raw = serde_json::value::RawValue::from_string(r#"{"a": 1.10}"#.into()).unwrap();
    assert_eq!(json(&Cue::encode(&raw).unwrap()), r#"{"a":1.10}"#);
    assert_eq!(cue("'a'").decode::<serde_json::Value>().unwrap(), "YQ==");
}

#[test]
fn a_value_that_does_not_fit_is_named_by_its_path() {
    let value = Cue::compile(
        "a.cue",
        "top: \"a-b\": [{Newtype: 1},\n{Struct: side: 300}]",
    )
    .unwrap();
    let decoded = value
        .lookup("top")
        .unwrap()
        .decode::<BTreeMap<String, Vec<Shape>>>();
    let expected =
        "top.\"a-b\".1.Struct.side: invalid value: integer `300`, expected i8:\n    a.cue:2:16";
    assert_eq!(decoded.unwrap_err().to_string(), expected);

    assert!(errors(cue("1.0").decode::<i64>()).contains("floating point"));
    assert!(errors(cue("1e39").decode::<f32>()).contains("too large for f32"));
    assert!(errors(cue(&"9".repeat(40)).decode::<u128>()).contains("more than 128 bits"));
    assert!(errors(cue("[1, 2, 3]").decode::<(u8, u8)>()).contains("invalid length 3"));
    assert!(errors(cue(r#""1": 1, "01": 2"#).decode::<BTreeMap<u8, u8>>()).starts_with("\"01\": "));
    assert_eq!(
        errors(cue("a: int").decode::<BTreeMap<String, u8>>()),
        "a: incomplete value int"
    );

    let floats = BTreeMap::from([("a", [1.0, f64::NAN])]);
    assert_eq!(errors(Cue::encode(&floats)), "a.1: CUE has no number NaN");
    assert!(errors(Cue::encode(&BTreeMap::from([((1, 2), 3)]))).contains("a key must be"));
}

#[test]
fn a_sensitive_value_is_decoded_but_never_quoted() {
    let value = cue(r#"a: b: "hunter2" @pravo(sensitive)"#);
    assert_eq!(
        value.lookup("a.b").unwrap().decode::<String>().unwrap(),
        "hunter2"
    );
    let error = value
        .decode::<BTreeMap<String, BTreeMap<String, u8>>>()
        .unwrap_err();
    assert!(error.to_string().starts_with("a.b: ") && !error.to_string().contains("hunter2"));
    assert_eq!(miette::Diagnostic::labels(&error).unwrap().count(), 0);
}

#[test]
fn the_lines_of_an_error_hold_no_secret() {
    use miette::Diagnostic as _;
    let lines_of = |text: &str| {
        let error = cue(text).validate().unwrap_err();
        let lines = error.labels().unwrap().map(|label| {
            let line = error.source_code().unwrap().read_span(label.inner(), 1, 1);
            String::from_utf8_lossy(line.unwrap().data())
                .trim()
                .to_owned()
        });
        Vec::from_iter(lines)
    };
    let call = "import \"strconv\"\na: strconv.Atoi(\"hunter2\") @pravo(sensitive)";
    assert_eq!(lines_of(call), [""; 0]);
    let beside = "a: key: string @pravo(sensitive)\na: {key: \"hunter2\", n: 1 & 2}";
    assert_eq!(lines_of(beside), [r#"a: {key: "…", n: 1 & 2}"#; 2]);
}

#[test]
fn a_value_without_end_is_an_error() {
    struct Endless;
    impl Serialize for Endless {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq([Endless])
        }
    }
    assert!(errors(Cue::encode(&Endless)).contains("levels deep"));
}
