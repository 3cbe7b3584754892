//! `pravo webhook`.

use std::path::PathBuf;

use pravo_cue::load::Tags;
use tokio::signal::unix::{SignalKind, signal};

use super::flags::DataFlags;
use crate::cli::{Context, Exit, Failure, Outcome};
use crate::serve::webhook::{Settings, Webhook, WebhookError};

#[derive(clap::Args)]
pub struct Arguments {
    /// A .cue file of rules, or a directory of them
    #[arg(short = 'p', long = "policy", value_name = "PATH", required = true)]
    rules: Vec<PathBuf>,
    /// HOST:PORT, or :PORT for every IPv4 interface
    #[arg(long, value_name = "ADDR")]
    listen: String,
    /// The certificate chain, as PEM
    #[arg(long, value_name = "FILE")]
    tls_cert: PathBuf,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE")]
    tls_key: PathBuf,
    #[command(flatten)]
    data: DataFlags,
}

pub fn run(arguments: Arguments, context: &Context) -> Outcome {
    let settings = Settings {
        rules: arguments.rules,
        library: arguments.data.library(Tags::default()),
        certificate: arguments.tls_cert,
        key: arguments.tls_key,
    };
    let logger = context.clone();
    let log = move |line: &str| logger.err(format!("{:.0} {line}", jiff::Timestamp::now()));
    context.block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let webhook = Webhook::bind(&arguments.listen, settings, Box::new(log.clone())).await?;
        log(&format!("listening on https://{}", webhook.address()?));
        let stop = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        };
        webhook.serve(stop).await;
        Ok(Exit::Success)
    })
}

impl From<WebhookError> for Failure {
    fn from(error: WebhookError) -> Failure {
        match error {
            WebhookError::Rules(error) => error.into(),
            other => Failure::error(other),
        }
    }
}
