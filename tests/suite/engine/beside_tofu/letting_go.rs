//! The one order in which pravo departs from OpenTofu on purpose.
//!
//! OpenTofu destroys a removed object before it updates what used that object, which most servers
//! refuse. pravo has the update go first where it can.

use std::collections::BTreeSet;

use super::cloud::{Journal, Operation};
use super::compare::Expected;
use super::config::Config;

/// Each key that has ever depended directly on another, with that other.
#[derive(Default)]
pub struct Uses(BTreeSet<(String, String)>);

impl Uses {
    pub fn note(&mut self, config: &Config) {
        self.0.extend(config.edges());
    }

    /// Where pravo had an update go first, that update and those before it need wait for no
    /// delete that OpenTofu put in their way. Returns how many updates went first.
    pub fn excuse(&self, expected: &mut Expected, journal: &Journal) -> usize {
        let order = expected.order.clone();
        let is_replaced = |delete| expected.replacements.iter().any(|(old, _)| old == delete);
        let early = order.iter().filter(|(delete, update)| {
            delete.starts_with("delete ")
                && update.starts_with("update ")
                && !is_replaced(delete)
                && self.0.contains(&(key(update), key(delete)))
                && journal.ran_before(update, delete)
        });
        let early: BTreeSet<_> = early.map(|(_, update)| update).collect();
        let leads_to =
            |a: &Operation, b: &Operation| a == b || order.contains(&(a.clone(), b.clone()));
        let writes = order
            .iter()
            .map(|(_, then)| then)
            .filter(|it| !it.starts_with("delete "));
        let hastened: BTreeSet<_> = writes
            .filter(|write| early.iter().any(|update| leads_to(write, update)))
            .collect();
        expected.order.retain(|(first, then)| {
            let passes = |write: &&Operation| leads_to(first, write) && leads_to(write, then);
            !(first.starts_with("delete ") && hastened.iter().any(passes))
        });
        early.len()
    }
}

/// `r1`, of `delete r1-s2`.
fn key(operation: &Operation) -> String {
    operation.split([' ', '-']).nth(1).unwrap().into()
}
