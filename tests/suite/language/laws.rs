//! What must hold of every program, whatever cue does.

use proptest::prelude::*;
use proptest::test_runner::TestCaseError;

use super::exported;
use super::programs::{PRELUDE, Term, check, members, structure};
use crate::support::{Ran, Scratch};

/// Two programs export the same value, or both fail. Gives whether there was a value.
fn same(scratch: &Scratch, first: &str, second: &str) -> Result<bool, TestCaseError> {
    let export = |text| {
        let program = format!("{PRELUDE}{text}\n");
        exported(&Ran::with_input(
            &mut scratch.command("cue export -"),
            &program,
        ))
    };
    let value = export(first);
    prop_assert_eq!(&value, &export(second), "\n{}\n{}", first, second);
    Ok(value.is_some())
}

#[test]
fn unification_is_commutative() {
    let scratch = Scratch::new();
    check((structure(), structure()), |(a, b)| {
        same(&scratch, &format!("x: {a} & {b}"), &format!("x: {b} & {a}"))
    });
}

/// A pair is unified under a name of its own, which parentheses would not force. It is a `let`,
/// since a field must be sound by itself, and the third operand may overrule a default that fails.
#[test]
fn unification_is_associative() {
    let scratch = Scratch::new();
    check((structure(), structure(), structure()), |(a, b, c)| {
        let left = format!("let pair = {a} & {b}\nx: pair & {c}");
        same(
            &scratch,
            &left,
            &format!("let pair = {b} & {c}\nx: {a} & pair"),
        )
    });
}

/// But for a choice of structs: `{a: 1} | {b: 1}` with itself also yields `{a: 1, b: 1}`.
#[test]
fn unification_is_idempotent() {
    let scratch = Scratch::new();
    let undivided = structure().prop_filter("no choice of structs", |a| {
        !["} |", ") |", "Closed |", "Open |", "_sum |"]
            .iter()
            .any(|choice| a.to_string().contains(choice))
    });
    check(undivided, |a| {
        same(&scratch, &format!("x: {a}"), &format!("x: {a} & {a}"))
    });
}

#[test]
fn the_order_of_fields_does_not_matter() {
    let scratch = Scratch::new();
    let orders =
        members().prop_flat_map(|members| (Just(members.clone()), Just(members).prop_shuffle()));
    check(orders, |(first, second)| {
        let [first, second] =
            [first, second].map(|members| format!("x: {}", Term::Literal(members)));
        same(&scratch, &first, &second)
    });
}

#[test]
fn the_order_of_files_does_not_matter() {
    let scratch = Scratch::new();
    scratch.write("prelude.cue", format!("package p\n{PRELUDE}"));
    check((structure(), structure()), |(a, b)| {
        scratch.write("a.cue", format!("package p\nx: {a}\n"));
        scratch.write("b.cue", format!("package p\nx: {b}\n"));
        let value = exported(&scratch.run("cue export prelude.cue a.cue b.cue"));
        prop_assert_eq!(
            &value,
            &exported(&scratch.run("cue export b.cue a.cue prelude.cue"))
        );
        Ok(value.is_some())
    });
}

/// Puts a line break or a comment after some of the characters that allow one.
fn scattered(text: &str, gaps: &[&str]) -> String {
    let pieces = text
        .split_inclusive([',', '{', '&', ':'])
        .zip(gaps.iter().cycle());
    pieces.flat_map(|(piece, gap)| [piece, *gap]).collect()
}

#[test]
fn formatting_keeps_meaning_and_comments_and_is_idempotent() {
    let scratch = Scratch::new();
    let format = |text: &str| {
        Ran::with_input(&mut scratch.command("cue fmt -"), text)
            .succeeds()
            .stdout
    };
    let gap =
        prop::sample::select(&["", "", "", "  ", "\n", "\n\n", " // note\n", "\n// note\n"][..]);
    check(
        (structure(), prop::collection::vec(gap, 1..20)),
        |(a, gaps)| {
            let messy = scattered(&format!("x: {a}"), &gaps);
            let tidy = format(&messy);
            prop_assert_eq!(&format(&tidy), &tidy);
            prop_assert_eq!(
                tidy.matches("// note").count(),
                messy.matches("// note").count()
            );
            same(&scratch, &messy, &tidy)
        },
    );
}
