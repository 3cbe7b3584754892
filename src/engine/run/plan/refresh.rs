//! Decides which records a plan refreshes, and compares each with the object that is read.

use std::cell::RefCell;
use std::collections::BTreeSet;

use jiff::Timestamp;

use super::Planner;
use super::reasons::{ReadCause, Reason};
use crate::engine::run::pool::ProviderBinding;
use crate::engine::run::verification::since;
use crate::engine::run::{ProviderCall, Result, evaluated_node};
use crate::model::{Address, Mode};
use crate::providers;
use crate::state::{Record, RefreshMark, Resource};

/// Which records a plan refreshes.
#[derive(Clone, Default, PartialEq, Eq)]
pub enum RefreshSelection {
    /// The records that have a [`RefreshReason`](crate::engine::run::verification::RefreshReason),
    /// and the records past their refresh age that the plan changes or reads.
    #[default]
    Age,
    /// The records that have a refresh reason, and all that are past their refresh age.
    Expired,
    None,
    All,
    /// These records and no others.
    Only(BTreeSet<Address>),
}

/// How much a plan depends on a record being right.
#[derive(Clone, Copy, PartialEq)]
pub enum RefreshNeed {
    /// The plan neither changes the record nor reads it for a change.
    Uninvolved,
    /// The resource is changed, or a change reads it.
    Involved,
    /// The record cannot be trusted, however recently it was read.
    Untrusted,
}

/// How an object compares with its record.
#[derive(Clone, Copy, PartialEq)]
pub enum RefreshOutcome {
    Same,
    Changed,
    Gone,
    /// The resource is now declared with another provider instance, which does not find the object.
    OwnedElsewhere,
}

/// The result of refreshing one record.
#[derive(Clone)]
pub struct RefreshedRecord {
    pub resource: Resource,
    pub outcome: RefreshOutcome,
    /// Whether the values differ from the recorded ones, if only because of a schema upgrade.
    pub values_differ: bool,
    /// Why it was read.
    cause: ReadCause,
}

impl RefreshSelection {
    pub(super) fn leaves_out(&self, record: &Address) -> bool {
        matches!(self, RefreshSelection::Only(listed) if !listed.contains(record))
    }
}

impl RefreshedRecord {
    pub fn has_drifted(&self) -> bool {
        matches!(self.outcome, RefreshOutcome::Changed | RefreshOutcome::Gone)
    }

    pub fn reason(&self) -> Reason {
        match self.outcome {
            RefreshOutcome::Same => Reason::Refreshed(self.cause),
            RefreshOutcome::Changed => Reason::Drifted,
            RefreshOutcome::Gone => Reason::Gone,
            RefreshOutcome::OwnedElsewhere => Reason::OwnedElsewhere,
        }
    }
}

impl Planner<'_> {
    /// Whether a record is past its refresh age. `address` is the record's address after any move.
    pub(super) fn is_expired(&self, address: &Address, record: &Record) -> bool {
        let age = self.runner.verifier.refresh_age_of(address, record);
        (record.resource.facts.read_at).is_none_or(|at| age.is_exceeded_by(since(at, self.now)))
    }

    /// Why a record is to be read, if it is.
    pub(super) fn cause_to_read(
        &self,
        address: &Address,
        record: &Record,
        binding: &ProviderBinding,
        need: RefreshNeed,
    ) -> Option<ReadCause> {
        match &self.options.refresh {
            // A provider whose configuration is unknown would wrongly find the object gone.
            _ if !binding.is_known() => None,
            RefreshSelection::None => None,
            RefreshSelection::All => Some(ReadCause::All),
            RefreshSelection::Only(listed) => listed
                .contains(&record.address)
                .then_some(ReadCause::Expired),
            _ if need == RefreshNeed::Untrusted => Some(ReadCause::Untrusted),
            RefreshSelection::Age if need == RefreshNeed::Uninvolved => None,
            RefreshSelection::Age | RefreshSelection::Expired => self
                .is_expired(address, record)
                .then_some(ReadCause::Expired),
        }
    }

    /// Why a record was left unread.
    pub(super) fn reason_unread(&self, address: &Address, record: &Record) -> Reason {
        let age = self.runner.verifier.refresh_age_of(address, record);
        match (&self.options.refresh, record.resource.facts.read_at) {
            (RefreshSelection::None | RefreshSelection::Only(_), _) | (_, None) => {
                Reason::NoRefresh
            }
            _ if !self.is_expired(address, record) => Reason::WithinAge,
            (_, Some(at)) => Reason::NotReached {
                since: since(at, self.now),
                age,
            },
        }
    }

    pub(super) fn refreshed_record(&self, record: &Record) -> Option<RefreshedRecord> {
        self.refreshed_records
            .borrow()
            .get(&record.address)
            .cloned()
    }

    /// Refreshes a record. Each object is read at most once in a plan.
    pub(super) async fn read(
        &self,
        address: &Address,
        record: &Record,
        (binding, type_name): (&ProviderBinding, &str),
        cause: ReadCause,
    ) -> Result<RefreshedRecord> {
        if let Some(refreshed) = self.refreshed_record(record) {
            return Ok(refreshed);
        }
        let (runner, recorded) = (self.runner, &record.resource);
        let provider = runner.pool.provider(binding).await?;
        let call_in_progress = runner.reporter.start_call(
            address,
            ProviderCall::Refresh,
            runner.sensitivity.id_of(recorded),
        );
        let before = runner
            .objects
            .upgrade(address, recorded, binding, type_name)
            .await?;
        let found = runner
            .reporter
            .accept_reply(address, provider.read(type_name, &before).await)?;
        call_in_progress.finish(None);

        let (outcome, object) = match found {
            None => (RefreshOutcome::Gone, before),
            Some(now) if providers::same_object(&before.value, &now.value) => {
                (RefreshOutcome::Same, now)
            }
            Some(now) => (RefreshOutcome::Changed, now),
        };
        let former = &recorded.values.provider_config_digest;
        if outcome == RefreshOutcome::Gone
            && cause != ReadCause::OwnerChanged
            && !former.is_empty()
            && *former != binding.digest
        {
            runner.reporter.warn(format!(
                "{address} is not found under its provider's new configuration. If the object \
                 still exists where it was made, this plan leaves it there and forgets it"
            ));
        }
        let values_differ = outcome != RefreshOutcome::Same
            || !providers::same_object(&recorded.values.attributes, &object.value);
        let mut resource = evaluated_node::with_object(recorded.clone(), object);
        resource.facts.type_name = type_name.to_owned();
        resource.facts.mark = (outcome == RefreshOutcome::Gone).then_some(RefreshMark::Gone);
        resource.facts.read_at = Some(Timestamp::now());
        let refreshed = RefreshedRecord {
            resource,
            outcome,
            values_differ,
            cause,
        };
        (self.refreshed_records.borrow_mut()).insert(record.address.clone(), refreshed.clone());
        Ok(refreshed)
    }

    /// Refreshes the skipped resources that reached ones depend on, and returns those whose values
    /// differ. Each of those will be reached too, so its own dependencies are refreshed in turn.
    pub(super) async fn refresh_inputs(&self) -> Result<Vec<Address>> {
        let drifted = RefCell::new(Vec::new());
        while !self.inputs_to_refresh.borrow().is_empty() {
            let refresh = async |address: &Address| {
                if self.refresh_input(address).await? {
                    drifted.borrow_mut().push(address.clone());
                }
                Ok(())
            };
            self.runner
                .scheduler
                .run_each(self.inputs_to_refresh.take(), refresh)
                .await?;
        }
        Ok(drifted.into_inner())
    }

    async fn refresh_input(&self, address: &Address) -> Result<bool> {
        let node = self.runner.evaluation.node(address);
        let record = self.moves.record_at(address, &self.snapshot);
        let (Some(node), Some(record)) = (node, record) else {
            return Ok(false);
        };
        if node.mode() != Some(Mode::Managed) || self.refreshed_record(record).is_some() {
            return Ok(false);
        }
        let evaluated = self.runner.nodes.evaluate(&node)?;
        let Some(cause) =
            self.cause_to_read(address, record, &evaluated.binding, RefreshNeed::Involved)
        else {
            return Ok(false);
        };
        let through = (&*evaluated.binding, evaluated.type_name.as_str());
        let values_differ = self
            .read(address, record, through, cause)
            .await?
            .values_differ;
        if values_differ {
            let inputs = self.runner.evaluation.recorded_dependencies(&node);
            self.inputs_to_refresh.borrow_mut().extend(inputs);
        }
        Ok(values_differ)
    }
}
