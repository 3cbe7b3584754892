//! Beginning the transaction: what is locked, and what must still be as the plan saw it.

use std::collections::BTreeSet;

use super::Request;
use crate::engine::run::{Loaded, Result, RunError, Runner, judge};
use crate::model::Address;
use crate::state::{Begin, Kind, Transaction};

impl Runner {
    /// Waits for the locks. An interrupt ends the wait.
    pub(in crate::engine::run) async fn begin(&self, begin: Begin) -> Result<Transaction> {
        self.proceed()?;
        let waits = !begin.lock_timeout.is_zero();
        tokio::select! {
            biased;
            begun = self.state.begin(begin) => Ok(begun?),
            () = self.interrupt.reaches(if waits { 1 } else { 3 }) => Err(RunError::Interrupted),
        }
    }

    pub(super) fn opening(
        &self,
        loaded: &Loaded,
        request: &Request,
        selected: &BTreeSet<Address>,
        scope: Option<&BTreeSet<Address>>,
    ) -> Begin {
        let (plan, progress) = (&loaded.plan, &loaded.progress);
        let in_scope = |address: &Address| scope.is_none_or(|scope| scope.contains(address));
        let mut expect = progress.expectations().clone();
        expect.records.retain(|address, _| in_scope(address));
        expect.dependents.retain(|address, _| in_scope(address));
        if scope.is_some() {
            // Policies change with the last stage.
            expect.policies.clear();
        }
        let mut writes = plan.written();
        writes.retain(|address| in_scope(address) && progress.finished_in(address).is_none());
        let reads = expect.records.keys().filter(|at| !writes.contains(at));
        let reads = reads.cloned().collect();
        let snapshot = self.state.snapshot();
        let deposed = plan.details.values().filter_map(|d| d.deposed.as_ref());
        writes.extend(deposed.filter(|at| snapshot.get(at).is_some()).cloned());
        let creates = plan
            .pending()
            .filter(|it| it.creates() && selected.contains(&it.addr));
        let edits = plan.policies.iter().map(|change| change.edit.clone());
        Begin {
            kind: if plan.document.destroy {
                Kind::Destroy
            } else {
                Kind::Apply
            },
            writes: writes.into_iter().collect(),
            reads,
            creates: creates.map(|change| change.addr.clone()).collect(),
            allow_create: request.allow_create.clone(),
            policy_edits: edits
                .filter(|e| expect.policies.contains_key(&e.name))
                .collect(),
            expect,
            judged: !plan.has_nothing_to_judge(),
            reads_all: Some(judge::reads_resources),
            plan: loaded.id.clone(),
            plan_digest: Some(loaded.digest),
            reason: plan.document.reason.clone(),
            lock_timeout: request.lock_timeout,
        }
    }
}
