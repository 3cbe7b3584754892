//! Inputs from the command line, unified into the fields marked `@tag`.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::arguments::Arguments;
use super::conditions::BareTags;
use super::{ParsedFile, load_error, unify};
use crate::number::Number;
use crate::syntax::ast::{Attribute, DeclKind, Expr, ExprKind, Field, Presence, Text, UnaryOp};
use crate::{Diagnostic, Diagnostics, Kind, Position, Source, Span, nearest, syntax};

const VARIABLES: [&str; 7] = ["now", "os", "arch", "cwd", "username", "hostname", "rand"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tags {
    /// `NAME=VALUE`, or a bare name for `@if` and shorthands.
    pub values: Vec<String>,
    /// What `@tag(NAME,var=VAR)` receives.
    pub variables: BTreeMap<String, String>,
}

/// What one `@tag(...)` asks for.
struct TagRequest<'a> {
    name: &'a str,
    type_name: &'a str,
    shorthands: Vec<&'a str>,
    variable: Option<&'a str>,
}

struct Injector<'a> {
    tags: &'a Tags,
    bare_tags: &'a mut BareTags,
    declared: &'a mut HashSet<String>,
    errors: Vec<Diagnostic>,
}

impl Tags {
    /// Adds the names of the files' tags to `declared`.
    pub(super) fn inject(
        &self,
        files: &mut [ParsedFile],
        bare_tags: &mut BareTags,
        declared: &mut HashSet<String>,
    ) -> Result<(), Diagnostics> {
        let mut injector = Injector {
            tags: self,
            bare_tags,
            declared,
            errors: Vec::new(),
        };
        for ParsedFile { source, ast } in files {
            if source.text().contains("@tag") {
                for decl in &mut ast.decls {
                    injector.declaration(&mut decl.kind, source, None);
                }
            }
        }
        match injector.errors.is_empty() {
            true => Ok(()),
            false => Err(Diagnostics(injector.errors)),
        }
    }

    pub(super) fn require_declared(&self, declared: &HashSet<String>) -> Result<(), Diagnostics> {
        let mut errors = Vec::new();
        for (name, _) in self.assignments() {
            if !declared.contains(name) {
                let mut error = load_error(format!("no tag for {name:?}"));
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
    /// Injects the tags into a declaration. `barrier` names the enclosing construct if `@tag` is
    /// not allowed in it.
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
                self.errors
                    .push(load_error(message).at(position, "the tag"));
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
        let arguments = Arguments::of(attribute);
        let request = TagRequest::parse(&arguments)?;
        self.declared.insert(request.name.to_owned());
        let assigned = self.tags.assignments().filter(|tag| tag.0 == request.name);
        let mut texts: Vec<_> = assigned.map(|(_, text)| text).collect();
        texts.extend(
            request
                .shorthands
                .iter()
                .filter(|s| self.bare_tags.is_on(s)),
        );
        let mut type_name = request.type_name;
        if let Some(variable) = request.variable.filter(|_| texts.is_empty()) {
            let variables = &self.tags.variables;
            // Another tool may define the variable, so an unknown one is an error only if some
            // variables were given.
            if !variables.is_empty()
                && !variables.contains_key(variable)
                && !VARIABLES.contains(&variable)
            {
                return Err(format!("tag variable {variable:?} not found"));
            }
            texts.extend(variables.get(variable).map(String::as_str));
            type_name = if variable == "rand" { "int" } else { "string" };
        }
        for text in texts {
            let literal = literal(text, type_name, attribute.span).ok_or_else(|| {
                let wanted = if type_name == "bool" {
                    "boolean"
                } else {
                    "number"
                };
                let name = request.name;
                // The message does not quote the value, which may be a secret.
                format!("invalid {wanted} for injection tag {name:?}: its value is no {type_name}")
            })?;
            unify(value, literal);
        }
        Ok(())
    }
}

fn is_constraint(field: &Field) -> bool {
    field.presence != Presence::Regular || field.label.name().is_none()
}

impl<'a> TagRequest<'a> {
    fn parse(arguments: &'a Arguments) -> Result<TagRequest<'a>, String> {
        let name = arguments.first();
        let is_name_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$' | '#');
        if !name.starts_with(|c: char| !c.is_numeric()) || !name.chars().all(is_name_part) {
            return Err(format!("invalid identifier {name:?}"));
        }
        let type_name = arguments.get("type").unwrap_or("string");
        if !matches!(type_name, "string" | "int" | "number" | "bool") {
            return Err(format!("invalid type {type_name:?}"));
        }
        let shorthands = arguments.get("short").into_iter();
        Ok(TagRequest {
            name,
            type_name,
            shorthands: shorthands.flat_map(|names| names.split('|')).collect(),
            variable: arguments.get("var").filter(|name| !name.is_empty()),
        })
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
            let ExprKind::Number(written) = parsed.kind else {
                return None;
            };
            if type_name == "int" && Number::parse_literal(&written).ok()?.kind() != Kind::INT {
                return None;
            }
            let magnitude = ExprKind::Number(written);
            if number.starts_with('-') {
                ExprKind::Unary(UnaryOp::Minus, Box::new(Expr::new(magnitude, span)))
            } else {
                magnitude
            }
        }
    };
    Some(Expr::new(kind, span))
}
