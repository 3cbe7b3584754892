//! `pravo serve`, which starts the viewer and opens it in a browser.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::run::setup::is_plan_id;
use super::{CommandResult, Context, Exit, Failure, TagFlags, Text, Tone};
use crate::serve::viewer::{FirstPlan, Viewer, ViewerError, ViewerSettings};
use crate::state::{AccessSearch, OpenMode};

/// The value of `--identity` that shows only what is readable without a key.
const NO_IDENTITY: &str = "none";

#[derive(clap::Args)]
pub struct Arguments {
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Print the address, and start no browser
    #[arg(long)]
    no_open: bool,
    /// Open at this plan file or stored plan
    #[arg(long, value_name = "FILE|ID")]
    plan: Option<PathBuf>,
    /// The directory that holds readers.txt
    #[arg(long, value_name = "DIR")]
    access_dir: Option<PathBuf>,
    #[command(flatten)]
    tags: TagFlags,
}

pub fn run(arguments: Arguments, context: &Context) -> CommandResult {
    let tags = arguments.tags.resolve()?;
    let location = super::root::settings(context, &tags)?.state;
    let mut opener = super::state::opener(context)?;
    if let Some(folder) = arguments.access_dir {
        opener.access = AccessSearch::In(folder);
    }
    let mode = match context.identity() {
        Some(NO_IDENTITY) => OpenMode::Structure,
        _ => OpenMode::Values,
    };
    let first_plan = arguments.plan.map(|name| match is_plan_id(&name) {
        true => FirstPlan::Stored(name.display().to_string()),
        false => FirstPlan::File(name),
    });
    context.block_on(async {
        let state = opener.open(&location, mode).await?;
        (state.heads().warnings().iter()).for_each(|warning| context.warn(warning));
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let settings = ViewerSettings {
            directory: context.directory().to_owned(),
            installer: super::providers::installer(context)?,
            functions: super::providers::functions(context),
            sensitive_tags: super::root::find_secrets(context, &tags, None),
            environment: context.variables().clone(),
            tags,
            state,
            first_plan,
        };
        let viewer = Viewer::bind(arguments.port.unwrap_or(0), settings).await?;
        let url = viewer.url();
        if context.json() {
            context.out_json(&json!({"port": viewer.port(), "token": viewer.token(), "url": url}));
        } else {
            context.out(Text::from("The viewer is at ").with(Tone::Strong, &url));
            context.out("Whoever has this address can read the state. Stop it with Ctrl-C.");
        }
        if !arguments.no_open
            && let Err(cause) = open_browser(&viewer.single_use_url()?, context)
        {
            context.warn(format!("cannot start a browser: {cause}"));
        }
        tokio::select! {
            served = viewer.serve() => served?,
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        Ok(Exit::Success)
    })
}

fn open_browser(url: &str, context: &Context) -> std::io::Result<()> {
    let default_opener = match cfg!(target_os = "macos") {
        true => "open",
        false => "xdg-open",
    };
    let mut command = Command::new(context.variable("BROWSER").unwrap_or(default_opener));
    command.arg(url).stdin(Stdio::null());
    command.stdout(Stdio::null()).stderr(Stdio::null());
    // A browser outlives this command, and has no use for an identity or its passphrase.
    for name in context.variables().keys() {
        if name.starts_with("PRAVO_") {
            command.env_remove(name);
        }
    }
    let mut child = command.spawn()?;
    std::thread::spawn(move || child.wait());
    Ok(())
}

impl From<ViewerError> for Failure {
    fn from(error: ViewerError) -> Failure {
        match error {
            ViewerError::State(error) => error.into(),
            ViewerError::Run(error) => error.into(),
            other => Failure::error(other),
        }
    }
}
