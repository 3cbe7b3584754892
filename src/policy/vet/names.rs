//! What the names in a rule stand for: a place in the document, or expressions of the rule.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use pravo_cue::syntax::ast::{
    BinaryOp, Decl, DeclKind, Expr, ExprKind, Field, LabelKind, Presence, UnaryOp,
};
use pravo_cue::syntax::descend;
use pravo_cue::{Path, Selector, Span};

use super::super::text::scope;

/// How many references in a row are followed. It bounds the work, and ends cycles.
const MOST_HOPS: usize = 6;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Step {
    Key(Arc<str>),
    /// Some element. Its number, an offset in the rule, tells two loops over one list apart.
    Element(u32),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Place(pub Vec<Step>);

impl Place {
    pub fn then(&self, step: Step) -> Place {
        Place(self.0.iter().cloned().chain([step]).collect())
    }

    /// For a place in one of `changes` or `resources`: that element, its key, and the rest.
    pub fn in_entry(&self) -> Option<(Place, &str, &[Step])> {
        match &self.0[..] {
            [Step::Key(list), Step::Element(_), Step::Key(key), rest @ ..]
                if matches!(&**list, "changes" | "resources") =>
            {
                Some((Place(self.0[..2].to_vec()), key, rest))
            }
            _ => None,
        }
    }

    pub fn path(&self) -> Path {
        let selector = |step: &Step| match step {
            Step::Key(key) => Selector::Field(key.clone()),
            Step::Element(_) => Selector::Index(0),
        };
        Path(self.0.iter().map(selector).collect())
    }
}

#[derive(Clone, Default)]
pub struct Scope<'a>(Option<Rc<Level<'a>>>);

/// A rule may have thousands of fields that name one another, so what is looked up is kept.
struct Level<'a> {
    frame: Frame<'a>,
    outer: Scope<'a>,
    /// The declarations of a block that bind each name.
    binders: OnceCell<HashMap<&'a str, Vec<&'a Decl>>>,
    /// By its offset, whether a value that stands in this scope may read the document.
    reads: RefCell<HashMap<u32, bool>>,
}

pub enum Frame<'a> {
    /// With the place that the block is unified with, if that is known.
    Block(&'a [Decl], Option<Place>),
    Let(&'a str, &'a Expr),
    /// A loop's variable, and the loop's source.
    Each(&'a str, &'a Expr),
    Alias(&'a str, Option<Place>),
}

pub enum Meaning<'a> {
    /// `is_optional` if the rule declares it with `?` only.
    Place {
        place: Place,
        is_optional: bool,
    },
    Values(Vec<&'a Expr>, Scope<'a>),
    Element(&'a Expr, Scope<'a>),
    /// Bound, to something that cannot be told from the text.
    Opaque,
    Predeclared,
}

/// The strings that an expression may be or list.
#[derive(Default)]
pub struct Strings<'a> {
    pub literals: Vec<(&'a Arc<str>, &'a Expr)>,
    /// It has members that are not literals.
    pub is_partial: bool,
}

/// The key that a field has in the document; `None` for hidden fields and definitions.
pub fn key_of(field: &Field) -> Option<&Arc<str>> {
    match &field.label.kind {
        LabelKind::Ident(name) if scope::is_special(name) => None,
        _ => field.label.name(),
    }
}

fn binders(decls: &[Decl]) -> HashMap<&str, Vec<&Decl>> {
    let mut binders = HashMap::<_, Vec<_>>::new();
    for decl in decls {
        for name in scope::bound_by(decl) {
            binders.entry(&**name).or_default().push(decl);
        }
    }
    binders
}

impl<'a> Level<'a> {
    fn binders_of(&self, name: &str) -> Option<&[&'a Decl]> {
        let Frame::Block(decls, _) = self.frame else {
            return None;
        };
        let all = self.binders.get_or_init(|| binders(decls));
        all.get(name).map(Vec::as_slice)
    }
}

impl<'a> Scope<'a> {
    pub fn with(&self, frame: Frame<'a>) -> Scope<'a> {
        Scope(Some(Rc::new(Level {
            frame,
            outer: self.clone(),
            binders: OnceCell::new(),
            reads: RefCell::default(),
        })))
    }

    /// How many declarations of the innermost block bind the name.
    pub fn declarations_of(&self, name: &str) -> usize {
        let binders = self.0.as_ref().and_then(|level| level.binders_of(name));
        binders.map_or(0, <[_]>::len)
    }

    pub fn meaning(&self, name: &str) -> Meaning<'a> {
        let mut scope = self;
        while let Some(level @ Level { frame, outer, .. }) = scope.0.as_deref() {
            match frame {
                Frame::Let(bound, value) if *bound == name => {
                    return Meaning::Values(vec![value], outer.clone());
                }
                Frame::Each(bound, source) if *bound == name => {
                    return Meaning::Element(source, outer.clone());
                }
                Frame::Alias(bound, place) if *bound == name => {
                    let is_optional = false;
                    let place = place.clone();
                    return place.map_or(Meaning::Opaque, |place| Meaning::Place {
                        place,
                        is_optional,
                    });
                }
                Frame::Block(_, place) => {
                    if let Some(binders) = level.binders_of(name) {
                        return scope.bound_by(binders, place.as_ref());
                    }
                }
                _ => {}
            }
            scope = outer;
        }
        Meaning::Predeclared
    }

    fn bound_by(&self, binders: &[&'a Decl], at: Option<&Place>) -> Meaning<'a> {
        let (mut values, mut key, mut is_optional) = (Vec::new(), None, true);
        for decl in binders {
            match &decl.kind {
                DeclKind::Let(binding) => values.push(&binding.value),
                DeclKind::Field(field) => {
                    values.push(&field.value);
                    key = key_of(field);
                    is_optional &= field.presence == Presence::Optional;
                }
                _ => {}
            }
        }
        match (at, key) {
            (Some(at), Some(key)) => Meaning::Place {
                place: at.then(Step::Key(key.clone())),
                is_optional,
            },
            _ => Meaning::Values(values, self.clone()),
        }
    }

    /// The place in the document that an expression reads whole.
    pub fn place_of(&self, expr: &'a Expr) -> Option<Place> {
        self.place_within(expr, MOST_HOPS)
    }

    fn place_within(&self, expr: &'a Expr, hops: usize) -> Option<Place> {
        match &expr.kind {
            ExprKind::Paren(inner, _) => self.place_within(inner, hops),
            ExprKind::Selector(base, label, _) => {
                let is_special = matches!(&label.kind, LabelKind::Ident(n) if scope::is_special(n));
                let key = label.name().filter(|_| !is_special)?;
                Some(self.place_within(base, hops)?.then(Step::Key(key.clone())))
            }
            ExprKind::Index(base, index) => {
                let step = match &index.kind {
                    ExprKind::String(text) => Step::Key(text.value.clone()),
                    _ => Step::Element(expr.span.start),
                };
                Some(self.place_within(base, hops)?.then(step))
            }
            ExprKind::Ident(name) => match self.meaning(name) {
                Meaning::Place { place, .. } => Some(place),
                Meaning::Values(values, scope) => {
                    scope.place_within(values.first()?, hops.checked_sub(1)?)
                }
                Meaning::Element(source, scope) => {
                    let list = scope.place_within(source, hops.checked_sub(1)?)?;
                    Some(list.then(Step::Element(source.span.start)))
                }
                Meaning::Opaque | Meaning::Predeclared => None,
            },
            _ => None,
        }
    }

    /// Whether an expression may read the document, however indirectly.
    pub fn reads_document(&self, expr: &Expr) -> bool {
        let mut followed = Vec::new();
        let reads = self.reads_within(expr, &mut followed);
        // In a cycle, a value was taken not to read while one that does was still being followed.
        for (level, offset) in followed.into_iter().filter(|_| reads) {
            let mut known = level.reads.borrow_mut();
            if known.get(&offset) == Some(&false) {
                known.remove(&offset);
            }
        }
        reads
    }

    fn value_reads(&self, value: &Expr, followed: &mut Vec<(Rc<Level<'a>>, u32)>) -> bool {
        let (Some(level), offset) = (&self.0, value.span.start) else {
            return false;
        };
        if let Some(&known) = level.reads.borrow().get(&offset) {
            return known;
        }
        level.reads.borrow_mut().insert(offset, false);
        followed.push((level.clone(), offset));
        let reads = pravo_cue::syntax::descend(|| self.reads_within(value, followed));
        level.reads.borrow_mut().insert(offset, reads);
        reads
    }

    fn reads_within(&self, expr: &Expr, followed: &mut Vec<(Rc<Level<'a>>, u32)>) -> bool {
        scope::any_within(expr, &mut |inner| {
            let (values, scope) = match scope::ident(inner).map(|name| self.meaning(name)) {
                Some(Meaning::Place { .. } | Meaning::Opaque) => return true,
                Some(Meaning::Values(values, scope)) => (values, scope),
                Some(Meaning::Element(source, scope)) => (vec![source], scope),
                Some(Meaning::Predeclared) | None => return false,
            };
            (values.into_iter()).any(|value| scope.value_reads(value, followed))
        })
    }

    pub fn strings(&self, expr: &'a Expr) -> Strings<'a> {
        let mut found = Strings::default();
        self.collect_strings(expr, MOST_HOPS, &mut found);
        found
    }

    fn collect_strings(&self, expr: &'a Expr, hops: usize, found: &mut Strings<'a>) {
        let mut inside = |kind: &'a ExprKind| {
            kind.each_child(&mut |child| self.collect_strings(child, hops, found));
        };
        let is_plain = |decl: &Decl| !matches!(decl.kind, DeclKind::Comprehension(_));
        match &expr.kind {
            ExprKind::String(text) => found.literals.push((&text.value, expr)),
            kind @ (ExprKind::Paren(..) | ExprKind::Unary(UnaryOp::Default, _)) => inside(kind),
            kind @ ExprKind::List(block) if block.decls.iter().all(is_plain) => inside(kind),
            kind @ ExprKind::Binary(_, rest)
                if matches!(rest[0].op, BinaryOp::Unify | BinaryOp::Disjoin) =>
            {
                inside(kind);
            }
            ExprKind::Ident(name) if hops > 0 => match self.meaning(name) {
                Meaning::Values(values, scope) => {
                    for value in values {
                        scope.collect_strings(value, hops - 1, found);
                    }
                }
                Meaning::Element(source, scope) => scope.collect_strings(source, hops - 1, found),
                Meaning::Predeclared => {}
                _ => found.is_partial = true,
            },
            ExprKind::Selector(base, label, _) if hops > 0 => {
                let members = self.members(base, label.name());
                found.is_partial |= members.is_empty();
                for (member, scope) in members {
                    scope.collect_strings(member, hops - 1, found);
                }
            }
            _ => found.is_partial = true,
        }
    }

    /// The declarations of `base.name`, as far as `base` is made of struct literals.
    pub fn members(&self, base: &'a Expr, name: Option<&Arc<str>>) -> Vec<(&'a Expr, Scope<'a>)> {
        self.members_within(base, name, &mut HashSet::new())
    }

    /// No expression is searched twice for one name, which ends cycles.
    fn members_within(
        &self,
        base: &'a Expr,
        name: Option<&Arc<str>>,
        followed: &mut HashSet<(Span, Option<Arc<str>>)>,
    ) -> Vec<(&'a Expr, Scope<'a>)> {
        if !followed.insert((base.span, name.cloned())) {
            return Vec::new();
        }
        let (mut members, mut parts) = (Vec::new(), Vec::new());
        match &base.kind {
            ExprKind::Struct(block) => {
                let scope = self.with(Frame::Block(&block.decls, None));
                for decl in &block.decls {
                    if let DeclKind::Field(field) = &decl.kind
                        && field.label.name() == name
                    {
                        members.push((&field.value, scope.clone()));
                    }
                }
            }
            ExprKind::Binary(_, rest) if rest[0].op != BinaryOp::Unify => {}
            kind @ (ExprKind::Paren(..) | ExprKind::Binary(..)) => {
                kind.each_child(&mut |child| parts.push((child, self.clone())));
            }
            ExprKind::Selector(outer, label, _) => {
                parts = descend(|| self.members_within(outer, label.name(), followed));
            }
            ExprKind::Ident(head) => {
                if let Meaning::Values(values, scope) = self.meaning(head) {
                    parts.extend(values.into_iter().map(|value| (value, scope.clone())));
                }
            }
            _ => {}
        }
        for (part, scope) in parts {
            members.extend(descend(|| scope.members_within(part, name, followed)));
        }
        members
    }
}
