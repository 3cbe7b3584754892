//! `pravo init` and `pravo gen`.

use std::path::PathBuf;

use pravo_cue::load::ModuleVersion;
use serde_json::json;

use super::list;
use crate::cli::{Context, TagFlags, Text, Tone};
use crate::engine::install::{Generated, Setup, SetupError};
use crate::files::cue_files;

#[derive(clap::Args)]
pub struct Flags {
    /// Ignore the lock file, and take the newest versions that the root allows
    #[arg(long)]
    upgrade: bool,
    /// Look for providers in this folder first, now and in later commands
    #[arg(long, value_name = "DIR")]
    plugin_dir: Option<PathBuf>,
    #[command(flatten)]
    pub tags: TagFlags,
}

pub fn initialise(flags: &Flags, setup: &Setup<'_>, context: &Context) -> Result<(), SetupError> {
    if let Some(folder) = &flags.plugin_dir {
        setup.installer.remember_plugin_dir(folder)?;
    }
    let created_module = setup.create_module_for_embedding()?;
    let modules = setup.install_modules(flags.upgrade)?;
    if !modules.is_empty() {
        context.progress("Modules:");
    }
    for module in &modules {
        context.progress(format!("  {module}"));
    }
    let wishes = setup.wishes()?;
    if !wishes.evaluated {
        context.progress(
            "Configuration does not load yet; generating schemas for the declared providers first.",
        );
    }
    let done = setup.initialise(wishes, flags.upgrade)?;
    if created_module || done.created_module {
        context.progress("Created cue.mod/module.cue");
    }
    if !done.packages.is_empty() {
        context.progress("Providers:");
    }
    for package in &done.packages {
        context.progress(list::line(&package.provider));
    }
    report(&done.packages, &modules, context);
    if cue_files(context.directory()).is_ok_and(|files| files.is_empty()) {
        context.warn("there are no .cue files here yet; \"pravo state import-tfstate FILE --write main.cue\" makes one from an OpenTofu state");
    } else if !done.loads {
        context.warn("the root still has errors; \"pravo validate\" shows them");
    }
    let advice = " Run \"pravo plan\" to see what it would do.";
    context.progress(
        Text::from("\n")
            .with(Tone::Good, "pravo has been initialised.")
            .plain(advice),
    );
    Ok(())
}

pub fn regenerate(setup: &Setup<'_>, context: &Context) -> Result<(), SetupError> {
    report(&setup.regenerate()?, &[], context);
    Ok(())
}

fn report(packages: &[Generated], modules: &[ModuleVersion], context: &Context) {
    let mut entries = Vec::new();
    for package in packages {
        let [resources, data_sources, ephemeral, functions] = package.counts;
        let verb = if package.changed {
            "Generated"
        } else {
            "Up to date"
        };
        context.progress(format!(
            "{verb} {} ({resources} resource types, {data_sources} data sources, \
             {ephemeral} ephemeral, {functions} functions)",
            package.directory.display()
        ));
        let mut entry = list::entry(&package.provider);
        entry["directory"] = json!(package.directory.to_string_lossy());
        entry["generated"] = json!(package.changed);
        entries.push(entry);
    }
    if context.json() {
        let mut document = json!({"providers": entries});
        if !modules.is_empty() {
            document["modules"] = modules.iter().map(ToString::to_string).collect();
        }
        context.out_json(&document);
    }
}
