//! The fifth layer: linking (JVMS chapter 5) and execution. They are one layer, since each calls the other: resolving a
//! reference may run a class loader, and running an instruction resolves its reference.

pub mod errors;
pub mod execution;
pub mod linking;
mod lower_layers;
pub mod observer;
pub mod vm;
