//! Reads the outputs for a `terraform_remote_state` data source.
//!
//! A migration leaves OpenTofu's state where it was, and puts a pravo state beside it. Usually only
//! the pravo state changes after that, but a team may stay with OpenTofu or go back to it. So if
//! their outputs differ, the one that changed since the import is used; if both did, that is an
//! error.

use std::path::Path;

use super::backend::{BackendError, STATE_FILE, WORKSPACES, location_of};
use super::document::Document;
use super::origin::{Revision, last_import};
use super::{FetchError, TfstateError, TfstateLocation};
use crate::engine::root::DEFAULT_STATE;
use crate::hcl::migration::STATE_SUFFIX;
use crate::model::{Address, AttrStep, Type};
use crate::providers::{RemoteOutputs, RemoteState, same_value};
use crate::state::{
    self, Location, LogEntry, OpenMode, Opener, Output, Outputs, S3Location, TxnStatus,
};

#[derive(Debug, thiserror::Error)]
pub enum RemoteStateError {
    #[error(transparent)]
    Backend(#[from] BackendError),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error("cannot read the state {0}: {1}")]
    Unreadable(String, Box<TfstateError>),
    #[error("there is no state at {0}")]
    Absent(String),
    #[error("cannot read the pravo state {1}, to which {0} may have been migrated: {2}")]
    Successor(String, String, Box<state::Error>),
    #[error(
        "{0} and the pravo state {1} have different outputs, and either may be out of date; \
         move away the one that is, or name the other in a pravo.#RemoteOutputs"
    )]
    Ambiguous(String, String),
}

type Result<T> = std::result::Result<T, RemoteStateError>;

struct TofuState {
    revision: Revision,
    outputs: Outputs,
}

/// Where a migration would put the pravo state for a tfstate.
struct Successor {
    location: Location,
    /// Whether this location can belong to no other tfstate.
    is_certain: bool,
}

/// Which of the two states is up to date.
enum Current {
    Tofu,
    Pravo,
}

/// Reads the outputs that `wanted` names. `directory` is that of the root that reads them.
pub async fn read_remote_state(
    wanted: &RemoteState,
    directory: &Path,
    opener: &Opener,
) -> Result<RemoteOutputs> {
    let place = location_of(wanted, directory)?;
    let absent = || RemoteStateError::Absent(place.to_string());
    let Some(successor) = successor(&place, directory) else {
        let old = tofu_state(&place, opener).await?.ok_or_else(absent)?;
        return Ok(all_of(old.outputs));
    };
    let names = || (place.to_string(), successor.location.to_string());
    let unreadable = |cause| RemoteStateError::Successor(names().0, names().1, Box::new(cause));
    let (old, state) = tokio::join!(
        tofu_state(&place, opener),
        opener.remote(&successor.location)
    );
    let (old, state) = (old?, state.map_err(unreadable)?);
    let snapshot = state.snapshot();
    let old = match (old, snapshot.id()) {
        (Some(old), Some(_)) => old,
        (Some(old), None) => return Ok(all_of(old.outputs)),
        (None, Some(_)) if successor.is_certain => {
            return Ok(shared(snapshot.outputs(), &Outputs::new()));
        }
        (None, _) => return Err(absent()),
    };
    let new = shared(snapshot.outputs(), &old.outputs);
    if agree(&old.outputs, &new) {
        return Ok(new);
    }
    let log = state.log().entries().await.map_err(unreadable)?;
    match current(&old.revision, &log, successor.is_certain) {
        Some(Current::Tofu) => Ok(all_of(old.outputs)),
        Some(Current::Pravo) => Ok(new),
        None => Err(RemoteStateError::Ambiguous(names().0, names().1)),
    }
}

/// The pravo state to which the state at `place` has been migrated, if one can be seen.
pub async fn migrated_to(
    place: &TfstateLocation,
    directory: &Path,
    opener: &Opener,
) -> Option<Location> {
    let successor = successor(place, directory).filter(|it| it.is_certain)?;
    let state = opener
        .open(&successor.location, OpenMode::Structure)
        .await
        .ok()?;
    state.snapshot().id().map(|_| successor.location)
}

async fn tofu_state(place: &TfstateLocation, opener: &Opener) -> Result<Option<TofuState>> {
    let Some(text) = place.fetch(&opener.aws).await? else {
        return Ok(None);
    };
    let unreadable = |cause| RemoteStateError::Unreadable(place.to_string(), Box::new(cause));
    let document = Document::parse(&text).map_err(unreadable)?;
    let (lineage, serial) = (document.lineage, document.serial);
    let outputs = document.outputs.into_iter();
    Ok(Some(TofuState {
        revision: Revision { lineage, serial },
        outputs: outputs.map(|(name, it)| (name, it.into())).collect(),
    }))
}

fn successor(place: &TfstateLocation, reader: &Path) -> Option<Successor> {
    let file = match place {
        TfstateLocation::File(file) => file,
        TfstateLocation::S3 { bucket, key } => {
            let (prefix, bucket) = (format!("{key}{STATE_SUFFIX}"), S3Location::clone(bucket));
            return Some(Successor {
                location: Location::S3(S3Location { prefix, ..bucket }),
                is_certain: true,
            });
        }
    };
    let folder = file.parent()?;
    // A workspace's state is `ROOT/terraform.tfstate.d/NAME/terraform.tfstate`.
    let (root, state) = match folder.parent().filter(|it| it.ends_with(WORKSPACES)) {
        Some(all) => (
            all.parent()?,
            Path::new(crate::hcl::migration::WORKSPACE_STATES).join(folder.file_name()?),
        ),
        None => (folder, DEFAULT_STATE.into()),
    };
    let is_certain = file.ends_with(STATE_FILE);
    let is_reader = root.canonicalize().ok() == reader.canonicalize().ok();
    let state = root.join(state);
    (state.exists() && (is_certain || !is_reader)).then_some(Successor {
        location: Location::Local(state),
        is_certain,
    })
}

/// Decides which state is up to date, if that can be told. `log` is the pravo state's, newest
/// first.
fn current(tofu: &Revision, log: &[LogEntry], is_certain: bool) -> Option<Current> {
    let (place, imported) = last_import(log)?;
    if imported.lineage != tofu.lineage {
        return (!is_certain).then_some(Current::Tofu);
    }
    let is_untouched = log[..place]
        .iter()
        .all(|it| it.status == TxnStatus::Rejected);
    match tofu.serial > imported.serial {
        false => Some(Current::Pravo),
        true => is_untouched.then_some(Current::Tofu),
    }
}

fn all_of(outputs: Outputs) -> RemoteOutputs {
    let mut found = RemoteOutputs::default();
    for (name, output) in outputs {
        (found.sensitive).extend(output.sensitive.then(|| name.clone()));
        let ty = type_of(&output);
        found.values.insert(name, (output.value, ty));
    }
    found
}

/// The outputs of a pravo state that other roots may read. A sensitive one is left out, unless the
/// OpenTofu state had it too, so that existing readers keep working.
fn shared(outputs: &Outputs, old: &Outputs) -> RemoteOutputs {
    // OpenTofu records no output that is null.
    let present = outputs.iter().filter(|(_, it)| !it.value.is_null());
    let mut found = all_of(
        present
            .map(|(name, it)| (plain_name(name), it.clone()))
            .collect(),
    );
    for name in found.sensitive.iter().filter(|it| !old.contains_key(*it)) {
        found.values.remove(name);
    }
    found
}

/// An output's name without quotes. An output is recorded by its address, in which a name like
/// `vpc-id` is quoted.
fn plain_name(recorded: &str) -> String {
    let address = recorded.parse::<Address>().ok();
    match address.as_ref().map(Address::steps) {
        Some([AttrStep::Key(name)]) => name.to_string(),
        _ => recorded.to_owned(),
    }
}

fn type_of(output: &Output) -> Option<Type> {
    serde_json::from_str(output.declared_type.as_ref()?).ok()
}

fn agree(old: &Outputs, new: &RemoteOutputs) -> bool {
    let mut pairs = old.values().zip(new.values.values());
    old.keys().eq(new.values.keys())
        && pairs.all(|(old, (new, _))| {
            same_value(&old.value, new, &type_of(old).unwrap_or(Type::Dynamic))
        })
}
