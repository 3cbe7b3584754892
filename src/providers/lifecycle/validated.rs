//! Remembers which configurations a provider has validated, so that it is not asked twice.
//!
//! A second answer can be new if an unknown has become known, or if the provider has another
//! version or other settings. So only a wholly known configuration is remembered, and only for one
//! package with one wholly known configuration of its own. One that drew a warning is left out, so
//! that the warning is given again. Nothing is saved: the apply of a saved plan validates anew.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use prost::Message;
use sha2::{Digest, Sha256};

use crate::providers::plugin::Rpc;
use crate::providers::wire::messages::ConfigRequest;

/// The validations that passed without a diagnostic. Clones share them.
#[derive(Clone, Default)]
pub struct ValidatedConfigs(Arc<Mutex<HashSet<RequestDigest>>>);

/// Covers all that the provider is sent, write-only attributes included.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct RequestDigest([u8; 32]);

impl RequestDigest {
    pub fn of(rpc: Rpc, request: &ConfigRequest) -> RequestDigest {
        let hash = Sha256::new_with_prefix([rpc as u8]).chain_update(request.encode_to_vec());
        RequestDigest(hash.finalize().into())
    }
}

impl ValidatedConfigs {
    pub(super) fn contains(&self, request: &RequestDigest) -> bool {
        self.0.lock().contains(request)
    }

    pub(super) fn insert(&self, request: RequestDigest) {
        self.0.lock().insert(request);
    }
}
