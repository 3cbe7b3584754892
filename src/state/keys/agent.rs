//! Asks ssh-agent for a signature, which is the only request that pravo makes of it.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use ssh_key::Signature;
use ssh_key::encoding::{Decode, Decoder, Encode};

use super::SigningKey;

const SIGN_REQUEST: u8 = 13;
const SIGN_RESPONSE: u8 = 14;
const MAX_RESPONSE_BYTES: u32 = 4096;
/// This is long because an agent may ask its owner to confirm before it signs.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(120);

pub fn sign(socket: Option<&Path>, key: &SigningKey, data: &[u8]) -> io::Result<Signature> {
    let socket = socket.ok_or_else(|| io::Error::other("SSH_AUTH_SOCK is not set"))?;
    let mut agent = UnixStream::connect(socket).map_err(|error| {
        io::Error::other(format!("cannot connect to {}: {error}", socket.display()))
    })?;
    agent.set_read_timeout(Some(RESPONSE_TIMEOUT))?;
    agent.write_all(&request(key, data).map_err(io::Error::other)?)?;

    let mut length = [0; 4];
    agent.read_exact(&mut length)?;
    let length = u32::from_be_bytes(length).min(MAX_RESPONSE_BYTES);
    let mut response = vec![0; length as usize];
    agent.read_exact(&mut response)?;
    let Some((&SIGN_RESPONSE, fields)) = response.split_first() else {
        return Err(io::Error::other(format!(
            "it refused, or does not hold the key {}; add that with ssh-add",
            key.fingerprint()
        )));
    };
    let signature = (Decoder::from_bytes(fields)
        .and_then(|mut fields| Vec::<u8>::decode(&mut fields)))
    .map_err(io::Error::other)?;
    Signature::try_from(signature.as_slice()).map_err(io::Error::other)
}

fn request(key: &SigningKey, data: &[u8]) -> ssh_key::Result<Vec<u8>> {
    let mut message = vec![SIGN_REQUEST];
    key.ssh().to_bytes()?.as_slice().encode(&mut message)?;
    data.encode(&mut message)?;
    let no_flags = 0u32;
    no_flags.encode(&mut message)?;
    Ok(message.as_slice().encode_vec()?)
}
