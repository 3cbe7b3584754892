//! Applying a plan, as one transaction.
//!
//! Under its locks an apply checks that the plan still holds, has it judged, and writes the
//! records that need no provider. Then it walks the changes in their [order](super::order).
//! Whatever happens after the transaction has begun, it is finished, and says how far it came.

mod begin;
mod change;
mod destroy;
mod fresh;
mod guards;
mod notes;
mod outputs;
mod prepare;
mod rivals;
mod stages;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use fresh::Reviewer;

use super::doubles::Doubles;
use super::judge::Judgement;
use super::{Event, Loaded, Result, RunError, Runner, SavedPlan, conditions};
use crate::model::plan::Change;
use crate::model::{Address, Value};
use crate::state::{self, Finish, Record, Status, Transaction, TxnId, Write};

#[derive(Default)]
pub struct Request {
    /// The changes to make. With none, all that remain.
    pub only: Vec<Address>,
    /// Creates of unknown outcome that may be repeated.
    pub allow_create: Vec<Address>,
    /// Records that remember `prevent_destroy`, and may be destroyed all the same.
    pub allow_destroy: Vec<Address>,
    pub lock_timeout: Duration,
}

/// What a transaction did.
pub struct Applied {
    pub transaction: TxnId,
    pub tally: Tally,
    pub finished: Vec<Address>,
    /// How many changes of the plan are still to be made.
    pub remaining: usize,
    /// The plan's policy changes were written.
    pub wrote_policies: bool,
    pub changed_outputs: Vec<String>,
    /// Why it stopped, if it did not get to its end.
    pub failure: Option<RunError>,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub added: usize,
    pub changed: usize,
    pub destroyed: usize,
    pub forgotten: usize,
}

struct Applier<'a> {
    runner: &'a Runner,
    loaded: &'a Loaded,
    plan: &'a SavedPlan,
    transaction: Transaction,
    /// The changes that remain, whether or not this apply makes them.
    pending: HashMap<&'a Address, &'a Change>,
    selected: BTreeSet<Address>,
    /// The addresses that a part of a plan has to do with; `None` for all that remains.
    scope: Option<BTreeSet<Address>>,
    judgement: Option<Judgement>,
    /// Of the resources as this apply leaves them, if it makes only a part of the plan.
    stage_judgement: Option<Judgement>,
    /// Nodes that have their final value in the root.
    visited: RefCell<HashSet<Address>>,
    finished: RefCell<BTreeSet<Address>>,
    /// The objects that it created, by type and id.
    made: RefCell<HashMap<(String, Value), Address>>,
    doubles: Doubles,
    tally: Cell<Tally>,
}

impl Runner {
    /// An error means that no transaction began. Later ones are in [`Applied::failure`].
    pub async fn apply(&self, loaded: &Loaded, request: &Request) -> Result<Applied> {
        self.apply_unless(None, loaded, request).await
    }

    /// With a `refusal` that was foreseen, nothing is done but to log it.
    async fn apply_unless(
        &self,
        refusal: Option<RunError>,
        loaded: &Loaded,
        request: &Request,
    ) -> Result<Applied> {
        let (plan, progress) = (&loaded.plan, &loaded.progress);
        let selected = self.admit(loaded, request)?;
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(RunError::Entropy)?;
        self.root().set_clock(plan.document.created, Some(seed));
        self.read_variables()?;
        plan.document.note_secrets(self.secrets());
        let remaining = progress.remaining();
        let scope = (selected != remaining).then(|| progress.scope(&selected));
        let begin = self.opening(loaded, request, &selected, scope.as_ref());
        let wrote_policies = !begin.policy_edits.is_empty();
        let transaction = self.begin(begin).await?;
        self.tell(Event::Locked {
            transaction: transaction.id().to_string(),
        });
        let pending = plan.pending().filter(|c| remaining.contains(&c.addr));
        let mut applier = Applier {
            runner: self,
            loaded,
            plan,
            transaction,
            pending: pending.map(|change| (&change.addr, change)).collect(),
            selected,
            scope,
            judgement: None,
            stage_judgement: None,
            visited: RefCell::default(),
            finished: RefCell::default(),
            made: RefCell::default(),
            doubles: Doubles::default(),
            tally: Cell::default(),
        };

        let mut finish = Finish::default();
        let mut errors = Vec::new();
        if let Some(refusal) = applier.pass_guards().await.err().or(refusal) {
            finish.status = Status::Rejected;
            errors.push(refusal);
        } else {
            errors.extend(self.with_providers(applier.run()).await.err());
            match applier.outputs(errors.is_empty()) {
                Ok((outputs, failures)) => {
                    finish.outputs = outputs;
                    errors.extend(conditions::require_none(failures).err());
                }
                // After a failure the root may lack values, and the failure is the news.
                Err(error) if errors.is_empty() => errors.push(error),
                Err(_) => {}
            }
            if errors.is_empty() && applier.is_whole() {
                errors.extend(self.require_settled(loaded).err());
            }
            if !errors.is_empty() {
                finish.status = Status::Failed;
            }
        }
        let (tally, failure) = (applier.tally.get(), RunError::gather(errors).err());
        let changed_outputs = finish.outputs.keys().cloned().collect();
        finish.summary = tally.to_string();
        finish.error = failure.as_ref().map(RunError::to_string);
        finish.notes = (applier.judgement.as_ref()).map_or(Vec::new(), |j| j.verdicts.notes());
        let unfinished = applier.transaction.finish(finish).await.err();
        let failure = RunError::gather(failure.into_iter().chain(unfinished.map(Into::into))).err();
        let finished = applier.finished.take();
        Ok(Applied {
            transaction: applier.transaction.id().clone(),
            tally,
            remaining: remaining.difference(&finished).count(),
            finished: finished.into_iter().collect(),
            wrote_policies: wrote_policies && failure.is_none(),
            changed_outputs,
            failure,
        })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tally {
            added,
            changed,
            destroyed,
            forgotten,
        } = self;
        write!(f, "{added} added, {changed} changed, {destroyed} destroyed")?;
        match forgotten {
            0 => Ok(()),
            _ => write!(f, ", {forgotten} forgotten"),
        }
    }
}

impl Applier<'_> {
    fn record_at(&self, address: &Address) -> Option<Arc<Record>> {
        self.runner.state.snapshot().get(address).cloned()
    }

    fn count(&self, part: impl FnOnce(&mut Tally) -> &mut usize) {
        let mut tally = self.tally.get();
        *part(&mut tally) += 1;
        self.tally.set(tally);
    }

    fn mark_finished(&self, address: &Address) {
        self.finished.borrow_mut().insert(address.clone());
    }

    fn in_scope(&self, address: &Address) -> bool {
        (self.scope.as_ref()).is_none_or(|scope| scope.contains(address))
    }

    /// Whether this apply writes the move and the note that the plan has for an address.
    fn writes_notes_of(&self, address: &Address) -> bool {
        self.in_scope(address) && !self.loaded.progress.is_touched(address)
    }

    /// Whether it leaves nothing of the root for later.
    fn is_whole(&self) -> bool {
        self.scope.is_none() && self.plan.part.is_none()
    }
}

fn entry(address: &Address, action: &str, write: Write) -> state::Change {
    state::Change {
        address: address.clone(),
        action: action.to_owned(),
        write,
        diff: None,
    }
}
