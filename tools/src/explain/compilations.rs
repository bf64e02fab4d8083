//! What the compiler did with each method and why, and what became of the code.

use std::collections::BTreeMap;
use std::ops::Range;

use brolga_runtime::MethodBody;
use brolga_runtime::method_area::code_cache::CompiledMethod;
use brolga_runtime::observer::{Decision, Notes};
use brolga_runtime::thread::CompiledFrame;
use hashbrown::HashMap;
use serde::Serialize;

use super::deoptimization::cause_of;
use super::loops::{self, Loop};
use super::methods::{Id, Methods};

/// The scope of code that the compiler cannot place.
const ENTRY: u32 = 0;

#[derive(Serialize)]
pub struct Compilation {
    pub method: Id,
    /// The pc of the loop at which the code is entered, if it is for on-stack replacement.
    pub osr_pc: Option<u16>,
    pub at: f64,
    pub time: f64,
    pub bytes: usize,
    /// Those in the code itself, with what is inlined into it.
    pub samples: usize,
    /// In the order in which the compiler met them, so each inlined call is followed by its own.
    pub calls: Vec<Call>,
    pub loops: Vec<Loop>,
    pub deoptimizations: Vec<Deoptimization>,
    /// When and why new calls stopped entering it.
    pub retired: Option<(f64, String)>,
    pub graph: Option<String>,
    pub machine_code: Option<String>,
    #[serde(skip)]
    scopes: Vec<Scope>,
    /// Each offset in the code from which another scope applies, in order.
    #[serde(skip)]
    positions: Vec<(u32, u32)>,
    #[serde(skip)]
    samples_by_scope: HashMap<u32, SiteSamples>,
}

#[derive(Clone, Copy)]
pub struct Scope {
    pub method: Id,
    pub pc: u16,
    pub caller: Option<u32>,
}

#[derive(Clone, Copy, Default)]
pub struct SiteSamples {
    /// In the call's own instructions.
    pub own: usize,
    /// Those, and the ones in the method that it called.
    pub near: usize,
}

#[derive(Serialize)]
pub struct Call {
    /// How many inlined calls it lies within.
    pub depth: usize,
    pub caller: Id,
    pub pc: u16,
    pub line: Option<u16>,
    pub callee: Id,
    /// Why it was not inlined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<&'static str>,
    /// What the interpreter saw at a call that was not inlined, if that was more than two classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receivers: Option<String>,
    #[serde(skip)]
    scope: u32,
}

#[derive(Serialize)]
pub struct Deoptimization {
    /// Of the first, since frames that are already in the code can each fail in the same way.
    pub at: f64,
    pub count: usize,
    pub method: Id,
    pub pc: u16,
    pub line: Option<u16>,
    pub reason: &'static str,
}

/// A method that the compiler gave up on.
#[derive(Serialize)]
pub struct Refusal {
    pub method: Id,
    pub reason: String,
}

#[derive(Default)]
pub struct Compilations {
    pub all: Vec<Compilation>,
    pub refusals: Vec<Refusal>,
    /// The size of the code that calls can enter.
    pub live_bytes: usize,
    /// Indices into `all`, by the address of the code.
    by_entry: BTreeMap<usize, usize>,
    /// How long the compiler took over code that is about to be installed.
    times: HashMap<(Id, Option<u16>), f64>,
}

impl Compilation {
    pub fn samples_at(&self, call: &Call) -> SiteSamples {
        self.samples_by_scope.get(&call.scope).copied().unwrap_or_default()
    }
}

impl Compilations {
    pub fn compiled(&mut self, method: Id, osr_pc: Option<u16>, time: f64, refusal: Option<&str>) {
        match refusal {
            Some(reason) => self.refusals.push(Refusal { method, reason: reason.to_owned() }),
            None => drop(self.times.insert((method, osr_pc), time)),
        }
    }

    /// The entries of earlier code that lay in this range.
    pub fn overlapped_by(&self, range: Range<usize>) -> Vec<usize> {
        let earlier = self.by_entry.range(..range.end).rev();
        earlier.take_while(|&(entry, &index)| entry + self.all[index].bytes > range.start).map(|it| *it.0).collect()
    }

    pub fn installed(&mut self, code: &CompiledMethod, notes: Option<&Notes>, at: f64, methods: &mut Methods) {
        let (none, method, bytes) = (Notes::default(), methods.id(code.method), code.code.range().len());
        let notes = notes.unwrap_or(&none);
        let ranges = notes.positions.iter().map(|(range, scope)| (range.start, *scope));
        // A call's last byte is where its frame is found.
        let calls = code.sites.iter().map(|site| (site.offset - 1, site.scope));
        let mut positions: Vec<_> = ranges.filter(|&(_, scope)| scope != ENTRY).chain(calls).collect();
        positions.sort_by_key(|&(offset, _)| offset);
        positions.dedup_by_key(|&mut (_, scope)| scope);
        let scopes =
            code.scopes.iter().map(|it| Scope { method: methods.id(it.method()), pc: it.pc, caller: it.caller });
        let scopes = scopes.collect();
        for entry in self.overlapped_by(code.code.range()) {
            self.by_entry.remove(&entry);
        }
        self.by_entry.insert(code.entry(), self.all.len());
        self.live_bytes += bytes;
        self.all.push(Compilation {
            method,
            osr_pc: code.osr_pc,
            at,
            time: self.times.remove(&(method, code.osr_pc)).unwrap_or_default(),
            bytes,
            samples: 0,
            calls: notes.decisions.iter().map(|decision| Call::new(code, decision, methods)).collect(),
            loops: loops::of(code, &notes.vectorizations, methods),
            deoptimizations: Vec::new(),
            retired: None,
            graph: notes.graph.clone(),
            machine_code: notes.machine_code.clone(),
            scopes,
            positions,
            samples_by_scope: HashMap::new(),
        });
    }

    fn of(&mut self, code: &CompiledMethod) -> Option<&mut Compilation> {
        self.all.get_mut(*self.by_entry.get(&code.entry())?)
    }

    pub fn retired(&mut self, code: &CompiledMethod, why: &str, at: f64) {
        let Some(compilation) = self.of(code) else { return };
        compilation.retired = Some((at, why.to_owned()));
        self.live_bytes -= code.code.range().len();
    }

    pub fn deoptimizing(&mut self, frame: CompiledFrame, at: f64, methods: &mut Methods) {
        let Some(compilation) = self.of(frame.code) else { return };
        let (culprit, pc, reason) = cause_of(frame);
        let (method, all) = (methods.id(culprit.method()), &mut compilation.deoptimizations);
        match all.iter_mut().find(|earlier| (earlier.method, earlier.pc, earlier.reason) == (method, pc, reason)) {
            Some(earlier) => earlier.count += 1,
            None => all.push(Deoptimization { at, count: 1, method, pc, line: culprit.line_number(pc), reason }),
        }
    }

    /// Counts a sample's frame, which has `callees` frames within it. Returns its scopes, innermost first.
    pub fn sample(&mut self, address: usize, callees: usize) -> Vec<Scope> {
        let Some((entry, &index)) = self.by_entry.range(..=address).next_back() else { return Vec::new() };
        let (offset, code) = (address - entry, &mut self.all[index]);
        if offset >= code.bytes {
            return Vec::new();
        }
        let earlier = &code.positions[..code.positions.partition_point(|&(start, _)| start as usize <= offset)];
        let innermost = earlier.last().map_or(ENTRY, |&(_, scope)| scope);
        if callees <= 1 {
            let site = code.samples_by_scope.entry(innermost).or_default();
            site.near += 1;
            site.own += usize::from(callees == 0);
        }
        if callees == 0 {
            code.samples += 1;
            for enclosing in code.loops.iter_mut().filter(|it| it.scopes.contains(&innermost)) {
                enclosing.samples += 1;
            }
        }
        let scope = |index: u32| code.scopes.get(index as usize).copied();
        std::iter::successors(scope(innermost), |inner| scope(inner.caller?)).collect()
    }
}

impl Call {
    fn new(code: &CompiledMethod, decision: &Decision, methods: &mut Methods) -> Call {
        let site = code.scopes[decision.scope as usize];
        Call {
            depth: std::iter::successors(site.caller, |&outer| code.scopes[outer as usize].caller).count(),
            caller: methods.id(site.method()),
            pc: site.pc,
            line: site.body.line_number(site.pc),
            callee: methods.id(decision.callee),
            refusal: decision.refusal,
            receivers: decision.refusal.and_then(|_| receivers(site.body, site.pc)),
            scope: decision.scope,
        }
    }
}

fn receivers(body: &MethodBody, pc: u16) -> Option<String> {
    let seen = body.profile().receivers(pc)?;
    let named =
        seen.classes.iter().zip(&seen.counts).filter_map(|(class, n)| Some((class.get()?.to_string(), n.get())));
    let mut all: Vec<_> = named.collect();
    all.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let others = seen.others.get();
    if others > 0 {
        all.push(("others".to_owned(), others));
    }
    let total: f64 = all.iter().map(|&(_, count)| f64::from(count)).sum();
    let shares: Vec<_> = all.iter().map(|(name, n)| format!("{name} {:.0}%", 100.0 * f64::from(*n) / total)).collect();
    (all.len() > 2).then(|| shares.join(", "))
}
