//! Variable arguments in the System V ABI for x86-64.

const INTEGER_REGISTERS_END: u32 = 48;
const VECTOR_REGISTERS_END: u32 = 176;

/// What a `va_list` parameter points at.
#[derive(Clone)]
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    vector_offset: u32,
    stack: *const u64,
    registers: *const u64,
}

impl VaList {
    /// The next integer or pointer. The bits above a narrower type are undefined.
    ///
    /// # Safety
    /// The next argument must be one.
    pub unsafe fn word(&mut self) -> u64 {
        if self.integer_offset >= INTEGER_REGISTERS_END {
            // SAFETY: the registers are used up, so the argument is on the stack.
            return unsafe { self.next_on_stack() };
        }
        self.integer_offset += 8;
        // SAFETY: the offset is within the saved registers.
        unsafe { *self.registers.byte_add(self.integer_offset as usize - 8) }
    }

    /// The next `double`, which is also how a `float` is passed.
    ///
    /// # Safety
    /// The next argument must be one.
    pub unsafe fn double(&mut self) -> f64 {
        if self.vector_offset >= VECTOR_REGISTERS_END {
            // SAFETY: the registers are used up, so the argument is on the stack.
            return f64::from_bits(unsafe { self.next_on_stack() });
        }
        self.vector_offset += 16;
        // SAFETY: the offset is within the saved registers.
        f64::from_bits(unsafe { *self.registers.byte_add(self.vector_offset as usize - 16) })
    }

    unsafe fn next_on_stack(&mut self) -> u64 {
        let argument = self.stack;
        self.stack = argument.wrapping_add(1);
        // SAFETY: the caller knows that there is another argument on the stack.
        unsafe { *argument }
    }
}

/// The body of a variadic function. Its frame is the saved registers (176 bytes), then the [`VaList`].
macro_rules! call_with_va_list {
    (1, $target:path) => { $crate::arch::call_with_va_list!(1, "rsi", $target) };
    (2, $target:path) => { $crate::arch::call_with_va_list!(2, "rdx", $target) };
    (3, $target:path) => { $crate::arch::call_with_va_list!(3, "rcx", $target) };
    (4, $target:path) => { $crate::arch::call_with_va_list!(4, "r8", $target) };
    ($fixed:literal, $list_register:literal, $target:path) => {
        core::arch::naked_asm!(
            "push rbp",
            "mov rbp, rsp",
            "sub rsp, 208",
            "mov [rsp + 8], rsi",
            "mov [rsp + 16], rdx",
            "mov [rsp + 24], rcx",
            "mov [rsp + 32], r8",
            "mov [rsp + 40], r9",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movaps [rsp + 48 + 16 * \\n], xmm\\n",
            ".endr",
            "mov dword ptr [rsp + 176], {integer_offset}",
            "mov dword ptr [rsp + 180], 48",
            "lea rax, [rbp + 16]",
            "mov [rsp + 184], rax",
            "mov [rsp + 192], rsp",
            concat!("lea ", $list_register, ", [rsp + 176]"),
            "call {target}",
            "leave",
            "ret",
            integer_offset = const $fixed * 8,
            target = sym $target,
        )
    };
}
pub(crate) use call_with_va_list;

/// Where a signal interrupted its thread.
pub fn program_counter(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
}

pub fn set_program_counter(context: &mut libc::ucontext_t, pc: usize) {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] = pc as _;
}

/// Makes the thread go on after the access to memory at which it has faulted. A load gives zero: compiled code may know the
/// range of a narrow one, and index an array with it unchecked.
///
/// # Safety
/// The context is that of a fault on an access to memory.
pub unsafe fn skip_access(context: &mut libc::ucontext_t) {
    use iced_x86::{Decoder, DecoderOptions, Mnemonic, Register};
    use libc::*;
    const LONGEST: usize = 15;
    /// Where the context has each register, in the order of their numbers.
    const REGISTERS: [c_int; 16] = [
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8, REG_R9, REG_R10, REG_R11,
        REG_R12, REG_R13, REG_R14, REG_R15,
    ];
    let pc = program_counter(context);
    // SAFETY: the caller's contract. The decoder reads no further than the instruction's end.
    let bytes = unsafe { std::slice::from_raw_parts(pc as *const u8, LONGEST) };
    let instruction = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
    let is_move =
        matches!(instruction.mnemonic(), Mnemonic::Mov | Mnemonic::Movzx | Mnemonic::Movsx | Mnemonic::Movsxd);
    for first in [Register::EAX, Register::RAX] {
        let number = (instruction.op0_register() as usize).wrapping_sub(first as usize);
        if is_move && let Some(&register) = REGISTERS.get(number) {
            context.uc_mcontext.gregs[register as usize] = 0;
        }
    }
    set_program_counter(context, pc + instruction.len());
}
