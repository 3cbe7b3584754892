//! What it means for pravo to have done as OpenTofu did.
//!
//! pravo may wait more than OpenTofu does, but it must keep every order of OpenTofu's graph.

use std::collections::BTreeSet;
use std::fmt::Debug;

use super::cloud::{Cloud, Journal, Objects, Operation};

/// Addresses and what is planned for them, without no-ops. A move is an entry of its own.
pub type Actions = BTreeSet<(String, String)>;

pub struct Outcome {
    pub actions: Actions,
    pub journal: Journal,
    pub objects: Objects,
}

impl Outcome {
    pub fn new(actions: Actions, cloud: &Cloud) -> Outcome {
        Outcome {
            actions,
            journal: cloud.journal(),
            objects: cloud.objects(),
        }
    }
}

/// What OpenTofu did.
pub struct Expected {
    pub outcome: Outcome,
    /// Every pair that its graph orders, directly or not.
    pub order: BTreeSet<(Operation, Operation)>,
    /// The delete and the create of each replacement.
    pub replacements: BTreeSet<(Operation, Operation)>,
}

impl Expected {
    /// Guards against misreading OpenTofu's output, which could leave nothing to compare.
    pub fn assert_consistent<'a>(&self, reported: impl Iterator<Item = &'a Operation>) {
        let journal = &self.outcome.journal;
        let reported: BTreeSet<_> = reported.map(String::as_str).collect();
        assert_eq!(Vec::from_iter(reported), journal.operations());
        assert_eq!(journal.out_of_order(&self.order), None);
        let actions = self.outcome.actions.iter();
        let planned = actions.filter(|(_, action)| action == "replace").count();
        let ordered = self.replacements.iter().filter(|&(delete, create)| {
            let orders = |a: &String, b: &String| self.order.contains(&(a.clone(), b.clone()));
            orders(delete, create) || orders(create, delete)
        });
        assert_eq!(ordered.count(), planned);
    }

    /// OpenTofu orders deletes by what it stored with each object: its dependencies at any remove,
    /// and whether `create_before_destroy` had spread to it. Where those are out of date, they are no
    /// measure. Returns how many pairs that takes away.
    pub fn forget_stored_order(&mut self) -> usize {
        let before = self.order.len();
        let is_write = |operation: &Operation| !operation.starts_with("delete ");
        self.order
            .retain(|(first, then)| is_write(first) && is_write(then));
        self.replacements.clear();
        before - self.order.len()
    }

    /// The first way in which pravo's outcome differs. Its first word is the kind of difference.
    pub fn difference(&self, found: &Outcome) -> Option<String> {
        let expected = &self.outcome;
        let turned = || {
            let (delete, create) = self.replacements.iter().find(|(delete, create)| {
                let destroys_first = |run: &Outcome| run.journal.ran_before(delete, create);
                destroys_first(expected) != destroys_first(found)
            })?;
            Some(format!(
                "replacement: `{delete}` and `{create}` ran the other way round"
            ))
        };
        let hasty = || {
            let (first, then) = found.journal.out_of_order(&self.order)?;
            Some(format!("order: `{then}` did not wait for `{first}`"))
        };
        let operations = |run: &'_ Outcome| -> Vec<String> {
            run.journal
                .operations()
                .into_iter()
                .map(Into::into)
                .collect()
        };
        let objects = |run: &Outcome| -> Vec<String> {
            run.objects.values().map(ToString::to_string).collect()
        };
        let actions = |run: &Outcome| Vec::from_iter(run.actions.clone());
        unequal("actions", [expected, found].map(actions))
            .or_else(|| unequal("operations", [expected, found].map(operations)))
            .or_else(turned)
            .or_else(hasty)
            .or_else(|| unequal("objects", [expected, found].map(objects)))
    }
}

fn unequal<T: PartialEq + Debug>(kind: &str, [tofu, pravo]: [Vec<T>; 2]) -> Option<String> {
    let beyond = |own: &[T], other: &[T]| {
        let extra: Vec<_> = own.iter().filter(|item| !other.contains(item)).collect();
        format!("{extra:?}")
    };
    let (missing, extra) = (beyond(&tofu, &pravo), beyond(&pravo, &tofu));
    (tofu != pravo).then(|| format!("{kind}: only tofu has {missing}, only pravo has {extra}"))
}

/// The transitive closure of a relation.
pub fn transitive(mut pairs: BTreeSet<(String, String)>) -> BTreeSet<(String, String)> {
    let middles: BTreeSet<_> = pairs.iter().map(|(first, _)| first.clone()).collect();
    for middle in middles {
        let onward: Vec<_> = pairs.iter().filter(|(first, _)| *first == middle).collect();
        let inward = pairs.iter().filter(|(_, then)| *then == middle);
        let through = inward
            .flat_map(|(first, _)| onward.iter().map(|(_, then)| (first.clone(), then.clone())));
        let through: Vec<_> = through.collect();
        pairs.extend(through);
    }
    pairs
}
