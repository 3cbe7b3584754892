//! Parses source text into a syntax tree. The scanner splits the text into tokens, the lexer adds
//! commas and recognizes keywords, the parser in `grammar/cue.lalrpop` matches the tokens, and
//! `build` makes the nodes.

pub mod ast;
mod build;
mod contents;
pub mod documents;
pub(crate) mod experiments;
mod hints;
mod lexer;
mod literal;
pub mod plain;
mod scanner;
mod schemas;
mod token;
mod unexpected;
mod visit;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, unused)]
    grammar,
    "/cue.rs"
);

use std::sync::Arc;

use lalrpop_util::ParseError;

use super::{Class, Diagnostic, Diagnostics, Position, Source, Span};
use build::{Builder, Parsed};
pub use contents::possible_secrets;
use scanner::Scanner;
pub use schemas::schema_language;
use token::Kind;

/// How deep expressions may nest. A chain of operators counts once.
const MAX_NESTING: u32 = 1000;
/// Bounds memory: the tree takes about a hundred bytes for each token.
const MAX_TOKENS: usize = 8_000_000;

/// Parsing stops at the first error. It is boxed to keep the parser's results small.
type SyntaxError = Box<Diagnostic>;

pub fn parse(source: &Arc<Source>) -> Result<ast::File, Diagnostics> {
    parse_skipping(source, &[])
}

/// Parses a file, with an [`ast::ExprKind::Deferred`] for each operand in `skipped`.
pub fn parse_skipping(source: &Arc<Source>, skipped: &[Span]) -> Result<ast::File, Diagnostics> {
    file(source, scanner(source, whole(source)?, skipped)?)
}

/// Parses a file, with an [`ast::ExprKind::Deferred`] for each value that is [`plain`] data.
pub fn skim(source: &Arc<Source>) -> Result<ast::File, Diagnostics> {
    // What was skipped may have been a label, as in `a: ["b"]: int`, so after a syntax error the
    // file is parsed again in full.
    match file(source, scanner(source, whole(source)?, &[])?.skimming()) {
        Err(errors) if errors.0.iter().all(|error| error.class != Class::Limit) => parse(source),
        outcome => outcome,
    }
}

fn file(source: &Arc<Source>, scanner: Scanner) -> Result<ast::File, Diagnostics> {
    match run(source, scanner, Kind::StartOfFile)? {
        Parsed::File(file) => Ok(file),
        Parsed::Expr(_) => unreachable!("the first token asks for a file"),
    }
}

pub fn parse_expression(source: &Arc<Source>) -> Result<ast::Expr, Diagnostics> {
    parse_range(source, whole(source)?)
}

/// Parses the one expression that lies in `range`.
pub fn parse_range(source: &Arc<Source>, range: Span) -> Result<ast::Expr, Diagnostics> {
    match run(
        source,
        scanner(source, range, &[])?,
        Kind::StartOfExpression,
    )? {
        Parsed::Expr(expr) => Ok(expr),
        Parsed::File(_) => unreachable!("the first token asks for an expression"),
    }
}

/// Runs one level of a walk down a tree, on a new stack segment if this one is nearly full.
pub fn descend<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, level)
}

fn whole(source: &Source) -> Result<Span, Diagnostics> {
    let end = u32::try_from(source.text().len()).map_err(|_| {
        Diagnostic::new(
            Class::Limit,
            format!("{} is larger than 4 GiB", source.name()),
        )
    })?;
    Ok(Span { start: 0, end })
}

fn scanner<'s>(
    source: &'s Arc<Source>,
    range: Span,
    skipped: &[Span],
) -> Result<Scanner<'s>, Diagnostics> {
    let fits = |span: &Span| source.text().get(span.range()).is_some();
    if !fits(&range) || !skipped.iter().all(fits) {
        let message = format!("{} does not match its index", source.name());
        return Err(Diagnostic::new(Class::Source, message).into());
    }
    Ok(Scanner::new(source, range, skipped))
}

fn run(source: &Arc<Source>, scanner: Scanner, start: Kind) -> Result<Parsed, Diagnostics> {
    let tokens = lexer::Lexer::new(source, scanner, start);
    let parsed = grammar::StartParser::new().parse(&Builder::new(source), tokens);
    parsed.map_err(|error| {
        Diagnostics::from(*match error {
            ParseError::User { error } => error,
            ParseError::UnrecognizedToken { token, expected } => {
                unexpected::explain(source, start, &token.1, &expected)
            }
            // The end of the text is a token too, so the parser's other errors do not occur.
            _ => error_at(source, Span::default(), "invalid syntax"),
        })
    })
}

fn error_at(source: &Arc<Source>, span: Span, message: impl Into<String>) -> SyntaxError {
    let source = source.clone();
    Box::new(Diagnostic::new(Class::Source, message).at(Position { source, span }, "here"))
}

fn too_deep(source: &Arc<Source>, span: Span) -> SyntaxError {
    let message = format!("expressions nest more than {MAX_NESTING} levels deep");
    past_limit(source, span, message)
}

fn too_long(source: &Arc<Source>, span: Span) -> SyntaxError {
    let message = format!("the text has more than {MAX_TOKENS} tokens");
    past_limit(
        source,
        Span {
            end: span.start,
            ..span
        },
        message,
    )
}

fn past_limit(source: &Arc<Source>, span: Span, message: String) -> SyntaxError {
    let mut error = error_at(source, span, message);
    error.class = Class::Limit;
    error
}
