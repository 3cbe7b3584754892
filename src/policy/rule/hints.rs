//! Adds hints to compile errors about a name that a rule reads and nothing declares.
//!
//! ```cue
//! changes: [...{if type == "local_file" {after: size <=9}}]
//! ```
//!
//! To the compiler `type` and `size` are both unknown references. The shape of the document says
//! that the first is a key which lacks its declaration, and that the second may lack a colon.

use std::sync::Arc;

use pravo_cue::syntax::ast::{Decl, DeclKind, Expr, ExprKind, File, LabelKind};
use pravo_cue::syntax::{self, descend};
use pravo_cue::{Class, Diagnostics, Source, Span};

use super::shape::{PLAN, Shape};
use super::text::{default_name, layout, scope};
use super::{PACK_PATH, PRAVO_PATH};

/// Hints are limited, since each one takes a walk over its file.
const MAX_HINTS: usize = 50;

/// The precedence of `==`, `<=`, `=~` and their like.
const COMPARISON: u8 = 5;

/// Where the rules are in the files that failed to compile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RuleLocation {
    /// The file is a rule.
    WholeFile,
    /// In the `rule` of each policy, and in the definitions that those name.
    InPolicies,
}

/// Adds hints to the errors of a compilation.
pub fn with_hints(mut errors: Diagnostics, rules: RuleLocation) -> Diagnostics {
    let mut parsed: Option<(Arc<Source>, Option<File>)> = None;
    let own = errors.0.iter_mut().filter(|it| it.class == Class::Source);
    for error in own.take(MAX_HINTS) {
        let Some(position) = error.marks.first().map(|mark| &mark.position) else {
            continue;
        };
        parsed.take_if(|(source, _)| !Arc::ptr_eq(source, &position.source));
        let read = || {
            (
                position.source.clone(),
                syntax::parse(&position.source).ok(),
            )
        };
        if let (_, Some(file)) = parsed.get_or_insert_with(read)
            && let Some(reference) = UnboundReference::at(file, position.span, rules)
        {
            error.hint = reference.hint(error.hint.take());
        }
    }
    errors
}

/// A struct that encloses a reference.
struct EnclosingStruct {
    /// The part of the document that it is unified with, if that is plain to see.
    shape: Option<&'static Shape>,
    /// The labels that lead to it from the top of the rule.
    labels: Vec<Arc<str>>,
}

/// A name that nothing binds.
#[derive(Default)]
struct UnboundReference {
    name: Arc<str>,
    /// What is selected from it, in order.
    members: Vec<Arc<str>>,
    /// The operator or `[` after the reference, if the author may have meant a field and left out
    /// its colon.
    next_token: Option<&'static str>,
    /// Whether a string could stand in its place: it is a whole value, or is compared with one.
    may_be_text: bool,
    /// The enclosing structs, outermost first. The last stands for the value that holds the
    /// reference. It is empty outside a rule.
    levels: Vec<EnclosingStruct>,
    is_bound: bool,
}

impl UnboundReference {
    fn at(file: &File, span: Span, rules: RuleLocation) -> Option<UnboundReference> {
        let mut search = ReferenceFinder {
            span,
            in_rules: Vec::new(),
            bound: Vec::new(),
            found: UnboundReference::default(),
        };
        for import in file.imports() {
            let given = import.name.as_ref().map(|it| it.name.clone());
            (search.bound).push(given.unwrap_or_else(|| default_name(&import.path).into()));
        }
        let mut whole = layout::whole(&file.decls);
        match rules {
            RuleLocation::WholeFile => search.enter_rule(Some(&PLAN)),
            RuleLocation::InPolicies => search.in_rules = definitions_in_rules(&mut whole),
        }
        search.expression(&whole, true, false);
        Some(search.found).filter(|found| !found.name.is_empty() && !found.is_bound)
    }

    /// `known` is the compiler's hint.
    fn hint(&self, known: Option<String>) -> Option<String> {
        let name = &self.name;
        if let Some(member) = self.members.first() {
            let provided = [PACK_PATH, PRAVO_PATH].into_iter();
            let mut provided = provided.filter(|_| member.starts_with('#'));
            if let Some(path) = provided.find(|path| default_name(path) == &**name) {
                return Some(format!("add `import {path:?}` at the top of the file"));
            }
        }
        let Some(own) = self.document_key_hint() else {
            let is_text = self.may_be_text && !self.levels.is_empty() && !scope::is_special(name);
            let text = is_text.then(|| format!("if {name} is text, write \"{name}\""));
            let others = Vec::from_iter(text.into_iter().chain(self.attribute_hint()));
            return known.or((!others.is_empty()).then(|| others.join("; ")));
        };
        Some(match known {
            Some(known) => format!("{own}; or {known}"),
            None => own,
        })
    }

    /// The hint for a name that is a key of the document.
    fn document_key_hint(&self) -> Option<String> {
        let name = &self.name;
        let key_in = |level: &EnclosingStruct| level.shape?.member(name);
        if let (Some(field), Some(_)) = (self.as_field(), key_in(self.levels.last()?)) {
            return Some(format!(
                "to constrain a key, put a colon after it: `{field}`"
            ));
        }
        // A rule sets `approvals`, and no document has it.
        let mut levels = self.levels.iter().rev().filter(|_| &**name != "approvals");
        let Some((level, key)) = levels.find_map(|level| Some((level, key_in(level)?))) else {
            // A helper may be unified with a change anywhere.
            self.levels.last().filter(|it| it.shape.is_none())?;
            let change = element(&PLAN.member("changes")?.shape)?;
            let declaration = change.member(name)?.declaration(name);
            return Some(format!(
                "if this struct stands for a change, declare its key in it: `{declaration}`"
            ));
        };
        let place = match &level.labels[..] {
            [] => "at the top of the rule".to_owned(),
            [list] if &**list == "changes" => "in the struct of the change".to_owned(),
            [list] if &**list == "resources" => "in the struct of the resource".to_owned(),
            labels => format!("in the braces of {}", labels.join(".")),
        };
        let declaration = key.declaration(name);
        let hint = format!("a rule declares the keys that it reads: add `{declaration}` {place}");
        Some(match self.attribute_hint() {
            Some(other) => format!("{hint}; or, {other}"),
            None => hint,
        })
    }

    /// Below `before`, `after` and `values`, any name may be an attribute.
    fn attribute_hint(&self) -> Option<String> {
        let name = &self.name;
        let is_open = |level: &&EnclosingStruct| matches!(level.shape, Some(Shape::Any));
        self.levels.last().filter(is_open)?;
        if scope::is_special(name) {
            return None;
        }
        Some(match self.as_field() {
            Some(field) => format!("if {name} is an attribute, put a colon after it: `{field}`"),
            None => format!("if {name} is an attribute, declare it beside its use: `{name}: _`"),
        })
    }

    /// Suggests the field `after: size: <=…` for the expression `after.size <=9`.
    fn as_field(&self) -> Option<String> {
        let labels = Vec::from_iter([&self.name].into_iter().chain(&self.members).cloned());
        Some(format!("{}: {}…", labels.join(": "), self.next_token?))
    }
}

fn element(shape: &'static Shape) -> Option<&'static Shape> {
    match shape {
        Shape::List(element) | Shape::Map(element) => Some(element),
        Shape::Any => Some(shape),
        _ => None,
    }
}

/// The definitions that the `rule` fields of a file with policies name.
fn definitions_in_rules(file: &mut Expr) -> Vec<Arc<str>> {
    let mut names = Vec::new();
    if names_policy(file) {
        scope::each_decl(file, &mut |decl| {
            if let DeclKind::Field(field) = decl
                && field.label.name().is_some_and(|name| &**name == "rule")
            {
                scope::any_within(&field.value, &mut |inner| {
                    let name = scope::ident(inner).filter(|name| scope::is_special(name));
                    names.extend(name.map(Arc::from));
                    false
                });
            }
        });
    }
    names
}

fn names_policy(expr: &Expr) -> bool {
    scope::any_within(expr, &mut |it| scope::function_name(it) == Some("#Policy"))
}

/// Walks down the syntax tree to the reference at `span`, and records its context.
struct ReferenceFinder {
    span: Span,
    /// The definitions and hidden fields that the file's rules name.
    in_rules: Vec<Arc<str>>,
    /// The names in scope.
    bound: Vec<Arc<str>>,
    found: UnboundReference,
}

impl ReferenceFinder {
    fn enter_rule(&mut self, shape: Option<&'static Shape>) {
        let labels = Vec::new();
        self.found.levels.push(EnclosingStruct { shape, labels });
    }

    fn step(
        &mut self,
        label: Option<&Arc<str>>,
        next: impl Fn(&'static Shape) -> Option<&'static Shape>,
    ) {
        if let Some(EnclosingStruct { shape, labels }) = self.found.levels.last() {
            let labels = labels.iter().chain(label).cloned().collect();
            let shape = shape.and_then(next);
            self.found.levels.push(EnclosingStruct { shape, labels });
        }
    }

    /// `is_value` says that `expr` is the whole of a value or a member, and `in_policy` that it is
    /// unified with `#Policy`.
    fn expression(&mut self, expr: &Expr, is_value: bool, mut in_policy: bool) {
        match &expr.kind {
            ExprKind::Ident(name) if expr.span == self.span => {
                self.found.is_bound = self.bound.contains(name);
                self.found.name = name.clone();
                self.found.may_be_text |= is_value;
            }
            ExprKind::Selector(_, label, _) if self.starts_with_reference(expr) => {
                self.found.members.splice(..0, label.name().cloned());
            }
            // In `containers [{}]` the list was taken for an index.
            ExprKind::Index(base, index) if is_value && base.span == self.span => {
                self.found.next_token = matches!(index.kind, ExprKind::Struct(_)).then_some("[");
            }
            ExprKind::Binary(first, rest) => {
                let (op, operands) = (rest[0].op, rest.iter().map(|it| &it.operand));
                if is_value && self.starts_with_reference(first) && op.precedence() == COMPARISON {
                    self.found.next_token = Some(op.symbol());
                }
                self.found.may_be_text |=
                    op.precedence() == COMPARISON && rest[0].operand.span == self.span;
                let mut names = operands.chain([&**first]).map(scope::function_name);
                in_policy |= names.any(|name| name == Some("#Policy"));
            }
            ExprKind::Alias(alias, _) => self.bound.push(alias.name.clone()),
            ExprKind::Struct(block) | ExprKind::List(block) => {
                if matches!(expr.kind, ExprKind::List(_)) {
                    self.step(None, element);
                }
                (self.bound).extend(block.decls.iter().flat_map(scope::bound_by).cloned());
                let mut decls = block.decls.iter();
                if let Some(decl) = decls.find(|decl| scope::encloses(decl.span, self.span)) {
                    descend(|| self.declaration(decl, in_policy));
                }
                return;
            }
            _ => {}
        }
        // `a & b <=9` is `a & (b <=9)`, so an operand of `&` or `|` is a whole value too.
        let joins = matches!(&expr.kind, ExprKind::Binary(_, rest) if rest[0].op.precedence() <= 2);
        expr.kind.each_child(&mut |child| {
            if scope::encloses(child.span, self.span) {
                descend(|| self.expression(child, is_value && joins, in_policy));
            }
        });
    }

    fn declaration(&mut self, decl: &Decl, in_policy: bool) {
        (self.bound).extend(scope::bound_within(decl).into_iter().cloned());
        let mut is_value = matches!(decl.kind, DeclKind::Embedding(_));
        if let DeclKind::Field(field) = &decl.kind
            && scope::encloses(field.value.span, self.span)
        {
            let is_special =
                matches!(&field.label.kind, LabelKind::Ident(it) if scope::is_special(it));
            is_value = !is_special;
            match field.label.name() {
                Some(name) if self.found.levels.is_empty() => {
                    if in_policy && &**name == "rule" {
                        self.enter_rule(Some(&PLAN));
                    } else if self.in_rules.contains(name) {
                        self.enter_rule(None);
                    }
                }
                // A helper that has one of the lists stands for the whole document.
                Some(name) if self.is_in_helper() && super::EntryList::named(name).is_some() => {
                    self.enter_rule(Some(&PLAN));
                    self.step(Some(name), |shape| Some(&shape.member(name)?.shape));
                }
                Some(name) if !is_special => self.step(Some(name), |shape| match shape {
                    Shape::Struct(_) => Some(&shape.member(name)?.shape),
                    _ => element(shape),
                }),
                Some(_) => self.step(None, |_| None),
                None => self.step(None, element),
            }
            return self.expression(&field.value, is_value, false);
        }
        if let DeclKind::Let(_) = decl.kind {
            self.step(None, |_| None);
        }
        decl.kind.each_child(&mut |child| {
            if scope::encloses(child.span, self.span) {
                self.expression(child, is_value, in_policy);
            }
        });
    }

    /// Whether this is the reference, or a selection from it.
    fn starts_with_reference(&self, expr: &Expr) -> bool {
        scope::head(expr).is_some() && expr.span.start == self.span.start
    }

    fn is_in_helper(&self) -> bool {
        let last = self.found.levels.last();
        last.is_some_and(|level| level.shape.is_none() && level.labels.is_empty())
    }
}
