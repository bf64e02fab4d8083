//! AES with its modes, ChaCha20 and Base64.

use brolga_algorithms::aes::{Block, Mode, Schedule};
use brolga_algorithms::{base64, chacha};
use brolga_classfile::Kind;

use super::lengthy;
use super::operands::{Array, Instance, Member, Output};
use crate::heap::array_copy::BRIEF_BYTES;
use crate::{Object, Reference};

type Bytes = Array<u8>;

const BLOCK: usize = size_of::<Block>();

static ROUND_KEYS: Member = Member::new("com/sun/crypto/provider/AESCrypt", "K");
static CIPHER: Member = Member::new("com/sun/crypto/provider/FeedbackCipher", "embeddedCipher");
static CHAIN: Member = Member::new("com/sun/crypto/provider/CipherBlockChaining", "r");
static COUNTER: Member = Member::new("com/sun/crypto/provider/CounterMode", "counter");
static KEY_STREAM: Member = Member::new("com/sun/crypto/provider/CounterMode", "encryptedCounter");
static USED: Member = Member::new("com/sun/crypto/provider/CounterMode", "used");

/// `None` unless the cipher is AES. The library keeps the last key for decryption first.
fn schedule<'a>(cipher: Instance, decrypts: bool) -> Option<Schedule<'a>> {
    let keys = ROUND_KEYS.elements(cipher, Kind::Int)?.as_chunks().0;
    let (last, others) = if decrypts { keys.split_first() } else { keys.split_last() }?;
    Schedule::new(others, last)
}

fn block_in<'a>(field: &Member, mode: Instance) -> Option<&'a mut Block> {
    field.elements(mode, Kind::Byte)?.try_into().ok()
}

/// Copies the input to the output, to be transformed there. Nothing may decline after this.
fn stage<'a>(input: Bytes, from: usize, count: usize, output: Output<u8>, to: usize) -> Option<&'a mut [u8]> {
    // The library passes most modes a piece at a time. Otherwise its bytecode polls between blocks.
    if count > BRIEF_BYTES {
        return None;
    }
    if input.object() != output.object() {
        let target = output.part(to, count)?;
        target.copy_from_slice(input.part(from, count)?);
        return Some(target);
    }
    // The bytecode would read what it has written.
    let overtakes = from < to && to < from + count;
    input.part(from.max(to), count).filter(|_| !overtakes)?;
    output.view::<u8>().copy_within(from..from + count, to);
    output.part(to, count)
}

pub fn block<const DECRYPTS: bool>(this: Instance, input: Bytes, from: usize, to: Output<u8>, at: usize) -> Option<()> {
    let mut blocks = [input.part(from, BLOCK)?.try_into().ok()?];
    schedule(this, DECRYPTS)?.apply(if DECRYPTS { Mode::DecryptEach } else { Mode::EncryptEach }, &mut blocks);
    to.part(at, BLOCK).map(|target| target.copy_from_slice(&blocks[0]))
}

/// Transforms whole blocks, each by itself or each chained to the one before.
pub fn blocks<const DECRYPTS: bool, const IS_CHAINED: bool>(
    this: Instance,
    input: Bytes,
    from: usize,
    count: usize,
    output: Output<u8>,
    to: usize,
) -> Option<usize> {
    let schedule = schedule(CIPHER.instance(this)?, DECRYPTS).filter(|_| count.is_multiple_of(BLOCK))?;
    let mode = match (DECRYPTS, IS_CHAINED) {
        (false, false) => Mode::EncryptEach,
        (true, false) => Mode::DecryptEach,
        (false, true) => Mode::EncryptChained(block_in(&CHAIN, this)?),
        (true, true) => Mode::DecryptChained(block_in(&CHAIN, this)?),
    };
    schedule.apply(mode, stage(input, from, count, output, to)?.as_chunks_mut().0);
    Some(count)
}

pub fn counter(
    this: Instance,
    input: Bytes,
    from: usize,
    count: usize,
    output: Output<u8>,
    to: usize,
) -> Option<usize> {
    let (schedule, used_field) = (schedule(CIPHER.instance(this)?, false)?, USED.of(this, Kind::Int)?);
    let (counter, key_stream) = (block_in(&COUNTER, this)?, block_in(&KEY_STREAM, this)?);
    let mut used = this.0.get::<u32>(used_field) as usize;
    let left_over = key_stream.get(used..)?;
    let (head, rest) = stage(input, from, count, output, to)?.split_at_mut(left_over.len().min(count));
    let mix = |bytes: &mut [u8], stream: &[u8]| bytes.iter_mut().zip(stream).map(|(byte, key)| *byte ^= key).count();
    used += mix(head, left_over);
    let (blocks, tail) = rest.as_chunks_mut();
    schedule.apply(Mode::Counter(counter), blocks);
    if !tail.is_empty() {
        *key_stream = [0; BLOCK];
        schedule.apply(Mode::Counter(counter), std::slice::from_mut(key_stream));
        used = mix(tail, key_stream);
    }
    this.0.set(used_field, used as u32);
    Some(count)
}

/// Returns how many bytes it made. The bytecode makes one block, and leaves room for more.
pub fn chacha20(state: Array<u32>, stream: Output<u8>) -> Option<usize> {
    chacha::key_stream(state.get(4..)?.try_into().ok()?, stream.view().first_chunk_mut()?);
    Some(64 * chacha::BLOCKS)
}

pub fn encode_base64(
    _this: Object,
    input: Bytes,
    from: usize,
    end: usize,
    output: Output<u8>,
    to: usize,
    is_for_urls: bool,
) -> Option<()> {
    let (groups, []) = input.get(from..end)?.as_chunks() else { return None };
    let target = output.apart_from(input)?.part(to, 4 * groups.len())?.as_chunks_mut().0;
    lengthy::run(4 * groups.len(), [input.pinned(), output.pinned()], || base64::encode(groups, target, is_for_urls))
}

#[allow(clippy::too_many_arguments, reason = "as many as the method has")]
pub fn decode_base64(
    _this: Object,
    input: Bytes,
    from: usize,
    end: usize,
    output: Output<u8>,
    to: usize,
    is_for_urls: bool,
    _is_mime: bool,
) -> Option<usize> {
    let (groups, target) = (input.get(from..end)?.as_chunks().0, output.apart_from(input)?.view().get_mut(to..)?);
    // Padding and line breaks take no room. Whatever is not decoded here, the caller goes on with.
    let brief = &groups[..groups.len().min(BRIEF_BYTES / 4)];
    Some(3 * base64::decode(brief, target.as_chunks_mut().0, is_for_urls))
}
