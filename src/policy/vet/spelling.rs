//! Finds the names and literals in a rule that no document can ever match.

use std::sync::Arc;

use pravo_cue::syntax::ast::{BinaryOp, Expr, ExprKind, Field, UnaryOp};
use pravo_cue::{Class, Diagnostic, Kind, Position, Source, Span, nearest, stdlib};

use super::super::text::scope;
use super::facts::Facts;
use super::names::{Place, Scope, Step};
use super::shape::{Catalog, PLAN, Shape};

/// The words of other tools, and what the document calls the same thing.
const SYNONYMS: [(&str, &str); 11] = [
    ("destroy", "delete"),
    ("remove", "delete"),
    ("add", "create"),
    ("change", "update"),
    ("modify", "update"),
    ("recreate", "replace"),
    ("connect", "call"),
    ("resource", "managed"),
    ("address", "addr"),
    ("resource_changes", "changes"),
    ("object", "after"),
];

pub struct Speller<'a> {
    catalog: &'a Catalog,
    source: &'a Arc<Source>,
    /// Fields that the rule declares and `#Plan` lacks.
    pub foreign_fields: Vec<Diagnostic>,
    pub faults: Vec<Diagnostic>,
}

impl<'a> Speller<'a> {
    pub fn new(catalog: &'a Catalog, source: &'a Arc<Source>) -> Speller<'a> {
        Speller {
            catalog,
            source,
            foreign_fields: Vec::new(),
            faults: Vec::new(),
        }
    }

    /// Checks a field of the rule. Whether a document may lack it.
    pub fn declared(&mut self, place: &Place, field: &Field, facts: &Facts) -> bool {
        if let Some(guess) = self.missing(place, &Facts::default()) {
            let mut fault = self.fault("field not allowed".to_owned(), field.label.span);
            fault.path = place.path();
            fault.hint = Some(match guess {
                Some(guess) => format!("did you mean {guess}?"),
                None => "the document has no such key; start a helper's name with _".to_owned(),
            });
            self.foreign_fields.push(fault);
        } else {
            self.check_key(place, field.label.span, facts);
        }
        let is_side = matches!(place.in_entry(), Some((_, "before" | "after", [])));
        !is_side && place.path().to_string() != "resources" && self.may_be_absent(place)
    }

    /// Checks a selection. Whether a document may lack what it reads.
    pub fn read(&mut self, expr: &'a Expr, scope: &Scope<'a>, facts: &Facts) -> bool {
        let span = match &expr.kind {
            ExprKind::Selector(_, label, _) => label.span,
            ExprKind::Index(_, index) => index.span,
            _ => return false,
        };
        let Some(place) = scope.place_of(expr) else {
            // A helper that is built from the document may lack anything.
            return scope.reads_document(expr);
        };
        self.check_key(&place, span, facts);
        self.may_be_absent(&place)
    }

    pub fn untested(&mut self, place: &Place, reference: &Expr) {
        if let (true, Some(name)) = (self.may_be_absent(place), scope::ident(reference)) {
            let fault = self.fault(
                format!("cannot reference optional field: {name}"),
                reference.span,
            );
            let hint = format!("test it first, with {name} != _|_");
            self.faults.push(fault.with_hint(hint));
        }
    }

    /// Checks an expression that is unified with a place.
    pub fn constraint(&mut self, place: &Place, expr: &'a Expr, scope: &Scope<'a>) {
        match &expr.kind {
            ExprKind::String(_) => self.candidates(place, expr, scope),
            ExprKind::Unary(UnaryOp::Equal | UnaryOp::NotEqual, operand) => {
                self.candidates(place, operand, scope);
            }
            ExprKind::Unary(UnaryOp::Match | UnaryOp::NotMatch, pattern) => {
                self.pattern(place, pattern, scope);
            }
            _ => {}
        }
    }

    pub fn comparison(
        &mut self,
        left: &'a Expr,
        op: BinaryOp,
        right: &'a Expr,
        scope: &Scope<'a>,
        facts: &Facts,
    ) {
        match op {
            BinaryOp::Equal | BinaryOp::NotEqual => {
                for (subject, other) in [(left, right), (right, left)] {
                    if let Some(place) = scope.place_of(subject) {
                        self.candidates(&place, other, scope);
                        self.same_kind(&place, other, facts);
                    }
                }
            }
            BinaryOp::Match | BinaryOp::NotMatch => {
                if let Some(place) = scope.place_of(left) {
                    self.pattern(&place, right, scope);
                }
            }
            _ => {}
        }
    }

    /// Checks the strings that the value at a place is compared with.
    pub fn candidates(&mut self, place: &Place, expr: &'a Expr, scope: &Scope<'a>) {
        let is_type = matches!(place.in_entry(), Some((_, "type", [])));
        let names = self.names_at(place);
        for (text, literal) in scope.strings(expr).literals {
            let message = match &names {
                Some(names) if !names.contains(text) => {
                    let advice = match guess(text, names.iter().map(|name| &**name)) {
                        Some(guess) => format!(", did you mean {guess:?}"),
                        None => format!("; it is one of {}", names.join(", ")),
                    };
                    format!("{} is never {text:?}{advice}", last_key(place))
                }
                None if is_type && self.catalog.lacks(text) => {
                    let advice = advice(guess(text, self.catalog.names()));
                    format!("no provider in use has the type {text:?}{advice}")
                }
                _ => continue,
            };
            self.faults.push(self.fault(message, literal.span));
        }
    }

    /// Checks the second argument of `strings.HasPrefix`, `HasSuffix` or `Contains`.
    pub fn part(&mut self, place: &Place, test: &str, expr: &'a Expr, scope: &Scope<'a>) {
        let Some(names) = self.names_at(place) else {
            return;
        };
        for (part, literal) in scope.strings(expr).literals {
            let has_part = |name: &Arc<str>| match test {
                "HasPrefix" => name.starts_with(&**part),
                "HasSuffix" => name.ends_with(&**part),
                _ => name.contains(&**part),
            };
            if !names.iter().any(has_part) {
                self.never_matches(place, part, &names, literal.span);
            }
        }
    }

    fn pattern(&mut self, place: &Place, expr: &'a Expr, scope: &Scope<'a>) {
        let Some(names) = self.names_at(place) else {
            return;
        };
        for (text, literal) in scope.strings(expr).literals {
            let matches_none = stdlib::compile_regex(text)
                .is_ok_and(|pattern| !names.iter().any(|name| pattern.is_match(name)));
            if matches_none {
                self.never_matches(place, text, &names, literal.span);
            }
        }
    }

    fn never_matches(&mut self, place: &Place, text: &str, names: &[Arc<str>], span: Span) {
        let (key, names) = (last_key(place), names.join(", "));
        let message = format!("{key} never matches {text:?}; it is one of {names}");
        self.faults.push(self.fault(message, span));
    }

    /// `encrypted == "false"` is false for every boolean.
    fn same_kind(&mut self, place: &Place, literal: &Expr, facts: &Facts) {
        let (kind, noun) = match literal.kind {
            ExprKind::String(_) => (Kind::STRING, "string"),
            ExprKind::Number(_) => (Kind::NUMBER, "number"),
            ExprKind::Bool(_) => (Kind::BOOL, "bool"),
            _ => return,
        };
        let shapes = self.shapes(&place.0, facts);
        if let Some(shape) = shapes.first()
            && !shapes.iter().any(|shape| shape.kind().overlaps(kind))
        {
            let (key, actual) = (last_key(place), shape.kind());
            let message = format!("{key} is a {actual}, so it never equals a {noun}");
            self.faults.push(self.fault(message, literal.span));
        }
    }

    fn check_key(&mut self, place: &Place, span: Span, facts: &Facts) {
        let Some(guess) = self.missing(place, facts) else {
            return;
        };
        let (key, advice) = (last_key(place), advice(guess));
        let types = place.in_entry().and_then(|(entry, _, rest)| {
            let types = facts.types_of(&entry).filter(|_| !rest.is_empty())?;
            Some(types.join(" or "))
        });
        let parent = Place(place.0[..place.0.len() - 1].to_vec());
        let is_list = |shape: &Shape| matches!(shape, Shape::List(_));
        let message = if self.shapes(&parent.0, facts).iter().all(is_list) {
            format!("{} is a list, so it has no {key:?}", last_key(&parent))
        } else if let Some(types) = types {
            format!("{types} has no attribute {key:?}{advice}")
        } else {
            format!("the document has no key {key:?} there{advice}")
        };
        self.faults.push(self.fault(message, span));
    }

    /// `Some` if the place's last key is the first that cannot exist, with the nearest that can.
    fn missing(&self, place: &Place, facts: &Facts) -> Option<Option<String>> {
        let (Step::Key(key), parent) = place.0.split_last()? else {
            return None;
        };
        let parents = self.shapes(parent, facts);
        if parents.is_empty() || !self.shapes(&place.0, facts).is_empty() {
            return None;
        }
        let members = parents.iter().filter_map(|shape| match shape {
            Shape::Struct(members) => Some(members.keys().map(|name| &**name)),
            _ => None,
        });
        Some(guess(key, members.flatten()))
    }

    /// Every shape that a place may have. None, if it cannot exist.
    fn shapes(&self, steps: &[Step], facts: &Facts) -> Vec<Shape> {
        let place = Place(steps.to_vec());
        let (mut shapes, rest) = match place.in_entry() {
            Some((entry, "before" | "after" | "values", rest))
                if let Some(types) = facts.types_of(&entry) =>
            {
                let shapes = types.iter().flat_map(|name| self.catalog.shapes(name));
                (shapes.collect(), rest)
            }
            _ => (vec![PLAN.clone()], steps),
        };
        for step in rest {
            let inside = shapes.iter().filter_map(|shape| match (shape, step) {
                (Shape::Any, _) | (Shape::Struct(_), Step::Element(_)) => Some(Shape::Any),
                (Shape::Struct(members), Step::Key(key)) => Some(members.get(key)?.shape.clone()),
                (Shape::Map(element), _) | (Shape::List(element), Step::Element(_)) => {
                    Some(Shape::clone(element))
                }
                _ => None,
            });
            shapes = inside.collect();
        }
        shapes
    }

    fn names_at(&self, place: &Place) -> Option<Arc<[Arc<str>]>> {
        match &self.shapes(&place.0, &Facts::default())[..] {
            [Shape::Names(names)] => Some(names.clone()),
            _ => None,
        }
    }

    /// Whether `#Plan` leaves the type of a place open.
    pub fn is_open(&self, place: &Place) -> bool {
        matches!(self.shapes(&place.0, &Facts::default())[..], [Shape::Any])
    }

    fn may_be_absent(&self, place: &Place) -> bool {
        let Some((last, parent)) = place.0.split_last() else {
            return false;
        };
        match (&self.shapes(parent, &Facts::default())[..], last) {
            ([Shape::Struct(members)], Step::Key(key)) => {
                members.get(key).is_none_or(|member| member.is_optional)
            }
            _ => true,
        }
    }

    fn fault(&self, message: String, span: Span) -> Diagnostic {
        let source = self.source.clone();
        Diagnostic::new(Class::Source, message).at(Position { source, span }, "here")
    }
}

fn last_key(place: &Place) -> &str {
    let key = place.0.iter().rev().find_map(|step| match step {
        Step::Key(key) => Some(&**key),
        Step::Element(_) => None,
    });
    key.unwrap_or("the document")
}

fn guess<'n>(wrong: &str, names: impl Iterator<Item = &'n str>) -> Option<String> {
    let names: Vec<_> = names.collect();
    let synonym = SYNONYMS
        .iter()
        .find(|(other, ours)| other.eq_ignore_ascii_case(wrong) && names.contains(ours));
    let found = synonym.map(|(_, ours)| *ours);
    found.or_else(|| nearest(wrong, names)).map(str::to_owned)
}

fn advice(guess: Option<String>) -> String {
    guess.map_or_else(String::new, |guess| format!(", did you mean {guess:?}"))
}
