//! The flag `--lock-timeout`, which several commands have.

use std::time::Duration;

use crate::model::duration;

#[derive(Clone, Default, clap::Args)]
pub struct LockTimeout {
    /// Wait this long for another run's lock, such as 90s or 5m
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    lock_timeout: Option<Duration>,
}

impl LockTimeout {
    pub fn duration(&self) -> Duration {
        self.lock_timeout.unwrap_or_default()
    }
}
