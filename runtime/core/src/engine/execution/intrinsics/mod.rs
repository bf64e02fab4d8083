//! Leaf methods of the JDK that both tiers run as Rust functions. An intrinsic does not throw, has no frame, and reaches
//! no safepoint unless it is [`lengthy`]. So it can allocate only what fits in the thread's TLAB. There are two sorts:
//!
//! - A *replacement* is the method, however that is called. These are `Math`'s, whose last bit differs from their
//!   bytecode's. They carry [`MethodFlags::INTRINSIC`].
//! - A *shortcut* is what a call site tries first. It does just what the method would, or else *declines*, having
//!   changed nothing, and the method is called. So it declines wherever the method would throw. Its function returns an
//!   `Option` of the method's result, which is `Option<()>` for a `void` method, and `None` declines.
//!
//! | Module | Its job |
//! |---|---|
//! | `table` | the one list of intrinsics |
//! | `binding`, `operands` | from Java's arguments to a Rust function's |
//! | [`lengthy`] | work that would hold up a safepoint |
//! | the others | the functions, by subject; their loops are in `brolga_algorithms` |

mod arrays;
mod big_integers;
mod binding;
mod ciphers;
mod digests;
mod lattices;
pub mod lengthy;
mod math;
mod objects;
mod operands;
mod raw_memory;
mod sorts;
mod strings;
mod table;

use brolga_classfile::Utf8;

pub use self::binding::{DECLINED, Intrinsic};
use self::table::TABLE;
use crate::Method;
use crate::engine::vm::vm;
use crate::layout::method_area::MethodFlags;

/// Marks the intrinsics among the methods of one of the boot loader's classes.
pub(crate) fn mark(class: Utf8, methods: &mut [Method]) {
    let entries = TABLE.iter().enumerate().filter(|(_, entry)| class == entry.class && vm().options.uses_intrinsics);
    for (index, entry) in entries {
        if vm().options.variant.has_strict_math && class == "java/lang/Math" && !matches!(entry.name, "sqrt" | "fma") {
            continue;
        }
        let is_it = |method: &&mut Method| method.name == entry.name && method.descriptor == entry.descriptor;
        if let Some(method) =
            methods.iter_mut().find(is_it).filter(|method| entry.takes_receiver() != method.is_static())
        {
            method.flags.set(MethodFlags::INTRINSIC, entry.is_replacement);
            method.intrinsic = index as u16 + 1;
        }
    }
}

/// A method's intrinsic, of either sort.
#[inline(always)]
pub fn of(method: &Method) -> Option<&'static Intrinsic> {
    TABLE.get(usize::from(method.intrinsic).wrapping_sub(1))
}
