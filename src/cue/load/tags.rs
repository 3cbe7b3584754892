//! Inputs from the command line, unified into the fields marked `@tag`.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::conditions::Switches;
use super::{ParsedFile, refusal};
use crate::syntax::ast::{
    Attribute, BinaryOp, DeclKind, Expr, ExprKind, Field, LabelKind, Operation, Presence, Text,
    UnaryOp,
};
use crate::{Diagnostic, Diagnostics, Position, Source, Span, nearest, syntax};

const VARIABLES: [&str; 7] = ["now", "os", "arch", "cwd", "username", "hostname", "rand"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tags {
    /// `NAME=VALUE`, or a bare name for `@if` and shorthands.
    pub values: Vec<String>,
    /// What `@tag(NAME,var=VAR)` receives.
    pub variables: BTreeMap<String, String>,
}

/// What one `@tag(...)` asks for.
struct Request<'a> {
    name: &'a str,
    type_name: &'a str,
    shorthands: Vec<&'a str>,
    variable: Option<&'a str>,
}

struct Injector<'a> {
    tags: &'a Tags,
    switches: &'a mut Switches,
    declared: HashSet<String>,
    errors: Vec<Diagnostic>,
}

impl Tags {
    pub(super) fn inject(
        &self,
        files: &mut [ParsedFile],
        switches: &mut Switches,
    ) -> Result<(), Diagnostics> {
        let mut injector = Injector {
            tags: self,
            switches,
            declared: HashSet::new(),
            errors: Vec::new(),
        };
        for ParsedFile { source, ast } in files {
            if source.text().contains("@tag") {
                for decl in &mut ast.decls {
                    injector.declaration(&mut decl.kind, source, None);
                }
            }
        }
        let Injector {
            declared,
            mut errors,
            ..
        } = injector;
        for (name, _) in self.assignments() {
            if !declared.contains(name) {
                let mut error = refusal(format!("no tag for {name:?}"));
                let meant = nearest(name, declared.iter().map(String::as_str));
                error.hint = meant.map(|meant| format!("did you mean {meant}?"));
                errors.push(error);
            }
        }
        if errors.is_empty() {
            Ok(())
        } else {
            Err(Diagnostics(errors))
        }
    }

    /// The name and the value of each tag that has one.
    pub fn assignments(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().filter_map(|tag| tag.split_once('='))
    }
}

impl Injector<'_> {
    /// `barrier` names the enclosing construct, if it is one in which no tag may stand.
    fn declaration(&mut self, decl: &mut DeclKind, source: &Arc<Source>, barrier: Option<&str>) {
        let barrier = barrier.or(match decl {
            DeclKind::Comprehension(_) => Some("comprehension"),
            DeclKind::Field(field) if is_constraint(field) => Some("field constraint"),
            _ => None,
        });
        decl.each_child_mut(&mut |child| self.expression(child, source, barrier));
        let DeclKind::Field(field) = decl else { return };
        let Field {
            attributes, value, ..
        } = &mut **field;
        for attribute in attributes.iter().filter(|a| &*a.name == "tag") {
            let injected = match barrier {
                Some(barrier) => Err(format!("@tag not allowed within {barrier}")),
                None => self.inject(attribute, value),
            };
            if let Err(message) = injected {
                let (source, span) = (source.clone(), attribute.span);
                let position = Position { source, span };
                self.errors.push(refusal(message).at(position, "the tag"));
            }
        }
    }

    fn expression(&mut self, expr: &mut Expr, source: &Arc<Source>, barrier: Option<&str>) {
        let barrier = barrier.or(matches!(expr.kind, ExprKind::List(_)).then_some("lists"));
        syntax::descend(|| match &mut expr.kind {
            ExprKind::Struct(block) => {
                for decl in &mut block.decls {
                    self.declaration(&mut decl.kind, source, barrier);
                }
            }
            other => other.each_child_mut(&mut |child| self.expression(child, source, barrier)),
        });
    }

    fn inject(&mut self, attribute: &Attribute, value: &mut Expr) -> Result<(), String> {
        let request = Request::parse(&attribute.body)?;
        self.declared.insert(request.name.to_owned());
        let assigned = self.tags.assignments().filter(|tag| tag.0 == request.name);
        let mut texts: Vec<_> = assigned.map(|(_, text)| text).collect();
        texts.extend(request.shorthands.iter().filter(|s| self.switches.is_on(s)));
        let mut type_name = request.type_name;
        if let Some(variable) = request.variable.filter(|_| texts.is_empty()) {
            texts.extend(self.tags.variables.get(variable).map(String::as_str));
            if variable == "rand" {
                type_name = "int";
            }
        }
        for text in texts {
            let literal = literal(text, type_name, attribute.span).ok_or_else(|| {
                let wanted = if type_name == "bool" {
                    "boolean"
                } else {
                    "number"
                };
                let name = request.name;
                // The value may be a secret.
                format!("invalid {wanted} for injection tag {name:?}: its value is no {type_name}")
            })?;
            unify(value, literal);
        }
        Ok(())
    }
}

fn is_constraint(field: &Field) -> bool {
    field.presence != Presence::Regular || matches!(field.label.kind, LabelKind::Pattern { .. })
}

impl<'a> Request<'a> {
    fn parse(body: &'a str) -> Result<Request<'a>, String> {
        let unquoted = |text: &'a str| text.trim().trim_matches('"');
        let mut parts = body.split(',');
        let mut request = Request {
            name: unquoted(parts.next().unwrap_or_default()),
            type_name: "string",
            shorthands: Vec::new(),
            variable: None,
        };
        let is_name_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$' | '#');
        if request.name.is_empty() || !request.name.chars().all(is_name_part) {
            return Err(format!("invalid identifier {:?}", request.name));
        }
        for (key, value) in parts.filter_map(|part| part.split_once('=')) {
            match (key.trim(), unquoted(value)) {
                ("type", name @ ("string" | "int" | "number" | "bool")) => request.type_name = name,
                ("type", other) => return Err(format!("invalid type {other:?}")),
                ("short", names) => request.shorthands = names.split('|').collect(),
                ("var", name) if VARIABLES.contains(&name) => request.variable = Some(name),
                ("var", other) => return Err(format!("tag variable {other:?} not found")),
                _ => {}
            }
        }
        Ok(request)
    }
}

fn literal(text: &str, type_name: &str, span: Span) -> Option<Expr> {
    let kind = match (type_name, text.trim()) {
        ("string", _) => ExprKind::String(Text::new(text)),
        ("bool", "true" | "True" | "TRUE" | "t" | "T" | "1") => ExprKind::Bool(true),
        ("bool", "false" | "False" | "FALSE" | "f" | "F" | "0") => ExprKind::Bool(false),
        ("bool", _) => return None,
        (_, number) => {
            let digits = number.strip_prefix(['-', '+']).unwrap_or(number);
            let parsed = syntax::parse_expression(&Source::new("tag", digits)).ok()?;
            let magnitude @ ExprKind::Number(_) = parsed.kind else {
                return None;
            };
            if number.starts_with('-') {
                ExprKind::Unary(UnaryOp::Minus, Box::new(Expr::new(magnitude, span)))
            } else {
                magnitude
            }
        }
    };
    Some(Expr::new(kind, span))
}

fn unify(value: &mut Expr, operand: Expr) {
    let span = value.span;
    let written = std::mem::replace(value, Expr::new(ExprKind::Bottom, span));
    let written = Expr::new(ExprKind::Paren(Box::new(written), Default::default()), span);
    let operation = Operation {
        op: BinaryOp::Unify,
        operand,
    };
    *value = Expr::new(ExprKind::Binary(Box::new(written), vec![operation]), span);
}
