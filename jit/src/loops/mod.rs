//! The analysis of a loop nest that running its iterations out of order needs, whether in [lanes](crate::vector) or on
//! [several cores](crate::tasks).
//!
//! Both make a transformed copy of a loop, and keep the ordinary loop for whatever the copy cannot do. So the copy need
//! not cover every path, and never has to throw: it only has to notice that an iteration is not for it. Nothing here
//! changes the graph. Dependences through memory are left to the two users, which mostly test them at run time.
//!
//! | Module | Job |
//! |---|---|
//! | `body` | the blocks that the copy has, and its side exits |
//! | `checks` | the ways out that a later iteration must not get ahead of |
//! | `recurrence` | the values that one iteration carries to the next: inductions, reductions and others |
//! | `obstacle` | why a loop is left as it is |

mod body;
mod checks;
pub mod obstacle;
pub mod recurrence;

pub use body::Body;
pub use brolga_runtime::observer::Obstacle;
pub use checks::Check;

use crate::ir::{Graph, Loop};

/// The loop's children in the tree of loops. `loops` has inner ones first.
pub fn directly_inside<'a>(loops: &'a [Loop], found: &Loop) -> Vec<&'a Loop> {
    let mut inner: Vec<&Loop> = Vec::new();
    for other in loops.iter().rev().filter(|other| other.header != found.header && found.contains(other.header)) {
        if !inner.iter().any(|around| around.contains(other.header)) {
            inner.push(other);
        }
    }
    inner
}

/// How many iterations the profile gives a run of a loop that has one way in.
pub fn profiled_trips(graph: &Graph, found: &Loop) -> f32 {
    graph[found.header].frequency / graph[found.entries[0].0].frequency
}

/// The position of a loop's start.
pub fn scope_of(graph: &Graph, found: &Loop) -> u32 {
    graph[found.header].nodes.first().map_or(0, |&entry| graph[entry].scope)
}
