//! `pravo providers`, which lists a root's providers, shows one's schema, or locks other platforms.

use serde_json::json;

use crate::cli::{Context, TagFlags, Text, Tone};
use crate::engine::install::{SelectedProvider, Setup, SetupError};
use crate::model::Mode;
use crate::providers::{self, Platform};

#[derive(clap::Args)]
pub struct Flags {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    pub tags: TagFlags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show a provider's configuration and the names of its types; with --json, its whole schema
    Schema {
        /// The provider's local name, as "pravo providers" lists it
        local: String,
    },
    /// Add the checksums of other platforms to the lock file
    Lock {
        /// The platforms to lock
        #[arg(
            long,
            value_name = "OS_ARCH",
            value_delimiter = ',',
            default_value = "linux_amd64,linux_arm64,darwin_amd64,darwin_arm64"
        )]
        platforms: Vec<Platform>,
    },
}

pub fn run(flags: &Flags, setup: &Setup<'_>, context: &Context) -> Result<(), SetupError> {
    match &flags.command {
        None => list(&setup.selected()?, context),
        Some(Command::Schema { local }) => overview(&setup.provider(local)?, context)?,
        Some(Command::Lock { platforms }) => lock(platforms, setup, context)?,
    }
    Ok(())
}

pub fn line(provider: &SelectedProvider) -> String {
    let SelectedProvider {
        local_name,
        package,
    } = provider;
    format!(
        "  {local_name} = {} v{}",
        package.source.short(),
        package.version
    )
}

pub fn json_entry(provider: &SelectedProvider) -> serde_json::Value {
    let SelectedProvider {
        local_name,
        package,
    } = provider;
    json!({"name": local_name, "source": package.source, "version": package.version})
}

fn list(providers: &[SelectedProvider], context: &Context) {
    if context.json() {
        let entries: Vec<_> = providers.iter().map(json_entry).collect();
        return context.out_json(&json!({"providers": entries}));
    }
    context.out(if providers.is_empty() {
        "The root imports no provider."
    } else {
        "Providers:"
    });
    providers
        .iter()
        .for_each(|provider| context.out(line(provider)));
}

fn overview(provider: &SelectedProvider, context: &Context) -> Result<(), SetupError> {
    let schemas = provider.package.schemas()?;
    if context.json() {
        let mut document = json_entry(provider);
        document["schema"] = json!(schemas.all()?);
        context.out_json(&document);
        return Ok(());
    }
    context.out(Text::toned(
        Tone::Faint,
        format!("// {}", line(provider).trim_start()),
    ));
    context.out(providers::describe_provider(schemas.provider()).trim_end());
    for mode in Mode::ALL {
        let names: String = schemas
            .names(mode)
            .map(|name| format!("\n  {name}"))
            .collect();
        if !names.is_empty() {
            context.out(Text::toned(Tone::Strong, format!("\n{}s:", mode.noun())).plain(names));
        }
    }
    Ok(())
}

fn lock(platforms: &[Platform], setup: &Setup<'_>, context: &Context) -> Result<(), SetupError> {
    let names: Vec<String> = platforms.iter().map(Platform::to_string).collect();
    let mut locked = Vec::new();
    for requirement in setup
        .requirements()?
        .providers
        .iter()
        .filter(|requirement| requirement.is_released())
    {
        let version = setup
            .installer
            .lock_platforms(&requirement.source, platforms)?;
        context.progress(format!(
            "Locked {} v{version} for {}",
            requirement.source.short(),
            names.join(", ")
        ));
        locked.push(json!({
            "name": requirement.local_name, "source": requirement.source, "version": version,
        }));
    }
    if context.json() {
        context.out_json(&json!({"providers": locked, "platforms": names}));
    }
    Ok(())
}
