//! The operations of the graph, and what each may do.

use std::fmt;

use brolga_classfile::Kind;
use brolga_runtime::execution::services::Service;
use brolga_runtime::execution::{Resume, intrinsics};
use brolga_runtime::{Class, Field, Method};

/// An object that the oracle has handed out. Different ids are different objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct ObjectId(pub u32);

/// Pointers into the method area have the kind `Int`. They stay symbolic until lowering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Int(i32),
    Long(i64),
    Float(u32),
    Double(u64),
    Null,
    Object(ObjectId),
    Class(&'static Class),
    Method(&'static Method),
    /// A slot that holds nothing.
    Dead,
}

impl Constant {
    /// For a reference, the bits are zero.
    pub fn from_bits(kind: Kind, bits: u64) -> Constant {
        match kind {
            Kind::Long => Constant::Long(bits as i64),
            Kind::Float => Constant::Float(bits as u32),
            Kind::Double => Constant::Double(bits),
            Kind::Reference => Constant::Null,
            Kind::Void => Constant::Dead,
            _ => Constant::Int(bits as i32),
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Constant::Int(_) | Constant::Class(_) | Constant::Method(_) => Kind::Int,
            Constant::Long(_) => Kind::Long,
            Constant::Float(_) => Kind::Float,
            Constant::Double(_) => Kind::Double,
            Constant::Null | Constant::Object(_) => Kind::Reference,
            Constant::Dead => Kind::Void,
        }
    }

    pub fn is_zero(self) -> bool {
        self == Constant::from_bits(self.kind(), 0)
    }
}

/// With Java's semantics. A divisor has been checked for zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::VariantArray)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
    Min,
    Max,
    RotateLeft,
    MulHigh,
    UnsignedMulHigh,
}

/// The result has the operand's kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::VariantArray)]
pub enum Unary {
    Neg,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    BitCount,
    LeadingZeros,
    TrailingZeros,
    ReverseBytes,
}

/// Gives 1 or 0, and 0 for NaN. The other comparisons are these with swapped operands or the opposite outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::VariantArray)]
pub enum Comparison {
    Eq,
    Lt,
    /// For floating point only.
    Le,
    /// Unsigned.
    Below,
}

/// What an access reads or writes, and so which others it may alias.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// Operand: the object, or the mirror.
    Field(&'static Field),
    /// In arrays of that kind; `Byte` includes `boolean`. Operands: the array, and an index in units of the access.
    Element(Kind),
    /// Operands: an object or null, and a `long` offset. With a kind, it is in such an array or outside the heap.
    Raw(Option<Kind>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Plain,
    /// Acquire for a load, release for a store.
    Ordered,
    Volatile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub location: Location,
    /// As it lies in memory.
    pub kind: Kind,
    pub order: Order,
    /// Added to an element's index.
    pub displacement: i32,
}

impl Access {
    pub fn field(field: &'static Field) -> Access {
        // The collector clears a referent behind the code's back.
        let is_referent = field.name == "referent" && field.class().name == "java/lang/ref/Reference";
        // Another thread may close a shared arena and free its memory at any safepoint.
        let is_liveness = field.name == "state" && field.class().name.starts_with(b"jdk/internal/foreign/");
        let order = match () {
            _ if field.is_volatile() => Order::Volatile,
            _ if is_referent || is_liveness => Order::Ordered,
            _ => Order::Plain,
        };
        Access { location: Location::Field(field), kind: field.kind, order, displacement: 0 }
    }

    /// Whether it is ordered only because its field may change at a safepoint.
    pub fn awaits_safepoints(self) -> bool {
        self.order == Order::Ordered && matches!(self.location, Location::Field(field) if self == Access::field(field))
    }

    pub const fn element(kind: Kind) -> Access {
        Access { location: Location::Element(kind), kind, order: Order::Plain, displacement: 0 }
    }

    /// The kind in [`Location::Element`] for arrays of that kind.
    pub fn element_kind(kind: Kind) -> Kind {
        if kind == Kind::Boolean { Kind::Byte } else { kind }
    }

    pub fn is_raw(self) -> bool {
        matches!(self.location, Location::Raw(_))
    }

    /// How many operands make the address.
    pub fn address_operands(self) -> usize {
        if let Location::Field(_) = self.location { 1 } else { 2 }
    }
}

/// A volatile update of a raw location, which gives the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::VariantArray)]
pub enum Atomic {
    /// Takes the expected value, then the new one.
    CompareExchange,
    Exchange,
    Add,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    /// Orders a constructor's stores before the object's publication.
    Publish,
    AcquireRelease,
    Full,
}

/// A function that reaches no safepoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Leaf {
    Intrinsic(&'static Method),
    Remainder,
    /// The instruction that tells the processor of a spin loop.
    Pause,
    /// `System.arraycopy`'s operands. Gives 0 if the copy is long or fails, and may then be started again.
    TryCopy,
    /// The same operands, already checked, for a brief copy of arrays of that kind.
    Copy(Kind),
    /// The graph's routine with that number, which takes its operands in memory and leaves its [outputs](Op::Output) there.
    Routine(usize),
    /// Offers the graph's task with that number to other cores. It takes and leaves its values as a routine does.
    Share(usize),
    /// Gives 1 if no other thread can touch the heap before the next safepoint, and otherwise 0.
    ClaimHeap,
    /// Records its operand, a class, in the profile's cell at this address.
    Record(u32),
    /// The critical C function whose address is the first operand. A reference and the offset after it are one argument.
    Foreign,
}

impl Leaf {
    fn writes(self) -> bool {
        match self {
            Leaf::Intrinsic(method) => intrinsics::of(method).is_none_or(|intrinsic| intrinsic.writes),
            Leaf::Remainder | Leaf::Pause | Leaf::ClaimHeap | Leaf::Record(_) => false,
            Leaf::TryCopy | Leaf::Copy(_) | Leaf::Routine(_) | Leaf::Share(_) | Leaf::Foreign => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // These belong to no block.
    Const(Constant),
    /// A frame state. Operands: the caller's state, the monitor, then the slots.
    State {
        scope: u32,
        how: Resume,
    },
    /// In a state, an object whose allocation was removed. Operands: its fields or elements, in order. A box also
    /// has its cache.
    Virtual {
        id: u32,
        class: &'static Class,
        locks: u32,
        is_box: bool,
    },

    /// A block's parameter.
    Parameter,
    Binary(Binary),
    Unary(Unary),
    /// Java's conversion to that kind.
    Convert(Kind),
    /// The same bits as another kind.
    Reinterpret,
    Compare(Comparison),
    /// -1, 0 or 1, and this for NaN.
    ThreeWay(i8),
    /// Condition, then the values for 1 and for 0.
    Select,
    MulAdd,
    /// A `long` whose lowest bits are the operands, each of which is 0 or 1.
    Bits,
    /// A floating-point value again, which the register allocator takes for another.
    Copy,

    // These read what never changes, but only after their operand has been checked.
    ClassOf,
    Length,
    /// Class, supertype.
    IsSubtype,
    /// An array class's component, or 0.
    ComponentOf,
    /// Or 0.
    SuperclassOf,
    IsInterface,
    HasFinalizer,
    MirrorOf,
    /// The class that a mirror stands for.
    Mirrored,
    /// The method that a class selects for this one, or 0 if selection fails.
    Dispatch(&'static Method),
    /// The `java.lang.Thread`, or its carrier.
    CurrentThread {
        is_carrier: bool,
        /// Whether a call may change it: a virtual thread may go on on another carrier, or be mounted or unmounted.
        may_change: bool,
    },
    /// Mounts or unmounts a virtual thread. Only in code where each `CurrentThread` may change.
    SetCurrentThread,
    /// The thread's cache of scoped values, and a change of it.
    ScopedValueCache,
    SetScopedValueCache,
    /// A slot of the interpreted frame that on-stack replacement takes over. Operand: the slots' address.
    FrameSlot(u16),
    /// A task's argument with this number. Operand: the arguments' address.
    Argument(usize),

    Load(Access),
    /// The address, then the value.
    Store(Access),
    Atomic(Atomic),
    Fence(Fence),
    /// An object's identity hash, or 0 if it has none yet.
    IdentityHash,
    IsInitialized(&'static Class),
    /// The class of arrays of a class, or 0 if there is none yet.
    ArrayOf,
    /// Operands: an array's length, and the real class if `Object[]` only stands for it. Exits if the heap is full or the length is negative.
    Allocate(&'static Class),
    /// `valueOf` of an integral type. Operands: the number, the class's cache of boxes, and its length.
    Box(&'static Class),
    Lock,
    Unlock,
    /// Exits unless the thread holds the object's lock, as an unlock would.
    CheckOwner,
    /// Does nothing. Its exit is for allocations that are moved here.
    Checkpoint,
    /// The stack check and poll at a method's entry.
    Enter,
    /// The poll that starts each loop. Its exit is also where checks that are moved out of the loop get their state.
    LoopEntry,
    /// Stands in place of the poll of a loop that ends within so many iterations. It makes no code.
    BoundedLoop {
        iterations: u32,
    },
    /// The poll before a return. It has no exit, since no assumption matters any more.
    ReturnPoll,
    /// Exits unless its operand, a condition, is this. Without an exit, it unwinds.
    Guard(bool),
    /// Exits if the code has gone stale.
    CheckAssumptions,
    /// Always exits. It ends its block.
    Deoptimize,
    /// The method, then the arguments.
    Call,
    /// Calls a C function outside the VM. The operands are its address, that for `errno` if there is one, and its arguments.
    Downcall {
        captures_errno: bool,
    },
    Service(Service),
    Leaf(Leaf),
    /// What the routine that has just run, which is the operand, has left in place of its argument with this number.
    Output(usize),
    HasException,
    TakeException,
    SetException,
    KeepAlive,
    /// Adds one to the profile's counter at this address.
    Count(u32),
}

/// What an operation does to memory that others may read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writes {
    Nothing,
    Only(Location),
    /// Or it orders memory. Even a release counts, since programs that spin on a plain field rely on that.
    Anything,
}

impl Op {
    pub fn access(self) -> Option<Access> {
        if let Op::Load(access) | Op::Store(access) = self { Some(access) } else { None }
    }

    pub fn is_floating(self) -> bool {
        matches!(self, Op::Const(_) | Op::State { .. } | Op::Virtual { .. })
    }

    /// Whether the result depends on the operands alone, and nothing else happens.
    pub fn is_pure(self) -> bool {
        use Op::*;
        match self {
            Binary(_) | Unary(_) | Convert(_) | Reinterpret | Compare(_) | ThreeWay(_) | Select | MulAdd | Bits => true,
            SuperclassOf | IsInterface | HasFinalizer => true,
            ClassOf | Length | IsSubtype | ComponentOf | MirrorOf | Mirrored | Dispatch(_) => true,
            CurrentThread { may_change, .. } => !may_change,
            Leaf(self::Leaf::Remainder) => true,
            Leaf(self::Leaf::Intrinsic(method)) => intrinsics::of(method).is_some_and(|it| it.is_replacement),
            _ => false,
        }
    }

    /// Whether it may run where the checks before it have not.
    pub fn is_speculable(self) -> bool {
        use Op::*;
        match self {
            Binary(self::Binary::Div | self::Binary::Rem) => false,
            Binary(_) | Unary(_) | Convert(_) | Reinterpret | Compare(_) | ThreeWay(_) | Select | MulAdd | Bits => true,
            _ => false,
        }
    }

    /// Whether it can go if its result is not used.
    pub fn is_removable(self) -> bool {
        match self {
            Op::Load(access) => access.order == Order::Plain,
            Op::Parameter
            | Op::Copy
            | Op::CurrentThread { .. }
            | Op::ScopedValueCache
            | Op::FrameSlot(_)
            | Op::Argument(_)
            | Op::Output(_)
            | Op::IdentityHash
            | Op::ArrayOf
            | Op::IsInitialized(_)
            | Op::HasException => true,
            _ => self.is_pure(),
        }
    }

    pub fn writes(self) -> Writes {
        match self {
            Op::Load(Access { order: Order::Plain, .. }) | Op::Fence(Fence::Publish) => Writes::Nothing,
            Op::Store(Access { order: Order::Plain, location, .. }) => match location {
                Location::Raw(kind) => kind.map_or(Writes::Anything, |kind| Writes::Only(Location::Element(kind))),
                _ => Writes::Only(location),
            },
            Op::Leaf(Leaf::Copy(kind)) => Writes::Only(Location::Element(kind)),
            Op::Leaf(leaf) if !leaf.writes() => Writes::Nothing,
            Op::Load(_) | Op::Store(_) | Op::Atomic(_) | Op::Fence(_) | Op::IsInitialized(_) => Writes::Anything,
            Op::Lock | Op::Call | Op::Downcall { .. } | Op::Service(_) | Op::Leaf(_) => Writes::Anything,
            _ => Writes::Nothing,
        }
    }

    /// Whether the interpreter must not do it a second time after a deoptimisation.
    pub fn has_effect(self) -> bool {
        match self {
            Op::Store(_) | Op::Atomic(_) | Op::Lock | Op::Unlock | Op::Call | Op::Downcall { .. } | Op::Service(_) => {
                true
            }
            Op::TakeException | Op::SetException | Op::SetCurrentThread | Op::SetScopedValueCache => true,
            Op::Leaf(leaf) => leaf.writes(),
            _ => false,
        }
    }

    /// Whether it always calls something that may collect.
    pub fn is_call(self) -> bool {
        matches!(self, Op::Call | Op::Downcall { .. } | Op::Service(_))
    }

    /// Whether it calls something in the platform's convention. A service preserves every register.
    pub fn overwrites_registers(self) -> bool {
        matches!(self, Op::Call | Op::Downcall { .. } | Op::Leaf(_))
    }

    /// Whether the collector may run during it.
    pub fn is_safepoint(self) -> bool {
        self.is_call()
            || matches!(self, Op::Allocate(_) | Op::Box(_) | Op::Lock | Op::Enter | Op::LoopEntry | Op::ReturnPoll)
    }

    /// Whether the code may be stale after it. The other safepoints exit if it is.
    pub fn may_go_stale(self) -> bool {
        self.is_call() || self == Op::Lock
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut access = |verb: &str, access: &Access| {
            write!(f, "{verb} {:?}", access.location)?;
            if access.order != Order::Plain {
                write!(f, " {:?}", access.order)?;
            }
            if access.displacement != 0 { write!(f, " {:+}", access.displacement) } else { Ok(()) }
        };
        match self {
            Op::Load(read) => access("Load", read),
            Op::Store(written) => access("Store", written),
            Op::Binary(op) => write!(f, "{op:?}"),
            Op::Unary(op) => write!(f, "{op:?}"),
            Op::Compare(op) => write!(f, "{op:?}"),
            _ => write!(f, "{self:?}"),
        }
    }
}
