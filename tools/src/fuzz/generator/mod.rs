//! Makes a program from a seed. Every program verifies, ends soon, and does the same on every correct JVM.
//!
//! A program is `Main.run`, which the class `Driver` calls for some *rounds* with different arguments, and whatever
//! that needs: fields and methods are made up when an expression first wants one. Each program draws on its own random
//! part of the productions and types, so that the few it has meet each other often.
//!
//! That is swarm testing, over a weighted grammar. To make a statement or a value, `produce` multiplies each
//! production's weight by a factor from 0 to 5 that the program's *style* fixes, draws one, and draws again among the
//! rest if that one does not apply. Two budgets bound the result: `room` for the bytecodes that it has, and `cost` for
//! those that a round executes, in which each instruction counts as often as the loops around it may run.
//!
//! A seed gives the same program only as long as the random numbers are drawn in the same order. That includes the
//! draws that `&&` skips, and those of a production that then gives up.
//!
//! Programs keep these rules, except for the rare *hazard* that is meant to throw: a variable is not null unless its
//! type is `Object`, an array is as long as [`Generator::length_of`] says, and a string is not empty.

mod classes;
mod constants;
mod control;
mod counters;
mod earlier;
mod extremes;
mod games;
mod idioms;
mod invariants;
mod kernels;
mod links;
mod loops;
mod methods;
mod near_misses;
mod objects;
mod places;
mod ranges;
mod raw_places;
mod script;
mod statements;
pub mod types;
mod values;
mod vocabulary;

use std::hash::{BuildHasher, Hash};

use fastrand::Rng;

pub use self::earlier::Difference;
pub use self::games::games_alone;
use self::methods::Callable;
use self::places::{Field, Place};
use self::types::{BASE, INT, OBJECT, Type};
use super::schedule::STABLE_HASH;
use super::tree::{self, Node, Sort};

/// About how many bytecodes one round may execute.
const ROUND_BUDGET: u64 = 40_000;
/// One program in this many has threads. It takes a few times as long as another.
const TEAM_EVERY: u32 = 12;
const ADDRESSES_EVERY: u32 = 8;

pub struct Program {
    pub tree: Node,
    /// In the methods that were generated to be compiled.
    pub bytecodes: usize,
}

/// A way to make something, with its weight. It gives `None`, having changed nothing, where it does not apply.
type Production<Wanted> = (u32, Maker<Wanted>);
type Maker<Wanted> = fn(&mut Generator, Wanted) -> Option<Node>;

#[derive(Clone, Copy)]
struct Local {
    slot: u16,
    of: Type,
    /// Whether nothing may be assigned to it.
    is_fixed: bool,
}

/// Code that pushes an `int` which is known to lie in a range, and so can make an index.
#[derive(Clone)]
struct Bounded {
    code: String,
    least: i32,
    most: i32,
}

/// What is visible at one point of a method.
#[derive(Clone, Default)]
struct Scope {
    locals: Vec<Local>,
    next_slot: u16,
    bounded: Vec<Bounded>,
    /// Earlier code that is cheap, for the optimiser to meet again.
    values: Vec<Node>,
    conditions: Vec<Node>,
    places: Vec<Place>,
    /// The labels that `break` and `continue` may go to.
    exits: Vec<String>,
    /// The `long` local into which values are folded, so that they are not dead.
    checksum: Option<u16>,
    /// The method's result, where it may return.
    result: Option<Type>,
    /// Whether the operand stack holds something, which a handler would lose.
    is_stacked: bool,
    /// Whether there may be no statement within an expression.
    is_flat: bool,
    /// Whether loops and indices keep to the forms that can be vectorised.
    is_regular: bool,
    /// How often this point may be reached in one round.
    trips: u64,
    nesting: u32,
    /// Of a hundred places where something could go wrong, in how many it may.
    hazards: u32,
}

struct Generator {
    rng: Rng,
    /// Decides which productions and types this program favours.
    style: u64,
    /// A kind of statement that most of its outermost ones are.
    theme: Option<Maker<()>>,
    /// Whether to leave out what another JVM may round differently, or would take long over.
    is_portable: bool,
    /// Whether other threads play games during the rounds.
    has_team: bool,
    /// Whether some fields and elements are reached through `Unsafe`, buffers and segments.
    uses_addresses: bool,
    types: Vec<Type>,
    /// Of the arrays of primitive types.
    length: i32,
    rounds: i32,
    /// The numbers that this program uses over and over, so that its comparisons hit their edges.
    favourites: Vec<i64>,

    fields: Vec<Field>,
    callables: Vec<Callable>,
    /// Each method, with the name of its class.
    methods: Vec<(&'static str, Node)>,
    link_classes: Vec<Node>,
    /// Numbers the methods, and the labels that several nodes share.
    names: u32,

    scope: Scope,
    /// How many more levels the current expression may have.
    depth: u32,
    /// How many more bytecodes the program should have.
    room: i32,
    /// How many bytecodes one round may execute, of those generated so far.
    cost: u64,
}

/// The program that a campaign which does not lean has for this seed.
#[cfg(test)]
pub fn generate(seed: u64, is_portable: bool) -> Program {
    generate_in_style(seed, seed, is_portable)
}

/// Programs of one `style` have the same theme and types, and favour the same productions. The seed decides the rest.
pub fn generate_in_style(style: u64, seed: u64, is_portable: bool) -> Program {
    Generator::new(style, seed, is_portable).program()
}

impl Generator {
    fn new(style: u64, seed: u64, is_portable: bool) -> Generator {
        let (mut rng, mut own_rng) = (Rng::with_seed(style), Rng::with_seed(!seed));
        let lengths = [1..9, 9..33, 9..40, 40..80, 40..80, 80..150];
        let any_length = lengths[rng.usize(..lengths.len())].clone();
        let (theme, length, rounds): (Option<Maker<()>>, _, _) = match rng.u32(..60) {
            0 => (None, 1000..2200, 12..13),
            1..4 => (Some(Generator::kernel), 36..150, 20..40),
            // Long enough for a few groups of the widest vectors.
            4..8 => (Some(Generator::kernel), 150..600, 16..24),
            8..12 | 57.. => (Some(Generator::nest), any_length, 16..24),
            12..17 => (Some(Generator::fresh_object), any_length, 20..40),
            17..19 => (Some(Generator::ranged_operation), any_length, 20..40),
            19 => (Some(Generator::overflowing_loop), any_length, 20..40),
            20..42 => (Some(Generator::near_miss), any_length, 20..30),
            // Another JVM may prefer other species, and reduce lanes in another order.
            42 if !is_portable => (Some(Generator::vector_api_loop), any_length, 14..20),
            _ => (None, any_length, 20..40),
        };
        let uses_addresses = rng.u32(..ADDRESSES_EVERY) == 0;
        let theme =
            if uses_addresses && rng.bool() { Some(Generator::overlapping_accesses as Maker<()>) } else { theme };
        let has_team = own_rng.u32(..TEAM_EVERY) == 0;
        let mut generator = Generator {
            style: rng.u64(..),
            theme,
            is_portable,
            has_team,
            uses_addresses,
            types: Vec::new(),
            length: rng.i32(length),
            rounds: rng.i32(rounds),
            favourites: Vec::new(),
            fields: vec![Field::number()],
            callables: Vec::new(),
            methods: Vec::new(),
            link_classes: Vec::new(),
            names: 0,
            scope: Scope { trips: 1, hazards: [0, 0, 1, 3][rng.usize(..4)], ..Scope::default() },
            depth: 0,
            room: rng.i32(if has_team { 30..110 } else { 110..290 }),
            cost: 0,
            rng,
        };
        generator.choose_types();
        generator.rng = own_rng;
        generator.favourites = (0..3).map(|_| generator.edge_number()).collect();
        generator
    }

    fn choose_types(&mut self) {
        let array = self.pick(&["[B", "[C", "[S", "[I", "[I", "[I", "[J", "[F", "[D"]);
        self.types = vec![INT, OBJECT, BASE, array, types::widened(&array[1..])];
        for other in types::NUMBERS.into_iter().chain(types::ARRAYS).chain(types::CLASSES) {
            if self.chance(if types::is_reference(other) { 20 } else { 45 }) {
                self.types.push(other);
                self.types.extend(other.strip_prefix('[').map(types::widened));
            }
        }
    }

    fn uses(&self, of: Type) -> bool {
        self.types.contains(&types::widened(of))
    }

    fn some_type(&mut self) -> Type {
        if self.chance(65) { self.number_type() } else { self.type_that(types::is_reference) }
    }

    fn number_type(&mut self) -> Type {
        if self.chance(30) { INT } else { self.type_that(|of| !types::is_reference(of)) }
    }

    /// Each sort of type has one that is in use.
    fn type_that(&mut self, is_wanted: impl Fn(Type) -> bool) -> Type {
        let wanted: Vec<_> = self.types.iter().copied().filter(|of| is_wanted(of)).collect();
        self.pick(&wanted)
    }

    fn length_of(&self, array: Type) -> i32 {
        if types::is_reference(&array[1..]) { 4 } else { self.length }
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn is_hazard(&mut self) -> bool {
        self.chance(self.scope.hazards)
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    /// An index below `count`, more often a late one.
    fn recent(&mut self, count: usize) -> Option<usize> {
        if count == 0 {
            return None;
        }
        Some(if self.chance(35) { count - 1 } else { self.rng.usize(..count).max(self.rng.usize(..count)) })
    }

    /// By how much this program multiplies the weight of something.
    fn favour(&self, key: impl Hash) -> u32 {
        [0, 0, 1, 1, 1, 1, 2, 5][(STABLE_HASH.hash_one((self.style, key)) % 8) as usize]
    }

    fn weighted(&mut self, weights: &[u32]) -> Option<usize> {
        let total: u32 = weights.iter().sum();
        if total == 0 {
            return None;
        }
        let mut left = self.rng.u32(..total);
        for (index, &weight) in weights.iter().enumerate() {
            if left < weight {
                return Some(index);
            }
            left -= weight;
        }
        None
    }

    fn produce<Wanted: Copy>(&mut self, productions: &[Production<Wanted>], wanted: Wanted) -> Option<Node> {
        let favoured = |(index, &(weight, _)): (usize, &Production<Wanted>)| weight * self.favour((index, weight));
        let mut weights: Vec<_> = productions.iter().enumerate().map(favoured).collect();
        loop {
            let index = self.weighted(&weights)?;
            if let Some(node) = productions[index].1(self, wanted) {
                return Some(node);
            }
            weights[index] = 0;
        }
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn charge(&mut self, bytecodes: u64) {
        self.cost += bytecodes * self.scope.trips;
    }

    /// How many more bytecodes this point may execute each time that it is reached.
    fn allowance(&self) -> u64 {
        (ROUND_BUDGET + 30 * self.length as u64).saturating_sub(self.cost) / self.scope.trips
    }

    /// Makes a node, and accounts for its own instructions.
    fn node(&mut self, sort: Sort, text: impl Into<String>, children: Vec<Node>) -> Node {
        let node = Node::new(sort, text, children);
        let count = tree::lines(&node.text).filter(|line| is_instruction(line)).count();
        self.room -= count as i32;
        self.charge(count as u64);
        node
    }

    fn statement_of(&mut self, text: impl Into<String>, children: Vec<Node>) -> Node {
        self.node(Sort::Statement, text, children)
    }

    /// Whatever `make` declares or changes in the scope ends with it.
    fn scoped<R>(&mut self, make: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.scope.clone();
        let result = make(self);
        self.scope = outer;
        result
    }

    /// A slot that no expression will name.
    fn reserve(&mut self, of: Type) -> u16 {
        self.scope.next_slot += types::slots(of);
        self.scope.next_slot - types::slots(of)
    }

    fn declare(&mut self, of: Type, is_fixed: bool) -> Local {
        let local = Local { slot: self.reserve(of), of, is_fixed };
        self.scope.locals.push(local);
        local
    }

    fn variable(&mut self, local: Local) -> Node {
        self.node(Sort::Value(local.of), local.load(), Vec::new())
    }

    fn local_that(&mut self, is_wanted: impl Fn(&Local) -> bool) -> Option<Local> {
        let wanted: Vec<_> = self.scope.locals.iter().copied().filter(is_wanted).collect();
        self.recent(wanted.len()).map(|index| wanted[index])
    }
}

fn is_instruction(line: &str) -> bool {
    !line.ends_with(':') && !["_", "catch ", "method ", "field ", "class "].iter().any(|word| line.starts_with(word))
}

impl Local {
    fn load(self) -> String {
        format!("{}load {}", types::prefix(self.of), self.slot)
    }

    /// It is an `int` or a `long`.
    fn increment(self, by: i32) -> String {
        match self.of {
            INT if i16::try_from(by).is_ok() => format!("iinc {} {by}", self.slot),
            INT => format!("{}, push {by}, iadd, {}", self.load(), self.store()),
            _ => format!("{}, push {by}L, ladd, {}", self.load(), self.store()),
        }
    }

    fn store(self) -> String {
        format!("{}store {}", types::prefix(self.of), self.slot)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use brolga_classfile::{Checks, ClassFile, mnemonic};

    use super::generate;
    use crate::assembler::assemble;

    #[test]
    fn a_seed_gives_one_program() {
        assert_eq!(generate(7, false).tree, generate(7, false).tree);
        assert_ne!(generate(7, false).tree, generate(8, false).tree);
    }

    #[test]
    fn programs_are_large_enough_and_use_every_opcode() {
        let mut unused: BTreeSet<_> = (0..=u8::MAX).filter_map(mnemonic).collect();
        let mut sizes = Vec::new();
        for program in (0..1500).map(|seed| generate(seed, false)) {
            sizes.push(program.bytecodes);
            for class in assemble(&program.tree.listing()).unwrap() {
                let file = ClassFile::parse(&class.bytes, Checks::All).unwrap();
                for code in file.methods.iter().filter_map(|method| method.attributes.code(file.pool())) {
                    let opcodes = code.instructions().map(|(pc, _)| code.bytecode[usize::from(pc)]);
                    opcodes.flat_map(mnemonic).for_each(|name| _ = unused.remove(name));
                }
            }
        }
        sizes.sort();
        assert_eq!(unused, BTreeSet::new());
        assert!(sizes[sizes.len() / 2] >= 200);
    }
}
