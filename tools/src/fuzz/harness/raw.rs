//! The classes `Raw` and `Cells`, which have what programs need to reach memory through `Unsafe`.

use crate::fuzz::generator::types::{self, ELEMENTS, INT, LONG, OBJECT, UNSAFE};

/// Pushes a constant of `Unsafe` as a `long`, which it is only in later releases.
fn constant(name: &str) -> String {
    format!(
        "push {UNSAFE}.class, push \"{name}\"
         invokevirtual java/lang/Class.getField(Ljava/lang/String;)Ljava/lang/reflect/Field;
         push null, invokevirtual java/lang/reflect/Field.getLong({OBJECT})J"
    )
}

pub fn listing() -> String {
    let mut fields = format!("field static final unsafe:L{UNSAFE};\n");
    let mut initializer = format!("invokestatic {UNSAFE}.getUnsafe()L{UNSAFE};, putstatic Raw.unsafe:L{UNSAFE};\n");
    for element in ELEMENTS.into_iter().chain([OBJECT]) {
        let array = types::keyword(element).to_uppercase();
        for (field, name) in [("base", "BASE_OFFSET"), ("scale", "INDEX_SCALE")] {
            let field = format!("{field}{}:J", types::box_name(element));
            fields += &format!("field static final {field}\n");
            initializer += &format!("{}, putstatic Raw.{field}\n", constant(&format!("ARRAY_{array}_{name}")));
        }
    }
    format!("class Raw\nfield static litter:{OBJECT}\n{fields}method static <clinit>()V\n{initializer}return")
}

/// The numbers that games give their variables.
const VARIABLES: [u32; 3] = [1, 2, 40];
const BLOCK_BYTES: usize = 512;
/// More than the games of one program.
const BLOCKS: usize = 8;

/// The superclass of each game. It has a field such as `cellLong2` for each variable, whose offset is `offsetLong2`.
/// Its `takeBlock` gives the address of some zeros outside the heap.
pub fn cells() -> String {
    let the_unsafe = format!("invokestatic {UNSAFE}.getUnsafe()L{UNSAFE};");
    let (mut fields, mut initializer) = (String::new(), String::new());
    for of in [INT, LONG, OBJECT] {
        for number in VARIABLES {
            let name = format!("{}{number}", types::box_name(of));
            fields += &format!("field cell{name}:{of}, field static final offset{name}:J\n");
            initializer += &format!(
                "{the_unsafe}, push Cells.class, push \"cell{name}\"
                 invokevirtual {UNSAFE}.objectFieldOffset(Ljava/lang/Class;Ljava/lang/String;)J
                 putstatic Cells.offset{name}:J\n"
            );
        }
    }
    format!(
        "class Cells, field static final blocks:J, field static taken:I\n{fields}
         method <init>()V, aload 0, invokespecial java/lang/Object.<init>()V, return
         method static <clinit>()V\n{initializer}
           {the_unsafe}, push {BLOCKS}L, push {BLOCK_BYTES}L, lmul, invokevirtual {UNSAFE}.allocateMemory(J)J
           putstatic Cells.blocks:J, return
         method static synchronized takeBlock()J
           getstatic Cells.taken:I, push 1, iadd, push {BLOCKS}, irem, dup, putstatic Cells.taken:I
           push {BLOCK_BYTES}, imul, i2l, getstatic Cells.blocks:J, ladd, lstore 0
           {the_unsafe}, lload 0, push {BLOCK_BYTES}L, push 0, invokevirtual {UNSAFE}.setMemory(JJB)V, lload 0, lreturn"
    )
}
