//! AES with its modes, ChaCha20 and Base64.

use brolga_algorithms::aes::{Block, Mode, Schedule};
use brolga_algorithms::{base64, chacha, elements};
use brolga_classfile::Kind;

use super::lengthy;
use super::operands::Object;
use super::operands::{Array, Instance, Member, Output};
use crate::Reference;
use crate::heap::array_copy::BRIEF_BYTES;

type Bytes = Array<u8>;

const BLOCK: usize = size_of::<Block>();

static ROUND_KEYS: Member = Member::new("com/sun/crypto/provider/AESCrypt", "K");
static CIPHER: Member = Member::new("com/sun/crypto/provider/FeedbackCipher", "embeddedCipher");
static CHAIN: Member = Member::new("com/sun/crypto/provider/CipherBlockChaining", "r");
static COUNTER: Member = Member::new("com/sun/crypto/provider/CounterMode", "counter");
static KEY_STREAM: Member = Member::new("com/sun/crypto/provider/CounterMode", "encryptedCounter");
static USED: Member = Member::new("com/sun/crypto/provider/CounterMode", "used");

/// The round keys and their array, or `None` unless the cipher is AES. The library keeps the last key for decryption first.
#[inline(always)]
fn schedule<'a>(cipher: Instance, decrypts: bool) -> Option<(Schedule<'a>, Object)> {
    let array = ROUND_KEYS.array::<u32>(cipher, Kind::Int)?;
    let keys = array.view().as_chunks().0;
    let (last, others) = if decrypts { keys.split_first() } else { keys.split_last() }?;
    Some((Schedule::new(others, last)?, array.object()))
}

/// The block in a field, and its array.
fn block_in<'a>(field: &Member, mode: Instance) -> Option<(&'a mut Block, Object)> {
    let array = field.array::<u8>(mode, Kind::Byte)?;
    Some((array.view().try_into().ok()?, array.object()))
}

/// The bytes that a cipher reads and those that it writes, which may be in one array.
struct Ranges<'a> {
    /// `None` if they are in `written`, at its end.
    read: Option<&'a [u8]>,
    /// Starts with the target.
    written: &'a mut [u8],
    count: usize,
}

impl<'a> Ranges<'a> {
    #[inline(always)]
    fn new(input: &'a Bytes, from: usize, count: usize, output: Output<u8>, to: usize) -> Option<Self> {
        let source = input.part(from, count)?;
        if input.object() != output.object() || from.abs_diff(to) >= count {
            return Some(Ranges { read: Some(source), written: output.part(to, count)?, count });
        }
        // If the output started within the input, the bytecode would read what it has written.
        Some(Ranges { read: None, written: output.part(to, from.checked_sub(to)? + count)?, count })
    }

    /// The source and the target. An input that overlaps the target is moved there, so nothing may decline after this.
    #[inline(always)]
    fn stage(self) -> (Option<&'a [u8]>, &'a mut [u8]) {
        let gap = self.written.len() - self.count;
        if gap > 0 {
            self.written.copy_within(gap.., 0);
        }
        (self.read, &mut self.written[..self.count])
    }
}

fn apply(schedule: Schedule, mode: Mode, source: Option<&[u8]>, target: &mut [u8]) {
    schedule.apply(mode, source.map(|bytes| bytes.as_chunks().0), target.as_chunks_mut().0);
}

pub fn block<const DECRYPTS: bool>(this: Instance, input: Bytes, from: usize, to: Output<u8>, at: usize) -> Option<()> {
    let block = schedule(this, DECRYPTS)?.0.apply_once::<DECRYPTS>(input.part(from, BLOCK)?.try_into().ok()?);
    to.part(at, BLOCK)?.copy_from_slice(&block);
    Some(())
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
    let (schedule, keys) = schedule(CIPHER.instance(this)?, DECRYPTS).filter(|_| count.is_multiple_of(BLOCK))?;
    let (chain, chain_array) = if IS_CHAINED { Some(block_in(&CHAIN, this)?) } else { None }.unzip();
    let mode = match (DECRYPTS, chain) {
        (false, None) => Mode::EncryptEach,
        (true, None) => Mode::DecryptEach,
        (false, Some(chain)) => Mode::EncryptChained(chain),
        (true, Some(chain)) => Mode::DecryptChained(chain),
    };
    let text = Ranges::new(&input, from, count, output, to)?;
    lengthy::run(count, [input.pinned(), output.pinned(), Some(keys), chain_array], || {
        let (source, target) = text.stage();
        apply(schedule, mode, source, target);
        count
    })
}

/// The mode keeps one block of key stream, and a count of the bytes of it that have been used.
pub fn counter(
    this: Instance,
    input: Bytes,
    from: usize,
    count: usize,
    output: Output<u8>,
    to: usize,
) -> Option<usize> {
    let (schedule, keys) = schedule(CIPHER.instance(this)?, false)?;
    let used_field = USED.of(this, Kind::Int)?;
    let (counter, counter_array) = block_in(&COUNTER, this)?;
    let (key_stream, stream_array) = block_in(&KEY_STREAM, this)?;
    let text = Ranges::new(&input, from, count, output, to)?;
    let used = this.0.get::<u32>(used_field) as usize;
    let head = BLOCK.checked_sub(used)?.min(count);
    let tail = count - (count - head) % BLOCK;
    let arrays = [input.pinned(), output.pinned(), Some(keys), Some(counter_array), Some(stream_array)];

    // `this` may move during lengthy work, so its field is written first, and restored if the work is declined.
    this.0.set(used_field, if tail < count { count - tail } else { used + head } as u32);
    let outcome = lengthy::run(count, arrays, || {
        let (source, target) = text.stage();
        if head > 0 {
            elements::mix(&key_stream[used..], source, &mut target[..head]);
        }
        apply(schedule, Mode::Counter(counter), source.map(|bytes| &bytes[head..tail]), &mut target[head..tail]);
        if tail < count {
            *key_stream = [0; BLOCK];
            apply(schedule, Mode::Counter(counter), None, key_stream);
            elements::mix(key_stream, source.map(|bytes| &bytes[tail..]), &mut target[tail..]);
        }
        count
    });
    if outcome.is_none() {
        this.0.set(used_field, used as u32);
    }
    outcome
}

/// Adds ChaCha20's key stream to the input.
pub fn mix(
    stream: Bytes,
    at: usize,
    input: Bytes,
    from: usize,
    output: Output<u8>,
    to: usize,
    count: usize,
) -> Option<()> {
    let (keys, text) = (stream.part(at, count)?, Ranges::new(&input, from, count, output.apart_from(stream)?, to)?);
    lengthy::run(count, [stream.pinned(), input.pinned(), output.pinned()], || {
        let (source, target) = text.stage();
        elements::mix(keys, source, target);
    })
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
