//! Writes the plan's record updates, moves and refreshes, none of which needs a provider.

use super::{Applier, state_change};
use crate::engine::run::Result;
use crate::engine::run::saved::{RecordUpdate, UpdateCause};
use crate::model::{Address, Mode};
use crate::state::{RecordAction, RecordWrite, RefreshMark, Resource, Snapshot};

impl Applier<'_> {
    /// Writes the moves, the imports and the other records that need no provider, all at once.
    pub(super) async fn write_record_updates(&self) -> Result<()> {
        let due = |at: &Address| self.writes_update_of(at);
        let moves = self.plan.moves.iter().filter(|(to, _)| due(to));
        let mut changes: Vec<_> = moves
            .map(|(to, from)| {
                state_change(to, RecordAction::Move, RecordWrite::MoveFrom(from.clone()))
            })
            .collect();
        for (address, update) in self.plan.record_updates.iter().filter(|(at, _)| due(at)) {
            let resource = self.with_later_mark(address, update);
            changes.push(match update.cause {
                _ if self.plan.moves.contains_key(address) => {
                    state_change(address, RecordAction::Move, RecordWrite::Touch(resource))
                }
                UpdateCause::Refresh { differs: false } => {
                    state_change(address, RecordAction::Refresh, RecordWrite::Touch(resource))
                }
                UpdateCause::Refresh { differs: true } => {
                    state_change(address, RecordAction::Refresh, RecordWrite::Put(resource))
                }
                UpdateCause::Read => {
                    state_change(address, RecordAction::Read, RecordWrite::Put(resource))
                }
                UpdateCause::Import => {
                    state_change(address, RecordAction::Import, RecordWrite::Put(resource))
                }
                UpdateCause::Rewrite => {
                    state_change(address, RecordAction::Rewrite, RecordWrite::Put(resource))
                }
            });
        }
        let done = changes.iter().filter(|change| {
            change.action.needs_no_provider() && !self.pending.contains_key(&change.address)
        });
        let done: Vec<_> = done.map(|change| change.address.clone()).collect();
        let refreshes = self.plan.refreshes.iter().filter(|(at, _)| due(at));
        let refreshes = refreshes.map(|(address, refresh)| (address.clone(), refresh.clone()));
        tokio::try_join!(
            self.transaction.record(changes),
            self.transaction.refresh(refreshes.collect())
        )?;
        let planned = self.loaded.progress.remaining();
        (self.finished.borrow_mut()).extend(done.into_iter().filter(|at| planned.contains(at)));
        Ok(())
    }

    /// The record to write for an update. It keeps any refresh mark that a drift scan has set since
    /// the plan was made.
    fn with_later_mark(&self, address: &Address, update: &RecordUpdate) -> Resource {
        let snapshot = self.transaction.snapshot();
        let record = snapshot.resource(self.plan.moves.get(address).unwrap_or(address));
        let mark = record.and_then(|record| record.facts.mark);
        let later = mark.filter(|&it| it != RefreshMark::Unfinished && mark != update.mark);
        let mut resource = update.resource.clone();
        resource.facts.mark = resource.facts.mark.or(later);
        resource
    }

    /// A node's record as the plan read it, unless another apply has changed the resource since.
    pub(super) fn prior_resource<'s>(
        &'s self,
        address: &Address,
        snapshot: &'s Snapshot,
    ) -> Option<&'s Resource> {
        let record = snapshot.get(address);
        let read = self.plan.refreshes.get(address).filter(|refresh| {
            refresh.resource.facts.mode == Mode::Data
                || record.is_some_and(|record| record.version == refresh.version)
        });
        read.map(|read| &read.resource)
            .or(record.map(|it| &it.resource))
    }
}
