//! Finds the variables that only supply the credentials for a state's bucket.
//!
//! A saved plan is stale once an `#Env` has another value, but these are exempt. A plan is often
//! made with a read-only role and applied with one that may write, and no change depends on which.

use std::collections::HashSet;

use pravo_cue::Value;

use super::kind::Marker;
use super::settings::LOGIN_KEYS;
use super::{Root, Variable};
use crate::model::Address;

impl Root {
    /// The `#Env` variables that a plan depends on. These are all that have been filled, except
    /// those that only supply a bucket's credentials.
    pub fn planned_variables(&mut self) -> Vec<Variable> {
        let exempt = self.login_variables();
        let variables = self.public_variables.iter();
        (variables.filter(|it| !exempt.contains(&it.name)).cloned()).collect()
    }

    fn login_variables(&mut self) -> HashSet<String> {
        let (mut by_logins, mut by_others) = (Vec::new(), Vec::new());
        for holder in self.state_holders() {
            let specification = &mut self.specification;
            for (name, member) in specification.members(holder) {
                if &*name != "state" {
                    by_others.extend(specification.reads(member));
                    continue;
                }
                for (key, value) in specification.members(member) {
                    match LOGIN_KEYS.contains(&&*key) {
                        true => by_logins.extend(specification.reads(value)),
                        false => by_others.extend(specification.reads(value)),
                    }
                }
            }
        }
        if by_logins.is_empty() {
            return HashSet::new();
        }
        by_others.extend(self.node_generators.iter().cloned());
        for address in self.graph.marked(|_| true) {
            let reads = self.other_reads(&address).into_iter().flatten();
            by_others.extend(reads.filter(|read| *read != address));
        }
        &self.variable_names(by_logins) - &self.variable_names(by_others)
    }

    /// The nodes that a node reads. For a `#RemoteOutputs`, only those that decide which keys its
    /// `state` has, since a condition that is false now may add a prefix later.
    fn other_reads(&mut self, address: &Address) -> Option<Vec<Address>> {
        let specification = &mut self.specification;
        let node = specification.at(address).ok()?;
        if specification.marker(node) != Some(Marker::RemoteOutputs) {
            return Some(specification.reads(node));
        }
        let state = specification.field(node, "state")?;
        let paths = specification.cue.shape_reads(state);
        Some(paths.iter().filter_map(Address::from_path).collect())
    }

    /// The structs that may have a `#StateSettings` in their field `state`.
    fn state_holders(&mut self) -> Vec<Value> {
        let specification = &mut self.specification;
        let settings = specification.settings_block();
        let remotes = self.graph.marked(|marker| marker == Marker::RemoteOutputs);
        let remotes = remotes.iter().filter_map(|it| specification.at(it).ok());
        remotes.chain(settings).collect()
    }

    fn variable_names(&mut self, mut reads: Vec<Address>) -> HashSet<String> {
        reads.retain(|read| self.graph.markers.get(read) == Some(&Marker::Env));
        let names = reads.iter().filter_map(|read| {
            let node = self.specification.at(read).ok()?;
            self.specification.text(node, "name")
        });
        names.collect()
    }
}
