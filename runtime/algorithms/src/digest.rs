//! Checksums, and the compression functions of message digests. Each continues from a given state.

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
