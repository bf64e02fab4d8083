//! Defines, while the VM runs, a symbol of `libjvm.so` that [`exports`](crate::exports) does not list.
//!
//! An update of the JDK may add a `JVM_` function. Its libraries bind every symbol when they load, so one that is missing
//! would keep `libjava` from loading, although it is seldom called: its native method tends to be a builtin here. The
//! dynamic linker takes definitions only from shared objects. So one is made for the symbol in a memory file, and is added
//! to the global scope. It has no code: the symbol is absolute, and is the address of a function that throws.
//!
//! ```text
//! | ELF header | 3 program headers | dynamic section | 2 symbols | hash table | names |
//! ```

use std::ffi::CString;
use std::fs::File;
use std::io::Write;
use std::os::fd::FromRawFd;

/// The `JVM_` symbol that a message of `dlerror` says is undefined.
pub fn missing_in(error: &str) -> Option<&str> {
    let symbol = error.rsplit_once("undefined symbol: ")?.1.split(',').next()?;
    symbol.starts_with("JVM_").then_some(symbol)
}

/// False if the system refuses.
pub fn define(symbol: &str) -> bool {
    extern "C" fn unknown() -> usize {
        crate::exports::refuse("a function of libjvm.so that this native method calls")
    }
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"brolga-export".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor == -1 {
        return false;
    }
    // SAFETY: the descriptor is new, and ours.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    if file.write_all(&shared_object(symbol, unknown as *const () as usize)).is_err() {
        return false;
    }
    // The linker knows an object by its path, so no later one may get this descriptor.
    std::mem::forget(file);
    let path = CString::new(format!("/proc/self/fd/{descriptor}")).unwrap_or_default();
    // SAFETY: the object has no initialisers.
    !unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) }.is_null()
}

/// A little-endian ELF64 file that defines one function, at an address that is not relative to it.
fn shared_object(symbol: &str, address: usize) -> Vec<u8> {
    const HEADER_BYTES: usize = 64;
    const SEGMENT_BYTES: usize = 56;
    const SYMBOL_BYTES: usize = 24;
    const DYNAMIC: usize = HEADER_BYTES + 3 * SEGMENT_BYTES;
    const SYMBOLS: usize = DYNAMIC + 6 * 16;
    const HASH_TABLE: usize = SYMBOLS + 2 * SYMBOL_BYTES;
    const NAMES: usize = HASH_TABLE + 5 * 4;
    const GLOBAL_FUNCTION: usize = 0x12;
    const ABSOLUTE: usize = 0xfff1;
    let machine = if cfg!(target_arch = "x86_64") { libc::EM_X86_64 } else { libc::EM_AARCH64 };
    let names = format!("\0{symbol}\0");

    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    let mut put = |bytes: usize, fields: &[usize]| {
        for field in fields {
            file.extend(&field.to_le_bytes()[..bytes]);
        }
    };
    // The type and the machine, the version, the entry point and the places of the headers, the flags, and their sizes.
    put(2, &[libc::ET_DYN.into(), machine.into()]);
    put(4, &[1]);
    put(8, &[0, HEADER_BYTES, 0]);
    put(4, &[0]);
    put(2, &[HEADER_BYTES, SEGMENT_BYTES, 3, 0, 0, 0]);
    // Without the last segment, the linker would make every stack executable.
    let segments =
        [(libc::PT_LOAD, 0..NAMES + names.len()), (libc::PT_DYNAMIC, DYNAMIC..SYMBOLS), (libc::PT_GNU_STACK, 0..0)];
    for (kind, part) in segments {
        let alignment = if kind == libc::PT_LOAD { brolga_runtime::memory::page_size() } else { 8 };
        put(4, &[kind as usize, (libc::PF_R | libc::PF_W) as usize]);
        put(8, &[part.start, part.start, part.start, part.len(), part.len(), alignment]);
    }
    // `DT_HASH`, `DT_STRTAB`, `DT_SYMTAB`, `DT_STRSZ`, `DT_SYMENT` and `DT_NULL`, each with its value.
    put(8, &[4, HASH_TABLE, 5, NAMES, 6, SYMBOLS, 10, names.len(), 11, SYMBOL_BYTES, 0, 0]);
    // The first symbol is always empty.
    put(8, &[0, 0, 0]);
    put(4, &[1]);
    put(2, &[GLOBAL_FUNCTION, ABSOLUTE]);
    put(8, &[address, 0]);
    // One bucket and two links. The bucket leads to the second symbol, where its chain ends.
    put(4, &[1, 2, 1, 0, 0]);
    file.extend(names.bytes());
    file
}
