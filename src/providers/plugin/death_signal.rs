//! Ties a child's life to pravo's on Linux, where the kernel can kill a child when its parent dies.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

/// Spawns a child that is killed when its parent dies. To the kernel the parent is the calling
/// thread, which must therefore outlive the child. The `()` stands in for the guard that
/// `watchdog::spawn` returns.
pub fn spawn(mut command: Command) -> io::Result<(Child, ())> {
    let parent = getpid();
    let arrange = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // The parent may have died before the line above.
        match getppid() == Some(parent) {
            true => Ok(()),
            false => Err(io::ErrorKind::Interrupted.into()),
        }
    };
    // SAFETY: between fork and exec the closure makes two system calls and allocates nothing.
    unsafe { command.pre_exec(arrange) };
    Ok((command.spawn()?, ()))
}
