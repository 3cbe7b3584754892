//! Gzip with the very bytes of Go's library at its default level.
//!
//! `base64gzip` makes the user data of machines, and other bytes for the same text would replace
//! them. DEFLATE leaves an encoder many choices, and no crate makes Go's: `matches` makes those of
//! what to repeat, and `block` those of how to code it.

mod block;
mod matches;

/// No name and no time, from an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

#[derive(Clone, Copy)]
enum Token {
    Literal(u8),
    Match { length: usize, distance: usize },
}

pub fn gzip(data: &[u8]) -> Vec<u8> {
    let mut out = block::Writer::after(HEADER.to_vec());
    matches::blocks(data, |tokens, source| out.block(tokens, source));
    // OpenTofu flushes before it closes, and each writes an empty block.
    out.stored(&[], false);
    out.stored(&[], true);
    let mut checksum = flate2::Crc::new();
    checksum.update(data);
    let trailer = [checksum.sum(), data.len() as u32].map(u32::to_le_bytes);
    [out.into_bytes(), trailer.concat()].concat()
}
