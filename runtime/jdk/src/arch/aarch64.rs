//! Variable arguments in the procedure call standard for AArch64.

/// What a `va_list` parameter points at. Each offset is negative until its registers are used up.
#[derive(Clone)]
#[repr(C)]
pub struct VaList {
    stack: *const u64,
    integers_end: *const u64,
    vectors_end: *const u64,
    integer_offset: i32,
    vector_offset: i32,
}

impl VaList {
    /// The next integer or pointer. The bits above a narrower type are undefined.
    ///
    /// # Safety
    /// The next argument must be one.
    pub unsafe fn word(&mut self) -> u64 {
        if self.integer_offset >= 0 {
            // SAFETY: the registers are used up, so the argument is on the stack.
            return unsafe { self.next_on_stack() };
        }
        self.integer_offset += 8;
        // SAFETY: the offset is within the saved registers.
        unsafe { *self.integers_end.byte_offset(self.integer_offset as isize - 8) }
    }

    /// The next `double`, which is also how a `float` is passed.
    ///
    /// # Safety
    /// The next argument must be one.
    pub unsafe fn double(&mut self) -> f64 {
        if self.vector_offset >= 0 {
            // SAFETY: the registers are used up, so the argument is on the stack.
            return f64::from_bits(unsafe { self.next_on_stack() });
        }
        self.vector_offset += 16;
        // SAFETY: the offset is within the saved registers.
        f64::from_bits(unsafe { *self.vectors_end.byte_offset(self.vector_offset as isize - 16) })
    }

    unsafe fn next_on_stack(&mut self) -> u64 {
        let argument = self.stack;
        self.stack = argument.wrapping_add(1);
        // SAFETY: the caller knows that there is another argument on the stack.
        unsafe { *argument }
    }
}

/// The body of a variadic function. Its frame is the frame record, the [`VaList`] at 16, the vector registers at 48
/// and the integer registers at 176.
macro_rules! call_with_va_list {
    ($fixed:literal, $target:path) => {
        core::arch::naked_asm!(
            "stp x29, x30, [sp, #-240]!",
            "mov x29, sp",
            "stp q0, q1, [sp, #48]",
            "stp q2, q3, [sp, #80]",
            "stp q4, q5, [sp, #112]",
            "stp q6, q7, [sp, #144]",
            "stp x0, x1, [sp, #176]",
            "stp x2, x3, [sp, #192]",
            "stp x4, x5, [sp, #208]",
            "stp x6, x7, [sp, #224]",
            "add x9, sp, #240",
            "stp x9, x9, [sp, #16]",
            "add x9, sp, #176",
            "str x9, [sp, #32]",
            "mov w9, #{integer_offset}",
            "mov w10, #-128",
            "stp w9, w10, [sp, #40]",
            concat!("add x", $fixed, ", sp, #16"),
            "bl {target}",
            "ldp x29, x30, [sp], #240",
            "ret",
            integer_offset = const ($fixed - 8) * 8,
            target = sym $target,
        )
    };
}
pub(crate) use call_with_va_list;

/// Where a signal interrupted its thread.
pub fn program_counter(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.pc as usize
}

pub fn set_program_counter(context: &mut libc::ucontext_t, pc: usize) {
    context.uc_mcontext.pc = pc as _;
}

/// Makes the thread go on after the access to memory at which it has faulted. A load gives zero: compiled code may know the
/// range of a narrow one, and index an array with it unchecked.
///
/// # Safety
/// The context is that of a fault on an access to memory.
pub unsafe fn skip_access(context: &mut libc::ucontext_t) {
    let pc = program_counter(context);
    // SAFETY: the caller's contract.
    let instruction = unsafe { (pc as *const u32).read() };
    let bits = |lowest: u32, count: u32| instruction >> lowest & ((1 << count) - 1);
    // Both are loads of one general register: `ldr` and its narrow forms, and `ldar`.
    let is_plain_load = bits(26, 4) == 0b1110 && bits(22, 2) != 0;
    let is_acquiring_load = bits(21, 9) == 0b0_0100_0110;
    // Number 31 is the zero register, which the context lacks.
    if let Some(register) = context.uc_mcontext.regs.get_mut(bits(0, 5) as usize)
        && (is_plain_load || is_acquiring_load)
    {
        *register = 0;
    }
    set_program_counter(context, pc + 4);
}
