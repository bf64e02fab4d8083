//! `libbrolga_jvm.so`, which `brolga home` links to as `libjvm.so`. It exports the C functions that the VM's crates define.
//!
//! It is a package of its own so that building the executable does not pay for a second link. The executable cannot
//! serve as the library: its code reaches thread-local variables at offsets that hold only in a process's main program.

use brolga as _;
