//! Finds methods and fields, calls the former and accesses the latter. An ID is the member's address.

use brolga_classfile::{Access, Kind, Utf8, descriptor};
use brolga_runtime::execution::{self, bind_native, installed_code, unbind_native};
use brolga_runtime::linking::{self, lookup};
use brolga_runtime::{Carrier, Class, Field, Handle, Method, Object, Reference, Slot, Thread, Throws, Value, errors};
use jni_sys::JNINativeMethod;
use smallvec::SmallVec;

use super::entry::{Argument, Buffer, Register, Returned, Status, run};
use super::exceptions::fatal;
use super::references::Jobject;
use crate::arch::{VaList, variadic};
use crate::natives::reflection::{self, allocate_instance};

pub fn method_id<const IS_STATIC: bool>(
    thread: &mut Thread,
    class: &'static Class,
    name: Option<Utf8<'static>>,
    descriptor: Utf8<'static>,
) -> Throws<&'static Method> {
    linking::initialize(thread, class)?;
    let name = name.unwrap_or("<init>".into());
    // A signature-polymorphic method has only the descriptor that it is declared with.
    let fits = |method: &&Method| method.is_static() == IS_STATIC && method.descriptor == descriptor;
    lookup::method(class, name, descriptor).ok().filter(fits).ok_or_else(|| {
        let (modifier, class) = (if IS_STATIC { "static " } else { "" }, class.descriptor());
        thread.throw(errors::NO_SUCH_METHOD, format_args!("{modifier}{}.{name}{descriptor}", Utf8(&class)))
    })
}

pub fn field_id<const IS_STATIC: bool>(
    thread: &mut Thread,
    class: &'static Class,
    name: Utf8<'static>,
    descriptor: Utf8<'static>,
) -> Throws<&'static Field> {
    linking::initialize(thread, class)?;
    // Unlike in resolution, a field of the other sort hides nothing.
    let fits = |field: &Field| field.is_static() == IS_STATIC;
    lookup::first_field(class, name, descriptor, fits).ok_or_else(|| match IS_STATIC {
        true => thread.throw(errors::NO_SUCH_FIELD, name),
        false => thread.throw(errors::NO_SUCH_FIELD, format_args!("{class}.{name} {descriptor}")),
    })
}

/// The Java value of a C one, which is a `jobject` if the kind says so.
fn value(thread: &Thread, kind: Kind, bits: Slot) -> Value {
    match kind {
        Kind::Reference => thread.handle_of(Jobject(bits.0).get(thread)).into(),
        // SAFETY: the kind is a primitive one.
        _ => unsafe { Value::from_slot(thread, kind, bits) },
    }
}

/// Stops the VM unless the field is in what the C code has passed with its ID: an object, or a class.
#[inline(always)]
fn check_holder(thread: &Thread, holder: Object, field: &Field) {
    #[cold]
    fn refuse(thread: &Thread, holder: Object, field: &Field) -> ! {
        match field.is_static() {
            true => fatal(thread, format_args!("the field {field} is static")),
            false if holder == field.class().mirror(thread) => {
                fatal(thread, format_args!("the field {field} is not static"))
            }
            false => fatal(thread, format_args!("the field {field} is not in a {}", holder.class())),
        }
    }
    if !field.is_in(holder) {
        refuse(thread, holder, field);
    }
}

pub fn get_field<R: Register>(thread: &Thread, holder: Object, field: &'static Field) -> Returned<R> {
    check_holder(thread, holder, field);
    Returned::new(Value::of_field(thread, field, holder))
}

/// The store narrows the value, so a `boolean` is its lowest bit, as with `putfield`.
pub fn set_field<R: Register>(thread: &mut Thread, holder: Handle, field: &'static Field, new: R) {
    check_holder(thread, holder.object(thread), field);
    installed_code::prepare_to_write(thread, field);
    value(thread, field.kind, Slot(new.bits())).store_in(field, holder);
}

/// The class is not read, as on HotSpot: libraries pass null, or a local reference that has ended.
pub fn get_static<R: Register>(thread: &Thread, _class: u64, field: &'static Field) -> Returned<R> {
    get_field(thread, field.class().mirror(thread), field)
}

pub fn set_static<R: Register>(thread: &mut Thread, _class: u64, field: &'static Field, new: R) {
    let mirror = thread.handle(field.class().mirror(thread));
    set_field(thread, mirror, field, new);
}

/// Where the arguments of a call come from.
pub trait Source {
    /// Returns a function that yields one after another, and leaves the source fit to be passed again.
    ///
    /// # Safety
    /// The function is called with the kind of each argument in turn.
    unsafe fn reader(self) -> impl FnMut(Kind) -> u64;
}

/// An array of `jvalue`.
impl Source for *const u64 {
    unsafe fn reader(mut self) -> impl FnMut(Kind) -> u64 {
        // SAFETY: the caller's contract.
        move |_| unsafe {
            self = self.add(1);
            self.sub(1).read_volatile()
        }
    }
}

impl Source for &VaList {
    unsafe fn reader(self) -> impl FnMut(Kind) -> u64 {
        let mut list = self.clone();
        // SAFETY: the caller's contract.
        move |kind| unsafe {
            match kind {
                Kind::Float => (list.double() as f32).to_bits().into(),
                Kind::Double => list.double().to_bits(),
                _ => list.word(),
            }
        }
    }
}

/// How a call uses its subject, which is an object or a class.
pub mod mode {
    pub const VIRTUAL: u8 = 0;
    pub const NONVIRTUAL: u8 = 1;
    pub const STATIC: u8 = 2;
    pub const NEW: u8 = 3;
}

fn invoke(
    thread: &mut Thread,
    mode: u8,
    subject: Jobject,
    method: &'static Method,
    source: impl Source,
) -> Throws<Value> {
    if method.is_static() != (mode == mode::STATIC) {
        fatal(
            thread,
            format_args!("the method {method} is {}", if method.is_static() { "static" } else { "not static" }),
        );
    }
    let subject =
        |thread: &mut Thread| thread.handle_of(subject.get(thread)).ok_or_else(|| errors::null_pointer(thread));
    let receiver = match mode {
        mode::STATIC => {
            linking::initialize(thread, method.class())?;
            None
        }
        mode::NEW => {
            let class = subject(thread)?.mirrored();
            Some(allocate_instance(thread, class)?.handle())
        }
        _ => Some(subject(thread)?),
    };
    let mut arguments: SmallVec<[Value; 8]> = receiver.into_iter().map(Value::from).collect();
    // SAFETY: JNI's contract: the arguments are those of the method's descriptor.
    let mut next = unsafe { source.reader() };
    for kind in descriptor::parameters(method.descriptor).map(Kind::of) {
        arguments.push(value(thread, kind, Slot(next(kind)).narrowed(kind)));
    }
    match mode {
        mode::VIRTUAL => execution::call_selected(thread, method, &arguments),
        mode::NEW => execution::call(thread, method, &arguments).map(|_| receiver.into()),
        _ => execution::call(thread, method, &arguments),
    }
}

/// The `A` and `V` forms of `Call<Type>Method`, `CallStatic<Type>Method` and `NewObject`.
pub extern "C" fn call<const MODE: u8, R: Register, S: Source>(
    carrier: &Carrier,
    subject: Jobject,
    method: Option<&'static Method>,
    source: S,
) -> R {
    run(carrier, |thread| {
        let method = method.ok_or_else(|| errors::null_pointer(thread))?;
        invoke(thread, MODE, subject, method, source).map(Returned::<R>::new)
    })
}

pub extern "C" fn call_nonvirtual<R: Register, S: Source>(
    carrier: &Carrier,
    receiver: Jobject,
    _class: Jobject,
    method: Option<&'static Method>,
    source: S,
) -> R {
    call::<{ mode::NONVIRTUAL }, R, S>(carrier, receiver, method, source)
}

type List = &'static VaList;

variadic!(pub fn new_object(3) => call::<{ mode::NEW }, u64, List>);
variadic!(pub fn call_virtual_word(3) => call::<{ mode::VIRTUAL }, u64, List>);
variadic!(pub fn call_virtual_float(3) => call::<{ mode::VIRTUAL }, f64, List>);
variadic!(pub fn call_virtual_void(3) => call::<{ mode::VIRTUAL }, (), List>);
variadic!(pub fn call_static_word(3) => call::<{ mode::STATIC }, u64, List>);
variadic!(pub fn call_static_float(3) => call::<{ mode::STATIC }, f64, List>);
variadic!(pub fn call_static_void(3) => call::<{ mode::STATIC }, (), List>);
variadic!(pub fn call_nonvirtual_word(4) => call_nonvirtual::<u64, List>);
variadic!(pub fn call_nonvirtual_float(4) => call_nonvirtual::<f64, List>);
variadic!(pub fn call_nonvirtual_void(4) => call_nonvirtual::<(), List>);

pub fn register_natives(
    thread: &mut Thread,
    class: &'static Class,
    natives: Buffer<JNINativeMethod>,
    count: i32,
) -> Throws<Status> {
    for native in natives.items(count.max(0) as usize) {
        // SAFETY: JNI's contract.
        let [name, descriptor] = [native.name, native.signature].map(|text| unsafe { Utf8::from_c(thread, text) });
        let (name, descriptor) = name.zip(descriptor).ok_or_else(|| errors::null_pointer(thread))?;
        let mut refuse = |problem| {
            let method = Method::spell(format_args!("{class}.{name}"), descriptor);
            Err(thread.throw(errors::NO_SUCH_METHOD, format_args!("Method '{method}' {problem}")))
        };
        match lookup::method(class, name, descriptor).ok() {
            None => return refuse("name or signature does not match"),
            Some(method) if !method.access.contains(Access::NATIVE) => return refuse("is not declared as native"),
            Some(method) if native.fnPtr.is_null() => unbind_native(method),
            // SAFETY: JNI's contract.
            Some(method) => unsafe { bind_native(method, native.fnPtr as usize) },
        }
    }
    Ok(Status)
}

pub fn unregister_natives(_: &Thread, class: &'static Class) -> Status {
    for method in class.methods.iter().filter(|method| method.access.contains(Access::NATIVE)) {
        unbind_native(method);
    }
    Status
}

pub fn from_reflected_method(thread: &mut Thread, reflected: Handle) -> Throws<&'static Method> {
    let method = reflection::method_of(reflected.object(thread));
    linking::initialize(thread, method.class())?;
    Ok(method)
}

pub fn from_reflected_field(thread: &mut Thread, reflected: Handle) -> Throws<&'static Field> {
    let field = reflection::field_of(reflected.object(thread));
    linking::initialize(thread, field.class())?;
    Ok(field)
}

pub fn to_reflected_method(thread: &mut Thread, _class: u64, method: &'static Method) -> Throws<Handle> {
    reflection::reflect_method(thread, method)
}

pub fn to_reflected_field(thread: &mut Thread, _class: u64, field: &'static Field) -> Throws<Handle> {
    reflection::reflect_field(thread, field)
}
