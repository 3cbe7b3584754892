//! Tells whether the holder of a lease is still running, and waits for it.

use std::sync::OnceLock;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use tokio::time::{Instant, sleep};

use crate::state::format::Lease;
use crate::state::{Digest, Result, random_hex};

pub const RENEWAL_INTERVAL: Duration = Duration::from_secs(2 * 60);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A lease that has not been renewed for this long is stale.
const LEASE_EXPIRY: SignedDuration = SignedDuration::from_mins(10);

/// Polls until `is_busy` is false. It also returns `Ok` when `timeout` expires.
pub async fn wait_while(timeout: Duration, is_busy: impl AsyncFn() -> Result<bool>) -> Result<()> {
    let since = Instant::now();
    while since.elapsed() < timeout && is_busy().await? {
        sleep(POLL_INTERVAL.min(timeout)).await;
    }
    Ok(())
}

/// Whether the lease has expired, or belongs to a local process that has died.
pub fn is_stale(lease: &Lease) -> bool {
    Timestamp::now().duration_since(lease.renewed) > LEASE_EXPIRY
        || (lease.pid_space == pid_space() && is_dead(lease.pid))
}

/// Identifies the set of processes whose pids this one can check. A host name is not enough:
/// containers may share one, and each has pids of its own.
pub fn pid_space() -> &'static str {
    static SPACE: OnceLock<String> = OnceLock::new();
    SPACE.get_or_init(|| {
        let host = whoami::hostname().unwrap_or_default();
        // Without an id, as on macOS, no other process is known to be on this machine.
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id")
            .unwrap_or_else(|_| random_hex::<16>());
        let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        Digest::of(format!("{host} {boot} {}", namespace.display()).as_bytes()).short()
    })
}

fn is_dead(pid: u32) -> bool {
    // A process that nobody has waited for still has its pid.
    let is_zombie = || {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        (stat.rsplit_once(") ")).is_some_and(|(_, fields)| fields.starts_with('Z'))
    };
    let process = i32::try_from(pid).ok().and_then(Pid::from_raw);
    process.is_some_and(|process| test_kill_process(process) == Err(Errno::SRCH) || is_zombie())
}
