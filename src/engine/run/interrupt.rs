//! Handles interrupts, which escalate when they are repeated.
//!
//! After the first interrupt nothing new starts. The second asks providers to stop their calls. The
//! third kills the providers; that comes last, since it can lose track of a changing object.

use tokio::sync::watch;

/// Counts interrupts. Clones share the count.
#[derive(Clone, Default)]
pub struct Interrupt(watch::Sender<u32>);

impl Interrupt {
    /// Counts one more interrupt, and returns the total.
    pub fn raise(&self) -> u32 {
        self.0.send_modify(|count| *count += 1);
        *self.0.borrow()
    }

    pub fn is_raised(&self) -> bool {
        *self.0.borrow() > 0
    }

    /// Waits until there have been `count` interrupts.
    pub async fn reaches(&self, count: u32) {
        // The sender is `self`, so the channel cannot close.
        let _ = self.0.subscribe().wait_for(|&seen| seen >= count).await;
    }
}
