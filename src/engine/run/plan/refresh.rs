//! Which records are compared with the infrastructure, and what comes of it.

use std::cell::RefCell;
use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Planner, reasons};
use crate::engine::root::Age;
use crate::engine::run::pool::Binding;
use crate::engine::run::verification::since;
use crate::engine::run::{Result, Runner, Work, subject};
use crate::model::{Address, Mode};
use crate::providers;
use crate::state::{Mark, Record, Resource};

#[derive(Clone, Default, PartialEq, Eq)]
pub enum Refresh {
    /// Records in doubt, and those past their age that the plan has to do with.
    #[default]
    Age,
    /// Records in doubt, and all that are past their age.
    Expired,
    None,
    All,
    /// These records and no others.
    Only(BTreeSet<Address>),
}

/// How much a plan depends on a record being right.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Bystander,
    /// It is changed, or a change reads it.
    Involved,
    /// No plan may take it at its word, however young it is.
    Doubted,
}

/// How an object compares with its record.
#[derive(Clone, Copy, PartialEq)]
pub enum Finding {
    Same,
    Changed,
    Gone,
    /// It is not there, and was made through another provider instance.
    Elsewhere,
}

/// A record as a read left it.
#[derive(Clone)]
pub struct Reading {
    pub resource: Resource,
    pub finding: Finding,
    /// Its readers get other values than the record has, if only because of an upgrade.
    pub is_news: bool,
    /// Why it was read.
    cause: &'static str,
}

impl Refresh {
    pub(super) fn leaves_out(&self, record: &Address) -> bool {
        matches!(self, Refresh::Only(listed) if !listed.contains(record))
    }
}

impl Reading {
    pub fn has_drifted(&self) -> bool {
        matches!(self.finding, Finding::Changed | Finding::Gone)
    }

    pub fn reason(&self) -> String {
        match self.finding {
            Finding::Same => format!("refreshed because {}; no drift", self.cause),
            Finding::Changed => reasons::DRIFT.into(),
            Finding::Gone => reasons::GONE.into(),
            Finding::Elsewhere => reasons::ELSEWHERE.into(),
        }
    }
}

impl Runner {
    /// The root's word on a declared node, else what the record remembers.
    pub(super) fn age_for(&self, address: &Address, record: &Record) -> Age {
        let own = match self.node(address) {
            Some(node) => node.lifecycle.refresh,
            None => (record.resource.facts.lifecycle.refresh.as_ref()).and_then(|a| a.parse().ok()),
        };
        own.unwrap_or(self.refresh_age)
    }
}

impl Planner<'_> {
    /// `address` is where the record will be, after any move.
    pub(super) fn is_expired(&self, address: &Address, record: &Record) -> bool {
        let age = self.runner.age_for(address, record);
        (record.resource.facts.read_at).is_none_or(|at| age.is_exceeded_by(since(at, self.now)))
    }

    /// Why a record is to be read, if it is.
    pub(super) fn cause_to_read(
        &self,
        address: &Address,
        record: &Record,
        binding: &Binding,
        need: Need,
    ) -> Option<&'static str> {
        const EXPIRED: &str = "the record is older than its refresh age";
        match &self.options.refresh {
            // A provider that does not know where to look would find the object gone.
            _ if !binding.is_known() => None,
            Refresh::None => None,
            Refresh::All => Some("every record is read"),
            Refresh::Only(listed) => listed.contains(&record.address).then_some(EXPIRED),
            _ if need == Need::Doubted => Some("the record is in doubt"),
            Refresh::Age if need == Need::Bystander => None,
            Refresh::Age | Refresh::Expired => self.is_expired(address, record).then_some(EXPIRED),
        }
    }

    /// Why a record was left unread.
    pub(super) fn reason_unread(&self, address: &Address, record: &Record) -> String {
        let age = self.runner.age_for(address, record);
        match (&self.options.refresh, record.resource.facts.read_at) {
            (Refresh::None | Refresh::Only(_), _) | (_, None) => reasons::NO_REFRESH.into(),
            _ if !self.is_expired(address, record) => reasons::WITHIN_AGE.into(),
            (_, Some(at)) => reasons::not_read(since(at, self.now), age),
        }
    }

    pub(super) fn reading(&self, record: &Record) -> Option<Reading> {
        self.readings.borrow().get(&record.address).cloned()
    }

    /// Reads a resource's object, once in a plan.
    pub(super) async fn read(
        &self,
        address: &Address,
        record: &Record,
        (binding, type_name): (&Binding, &str),
        cause: &'static str,
    ) -> Result<Reading> {
        if let Some(reading) = self.reading(record) {
            return Ok(reading);
        }
        let (runner, recorded) = (self.runner, &record.resource);
        let provider = runner.provider(binding).await?;
        let underway = runner.start(address, Work::Refresh, runner.id_of(recorded));
        let before = runner
            .upgrade(address, recorded, binding, type_name)
            .await?;
        let found = runner.heed(address, provider.read(type_name, &before).await)?;
        underway.finish(None);

        let (finding, object) = match found {
            None => (Finding::Gone, before),
            Some(now) if providers::same_object(&before.value, &now.value) => (Finding::Same, now),
            Some(now) => (Finding::Changed, now),
        };
        let former = &recorded.values.provider_config_digest;
        if finding == Finding::Gone
            && cause != reasons::HANDED_OVER
            && !former.is_empty()
            && *former != binding.digest
        {
            runner.warn(format!(
                "{address} is not found under its provider's new configuration. If the object \
                 still exists where it was made, this plan leaves it there and forgets it"
            ));
        }
        let is_news = finding != Finding::Same
            || !providers::same_object(&recorded.values.attributes, &object.value);
        let mut resource = subject::with_object(recorded.clone(), object);
        resource.facts.type_name = type_name.to_owned();
        resource.facts.mark = (finding == Finding::Gone).then_some(Mark::Gone);
        resource.facts.read_at = Some(Timestamp::now());
        let reading = Reading {
            resource,
            finding,
            is_news,
            cause,
        };
        (self.readings.borrow_mut()).insert(record.address.clone(), reading.clone());
        Ok(reading)
    }

    /// Refreshes the skipped resources that reached ones read, and returns those that drifted.
    /// One that drifted is reached itself, so its own inputs follow.
    pub(super) async fn refresh_inputs(&self) -> Result<Vec<Address>> {
        let drifted = RefCell::new(Vec::new());
        while !self.inputs.borrow().is_empty() {
            let refresh = async |address: &Address| {
                if self.refresh_input(address).await? {
                    drifted.borrow_mut().push(address.clone());
                }
                Ok(())
            };
            self.runner.each(self.inputs.take(), refresh).await?;
        }
        Ok(drifted.into_inner())
    }

    async fn refresh_input(&self, address: &Address) -> Result<bool> {
        let node = self.runner.node(address);
        let record = self.moves.record_at(address, &self.snapshot);
        let (Some(node), Some(record)) = (node, record) else {
            return Ok(false);
        };
        if node.mode() != Some(Mode::Managed) || self.reading(record).is_some() {
            return Ok(false);
        }
        let subject = self.runner.subject(&node)?;
        let Some(cause) = self.cause_to_read(address, record, &subject.binding, Need::Involved)
        else {
            return Ok(false);
        };
        let through = (&*subject.binding, subject.type_name.as_str());
        let is_news = self.read(address, record, through, cause).await?.is_news;
        if is_news {
            let inputs = self.runner.recorded_dependencies(&node);
            self.inputs.borrow_mut().extend(inputs);
        }
        Ok(is_news)
    }
}
