//! Making a plan.
//!
//! A plan writes nothing: what it reads travels in the plan. It also does as little as it can. A
//! resource whose [verification](super::verification) still holds is taken from its record. That
//! leaves two things which cannot be known before the walk, so the walk is repeated on what they
//! affect until nothing is left:
//!
//! - A reached resource must not be planned on stale inputs, so the skipped records that it reads
//!   are refreshed. If one has drifted, it and all that reads it are visited again.
//! - A comprehension over a data source makes nodes only once the data source has been read.

mod assemble;
mod conditions;
mod data;
mod drift;
mod entries;
mod footprint;
mod handover;
mod lifecycle;
mod marks;
mod moves;
mod notes;
mod part;
pub mod reasons;
mod references;
mod refresh;
mod removed;
mod resource;
mod sequence;
mod triggers;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

pub use drift::{Drift, Survey};
pub use refresh::{Finding, Refresh};

use super::doubles::Doubles;
use super::graph::Graph;
use super::saved::{Cause, Note};
use super::subject::{self, Subject};
use super::{Detail, Result, RunError, Runner, SavedPlan};
use crate::engine::root::{Node, Stage};
use crate::engine::run::Event;
use crate::model::plan::Change;
use crate::model::{Action, Address, Mode, Type};
use crate::state::{self, Record, Resource, Snapshot, Values};
use moves::Moves;
use refresh::Reading;

#[derive(Default)]
pub struct Options {
    pub purpose: Purpose,
    pub refresh: Refresh,
    /// Sends every resource to its provider, changed or not.
    pub full: bool,
    pub replace: BTreeSet<Address>,
    /// Plans only these nodes or groups, and what they depend on. With none, the whole root.
    pub only: Vec<Address>,
    /// For how long the plan may be applied, if not for ever.
    pub lifetime: Option<Duration>,
    /// It will be saved, stored or posted, and its tags with it.
    pub is_kept: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Apply,
    Destroy,
    /// Only to look. Nothing will be applied, so nothing is refused for what it would do.
    Survey,
}

/// A plan, with what its maker saw beside it.
pub struct Proposal {
    pub plan: SavedPlan,
    /// The entries of the skipped nodes, each with its place among all entries.
    skipped: Vec<(usize, Change)>,
}

/// What a visit decided.
struct Decision {
    change: Change,
    /// The node's value may be another after the apply.
    unsettles_readers: bool,
    /// Of the planned value, whose unknowns do not say.
    ty: Type,
    detail: Option<Detail>,
    note: Option<Note>,
}

struct Planner<'a> {
    runner: &'a Runner,
    options: &'a Options,
    snapshot: Snapshot,
    now: Timestamp,
    moves: Moves,
    /// Remote outputs are visited too, but decide nothing.
    decisions: RefCell<HashMap<Address, Option<Decision>>>,
    /// By the address of the record, before any move.
    readings: RefCell<HashMap<Address, Reading>>,
    /// Nodes that a reached resource reads, and that have not been considered for a refresh.
    inputs: RefCell<BTreeSet<Address>>,
    /// The records of which the root asks something new.
    edited: RefCell<HashSet<Address>>,
    /// The nodes that this walk leaves undecided: each has a false condition, or comes after one.
    held_up: RefCell<BTreeMap<Address, Option<RunError>>>,
    /// The nodes that `--only` takes in.
    part: Option<BTreeSet<Address>>,
    doubles: Doubles,
    departed: OnceCell<handover::Departed>,
}

impl Runner {
    pub async fn plan(&self, options: &Options) -> Result<Proposal> {
        Planner::new(self, options).propose().await
    }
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
    fn new(runner: &'a Runner, options: &'a Options) -> Planner<'a> {
        Planner {
            runner,
            options,
            snapshot: runner.state.snapshot(),
            now: Timestamp::now(),
            moves: Moves::default(),
            decisions: RefCell::default(),
            readings: RefCell::default(),
            inputs: RefCell::default(),
            edited: RefCell::default(),
            held_up: RefCell::default(),
            part: None,
            doubles: Doubles::default(),
            departed: OnceCell::new(),
        }
    }

    async fn propose(&mut self) -> Result<Proposal> {
        let runner = self.runner;
        runner.root().set_clock(self.now, None);
        runner.read_variables()?;
        let mut policies = match self.options.purpose {
            Purpose::Apply => runner.policy_changes(&self.snapshot)?,
            _ => Vec::new(),
        };
        if !self.options.only.is_empty() {
            // A rule comes into force with all of the root that it was written for.
            policies.clear();
        }
        for address in self.snapshot.unsettled() {
            // The plan need not keep this: the state tells for as long as it is so.
            runner.tell(Event::Warning(state::unsettled_warning(address)));
        }
        let deletes = runner.with_providers(self.decide()).await?;
        runner.proceed()?;
        self.assemble(deletes, policies)
    }

    /// Decides on every declared node, and returns the decisions on the other records.
    async fn decide(&mut self) -> Result<Vec<Decision>> {
        let destroys = self.options.purpose == Purpose::Destroy;
        if destroys || !self.options.only.is_empty() {
            (self.runner.recall_nodes(|at| self.snapshot.resource(at))).await?;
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
            self.find_part();
            self.revisit(self.moves.differences_from(&former));
            deciding.extend(runner.root().awaited());
            let decided = self.decisions.get_mut().len();
            let mut steps = self.undecided();
            let open = steps.len();
            // A node that was made from another's value may be gone once that value is renewed.
            steps.retain(|(_, needs)| !needs.iter().any(|need| deciding.contains(need)));
            (runner.walk(&steps, async |address, _slot| self.visit(address).await)).await?;
            let advanced = self.decisions.get_mut().len() > decided;
            let mut again = self.refresh_inputs().await?;
            let failures = self.held_up.take().into_values().flatten();
            if again.is_empty() {
                RunError::gather(failures)?;
                again = runner.root().discover()?;
            }
            if again.is_empty() && (steps.len() == open || !advanced) {
                again = self.refresh_behind_failures().await?;
                if again.is_empty() {
                    break;
                }
            }
            self.revisit(again);
        }
        self.require_part()?;
        let decisions = self.decisions.borrow();
        let mut nodes = runner.nodes().into_iter();
        let is_open = |at: &Address| self.takes_in(at) && !decisions.contains_key(at);
        if let Some(node) = nodes.find(|node| is_open(&node.address)) {
            runner.root().require_all_nodes()?;
            return Err(RunError::Unordered(node.address.clone()));
        }
        runner.root().check_groups()?;
        self.moves.require_declared(runner)?;
        let is_resource = |node: Arc<Node>| node.mode() == Some(Mode::Managed);
        let mut requested = self.options.replace.iter();
        if let Some(address) = requested.find(|at| !runner.node(at).is_some_and(is_resource)) {
            return Err(RunError::NotDeclared(address.clone()));
        }
        runner.root().check()?;
        runner.warn_of_checks(|at| decisions.contains_key(at));
        Ok(())
    }

    /// The nodes that are still to be visited, each with those that it must wait for.
    fn undecided(&self) -> Vec<(Address, Vec<Address>)> {
        let is_done = |address: &Address| self.decisions.borrow().contains_key(address);
        let mut steps = self.runner.unvisited(is_done);
        steps.retain(|(address, _)| self.takes_in(address));
        for (address, needs) in &mut steps {
            if let Some(node) = self.runner.node(address) {
                needs.extend(node.import_inputs.iter().filter(|at| !is_done(at)).cloned());
            }
        }
        steps
    }

    /// Has these nodes, and all that reads them, visited again.
    fn revisit(&mut self, addresses: Vec<Address>) {
        if addresses.is_empty() {
            return;
        }
        let nodes = self.runner.nodes().into_iter();
        let graph =
            Graph::new(nodes.map(|n| (n.address.clone(), n.prerequisites().cloned().collect())));
        for address in graph.downstream(addresses) {
            self.decisions.get_mut().remove(&address);
        }
    }

    async fn visit(&self, address: &Address) -> Result<()> {
        let Some(node) = self.runner.node(address) else {
            return Ok(());
        };
        if self.is_held_up(&node) || !self.passes(&node, Stage::Before)? {
            return Ok(());
        }
        let record = self.record_of(&node)?;
        let decision = match node.mode() {
            Some(Mode::Managed) => Some(self.resource(&node, record).await?),
            Some(Mode::Data) if node.lifecycle.optional => Some(self.optional(&node).await?),
            Some(Mode::Data) => Some(self.data_source(&node, record).await?),
            _ => {
                let ran = self.runner.run_unrecorded(&node).await?;
                self.unrecorded(&node, ran)
            }
        };
        if self.passes(&node, Stage::After)? {
            (self.decisions.borrow_mut()).insert(address.clone(), decision);
        }
        Ok(())
    }

    /// The record that a node continues. That of a data source is merely a cache, and may be
    /// dropped for a node of another kind; a resource's stands for an object, and may not.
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
    fn unsettled_inputs(&self, node: &Node) -> Vec<Address> {
        let decisions = self.decisions.borrow();
        let unsettles = |need: &&Address| matches!(decisions.get(*need), Some(Some(decision)) if decision.unsettles_readers);
        node.dependencies
            .iter()
            .filter(unsettles)
            .cloned()
            .collect()
    }

    /// Takes a node from its record. No hash covers a constraint on a computed attribute, so the
    /// record is held to those every time.
    fn skip(&self, subject: &Subject, recorded: &Resource) -> Result<Decision> {
        let mut object = subject::object_of(recorded);
        object.sensitive = self.runner.marks_today(subject, &recorded.values);
        let mut current = subject.resource(object, recorded.facts.read_at);
        current.values.verified = recorded.values.verified.clone();
        let Values {
            attributes,
            sensitive,
            ..
        } = &current.values;
        (self.runner.root()).declare_types(subject.address(), current.values.types.types());
        (self.runner).deliver(subject.address(), attributes, sensitive)?;
        let mut decision = self.entry_for(subject, Action::NoOp);
        decision.change.skipped = true;
        decision.change.reasons = vec![reasons::SKIPPED.to_owned()];
        decision.note = (current != *recorded).then(|| Note::new(Cause::Rewrite, current));
        Ok(decision)
    }
}

impl Decision {
    fn new(change: Change) -> Decision {
        Decision {
            change,
            unsettles_readers: false,
            ty: Type::Dynamic,
            detail: None,
            note: None,
        }
    }
}
