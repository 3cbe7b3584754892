//! Whose a record is.
//!
//! Two instances of a provider may differ only in a secret and still reach two accounts, each with
//! an object of the same name. So nothing is inferred from configurations: a record belongs to the
//! instance that says it succeeds its maker, or else to the one that is declared where that was.

use std::rc::Rc;
use std::sync::Arc;

use super::pool::Binding;
use super::{Result, RunError, Runner, subject};
use crate::engine::root::Instance;
use crate::model::Address;
use crate::state::{Facts, Record};

/// Where a record's maker was declared, if the record says.
pub fn maker_address(facts: &Facts) -> Option<Address> {
    let in_key = || facts.provider_key.split_once('.')?.1.parse().ok();
    facts.provider_address.clone().or_else(in_key)
}

/// What a successor's `$from` must say.
fn maker_name(facts: &Facts) -> String {
    maker_address(facts).map_or_else(|| facts.provider_key.clone(), |at| at.to_string())
}

pub fn orphaned(record: &Record) -> RunError {
    RunError::InstanceGone {
        address: record.address.clone(),
        instance: maker_name(&record.resource.facts),
    }
}

impl Runner {
    /// The key of the instance that a record belongs to, if the root still has it.
    pub(super) fn maker_of(&self, record: &Record) -> Result<Option<String>> {
        let facts = &record.resource.facts;
        let candidates = self.instances_serving(record)?;
        let find = |test: &dyn Fn(&Instance) -> bool| candidates.iter().find(|it| test(it));
        let succeeding = || {
            let name = maker_name(facts);
            find(&|it| {
                it.succeeds
                    .as_ref()
                    .is_some_and(|at| at.to_string() == name)
            })
        };
        let maker = match maker_address(facts) {
            Some(address) => succeeding()
                .filter(|it| facts.provider_claimant.as_ref() != Some(&it.address))
                .or_else(|| find(&|it| it.address == address))
                .or_else(|| {
                    let mut moved = self.root().later_addresses(&address).into_iter();
                    moved.find_map(|to| find(&|it| it.address == to))
                }),
            // It was made by its provider's only instance.
            None => succeeding().or(candidates.first().filter(|_| candidates.len() == 1)),
        };
        Ok(maker.map(|instance| instance.key.clone()))
    }

    /// The instance whose `$from` names this address.
    pub(super) fn claimant_of(&self, address: &Address) -> Option<Address> {
        let root = self.root();
        let claimant = (root.instances()).find(|it| it.succeeds.as_ref() == Some(address));
        claimant.map(|it| it.address.clone())
    }

    /// The provider that may destroy a record's object, configured as the root stands now. One
    /// that takes no settings is the same in every instance, so it need not be declared.
    pub(super) fn destroyer_of(&self, record: &Record) -> Result<Rc<Binding>> {
        if let Some(key) = self.maker_of(record)? {
            return self.binding(&key);
        }
        let package = match self.instances_serving(record)?.first() {
            Some(sibling) => self.pool.package(sibling)?,
            None => self.pool.newest(&subject::source_of(record)?)?,
        };
        let binding =
            (self.pool).bind_unconfigured(&record.resource.facts.provider_key, package)?;
        match binding.takes_settings() {
            true => Err(orphaned(record)),
            false => Ok(binding),
        }
    }

    /// Whether `binding` reaches the objects that a record's maker did.
    pub(super) fn is_made_by(&self, record: &Record, binding: &Binding) -> Result<bool> {
        Ok(!binding.takes_settings() || self.maker_of(record)?.as_ref() == Some(&binding.key))
    }

    /// The nodes that the configuration of a record's maker reads.
    pub(super) fn maker_inputs(&self, record: &Record) -> Result<Vec<Address>> {
        let key = self.maker_of(record)?;
        let root = self.root();
        let maker = key.and_then(|key| root.instance(&key));
        Ok(maker.map_or_else(Vec::new, |maker| maker.dependencies.clone()))
    }

    fn instances_serving(&self, record: &Record) -> Result<Vec<Arc<Instance>>> {
        let source = subject::source_of(record)?;
        let root = self.root();
        let serving = root.instances().filter(|instance| {
            instance.source == source || instance.from.as_ref() == Some(&source)
        });
        Ok(serving.cloned().collect())
    }
}
