//! The symbols of `libjvm.so` that the JDK's native libraries bind to when they load.
//!
//! Few are ever called. Most are the far end of a native method that is a builtin here, or serve a feature that
//! brolga lacks. Those exist so that the libraries load, and throw if they are reached. One that is not listed
//! here is [defined when a library asks for it](crate::late_exports), which is slower.

use std::ffi::{CStr, c_char, c_int, c_void};

use brolga_runtime::{Carrier, Thread, Thrown, clock, errors, heap};
use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;

use crate::arch::{VaList, variadic};
use crate::natives::{system, unsupported};
use crate::{embedding, jni, native_libraries};

/// Leaves an exception pending on the calling thread, which is in native code.
fn throw_in_vm(throw: impl FnOnce(&mut Thread) -> Thrown) {
    if let Some(carrier) = Carrier::current() {
        carrier.inside(throw);
    }
}

/// # Safety
/// `path` is a C string that names a library which can be trusted.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_LoadLibrary(path: *const c_char, must_throw: bool) -> *mut c_void {
    // SAFETY: the caller's contract.
    let (path, library) = unsafe { (CStr::from_ptr(path), native_libraries::open(CStr::from_ptr(path))) };
    library.unwrap_or_else(|error| {
        if must_throw {
            throw_in_vm(|thread| {
                thread.throw(errors::UNSATISFIED_LINK, format_args!("{}: {error}", path.to_string_lossy()))
            });
        }
        std::ptr::null_mut()
    })
}

/// `libjimage` inflates compressed resources with it.
#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> *mut c_void {
    native_libraries::open_own("libzip.so")
}

/// # Safety
/// `library` came from `JVM_LoadLibrary`, and none of its code is needed any more.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(library: *mut c_void) {
    // SAFETY: the caller's contract.
    unsafe { libc::dlclose(library) };
}

/// # Safety
/// `library` is open, and `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the caller's contract.
    unsafe { libc::dlsym(library, name) }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> bool {
    jni::is_supported_version(version)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> bool {
    false
}

/// Paths need no conversion on Linux.
#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    system::processors()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_CurrentTimeMillis() -> i64 {
    clock::current_time_millis()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NanoTime() -> i64 {
    clock::nano_time()
}

/// RMI asks for a collection when this many milliseconds grow too long.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> i64 {
    Carrier::current().map_or(0, |carrier| carrier.inside(|_| heap::time_since_full_collection()).as_millis() as i64)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_monitor: Option<Box<RawMutex>>) {}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(monitor: &RawMutex) -> i32 {
    monitor.lock();
    jni_sys::JNI_OK
}

/// # Safety
/// The calling thread has entered the monitor.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorExit(monitor: &RawMutex) {
    // SAFETY: the caller's contract.
    unsafe { monitor.unlock() }
}

/// The table of functions behind `libmanagement`, which reads the version when it loads. The beans' methods are
/// builtins, so the other entries are reached only by what is unsupported.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement() -> &'static [extern "C" fn() -> usize; 64] {
    extern "C" fn version() -> usize {
        0x2004_0000
    }
    extern "C" fn other() -> usize {
        refuse("this operation of java.lang.management")
    }
    &const {
        let mut functions: [extern "C" fn() -> usize; 64] = [other; 64];
        functions[2] = version;
        functions
    }
}

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: &mut VaList) -> c_int;
    fn vfprintf(file: *mut libc::FILE, format: *const c_char, arguments: &mut VaList) -> c_int;
}

/// As `vsnprintf`, but a result that does not fit is -1.
///
/// # Safety
/// As for `vsnprintf`.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: usize,
    format: *const c_char,
    arguments: &mut VaList,
) -> c_int {
    // SAFETY: the caller's contract.
    let length = if size as isize > 0 { unsafe { vsnprintf(buffer, size, format, arguments) } } else { -1 };
    if usize::try_from(length).is_ok_and(|length| length < size) { length } else { -1 }
}

/// # Safety
/// As for `vfprintf`.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut libc::FILE, format: *const c_char, arguments: &mut VaList) -> c_int {
    // SAFETY: the caller's contract.
    unsafe { embedding::vfprintf_hook().unwrap_or(vfprintf)(file, format, arguments) }
}

variadic!(#[unsafe(no_mangle)] fn jio_snprintf(3) => jio_vsnprintf);
variadic!(#[unsafe(no_mangle)] pub(crate) fn jio_fprintf(2) => jio_vfprintf);

/// Throws, and returns what is zero or null whatever the caller's type for it.
#[cold]
pub(crate) fn refuse(feature: &str) -> usize {
    throw_in_vm(|thread| unsupported(thread, feature));
    0
}

macro_rules! refused {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> usize {
            refuse(stringify!($name))
        }
    )*};
}

refused! {
    JVM_AOTEndRecording JVM_AddModuleExports JVM_AddModuleExportsToAll JVM_AddModuleExportsToAllUnnamed
    JVM_AddReadsModule JVM_AreNestMates JVM_ArrayCopy JVM_AssertionStatusDirectives JVM_BeforeHalt JVM_CallStackWalk
    JVM_ConstantPoolGetClassAt JVM_ConstantPoolGetClassAtIfLoaded JVM_ConstantPoolGetClassRefIndexAt
    JVM_ConstantPoolGetDoubleAt JVM_ConstantPoolGetFieldAt JVM_ConstantPoolGetFieldAtIfLoaded JVM_ConstantPoolGetFloatAt
    JVM_ConstantPoolGetIntAt JVM_ConstantPoolGetLongAt JVM_ConstantPoolGetMemberRefInfoAt JVM_ConstantPoolGetMethodAt
    JVM_ConstantPoolGetMethodAtIfLoaded JVM_ConstantPoolGetNameAndTypeRefIndexAt JVM_ConstantPoolGetNameAndTypeRefInfoAt
    JVM_ConstantPoolGetSize JVM_ConstantPoolGetStringAt JVM_ConstantPoolGetTagAt JVM_ConstantPoolGetUTF8At
    JVM_CreateThreadSnapshot JVM_CurrentCarrierThread JVM_CurrentThread JVM_DefineArchivedModules
    JVM_DefineClassWithSource JVM_DefineModule JVM_DesiredAssertionStatus JVM_DumpClassListToFile JVM_DumpDynamicArchive
    JVM_DumpThreads JVM_EnsureMaterializedForStackWalk_func JVM_ExpandStackFrameInfo JVM_FillInStackTrace
    JVM_FindClassFromCaller JVM_FindClassFromClass JVM_FindLoadedClass
    JVM_FindPrimitiveClass JVM_FindScopedValueBindings JVM_FindSignal JVM_FreeMemory JVM_GC JVM_GetAllThreads
    JVM_GetAndClearReferencePendingList JVM_GetArrayElement JVM_GetArrayLength JVM_GetCDSConfigStatus
    JVM_GetCPClassNameUTF JVM_GetCPFieldClassNameUTF JVM_GetCPFieldModifiers JVM_GetCPFieldSignatureUTF
    JVM_GetCPMethodClassNameUTF JVM_GetCPMethodModifiers JVM_GetCPMethodNameUTF JVM_GetCPMethodSignatureUTF
    JVM_GetCallerClass JVM_GetClassAccessFlags JVM_GetClassAnnotations JVM_GetClassCPEntriesCount JVM_GetClassCPTypes
    JVM_GetClassConstantPool JVM_GetClassContext JVM_GetClassDeclaredConstructors JVM_GetClassDeclaredFields
    JVM_GetClassDeclaredMethods JVM_GetClassFieldsCount JVM_GetClassFileVersion JVM_GetClassInterfaces
    JVM_GetClassMethodsCount JVM_GetClassModifiers JVM_GetClassNameUTF JVM_GetClassSignature JVM_GetClassSigners
    JVM_GetClassTypeAnnotations JVM_GetDeclaredClasses JVM_GetDeclaringClass JVM_GetEnclosingMethodInfo
    JVM_GetExtendedNPEMessage JVM_GetFieldIxModifiers JVM_GetFieldTypeAnnotations JVM_GetInheritedAccessControlContext
    JVM_GetMethodIxArgsSize JVM_GetMethodIxByteCode JVM_GetMethodIxByteCodeLength JVM_GetMethodIxExceptionIndexes
    JVM_GetMethodIxExceptionTableEntry JVM_GetMethodIxExceptionTableLength JVM_GetMethodIxExceptionsCount
    JVM_GetMethodIxLocalsCount JVM_GetMethodIxMaxStack JVM_GetMethodIxModifiers JVM_GetMethodIxNameUTF
    JVM_GetMethodIxSignatureUTF JVM_GetMethodParameters JVM_GetMethodTypeAnnotations JVM_GetNanoTimeAdjustment
    JVM_GetNestHost JVM_GetNestMembers JVM_GetNextThreadIdOffset JVM_GetPermittedSubclasses JVM_GetPrimitiveArrayElement
    JVM_GetProperties JVM_GetProtectionDomain JVM_GetRandomSeedForDumping JVM_GetRecordComponents
    JVM_GetSimpleBinaryName JVM_GetStackAccessControlContext JVM_GetStackTrace JVM_GetSystemPackage
    JVM_GetSystemPackages JVM_GetTemporaryDirectory JVM_GetVmArguments JVM_Halt JVM_HasReferencePendingList
    JVM_HoldsLock JVM_IHashCode JVM_InitAgentProperties JVM_InitClassName JVM_InitStackTraceElement
    JVM_InitStackTraceElementArray JVM_InitializeFromArchive JVM_InternString JVM_Interrupt JVM_InvokeMethod
    JVM_IsArrayClass JVM_IsCDSDumpingEnabled JVM_IsConstructorIx JVM_IsContainerized JVM_IsContinuationsSupported
    JVM_IsDumpingClassList JVM_IsFinalizationEnabled JVM_IsForeignLinkerSupported JVM_IsHiddenClass JVM_IsInterface
    JVM_IsPreviewEnabled JVM_IsPrimitiveClass JVM_IsRecord JVM_IsSameClassPackage JVM_IsSharingEnabled JVM_IsThreadAlive
    JVM_IsUseContainerSupport JVM_IsVMGeneratedMethodIx JVM_LatestUserDefinedLoader JVM_LogLambdaFormInvoker
    JVM_LookupDefineClass JVM_LookupLambdaProxyClassFromArchive JVM_MaxMemory JVM_MoreStackWalk
    JVM_NeedsClassInitBarrierForCDS JVM_NewArray JVM_NewInstanceFromConstructor JVM_NewMultiArray
    JVM_PhantomReferenceRefersTo JVM_PrintWarningAtDynamicAgentLoad JVM_RaiseSignal JVM_ReferenceClear JVM_ReferenceGet
    JVM_ReferenceRefersTo JVM_RegisterContinuationMethods JVM_RegisterLambdaProxyClassForArchiving JVM_RegisterSignal
    JVM_ReleaseUTF JVM_ReportFinalizationComplete JVM_ResumeThread JVM_ScopedValueCache JVM_SetArrayElement
    JVM_SetBootLoaderUnnamedModule JVM_SetClassSigners JVM_SetCurrentThread JVM_SetNativeThreadName
    JVM_SetPrimitiveArrayElement JVM_SetScopedValueCache JVM_SetStackWalkContinuation JVM_SetThreadPriority JVM_Sleep
    JVM_SleepNanos JVM_StartThread JVM_StopThread JVM_SupportsCX8 JVM_SuspendThread JVM_TakeVirtualThreadListToUnblock
    JVM_TotalMemory JVM_VirtualThreadDisableSuspend JVM_VirtualThreadEnd JVM_VirtualThreadHideFrames
    JVM_VirtualThreadMount JVM_VirtualThreadPinnedEvent JVM_VirtualThreadStart JVM_VirtualThreadUnmount
    JVM_WaitForReferencePendingList JVM_Yield
}
