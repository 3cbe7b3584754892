//! Changes that were made in the world, but that the store would not take.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::format::{ObjectKind, Pack};
use super::store::write_durably;
use super::{Change, Error, Resource, Result, Snapshot, State, TxnId, Version, Write};
use crate::model::Address;

#[derive(Serialize, Deserialize)]
struct Unsaved {
    address: Address,
    /// What the change was made to.
    before: Option<Version>,
    /// `None` for a delete.
    after: Option<Resource>,
}

impl State {
    /// Keeps how `changed` differs from `base` in a file, sealed as the state is.
    /// Returns a sentence for the user, unless there was nothing to keep.
    pub(super) fn rescue(&self, by: &TxnId, base: &Snapshot, changed: Pack) -> Option<String> {
        let unsaved: Vec<_> = (changed.0.into_iter())
            .filter(|(address, slot)| slot.record.as_ref() != base.get(address))
            .map(|(address, slot)| Unsaved {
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
        let bytes = base.vault.encode(ObjectKind::Unsaved, by, &unsaved).ok();
        let mut paths = (self.0.opener.rescue_folders.iter())
            .map(|folder| folder.join(format!("pravo-{by}.unsaved")));
        let kept = bytes.and_then(|bytes| paths.find(|path| write_durably(path, &bytes).is_ok()));
        Some(match kept {
            Some(path) => format!(
                "The finished changes to {names} could not be recorded, and are kept in a file. \
                 Put them in the state with:\n  pravo state restore {}",
                shell_word(&path.strip_prefix(".").unwrap_or(&path).to_string_lossy())
            ),
            None => format!(
                "The finished changes to {names} could be neither recorded nor kept in a file. \
                 The next plan reads those that have a record, and calls the others unsettled."
            ),
        })
    }

    /// Records the `bytes` that `rescue` kept in `file`, and returns the addresses that still lacked
    /// them. A record that has changed meanwhile is overwritten only by `force`.
    pub async fn restore(
        &self,
        file: &Path,
        bytes: &[u8],
        force: bool,
        patience: Duration,
    ) -> Result<Vec<Address>> {
        let snapshot = self.snapshot();
        let bad = |fault| Error::Impossible(format!("{} {fault}", file.display()));
        let object = (snapshot.vault.parse::<TxnId>(ObjectKind::Unsaved, bytes)).map_err(bad)?;
        if snapshot.is_sealed() && object.key.is_none() && !force {
            return Err(bad(
                "is not sealed, and the state is; --force takes it anyway",
            ));
        }
        let unsaved: Option<Vec<Unsaved>> = snapshot.vault.secret(&object).map_err(bad)?;
        let unsaved = unsaved.ok_or_else(|| bad("is sealed, and the state no longer is"))?;

        let addresses = unsaved.iter().map(|it| it.address.clone()).collect();
        let plan = |found: &Snapshot| {
            let lacking = unsaved.iter().filter(|it| !it.is_in(found));
            lacking.map(|it| it.change(found, force)).collect()
        };
        self.edit(addresses, patience, plan).await
    }
}

/// Text that a shell takes as one word, whatever it holds.
pub fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,+@%".contains(c);
    match !text.is_empty() && text.chars().all(is_plain) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

impl Unsaved {
    fn is_in(&self, snapshot: &Snapshot) -> bool {
        let recorded = snapshot.get(&self.address).map(|it| &it.resource.values);
        recorded == self.after.as_ref().map(|resource| &resource.values)
    }

    fn change(&self, found: &Snapshot, force: bool) -> Result<Change> {
        let version = found.get(&self.address).map(|record| &record.version);
        if version != self.before.as_ref() && !force {
            return Err(Error::Impossible(format!(
                "{} has changed in the state since the file was written; --force overwrites it",
                self.address
            )));
        }
        // After a replacement that made the new object first, a plain put would leave it in doubt.
        let replaces = found.is_unsettled(&self.address) && version.is_some();
        Ok(Change {
            address: self.address.clone(),
            action: if replaces { "replace" } else { "restore" }.into(),
            write: self.after.clone().map_or(Write::Remove, Write::Put),
            diff: None,
        })
    }
}
