//! What the second level tells the builder, and what it learns from it. See [`crate::second_level`].

use brolga_runtime::Method;
use brolga_runtime::method_area::context_profile::Context;
use hashbrown::HashSet;

/// The default is the first level's.
#[derive(Default)]
pub struct Strategy {
    pub inlining: Inlining,
    /// Whether the code counts its branches and receivers.
    pub counts: bool,
    /// Whether it may leave out what only a context's counts have never seen.
    pub prunes: bool,
}

/// Which callees are inlined, beside the small ones.
#[derive(Default)]
pub enum Inlining {
    /// The hot ones as they come, until the graph is large.
    #[default]
    FirstCome,
    /// Those whose frequency is at least this for each byte of their bytecode.
    Exploring { density: f32 },
    /// These, at these calls. A small callee is left out too if its frequency is below `rare`.
    Planned { calls: HashSet<(Context, &'static Method)>, rare: f32 },
}

impl Strategy {
    pub fn is_second_level(&self) -> bool {
        !matches!(self.inlining, Inlining::FirstCome)
    }
}

#[derive(Default)]
pub struct Survey {
    /// A call comes after the one that it is inlined into.
    pub calls: Vec<Explored>,
    /// Whether the graph has grown too large to explore some call.
    pub has_run_out: bool,
    /// The frequencies of the branches and calls that go several ways, by whether their contexts have been counted.
    pub counted: f32,
    pub uncounted: f32,
}

/// A call that has been inlined on trial.
pub struct Explored {
    pub scope: u32,
    pub context: Context,
    pub callee: &'static Method,
    pub density: f32,
    /// The time that inlining it should save, for each call of the compiled method.
    pub saving: f32,
}

impl Survey {
    /// The builder may come to one call along several paths.
    pub(super) fn add(&mut self, call: Explored) {
        match self.calls.iter_mut().find(|other| (other.scope, other.callee) == (call.scope, call.callee)) {
            Some(same) => same.saving += call.saving,
            None => self.calls.push(call),
        }
    }

    pub fn median_density(&self) -> f32 {
        let mut densities = Vec::from_iter(self.calls.iter().map(|call| call.density));
        densities.sort_by(f32::total_cmp);
        densities.get(densities.len() / 2).copied().unwrap_or(0.0)
    }
}
