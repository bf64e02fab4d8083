//! The one table of leaf methods of the JDK that both tiers run as Rust functions.
//!
//! An intrinsic takes its method's arguments in the C convention, references as addresses. It does not throw,
//! allocate or reach a safepoint, and has no frame.

use std::sync::atomic::Ordering;

use brolga_classfile::Utf8;

use crate::Method;
use crate::method_area::MethodFlags;

struct Intrinsic {
    class: &'static str,
    name: &'static str,
    descriptor: &'static str,
    function: *const (),
}

macro_rules! math {
    ($class:literal, $name:ident) => {{
        extern "C" fn function(x: f64) -> f64 {
            x.$name()
        }
        Intrinsic { class: $class, name: stringify!($name), descriptor: "(D)D", function: function as _ }
    }};
}

const MATH: &str = "java/lang/Math";

/// The C library's elementary functions are within the 1 ulp that `Math` allows.
const TABLE: &[Intrinsic] = &[
    math!("java/lang/Math", sin),
    math!("java/lang/Math", cos),
    math!("java/lang/Math", tan),
    math!("java/lang/Math", exp),
    math!("java/lang/Math", sqrt),
    math!("java/lang/StrictMath", sqrt),
    Intrinsic { class: MATH, name: "log", descriptor: "(D)D", function: log as _ },
    Intrinsic { class: MATH, name: "pow", descriptor: "(DD)D", function: pow as _ },
    Intrinsic { class: MATH, name: "fma", descriptor: "(DDD)D", function: fma_double as _ },
    Intrinsic { class: MATH, name: "fma", descriptor: "(FFF)F", function: fma_float as _ },
];

extern "C" fn log(x: f64) -> f64 {
    x.ln()
}

extern "C" fn pow(x: f64, y: f64) -> f64 {
    match y {
        2.0 => x * x,
        // C makes these 1.
        _ if y.is_nan() || (y.is_infinite() && x.abs() == 1.0) => f64::NAN,
        _ => x.powf(y),
    }
}

extern "C" fn fma_double(a: f64, b: f64, c: f64) -> f64 {
    a.mul_add(b, c)
}

extern "C" fn fma_float(a: f32, b: f32, c: f32) -> f32 {
    a.mul_add(b, c)
}

/// Marks the intrinsics among the methods of one of the boot loader's classes.
pub(crate) fn mark(class: Utf8, methods: &mut [Method]) {
    for (index, intrinsic) in TABLE.iter().enumerate().filter(|(_, intrinsic)| class == intrinsic.class) {
        for method in methods.iter_mut().filter(|m| m.name == intrinsic.name && m.descriptor == intrinsic.descriptor) {
            method.flags |= MethodFlags::INTRINSIC;
            *method.native.get_mut() = index as u32;
        }
    }
}

/// The address of a method's intrinsic.
#[inline]
pub fn function(method: &Method) -> Option<usize> {
    let is_intrinsic = method.flags.contains(MethodFlags::INTRINSIC);
    is_intrinsic.then(|| TABLE[method.native.load(Ordering::Relaxed) as usize].function as usize)
}
