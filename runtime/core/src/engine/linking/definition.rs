//! Derives a class from a class file (JVMS §5.3.5).

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use brolga_cache::Key;
use brolga_classfile::{Access, ClassFile, ConstantPool, Utf8};
use hashbrown::HashSet;
use parking_lot::Mutex;

use super::supertypes::{Candidate, Supertypes};
use super::{constraints, derived, layout, parsing};
use crate::engine::errors;
use crate::engine::execution::installed_code;
use crate::engine::vm::vm;
use crate::layout::known::is_bootstrapped;
use crate::layout::method_area::{self, Entry, Lane, RuntimeConstantPool};
use crate::platform::saved::is_building;
use crate::{Class, Handle, Loader, Thread, Throws, heap, inform};

pub struct Definition<'a> {
    pub loader: &'static Loader,
    pub bytes: &'a [u8],
    /// The internal name that the class must have. For a hidden class, the name that it is given.
    pub name: Option<Utf8<'a>>,
    /// Where the bytes are from, if that is known.
    pub source: &'a str,
    pub hidden: Option<Hidden>,
    /// Whether the JDK's internal annotations count, as they always do in the boot and platform loaders' classes.
    pub is_privileged: bool,
    /// Completes the mirror before any other thread can see it.
    pub prepare_mirror: &'a dyn Fn(Handle),
}

#[derive(Clone, Copy)]
pub struct Hidden {
    pub nest_host: Option<&'static Class>,
    /// Whether it lives as long as its loader.
    pub is_strong: bool,
}

impl<'a> Definition<'a> {
    pub fn new(loader: &'static Loader, bytes: &'a [u8]) -> Self {
        Definition {
            loader,
            bytes,
            name: None,
            source: "",
            hidden: None,
            is_privileged: false,
            prepare_mirror: &|_| (),
        }
    }

    pub(super) fn is_trusted(&self) -> bool {
        self.is_jdk_class() && !vm().options.verifies_jdk
    }

    /// The source of a class from a file is a URL, or a path on the boot class path.
    fn is_generated(&self) -> bool {
        self.hidden.is_some() || !self.source.contains([':', '/'])
    }

    /// Whether the class is the boot loader's, or one of the JDK's loaders has read it from the JDK's image.
    fn is_jdk_class(&self) -> bool {
        self.loader.is_boot() || (self.source.starts_with("jrt:") && self.loader.is_built_in())
    }
}

/// Leaves a handle on the mirror in the caller's scope, which is all that keeps a hidden class alive.
pub fn define_class(thread: &mut Thread, definition: &Definition) -> Throws<&'static Class> {
    let (loader, is_hidden) = (definition.loader, definition.hidden.is_some());
    thread.check_native_stack()?;
    make_room(thread, definition.bytes.len())?;

    // An arena gives nothing back, so every check comes before anything is stored.
    let is_from_image = definition.source.starts_with("jrt:") && definition.is_jdk_class();
    let digest = (!is_hidden && !is_from_image).then(|| Key::of(definition.bytes));
    let file = parsing::parse(definition, digest.filter(|_| !definition.is_generated()))
        .map_err(|failure| thread.throw_failure(failure))?;
    let own_name = file.pool().class_name(file.this_class);
    let name = definition.name.unwrap_or(own_name);
    if !is_hidden && name != own_name {
        return Err(thread.throw(errors::NO_CLASS_DEF_FOUND, format_args!("{name} (wrong name: {own_name})")));
    }
    let candidate = Candidate { loader, name, file: &file, is_hidden };
    let supertypes = candidate.load_supertypes(thread)?;
    candidate.check_supertypes(thread, &supertypes)?;
    // The library checks this too, but only if it is told the name.
    if name.starts_with(b"java/") && !loader.is_privileged() {
        let package = name.package().dotted();
        let message =
            format_args!("Class loader (instance of): {loader} tried to load prohibited package name: {package}");
        return Err(thread.throw(errors::SECURITY, message));
    }
    if !is_hidden
        && let Some(earlier) =
            constraints::admit(loader, name, file.access).map_err(|failure| thread.throw_failure(failure))?
    {
        return duplicate(thread, definition, file.access, earlier);
    }

    let digest = if is_hidden { nameless_digest(file.bytes, own_name) } else { digest.unwrap_or_default() };
    let is_unloaded_alone = definition.hidden.is_some_and(|hidden| !hidden.is_strong);
    let owner = if is_unloaded_alone { definition.loader.for_hidden_class() } else { definition.loader };
    let result = derive(thread, definition, owner, file, digest, supertypes);
    owner.is_pinned.store(false, Ordering::Relaxed);
    result
}

/// Collects, and unloads classes, unless the method area can take that many more bytes.
fn make_room(thread: &mut Thread, bytes: usize) -> Throws<()> {
    let limit = vm().options.max_metaspace_size.min(method_area::CAPACITY);
    let has_room = || method_area::used_bytes() + bytes <= limit && method_area::can_grow_by(bytes);
    if has_room() || thread.uses_reserves() || !is_bootstrapped() {
        return Ok(());
    }
    for collect in [heap::collect, heap::collect_exhaustively] {
        collect(thread);
        if has_room() {
            return Ok(());
        }
    }
    Err(errors::out_of_memory(thread, "Metaspace"))
}

/// Stores the class. It fails only if the heap is full, or if another thread has defined its name meanwhile.
fn derive(
    thread: &mut Thread,
    definition: &Definition,
    owner: &'static Loader,
    file: ClassFile,
    digest: Key,
    supertypes: Supertypes,
) -> Throws<&'static Class> {
    let (loader, arena) = (definition.loader, &owner.arena);
    let files = owner.arena_for(Lane::Cold);
    let mut file = file.moved_to(files.store_bytes(definition.bytes));
    if is_building() {
        gather_names(&mut file);
    }
    let pool = ConstantPool { bytes: file.bytes, offsets: files.store_all(file.offsets.iter().copied()) };
    let mut name = pool.class_name(file.this_class);
    if definition.hidden.is_some() {
        let stem = definition.name.unwrap_or(name);
        let suffix = format!("+0x{:016x}", hidden_number(loader, stem, digest));
        name = arena.store_text(Utf8(&[stem.0, suffix.as_bytes()].concat()));
    } else if owner.is_boot() {
        // Finding a class of a snapshot then leaves its file's pages alone.
        name = arena.store_text(name);
    }

    let mut class = Class::blank(name, file.access, loader, owner);
    class.is_hidden = definition.hidden.is_some();
    class.is_generated = definition.is_generated();
    class.needs_verification = !definition.is_trusted();
    class.digest = digest;
    class.version = (file.major, file.minor);
    class.pool = RuntimeConstantPool::new(files, pool, file.attributes, file.this_class);
    class.superclass = supertypes.superclass;
    class.interfaces = arena.store_all(supertypes.interfaces);
    class.all_interfaces = all_interfaces(&class);
    let is_privileged = definition.is_privileged || loader.is_privileged();
    layout::lay_out_fields(&mut class, &file, is_privileged);
    let vtable = layout::lay_out_methods(&mut class, &file, is_privileged);
    let class = class.store(&vtable.entries);
    class.pool.cell(file.this_class).set(Entry::Class(class));
    if let Some(hidden) = definition.hidden {
        class.nest_host.set(Some(hidden.nest_host.unwrap_or(class)));
        if let Some(host) = hidden.nest_host {
            owner.depend_on(host);
        }
    }
    if is_bootstrapped() {
        (definition.prepare_mirror)(derived::create_mirror(thread, class)?);
    }
    installed_code::note_overriding(thread, &vtable.overridden);

    if !class.is_hidden
        && let Some(earlier) = constraints::record(loader, class).map_err(|failure| thread.throw_failure(failure))?
    {
        return duplicate(thread, definition, class.access, earlier);
    }
    owner.add_class(class);
    log_loading(class, definition.source);
    Ok(class)
}

/// What sets a hidden class's name apart. A program that prints it sees the same in a cold run as in a warm one.
///
/// A warm run defines fewer of the boot loader's hidden classes, so those are counted separately. The JDK's own lambdas
/// are not counted at all, since a program can reach their classes.
fn hidden_number(loader: &Loader, name: Utf8, digest: Key) -> u64 {
    crate::saved! { static BOOT_HIDDEN: AtomicUsize = AtomicUsize::new(1 << 40); }
    static OTHER_HIDDEN: AtomicUsize = AtomicUsize::new(1);
    if !loader.is_boot() {
        return OTHER_HIDDEN.fetch_add(1, Ordering::Relaxed) as u64;
    }
    match name.windows(8).position(|part| part == b"$$Lambda") {
        Some(end) => u128::from_le_bytes(digest.with(&name[..end]).0) as u64,
        None => BOOT_HIDDEN.fetch_add(1, Ordering::Relaxed) as u64,
    }
}

/// The outcome of a definition whose loader already has a class of that name.
fn duplicate(
    thread: &mut Thread,
    definition: &Definition,
    access: Access,
    earlier: &'static Class,
) -> Throws<&'static Class> {
    let loader = definition.loader;
    // The boot loader takes no lock, so two threads may load one class at once.
    if loader.is_boot() && !definition.source.is_empty() {
        return Ok(earlier);
    }
    if vm().options.variant.allows_parallel_definition && loader.is_parallel_capable() {
        return Ok(earlier);
    }
    let (sort, place) = (constraints::sort(access), constraints::lineage(earlier));
    let message =
        format_args!("loader {loader} attempted duplicate {sort} definition for {earlier}. ({earlier} is in {place})");
    Err(thread.throw(errors::LINKAGE, message))
}

/// `-verbose:class`.
pub fn log_loading(class: &Class, source: &str) {
    if vm().options.verbose_class {
        inform!("[class,load] {class} source: {source}");
    }
}

/// `own_name` lies within `bytes`, after its length.
fn nameless_digest(bytes: &[u8], own_name: Utf8) -> Key {
    let start = own_name.as_ptr() as usize - bytes.as_ptr() as usize;
    Key::of(&bytes[..start - 2]).with(Key::of(&bytes[start + own_name.len()..]))
}

fn all_interfaces(class: &Class) -> &'static [&'static Class] {
    let inherited = class.superclass.map_or(&[][..], |superclass| superclass.all_interfaces);
    if class.interfaces.is_empty() {
        return inherited;
    }
    let own = class.interfaces.iter().flat_map(|direct| std::iter::once(direct).chain(direct.all_interfaces));
    let (mut all, mut seen) = (Vec::new(), HashSet::with_capacity(inherited.len() + 2 * class.interfaces.len()));
    for &interface in inherited.iter().chain(own) {
        if seen.insert(interface) {
            all.push(interface);
        }
    }
    if all.len() == inherited.len() { inherited } else { class.owner.arena.store_all(all) }
}

/// Gives a class file of the builder's a shared copy of its members' names and descriptors. Looking for a member then
/// reads a few dense pages of the snapshot, and none of the file's.
fn gather_names(file: &mut ClassFile<'static>) {
    static NAMES: LazyLock<Mutex<HashSet<Utf8<'static>>>> = LazyLock::new(Mutex::default);
    let (mut names, arena) = (NAMES.lock(), Loader::boot().arena_for(Lane::Names));
    let members = file.fields.iter_mut().chain(&mut file.methods);
    for text in members.flat_map(|member| [&mut member.name, &mut member.descriptor]) {
        *text = *names.get_or_insert_with(text, |&text| arena.store_text(text));
    }
}
