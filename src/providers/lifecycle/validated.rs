//! Remembers which configurations a provider has validated, so that it is not asked twice.
//!
//! A second validation can give a different answer if an unknown has become known, or if the
//! provider has another version or other settings. So a configuration is remembered only if it is
//! wholly known, and only for one package with one wholly known set of settings. A configuration
//! that drew a warning is not remembered, so that the warning is given again. Nothing is saved to
//! disk, so the apply of a saved plan validates again.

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

/// The digest of a validation request. It covers all that the provider is sent, including
/// write-only attributes.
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
