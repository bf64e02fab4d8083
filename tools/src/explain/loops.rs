//! What the compiler did with each loop of a compilation.

use std::collections::BTreeSet;

use brolga_runtime::method_area::code_cache::CompiledMethod;
use brolga_runtime::observer::Vectorization;
use serde::Serialize;

use super::methods::{Id, Methods};

#[derive(Serialize)]
pub struct Loop {
    /// How many loops it lies within.
    pub depth: usize,
    pub method: Id,
    pub pc: u16,
    pub line: Option<u16>,
    /// In its own code, with that of inner loops and of what is inlined.
    pub samples: usize,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// `None` inside a loop that is shared, and where no loop can be.
    pub cores: Option<Cores>,
    #[serde(skip)]
    pub scopes: BTreeSet<u32>,
}

#[derive(Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    /// So many of its iterations run side by side.
    Vectorized {
        lanes: usize,
    },
    /// So many of its iterations share one pass of the loop inside it.
    Jammed {
        iterations: usize,
    },
    /// It runs in each lane of a loop around it.
    InLanes,
    Scalar {
        reason: &'static str,
        advice: &'static str,
    },
}

#[derive(Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Cores {
    /// For as long as that pays.
    Shared,
    One {
        reason: &'static str,
        advice: &'static str,
    },
}

/// Each loop is followed by its inner ones. Of the copies that passes have made of a loop, the hottest stands for all.
pub fn of(code: &CompiledMethod, noted: &[Vectorization], methods: &mut Methods) -> Vec<Loop> {
    let mut hottest: Vec<_> = noted.iter().collect();
    hottest.sort_by(|a, b| a.scope.cmp(&b.scope).then(b.frequency.total_cmp(&a.frequency)));
    hottest.dedup_by_key(|it| it.scope);
    let path = |it: &Vectorization| Vec::from_iter(it.around.iter().map(|&outer| noted[outer].scope).chain([it.scope]));
    hottest.sort_by_cached_key(|it| path(it));
    let loops = hottest.into_iter().map(|it| {
        let site = code.scopes[it.scope as usize];
        let outcome = match it.outcome {
            _ if it.around.iter().any(|&outer| noted[outer].outcome.is_ok()) => Outcome::InLanes,
            Ok(lanes) => Outcome::Vectorized { lanes },
            Err(_) if it.jam > 1 => Outcome::Jammed { iterations: it.jam },
            Err(obstacle) => Outcome::Scalar { reason: obstacle.reason, advice: obstacle.advice },
        };
        let copies = noted.iter().filter(|copy| copy.scope == it.scope);
        Loop {
            depth: it.around.len(),
            method: methods.id(site.method()),
            pc: site.pc,
            line: site.body.line_number(site.pc),
            samples: 0,
            outcome,
            cores: it.sharing.map(|sharing| match sharing {
                Ok(()) => Cores::Shared,
                Err(obstacle) => Cores::One { reason: obstacle.reason, advice: obstacle.advice },
            }),
            scopes: copies.flat_map(|copy| copy.body.iter().copied()).collect(),
        }
    });
    loops.collect()
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Outcome::Vectorized { lanes } => write!(f, "runs {lanes} iterations side by side"),
            Outcome::Jammed { iterations } => write!(f, "does {iterations} iterations in one pass of its inner loop"),
            Outcome::InLanes => write!(f, "runs in the lanes of an outer loop"),
            Outcome::Scalar { reason, .. } => write!(f, "is not vectorised: {reason}"),
        }
    }
}

impl std::fmt::Display for Cores {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Cores::Shared => write!(f, "is shared among idle cores, while that pays"),
            Cores::One { reason, .. } => write!(f, "stays on one core: {reason}"),
        }
    }
}
