//! Class files: format, bytecode and flow analysis.
