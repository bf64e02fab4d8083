//! AArch64, AAPCS64. The thread is in `x21`. Cranelift keeps nothing in `x16` or `x17` across a call.

use std::arch::aarch64::uint32x4_t;
use std::arch::{asm, naked_asm};
use std::ffi::c_void;
use std::io;
use std::mem::transmute_copy;

use super::register_plan::{FLOATS, INTEGERS};
use super::switching::Resumption;
use super::{Entries, Interruption, Registers, Returned};
use crate::platform::memory::CODE_CACHE;
use crate::platform::os_thread;

/// As `os.arch` gives it.
pub const NAME: &str = "aarch64";
/// Whether plain stores become visible in program order, so that publishing needs no barrier.
pub const STORES_ARE_ORDERED: bool = false;
pub const INTEGER_REGISTERS: usize = 8;
/// The registers that a callee preserves, but for the frame's. The thread's has a place among them, and is not loaded from it.
pub const PRESERVED_WORDS: usize = 18;
/// All that the runtime stub saves, which ends with those.
pub const SAVED_WORDS: usize = 102;

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: reads a register.
    unsafe { asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// Asks for the cache line at an address, which need not be valid.
#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a hint, which never faults.
    unsafe { asm!("prfm pldl1keep, [{}]", in(reg) address, options(nomem, nostack, preserves_flags)) };
}

pub const WIDEST_MOVE: usize = 4;

/// Reads 32-bit words, each of which is whole however another thread writes it. `ldr q` would promise that only at
/// multiples of 8.
///
/// # Safety
/// The address is aligned to 4, and has that many words.
#[inline(always)]
pub unsafe fn read_words<const WORDS: usize>(from: usize) -> [u32; WORDS] {
    const { assert!(WORDS == 4) };
    let words: uint32x4_t;
    // SAFETY: the caller's contract, and both types are four words.
    unsafe {
        asm!("ld1 {{{:v}.4s}}, [{}]", out(vreg) words, in(reg) from, options(readonly, nostack, preserves_flags));
        transmute_copy(&words)
    }
}

/// Writes 32-bit words, so that a racing thread sees each whole.
///
/// # Safety
/// As for [`read_words`].
#[inline(always)]
pub unsafe fn write_words<const WORDS: usize>(to: usize, words: [u32; WORDS]) {
    const { assert!(WORDS == 4) };
    // SAFETY: as above.
    unsafe {
        let words: uint32x4_t = transmute_copy(&words);
        asm!("st1 {{{:v}.4s}}, [{}]", in(vreg) words, in(reg) to, options(nostack, preserves_flags));
    }
}

/// Code that jumps to `target`, through `x16`.
pub fn jump_to(target: usize) -> Vec<u8> {
    [&LOAD_X16.to_le_bytes()[..], &BRANCH_X16.to_le_bytes(), &target.to_le_bytes()].concat()
}

/// Code that puts `upcall` into `x17`, and jumps to the upcall stub.
pub fn jump_to_upcall<E: Entries>(upcall: usize) -> Vec<u8> {
    /// `ldr x17, .+24` and `nop`, which keeps the two addresses aligned.
    const START: [u32; 2] = [0x5800_00d1, 0xd503_201f];
    let jump = jump_to(upcall_stub::<E> as *const () as usize);
    [START.map(u32::to_le_bytes).as_flattened(), &jump, &upcall.to_le_bytes()].concat()
}

const LOAD_X16: u32 = 0x5800_0050;
const BRANCH_X16: u32 = 0xd61f_0200;

pub const DWARF_FRAME_POINTER: i32 = 29;

/// # Safety
/// The calling thread is in the signal handler that was given `context`.
pub unsafe fn interruption(context: &libc::ucontext_t) -> Interruption {
    /// `stp x29, x30, [sp, #-16]!`, `mov x29, sp`, `ret`, and the jump to a stub.
    const FRAMELESS: [u32; 5] = [0xa9bf_7bfd, 0x9100_03fd, 0xd65f_03c0, LOAD_X16, BRANCH_X16];
    let (pc, registers) = (context.uc_mcontext.pc as usize, &context.uc_mcontext.regs);
    // SAFETY: the code cache is readable.
    let is_frameless = CODE_CACHE.contains(&pc) && FRAMELESS.contains(&unsafe { (pc as *const u32).read() });
    let return_address = is_frameless.then_some(registers[30] as usize);
    Interruption { pc, frame_pointer: registers[29] as usize, return_address }
}

/// Comes before [`flush_instructions`]. It is quick while the process has one thread.
pub fn prepare_flushing() -> io::Result<()> {
    membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE)
}

/// Makes new code visible to every core's instruction fetch. The caches are cleaned through the executable mapping,
/// and then each core that runs one of our threads discards what it has fetched ahead, which may be earlier code at
/// the same address. So a caller needs no `isb` between reading an entry cell and jumping.
pub fn flush_instructions(code: std::ops::Range<usize>) -> io::Result<()> {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: the range is mapped.
    unsafe { __clear_cache(code.start, code.end) };
    membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE)
}

fn membarrier(command: libc::c_int) -> io::Result<()> {
    os_thread::membarrier(command).map_err(|cause| {
        io::Error::new(cause.kind(), format!("the kernel refuses membarrier, which the code cache needs: {cause}"))
    })
}

/// # Safety
/// `function` takes `first`, and then some of these arguments.
#[inline(always)]
pub(super) unsafe fn call_planned(
    function: usize,
    first: usize,
    integers: [u64; INTEGERS],
    floats: [u64; FLOATS],
    thread: usize,
) -> Returned {
    let (integer, float);
    // SAFETY: the caller's contract. Compiled code keeps the platform's convention, and the thread's register.
    unsafe {
        asm!(
            "blr x16",
            in("x16") function,
            in("x21") thread,
            inlateout("x0") first as u64 => integer,
            in("x1") integers[0],
            in("x2") integers[1],
            in("x3") integers[2],
            in("x4") integers[3],
            in("x5") integers[4],
            inlateout("d0") floats[0] => float,
            in("d1") floats[1],
            in("d2") floats[2],
            clobber_abi("C"),
        );
    }
    Returned { integer, float }
}

/// Calls with the registers and with `count` words on the stack, and leaves the results in the registers.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn call(
    function: usize,
    registers: *mut Registers,
    stack: *const u64,
    count: usize,
    thread: usize,
) {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-32]!",
        ".cfi_def_cfa_offset 32",
        ".cfi_offset x29, -32",
        ".cfi_offset x30, -24",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "stp x21, x1, [sp, #16]",
        "mov x21, x4",
        "add x9, x3, #1",
        "and x9, x9, #-2",
        "sub sp, sp, x9, lsl #3",
        "2: cbz x3, 3f",
        "sub x3, x3, #1",
        "ldr x9, [x2, x3, lsl #3]",
        "str x9, [sp, x3, lsl #3]",
        "b 2b",
        "3: mov x16, x0",
        "mov x9, x1",
        "ldp x0, x1, [x9]",
        "ldp x2, x3, [x9, #16]",
        "ldp x4, x5, [x9, #32]",
        "ldp x6, x7, [x9, #48]",
        "ldr x8, [x9, #64]",
        "ldp d0, d1, [x9, #80]",
        "ldp d2, d3, [x9, #96]",
        "ldp d4, d5, [x9, #112]",
        "ldp d6, d7, [x9, #128]",
        "blr x16",
        "mov sp, x29",
        "ldp x21, x9, [sp, #16]",
        "stp x0, x1, [x9]",
        "stp d0, d1, [x9, #80]",
        "stp d2, d3, [x9, #96]",
        "ldp x29, x30, [sp], #32",
        // A profiler's signal can start the unwinder at any instruction.
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

/// Stores or loads the preserved registers but for the thread's, in the 144 bytes below an address.
macro_rules! move_preserved {
    ($pair:literal, $single:literal, $end:literal) => {
        concat!(
            concat!($pair, " x19, x20, [", $end, ", #-144]\n"),
            concat!($single, " x22, [", $end, ", #-120]\n"),
            concat!($pair, " x23, x24, [", $end, ", #-112]\n"),
            concat!($pair, " x25, x26, [", $end, ", #-96]\n"),
            concat!($pair, " x27, x28, [", $end, ", #-80]\n"),
            concat!($pair, " d8, d9, [", $end, ", #-64]\n"),
            concat!($pair, " d10, d11, [", $end, ", #-48]\n"),
            concat!($pair, " d12, d13, [", $end, ", #-32]\n"),
            concat!($pair, " d14, d15, [", $end, ", #-16]"),
        )
    };
}

/// Makes a frame that starts with the preserved registers, where a continuation finds them.
macro_rules! save_preserved {
    () => {
        concat!("stp x29, x30, [sp, #-16]!\n mov x29, sp\n sub sp, sp, #144\n", move_preserved!("stp", "stur", "x29"))
    };
}

macro_rules! restore_preserved {
    () => {
        move_preserved!("ldp", "ldur", "x29")
    };
}

/// Undoes the runtime stub's saving of the other registers.
macro_rules! restore_volatile {
    () => {
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
        ldr q\\n, [sp, #16 * \\n]
        .endr
        .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18
        ldr x\\n, [sp, #512 + 8 * \\n]
        .endr"
    };
}

macro_rules! leave {
    () => {
        "mov sp, x29
        ldp x29, x30, [sp], #16
        ret"
    };
}

/// Puts the [`Registers`] of the call at the stack pointer.
macro_rules! save_arguments {
    () => {
        "stp x0, x1, [sp, #-144]!
        stp x2, x3, [sp, #16]
        stp x4, x5, [sp, #32]
        stp x6, x7, [sp, #48]
        str x8, [sp, #64]
        stp d0, d1, [sp, #80]
        stp d2, d3, [sp, #96]
        stp d4, d5, [sp, #112]
        stp d6, d7, [sp, #128]"
    };
}

/// What the entry cell of a method without compiled code leads to.
#[unsafe(naked)]
pub unsafe extern "C" fn interpreter_stub<E: Entries>() {
    naked_asm!(
        save_preserved!(),
        save_arguments!(),
        "mov x0, x21",
        "mov x1, sp",
        "mov x2, x29",
        "bl {enter}",
        "fmov d0, x0",
        leave!(),
        enter = sym E::enter_interpreter,
    )
}

/// What C code's call of a method handle leads to.
#[unsafe(naked)]
unsafe extern "C" fn upcall_stub<E: Entries>() {
    naked_asm!(
        save_preserved!(),
        save_arguments!(),
        "mov x0, x17",
        "mov x1, sp",
        "mov x2, x29",
        "bl {enter}",
        "ldp x0, x1, [sp]",
        "ldp d0, d1, [sp, #80]",
        "ldp d2, d3, [sp, #96]",
        leave!(),
        enter = sym E::enter_upcall,
    )
}

/// Takes the thread and a transition. Starts that with its caller's frame pointer and return address, and leaves the VM.
///
/// # Safety
/// Compiled code calls it, at a site.
#[unsafe(naked)]
pub unsafe extern "C" fn leave_stub<E: Entries>() {
    naked_asm!("stp x29, x30, [x1]", "b {leave}", leave = sym E::leave_for_c)
}

/// Calls [`Entries::serve`] with the first three arguments, and preserves every register.
#[unsafe(naked)]
pub unsafe extern "C" fn runtime_stub<E: Entries>() {
    naked_asm!(
        save_preserved!(),
        "sub sp, sp, #672",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18",
        "str x\\n, [sp, #512 + 8 * \\n]",
        ".endr",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
        "str q\\n, [sp, #16 * \\n]",
        ".endr",
        "mov x3, x21",
        "mov x4, x29",
        "bl {serve}",
        restore_volatile!(),
        leave!(),
        serve = sym E::serve,
    )
}

/// Saves the registers that a callee preserves, writes its frame pointer to `point`, and calls `body` with `context`.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn escapable(
    context: *mut c_void,
    body: extern "C" fn(*mut c_void) -> usize,
    point: *mut usize,
) -> usize {
    naked_asm!(save_preserved!(), "stur x21, [x29, #-128]", "str x29, [x2]", "blr x1", leave!())
}

/// Returns `value` from the [`escapable`] that has written `point`.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn escape(point: usize, value: usize) -> ! {
    naked_asm!("mov x29, x0", "mov x0, x1", restore_preserved!(), "ldur x21, [x29, #-128]", leave!())
}

/// See [`super::resume`].
#[unsafe(naked)]
pub(super) unsafe extern "C" fn resume(resumption: &mut Resumption, thread: usize) {
    naked_asm!(
        save_preserved!(),
        "stp x21, x0, [sp, #-16]!",
        "mov x21, x1",
        "mov x19, x0",
        // The outermost frame's record.
        "adr x9, 3f",
        "stp x29, x9, [sp, #-16]!",
        "ldp x22, x9, [x19, #8]",
        "sub sp, sp, x9",
        "mov x20, sp",
        "sub sp, sp, x22",
        "mov x1, sp",
        "ldr x9, [x19]",
        "blr x9",
        // From here on, this is the end of the stub that the innermost frame has called.
        "mov x29, x20",
        "ldr x0, [x19, #24]",
        "fmov d0, x0",
        "cmp x22, #{preserved}",
        restore_preserved!(),
        "b.eq 2f",
        restore_volatile!(),
        "2:",
        leave!(),
        "3: ldp x21, x9, [x29, #-160]",
        "str x0, [x9, #24]",
        "str d0, [x9, #32]",
        "ldr x9, [x9, #40]",
        "add x9, x9, #{preserved}",
        move_preserved!("stp", "stur", "x9"),
        restore_preserved!(),
        leave!(),
        preserved = const PRESERVED_WORDS * 8,
    )
}

/// Equal on two machines only if they can run the same instructions.
pub fn cpu_features() -> [u64; 2] {
    // SAFETY: `getauxval` has no preconditions.
    [libc::AT_HWCAP, libc::AT_HWCAP2].map(|entry| unsafe { libc::getauxval(entry) })
}
