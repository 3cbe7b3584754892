//! What a guard tells about the entries that it lets through, apart from their `type`.

use std::sync::Arc;

use pravo_cue::Data;

use super::types::Types;
use crate::model::Mode;
use crate::policy::rule::actions::Actions;
use crate::policy::rule::reads::{Place, Step};

/// What is known of one entry. By default, nothing.
#[derive(Clone, Default)]
pub struct Known {
    pub actions: Actions,
    /// Its possible kinds, if it is a Kubernetes object.
    pub kinds: Option<Types>,
    /// It may also be of some provider's type that the guard does not spell out.
    pub may_be_provided: bool,
    /// The Kubernetes groups, versions and apiVersions that it was picked by.
    pub apis: Vec<Arc<str>>,
}

/// By entry.
type Facts = Vec<(Place, Known)>;

/// What follows from a boolean's value.
#[derive(Clone, Default)]
pub struct Conditions {
    pub if_true: Facts,
    pub if_false: Facts,
}

impl Known {
    /// It was picked by its group, but by none that can be named.
    fn custom() -> Known {
        Known {
            apis: vec!["custom.invalid".into()],
            ..Known::default()
        }
    }

    pub fn and(&mut self, other: &Known) {
        self.actions = self.actions & other.actions;
        if self.kinds.is_none() {
            (self.kinds, self.may_be_provided) = (other.kinds.clone(), other.may_be_provided);
        }
        self.add_apis(other);
    }

    fn or(&mut self, other: &Known) {
        self.actions = self.actions | other.actions;
        self.may_be_provided |= other.may_be_provided;
        let both = self.kinds.take().zip(other.kinds.as_ref());
        self.kinds = both.map(|(own, more)| own.iter().chain(&**more).cloned().collect());
        self.add_apis(other);
    }

    fn add_apis(&mut self, other: &Known) {
        self.apis.extend(other.apis.iter().cloned());
        self.apis.sort();
        self.apis.dedup();
    }
}

impl Conditions {
    /// For a value that is true only if `subject` is one of `values`, and if `is_exact`, whenever it is.
    pub fn one_of(subject: Option<&Place>, values: &[Data], is_exact: bool) -> Conditions {
        let Some((entry, key, rest)) = subject.and_then(Place::in_entry) else {
            return Conditions::default();
        };
        let is_listed = |word: &str| values.iter().any(|value| value.as_str() == Some(word));
        let has = |flag: bool| values.contains(&flag.into());
        let names = || values.iter().filter_map(Data::as_str).map(Arc::from);
        let mut known = Known::default();
        let inner = match rest {
            [] => "",
            [Step::Key(inner)] if Place::holds_values(key) => inner,
            _ => return Conditions::default(),
        };
        let with = |test: &dyn Fn(Mode, &str) -> bool| Actions::matching(test);
        match (key, inner) {
            ("action", "") => known.actions = with(&|_, action| is_listed(action)),
            ("mode", "") => known.actions = with(&|mode, _| is_listed(mode.as_str())),
            ("writes", "") => known.actions = with(&|m, action| has(Actions::writes(m, action))),
            ("destroys", "") => {
                known.actions = with(&|mode, action| has(Actions::destroys(mode, action)));
            }
            ("group" | "version", "") | (_, "apiVersion") => known.apis = names().collect(),
            ("type", "") | (_, "kind") => known.kinds = Some(names().collect()),
            _ => return Conditions::default(),
        }
        // What is not in a built-in group may be a custom kind with a built-in one's name.
        let is_built_in = |api: &Arc<str>| !api.contains('.') || api.contains(".k8s.io");
        let otherwise = match known.actions != Actions::default() {
            true => is_exact.then(|| Known {
                actions: !known.actions,
                ..Known::default()
            }),
            false => known.apis.iter().any(is_built_in).then(Known::custom),
        };
        Conditions {
            if_false: Vec::from_iter(otherwise.map(|known| (entry.clone(), known))),
            if_true: vec![(entry, known)],
        }
    }

    /// For a search in `subject`, which matches only what begins with `start`, if that is given.
    pub fn searched(subject: Option<&Place>, start: Option<&str>) -> Conditions {
        let is_provided = start.is_some_and(|it| it.starts_with(char::is_lowercase));
        let (entry, known) = match subject.and_then(Place::in_entry) {
            Some((entry, "type", [])) if is_provided => {
                let known = Known {
                    kinds: Some([].into()),
                    may_be_provided: true,
                    ..Known::default()
                };
                let if_true = vec![(entry, known)];
                return Conditions {
                    if_true,
                    ..Conditions::default()
                };
            }
            Some((entry, "group" | "version", [])) => (entry, Known::custom()),
            Some((entry, _, [Step::Key(key)])) if &**key == "apiVersion" => {
                (entry, Known::custom())
            }
            _ => return Conditions::default(),
        };
        Conditions {
            if_true: vec![(entry.clone(), known.clone())],
            if_false: vec![(entry, known)],
        }
    }

    pub fn negated(self) -> Conditions {
        Conditions {
            if_true: self.if_false,
            if_false: self.if_true,
        }
    }

    pub fn and(self, other: Conditions) -> Conditions {
        Conditions {
            if_true: combine(self.if_true, other.if_true, Known::and),
            if_false: combine(self.if_false, other.if_false, Known::or),
        }
    }

    pub fn or(self, other: Conditions) -> Conditions {
        self.negated().and(other.negated()).negated()
    }
}

fn combine(mut own: Facts, other: Facts, join: fn(&mut Known, &Known)) -> Facts {
    for (entry, _) in &other {
        if own.iter().all(|(known, _)| known != entry) {
            own.push((entry.clone(), Known::default()));
        }
    }
    for (entry, known) in &mut own {
        match other.iter().find(|(its, _)| its == entry) {
            Some((_, more)) => join(known, more),
            None => join(known, &Known::default()),
        }
    }
    own
}
