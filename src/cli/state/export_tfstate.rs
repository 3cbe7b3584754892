//! `pravo state export-tfstate`, which writes the state in the format of OpenTofu and Terraform.

use std::fs::{File, Permissions};
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;

use super::new_file::NewFile;
use super::{OpenMode, StateFlags, import_tfstate};
use crate::cli::{CommandResult, Context, Exit, Failure, counted, providers};
use crate::engine::tfstate::{self, TfstateError};
use crate::state::{Snapshot, unsettled_warning};

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write it, for only you to read. Without one it goes to a pipe or a redirection
    file: Option<PathBuf>,
    /// Overwrite the file if it exists
    #[arg(long, requires = "file")]
    force: bool,
    #[command(flatten)]
    target: StateFlags,
}

pub async fn run(arguments: Arguments, context: &Context) -> CommandResult {
    let path = arguments.file.filter(|path| path.as_os_str() != "-");
    if path.is_none() && (io::stdout().is_terminal() || context.withholds_unless_requested(true)) {
        let message = "an OpenTofu state holds its secrets in the clear; name a file for it";
        return Err(Failure::error(message));
    }
    let state = arguments.target.open(OpenMode::Values, context).await?;
    let snapshot = state.snapshot();
    if snapshot.lineage().is_none() {
        let location = state.storage().location();
        return Err(Failure::error(format!(
            "there is no state at {location} to export"
        )));
    }
    let tags = arguments.target.tags.resolve()?;
    // The export must work even if the root does not load, so that error is ignored.
    let root = import_tfstate::load(context, &tags);
    let instances = Vec::from_iter(root.iter().flat_map(|root| root.instances().cloned()));
    let installer = providers::installer(context)?;
    let package = |source: &_| tfstate::package_for(source, &installer, &instances);
    let export = match tfstate::export(&state, context.directory(), package).await {
        Ok(export) => export,
        Err(TfstateError::State(error)) => return Err(error.into()),
        Err(error) => return Err(Failure::error(format!("cannot export the state: {error}"))),
    };
    warn_of_omissions(&snapshot, context);
    for (ours, theirs) in &export.renamed {
        context.warn(format!(
            "HCL cannot write {ours}, so it is exported as {theirs}"
        ));
    }
    for (chosen, other) in &export.ambiguous {
        context.warn(format!(
            "{chosen} may be meant as {other}; if so, move it with \"tofu state mv\""
        ));
    }
    let Some(path) = path else {
        keep_stdout_private()?;
        context.out_exact(&export.text);
        return Ok(Exit::Success);
    };
    let file = NewFile {
        path,
        text: export.text,
        is_secret: true,
    };
    file.check(arguments.force)?;
    file.write()?;
    let name = file.path.to_string_lossy();
    if context.json() {
        let renamed = export.renamed.iter();
        let renamed = renamed.map(|(from, to)| json!({"from": from, "to": to}));
        context.out_json(&json!({
            "file": name,
            "records": export.records,
            "outputs": export.outputs,
            "renamed": Vec::from_iter(renamed),
        }));
    } else {
        let (records, outputs) = (
            counted(export.records, "record"),
            counted(export.outputs, "output"),
        );
        context.out(format!(
            "Exported {records} and {outputs} to {name}, which holds sensitive values: do not commit it."
        ));
    }
    Ok(Exit::Success)
}

/// If stdout is redirected to a file, makes that readable by its owner only. A shell usually
/// creates it readable to all.
fn keep_stdout_private() -> io::Result<()> {
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    match stdout.metadata()?.is_file() {
        true => stdout.set_permissions(Permissions::from_mode(0o600)),
        false => Ok(()),
    }
}

/// Warns of what the export cannot carry: unsettled creates, runs in progress and policies.
fn warn_of_omissions(snapshot: &Snapshot, context: &Context) {
    for address in snapshot.unsettled() {
        context.warn(unsettled_warning(address));
    }
    if !snapshot.locks().is_empty() {
        context
            .warn("a run holds locks on the state, and what it has yet to record is not exported");
    }
    for policy in snapshot.policies() {
        let name = &policy.name;
        context.warn(format!(
            "the policy {name} is not exported: OpenTofu's state holds none"
        ));
    }
}
