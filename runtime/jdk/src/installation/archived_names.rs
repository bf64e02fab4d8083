//! The order of the names in the JDK's class-data archive, which decides the order of reflected methods.
//!
//! Nothing else of the archive is used, and it need not exist. The names lie end to end at the start of one of its
//! regions, each aligned to 8 bytes:
//!
//! | Bytes | Contents |
//! |---|---|
//! | 2 | `0xffff` |
//! | 2 | A hash |
//! | 2 | The length |
//! | That many | The text |
//!
//! The layout of the archive's header changes with each release. So every word near its start is tried as the offset
//! of that region.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use brolga_cache::Key;
use memmap2::Mmap;

/// Within a JDK's home.
pub const ARCHIVE: &str = "lib/server/classes.jsa";

const MARK: [u8; 2] = [0xff; 2];
const NAME_HEADER_BYTES: usize = 6;
const REGION_ALIGNMENT: u64 = 4096;

/// 48 bits of a name's hash, then 16 for its position. That takes a tenth of the space of the names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ArchivedName(u64);

fn hash(name: &[u8]) -> u64 {
    u128::from_le_bytes(Key::of(name).0) as u64 >> 16
}

/// Where a name comes among those that [`read`] has returned.
pub fn position(names: &[ArchivedName], name: &[u8]) -> Option<u16> {
    let index = names.binary_search_by_key(&hash(name), |entry| entry.0 >> 16).ok()?;
    Some(names[index].0 as u16)
}

/// The names that a method could have, sorted for [`position`].
pub fn read(home: &Path) -> io::Result<Vec<ArchivedName>> {
    let file = File::open(home.join(ARCHIVE))?;
    // SAFETY: a JDK is not rewritten in place while it is in use.
    let archive = unsafe { Mmap::map(&file)? };
    let mut rest = archive.get(start_of_names(&file)? as usize..).unwrap_or_default();
    let mut names = Vec::new();
    while let Some((header, after)) = rest.split_first_chunk::<NAME_HEADER_BYTES>()
        && header[..2] == MARK
        && let Some(name) = after.get(..usize::from(u16::from_ne_bytes([header[4], header[5]])))
        && let Ok(position) = u16::try_from(names.len())
    {
        // Nearly every first run comes here, and most of the texts are descriptors or the names of classes.
        if !name.starts_with(b"(") && memchr::memchr3(b'/', b'.', b' ', name).is_none() {
            names.push(ArchivedName(hash(name) << 16 | u64::from(position)));
        }
        rest = rest.get((NAME_HEADER_BYTES + name.len()).next_multiple_of(8)..).unwrap_or_default();
    }
    names.sort_unstable();
    Ok(names)
}

fn start_of_names(file: &File) -> io::Result<u64> {
    let mut header = [[0; 8]; 32];
    file.read_exact_at(header.as_flattened_mut(), 0)?;
    for offset in header.map(u64::from_ne_bytes) {
        let mut start = [0; 2];
        if offset.is_multiple_of(REGION_ALIGNMENT) && file.read_exact_at(&mut start, offset).is_ok() && start == MARK {
            return Ok(offset);
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}
