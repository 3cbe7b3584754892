//! Ties a child's life to pravo's where the kernel cannot, as on macOS.
//!
//! A shell reads from a pipe whose other end only pravo holds. However pravo dies, the pipe closes,
//! and the shell kills the child.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// Drop it as soon as the child has been reaped, since its process id is then free to be reused.
pub struct Watchdog(Child);

pub fn spawn(mut command: Command) -> io::Result<(Child, Watchdog)> {
    let mut child = command.spawn()?;
    let shell = Command::new("/bin/sh")
        .args(["-c", r#"read -r _; kill -s KILL "$1""#, "pravo-watchdog"])
        .arg(child.id().to_string())
        .env_clear()
        // A process group of its own keeps Ctrl-C from killing the watchdog. Providers ignore that
        // signal, so they still need it afterwards.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    let shell = shell.inspect_err(|_| end(&mut child))?;
    Ok((child, Watchdog(shell)))
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // The shell is killed before its pipe closes, so it never acts.
        end(&mut self.0);
    }
}

fn end(process: &mut Child) {
    // Both fail only if it is gone already.
    let _ = process.kill().and_then(|()| process.wait());
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    /// A child that exits with success once it is waited for, which closes its input.
    fn cat() -> (Child, Watchdog) {
        let mut command = Command::new("cat");
        command.stdin(Stdio::piped());
        spawn(command).unwrap()
    }

    #[test]
    fn the_child_is_killed_when_the_pipe_closes() {
        let (mut child, mut watchdog) = cat();
        drop(watchdog.0.stdin.take());
        assert!(watchdog.0.wait().unwrap().success());
        assert_eq!(child.wait().unwrap().signal(), Some(9));
    }

    #[test]
    fn a_watchdog_that_is_dropped_kills_nothing() {
        let (mut child, watchdog) = cat();
        drop(watchdog);
        assert!(child.wait().unwrap().success());
    }
}
