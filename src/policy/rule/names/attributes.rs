//! Attributes that a type lacks, and values that an attribute cannot have.
//!
//! One piece of a rule's text may serve several types, or a value that comes from several places.
//! It is wrong only if it fits none of them. Where one of them has no schema, it may fit that one,
//! and so is refused only as a slip for a name that does exist.

use indexmap::IndexMap;
use pravo_cue::{Data, Diagnostic, Kind, Span};

use super::spelling::{advice, guess, resembles, resembles_or_counts};
use super::{Speller, keys_of, kind_of, mistyped, not_a_struct};
use crate::model::Mode;
use crate::policy::rule::reads::Step;
use crate::policy::rule::shape::Shape;
use crate::policy::rule::survey::{About, Claim};

/// A longer list is data, such as the images that are allowed, and no choice among a field's words.
const MOST_WORDS: usize = 64;

/// How far a claim agrees with one type, from best to worst for the rule.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Yes,
    /// It is wrong, and very like what is right.
    Slip(String),
    Unknown,
    No(String),
    /// The type has no such place, which another claim has to answer for.
    Elsewhere,
}

/// What is asked at a place among the attributes.
#[derive(Clone, Copy)]
enum Question<'a> {
    /// Whether its parent, at the end of these steps, has this key.
    Key(&'a [Step], &'a str),
    /// Whether it can have the type of one of these.
    Type(&'a [Step], &'a [Data]),
    /// Whether it can be this string.
    Word(&'a [Step], &'a str),
}

impl<'a> Question<'a> {
    fn steps(self) -> &'a [Step] {
        let (Question::Key(steps, _) | Question::Type(steps, _) | Question::Word(steps, _)) = self;
        steps
    }
}

impl Speller<'_> {
    pub(super) fn attribute_faults(&self) -> Vec<Diagnostic> {
        let mut best = IndexMap::<(Span, String, usize), Fit>::new();
        let claims = self.claims.iter().filter(|_| !self.catalog.is_empty());
        for (number, claim) in claims.enumerate() {
            for question in questions(claim) {
                let (subject, is_alone) = match question {
                    Question::Key(_, key) => (key.to_owned(), self.is_in_own_row(claim, key)),
                    Question::Type(_, values) => (format!("{values:?}"), false),
                    Question::Word(_, word) => (format!("={word}"), false),
                };
                let text = (claim.span, subject, if is_alone { number + 1 } else { 0 });
                let all = best.entry(text).or_insert(Fit::Elsewhere);
                if *all != Fit::Yes {
                    *all = (self.fit(claim, question)).min(std::mem::replace(all, Fit::Yes));
                }
            }
        }
        let faults = best.into_iter().filter_map(|((span, ..), fit)| match fit {
            Fit::Slip(message) | Fit::No(message) => Some(self.fault(message, span)),
            _ => None,
        });
        faults.collect()
    }

    /// A word that is written twice stands in two rows of a table, each for its own type.
    fn is_in_own_row(&self, claim: &Claim, key: &str) -> bool {
        let text = self.source.text();
        let is_twice = || text.matches(&format!("{key:?}")).nth(1).is_some();
        !claim.is_alternative && claim.types().is_some() && is_twice()
    }

    fn fit(&self, claim: &Claim, question: Question) -> Fit {
        let (kinds, samples) = (&self.catalog.kinds, &self.catalog.samples);
        let Some(types) = claim.types_or_kinds() else {
            // With no guard on the type, the rule may be meant for types that no input has.
            let fit = |name| self.fit_type(claim, question, name, name, false);
            return match samples.names().chain(kinds.met()).map(fit).min() {
                Some(Fit::Slip(_))
                    if kinds
                        .names()
                        .chain(self.catalog.provider_types())
                        .any(|it| fit(it) == Fit::Yes) =>
                {
                    Fit::Unknown
                }
                Some(slip @ Fit::Slip(_)) => slip,
                _ => Fit::Unknown,
            };
        };
        let label = types.join(" or ");
        // What no object has at its top may be an attribute of the other types.
        let may_be_provided =
            claim.types().is_none() && claim.known.may_be_provided && question.steps().is_empty();
        let is_sure = claim.is_sure && !self.probed.contains(&claim.place) && !may_be_provided;
        let fits = types
            .iter()
            .map(|name| self.fit_type(claim, question, name, &label, true));
        match fits.min().unwrap_or(Fit::Unknown) {
            Fit::No(_) | Fit::Elsewhere if !is_sure => Fit::Unknown,
            fit => fit,
        }
    }

    /// `label` stands for the type in messages. `is_named` says that a guard has picked it.
    fn fit_type(
        &self,
        claim: &Claim,
        question: Question,
        name: &str,
        label: &str,
        is_named: bool,
    ) -> Fit {
        let subject = Subject {
            claim,
            label,
            // A helper that serves many types may try a name in both numbers, or at several levels.
            counts: is_named && !claim.is_alternative,
            has_one_level: (claim.is_alternative || is_named && claim.known.may_be_provided)
                && !self.probed.contains(&claim.place),
        };
        let common = || {
            let is_metadata =
                matches!(question.steps(), [Step::Key(key), ..] if &**key == "metadata");
            let object = is_metadata.then(|| self.catalog.kinds.any_object(name))??;
            Some(vec![object])
        };
        let schema = self.catalog.shapes(name, &claim.known.apis).or_else(common);
        let by_schema = schema.map(|shapes| subject.fit_shapes(question, &shapes));
        if by_schema == Some(Fit::Yes) {
            return Fit::Yes;
        }
        let wants_resources = claim.known.actions.admits_resources();
        let (mut values, mut is_whole) = (Vec::new(), false);
        for (mode, shown) in self.catalog.samples.of(name) {
            values.extend(shown.at(question.steps()));
            // A data source does not show the attributes of the resource that has its name.
            is_whole |= shown.is_whole && wants_resources == (mode == Mode::Managed);
        }
        match (subject.fit_values(question, &values, is_whole), by_schema) {
            // The inputs may come from a newer version than the schema.
            (Fit::Yes, _) if matches!(question, Question::Key(..)) => Fit::Yes,
            (_, Some(fit)) => fit,
            // The author of an object may have left out or misspelt any of its keys.
            _ if self.catalog.kinds.may_have(name) => Fit::Unknown,
            (fit, None) => fit,
        }
    }
}

fn questions(claim: &Claim) -> Vec<Question<'_>> {
    if let Some((_, "references", [Step::Key(key)])) = claim.place.in_entry()
        && matches!(claim.about, About::Declared | About::Read | About::Probed)
    {
        return vec![Question::Key(&[], key)];
    }
    let Some(steps) = claim.place.in_values().filter(|steps| !steps.is_empty()) else {
        return Vec::new();
    };
    let word = |value| Some(Question::Word(steps, Data::as_str(value)?));
    match (&claim.about, steps.split_last()) {
        (About::Declared | About::Read | About::Probed, Some((Step::Key(key), parent))) => {
            vec![Question::Key(parent, key)]
        }
        (About::Compared(values), _) if !values.is_empty() => {
            // A list that has two spellings of a word has both on purpose.
            let texts = || values.iter().filter_map(Data::as_str);
            let has_twin =
                |it: &str| texts().any(|other| other != it && other.eq_ignore_ascii_case(it));
            let is_single =
                |it: &&Data| values.len() <= MOST_WORDS && !it.as_str().is_some_and(has_twin);
            let words = values.iter().filter(is_single).filter_map(word);
            words.chain([Question::Type(steps, values)]).collect()
        }
        (About::Typed(values), _) => vec![Question::Type(steps, values)],
        (About::Required(value), _) => Vec::from_iter(word(value)),
        _ => Vec::new(),
    }
}

/// Whether some keys are all that there are.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    Complete,
    /// They are, unless the attribute around them may hold anything.
    Likely,
    Partial,
}

/// A claim, as it is held against one type.
struct Subject<'a> {
    claim: &'a Claim,
    label: &'a str,
    /// Whether the plural of a name is a slip.
    counts: bool,
    /// Whether a name at the wrong level is one.
    has_one_level: bool,
}

impl Subject<'_> {
    fn fit_shapes(&self, question: Question, shapes: &[Shape]) -> Fit {
        let shapes = Vec::from_iter(shapes.iter().filter_map(|shape| shape.at(question.steps())));
        let Some(kind) = shapes.iter().map(|shape| shape.kind()).reduce(Kind::or) else {
            return Fit::Elsewhere;
        };
        match question {
            _ if kind == Kind::ANY => Fit::Unknown,
            Question::Key(_, key) => {
                let step = [Step::Key(key.into())];
                match shapes.iter().any(|shape| shape.at(&step).is_some()) {
                    true => Fit::Yes,
                    false if kind == Kind::LIST => Fit::No(not_a_struct(&self.claim.place)),
                    false => match self.misplaced(key, &shapes) {
                        Some(fit) => fit,
                        None => self.lacked(key, keys_of(shapes).collect(), Evidence::Complete),
                    },
                }
            }
            Question::Type(_, values) => self.fit_kind(kind, values, true),
            Question::Word(_, word) => {
                let names = shapes.iter().map(|shape| match shape {
                    Shape::Names(names) => Some(names.iter().map(|name| &**name)),
                    _ => None,
                });
                let names: Option<Vec<_>> = names.collect();
                let names = Vec::from_iter(names.into_iter().flatten().flatten());
                // A newer version may have more of them.
                match names.iter().find(|name| resembles(word, name)) {
                    Some(near) if !names.contains(&word) => {
                        let key = self.claim.place.last_key();
                        Fit::Slip(format!("{key} is never {word:?}, did you mean {near:?}"))
                    }
                    _ => Fit::Yes,
                }
            }
        }
    }

    /// `values` are those that the inputs have at the question's steps.
    fn fit_values(&self, question: Question, values: &[&Data], is_whole: bool) -> Fit {
        match question {
            Question::Key(_, key) if values.iter().any(|it| it.get(key).is_some()) => Fit::Yes,
            // A struct in a list is a nested block. Any other may be a map, such as `tags`.
            Question::Key(steps @ ([] | [.., Step::Any(_)]), key) => {
                let fields = values.iter().filter_map(|it| it.as_struct()).flatten();
                let keys = fields.map(|(key, _)| &**key).collect();
                let evidence = match (is_whole, steps.is_empty()) {
                    (true, true) => Evidence::Complete,
                    (true, false) => Evidence::Likely,
                    (false, _) => Evidence::Partial,
                };
                self.lacked(key, keys, evidence)
            }
            Question::Key(..)
                if is_whole
                    && !values.is_empty()
                    && values.iter().all(|it| it.kind() == Kind::LIST) =>
            {
                Fit::No(not_a_struct(&self.claim.place))
            }
            Question::Type(_, literals) => {
                let kinds = values.iter().map(|it| kind_of(it));
                let kinds = kinds.filter(|kind| ![Kind::NULL, Kind::ANY].contains(kind));
                (kinds.reduce(Kind::or))
                    .map_or(Fit::Unknown, |it| self.fit_kind(it, literals, false))
            }
            Question::Key(..) | Question::Word(..) => Fit::Unknown,
        }
    }

    /// For a key that is one level further in.
    fn misplaced(&self, key: &str, shapes: &[&Shape]) -> Option<Fit> {
        let has_key = |mut shape: &Shape| {
            if let Shape::List(element) = shape {
                shape = element;
            }
            keys_of([shape]).any(|own| own == key)
        };
        let (holder, _) = shapes.iter().find_map(|shape| match shape {
            Shape::Struct(members) => members.iter().find(|(_, it)| has_key(&it.shape)),
            _ => None,
        })?;
        let message = format!(
            "{} has no attribute {key:?} there; it is inside {holder}",
            self.label
        );
        Some(if self.has_one_level {
            Fit::Slip(message)
        } else {
            Fit::No(message)
        })
    }

    fn lacked(&self, key: &str, keys: Vec<&str>, evidence: Evidence) -> Fit {
        let message = |guess| format!("{} has no attribute {key:?}{}", self.label, advice(guess));
        let is_near = match self.counts && evidence != Evidence::Partial {
            true => resembles_or_counts,
            false => resembles,
        };
        match keys.iter().find(|known| is_near(key, known)) {
            Some(near) => Fit::Slip(message(Some((*near).to_owned()))),
            None if evidence == Evidence::Complete => {
                Fit::No(message(guess(key, keys.into_iter())))
            }
            None => Fit::Unknown,
        }
    }

    /// Unless `is_complete`, the attribute may have other types than `actual`.
    fn fit_kind(&self, actual: Kind, values: &[Data], is_complete: bool) -> Fit {
        let Some(message) = mistyped(&self.claim.place, actual, values) else {
            return Fit::Yes;
        };
        let is_only_quoted = |value: &Data| match value.as_str() {
            Some("true" | "false") => actual == Kind::BOOL,
            Some(text) => actual == Kind::NUMBER && text.parse::<i64>().is_ok(),
            None => false,
        };
        match values.iter().any(is_only_quoted) {
            true => Fit::Slip(message),
            false if is_complete => Fit::No(message),
            false => Fit::Unknown,
        }
    }
}
