//! The bytes of a state. `docs/state-format.md` describes them, and every later release must
//! read them.

pub mod delta;
mod head;
mod layers;
mod log;
mod object;
mod outputs;
mod pack;
mod record_delta;

pub use head::{HEAD, Head, Phase, Seal};
pub use layers::{Layer, is_mostly_dead, json_size, merge_start};
pub use log::{Beginning, Claim, Ending, Entry, EntryRef, Lease, LogPage, SecretPart};
pub use log::{Kind, LoggedChange, PolicyAction, PolicyChange, Status};
pub use object::{OBJECTS, ObjectKind, Vault, fetch, list_objects, object_key};
pub use outputs::{decode_outputs, encode_outputs};
pub use pack::{Pack, Slot};
