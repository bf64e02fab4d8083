//! What a booted class library has taken from its process. Each such thing is either part of the snapshot's key, or is
//! renewed in every run.
//!
//! Renewing runs the library's own first phase of booting again, which reads the properties, opens the standard streams
//! and installs the signal handlers. The third phase is not in a snapshot at all.
//!
//! A system property falls into one of three classes:
//!
//! | Class | The builder sees | A run with another value |
//! |---|---|---|
//! | `KEYED` | The run's own value | Has another snapshot |
//! | `RENEWED` | A [`Placeholder`] | Sets it again |
//! | Any other that the command line defines | No definition | Boots cold, if the builder has read it ([`conflict`]) |

use std::ffi::CStr;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use brolga_cache::Key;
use brolga_runtime::heap::string;
use brolga_runtime::memory::page_size;
use brolga_runtime::vm::vm;
use brolga_runtime::{Handle, Object, Options, Reference, Thread, Throws, Value, execution, linking};

use crate::fields::{field, required};
use crate::library::library;
use crate::{Settings, release, threads};
use brolga_runtime::clock::nano_time;

/// The properties that the builder is given, so that they are in the key. A name that ends in a dot is a prefix.
const KEYED: &[&str] = &[
    "file.encoding",
    "line.separator",
    "stderr.encoding",
    "stdin.encoding",
    "stdout.encoding",
    "sun.java.launcher.mode",
    "sun.jnu.encoding",
    "sun.stderr.encoding",
    "sun.stdout.encoding",
    "user.country",
    "user.language",
    "user.region",
    "user.script",
    "user.variant",
    "jdk.module.addexports.",
    "jdk.module.addmods.",
    "jdk.module.addopens.",
    "jdk.module.addreads.",
    "jdk.module.enable.native.access.",
    "jdk.module.illegal.native.access",
    "jdk.module.limitmods",
    "java.lang.Integer.IntegerCache.high",
];

/// The properties that vary with the run even if no option defines them. The builder is given placeholders.
const RENEWED: [&str; 10] = [
    "java.class.path",
    "java.io.tmpdir",
    "java.library.path",
    "java.vm.info",
    "os.version",
    "sun.java.command",
    "sun.management.compiler",
    "user.dir",
    "user.home",
    "user.name",
];

/// Below these limits, what a snapshot holds beyond a plain boot could decide whether a program fits.
const LEAST_HEAP: usize = 32 << 20;
const LEAST_METHOD_AREA: usize = 256 << 20;

const SYSTEM: &str = "java/lang/System";
const VM: &str = "jdk/internal/misc/VM";

fn is_keyed(property: &str) -> bool {
    KEYED.iter().any(|&name| property == name || (name.ends_with('.') && property.starts_with(name)))
}

/// All that may differ between snapshots for one JDK, or why this run can use none.
///
/// An option or a setting is part of the key unless it is named here, as one that leaves no trace in a snapshot.
pub fn key() -> Result<Key, &'static str> {
    let (options, settings) = (&vm().options, &library().settings);
    if !settings.patches.is_empty() || !settings.boot_class_path.is_empty() {
        return Err("the boot loader has classes from outside the JDK");
    }
    if options.max_heap_size < LEAST_HEAP || options.max_metaspace_size < LEAST_METHOD_AREA {
        return Err("memory is tightly limited");
    }
    let mut options = options.clone();
    macro_rules! leave_out {
        ($($field:ident)*) => { $(options.$field = Options::default().$field;)* };
    }
    leave_out!(fail_compilation shown_passes avx_level shares_eagerly);
    leave_out!(mode batch compile_threshold print_compilation print_graph disabled_passes perf_map code_cache_size);
    leave_out!(stack_size initial_heap_size max_heap_size max_metaspace_size on_out_of_memory);
    leave_out!(compile_only reuses_code verify_heap collect_every verbose_class verbose_gc output);
    let mut settings = Settings { vm_arguments: Vec::new(), ignores_explicit_collections: false, ..settings.clone() };
    settings.properties.retain(|property| is_keyed(&property.0));
    settings.assertions.user = false;
    settings.flags.clear();
    settings.keeps_open_file_limit = false;
    Ok(Key::default().with((format!("{options:?} {settings:?}"), locale(), page_size())))
}

/// The locale and its encoding, from which `libjava` derives its properties.
fn locale() -> [Vec<u8>; 2] {
    // SAFETY: `libjava` is about to choose the same locale, so no thread may be using it. Both queries return text.
    unsafe {
        libc::setlocale(libc::LC_ALL, c"".as_ptr());
        [libc::setlocale(libc::LC_ALL, std::ptr::null()), libc::nl_langinfo(libc::CODESET)]
            .map(|text| CStr::from_ptr(text).to_bytes().to_vec())
    }
}

/// One of the properties that the builder read, if this run defines it and the builder did not.
pub fn conflict(read: &[&str]) -> Option<&'static str> {
    let defined = library().settings.properties.iter().map(|property| property.0.as_str());
    defined.filter(|name| !is_keyed(name) && !RENEWED.contains(name)).find(|name| read.contains(name))
}

/// What the builder has for the value of each renewed property.
#[derive(Clone, Copy)]
pub enum Placeholder {
    First = 1,
    Second,
}

static PLACEHOLDER: AtomicU8 = AtomicU8::new(0);

impl Placeholder {
    pub fn choose(self) {
        PLACEHOLDER.store(self as u8, Relaxed);
    }

    fn text(number: u8) -> String {
        format!("/brolga-placeholder-{number}")
    }

    pub fn is_in(self, objects: &[u8]) -> bool {
        memchr::memmem::find(objects, Self::text(self as u8).as_bytes()).is_some()
    }
}

/// The properties that the command line defines, as this process is to see them.
pub fn defined_properties() -> Vec<(String, String)> {
    let mut properties = library().settings.properties.clone();
    if let number @ 1.. = PLACEHOLDER.load(Relaxed) {
        properties.retain(|property| is_keyed(&property.0));
        properties.extend(RENEWED.map(|name| (name.to_owned(), Placeholder::text(number))));
    }
    properties
}

/// Makes the calling thread the snapshot's main thread, and tells `libjava` again where the fields are.
pub fn reattach(thread: &mut Thread) -> Throws<()> {
    threads::resume_main(thread);
    let classes =
        ["java/io/FileDescriptor", "java/io/FileInputStream", "java/io/FileOutputStream", "java/io/UnixFileSystem"];
    for class in classes {
        execution::call_static(thread, class, "initIDs", "()V", &[])?;
    }
    Ok(())
}

/// Replaces all that the library has taken from the builder's process.
pub fn renew(thread: &mut Thread) -> Throws<()> {
    repeat_first_phase(thread)?;
    execution::call_static(thread, "jdk/internal/util/StaticProperty", "<clinit>", "()V", &[])?;
    renew_files(thread)?;
    renew_class_path(thread)?;
    // The order in which `Set.of` and `Map.of` iterate.
    let salt = (nano_time().wrapping_mul(0x2545_f491_4f6c_dd1d) as u64) >> 32;
    const COLLECTIONS: &str = "java/util/ImmutableCollections";
    let mirror = linking::boot_class(thread, COLLECTIONS)?.mirror(thread);
    mirror.set(field!(COLLECTIONS, "SALT32L"), salt);
    mirror.set(field!(COLLECTIONS, "REVERSE"), u8::from(salt.is_multiple_of(2)));
    Ok(())
}

fn static_object(thread: &Thread, class: &str, name: &str) -> Handle {
    let field = required(class, name);
    thread.handle(field.class().mirror(thread).get_reference(field).expect("booting has set the field"))
}

fn repeat_first_phase(thread: &mut Thread) -> Throws<()> {
    let (earlier, level) = (static_object(thread, SYSTEM, "props"), field!(VM, "initLevel"));
    let reached: i32 = level.class().mirror(thread).get(level);
    // The library refuses or skips what it has already done, so it is first made to look as if it had not booted.
    level.class().mirror(thread).set(level, 0i32);
    for field in [field!(VM, "savedProps"), field!("java/lang/Terminator", "handler")] {
        field.class().mirror(thread).set_reference(field, None::<Object>);
    }
    release::leave_group_before_first_phase(thread)?;
    threads::without_new_threads(|| execution::call_static(thread, SYSTEM, "initPhase1", "()V", &[]))?;
    level.class().mirror(thread).set(level, reached);

    // The second phase has removed those that it acted on.
    let current = static_object(thread, SYSTEM, "props");
    for (name, _) in library().settings.properties.iter().filter(|property| is_keyed(&property.0)) {
        let name = [string::new(thread, name)?.into()];
        let mut call = |properties, method| {
            execution::call_virtual(thread, properties, method, "(Ljava/lang/Object;)Ljava/lang/Object;", &name)
        };
        if call(earlier, "get")?.reference().is_none() {
            call(current, "remove")?;
        }
    }
    Ok(())
}

fn renew_files(thread: &mut Thread) -> Throws<()> {
    const DESCRIPTOR: &str = "java/io/FileDescriptor";
    for (number, name) in (0..).zip(["in", "out", "err"]) {
        let appends = execution::call_static(thread, DESCRIPTOR, "getAppend", "(I)Z", &[Value::Int(number)])?;
        let descriptor = static_object(thread, DESCRIPTOR, name);
        descriptor.set(field!(DESCRIPTOR, "append"), u8::from(!matches!(appends, Value::Int(0))));
    }
    // Its constructor takes the working directory.
    let file_system = static_object(thread, "java/io/File", release::file_system_field());
    execution::call_virtual(thread, file_system, "<init>", "()V", &[]).map(drop)
}

fn renew_class_path(thread: &mut Thread) -> Throws<()> {
    let name = [string::new(thread, "java.class.path")?.into()];
    let path = execution::call_static(thread, SYSTEM, "getProperty", "(Ljava/lang/String;)Ljava/lang/String;", &name)?;
    let class = linking::boot_class(thread, "jdk/internal/loader/URLClassPath")?;
    let path = execution::construct(thread, class, "(Ljava/lang/String;Z)V", &[path, false.into()])?;
    let loader = static_object(thread, "jdk/internal/loader/ClassLoaders", "APP_LOADER");
    execution::call_virtual(thread, loader, "setClassPath", "(Ljdk/internal/loader/URLClassPath;)V", &[path.into()])
        .map(drop)
}
