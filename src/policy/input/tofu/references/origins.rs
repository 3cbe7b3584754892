//! The instances that a value is made from.

use std::sync::{Arc, OnceLock};

use pravo_cue::{Data, Kind};

/// An instance's rank among the plan's sorted addresses.
pub type InstanceId = usize;

/// The steps that are left for one expression. Without them its answer is an unknown.
pub struct Budget(pub usize);

impl Budget {
    pub fn spend(&mut self, steps: usize) -> bool {
        let is_enough = steps <= self.0;
        self.0 -= if is_enough { steps } else { 0 };
        is_enough
    }
}

/// A sorted set, which all who refer to the same instances share, as they do its list of addresses.
#[derive(Clone, Default)]
pub struct Instances(Option<Arc<Shared>>);

struct Shared {
    ids: Vec<InstanceId>,
    /// Without an unknown at its end, and with one.
    lists: [OnceLock<Data>; 2],
}

#[derive(Clone, Default)]
pub struct Origins {
    /// Their values flow into it.
    pub sure: Instances,
    /// It depends on these, but they may only help to choose it, or be passed over.
    pub named: Instances,
    /// It may come from others too.
    pub is_partial: bool,
}

impl FromIterator<InstanceId> for Instances {
    fn from_iter<I: IntoIterator<Item = InstanceId>>(ids: I) -> Instances {
        let mut ids = Vec::from_iter(ids);
        ids.sort();
        ids.dedup();
        let lists = Default::default();
        Instances((!ids.is_empty()).then(|| Arc::new(Shared { ids, lists })))
    }
}

impl Instances {
    pub fn ids(&self) -> &[InstanceId] {
        self.0.as_ref().map_or(&[], |shared| &shared.ids)
    }

    /// It may miss that a long set is contained, where finding out would cost as much as a union.
    pub fn contains(&self, other: &Instances) -> bool {
        const FEW: usize = 64;
        let (ours, theirs) = (self.ids(), other.ids());
        std::ptr::eq(ours, theirs)
            || theirs.len() <= FEW && theirs.iter().all(|id| ours.binary_search(id).is_ok())
    }

    /// If the budget is too small, the error has the largest of them.
    fn union<'a>(
        all: impl Iterator<Item = &'a Instances> + Clone,
        budget: &mut Budget,
    ) -> Result<Instances, Instances> {
        let largest = all
            .clone()
            .max_by_key(|it| it.ids().len())
            .cloned()
            .unwrap_or_default();
        if all.clone().all(|it| largest.contains(it)) {
            return Ok(largest);
        }
        match budget.spend(all.clone().map(|it| it.ids().len()).sum()) {
            true => Ok(all.flat_map(Instances::ids).copied().collect()),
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

impl Origins {
    pub fn of(ids: impl IntoIterator<Item = InstanceId>) -> Origins {
        Origins {
            sure: ids.into_iter().collect(),
            ..Origins::default()
        }
    }

    pub fn unknown() -> Origins {
        Origins {
            is_partial: true,
            ..Origins::default()
        }
    }

    pub fn union(all: &[Origins], budget: &mut Budget) -> Origins {
        let sure = Instances::union(all.iter().map(|it| &it.sure), budget);
        let named = Instances::union(all.iter().map(|it| &it.named), budget);
        Origins {
            is_partial: sure.is_err() || named.is_err() || all.iter().any(|it| it.is_partial),
            sure: sure.unwrap_or_else(|largest| largest),
            named: named.unwrap_or_else(|largest| largest),
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.is_partial && self.sure.ids().is_empty() && self.named.ids().is_empty()
    }

    /// Those of something that may come from any of these instances, or from none.
    pub fn guessed(&self) -> Origins {
        Origins {
            is_partial: !self.is_empty(),
            ..Origins::default()
        }
    }

    /// Those of something that reads this value, and may not hold it. Of many instances it may
    /// read only some.
    pub fn doubted(&self) -> Origins {
        let (named, is_partial) = match (self.sure.ids(), self.named.ids()) {
            ([], _) => return self.clone(),
            ([_], []) => (self.sure.clone(), self.is_partial),
            _ => (self.named.clone(), true),
        };
        Origins {
            named,
            is_partial,
            ..Origins::default()
        }
    }

    /// As dependencies, for which it is enough to be named.
    pub fn depended_on(&self, budget: &mut Budget) -> Origins {
        let own = Origins {
            named: Instances::default(),
            ..self.clone()
        };
        Origins::union(
            &[
                own,
                Origins {
                    sure: self.named.clone(),
                    ..Origins::default()
                },
            ],
            budget,
        )
    }

    /// The addresses that are sure, and then one unknown for all others.
    pub fn list(&self, address: impl Fn(InstanceId) -> Data) -> Data {
        self.sure
            .list(self.is_partial || !self.sure.contains(&self.named), address)
    }
}
