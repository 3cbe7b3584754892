//! Checks that the shortcuts change no answer, on random programs of the forms that they look for
//! and of near misses.

use proptest::prelude::*;
use proptest::sample::select;

use crate::encoding::json;
use crate::load::ParsedFile;
use crate::testing::agree;
use crate::{Evaluator, RenderOptions, Source};

const ATOMS: &[&str] = &["1", "2", "1.0", r#""a""#, r#""b""#, "'a'", "true", "null"];

const CONSTRAINTS: &[&str] = &[
    "_",
    "int",
    "float",
    "number",
    "string",
    "bool",
    "uint8",
    ">1",
    ">=1",
    "<2",
    "!=1",
    "!=null",
    r#"=~"^a""#,
    r#"!~"a""#,
    r#"=~"(""#,
    r#">"a""#,
    r#"!="b""#,
    ">true",
    "_one",
    "_either",
];

fn scalar() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![select(ATOMS), select(CONSTRAINTS)].prop_map(str::to_owned);
    leaf.prop_recursive(2, 6, 2, |inner| {
        let other = prop_oneof![6 => inner.clone(), 1 => select(&["{}", "[]", "{1}"][..]).prop_map(str::to_owned)];
        prop_oneof![
            1 => (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("({a} & {b})")),
            1 => (inner.clone(), other.clone()).prop_map(|(a, b)| format!("({a} | {b})")),
            2 => (inner, other).prop_map(|(a, b)| format!("(*{a} | {b})")),
        ]
    })
}

fn scalar_program() -> impl Strategy<Value = String> {
    let schema = prop::collection::vec(scalar(), 1..3);
    let given = prop::option::of(select(ATOMS));
    (schema, given, scalar()).prop_map(|(schema, given, later)| {
        let fields: String = schema.iter().map(|one| format!("v: {one}\n")).collect();
        let given = given.map_or(String::new(), |atom| format!("v: {atom}"));
        format!(
            "_one: 1\n_either: *1 | \"a\"\n#S: {{{fields}}}\n\
             first: #S & {{{given}}}\nsecond: #S & {{{given}}}\n\
             copied: second.v | {later}\nsound: second.v != _|_\n"
        )
    })
}

fn tagged() -> impl Strategy<Value = String> {
    let tag = select(&[r#""a""#, r#""b""#, "1", "1.0", "string", r#"*"a" | "b""#][..]);
    let label = select(&["kind", "kind", "kind?", "kind!", "_kind", "sort"][..]);
    let rest = select(
        &[
            "",
            "",
            "n: 1",
            "n: *2 | int",
            "n?: >1",
            "...",
            "if true {n: 2}",
        ][..],
    );
    (label, tag, rest).prop_map(|(label, tag, rest)| format!("{{{label}: {tag}, {rest}}}"))
}

fn union_program() -> impl Strategy<Value = String> {
    let arm = (
        select(&["", "", "*"][..]),
        prop_oneof![2 => tagged(), 1 => Just("#A".to_owned())],
    );
    let union = prop::collection::vec(arm.prop_map(|(mark, arm)| format!("{mark}{arm}")), 2..4);
    let unions = prop::collection::vec(
        union.prop_map(|arms| format!("x: {}\n", arms.join(" | "))),
        1..3,
    );
    (tagged(), unions, tagged()).prop_map(|(definition, unions, given)| {
        format!("#A: {definition}\n{}x: {given}\n", unions.concat())
    })
}

/// Several unions on one value. Its tags decide most of them, and their arms may yet conflict.
fn many_unions_program() -> impl Strategy<Value = String> {
    let rest = select(
        &[
            "",
            "",
            "",
            "n: 1",
            "n: *2 | int",
            "n: >1",
            "m: n: 1",
            "m: n: 2",
            "*{p: 1} | {p: 2}",
            "{p: 1} | *{q: 1} | {p: 1}",
            "if true {*{n: 1} | {n: 2}}",
        ][..],
    );
    let arm = move |tags: &'static [&str]| (select(&["", "", "*"][..]), select(tags), rest.clone());
    let union = (
        select(&["a", "b", "c"][..]),
        arm(&["1", "1", "<2", "int", "1 | 3"]),
        arm(&["2", "2", "!=1", "string", "int & >1", "*2 | 3", "1.0"]),
    );
    let union = union.prop_map(|(label, one, other)| {
        let arms =
            [one, other].map(|(mark, tag, rest)| format!("{mark}{{{label}: {tag}, {rest}}}"));
        format!("x: {}\n", arms.join(" | "))
    });
    let given = select(&["a: 1, b: 1, c: 1", "a: 1, b: 1", "a: 1, b: 2", "a: 1"][..]);
    (prop::collection::vec(union, 2..6), given)
        .prop_map(|(unions, given)| format!("{}x: {{{given}}}\n", unions.concat()))
}

/// A chain of links over one value, which is mostly a disjunction, and other uses of its links.
fn chain_program() -> impl Strategy<Value = String> {
    let start = prop_oneof![
        1 => scalar(),
        4 => select(&[
            "*5 | int",
            "*1 | 2 | 5 | 9",
            "*(*1 | 5) | number",
            "(*1 | 2 | 5) & (1 | *2 | 5)",
            "*5 | string | {}",
            "*5 | int @pravo(sensitive)",
            "*_one | int",
        ][..]).prop_map(str::to_owned),
    ];
    let harmless = select(
        &[
            "",
            " & int",
            " & <100",
            " & <=50",
            " & >0",
            " & !=7",
            " & !=null",
        ][..],
    );
    let other = select(
        &[
            " & >1",
            " & !=2",
            " & <5",
            " & 5",
            " & (*2 | int)",
            " & a0",
            " & (*a0 | 2)",
            " & >=5 & <=5",
        ][..],
    );
    let links = prop::collection::vec(prop_oneof![12 => harmless, 1 => other], 10..24);
    (start, links, any::<bool>()).prop_map(|(start, links, is_reversed)| {
        let link = |(at, bound)| format!("a{}: a{at}{bound}\n", at + 1);
        let mut lines = Vec::from_iter(links.iter().enumerate().map(link));
        if is_reversed {
            lines.reverse();
        }
        let (lines, last) = (lines.concat(), links.len());
        format!("_one: 1\n_either: *1 | \"a\"\na0: {start}\n{lines}x: a{last} & (*a9 | 5)\ny: a{last} | 0\n")
    })
}

/// The export and the value with its constraints, or their errors.
type Answers = [Result<String, String>; 2];

/// The answers for a program, and the steps that its export took.
fn answers(text: &str, are_off: bool) -> (Answers, usize) {
    let file = ParsedFile::parse(Source::new("in.cue", text)).unwrap();
    let mut evaluator = Evaluator::new(file.compile_alone().unwrap());
    evaluator.shortcuts.are_off = are_off;
    let root = evaluator.root();
    let exported = evaluator.export(root).map(|data| format!("{data:?}"));
    let steps = evaluator.counters().steps;
    let checked = evaluator.check(root, false);
    let rendered = checked.map(|()| evaluator.render(root, RenderOptions::default()));
    let answers = [exported, rendered].map(|answer| answer.map_err(|errors| errors.to_string()));
    (answers, steps)
}

fn with_and_without(text: &str) -> (Answers, Answers, bool) {
    let ((quick, few), (general, many)) = (answers(text, false), answers(text, true));
    let is_taken = few < many && quick[1].is_ok();
    (quick, general, is_taken)
}

/// Values of every form, some of them many times over, so that they are written in pieces.
fn output_program() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        12 => select(ATOMS).prop_map(str::to_owned),
        2 => select(&["{}", "[]", "[...int]", "(*{b: 1, a: 2} | 3)", "{1, #d: 2}", r#""\n\u2028""#][..]).prop_map(str::to_owned),
        1 => scalar(),
    ];
    let value = leaf.prop_recursive(3, 12, 3, |inner| {
        let label = select(&["a", "b", "c", r#""d e""#, "f?", "_g", "#H", "i!"][..]);
        let field = (label, inner.clone()).prop_map(|(label, value)| format!("{label}: {value}"));
        let fields = prop::collection::vec(field, 1..3).prop_map(|all| all.join(", "));
        prop_oneof![
            prop::collection::vec(inner, 1..3).prop_map(|all| format!("[{}]", all.join(", "))),
            fields.clone().prop_map(|fields| format!("{{{fields}}}")),
            fields.prop_map(|fields| format!("({{z: 1 @pravo(sensitive)}} & {{{fields}}})")),
        ]
    });
    let sides = prop_oneof![60 => Just(2), 1 => Just(33)];
    (value, sides).prop_map(|(value, side)| {
        let side = Vec::from_iter(0..side);
        let both = format!("for p in {side:?} for q in {side:?}");
        format!(
            "_one: 1\n_either: *1 | \"a\"\nx: {value}\n\
             list: [{both} {{[x, p]}}]\nmap: {{{both} {{\"k\\(q)-\\(p)\": q}}}}\n"
        )
    })
}

#[test]
fn json_from_finished_vertices_is_that_of_their_data() {
    agree(output_program(), |text| {
        let file = ParsedFile::parse(Source::new("in.cue", text)).unwrap();
        let mut evaluator = Evaluator::new(file.compile_alone().unwrap());
        let root = evaluator.root();
        let quick = evaluator.reveal_as_json(root);
        let is_taken = quick.is_ok() && evaluator.finished_json(root.0).is_some();
        let general = evaluator.reveal(root).map(|data| json::write(&data, true));
        let [quick, general] = [quick, general].map(|it| it.map_err(|errors| errors.to_string()));
        (quick, general, is_taken)
    });
}

#[test]
fn constant_constraints_mean_what_they_do_on_the_general_path() {
    agree(scalar_program(), with_and_without);
}

#[test]
fn tagged_unions_mean_what_they_do_on_the_general_path() {
    agree(union_program(), with_and_without);
}

#[test]
fn running_ahead_through_unions_gives_what_trying_each_does() {
    agree(many_unions_program(), with_and_without);
}

/// An error in a long chain cites fewer of its references, so only its presence is compared.
#[test]
fn skipping_the_links_of_a_chain_gives_what_copying_each_does() {
    agree(chain_program(), |text| {
        let (quick, general, is_taken) = with_and_without(text);
        (quick.map(Result::ok), general.map(Result::ok), is_taken)
    });
}
