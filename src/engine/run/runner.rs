//! Puts the parts of a run together, and offers the commands that are built on them.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use super::enforcer::PolicyEnforcer;
use super::evaluated_node::NodeEvaluator;
use super::evaluation::Evaluation;
use super::object_reader::ObjectReader;
use super::ownership::Ownership;
use super::pool::ProviderPool;
use super::prior_values::PriorValues;
use super::remote::RemoteOutputReader;
use super::reporter::Reporter;
use super::scheduler::Scheduler;
use super::sensitivity::Sensitivity;
use super::unrecorded::UnrecordedNodes;
use super::verification::Verifier;
use super::{
    ApplyOptions, ApplyResult, DriftScan, Event, Interrupt, JudgedPlan, LoadedPlan, PlanOptions,
    Proposal, RefreshSelection, Result, Reviewer, SavedPlan, apply, configured_providers, import,
    plan,
};
use crate::engine::root::{Age, Root, Variables};
use crate::model::Address;
use crate::providers::{Installer, LaunchOptions, Provider};
use crate::state::{Opener, State, TxnId};

/// The settings and services that the command line gives a run.
pub struct RunnerConfig {
    pub variables: Variables,
    /// The root's `$settings.refresh`.
    pub refresh_age: Age,
    /// The root's `$settings.verify`.
    pub verify_age: Age,
    pub installer: Installer,
    pub launch: LaunchOptions,
    /// Opens other states, for their outputs.
    pub opener: Opener,
    pub parallelism: usize,
    pub interrupt: Interrupt,
    /// Receives progress events and warnings.
    pub on_event: Box<dyn Fn(Event)>,
}

/// Plans and applies one root against one state. It only holds the parts of a run. Each part is
/// given the other parts that it needs, and none refers to the `Runner`.
pub struct Runner {
    pub state: Rc<State>,
    pub evaluation: Rc<Evaluation>,
    pub pool: Rc<ProviderPool>,
    pub scheduler: Rc<Scheduler>,
    pub verifier: Verifier,
    pub(super) reporter: Rc<Reporter>,
    pub(super) sensitivity: Rc<Sensitivity>,
    pub(super) nodes: Rc<NodeEvaluator>,
    pub(super) objects: Rc<ObjectReader>,
    pub(super) remote: Rc<RemoteOutputReader>,
    pub(super) unrecorded: Rc<UnrecordedNodes>,
    pub(super) prior_values: PriorValues,
    pub(super) ownership: Ownership,
    pub(super) policies: PolicyEnforcer,
}

impl Runner {
    pub fn new(root: Root, state: State, given: RunnerConfig) -> Runner {
        let (state, opener) = (Rc::new(state), given.opener);
        let evaluation = Rc::new(Evaluation::new(root, given.variables));
        let scheduler = Rc::new(Scheduler::new(given.parallelism, given.interrupt));
        let reporter = Rc::new(Reporter::new(&evaluation, given.on_event));
        let pool = ProviderPool::new(&evaluation, &reporter, given.installer, given.launch);
        let pool = Rc::new(pool);
        let sensitivity = Rc::new(Sensitivity::new(&evaluation, state.run().secrets.clone()));
        let nodes = Rc::new(NodeEvaluator::new(&evaluation, &pool, &reporter, &state));
        let remote = RemoteOutputReader::new(&evaluation, &reporter, opener.clone());
        let remote = Rc::new(remote);
        let objects =
            ObjectReader::new(&evaluation, &pool, &reporter, &sensitivity, &state, opener);
        let objects = Rc::new(objects);
        let unrecorded =
            UnrecordedNodes::new(&evaluation, &nodes, &objects, &pool, &remote, &reporter);
        let unrecorded = Rc::new(unrecorded);
        Runner {
            prior_values: PriorValues::new(
                &evaluation,
                &nodes,
                &objects,
                &reporter,
                &scheduler,
                &unrecorded,
            ),
            verifier: Verifier::new(&evaluation, &state, given.refresh_age, given.verify_age),
            ownership: Ownership::new(&evaluation, &pool),
            policies: PolicyEnforcer::new(&evaluation, &pool, &reporter),
            state,
            evaluation,
            pool,
            scheduler,
            reporter,
            sensitivity,
            nodes,
            objects,
            remote,
            unrecorded,
        }
    }

    pub async fn plan(&self, options: &PlanOptions) -> Result<Proposal> {
        plan::plan(self, options).await
    }

    /// Has the policies in force judge a plan.
    pub fn judge<'a>(&'a self, plan: &'a SavedPlan) -> Result<JudgedPlan<'a>> {
        JudgedPlan::new(plan, &self.policies, &self.state)
    }

    pub fn count_changes_to_apply(
        &self,
        loaded: &LoadedPlan,
        request: &ApplyOptions,
    ) -> Result<Option<usize>> {
        apply::count_changes_to_apply(self, loaded, request)
    }

    /// Applies a plan. `Err` means that no transaction began; a later error is returned in
    /// [`ApplyResult::failure`].
    pub async fn apply(&self, loaded: &LoadedPlan, request: &ApplyOptions) -> Result<ApplyResult> {
        apply::apply_or_reject(self, None, loaded, request).await
    }

    pub async fn plan_and_apply<R: Reviewer>(
        &self,
        options: &PlanOptions,
        request: ApplyOptions,
        reviewer: &R,
    ) -> Result<(LoadedPlan, ApplyResult), R::Error> {
        apply::plan_and_apply(self, options, request, reviewer).await
    }

    pub async fn scan_for_drift(&self, refresh: RefreshSelection) -> Result<DriftScan> {
        plan::scan_for_drift(self, refresh).await
    }

    pub async fn import(
        &self,
        address: &Address,
        id: &str,
        lock_timeout: Duration,
    ) -> Result<TxnId> {
        import::import(self, address, id, lock_timeout).await
    }

    pub async fn with_instances<T>(
        &self,
        addresses: &[Address],
        work: impl AsyncFnOnce(HashMap<Address, Provider>) -> T,
    ) -> Result<T> {
        configured_providers::with_instances(self, addresses, work).await
    }

    /// Ends the run of a process that is about to exit. The root and the records are left for the
    /// system to reclaim, since freeing them one value at a time is slow.
    pub fn exit(self) {
        self.evaluation.root().functions().shutdown();
        std::mem::forget((self.evaluation.clone(), self.state.snapshot()));
    }

    /// Forgets a plan that was not applied, so that another can be made on the newest state.
    pub(super) async fn start_over(&self) -> Result<()> {
        self.evaluation.reload()?;
        self.reporter.take_warnings();
        self.state.heads().reload().await?;
        Ok(())
    }

    /// Runs `work`, then closes ephemeral resources and stops the providers, even if it failed.
    pub(super) async fn with_providers<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let closing = async {
            let result = work.await;
            self.unrecorded.close_ephemerals().await;
            result
        };
        let interrupt = self.scheduler.interrupt();
        let result = self.pool.unless_abandoned(interrupt, closing).await;
        self.pool.shutdown().await;
        result
    }
}
