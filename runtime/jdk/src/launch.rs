//! What the `java` launcher does with a booted VM. The library's `LauncherHelper` finds and checks the main class.

use std::os::unix::ffi::OsStrExt;

use brolga_classfile::Kind;
use brolga_runtime::execution::{self, array_from};
use brolga_runtime::heap::allocation::primitive_array_of;
use brolga_runtime::heap::string;
use brolga_runtime::known::known;
use brolga_runtime::vm::{fatal, vm};
use brolga_runtime::{Handle, Reference, Thread, Throws, Value, complain, console, inform, linking};

use crate::embedding::Stage;
use crate::{Action, Launch, Stream, boot, diagnostics, flags, os_text, release, threads};

const HELPER: &str = "sun/launcher/LauncherHelper";

/// Boots the class library on the VM that has been created, carries out `launch`, and ends the process.
pub fn run(launch: Launch) -> ! {
    run_as_main(move |thread| carry_out(thread, &launch))
}

/// The same with a function, which returns the exit status, in place of the launcher.
pub fn run_as_main(main: impl FnOnce(&mut Thread) -> Throws<i32> + Send + 'static) -> ! {
    diagnostics::crash::report_panics();
    Stage::Launched.enter();
    // SAFETY: the VM has just been created, and no thread has been started.
    let has_snapshot = unsafe { boot::prepare_process() };
    // The process's first thread has a stack whose size `-Xss` cannot choose.
    let started = threads::spawn(vm().options.stack_size, move |thread| {
        let thread = thread.unwrap_or_else(|error| fatal(format_args!("cannot start the main thread: {error}")));
        if let Err(failure) = thread.scope(|thread| boot::boot(thread, has_snapshot)) {
            if let boot::Failure::Thrown = failure {
                inform!("Error occurred during initialization of VM\n{}\n", boot::describe_pending(thread));
            }
            boot::halt(thread, 1);
        }
        let status = thread.scope(main).unwrap_or(1);
        boot::finish_program(thread);
        boot::halt(thread, status)
    });
    if let Err(error) = started {
        fatal(format_args!("cannot start the main thread: {error}"));
    }
    loop {
        std::thread::park();
    }
}

/// Returns the exit status.
fn carry_out(thread: &mut Thread, launch: &Launch) -> Throws<i32> {
    thread.outside(|| console::display(os_text::unescape(&flags::report()).as_bytes()));
    if let Some(option) = &launch.show_settings {
        let options = &vm().options;
        let [initial, max, stack] =
            [options.initial_heap_size, options.max_heap_size, options.stack_size].map(|size| Value::Long(size as i64));
        let arguments = [true.into(), string::new(thread, option)?.into(), initial, max, stack];
        execution::call_static(thread, HELPER, "showSettings", "(ZLjava/lang/String;JJJ)V", &arguments)?;
    }
    if let Some(stream) = launch.version {
        execution::call_static(thread, "java/lang/VersionProps", "print", "(Z)V", &[(stream == Stream::Error).into()])?;
    }
    // The numbers are the helper's launch modes.
    let (mode, what) = match &launch.action {
        Action::Class(name) => (1, name.as_str()),
        Action::Jar(path) => (2, path.as_str()),
        Action::Module(name) => (3, name.as_str()),
        Action::Source => (4, release::source_launcher()),
        Action::Nothing => return Ok(0),
        Action::Usage(text) => {
            complain!("{text}");
            return Ok(1);
        }
        Action::ListModules => return execution::call_static(thread, HELPER, "listModules", "()V", &[]).map(|_| 0),
        Action::DescribeModule(name) => {
            let name = os_text::decode(thread, name)?;
            return execution::call_static(thread, HELPER, "describeModule", "(Ljava/lang/String;)V", &[name.into()])
                .map(|_| 0);
        }
    };
    let arguments = [true.into(), mode.into(), platform_string(thread, os_text::unescape(what).as_bytes())?.into()];
    let main_class = execution::call_static(
        thread,
        HELPER,
        "checkAndLoadMain",
        "(ZILjava/lang/String;)Ljava/lang/Class;",
        &arguments,
    )?;
    if let Some(main_class) = main_class.reference()
        && !launch.is_dry_run
    {
        run_main(thread, main_class, launch)?;
    }
    Ok(0)
}

fn run_main(thread: &mut Thread, main_class: Handle, launch: &Launch) -> Throws<()> {
    let class = main_class.mirrored();
    let helper = linking::boot_class(thread, HELPER)?;
    let (is_static, takes_arguments) = release::main_form(thread, helper);
    // The program's first identity hashes do not depend on how the VM has started.
    thread.seed_hashes(u64::MAX);
    linking::initialize(thread, class)?;
    let main =
        execution::method_of(thread, class, "main", if takes_arguments { "([Ljava/lang/String;)V" } else { "()V" })?;
    let mut arguments = Vec::new();
    if !is_static {
        arguments.push(execution::construct(thread, class, "()V", &[])?.into());
    }
    if takes_arguments {
        let strings = array_from(thread, known().string, &launch.arguments, |thread, text| {
            platform_string(thread, text.as_bytes())
        })?;
        arguments.push(strings.into());
    }
    if is_static {
        execution::call(thread, main, &arguments)?;
    } else {
        execution::call_selected(thread, main, &arguments)?;
    }
    Ok(())
}

/// Decodes an argument by the locale's encoding.
fn platform_string(thread: &mut Thread, bytes: &[u8]) -> Throws<Option<Handle>> {
    if bytes.is_ascii() {
        return string::new(thread, &String::from_utf8_lossy(bytes)).map(Some);
    }
    let array = primitive_array_of(thread, Kind::Byte, bytes)?.handle();
    let arguments = [true.into(), array.into()];
    Ok(execution::call_static(thread, HELPER, "makePlatformString", "(Z[B)Ljava/lang/String;", &arguments)?.reference())
}
