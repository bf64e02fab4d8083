//! The class `Memory`, whose methods read and write the same bytes in several ways and at several widths.
//!
//! Each method stands in for an array instruction: it takes an array and an index, and a value if it stores. It keeps
//! within bounds whatever those are, so no program can damage the VM, however it has been reduced or edited.

use crate::fuzz::generator::types::{self, INT, LONG, OBJECT, Type, UNSAFE};

/// Of an access, and of the elements of an array that is accessed. A float could show the bits of a NaN.
pub const WIDTHS: [Type; 5] = ["B", "C", "S", INT, LONG];
/// How `Unsafe` reaches an array. With `Object`, the compiler does not know the array's type.
pub const ARRAY_PATHS: [&str; 2] = ["Array", "Object"];
/// The two blocks of memory that a program has besides its arrays. Their methods ignore the array.
pub const REGIONS: [&str; 2] = ["Heap", "Native"];
/// `Variable` is `Unsafe` with a base that the compiler does not know. Before Java 22, a segment is a buffer.
pub const WAYS: [&str; 4] = ["Unsafe", "Variable", "Buffer", "Segment"];

/// An index into a region counts bytes, and only these bits of it do.
const INDEX_MASK: usize = 63;
const REGION_BYTES: usize = INDEX_MASK + 8;
const BUFFER: &str = "java/nio/ByteBuffer";
const SEGMENT: &str = "java/lang/foreign/MemorySegment";
const LAYOUT: &str = "java/lang/foreign/ValueLayout";

fn bytes(width: Type) -> usize {
    match width {
        "B" => 1,
        INT => 4,
        LONG => 8,
        _ => 2,
    }
}

/// One access: the code that comes before the value, and the calls that load and store.
struct Access {
    operands: String,
    load: String,
    store: String,
}

impl Access {
    fn by_unsafe(base_and_offset: &str, width: Type) -> Access {
        let name = format!("{}{}", types::keyword(width), if width == "B" { "" } else { "Unaligned" });
        Access {
            operands: format!("invokestatic {UNSAFE}.getUnsafe()L{UNSAFE};, {base_and_offset}"),
            load: format!("invokevirtual {UNSAFE}.get{name}({OBJECT}J){width}"),
            store: format!("invokevirtual {UNSAFE}.put{name}({OBJECT}J{width})V"),
        }
    }

    /// An index that is too high stands for the last place. A negative one throws.
    fn to_array(path: &str, element: Type, width: Type) -> Access {
        let (scale, size, name) = (bytes(element), bytes(width), types::box_name(element));
        let last = format!("aload 0, arraylength, push {scale}, imul, push {size}, isub");
        // The branch is never taken, but the compiler does not know that.
        let base = match path {
            "Array" => "aload 0".into(),
            _ => format!("getstatic Memory.baseVariableNative:{OBJECT}, dup, ifnonnull base, pop, aload 0, base:"),
        };
        let address = format!(
            "{base}, iload 1, push {scale}, imul, {last}, invokestatic java/lang/Math.min(II)I, {last}, push 1, iadd
             invokestatic java/util/Objects.checkIndex(II)I, i2l, getstatic Raw.base{name}:J, ladd"
        );
        Access::by_unsafe(&address, width)
    }

    fn to_region(region: &str, way: &str, width: Type) -> Access {
        let (offset, keyword) = (format!("iload 1, push {INDEX_MASK}, iand"), types::keyword(width));
        match way {
            "Buffer" => {
                let name = if width == "B" { "" } else { keyword };
                Access {
                    operands: format!("getstatic Memory.buffer{region}:L{BUFFER};, {offset}"),
                    load: format!("invokevirtual {BUFFER}.get{name}(I){width}"),
                    store: format!("invokevirtual {BUFFER}.put{name}(I{width})L{BUFFER};"),
                }
            }
            "Segment" => {
                let name = keyword.to_uppercase() + if width == "B" { "" } else { "_UNALIGNED" };
                let layout = format!("L{LAYOUT}$Of{keyword};");
                Access {
                    operands: format!(
                        "getstatic Memory.segment{region}:{OBJECT}, checkcast {SEGMENT}
                         getstatic {LAYOUT}.JAVA_{name}:{layout}, {offset}, i2l"
                    ),
                    load: format!("invokeinterface {SEGMENT}.get({layout}J){width}"),
                    store: format!("invokeinterface {SEGMENT}.set({layout}J{width})V"),
                }
            }
            _ => {
                let base =
                    format!("getstatic Memory.base{way}{region}:{OBJECT}, getstatic Memory.start{way}{region}:J");
                Access::by_unsafe(&format!("{base}, {offset}, i2l, ladd"), width)
            }
        }
    }

    /// The code of a method that loads, and of one that stores, for values of the type `of`.
    fn bodies(&self, width: Type, of: Type) -> [String; 2] {
        let (Access { operands, load, store }, prefix) = (self, types::prefix(of));
        let (widen, narrow) = (types::conversion(width, of), types::conversion(of, width));
        [
            format!("{operands}, {load}, {widen}, {prefix}return"),
            format!("{operands}, {prefix}load 2, {narrow}, {}, {store}, return", types::narrowing(width)),
        ]
    }
}

/// The methods that load and store. `path` is one of [`ARRAY_PATHS`], or a way and a region.
pub fn members(path: &str, width: Type, array: &str, of: Type) -> [String; 2] {
    let name = types::keyword(width);
    [format!("get{name}By{path}({array}I){of}"), format!("put{name}By{path}({array}I{of})V")]
}

fn accessors() -> String {
    let mut text = String::new();
    let mut add = |members: [String; 2], bodies: [String; 2]| {
        for (member, body) in members.iter().zip(bodies) {
            text += &format!("method static {member}\n{body}\n");
        }
    };
    for width in WIDTHS {
        for element in WIDTHS {
            let of = types::widened(element);
            for path in ARRAY_PATHS {
                let bodies = Access::to_array(path, element, width).bodies(width, of);
                add(members(path, width, &format!("[{element}"), of), bodies);
            }
        }
        for (region, of) in REGIONS.into_iter().flat_map(|region| [(region, INT), (region, LONG)]) {
            let bodies = |way| Access::to_region(region, way, width).bodies(width, of);
            for way in WAYS {
                let mut chosen = bodies(way);
                if way == "Segment" {
                    for (body, older) in chosen.iter_mut().zip(bodies("Buffer")) {
                        *body = format!("getstatic Memory.hasSegments:Z, ifeq older, {body}, older:, {older}");
                    }
                }
                add(members(&format!("{way}{region}"), width, OBJECT, of), chosen);
            }
        }
    }
    text
}

/// The fields of a region, and the code that sets them. Reflection keeps the class valid where there are no segments.
fn region(name: &str) -> (String, String) {
    let (buffer, segment) = (format!("buffer{name}:L{BUFFER};"), format!("segment{name}:{OBJECT}"));
    let (allocate, base, start) = match name {
        "Heap" => {
            ("allocate", format!("aload 0, invokevirtual {BUFFER}.array()[B"), "getstatic Raw.baseByte:J".to_owned())
        }
        _ => {
            let address = format!(
                "invokestatic {UNSAFE}.getUnsafe()L{UNSAFE};, dup, push java/nio/Buffer.class, push \"address\"
                 invokevirtual {UNSAFE}.objectFieldOffset(Ljava/lang/Class;Ljava/lang/String;)J, lstore 1
                 aload 0, lload 1, invokevirtual {UNSAFE}.getLong({OBJECT}J)J"
            );
            ("allocateDirect", "push null".to_owned(), address)
        }
    };
    let mut fields = format!("field static final {buffer}, field static final {segment}\n");
    let mut code = format!(
        "push {REGION_BYTES}, invokestatic {BUFFER}.{allocate}(I)L{BUFFER};
         invokestatic java/nio/ByteOrder.nativeOrder()Ljava/nio/ByteOrder;
         invokevirtual {BUFFER}.order(Ljava/nio/ByteOrder;)L{BUFFER};, dup, astore 0, putstatic Memory.{buffer}
         aload 0, invokestatic Memory.segmentOf({OBJECT}){OBJECT}, putstatic Memory.{segment}\n"
    );
    for (way, modifier) in [("Unsafe", "final"), ("Variable", "")] {
        fields +=
            &format!("field static {modifier} base{way}{name}:{OBJECT}, field static {modifier} start{way}{name}:J\n");
        code += &format!(
            "{base}, putstatic Memory.base{way}{name}:{OBJECT}, {start}, putstatic Memory.start{way}{name}:J\n"
        );
    }
    (fields, code)
}

/// A method that does `action` with the operands of each `long` in both regions.
fn for_each_long(name: &str, action: impl Fn(&Access) -> String) -> String {
    let accesses = REGIONS.map(|region| Access::to_region(region, "Unsafe", LONG));
    let actions = accesses.map(|access| format!("{}, {}\n", access.operands, action(&access))).concat();
    format!(
        "method static {name}()V, push {INDEX_MASK}, istore 1, next:, {actions} iinc 1 -8, iload 1, ifge next
         push 0, istore 1, {actions} return\n"
    )
}

pub fn listing() -> String {
    let (fields, initializers): (String, String) = REGIONS.into_iter().map(region).unzip();
    let clear = for_each_long("clear", |access| format!("push 0L, {}", access.store));
    let see = for_each_long("see", |access| format!("{}, invokestatic Observer.see(J)V", access.load));
    format!(
        "class Memory, field static final hasSegments:Z\n{fields}{clear}{see}{}
         method static <clinit>()V
           getstatic Java.release:I, push 22, idiv, push 1, invokestatic java/lang/Math.min(II)I
           putstatic Memory.hasSegments:Z\n{initializers}return
         method static segmentOf({OBJECT}){OBJECT}
           getstatic Memory.hasSegments:Z, ifne present, push null, areturn
         present:
           push {SEGMENT}.class, push \"ofBuffer\", push 1, anewarray java/lang/Class, dup, push 0, push java/nio/Buffer.class
           aastore, invokevirtual java/lang/Class.getMethod(Ljava/lang/String;[Ljava/lang/Class;)Ljava/lang/reflect/Method;
           push null, push 1, anewarray java/lang/Object, dup, push 0, aload 0, aastore
           invokevirtual java/lang/reflect/Method.invoke({OBJECT}[{OBJECT}){OBJECT}, areturn",
        accessors()
    )
}
