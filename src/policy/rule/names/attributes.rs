//! Finds the attributes that a type lacks, and the values that an attribute cannot have.
//!
//! One piece of a rule's text may serve several types, or a value that comes from several paths. It
//! is wrong only if it fits none of them. If one of them has no schema, it may fit that one, so it
//! is then refused only if it looks like a typo for a name that exists.

use indexmap::IndexMap;
use pravo_cue::{Data, Diagnostic, Kind, Span};

use super::spelling::{did_you_mean, guess, resembles, resembles_or_is_plural};
use super::{NameChecker, keys_of, kind_of, mistyped, not_a_struct};
use crate::model::Mode;
use crate::policy::rule::analysis::{Claim, ClaimKind};
use crate::policy::rule::reads::PathStep;
use crate::policy::rule::shape::Shape;

/// A longer list is taken for data, such as the allowed images, and is not checked against a
/// field's enum.
const MAX_WORDS: usize = 64;

/// How well a claim fits one type, from best to worst. Of several types, the best fit counts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Yes,
    /// The name is wrong, and very like a right one.
    Typo(String),
    Unknown,
    No(String),
    /// The type lacks the parent path, which is reported for the claim about that parent.
    ParentMissing,
}

/// One thing to check about an attribute. The steps are a path inside the resource's values.
#[derive(Clone, Copy)]
enum AttributeCheck<'a> {
    /// Whether the value at the path has this key.
    Key(&'a [PathStep], &'a str),
    /// Whether the value can have the type of one of these literals.
    Type(&'a [PathStep], &'a [Data]),
    /// Whether the value can be this string.
    Word(&'a [PathStep], &'a str),
}

impl<'a> AttributeCheck<'a> {
    fn steps(self) -> &'a [PathStep] {
        let (AttributeCheck::Key(steps, _)
        | AttributeCheck::Type(steps, _)
        | AttributeCheck::Word(steps, _)) = self;
        steps
    }
}

impl NameChecker<'_> {
    pub(super) fn attribute_faults(&self) -> Vec<Diagnostic> {
        let mut best = IndexMap::<(Span, String, usize), Fit>::new();
        let claims = self.claims.iter().filter(|_| !self.catalog.is_empty());
        for (number, claim) in claims.enumerate() {
            for check in attribute_checks(claim) {
                let (subject, is_alone) = match check {
                    AttributeCheck::Key(_, key) => (key.to_owned(), self.is_in_own_row(claim, key)),
                    AttributeCheck::Type(_, values) => (format!("{values:?}"), false),
                    AttributeCheck::Word(_, word) => (format!("={word}"), false),
                };
                let text = (claim.span, subject, if is_alone { number + 1 } else { 0 });
                let all = best.entry(text).or_insert(Fit::ParentMissing);
                if *all != Fit::Yes {
                    *all = (self.fit(claim, check)).min(std::mem::replace(all, Fit::Yes));
                }
            }
        }
        let faults = best.into_iter().filter_map(|((span, ..), fit)| match fit {
            Fit::Typo(message) | Fit::No(message) => Some(self.fault(message, span)),
            _ => None,
        });
        faults.collect()
    }

    /// Whether a key is written more than once. It is then taken to be in several rows of a table
    /// by type, and must fit each row's own type.
    fn is_in_own_row(&self, claim: &Claim, key: &str) -> bool {
        let text = self.source.text();
        let is_twice = || text.matches(&format!("{key:?}")).nth(1).is_some();
        !claim.is_alternative && claim.types().is_some() && is_twice()
    }

    fn fit(&self, claim: &Claim, check: AttributeCheck) -> Fit {
        let (kinds, samples) = (&self.catalog.kinds, &self.catalog.samples);
        let Some(types) = claim.types_or_kinds() else {
            // With no guard on the type, the rule may be meant for types that no input has.
            let fit = |name| self.fit_type(claim, check, name, name, false);
            return match samples.names().chain(kinds.seen_kinds()).map(fit).min() {
                Some(Fit::Typo(_))
                    if kinds
                        .names()
                        .chain(self.catalog.provider_types())
                        .any(|it| fit(it) == Fit::Yes) =>
                {
                    Fit::Unknown
                }
                Some(typo @ Fit::Typo(_)) => typo,
                _ => Fit::Unknown,
            };
        };
        let label = types.join(" or ");
        // A top-level key that no Kubernetes kind has may be an attribute of a provider's type.
        let may_be_provided =
            claim.types().is_none() && claim.facts.may_be_provider_type && check.steps().is_empty();
        let is_sure = claim.is_sure && !self.probed.contains(&claim.path) && !may_be_provided;
        let fits = types
            .iter()
            .map(|name| self.fit_type(claim, check, name, &label, true));
        match fits.min().unwrap_or(Fit::Unknown) {
            Fit::No(_) | Fit::ParentMissing if !is_sure => Fit::Unknown,
            fit => fit,
        }
    }

    /// `label` stands for the type in messages. `is_named` says that a guard has picked it.
    fn fit_type(
        &self,
        claim: &Claim,
        check: AttributeCheck,
        name: &str,
        label: &str,
        is_named: bool,
    ) -> Fit {
        let subject = ClaimOnType {
            claim,
            label,
            // A helper that serves many types may try a name in singular and plural, or at several
            // depths.
            plural_is_typo: is_named && !claim.is_alternative,
            wrong_depth_is_typo: (claim.is_alternative
                || is_named && claim.facts.may_be_provider_type)
                && !self.probed.contains(&claim.path),
        };
        let common = || {
            let is_metadata =
                matches!(check.steps(), [PathStep::Key(key), ..] if &**key == "metadata");
            let object = is_metadata.then(|| self.catalog.kinds.any_object(name))??;
            Some(vec![object])
        };
        let schema = self.catalog.shapes(name, &claim.facts.apis).or_else(common);
        let by_schema = schema.map(|shapes| subject.fit_shapes(check, &shapes));
        if by_schema == Some(Fit::Yes) {
            return Fit::Yes;
        }
        let wants_resources = claim.facts.actions.includes_managed();
        let (mut values, mut is_whole) = (Vec::new(), false);
        for (mode, shown) in self.catalog.samples.of(name) {
            values.extend(shown.at(check.steps()));
            // A data source does not show the attributes of the resource that has its name.
            is_whole |= shown.has_all_attributes && wants_resources == (mode == Mode::Managed);
        }
        match (subject.fit_values(check, &values, is_whole), by_schema) {
            // The inputs may come from a newer version than the schema.
            (Fit::Yes, _) if matches!(check, AttributeCheck::Key(..)) => Fit::Yes,
            (_, Some(fit)) => fit,
            // The author of an object may have left out or misspelt any of its keys.
            _ if self.catalog.kinds.may_have(name) => Fit::Unknown,
            (fit, None) => fit,
        }
    }
}

fn attribute_checks(claim: &Claim) -> Vec<AttributeCheck<'_>> {
    if let Some((_, "references", [PathStep::Key(key)])) = claim.path.in_entry()
        && matches!(
            claim.kind,
            ClaimKind::Declared | ClaimKind::Read | ClaimKind::Probed
        )
    {
        return vec![AttributeCheck::Key(&[], key)];
    }
    let Some(steps) = claim.path.in_values().filter(|steps| !steps.is_empty()) else {
        return Vec::new();
    };
    let word = |value| Some(AttributeCheck::Word(steps, Data::as_str(value)?));
    match (&claim.kind, steps.split_last()) {
        (
            ClaimKind::Declared | ClaimKind::Read | ClaimKind::Probed,
            Some((PathStep::Key(key), parent)),
        ) => {
            vec![AttributeCheck::Key(parent, key)]
        }
        (ClaimKind::Compared(values), _) if !values.is_empty() => {
            // A list that has two spellings of a word has both on purpose.
            let texts = || values.iter().filter_map(Data::as_str);
            let has_other_spelling =
                |it: &str| texts().any(|other| other != it && other.eq_ignore_ascii_case(it));
            let is_single = |it: &&Data| {
                values.len() <= MAX_WORDS && !it.as_str().is_some_and(has_other_spelling)
            };
            let words = values.iter().filter(is_single).filter_map(word);
            words.chain([AttributeCheck::Type(steps, values)]).collect()
        }
        (ClaimKind::Typed(values), _) => vec![AttributeCheck::Type(steps, values)],
        (ClaimKind::Required(value), _) => Vec::from_iter(word(value)),
        _ => Vec::new(),
    }
}

/// How sure it is that the known keys are all the keys.
#[derive(Clone, Copy, PartialEq)]
enum Completeness {
    Complete,
    /// The known keys are complete, unless the enclosing attribute may hold anything.
    Likely,
    Partial,
}

/// A claim that is being checked against one type.
struct ClaimOnType<'a> {
    claim: &'a Claim,
    /// Names the type in messages.
    label: &'a str,
    /// Whether a singular for a plural, or the reverse, counts as a typo.
    plural_is_typo: bool,
    /// Whether a name at the wrong depth counts as a typo.
    wrong_depth_is_typo: bool,
}

impl ClaimOnType<'_> {
    fn fit_shapes(&self, check: AttributeCheck, shapes: &[Shape]) -> Fit {
        let shapes = Vec::from_iter(shapes.iter().filter_map(|shape| shape.at(check.steps())));
        let Some(kind) = shapes.iter().map(|shape| shape.kind()).reduce(Kind::or) else {
            return Fit::ParentMissing;
        };
        match check {
            _ if kind == Kind::ANY => Fit::Unknown,
            AttributeCheck::Key(_, key) => {
                let step = [PathStep::Key(key.into())];
                match shapes.iter().any(|shape| shape.at(&step).is_some()) {
                    true => Fit::Yes,
                    false if kind == Kind::LIST => Fit::No(not_a_struct(&self.claim.path)),
                    false => match self.misplaced(key, &shapes) {
                        Some(fit) => fit,
                        None => self.fit_missing_key(
                            key,
                            keys_of(shapes).collect(),
                            Completeness::Complete,
                        ),
                    },
                }
            }
            AttributeCheck::Type(_, values) => self.fit_kind(kind, values, true),
            AttributeCheck::Word(_, word) => {
                let names = shapes.iter().map(|shape| match shape {
                    Shape::Enum(names) => Some(names.iter().map(|name| &**name)),
                    _ => None,
                });
                let names: Option<Vec<_>> = names.collect();
                let names = Vec::from_iter(names.into_iter().flatten().flatten());
                // A newer version may allow more values, so only a near miss is refused.
                match names.iter().find(|name| resembles(word, name)) {
                    Some(near) if !names.contains(&word) => {
                        let key = self.claim.path.last_key();
                        Fit::Typo(format!("{key} is never {word:?}, did you mean {near:?}"))
                    }
                    _ => Fit::Yes,
                }
            }
        }
    }

    /// Checks against samples: `values` are those that the inputs have at the check's path.
    fn fit_values(&self, check: AttributeCheck, values: &[&Data], is_whole: bool) -> Fit {
        match check {
            AttributeCheck::Key(_, key) if values.iter().any(|it| it.get(key).is_some()) => {
                Fit::Yes
            }
            // A struct in a list is a nested block. Any other may be a map, such as `tags`.
            AttributeCheck::Key(steps @ ([] | [.., PathStep::Any(_)]), key) => {
                let fields = values.iter().filter_map(|it| it.as_struct()).flatten();
                let keys = fields.map(|(key, _)| &**key).collect();
                let completeness = match (is_whole, steps.is_empty()) {
                    (true, true) => Completeness::Complete,
                    (true, false) => Completeness::Likely,
                    (false, _) => Completeness::Partial,
                };
                self.fit_missing_key(key, keys, completeness)
            }
            AttributeCheck::Key(..)
                if is_whole
                    && !values.is_empty()
                    && values.iter().all(|it| it.kind() == Kind::LIST) =>
            {
                Fit::No(not_a_struct(&self.claim.path))
            }
            AttributeCheck::Type(_, literals) => {
                let kinds = values.iter().map(|it| kind_of(it));
                let kinds = kinds.filter(|kind| ![Kind::NULL, Kind::ANY].contains(kind));
                (kinds.reduce(Kind::or))
                    .map_or(Fit::Unknown, |it| self.fit_kind(it, literals, false))
            }
            AttributeCheck::Key(..) | AttributeCheck::Word(..) => Fit::Unknown,
        }
    }

    /// Reports a key that exists one level deeper.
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
        Some(if self.wrong_depth_is_typo {
            Fit::Typo(message)
        } else {
            Fit::No(message)
        })
    }

    /// The fit of a `key` that is not among the type's known `keys`.
    fn fit_missing_key(&self, key: &str, keys: Vec<&str>, completeness: Completeness) -> Fit {
        let message = |guess| {
            format!(
                "{} has no attribute {key:?}{}",
                self.label,
                did_you_mean(guess)
            )
        };
        let is_near = match self.plural_is_typo && completeness != Completeness::Partial {
            true => resembles_or_is_plural,
            false => resembles,
        };
        match keys.iter().find(|known| is_near(key, known)) {
            Some(near) => Fit::Typo(message(Some((*near).to_owned()))),
            None if completeness == Completeness::Complete => {
                Fit::No(message(guess(key, keys.into_iter())))
            }
            None => Fit::Unknown,
        }
    }

    /// Unless `is_complete`, the attribute may have other types than `actual`.
    fn fit_kind(&self, actual: Kind, values: &[Data], is_complete: bool) -> Fit {
        let Some(message) = mistyped(&self.claim.path, actual, values) else {
            return Fit::Yes;
        };
        let is_only_quoted = |value: &Data| match value.as_str() {
            Some("true" | "false") => actual == Kind::BOOL,
            Some(text) => actual == Kind::NUMBER && text.parse::<i64>().is_ok(),
            None => false,
        };
        match values.iter().any(is_only_quoted) {
            true => Fit::Typo(message),
            false if is_complete => Fit::No(message),
            false => Fit::Unknown,
        }
    }
}
