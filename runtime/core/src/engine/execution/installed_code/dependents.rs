//! Finds the code that has made an assumption about a method, a field or a call site, without visiting any other.

use std::sync::atomic::{Ordering::SeqCst, fence};
use std::sync::{Arc, Weak};

use hashbrown::HashMap;

use crate::layout::known::known;
use crate::layout::method_area::code_cache::{Assumption, CompiledMethod};
use crate::{Field, Method, Object, Reference, Thread};

/// What an assumption is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Method(&'static Method),
    Field(&'static Field),
    /// Objects move, so a call site is given a number.
    CallSite(u32),
}

impl Subject {
    /// `None` if no code has ever assumed the site's target.
    pub fn of_call_site(site: Object) -> Option<Subject> {
        let number: u32 = site.get(known().call_site_number);
        (number != 0).then_some(Subject::CallSite(number))
    }
}

#[derive(Default)]
pub(super) struct Dependents {
    by_subject: HashMap<Subject, Vec<Weak<CompiledMethod>>>,
    last_number: u32,
}

impl Dependents {
    /// Marks the subject of an assumption, which is then to be checked. Whoever changes a subject does so first and
    /// looks for the mark second. So either the check sees the change, or the change sees the mark.
    pub fn mark(&mut self, thread: &Thread, assumption: &Assumption) -> Option<Subject> {
        match *assumption {
            Assumption::NotOverridden(method) => {
                method.has_dependents.store(true, SeqCst);
                Some(Subject::Method(method))
            }
            // Its writer always looks.
            Assumption::NotRewritten(field) => Some(Subject::Field(field)),
            Assumption::Target { site, .. } => {
                let site = site.get(thread)?;
                if Subject::of_call_site(site).is_none() {
                    // Sites that share a number only have each other's code checked.
                    self.last_number = self.last_number.checked_add(1).unwrap_or(1);
                    site.set(known().call_site_number, self.last_number);
                }
                fence(SeqCst);
                Subject::of_call_site(site)
            }
        }
    }

    pub fn add(&mut self, subject: Subject, code: &Arc<CompiledMethod>) {
        self.by_subject.entry(subject).or_default().push(Arc::downgrade(code));
    }

    /// The subject's dependents that are not stale yet, but should be.
    pub fn broken(&mut self, thread: &Thread, subject: Subject) -> Vec<Arc<CompiledMethod>> {
        let Some(dependents) = self.by_subject.get_mut(&subject) else { return Vec::new() };
        dependents.retain(is_current);
        let code = dependents.iter().filter_map(Weak::upgrade);
        code.filter(|code| !code.assumptions.iter().all(|assumption| assumption.holds(thread))).collect()
    }

    /// Forgets the code that is stale or has been freed.
    pub fn prune(&mut self) {
        self.by_subject.retain(|_, dependents| {
            dependents.retain(is_current);
            !dependents.is_empty()
        });
    }
}

fn is_current(code: &Weak<CompiledMethod>) -> bool {
    code.upgrade().is_some_and(|code| !code.is_stale())
}
