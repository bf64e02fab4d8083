//! Derives a class from a class file (JVMS §5.3.5).

use std::io::Write;
use std::sync::atomic::Ordering;

use brolga_cache::Key;
use brolga_classfile::{Access, Checks, ClassFile, ConstantPool, Utf8};

use super::{access, constraints, derived, layout, load_class, verdicts};
use crate::errors::{self, Failure};
use crate::known::is_bootstrapped;
use crate::method_area::{self, Entry, Lane, RuntimeConstantPool, code_cache};
use crate::vm::vm;
use crate::{Class, Handle, Loader, Reference, Thread, Throws, heap, snapshot};

pub struct Definition<'a> {
    pub loader: &'static Loader,
    pub bytes: &'a [u8],
    /// The internal name that the class must have. For a hidden class, the name that it is given.
    pub name: Option<Utf8<'a>>,
    /// For `-verbose:class`.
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

    fn is_trusted(&self) -> bool {
        self.is_jdk_class() && !vm().options.verifies_jdk
    }

    /// Whether the class is the boot loader's, or one of the JDK's loaders has read it from the JDK's image.
    fn is_jdk_class(&self) -> bool {
        let is_built_in =
            |class: &Class| class.loader.is_boot() && class.name.starts_with(b"jdk/internal/loader/ClassLoaders$");
        self.loader.object().is_none_or(|loader| self.source.starts_with("jrt:") && is_built_in(loader.class()))
    }
}

/// Leaves a handle on the mirror in the caller's scope, which is all that keeps a hidden class alive.
pub fn define_class(thread: &Thread, definition: &Definition) -> Throws<&'static Class> {
    thread.check_native_stack()?;
    let limit = vm().options.max_metaspace_size.min(method_area::CAPACITY);
    let is_over_limit = || method_area::used_bytes() + definition.bytes.len() > limit;
    if is_over_limit() && !thread.uses_reserves() && is_bootstrapped() {
        heap::collect(thread);
        if is_over_limit() {
            heap::collect_exhaustively(thread);
        }
        if is_over_limit() {
            return Err(errors::out_of_memory(thread, "Metaspace"));
        }
    }
    // An arena gives nothing back, so the usual ways to fail come before anything is stored.
    let is_from_image = definition.source.starts_with("jrt:") && definition.is_jdk_class();
    let digest =
        definition.hidden.is_none().then(|| if is_from_image { Key::default() } else { Key::of(definition.bytes) });
    let file = parse(definition, digest).map_err(|failure| failure.throw(thread))?;
    let own_name = file.pool().class_name(file.this_class);
    let name = definition.name.unwrap_or(own_name);
    if definition.hidden.is_none() && name != own_name {
        return Err(thread.throw(errors::NO_CLASS_DEF_FOUND, format_args!("{name} (wrong name: {own_name})")));
    }
    let supertypes = load_supertypes(thread, definition, name, &file)?;
    if definition.hidden.is_none()
        && let Some(earlier) = definition.loader.dictionary.get(name)
    {
        return duplicate(thread, definition, file.access, earlier);
    }
    let digest = digest.unwrap_or_else(|| nameless_digest(file.bytes, own_name));

    let is_unloaded_alone = definition.hidden.is_some_and(|hidden| !hidden.is_strong);
    let owner = if is_unloaded_alone { definition.loader.for_hidden_class() } else { definition.loader };
    let result = derive(thread, definition, owner, file, digest, supertypes);
    owner.is_pinned.store(false, Ordering::Relaxed);
    result
}

fn derive(
    thread: &Thread,
    definition: &Definition,
    owner: &'static Loader,
    file: ClassFile,
    digest: Key,
    supertypes: Supertypes,
) -> Throws<&'static Class> {
    let (loader, arena) = (definition.loader, &owner.arena);
    let throw = |failure: Failure| failure.throw(thread);
    let files = owner.arena_for(Lane::Cold);
    let mut file = file.moved_to(files.store_bytes(definition.bytes));
    if snapshot::is_building() {
        snapshot::gather_names(&mut file);
    }
    let pool = ConstantPool { bytes: file.bytes, offsets: files.store_all(file.offsets.iter().copied()) };
    let mut name = pool.class_name(file.this_class);
    if definition.hidden.is_some() {
        let suffix = format!("+0x{:016x}", pool.bytes.as_ptr() as usize);
        name = arena.store_text(Utf8(&[definition.name.unwrap_or(name).0, suffix.as_bytes()].concat()));
    } else if owner.is_boot() {
        // Finding a class of a snapshot then leaves its file's pages alone.
        name = arena.store_text(name);
    }

    let mut class = Class::blank(name, file.access, loader, owner);
    class.is_hidden = definition.hidden.is_some();
    class.needs_verification = !definition.is_trusted();
    class.digest = digest;
    class.version = (file.major, file.minor);
    class.pool = RuntimeConstantPool::new(files, pool, file.this_class);
    class.attributes = file.attributes;
    class.superclass = supertypes.0;
    class.interfaces = arena.store_all(supertypes.1);
    class.all_interfaces = all_interfaces(&class);
    let is_privileged = definition.is_privileged
        || loader.object().is_none_or(|object| {
            object.class().name == "jdk/internal/loader/ClassLoaders$PlatformClassLoader"
                && object.class().loader.is_boot()
        });
    layout::lay_out_fields(&mut class, &file, is_privileged);
    let methods = layout::lay_out_methods(&mut class, &file, is_privileged).map_err(throw)?;
    let class = class.store(&methods.vtable);
    class.pool.cell(file.this_class).set(Entry::Class(class));
    if let Some(hidden) = definition.hidden {
        class.nest_host.set(Some(hidden.nest_host.unwrap_or(class)));
        hidden.nest_host.inspect(|host| owner.depend_on(host));
    }
    if is_bootstrapped() {
        (definition.prepare_mirror)(derived::create_mirror(thread, class)?);
        access::check_supertypes(thread, class)?;
    }
    code_cache::note_overriding(thread, &methods.overridden);

    if !class.is_hidden
        && let Some(earlier) = constraints::record(loader, class).map_err(throw)?
    {
        return duplicate(thread, definition, class.access, earlier);
    }
    owner.add_class(class);
    log_loading(class, definition.source);
    Ok(class)
}

/// The outcome of a definition whose loader already has a class of that name.
fn duplicate(
    thread: &Thread,
    definition: &Definition,
    access: Access,
    earlier: &'static Class,
) -> Throws<&'static Class> {
    let loader = definition.loader;
    // The boot loader takes no lock, so two threads may load one class at once.
    if loader.is_boot() && !definition.source.is_empty() {
        return Ok(earlier);
    }
    let sort = if access.contains(Access::INTERFACE) { "interface" } else { "class" };
    let place = errors::place(earlier);
    let message =
        format_args!("loader {loader} attempted duplicate {sort} definition for {earlier}. ({earlier} is in {place})");
    Err(thread.throw(errors::LINKAGE, message))
}

/// `-verbose:class`.
pub fn log_loading(class: &Class, source: &str) {
    if vm().options.verbose_class {
        let _ = writeln!(std::io::stdout(), "[class,load] {class} source: {source}");
    }
}

/// `own_name` lies within `bytes`, after its length.
fn nameless_digest(bytes: &[u8], own_name: Utf8) -> Key {
    let start = own_name.as_ptr() as usize - bytes.as_ptr() as usize;
    Key::of(&bytes[..start - 2]).with(Key::of(&bytes[start + own_name.len()..]))
}

fn parse<'a>(definition: &Definition<'a>, digest: Option<Key>) -> Result<ClassFile<'a>, Failure> {
    const PREVIEW: u16 = u16::MAX;
    let (bytes, newest) = (definition.bytes, vm().library.version() + 44);
    let name = definition.name.unwrap_or("<Unknown>".into());
    if let Some((major, minor)) = brolga_classfile::version(bytes) {
        let version = format_args!("{name} (class file version {major}.{minor})");
        let problem = match minor {
            _ if major < 45 => Some(format!("{version} was compiled with an invalid major version")),
            _ if major > newest => Some(format!(
                "{name} has been compiled by a more recent version of the Java Runtime (class file version \
                 {major}.{minor}), this version of the Java Runtime only recognizes class file versions up to {newest}.0"
            )),
            _ if major < 56 || minor == 0 => None,
            PREVIEW if major != newest => Some(format!(
                "{version} was compiled with preview features that are unsupported. This version of the Java Runtime \
                 only recognizes preview features for class file version {newest}.{PREVIEW}"
            )),
            PREVIEW if vm().options.enable_preview => None,
            PREVIEW => {
                Some(format!("Preview features are not enabled for {version}. Try running with '--enable-preview'"))
            }
            _ => Some(format!("{version} was compiled with an invalid non-zero minor version")),
        };
        problem.map_or(Ok(()), |message| Err(Failure::new(errors::UNSUPPORTED_CLASS_VERSION, message)))?;
    }
    let digest = digest.filter(|&digest| digest != Key::default());
    let is_trusted = definition.is_trusted() || digest.is_some_and(verdicts::is_well_formed);
    let checks = if is_trusted { Checks::Structure } else { Checks::All };
    let file =
        ClassFile::parse(bytes, checks).map_err(|error| Failure::new(errors::CLASS_FORMAT, error.named(name)))?;
    if file.access.contains(Access::MODULE) && file.major >= 53 {
        let message = format_args!("{name} is not a class because access_flag ACC_MODULE is set");
        return Err(Failure::new(errors::NO_CLASS_DEF_FOUND, message));
    }
    if let Some(digest) = digest.filter(|_| !is_trusted) {
        verdicts::note_well_formed(digest, bytes);
    }
    Ok(file)
}

type Supertypes = (Option<&'static Class>, Vec<&'static Class>);

fn load_supertypes(thread: &Thread, definition: &Definition, name: Utf8, file: &ClassFile) -> Throws<Supertypes> {
    let loader = definition.loader;
    // No name leads to a hidden class, so it cannot be its own supertype.
    let key = (loader, if definition.hidden.is_some() { Vec::new() } else { name.to_vec() });
    if definition.hidden.is_none() && thread.defining.borrow().contains(&key) {
        return Err(thread.throw(errors::CLASS_CIRCULARITY, name));
    }
    thread.defining.borrow_mut().push(key);
    let load = |&index: &u16| load_class(thread, loader, file.pool().class_name(index));
    let interfaces = file.interfaces.iter().map(load).collect::<Throws<Vec<_>>>();
    let supertypes = interfaces.and_then(|interfaces| {
        Ok(((file.super_class != 0).then_some(&file.super_class).map(load).transpose()?, interfaces))
    });
    thread.defining.borrow_mut().pop();

    let (superclass, interfaces) = supertypes?;
    let name = || name.dotted();
    let problem = match (superclass, interfaces.iter().find(|interface| !interface.is_interface())) {
        (Some(parent), _) if parent.is_interface() => format!("class {} has interface {parent} as super class", name()),
        (Some(parent), _) if parent.access.contains(Access::FINAL) => {
            format!("class {} cannot inherit from final class {parent}", name())
        }
        (_, Some(class)) => format!(
            "class {} can not implement {class}, because it is not an interface ({class} is in {})",
            name(),
            errors::place(class)
        ),
        _ => return Ok((superclass, interfaces)),
    };
    Err(thread.throw(errors::INCOMPATIBLE_CLASS_CHANGE, problem))
}

fn all_interfaces(class: &Class) -> &'static [&'static Class] {
    let inherited = class.superclass.map_or(&[][..], |superclass| superclass.all_interfaces);
    let mut all = inherited.to_vec();
    for &interface in class.interfaces.iter().flat_map(|direct| std::iter::once(direct).chain(direct.all_interfaces)) {
        if !all.contains(&interface) {
            all.push(interface);
        }
    }
    if all.len() == inherited.len() { inherited } else { class.owner.arena.store_all(all) }
}
