//! The provenance of a value: the instances that it is made from, and how certain that is.

use std::sync::{Arc, OnceLock};

use pravo_cue::{Data, Kind};

/// An instance's rank among the plan's sorted addresses.
pub type InstanceId = usize;

/// The steps that are left for one expression. When they run out, its result is unknown.
pub struct Budget(pub usize);

impl Budget {
    pub fn spend(&mut self, steps: usize) -> bool {
        let is_enough = steps <= self.0;
        self.0 -= if is_enough { steps } else { 0 };
        is_enough
    }
}

/// A sorted set of instances. Its clones share the set and its cached list of addresses.
#[derive(Clone, Default)]
pub struct InstanceSet(Option<Arc<InstanceSetData>>);

struct InstanceSetData {
    ids: Vec<InstanceId>,
    /// The cached list of addresses, without and with an unknown at its end.
    lists: [OnceLock<Data>; 2],
}

/// The instances that a value comes from.
#[derive(Clone, Default)]
pub struct Provenance {
    /// The instances whose values certainly flow into the value.
    pub certain: InstanceSet,
    /// The instances that the value depends on, but that may only help to choose it, or go unused.
    pub mentioned: InstanceSet,
    /// The value may come from other instances too.
    pub is_partial: bool,
}

impl FromIterator<InstanceId> for InstanceSet {
    fn from_iter<I: IntoIterator<Item = InstanceId>>(ids: I) -> InstanceSet {
        let mut ids = Vec::from_iter(ids);
        ids.sort();
        ids.dedup();
        let lists = Default::default();
        InstanceSet((!ids.is_empty()).then(|| Arc::new(InstanceSetData { ids, lists })))
    }
}

impl InstanceSet {
    pub fn ids(&self) -> &[InstanceId] {
        self.0.as_ref().map_or(&[], |shared| &shared.ids)
    }

    /// Whether `other` is a subset. For a large `other` it may wrongly say no, since finding out
    /// would cost as much as a union.
    pub fn contains(&self, other: &InstanceSet) -> bool {
        const FEW: usize = 64;
        let (ours, theirs) = (self.ids(), other.ids());
        std::ptr::eq(ours, theirs)
            || theirs.len() <= FEW && theirs.iter().all(|id| ours.binary_search(id).is_ok())
    }

    /// Unites the sets. If the budget is too small, the error holds the largest of them.
    fn union<'a>(
        all: impl Iterator<Item = &'a InstanceSet> + Clone,
        budget: &mut Budget,
    ) -> Result<InstanceSet, InstanceSet> {
        let largest = all
            .clone()
            .max_by_key(|it| it.ids().len())
            .cloned()
            .unwrap_or_default();
        if all.clone().all(|it| largest.contains(it)) {
            return Ok(largest);
        }
        match budget.spend(all.clone().map(|it| it.ids().len()).sum()) {
            true => Ok(all.flat_map(InstanceSet::ids).copied().collect()),
            false => Err(largest),
        }
    }

    fn list(&self, is_partial: bool, address: impl Fn(InstanceId) -> Data) -> Data {
        let unknown = is_partial.then_some(Data::Unknown(Kind::STRING));
        let make = || {
            self.ids()
                .iter()
                .map(|&id| address(id))
                .chain(unknown)
                .collect()
        };
        match &self.0 {
            Some(shared) => shared.lists[usize::from(is_partial)]
                .get_or_init(make)
                .clone(),
            None => make(),
        }
    }
}

impl Provenance {
    pub fn of(ids: impl IntoIterator<Item = InstanceId>) -> Provenance {
        Provenance {
            certain: ids.into_iter().collect(),
            ..Provenance::default()
        }
    }

    pub fn unknown() -> Provenance {
        Provenance {
            is_partial: true,
            ..Provenance::default()
        }
    }

    pub fn union(all: &[Provenance], budget: &mut Budget) -> Provenance {
        let sure = InstanceSet::union(all.iter().map(|it| &it.certain), budget);
        let named = InstanceSet::union(all.iter().map(|it| &it.mentioned), budget);
        Provenance {
            is_partial: sure.is_err() || named.is_err() || all.iter().any(|it| it.is_partial),
            certain: sure.unwrap_or_else(|largest| largest),
            mentioned: named.unwrap_or_else(|largest| largest),
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.is_partial && self.certain.ids().is_empty() && self.mentioned.ids().is_empty()
    }

    /// The provenance of a value that may come from any of these instances, or from none.
    pub fn as_unknown(&self) -> Provenance {
        Provenance {
            is_partial: !self.is_empty(),
            ..Provenance::default()
        }
    }

    /// The provenance of a value that reads this one, but may not hold it. Of many instances it may
    /// read only some.
    pub fn as_mentioned(&self) -> Provenance {
        let (mentioned, is_partial) = match (self.certain.ids(), self.mentioned.ids()) {
            ([], _) => return self.clone(),
            ([_], []) => (self.certain.clone(), self.is_partial),
            _ => (self.mentioned.clone(), true),
        };
        Provenance {
            mentioned,
            is_partial,
            ..Provenance::default()
        }
    }

    /// The provenance as dependencies, for which a mentioned instance counts as certain.
    pub fn as_dependencies(&self, budget: &mut Budget) -> Provenance {
        let own = Provenance {
            mentioned: InstanceSet::default(),
            ..self.clone()
        };
        Provenance::union(
            &[
                own,
                Provenance {
                    certain: self.mentioned.clone(),
                    ..Provenance::default()
                },
            ],
            budget,
        )
    }

    /// The addresses that are certain, and then one unknown for all others.
    pub fn list(&self, address: impl Fn(InstanceId) -> Data) -> Data {
        self.certain.list(
            self.is_partial || !self.certain.contains(&self.mentioned),
            address,
        )
    }
}
