//! Hashes of what an entry depends on.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use twox_hash::XxHash3_128;

/// A 128-bit hash, the same in every run of one build. It resists accidents, not forgery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(pub [u8; 16]);

impl Key {
    pub fn of(bytes: &[u8]) -> Key {
        Key(XxHash3_128::oneshot(bytes).to_le_bytes())
    }

    /// A key that also depends on `part`.
    pub fn with(self, part: impl Hash) -> Key {
        let mut input = HashInput(self.0.to_vec());
        part.hash(&mut input);
        Key::of(&input.0)
    }

    /// A key that also depends on a file, without reading it. Every write moves a file's time of status change, and
    /// no program can set that back.
    pub fn with_file(self, path: &Path) -> Key {
        path.metadata().map_or(self, |status| self.with_status(&status))
    }

    pub(crate) fn with_status(self, it: &std::fs::Metadata) -> Key {
        self.with((it.ino(), it.size(), it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()))
    }

    /// The key of the executable or library that this code is in: the build ID that the linker gave it.
    pub(crate) fn of_build() -> Option<Key> {
        unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, key: *mut libc::c_void) -> libc::c_int {
            // SAFETY: the dynamic linker describes a loaded object, whose notes are mapped. `key` is ours, below.
            unsafe {
                let headers = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
                let own_code = (visit as *const () as u64).wrapping_sub((*object).dlpi_addr);
                if !headers.iter().any(|header| (header.p_vaddr..header.p_vaddr + header.p_memsz).contains(&own_code)) {
                    return 0;
                }
                let mut notes = headers.iter().filter(|header| header.p_type == libc::PT_NOTE).map(|header| {
                    std::slice::from_raw_parts(((*object).dlpi_addr + header.p_vaddr) as _, header.p_memsz as usize)
                });
                *key.cast() = notes.find_map(build_id).map(Key::of);
            }
            1
        }
        let mut key: Option<Key> = None;
        // SAFETY: `visit` is given what it expects.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut key).cast()) };
        key
    }
}

/// Finds the build ID among ELF notes. Each is two sizes and a type, then a name and a value padded to four bytes.
fn build_id(mut notes: &[u8]) -> Option<&[u8]> {
    const BUILD_ID: usize = 3;
    loop {
        let (header, rest) = notes.split_first_chunk::<12>()?;
        let [name, value, kind] = [0, 1, 2].map(|word| u32::from_ne_bytes(header.as_chunks().0[word]) as usize);
        let (name, rest) = rest.split_at_checked(name.next_multiple_of(4))?;
        if kind == BUILD_ID && name == b"GNU\0" {
            return rest.get(..value);
        }
        notes = rest.get(value.next_multiple_of(4)..)?;
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", u128::from_le_bytes(self.0))
    }
}

/// Gathers the bytes that a value's `Hash` writes.
struct HashInput(Vec<u8>);

impl Hasher for HashInput {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        XxHash3_128::oneshot(&self.0) as u64
    }
}
