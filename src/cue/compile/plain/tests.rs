//! Plain data and near misses, compiled from the text and from the tree.

use proptest::prelude::*;
use proptest::sample::select;

use crate::ir::{Decl, Expr, ExprId, IdRange, PackageId};
use crate::load::ParsedFile;
use crate::syntax::ast::{DeclKind, ExprKind};
use crate::testing::agree;
use crate::{Diagnostics, Program, Source};

/// Mostly one of `usual`.
fn mostly(usual: &'static [&str], odd: &'static [&str]) -> impl Strategy<Value = &'static str> {
    prop_oneof![25 => select(usual), 1 => select(odd)]
}

fn atom() -> impl Strategy<Value = String> {
    let usual = &[
        "0",
        "12",
        "-3",
        "-0",
        "1.50",
        "-0.5",
        "null",
        "true",
        "false",
        r#""""#,
        r#""a b""#,
        r#""//:{,""#,
    ];
    let odd = &[
        "01",
        "1.",
        ".5",
        "1e3",
        "1K",
        "0x1",
        "1_0",
        "--1",
        "- 1",
        "1.5.5",
        "nulls",
        "int",
        "a",
        r#""\n""#,
        r#""é""#,
        r#""a"#,
        "'a'",
        r##"#"a"#"##,
        "1 + 1",
        "_",
        "",
    ];
    mostly(usual, odd).prop_map(str::to_owned)
}

fn label() -> impl Strategy<Value = String> {
    let usual = &[
        "a",
        "b_2",
        "if",
        "for",
        "let",
        "in",
        "mod",
        "package",
        "import",
        "null",
        r#""_a""#,
        r##""#a""##,
        r#""""#,
    ];
    let odd = &[
        "_a", "#a", "$a", "é", "aé", "a?", "a!", "X=a", "[\"a\"]", "1", "__a",
    ];
    let colon = mostly(&[": ", ":", ":\t"], &[" : ", ":\n", "::", ": // c\n", " "]);
    (mostly(usual, odd), colon).prop_map(|(name, colon)| format!("{name}{colon}"))
}

fn enclosed(
    [open, close]: [char; 2],
    separators: &'static [&str],
    member: impl Strategy<Value = String>,
) -> impl Strategy<Value = String> {
    let separator = mostly(
        separators,
        &["\n", " ", ",,", "\n,", "\r", " @a(),", "\n& "],
    );
    let edge = || mostly(&["", "", " ", "\n", " // é\r\n"], &[",", "// c", "..."]);
    let members = prop::collection::vec((member, separator), 0..4);
    (edge(), members, any::<bool>(), edge()).prop_map(move |(first, members, trails, last)| {
        let mut parts = Vec::from_iter(members.iter().flat_map(|(a, b)| [a.as_str(), *b]));
        parts.truncate(parts.len().saturating_sub(usize::from(!trails)));
        format!("{open}{first}{}{last}{close}", parts.concat())
    })
}

fn program() -> impl Strategy<Value = String> {
    let value = atom().prop_recursive(3, 12, 3, |inner| {
        let field = (prop::collection::vec(label(), 1..3), inner.clone());
        let field = field.prop_map(|(labels, value)| labels.concat() + &value);
        prop_oneof![
            enclosed(
                ['{', '}'],
                &[",", ", ", "\n", "\r\n", ", // c\n", "// c\n\n"],
                field
            ),
            enclosed(['[', ']'], &[",", " , ", ",\n", ", // c\n"], inner),
        ]
    });
    let before = mostly(&["", "_ & "], &["y: ", "*", "if true "]);
    let after = mostly(&[""], &[".a", "[0]", ": 1", " | 1", " @a()"]);
    (before, value, after).prop_map(|(before, value, after)| format!("x: {before}{value}{after}\n"))
}

/// Dumps everything that the compiled code says of an expression, positions included.
fn dump(program: &Program, id: ExprId) -> String {
    let code = &program.code;
    let members = |decls: IdRange<Decl>| -> String {
        let member = |decl: &Decl| match *decl {
            Decl::Field(label, field) => {
                let name = program.labels.selector(label);
                let marks = (field.presence, field.sensitive);
                format!("{name:?} {marks:?}: {},", dump(program, field.value))
            }
            Decl::Embedding(value) => dump(program, value),
            _ => "other".into(),
        };
        code.decls[decls].iter().map(member).collect()
    };
    let node = code.nodes[id];
    let content = match node.expr {
        Expr::Constant(constant) => format!("{:?}", code.constants[constant]),
        Expr::Struct(own) => {
            let marks = (own.embeds, own.may_be_scalar, own.open);
            format!("{marks:?}{{{}}}", members(own.decls))
        }
        Expr::List { elements, rest } => format!("{}[{}]", rest.is_some(), members(elements)),
        Expr::Conjunction(parts) => parts.map(|at| dump(program, code.operands[at])).collect(),
        _ => "other".into(),
    };
    format!("<{:?} {:?} {content}>", node.label, node.span)
}

fn code_of(file: Result<ParsedFile, Diagnostics>) -> Result<String, String> {
    let program = file
        .and_then(ParsedFile::compile_alone)
        .map_err(|errors| errors.to_string())?;
    let main = &program.code.packages[PackageId::FIRST];
    Ok(dump(&program, main.files[0]))
}

#[test]
fn plain_data_compiles_as_its_tree_does() {
    agree(program(), |text| {
        let skimmed = ParsedFile::skim(Source::new("in.cue", text));
        let is_passed_over = skimmed.as_ref().is_ok_and(|file| {
            let DeclKind::Field(field) = &file.ast.decls[0].kind else {
                return false;
            };
            matches!(field.value.kind, ExprKind::Deferred)
        });
        let parsed = ParsedFile::parse(Source::new("in.cue", text));
        (code_of(skimmed), code_of(parsed), is_passed_over)
    });
}
