//! Stack traces: how a `Throwable` records one, and how a frame becomes a `StackTraceElement`.
//!
//! Most exceptions are never asked where they came from, so recording is all that has to be fast. A backtrace is one
//! `long[]` with an element for each frame: the address of its body and its pc, or the address of its native method. If any of those methods could be unloaded, it is an
//! `Object[]` of that array followed by the mirrors that keep them loaded.

use brolga_classfile::{Kind, Utf8};
use brolga_runtime::execution::{self, array_from, instantiate};
use brolga_runtime::heap::allocation::{new_array, primitive_array_of};
use brolga_runtime::heap::{self, string};
use brolga_runtime::known::known;
use brolga_runtime::method_area::{self, Link, MethodFlags};
use brolga_runtime::thread::JavaFrame;
use brolga_runtime::{Class, Fresh, Handle, Loader, Object, Reference, Thread, Throws, linking};
use smallvec::SmallVec;

use crate::fields::field;
use crate::library::library;
use crate::mirrors::name_of;
use crate::modules;

const THROWABLE: &str = "java/lang/Throwable";
const ELEMENT: &str = "java/lang/StackTraceElement";
const DEFAULT_DEPTH: usize = 1024;

const HAS_PC: u64 = 1 << 16;
/// Set on the first frame if the exception arose in a hidden frame above it.
const IS_NOT_ORIGIN: u64 = 1 << 17;

/// The platform and application loaders, which are never unloaded.
static PERMANENT: [Link<Loader>; 2] = [Link::null(), Link::null()];

pub fn note_permanent_loaders(thread: &mut Thread) -> Throws<()> {
    for (link, getter) in PERMANENT.iter().zip(["platformClassLoader", "appClassLoader"]) {
        let loader = execution::call_static(
            thread,
            "jdk/internal/loader/ClassLoaders",
            getter,
            "()Ljava/lang/ClassLoader;",
            &[],
        )?;
        link.set(Some(Loader::of(loader.reference())));
    }
    Ok(())
}

#[inline]
fn can_be_unloaded(class: &Class) -> bool {
    !class.owner.is_boot() && PERMANENT.iter().all(|loader| loader.get() != Some(class.owner))
}

/// As few of the classes as keep all of them loaded.
pub fn keepers(classes: impl Iterator<Item = &'static Class>) -> SmallVec<[&'static Class; 8]> {
    let mut kept = SmallVec::<[&'static Class; 8]>::new();
    for class in classes {
        if can_be_unloaded(class) && kept.last().is_none_or(|last| last.owner != class.owner) {
            kept.push(class);
        }
    }
    kept.sort_unstable_by_key(|class| method_area::address_of(class.owner));
    kept.dedup_by_key(|class| class.owner);
    kept
}

pub fn is_visible(frame: &JavaFrame) -> bool {
    !frame.method.flags.contains(MethodFlags::HIDDEN) || library().settings.shows_hidden_frames
}

pub fn depth_limit() -> usize {
    match library().settings.stack_trace_depth {
        Some(0) => usize::MAX,
        depth => depth.unwrap_or(DEFAULT_DEPTH),
    }
}

/// `Throwable.fillInStackTrace`. If the heap has no room, the throwable goes without a trace.
pub fn record(thread: &mut Thread, throwable: Handle) {
    if library().settings.omits_stack_traces {
        return;
    }
    let is_own = |frame: &JavaFrame, name| frame.method.name == name && throwable.is_instance_of(frame.method.class());
    let frames = thread.java_frames().skip_while(|frame| is_own(frame, "fillInStackTrace"));
    let mut words = SmallVec::<[u64; 128]>::new();
    let mut has_unloadable = false;
    let (mut origin, limit) = (0, depth_limit());
    for frame in frames.skip_while(|frame| is_own(frame, "<init>")) {
        if !is_visible(&frame) {
            origin |= if words.is_empty() { IS_NOT_ORIGIN } else { 0 };
            continue;
        }
        let (address, pc) = match frame.position {
            Some(position) => (method_area::address_of(position.body), HAS_PC | u64::from(position.pc)),
            None => (method_area::address_of(frame.method), 0),
        };
        words.push(u64::from(address) << 32 | std::mem::take(&mut origin) | pc);
        has_unloadable |= can_be_unloaded(frame.method.class());
        if words.len() == limit {
            break;
        }
    }
    let classes = words.iter().map(|word| unpack(word).method.class());
    let unloadable = if has_unloadable { keepers(classes) } else { SmallVec::new() };
    let backtrace = pack(thread, &words, &unloadable).ok();
    throwable.set_reference(field!(THROWABLE, "backtrace"), backtrace);
    throwable.set(field!(THROWABLE, "depth"), backtrace.map_or(0, |_| words.len() as i32));
    if backtrace.is_none() {
        thread.clear_exception();
    }
}

fn pack<'t>(thread: &'t mut Thread, words: &[u64], unloadable: &[&'static Class]) -> Throws<Fresh<'t>> {
    if unloadable.is_empty() {
        return primitive_array_of(thread, Kind::Long, words);
    }
    let frames = primitive_array_of(thread, Kind::Long, words)?.handle();
    let holder = new_array(thread, known().array(Kind::Reference), 1 + unloadable.len() as i32)?;
    holder.set_element(0, frames);
    for (index, class) in unloadable.iter().enumerate() {
        holder.set_element(1 + index, class.mirror(holder.thread()));
    }
    Ok(holder)
}

fn words(backtrace: Object) -> Vec<u64> {
    match backtrace.class().element_kind() {
        Some(Kind::Reference) => backtrace.element(0).map(words).unwrap_or_default(),
        _ => backtrace.primitives(),
    }
}

fn unpack(&word: &u64) -> JavaFrame {
    let address = (word >> 32) as u32;
    // SAFETY: only `record` makes backtraces, and they keep their methods loaded.
    unsafe {
        if word & HAS_PC != 0 {
            JavaFrame::at(method_area::at(address), word as u16)
        } else {
            JavaFrame::native(method_area::at(address))
        }
    }
}

/// The frames, which are valid for as long as the backtrace is reachable.
pub fn frames(backtrace: Object) -> Vec<JavaFrame> {
    words(backtrace).iter().map(unpack).collect()
}

pub fn backtrace_of(throwable: Object) -> Option<Object> {
    throwable.get_reference(field!(THROWABLE, "backtrace"))
}

pub fn of_throwable(throwable: Object) -> Vec<JavaFrame> {
    backtrace_of(throwable).map(frames).unwrap_or_default()
}

/// The frame in which a throwable was made, unless that was hidden.
pub fn origin(throwable: Object) -> Option<JavaFrame> {
    words(backtrace_of(throwable)?).first().filter(|&word| word & IS_NOT_ORIGIN == 0).map(unpack)
}

pub fn fill_element(thread: &mut Thread, element: Handle, frame: JavaFrame) -> Throws<()> {
    let class = frame.method.class();
    let module = modules::named_module_of(class);
    let mut set_text = |field, text: Option<Utf8>| {
        text.map(|text| string::interned(thread, text)).transpose().map(|text| element.set_reference(field, text))
    };
    set_text(field!(ELEMENT, "methodName"), Some(frame.method.name))?;
    set_text(field!(ELEMENT, "fileName"), frame.source_file())?;
    set_text(field!(ELEMENT, "moduleName"), module.map(|module| module.name))?;
    set_text(field!(ELEMENT, "moduleVersion"), module.and_then(|module| module.version))?;
    element.set_reference(field!(ELEMENT, "declaringClass"), name_of(thread, class)?);
    element.set_reference(field!(ELEMENT, "declaringClassObject"), class.mirror(thread));
    let loader_name =
        class.loader.object(thread).and_then(|loader| loader.get_reference(field!("java/lang/ClassLoader", "name")));
    let loader_name = thread.handle_of(loader_name).map(|name| heap::intern(thread, name));
    element.set_reference(field!(ELEMENT, "classLoaderName"), loader_name);
    let unknown = if frame.position.is_some() { -1 } else { -2 };
    element.set(field!(ELEMENT, "lineNumber"), frame.line_number().map_or(unknown, i32::from));
    Ok(())
}

/// A `StackTraceElement[]`. The caller keeps the frames' classes loaded.
pub fn elements(thread: &mut Thread, frames: &[JavaFrame]) -> Throws<Handle> {
    let class = linking::boot_class(thread, ELEMENT)?;
    array_from(thread, class, frames, |thread, &frame| {
        let element = instantiate(thread, class)?.handle();
        fill_element(thread, element, frame).map(|()| element)
    })
}

/// A frame as thread dumps print it.
pub fn describe(frame: JavaFrame) -> String {
    let class = frame.method.class();
    let module = modules::named_module_of(class).map(|module| match module.version {
        Some(version) => format!("{}@{version}/", module.name),
        None => format!("{}/", module.name),
    });
    let place = match (frame.position, frame.source_file(), frame.line_number()) {
        (None, ..) => "Native Method".to_owned(),
        (_, None, _) => "Unknown Source".to_owned(),
        (_, Some(file), None) => file.to_string(),
        (_, Some(file), Some(line)) => format!("{file}:{line}"),
    };
    format!("{}({}{place})", frame.method, module.unwrap_or_default())
}
