//! x86-64, System V. The thread is in `r15`.

use std::arch::x86_64::_mm_loadu_si128;
use std::arch::{asm, naked_asm};
use std::ffi::c_void;
use std::io;
use std::mem::transmute_copy;
use std::sync::atomic::{Ordering, compiler_fence};

use super::register_plan::{FLOATS, INTEGERS};
use super::switching::Resumption;
use super::{Entries, Interruption, Registers, Returned};
use crate::platform::memory::CODE_CACHE;

/// As `os.arch` gives it.
pub const NAME: &str = "amd64";
/// Whether plain stores become visible in program order, so that publishing needs no barrier.
pub const STORES_ARE_ORDERED: bool = true;
pub const INTEGER_REGISTERS: usize = 6;
/// The registers that a callee preserves, but for the frame's and the thread's.
pub const PRESERVED_WORDS: usize = 4;
/// All that the runtime stub saves, which ends with those.
pub const SAVED_WORDS: usize = 46;

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// Asks for the cache line at an address, which need not be valid.
#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a hint, which never faults.
    unsafe { asm!("prefetcht0 [{}]", in(reg) address, options(nomem, nostack, preserves_flags)) };
}

/// The most that [`read_words`] and [`write_words`] take.
pub const WIDEST_MOVE: usize = 16;

/// Reads 32-bit words, each of which is whole however another thread writes it.
///
/// # Safety
/// The address is aligned to 4, and has that many words.
#[inline(always)]
pub unsafe fn read_words<const WORDS: usize>(from: usize) -> [u32; WORDS] {
    // SAFETY: the caller's contract. Read as an array, four words would go by way of the stack.
    unsafe {
        if WORDS == 4 {
            transmute_copy(&_mm_loadu_si128(from as *const _))
        } else {
            (from as *const [u32; WORDS]).read()
        }
    }
}

/// Writes 32-bit words, so that a racing thread sees each whole.
///
/// # Safety
/// As for [`read_words`].
#[inline(always)]
pub unsafe fn write_words<const WORDS: usize>(to: usize, words: [u32; WORDS]) {
    // SAFETY: the caller's contract.
    unsafe { (to as *mut [u32; WORDS]).write(words) };
    // Stops the compiler from turning a loop of these into `memmove`.
    compiler_fence(Ordering::SeqCst);
}

/// Code that jumps to `target` and changes no register.
pub fn jump_to(target: usize) -> Vec<u8> {
    [&[0xff, 0x25, 0, 0, 0, 0][..], &target.to_le_bytes()].concat()
}

/// Code that puts `upcall` into `r10`, and jumps to the upcall stub.
pub fn jump_to_upcall<E: Entries>(upcall: usize) -> Vec<u8> {
    [&[0x49, 0xba][..], &upcall.to_le_bytes(), &jump_to(upcall_stub::<E> as *const () as usize)].concat()
}

pub const DWARF_FRAME_POINTER: i32 = 6;

/// # Safety
/// The calling thread is in the signal handler that was given `context`.
pub unsafe fn interruption(context: &libc::ucontext_t) -> Interruption {
    let [pc, frame_pointer, stack] =
        [libc::REG_RIP, libc::REG_RBP, libc::REG_RSP].map(|index| context.uc_mcontext.gregs[index as usize] as usize);
    // SAFETY: each byte that is read belongs to the interrupted instruction, and each word to the stack.
    let return_address = unsafe {
        let starts_with = |bytes: &[u8]| bytes.iter().zip(pc..).all(|(&byte, at)| (at as *const u8).read() == byte);
        match () {
            _ if !CODE_CACHE.contains(&pc) => None,
            // `push rbp`, `ret`, and the jump to a stub.
            _ if starts_with(&[0x55]) || starts_with(&[0xc3]) || starts_with(&[0xff, 0x25]) => Some(stack),
            // `mov rbp, rsp`
            _ => starts_with(&[0x48, 0x89, 0xe5]).then_some(stack + 8),
        }
        .map(|address| (address as *const usize).read())
    };
    Interruption { pc, frame_pointer, return_address }
}

pub fn prepare_flushing() -> io::Result<()> {
    Ok(())
}

/// The instruction cache is coherent.
pub fn flush_instructions(_code: std::ops::Range<usize>) -> io::Result<()> {
    Ok(())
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
            "call r11",
            in("r11") function,
            in("r15") thread,
            in("rdi") first,
            lateout("rax") integer,
            in("rsi") integers[0],
            in("rdx") integers[1],
            in("rcx") integers[2],
            in("r8") integers[3],
            in("r9") integers[4],
            inlateout("xmm0") floats[0] => float,
            in("xmm1") floats[1],
            in("xmm2") floats[2],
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
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push r15",
        "push rsi",
        "mov r15, r8",
        "test rcx, rcx",
        "jnz 3f",
        "2: mov r11, rdi",
        "mov rax, rsi",
        ".irp n, 0,1,2,3,4,5,6,7",
        "movq xmm\\n, [rax + 80 + 8 * \\n]",
        ".endr",
        "mov rdi, [rax]",
        "mov rsi, [rax + 8]",
        "mov rdx, [rax + 16]",
        "mov rcx, [rax + 24]",
        "mov r8, [rax + 32]",
        "mov r9, [rax + 40]",
        "mov rax, [rax + 48]",
        "call r11",
        "mov rcx, [rbp - 16]",
        "mov [rcx], rax",
        "mov [rcx + 8], rdx",
        "movq [rcx + 80], xmm0",
        "movq [rcx + 88], xmm1",
        "mov r15, [rbp - 8]",
        ".cfi_remember_state",
        "leave",
        // A profiler's signal can start the unwinder at any instruction.
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "ret",
        ".cfi_restore_state",
        // An even number of pushes keeps the alignment.
        "3: test cl, 1",
        "jz 4f",
        "push rax",
        "4: push qword ptr [rdx + 8 * rcx - 8]",
        "dec rcx",
        "jnz 4b",
        "jmp 2b",
        ".cfi_endproc",
    )
}

/// Makes a frame that starts with the preserved registers, where a continuation finds them.
macro_rules! save_preserved {
    () => {
        "push rbp
        mov rbp, rsp
        push r14
        push r13
        push r12
        push rbx"
    };
}

macro_rules! restore_preserved {
    () => {
        "mov rbx, [rbp - 32]
        mov r12, [rbp - 24]
        mov r13, [rbp - 16]
        mov r14, [rbp - 8]"
    };
}

/// Undoes the runtime stub's saving of the other registers.
macro_rules! restore_volatile {
    () => {
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
        movaps xmm\\n, [rsp + 16 * \\n]
        .endr
        add rsp, 264
        .irp r, r11,r10,r9,r8,rdi,rsi,rdx,rcx,rax
        pop \\r
        .endr"
    };
}

/// Puts the [`Registers`] of the call at the stack pointer.
macro_rules! save_arguments {
    () => {
        "sub rsp, 144
        mov [rsp], rdi
        mov [rsp + 8], rsi
        mov [rsp + 16], rdx
        mov [rsp + 24], rcx
        mov [rsp + 32], r8
        mov [rsp + 40], r9
        .irp n, 0,1,2,3,4,5,6,7
        movq [rsp + 80 + 8 * \\n], xmm\\n
        .endr"
    };
}

/// What the entry cell of a method without compiled code leads to.
#[unsafe(naked)]
pub unsafe extern "C" fn interpreter_stub<E: Entries>() {
    naked_asm!(
        save_preserved!(),
        save_arguments!(),
        "mov rdi, r15",
        "mov rsi, rsp",
        "mov rdx, rbp",
        "call {enter}",
        "movq xmm0, rax",
        "leave",
        "ret",
        enter = sym E::enter_interpreter,
    )
}

/// What C code's call of a method handle leads to. A result in memory finds its address still in the first register.
#[unsafe(naked)]
unsafe extern "C" fn upcall_stub<E: Entries>() {
    naked_asm!(
        save_preserved!(),
        save_arguments!(),
        "mov rdi, r10",
        "mov rsi, rsp",
        "mov rdx, rbp",
        "call {enter}",
        "mov rax, [rsp]",
        "mov rdx, [rsp + 8]",
        "movq xmm0, [rsp + 80]",
        "movq xmm1, [rsp + 88]",
        "leave",
        "ret",
        enter = sym E::enter_upcall,
    )
}

/// Takes the thread and a transition. Starts that with its caller's frame pointer and return address, and leaves the VM.
///
/// # Safety
/// Compiled code calls it, at a site.
#[unsafe(naked)]
pub unsafe extern "C" fn leave_stub<E: Entries>() {
    naked_asm!("mov rax, [rsp]", "mov [rsi], rbp", "mov [rsi + 8], rax", "jmp {leave}", leave = sym E::leave_for_c)
}

/// Calls [`Entries::serve`] with the first three arguments, and preserves every register.
#[unsafe(naked)]
pub unsafe extern "C" fn runtime_stub<E: Entries>() {
    naked_asm!(
        save_preserved!(),
        ".irp r, rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11",
        "push \\r",
        ".endr",
        "sub rsp, 264",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov rcx, r15",
        "mov r8, rbp",
        "call {serve}",
        restore_volatile!(),
        "leave",
        "ret",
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
    naked_asm!(save_preserved!(), "push r15", "push r15", "mov [rdx], rbp", "call rsi", "leave", "ret")
}

/// Returns `value` from the [`escapable`] that has written `point`.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn escape(point: usize, value: usize) -> ! {
    naked_asm!("mov rbp, rdi", "mov rax, rsi", restore_preserved!(), "mov r15, [rbp - 40]", "leave", "ret")
}

/// See [`super::resume`].
#[unsafe(naked)]
pub(super) unsafe extern "C" fn resume(resumption: &mut Resumption, thread: usize) {
    naked_asm!(
        save_preserved!(),
        "push r15",
        "push rdi",
        "mov r15, rsi",
        "mov rbx, rdi",
        // The outermost frame's record.
        "lea rax, [rip + 3f]",
        "push rax",
        "push rbp",
        "sub rsp, [rbx + 16]",
        "mov r12, rsp",
        "sub rsp, [rbx + 8]",
        "mov rsi, rsp",
        "call [rbx]",
        // From here on, this is the end of the stub that the innermost frame has called.
        "mov rbp, r12",
        "mov rax, [rbx + 24]",
        "movq xmm0, rax",
        "cmp qword ptr [rbx + 8], {preserved}",
        restore_preserved!(),
        "je 2f",
        restore_volatile!(),
        "2: leave",
        "ret",
        "3: mov rcx, [rbp - 48]",
        "mov [rcx + 24], rax",
        "movq [rcx + 32], xmm0",
        "mov rcx, [rcx + 40]",
        "mov [rcx], rbx",
        "mov [rcx + 8], r12",
        "mov [rcx + 16], r13",
        "mov [rcx + 24], r14",
        restore_preserved!(),
        "mov r15, [rbp - 40]",
        "leave",
        "ret",
        preserved = const PRESERVED_WORDS * 8,
    )
}

/// Equal on two machines only if they can run the same instructions. Asking Cranelift would page much of it in.
pub fn cpu_features() -> [u32; 7] {
    let [basic, extended] = [1, 0x8000_0001].map(std::arch::x86_64::__cpuid);
    let has_structured = std::arch::x86_64::__cpuid(0).eax >= 7;
    let [b, c, d] =
        has_structured.then(|| std::arch::x86_64::__cpuid_count(7, 0)).map_or([0; 3], |it| [it.ebx, it.ecx, it.edx]);
    // The system may have left the wide registers off.
    let enabled = u32::from(is_x86_feature_detected!("avx")) + u32::from(is_x86_feature_detected!("avx512f"));
    [basic.ecx, basic.edx, extended.ecx, b, c, d, enabled]
}
