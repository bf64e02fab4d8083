//! Which of the boot loader's classes a run loaded, which of their methods it called, and which of their symbolic
//! references it resolved; and the shapes of its own call sites.
//!
//! The builder does all that ahead of the next run. It runs only the [pure](purity) initialisers of those classes, so
//! the others still see the properties and the files that the program gives them.

use brolga_classfile::{Constant, Instruction, InvokeKind, Utf8, descriptor};
use brolga_runtime::method_area::{Entry, address_of};
use brolga_runtime::vm::vm;
use brolga_runtime::{Class, Loader, Method, Thread, Throws, linking};
use serde::{Deserialize, Serialize};

use super::shapes::{self, Shape};
use super::{purity, rehearsal};

/// A new snapshot must save as much time as loading this many classes takes.
const LEAST_GAIN: usize = 40;
/// Linking a new shape takes about as long as loading this many.
const CLASSES_PER_SHAPE: usize = 10;
/// Bounds the time that one run waits for the builder.
const MOST_NEW_SHAPES: usize = 128;

/// Bootstrap methods that run no code of the class that names them.
const PLAIN_BOOTSTRAPS: [&str; 2] = ["java/lang/invoke/LambdaMetafactory", "java/lang/invoke/StringConcatFactory"];

/// Whether one of the boot loader's classes is from the JDK's image.
fn is_from_image(class: &Class) -> bool {
    !class.has_digest() && !class.is_array() && !class.is_primitive()
}

/// The boot loader's newest class, and the newest loader, at some moment. Classes are listed newest
/// first, so those that come before this one were loaded since.
#[derive(Clone, Copy, Default)]
pub struct Watermark {
    class: Option<&'static Class>,
    /// Only an address, since it may be unloaded.
    loader: Option<u32>,
}

impl Watermark {
    pub fn now() -> Watermark {
        Watermark { class: Loader::boot().classes().next(), loader: Loader::all().nth(1).map(address_of) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Usage {
    /// The oldest first, so that what is used together lies together.
    classes: Vec<UsedClass>,
    shapes: Vec<Shape>,
}

#[derive(Serialize, Deserialize)]
struct UsedClass {
    name: Vec<u8>,
    methods: Bits,
    constants: Bits,
}

#[derive(Serialize, Deserialize)]
struct Bits(Vec<u8>);

impl Bits {
    fn of(indices: impl Iterator<Item = usize>, count: usize) -> Bits {
        let mut bits = vec![0; count.div_ceil(8)];
        for index in indices {
            bits[index / 8] |= 1 << (index % 8);
        }
        Bits(bits)
    }

    fn has(&self, index: usize) -> bool {
        self.0[index / 8] >> (index % 8) & 1 != 0
    }
}

impl UsedClass {
    fn of(class: &Class) -> UsedClass {
        let (pool, methods) = (&class.pool, class.methods);
        let is_resolved = |&index: &u16| pool.resolved(index).is_some_and(|entry| !matches!(entry, Entry::Failed(_)));
        let constants = (0..pool.symbolic.len() as u16).filter(is_resolved).chain(pool.linked_call_sites(methods));
        UsedClass {
            name: class.name.to_vec(),
            methods: Bits::of(methods.iter().filter(|method| method.has_run()).map(Method::index), methods.len()),
            constants: Bits::of(constants.map(usize::from), pool.symbolic.len()),
        }
    }
}

impl Usage {
    /// This run's, if it has gone far enough beyond where it started.
    pub fn of_this_run(thread: &Thread, start: Watermark) -> Option<Usage> {
        let loaded = || Loader::boot().classes().take_while(|&class| Some(class) != start.class);
        // Each lambda form gets a loader's arena of its own.
        if Watermark::now().loader == start.loader && loaded().count() < LEAST_GAIN {
            return None;
        }
        let shapes = shapes::unrehearsed(thread, loaded().chain(Loader::all().skip(1).flat_map(Loader::classes)));
        let gain = loaded().filter(|class| is_from_image(class)).count() + CLASSES_PER_SHAPE * shapes.len();
        if gain < LEAST_GAIN {
            return None;
        }
        let mut classes: Vec<_> = Loader::boot().classes().filter(|it| is_from_image(it)).map(UsedClass::of).collect();
        classes.reverse();
        // The snapshot's own classes are too many to search at the end of every run.
        let shapes = shapes::unrehearsed(thread, Loader::all().flat_map(Loader::classes));
        Some(Usage { classes, shapes: shapes.into_iter().take(MOST_NEW_SHAPES).collect() })
    }

    /// Does in the builder what the run did: loads and links the classes, resolves the references that their called
    /// methods used, links a call site of each shape, and has the interpreter translate the methods.
    pub fn prepare(&self, thread: &mut Thread) -> Throws<()> {
        let mut methods = Vec::new();
        for used in &self.classes {
            let class = linking::load_class(thread, Loader::boot(), Utf8(&used.name))?;
            linking::link(thread, class)?;
            let was_called = |method: &Method| used.methods.has(method.index());
            if !class.is_initialized() && purity::can_initialize_early(class, was_called) {
                linking::initialize(thread, class)?;
            }
            methods.extend(class.methods.iter().filter(|method| was_called(method)).map(|it| (it, used)));
        }
        for &(method, used) in &methods {
            for (pc, instruction) in method.code().iter().flat_map(|code| code.instructions()) {
                thread.scope(|thread| {
                    resolve(thread, method, pc, instruction, |index| used.constants.has(index.into()))
                })?;
            }
        }
        for shape in &self.shapes {
            rehearsal::perform(thread, shape)?;
        }
        let generated = || Loader::all().flat_map(Loader::classes).filter(|class| class.is_hidden);
        // Otherwise a run would take the forms that were made on the way for its own.
        for shape in &shapes::unrehearsed(thread, generated()) {
            rehearsal::perform(thread, shape)?;
        }
        let generated: Vec<_> = generated().flat_map(|class| class.methods).filter(|it| it.code().is_some()).collect();
        for method in methods.iter().map(|used| used.0).chain(generated) {
            vm().interpreter.prepare(thread, method)?;
        }
        Ok(())
    }
}

/// Resolves what an instruction refers to, if that `was_used`.
fn resolve(
    thread: &mut Thread,
    method: &'static Method,
    pc: u16,
    instruction: Instruction,
    was_used: impl Fn(u16) -> bool,
) -> Throws<()> {
    use Instruction::*;
    let class = method.class();
    match instruction {
        GetField(index) | PutField(index) | GetStatic(index) | PutStatic(index) if was_used(index) => {
            linking::resolve_field(thread, &class.pool, index).map(drop)
        }
        New(index) | NewReferenceArray(index) | NewMultiArray(index, _) | CheckCast(index) | InstanceOf(index)
            if was_used(index) =>
        {
            linking::resolve_class(thread, &class.pool, index).map(drop)
        }
        Ldc(index) if was_used(index) && !matches!(class.pool.symbolic.get(index), Constant::Dynamic { .. }) => {
            linking::resolve_constant(thread, &class.pool, index).map(drop)
        }
        Invoke(kind, index) if was_used(index) && (kind != InvokeKind::Dynamic || is_plain(class, index)) => {
            linking::resolve_call(thread, &class.pool, method, pc, kind, index).map(drop)
        }
        _ => Ok(()),
    }
}

/// Whether linking a call site initialises nothing outside `java.lang.invoke`. A lambda's class would initialise its
/// interfaces.
fn is_plain(class: &Class, index: u16) -> bool {
    let Constant::InvokeDynamic { descriptor, .. } = class.pool.symbolic.get(index) else { return false };
    let result = || Loader::boot().dictionary.get(descriptor::class_name(descriptor::result(descriptor)));
    shapes::bootstrap_of(class, index).is_some_and(|(owner, _)| PLAIN_BOOTSTRAPS.iter().any(|&name| owner == name))
        && result().is_some_and(|result| result.is_initialized() && purity::supertypes_are_initialized(result))
}
