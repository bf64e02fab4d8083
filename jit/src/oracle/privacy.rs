//! Keeps the values of a run out of code that is saved.
//!
//! A `static final` key, or the characters of a password, would otherwise be folded into instructions and written to
//! disk, and so would their hashes and lengths. So a compilation that is to be saved is told a number only if it follows
//! from class files, or says nothing that a profile does not: which way a branch goes, or which class or enum constant
//! an object is. Any other number is *withheld*, and the code loads it. The compiler may still know any object, since
//! code names one only by the way that leads to it.
//!
//! If code that had something withheld turns out to be hot, it is compiled again with everything folded, and that code is
//! not saved. See `brolga_runtime::execution::sampling`.

use brolga_classfile::{Access, Constant as Symbolic, Instruction, Kind};
use brolga_runtime::{Class, Field, MethodBody};
use hashbrown::HashMap;

use super::literals;
use crate::ir::{Constant, ObjectId};

/// How much of a value follows from class files alone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// Nothing.
    Run,
    /// It is an array, and its length does.
    Length,
    /// All of it, and all that it leads to.
    ClassFiles,
}

/// The bootstrap methods of these classes make a call site from nothing but their arguments.
const PURE_BOOTSTRAPS: [&str; 4] = [
    "java/lang/invoke/StringConcatFactory",
    "java/lang/invoke/LambdaMetafactory",
    "java/lang/runtime/ObjectMethods",
    "java/lang/runtime/SwitchBootstraps",
];

/// These compute their static numbers and tables in ways that `literals` does not follow, from nothing but the machine
/// and the VM's flags. Nearly all programs use them.
const LIBRARY_CONSTANTS: [&str; 10] = [
    "java/lang/Byte$ByteCache",
    "java/lang/Character$CharacterCache",
    "java/lang/Integer$IntegerCache",
    "java/lang/Long$LongCache",
    "java/lang/Short$ShortCache",
    "java/lang/StringUTF16",
    "java/util/concurrent/ConcurrentHashMap",
    "java/util/stream/StreamOpFlag",
    "jdk/internal/util/ArraysSupport",
    "jdk/internal/util/DecimalDigits",
];

/// What one compilation may be told.
#[derive(Default)]
pub struct Privacy {
    /// An object that is not here is the run's.
    objects: HashMap<ObjectId, Origin>,
    pub has_withheld: bool,
    /// Whether it had to be told a value of the run, so that it cannot be saved.
    pub has_disclosed: bool,
}

impl Privacy {
    fn origin_of(&self, object: ObjectId) -> Origin {
        self.objects.get(&object).copied().unwrap_or(Origin::Run)
    }

    /// The value, unless it is withheld.
    fn admit(&mut self, value: Constant, origin: Origin) -> Option<Constant> {
        match value {
            Constant::Object(object) => _ = self.objects.insert(object, origin.max(self.origin_of(object))),
            Constant::Null => {}
            _ if origin == Origin::ClassFiles => {}
            _ => {
                self.has_withheld = true;
                return None;
            }
        }
        Some(value)
    }

    /// The compiler cannot do without what `ldc` pushes.
    pub fn constant(&mut self, body: &MethodBody, index: u16, value: Constant) -> Constant {
        // A class leads to its loader, which the run has made.
        let is_literal = !matches!(body.pool().symbolic.get(index), Symbolic::Dynamic { .. } | Symbolic::Class(_));
        let may_be_secret = is_made_by_program(body.method().class()) && !is_small(value);
        let origin = if is_literal && !may_be_secret { Origin::ClassFiles } else { Origin::Run };
        self.has_disclosed |= self.admit(value, origin).is_none();
        value
    }

    pub fn appendix(&mut self, body: &MethodBody, pc: u16, value: Constant) -> Constant {
        if has_pure_bootstrap(body, pc) && !is_made_by_program(body.method().class()) {
            self.admit(value, Origin::ClassFiles);
        }
        value
    }

    pub fn length(&mut self, array: ObjectId, length: i32) -> Option<i32> {
        let origin = if self.origin_of(array) == Origin::Run { Origin::Run } else { Origin::ClassFiles };
        self.admit(Constant::Int(length), origin).map(|_| length)
    }

    pub fn element(&mut self, array: ObjectId, value: Constant) -> Option<Constant> {
        let origin = if self.origin_of(array) == Origin::ClassFiles { Origin::ClassFiles } else { Origin::Run };
        self.admit(value, origin)
    }

    pub fn field(&mut self, holder: ObjectId, field: &'static Field, value: Constant) -> Option<Constant> {
        if is_random(field) {
            // Code that had folded one would seldom fit another run, and it gains too little to be compiled again for.
            return None;
        }
        let is_number = field.kind != Kind::Reference;
        let outline = if is_number { Origin::ClassFiles } else { Origin::Length };
        let origin = if field.kind == Kind::Boolean {
            Origin::ClassFiles
        } else if field.is_static() {
            // A compiler's own tables have an element for each constant of an enum.
            let is_enum_table = field.access.contains(Access::SYNTHETIC) && !is_number;
            let is_librarys = LIBRARY_CONSTANTS.iter().any(|name| field.class().is(name)) || is_of_vector_api(field);
            if is_enum_table || is_librarys { outline } else { literals::origin_of(field) }
        } else if self.origin_of(holder) == Origin::ClassFiles {
            Origin::ClassFiles
        } else if describes_code(field) {
            outline
        } else {
            Origin::Run
        };
        self.admit(value, origin)
    }
}

/// Whether it is one of the JDK's seeds or hashes.
fn is_random(field: &Field) -> bool {
    let class = field.class();
    class.is("java/util/ImmutableCollections") && field.kind != Kind::Reference
        || class.is("java/lang/Enum") && field.name == "hash"
        || class.is("java/lang/ThreadLocal") && field.name == "threadLocalHashCode"
}

/// Whether the class's literals may be values of the run, as those of a compiled query or template are.
pub fn is_made_by_program(class: &Class) -> bool {
    class.is_generated && !class.loader.is_boot()
}

/// Whether it is a whole number that an instruction could hold as its operand.
fn is_small(value: Constant) -> bool {
    let number = match value {
        Constant::Int(number) => number.into(),
        Constant::Long(number) => number as f64,
        Constant::Float(bits) => f32::from_bits(bits).into(),
        Constant::Double(bits) => f64::from_bits(bits),
        _ => return false,
    };
    f64::from(number as i16) == number
}

/// Whether an instance field is one in which the JDK describes classes and their members: an offset, a modifier, the
/// types of parameters. A method handle's bound arguments, and the offsets in a memory layout, are the program's.
fn describes_code(field: &Field) -> bool {
    let class = field.class();
    let has_in_name = |part: &[u8]| class.name.windows(part.len()).any(|window| window == part);
    if !class.loader.is_boot() {
        return false;
    }
    match class.package().0 {
        b"java/lang" => class.is("java/lang/Class") || class.is("java/lang/Enum"),
        b"java/lang/invoke" => !has_in_name(b"Species_") && !has_in_name(b"Segment"),
        b"java/lang/reflect" | b"jdk/internal/reflect" | b"sun/invoke" => true,
        _ if is_of_vector_api(field) => true,
        b"java/util/concurrent/atomic" => class.name.ends_with(b"UpdaterImpl"),
        _ => false,
    }
}

/// Such a field describes a species or an operator. A vector's lanes are in an array of another package's class.
fn is_of_vector_api(field: &Field) -> bool {
    field.class().loader.is_boot() && field.class().package() == "jdk/incubator/vector"
}

fn has_pure_bootstrap(body: &MethodBody, pc: u16) -> bool {
    let pool = body.pool().symbolic;
    let Instruction::Invoke(_, index) = body.code().instruction(pc).0 else { return false };
    let Symbolic::InvokeDynamic { bootstrap, .. } = pool.get(index) else { return false };
    let (handle, arguments) = body.pool().attributes.bootstrap_method(pool, bootstrap);
    let Symbolic::MethodHandle { member, .. } = pool.get(handle) else { return false };
    let class = pool.class_name(pool.member(member).class);
    let is_computed = |&argument: &u16| matches!(pool.get(argument), Symbolic::Dynamic { .. });
    PURE_BOOTSTRAPS.iter().any(|&name| class == name) && !arguments.iter().any(is_computed)
}
