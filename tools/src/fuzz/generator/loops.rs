//! Loops. Each ends by its form, or has *fuel*: a second counter that stops it when the first would wrap around.

use brolga_classfile::Condition::{self, Ge, Gt, Le, Lt, Ne};

use super::ranges::ZERO;
use super::types::{self, INT, LONG, Type};
use super::values::ROUND;
use super::{Bounded, Generator, Local};
use crate::fuzz::tree::Node;

/// The bytecodes that an iteration is allowed, at least.
const ITERATION_COST: u64 = 25;

/// How a counted loop counts.
pub(super) struct Counting {
    pub counter: Local,
    /// Sets the counter and the limit. It may have places for `operands`.
    pub setup: String,
    pub operands: Vec<Node>,
    pub limit: String,
    /// What must hold between the counter and the limit for the loop to go on.
    pub comparison: Condition,
    pub step: i32,
    pub needs_fuel: bool,
    pub trips: i32,
}

/// How the mnemonic of a branch ends.
pub(super) fn suffix(condition: Condition) -> String {
    format!("{condition:?}").to_lowercase()
}

/// The last value before a counter wraps around.
pub(super) fn wall(of: Type, step: i32) -> i64 {
    let most = if of == LONG { i64::MAX } else { i32::MAX.into() };
    if step > 0 { most } else { !most }
}

impl Generator {
    pub(super) fn most_trips(&self) -> i32 {
        (self.allowance() / ITERATION_COST).min(5000) as i32
    }

    /// The code that pushes a counter of the innermost loop.
    pub(super) fn counter(&self) -> String {
        self.scope.bounded.last().expect("this is in a counted loop").code.clone()
    }

    pub(super) fn counted_loop(&mut self, (): ()) -> Option<Node> {
        let body = |this: &mut Self| this.block(3);
        if self.chance(55)
            && let Some(node) = self.loop_over_arrays(body)
        {
            return Some(node);
        }
        self.loop_anywhere(body)
    }

    pub(super) fn loop_over_arrays(&mut self, body: impl FnOnce(&mut Self) -> Node) -> Option<Node> {
        // What is left over is how far apart two accesses can be, which matters most at the size of a group of lanes.
        let near_group = (1 << self.rng.u32(..=(self.length / 2 + 1).ilog2())) + self.pick(&[-1, -1, 0, 1]);
        let (length, any) = (self.length, self.rng.i32(0..self.length));
        let left_over = self.pick(&[0, 0, 0, 1, near_group, near_group, near_group, near_group, any]);
        self.loop_below((length - left_over).max(1), body)
    }

    /// Code that pushes a limit of at most `end`, with places for what it adds to `operands`.
    fn upper_limit(&mut self, end: i32, operands: &mut Vec<Node>) -> String {
        match self.rng.u32(..8) {
            // From round to round, it goes from just below a whole number of vectors to just above.
            6 if end > 8 => {
                let lanes = 1 << self.rng.u32(2..=(end - 3).ilog2().min(7));
                let whole = lanes * self.rng.i32(1..=(end - 3) / lanes);
                format!("getstatic {ROUND}, push 6, irem, push {}, iadd", whole - 2)
            }
            // The profile has only short runs, or only long ones.
            7 => {
                let short = self.rng.i32(1..=end.min(5));
                let (early, late) = self.pick(&[(short, end), (short, end), (end, short)]);
                format!("{}, push {}, imul, push {early}, iadd", self.drift(), late - early)
            }
            0 | 1 => {
                operands.push(self.leaf(INT));
                format!("_, push 1, iushr, push {end}, irem, push 1, iadd")
            }
            2 | 3 => {
                let array = self.type_that(types::is_primitive_array);
                operands.push(self.leaf(array));
                match self.length - end {
                    0 => "_, arraylength".into(),
                    ..0 => format!("_, arraylength, push {end}, iand"),
                    shortfall => format!("_, arraylength, push {shortfall}, isub"),
                }
            }
            _ => format!("push {end}"),
        }
    }

    /// A loop whose counter is never negative, and is less than `end` unless that is a hazard.
    pub(super) fn loop_below(&mut self, end: i32, body: impl FnOnce(&mut Self) -> Node) -> Option<Node> {
        if end > self.most_trips() {
            return None;
        }
        self.scoped(|this| {
            let (mut operands, stride) = (Vec::new(), this.pick(&[1, 1, 1, 1, 1, 1, 2, 3, 4]));
            let stride = if this.scope.is_regular { 1 } else { stride };
            let (low, is_low_known) = match this.rng.u32(..6) {
                0 if end > 3 => {
                    operands.push(this.leaf(INT));
                    ("_, push 3, iand".into(), false)
                }
                least => (format!("push {}", i32::from(least == 1).min(end - 1)), true),
            };
            let high = this.upper_limit(end, &mut operands);
            let [low_slip, high_slip] = ["isub", "iadd"].map(|outwards| {
                if this.chance(4 * this.scope.hazards) {
                    format!("{}, {outwards}", this.drift())
                } else {
                    String::new()
                }
            });
            let (counter, limit, goes_up) = (this.declare(INT, true), this.reserve(INT), this.chance(75));
            let is_inclusive = this.chance(if goes_up { 20 } else { 70 });
            let one_less = |is_wanted: bool| if is_wanted { "push 1, isub" } else { "" };
            let (low, high) = (
                format!("{low}, {low_slip}, {}", one_less(!goes_up && !is_inclusive)),
                format!("{high}, {high_slip}, {}", one_less(!goes_up || is_inclusive)),
            );
            let [first, second] = if goes_up { [counter.slot, limit] } else { [limit, counter.slot] };
            let comparison = match (goes_up, is_inclusive) {
                (_, false) if stride == 1 && is_low_known && !this.scope.is_regular && this.chance(12) => Ne,
                (true, false) => Lt,
                (true, true) => Le,
                (false, false) => Gt,
                (false, true) => Ge,
            };
            this.scope.bounded.push(Bounded { code: counter.load(), least: 0, most: end - 1 });
            let needs_fuel = comparison == Ne && !operands.is_empty();
            let counting = Counting {
                counter,
                setup: format!("{low}, istore {first}, {high}, istore {second}"),
                operands,
                limit: format!("iload {limit}"),
                comparison,
                step: if goes_up { stride } else { -stride },
                needs_fuel,
                trips: end / stride + 1,
            };
            Some(this.counted(counting, body))
        })
    }

    /// A loop over a short stretch of the `int`s or the `long`s, often at one of their ends.
    pub(super) fn loop_anywhere(&mut self, body: impl FnOnce(&mut Self) -> Node) -> Option<Node> {
        let wanted = self.pick(&[3, 7, 15, 31, 63, 63, 127, 4095, 1 << self.length.ilog2() >> 1]);
        let mask = (1 << (wanted.min(self.most_trips() - 2) + 1).checked_ilog2().filter(|&bits| bits > 0)?) - 1;
        let of = self.integer_type();
        let (prefix, widen) = (types::prefix(of), types::conversion(INT, of));
        let step: i32 = self.pick(&[1, 1, 1, 1, 2, 3, 7, 100, 32767]) * self.pick(&[1, 1, -1]);
        let (span, wall) = (i64::from(mask * step), wall(of, step));
        self.scoped(|this| {
            let (start, mut operands) = match this.rng.u32(..6) {
                0 | 1 => ("_".into(), vec![this.with_depth(1, |this| this.value(of))]),
                2 => (types::push(of, 0), Vec::new()),
                3 => (types::push(of, wall - span / this.pick(&[1, 2])), Vec::new()),
                // It reaches the wall only in the last rounds.
                _ => {
                    let (start, towards) = (wall - span - span.signum(), if step > 0 { "add" } else { "sub" });
                    (format!("{}, {}, {widen}, {prefix}{towards}", types::push(of, start), this.drift()), Vec::new())
                }
            };
            let is_variable = this.chance(35);
            if is_variable {
                operands.push(this.leaf(INT));
            }
            let mut distance =
                if is_variable { format!("_, push {mask}, iand, push {step}, imul") } else { format!("push {span}") };
            // In the last rounds the counter starts at its limit, or beyond it.
            let collapses = this.chance(15);
            if collapses {
                let left = this.pick(&[0, -step]);
                distance += &format!(", {}, ifeq .early, pop, push {left}, .early:", this.drift());
            }
            let [counter, first, limit] = [(); 3].map(|()| this.declare(of, true));
            let comparison = this.pick(&[Lt, Lt, Lt, Le, Le, Ne]);
            if step.abs() == 1 && of == INT {
                let [from, to] = if step > 0 { [first, counter] } else { [counter, first] };
                let code = format!("{}, {}, isub", to.load(), from.load());
                this.scope.bounded.push(Bounded { code, least: 0, most: mask });
            }
            let (load, store) = (first.load(), first.store());
            let counting = Counting {
                counter,
                setup: format!(
                    "{start}, {store}, {load}, {}, {load}, {distance}, {widen}, {prefix}add, {}",
                    counter.store(),
                    limit.store()
                ),
                operands,
                limit: limit.load(),
                comparison: if step > 0 { comparison } else { comparison.swapped() },
                step,
                needs_fuel: collapses || comparison == Le || (comparison == Lt && step.abs() > 1),
                trips: mask + 1,
            };
            Some(this.counted(counting, body))
        })
    }

    pub(super) fn counted(&mut self, counting: Counting, body: impl FnOnce(&mut Self) -> Node) -> Node {
        let Counting { counter, mut setup, mut operands, limit, comparison, step, needs_fuel, trips } = counting;
        let [exit, next] = ["exit", "next"].map(|label| self.name(label));
        let mut advance = counter.increment(step);
        if self.chance(15) {
            let (follower, by) = (self.declare(INT, true), self.pick(&[1, 1, 2, -1]));
            setup += &format!(", push 0, {}", follower.store());
            advance += &format!(", iinc {} {by}", follower.slot);
            let last = by * (trips - 1);
            self.scope.bounded.push(Bounded { code: follower.load(), least: last.min(0), most: last.max(0) });
        }
        let mut check = String::new();
        if needs_fuel {
            let fuel = self.reserve(INT);
            setup += &format!(", push {}, istore {fuel}", trips + self.rng.i32(0..3));
            check = format!("iinc {fuel} -1, iload {fuel}, iflt {exit}");
        }
        let test = types::comparison(counter.of);
        let (test, comparison) = match self.chance(80) {
            true => (format!("{}, {limit}, {test}", counter.load()), comparison),
            false => (format!("{limit}, {}, {test}", counter.load()), comparison.swapped()),
        };
        let (leave, again) =
            (format!("{test}{} {exit}", suffix(comparison.negated())), format!("{test}{} .body", suffix(comparison)));
        let iteration = format!("{check}, _, {next}:, {advance}");
        let text = match self.rng.u32(..10) {
            // The test at the bottom is against a limit that the counter moves away from.
            0 if counter.of == INT => {
                let (behind, holds) = if step > 0 { (-100, "gt") } else { (10_000, "lt") };
                let limit = format!("getstatic {ZERO}, push {behind}, iadd");
                format!(".test:, {leave}, {iteration}, {}, {limit}, if_icmp{holds} .test", counter.load())
            }
            0..6 => format!(".test:, {leave}, {iteration}, goto .test"),
            6..8 => format!("goto .test, .body:, {iteration}, .test:, {again}"),
            _ => format!("{leave}, .body:, {iteration}, {again}"),
        };
        operands.push(self.loop_body(trips, [&exit, &next], body));
        let looping = self.statement_of(format!("{setup}, {text}, {exit}:"), operands);
        let mut statements = vec![looping];
        if self.chance(25) {
            statements.push(self.observe_local(counter));
        }
        Node::sequence(statements)
    }

    fn loop_body(&mut self, trips: i32, exits: [&str; 2], body: impl FnOnce(&mut Self) -> Node) -> Node {
        self.scoped(|this| {
            this.scope.trips *= trips as u64;
            this.scope.exits.extend(exits.map(String::from));
            this.charge(6);
            body(this)
        })
    }

    /// Makes the text of a loop from the code that spends fuel and goes back to `.body`, and its children.
    pub(super) fn fuelled(&mut self, make: impl FnOnce(&mut Self, &str) -> (String, Vec<Node>)) -> Option<Node> {
        let trips = self.rng.i32(2..40);
        if 2 * trips > self.most_trips() {
            return None;
        }
        self.scoped(|this| {
            let fuel = this.declare(INT, true);
            this.scope.bounded.push(Bounded { code: fuel.load(), least: 1, most: trips });
            this.scope.trips *= trips as u64;
            let (text, children) = make(this, &format!("iinc {} -1, {}, ifle .end", fuel.slot, fuel.load()));
            Some(this.statement_of(format!("push {trips}, {}, {text}, .end:", fuel.store()), children))
        })
    }

    pub(super) fn conditional_loop(&mut self, (): ()) -> Option<Node> {
        self.fuelled(|this, spend| {
            let children = vec![this.block(3), this.with_depth(2, Self::condition)];
            let back = if this.chance(50) { "_ .end, goto .body" } else { "_ .body" };
            (format!(".body:, _, {spend}, {back}"), children)
        })
    }

    /// A cycle of parts that can be entered at more than one of them.
    pub(super) fn irreducible_loop(&mut self, part: fn(&mut Self) -> Node) -> Option<Node> {
        self.fuelled(|this, spend| {
            let mut children = vec![this.with_depth(1, Self::condition), part(this), part(this)];
            if this.chance(50) {
                return (format!("_ .second, .first:, _, .second:, _, {spend}, goto .first"), children);
            }
            children.extend([this.with_depth(1, Self::condition), part(this), this.leaf(INT)]);
            let switch = "push 3, iand, tableswitch 0 .third .first .second";
            (
                format!("_ .third, .first:, _, .second:, _, {spend}, _ .first, .third:, _, {spend}, _, {switch}"),
                children,
            )
        })
    }
}
