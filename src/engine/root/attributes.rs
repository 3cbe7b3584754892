//! Checks the `@pravo(…)` attributes in the user's files. CUE ignores attributes that it does not
//! know, so a misspelt `sensitive` would otherwise print the secret.

use std::collections::BTreeSet;
use std::sync::Arc;

use pravo_cue::load::ParsedFile;
use pravo_cue::syntax::ast::{Attribute, DeclKind, Expr, ExprKind};
use pravo_cue::{Diagnostic, Position, Source, nearest, syntax};

use super::error::fault;
use crate::providers::FLAGS;

/// What the `@pravo` attributes of the files read so far say.
#[derive(Default)]
pub struct Attributes {
    /// Whether any field is marked sensitive. If none is, results need not be searched for marks.
    pub mark_secrets: bool,
    /// The tags of such fields, and of the fields inside them.
    pub sensitive_tags: BTreeSet<String>,
    pub faults: Vec<Diagnostic>,
}

impl Attributes {
    pub fn read(&mut self, ParsedFile { source, ast }: &ParsedFile) {
        if source.text().contains("@pravo") {
            (ast.decls.iter()).for_each(|decl| self.declaration(&decl.kind, source, false));
        }
    }

    fn declaration(&mut self, decl: &DeclKind, source: &Arc<Source>, mut is_sensitive: bool) {
        match decl {
            DeclKind::Attribute(attribute) if &*attribute.name == "pravo" => {
                let message = "@pravo marks a field, so it must follow that field's value";
                self.faults.push(fault(message, at(attribute, source)));
            }
            DeclKind::Field(field) => {
                let named = |name| field.attributes.iter().filter(move |it| &*it.name == name);
                for attribute in named("pravo") {
                    self.check(attribute, source);
                    is_sensitive |= attribute.marks_sensitive();
                }
                self.mark_secrets |= is_sensitive;
                let tags = named("tag").filter(|_| is_sensitive);
                let names = tags.filter_map(|tag| tag.words().next());
                (self.sensitive_tags).extend(names.map(|name| name.trim_matches('"').to_owned()));
            }
            _ => {}
        }
        decl.each_child(&mut |child| self.expression(child, source, is_sensitive));
    }

    fn expression(&mut self, expr: &Expr, source: &Arc<Source>, is_sensitive: bool) {
        syntax::descend(|| match &expr.kind {
            ExprKind::Struct(block) | ExprKind::List(block) => {
                for decl in &block.decls {
                    self.declaration(&decl.kind, source, is_sensitive);
                }
            }
            other => other.each_child(&mut |child| self.expression(child, source, is_sensitive)),
        });
    }

    /// Rejects unknown words. Those that generated packages use are allowed, so their text can be
    /// copied.
    fn check(&mut self, attribute: &Attribute, source: &Arc<Source>) {
        for word in attribute.words() {
            let counted = word.split_once('=').map(|(name, _)| name);
            let name = counted.filter(|name| name.ends_with("_items"));
            if !FLAGS.contains(&name.unwrap_or(word)) {
                let meant = nearest(word, FLAGS).unwrap_or("sensitive");
                let message = format!("@pravo has no word {word:?}; did you mean {meant}?");
                self.faults.push(fault(message, at(attribute, source)));
            }
        }
    }
}

fn at(attribute: &Attribute, source: &Arc<Source>) -> Option<Position> {
    let (source, span) = (source.clone(), attribute.span);
    Some(Position { source, span })
}
