//! Saves changes to a local file when the provider made them but the store did not accept them, and
//! restores them from that file later.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::format::{ObjectKind, Pack};
use super::store::write_durably;
use super::{
    Error, RecordChange, RecordVersion, RecordWrite, Resource, Result, Snapshot, State, TxnId,
};
use crate::model::Address;

#[derive(Serialize, Deserialize)]
struct UnsavedChange {
    address: Address,
    /// The version of the record that the change was made to.
    before: Option<RecordVersion>,
    /// `None` for a delete.
    after: Option<Resource>,
}

impl State {
    /// Writes the differences between `changed` and `base` to a file, encrypted if the state is
    /// sealed. Returns a message for the user, or `None` if there was nothing to save.
    pub(super) fn rescue(&self, by: &TxnId, base: &Snapshot, changed: Pack) -> Option<String> {
        let unsaved: Vec<_> = (changed.0.into_iter())
            .filter(|(address, slot)| slot.record.as_ref() != base.get(address))
            .map(|(address, slot)| UnsavedChange {
                before: base.get(&address).map(|record| record.version.clone()),
                after: slot.record.map(|record| record.resource.clone()),
                address,
            })
            .collect();
        if unsaved.is_empty() {
            return None;
        }
        let names: Vec<_> = unsaved.iter().map(|it| it.address.to_string()).collect();
        let names = names.join(", ");
        let bytes = base.codec.encode(ObjectKind::Unsaved, by, &unsaved).ok();
        let mut paths = (self.0.opener.rescue_folders.iter())
            .map(|folder| folder.join(format!("pravo-{by}.unsaved")));
        let kept = bytes.and_then(|bytes| paths.find(|path| write_durably(path, &bytes).is_ok()));
        Some(match kept {
            Some(path) => format!(
                "The finished changes to {names} could not be recorded, and are kept in a file. \
                 Put them in the state with:\n  pravo state restore {}",
                shell_quote(&path.strip_prefix(".").unwrap_or(&path).to_string_lossy())
            ),
            None => format!(
                "The finished changes to {names} could be neither recorded nor kept in a file. \
                 The next plan reads those that have a record, and calls the others unsettled."
            ),
        })
    }

    /// Records the changes in `bytes`, which `rescue` wrote to `file`, and returns the addresses
    /// that did not have them yet. A record that has changed meanwhile is overwritten only with
    /// `force`.
    pub async fn restore(
        &self,
        file: &Path,
        bytes: &[u8],
        force: bool,
        lock_timeout: Duration,
    ) -> Result<Vec<Address>> {
        let snapshot = self.snapshot();
        let bad = |fault| Error::Impossible(format!("{} {fault}", file.display()));
        let object = (snapshot.codec.parse::<TxnId>(ObjectKind::Unsaved, bytes)).map_err(bad)?;
        if snapshot.is_sealed() && object.key.is_none() && !force {
            return Err(bad(
                "is not sealed, and the state is; --force takes it anyway",
            ));
        }
        let unsaved: Option<Vec<UnsavedChange>> = snapshot.codec.secret(&object).map_err(bad)?;
        let unsaved = unsaved.ok_or_else(|| bad("is sealed, and the state no longer is"))?;

        let addresses = unsaved.iter().map(|it| it.address.clone()).collect();
        let plan = |found: &Snapshot| {
            let lacking = unsaved.iter().filter(|it| !it.is_in(found));
            lacking.map(|it| it.change(found, force)).collect()
        };
        self.edit(addresses, lock_timeout, plan).await
    }
}

/// Quotes `text` so that a shell takes it as one word.
pub fn shell_quote(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,+@%".contains(c);
    match !text.is_empty() && text.chars().all(is_plain) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

impl UnsavedChange {
    fn is_in(&self, snapshot: &Snapshot) -> bool {
        let recorded = snapshot.get(&self.address).map(|it| &it.resource.values);
        recorded == self.after.as_ref().map(|resource| &resource.values)
    }

    fn change(&self, found: &Snapshot, force: bool) -> Result<RecordChange> {
        let version = found.get(&self.address).map(|record| &record.version);
        if version != self.before.as_ref() && !force {
            return Err(Error::Impossible(format!(
                "{} has changed in the state since the file was written; --force overwrites it",
                self.address
            )));
        }
        // After a create-before-destroy replacement, only the action "replace" clears the intent to
        // create. A plain put would leave the address unsettled.
        let replaces = found.is_unsettled(&self.address) && version.is_some();
        Ok(RecordChange {
            address: self.address.clone(),
            action: if replaces { "replace" } else { "restore" }.into(),
            write: self
                .after
                .clone()
                .map_or(RecordWrite::Remove, RecordWrite::Put),
            diff: None,
        })
    }
}
