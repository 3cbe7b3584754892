//! Verifies that one of a provider's OpenPGP keys has signed its list of checksums.
//!
//! Expiry is not checked: a release stays good after the key that signed it has lapsed. A revoked
//! key is refused whatever the date of the signature, because whoever stole it chooses that date.

use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey, SignedPublicSubKey};
use pgp::packet::{Signature, SignatureType};
use pgp::types::{Fingerprint, KeyDetails, SignedUser, Tag};

#[derive(Debug, thiserror::Error)]
pub enum SignatureError {
    #[error("the signature of its checksums does not verify with the provider's keys")]
    NoSigner,
    #[error("its checksums are signed with the key {0:X}, which is revoked")]
    Revoked(Fingerprint),
}

/// Verifies `content` against ASCII-armored keys. Each of `armors` may hold several keys, and
/// `signatures` several signatures. One valid signature by a key that is not revoked is enough.
pub fn verify<'a>(
    content: &[u8],
    signatures: &[u8],
    armors: impl Iterator<Item = &'a str>,
) -> Result<(), SignatureError> {
    let keys: Vec<SignedPublicKey> = (armors.flat_map(SignedPublicKey::from_string_many))
        .flat_map(|(keys, _headers)| keys.map_while(Result::ok))
        .collect();
    // Revocations are gathered from all keys, so that an older copy of a key cannot undo one.
    let revoked: Vec<Fingerprint> = keys.iter().flat_map(revoked_in).collect();
    let signatures = DetachedSignature::from_bytes_many(signatures).into_iter();
    let mut refusal = SignatureError::NoSigner;
    for signature in signatures.flatten().map_while(Result::ok) {
        for key in &keys {
            let Some(signer) = signer(key, &signature, content) else {
                continue;
            };
            let mut chain = [key.fingerprint(), signer].into_iter();
            match chain.find(|link| revoked.contains(link)) {
                Some(link) => refusal = SignatureError::Revoked(link),
                None => return Ok(()),
            }
        }
    }
    Err(refusal)
}

/// The primary key or the subkey of `key` that made the signature.
fn signer(
    key: &SignedPublicKey,
    signature: &DetachedSignature,
    content: &[u8],
) -> Option<Fingerprint> {
    let kind = signature.signature.typ();
    if !matches!(kind, Some(SignatureType::Binary | SignatureType::Text)) {
        return None;
    }
    if signature.verify(key, content).is_ok() {
        return Some(key.fingerprint());
    }
    let signed = |subkey: &&SignedPublicSubKey| {
        (subkey.signatures.iter()).any(|binding| binding.key_flags().sign())
            && signature.verify(subkey, content).is_ok()
            && subkey.verify_bindings(&key.primary_key).is_ok()
    };
    Some(key.public_subkeys.iter().find(signed)?.key.fingerprint())
}

/// The fingerprints of the key and its subkeys that are revoked. A key's revocation is not
/// verified: it may come from a designated revoker whose key is not available, and it can only lead
/// to a refusal. A key whose owner has revoked all its user ids counts as revoked.
fn revoked_in(key: &SignedPublicKey) -> impl Iterator<Item = Fingerprint> {
    let is_withdrawn = |user: &SignedUser| {
        user.signatures.iter().any(|signature| {
            signature.typ() == Some(SignatureType::CertRevocation)
                && (signature.verify_certification(&key.primary_key, Tag::UserId, &user.id)).is_ok()
        })
    };
    let users = &key.details.users;
    let is_revoked = !key.details.revocation_signatures.is_empty()
        || !users.is_empty() && users.iter().all(is_withdrawn);
    let revokes = |signature: &Signature| signature.typ() == Some(SignatureType::SubkeyRevocation);
    (key.public_subkeys.iter())
        .filter(move |subkey| subkey.signatures.iter().any(revokes))
        .map(|subkey| subkey.key.fingerprint())
        .chain(is_revoked.then(|| key.fingerprint()))
}
