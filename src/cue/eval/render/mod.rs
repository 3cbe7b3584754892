//! Writes values as CUE text, with the constraints that remain in them.

mod summary;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::explain::REDACTED;
use super::fault::{EvalStop, Fault};
use super::vertex::{VertexId, VertexOutcome};
use super::{Evaluator, Value};
use crate::ir::{Expr, NATIVES};
use crate::syntax::ast::{self, ExprKind};
use crate::syntax::{self, descend};
use crate::{Data, Presence, Source, format, is_plain_label, stdlib};

#[derive(Clone, Copy, Debug, Default)]
pub struct RenderOptions {
    pub optional: bool,
    pub definitions: bool,
    pub hidden: bool,
    /// Nodes show their results where they have them.
    pub results: bool,
    /// Sensitive values are written out.
    pub reveal: bool,
}

impl Evaluator {
    /// A struct is written as a file, without braces.
    pub fn render(&mut self, value: Value, options: RenderOptions) -> String {
        let vertex = self.effective_vertex(value.0);
        let text = self.text(vertex, options, TextPosition::Field);
        let is_choice = matches!(self.vertices[vertex].outcome, VertexOutcome::Choice(_));
        let body = text
            .strip_prefix("{\n")
            .and_then(|text| text.strip_suffix('}'));
        let parse = |text: &str| syntax::parse(&Source::new("", text)).ok();
        match body
            .filter(|_| !is_choice)
            .and_then(parse)
            .or_else(|| parse(&text))
        {
            Some(file) => imports(&file) + &format::stable::file(&file),
            None => format!("{text}\n"),
        }
    }

    fn text(&mut self, vertex: VertexId, options: RenderOptions, place: TextPosition) -> String {
        if let Some(path) = self.mentioned_group(Value(vertex)) {
            return path.to_string();
        }
        let (vertex, taint) = self.tracked(|ev| ev.effective_vertex(vertex));
        let own = &self.vertices[vertex];
        if !options.reveal && (taint.is_sensitive() || own.taint.is_sensitive()) {
            return format::quote(REDACTED);
        }
        let value = match own.outcome.clone() {
            _ if self.step().is_err() => return "_|_".into(),
            VertexOutcome::Struct => {
                let fields = braced(&self.field_lines(vertex, options));
                return self.pending_checks(vertex) + &fields;
            }
            VertexOutcome::Choice(choice) => {
                let shown = match choice.defaults {
                    0 => &choice.alternatives[..],
                    defaults => &choice.alternatives[..defaults],
                };
                let texts = shown
                    .iter()
                    .map(|&one| self.text(one, options, TextPosition::Operand));
                return texts.collect::<Vec<_>>().join(" | ");
            }
            VertexOutcome::Failed(fault) if !fault.is_fatal() => {
                return self.incomplete_text(vertex, &fault, options);
            }
            VertexOutcome::List => self.list_text(vertex, options),
            VertexOutcome::Atom(atom, _) => data_text(&atom, options.reveal, place),
            VertexOutcome::Unknown(unknown, _) => unknown.kind.to_string(),
            _ => self.describe(vertex),
        };
        // Any value can have definitions and hidden fields beside it.
        match self.field_lines(vertex, options).as_str() {
            "" => value,
            fields => braced(&format!("{value}\n{fields}")),
        }
    }

    fn list_text(&mut self, vertex: VertexId, options: RenderOptions) -> String {
        let elements = self.members(vertex).into_iter();
        let texts = elements.map(|(_, e)| descend(|| self.text(e, options, TextPosition::Operand)));
        let mut texts: Vec<_> = texts.collect();
        let checks = self.pending_checks(vertex);
        let is_closed = (self.vertices[vertex].body.as_ref()).is_some_and(|body| body.closed);
        if !checks.is_empty() && !is_closed {
            texts.push("...".into());
        }
        format!("{checks}[{}]", texts.join(", "))
    }

    /// The validators of a struct or a list, each followed by `&`, unless they are all met.
    fn pending_checks(&mut self, vertex: VertexId) -> String {
        let (verdict, taint) = self.tracked(|ev| ev.validate(vertex));
        let Err(EvalStop::Fault(_)) = verdict else {
            return String::new();
        };
        let texts = (self.vertices[vertex].extras().checks)
            .iter()
            .map(|check| self.check_text(check, taint.is_sensitive()));
        texts.map(|text| text + " & ").collect()
    }

    /// The text of a value that cannot be evaluated, which is shown as it was written.
    fn incomplete_text(
        &mut self,
        vertex: VertexId,
        fault: &Fault,
        options: RenderOptions,
    ) -> String {
        // The source of a struct would show the literals of its sensitive fields.
        if !options.reveal && !self.vertices[vertex].arcs().is_empty() {
            let cause = self.explain(fault, vertex).message.replace('\n', " ");
            return braced(&format!(
                "// incomplete: {cause}\n{}",
                self.field_lines(vertex, options)
            ));
        }
        let code = self.code();
        let written: Vec<_> = self.vertices[vertex]
            .conjuncts
            .iter()
            .filter_map(|c| c.expr())
            .collect();
        let operand = |&expr| match code.expr(expr) {
            Expr::Disjunction(_) if written.len() > 1 => format!("({})", code.text(expr)),
            Expr::Struct(_) if !is_braced(code.text(expr)) => {
                format!("{{\n{}\n}}", code.text(expr))
            }
            _ => code.text(expr).to_owned(),
        };
        let holds_secret = |&expr| code.text(expr).contains("@pravo");
        match written[..] {
            [] => "_".into(),
            _ if !options.reveal && written.iter().any(holds_secret) => format::quote(REDACTED),
            _ => written.iter().map(operand).collect::<Vec<_>>().join(" & "),
        }
    }

    fn field_lines(&mut self, vertex: VertexId, options: RenderOptions) -> String {
        let is_node = options.results && self.underlying_node(vertex) == Some(vertex);
        let result = is_node.then(|| self.result_of(vertex).cloned()).flatten();
        let mut lines = String::new();
        for (label, field) in self.in_output_order(vertex, |_, _| true) {
            let Some(name) = self.program.labels.name(label).cloned() else {
                continue;
            };
            let known = result.as_ref().and_then(|result| result.get(&name));
            let known = known.filter(|_| label.is_regular());
            let mark = match self.vertices[field].presence {
                Presence::Optional if known.is_some_and(|data| *data != Data::Null) => "",
                Presence::Optional if options.optional => "?",
                Presence::Optional => continue,
                Presence::Required => "!",
                Presence::Regular => "",
            };
            if label.is_definition() && !options.definitions || label.is_hidden() && !options.hidden
            {
                continue;
            }
            // An optional field may be recursive without end.
            let may_recur = self.vertices[field].conjuncts.iter().any(|c| c.cyclic);
            let value = match known {
                Some(data) => data_text(data, options.reveal, TextPosition::Field),
                None if !mark.is_empty() && may_recur => "_".into(),
                None => descend(|| self.text(field, options, TextPosition::Field)),
            };
            let name = match label.is_regular() {
                _ if !options.reveal && self.vertices[field].flags.secret_label => {
                    format::quote(REDACTED)
                }
                true => name_text(&name),
                false => name.to_string(),
            };
            lines += &format!("{name}{mark}: {value}\n");
        }
        lines
    }
}

/// Where a value is written. A string takes the multi-line form only as the whole value of a field.
#[derive(Clone, Copy, PartialEq)]
enum TextPosition {
    Field,
    Operand,
}

/// Data as a CUE literal, with its sensitive parts redacted.
pub fn literal(data: &Data) -> String {
    data_text(data, false, TextPosition::Operand)
}

fn data_text(data: &Data, reveal: bool, place: TextPosition) -> String {
    let inner = |data, place| descend(|| data_text(data, reveal, place));
    match data {
        Data::Null => "null".into(),
        Data::Bool(value) => value.to_string(),
        Data::Number(number) => number.to_literal(),
        Data::String(text) if place == TextPosition::Field && text.contains('\n') => {
            multiline(text)
        }
        Data::String(text) => format::quote(text),
        Data::Bytes(bytes) => format::quote_bytes(bytes),
        Data::List(elements) => {
            let texts = elements
                .iter()
                .map(|element| inner(element, TextPosition::Operand));
            format!("[{}]", texts.collect::<Vec<_>>().join(", "))
        }
        Data::Struct(fields) => {
            let lines = fields.iter().map(|(name, value)| {
                format!(
                    "{}: {}\n",
                    name_text(name),
                    inner(value, TextPosition::Field)
                )
            });
            braced(&lines.collect::<String>())
        }
        Data::Unknown(kind) => kind.to_string(),
        Data::Sensitive(data) if reveal => inner(data, place),
        Data::Sensitive(_) => format::quote(REDACTED),
    }
}

fn multiline(text: &str) -> String {
    let escape = |part: &str| {
        let quoted = format::quote(part);
        quoted[1..quoted.len() - 1].to_owned()
    };
    let line = |line: &str| match line {
        "" => "\n".to_owned(),
        _ if line.contains(r#"""""#) => format!("\t{}\n", escape(line)),
        _ => format!(
            "\t{}\n",
            line.split('"').map(escape).collect::<Vec<_>>().join("\"")
        ),
    };
    format!(
        "\"\"\"\n{}\t\"\"\"",
        text.split('\n').map(line).collect::<String>()
    )
}

fn name_text(name: &Arc<str>) -> String {
    match is_plain_label(name) {
        true => name.to_string(),
        false => format::quote(name),
    }
}

fn braced(lines: &str) -> String {
    match lines {
        "" => "{}".into(),
        _ => format!("{{\n{lines}}}"),
    }
}

/// Whether the text of a struct has its braces. A file has none, and neither has the inner struct
/// of `a: b: 1`.
fn is_braced(text: &str) -> bool {
    text.starts_with('{') && text.ends_with('}')
}

/// The import declaration for the packages of the library that the text names.
fn imports(file: &ast::File) -> String {
    fn gather(expr: &ast::Expr, used: &mut BTreeSet<&'static str>) {
        if let ExprKind::Selector(base, member, _) = &expr.kind
            && let (ExprKind::Ident(package), Some(member)) = (&base.kind, member.name())
        {
            used.extend(library_path(package, member));
        }
        descend(|| expr.kind.each_child(&mut |inner| gather(inner, used)));
    }
    let mut used = BTreeSet::new();
    for decl in &file.decls {
        decl.kind.each_child(&mut |expr| gather(expr, &mut used));
    }
    let lines: String = used.iter().map(|path| format!("\t{path:?}\n")).collect();
    match used.len() {
        0 => String::new(),
        1 => format!("import {}\n", lines.trim_start()),
        _ => format!("import (\n{lines})\n\n"),
    }
}

fn library_path(package: &str, member: &str) -> Option<&'static str> {
    let natives = NATIVES
        .iter()
        .map(|function| (function.package, function.name));
    let packages = stdlib::PACKAGES.iter();
    let others = packages.flat_map(|each| each.names().map(|name| (each.path, name)));
    let is_meant =
        |&(path, name): &(&str, &str)| name == member && path.rsplit('/').next() == Some(package);
    natives.chain(others).find(is_meant).map(|(path, _)| path)
}
