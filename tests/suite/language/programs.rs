//! Small random programs.
//!
//! Text drawn blindly is nearly always a conflict, which any evaluator gets right. So each
//! label has one type (`a`, `b` and `c` numbers, `s` a struct, `l` a list), and values are few.

use std::cell::Cell;
use std::fmt;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestRunner};

/// The names that generated expressions refer to.
pub const PRELUDE: &str = "\
#Closed: {a?: int, b: *1 | int, s?: {a?: int, b?: int}}
#Open: {c: *2 | int, ...}
_sum: {a: *1 | int, c: a + 1}
_n: *1 | 2
";

#[derive(Clone)]
pub enum Term {
    Plain(&'static str),
    /// Text in which `@` stands for the term.
    Around(&'static str, Box<Term>),
    Literal(Vec<Term>),
    Both(Box<[Term; 2]>),
    Either(Box<[Term; 2]>),
    /// A disjunction whose first arm is marked.
    Preferred(Box<[Term; 2]>),
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Term::Plain(text) => f.write_str(text),
            Term::Around(text, term) => f.write_str(&text.replace('@', &term.to_string())),
            Term::Literal(members) => {
                let members: Vec<_> = members.iter().map(Term::to_string).collect();
                write!(f, "{{{}}}", members.join(", "))
            }
            Term::Both(pair) => write!(f, "({} & {})", pair[0], pair[1]),
            Term::Either(pair) => write!(f, "({} | {})", pair[0], pair[1]),
            Term::Preferred(pair) => write!(f, "(*{} | {})", pair[0], pair[1]),
        }
    }
}

/// A failing case is shown as its text.
impl fmt::Debug for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn one_of(texts: &'static [&'static str]) -> impl Strategy<Value = Term> + Clone {
    select(texts).prop_map(Term::Plain)
}

fn around(
    texts: &'static [&'static str],
    inner: impl Strategy<Value = Term>,
) -> impl Strategy<Value = Term> {
    (select(texts), inner).prop_map(|(text, term)| Term::Around(text, term.into()))
}

fn combined(operand: BoxedStrategy<Term>) -> impl Strategy<Value = Term> {
    let pair = [operand.clone(), operand].prop_map(Box::new);
    prop_oneof![
        2 => pair.clone().prop_map(Term::Both),
        1 => pair.clone().prop_map(Term::Either),
        2 => pair.prop_map(Term::Preferred),
    ]
}

fn number() -> BoxedStrategy<Term> {
    let default = one_of(&["1", "2"]).prop_map(|n| Term::Preferred([n, Term::Plain("int")].into()));
    let leaf = prop_oneof![
        15 => one_of(&["1", "1", "1", "2", "_n", "(_n + 1)"]),
        5 => default,
        4 => one_of(&["int", ">0", "<2", "!=2", "_"]),
    ];
    prop_oneof![3 => leaf.clone(), 1 => combined(leaf.boxed())].boxed()
}

/// One member of a struct whose struct values come from `inner`.
fn member(inner: BoxedStrategy<Term>) -> impl Strategy<Value = Term> {
    #[rustfmt::skip]
    const FIELDS: &[&str] = &[
        "a: @", "b: @", "c: @", "a: @", "b: @", "a?: @", "b?: @", "c?: @", "a!: @", "(\"b\"): @",
        "[=~\"^[ab]\"]: @",
    ];
    #[rustfmt::skip]
    const GUARDED: &[&str] = &[
        "if true {@}", "if false {@}", "if _n == 1 {@}", "if _sum.b != _|_ {@}",
    ];
    let list = one_of(&["[1]", "[...int]", "[1, ...]", "[for x in [0] {x + _n}]"]);
    prop_oneof![
        10 => around(FIELDS, number()),
        3 => around(&["s: @"], inner.clone()),
        1 => around(&["l: @"], list),
        1 => inner.clone(),
        1 => around(GUARDED, inner),
        2 => around(&["a: @, c: a + 1", "a: @, if a > 1 {b: 2}"], number()),
        1 => one_of(&["..."]),
    ]
}

/// An operand whose value is a struct.
pub fn structure() -> BoxedStrategy<Term> {
    let leaf = one_of(&[
        "{}", "{a: 1}", "{b: 1}", "{b: 2}", "#Closed", "#Open", "_sum",
    ]);
    let nested = leaf.prop_recursive(3, 12, 2, |inner| {
        let literal = vec(member(inner.clone()), 1..4)
            .prop_map(Term::Literal)
            .boxed();
        prop_oneof![
            6 => literal.clone(),
            1 => around(&["close(@)"], literal),
            3 => combined(inner),
        ]
    });
    nested.boxed()
}

/// The members of one struct.
pub fn members() -> impl Strategy<Value = Vec<Term>> {
    vec(member(structure()), 2..5)
}

/// Tries a property on programs from a fixed seed; `PROPTEST_RNG_SEED` and `PROPTEST_CASES` pick others.
/// The property says whether its program had a value, and enough must, or it shows nothing.
pub fn check<S: Strategy>(inputs: S, property: impl Fn(S::Value) -> Result<bool, TestCaseError>) {
    let mut config = Config {
        failure_persistence: None,
        ..Config::default()
    };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let (cases, with_value) = (config.cases, Cell::new(0));
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        with_value.set(with_value.get() + u32::from(property(input)?));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(
        with_value.get() > cases / 5,
        "{with_value:?} of {cases} had a value"
    );
}
