//! Hashes, UUIDs, and the two functions that handle passwords.

use std::io::Read;

use md5::Md5;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;
use rsa::{BigUint, Pkcs1v15Encrypt, RsaPrivateKey};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use uuid::Uuid;

use super::Function;
use super::call::*;
use super::encoding::{base64, from_base64, utf8};
use super::files;
use super::strings::string_function;
use crate::hcl::value::{Error, Type, Value};

/// The highest bcrypt cost allowed. Each step doubles the work, and this one takes several seconds.
const MAX_COST: i64 = 17;
const MAX_PASSWORD_BYTES: usize = 72;

pub const FUNCTIONS: &[Function] = &[
    string_function("md5", &[STRING], |call| {
        text(hex::encode(Md5::digest(call.text(0))))
    }),
    string_function("sha1", &[STRING], |call| {
        text(hex::encode(Sha1::digest(call.text(0))))
    }),
    string_function("sha256", &[STRING], |call| {
        text(hex::encode(Sha256::digest(call.text(0))))
    }),
    string_function("sha512", &[STRING], |call| {
        text(hex::encode(Sha512::digest(call.text(0))))
    }),
    string_function("base64sha256", &[STRING], |call| {
        text(base64(&Sha256::digest(call.text(0))))
    }),
    string_function("base64sha512", &[STRING], |call| {
        text(base64(&Sha512::digest(call.text(0))))
    }),
    string_function("filemd5", &[STRING], |call| {
        text(hex::encode(hash_file::<Md5>(call)?))
    }),
    string_function("filesha1", &[STRING], |call| {
        text(hex::encode(hash_file::<Sha1>(call)?))
    }),
    string_function("filesha256", &[STRING], |call| {
        text(hex::encode(hash_file::<Sha256>(call)?))
    }),
    string_function("filesha512", &[STRING], |call| {
        text(hex::encode(hash_file::<Sha512>(call)?))
    }),
    string_function("filebase64sha256", &[STRING], |call| {
        text(base64(&hash_file::<Sha256>(call)?))
    }),
    string_function("filebase64sha512", &[STRING], |call| {
        text(base64(&hash_file::<Sha512>(call)?))
    }),
    string_function("bcrypt", &[STRING], bcrypt).optional(NUMBER, 1),
    string_function("rsadecrypt", &[STRING, STRING], rsa_decrypt),
    string_function("uuid", &[], random_uuid),
    string_function("uuidv5", &[STRING, STRING], named_uuid),
];

/// Hashes the file that the first argument names. It is streamed, so it may be of any size.
fn hash_file<D: Digest>(call: &Call) -> CallResult<Vec<u8>> {
    let (mut file, mut hash, mut buffer) = (files::open(call)?, D::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer).map_err(files::io_error)? {
            0 => return Ok(hash.finalize().to_vec()),
            length => hash.update(&buffer[..length]),
        }
    }
}

fn random_bytes(call: &mut Call) -> Option<[u8; 16]> {
    call.context.entropy()?.first_chunk().copied()
}

fn random_uuid(call: &mut Call) -> CallResult {
    match random_bytes(call) {
        Some(bytes) => text(
            uuid::Builder::from_random_bytes(bytes)
                .into_uuid()
                .to_string(),
        ),
        None => Ok(Value::unknown(Type::String)),
    }
}

fn named_uuid(call: &mut Call) -> CallResult {
    let namespace = match call.text(0) {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => Uuid::parse_str(other)
            .map_err(|_| call.invalid_argument(0, "it must be dns, url, oid, x500 or a UUID"))?,
    };
    text(Uuid::new_v5(&namespace, call.text(1).as_bytes()).to_string())
}

fn bcrypt(call: &mut Call) -> CallResult {
    let cost = match (call.arguments.len() > 1)
        .then(|| call.int(1))
        .transpose()?
    {
        None | Some(..4) => 10,
        Some(cost @ ..=MAX_COST) => cost as u32,
        Some(..=31) => {
            return Err(Error::Limit(format!("the cost may be at most {MAX_COST}")));
        }
        Some(_) => return Err(call.invalid_argument(1, "bcrypt has no cost above 31")),
    };
    if call.text(0).len() > MAX_PASSWORD_BYTES {
        return Err(
            call.invalid_argument(0, format!("it is longer than {MAX_PASSWORD_BYTES} bytes"))
        );
    }
    let Some(salt) = random_bytes(call) else {
        return Ok(Value::unknown(Type::String));
    };
    let hash = bcrypt::hash_with_salt(call.text(0), cost, salt);
    let hash = hash.map_err(|error| Error::Invalid(error.to_string()))?;
    text(hash.format_for_version(bcrypt::Version::TwoA))
}

fn rsa_decrypt(call: &mut Call) -> CallResult {
    let ciphertext = from_base64(call)?;
    let key = private_key(call.text(1)).ok_or_else(|| {
        call.invalid_argument(
            1,
            "it is not an unencrypted RSA private key in PEM or OpenSSH form",
        )
    })?;
    let plain = key.decrypt(Pkcs1v15Encrypt, &ciphertext);
    utf8(plain.map_err(|_| Error::invalid("the key does not decrypt the text"))?)
}

fn private_key(text: &str) -> Option<RsaPrivateKey> {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let pem = Vec::from_iter(lines.skip_while(|line| !line.starts_with("-----BEGIN"))).join("\n");
    let from_openssh = || {
        let key = ssh_key::PrivateKey::from_openssh(&pem).ok()?;
        let pair = key.key_data().rsa()?;
        let (public, private) = (pair.public(), pair.private());
        let [n, e, d, p, q] = [
            public.n(),
            public.e(),
            private.d(),
            private.p(),
            private.q(),
        ]
        .map(|number| BigUint::from_bytes_be(number.as_bytes()));
        RsaPrivateKey::from_components(n, e, d, vec![p, q]).ok()
    };
    (RsaPrivateKey::from_pkcs1_pem(&pem).ok())
        .or_else(|| RsaPrivateKey::from_pkcs8_pem(&pem).ok())
        .or_else(from_openssh)
}
