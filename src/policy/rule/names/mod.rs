//! Finds the names and literals in a rule that no document can ever match.
//!
//! This file checks them against `#Plan`. `types` and `attributes` check them against a catalog.

mod attributes;
mod spelling;
mod types;

use std::sync::Arc;

use pravo_cue::{Class, Data, Diagnostic, Kind, Position, Source, Span, stdlib};
use rustc_hash::FxHashSet as HashSet;

use super::catalog::Catalog;
use super::reads::{Place, Step};
use super::shape::{PLAN, Shape};
use super::survey::{About, Claim, Types};
use super::{Actions, patterns};
use spelling::{advice, guess};

pub struct Speller<'a> {
    claims: &'a [Claim],
    catalog: &'a Catalog,
    /// The rule's text.
    source: &'a Arc<Source>,
    /// The places that a helper tests for, and may therefore read.
    probed: HashSet<&'a Place>,
    /// Where the rule names a side that its guards leave possible. One text may serve several.
    possible_sides: HashSet<Span>,
    /// Strings that are also held against an address, or sought within a type, and so need be none.
    other_words: HashSet<&'a str>,
}

impl<'a> Speller<'a> {
    pub fn new(claims: &'a [Claim], catalog: &'a Catalog, source: &'a Arc<Source>) -> Speller<'a> {
        let mut speller = Speller {
            claims,
            catalog,
            source,
            probed: HashSet::default(),
            possible_sides: HashSet::default(),
            other_words: HashSet::default(),
        };
        for claim @ Claim { place, about, .. } in claims {
            match (about, place.in_entry()) {
                (About::Declared | About::Read | About::Probed, _) => {
                    (speller.probed).extend(matches!(about, About::Probed).then_some(place));
                    (speller.possible_sides)
                        .extend(lacked_side(claim).is_none().then_some(claim.span));
                }
                (About::Compared(all) | About::Tabled(all), Some((_, "addr" | "name", []))) => {
                    speller
                        .other_words
                        .extend(all.iter().filter_map(Data::as_str));
                }
                (About::Searched(_, text), Some((_, "type", [])))
                    if patterns::all_matches(text).is_none() =>
                {
                    speller.other_words.insert(text);
                }
                _ => {}
            }
        }
        speller
    }

    pub fn faults(&self) -> Vec<Diagnostic> {
        let own = self.claims.iter().flat_map(|claim| self.faults_of(claim));
        let mut faults = Vec::from_iter(own.chain(self.attribute_faults()));
        faults.sort_by_key(|fault| fault.marks.last().map(|mark| mark.position.span.start));
        faults
    }

    /// A field that the rule declares and `#Plan` lacks.
    pub fn foreign_field(&self, claim: &Claim) -> Option<Diagnostic> {
        matches!(claim.about, About::Declared).then_some(())?;
        let guess = guess(claim.place.last_key(), keys_of([lacking(&claim.place)?]));
        let mut fault = self.fault("field not allowed".to_owned(), claim.span);
        fault.path = claim.place.path();
        Some(fault.with_hint(match guess {
            Some(guess) => format!("did you mean {guess}?"),
            None => "the document has no such key; start a helper's name with _".to_owned(),
        }))
    }

    fn faults_of(&self, claim: &Claim) -> Vec<Diagnostic> {
        let Claim { place, span, .. } = claim;
        let mistyped = |values| {
            let message = mistyped(place, PLAN.at(&place.0)?.kind(), values)?;
            Some(self.fault(message, *span))
        };
        match &claim.about {
            About::Declared | About::Read | About::Probed => {
                let key = self.foreign_field(claim).or_else(|| self.key(claim));
                Vec::from_iter(key.or_else(|| self.side(claim)))
            }
            About::Untested => {
                let name = place.last_key();
                let fault = self.fault(format!("cannot reference optional field: {name}"), *span);
                vec![fault.with_hint(format!("test it first, with {name} != _|_"))]
            }
            About::Compared(values) => {
                let mut faults = self.misnamed(claim, values, true);
                faults.extend(mistyped(values));
                faults.extend(self.mismatched_group(claim, values));
                faults
            }
            About::Required(value) => self.misnamed(claim, std::slice::from_ref(value), true),
            About::Tabled(words) => {
                let has_none = |names: Types| {
                    let is_name = |word: &str| names.iter().any(|name| **name == *word);
                    words.len() > 1 && !words.iter().filter_map(Data::as_str).any(is_name)
                };
                self.misnamed(claim, words, names_at(place).is_some_and(has_none))
            }
            About::Typed(values) => Vec::from_iter(mistyped(values)),
            About::Searched(how, text) => Vec::from_iter(self.unmatched(claim, how, text)),
        }
    }

    /// Unless `is_strict`, only a word that resembles a name is taken to be meant as one.
    fn misnamed(&self, claim: &Claim, values: &[Data], is_strict: bool) -> Vec<Diagnostic> {
        let names = names_at(&claim.place);
        let faults = values.iter().filter_map(Data::as_str).filter_map(|text| {
            let Some(names) = &names else {
                return self.misnamed_type(claim, text, is_strict);
            };
            names.iter().all(|name| **name != *text).then_some(())?;
            let advice = match guess(text, names.iter().map(|name| &**name)) {
                None if !is_strict => return None,
                None => format!("; it is one of {}", names.join(", ")),
                guess => advice(guess),
            };
            let message = format!("{} is never {text:?}{advice}", claim.place.last_key());
            Some(self.about_literal(message, text, claim.span))
        });
        faults.collect()
    }

    /// Cites where a string is written, and the expression at `span` that came to it.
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

    fn unmatched(&self, claim: &Claim, how: &str, text: &str) -> Option<Diagnostic> {
        let names = names_at(&claim.place)?;
        let matches = |sought: &str, name: &str| match how {
            "HasPrefix" => name.starts_with(sought),
            "HasSuffix" => name.ends_with(sought),
            "Contains" => name.contains(sought),
            _ => stdlib::compile_regex(sought).map_or(true, |pattern| pattern.is_match(name)),
        };
        let cases = (how == "=~")
            .then(|| patterns::cases(text))
            .into_iter()
            .flatten();
        let mut all = [text.to_owned()].into_iter().chain(cases);
        let vain = all.find(|sought| !names.iter().any(|name| matches(sought, name)))?;
        let (key, names) = (claim.place.last_key(), names.join(", "));
        let message = format!("{key} never matches {vain:?}; it is one of {names}");
        Some(self.about_literal(message, text, claim.span))
    }

    fn key(&self, claim: &Claim) -> Option<Diagnostic> {
        let (place, parent) = (&claim.place, lacking(&claim.place)?);
        let key = place.last_key();
        let guess = guess(key, keys_of([parent]));
        if self.probed.contains(place) && guess.is_none() {
            return None;
        }
        let message = match parent {
            Shape::List(_) => not_a_struct(place),
            _ => format!("the document has no key {key:?} there{}", advice(guess)),
        };
        Some(self.fault(message, claim.span))
    }

    /// A constraint on a side that a change lacks is not applied, so it would refuse nothing.
    fn side(&self, claim: &Claim) -> Option<Diagnostic> {
        let side = lacked_side(claim).filter(|_| !self.possible_sides.contains(&claim.span))?;
        let other = if side == "before" { "after" } else { "before" };
        let actions = claim.known.actions.names().join(" or ");
        let message = format!("the guard leaves only the action {actions}, which has no {side}");
        let has_other = claim.known.actions.any(|_, action| has_side(action, other));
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

/// For an attribute: its side, if none of the changes that pass the guards has that.
fn lacked_side(claim: &Claim) -> Option<&str> {
    let Some((_, side @ ("before" | "after"), [_])) = claim.place.in_entry() else {
        return None;
    };
    let actions = claim.known.actions;
    // A shared part may stand under a guard that rules all of it out.
    let is_reached = actions.any(|_, _| true);
    (is_reached && claim.is_sure && !actions.any(|_, it| has_side(it, side))).then_some(side)
}

fn has_side(action: &str, side: &str) -> bool {
    let (before, after) = Actions::sides(action);
    // A request to connect has the options of the connection.
    let after = after || matches!(action, "call" | "open");
    if side == "before" { before } else { after }
}

/// What `#Plan` has around a place, if the place's last key is the first that it lacks.
fn lacking(place: &Place) -> Option<&'static Shape> {
    let (Step::Key(_), parent) = place.0.split_last()? else {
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

fn not_a_struct(place: &Place) -> String {
    let parent = Place(place.0[..place.0.len() - 1].to_vec());
    let (list, key) = (parent.last_key(), place.last_key());
    format!("{list} is a list, so it has no {key:?}")
}

/// `encrypted == "false"` is false for every boolean.
fn mistyped(place: &Place, actual: Kind, values: &[Data]) -> Option<String> {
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

fn names_at(place: &Place) -> Option<Types> {
    match PLAN.at(&place.0)? {
        Shape::Names(names) => Some(names.clone()),
        _ => None,
    }
}
