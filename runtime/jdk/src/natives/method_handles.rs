//! `java.lang.invoke.MethodHandleNatives`: resolves `MemberName`s, and reports what they have resolved to.
//!
//! A resolved `MemberName` holds the address of its method or field in an injected field. Its `clazz` is the
//! declaring class or a subtype of it, and so keeps that address valid.

use std::sync::atomic::{Ordering, fence};

use brolga_classfile::reference_kind::*;
use brolga_classfile::{Kind, Utf8};
use brolga_runtime::errors;
use brolga_runtime::execution::method_handle::member_method;
use brolga_runtime::execution::{array_from, boxed, installed_code};
use brolga_runtime::heap::string;
use brolga_runtime::known::known;
use brolga_runtime::linking::{self, lookup};
use brolga_runtime::method_area::{self, MethodFlags, Shape, address_of};
use brolga_runtime::{Class, Field, Handle, Method, Object, Reference, Thread, Throws};

use super::reflection::{field_of, method_of};
use super::{Natives, natives};
use crate::fields::field;

const MEMBER: &str = "java/lang/invoke/MemberName";
const METHOD_TYPE: &str = "java/lang/invoke/MethodType";

/// What a `MemberName`'s flags hold above the member's modifiers.
const IS_METHOD: u32 = 1 << 16;
const IS_CONSTRUCTOR: u32 = 1 << 17;
const IS_FIELD: u32 = 1 << 18;
const CALLER_SENSITIVE: u32 = 1 << 20;
const TRUSTED_FINAL: u32 = 1 << 21;
const HIDDEN_MEMBER: u32 = 1 << 22;
const KIND_SHIFT: u32 = 24;

pub const NATIVES: &[Natives] = natives! {
    "java/lang/invoke/MethodHandleNatives" {
        // The code cache knows which code depends on a call site's target, so there is no context to clear.
        "registerNatives" | "clearCallSiteContext" => || (),
        "init" => init,
        "expand" => expand,
        "resolve" => resolve,
        "objectFieldOffset" | "staticFieldOffset" => |thread: &mut Thread, member: Handle| {
            let field = member_field(thread, member)?;
            // The library asks when it makes a handle, which is how reflection writes a field too.
            if matches!(kind_of(member), PUT_FIELD | PUT_STATIC) {
                installed_code::prepare_to_write(thread, field);
            }
            Throws::Ok(i64::from(field.offset))
        },
        "staticFieldBase" => |thread: &mut Thread, member: Handle| member_field(thread, member).map(Field::class),
        "getMemberVMInfo" => member_info,
        "setCallSiteTargetNormal" | "setCallSiteTargetVolatile" => set_call_site_target,
        // An assertion compares the constants that the VM lists with the library's. The list may be empty.
        "getNamedCon" => || 0,
    }
    "java/lang/invoke/MethodHandle" {
        "invoke" => |thread: &mut Thread| refuse_reflection(thread, "invoke"),
        "invokeExact" => |thread: &mut Thread| refuse_reflection(thread, "invokeExact"),
    }
    "java/lang/invoke/VarHandle" {
        "get" | "getOpaque" | "getAcquire" | "getVolatile" | "set" | "setOpaque" | "setRelease" | "setVolatile"
        | "compareAndSet" | "compareAndExchange" | "compareAndExchangeAcquire" | "compareAndExchangeRelease"
        | "weakCompareAndSet" | "weakCompareAndSetPlain" | "weakCompareAndSetAcquire" | "weakCompareAndSetRelease"
        | "getAndSet" | "getAndSetAcquire" | "getAndSetRelease" | "getAndAdd" | "getAndAddAcquire" | "getAndAddRelease"
        | "getAndBitwiseOr" | "getAndBitwiseOrAcquire" | "getAndBitwiseOrRelease"
        | "getAndBitwiseAnd" | "getAndBitwiseAndAcquire" | "getAndBitwiseAndRelease"
        | "getAndBitwiseXor" | "getAndBitwiseXorAcquire" | "getAndBitwiseXorRelease" => |thread: &mut Thread| {
            thread.throw(errors::UNSUPPORTED_OPERATION, "VarHandle access mode methods cannot be invoked reflectively")
        },
    }
};

fn refuse_reflection(thread: &mut Thread, name: &str) -> brolga_runtime::Thrown {
    thread.throw(errors::UNSUPPORTED_OPERATION, format_args!("MethodHandle.{name} cannot be invoked reflectively"))
}

fn flags(member: impl Reference) -> u32 {
    member.get(field!(MEMBER, "flags"))
}

fn kind_of(member: impl Reference) -> u8 {
    (flags(member) >> KIND_SHIFT & 0xf) as u8
}

fn is_resolved(member: impl Reference) -> bool {
    member.get::<u32>(known().member_target) != 0
}

fn set_target(thread: &Thread, member: impl Reference, class: &Class, flags: u32, address: u32) {
    member.set_reference(field!(MEMBER, "clazz"), class.mirror(thread));
    member.set(field!(MEMBER, "flags"), flags);
    member.set(known().member_target, address);
}

fn set_field(thread: &Thread, member: impl Reference, field: &'static Field, writes: bool) {
    let kind = match (writes, field.is_static()) {
        (false, false) => GET_FIELD,
        (false, true) => GET_STATIC,
        (true, false) => PUT_FIELD,
        (true, true) => PUT_STATIC,
    };
    let trust = if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    let flags = u32::from(field.access.bits()) | IS_FIELD | trust | u32::from(kind) << KIND_SHIFT;
    set_target(thread, member, field.class(), flags, address_of(field));
}

/// Makes a `MemberName` stand for a method, which is to be called in the way that its declaration implies.
pub fn set_method(thread: &Thread, member: impl Reference, method: &'static Method) {
    set_call(thread, member, method.class(), method, false);
}

/// `referenced` is the class through which the method was named.
fn set_call(
    thread: &Thread,
    member: impl Reference,
    referenced: &'static Class,
    method: &'static Method,
    is_special: bool,
) {
    let (kind, class) = match () {
        _ if method.is_static() => (INVOKE_STATIC, method.class()),
        _ if is_special || method.is_final() || method.is_constructor() => (INVOKE_SPECIAL, method.class()),
        _ if !method.class().is_interface() => (INVOKE_VIRTUAL, method.class()),
        _ if referenced.is_interface() => (INVOKE_INTERFACE, method.class()),
        _ => (INVOKE_VIRTUAL, referenced),
    };
    set_target(thread, member, class, method_flags(method) | u32::from(kind) << KIND_SHIFT, address_of(method));
}

/// A method's flags as a `MemberName` has them, but for the reference kind.
pub fn method_flags(method: &Method) -> u32 {
    let bit = |flag, bit| if method.flags.contains(flag) { bit } else { 0 };
    let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    let marks = bit(MethodFlags::CALLER_SENSITIVE, CALLER_SENSITIVE) | bit(MethodFlags::HIDDEN, HIDDEN_MEMBER);
    u32::from(method.access.bits()) | sort | marks
}

fn member_field(thread: &mut Thread, member: Handle) -> Throws<&'static Field> {
    if flags(member) & IS_FIELD == 0 || !is_resolved(member) {
        return Err(thread.throw(errors::INTERNAL, "not a resolved field"));
    }
    // SAFETY: only `set_field` makes a resolved member a field.
    Ok(unsafe { method_area::at(member.get(known().member_target)) })
}

/// From a `Field`, `Method` or `Constructor`. A signature-polymorphic method is left to the library.
fn init(thread: &Thread, member: Object, reflected: Object) {
    if reflected.class().name == "java/lang/reflect/Field" {
        set_field(thread, member, field_of(reflected), false);
    } else if !method_of(reflected).flags.contains(MethodFlags::SIGNATURE_POLYMORPHIC) {
        set_method(thread, member, method_of(reflected));
    }
}

/// Fills in the name and the type of a resolved member. The library parses the descriptor when it needs the type.
pub fn expand(thread: &mut Thread, member: Handle) -> Throws<()> {
    let (name, descriptor) = match is_resolved(member) && flags(member) & IS_FIELD == 0 {
        true => (member_method(member.object(thread)).name, member_method(member.object(thread)).descriptor),
        false => member_field(thread, member).map(|field| (field.name, field.descriptor))?,
    };
    for (part, text) in [(field!(MEMBER, "name"), name), (field!(MEMBER, "type"), descriptor)] {
        if member.object(thread).get_reference(part).is_none() {
            member.set_reference(part, string::interned(thread, text)?);
        }
    }
    Ok(())
}

/// The descriptor that a `Class`, `String` or `MethodType` spells.
fn descriptor_of(member_type: Object) -> Option<Vec<u8>> {
    match member_type.class() {
        class if class.shape == Shape::Mirror => Some(member_type.mirrored().descriptor()),
        class if class == known().string => Some(string::to_utf8(member_type)),
        class if class.name == METHOD_TYPE => {
            let parameters = member_type.get_reference(field!(METHOD_TYPE, "ptypes"))?;
            let mut text = vec![b'('];
            for index in 0..parameters.length() {
                text.extend(parameters.element(index)?.mirrored().descriptor());
            }
            text.push(b')');
            text.extend(member_type.get_reference(field!(METHOD_TYPE, "rtype"))?.mirrored().descriptor());
            Some(text)
        }
        _ => None,
    }
}

fn resolve(
    thread: &mut Thread,
    member: Handle,
    caller: Option<&'static Class>,
    _lookup_mode: i32,
    is_speculative: bool,
) -> Throws<Option<Handle>> {
    match resolve_member(thread, member, caller) {
        Ok(()) => Ok(Some(member)),
        Err(thrown) if is_speculative => {
            thread.catch(thrown, errors::LINKAGE)?;
            Ok(None)
        }
        Err(thrown) => Err(thrown),
    }
}

fn resolve_member(thread: &mut Thread, member: Handle, caller: Option<&'static Class>) -> Throws<()> {
    if is_resolved(member) {
        return Ok(());
    }
    let (Some(class), Some(name), Some(descriptor)) = (
        member.object(thread).get_reference(field!(MEMBER, "clazz")).map(Object::mirrored),
        member.object(thread).get_reference(field!(MEMBER, "name")).map(string::to_utf8),
        member.object(thread).get_reference(field!(MEMBER, "type")).and_then(descriptor_of),
    ) else {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "nothing to resolve"));
    };
    let (name, descriptor, kind) = (Utf8(&name), Utf8(&descriptor), kind_of(member));
    linking::link(thread, class)?;
    if flags(member) & IS_FIELD != 0 {
        // The library checks access to fields.
        let field = lookup::required_field(class, name, descriptor).map_err(|failure| thread.throw_failure(failure))?;
        set_field(thread, member, field, kind >= PUT_FIELD);
        return Ok(());
    }

    let is_interface = if kind == INVOKE_VIRTUAL { false } else { kind == INVOKE_INTERFACE || class.is_interface() };
    let method = linking::resolve_method_in(thread, caller, class, name, descriptor, is_interface)?;
    if method.name == "<clinit>"
        || method.is_constructor() != (flags(member) & IS_CONSTRUCTOR != 0)
        || method.is_linked_by_library()
    {
        return Err(thread.throw(errors::NO_SUCH_METHOD, "method resolution failed"));
    }
    lookup::check_static(method, kind == INVOKE_STATIC).map_err(|failure| thread.throw_failure(failure))?;
    // For the instruction, the verifier checks this.
    if let Some(caller) = caller.filter(|&caller| kind == INVOKE_SPECIAL && class.is_interface() && caller != class)
        && !caller.interfaces.contains(&class)
    {
        let method = method.signature();
        let message =
            format_args!("Interface method reference: '{method}', is not in a direct superinterface of {caller}");
        return Err(thread.throw(errors::INCOMPATIBLE_CLASS_CHANGE, message));
    }
    let is_special = matches!(kind, INVOKE_SPECIAL | NEW_INVOKE_SPECIAL);
    let method = match is_special {
        true => lookup::select_special(caller.unwrap_or(class), class, method)
            .map_err(|failure| thread.throw_failure(failure))?,
        false => method,
    };
    if is_special && method.is_abstract() {
        return Err(thread.throw(errors::ABSTRACT_METHOD, format_args!("'{}'", method.signature())));
    }
    set_call(thread, member, class, method, is_special);
    Ok(())
}

/// For the library's assertions: an index that is negative if the member is called directly, and a target.
fn member_info(thread: &mut Thread, member: Handle) -> Throws<Handle> {
    let (index, target) = match kind_of(member) {
        ..INVOKE_VIRTUAL => {
            let field = member_field(thread, member)?;
            (field.offset.into(), thread.handle(field.class().mirror(thread)))
        }
        INVOKE_VIRTUAL | INVOKE_INTERFACE => {
            (member_method(member.object(thread)).vtable_index.unwrap_or(0).into(), member)
        }
        _ => (-1i64, member),
    };
    let index = boxed(thread, Kind::Long, index.into())?;
    array_from(thread, known().object, [index, Some(target)], |_, it| Ok(it))
}

fn set_call_site_target(thread: &mut Thread, site: Handle, target: Handle) {
    site.set_reference(known().call_site_target, target);
    fence(Ordering::SeqCst);
    installed_code::note_new_target(thread, site);
}
