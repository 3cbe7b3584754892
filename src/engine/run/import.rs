//! Imports an existing object into the state, for `pravo import` and for `$import`.

use std::time::Duration;

use jiff::Timestamp;

use super::evaluated_node::{self, EvaluatedNode};
use super::{ProviderCall, Result, RunError, Runner};
use crate::engine::root::NodeKind;
use crate::model::{Address, Mode, Value};
use crate::providers::Object;
use crate::state::{
    self, BeginRequest, Expectations, FinishRequest, RecordChange, RecordWrite, TxnId, TxnKind,
};

impl Runner {
    /// Records the object with this id at a declared address that has no record.
    pub async fn import(
        &self,
        address: &Address,
        id: &str,
        lock_timeout: Duration,
    ) -> Result<TxnId> {
        let resource = self
            .with_providers(self.read_for_import(address, id))
            .await?;
        let begin = BeginRequest {
            kind: TxnKind::Import,
            writes: vec![address.clone()],
            expect: Expectations {
                records: [(address.clone(), None)].into(),
                ..Expectations::default()
            },
            lock_timeout,
            ..BeginRequest::default()
        };
        let transaction = self.begin(begin).await?;
        let change = RecordChange {
            address: address.clone(),
            action: state::RecordAction::Import,
            write: RecordWrite::Put(resource),
            diff: None,
        };
        let success = FinishRequest {
            summary: "1 imported".into(),
            ..FinishRequest::default()
        };
        Ok(transaction.conclude(Ok(vec![change]), success).await?)
    }

    async fn read_for_import(&self, address: &Address, id: &str) -> Result<state::Resource> {
        let snapshot = self.state.snapshot();
        self.read_variables()?;
        self.discover_from_prior_values(|at| snapshot.resource(at))
            .await?;
        let node = self.node(address).filter(
            |node| matches!(node.kind, NodeKind::Provided { mode, .. } if mode == Mode::Managed),
        );
        let node = node.ok_or_else(|| RunError::NotDeclared(address.clone()))?;
        if snapshot.get(address).is_some() {
            return Err(RunError::AlreadyRecorded(address.clone()));
        }
        let inputs = node.dependencies.iter().cloned();
        self.fill_prior_values(inputs, |at| snapshot.resource(at), |_| false)
            .await?;
        let evaluated = self.evaluate_node(&node)?;
        let object = self.import_object(&evaluated, &id.into()).await?;
        Ok(evaluated.to_unverified_record(object, Some(Timestamp::now())))
    }

    /// Asks the provider for the object with an id or an identity.
    pub(super) async fn import_object(
        &self,
        evaluated: &EvaluatedNode,
        target: &Value,
    ) -> Result<Object> {
        let address = evaluated.address();
        if !evaluated.binding.is_known() {
            return Err(RunError::ProviderUnknown(address.clone()));
        }
        let provider = self.provider(&evaluated.binding).await?;
        let underway = self.start_call(address, ProviderCall::Import, None);
        let answer = provider.import(&evaluated.type_name, target).await;
        let found = evaluated.to_record(self.accept_reply(address, answer)?, None);
        let mut object = evaluated_node::object_of(&found);
        object.sensitive = self.current_marks(evaluated, &found.values);
        self.secrets().add_seen(&object.value, &object.sensitive);
        underway.finish(self.public_id(&object.value, &object.sensitive));
        Ok(object)
    }
}
