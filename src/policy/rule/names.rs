//! Finds the names and literals in a rule that no document can ever match.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use pravo_cue::{Class, Data, Diagnostic, Kind, Position, Source, Span, nearest, stdlib};
use regex::Regex;

use super::catalog::Catalog;
use super::reads::{Place, Step};
use super::shape::{PLAN, Shape};
use super::survey::{About, Claim, Types};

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
    /// The rule's text.
    source: &'a Arc<Source>,
    /// The places that a helper tests for, and may therefore read.
    probed: HashSet<&'a Place>,
    /// The attributes that some type has, by where the rule names them. One text may serve several.
    found: HashSet<(Span, &'a str)>,
    /// Strings that are also held against an address, or sought within a type, and so need be none.
    other_words: HashSet<&'a str>,
}

impl<'a> Speller<'a> {
    pub fn new(claims: &'a [Claim], catalog: &'a Catalog, source: &'a Arc<Source>) -> Speller<'a> {
        let mut speller = Speller {
            catalog,
            source,
            probed: HashSet::new(),
            found: HashSet::new(),
            other_words: HashSet::new(),
        };
        for claim @ Claim { place, about, .. } in claims {
            match (about, place.in_entry()) {
                (About::Declared | About::Read | About::Probed, _) => {
                    (speller.probed).extend(matches!(about, About::Probed).then_some(place));
                    if claim.types().is_some() && speller.missing(place, claim.types()).is_none() {
                        speller.found.insert((claim.span, place.last_key()));
                    }
                }
                (About::Compared(all) | About::Tabled(all), Some((_, "addr" | "name", []))) => {
                    speller
                        .other_words
                        .extend(all.iter().filter_map(Data::as_str));
                }
                (About::Searched(_, text), Some((_, "type", []))) => {
                    speller.other_words.insert(text);
                }
                _ => {}
            }
        }
        speller
    }

    /// A field that the rule declares and `#Plan` lacks.
    pub fn foreign_field(&self, claim: &Claim) -> Option<Diagnostic> {
        matches!(claim.about, About::Declared).then_some(())?;
        let guess = self.missing(&claim.place, None)?;
        let mut fault = self.fault("field not allowed".to_owned(), claim.span);
        fault.path = claim.place.path();
        Some(fault.with_hint(match guess {
            Some(guess) => format!("did you mean {guess}?"),
            None => "the document has no such key; start a helper's name with _".to_owned(),
        }))
    }

    pub fn faults(&self, claim: &Claim) -> Vec<Diagnostic> {
        let Claim { place, span, .. } = claim;
        let types = claim.types();
        match &claim.about {
            About::Declared | About::Read | About::Probed => {
                Vec::from_iter(self.foreign_field(claim).or_else(|| self.key(claim, types)))
            }
            About::Untested => {
                let name = place.last_key();
                let fault = self.fault(format!("cannot reference optional field: {name}"), *span);
                vec![fault.with_hint(format!("test it first, with {name} != _|_"))]
            }
            About::Compared(values) => {
                let mut faults = self.misnamed(claim, values, true);
                faults.extend(self.mistyped(claim, values, types));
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
            About::Typed(values) => Vec::from_iter(self.mistyped(claim, values, types)),
            About::Searched(how, text) => Vec::from_iter(self.unmatched(claim, how, text)),
        }
    }

    /// Unless `is_strict`, only a word that resembles a name is taken to be meant as one.
    fn misnamed(&self, claim: &Claim, values: &[Data], is_strict: bool) -> Vec<Diagnostic> {
        let is_type = matches!(claim.place.in_entry(), Some((_, "type", [])));
        let names = names_at(&claim.place);
        let faults = values.iter().filter_map(Data::as_str).filter_map(|text| {
            let message = match &names {
                Some(names) if names.iter().all(|name| **name != *text) => {
                    let advice = match guess(text, names.iter().map(|name| &**name)) {
                        None if !is_strict => return None,
                        None => format!("; it is one of {}", names.join(", ")),
                        guess => advice(guess),
                    };
                    format!("{} is never {text:?}{advice}", claim.place.last_key())
                }
                None if is_type && self.catalog.lacks(text) && !self.other_words.contains(text) => {
                    let advice = match guess(text, self.catalog.names()) {
                        None if !is_strict => return None,
                        guess => advice(guess),
                    };
                    format!("no provider in use has the type {text:?}{advice}")
                }
                _ => return None,
            };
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
        let cases = (how == "=~").then(|| cases_of(text)).into_iter().flatten();
        let mut all = [text.to_owned()].into_iter().chain(cases);
        let vain = all.find(|sought| !names.iter().any(|name| matches(sought, name)))?;
        let (key, names) = (claim.place.last_key(), names.join(", "));
        let message = format!("{key} never matches {vain:?}; it is one of {names}");
        Some(self.about_literal(message, text, claim.span))
    }

    /// `encrypted == "false"` is false for every boolean.
    fn mistyped(
        &self,
        claim: &Claim,
        values: &[Data],
        types: Option<&Types>,
    ) -> Option<Diagnostic> {
        let kind_of = |value: &Data| match value.kind() {
            Kind::INT | Kind::FLOAT => Kind::NUMBER,
            kind => kind,
        };
        let shapes = self.shapes(&claim.place.0, types);
        let is_possible = |kind: Kind| shapes.iter().any(|shape| shape.kind().overlaps(kind));
        let mut kinds = values
            .iter()
            .map(kind_of)
            .filter(|&kind| kind != Kind::NULL);
        let (first, actual) = (kinds.clone().next()?, shapes.first()?.kind());
        (!kinds.any(is_possible)).then(|| {
            let key = claim.place.last_key();
            let message = format!("{key} is a {actual}, so it never equals a {first}");
            self.fault(message, claim.span)
        })
    }

    fn key(&self, claim: &Claim, types: Option<&Types>) -> Option<Diagnostic> {
        let (place, guess) = (&claim.place, self.missing(&claim.place, types)?);
        let is_attribute = place.in_entry().is_some_and(|(.., rest)| !rest.is_empty());
        let types = types.filter(|_| is_attribute);
        let key = place.last_key();
        // A word that is written twice stands in two rows of a table, each for its own type.
        let is_shared = self.found.contains(&(claim.span, key))
            && self
                .source
                .text()
                .matches(&format!("{key:?}"))
                .nth(1)
                .is_none();
        if is_shared || self.probed.contains(place) && guess.is_none() {
            return None;
        }
        let advice = advice(guess);
        let parent = Place(place.0[..place.0.len() - 1].to_vec());
        let is_list = |shape: &Shape| matches!(shape, Shape::List(_));
        let message = if self.shapes(&parent.0, types).iter().all(is_list) {
            format!("{} is a list, so it has no {key:?}", parent.last_key())
        } else if let Some(types) = types {
            format!("{} has no attribute {key:?}{advice}", types.join(" or "))
        } else {
            format!("the document has no key {key:?} there{advice}")
        };
        Some(self.fault(message, claim.span))
    }

    /// `Some` if the place's last key is the first that cannot exist, with the nearest that can.
    fn missing(&self, place: &Place, types: Option<&Types>) -> Option<Option<String>> {
        let (Step::Key(key), parent) = place.0.split_last()? else {
            return None;
        };
        let parents = self.shapes(parent, types);
        if parents.is_empty() || !self.shapes(&place.0, types).is_empty() {
            return None;
        }
        let members = parents.iter().filter_map(|shape| match shape {
            Shape::Struct(members) => Some(members.keys().map(|name| &**name)),
            _ => None,
        });
        Some(guess(key, members.flatten()))
    }

    /// Every shape that a place may have. None, if it cannot exist.
    fn shapes(&self, steps: &[Step], types: Option<&Types>) -> Vec<Shape> {
        match (Place(steps.to_vec()).in_entry(), types) {
            (Some((_, "before" | "after" | "values", rest)), Some(types)) => {
                let shapes = types.iter().flat_map(|name| self.catalog.shapes(name));
                shapes.filter_map(|shape| shape.at(rest).cloned()).collect()
            }
            _ => Vec::from_iter(PLAN.at(steps).cloned()),
        }
    }

    fn fault(&self, message: String, span: Span) -> Diagnostic {
        let source = self.source.clone();
        Diagnostic::new(Class::Source, message).at(Position { source, span }, "here")
    }
}

/// A regular expression with each choice among plain words, as in `^(create|update)$`, made.
fn cases_of(pattern: &str) -> Vec<String> {
    static CHOICE: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"(?:^|[(:])([\w^$-]+(?:\|[\w^$-]+)+)(?:$|\))"));
    let choices = CHOICE.iter().flat_map(|it| it.captures_iter(pattern));
    let cases = choices.filter_map(|it| it.get(1)).flat_map(|choice| {
        let (before, after) = (&pattern[..choice.start()], &pattern[choice.end()..]);
        (choice.as_str().split('|')).map(move |word| [before, word, after].concat())
    });
    cases.collect()
}

fn names_at(place: &Place) -> Option<Types> {
    match PLAN.at(&place.0)? {
        Shape::Names(names) => Some(names.clone()),
        _ => None,
    }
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
