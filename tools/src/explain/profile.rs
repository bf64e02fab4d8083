//! Adds samples up: by method, and as the tree of stacks that a flame graph draws.

use brolga_runtime::thread::Place;
use hashbrown::{HashMap, HashSet};
use serde::Serialize;

use super::compilations::Compilations;
use super::methods::{self, Id, Loaded, Methods};
use super::sampler::{Activity, Sample};

/// The flame graph leaves out the stacks that have less than one sample in this many.
const FLAME_RESOLUTION: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Interpreted,
    Compiled,
    /// Compiled as a part of its caller.
    Inlined,
    Native,
    Vm,
}

/// Samples by the tier of the innermost frame.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Tiers {
    pub interpreted: usize,
    pub compiled: usize,
    pub inlined: usize,
    pub native: usize,
    pub vm: usize,
}

impl Tiers {
    fn add(&mut self, tier: Tier) {
        *match tier {
            Tier::Interpreted => &mut self.interpreted,
            Tier::Compiled => &mut self.compiled,
            Tier::Inlined => &mut self.inlined,
            Tier::Native => &mut self.native,
            Tier::Vm => &mut self.vm,
        } += 1;
    }

    pub fn named(self) -> [(&'static str, usize); 5] {
        let Tiers { interpreted, compiled, inlined, native, vm } = self;
        [("interpreted", interpreted), ("compiled", compiled), ("inlined", inlined), ("native", native), ("VM", vm)]
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Hot {
    pub method: Id,
    /// The samples in the method itself, and those with it anywhere on the stack.
    pub own: usize,
    pub total: usize,
    pub tiers: Tiers,
}

#[derive(Serialize)]
pub struct Node {
    /// An earlier node.
    parent: Option<usize>,
    method: Id,
    tier: Tier,
    samples: usize,
}

#[derive(Serialize)]
pub struct Summary {
    pub samples: usize,
    pub tiers: Tiers,
    /// By their own samples.
    pub hottest: Vec<Hot>,
    flame: Vec<Node>,
}

#[derive(Default)]
pub struct Profile {
    samples: usize,
    tiers: Tiers,
    by_method: HashMap<Id, Hot>,
    nodes: Vec<Node>,
    children: HashMap<(Option<usize>, Id, Tier), usize>,
    /// The samples of compiled code that was at a pc of a method, or in a call from there.
    pub by_position: HashMap<(Id, u16), usize>,
}

impl Profile {
    pub fn add(&mut self, sample: &Sample, methods: &mut Methods, loaded: &Loaded, compilations: &mut Compilations) {
        let (mut frames, mut positions) = (Vec::new(), HashSet::new());
        match sample.activity {
            Activity::Collecting => frames.push((methods::COLLECTOR, Tier::Vm)),
            Activity::Compiling => frames.push((methods::COMPILER, Tier::Vm)),
            _ => {}
        }
        for &place in &sample.places {
            match place {
                Place::Interpreted(at) => frames.extend(methods.id_at(at, loaded).map(|id| (id, Tier::Interpreted))),
                Place::Native(at) => frames.extend(methods.id_at(at, loaded).map(|id| (id, Tier::Native))),
                Place::Compiled(address) => {
                    for scope in compilations.sample(brolga_runtime::memory::widen(address), frames.len()) {
                        frames
                            .push((scope.method, if scope.caller.is_some() { Tier::Inlined } else { Tier::Compiled }));
                        positions.insert((scope.method, scope.pc));
                    }
                }
            }
        }
        frames.retain(|&(method, _)| !methods.name(method).is_hidden);
        if frames.is_empty() {
            frames.push((methods::VM, Tier::Vm));
        }
        if sample.is_truncated() {
            frames.push((methods::OUTER_FRAMES, Tier::Vm));
        }
        for position in positions {
            *self.by_position.entry(position).or_default() += 1;
        }
        self.add_stack(&frames);
    }

    fn add_stack(&mut self, frames: &[(Id, Tier)]) {
        let (method, tier) = frames[0];
        self.samples += 1;
        self.tiers.add(tier);
        for method in frames.iter().map(|&(method, _)| method).collect::<HashSet<_>>() {
            self.by_method.entry(method).or_insert(Hot { method, ..Hot::default() }).total += 1;
        }
        self.by_method.entry(method).and_modify(|hot| {
            hot.own += 1;
            hot.tiers.add(tier);
        });
        let mut parent = None;
        for &(method, tier) in frames.iter().rev() {
            let index = *self.children.entry((parent, method, tier)).or_insert_with(|| {
                self.nodes.push(Node { parent, method, tier, samples: 0 });
                self.nodes.len() - 1
            });
            self.nodes[index].samples += 1;
            parent = Some(index);
        }
    }

    pub fn finish(self) -> Summary {
        let mut hottest: Vec<_> = self.by_method.into_values().collect();
        hottest.sort_unstable_by_key(|hot| (std::cmp::Reverse((hot.own, hot.total)), hot.method));
        // A node has no more samples than its parent, so what is kept is a tree.
        let (mut flame, mut moved_to) = (Vec::new(), Vec::new());
        for node in self.nodes {
            moved_to.push(flame.len());
            if node.samples * FLAME_RESOLUTION >= self.samples {
                flame.push(Node { parent: node.parent.map(|parent| moved_to[parent]), ..node });
            }
        }
        Summary { samples: self.samples, tiers: self.tiers, hottest, flame }
    }
}
