//! The natives of `java.lang.foreign.Linker`, which turn the library's description of a call into a [`Signature`].

use brolga_runtime::execution::foreign::{self, Argument, Downcall, Location, Place, Results, Signature};
use brolga_runtime::{Handle, Object, Reference, Thread, Throws};

use super::{Natives, natives, unsupported};
use crate::fields::field;

const ABI: &str = "jdk/internal/foreign/abi/ABIDescriptor";
const STORAGE: &str = "jdk/internal/foreign/abi/VMStorage";
const CALL_REGISTERS: &str = "jdk/internal/foreign/abi/UpcallLinker$CallRegs";

/// The types of storage that both architectures number alike.
const INTEGER: i8 = 0;
const VECTOR: i8 = 1;
/// By the index of a storage of the placeholders' type.
const PLACEHOLDERS: [Place; 3] = [Place::Target, Place::ReturnBuffer, Place::CapturedState];

pub const NATIVES: &[Natives] = natives! {
    "jdk/internal/vm/ForeignLinkerSupport" {
        "isSupported0" => || true,
    }
    "jdk/internal/foreign/abi/NativeEntryPoint" | "jdk/internal/foreign/abi/UpcallLinker" | "jdk/internal/foreign/abi/UpcallStubs" {
        "registerNatives" => || (),
        "makeDowncallStub" => make_downcall,
        "freeDowncallStub0" => free_downcall,
        "makeUpcallStub" => make_upcall,
        "freeUpcallStub0" => |address: i64| foreign::remove_upcall(address as usize),
    }
    "jdk/internal/invoke/NativeEntryPoint" | "jdk/internal/foreign/ProgrammableInvoker" | "jdk/internal/foreign/abi/ProgrammableInvoker"
    | "jdk/internal/foreign/abi/ProgrammableUpcallHandler" {
        "registerNatives" => |thread: &mut Thread| unsupported(thread, "JDK 17's incubating foreign linker"),
    }
};

#[allow(clippy::too_many_arguments, reason = "as many as the method has")]
fn make_downcall(
    thread: &mut Thread,
    method_type: Handle,
    abi: Handle,
    arguments: Handle,
    results: Handle,
    _has_return_buffer: bool,
    _captured_state: i32,
    needs_transition: bool,
) -> Throws<i64> {
    let [method_type, abi, arguments, results] = [method_type, abi, arguments, results].map(|it| it.object(thread));
    let downcall = signature(method_type, abi, arguments, results).and_then(|it| Downcall::new(it, !needs_transition));
    downcall.map(Downcall::into_bits).ok_or_else(|| unsupported(thread, "this calling convention"))
}

fn free_downcall(bits: i64) -> bool {
    // SAFETY: the library's cleaner passes what `make_downcall` gave, once.
    unsafe { Downcall::free(bits) };
    true
}

/// The library throws `OutOfMemoryError` for zero.
fn make_upcall(thread: &mut Thread, handle: Handle, abi: Handle, registers: Handle) -> Throws<i64> {
    let read = || {
        let [handle, abi, registers] = [handle, abi, registers].map(|it| it.object(thread));
        let method_type = handle.get_reference(field!("java/lang/invoke/MethodHandle", "type"))?;
        let arguments = registers.get_reference(field!(CALL_REGISTERS, "argRegs"))?;
        signature(method_type, abi, arguments, registers.get_reference(field!(CALL_REGISTERS, "retRegs"))?)
    };
    let signature = read().ok_or_else(|| unsupported(thread, "this calling convention"))?;
    // SAFETY: the signature is of the handle's own type, which the library has checked to have only primitives.
    Ok(unsafe { foreign::add_upcall(handle.object(thread), signature) }.unwrap_or(0) as i64)
}

/// `arguments` has a storage for each parameter of the type. It is null for an offset, which follows its base.
fn signature(method_type: Object, abi: Object, arguments: Object, results: Object) -> Option<Signature> {
    let parameters = method_type.get_reference(field!("java/lang/invoke/MethodType", "ptypes"))?;
    let (inputs, outputs) =
        (abi.get_reference(field!(ABI, "inputStorage"))?, abi.get_reference(field!(ABI, "outputStorage"))?);
    let mut signature = Signature { arguments: Vec::new(), results: Results::default() };
    for index in 0..parameters.length() {
        if let Some(storage) = arguments.element(index) {
            let kind = parameters.element(index)?.mirrored().kind().widened();
            signature.arguments.push(Argument { kind, place: place(abi, inputs, storage)? });
        }
    }
    let registers = (0..results.length()).map(|index| register(outputs, results.element(index)?));
    signature.results = Results::new(&registers.collect::<Option<Vec<_>>>()?)?;
    Some(signature)
}

fn type_of(storage: Object) -> i8 {
    storage.get(field!(STORAGE, "type"))
}

fn index_of(storage: Object) -> i32 {
    storage.get(field!(STORAGE, "indexOrOffset"))
}

fn place(abi: Object, inputs: Object, storage: Object) -> Option<Place> {
    if matches!(type_of(storage), INTEGER | VECTOR) {
        return register(inputs, storage).map(Place::At);
    }
    let index = usize::try_from(index_of(storage)).ok()?;
    if type_of(storage) == type_of(abi.get_reference(field!(ABI, "targetAddrStorage"))?) {
        return PLACEHOLDERS.get(index).copied();
    }
    // Both conventions give each value on the stack a whole word.
    let is_word = index % size_of::<u64>() == 0;
    is_word.then_some(Place::At(Location::Stack(u16::try_from(index / size_of::<u64>()).ok()?)))
}

/// `registers` has an array for each type of storage, in the order in which the convention uses them.
fn register(registers: Object, storage: Object) -> Option<Location> {
    let sort = Some(type_of(storage)).filter(|&sort| matches!(sort, INTEGER | VECTOR))?;
    let of_sort = registers.element(sort as usize)?;
    let is_it = |&position: &usize| of_sort.element(position).is_some_and(|other| index_of(other) == index_of(storage));
    let position = (0..of_sort.length()).find(is_it)? as u8;
    Some(if sort == INTEGER { Location::Integer(position) } else { Location::Float(position) })
}
