//! The storage format of a state. `docs/state-format.md` specifies it, and every later release must
//! be able to read it.

mod action;
pub mod delta;
mod head;
mod layers;
mod log;
mod object;
mod outputs;
mod pack;
mod record_delta;

pub use action::RecordAction;
pub use head::{HEAD, Head, Seal, SealPhase};
pub use layers::{Layer, is_mostly_dead, json_size, merge_start};
pub use log::{EntryRef, Lease, LockSet, LogPage, StoredEntry, TxnFinish, TxnSecrets, TxnStart};
pub use log::{LoggedChange, PolicyAction, PolicyChange, TxnKind, TxnStatus};
pub use object::{OBJECTS, ObjectCodec, ObjectFault, ObjectKind};
pub use object::{delete_objects, fetch, has_objects, list_objects, object_key};
pub use outputs::{decode_outputs, encode_outputs};
pub use pack::{Pack, Slot};
