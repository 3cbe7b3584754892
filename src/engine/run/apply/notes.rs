//! Writing what the plan learnt, and the changes that need no provider.

use super::{Applier, entry};
use crate::engine::run::Result;
use crate::engine::run::saved::{Cause, IMPORT, Note, REWRITE, needs_no_provider};
use crate::model::{Action, Address, Mode};
use crate::state::{Mark, Resource, Snapshot, Write};

impl Applier<'_> {
    /// Writes the moves, the imports and the other records that need no provider, all at once.
    pub(super) async fn write_notes(&self) -> Result<()> {
        let due = |at: &Address| self.writes_notes_of(at);
        let moves = self.plan.moves.iter().filter(|(to, _)| due(to));
        let mut changes: Vec<_> = moves
            .map(|(to, from)| entry(to, Action::Move.as_str(), Write::MoveFrom(from.clone())))
            .collect();
        for (address, note) in self.plan.notes.iter().filter(|(at, _)| due(at)) {
            let resource = self.with_later_mark(address, note);
            changes.push(match note.cause {
                _ if self.plan.moves.contains_key(address) => {
                    entry(address, Action::Move.as_str(), Write::Touch(resource))
                }
                Cause::Refresh { differs: false } => {
                    entry(address, "refresh", Write::Touch(resource))
                }
                Cause::Refresh { differs: true } => entry(address, "refresh", Write::Put(resource)),
                Cause::Read => entry(address, Action::Read.as_str(), Write::Put(resource)),
                Cause::Import => entry(address, IMPORT, Write::Put(resource)),
                Cause::Rewrite => entry(address, REWRITE, Write::Put(resource)),
            });
        }
        let done = changes.iter().filter(|change| {
            needs_no_provider(&change.action) && !self.pending.contains_key(&change.address)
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

    /// A survey that ran after the plan knows better than the plan what is in doubt.
    fn with_later_mark(&self, address: &Address, note: &Note) -> Resource {
        let snapshot = self.transaction.snapshot();
        let record = snapshot.resource(self.plan.moves.get(address).unwrap_or(address));
        let mark = record.and_then(|record| record.facts.mark);
        let later = mark.filter(|&it| it != Mark::Unfinished && mark != note.mark);
        let mut resource = note.resource.clone();
        resource.facts.mark = resource.facts.mark.or(later);
        resource
    }

    /// What a node's value was to the plan, unless another apply has changed the resource since.
    pub(super) fn known<'s>(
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
