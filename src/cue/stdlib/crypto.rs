//! `crypto/...`: digests, as bytes, and the checking of signatures.

use super::Constants;
use super::function::{Bytes, CallResult, failure, functions};
use ::hmac::{EagerHash, Hmac, KeyInit, Mac};
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512, Sha512_224, Sha512_256};

fn digest<Hash: Digest>(data: &[u8]) -> Bytes {
    Bytes(Hash::digest(data).to_vec())
}

pub mod ed25519 {
    use ed25519_dalek::{PUBLIC_KEY_LENGTH, Signature, Verifier, VerifyingKey};

    use super::*;

    pub const CONSTANTS: Constants = &[("PublicKeySize", || (PUBLIC_KEY_LENGTH as i64).into())];

    functions! {
        #[Signature] Valid(key: &[u8], message: &[u8], signature: &[u8]) -> bool =
            is_valid(key, message, signature)?;
    }

    fn is_valid(key: &[u8], message: &[u8], signature: &[u8]) -> CallResult<bool> {
        let wrong_size = |_| failure(format!("a public key has {PUBLIC_KEY_LENGTH} bytes"));
        let key = VerifyingKey::from_bytes(key.try_into().map_err(wrong_size)?);
        let checked = key.and_then(|key| key.verify(message, &Signature::from_slice(signature)?));
        Ok(checked.is_ok())
    }
}

pub mod md5 {
    use super::*;

    pub const CONSTANTS: Constants = &[("Size", || 16.into()), ("BlockSize", || 64.into())];

    functions! {
        Sum(data: &[u8]) -> Bytes = digest::<::md5::Md5>(data);
    }
}

pub mod sha1 {
    use super::*;

    pub const CONSTANTS: Constants = &[("Size", || 20.into()), ("BlockSize", || 64.into())];

    functions! {
        Sum(data: &[u8]) -> Bytes = digest::<::sha1::Sha1>(data);
    }
}

pub mod sha256 {
    use super::*;

    pub const CONSTANTS: Constants = &[
        ("Size", || 32.into()),
        ("Size224", || 28.into()),
        ("BlockSize", || 64.into()),
    ];

    functions! {
        Sum256(data: &[u8]) -> Bytes = digest::<Sha256>(data);
        Sum224(data: &[u8]) -> Bytes = digest::<Sha224>(data);
    }
}

pub mod sha512 {
    use super::*;

    pub const CONSTANTS: Constants = &[
        ("Size", || 64.into()),
        ("Size224", || 28.into()),
        ("Size256", || 32.into()),
        ("Size384", || 48.into()),
        ("BlockSize", || 128.into()),
    ];

    functions! {
        Sum512(data: &[u8]) -> Bytes = digest::<Sha512>(data);
        Sum384(data: &[u8]) -> Bytes = digest::<Sha384>(data);
        Sum512_224(data: &[u8]) -> Bytes = digest::<Sha512_224>(data);
        Sum512_256(data: &[u8]) -> Bytes = digest::<Sha512_256>(data);
    }
}

pub mod hmac {
    use super::*;

    pub const CONSTANTS: Constants = &[
        ("MD5", || "MD5".into()),
        ("SHA1", || "SHA1".into()),
        ("SHA224", || "SHA224".into()),
        ("SHA256", || "SHA256".into()),
        ("SHA384", || "SHA384".into()),
        ("SHA512", || "SHA512".into()),
        ("SHA512_224", || "SHA512_224".into()),
        ("SHA512_256", || "SHA512_256".into()),
    ];

    functions! {
        Sign(hash: &str, key: &[u8], data: &[u8]) -> Bytes = sign(hash, key, data)?;
    }

    fn sign(hash: &str, key: &[u8], data: &[u8]) -> CallResult<Bytes> {
        match hash {
            "MD5" => sign_with::<::md5::Md5>(key, data),
            "SHA1" => sign_with::<::sha1::Sha1>(key, data),
            "SHA224" => sign_with::<Sha224>(key, data),
            "SHA256" => sign_with::<Sha256>(key, data),
            "SHA384" => sign_with::<Sha384>(key, data),
            "SHA512" => sign_with::<Sha512>(key, data),
            "SHA512_224" => sign_with::<Sha512_224>(key, data),
            "SHA512_256" => sign_with::<Sha512_256>(key, data),
            _ => Err(failure(format!("unsupported hash function {hash:?}"))),
        }
    }

    fn sign_with<Hash: EagerHash>(key: &[u8], data: &[u8]) -> CallResult<Bytes> {
        let mut mac = Hmac::<Hash>::new_from_slice(key).map_err(failure)?;
        mac.update(data);
        Ok(Bytes(mac.finalize().into_bytes().to_vec()))
    }
}
