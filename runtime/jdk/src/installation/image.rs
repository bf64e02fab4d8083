//! Reads class files from `lib/modules`, the JDK's run-time image.
//!
//! The file is a header, an index and the resources. The index is a perfect hash table from names such as
//! `/java.base/java/lang/Object.class` to locations. It is mapped; resources are read with `pread`, so that the pages
//! around a class never count towards the resident size.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::OnceLock;

use brolga_runtime::memory;
use memmap2::{Mmap, MmapOptions};

const MAGIC: u32 = 0xCAFE_DADA;
const MAJOR_VERSION: u32 = 1;
const HEADER_BYTES: usize = 28;
const HASH_MULTIPLIER: u32 = 0x0100_0193;

/// A compressed resource starts with a magic number, two sizes, the decompressor's name and options, and a flag.
const COMPRESSED_HEADER_BYTES: usize = 29;
const DECOMPRESSOR_NAME_OFFSET: usize = 20;

pub struct Image {
    file: File,
    index: Mmap,
    whole: OnceLock<Option<Mmap>>,
    index_size: usize,
    table_length: usize,
    locations_start: usize,
    strings_start: usize,
}

/// Where a resource is. The names are offsets into the index's strings.
#[derive(Default)]
struct Location {
    module: usize,
    parent: usize,
    base: usize,
    extension: usize,
    offset: usize,
    compressed_size: usize,
    size: usize,
}

impl Image {
    pub fn open(path: &Path) -> io::Result<Image> {
        let file = File::open(path)?;
        let mut header = [0; HEADER_BYTES];
        file.read_exact_at(&mut header, 0)?;
        let [magic, version, _flags, _resources, table_length, locations_size, strings_size] =
            std::array::from_fn(|field| word(&header, field * 4).unwrap_or(0));
        if magic != MAGIC || version >> 16 != MAJOR_VERSION {
            return Err(corrupt("not a run-time image of a known version"));
        }
        let table_length = table_length as usize;
        let locations_start = HEADER_BYTES + table_length * 8;
        let strings_start = locations_start + locations_size as usize;
        let index_size = strings_start + strings_size as usize;
        let file_size = file.metadata()?.len() as usize;
        if table_length == 0 || index_size > file_size {
            return Err(corrupt("the index is truncated"));
        }
        // SAFETY: the mapping lies within the file, and a JDK is not rewritten in place while it is in use.
        let index = unsafe { MmapOptions::new().len(index_size).map(&file)? };
        let image =
            Image { file, index, whole: OnceLock::new(), index_size, table_length, locations_start, strings_start };
        if memory::is_limited() {
            // By when the library first wants it there may be no room, and it would then never load another class.
            image.whole();
        }
        Ok(image)
    }

    /// The whole file, for the library, which would otherwise map it as a program does. `None` if there is no room.
    pub fn whole(&self) -> Option<&[u8]> {
        // SAFETY: a JDK is not rewritten in place while it is in use.
        self.whole.get_or_init(|| unsafe { Mmap::map(&self.file) }.ok()).as_deref()
    }

    /// The class file of `class` (`java/lang/Object`) in `module`, if the image has one.
    pub fn class_file(&self, module: &[u8], class: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let Some(location) = self.locate(module, class) else { return Ok(None) };
        let is_compressed = location.compressed_size != 0;
        let mut bytes = vec![0; if is_compressed { location.compressed_size } else { location.size }];
        self.file.read_exact_at(&mut bytes, (self.index_size + location.offset) as u64)?;
        if is_compressed { self.decompress(&bytes).map(Some) } else { Ok(Some(bytes)) }
    }

    fn locate(&self, module: &[u8], class: &[u8]) -> Option<Location> {
        let bucket = |seed: u32| {
            let name = [b"/", module, b"/", class, b".class"].into_iter().flatten();
            let hash = name.fold(seed, |hash, &byte| hash.wrapping_mul(HASH_MULTIPLIER) ^ u32::from(byte));
            (hash & 0x7FFF_FFFF) as usize % self.table_length
        };
        // A negative redirect is the slot itself; a positive one is the seed that separates the bucket's names.
        let slot = match word(&self.index, HEADER_BYTES + bucket(HASH_MULTIPLIER) * 4)? as i32 {
            0 => return None,
            redirect @ ..0 => !redirect as usize,
            seed => bucket(seed as u32),
        };
        let location = self.location(word(&self.index, HEADER_BYTES + (self.table_length + slot) * 4)? as usize)?;
        let (parent, base) = match class.iter().rposition(|&byte| byte == b'/') {
            Some(slash) => (&class[..slash], &class[slash + 1..]),
            None => (&[][..], class),
        };
        let found = [location.module, location.parent, location.base, location.extension].map(|name| self.string(name));
        (found == [module, parent, base, b"class"]).then_some(location)
    }

    /// Decodes a run of attributes: a byte with a kind and a length, then a big-endian value.
    fn location(&self, offset: usize) -> Option<Location> {
        let mut location = Location::default();
        let mut attributes = self.index.get(self.locations_start + offset..)?;
        loop {
            let (&head, rest) = attributes.split_first()?;
            let field = match head >> 3 {
                0 => return Some(location),
                1 => &mut location.module,
                2 => &mut location.parent,
                3 => &mut location.base,
                4 => &mut location.extension,
                5 => &mut location.offset,
                6 => &mut location.compressed_size,
                7 => &mut location.size,
                _ => return None,
            };
            let (value, rest) = rest.split_at_checked(usize::from(head & 7) + 1)?;
            *field = value.iter().fold(0, |value, &byte| value << 8 | usize::from(byte));
            attributes = rest;
        }
    }

    fn string(&self, offset: usize) -> &[u8] {
        let tail = self.index.get(self.strings_start + offset..).unwrap_or_default();
        tail.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    fn decompress(&self, resource: &[u8]) -> io::Result<Vec<u8>> {
        let decompressor = word(resource, DECOMPRESSOR_NAME_OFFSET).map(|name| self.string(name as usize));
        match (decompressor, resource.get(COMPRESSED_HEADER_BYTES..)) {
            (Some(b"zip"), Some(data)) => miniz_oxide::inflate::decompress_to_vec_zlib(data)
                .map_err(|_| corrupt("a compressed resource is damaged")),
            _ => Err(corrupt("only zip compression is supported; link the image without --compress=1")),
        }
    }
}

fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn corrupt(problem: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, problem)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Jdk;

    #[test]
    fn finds_only_the_classes_that_a_module_has() {
        let image = Image::open(&Jdk::find().unwrap().home.join("lib/modules")).unwrap();
        let object = image.class_file(b"java.base", b"java/lang/Object").unwrap().unwrap();
        assert_eq!(object[..4], [0xCA, 0xFE, 0xBA, 0xBE]);
        assert!(image.class_file(b"java.base", b"module-info").unwrap().is_some());
        assert!(image.class_file(b"java.base", b"java/lang/Absent").unwrap().is_none());
        assert!(image.class_file(b"java.sql", b"java/lang/Object").unwrap().is_none());
    }

    #[test]
    fn refuses_another_kind_of_file() {
        let error = Image::open(&Jdk::find().unwrap().home.join("release")).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::InvalidData);
    }
}
