//! The just-in-time compiler.
