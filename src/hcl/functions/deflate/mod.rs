//! A gzip encoder whose output is byte for byte that of Go's library at its default level.
//!
//! `base64gzip` is used for the user data of machines, and different bytes for the same text would
//! make a plan replace those machines. DEFLATE leaves an encoder many choices, and no crate makes
//! the same ones as Go. `matches` chooses what to repeat, and `block` how to code it.

mod block;
mod matches;

/// A gzip header with no file name, no time and an unknown operating system.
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
