//! `JNI_CreateJavaVM`, which takes the place of `main` in a host. In the executable it finds that a VM exists.

use std::ffi::c_void;

use brolga_jdk::embedding::{self, Request};

use crate::{Process, command_line, create_vm};

/// # Safety
/// As for [`embedding::create`].
#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_CreateJavaVM(vm: *mut usize, env: *mut usize, arguments: *const c_void) -> i32 {
    let create_requested = |Request { jdk, options, ignores_unrecognized }| {
        let configuration =
            command_line::configure_for_host(options, ignores_unrecognized, &mut Process { is_quiet: false })?;
        create_vm(jdk, configuration, None)
    };
    // SAFETY: the caller's contract.
    unsafe { embedding::create(vm, env, arguments.cast(), create_requested) }
}
