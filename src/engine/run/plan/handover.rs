//! Records that are declared with another provider than the one that made them.

use super::refresh::Finding;
use super::{Planner, reasons};
use crate::engine::run::subject::{self, Subject};
use crate::engine::run::{Result, RunError, ownership};
use crate::state::Record;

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
            Finding::Same | Finding::Elsewhere => Ok(()),
            Finding::Changed if is_imported => Ok(()),
            _ if !has_maker => Err(ownership::orphaned(record)),
            Finding::Changed => Err(RunError::OtherObject(address.clone())),
            Finding::Gone => {
                let mut readings = self.readings.borrow_mut();
                let reading = readings.entry(record.address.clone());
                reading.and_modify(|reading| reading.finding = Finding::Elsewhere);
                Ok(())
            }
        }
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
