//! Builds the provider installer and the launch settings from environment variables.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::sync::Arc;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use url::Url;

use crate::cli::{Context, Failure, Level};
use crate::providers::download::DownloadTarget;
use crate::providers::{
    DownloadEvent, Environment, Functions, InstallSettings, Installer, LaunchOptions, Unavailable,
};

const MIRROR: &str = "PRAVO_PROVIDER_MIRROR";
const REGISTRIES: &str = "PRAVO_REGISTRIES";
const BAR: &str = "Downloading {msg} {wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}";

pub fn installer(context: &Context) -> Result<Installer, Failure> {
    let progress = DownloadProgress {
        context: context.clone(),
        display: MultiProgress::new(),
        bars: Mutex::default(),
    };
    let environment = Environment {
        variables: context.variables(),
        user_home: context.user_home(),
        started_in: context.started_in(),
    };
    let mirror = context.variable(MIRROR).map(|text| parse_url(MIRROR, text));
    let settings = InstallSettings::new(
        context.home()?,
        mirror.transpose()?,
        registries(context)?,
        &environment,
        Arc::new(move |target, event| progress.show(target, event)),
    );
    Ok(Installer::new(context.directory(), settings))
}

pub fn launch(context: &Context) -> LaunchOptions {
    let logger = context.clone();
    let log = Arc::new(move |line: &str| logger.log(Level::Debug, line));
    LaunchOptions {
        directory: context.directory().to_owned(),
        log: (context.level() >= Level::Debug).then_some(log),
        secrets: context.secrets().clone(),
    }
}

pub fn functions(context: &Context) -> Functions {
    let context = context.clone();
    Functions::new(move || match installer(&context) {
        Ok(installer) => Ok((installer, launch(&context))),
        Err(failure) => Err(Unavailable::Host(
            Box::<dyn Error + Send + Sync>::from(failure.text(&context)).into(),
        )),
    })
}

/// Parses `PRAVO_REGISTRIES`, which has the form `HOST=URL,HOST=URL`.
fn registries(context: &Context) -> Result<BTreeMap<String, Url>, Failure> {
    let entries = context
        .variable(REGISTRIES)
        .into_iter()
        .flat_map(|list| list.split(','));
    let entries = entries.map(|entry| match entry.split_once('=') {
        Some((host, url)) => Ok((host.trim().to_lowercase(), parse_url(REGISTRIES, url)?)),
        None => Err(Failure::error(format!(
            "{REGISTRIES} takes HOST=URL, separated by commas"
        ))),
    });
    entries.collect()
}

fn parse_url(variable: &str, text: &str) -> Result<Url, Failure> {
    Url::parse(text).map_err(|cause| Failure::error(format!("{variable} holds a bad URL: {cause}")))
}

/// Shows a bar for each download on a terminal, and one line for it in a pipe.
struct DownloadProgress {
    context: Context,
    display: MultiProgress,
    bars: Mutex<HashMap<DownloadTarget, ProgressBar>>,
}

impl DownloadProgress {
    fn show(&self, target: &DownloadTarget, event: DownloadEvent<'_>) {
        let mut bars = self.bars.lock();
        match event {
            DownloadEvent::Progress { bytes, total } => {
                let bar = bars
                    .entry(target.clone())
                    .or_insert_with(|| self.begin(target));
                bar.set_length(total.unwrap_or(bytes));
                bar.set_position(bytes);
            }
            DownloadEvent::Ended => bars
                .remove(target)
                .iter()
                .for_each(ProgressBar::finish_and_clear),
            DownloadEvent::Warning(warning) => self.display.suspend(|| {
                (self.context).warn(format_args!("{} {}: {warning}", target.kind, target.name));
            }),
        }
    }

    fn begin(&self, target: &DownloadTarget) -> ProgressBar {
        if !self.context.is_live() {
            self.context.err(format!("Downloading {}...", target.name));
            return ProgressBar::hidden();
        }
        let style =
            ProgressStyle::with_template(BAR).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::no_length().with_style(style);
        self.display.add(bar.with_message(target.name.clone()))
    }
}
