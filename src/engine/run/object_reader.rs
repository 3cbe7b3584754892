//! Reads objects and data sources from their providers. Nothing here changes an object.

use std::rc::Rc;

use jiff::Timestamp;

use super::evaluated_node::{EvaluatedNode, object_of};
use super::evaluation::Evaluation;
use super::pool::{ProviderBinding, ProviderPool};
use super::reporter::{Reporter, warning_summaries};
use super::sensitivity::Sensitivity;
use super::{ProviderCall, Result, RunError};
use crate::engine::tfstate::read_remote_state;
use crate::model::{Address, Value};
use crate::providers::{self, Object, RemoteState};
use crate::state::{Opener, Resource, State};

/// Reads from providers. The result of an import or a data source gets its sensitive marks before
/// anything else sees it.
pub struct ObjectReader {
    evaluation: Rc<Evaluation>,
    pool: Rc<ProviderPool>,
    reporter: Rc<Reporter>,
    sensitivity: Rc<Sensitivity>,
    state: Rc<State>,
    /// Opens the states that `terraform_remote_state` names.
    opener: Opener,
}

impl ObjectReader {
    pub fn new(
        evaluation: &Rc<Evaluation>,
        pool: &Rc<ProviderPool>,
        reporter: &Rc<Reporter>,
        sensitivity: &Rc<Sensitivity>,
        state: &Rc<State>,
        opener: Opener,
    ) -> ObjectReader {
        ObjectReader {
            evaluation: evaluation.clone(),
            pool: pool.clone(),
            reporter: reporter.clone(),
            sensitivity: sensitivity.clone(),
            state: state.clone(),
            opener,
        }
    }

    /// Upgrades a recorded object to the provider's current schema. If `type_name` is not the
    /// recorded type, the provider is asked to convert the object.
    pub async fn upgrade(
        &self,
        address: &Address,
        resource: &Resource,
        binding: &ProviderBinding,
        type_name: &str,
    ) -> Result<Object> {
        let provider = self.pool.provider(binding).await?;
        let (stored, recorded_type) = (object_of(resource), &resource.facts.type_name);
        if recorded_type == type_name {
            return self
                .reporter
                .accept_reply(address, provider.upgrade(type_name, &stored).await);
        }
        let source = &resource.facts.provider_source;
        let moved = provider.move_from(source, recorded_type, &stored, type_name);
        self.reporter
            .accept_reply(address, moved.await)
            .map_err(|refusal| {
                let changed = RunError::KindChanged {
                    address: address.clone(),
                    recorded: recorded_type.clone(),
                    declared: type_name.to_owned(),
                };
                RunError::Several(vec![changed, refusal])
            })
    }

    /// Reads a record's object from its provider. `None` if the object no longer exists.
    pub async fn read(
        &self,
        address: &Address,
        resource: &Resource,
        binding: &ProviderBinding,
    ) -> Result<Option<Object>> {
        let type_name = &resource.facts.type_name;
        let object = self.upgrade(address, resource, binding, type_name).await?;
        let provider = self.pool.provider(binding).await?;
        self.reporter
            .accept_reply(address, provider.read(type_name, &object).await)
    }

    /// Asks the provider for the object with an id or an identity.
    pub async fn import(&self, evaluated: &EvaluatedNode, target: &Value) -> Result<Object> {
        let address = evaluated.address();
        if !evaluated.binding.is_known() {
            return Err(RunError::ProviderUnknown(address.clone()));
        }
        let provider = self.pool.provider(&evaluated.binding).await?;
        let call_in_progress = self
            .reporter
            .start_call(address, ProviderCall::Import, None);
        let answer = provider.import(&evaluated.type_name, target).await;
        let found = evaluated.to_record(self.reporter.accept_reply(address, answer)?, None);
        let mut object = object_of(&found);
        object.sensitive = self.sensitivity.current_marks(evaluated, &found.values);
        self.sensitivity
            .secrets()
            .add_seen(&object.value, &object.sensitive);
        call_in_progress.finish(self.sensitivity.public_id(&object.value, &object.sensitive));
        Ok(object)
    }

    /// Reads a data source whose configuration is known, and fills the root with the result.
    /// Returns its record and the summaries of the provider's warnings.
    pub async fn read_data(&self, evaluated: &EvaluatedNode) -> Result<(Resource, Vec<String>)> {
        let address = evaluated.address();
        let provider = self.pool.provider(&evaluated.binding).await?;
        let call_in_progress = self.reporter.start_call(address, ProviderCall::Read, None);
        let answer = if provider.is_built_in() {
            let directory = self.evaluation.root().directory().to_owned();
            let read = async |wanted: &RemoteState| {
                read_remote_state(wanted, &directory, &self.opener).await
            };
            provider.read_remote_state(&evaluated.config, read).await
        } else {
            provider
                .read_data(&evaluated.type_name, &evaluated.config)
                .await
        };
        let warnings = warning_summaries(&answer);
        let mut object = self.reporter.accept_reply(address, answer)?;
        if let Some(Resource { values, .. }) = self.state.snapshot().resource(address) {
            // Keep the recorded marks: the result may still hold an old secret that the root no
            // longer has.
            let (before, config) = (&values.attributes, &evaluated.config.value);
            let kept = providers::inherited_marks(before, &values.sensitive, config, &object.value);
            object.sensitive.extend(kept);
            object.sensitive.sort();
            object.sensitive.dedup();
        }
        self.sensitivity
            .add_recorded_marks(evaluated, &object.value, &mut object.sensitive);
        self.evaluation.fill_object_checked(address, &object)?;
        let resource = evaluated.to_record(object, Some(Timestamp::now()));
        call_in_progress.finish(self.sensitivity.id_of(&resource));
        Ok((resource, warnings))
    }
}
