//! A child process that cannot outlive pravo, and whose output never blocks it.
//!
//! A provider survives both its parent and its connection, so `tether` has it killed when pravo
//! dies. On Linux that needs a thread that lives as long as the child. So each child gets a thread
//! of its own, which does nothing but wait for it.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

#[cfg(target_os = "linux")]
use super::death_signal as tether;
#[cfg(not(target_os = "linux"))]
use super::watchdog as tether;

/// A longer line of output is read in pieces.
const MAX_LINE_BYTES: u64 = 64 * 1024;
const REPORT_LINES: usize = 20;
/// How long to wait for stderr to close after an exit. A grandchild may hold it open for ever.
const STDERR_CLOSE_TIMEOUT: Duration = Duration::from_millis(500);
const STOPPED_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub type LogSink = Arc<dyn Fn(&str) + Send + Sync>;

/// A plugin's process, which is killed when this is dropped.
pub struct Process {
    child: Arc<Mutex<Child>>,
    exit: watch::Receiver<Option<ExitStatus>>,
    report: watch::Receiver<CrashReport>,
}

/// What stderr says about a crash: the start of a Go panic, or else the last lines.
#[derive(Default)]
struct CrashReport {
    lines: VecDeque<String>,
    panicked: bool,
}

impl Process {
    /// Starts the process. The receiver gets the first line of stdout, or an error if there is
    /// none.
    pub fn spawn(
        mut command: Command,
        log: Option<LogSink>,
    ) -> io::Result<(Process, oneshot::Receiver<String>)> {
        command.stdin(Stdio::null());
        let (stdout, stdout_writer) = io::pipe()?;
        let (stderr, stderr_writer) = io::pipe()?;
        command.stdout(stdout_writer).stderr(stderr_writer);

        let (spawned, started) = mpsc::channel();
        let (exited, exit) = watch::channel(None);
        thread::Builder::new().spawn(move || spawn_and_wait(command, &spawned, &exited))?;
        let child = started.recv().map_err(io::Error::other)??;
        let (reporter, report) = watch::channel(CrashReport::default());
        let process = Process {
            child,
            exit,
            report,
        };

        let (first_line, handshake_line) = oneshot::channel();
        let mut first_line = Some(first_line);
        drain(stdout, move |line| {
            if let Some(first_line) = first_line.take() {
                let _ = first_line.send(line.to_owned());
            }
        })?;
        drain(stderr, move |line| {
            reporter.send_modify(|report| report.add(line));
            log.iter().for_each(|log| log(line));
        })?;
        Ok((process, handshake_line))
    }

    pub fn has_exited(&self) -> bool {
        self.exit.borrow().is_some()
    }

    /// Waits for the process to exit. `None` if it is still running after `limit`.
    pub async fn exit_within(&self, limit: Duration) -> Option<ExitStatus> {
        let mut exit = self.exit.clone();
        let status = timeout(limit, exit.wait_for(Option::is_some)).await;
        *status.ok()?.ok()?
    }

    /// The crash report from stderr. Call this after the process has exited.
    pub async fn report(&self) -> String {
        let mut report = self.report.clone();
        // The condition never holds: this returns when stderr closes.
        let _ = timeout(STDERR_CLOSE_TIMEOUT, report.wait_for(|_| false)).await;
        Vec::from(self.report.borrow().lines.clone()).join("\n")
    }

    /// Returns once the process is gone.
    pub fn kill(&self) {
        let mut child = self.child.lock();
        // Both fail only if it is gone already.
        let _ = child.kill().and_then(|()| child.wait());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl CrashReport {
    fn add(&mut self, line: &str) {
        // Structured log lines are routine, and may hold secrets that pravo has never seen.
        if line.starts_with('{') || line.trim().is_empty() {
            return;
        }
        if !self.panicked && (line.starts_with("panic: ") || line.starts_with("fatal error: ")) {
            self.panicked = true;
            self.lines.clear();
        }
        if self.lines.len() == REPORT_LINES {
            if self.panicked {
                return;
            }
            self.lines.pop_front();
        }
        self.lines.push_back(line.to_owned());
    }
}

/// The body of a child's own thread: spawns the child, waits for it, and reports its exit.
fn spawn_and_wait(
    command: Command,
    spawned: &mpsc::Sender<io::Result<Arc<Mutex<Child>>>>,
    exited: &watch::Sender<Option<ExitStatus>>,
) {
    // This drops the command, and with it the pipes' writing ends, which must close with the child.
    let (child, _tether) = match tether::spawn(command) {
        Ok(tethered) => tethered,
        Err(error) => return drop(spawned.send(Err(error))),
    };
    let pid = Pid::from_child(&child);
    let child = Arc::new(Mutex::new(child));
    let _ = spawned.send(Ok(child.clone()));
    // Wait without reaping. Only `Child` reaps, under its lock, so `kill` never signals a process
    // id that has been reused.
    let peek = || {
        waitid(
            WaitId::Pid(pid),
            WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
        )
    };
    let status = loop {
        let _ = rustix::io::retry_on_intr(peek);
        if let Some(status) = child.lock().try_wait().transpose() {
            break status.unwrap_or_default();
        }
        // macOS also ends the wait for a child that is only stopped, as by Ctrl-Z.
        thread::sleep(STOPPED_POLL_INTERVAL);
    };
    exited.send_replace(Some(status));
}

/// Starts a thread that passes each line of `pipe` to `take`.
fn drain(
    pipe: impl Read + Send + 'static,
    mut take: impl FnMut(&str) + Send + 'static,
) -> io::Result<()> {
    let reader = move || {
        let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
        while let Ok(1..) = pipe
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
        {
            take(String::from_utf8_lossy(&line).trim_end());
            line.clear();
        }
    };
    thread::Builder::new().spawn(reader).map(drop)
}
