//! Class files (JVMS chapter 4) and their bytecode (chapter 6), independent of any running VM.
//!
//! Nothing is copied: every name, attribute and instruction borrows the class file's bytes.
//!
//! - [`ClassFile`] parses a class and checks its format. [`ConstantPool`], [`Attributes`] and [`Code`] decode on demand.
//! - [`Instruction`] is a decoded bytecode. One table of opcodes drives the decoder.
//! - [`Flow`] finds a method's blocks, the kind of each frame slot and the live locals. Both tiers take their
//!   reference maps from it.
//! - [`verify`] proves bytecode type-safe, asking about other classes through [`Hierarchy`].
//! - [`null_pointer_message`] says what was null.

#![forbid(unsafe_code)]

mod access;
mod attributes;
mod class_file;
mod code;
mod constant_pool;
pub mod descriptor;
mod flow;
mod format;
mod format_error;
mod instruction;
mod kind;
mod null_pointer;
mod opcode;
mod reader;
pub mod reference_kind;
pub mod release;
mod utf8;
mod verifier;

pub use access::Access;
pub use attributes::{Attributes, InnerClass};
pub use class_file::{Checks, ClassFile, Member, version};
pub use code::{Code, Handler};
pub use constant_pool::{Constant, ConstantPool, MemberRef};
pub use fixedbitset::FixedBitSet;
pub use flow::{Block, Flow, FlowError, Slot, Slots};
pub use format_error::FormatError;
pub use instruction::{BinaryOp, Condition, Instruction, InvokeKind, Shuffle, Switch};
pub use kind::Kind;
pub use null_pointer::null_pointer_message;
pub use opcode::{DecodeError, Selection, mnemonic};
pub use utf8::{Utf8, encode_utf8};
pub use verifier::{Hierarchy, Unloadable, VerifyError, verify};
