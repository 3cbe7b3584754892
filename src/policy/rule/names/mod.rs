//! Finds the names and literals in a rule that no document can ever match.
//!
//! This file checks them against `#Plan`. `types` and `attributes` check them against a catalog.

mod attributes;
mod spelling;
mod types;

use std::sync::Arc;

use pravo_cue::{Class, Data, Diagnostic, Kind, Position, Source, Span, stdlib};
use rustc_hash::FxHashSet as HashSet;

use super::analysis::{Claim, ClaimKind, TypeNames};
use super::catalog::Catalog;
use super::patterns;
use super::reads::{DocumentPath, PathStep};
use super::shape::{PLAN, Shape};
use crate::model::Action;
use spelling::{did_you_mean, guess};

/// Checks the claims of one rule for misspelt names and impossible values.
pub struct NameChecker<'a> {
    claims: &'a [Claim],
    catalog: &'a Catalog,
    /// The rule's text.
    source: &'a Arc<Source>,
    /// The paths whose existence a helper tests, and which it may therefore read.
    probed: HashSet<&'a DocumentPath>,
    /// The spans at which the rule names `before` or `after` under guards that allow that side. One
    /// span may be used under several guards, and is an error only if all of them rule the side
    /// out.
    possible_sides: HashSet<Span>,
    /// Strings that are also compared with an address or a name, or searched for within a type, and
    /// so need not be types.
    non_type_words: HashSet<&'a str>,
}

impl<'a> NameChecker<'a> {
    pub fn new(
        claims: &'a [Claim],
        catalog: &'a Catalog,
        source: &'a Arc<Source>,
    ) -> NameChecker<'a> {
        let mut checker = NameChecker {
            claims,
            catalog,
            source,
            probed: HashSet::default(),
            possible_sides: HashSet::default(),
            non_type_words: HashSet::default(),
        };
        for claim @ Claim { path, kind, .. } in claims {
            match (kind, path.in_entry()) {
                (ClaimKind::Declared | ClaimKind::Read | ClaimKind::Probed, _) => {
                    (checker.probed).extend(matches!(kind, ClaimKind::Probed).then_some(path));
                    (checker.possible_sides)
                        .extend(missing_side(claim).is_none().then_some(claim.span));
                }
                (
                    ClaimKind::Compared(all) | ClaimKind::InTable(all),
                    Some((_, "addr" | "name", [])),
                ) => {
                    checker
                        .non_type_words
                        .extend(all.iter().filter_map(Data::as_str));
                }
                (ClaimKind::Searched(_, text), Some((_, "type", [])))
                    if patterns::all_matches(text).is_none() =>
                {
                    checker.non_type_words.insert(text);
                }
                _ => {}
            }
        }
        checker
    }

    pub fn faults(&self) -> Vec<Diagnostic> {
        let own = self.claims.iter().flat_map(|claim| self.faults_of(claim));
        let mut faults = Vec::from_iter(own.chain(self.attribute_faults()));
        faults.sort_by_key(|fault| fault.marks.last().map(|mark| mark.position.span.start));
        faults
    }

    /// The error for a field that the rule declares and `#Plan` lacks.
    pub fn unknown_field(&self, claim: &Claim) -> Option<Diagnostic> {
        matches!(claim.kind, ClaimKind::Declared).then_some(())?;
        let guess = guess(
            claim.path.last_key(),
            keys_of([parent_lacking_key(&claim.path)?]),
        );
        let mut fault = self.fault("field not allowed".to_owned(), claim.span);
        fault.path = claim.path.path();
        Some(fault.with_hint(match guess {
            Some(guess) => format!("did you mean {guess}?"),
            None => "the document has no such key; start a helper's name with _".to_owned(),
        }))
    }

    fn faults_of(&self, claim: &Claim) -> Vec<Diagnostic> {
        let Claim { path, span, .. } = claim;
        let mistyped = |values| {
            let message = mistyped(path, PLAN.at(&path.0)?.kind(), values)?;
            Some(self.fault(message, *span))
        };
        match &claim.kind {
            ClaimKind::Declared | ClaimKind::Read | ClaimKind::Probed => {
                let key = self
                    .unknown_field(claim)
                    .or_else(|| self.unknown_key(claim));
                Vec::from_iter(key.or_else(|| self.impossible_side(claim)))
            }
            ClaimKind::Untested => {
                let name = path.last_key();
                let fault = self.fault(format!("cannot reference optional field: {name}"), *span);
                vec![fault.with_hint(format!("test it first, with {name} != _|_"))]
            }
            ClaimKind::Compared(values) => {
                let mut faults = self.misnamed(claim, values, true);
                faults.extend(mistyped(values));
                faults.extend(self.mismatched_group(claim, values));
                faults
            }
            ClaimKind::Required(value) => self.misnamed(claim, std::slice::from_ref(value), true),
            ClaimKind::InTable(words) => {
                let has_none = |names: TypeNames| {
                    let is_name = |word: &str| names.iter().any(|name| **name == *word);
                    words.len() > 1 && !words.iter().filter_map(Data::as_str).any(is_name)
                };
                self.misnamed(claim, words, names_at(path).is_some_and(has_none))
            }
            ClaimKind::Typed(values) => Vec::from_iter(mistyped(values)),
            ClaimKind::Searched(how, text) => Vec::from_iter(self.unmatched(claim, how, text)),
        }
    }

    /// The errors for strings that the claim's key can never be. Unless `is_strict`, a string is
    /// reported only if it resembles a valid one.
    fn misnamed(&self, claim: &Claim, values: &[Data], is_strict: bool) -> Vec<Diagnostic> {
        let names = names_at(&claim.path);
        let faults = values.iter().filter_map(Data::as_str).filter_map(|text| {
            let Some(names) = &names else {
                return self.misnamed_type(claim, text, is_strict);
            };
            names.iter().all(|name| **name != *text).then_some(())?;
            let advice = match guess(text, names.iter().map(|name| &**name)) {
                None if !is_strict => return None,
                None => format!("; it is one of {}", names.join(", ")),
                guess => did_you_mean(guess),
            };
            let message = format!("{} is never {text:?}{advice}", claim.path.last_key());
            Some(self.about_literal(message, text, claim.span))
        });
        faults.collect()
    }

    /// An error that points at where the string `text` is written, and also at its use at `span` if
    /// that is elsewhere.
    fn about_literal(&self, message: String, text: &str, span: Span) -> Diagnostic {
        let (all, quoted) = (self.source.text(), format!("{text:?}"));
        let from = |start: usize| Span {
            start: start as u32,
            end: (start + quoted.len()) as u32,
        };
        let within = all.get(span.range()).and_then(|own| own.find(&quoted));
        match (within, all.find(&quoted)) {
            (Some(at), _) => self.fault(message, from(span.start as usize + at)),
            (None, None) => self.fault(message, span),
            (None, Some(at)) => {
                let source = self.source.clone();
                (self.fault(message, from(at))).at(Position { source, span }, "used here")
            }
        }
    }

    /// The error for a pattern, prefix, suffix or substring that matches none of a key's values.
    fn unmatched(&self, claim: &Claim, how: &str, text: &str) -> Option<Diagnostic> {
        let names = names_at(&claim.path)?;
        let matches = |sought: &str, name: &str| match how {
            "HasPrefix" => name.starts_with(sought),
            "HasSuffix" => name.ends_with(sought),
            "Contains" => name.contains(sought),
            _ => stdlib::compile_regex(sought).map_or(true, |pattern| pattern.is_match(name)),
        };
        let cases = (how == "=~")
            .then(|| patterns::expand_choices(text))
            .into_iter()
            .flatten();
        let mut all = [text.to_owned()].into_iter().chain(cases);
        let unmatched = all.find(|sought| !names.iter().any(|name| matches(sought, name)))?;
        let (key, names) = (claim.path.last_key(), names.join(", "));
        let message = format!("{key} never matches {unmatched:?}; it is one of {names}");
        Some(self.about_literal(message, text, claim.span))
    }

    fn unknown_key(&self, claim: &Claim) -> Option<Diagnostic> {
        let (place, parent) = (&claim.path, parent_lacking_key(&claim.path)?);
        let key = place.last_key();
        let guess = guess(key, keys_of([parent]));
        if self.probed.contains(place) && guess.is_none() {
            return None;
        }
        let message = match parent {
            Shape::List(_) => not_a_struct(place),
            _ => format!(
                "the document has no key {key:?} there{}",
                did_you_mean(guess)
            ),
        };
        Some(self.fault(message, claim.span))
    }

    /// The error for a `before` or `after` that the guards rule out. A constraint on a missing side
    /// is not applied, so it would refuse nothing.
    fn impossible_side(&self, claim: &Claim) -> Option<Diagnostic> {
        let side = missing_side(claim).filter(|_| !self.possible_sides.contains(&claim.span))?;
        let other = if side == "before" { "after" } else { "before" };
        let actions = claim.facts.actions.names().join(" or ");
        let message = format!("the guard leaves only the action {actions}, which has no {side}");
        let has_other = claim.facts.actions.any(|_, action| has_side(action, other));
        let fault = self.fault(message, claim.span);
        Some(match has_other {
            true => fault.with_hint(format!("did you mean {other}?")),
            false => fault,
        })
    }

    fn fault(&self, message: String, span: Span) -> Diagnostic {
        let source = self.source.clone();
        Diagnostic::new(Class::Source, message).at(Position { source, span }, "here")
    }
}

/// For a claim about an attribute, returns its side if no change that passes the guards has that
/// side.
fn missing_side(claim: &Claim) -> Option<&str> {
    let Some((_, side @ ("before" | "after"), [_])) = claim.path.in_entry() else {
        return None;
    };
    let actions = claim.facts.actions;
    // Shared code may be used under a guard that no action passes.
    let is_reached = actions.any(|_, _| true);
    (is_reached && claim.is_sure && !actions.any(|_, it| has_side(it, side))).then_some(side)
}

fn has_side(action: Action, side: &str) -> bool {
    match side {
        "before" => action.has_before(),
        // A Kubernetes CONNECT request has the connection's options as its `after`.
        _ => action.has_after() || matches!(action, Action::Call | Action::Open),
    }
}

/// The shape of a path's parent in `#Plan`, if the parent exists and lacks the path's last key.
fn parent_lacking_key(place: &DocumentPath) -> Option<&'static Shape> {
    let (PathStep::Key(_), parent) = place.0.split_last()? else {
        return None;
    };
    PLAN.at(parent).filter(|_| PLAN.at(&place.0).is_none())
}

fn keys_of<'s>(shapes: impl IntoIterator<Item = &'s Shape>) -> impl Iterator<Item = &'s str> {
    let members = shapes.into_iter().filter_map(|shape| match shape {
        Shape::Struct(members) => Some(members.keys().map(|name| &**name)),
        _ => None,
    });
    members.flatten()
}

fn not_a_struct(place: &DocumentPath) -> String {
    let parent = DocumentPath(place.0[..place.0.len() - 1].to_vec());
    let (list, key) = (parent.last_key(), place.last_key());
    format!("{list} is a list, so it has no {key:?}")
}

/// The message for a comparison with values of the wrong type: `encrypted == "false"` is false for
/// every boolean.
fn mistyped(place: &DocumentPath, actual: Kind, values: &[Data]) -> Option<String> {
    let mut kinds = values.iter().map(kind_of).filter(|&it| it != Kind::NULL);
    let first = kinds.clone().next()?;
    (!kinds.any(|kind| actual.overlaps(kind))).then(|| {
        let key = place.last_key();
        format!("{key} is a {actual}, so it never equals a {first}")
    })
}

fn kind_of(value: &Data) -> Kind {
    match value.kind() {
        Kind::INT | Kind::FLOAT => Kind::NUMBER,
        kind => kind,
    }
}

/// The strings that `#Plan` allows at a path, if it lists them.
fn names_at(place: &DocumentPath) -> Option<TypeNames> {
    match PLAN.at(&place.0)? {
        Shape::Enum(names) => Some(names.clone()),
        _ => None,
    }
}
