//! Loops of the kind that is unrolled and vectorised: maps and reductions over arrays that may be the same one.

use super::idioms::Hole;
use super::places::Place;
use super::types::{self, INT, LONG, Type};
use super::{Generator, Local};
use crate::fuzz::tree::{Node, Sort};

/// What only the widest vectors can do, what every sort can, more of the first, and what none can.
const SECTIONS: [&str; 9] =
    ["wide", "lanes", "widths", "selections", "conversions", "division", "bits", "math", "protected"];

struct Kernel {
    arrays: Vec<Local>,
    /// Values that do not change in the loop.
    invariants: Vec<Local>,
    reductions: Vec<Local>,
    /// It moves by a step of its own, and is an operand but no index.
    second_counter: Option<Local>,
    /// The sections of idioms that it computes with.
    sections: &'static [&'static str],
}

impl Generator {
    pub(super) fn kernel(&mut self, (): ()) -> Option<Node> {
        if self.allowance() <= 30 * self.length as u64 {
            return None;
        }
        let main = self.type_that(types::is_primitive_array);
        self.scoped(|this| {
            let (first_local, mut statements) = (this.scope.locals.len(), Vec::new());
            let mut declare = |this: &mut Self, of| {
                let depth = this.pick(&[0, 0, 0, 1]);
                let value = this.with_depth(depth, |this| this.value(of));
                let is_shortened = types::is_array(of) && this.chance(4 * this.scope.hazards);
                let value = if is_shortened {
                    let shorter = format!("push {}, {}", this.length - 1, types::new_array(of));
                    this.replaced_later(of, value, &shorter)
                } else {
                    value
                };
                let earlier = this.scope.locals[first_local..].iter().copied().find(|local| local.of == of);
                let value = match earlier {
                    Some(earlier) if types::is_array(of) && this.chance(20) => {
                        this.replaced_later(of, value, &earlier.load())
                    }
                    _ => value,
                };
                let (local, declaration) = this.initialized(of, value);
                statements.push(declaration);
                local
            };
            let mut array_types = vec![main; this.rng.usize(1..4)];
            // Lanes of different widths meet even where the program has no other use for one of them.
            let other = this.pick(&["[Z", "[B", "[B", "[C", "[S", "[I", "[I", "[J", "[F", "[D"]);
            if this.uses(&other[1..]) && this.chance(45) {
                array_types.push(other);
            }
            let lane = types::widened(&main[1..]);
            let invariants = this.scope.locals.iter().copied().filter(|local| !types::is_reference(local.of)).collect();
            let arrays = array_types.into_iter().map(|of| declare(this, of)).collect();
            let count = this.pick(&[1, 1, 1, 2]);
            let reduction = |_| {
                let of = if this.chance(65) { lane } else { this.number_type() };
                declare(this, of)
            };
            let reductions = (0..count).map(reduction).collect();
            let second_counter = if this.chance(25) { Some(declare(this, INT)) } else { None };
            let is_regular = this.chance(75);
            let choices: &[_] = if is_regular {
                &[(1, 2), (1, 4), (1, 4), (1, 4), (0, 2), (0, 2), (0, 4), (1, 8)]
            } else {
                &[(1, 4), (1, 9)]
            };
            let (first, end) = this.pick(choices);
            let sections = &SECTIONS[first..end];
            let kernel = Kernel { arrays, invariants, reductions, second_counter, sections };
            if this.chance(25) {
                statements.extend(this.bounded_declaration(()));
            }
            let body = |this: &mut Self| {
                let count = this.pick(&[1, 1, 1, 2, 2, 3]);
                let mut statements: Vec<_> = (0..count).map(|_| this.lane_statement(&kernel)).collect();
                let advance = second_counter.map(|counter| counter.increment(this.pick(&[1, 2, 3, -1, -7, 1000])));
                statements.extend(advance.map(|text| this.statement_of(text, Vec::new())));
                Node::sequence(statements)
            };
            this.scope.is_regular = is_regular;
            let is_over_arrays = is_regular || this.chance(70);
            statements.extend(if is_over_arrays { this.loop_over_arrays(body) } else { this.loop_anywhere(body) });
            // An array that is a new one is seen by nothing else.
            for index in first_local..this.scope.locals.len() {
                let local = this.scope.locals[index];
                if !types::is_array(local.of) || this.chance(30) {
                    statements.push(this.observe_local(local));
                }
            }
            Some(Node::sequence(statements))
        })
    }

    /// The array at first, and in the last rounds the one that `other` pushes.
    fn replaced_later(&mut self, of: Type, array: Node, other: &str) -> Node {
        let text = format!("_, {}, ifeq .early, pop, {other}, .early:", self.drift());
        self.node(Sort::Value(of), text, vec![array])
    }

    fn lane_place(&mut self, array: Local) -> Place {
        let index = match self.affine_index(self.length) {
            Some(code) => {
                let slip = self.slip();
                self.node(Sort::Value(INT), format!("{code}, {slip}"), Vec::new())
            }
            None => self.with_depth(0, |this| this.index(this.length)),
        };
        let object = self.variable(array);
        self.element(array.of, object, index)
    }

    /// It can be read once before the loop, unless the loop stores into the same array.
    fn fixed_place(&mut self, array: Local) -> Place {
        let index = self.rng.i32(0..self.length);
        let (object, index) = (self.variable(array), self.integer(INT, index.into()));
        self.element(array.of, object, index)
    }

    fn lane_statement(&mut self, kernel: &Kernel) -> Node {
        let depth = self.pick(&[0, 1, 1, 1, 2, 2]);
        match self.rng.u32(..if self.scope.is_regular { 18 } else { 22 }) {
            0..10 => {
                let array = self.pick(&kernel.arrays);
                let (place, value) = (self.lane_place(array), self.lane(kernel, types::widened(&array.of[1..]), depth));
                self.store(Sort::Statement, place, value, "")
            }
            10..16 => self.lane_reduction(kernel, depth.min(1)),
            16 if let Some(test) = self.moving_test(()) => test,
            16..21 => self.lane_branch(kernel),
            _ => self.block(1),
        }
    }

    fn lane_reduction(&mut self, kernel: &Kernel, depth: u32) -> Node {
        let (local, mut is_first) = (self.pick(&kernel.reductions), true);
        let fill = |this: &mut Self, hole| match hole {
            Hole::Value(_) if std::mem::take(&mut is_first) => Some(this.variable(local)),
            _ => this.lane_operand(kernel, hole, depth),
        };
        let value = self.idiom_among(local.of, |section| section == "reductions", fill);
        self.statement_of(format!("_, {}", local.store()), vec![value.expect("every number has reductions")])
    }

    /// A condition on locals alone does not change, and so can be taken out of the loop.
    fn lane_branch(&mut self, kernel: &Kernel) -> Node {
        let of = types::widened(&kernel.arrays[0].of[1..]);
        let invariant = kernel.invariants.iter().rfind(|local| local.of == INT);
        let (test, mut children) = match invariant {
            Some(local) if self.chance(60) => (format!("{}, push 1, iand, ifeq", local.load()), Vec::new()),
            _ => {
                let test = match of {
                    INT | LONG => types::comparison(of).into(),
                    _ => format!("{}cmpl, if", types::prefix(of)),
                };
                (format!("_, _, {test}le"), vec![self.lane(kernel, of, 0), self.lane(kernel, of, 0)])
            }
        };
        children.extend([self.lane_statement(kernel), self.lane_statement(kernel)]);
        self.statement_of(format!("{test} .else, _, goto .end, .else:, _, .end:"), children)
    }

    fn lane_operand(&mut self, kernel: &Kernel, hole: Hole, depth: u32) -> Option<Node> {
        match hole {
            Hole::Value(of) if !types::is_reference(of) => Some(self.lane(kernel, of, depth)),
            // Reading a field would keep a branch from becoming a choice.
            Hole::Leaf(of) if self.scope.is_regular => {
                let local = kernel.invariants.iter().rfind(|local| local.of == of);
                Some(match local {
                    Some(&local) if self.chance(60) => self.variable(local),
                    _ => self.literal(of),
                })
            }
            _ => None,
        }
    }

    fn lane(&mut self, kernel: &Kernel, of: Type, depth: u32) -> Node {
        let fill = |this: &mut Self, hole| this.lane_operand(kernel, hole, depth - 1);
        if depth > 0
            && let Some(node) = self.idiom_among(of, |section| kernel.sections.contains(&section), fill)
        {
            return node;
        }
        if self.chance(15) || types::widened(of) != of {
            return self.with_depth(0, |this| this.value(of));
        }
        let mut counter = None;
        if let Some(index) = self.recent(self.scope.bounded.len())
            && self.chance(10)
        {
            counter = Some(self.scope.bounded[index].code.clone());
        }
        if let Some(second) = kernel.second_counter
            && self.chance(30)
        {
            counter = Some(second.load());
        }
        if let Some(code) = counter {
            return self.node(Sort::Value(of), format!("{code}, {}", types::conversion(INT, of)), Vec::new());
        }
        let array = self.pick(&kernel.arrays);
        let place = if self.chance(10) { self.fixed_place(array) } else { self.lane_place(array) };
        let loaded = self.load(place);
        self.node(Sort::Value(of), format!("_, {}", types::conversion(&array.of[1..], of)), vec![loaded])
    }
}
