//! Writes down each answer that code relies on. The code is valid in another run exactly when asking the same
//! questions there gives the same transcript.
//!
//! A step of the transcript is a question and its answer, followed by a description of each class that has come up for
//! the first time. That covers what the compiler reads from a class without asking: its class file, its supertypes,
//! and which classes share its loader.

use std::cell::{Cell, RefCell};

use brolga_classfile::{Kind, Utf8};
use brolga_runtime::linking::Call;
use brolga_runtime::{Class, Field, Loader, Method, Thread};
use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{Argument, ClassName, Facts, LiveVm, Named, Numbering};
use crate::ir::{Constant, ObjectId};
use crate::reuse::Memory;

#[derive(Default)]
struct Transcript {
    bytes: Vec<u8>,
    classes: Vec<&'static Class>,
    numbers: HashMap<&'static Class, u32>,
    /// How many of the classes have their description.
    described: usize,
    loaders: Vec<&'static Loader>,
    /// The steps so far, so that none is written twice. A replay needs none.
    steps: Option<HashSet<Box<[u8]>>>,
}

impl Transcript {
    fn number(&mut self, class: &'static Class) -> u32 {
        *self.numbers.entry(class).or_insert_with(|| {
            self.classes.push(class);
            self.classes.len() as u32 - 1
        })
    }

    fn write(&mut self, item: impl Serialize) {
        self.bytes = postcard::to_extend(&item, std::mem::take(&mut self.bytes)).expect("plain data");
    }

    fn add_step(&mut self, step: impl Serialize) {
        let start = self.bytes.len();
        self.write(step);
        if self.steps.as_mut().is_some_and(|steps| !steps.insert(self.bytes[start..].into())) {
            self.bytes.truncate(start);
        }
        while let Some(&class) = self.classes.get(self.described) {
            self.described += 1;
            let loader = self.loaders.iter().position(|&loader| loader == class.loader).unwrap_or_else(|| {
                self.loaders.push(class.loader);
                self.loaders.len() - 1
            });
            self.write((class.fingerprint().to_le_bytes(), loader, class.loader.is_boot(), class.is_hidden));
            for &related in class.superclass.iter().chain(class.interfaces).chain(&class.component) {
                let number = self.number(related);
                self.write(number);
            }
        }
    }
}

/// Why a transcript does not hold.
pub struct Disagreement {
    pub question: Question,
    /// The question has no answer yet, as opposed to another one.
    pub is_early: bool,
    /// The field, if it is a number in one that differs.
    pub field: Option<&'static Field>,
}

/// The oracle of a compilation.
pub struct Witness<'a> {
    pub vm: LiveVm<'a>,
    /// Without one, no transcript is kept.
    pub(super) memory: Option<&'a Memory>,
    pub(super) profiled: RefCell<HashSet<&'static Method>>,
    transcript: RefCell<Transcript>,
    /// The field of the last question, if that was answered with a number.
    folded: Cell<Option<&'static Field>>,
}

impl<'a> Witness<'a> {
    pub fn new(thread: &'a Thread, method: &'static Method, memory: Option<&'a Memory>) -> Self {
        let mut transcript = Transcript { steps: Some(HashSet::new()), ..Transcript::default() };
        if memory.is_some() {
            transcript.number(method.class());
            transcript.add_step(());
        }
        let vm = LiveVm::new(thread, method);
        Witness { vm, memory, profiled: RefCell::default(), transcript: transcript.into(), folded: None.into() }
    }

    /// Names something that the compiler has come by in any way. A class that is new gets a step that finds it.
    pub fn introduce<T: Named>(&self, subject: &T) -> T::Name {
        subject.name(&|class| {
            if let Some(&number) = self.transcript.borrow().numbers.get(class) {
                return number;
            }
            let name = self.vm.thread.inside(|| ClassName::of(class));
            self.record(Question::find, || (name,), Some(class));
            self.transcript.borrow_mut().number(class)
        })
    }

    pub fn follow<T: Argument>(&self, name: T::Name) -> Option<T> {
        T::named(name, &self.transcript.borrow().classes)
    }

    fn record<A: Answer, T: Serialize>(&self, question: Question, arguments: impl FnOnce() -> T, answer: A) -> A {
        if let Some(relied_on) = answer.relied_on().filter(|_| self.memory.is_some()) {
            let number: &Numbering = &|class| self.transcript.borrow_mut().number(class);
            let step = (question, arguments(), relied_on.name(number));
            self.transcript.borrow_mut().add_step(step);
        }
        answer
    }

    /// Those that the transcript names.
    pub fn classes(&self) -> Vec<&'static Class> {
        self.transcript.borrow().classes.clone()
    }

    pub fn transcript(&self) -> Vec<u8> {
        self.transcript.borrow().bytes.clone()
    }

    /// Asks the questions of an earlier transcript. Afterwards, names from that run can be followed.
    pub fn replay(&self, saved: &'static [u8]) -> Result<(), Disagreement> {
        self.transcript.borrow_mut().steps = None;
        let (mut agreed, mut question) = (0, Question::find);
        loop {
            let transcript = self.transcript.borrow();
            let step = &transcript.bytes[agreed..];
            if step.is_empty() || !saved[agreed..].starts_with(step) {
                return Err(Disagreement { question, is_early: step.is_empty(), field: self.folded.get() });
            }
            agreed += step.len();
            drop(transcript);
            let Ok((next, arguments)) = postcard::take_from_bytes(&saved[agreed..]) else { return Ok(()) };
            question = next;
            self.folded.set(None);
            self.ask_again(question, arguments);
        }
    }

    /// A number that has differed between runs is loaded, not folded.
    fn stable_field(&self, object: ObjectId, field: &'static Field) -> Option<Constant> {
        let (value, is_number) = (self.vm.constant_field(object, field)?, field.kind != Kind::Reference);
        if is_number && self.memory.is_some_and(|memory| memory.has_varied(self.vm.method, field)) {
            return None;
        }
        self.folded.set(is_number.then_some(field));
        Some(value)
    }
}

/// What a question gives.
trait Answer {
    type Positive: Named;

    fn relied_on(&self) -> Option<&Self::Positive>;
}

impl<T: Named> Answer for Option<T> {
    type Positive = T;

    fn relied_on(&self) -> Option<&T> {
        self.as_ref()
    }
}

macro_rules! plain_answers {
    ($($type:ty: |$it:pat_param| $is_positive:expr),*) => {$(
        impl Answer for $type {
            type Positive = Self;

            fn relied_on(&self) -> Option<&Self> {
                Some(self).filter(|$it| $is_positive)
            }
        }
    )*};
}
plain_answers!(bool: |it| **it, ObjectId: |_| true, &'static Class: |_| true);

/// Implements each of [`Facts`] by asking the VM, or the method after `by`, and recording the answer.
macro_rules! questions {
    (@ask $witness:ident $name:ident $arguments:tt) => { $witness.vm.$name $arguments };
    (@ask $witness:ident $name:ident $arguments:tt $own:ident) => { $witness.$own $arguments };
    ($($name:ident($($argument:ident: $type:ty),*) -> $answer:ty $(where by $own:ident)?;)*) => {
        #[derive(Clone, Copy, Debug, Serialize, Deserialize)]
        #[expect(non_camel_case_types, reason = "each is named after its method")]
        pub enum Question {
            $($name),*
        }

        impl Facts for Witness<'_> {
            $(fn $name(&self, $($argument: $type),*) -> $answer {
                let answer = questions!(@ask self $name ($($argument),*) $($own)?);
                self.record(Question::$name, || ($(self.introduce(&$argument),)*), answer)
            })*
        }

        impl Witness<'_> {
            fn ask_again(&self, question: Question, arguments: &'static [u8]) -> Option<()> {
                match question {
                    $(Question::$name => {
                        let ($($argument,)*) = postcard::from_bytes(arguments).ok()?;
                        self.$name($(self.follow::<$type>($argument)?),*);
                    })*
                }
                Some(())
            }
        }
    };
}

questions! {
    class_at(method: &'static Method, index: u16) -> Option<&'static Class>;
    field_at(method: &'static Method, pc: u16) -> Option<&'static Field>;
    call_at(method: &'static Method, pc: u16) -> Option<Call>;
    appendix_at(method: &'static Method, pc: u16) -> Option<Constant>;
    constant_at(method: &'static Method, index: u16) -> Option<Constant>;
    class_named(context: &'static Class, descriptor: Utf8<'static>) -> Option<&'static Class>;
    find(name: ClassName) -> Option<&'static Class>;
    array_of(component: &'static Class) -> Option<&'static Class>;
    is_initialized(class: &'static Class) -> bool;
    select(class: &'static Class, resolved: &'static Method) -> Option<&'static Method>;
    assume_not_overridden(method: &'static Method) -> bool;
    assume_target(site: ObjectId) -> Option<ObjectId>;
    mirror(class: &'static Class) -> ObjectId;
    class_of(object: ObjectId) -> &'static Class;
    mirrored(object: ObjectId) -> Option<&'static Class>;
    length(array: ObjectId) -> Option<i32>;
    constant_field(object: ObjectId, field: &'static Field) -> Option<Constant> where by stable_field;
    constant_element(array: ObjectId, index: i32, kind: Kind) -> Option<Constant>;
    member_method(member: ObjectId) -> Option<&'static Method>;
}
