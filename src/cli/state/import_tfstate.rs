//! `pravo state import-tfstate`.

use std::io::Write;
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;
use pravo_cue::load::{Tags, read_source};

use super::{Need, open};
use crate::cli::addresses::{Addresses, all_of};
use crate::cli::{Context, Exit, Failure, LockTimeout, Outcome, TagFlags, providers};
use crate::engine::tfstate::{Estate, Starter, TfstateError};
use crate::files::loader;

#[derive(clap::Args)]
pub struct Arguments {
    /// A state in format 4, as "tofu state pull" prints it
    file: PathBuf,
    /// Import only what is at or below these addresses
    #[arg(long, value_name = "PREFIX")]
    only: Vec<Addresses>,
    /// Also write CUE that declares what is imported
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

pub async fn run(arguments: &Arguments, context: &Context) -> Outcome {
    let refusal = |error| match error {
        TfstateError::State(error) => Failure::from(error),
        other => Failure::error(format!(
            "cannot import {}: {other}",
            arguments.file.display()
        )),
    };
    let name = arguments.file.display().to_string();
    let source = read_source(&arguments.file, &name).map_err(Failure::error)?;
    let mut estate = Estate::parse(source.text()).map_err(refusal)?;
    if !arguments.only.is_empty() {
        estate
            .keep_only(&all_of::<Vec<_>>(&arguments.only))
            .map_err(refusal)?;
    }
    let tags = arguments.tags.resolve()?;
    let location = crate::cli::root::state_location(context, &tags)?;

    // Whatever can fail comes before the state is written.
    let mut files = Vec::new();
    if let Some(path) = arguments
        .write
        .as_ref()
        .filter(|_| !estate.objects.is_empty())
    {
        let installer = providers::installer(context)?;
        let packages = estate
            .sources()
            .into_iter()
            .map(|source| installer.newest(source));
        let packages = packages
            .collect::<Result<Vec<_>, _>>()
            .map_err(Failure::error)?;
        let (name, launch) = (package_name(context, &tags), providers::launch(context));
        let starter = estate
            .starter(&name, &packages, &launch)
            .await
            .map_err(refusal)?;
        starter.notes.iter().for_each(|note| context.warn(note));
        files = NewFile::of(starter, path);
    }
    for file in &files {
        file.check(arguments.force)?;
    }
    let state = open(context, &location, Need::Write).await?;
    let imported = estate.import(&state, arguments.force, arguments.lock_timeout.duration());
    let transaction = imported.await.map_err(refusal)?;
    files.iter().try_for_each(NewFile::write)?;
    report(&estate, &files, transaction.as_str(), context);
    Ok(Exit::Success)
}

/// That of the root's files, if it has some.
fn package_name(context: &Context, tags: &Tags) -> String {
    let package = loader(context.directory(), tags).and_then(|mut loader| loader.root());
    package.map_or("main".to_owned(), |package| package.name)
}

struct NewFile {
    path: PathBuf,
    text: String,
    is_secret: bool,
}

impl NewFile {
    fn of(starter: Starter, path: &Path) -> Vec<NewFile> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let secrets = starter.secrets.map(|text| NewFile {
            path: path.with_file_name(format!("{stem}_secrets.cue")),
            text,
            is_secret: true,
        });
        let main = NewFile {
            path: path.to_owned(),
            text: starter.text,
            is_secret: false,
        };
        std::iter::once(main).chain(secrets).collect()
    }

    fn check(&self, overwrite: bool) -> Result<(), Failure> {
        let folder = self
            .path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        let cause = if self.path.is_dir() {
            "it is a directory"
        } else if self.path.exists() && !overwrite {
            "it exists; name another file, or pass --force"
        } else if folder.is_some_and(|folder| !folder.is_dir()) {
            "its directory does not exist"
        } else {
            return Ok(());
        };
        Err(Failure::error(format!(
            "cannot write {}: {cause}",
            self.path.display()
        )))
    }

    fn write(&self) -> std::io::Result<()> {
        // A file that is replaced would keep its mode.
        if self.path.exists() {
            fs_err::remove_file(&self.path)?;
        }
        let mut options = fs_err::OpenOptions::new();
        options
            .write(true)
            .create_new(true)
            .mode(if self.is_secret { 0o600 } else { 0o666 });
        options.open(&self.path)?.write_all(self.text.as_bytes())
    }
}

fn report(estate: &Estate, files: &[NewFile], transaction: &str, context: &Context) {
    for address in &estate.left_out {
        context.warn(format!(
            "{address} is not imported: its provider is part of OpenTofu, and no plugin serves it"
        ));
    }
    if context.json() {
        let imported: Vec<_> = estate
            .objects
            .iter()
            .map(|object| &object.address)
            .collect();
        let written: Vec<_> = files
            .iter()
            .map(|file| file.path.to_string_lossy())
            .collect();
        return context.out_json(&serde_json::json!({
            "imported": imported,
            "left_out": estate.left_out,
            "outputs": estate.outputs.len(),
            "txn": transaction,
            "written": written,
        }));
    }
    let (records, outputs) = (estate.objects.len(), estate.outputs.len());
    context.out(format!(
        "Imported {records} records and {outputs} outputs. [txn {transaction}]"
    ));
    for file in files {
        let caution = if file.is_secret {
            ", which holds sensitive values: do not commit it"
        } else {
            ""
        };
        context.out(format!("Wrote {}{caution}", file.path.display()));
    }
    context.out(if files.is_empty() {
        "\nA plan deletes every record that the root does not declare. Declare these, or import again with --force --write FILE."
    } else {
        "\nConfigure the providers in it, then run \"pravo init\" and \"pravo plan\"."
    });
}
