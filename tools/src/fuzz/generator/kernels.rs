//! Loops of the kind that is unrolled and vectorised: maps and reductions over arrays that may be the same one.

use super::idioms::Hole;
use super::places::Place;
use super::types::{self, INT, Type};
use super::{Generator, Local};
use crate::fuzz::tree::{Node, Sort};

struct Kernel {
    arrays: Vec<Local>,
    /// Values that do not change in the loop.
    invariants: Vec<Local>,
    reduction: Local,
}

impl Generator {
    pub(super) fn kernel(&mut self, (): ()) -> Option<Node> {
        (self.allowance() > 30 * self.length as u64).then_some(())?;
        let primitive_array = |this: &mut Self| this.type_that(|of| types::is_array(of) && of.len() == 2);
        let main = primitive_array(self);
        self.scoped(|this| {
            let (first_local, mut statements) = (this.scope.locals.len(), Vec::new());
            let mut declare = |this: &mut Self, of| {
                let depth = this.pick(&[0, 0, 0, 1]);
                let value = this.with_depth(depth, |this| this.value(of));
                let (local, declaration) = this.initialized(of, value);
                statements.push(declaration);
                local
            };
            let mut array_types = vec![main; this.rng.usize(1..4)];
            // Lanes of different widths meet even where the program has no other use for one of them.
            let other = this.pick(&["[Z", "[B", "[B", "[C", "[S", "[I", "[I", "[J", "[F", "[D"]);
            array_types.extend((this.uses(&other[1..]) && this.chance(45)).then_some(other));
            let lane = types::widened(&main[1..]);
            let invariants = this.scope.locals.iter().copied().filter(|local| !types::is_reference(local.of)).collect();
            let arrays = array_types.into_iter().map(|of| declare(this, of)).collect();
            let reduced = if this.chance(65) { lane } else { this.number_type() };
            let kernel = Kernel { arrays, invariants, reduction: declare(this, reduced) };
            statements.extend(this.chance(25).then(|| this.bounded_declaration(())).flatten());
            let body = |this: &mut Self| {
                Node::sequence((0..this.pick(&[1, 1, 1, 2, 2, 3])).map(|_| this.lane_statement(&kernel)).collect())
            };
            this.scope.is_regular = this.chance(70);
            let is_over_arrays = this.scope.is_regular || this.chance(70);
            statements.extend(if is_over_arrays { this.loop_over_arrays(body) } else { this.loop_anywhere(body) });
            // An array that is a new one is seen by nothing else.
            for index in first_local..this.scope.locals.len() {
                let local = this.scope.locals[index];
                statements.extend((!types::is_array(local.of) || this.chance(30)).then(|| this.observe_local(local)));
            }
            Some(Node::sequence(statements))
        })
    }

    fn lane_place(&mut self, array: Local) -> Place {
        let index = match self.affine_index(self.length) {
            Some(code) => {
                let slip = self.slip();
                self.node(Sort::Value(INT), format!("{code}, {slip}"), Vec::new())
            }
            None => self.with_depth(0, |this| this.index(this.length)),
        };
        let object = self.node(Sort::Value(array.of), array.load(), Vec::new());
        self.element(array.of, object, index)
    }

    fn lane_statement(&mut self, kernel: &Kernel) -> Node {
        let depth = self.pick(&[0, 1, 1, 1, 2, 2]);
        let rarest = if self.scope.is_regular { 17 } else { 20 };
        match self.rng.u32(..rarest) {
            0..10 => {
                let array = self.pick(&kernel.arrays);
                let (place, value) = (self.lane_place(array), self.lane(kernel, types::widened(&array.of[1..]), depth));
                self.store(Sort::Statement, place, value, "")
            }
            10..16 => {
                let (local, mut is_first) = (kernel.reduction, true);
                let value = self.idiom_among(
                    local.of,
                    |section| section.name == "reductions",
                    |this, hole| {
                        let Hole::Value(of) = hole else { return None };
                        Some(match std::mem::take(&mut is_first) {
                            true => this.node(Sort::Value(of), local.load(), Vec::new()),
                            false => this.lane(kernel, of, depth.min(1)),
                        })
                    },
                );
                self.statement_of(format!("_, {}", local.store()), vec![value.expect("every number has reductions")])
            }
            // A condition on locals alone does not change, and so can be taken out of the loop.
            16..19 => {
                let of = types::widened(&kernel.arrays[0].of[1..]);
                let invariant = kernel.invariants.iter().rfind(|local| local.of == INT).filter(|_| self.chance(60));
                let (test, mut children) = match invariant {
                    Some(local) => (format!("{}, push 1, iand, ifeq", local.load()), Vec::new()),
                    None => {
                        let test = if of == INT { "isub".into() } else { format!("{}cmp", types::prefix(of)) };
                        let suffix = if matches!(of, "F" | "D") { "l" } else { "" };
                        (
                            format!("_, _, {test}{suffix}, ifle"),
                            vec![self.lane(kernel, of, 0), self.lane(kernel, of, 0)],
                        )
                    }
                };
                children.extend([self.lane_statement(kernel), self.lane_statement(kernel)]);
                self.statement_of(format!("{test} .else, _, goto .end, .else:, _, .end:"), children)
            }
            _ => self.block(1),
        }
    }

    fn lane(&mut self, kernel: &Kernel, of: Type, depth: u32) -> Node {
        let fill = |this: &mut Self, hole| match hole {
            Hole::Value(of) => Some(this.lane(kernel, of, depth - 1)),
            _ => None,
        };
        let sections: &[_] = if self.scope.is_regular || self.chance(70) {
            &["lanes", "widths", "selections"]
        } else {
            &["conversions", "bits", "division", "math"]
        };
        if depth > 0
            && let Some(node) = self.idiom_among(of, |section| sections.contains(&section.name), fill)
        {
            return node;
        }
        let array = self.pick(&kernel.arrays);
        let element = types::widened(&array.of[1..]);
        if self.chance(18) || types::widened(of) != of {
            return self.with_depth(0, |this| this.value(of));
        }
        let place = self.lane_place(array);
        let loaded = self.load(place);
        if element == of {
            return loaded;
        }
        self.node(Sort::Value(of), format!("_, {}2{}", types::prefix(element), types::prefix(of)), vec![loaded])
    }
}
