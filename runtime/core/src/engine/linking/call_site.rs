//! Links the invoke instructions, and says what each then does.

use brolga_classfile::InvokeKind;

use super::dynamic::{link_dynamic, link_polymorphic};
use super::resolution::once;
use super::{lookup, resolve_method, resolved_class};
use crate::engine::errors::{self, Failure};
use crate::layout::method_area::constant_pool::Cell;
use crate::layout::method_area::{Entry, Linkage, MethodFlags, RuntimeConstantPool};
use crate::{Class, Method, MethodBody, Thread, Throws};

/// What an invoke instruction does. Every call but a `Static` or `Linked` one first checks its receiver for null.
#[derive(Clone, Copy)]
pub enum Call {
    /// The method's class must be initialised first.
    Static(&'static Method),
    /// An instance method that needs no selection.
    Direct(&'static Method),
    /// Selected by its `vtable_index`.
    Virtual(&'static Method),
    /// Selected by [`lookup::select`].
    Interface(&'static Method),
    /// `invokeinterface` of a private method or one of `Object`'s: the receiver must implement the interface, or the
    /// call throws [`lookup::not_implemented`]. Then the method is selected as for `Interface`.
    Checked { interface: &'static Class, method: &'static Method },
    /// `invokedynamic`, or a signature-polymorphic call. The latter has a receiver, which must not be null.
    Linked(&'static Linkage),
    /// Calls [`crate::engine::execution::method_handle::basic_target`] with the same arguments.
    InvokeBasic,
    /// Pops a trailing `MemberName` and calls its method, which is selected by the receiver if `selects`.
    LinkTo { has_receiver: bool, selects: bool },
    /// Pops a trailing `NativeEntryPoint`, and makes a [downcall](crate::engine::execution::foreign). The method is `linkToNative`.
    LinkToNative(&'static Method),
}

fn entry_cell(pool: &RuntimeConstantPool, method: &Method, pc: u16, kind: InvokeKind, index: u16) -> &'static Cell {
    if kind == InvokeKind::Dynamic { pool.call_site(method, pc) } else { pool.cell(index) }
}

/// Links the instruction `Invoke(kind, index)` at `pc`, in the version of the method's bytecode that refers to `pool`.
///
/// It takes no [`MethodBody`], so that a snapshot's builder can link a method's calls before it makes the body and translates it.
pub fn resolve_call(
    thread: &mut Thread,
    pool: &RuntimeConstantPool,
    method: &'static Method,
    pc: u16,
    kind: InvokeKind,
    index: u16,
) -> Throws<Call> {
    let current = method.class();
    let entry = once(thread, current, entry_cell(pool, method, pc, kind, index), |thread| {
        if kind == InvokeKind::Dynamic {
            return link_dynamic(thread, pool, index);
        }
        let resolved = resolve_method(thread, pool, index)?;
        match resolved.is_linked_by_library() {
            true => link_polymorphic(thread, current, resolved, pool.symbolic.member(index).descriptor),
            false => Ok(Entry::Method(resolved)),
        }
    })?;
    classify(pool, kind, index, entry).map_err(|failure| thread.throw_failure(failure))
}

pub fn resolved_call(body: &MethodBody, pc: u16, kind: InvokeKind, index: u16) -> Option<Call> {
    let entry = entry_cell(body.pool(), body.method(), pc, kind, index)
        .get()
        .filter(|entry| !matches!(entry, Entry::Failed(_)))?;
    classify(body.pool(), kind, index, entry).ok()
}

fn classify(pool: &RuntimeConstantPool, kind: InvokeKind, index: u16, entry: Entry) -> Result<Call, Failure> {
    let (resolved, is_static) = match entry {
        Entry::Linked(linkage) if kind == InvokeKind::Dynamic || kind == InvokeKind::Virtual => {
            return Ok(Call::Linked(linkage));
        }
        Entry::Method(resolved) => (resolved, kind == InvokeKind::Static),
        _ => {
            return Err(Failure::new(
                errors::INCOMPATIBLE_CLASS_CHANGE,
                "A signature-polymorphic method needs invokevirtual",
            ));
        }
    };
    lookup::check_static(resolved, is_static)?;
    let referenced = resolved_class(pool, pool.symbolic.member(index).class).expect("resolved with the method");
    Ok(match kind {
        _ if resolved.flags.contains(MethodFlags::SIGNATURE_POLYMORPHIC) => match resolved.name.0 {
            b"invokeBasic" => Call::InvokeBasic,
            b"linkToStatic" => Call::LinkTo { has_receiver: false, selects: false },
            b"linkToSpecial" => Call::LinkTo { has_receiver: true, selects: false },
            b"linkToVirtual" | b"linkToInterface" => Call::LinkTo { has_receiver: true, selects: true },
            // The library itself links the others.
            _ => Call::LinkToNative(resolved),
        },
        InvokeKind::Static => Call::Static(resolved),
        InvokeKind::Special => Call::Direct(lookup::select_special(pool.class(), referenced, resolved)?),
        _ if resolved.selector != 0 => Call::Interface(resolved),
        InvokeKind::Interface => Call::Checked { interface: referenced, method: resolved },
        _ if resolved.is_final() || resolved.vtable_index.is_none() => Call::Direct(resolved),
        _ => Call::Virtual(resolved),
    })
}
