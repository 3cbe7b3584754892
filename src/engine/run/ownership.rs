//! Decides which provider instance owns a record, and so may read, change or destroy its object.
//!
//! Two instances of a provider may differ only in a secret and still reach two accounts, each with
//! an object of the same name. So ownership is never inferred from configurations. A record names
//! the address of the instance that wrote it. It belongs to the instance whose `$from` names that
//! address, or else to the instance declared there.

use std::rc::Rc;
use std::sync::Arc;

use super::evaluation::Evaluation;
use super::pool::{ProviderBinding, ProviderPool};
use super::{Result, RunError, evaluated_node};
use crate::engine::root::ProviderInstance;
use crate::model::Address;
use crate::state::{Facts, Record};

/// The address of the provider instance that wrote a record, if the record has it.
pub fn recorded_owner(facts: &Facts) -> Option<Address> {
    let in_key = || facts.provider_key.split_once('.')?.1.parse().ok();
    facts.provider_address.clone().or_else(in_key)
}

/// The name that another instance's `$from` must give to take over the record.
fn recorded_owner_name(facts: &Facts) -> String {
    recorded_owner(facts).map_or_else(|| facts.provider_key.clone(), |at| at.to_string())
}

/// The error for a record whose owning instance the root no longer declares.
pub fn owner_gone_error(record: &Record) -> RunError {
    RunError::InstanceGone {
        address: record.address.clone(),
        instance: recorded_owner_name(&record.resource.facts),
    }
}

/// Finds the owners of records among the root's provider instances.
pub struct Ownership {
    evaluation: Rc<Evaluation>,
    pool: Rc<ProviderPool>,
}

impl Ownership {
    pub fn new(evaluation: &Rc<Evaluation>, pool: &Rc<ProviderPool>) -> Ownership {
        Ownership {
            evaluation: evaluation.clone(),
            pool: pool.clone(),
        }
    }

    /// The key of the instance that a record belongs to, if the root still has it.
    pub fn owner_key(&self, record: &Record) -> Result<Option<String>> {
        let facts = &record.resource.facts;
        let candidates = self.instances_serving(record)?;
        let find = |test: &dyn Fn(&ProviderInstance) -> bool| candidates.iter().find(|it| test(it));
        let succeeding = || {
            let name = recorded_owner_name(facts);
            find(&|it| {
                it.from_instance
                    .as_ref()
                    .is_some_and(|at| at.to_string() == name)
            })
        };
        let owner = match recorded_owner(facts) {
            Some(address) => succeeding()
                .filter(|it| facts.provider_claimant.as_ref() != Some(&it.address))
                .or_else(|| find(&|it| it.address == address))
                .or_else(|| {
                    let mut moved = self.evaluation.root().later_addresses(&address).into_iter();
                    moved.find_map(|to| find(&|it| it.address == to))
                }),
            // A record with no instance address was written by its provider's only instance.
            None => succeeding().or(candidates.first().filter(|_| candidates.len() == 1)),
        };
        Ok(owner.map(|instance| instance.key.clone()))
    }

    /// The instance that owns a record, with its current configuration. A provider that takes no
    /// settings is the same in every instance, so the root need not still declare it.
    pub fn owner_binding(&self, record: &Record) -> Result<Rc<ProviderBinding>> {
        if let Some(key) = self.owner_key(record)? {
            return self.pool.binding(&key);
        }
        let package = match self.instances_serving(record)?.first() {
            Some(sibling) => self.pool.package(sibling)?,
            None => self.pool.newest(&evaluated_node::source_of(record)?)?,
        };
        let binding =
            (self.pool).bind_unconfigured(&record.resource.facts.provider_key, package)?;
        match binding.takes_settings() {
            true => Err(owner_gone_error(record)),
            false => Ok(binding),
        }
    }

    /// Whether `binding` owns the record. A provider that takes no settings is the same in every
    /// instance, so it always counts as the owner.
    pub fn is_owned_by(&self, record: &Record, binding: &ProviderBinding) -> Result<bool> {
        Ok(!binding.takes_settings() || self.owner_key(record)?.as_ref() == Some(&binding.key))
    }

    /// The nodes that the configuration of the record's owning instance reads.
    pub fn owner_inputs(&self, record: &Record) -> Result<Vec<Address>> {
        let key = self.owner_key(record)?;
        let root = self.evaluation.root();
        let owner = key.and_then(|key| root.instance(&key));
        Ok(owner.map_or_else(Vec::new, |owner| owner.dependencies.clone()))
    }

    /// The instances of the record's provider, and of a provider whose `$from` names that one.
    fn instances_serving(&self, record: &Record) -> Result<Vec<Arc<ProviderInstance>>> {
        let source = evaluated_node::source_of(record)?;
        let root = self.evaluation.root();
        let serving = root.instances().filter(|instance| {
            instance.source == source || instance.from.as_ref() == Some(&source)
        });
        Ok(serving.cloned().collect())
    }
}
