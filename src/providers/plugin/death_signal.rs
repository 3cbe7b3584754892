//! Ties a child's life to pravo's on Linux, where the kernel can kill a child when its parent dies.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

/// The kernel takes "parent" to mean the calling thread, which must therefore outlive the child.
/// Unlike with a watchdog, there is no guard to keep.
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
