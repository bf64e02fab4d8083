//! The inside of a process in which programs run under a schedule.

use std::convert::Infallible;
use std::fs::File;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::OnceLock;

use brolga_classfile::Kind;
use brolga_jdk::Launch;
use brolga_runtime::heap::{self, allocation::new_primitive_array};
use brolga_runtime::linking::{self, Definition};
use brolga_runtime::vm::vm;
use brolga_runtime::{Loader, Reference, Thread, Throws, execution};

use super::conductor::Conductor;
use super::protocol::{self, Report};
use super::schedule::Schedule;
use super::{Stop, harness};
use crate::CreateVm;

fn start(conductor: &Conductor, arguments: &[&[String]], create_vm: CreateVm) -> Result<Launch, Stop> {
    // SAFETY: this only sets a signal, which ends a worker that hangs if the fuzzer is killed.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    let launch = create_vm(arguments.concat().into_iter().map(Into::into).collect())?;
    conductor.report(&Report::Started(vm().library.version()));
    Ok(launch)
}

/// Runs the generated programs that come in on the socket that is its standard input, until that is closed.
pub fn serve(options: &[String], create_vm: CreateVm) -> Result<Infallible, Stop> {
    let socket = File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let conductor = Conductor::install(false, socket.try_clone()?);
    let own_options = ["-Xmx512m", "-Xss256k", harness::EXPORT, harness::CONTINUATION_EXPORT, harness::VECTOR_MODULE]
        .map(String::from);
    start(conductor, &[&own_options, &harness::foreign::properties()?, options, &["Runner".into()]], create_vm)?;
    brolga_jdk::run_as_main(move |thread| {
        // The boot loader's classes are not the schedule's concern.
        for class in harness::CLASSES.iter() {
            let class = linking::define_class(thread, &Definition::new(Loader::boot(), &class.bytes))?;
            harness::foreign::bind_natives(class);
        }
        while let (Ok(schedule), Ok(classes)) = (protocol::receive(&socket), protocol::receive_bytes(&socket)) {
            thread.scope(|thread| run_generated(thread, conductor, schedule, &classes))?;
        }
        Ok(0)
    })
}

fn run_generated(thread: &mut Thread, conductor: &Conductor, schedule: Schedule, classes: &[u8]) -> Throws<()> {
    let argument = new_primitive_array(thread, Kind::Byte, classes.len())?.handle();
    argument.set_primitives(classes);
    // What is left of the thread's buffer would decide which allocations are counted.
    if schedule.collection_period > 0 {
        heap::collect_young(thread);
    }
    if schedule.after.is_none() {
        brolga_jit::forget_saved_code();
    }
    conductor.begin(schedule);
    let transcript = execution::call_static(thread, "Runner", "run", "([B)[B", &[argument.into()])?.reference();
    conductor.finish(transcript.map_or_else(String::new, |bytes| String::from_utf8_lossy(&bytes.primitives()).into()));
    Ok(())
}

/// Runs the user's program under the schedule in a file, to which it adds its reports.
pub fn run_own(journal: &Path, arguments: &[String], create_vm: CreateVm) -> Result<Infallible, Stop> {
    static CONDUCTOR: OnceLock<&Conductor> = OnceLock::new();
    extern "C" fn finish() {
        if let Some(conductor) = CONDUCTOR.get() {
            conductor.finish(String::new());
        }
    }
    let journal = File::options().read(true).append(true).open(journal)?;
    let schedule = protocol::receive(&journal)?;
    let conductor = *CONDUCTOR.get_or_init(|| Conductor::install(true, journal));
    conductor.begin(schedule);
    // The threshold makes the interpreter ask the schedule at every eighth call.
    let launch = start(conductor, &[&["-XX:CompileThreshold=64".into()], arguments], create_vm)?;
    // SAFETY: the function may run on any thread, at any time.
    unsafe { libc::atexit(finish) };
    brolga_jdk::run(launch)
}
