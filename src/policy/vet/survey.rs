//! Walks a rule beside the shape of the document, without evaluating either.

use std::collections::HashSet;

use pravo_cue::stdlib;
use pravo_cue::syntax::ast::{
    BinaryOp, ClauseKind, Comprehension, Decl, DeclKind, Expr, ExprKind, Field, LabelKind,
    Presence, UnaryOp,
};
use pravo_cue::syntax::descend;

use super::super::text::scope;
use super::facts::Facts;
use super::names::{Frame, Meaning, Place, Scope, Step, key_of};
use super::spelling::Speller;

/// A definition that names itself is followed to this depth of the document, and no further.
const DEEPEST_PLACE: usize = 12;

/// Definitions that name each other several times could be followed along very many paths.
const MOST_FOLLOWED: usize = 10_000;

pub struct Survey<'a> {
    pub speller: Speller<'a>,
    pub names_resources: bool,
    /// Something is unified with the whole document that the text alone does not show in full, as
    /// in `#Rules[name]`. Any struct of the text may then be a part of the rule.
    pub has_unread_part: bool,
    /// A struct at no known place has a field that could be the document's `resources`.
    pub has_resources_elsewhere: bool,
    /// Whether some document could fail the rule. In doubt, true.
    pub constrains: bool,
    followed: HashSet<(u32, Place, Facts)>,
}

#[derive(Clone, Default)]
struct Context<'a> {
    scope: Scope<'a>,
    facts: Facts,
    /// An optional field may be read here, since a test may protect the read.
    is_guarded: bool,
}

impl<'a> Context<'a> {
    fn with(&self, frame: Frame<'a>) -> Context<'a> {
        Context {
            scope: self.scope.with(frame),
            ..self.clone()
        }
    }

    fn guarded(&self) -> Context<'a> {
        Context {
            is_guarded: true,
            ..self.clone()
        }
    }
}

impl<'a> Survey<'a> {
    pub fn of(decls: &'a [Decl], speller: Speller<'a>) -> Survey<'a> {
        let mut survey = Survey {
            speller,
            names_resources: false,
            has_unread_part: false,
            has_resources_elsewhere: false,
            constrains: false,
            followed: HashSet::new(),
        };
        survey.block(decls, Some(&Place::default()), &Context::default());
        survey
    }

    fn block(&mut self, decls: &'a [Decl], at: Option<&Place>, outer: &Context<'a>) {
        let context = outer.with(Frame::Block(decls, at.cloned()));
        for decl in decls {
            match &decl.kind {
                DeclKind::Field(field) => self.field(field, at, &context),
                DeclKind::Embedding(expr) => self.expr(expr, at, &context),
                DeclKind::Let(binding) => self.expr(&binding.value, None, &context.guarded()),
                DeclKind::Comprehension(inner) => self.comprehension(inner, at, &context),
                _ => {}
            }
        }
    }

    fn field(&mut self, field: &'a Field, at: Option<&Place>, outer: &Context<'a>) {
        let mut context = outer.clone();
        for name in scope::bound_in_value(field) {
            context = context.with(Frame::Alias(name, None));
        }
        let Some(at) = at else {
            // A container's `resources` is a struct, and the document's is a list.
            self.has_resources_elsewhere |= match key_of(field) {
                Some(key) => {
                    &**key == "resources" && !matches!(field.value.kind, ExprKind::Struct(_))
                }
                None => can_select(field, "resources", &context.scope),
            };
            return self.expr(&field.value, None, &context);
        };
        if let Some(key) = key_of(field) {
            let place = at.then(Step::Key(key.clone()));
            self.names_resources |= at.0.is_empty() && &**key == "resources";
            let may_be_absent = self.speller.declared(&place, field, &context.facts);
            self.constrains |= may_be_absent && field.presence != Presence::Optional;
            return self.expr(&field.value, Some(&place), &context);
        }
        self.names_resources |= at.0.is_empty() && can_select(field, "resources", &context.scope);
        self.constrains |= match &field.label.kind {
            LabelKind::Ident(name) => {
                let is_constrained = outer.scope.declarations_of(name) > 1;
                // At the top and unguarded, it fails for every document or for none.
                let is_conditional = context.is_guarded || !at.0.is_empty();
                (is_constrained || can_fail(&field.value))
                    && (is_conditional || context.scope.reads_document(&field.value))
            }
            _ => true,
        };
        self.expr(&field.value, None, &context);
    }

    fn comprehension(&mut self, inner: &'a Comprehension, at: Option<&Place>, outer: &Context<'a>) {
        let mut context = outer.clone();
        for clause in &inner.clauses {
            context = match &clause.kind {
                ClauseKind::If(condition) => {
                    self.expr(condition, None, &context);
                    context.facts.learn(condition, &context.scope);
                    context.guarded()
                }
                ClauseKind::Let(binding) => {
                    self.expr(&binding.value, None, &context.guarded());
                    context.with(Frame::Let(&binding.name.name, &binding.value))
                }
                ClauseKind::For { key, value, source } => {
                    self.expr(source, None, &context);
                    if let Some(key) = key {
                        context = context.with(Frame::Alias(&key.name, None));
                    }
                    context.with(Frame::Each(&value.name, source)).guarded()
                }
            };
        }
        self.expr(&inner.body, at, &context);
    }

    /// `at` is the place that the expression is unified with, if there is one and it is known.
    fn expr(&mut self, expr: &'a Expr, at: Option<&Place>, context: &Context<'a>) {
        descend(|| match &expr.kind {
            ExprKind::Struct(block) => self.block(&block.decls, at, context),
            ExprKind::List(block) => self.list(expr, &block.decls, at, context),
            ExprKind::Paren(inner, _) | ExprKind::Unary(UnaryOp::Default, inner) => {
                self.expr(inner, at, context);
            }
            ExprKind::Alias(alias, inner) => {
                let context = context.with(Frame::Alias(&alias.name, at.cloned()));
                self.expr(inner, at, &context);
            }
            ExprKind::Binary(first, rest) => {
                self.binary(expr, first, &rest[0].operand, rest[0].op, at, context);
            }
            ExprKind::Ident(name) => self.name(expr, name, at, context),
            kind => {
                if let Some(at) = at {
                    self.constrains = true;
                    self.has_unread_part |= at.0.is_empty() && !is_error(expr);
                    self.speller.constraint(at, expr, &context.scope);
                    if let ExprKind::Selector(base, label, _) = kind {
                        for (member, scope) in context.scope.members(base, label.name()) {
                            self.follow(member, scope, at, context);
                        }
                    }
                }
                self.constrains |= self.speller.read(expr, &context.scope, &context.facts);
                if let ExprKind::Call(function, arguments, _) = kind {
                    self.call(function, arguments, at, context);
                } else {
                    kind.each_child(&mut |child| self.expr(child, None, context));
                }
            }
        });
    }

    fn list(&mut self, list: &Expr, decls: &'a [Decl], at: Option<&Place>, context: &Context<'a>) {
        let element = at.map(|at| at.then(Step::Element(list.span.start)));
        let is_fixed = |decl: &Decl| !matches!(decl.kind, DeclKind::Ellipsis(_));
        self.constrains |= at.is_some() && (decls.is_empty() || decls.iter().any(is_fixed));
        self.elements(decls, element.as_ref(), context);
    }

    /// Each element of a list literal is unified with `at`.
    fn elements(&mut self, decls: &'a [Decl], at: Option<&Place>, context: &Context<'a>) {
        for decl in decls {
            match &decl.kind {
                DeclKind::Comprehension(inner) => self.comprehension(inner, at, context),
                kind => kind.each_child(&mut |child| self.expr(child, at, context)),
            }
        }
    }

    fn binary(
        &mut self,
        whole: &'a Expr,
        left: &'a Expr,
        right: &'a Expr,
        op: BinaryOp,
        at: Option<&Place>,
        outer: &Context<'a>,
    ) {
        let is_test = |expr: &Expr| matches!(expr.kind, ExprKind::Bottom);
        let mut context = outer.clone();
        context.is_guarded |= is_test(left) || is_test(right);
        let mut operands_at = None;
        match op {
            BinaryOp::Unify => operands_at = at,
            BinaryOp::Disjoin => (operands_at, context.is_guarded) = (at, true),
            BinaryOp::Or => context.is_guarded = true,
            BinaryOp::And => {
                context.is_guarded = true;
                context.facts.learn(whole, &outer.scope);
            }
            op => (self.speller).comparison(left, op, right, &context.scope, &context.facts),
        }
        self.constrains |= at.is_some() && operands_at.is_none();
        (whole.kind).each_child(&mut |child| self.expr(child, operands_at, &context));
    }

    fn call(
        &mut self,
        function: &Expr,
        arguments: &'a [Expr],
        at: Option<&Place>,
        context: &Context<'a>,
    ) {
        let name = scope::function_name(function);
        if let (Some("Contains"), [list, element]) = (name, arguments)
            && !scope::mentions(function, "strings")
            && let Some(place) = context.scope.place_of(element)
        {
            self.speller.candidates(&place, list, &context.scope);
        }
        if let (Some(test @ ("HasPrefix" | "HasSuffix" | "Contains")), [text, part]) =
            (name, arguments)
            && let Some(place) = context.scope.place_of(text)
        {
            self.speller.part(&place, test, part, &context.scope);
        }
        for (index, argument) in arguments.iter().enumerate() {
            match (scope::ident(function), index, &argument.kind) {
                (Some("close" | "matchIf"), ..) => self.expr(argument, at, context),
                (Some("and" | "or"), 0, ExprKind::List(list))
                | (Some("matchN"), 1, ExprKind::List(list)) => {
                    self.elements(&list.decls, at, context)
                }
                _ => self.expr(argument, None, context),
            }
        }
    }

    /// Goes on with a helper's value, which a reference unifies with a place.
    fn follow(&mut self, value: &'a Expr, scope: Scope<'a>, at: &Place, outer: &Context<'a>) {
        let visit = (value.span.start, at.clone(), outer.facts.clone());
        let is_in_reach = at.0.len() < DEEPEST_PLACE && self.followed.len() < MOST_FOLLOWED;
        self.has_unread_part |= at.0.is_empty() && !is_in_reach;
        if is_in_reach && self.followed.insert(visit) {
            let context = Context {
                scope,
                ..outer.clone()
            };
            self.expr(value, Some(at), &context);
        }
    }

    fn name(&mut self, expr: &'a Expr, name: &str, at: Option<&Place>, context: &Context<'a>) {
        match (context.scope.meaning(name), at) {
            (Meaning::Values(values, scope), Some(at)) if at.0.len() < DEEPEST_PLACE => {
                for value in values {
                    self.follow(value, scope.clone(), at, context);
                }
            }
            (Meaning::Predeclared, Some(at)) => {
                self.constrains |= name != "_" && self.speller.is_open(at);
            }
            (meaning, _) => {
                self.constrains |= at.is_some();
                self.has_unread_part |= at.is_some_and(|at| at.0.is_empty());
                if let Meaning::Place { place, is_optional } = meaning
                    && is_optional
                    && !context.is_guarded
                {
                    self.speller.untested(&place, expr);
                }
            }
        }
    }
}

fn is_error(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Call(function, ..) => scope::ident(function) == Some("error"),
        kind => matches!(kind, ExprKind::Bottom),
    }
}

/// Whether a pattern or a computed label singles out this key. `[string]` does not.
fn can_select<'a>(field: &'a Field, key: &str, scope: &Scope<'a>) -> bool {
    let (LabelKind::Dynamic(label) | LabelKind::Pattern { filter: label, .. }) = &field.label.kind
    else {
        return false;
    };
    if let ExprKind::Unary(UnaryOp::Match, pattern) = &label.kind {
        let mut patterns = scope.strings(pattern).literals.into_iter();
        return patterns
            .any(|(text, _)| stdlib::compile_regex(text).is_ok_and(|it| it.is_match(key)));
    }
    let mut names = scope.strings(label).literals.into_iter();
    names.any(|(name, _)| &**name == key)
}

/// Whether the value of a hidden field could be an error even if all that it reads is there.
/// `_ok: summary.destroy < 3` cannot: it is merely false.
fn can_fail(value: &Expr) -> bool {
    scope::any_within(value, &mut |inner| match &inner.kind {
        ExprKind::Bottom | ExprKind::Index(..) => true,
        ExprKind::Struct(block) => block.decls.len() > 1,
        ExprKind::Binary(_, rest) => rest[0].op == BinaryOp::Unify,
        ExprKind::Call(function, ..) => {
            !matches!(scope::function_name(function), Some("len" | "Contains"))
        }
        _ => false,
    })
}
