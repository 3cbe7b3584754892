//! `pravo migrate`, which translates an OpenTofu root to CUE, imports its state, and checks with a
//! plan that nothing would change.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::{
    CommandResult, Context, Exit, Failure, LockTimeout, TagFlags, providers, root, run, state,
};
use crate::engine::install::Setup;
use crate::engine::root::RootError;
use crate::engine::tfstate::TfstateLocation;
use crate::hcl::migration::{self, Backend, Migration, STATE_SUFFIX, TofuSelection};
use crate::state::Location;

const WORKSPACE_TAG: &str = "workspace";

#[derive(clap::Args)]
pub struct Arguments {
    /// Import this state, and not the one in the root's backend
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Turn the module in this directory into a CUE package, and do nothing else
    #[arg(long, value_name = "DIR", conflicts_with = "state")]
    module: Option<PathBuf>,
    /// Overwrite CUE files that exist
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    lock_timeout: LockTimeout,
    #[command(flatten)]
    tags: TagFlags,
}

pub fn run(arguments: &Arguments, context: &Context) -> CommandResult {
    let (mut tags, mut installer) = (arguments.tags.resolve()?, providers::installer(context)?);
    installer.follows_tofu = true;
    let chosen = tags
        .assignments()
        .find(|(name, _)| *name == WORKSPACE_TAG)
        .map(|(_, it)| it);
    let selection = TofuSelection::read(
        &installer.tofu_folder(),
        chosen.or(context.variable("TF_WORKSPACE")),
    );
    let implied = selection.workspace.as_ref().filter(|_| chosen.is_none());
    let implied = implied.map(|name| format!("{WORKSPACE_TAG}={name}"));
    tags.values.extend(implied);
    let (directory, functions) = (context.directory(), providers::functions(context));
    let setup = Setup {
        directory,
        tags: &tags,
        installer: &installer,
        functions: &functions,
    };
    if let Some(module) = &arguments.module {
        let (migration, _) = setup.with_fetcher(false, false, |locate| {
            Ok(migration::module(module, locate).map_err(RootError::Loading)?)
        })?;
        let written = write(&migration, arguments.force, context)?;
        context.progress(format!(
            "\nImport the package {} by its path in your CUE module. It takes the same input and providers, so no address changes.",
            migration.package
        ));
        return finish(json!({"written": written}), Exit::Success, context);
    }

    let translated = setup.with_fetcher(false, true, |locate| {
        Ok(migration::root(directory, &selection, locate).map_err(RootError::Loading)?)
    });
    let (migration, backend) = translated?.0;
    if let (Backend::Other(kind), None) = (&backend, &arguments.state) {
        return Err(Failure::error(format!(
            "pravo cannot read the state of this {kind} backend; save it with \"tofu state pull > FILE\", and pass --state FILE"
        )));
    }
    let written = write(&migration, arguments.force, context)?;
    let mut document = providers::install(&setup, false, context)?;
    document["written"] = written;
    let place = match (&arguments.state, backend) {
        (Some(path), _) => TfstateLocation::File(path.clone()),
        (None, Backend::File(path)) => TfstateLocation::File(path),
        (None, _) => tofu_state_in_bucket(root::settings(context, &tags)?.state)?,
    };
    let flag = selection
        .workspace
        .map(|name| format!(" -t {WORKSPACE_TAG}={name}"))
        .unwrap_or_default();
    context.block_on(async {
        let aws = state::opener(context)?.aws;
        let Some(text) = place.fetch(&aws).await.map_err(Failure::error)? else {
            if arguments.state.is_some() {
                return Err(Failure::error(format!("there is no state in {place}")));
            }
            context.progress(format!("\nThere is no state at {place} to import. Run \"pravo plan{flag}\" to see what it would do."));
            return finish(document, Exit::Success, context);
        };
        let (name, timeout) = (place.to_string(), arguments.lock_timeout.duration());
        document["state"] = state::import_migrated(context, &tags, &name, &text, timeout).await?;
        let exit = run::verify_import(context, tags.clone()).await?;
        document["proved"] = matches!(exit, Exit::Success).into();
        if let Exit::Success = exit { context.progress(format!("From here on use \"pravo apply{flag}\", and stop applying this root with OpenTofu.")); }
        finish(document, exit, context)
    })
}

fn finish(document: Json, exit: Exit, context: &Context) -> CommandResult {
    if context.json() {
        context.out_json(&document);
    }
    Ok(exit)
}

/// Writes the files, and gives their names.
fn write(migration: &Migration, overwrites: bool, context: &Context) -> Result<Json, Failure> {
    let shown = |path: &Path| path.strip_prefix(".").unwrap_or(path).display().to_string();
    let conflicts = Vec::from_iter(migration.conflicts().into_iter().map(shown));
    if !conflicts.is_empty() && !overwrites {
        let names = conflicts.join(", ");
        return Err(Failure::error(format!(
            "these files exist with another text: {names}; pass --force to overwrite them"
        )));
    }
    migration.write()?;
    let names = Vec::from_iter(migration.files.iter().map(|(path, _)| shown(path)));
    context.progress(format!("Wrote {}", names.join(", ")));
    Ok(names.into())
}

/// Finds OpenTofu's state in an S3 backend. The translation made the prefix of pravo's state by
/// adding `STATE_SUFFIX` to OpenTofu's key, so this takes the suffix off again.
fn tofu_state_in_bucket(location: Location) -> Result<TfstateLocation, Failure> {
    let Location::S3(mut bucket) = location else {
        return Err(Failure::error(
            "$settings.state names no bucket; pass --state FILE",
        ));
    };
    let prefix = std::mem::take(&mut bucket.prefix);
    let key = prefix
        .strip_suffix(STATE_SUFFIX)
        .unwrap_or(&prefix)
        .to_owned();
    Ok(TfstateLocation::S3 {
        bucket: Box::new(bucket),
        key,
    })
}
