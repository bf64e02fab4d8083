//! Runs the verifier on a loaded class (JVMS §5.4.1), and answers its questions about other classes.

use brolga_classfile::{Access, Checks, ClassFile, Hierarchy, Unloadable, Utf8, VerifyError};

use super::verdicts::{self, Recorder};
use super::{access, load_class, lookup};
use crate::engine::errors;
use crate::{Class, Thread, Throws};

struct Verified<'t> {
    thread: &'t mut Thread,
    class: &'static Class,
}

impl Verified<'_> {
    /// If this fails, the exception is pending.
    fn load(&mut self, name: Utf8) -> Result<&'static Class, Unloadable> {
        // No loader knows a hidden class by name.
        if name == self.class.name {
            return Ok(self.class);
        }
        load_class(self.thread, self.class.loader, name).map_err(|_| Unloadable)
    }
}

impl Hierarchy for Verified<'_> {
    fn is_interface(&mut self, class: Utf8) -> Result<bool, Unloadable> {
        Ok(self.load(class)?.is_interface())
    }

    fn is_subclass(&mut self, class: Utf8, ancestor: Utf8) -> Result<bool, Unloadable> {
        Ok(self.load(class)?.is_subtype_of(self.load(ancestor)?))
    }

    fn is_protected_elsewhere(&mut self, class: Utf8, name: Utf8, descriptor: Utf8) -> bool {
        let Some(named) = self.class.superclasses().find(|ancestor| ancestor.name == class) else { return false };
        let member = match descriptor.first() {
            Some(b'(') => lookup::method(named, name, descriptor).ok().map(|method| (method.access, method.class())),
            _ => lookup::field(named, name, descriptor).map(|field| (field.access, field.class())),
        };
        member
            .is_some_and(|(access, owner)| access.contains(Access::PROTECTED) && !owner.is_in_same_package(self.class))
    }
}

/// Verifies a class, unless it is the JDK's own or one that the JDK's reflection has generated.
pub(super) fn verify(thread: &mut Thread, class: &'static Class) -> Throws<()> {
    if !class.needs_verification || access::is_trusted(class) {
        return Ok(());
    }
    match judge(class, &mut Verified { thread, class }) {
        Ok(()) => Ok(()),
        Err(VerifyError::Invalid(message)) => Err(thread.throw(errors::VERIFY, message)),
        Err(VerifyError::Format(message)) => Err(thread.throw(errors::CLASS_FORMAT, message)),
        Err(VerifyError::Unloadable) => Err(thread.check().expect_err("loading has thrown")),
    }
}

fn judge(class: &'static Class, hierarchy: &mut dyn Hierarchy) -> Result<(), VerifyError> {
    let bytes = class.pool.symbolic.bytes;
    let run_verifier = |hierarchy: &mut dyn Hierarchy| {
        let file = ClassFile::parse(bytes, Checks::Structure).expect("it was parsed when it was defined");
        brolga_classfile::verify(&file, class.name, hierarchy)
    };
    // The JDK's own classes have no digest.
    if class.is_generated || !class.has_digest() || !verdicts::are_kept() {
        return run_verifier(hierarchy);
    }
    if verdicts::replay(class, hierarchy).map_err(|Unloadable| VerifyError::Unloadable)? {
        return Ok(());
    }
    let mut recorder = Recorder::new(hierarchy, bytes);
    run_verifier(&mut recorder)?;
    recorder.finish(class.digest);
    Ok(())
}
