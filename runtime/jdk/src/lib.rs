//! What the JDK's class library expects of a virtual machine.
