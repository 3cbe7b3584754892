//! Attaches an HCL file's comments and blank lines to the CUE declarations that were made from it.
//!
//! A comment follows the code that it is above or beside, wherever that has moved. Any other, such
//! as one within a call, goes above the nearest enclosing declaration.

use std::collections::BTreeMap;
use std::sync::Arc;

use pravo_cue::syntax::descend;
use pravo_cue::{Source, Span};

use super::{Decl, DeclKind, Expr, Kind};
use crate::hcl::syntax::{File, scan};

pub struct Comments<'a> {
    source: &'a Arc<Source>,
    /// The comments that are not yet attached, as a map from start offset to end offset.
    unattached: BTreeMap<u32, u32>,
}

/// Turns one line of text into a CUE comment. No space is put before a rule of `#` or `/`.
pub fn line(text: &str) -> String {
    let text = text.trim_end().replace(
        |c: char| c.is_control() && c != '\t' || c == '\u{feff}',
        " ",
    );
    let is_bare = text.is_empty() || text.starts_with([' ', '#', '/']);
    format!("//{}{text}", if is_bare { "" } else { " " })
}

fn lines(comment: &str) -> Vec<String> {
    match comment.strip_prefix("/*") {
        Some(inside) => inside
            .trim_end_matches("*/")
            .trim()
            .lines()
            .map(line)
            .collect(),
        None => vec![line(
            comment
                .strip_prefix('#')
                .or(comment.strip_prefix("//"))
                .unwrap_or(comment),
        )],
    }
}

impl<'a> Comments<'a> {
    pub fn attach(file: &'a File, decls: &mut Vec<Decl>) {
        let found = scan(file.source.text()).comments.into_iter();
        let unattached = found.map(|it| (it.start as u32, it.end as u32)).collect();
        let mut comments = Comments {
            source: &file.source,
            unattached,
        };
        comments.members(
            decls,
            Some(Span {
                start: 0,
                end: u32::MAX,
            }),
        );
    }

    fn text(&self, start: u32, end: u32) -> &'a str {
        self.source
            .text()
            .get(start as usize..end as usize)
            .unwrap_or_default()
    }

    fn span_of(&self, origin: Option<&pravo_cue::Position>) -> Option<Span> {
        origin
            .filter(|it| Arc::ptr_eq(&it.source, self.source))
            .map(|it| it.span)
    }

    /// Attaches comments to `decls`. Those left over within `braces` stay there, in source order
    /// among the members.
    fn members(&mut self, decls: &mut Vec<Decl>, braces: Option<Span>) {
        for (index, decl) in decls.iter_mut().enumerate() {
            descend(|| self.declaration(decl, index == 0));
        }
        let Some(braces) = braces else { return };
        for decl in decls.iter_mut() {
            if let Some(span) = self.span_of(decl.origin.as_ref()) {
                let mut earlier = self.take(braces.start, span.start);
                // A blank line shows that these comments are not about this member.
                if !earlier.is_empty() && decl.above.first().is_none_or(|it| !it.is_empty()) {
                    earlier.push(String::new());
                }
                decl.above.splice(..0, earlier);
            }
        }
        let above = self.take(braces.start, braces.end);
        if !above.is_empty() {
            decls.push(Decl {
                above,
                ..DeclKind::CommentsOnly.into()
            });
        }
    }

    fn declaration(&mut self, decl: &mut Decl, is_first: bool) {
        let span = self.span_of(decl.origin.as_ref());
        if let Some(span) = span {
            let mut above = self.take_above(span.start);
            if is_first && above.first().is_some_and(String::is_empty) {
                above.remove(0);
            }
            decl.above.splice(..0, above);
            decl.beside = self.take_beside(span.end);
        }
        match &mut decl.kind {
            DeclKind::Field(_, value, _) | DeclKind::Value(value) => self.expression(value),
            DeclKind::Comprehension(_, body) => self.expression(body),
            DeclKind::CommentsOnly => {}
        }
        if let Some(span) = span {
            decl.above.extend(self.take(span.start, span.end));
        }
    }

    fn expression(&mut self, expr: &mut Expr) {
        let braces = self.span_of(expr.origin.as_ref());
        descend(|| match &mut expr.kind {
            Kind::Struct(decls) if !decls.is_empty() => self.members(decls, braces),
            Kind::List(decls) if decls.iter().all(|it| it.origin.is_some()) => {
                self.members(decls, None)
            }
            Kind::List(decls) => {
                for decl in decls {
                    if let DeclKind::Comprehension(_, body) | DeclKind::Value(body) = &mut decl.kind
                    {
                        self.expression(body);
                    }
                }
            }
            Kind::Field(decl) => {
                if let DeclKind::Field(_, value, _) = &mut decl.kind {
                    self.expression(value);
                }
            }
            Kind::Call(_, arguments) => arguments.iter_mut().for_each(|it| self.expression(it)),
            Kind::Binary(_, "&", right) => self.expression(right),
            _ => {}
        });
    }

    fn take(&mut self, start: u32, end: u32) -> Vec<String> {
        let within = Vec::from_iter(
            self.unattached
                .extract_if(start..end.max(start), |_, _| true),
        );
        within
            .into_iter()
            .flat_map(|(start, end)| lines(self.text(start, end)))
            .collect()
    }

    /// The comments and blank lines between a place and whatever else comes before it.
    fn take_above(&mut self, mut at: u32) -> Vec<String> {
        let mut above = Vec::new();
        loop {
            let before = self.text(0, at).trim_end().len() as u32;
            if self.text(before, at).matches('\n').count() > 1 && before > 0 {
                above.push(vec![String::new()]);
            }
            let last = self
                .unattached
                .range(..at)
                .next_back()
                .map(|(&start, &end)| (start, end));
            let Some((start, end)) = last.filter(|&(_, end)| end >= before) else {
                break;
            };
            self.unattached.remove(&start);
            above.push(lines(self.text(start, end)));
            at = start;
        }
        above.into_iter().rev().flatten().collect()
    }

    fn take_beside(&mut self, at: u32) -> Option<String> {
        let (&start, &end) = self.unattached.range(at..).next()?;
        let is_beside = self
            .text(at, start)
            .chars()
            .all(|c| matches!(c, ' ' | '\t' | ','));
        let [only] = lines(self.text(start, end))
            .try_into()
            .ok()
            .filter(|_| is_beside)?;
        self.unattached.remove(&start);
        Some(only)
    }
}
