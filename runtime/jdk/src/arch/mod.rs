//! What depends on the architecture: a signal's context, and C's variable argument lists.
//!
//! Stable Rust cannot define a function with an ellipsis, so [`variadic!`] makes one of a few instructions that build a
//! [`VaList`] and call the form that takes one.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod target;

pub(crate) use target::call_with_va_list;
pub use target::{VaList, program_counter, set_program_counter, skip_access};

/// `variadic!(pub fn name(3) => target)` defines the C function `name(a, b, c, ...)` as `target(a, b, c, list)`.
///
/// There may be one to four fixed parameters, each an integer or a pointer. The last parameter of `target` is a
/// `&mut VaList`, and its result, of any scalar type, is returned as it is. The Rust signature of `name` means nothing.
macro_rules! variadic {
    ($(#[$attribute:meta])* $visibility:vis fn $name:ident($fixed:tt) => $target:path) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            $crate::arch::call_with_va_list!($fixed, $target)
        }
    };
}
pub(crate) use variadic;

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads pairs of an integer and a double, and weighs each by its position.
    extern "C" fn weigh(first: i64, second: i64, pairs: i32, list: &mut VaList) -> f64 {
        // SAFETY: the test passes that many pairs.
        let rest = (1..=pairs).map(|n| f64::from(n) * unsafe { list.word() as i64 as f64 + list.double() });
        rest.sum::<f64>() + (first - second) as f64
    }
    variadic!(fn weigh_all(3) => weigh);

    #[test]
    fn reads_arguments_from_registers_and_then_from_the_stack() {
        type Weigh = unsafe extern "C" fn(i64, i64, i32, ...) -> f64;
        // SAFETY: that is the C signature of `weigh_all`, and ten pairs follow.
        let total = unsafe {
            std::mem::transmute::<unsafe extern "C" fn(), Weigh>(weigh_all)(
                7, 3, 10, 1i64, 0.5, 2i64, 0.5, 3i64, 0.5, 4i64, 0.5, 5i64, 0.5, 6i64, 0.5, 7i64, 0.5, 8i64, 0.5, 9i64,
                0.5, 10i64, 1.5,
            )
        };
        assert_eq!(total, 385.0 + 22.5 + 15.0 + 4.0);
    }
}
