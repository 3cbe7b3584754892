//! Writes the tree as text, and notes which HCL each part of the text came from.
//!
//! Lines break where the HCL's did. What lies within a line is left to the formatter.

use std::collections::BTreeSet;

use pravo_cue::format::quote;
use pravo_cue::syntax::descend;
use pravo_cue::{Position, Span};

use super::{Clause, Decl, DeclKind, Expr, Kind, Label, StringPiece, label, mentioned};

#[derive(Default)]
struct Printer {
    text: String,
    originals: Vec<(Span, Position)>,
    depth: usize,
    /// Set where no line break may be written, as in an interpolation.
    is_flat: bool,
}

/// Returns the text, and for spans of it the HCL positions that they came from.
pub fn print(heading: &str, decls: &[Decl]) -> (String, Vec<(Span, Position)>) {
    let mut printer = Printer {
        text: heading.to_owned(),
        ..Printer::default()
    };
    printer.lines(decls, "");
    printer.text.push('\n');
    (printer.text, printer.originals)
}

fn precedence(operator: &str) -> u8 {
    match operator {
        "|" => 1,
        "&" => 2,
        "+" | "-" => 4,
        "*" => 5,
        _ => 3,
    }
}

fn source_of(origin: &Position) -> &str {
    origin
        .source
        .text()
        .get(origin.span.range())
        .unwrap_or_default()
}

fn spans_lines(origin: Option<&Position>) -> bool {
    origin.is_some_and(|origin| source_of(origin).contains('\n'))
}

/// Whether a struct or a list is printed on several lines. One that has no HCL source is multi-line
/// if any member is.
fn is_multiline(whole: &Expr, decls: &[Decl]) -> bool {
    let has_tall_value = |it: &Decl| matches!(&it.kind, DeclKind::Field(_, value, _) if spans_lines(value.origin.as_ref()));
    match &whole.origin {
        Some(origin) => spans_lines(Some(origin)),
        None => decls
            .iter()
            .any(|it| spans_lines(it.origin.as_ref()) || has_tall_value(it)),
    }
}

/// Whether the HCL had a line break between two of the arguments, or before the first.
fn breaks_arguments(call: &Expr, arguments: &[Expr]) -> bool {
    let Some(whole) = &call.origin else {
        return false;
    };
    let places = arguments.iter().filter_map(|it| it.origin.as_ref());
    let ends = [whole.span.start]
        .into_iter()
        .chain(places.clone().map(|it| it.span.end));
    let mut gaps = ends.zip(places).filter_map(|(end, next)| {
        whole
            .source
            .text()
            .get(end as usize..next.span.start as usize)
    });
    arguments.len() > 1 && gaps.any(|gap| gap.contains('\n'))
}

impl Printer {
    fn write(&mut self, text: &str) {
        self.text.push_str(text);
    }

    fn new_line(&mut self) {
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n('\t', self.depth));
    }

    /// Runs `write`, and maps the text that it wrote to `origin`.
    fn with_origin(&mut self, origin: Option<&Position>, write: impl FnOnce(&mut Self)) {
        let start = self.text.len() as u32;
        descend(|| write(self));
        let span = Span {
            start,
            end: self.text.len() as u32,
        };
        self.originals
            .extend(origin.map(|origin| (span, origin.clone())));
    }

    fn lines(&mut self, decls: &[Decl], separator: &str) {
        let names = mentioned(decls);
        for decl in decls {
            for line in &decl.above {
                self.new_line();
                self.write(line);
            }
            if !matches!(decl.kind, DeclKind::CommentsOnly) {
                self.new_line();
                self.declaration(decl, &names);
                self.write(separator);
            }
            if let Some(comment) = &decl.beside {
                self.text.extend([" ", comment]);
            }
        }
    }

    fn members(&mut self, decls: &[Decl], [open, close]: [&str; 2], is_tall: bool) {
        let has_comment = |it: &Decl| !it.above.is_empty() || it.beside.is_some();
        self.write(open);
        if !self.is_flat && !decls.is_empty() && (is_tall || decls.iter().any(has_comment)) {
            self.depth += 1;
            self.lines(decls, if open == "[" { "," } else { "" });
            self.depth -= 1;
            self.new_line();
        } else {
            let names = mentioned(decls);
            let written = decls
                .iter()
                .filter(|it| !matches!(it.kind, DeclKind::CommentsOnly));
            for (index, decl) in written.enumerate() {
                self.write(if index == 0 { "" } else { ", " });
                self.declaration(decl, &names);
            }
        }
        self.write(close);
    }

    /// `names` are those that the enclosing struct refers to, which a label must not shadow.
    fn declaration(&mut self, decl: &Decl, names: &BTreeSet<&str>) {
        self.with_origin(decl.origin.as_ref(), |out| match &decl.kind {
            DeclKind::Field(label, value, attributes) => {
                out.label(label, names);
                out.write(": ");
                out.expression(value);
                out.write(attributes);
            }
            // Only a field's value can do without its braces.
            DeclKind::Value(Expr {
                kind: Kind::Field(only),
                ..
            }) => out.members(std::slice::from_ref(only), ["{", "}"], false),
            DeclKind::Value(value) => out.expression(value),
            DeclKind::Comprehension(clauses, body) => {
                clauses.iter().for_each(|clause| out.clause(clause));
                match &body.kind {
                    Kind::Struct(_) => out.expression(body),
                    _ => out.members(
                        &[Decl::value(body.clone())],
                        ["{", "}"],
                        spans_lines(body.origin.as_ref()),
                    ),
                }
            }
            DeclKind::CommentsOnly => {}
        });
    }

    fn label(&mut self, written: &Label, names: &BTreeSet<&str>) {
        match written {
            Label::Data(name, presence) => {
                self.write(&if names.contains(&**name) {
                    quote(name)
                } else {
                    label(name)
                });
                self.write(presence);
            }
            Label::Bound(text) => self.write(text),
            Label::Computed(
                text @ Expr {
                    kind: Kind::String(_),
                    ..
                },
            ) => self.flat(text),
            Label::Computed(value) => {
                self.write("(");
                self.flat(value);
                self.write(")");
            }
        }
    }

    fn clause(&mut self, clause: &Clause) {
        let (Clause::For(_, _, expr) | Clause::If(expr)) = clause;
        self.write(&match clause {
            Clause::For(Some(key), value, _) => format!("for {key}, {value} in "),
            Clause::For(None, value, _) => format!("for {value} in "),
            Clause::If(_) => "if ".to_owned(),
        });
        self.expression(expr);
        self.write(" ");
    }

    fn flat(&mut self, expr: &Expr) {
        let outer = std::mem::replace(&mut self.is_flat, true);
        self.expression(expr);
        self.is_flat = outer;
    }

    /// Prints an operand, in parentheses if it binds less tightly than the precedence `least`.
    fn operand(&mut self, expr: &Expr, least: u8) {
        let is_loose = match &expr.kind {
            Kind::Binary(_, operator, _) => precedence(operator) < least,
            Kind::Unary(..) => least == u8::MAX,
            Kind::Literal(text) => least == u8::MAX && !text.starts_with('"'),
            _ => false,
        };
        self.write(if is_loose { "(" } else { "" });
        self.expression(expr);
        self.write(if is_loose { ")" } else { "" });
    }

    fn expression(&mut self, expr: &Expr) {
        self.with_origin(expr.origin.as_ref(), |out| match &expr.kind {
            Kind::Literal(text) | Kind::Name(text) => out.write(text),
            Kind::Select(base, selector) => {
                out.operand(base, u8::MAX);
                out.text.extend([".", selector]);
            }
            Kind::Index(base, key) => {
                out.operand(base, u8::MAX);
                out.write("[");
                out.expression(key);
                out.write("]");
            }
            Kind::Call(callee, arguments) => {
                out.expression(callee);
                out.arguments(arguments, !out.is_flat && breaks_arguments(expr, arguments));
            }
            Kind::Unary(operator, operand) => {
                out.write(operator);
                out.operand(operand, u8::MAX);
            }
            Kind::Binary(left, operator, right) => {
                out.operand(left, precedence(operator));
                out.text.extend([" ", operator, " "]);
                out.operand(right, precedence(operator) + 1);
            }
            Kind::String(pieces) => {
                out.string(pieces, !out.is_flat && spans_lines(expr.origin.as_ref()))
            }
            Kind::List(decls) => out.members(decls, ["[", "]"], is_multiline(expr, decls)),
            Kind::Struct(decls) => out.members(decls, ["{", "}"], is_multiline(expr, decls)),
            Kind::Lines(decls) => out.members(decls, ["{", "}"], true),
            Kind::Field(decl) => out.declaration(decl, &mentioned(std::slice::from_ref(decl))),
        });
    }

    fn arguments(&mut self, arguments: &[Expr], is_tall: bool) {
        self.write("(");
        self.depth += usize::from(is_tall);
        for (index, argument) in arguments.iter().enumerate() {
            match is_tall {
                true => self.new_line(),
                false => self.write(if index == 0 { "" } else { ", " }),
            }
            self.expression(argument);
            self.write(if is_tall { "," } else { "" });
        }
        if is_tall {
            self.depth -= 1;
            self.new_line();
        }
        self.write(")");
    }

    fn string(&mut self, pieces: &[StringPiece], may_be_tall: bool) {
        let has_break =
            |piece: &StringPiece| matches!(piece, StringPiece::Text(text) if text.contains('\n'));
        let is_tall = may_be_tall && pieces.iter().any(has_break);
        self.write(if is_tall { "\"\"\"" } else { "\"" });
        self.depth += 1;
        if is_tall {
            self.new_line();
        }
        for piece in pieces {
            match piece {
                StringPiece::Value(value) => {
                    self.write("\\(");
                    self.flat(value);
                    self.write(")");
                }
                StringPiece::Text(text) => {
                    for (index, line) in text.split(|c| is_tall && c == '\n').enumerate() {
                        if index > 0 {
                            self.new_line();
                        }
                        self.escaped(line, is_tall && !line.contains("\"\"\""));
                    }
                }
            }
        }
        if is_tall {
            self.new_line();
        }
        self.depth -= 1;
        self.write(if is_tall { "\"\"\"" } else { "\"" });
    }

    fn escaped(&mut self, text: &str, keeps_quotes: bool) {
        for (index, part) in text.split(|c| keeps_quotes && c == '"').enumerate() {
            let quoted = quote(part);
            self.write(if index == 0 { "" } else { "\"" });
            self.write(&quoted[1..quoted.len() - 1]);
        }
    }
}
