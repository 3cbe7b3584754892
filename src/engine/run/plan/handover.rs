//! Records that are declared with another provider than the one that made them.

use std::collections::{BTreeSet, HashMap};

use super::refresh::Finding;
use super::{Planner, reasons};
use crate::engine::run::pool::Binding;
use crate::engine::run::subject::{self, Subject};
use crate::engine::run::{Result, RunError, ownership};
use crate::model::Address;
use crate::providers;
use crate::state::{Record, Resource};

/// By the digest of a provider's configuration, the undeclared instances that made records with it.
pub type Departed = HashMap<String, BTreeSet<Address>>;

impl Planner<'_> {
    /// Reads a record through an instance that did not make it. The record may change hands only
    /// if that instance finds the very object. If it finds none, the object is where it was made.
    pub(super) async fn hand_over(&self, subject: &Subject, record: &Record) -> Result<()> {
        let (address, binding) = (subject.address(), &*subject.binding);
        let has_maker = self.runner.maker_of(record)?.is_some();
        if !binding.is_known() {
            return Err(RunError::ProviderUnknown(address.clone()));
        }
        let through = (binding, subject.type_name.as_str());
        let reading = (self.read(address, record, through, reasons::HANDED_OVER)).await?;
        // What was imported from another tool's state is as old as that tool's last read.
        let is_imported = record.resource.facts.read_at.is_none();
        match reading.finding {
            Finding::Elsewhere => Ok(()),
            Finding::Same => self.require_unheld(subject, record),
            Finding::Changed if is_imported => Ok(()),
            _ if !has_maker => Err(ownership::orphaned(record)),
            Finding::Changed if self.maker_finds(record, &reading.resource).await? => {
                self.require_unheld(subject, record)
            }
            Finding::Changed => Err(RunError::OtherObject(address.clone())),
            Finding::Gone => {
                let mut readings = self.readings.borrow_mut();
                let reading = readings.entry(record.address.clone());
                reading.and_modify(|reading| reading.finding = Finding::Elsewhere);
                Ok(())
            }
        }
    }

    /// Whether an object that has changed since it was recorded looks the same to its maker.
    async fn maker_finds(&self, record: &Record, found: &Resource) -> Result<bool> {
        let runner = self.runner;
        let maker = runner.destroyer_of(record)?;
        if !maker.is_known() {
            return Ok(false);
        }
        let own = (runner.look_again(&record.address, &record.resource, &maker)).await?;
        Ok(own.is_some_and(|it| providers::same_object(&it.value, &found.values.attributes)))
    }

    /// Two accounts may hold objects that are alike in every attribute. What the new instance has
    /// found is such a double if one of its own records stands for it.
    fn require_unheld(&self, subject: &Subject, record: &Record) -> Result<()> {
        let (runner, binding) = (self.runner, &subject.binding);
        for other in self.doubles.of(&self.snapshot, record, binding) {
            let holder = self.snapshot.get(&other);
            if let Some(holder) = holder.filter(|it| {
                let (one, other) = (&it.resource.values, &record.resource.values);
                providers::same_object(&one.attributes, &other.attributes)
            }) && runner.is_made_by(holder, binding)?
            {
                let address = subject.address().clone();
                return Err(RunError::HeldByOther {
                    address,
                    holder: other,
                });
            }
        }
        Ok(())
    }

    /// Fails if the instance at the address of a record's maker has the settings of another that has
    /// left the root, and not those that made the record. It is that other one, renamed.
    pub(super) fn require_same_instance(&self, record: &Record, binding: &Binding) -> Result<()> {
        let Resource { facts, values } = &record.resource;
        let former = &values.provider_config_digest;
        if former.is_empty() || *former == binding.digest {
            return Ok(());
        }
        let instance = (self.runner.root().instance(&binding.key)).map(|it| it.address.clone());
        let Some(instance) =
            instance.filter(|at| ownership::maker_address(facts).as_ref() == Some(at))
        else {
            return Ok(());
        };
        let departed = self.departed.get_or_init(|| self.find_departed());
        match departed.get(&binding.digest).and_then(BTreeSet::first) {
            Some(other) => Err(RunError::InstanceReplaced {
                address: record.address.clone(),
                instance,
                other: other.clone(),
            }),
            None => Ok(()),
        }
    }

    fn find_departed(&self) -> Departed {
        let root = self.runner.root();
        let declared: BTreeSet<_> = root.instances().map(|it| &it.address).collect();
        let mut departed = Departed::new();
        for Resource { facts, values } in self.snapshot.records().map(|it| &it.resource) {
            if let Some(maker) = ownership::maker_address(facts).filter(|at| !declared.contains(at))
            {
                let makers = departed.entry(values.provider_config_digest.clone());
                makers.or_default().insert(maker);
            }
        }
        departed
    }

    pub(super) fn require_same_source(&self, subject: &Subject, record: &Record) -> Result<()> {
        let (recorded, declared) = (subject::source_of(record)?, &subject.binding.package.source);
        let root = self.runner.root();
        let former = (root.instance(&subject.binding.key)).and_then(|i| i.from.as_ref());
        if recorded == *declared || former == Some(&recorded) {
            return Ok(());
        }
        Err(RunError::SourceChanged {
            address: subject.address().clone(),
            recorded: recorded.to_string(),
            declared: declared.to_string(),
        })
    }
}
