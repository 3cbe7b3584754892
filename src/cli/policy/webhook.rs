//! `pravo webhook`, which starts the admission webhook and runs it until a signal stops it.

use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use pravo_cue::load::Tags;
use tokio::signal::unix::{SignalKind, signal};

use super::cluster::ClusterFlags;
use super::flags::{DataFlags, SchemaFlags};
use crate::cli::{CommandResult, Context, Exit, Failure};
use crate::model::duration::{self, DurationError};
use crate::policy::Catalog;
use crate::serve::webhook::{
    MIN_STALE_AFTER, WatchSettings, Webhook, WebhookError, WebhookSettings,
};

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
    #[command(flatten)]
    schemas: SchemaFlags,
    /// Give rules the cluster's objects of this kind as resources, such as Ingress or Event.events.k8s.io
    #[arg(long, value_name = "KIND", group = "in_cluster")]
    watch: Vec<String>,
    /// Refuse what needs the watched objects once they have not been confirmed for this long
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_stale_after, requires = "in_cluster")]
    stale_after: Duration,
    #[command(flatten)]
    cluster: ClusterFlags,
}

#[derive(Debug, thiserror::Error)]
enum StaleAfterError {
    #[error(transparent)]
    Malformed(#[from] DurationError),
    #[error("the least is {MIN_STALE_AFTER:?}")]
    TooShort,
}

fn parse_stale_after(text: &str) -> Result<Duration, StaleAfterError> {
    match duration::parse(text)? {
        bound if bound < MIN_STALE_AFTER => Err(StaleAfterError::TooShort),
        bound => Ok(bound),
    }
}

pub fn run(arguments: Arguments, context: &Context) -> CommandResult {
    let settings = WebhookSettings {
        rules: arguments.rules,
        rule_loader: arguments.data.rule_loader(Tags::default()),
        catalog: arguments.schemas.add_to(Catalog::for_cluster())?,
        certificate: arguments.tls_cert,
        key: arguments.tls_key,
    };
    let watching = (!arguments.watch.is_empty()).then(|| WatchSettings {
        kinds: arguments.watch,
        access: arguments.cluster.access(),
        stale_after: arguments.stale_after,
    });
    let logger = context.clone();
    let log = move |line: &str| logger.err(format!("{:.0} {line}", jiff::Timestamp::now()));
    context.block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut stop = pin!(async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        });
        let startup = Webhook::bind(&arguments.listen, settings, watching, Box::new(log.clone()));
        // Startup may wait long for the cluster, so a signal must be able to end it.
        let webhook = tokio::select! {
            bound = startup => bound?,
            () = &mut stop => return Ok(Exit::Success),
        };
        log(&format!("listening on https://{}", webhook.address()?));
        webhook.serve(stop).await;
        Ok(Exit::Success)
    })
}

impl From<WebhookError> for Failure {
    fn from(error: WebhookError) -> Failure {
        match error {
            WebhookError::Rules(error) => error.into(),
            other @ (WebhookError::NoWatch(_) | WebhookError::Unwatched { .. }) => {
                Failure::new(Exit::Invalid, other)
            }
            other => Failure::error(other),
        }
    }
}
