//! Imports an existing object into the state, for `pravo import`.

use std::time::Duration;

use jiff::Timestamp;

use super::{Result, RunError, Runner};
use crate::engine::root::NodeKind;
use crate::model::{Address, Mode};
use crate::state::{
    self, BeginRequest, Expectations, FinishRequest, RecordChange, RecordWrite, TxnId, TxnKind,
};

/// Records the object with this id at a declared address that has no record.
pub async fn import(
    runner: &Runner,
    address: &Address,
    id: &str,
    lock_timeout: Duration,
) -> Result<TxnId> {
    let resource = runner
        .with_providers(read_for_import(runner, address, id))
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
    let transaction = super::apply::begin(runner, begin).await?;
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

async fn read_for_import(runner: &Runner, address: &Address, id: &str) -> Result<state::Resource> {
    let snapshot = runner.state.snapshot();
    runner.evaluation.read_variables(&runner.state)?;
    runner
        .prior_values
        .discover(|at| snapshot.resource(at))
        .await?;
    let node = runner.evaluation.node(address).filter(
        |node| matches!(node.kind, NodeKind::Provided { mode, .. } if mode == Mode::Managed),
    );
    let node = node.ok_or_else(|| RunError::NotDeclared(address.clone()))?;
    if snapshot.get(address).is_some() {
        return Err(RunError::AlreadyRecorded(address.clone()));
    }
    let inputs = node.dependencies.iter().cloned();
    runner
        .prior_values
        .fill(inputs, |at| snapshot.resource(at), |_| false)
        .await?;
    let evaluated = runner.nodes.evaluate(&node)?;
    let object = runner.objects.import(&evaluated, &id.into()).await?;
    Ok(evaluated.to_unverified_record(object, Some(Timestamp::now())))
}
