//! The one table of operations: each name, with what its handler does.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Sub};

use brolga_algorithms::real::{float_remainder, remainder};
use brolga_classfile::{Condition, Kind, Shuffle};
use brolga_runtime::{Slot, Thread};

use super::arithmetic::Mode::{Immediate, Register};
use super::fields::Holder::{Instance, Static};
use super::{Handler, Machine, Step};
use crate::op::Ip;

/// Runs the instruction at `ip`, and those after it. It must be called in tail position.
#[inline(always)]
pub(super) fn dispatch(ip: Ip, slots: *mut Slot, thread: &mut Thread) -> Step {
    // SAFETY: an instruction holds an `Operation`, and the table has a handler for each.
    let handler = unsafe { HANDLERS.as_ptr().wrapping_add(ip.operation()).read() };
    handler(ip, slots, thread)
}

macro_rules! operations {
    (
        |$m:ident| $($(#[$doc:meta])* $name:ident => $body:expr,)*
        @fused $($fused:ident = $first:ident + $second:ident,)*
    ) => {
        /// What an [`Op`](crate::op::Op) does.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[repr(u16)]
        pub enum Operation {
            $($(#[$doc])* $name,)*
            $($fused,)*
        }

        impl Operation {
            /// What its own instruction does, if it is fused, and otherwise itself.
            pub fn unfused(self) -> Operation {
                match self {
                    $(Operation::$fused => Operation::$first,)*
                    _ => self,
                }
            }

            /// Whether some fused operation starts with it.
            pub fn leads(self) -> bool {
                [$(Operation::$first),*].contains(&self)
            }

            /// The operation that does this one, and then `second` on the instruction that follows.
            pub fn fused_with(self, second: Operation) -> Option<Operation> {
                match (self, second) {
                    $((Operation::$first, Operation::$second) => Some(Operation::$fused),)*
                    _ => None,
                }
            }
        }

        #[allow(non_snake_case, reason = "they are named after the operations")]
        mod bodies {
            use super::*;

            $(#[inline(always)]
            pub fn $name($m: &mut Machine) -> Step {
                $body
            })*
        }

        #[allow(non_snake_case, reason = "a profiler then shows the operation's name")]
        mod handlers {
            use super::*;

            $(#[inline]
            pub fn $name(ip: Ip, slots: *mut Slot, thread: &mut Thread) -> Step {
                bodies::$name(&mut Machine::new(ip, slots, thread))
            })*

            $(#[inline]
            pub fn $fused(ip: Ip, slots: *mut Slot, thread: &mut Thread) -> Step {
                bodies::$first(&mut Machine { ip, slots, thread, then: Some($second) })
            })*
        }

        static HANDLERS: [Handler; [$(Operation::$name,)* $(Operation::$fused),*].len()] =
            [$(handlers::$name,)* $(handlers::$fused),*];
    };
}

operations! { |m|
    /// Whatever needs resolving, until it has been. It is then quickened, and keeps `a` and `b`.
    Link => m.link(),
    Nop => m.next(),
    /// Tells the observer of the step that follows. It is no safepoint.
    Trace => m.trace(),
    Move => m.finish(m.get::<Slot>(m.ip.b())),
    /// Then moves between the registers in the halves of `x`, from the high to the low.
    Move2 => m.moves([m.ip.x()]),
    /// Then does the same with `y`.
    Move3 => m.moves([m.ip.x(), m.ip.y()]),
    Constant => m.finish(Slot(m.ip.constant())),
    /// `x` is the root.
    LoadRoot => m.load_root(),

    // `a` is the deepest slot that is moved.
    Dup => m.shuffle(Shuffle::Dup),
    DupX1 => m.shuffle(Shuffle::DupX1),
    DupX2 => m.shuffle(Shuffle::DupX2),
    Dup2 => m.shuffle(Shuffle::Dup2),
    Dup2X1 => m.shuffle(Shuffle::Dup2X1),
    Dup2X2 => m.shuffle(Shuffle::Dup2X2),
    Swap => m.shuffle(Shuffle::Swap),

    AddInt => m.binary(Register, i32::wrapping_add),
    AddIntConstant => m.binary(Immediate, i32::wrapping_add),
    SubInt => m.binary(Register, i32::wrapping_sub),
    SubIntConstant => m.binary(Immediate, i32::wrapping_sub),
    MulInt => m.binary(Register, i32::wrapping_mul),
    MulIntConstant => m.binary(Immediate, i32::wrapping_mul),
    DivInt => m.divide(Register, i32::wrapping_div),
    DivIntConstant => m.divide(Immediate, i32::wrapping_div),
    RemInt => m.divide(Register, i32::wrapping_rem),
    RemIntConstant => m.divide(Immediate, i32::wrapping_rem),
    ShlInt => m.binary(Register, i32::wrapping_shl),
    ShlIntConstant => m.binary(Immediate, i32::wrapping_shl),
    ShrInt => m.binary(Register, i32::wrapping_shr),
    ShrIntConstant => m.binary(Immediate, i32::wrapping_shr),
    UshrInt => m.binary(Register, u32::wrapping_shr),
    UshrIntConstant => m.binary(Immediate, u32::wrapping_shr),
    NegateInt => m.unary(i32::wrapping_neg),

    AddLong => m.binary(Register, i64::wrapping_add),
    AddLongConstant => m.binary(Immediate, i64::wrapping_add),
    SubLong => m.binary(Register, i64::wrapping_sub),
    SubLongConstant => m.binary(Immediate, i64::wrapping_sub),
    MulLong => m.binary(Register, i64::wrapping_mul),
    MulLongConstant => m.binary(Immediate, i64::wrapping_mul),
    DivLong => m.divide(Register, i64::wrapping_div),
    DivLongConstant => m.divide(Immediate, i64::wrapping_div),
    RemLong => m.divide(Register, i64::wrapping_rem),
    RemLongConstant => m.divide(Immediate, i64::wrapping_rem),
    ShlLong => m.binary(Register, i64::wrapping_shl),
    ShlLongConstant => m.binary(Immediate, i64::wrapping_shl),
    ShrLong => m.binary(Register, i64::wrapping_shr),
    ShrLongConstant => m.binary(Immediate, i64::wrapping_shr),
    UshrLong => m.binary(Register, u64::wrapping_shr),
    UshrLongConstant => m.binary(Immediate, u64::wrapping_shr),
    NegateLong => m.unary(i64::wrapping_neg),

    // These serve ints and longs alike.
    AndBits => m.binary(Register, <u64 as BitAnd>::bitand),
    AndConstant => m.binary(Immediate, <u64 as BitAnd>::bitand),
    OrBits => m.binary(Register, <u64 as BitOr>::bitor),
    OrConstant => m.binary(Immediate, <u64 as BitOr>::bitor),
    XorBits => m.binary(Register, <u64 as BitXor>::bitxor),
    XorConstant => m.binary(Immediate, <u64 as BitXor>::bitxor),

    AddFloat => m.binary(Register, <f32 as Add>::add),
    AddFloatConstant => m.binary(Immediate, <f32 as Add>::add),
    SubFloat => m.binary(Register, <f32 as Sub>::sub),
    SubFloatConstant => m.binary(Immediate, <f32 as Sub>::sub),
    MulFloat => m.binary(Register, <f32 as Mul>::mul),
    MulFloatConstant => m.binary(Immediate, <f32 as Mul>::mul),
    DivFloat => m.binary(Register, <f32 as Div>::div),
    DivFloatConstant => m.binary(Immediate, <f32 as Div>::div),
    RemFloat => m.binary(Register, |a, b| float_remainder(a, b)),
    RemFloatConstant => m.binary(Immediate, |a, b| float_remainder(a, b)),
    NegateFloat => m.unary(f32::neg),

    AddDouble => m.binary(Register, <f64 as Add>::add),
    AddDoubleConstant => m.binary(Immediate, <f64 as Add>::add),
    SubDouble => m.binary(Register, <f64 as Sub>::sub),
    SubDoubleConstant => m.binary(Immediate, <f64 as Sub>::sub),
    MulDouble => m.binary(Register, <f64 as Mul>::mul),
    MulDoubleConstant => m.binary(Immediate, <f64 as Mul>::mul),
    DivDouble => m.binary(Register, <f64 as Div>::div),
    DivDoubleConstant => m.binary(Immediate, <f64 as Div>::div),
    RemDouble => m.binary(Register, |a, b| remainder(a, b)),
    RemDoubleConstant => m.binary(Immediate, |a, b| remainder(a, b)),
    NegateDouble => m.unary(f64::neg),

    // Rust's casts saturate and round as Java's do.
    IntToByte => m.unary(|value: i32| i32::from(value as i8)),
    IntToChar => m.unary(|value: i32| i32::from(value as u16)),
    IntToShort => m.unary(|value: i32| i32::from(value as i16)),
    IntToLong => m.unary(|value: i32| value as i64),
    IntToFloat => m.unary(|value: i32| value as f32),
    IntToDouble => m.unary(|value: i32| value as f64),
    LongToFloat => m.unary(|value: i64| value as f32),
    LongToDouble => m.unary(|value: i64| value as f64),
    FloatToInt => m.unary(|value: f32| value as i32),
    FloatToLong => m.unary(|value: f32| value as i64),
    FloatToDouble => m.unary(|value: f32| value as f64),
    DoubleToInt => m.unary(|value: f64| value as i32),
    DoubleToLong => m.unary(|value: f64| value as i64),
    DoubleToFloat => m.unary(|value: f64| value as f32),

    // `y` is the result for unordered operands.
    CompareLong => m.compare::<i64>(),
    CompareFloat => m.compare::<f32>(),
    CompareDouble => m.compare::<f64>(),

    // These compare `a` with `b`, which is a register or a 16-bit constant. `x` is the distance, `y` the counters.
    IfEqInt => m.branch::<i32>(Register, Condition::Eq),
    IfNeInt => m.branch::<i32>(Register, Condition::Ne),
    IfLtInt => m.branch::<i32>(Register, Condition::Lt),
    IfGeInt => m.branch::<i32>(Register, Condition::Ge),
    IfGtInt => m.branch::<i32>(Register, Condition::Gt),
    IfLeInt => m.branch::<i32>(Register, Condition::Le),
    IfEqIntConstant => m.branch::<i32>(Immediate, Condition::Eq),
    IfNeIntConstant => m.branch::<i32>(Immediate, Condition::Ne),
    IfLtIntConstant => m.branch::<i32>(Immediate, Condition::Lt),
    IfGeIntConstant => m.branch::<i32>(Immediate, Condition::Ge),
    IfGtIntConstant => m.branch::<i32>(Immediate, Condition::Gt),
    IfLeIntConstant => m.branch::<i32>(Immediate, Condition::Le),
    IfEqLong => m.branch::<i64>(Register, Condition::Eq),
    IfNeLong => m.branch::<i64>(Register, Condition::Ne),
    IfLtLong => m.branch::<i64>(Register, Condition::Lt),
    IfGeLong => m.branch::<i64>(Register, Condition::Ge),
    IfGtLong => m.branch::<i64>(Register, Condition::Gt),
    IfLeLong => m.branch::<i64>(Register, Condition::Le),
    IfEqLongConstant => m.branch::<i64>(Immediate, Condition::Eq),
    IfNeLongConstant => m.branch::<i64>(Immediate, Condition::Ne),
    IfLtLongConstant => m.branch::<i64>(Immediate, Condition::Lt),
    IfGeLongConstant => m.branch::<i64>(Immediate, Condition::Ge),
    IfGtLongConstant => m.branch::<i64>(Immediate, Condition::Gt),
    IfLeLongConstant => m.branch::<i64>(Immediate, Condition::Le),
    IfEqFloat => m.branch::<f32>(Register, Condition::Eq),
    IfNeFloat => m.branch::<f32>(Register, Condition::Ne),
    IfLtFloat => m.branch::<f32>(Register, Condition::Lt),
    IfGeFloat => m.branch::<f32>(Register, Condition::Ge),
    IfGtFloat => m.branch::<f32>(Register, Condition::Gt),
    IfLeFloat => m.branch::<f32>(Register, Condition::Le),
    IfEqDouble => m.branch::<f64>(Register, Condition::Eq),
    IfNeDouble => m.branch::<f64>(Register, Condition::Ne),
    IfLtDouble => m.branch::<f64>(Register, Condition::Lt),
    IfGeDouble => m.branch::<f64>(Register, Condition::Ge),
    IfGtDouble => m.branch::<f64>(Register, Condition::Gt),
    IfLeDouble => m.branch::<f64>(Register, Condition::Le),
    Jump => m.go(m.ip.target()),
    /// A jump backwards. `pc` is the loop header's, and `y` is the profile.
    Loop => m.iterate(),
    /// Adds the 16-bit constant `b` to `a` first.
    IncrementLoop => m.increment_and_iterate(),
    /// `a` cases and a default follow, each a `Jump` with its key in `y`. This one's `y` is the counters.
    DenseSwitch => m.dense_switch(),
    SparseSwitch => m.sparse_switch(),

    // `b` is the array and `x` the index.
    LoadByte => m.load_element(Kind::Byte),
    LoadChar => m.load_element(Kind::Char),
    LoadShort => m.load_element(Kind::Short),
    Load32 => m.load_element(Kind::Int),
    Load64 => m.load_element(Kind::Long),
    LoadReference => m.load_element(Kind::Reference),
    Store8 => m.store_element(Kind::Byte),
    Store16 => m.store_element(Kind::Short),
    Store32 => m.store_element(Kind::Int),
    Store64 => m.store_element(Kind::Long),
    /// `y` is the receivers.
    StoreReference => m.store_reference_element(),
    ArrayLength => m.array_length(),

    // `x` is the offset. `b` is the object, or for a static field `y` is the root of its class's mirror.
    GetFieldByte => m.get_field(Instance, Kind::Byte),
    GetFieldChar => m.get_field(Instance, Kind::Char),
    GetFieldShort => m.get_field(Instance, Kind::Short),
    GetField32 => m.get_field(Instance, Kind::Int),
    GetField64 => m.get_field(Instance, Kind::Long),
    GetFieldReference => m.get_field(Instance, Kind::Reference),
    PutFieldBoolean => m.put_field(Instance, Kind::Boolean),
    PutField8 => m.put_field(Instance, Kind::Byte),
    PutField16 => m.put_field(Instance, Kind::Short),
    PutField32 => m.put_field(Instance, Kind::Int),
    PutField64 => m.put_field(Instance, Kind::Long),
    PutFieldReference => m.put_field(Instance, Kind::Reference),
    GetStaticByte => m.get_field(Static, Kind::Byte),
    GetStaticChar => m.get_field(Static, Kind::Char),
    GetStaticShort => m.get_field(Static, Kind::Short),
    GetStatic32 => m.get_field(Static, Kind::Int),
    GetStatic64 => m.get_field(Static, Kind::Long),
    GetStaticReference => m.get_field(Static, Kind::Reference),
    PutStaticBoolean => m.put_field(Static, Kind::Boolean),
    PutStatic8 => m.put_field(Static, Kind::Byte),
    PutStatic16 => m.put_field(Static, Kind::Short),
    PutStatic32 => m.put_field(Static, Kind::Int),
    PutStatic64 => m.put_field(Static, Kind::Long),
    PutStaticReference => m.put_field(Static, Kind::Reference),
    /// `x` is the field, which may be static.
    GetVolatile => m.get_volatile(),
    PutVolatile => m.put_volatile(),

    // `x` is the class.
    New => m.new_instance(),
    NewArray => m.new_array(),
    /// `y` lengths start at `b`.
    NewMultiArray => m.new_multi_array(),
    /// `y` is the receivers.
    CheckCast => m.check_cast(),
    InstanceOf => m.instance_of(),

    Lock => m.lock(),
    Unlock => m.unlock(),
    Throw => m.throw(),

    // The arguments start at `b`, and the result goes to `a`. `x` is the method, and `y` the receivers if it selects.
    CallStatic => m.call_static(),
    CallDirect => m.call_direct(),
    /// Calls `Object`'s constructor.
    Construct => m.construct(),
    /// `x` is the offset of the method's vtable entry from the class.
    CallVirtual => m.call_virtual(),
    CallInterface => m.call_interface(),
    /// `y` is the interface that the receiver must implement.
    CallChecked => m.call_checked(),
    /// `x` is the linkage, and `y` says whether there is a receiver.
    CallLinked => m.call_linked(),
    InvokeBasic => m.invoke_basic(),
    /// `x` is the `MemberName`'s register.
    LinkToStatic => m.link_to(false, false),
    LinkToSpecial => m.link_to(true, false),
    LinkToVirtual => m.link_to(true, true),
    /// `x` is the `NativeEntryPoint`'s register, and `y` says whether there is a result.
    LinkToNative => m.link_to_native(),
    /// A static or direct call that tries the method's intrinsic first.
    CallIntrinsic => m.call_intrinsic(true),
    CallVoidIntrinsic => m.call_intrinsic(false),

    /// Starts each translation. `a` is the frame's size, `x` the translation and `y` the profile.
    Enter => m.enter(),
    LockMethod => m.lock_method(),
    UnlockMethod => m.unlock_method(),
    Return => m.leave(Some(m.get(m.ip.b()))),
    ReturnBoolean => m.leave(Some(Slot::from_int(m.get::<i32>(m.ip.b()) & 1))),
    ReturnConstant => m.leave(Some(Slot(m.ip.constant()))),
    ReturnVoid => m.leave(None),
    ReturnConstructed => m.leave_constructor(),
    /// Hands control back to the native code that called the interpreter.
    Exit => Ok(m.ip),

    // These do the first operation, and go straight on to the second, which keeps its own instruction and operands.
    // They are the pairs that are most frequent in a range of programs.
    @fused

    // Arguments.
    MoveCallStatic = Move + CallStatic,
    MoveCallDirect = Move + CallDirect,
    MoveCallVirtual = Move + CallVirtual,
    MoveCallInterface = Move + CallInterface,
    Move2CallStatic = Move2 + CallStatic,
    Move2CallDirect = Move2 + CallDirect,
    Move2CallVirtual = Move2 + CallVirtual,
    Move2CallInterface = Move2 + CallInterface,
    Move3CallStatic = Move3 + CallStatic,
    Move3CallDirect = Move3 + CallDirect,
    Move3CallVirtual = Move3 + CallVirtual,
    Move3CallInterface = Move3 + CallInterface,
    ConstantCallStatic = Constant + CallStatic,
    ConstantCallDirect = Constant + CallDirect,
    ConstantCallVirtual = Constant + CallVirtual,
    ConstantCallInterface = Constant + CallInterface,
    MoveConstant = Move + Constant,
    MoveConstruct = Move + Construct,
    GetStaticReferenceMove2 = GetStaticReference + Move2,

    // Uses of a field.
    GetFieldReferenceMove = GetFieldReference + Move,
    GetFieldReferenceMove2 = GetFieldReference + Move2,
    GetFieldReferenceGetFieldReference = GetFieldReference + GetFieldReference,
    GetFieldReferenceGetField32 = GetFieldReference + GetField32,
    GetFieldReferenceArrayLength = GetFieldReference + ArrayLength,
    GetFieldReferenceLoadByte = GetFieldReference + LoadByte,
    GetFieldReferenceIfEqLongConstant = GetFieldReference + IfEqLongConstant,
    GetFieldReferenceIfNeLongConstant = GetFieldReference + IfNeLongConstant,
    GetFieldReferenceReturn = GetFieldReference + Return,
    GetFieldReferenceCallVirtual = GetFieldReference + CallVirtual,
    GetFieldReferenceCallInterface = GetFieldReference + CallInterface,
    GetFieldReferenceMoveCallDirect = GetFieldReference + MoveCallDirect,
    GetFieldReferenceMoveCallVirtual = GetFieldReference + MoveCallVirtual,
    GetFieldReferenceMoveCallInterface = GetFieldReference + MoveCallInterface,
    GetField32Return = GetField32 + Return,
    GetField32GetField32 = GetField32 + GetField32,
    GetField64GetField64 = GetField64 + GetField64,
    GetField64MulDouble = GetField64 + MulDouble,
    GetField64SubDouble = GetField64 + SubDouble,
    GetFieldByteIfEqIntConstant = GetFieldByte + IfEqIntConstant,
    GetFieldByteIfNeIntConstant = GetFieldByte + IfNeIntConstant,
    GetStaticByteIfEqIntConstant = GetStaticByte + IfEqIntConstant,
    GetStaticByteIfNeIntConstant = GetStaticByte + IfNeIntConstant,

    // Loops, and the ends of conditional expressions.
    ArrayLengthIfGeInt = ArrayLength + IfGeInt,
    IncrementLoopIfGeInt = IncrementLoop + IfGeInt,
    IncrementLoopIfGeIntConstant = IncrementLoop + IfGeIntConstant,
    IncrementLoopArrayLengthIfGeInt = IncrementLoop + ArrayLengthIfGeInt,
    LoopArrayLengthIfGeInt = Loop + ArrayLengthIfGeInt,
    AddIntLoop = AddInt + Loop,
    Store8IncrementLoop = Store8 + IncrementLoop,
    Store32IncrementLoop = Store32 + IncrementLoop,
    Store64IncrementLoop = Store64 + IncrementLoop,
    ConstantJump = Constant + Jump,
    MoveJump = Move + Jump,
    ConstantReturnBoolean = Constant + ReturnBoolean,
    MoveReturn = Move + Return,
    InstanceOfIfEqIntConstant = InstanceOf + IfEqIntConstant,

    // Elements and arithmetic.
    AddIntLoadByte = AddInt + LoadByte,
    AddIntConstantLoad32 = AddIntConstant + Load32,
    LoadByteAndConstant = LoadByte + AndConstant,
    ConstantStore8 = Constant + Store8,
    IntToByteStore8 = IntToByte + Store8,
    Load64MulDouble = Load64 + MulDouble,
    MulDoubleAddDouble = MulDouble + AddDouble,
    MulDoubleSubDouble = MulDouble + SubDouble,
    AddDoubleStore64 = AddDouble + Store64,
    AddIntAddInt = AddInt + AddInt,
    UshrIntConstantAndConstant = UshrIntConstant + AndConstant,
    ShlIntConstantOrBits = ShlIntConstant + OrBits,
}
