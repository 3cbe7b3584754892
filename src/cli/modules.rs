//! `pravo mod`, which adds, tidies and publishes CUE modules.

use pravo_cue::load::Requirements;
use serde_json::json;

use super::{CommandResult, Context, Exit, Failure};
use crate::engine::private_files::is_private;
use crate::modules::{MainModule, ModuleError, Release};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add modules to deps, or move them to other versions
    Get {
        /// A module's path, perhaps with @latest, @v1, @v1.2 or @v1.2.3
        #[arg(required = true, value_name = "MODULE")]
        modules: Vec<String>,
    },
    /// Make deps list exactly the modules that are imported
    Tidy {
        /// Change nothing, and fail if deps would change
        #[arg(long)]
        check: bool,
    },
    /// Send this module to its registry as a version
    Publish {
        /// Like v1.2.3
        version: String,
        /// List the files, and send nothing
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
}

pub fn run(command: Command, context: &Context) -> CommandResult {
    let module = MainModule::enclosing(context.directory())?;
    match command {
        Command::Get { modules } => {
            require(&module, &module.requirements_with(&modules)?, context)?
        }
        Command::Tidy { check: false } => require(&module, &module.tidied()?, context)?,
        Command::Tidy { check: true } => {
            module.check_tidy()?;
            report(module.requirements(), module.requirements(), context);
        }
        Command::Publish { version, dry_run } => {
            publish(&module.release(&version, is_private)?, dry_run, context)?;
        }
    }
    Ok(Exit::Success)
}

fn require(module: &MainModule, after: &Requirements, context: &Context) -> Result<(), Failure> {
    module.write_requirements(after)?;
    report(module.requirements(), after, context);
    Ok(())
}

/// Prints how the module's dependencies changed.
fn report(before: &Requirements, after: &Requirements, context: &Context) {
    for new in after.listed() {
        match before.version_of(new.path(), new.major()) {
            None => context.progress(format!("Added {new}")),
            Some(old) if old != new => {
                context.progress(format!("Moved {old} to {}", new.version()))
            }
            Some(_) => {}
        }
    }
    for old in before.listed() {
        if after.version_of(old.path(), old.major()).is_none() {
            context.progress(format!("Removed {old}"));
        }
    }
    if context.json() {
        let modules: Vec<_> = after.listed().map(ToString::to_string).collect();
        context.out_json(&json!({"modules": modules}));
    }
}

fn publish(release: &Release, dry_run: bool, context: &Context) -> Result<(), Failure> {
    let Release {
        version,
        reference,
        files,
        withheld,
        ..
    } = release;
    for name in withheld {
        context.progress(format!("Left out {name}, which may hold secrets"));
    }
    if dry_run {
        context.progress(format!("Would publish {version} to {reference}, with:"));
        files
            .iter()
            .for_each(|name| context.progress(format!("  {name}")));
    } else {
        release.publish()?;
        context.progress(format!("Published {version} to {reference}"));
    }
    if context.json() {
        let version = version.to_string();
        context.out_json(
            &json!({"version": version, "ref": reference, "files": files, "published": !dry_run}),
        );
    }
    Ok(())
}

impl From<ModuleError> for Failure {
    fn from(error: ModuleError) -> Failure {
        match error {
            ModuleError::Cue(errors) => Failure::cue(Exit::Error, "", errors),
            other => Failure::error(other),
        }
    }
}
