//! `pravo init` and `pravo gen`, which install what a root needs and generate the providers' CUE
//! packages.

use std::path::PathBuf;

use serde_json::{Value as Json, json};

use super::list;
use crate::cli::{Context, TagFlags, Text, Tone};
use crate::engine::install::{GeneratedPackage, Setup, SetupError};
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
    finish(&install(setup, flags.upgrade, context)?, context);
    let advice = " Run \"pravo plan\" to see what it would do.";
    context.progress(
        Text::from("\n")
            .with(Tone::Good, "pravo has been initialised.")
            .plain(advice),
    );
    Ok(())
}

/// Installs all that the root needs, and gives the report for `--json`.
pub fn install(setup: &Setup<'_>, upgrade: bool, context: &Context) -> Result<Json, SetupError> {
    let created_module = setup.create_module_for_embedding()?;
    let mut modules = Vec::from_iter(
        setup
            .install_modules(upgrade)?
            .iter()
            .map(ToString::to_string),
    );
    modules.extend(
        setup
            .install_hcl_modules(upgrade)?
            .iter()
            .map(ToString::to_string),
    );
    if !modules.is_empty() {
        context.progress("Modules:");
    }
    for module in &modules {
        context.progress(format!("  {module}"));
    }
    let requirements = setup.requirements()?;
    if !requirements.evaluated {
        context.progress(
            "Configuration does not load yet; generating schemas for the declared providers first.",
        );
    }
    let done = setup.initialise(requirements, upgrade)?;
    if created_module || done.created_module {
        context.progress("Created cue.mod/module.cue");
    }
    if !done.packages.is_empty() {
        context.progress("Providers:");
    }
    for package in &done.packages {
        context.progress(list::line(&package.provider));
    }
    let document = report(&done.packages, &modules, context);
    if cue_files(context.directory()).is_ok_and(|files| files.is_empty()) {
        context.warn(
            "there are no .cue files here yet; \"pravo migrate\" makes them from an OpenTofu root",
        );
    } else if !done.loads {
        context.warn("the root still has errors; \"pravo validate\" shows them");
    }
    Ok(document)
}

pub fn regenerate(setup: &Setup<'_>, context: &Context) -> Result<(), SetupError> {
    finish(&report(&setup.regenerate()?, &[], context), context);
    Ok(())
}

fn report(packages: &[GeneratedPackage], modules: &[String], context: &Context) -> Json {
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
        let mut entry = list::json_entry(&package.provider);
        entry["directory"] = json!(package.directory.to_string_lossy());
        entry["generated"] = json!(package.changed);
        entries.push(entry);
    }
    let mut document = json!({"providers": entries});
    if !modules.is_empty() {
        document["modules"] = modules.into();
    }
    document
}

fn finish(document: &Json, context: &Context) {
    if context.json() {
        context.out_json(document);
    }
}
