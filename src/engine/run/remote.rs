//! `#RemoteOutputs`. They have no record, so an apply reads them again, and must find what its plan
//! found: an output may say which account a provider works in.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Result, RunError, Runner};
use crate::engine::tfstate::{self, Place};
use crate::model::{Address, AttrPath, Value};
use crate::state::{Digest, Outputs};

pub type Readings = BTreeMap<Address, Reading>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Reading {
    state: String,
    outputs: BTreeMap<String, Digest>,
}

#[derive(Default)]
pub struct Remote {
    read: RefCell<Readings>,
    expected: RefCell<Readings>,
}

impl Remote {
    pub fn take_readings(&self) -> Readings {
        self.read.take()
    }

    pub fn expect(&self, planned: &Readings) {
        self.expected.replace(planned.clone());
    }

    fn note(&self, address: &Address, reading: Reading) -> Result<()> {
        let expected = self.expected.borrow();
        let planned = expected.get(address).filter(|it| it.state == reading.state);
        let mut outputs = planned.iter().flat_map(|planned| &planned.outputs);
        if let Some((name, _)) = outputs.find(|(name, old)| reading.outputs.get(*name) != Some(old))
        {
            return Err(RunError::stale([format!(
                "the output {name} of {address} changed since the plan was made"
            )]));
        }
        self.read.borrow_mut().insert(address.clone(), reading);
        Ok(())
    }
}

impl Runner {
    pub(super) async fn read_outputs(&self, address: &Address) -> Result<()> {
        let (location, key) = self.root().remote_state(address)?;
        let (state, outputs) = match Place::of_remote(&location, key)? {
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
        let reading = Reading {
            state,
            outputs: digests.collect(),
        };
        self.remote.note(address, reading)?;
        let sensitive = outputs.iter().filter(|(_, output)| output.sensitive);
        let sensitive: Vec<_> = sensitive
            .map(|(name, _)| AttrPath(vec!["outputs".into(), name.as_str().into()]))
            .collect();
        let values = outputs.into_iter().map(|(name, it)| (name, it.value));
        let result = Value::map([("outputs", Value::map(values))]);
        self.deliver(address, &result, &sensitive)
    }

    async fn tfstate_outputs(&self, address: &Address, place: &Place) -> Result<Option<Outputs>> {
        let unreadable = |cause: &dyn std::error::Error| RunError::UnreadableTfstate {
            address: address.clone(),
            state: place.to_string(),
            cause: cause.to_string(),
        };
        let directory = self.root().directory().to_owned();
        let migrated = tfstate::migrated_to(place, &directory, &self.opener);
        let (text, migrated) = tokio::join!(place.fetch(&self.opener.aws), migrated);
        if let Some(location) = migrated {
            self.warn(format!(
                "{address} reads {place}, which was migrated to {location} and may be out of date"
            ));
        }
        let text = text.map_err(|error| unreadable(&error))?;
        let outputs = text.as_deref().map(tfstate::outputs).transpose();
        outputs.map_err(|error| unreadable(&error))
    }
}
