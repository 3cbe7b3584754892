//! Reads the outputs of another state for a `#RemoteOutputs`. They have no record, so an apply
//! reads them again. It must find the values that its plan found, since an output may decide which
//! account a provider works in.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::evaluation::Evaluation;
use super::reporter::Reporter;
use super::saved::StaleCause;
use super::{Result, RunError};
use crate::engine::tfstate::{self, FetchError, TfstateError, TfstateLocation};
use crate::model::{Address, AttrPath, Value};
use crate::state::{Digest, Opener, Outputs};

/// Why the outputs of an OpenTofu state cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum TfstateReadError {
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error(transparent)]
    Parse(#[from] TfstateError),
}

pub type RemoteReadings = BTreeMap<Address, RemoteReading>;

/// Which state a `#RemoteOutputs` read, and the digest of each output that it found.
#[derive(Clone, Serialize, Deserialize)]
pub struct RemoteReading {
    state: String,
    outputs: BTreeMap<String, Digest>,
}

/// Reads the outputs of other states. In an apply, it fails if one differs from what the plan read.
pub struct RemoteOutputReader {
    evaluation: Rc<Evaluation>,
    reporter: Rc<Reporter>,
    opener: Opener,
    /// What this run has read.
    read: RefCell<RemoteReadings>,
    /// In an apply, what its plan read.
    expected: RefCell<RemoteReadings>,
}

impl RemoteOutputReader {
    pub fn new(
        evaluation: &Rc<Evaluation>,
        reporter: &Rc<Reporter>,
        opener: Opener,
    ) -> RemoteOutputReader {
        RemoteOutputReader {
            evaluation: evaluation.clone(),
            reporter: reporter.clone(),
            opener,
            read: RefCell::default(),
            expected: RefCell::default(),
        }
    }

    pub async fn read_outputs(&self, address: &Address) -> Result<()> {
        let (location, key) = self.evaluation.root().remote_state(address)?;
        let (state, outputs) = match TfstateLocation::of_remote(&location, key)? {
            Some(place) => (
                place.to_string(),
                self.tfstate_outputs(address, &place).await?,
            ),
            None => (
                location.to_string(),
                self.opener.remote_outputs(&location).await?,
            ),
        };
        let Some(outputs) = outputs else {
            let address = address.clone();
            return Err(RunError::NoRemoteOutputs { address, state });
        };
        let digest = |value: &Value| Digest::of(&serde_json::to_vec(value).unwrap_or_default());
        let digests = outputs
            .iter()
            .map(|(name, it)| (name.clone(), digest(&it.value)));
        let reading = RemoteReading {
            state,
            outputs: digests.collect(),
        };
        self.check_and_remember(address, reading)?;
        let sensitive = outputs.iter().filter(|(_, output)| output.sensitive);
        let sensitive: Vec<_> = sensitive
            .map(|(name, _)| AttrPath(vec!["outputs".into(), name.as_str().into()]))
            .collect();
        let values = outputs.into_iter().map(|(name, it)| (name, it.value));
        let result = Value::map([("outputs", Value::map(values))]);
        self.evaluation.fill_checked(address, &result, &sensitive)
    }

    async fn tfstate_outputs(
        &self,
        address: &Address,
        place: &TfstateLocation,
    ) -> Result<Option<Outputs>> {
        let unreadable = |cause: TfstateReadError| RunError::UnreadableTfstate {
            address: address.clone(),
            state: place.to_string(),
            cause: cause.into(),
        };
        let directory = self.evaluation.root().directory().to_owned();
        let migrated = tfstate::migrated_to(place, &directory, &self.opener);
        let (text, migrated) = tokio::join!(place.fetch(&self.opener.aws), migrated);
        if let Some(location) = migrated {
            self.reporter.warn(format!(
                "{address} reads {place}, which was migrated to {location} and may be out of date"
            ));
        }
        let text = text.map_err(|error| unreadable(error.into()))?;
        let outputs = text.as_deref().map(tfstate::outputs).transpose();
        outputs.map_err(|error| unreadable(error.into()))
    }

    pub fn take_readings(&self) -> RemoteReadings {
        self.read.take()
    }

    pub fn expect(&self, planned: &RemoteReadings) {
        self.expected.replace(planned.clone());
    }

    /// Remembers what was read. In an apply, fails if an output that the plan read from the same
    /// state has changed.
    fn check_and_remember(&self, address: &Address, reading: RemoteReading) -> Result<()> {
        let expected = self.expected.borrow();
        let planned = expected.get(address).filter(|it| it.state == reading.state);
        let mut outputs = planned.iter().flat_map(|planned| &planned.outputs);
        if let Some((name, _)) = outputs.find(|(name, old)| reading.outputs.get(*name) != Some(old))
        {
            return Err(RunError::stale(&[StaleCause::RemoteOutput {
                name: name.clone(),
                address: address.clone(),
            }]));
        }
        self.read.borrow_mut().insert(address.clone(), reading);
        Ok(())
    }
}
