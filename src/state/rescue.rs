//! Saves changes to a local file when the provider made them but the store did not accept them, and
//! restores them from that file later.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::error::{RequestError, joined};
use super::format::{ObjectKind, Pack};
use super::{RecordAction, RecordChange, RecordVersion, RecordWrite, Resource};
use super::{Result, Snapshot, TxnId};
use crate::atomic_file::write_durably;
use crate::model::Address;

/// Writes rescue files.
pub struct Rescuer {
    /// In order of preference.
    folders: Vec<PathBuf>,
}

/// What became of the changes that the store did not accept.
#[derive(Clone, Debug)]
pub struct Rescue {
    addresses: Vec<Address>,
    /// `None` if no folder could be written to.
    file: Option<PathBuf>,
}

/// The content of a rescue file.
pub struct RescueFile(Vec<UnsavedChange>);

#[derive(Serialize, Deserialize)]
struct UnsavedChange {
    address: Address,
    /// The version of the record that the change was made to.
    before: Option<RecordVersion>,
    /// `None` for a delete.
    after: Option<Resource>,
}

impl Rescuer {
    pub fn new(folders: &[PathBuf]) -> Rescuer {
        let folders = folders.into();
        Rescuer { folders }
    }

    /// Writes the differences between `changed` and `base` to a file, encrypted if the state is
    /// sealed. `None` if there was nothing to save.
    pub fn save(&self, by: &TxnId, base: &Snapshot, changed: Pack) -> Option<Rescue> {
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
        let bytes = base.codec().encode(ObjectKind::Unsaved, by, &unsaved).ok();
        let mut paths = (self.folders.iter()).map(|it| it.join(format!("pravo-{by}.unsaved")));
        Some(Rescue {
            addresses: unsaved.into_iter().map(|it| it.address).collect(),
            file: bytes.and_then(|bytes| paths.find(|path| write_durably(path, &bytes).is_ok())),
        })
    }
}

impl fmt::Display for Rescue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = joined(&self.addresses, ", ");
        match &self.file {
            Some(path) => write!(
                f,
                "The finished changes to {names} could not be recorded, and are kept in a file. \
                 Put them in the state with:\n  pravo state restore {}",
                shell_quote(&path.strip_prefix(".").unwrap_or(path).to_string_lossy())
            ),
            None => write!(
                f,
                "The finished changes to {names} could be neither recorded nor kept in a file. \
                 The next plan reads those that have a record, and calls the others unsettled."
            ),
        }
    }
}

impl RescueFile {
    /// Decodes the `bytes` of `file`. A sealed state takes an unsealed file only with `force`.
    pub fn open(file: &Path, bytes: &[u8], snapshot: &Snapshot, force: bool) -> Result<RescueFile> {
        let (codec, file) = (snapshot.codec(), file.to_owned());
        let bad = |fault| RequestError::BadRescueFile {
            file: file.clone(),
            fault,
        };
        let object = (codec.parse::<TxnId>(ObjectKind::Unsaved, bytes)).map_err(bad)?;
        if snapshot.is_sealed() && object.key.is_none() && !force {
            return Err(RequestError::UnsealedRescueFile { file }.into());
        }
        match codec.secret(&object).map_err(bad)? {
            Some(unsaved) => Ok(RescueFile(unsaved)),
            None => Err(RequestError::SealedRescueFile { file }.into()),
        }
    }

    pub fn addresses(&self) -> Vec<Address> {
        self.0.iter().map(|it| it.address.clone()).collect()
    }

    /// The changes that `snapshot` lacks. Without `force`, it fails if one of their records has
    /// changed since the file was written.
    pub fn missing_from(&self, snapshot: &Snapshot, force: bool) -> Result<Vec<RecordChange>> {
        let missing = self.0.iter().filter(|it| !it.is_in(snapshot));
        missing.map(|it| it.change(snapshot, force)).collect()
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
            return Err(RequestError::ChangedSinceRescue(self.address.clone()).into());
        }
        // After a create-before-destroy replacement, only `Replace` clears the intent to
        // create. A plain put would leave the address unsettled.
        let replaces = found.is_unsettled(&self.address) && version.is_some();
        Ok(RecordChange {
            address: self.address.clone(),
            action: match replaces {
                true => RecordAction::Replace,
                false => RecordAction::Restore,
            },
            write: self
                .after
                .clone()
                .map_or(RecordWrite::Remove, RecordWrite::Put),
            diff: None,
        })
    }
}
