//! The Java Native Interface.

/// The address of the function table.
pub fn functions() -> usize {
    0
}
