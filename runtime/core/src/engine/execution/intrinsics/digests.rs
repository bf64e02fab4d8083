//! Checksums, message digests, GHASH and Poly1305.

use brolga_algorithms::{digest, ghash, poly1305};
use brolga_classfile::Kind;

use super::lengthy;
use super::operands::Object;
use super::operands::{Address, Array, Element, Instance, Member, Output};
use super::raw_memory::unless_failing;

type Bytes = Array<u8>;

pub fn crc32_of_byte(checksum: u32, byte: u32) -> Option<u32> {
    Some(digest::crc32(checksum, &[byte as u8]))
}

type Checksum = fn(u32, &[u8]) -> u32;

#[inline(always)]
fn of_array(function: Checksum, checksum: u32, bytes: Bytes, from: usize, count: usize) -> Option<u32> {
    let part = bytes.part(from, count)?;
    lengthy::run(count, [bytes.pinned()], || function(checksum, part))
}

#[inline(always)]
fn of_buffer(function: Checksum, checksum: u32, buffer: Address, from: usize, count: usize) -> Option<u32> {
    unless_failing(|| lengthy::run(count, [], || function(checksum, buffer.part(from, count))))?
}

pub fn crc32(checksum: u32, bytes: Bytes, from: usize, count: usize) -> Option<u32> {
    of_array(digest::crc32, checksum, bytes, from, count)
}

pub fn adler32(checksum: u32, bytes: Bytes, from: usize, count: usize) -> Option<u32> {
    of_array(digest::adler32, checksum, bytes, from, count)
}

/// `state` is the checksum's complement.
pub fn crc32c(state: u32, bytes: Bytes, from: usize, end: usize) -> Option<u32> {
    Some(!of_array(digest::crc32c, !state, bytes, from, end.checked_sub(from)?)?)
}

pub fn crc32_of_buffer(checksum: u32, buffer: Address, from: usize, count: usize) -> Option<u32> {
    of_buffer(digest::crc32, checksum, buffer, from, count)
}

pub fn adler32_of_buffer(checksum: u32, buffer: Address, from: usize, count: usize) -> Option<u32> {
    of_buffer(digest::adler32, checksum, buffer, from, count)
}

pub fn crc32c_of_buffer(state: u32, buffer: Address, from: usize, end: usize) -> Option<u32> {
    Some(!of_buffer(digest::crc32c, !state, buffer, from, end.checked_sub(from)?)?)
}

/// Compresses the blocks that start from `from` to `last` if `this` is a digest with that state, and returns their end.
#[inline(always)]
fn compress_with<Word: Element, const WORDS: usize, const BLOCK: usize>(
    (this, bytes, from, last): (Instance, Bytes, usize, usize),
    (state, kind): (&Member, Kind),
    function: fn(&mut [Word; WORDS], &[[u8; BLOCK]]),
) -> Option<usize> {
    let state = state.array::<Word>(this, kind)?;
    let words = state.view().try_into().ok()?;
    let count = (last.checked_sub(from)? / BLOCK + 1) * BLOCK;
    let blocks = bytes.part(from, count)?.as_chunks().0;
    lengthy::run(2 * count, [state.pinned(), bytes.pinned()], || function(words, blocks))?;
    Some(from + count)
}

pub fn compress_blocks(this: Instance, bytes: Bytes, from: usize, last: usize) -> Option<usize> {
    static MD5: Member = Member::new("sun/security/provider/MD5", "state");
    static SHA1: Member = Member::new("sun/security/provider/SHA", "state");
    static SHA256: Member = Member::new("sun/security/provider/SHA2", "state");
    static SHA512: Member = Member::new("sun/security/provider/SHA5", "state");
    let blocks = (this, bytes, from, last);
    compress_with(blocks, (&SHA256, Kind::Int), digest::sha256)
        .or_else(|| compress_with(blocks, (&SHA1, Kind::Int), digest::sha1))
        .or_else(|| compress_with(blocks, (&MD5, Kind::Int), digest::md5))
        .or_else(|| compress_with(blocks, (&SHA512, Kind::Long), digest::sha512))
}

pub fn compress_block(this: Instance, bytes: Bytes, from: usize) -> Option<()> {
    compress_blocks(this, bytes, from, from).map(drop)
}

pub fn ghash(bytes: Bytes, from: usize, blocks: usize, state: Output<u64>, key: Array<u64>) -> Option<()> {
    let join = |&[high, low]: &[u64; 2]| u128::from(high) << 64 | u128::from(low);
    let (key, words) = (join(key.first_chunk()?), state.view().first_chunk_mut()?);
    let part = bytes.part(from, 16 * blocks)?;
    lengthy::run(part.len(), [bytes.pinned(), state.pinned()], || {
        let hash = ghash::update(join(words), key, part.as_chunks().0);
        *words = [(hash >> 64) as u64, hash as u64];
    })
}

/// The accumulator and the key are the limbs of the receiver's own. The accumulator ends up congruent to the bytecode's,
/// though its carries may be in other limbs.
pub fn poly1305(
    _this: Object,
    bytes: Bytes,
    from: usize,
    count: usize,
    accumulator: Output<u64>,
    key: Array<u64>,
) -> Option<()> {
    let limbs: &mut poly1305::Limbs = accumulator.view().try_into().ok()?;
    let (start, key): (_, poly1305::Limbs) = (*limbs, key[..].try_into().ok()?);
    // The library's limbs are always this small, so the branch tells nothing about them.
    if start.iter().chain(&key).fold(0, |bits, limb| bits | limb) >= poly1305::LIMIT {
        return None;
    }
    let blocks = bytes.part(from, count)?.as_chunks().0;
    lengthy::run(count, [bytes.pinned(), accumulator.pinned()], || *limbs = poly1305::update(start, key, blocks))
}
