//! Checksums, the compression functions of message digests, and GHASH. Each continues from a given state.

use ghash::universal_hash::UniversalHash;
pub use md5::block_api::compress as md5;
pub use sha1::block_api::compress as sha1;
pub use sha2::block_api::{compress256 as sha256, compress512 as sha512};

pub fn crc32(checksum: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(checksum);
    hasher.update(bytes);
    hasher.finalize()
}

pub fn crc32c(checksum: u32, bytes: &[u8]) -> u32 {
    crc32c::crc32c_append(checksum, bytes)
}

pub fn adler32(checksum: u32, bytes: &[u8]) -> u32 {
    let mut hasher = simd_adler32::Adler32::from_checksum(checksum);
    hasher.write(bytes);
    hasher.finish()
}

/// The state and the key are blocks read as big-endian numbers.
pub fn ghash(state: u128, key: u128, blocks: &[[u8; 16]]) -> u128 {
    let Some((&first, rest)) = blocks.split_first() else { return state };
    let mut hash = ghash::GHash::new(&key.to_be_bytes().into());
    // A new hash starts from zero, and each step begins by adding its block to the state.
    hash.update(&[(state ^ u128::from_be_bytes(first)).to_be_bytes().into()]);
    hash.update_padded(rest.as_flattened());
    u128::from_be_bytes(hash.finalize().into())
}
