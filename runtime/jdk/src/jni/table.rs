//! The JNI function table. Entries that share a line share a function.

use std::mem::offset_of;
use std::sync::LazyLock;

use brolga_classfile::Utf8;
use brolga_runtime::heap::string;
use brolga_runtime::thread::monitor;
use brolga_runtime::{Class, Handle, Object, Reference, Thread};
use jni_sys::JNINativeInterface_;

use super::entry::{Buffer, Entry, Status};
use super::members::mode::{NEW, STATIC, VIRTUAL};
use super::{arrays, classes, exceptions, java_vm, members, references, strings};
use crate::arch::VaList;
use crate::modules::module_of;
use crate::natives::reflection::allocate_instance;
use crate::release::jni_version;
use crate::threads::is_virtual;

const LENGTH: usize = size_of::<JNINativeInterface_>() / size_of::<usize>();

/// The address of the table.
pub fn functions() -> usize {
    static TABLE: LazyLock<[usize; LENGTH]> = LazyLock::new(table);
    TABLE.as_ptr() as usize
}

/// A C function that makes its own way into the VM, if it needs to.
#[derive(Clone, Copy)]
struct Raw(*const ());

impl Entry<Raw> for Raw {
    fn address(self) -> usize {
        self.0 as usize
    }
}

macro_rules! table {
    ($($($name:ident)+ => $function:expr,)*) => {{
        let mut table = [0; LENGTH];
        $(
            let address = Entry::address($function);
            $(table[offset_of!(JNINativeInterface_, v24.$name) / size_of::<usize>()] = address;)+
        )*
        table
    }};
}

fn table() -> [usize; LENGTH] {
    table! {
        GetVersion => |_: &Thread| i64::from(jni_version()),
        GetJavaVM => |_: &Thread, vm: Buffer<usize>| {
            vm.write(&[java_vm()]);
            Status
        },

        DefineClass => classes::define,
        FindClass => classes::find,
        GetSuperclass => |_: &Thread, class: &'static Class| class.superclass.filter(|_| !class.is_interface()),
        IsAssignableFrom => |_: &Thread, class: &'static Class, other: &'static Class| class.is_subtype_of(other),
        GetModule => module_of,
        RegisterNatives => members::register_natives,
        UnregisterNatives => members::unregister_natives,

        Throw => exceptions::throw,
        ThrowNew => exceptions::throw_new,
        ExceptionCheck => Raw(exceptions::check as _),
        ExceptionOccurred => Raw(exceptions::occurred as _),
        ExceptionDescribe => Raw(exceptions::describe as _),
        ExceptionClear => Raw(exceptions::clear as _),
        FatalError => Raw(exceptions::fatal_error as _),

        NewLocalRef => references::new_local,
        NewGlobalRef => references::new_global,
        NewWeakGlobalRef => references::new_weak,
        DeleteLocalRef => Raw(references::delete_local as _),
        DeleteGlobalRef DeleteWeakGlobalRef => Raw(references::delete as _),
        GetObjectRefType => Raw(references::sort as _),
        EnsureLocalCapacity => Raw(references::ensure_capacity as _),
        PushLocalFrame => Raw(references::push_frame as _),
        PopLocalFrame => Raw(references::pop_frame as _),

        AllocObject => allocate_instance,
        NewObject => Raw(members::new_object as _),
        NewObjectV => Raw(members::call::<NEW, u64, &VaList> as _),
        NewObjectA => Raw(members::call::<NEW, u64, *const u64> as _),
        GetObjectClass => |_: &Thread, object: Object| object.class(),
        IsSameObject => |_: &Thread, one: Option<Object>, other: Option<Object>| one == other,
        IsInstanceOf => |_: &Thread, object: Option<Object>, class: &'static Class| {
            object.is_none_or(|object| object.is_instance_of(class))
        },
        IsVirtualThread => |_: &Thread, object: Option<Object>| object.is_some_and(is_virtual),
        MonitorEnter => |thread: &mut Thread, object: Handle| monitor::enter(thread, object).map(|_| Status),
        MonitorExit => |thread: &mut Thread, object: Handle| monitor::exit_for_native(thread, object).map(|()| Status),

        GetMethodID => members::method_id::<false>,
        GetStaticMethodID => members::method_id::<true>,
        GetFieldID => members::field_id::<false>,
        GetStaticFieldID => members::field_id::<true>,
        FromReflectedMethod => members::from_reflected_method,
        FromReflectedField => members::from_reflected_field,
        ToReflectedMethod => members::to_reflected_method,
        ToReflectedField => members::to_reflected_field,

        CallObjectMethod CallBooleanMethod CallByteMethod CallCharMethod CallShortMethod CallIntMethod
        CallLongMethod => Raw(members::call_virtual_word as _),
        CallObjectMethodV CallBooleanMethodV CallByteMethodV CallCharMethodV CallShortMethodV
        CallIntMethodV CallLongMethodV => Raw(members::call::<VIRTUAL, u64, &VaList> as _),
        CallObjectMethodA CallBooleanMethodA CallByteMethodA CallCharMethodA CallShortMethodA
        CallIntMethodA CallLongMethodA => Raw(members::call::<VIRTUAL, u64, *const u64> as _),
        CallFloatMethod CallDoubleMethod => Raw(members::call_virtual_float as _),
        CallFloatMethodV CallDoubleMethodV => Raw(members::call::<VIRTUAL, f64, &VaList> as _),
        CallFloatMethodA CallDoubleMethodA => Raw(members::call::<VIRTUAL, f64, *const u64> as _),
        CallVoidMethod => Raw(members::call_virtual_void as _),
        CallVoidMethodV => Raw(members::call::<VIRTUAL, (), &VaList> as _),
        CallVoidMethodA => Raw(members::call::<VIRTUAL, (), *const u64> as _),

        CallStaticObjectMethod CallStaticBooleanMethod CallStaticByteMethod CallStaticCharMethod
        CallStaticShortMethod CallStaticIntMethod CallStaticLongMethod => Raw(members::call_static_word as _),
        CallStaticObjectMethodV CallStaticBooleanMethodV CallStaticByteMethodV CallStaticCharMethodV
        CallStaticShortMethodV CallStaticIntMethodV CallStaticLongMethodV
            => Raw(members::call::<STATIC, u64, &VaList> as _),
        CallStaticObjectMethodA CallStaticBooleanMethodA CallStaticByteMethodA CallStaticCharMethodA
        CallStaticShortMethodA CallStaticIntMethodA CallStaticLongMethodA
            => Raw(members::call::<STATIC, u64, *const u64> as _),
        CallStaticFloatMethod CallStaticDoubleMethod => Raw(members::call_static_float as _),
        CallStaticFloatMethodV CallStaticDoubleMethodV => Raw(members::call::<STATIC, f64, &VaList> as _),
        CallStaticFloatMethodA CallStaticDoubleMethodA => Raw(members::call::<STATIC, f64, *const u64> as _),
        CallStaticVoidMethod => Raw(members::call_static_void as _),
        CallStaticVoidMethodV => Raw(members::call::<STATIC, (), &VaList> as _),
        CallStaticVoidMethodA => Raw(members::call::<STATIC, (), *const u64> as _),

        CallNonvirtualObjectMethod CallNonvirtualBooleanMethod CallNonvirtualByteMethod
        CallNonvirtualCharMethod CallNonvirtualShortMethod CallNonvirtualIntMethod
        CallNonvirtualLongMethod => Raw(members::call_nonvirtual_word as _),
        CallNonvirtualObjectMethodV CallNonvirtualBooleanMethodV CallNonvirtualByteMethodV
        CallNonvirtualCharMethodV CallNonvirtualShortMethodV CallNonvirtualIntMethodV
        CallNonvirtualLongMethodV => Raw(members::call_nonvirtual::<u64, &VaList> as _),
        CallNonvirtualObjectMethodA CallNonvirtualBooleanMethodA CallNonvirtualByteMethodA
        CallNonvirtualCharMethodA CallNonvirtualShortMethodA CallNonvirtualIntMethodA
        CallNonvirtualLongMethodA => Raw(members::call_nonvirtual::<u64, *const u64> as _),
        CallNonvirtualFloatMethod CallNonvirtualDoubleMethod => Raw(members::call_nonvirtual_float as _),
        CallNonvirtualFloatMethodV CallNonvirtualDoubleMethodV
            => Raw(members::call_nonvirtual::<f64, &VaList> as _),
        CallNonvirtualFloatMethodA CallNonvirtualDoubleMethodA
            => Raw(members::call_nonvirtual::<f64, *const u64> as _),
        CallNonvirtualVoidMethod => Raw(members::call_nonvirtual_void as _),
        CallNonvirtualVoidMethodV => Raw(members::call_nonvirtual::<(), &VaList> as _),
        CallNonvirtualVoidMethodA => Raw(members::call_nonvirtual::<(), *const u64> as _),

        GetObjectField GetBooleanField GetByteField GetCharField GetShortField GetIntField GetLongField
            => members::get_field::<u64>,
        GetFloatField GetDoubleField => members::get_field::<f64>,
        GetStaticObjectField GetStaticBooleanField GetStaticByteField GetStaticCharField
        GetStaticShortField GetStaticIntField GetStaticLongField => members::get_static::<u64>,
        GetStaticFloatField GetStaticDoubleField => members::get_static::<f64>,
        SetObjectField SetBooleanField SetByteField SetCharField SetShortField SetIntField SetLongField
            => members::set_field::<u64>,
        SetFloatField SetDoubleField => members::set_field::<f64>,
        SetStaticObjectField SetStaticBooleanField SetStaticByteField SetStaticCharField
        SetStaticShortField SetStaticIntField SetStaticLongField => members::set_static::<u64>,
        SetStaticFloatField SetStaticDoubleField => members::set_static::<f64>,

        NewBooleanArray => arrays::new_primitive::<b'Z'>,
        NewByteArray => arrays::new_primitive::<b'B'>,
        NewCharArray => arrays::new_primitive::<b'C'>,
        NewShortArray => arrays::new_primitive::<b'S'>,
        NewIntArray => arrays::new_primitive::<b'I'>,
        NewLongArray => arrays::new_primitive::<b'J'>,
        NewFloatArray => arrays::new_primitive::<b'F'>,
        NewDoubleArray => arrays::new_primitive::<b'D'>,
        GetBooleanArrayElements GetByteArrayElements GetCharArrayElements GetShortArrayElements
        GetIntArrayElements GetLongArrayElements GetFloatArrayElements GetDoubleArrayElements => arrays::get_elements,
        ReleaseBooleanArrayElements ReleaseByteArrayElements ReleaseCharArrayElements
        ReleaseShortArrayElements ReleaseIntArrayElements ReleaseLongArrayElements
        ReleaseFloatArrayElements ReleaseDoubleArrayElements => arrays::release_elements,
        GetBooleanArrayRegion GetByteArrayRegion GetCharArrayRegion GetShortArrayRegion
        GetIntArrayRegion GetLongArrayRegion GetFloatArrayRegion GetDoubleArrayRegion => arrays::get_region,
        SetBooleanArrayRegion SetByteArrayRegion SetCharArrayRegion SetShortArrayRegion
        SetIntArrayRegion SetLongArrayRegion SetFloatArrayRegion SetDoubleArrayRegion => arrays::set_region,
        GetPrimitiveArrayCritical => arrays::get_critical,
        ReleasePrimitiveArrayCritical => Raw(arrays::release_critical as _),
        GetArrayLength => |_: &Thread, array: Object| array.length(),
        NewObjectArray => arrays::new_objects,
        GetObjectArrayElement => arrays::get_element,
        SetObjectArrayElement => arrays::set_element,
        NewDirectByteBuffer => arrays::new_direct_buffer,
        GetDirectBufferAddress => arrays::buffer_address,
        GetDirectBufferCapacity => arrays::buffer_capacity,

        NewString => strings::new,
        NewStringUTF => |thread: &mut Thread, text: Option<Utf8<'static>>| {
            text.map(|text| string::from_utf8(thread, text))
        },
        GetStringLength => |_: &Thread, text: Object| string::length(text),
        GetStringUTFLength => |_: &Thread, text: Object| string::to_utf8(text).len().min(i32::MAX as usize),
        GetStringUTFLengthAsLong => |_: &Thread, text: Object| string::to_utf8(text).len(),
        GetStringChars GetStringCritical => strings::get_chars,
        GetStringUTFChars => strings::get_utf_chars,
        ReleaseStringChars ReleaseStringCritical ReleaseStringUTFChars => Raw(strings::release as _),
        GetStringRegion => strings::get_region,
        GetStringUTFRegion => strings::get_utf_region,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_entry_after_the_reserved_ones_is_filled() {
        assert_eq!(super::table().iter().rposition(|&address| address == 0), Some(3));
    }
}
