//! Tracks what a guard tells about the entries that it lets through: their actions, and their
//! Kubernetes kinds and API groups.

use std::sync::Arc;

use pravo_cue::Data;

use super::types::TypeNames;
use crate::model::{Action, Mode};
use crate::policy::rule::actions::ActionSet;
use crate::policy::rule::reads::{DocumentPath, PathStep};

/// What the guards tell about one entry. The default is that nothing is known.
#[derive(Clone, Default)]
pub struct EntryFacts {
    pub actions: ActionSet,
    /// Its possible kinds, if it is a Kubernetes object.
    pub kinds: Option<TypeNames>,
    /// The entry may also be of a provider's type that the guard does not spell out.
    pub may_be_provider_type: bool,
    /// The Kubernetes groups, versions and apiVersions that the guards select the entry by.
    pub apis: Vec<Arc<str>>,
}

/// The facts about each entry, by its path.
type FactsByEntry = Vec<(DocumentPath, EntryFacts)>;

/// What follows if a boolean is true, and if it is false.
#[derive(Clone, Default)]
pub struct Implications {
    pub if_true: FactsByEntry,
    pub if_false: FactsByEntry,
}

impl EntryFacts {
    /// The facts for an entry that is selected by its group, where that group cannot be named.
    fn custom() -> EntryFacts {
        EntryFacts {
            apis: vec!["custom.invalid".into()],
            ..EntryFacts::default()
        }
    }

    pub fn and(&mut self, other: &EntryFacts) {
        self.actions = self.actions & other.actions;
        if self.kinds.is_none() {
            (self.kinds, self.may_be_provider_type) =
                (other.kinds.clone(), other.may_be_provider_type);
        }
        self.add_apis(other);
    }

    fn or(&mut self, other: &EntryFacts) {
        self.actions = self.actions | other.actions;
        self.may_be_provider_type |= other.may_be_provider_type;
        let both = self.kinds.take().zip(other.kinds.as_ref());
        self.kinds = both.map(|(own, more)| own.iter().chain(&**more).cloned().collect());
        self.add_apis(other);
    }

    fn add_apis(&mut self, other: &EntryFacts) {
        self.apis.extend(other.apis.iter().cloned());
        self.apis.sort();
        self.apis.dedup();
    }
}

impl Implications {
    /// For a boolean that is true only if `subject` is one of `values`. With `is_exact`, it is also
    /// true whenever that is so.
    pub fn one_of(subject: Option<&DocumentPath>, values: &[Data], is_exact: bool) -> Implications {
        let Some((entry, key, rest)) = subject.and_then(DocumentPath::in_entry) else {
            return Implications::default();
        };
        let is_listed = |word: &str| values.iter().any(|value| value.as_str() == Some(word));
        let has = |flag: bool| values.contains(&flag.into());
        let names = || values.iter().filter_map(Data::as_str).map(Arc::from);
        let mut known = EntryFacts::default();
        let inner = match rest {
            [] => "",
            [PathStep::Key(inner)] if DocumentPath::holds_values(key) => inner,
            _ => return Implications::default(),
        };
        let with = |test: &dyn Fn(Mode, Action) -> bool| ActionSet::matching(test);
        match (key, inner) {
            ("action", "") => known.actions = with(&|_, action| is_listed(action.as_str())),
            ("mode", "") => known.actions = with(&|mode, _| is_listed(mode.as_str())),
            ("writes", "") => known.actions = with(&|mode, action| has(action.writes(mode))),
            ("destroys", "") => {
                known.actions = with(&|mode, action| has(action.destroys(mode)));
            }
            ("group" | "version", "") | (_, "apiVersion") => known.apis = names().collect(),
            ("type", "") | (_, "kind") => known.kinds = Some(names().collect()),
            _ => return Implications::default(),
        }
        // What is not in a built-in group may be a custom kind with a built-in one's name.
        let is_built_in = |api: &Arc<str>| !api.contains('.') || api.contains(".k8s.io");
        let otherwise = match known.actions != ActionSet::default() {
            true => is_exact.then(|| EntryFacts {
                actions: !known.actions,
                ..EntryFacts::default()
            }),
            false => known.apis.iter().any(is_built_in).then(EntryFacts::custom),
        };
        Implications {
            if_false: Vec::from_iter(otherwise.map(|known| (entry.clone(), known))),
            if_true: vec![(entry, known)],
        }
    }

    /// For a text search in `subject`. If `start` is given, only text that begins with it matches.
    pub fn searched(subject: Option<&DocumentPath>, start: Option<&str>) -> Implications {
        let is_provided = start.is_some_and(|it| it.starts_with(char::is_lowercase));
        let (entry, known) = match subject.and_then(DocumentPath::in_entry) {
            Some((entry, "type", [])) if is_provided => {
                let known = EntryFacts {
                    kinds: Some([].into()),
                    may_be_provider_type: true,
                    ..EntryFacts::default()
                };
                let if_true = vec![(entry, known)];
                return Implications {
                    if_true,
                    ..Implications::default()
                };
            }
            Some((entry, "group" | "version", [])) => (entry, EntryFacts::custom()),
            Some((entry, _, [PathStep::Key(key)])) if &**key == "apiVersion" => {
                (entry, EntryFacts::custom())
            }
            _ => return Implications::default(),
        };
        Implications {
            if_true: vec![(entry.clone(), known.clone())],
            if_false: vec![(entry, known)],
        }
    }

    pub fn negated(self) -> Implications {
        Implications {
            if_true: self.if_false,
            if_false: self.if_true,
        }
    }

    pub fn and(self, other: Implications) -> Implications {
        Implications {
            if_true: combine(self.if_true, other.if_true, EntryFacts::and),
            if_false: combine(self.if_false, other.if_false, EntryFacts::or),
        }
    }

    pub fn or(self, other: Implications) -> Implications {
        self.negated().and(other.negated()).negated()
    }
}

fn combine(
    mut own: FactsByEntry,
    other: FactsByEntry,
    join: fn(&mut EntryFacts, &EntryFacts),
) -> FactsByEntry {
    for (entry, _) in &other {
        if own.iter().all(|(known, _)| known != entry) {
            own.push((entry.clone(), EntryFacts::default()));
        }
    }
    for (entry, known) in &mut own {
        match other.iter().find(|(its, _)| its == entry) {
            Some((_, more)) => join(known, more),
            None => join(known, &EntryFacts::default()),
        }
    }
    own
}
