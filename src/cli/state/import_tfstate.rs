//! `pravo state import-tfstate`, and the import with which a migration ends.
//!
//! With `--write` the command also generates a *starter*: CUE that declares the imported resources.
//! A draft of it is written first, without configuring a provider. The root is then loaded with
//! that draft, and its configured providers refine it into the final file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pravo_cue::load::{Tags, read_source};
use serde_json::{Value as Json, json};

use super::new_file::NewFile;
use super::{OpenMode, open};
use crate::cli::addresses::{Addresses, flatten_addresses};
use crate::cli::run::{setup, verify_import};
use crate::cli::text::counted;
use crate::cli::{CommandResult, Context, Exit, Failure, LockTimeout, TagFlags, providers, root};
use crate::engine::install::Setup;
use crate::engine::root::{Root, RootError};
use crate::engine::tfstate::{
    ConvertedState, InstanceNaming, ProviderPackages, Starter, TfstateError,
};
use crate::files::{cue_files, loader};
use crate::state::TxnId;

#[derive(clap::Args)]
pub struct Arguments {
    /// A state in format 4, as "tofu state pull" prints it
    file: PathBuf,
    /// Import only what is at or below these addresses
    #[arg(long, value_name = "PREFIX")]
    only: Vec<Addresses>,
    /// Also write CUE that declares what is imported, and prove it with a plan
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
    /// Overwrite records and files that exist
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    lock_timeout: LockTimeout,
    #[command(flatten)]
    tags: TagFlags,
}

pub async fn run(arguments: &Arguments, context: &Context) -> CommandResult {
    let name = arguments.file.display().to_string();
    let advice = "pass --force to overwrite, or --only to import others";
    let refuse = |error| import_failure(&name, error, advice);
    let source = read_source(&arguments.file, &name).map_err(Failure::error)?;
    let mut converted = ConvertedState::parse(source.text()).map_err(refuse)?;
    let tags = arguments.tags.resolve()?;
    let path = arguments
        .write
        .as_deref()
        .filter(|_| !converted.objects.is_empty());
    let mut found = load(context, &tags);
    let has_files = cue_files(context.directory()).is_ok_and(|files| !files.is_empty());
    if found.is_err() && has_files && path.is_some() {
        initialise(context, &tags)?;
        found = load(context, &tags);
    }
    // The root may not exist yet, or not load. A starter declares its providers at the top level,
    // so only instances there count when one is written.
    let mut instances = Vec::new();
    if let Ok(root) = found {
        instances.extend(root.instances().cloned());
        converted.take_lifecycles(&root);
    }
    instances.retain(|instance| path.is_none() || instance.address.parent().is_none());
    converted.assign_owners(&instances, InstanceNaming::Flat);
    if !arguments.only.is_empty() {
        (converted.keep_only(&flatten_addresses::<Vec<_>>(&arguments.only))).map_err(refuse)?;
    }
    let location = root::state_location(context, &tags)?;

    // Whatever can fail without a configured provider comes before the state is written.
    let mut writing = None;
    if let Some(path) = path {
        let installer = providers::installer(context)?;
        let providers = converted.providers(&installer, &instances, context.parallelism()?);
        let (providers, package) = (providers.map_err(refuse)?, package_name(context, &tags));
        let draft = converted
            .draft(&package, &providers, &providers::launch(context))
            .await;
        let draft = StarterFiles::of(draft.map_err(refuse)?, path);
        draft
            .all()
            .try_for_each(|file| file.check(arguments.force))?;
        writing = Some((draft, providers, package));
    }
    let state = open(context, &location, OpenMode::Write).await?;
    let snapshot = state.snapshot();
    if !arguments.force {
        converted.require_unrecorded(&snapshot).map_err(refuse)?;
    }
    let imported = converted.import(&state, &snapshot, arguments.lock_timeout.duration());
    let transaction = imported.await.map_err(refuse)?;
    let Some((draft, providers, package)) = writing else {
        print_if_json(
            report(&converted, Some(&transaction), None, context),
            context,
        );
        context.progress("\nA plan deletes every record that the root does not declare. Declare these, or import again with --force --write FILE.");
        return Ok(Exit::Success);
    };

    draft.all().try_for_each(NewFile::write)?;
    let planned = plan_starter(&converted, &providers, &package, &tags, context).await;
    let files = match planned {
        Ok(starter) => draft.replace(starter, arguments.force)?,
        Err(failure) => {
            report(&converted, Some(&transaction), Some(&draft), context);
            context.warn(format!(
                "{} is only a draft, since no plan could be made. Configure its providers in another file or in the environment, and import again with --force",
                draft.main.path.display()
            ));
            return Err(failure);
        }
    };
    let document = report(&converted, Some(&transaction), Some(&files), context);
    let exit = verify_import(context, tags).await?;
    print_if_json(document, context);
    Ok(exit)
}

/// Imports `text`, the OpenTofu state called `name`, into the state of a root that was migrated
/// from the same configuration, and reports it. Returns the document for `--json` unprinted.
///
/// It may be run again: it never overwrites what pravo has recorded since.
pub async fn import_migrated(
    context: &Context,
    tags: &Tags,
    name: &str,
    text: &str,
    lock_timeout: Duration,
) -> Result<Json, Failure> {
    let advice = "nothing was imported. To overwrite pravo's records with OpenTofu's, run \"pravo state import-tfstate FILE --force\"";
    let refuse = |error| import_failure(name, error, advice);
    let mut converted = ConvertedState::parse(text).map_err(refuse)?;
    let root = load(context, tags)?;
    converted.assign_owners(
        &Vec::from_iter(root.instances().cloned()),
        InstanceNaming::Migrated,
    );
    converted.take_lifecycles(&root);
    let state = open(
        context,
        &root::state_location(context, tags)?,
        OpenMode::Write,
    )
    .await?;
    let transaction = converted
        .import_again(&state, lock_timeout)
        .await
        .map_err(refuse)?;
    Ok(report(&converted, transaction.as_ref(), None, context))
}

/// Words an import error. `advice` is added if the error is a conflict with what the state holds.
fn import_failure(name: &str, error: TfstateError, advice: &str) -> Failure {
    use TfstateError::{Diverged, Older, Recorded, State, Unrelated};
    match error {
        State(error) => Failure::from(error),
        Recorded { .. } | Unrelated | Older(..) | Diverged(_) => {
            Failure::error(format!("cannot import {name}: {error}; {advice}"))
        }
        _ => Failure::error(format!("cannot import {name}: {error}")),
    }
}

/// Loads the root and reads its variables, which may add provider instances and nodes.
pub(super) fn load(context: &Context, tags: &Tags) -> Result<Root, RootError> {
    let mut root = Root::load(context.directory(), tags, &providers::functions(context))?;
    root.read_variables(context.variables(), context.secrets())?;
    Ok(root)
}

/// Installs the root's modules and providers, as `pravo init` does.
fn initialise(context: &Context, tags: &Tags) -> Result<(), Failure> {
    let setup = Setup {
        directory: context.directory(),
        tags,
        installer: &providers::installer(context)?,
        functions: &providers::functions(context),
    };
    Ok(providers::install(&setup, false, context).map(drop)?)
}

/// Makes the final starter with configured providers. The draft is a part of the root by now, so
/// its providers have the configuration that the root's other files give them.
async fn plan_starter(
    converted: &ConvertedState,
    providers: &ProviderPackages,
    package: &str,
    tags: &Tags,
    context: &Context,
) -> Result<Starter, Failure> {
    initialise(context, tags)?;
    let runner = setup::runner(context, tags.clone(), OpenMode::Values).await?;
    let plan = async |configured| converted.starter(package, providers, &configured).await;
    let starter = runner.with_instances(&converted.instances(), plan).await?;
    starter.map_err(Failure::error)
}

/// The package name of the root's files, or `main` if they cannot be read.
fn package_name(context: &Context, tags: &Tags) -> String {
    let package = loader(context.directory(), tags).and_then(|mut loader| loader.root());
    package.map_or("main".to_owned(), |package| package.name)
}

/// The files of a starter. Sensitive values go into a file of their own.
struct StarterFiles {
    main: NewFile,
    secrets: Option<NewFile>,
    notes: Vec<String>,
}

impl StarterFiles {
    fn of(starter: Starter, path: &Path) -> StarterFiles {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        StarterFiles {
            main: NewFile {
                path: path.to_owned(),
                text: starter.text,
                is_secret: false,
            },
            secrets: starter.secrets.map(|text| NewFile {
                path: path.with_file_name(format!("{stem}_secrets.cue")),
                text,
                is_secret: true,
            }),
            notes: starter.notes,
        }
    }

    fn all(&self) -> impl Iterator<Item = &NewFile> {
        std::iter::once(&self.main).chain(&self.secrets)
    }

    /// Overwrites these files with another starter, creating or removing the file of secrets as
    /// needed.
    fn replace(self, starter: Starter, overwrite: bool) -> Result<StarterFiles, Failure> {
        let files = StarterFiles::of(starter, &self.main.path);
        match (&self.secrets, &files.secrets) {
            (None, Some(new)) => new.check(overwrite)?,
            (Some(old), None) => fs_err::remove_file(&old.path)?,
            _ => {}
        }
        files.all().try_for_each(NewFile::write)?;
        Ok(files)
    }
}

fn print_if_json(document: Json, context: &Context) {
    if context.json() {
        context.out_json(&document);
    }
}

/// Prints what was imported and written, unless `--json` is set, and returns the JSON document.
fn report(
    converted: &ConvertedState,
    transaction: Option<&TxnId>,
    files: Option<&StarterFiles>,
    context: &Context,
) -> Json {
    let (records, outputs) = (converted.objects.len(), converted.outputs.len());
    let mut lines = vec![match transaction {
        Some(id) => format!(
            "Imported {} and {}. [txn {id}]",
            counted(records, "record"),
            counted(outputs, "output")
        ),
        None => "This state was imported before. pravo's state stays as it is.".to_owned(),
    }];
    let written = || files.into_iter().flat_map(StarterFiles::all);
    for file in written() {
        let caution = match file.is_secret {
            true => ", which holds sensitive values: do not commit it",
            false => "",
        };
        lines.push(format!("Wrote {}{caution}", file.path.display()));
    }
    (files.iter().flat_map(|files| &files.notes)).for_each(|note| context.warn(note));
    if !context.json() {
        context.out(lines.join("\n"));
    }
    let imported = converted.objects.iter().filter(|_| transaction.is_some());
    json!({
        "imported": Vec::from_iter(imported.map(|object| &object.address)),
        // This is always empty, and stays so that the JSON document keeps its keys.
        "left_out": [],
        "outputs": transaction.map_or(0, |_| outputs),
        "txn": transaction,
        "written": Vec::from_iter(written().map(|file| file.path.to_string_lossy())),
    })
}
