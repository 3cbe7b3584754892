//! What a `terraform_remote_state` reads.
//!
//! A migration leaves OpenTofu's state where it was, and from then on that state only ages. So
//! where a pravo state lies beside it, the outputs come from there.

use std::collections::BTreeMap;
use std::path::Path;

use super::backend::{BackendError, STATE_FILE, place_of};
use super::document::{Document, Output};
use super::{FetchError, Place, TfstateError};
use crate::engine::root::DEFAULT_STATE;
use crate::model::{Address, Step, Type, Value};
use crate::providers::{RemoteOutputs, RemoteState, same_value};
use crate::state::{self, Location, Need, Opener, Outputs, S3Location};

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
    #[error("cannot look for the pravo state {0}, to which {1} may have been migrated: {2}")]
    Successor(String, String, Box<state::Error>),
    #[error(
        "{0} and the pravo state {1} beside it have different outputs; if the one was migrated to \
         the other, read it with pravo.#RemoteOutputs, and if not, move them apart"
    )]
    Ambiguous(String, String),
}

type TofuOutputs = BTreeMap<String, Output>;

/// `directory` is that of the root that reads.
pub async fn read_remote_state(
    wanted: &RemoteState,
    directory: &Path,
    opener: &Opener,
) -> Result<RemoteOutputs, RemoteStateError> {
    let place = place_of(wanted, directory)?;
    let successor = successor(&place, directory);
    let migrated = async {
        let Some((location, _)) = &successor else {
            return Ok(None);
        };
        opener.all_remote_outputs(location).await.map_err(|cause| {
            RemoteStateError::Successor(location.to_string(), place.to_string(), cause.into())
        })
    };
    let (old, new) = tokio::join!(tofu_outputs(&place, opener), migrated);
    let (Some((location, is_certain)), Some(new)) = (&successor, new?) else {
        let old = old?.ok_or_else(|| RemoteStateError::Absent(place.to_string()))?;
        return Ok(as_they_are(old));
    };
    let old = old?;
    let mut found = succeeding(new, old.as_ref().unwrap_or(&TofuOutputs::new()));
    match (old.map(|old| agree(&old, &found)), is_certain) {
        (Some(true), _) | (None, true) => {}
        (None, false) => return Err(RemoteStateError::Absent(place.to_string())),
        (Some(false), false) => {
            let names = (place.to_string(), location.to_string());
            return Err(RemoteStateError::Ambiguous(names.0, names.1));
        }
        (Some(false), true) => {
            found.warning = Some(format!(
                "{place} was migrated, so the outputs are those of {location}, which differ; \
                 if OpenTofu manages that root again, remove {location}"
            ));
        }
    }
    Ok(found)
}

/// The pravo state to which the state at `place` has been migrated, if one can be seen.
pub async fn migrated_to(place: &Place, directory: &Path, opener: &Opener) -> Option<Location> {
    let (location, _) = successor(place, directory).filter(|(_, is_certain)| *is_certain)?;
    let state = opener.open(&location, Need::Structure).await.ok()?;
    state.snapshot().lineage().map(|_| location)
}

async fn tofu_outputs(
    place: &Place,
    opener: &Opener,
) -> Result<Option<TofuOutputs>, RemoteStateError> {
    let Some(text) = place.fetch(&opener.aws).await? else {
        return Ok(None);
    };
    match Document::parse(&text) {
        Ok(document) => Ok(Some(document.outputs)),
        Err(cause) => Err(RemoteStateError::Unreadable(
            place.to_string(),
            cause.into(),
        )),
    }
}

/// Where a migration puts the state of this place, and whether a state there can be no other.
fn successor(place: &Place, reader: &Path) -> Option<(Location, bool)> {
    let file = match place {
        Place::File(file) => file,
        Place::S3 { bucket, key } => {
            let prefix = format!("{key}.pravo");
            let bucket = S3Location::clone(bucket);
            return Some((Location::S3(S3Location { prefix, ..bucket }), true));
        }
    };
    // A workspace's state is `ROOT/terraform.tfstate.d/NAME/terraform.tfstate`.
    let workspaces = file.ancestors().nth(2);
    let workspaces = workspaces.filter(|folder| folder.ends_with("terraform.tfstate.d"));
    let root = workspaces.unwrap_or(file).parent()?;
    let is_certain = workspaces.is_none() && file.ends_with(STATE_FILE);
    let is_reader = root.canonicalize().ok() == reader.canonicalize().ok();
    let state = root.join(DEFAULT_STATE);
    (state.exists() && (is_certain || !is_reader)).then_some((Location::Local(state), is_certain))
}

fn as_they_are(outputs: TofuOutputs) -> RemoteOutputs {
    let mut found = RemoteOutputs::default();
    for (name, output) in outputs {
        (found.sensitive).extend(output.sensitive.then(|| name.clone()));
        found.values.insert(name, (output.value, output.ty));
    }
    found
}

/// A pravo state shares no sensitive output, but readers keep those that OpenTofu's gave them.
/// It records no types either, so the old ones stand while they fit.
fn succeeding(outputs: Outputs, old: &TofuOutputs) -> RemoteOutputs {
    let mut found = RemoteOutputs::default();
    for (name, output) in outputs {
        let name = plain_name(name);
        let before = old.get(&name);
        (found.sensitive).extend(output.sensitive.then(|| name.clone()));
        // OpenTofu records no output that is null.
        if !output.value.is_null() && (before.is_some() || !output.sensitive) {
            let ty = before.and_then(|it| it.ty.clone());
            found.values.insert(name, (output.value, ty));
        }
    }
    found
}

/// An output is recorded by its address, in which a name like `vpc-id` is quoted.
fn plain_name(recorded: String) -> String {
    let address = recorded.parse::<Address>().ok();
    match address.as_ref().map(Address::steps) {
        Some([Step::Key(name)]) => name.to_string(),
        _ => recorded,
    }
}

fn agree(old: &TofuOutputs, new: &RemoteOutputs) -> bool {
    let is_same = |output: &Output, value: &Value| {
        same_value(
            &output.value,
            value,
            output.ty.as_ref().unwrap_or(&Type::Dynamic),
        )
    };
    old.keys().eq(new.values.keys())
        && (old.values().zip(new.values.values())).all(|(old, (new, _))| is_same(old, new))
}
