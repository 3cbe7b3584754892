//! Makes a plan.
//!
//! A plan writes nothing to the state; what it reads is stored in the plan. It also does as little
//! as it can. A resource whose [verification](super::verification) still holds is *skipped*: its
//! values come from its record. Any other is *reached*: its provider plans it. Two things cannot be
//! known before the walk, so the affected nodes are walked again until nothing changes:
//!
//! - A reached resource must not be planned on stale inputs, so the skipped records that it reads
//!   are refreshed. If one has drifted, it and all that reads it are visited again.
//! - A comprehension over a data source makes nodes only once the data source has been read.

mod assemble;
mod causes;
mod conditions;
mod data;
mod drift;
mod entries;
mod expectations;
mod lifecycle;
mod marks;
mod moves;
mod owner_change;
mod reasons;
mod record_updates;
mod references;
mod refresh;
mod removed;
mod resource;
mod sequence;
mod targets;
mod triggers;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

pub use causes::Cause;
pub use drift::{Drift, DriftScan, scan_for_drift};
pub use moves::MoveError;
pub use refresh::{RefreshOutcome, RefreshSelection};

use super::duplicates::DuplicateIndex;
use super::evaluated_node::{self, EvaluatedNode};
use super::graph::Graph;
use super::saved::{RecordUpdate, UpdateCause};
use super::{ChangeDetail, Result, RunError, Runner, SavedPlan};
use crate::engine::root::{ConditionKind, Node};
use crate::engine::run::Event;
use crate::model::plan::Change;
use crate::model::{Action, Address, Mode, Type};
use crate::state::{self, Record, Resource, Snapshot, Values};
use moves::Moves;
use reasons::Reason;
use refresh::RefreshedRecord;

#[derive(Default)]
pub struct PlanOptions {
    pub purpose: Purpose,
    pub refresh: RefreshSelection,
    /// Sends every resource to its provider, changed or not.
    pub full: bool,
    pub replace: BTreeSet<Address>,
    /// Plans only these nodes or groups, and what they depend on. With none, the whole root.
    pub only: Vec<Address>,
    /// How long the plan may be applied for. `None` means that it does not expire.
    pub lifetime: Option<Duration>,
    /// Whether the plan, with its tags, will be saved, stored or posted.
    pub will_be_saved: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Apply,
    Destroy,
    /// A drift scan. The plan is never applied, so it does not fail on what would stop an apply,
    /// such as `prevent_destroy`.
    DriftScan,
}

/// A new plan, with the entries of the skipped nodes, which the saved plan leaves out.
pub struct Proposal {
    pub plan: SavedPlan,
    /// The entries of the skipped nodes, each with its index among all entries.
    skipped: Vec<(usize, Change)>,
}

/// What the planner decided for one node or record.
struct Decision {
    change: Change,
    /// Whether the apply may change the node's value, and so the inputs of those that read it.
    value_may_change: bool,
    /// The type of the planned value, since an unknown carries no type of its own.
    ty: Type,
    detail: Option<ChangeDetail>,
    record_update: Option<RecordUpdate>,
}

/// The working state of one plan.
struct Planner<'a> {
    runner: &'a Runner,
    options: &'a PlanOptions,
    snapshot: Snapshot,
    now: Timestamp,
    moves: Moves,
    /// The visited nodes. A `#RemoteOutputs` has no entry in the plan, so its decision is `None`.
    decisions: RefCell<HashMap<Address, Option<Decision>>>,
    /// The objects read so far, by the address of the record before any move.
    refreshed_records: RefCell<HashMap<Address, RefreshedRecord>>,
    /// The dependencies of reached resources that have not been considered for a refresh yet.
    inputs_to_refresh: RefCell<BTreeSet<Address>>,
    /// The records whose configuration or provider has changed since they were written or verified.
    edited: RefCell<HashSet<Address>>,
    /// The nodes that this walk leaves undecided: those with a false condition, each with its
    /// error, and those that depend on one.
    blocked: RefCell<BTreeMap<Address, Option<RunError>>>,
    /// The nodes that a partial plan covers. `None` for a plan of the whole root.
    targeted: Option<BTreeSet<Address>>,
    duplicates: DuplicateIndex,
    removed_instances: OnceCell<owner_change::RemovedInstances>,
}

/// Plans the root against the current state.
pub async fn plan(runner: &Runner, options: &PlanOptions) -> Result<Proposal> {
    Planner::new(runner, options).propose().await
}

impl Proposal {
    /// The entries of the plan, with those of the skipped nodes in their places.
    pub fn all_changes(&self) -> Vec<Change> {
        let mut ran = self.plan.document.changes.iter().cloned();
        let mut all = Vec::new();
        for (place, skipped) in &self.skipped {
            all.extend(ran.by_ref().take(place - all.len()));
            all.push(skipped.clone());
        }
        all.extend(ran);
        all
    }
}

impl<'a> Planner<'a> {
    fn new(runner: &'a Runner, options: &'a PlanOptions) -> Planner<'a> {
        Planner {
            runner,
            options,
            snapshot: runner.state.snapshot(),
            now: Timestamp::now(),
            moves: Moves::default(),
            decisions: RefCell::default(),
            refreshed_records: RefCell::default(),
            inputs_to_refresh: RefCell::default(),
            edited: RefCell::default(),
            blocked: RefCell::default(),
            targeted: None,
            duplicates: DuplicateIndex::default(),
            removed_instances: OnceCell::new(),
        }
    }

    async fn propose(&mut self) -> Result<Proposal> {
        let runner = self.runner;
        runner.evaluation.root().set_clock(self.now, None);
        runner.evaluation.read_variables(&runner.state)?;
        let mut policies = match self.options.purpose {
            Purpose::Apply => runner.policies.changes(&self.snapshot)?,
            _ => Vec::new(),
        };
        if !self.options.only.is_empty() {
            // A partial plan changes no policy. A rule should take effect only together with the
            // whole root that it was written for.
            policies.clear();
        }
        for address in self.snapshot.unsettled() {
            // This warning is not saved in the plan. A report takes it from the state, so that it
            // is shown only while it applies.
            runner
                .reporter
                .emit(Event::Warning(state::unsettled_warning(address)));
        }
        let deletes = runner.with_providers(self.decide()).await?;
        runner.scheduler.require_running()?;
        self.assemble(deletes, policies)
    }

    /// Decides on every declared node, and returns the decisions on the other records.
    async fn decide(&mut self) -> Result<Vec<Decision>> {
        let destroys = self.options.purpose == Purpose::Destroy;
        if destroys || !self.options.only.is_empty() {
            (self
                .runner
                .prior_values
                .discover(|at| self.snapshot.resource(at)))
            .await?;
        }
        if !destroys {
            self.visit_all().await?;
        }
        self.plan_deletes().await
    }

    async fn visit_all(&mut self) -> Result<()> {
        let runner = self.runner;
        let mut deciding = HashSet::new();
        loop {
            let former =
                std::mem::replace(&mut self.moves, Moves::resolve(runner, &self.snapshot)?);
            self.find_targeted();
            self.revisit(self.moves.differences_from(&former));
            deciding.extend(runner.evaluation.root().awaited());
            let decided = self.decisions.get_mut().len();
            let mut steps = self.undecided();
            let open = steps.len();
            // Postpone the dependents of nodes that decide which others exist, since a new value
            // there may remove those dependents.
            steps.retain(|(_, needs)| !needs.iter().any(|need| deciding.contains(need)));
            (runner
                .scheduler
                .walk(&steps, async |address, _slot| self.visit(address).await))
            .await?;
            let advanced = self.decisions.get_mut().len() > decided;
            let mut again = self.refresh_inputs().await?;
            let failures = self.blocked.take().into_values().flatten();
            if again.is_empty() {
                RunError::gather(failures)?;
                again = runner.evaluation.root().discover()?;
            }
            if again.is_empty() && (steps.len() == open || !advanced) {
                again = self.refresh_inputs_of_failures().await?;
                if again.is_empty() {
                    break;
                }
            }
            self.revisit(again);
        }
        self.require_targets_declared()?;
        let decisions = self.decisions.borrow();
        let mut nodes = runner.evaluation.nodes().into_iter();
        let is_open = |at: &Address| self.is_targeted(at) && !decisions.contains_key(at);
        if let Some(node) = nodes.find(|node| is_open(&node.address)) {
            runner.evaluation.root().require_all_nodes()?;
            return Err(RunError::Unordered(node.address.clone()));
        }
        runner.evaluation.root().check_groups()?;
        self.moves.require_declared(runner)?;
        let is_resource = |node: Arc<Node>| node.mode() == Some(Mode::Managed);
        let mut requested = self.options.replace.iter();
        if let Some(address) =
            requested.find(|at| !runner.evaluation.node(at).is_some_and(is_resource))
        {
            return Err(RunError::NotDeclared(address.clone()));
        }
        runner.evaluation.root().check()?;
        runner
            .reporter
            .warn_of_checks(|at| decisions.contains_key(at));
        Ok(())
    }

    /// The nodes that are still to be visited, each with those that it must wait for.
    fn undecided(&self) -> Vec<(Address, Vec<Address>)> {
        let is_done = |address: &Address| self.decisions.borrow().contains_key(address);
        let mut steps = self.runner.evaluation.unvisited(is_done);
        steps.retain(|(address, _)| self.is_targeted(address));
        for (address, needs) in &mut steps {
            if let Some(node) = self.runner.evaluation.node(address) {
                needs.extend(node.import_inputs.iter().filter(|at| !is_done(at)).cloned());
            }
        }
        steps
    }

    /// Drops the decisions on these nodes and on all that read them, so that they are visited
    /// again.
    fn revisit(&mut self, addresses: Vec<Address>) {
        if addresses.is_empty() {
            return;
        }
        let nodes = self.runner.evaluation.nodes().into_iter();
        let graph =
            Graph::new(nodes.map(|n| (n.address.clone(), n.prerequisites().cloned().collect())));
        for address in graph.downstream(addresses) {
            self.decisions.get_mut().remove(&address);
        }
    }

    async fn visit(&self, address: &Address) -> Result<()> {
        let Some(node) = self.runner.evaluation.node(address) else {
            return Ok(());
        };
        if self.is_blocked(&node) || !self.passes_conditions(&node, ConditionKind::Pre)? {
            return Ok(());
        }
        let record = self.record_of(&node)?;
        let decision = match node.mode() {
            Some(Mode::Managed) => Some(self.resource(&node, record).await?),
            Some(Mode::Data) if node.lifecycle.optional => Some(self.optional(&node).await?),
            Some(Mode::Data) => Some(self.data_source(&node, record).await?),
            _ => {
                let ran = self.runner.unrecorded.run(&node).await?;
                self.unrecorded(&node, ran)
            }
        };
        if self.passes_conditions(&node, ConditionKind::Post)? {
            (self.decisions.borrow_mut()).insert(address.clone(), decision);
        }
        Ok(())
    }

    /// The record of a node, after moves. If a data source's record is at the address of another
    /// kind of node, it is ignored, since it is only a cache. A resource's record stands for an
    /// object, so there a mismatch is an error.
    fn record_of(&self, node: &Node) -> Result<Option<&Arc<Record>>> {
        let Some(record) = self.moves.record_at(&node.address, &self.snapshot) else {
            return Ok(None);
        };
        let facts = &record.resource.facts;
        let declared = node.mode();
        if declared == Some(facts.mode) {
            return Ok(Some(record));
        }
        if facts.mode == Mode::Data {
            return Ok(None);
        }
        Err(RunError::KindChanged {
            address: node.address.clone(),
            recorded: format!("managed {}", facts.type_name),
            declared: declared.map_or("#RemoteOutputs", Mode::noun).to_owned(),
        })
    }

    /// The dependencies of a node that have a change pending.
    fn changing_inputs(&self, node: &Node) -> Vec<Address> {
        let decisions = self.decisions.borrow();
        let may_change = |need: &&Address| matches!(decisions.get(*need), Some(Some(decision)) if decision.value_may_change);
        node.dependencies
            .iter()
            .filter(may_change)
            .cloned()
            .collect()
    }

    /// Takes a node's values from its record. The configuration digest does not cover constraints
    /// on computed attributes, so the record is checked against those every time.
    fn skip(&self, evaluated: &EvaluatedNode, recorded: &Resource) -> Result<Decision> {
        let mut object = evaluated_node::object_of(recorded);
        object.sensitive = self
            .runner
            .sensitivity
            .current_marks(evaluated, &recorded.values);
        let mut current = evaluated.to_record(object, recorded.facts.read_at);
        current.values.verified = recorded.values.verified.clone();
        let Values {
            attributes,
            sensitive,
            ..
        } = &current.values;
        (self.runner.evaluation.root())
            .declare_types(evaluated.address(), current.values.types.types());
        (self.runner.evaluation).fill_checked(evaluated.address(), attributes, sensitive)?;
        let mut decision = self.entry_for(evaluated, Action::NoOp);
        decision.change.skipped = true;
        decision.explain([Reason::Skipped]);
        decision.record_update =
            (current != *recorded).then(|| RecordUpdate::new(UpdateCause::Rewrite, current));
        Ok(decision)
    }
}

impl Decision {
    fn new(change: Change) -> Decision {
        Decision {
            change,
            value_may_change: false,
            ty: Type::Dynamic,
            detail: None,
            record_update: None,
        }
    }

    fn explain(&mut self, reasons: impl IntoIterator<Item = Reason>) {
        let texts = reasons.into_iter().map(|reason| reason.to_string());
        self.change.reasons.extend(texts);
    }
}
