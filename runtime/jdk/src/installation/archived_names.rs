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
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use brolga_cache::Key;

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
    let mut file = File::open(home.join(ARCHIVE))?;
    file.seek(SeekFrom::Start(start_of_names(&file)?))?;
    let mut file = BufReader::with_capacity(64 << 10, file);
    let (mut names, mut text) = (Vec::new(), Vec::new());
    while let Ok(position) = u16::try_from(names.len()) {
        let mut header = [0; NAME_HEADER_BYTES];
        file.read_exact(&mut header)?;
        if header[..2] != MARK {
            break;
        }
        let length = usize::from(u16::from_ne_bytes([header[4], header[5]]));
        text.resize((NAME_HEADER_BYTES + length).next_multiple_of(8) - NAME_HEADER_BYTES, 0);
        file.read_exact(&mut text)?;
        let name = &text[..length];
        if !name.iter().any(|byte| matches!(byte, b'(' | b'/' | b'.' | b';' | b'[' | b' ')) {
            names.push(ArchivedName(hash(name) << 16 | u64::from(position)));
        }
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
