//! Records each answer that code relies on, in a *transcript*. The code is valid in another run exactly when asking the
//! same questions there gives the same transcript.
//!
//! # Recording
//!
//! A step of the transcript is a question, its arguments and its answer, followed by a description of each class that has
//! come up for the first time. The description covers what the compiler reads from a class without asking: the fingerprint
//! of its class file, its supertypes, and which classes share its loader. Negative answers and repeated steps are left out.
//!
//! A transcript has no addresses. Classes are numbered as they come up, from the compiled method's own, and a member is
//! named by its class and its place in that (see [`names`](super::names)). For a method `Main.run` that reads `point.x`, it
//! is in outline:
//!
//! ```text
//!                                                     class 0 is Main, and extends class 1; class 1 is Object
//! field_at(method 2 of class 0, pc 1)                 class 2 is Point, and extends class 1
//!     = field 0 of class 2
//! ```
//!
//! The invariant is that a step's arguments name only classes that earlier steps have numbered. A class that the compiler
//! has got in another way, such as from a profile, is first [introduced](Recorder::introduce) by a `find` step.
//!
//! # Replaying
//!
//! [`Recorder::replay`] starts a new transcript for the same method. It decodes the next question of the saved one, follows
//! the names of its arguments to this run's classes, asks it, and compares the bytes that this has added with the saved
//! ones:
//!
//! | The new step is | Meaning |
//! |---|---|
//! | the same | Go on. At the end of the saved transcript, the code is valid. |
//! | empty | The answer is negative, as for a reference that is not resolved yet. A later replay may succeed. |
//! | different | This run differs, and the code is rejected. |
//!
//! Saved answers are never decoded, only compared. A replay that succeeds has numbered this run's classes and objects as
//! the compilation did, so the code's symbols can be [followed](Recorder::follow). It has also made the code's assumptions
//! again.

use std::cell::{Cell, RefCell};

use brolga_classfile::{Kind, Utf8};
use brolga_runtime::linking::Call;
use brolga_runtime::method_area::code_cache::Fit;
use brolga_runtime::{Carrier, Class, Field, Loader, Method, MethodBody};
use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::privacy::Privacy;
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
        if let Some(steps) = &mut self.steps
            && !steps.insert(self.bytes[start..].into())
        {
            self.bytes.truncate(start);
        }
        // A description numbers the class's supertypes and component, which are then described in turn.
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
}

/// The oracle of a compilation or a replay. It passes each question on to the running VM.
pub struct Recorder<'a> {
    pub vm: LiveVm<'a>,
    /// Where earlier runs' profiles come from.
    pub(super) memory: Option<&'a Memory>,
    /// The bodies whose profiles have been read.
    pub(super) profiled: RefCell<HashSet<&'static MethodBody>>,
    /// Whether one of those rests on an earlier run, and can still be renewed.
    pub(super) has_earlier_profile: Cell<bool>,
    /// Whether the code is for this run alone.
    pub is_specialized: bool,
    is_recording: bool,
    transcript: RefCell<Transcript>,
    /// Only a compilation that is to be saved has anything withheld.
    privacy: Option<RefCell<Privacy>>,
}

impl<'a> Recorder<'a> {
    fn new(thread: &'a Carrier, body: &'static MethodBody, memory: Option<&'a Memory>, is_recording: bool) -> Self {
        let mut transcript = Transcript { steps: Some(HashSet::new()), ..Transcript::default() };
        if is_recording {
            transcript.number(body.method().class());
            // The first step has no question. It only describes the method's class and its supertypes.
            transcript.add_step(());
        }
        Recorder {
            vm: LiveVm::new(thread, body),
            memory,
            profiled: RefCell::default(),
            has_earlier_profile: false.into(),
            is_specialized: false,
            is_recording,
            transcript: transcript.into(),
            privacy: None,
        }
    }

    pub fn for_compiling(
        thread: &'a Carrier,
        body: &'static MethodBody,
        memory: Option<&'a Memory>,
        is_specialized: bool,
    ) -> Self {
        let is_to_be_saved = memory.is_some() && !is_specialized;
        let privacy = is_to_be_saved.then(RefCell::default);
        Recorder { is_specialized, privacy, ..Recorder::new(thread, body, memory, is_to_be_saved) }
    }

    pub fn for_replaying(thread: &'a Carrier, body: &'static MethodBody) -> Self {
        Recorder::new(thread, body, None, true)
    }

    /// Whether the code that has been compiled with these answers may be saved.
    pub fn may_be_saved(&self) -> bool {
        self.privacy.as_ref().is_some_and(|privacy| !privacy.borrow().has_disclosed)
    }

    pub fn fit(&self) -> Fit {
        if self.has_earlier_profile.get() {
            Fit::EarlierProfile
        } else if self.privacy.as_ref().is_some_and(|privacy| privacy.borrow().has_withheld) {
            Fit::LoadsConstants
        } else {
            Fit::Final
        }
    }

    /// Names something that the compiler has come by in any way. A class that is new gets a step that finds it.
    pub fn introduce<T: Named>(&self, subject: &T) -> T::Name {
        subject.name(&|class| {
            if let Some(&number) = self.transcript.borrow().numbers.get(class) {
                return number;
            }
            let name = self.vm.thread.inside(|_| ClassName::of(class));
            self.record(Question::find, || (name,), Some(class));
            self.transcript.borrow_mut().number(class)
        })
    }

    /// What a name from the transcript means in this run.
    pub fn follow<T: Argument>(&self, name: T::Name) -> Option<T> {
        T::named(name, &self.transcript.borrow().classes)
    }

    fn record<A: Answer, T: Serialize>(&self, question: Question, arguments: impl FnOnce() -> T, answer: A) -> A {
        if self.is_recording
            && let Some(relied_on) = answer.relied_on()
        {
            let number: &Numbering = &|class| self.transcript.borrow_mut().number(class);
            let step = (question, arguments(), relied_on.name(number));
            self.transcript.borrow_mut().add_step(step);
        }
        answer
    }

    /// The classes that the transcript names.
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
                return Err(Disagreement { question, is_early: step.is_empty() });
            }
            agreed += step.len();
            drop(transcript);
            let Ok((next, arguments)) = postcard::take_from_bytes(&saved[agreed..]) else { return Ok(()) };
            question = next;
            self.ask_again(question, arguments);
        }
    }

    /// Passes an answer through the rule that may withhold it.
    fn screen<T>(&self, answer: Option<T>, rule: impl FnOnce(&mut Privacy, T) -> Option<T>) -> Option<T> {
        match &self.privacy {
            Some(privacy) => rule(&mut privacy.borrow_mut(), answer?),
            None => answer,
        }
    }

    fn screened_constant(&self, body: &'static MethodBody, index: u16) -> Option<Constant> {
        self.screen(self.vm.constant_at(body, index), |privacy, value| Some(privacy.constant(body, index, value)))
    }

    fn screened_appendix(&self, body: &'static MethodBody, pc: u16) -> Option<Constant> {
        self.screen(self.vm.appendix_at(body, pc), |privacy, value| Some(privacy.appendix(body, pc, value)))
    }

    fn screened_length(&self, array: ObjectId) -> Option<i32> {
        self.screen(self.vm.length(array), |privacy, length| privacy.length(array, length))
    }

    fn screened_field(&self, object: ObjectId, field: &'static Field) -> Option<Constant> {
        self.screen(self.vm.constant_field(object, field), |privacy, value| privacy.field(object, field, value))
    }

    fn screened_element(&self, array: ObjectId, index: i32, kind: Kind) -> Option<Constant> {
        self.screen(self.vm.constant_element(array, index, kind), |privacy, value| privacy.element(array, value))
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
    (@ask $recorder:ident $name:ident $arguments:tt) => { $recorder.vm.$name $arguments };
    (@ask $recorder:ident $name:ident $arguments:tt $own:ident) => { $recorder.$own $arguments };
    ($($name:ident($($argument:ident: $type:ty),*) -> $answer:ty $(where by $own:ident)?;)*) => {
        #[derive(Clone, Copy, Debug, Serialize, Deserialize)]
        #[expect(non_camel_case_types, reason = "each is named after its method")]
        pub enum Question {
            $($name),*
        }

        impl Facts for Recorder<'_> {
            $(fn $name(&self, $($argument: $type),*) -> $answer {
                let answer = questions!(@ask self $name ($($argument),*) $($own)?);
                self.record(Question::$name, || ($(self.introduce(&$argument),)*), answer)
            })*
        }

        impl Recorder<'_> {
            /// Records nothing if the arguments name something that this run lacks.
            fn ask_again(&self, question: Question, arguments: &'static [u8]) {
                match question {
                    $(Question::$name => {
                        let Ok(($($argument,)*)) = postcard::from_bytes(arguments) else { return };
                        $(let Some($argument) = self.follow::<$type>($argument) else { return };)*
                        self.$name($($argument),*);
                    })*
                }
            }
        }
    };
}

questions! {
    class_at(body: &'static MethodBody, index: u16) -> Option<&'static Class>;
    field_at(body: &'static MethodBody, pc: u16) -> Option<&'static Field>;
    call_at(body: &'static MethodBody, pc: u16) -> Option<Call>;
    appendix_at(body: &'static MethodBody, pc: u16) -> Option<Constant> where by screened_appendix;
    constant_at(body: &'static MethodBody, index: u16) -> Option<Constant> where by screened_constant;
    class_named(context: &'static Class, descriptor: Utf8<'static>) -> Option<&'static Class>;
    find(name: ClassName<'static>) -> Option<&'static Class>;
    array_of(component: &'static Class) -> Option<&'static Class>;
    is_initialized(class: &'static Class) -> bool;
    select(class: &'static Class, resolved: &'static Method) -> Option<&'static Method>;
    assume_not_overridden(method: &'static Method) -> bool;
    assume_not_rewritten(field: &'static Field) -> bool;
    assume_target(site: ObjectId) -> Option<ObjectId>;
    mirror(class: &'static Class) -> ObjectId;
    class_of(object: ObjectId) -> &'static Class;
    mirrored(object: ObjectId) -> Option<&'static Class>;
    length(array: ObjectId) -> Option<i32> where by screened_length;
    constant_field(object: ObjectId, field: &'static Field) -> Option<Constant> where by screened_field;
    constant_element(array: ObjectId, index: i32, kind: Kind) -> Option<Constant> where by screened_element;
    member_method(member: ObjectId) -> Option<&'static Method>;
}
