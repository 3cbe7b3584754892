//! Adopting an object that exists already.

use std::time::Duration;

use jiff::Timestamp;

use super::subject::{self, Subject};
use super::{Result, RunError, Runner, Work};
use crate::engine::root::NodeKind;
use crate::model::{Address, Mode, Value};
use crate::providers::Object;
use crate::state::{self, Begin, Change, Expectations, Finish, Kind, TxnId, Write};

impl Runner {
    /// Records the object with this id at a declared address that has no record.
    pub async fn import(
        &self,
        address: &Address,
        id: &str,
        lock_timeout: Duration,
    ) -> Result<TxnId> {
        let resource = self.with_providers(self.fetch(address, id)).await?;
        let begin = Begin {
            kind: Kind::Import,
            writes: vec![address.clone()],
            expect: Expectations {
                records: [(address.clone(), None)].into(),
                ..Expectations::default()
            },
            lock_timeout,
            ..Begin::default()
        };
        let transaction = self.begin(begin).await?;
        let change = Change {
            address: address.clone(),
            action: "import".into(),
            write: Write::Put(resource),
            diff: None,
        };
        let success = Finish {
            summary: "1 imported".into(),
            ..Finish::default()
        };
        Ok(transaction.conclude(Ok(vec![change]), success).await?)
    }

    async fn fetch(&self, address: &Address, id: &str) -> Result<state::Resource> {
        let snapshot = self.state.snapshot();
        self.read_variables()?;
        self.recall_nodes(|at| snapshot.resource(at)).await?;
        let node = self.node(address).filter(
            |node| matches!(node.kind, NodeKind::Provided { mode, .. } if mode == Mode::Managed),
        );
        let node = node.ok_or_else(|| RunError::NotDeclared(address.clone()))?;
        if snapshot.get(address).is_some() {
            return Err(RunError::AlreadyRecorded(address.clone()));
        }
        let inputs = node.dependencies.iter().cloned();
        self.recall(inputs, |at| snapshot.resource(at), |_| false)
            .await?;
        let subject = self.subject(&node)?;
        let object = self.adopt(&subject, &id.into()).await?;
        Ok(subject.unmatched(object, Some(Timestamp::now())))
    }

    /// Asks the provider for the object with an id or an identity.
    pub(super) async fn adopt(&self, subject: &Subject, target: &Value) -> Result<Object> {
        let address = subject.address();
        if !subject.binding.is_known() {
            return Err(RunError::ProviderUnknown(address.clone()));
        }
        let provider = self.provider(&subject.binding).await?;
        let underway = self.start(address, Work::Import, None);
        let answer = provider.import(&subject.type_name, target).await;
        let found = subject.resource(self.heed(address, answer)?, None);
        let mut object = subject::object_of(&found);
        object.sensitive = self.marks_today(subject, &found.values);
        self.secrets().see(&object.value, &object.sensitive);
        underway.finish(self.public_id(&object.value, &object.sensitive));
        Ok(object)
    }
}
