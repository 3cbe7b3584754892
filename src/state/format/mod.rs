//! The bytes of a state. `docs/state-format.md` describes them, and every later release must
//! read them.

mod head;
mod log;
mod object;
mod pack;

pub use head::{HEAD, Head, Phase, Seal};
pub use log::{Beginning, Claim, Ending, Entry, EntryRef, Lease, LogPage, Secrets};
pub use log::{Kind, LoggedChange, Status};
pub use object::{OBJECTS, ObjectKind, Vault, fetch, list_objects, object_key};
pub use pack::{Pack, Slot, merge_start};
