//! Which OpenPGP keys and signatures vouch for a release.

use pgp::armor::{self, BlockType};
use pgp::composed::SignedPublicKey;
use pgp::packet::{Signature, SignatureConfig, SignatureType, Subpacket, SubpacketData};
use pgp::types::{KeyDetails, Password, SigningKey, Tag, Timestamp};
use serde_json::json;

use super::beside_tofu::Both;
use super::registry::{key, signature, signature_by};

const SUMS: &str = "/files/1.0.0.sums";
const SIGNATURES: &str = "/files/1.0.0.sig";

fn public(number: u64) -> SignedPublicKey {
    key(number).to_public_key()
}

/// Key 0, after it has revoked itself, its subkey or its name.
fn revoked(kind: SignatureType) -> SignedPublicKey {
    let (secret, mut public, password) = (key(0).primary_key.clone(), public(0), Password::empty());
    let mut config = SignatureConfig::v4(kind, secret.algorithm(), secret.hash_alg());
    let subpackets = [
        SubpacketData::SignatureCreationTime(Timestamp::now()),
        SubpacketData::IssuerKeyId(secret.legacy_key_id()),
    ];
    config.hashed_subpackets = subpackets
        .map(|data| Subpacket::regular(data).unwrap())
        .into();
    let primary = &public.primary_key;
    let (revocation, signatures): (_, &mut Vec<Signature>) = match kind {
        SignatureType::KeyRevocation => (
            config.sign_key(&secret, &password, primary),
            &mut public.details.revocation_signatures,
        ),
        SignatureType::SubkeyRevocation => {
            let subkey = &mut public.public_subkeys[0];
            let made = config.sign_subkey_binding(&secret, primary, &password, &subkey.key);
            (made, &mut subkey.signatures)
        }
        _ => {
            let user = &mut public.details.users[0];
            let made =
                config.sign_certification(&secret, primary, &password, Tag::UserId, &user.id);
            (made, &mut user.signatures)
        }
    };
    signatures.push(revocation.unwrap());
    public
}

/// Makes the registry list one armor block for each of these groups of keys.
fn list(both: &Both, blocks: &[&[SignedPublicKey]]) {
    let armored = blocks.iter().map(|keys| {
        let mut text = Vec::new();
        armor::write(&keys.to_vec(), BlockType::PublicKey, &mut text, None, true).unwrap();
        json!({"ascii_armor": String::from_utf8(text).unwrap()})
    });
    let keys = json!({"gpg_public_keys": armored.collect::<Vec<_>>()});
    (both.origin).edit_build("1.0.0", |build| build["signing_keys"] = keys);
}

#[test]
fn a_revoked_key_or_subkey_vouches_for_nothing() {
    let both = Both::new();
    let sums = both.origin.get(SUMS);
    let by_primary = signature(0, &sums);
    let by_subkey = signature_by(&key(0).secret_subkeys[0].key, &sums);
    for (key, signature, is_good) in [
        (public(0), &by_subkey, true),
        (revoked(SignatureType::KeyRevocation), &by_primary, false),
        (revoked(SignatureType::KeyRevocation), &by_subkey, false),
        (revoked(SignatureType::SubkeyRevocation), &by_subkey, false),
        (revoked(SignatureType::SubkeyRevocation), &by_primary, true),
        (revoked(SignatureType::CertRevocation), &by_primary, false),
    ] {
        list(&both, &[&[key]]);
        both.origin.put(SIGNATURES, signature.clone());
        match is_good {
            true => both.install("1.0.0"),
            false => both.each(|init| drop(init().exits(1).says("revoked"))),
        }
    }
}

#[test]
fn an_older_copy_of_a_key_does_not_undo_its_revocation() {
    let both = Both::new();
    list(
        &both,
        &[&[public(0)], &[revoked(SignatureType::KeyRevocation)]],
    );
    let fingerprint = format!("{:X}, which is revoked", public(0).fingerprint());
    both.pravo().exits(1).says(&fingerprint);
}

#[test]
fn any_key_of_a_block_and_any_signature_of_a_file_will_do() {
    let both = Both::new();
    let sums = both.origin.get(SUMS);
    list(&both, &[&[public(1), public(0), public(2)]]);
    both.install("1.0.0");

    let sign = |numbers: [u64; 3]| numbers.map(|number| signature(number, &sums)).concat();
    both.origin.put(SIGNATURES, sign([3, 2, 4]));
    both.install("1.0.0");
    list(
        &both,
        &[&[revoked(SignatureType::KeyRevocation), public(2)]],
    );
    both.install("1.0.0");
    both.origin.put(SIGNATURES, sign([3, 4, 5]));
    both.each(|init| drop(init().exits(1)));
}
