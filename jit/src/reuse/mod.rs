//! Keeps compiled code and profiles from one run for the next.
//!
//! An [`Archive`] has profiles by method, and code by *entry*: a method, or a loop of it for on-stack replacement. A
//! method's key is its class's fingerprint and its place in the class. An entry has a few [`Version`]s, each of them code
//! that is not linked yet, with the transcript of the [`oracle`](crate::oracle)'s answers that it relies on.
//!
//! 1. An application's archive is read when its first method gets warm. An application that has none starts from the JDK's,
//!    which holds the code that names only the JDK's classes. An archive's name includes the CPU's features and the options
//!    that change code, since no transcript covers those.
//! 2. [`Memory::recall`] revalidates an entry's versions by replaying their transcripts, the one that covers most first,
//!    and links the first that holds. If a question has no answer yet, it reports [`Absence::NotYet`], and the runtime
//!    looks again later.
//! 3. [`Memory::remember`] adds each new compilation that may be saved, with its symbols and scopes as names of its
//!    transcript.
//! 4. [`Memory::save`] writes the archive at exit, if the run has learned enough to pay for that. What several saves in a
//!    row have not used is dropped. A run that started from the JDK's archive also adds to that.
//!
//! A transcript says that code is correct, not that its speculations will hold. So each version has a *generation*.
//! Retiring one of generation `n` makes the entry ask for at least `n + 1`, and `recall` skips older versions. Otherwise
//! code that has just deoptimised would be recalled again.

mod archive;
mod profiles;

use std::borrow::Cow;
use std::sync::OnceLock;
use std::time::Duration;

use brolga_cache::{Key, Name, Store};
use brolga_runtime::execution::schedule;
use brolga_runtime::method_area::code_cache::{CompiledMethod, Fit, Scope};
use brolga_runtime::vm::{Absence, vm};
use brolga_runtime::{Carrier, Class, Method, MethodBody, arch};
use parking_lot::Mutex;

use self::archive::{Archive, MethodKey, SavedProfile, Version};
use crate::linking::{Symbol, Unit};
use crate::oracle::{Disagreement, Recorder};

/// What one run adds at most, since that stays in memory until exit.
const MAX_NEW_BYTES: usize = 24 << 20;
/// An archive is written only if the run spent longer on compiling than this for each of its bytes, which is a few
/// times what writing takes.
const COST_PER_BYTE: Duration = Duration::from_nanos(3);
/// A run this short is not worth reading the JDK's archive for.
const SHARING_HEAT: u32 = 1000;

/// Which archive this run has started from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Nothing,
    Jdk,
    Application,
}

struct State {
    archive: Archive,
    origin: Origin,
    new_bytes: usize,
    compile_time: Duration,
    reused: usize,
}

/// The archive of this run, and the store that it is read from and written to.
pub struct Memory {
    store: &'static Store,
    state: Mutex<State>,
}

static MEMORY: OnceLock<Option<Memory>> = OnceLock::new();

fn key_of(method: &Method) -> MethodKey {
    (method.class().fingerprint(), method.index() as u16)
}

fn is_of_jdk(class: &'static Class) -> bool {
    class.element_type().loader.is_boot() || class.element_type().digest == Key::default()
}

/// Adds to a name all else that code depends on.
fn specialized(name: Name) -> Name {
    let options = &vm().options;
    let tiering = (options.mode as u8, options.compile_threshold, &options.disabled_passes, options.uses_intrinsics);
    let loops = (options.avx_level, options.processors > 1, options.shares_eagerly);
    name.with((arch::cpu_features(), loops, tiering, options.variant, &options.compile_only))
}

fn read(store: &Store, name: Name) -> Option<Archive> {
    Archive::decode(Box::leak(Box::new(store.read(&specialized(name))?.close_file())))
}

impl Memory {
    /// `None` without a cache, or if the user wants to see compilations.
    pub fn get() -> Option<&'static Memory> {
        let open = || {
            let store =
                vm().cache.as_ref().filter(|_| vm().options.reuses_code && vm().options.print_graph.is_none())?;
            let own = read(store, store.for_application("code"));
            let origin = if own.is_some() { Origin::Application } else { Origin::Nothing };
            let state = State {
                archive: own.unwrap_or_default(),
                origin,
                new_bytes: 0,
                compile_time: Duration::ZERO,
                reused: 0,
            };
            Some(Memory { store, state: state.into() })
        };
        MEMORY.get_or_init(open).as_ref().filter(|_| schedule::current().is_none_or(|schedule| schedule.reuses_code()))
    }

    /// Links the first saved version of an entry whose transcript holds in this run.
    pub fn recall(
        &self,
        thread: &Carrier,
        body: &'static MethodBody,
        osr_pc: Option<u16>,
    ) -> Result<CompiledMethod, Absence> {
        let method = body.method();
        let (key, profile) = ((key_of(method), osr_pc), body.profile());
        let mut state = self.state.lock();
        if state.origin == Origin::Nothing && (profile.heat() >= SHARING_HEAT || state.new_bytes > 0) {
            let Archive { code, profiles } = read(self.store, self.store.for_jdk("code")).unwrap_or_default();
            state.archive.code.extend(code);
            state.archive.profiles.extend(profiles);
            state.origin = Origin::Jdk;
        }
        let versions = state.archive.code.get(&key).cloned().unwrap_or_default();
        let is_own = state.origin == Origin::Application;
        // Replaying enters the VM, where a thread must not wait for one that holds this lock.
        drop(state);
        let mut absence = if is_own { Absence::NeverCompiled } else { Absence::FirstRun };
        for version in versions.iter().filter(|version| version.generation >= profile.generation(osr_pc)) {
            let recorder = Recorder::for_replaying(thread, body);
            match recorder.replay(version.transcript) {
                Ok(()) => {
                    let code =
                        decode(version, osr_pc, &recorder).and_then(|unit| unit.link(&recorder.vm)).ok_or(absence)?;
                    let state = &mut *self.state.lock();
                    // The lock was released meanwhile, so the version has to be found again to be marked as used.
                    let versions = state.archive.code.get_mut(&key).into_iter().flatten();
                    for used in versions.filter(|other| std::ptr::eq(other.unit, version.unit)) {
                        used.idle_saves = 0;
                    }
                    if let Some(profile) = state.archive.profiles.get_mut(&key.0) {
                        profile.idle_saves = 0;
                    }
                    state.reused += 1;
                    return Ok(CompiledMethod { fit: Fit::EarlierProfile, ..code });
                }
                Err(Disagreement { is_early: true, .. }) if is_own => absence = Absence::NotYet,
                Err(Disagreement { is_early: true, .. }) => {}
                Err(Disagreement { question, .. }) => {
                    self.store.log(format_args!("rejected code of {method}: `{question:?}` has another answer"));
                }
            }
        }
        Err(absence)
    }

    /// Completes a method's profile with the saved one, and saves the result. The caller is inside the VM.
    pub fn exchange_profile(&self, body: &'static MethodBody) {
        let (method, profile, state) = (body.method(), body.profile(), &mut *self.state.lock());
        if let Some(SavedProfile { bytes, .. }) = state.archive.profiles.get(&key_of(method)) {
            // One that this run has saved has nothing to add, unless the method has forgotten it since.
            let is_news = matches!(bytes, Cow::Borrowed(_)) || profile.is_renewed();
            if is_news && !profile.has_earlier_counts() {
                profiles::restore(profile, bytes);
                profile.note_earlier_counts();
            }
        }
        if state.new_bytes < MAX_NEW_BYTES && !profile.is_renewed() {
            let saved = SavedProfile {
                idle_saves: 0,
                is_shareable: is_of_jdk(method.class()),
                bytes: profiles::encode(profile).into(),
            };
            state.archive.profiles.insert(key_of(method), saved);
        }
    }

    /// Keeps what has just been compiled, in `time`.
    pub fn remember(&self, unit: &Unit, recorder: &Recorder, time: Duration) {
        if self.state.lock().new_bytes >= MAX_NEW_BYTES {
            return;
        }
        // Naming these may add steps to the transcript, so it comes before the transcript is taken.
        let contents = (recorder.introduce(&unit.symbols), recorder.introduce(&unit.scopes), &unit.machine_code);
        // They are needed until exit, and classes with the same bytes may use them before then.
        let [transcript, bytes] = [recorder.transcript(), postcard::to_allocvec(&contents).expect("plain data")]
            .map(|bytes| &*Box::leak(bytes.into_boxed_slice()));
        let is_shareable = recorder.classes().into_iter().all(is_of_jdk);
        let version = Version { generation: unit.generation, idle_saves: 0, is_shareable, transcript, unit: bytes };
        let mut state = self.state.lock();
        state.archive.add((key_of(recorder.vm.method), unit.osr_pc), version);
        state.new_bytes += transcript.len() + bytes.len();
        state.compile_time += time;
    }

    /// Writes the archives, if the run has learned enough.
    pub fn save() {
        let Some(Memory { store, state }) = MEMORY.get().and_then(Option::as_ref) else { return };
        let State { archive, origin, new_bytes, compile_time, reused } = &mut *state.lock();
        store.log(format_args!("reused {reused} compilations, and spent {compile_time:.1?} on new ones"));
        let is_worthwhile = |archive: &Archive| *compile_time > COST_PER_BYTE * archive.bytes() as u32;
        let has_learned =
            if *origin == Origin::Application { is_worthwhile(archive) } else { *new_bytes + *reused > 0 };
        if !has_learned || !store.is_writable() {
            return;
        }
        let mut own = archive.clone();
        own.age(*origin != Origin::Application);
        store.write(&specialized(store.for_application("code")), &[&own.encode()]);
        if *origin == Origin::Jdk {
            archive.keep_shareable();
            archive.age(false);
            if is_worthwhile(archive) {
                store.write(&specialized(store.for_jdk("code")), &[&archive.encode()]);
            }
        }
    }
}

/// Empties the archive in memory, for a process that tests one program after another.
pub fn forget_saved_code() {
    if let Some(Memory { state, .. }) = MEMORY.get().and_then(Option::as_ref) {
        let state = &mut *state.lock();
        (state.archive, state.new_bytes) = Default::default();
    }
}

fn decode(version: &Version<'static>, osr_pc: Option<u16>, recorder: &Recorder) -> Option<Unit> {
    let (symbols, scopes, machine_code) = postcard::from_bytes(version.unit).ok()?;
    let (symbols, scopes) = (recorder.follow::<Vec<Symbol>>(symbols)?, recorder.follow::<Vec<Scope>>(scopes)?);
    Some(Unit { osr_pc, generation: version.generation, machine_code, symbols, scopes })
}
