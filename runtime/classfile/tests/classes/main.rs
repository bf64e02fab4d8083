//! Tests on class files that no compiler would write.

mod assembler;
mod flow;
mod format;
mod null_pointer;
mod verifier;
