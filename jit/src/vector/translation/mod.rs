//! Translates a nest into the vector form, as if each lane were a thread that runs one iteration.
//!
//! A [`Translator`] walks the nest once for each group that the routine has code for. It gives each value a [`Shape`],
//! the cheapest that describes all of its lanes, and picks instructions by the shapes of the operands:
//!
//! ```text
//!                           shape                           code
//! i                         linear, with stride 1           none
//! n = a.length              scalar                          one scalar load
//! guard(i + k below n)      `i + k` is linear               a scalar comparison
//! x = a[i + k]              vector                          one load of consecutive elements
//! y = b[x]                  vector                          a gather
//! y < 0                     mask                            a comparison in lanes
//! ```
//!
//! A shape is turned into a vector only when an operation needs that. The [`Writer`] numbers values and moves invariant
//! ones out of loops, and removes what nothing uses, so the translation does not have to be sparing.
//!
//! Any step may fail with an [`Obstacle`]. The whole program is then dropped, so none has to clean up.
//!
//! | Module | Job |
//! |---|---|
//! | `driver` | the routine around the groups: how many lanes each has, and what they carry |
//! | `control` | if-conversion, and inner loops |
//! | `arithmetic` | the pure nodes and the guards |
//! | `memory`, `dependences` | loads, the store buffer, and the dependence tests that allow it |
//! | `raw` | the same for buffers, memory segments and `Unsafe` |
//! | `updates` | stores whose lanes may have one address |
//! | `interchange` | inner loops that store too much for it to be held back |
//! | `transposition` | inner loops in which each lane walks along a row of its own |
//! | `packs` | a loop of the Vector API, whose lanes are not its iterations |
//! | `lanes`, `conversion`, `elementary`, `transfer` | Java's operations from the target's instructions |

mod arithmetic;
mod control;
mod conversion;
mod dependences;
mod driver;
mod elementary;
mod interchange;
mod lanes;
mod memory;
pub mod packs;
mod raw;
mod transfer;
mod transposition;
mod updates;

use brolga_classfile::Kind;
pub use driver::{FIRST_CARRIED, Layout, translate};
use hashbrown::{HashMap, HashSet};

use self::control::Entry;
use self::dependences::Read;
use self::interchange::{Extent, Pass};
use self::lanes::{Fallible, Group, Mask, Parts};
use self::memory::Cell;
use self::updates::Update;
use super::Obstacle;
use super::form::{self, Class, Condition, Label, Place, Var, Writer};
use super::nest::Nest;
use crate::ir::{Binary, BlockId, Comparison, Constant, Graph, Leaf, Location, Node, Op, Order, Unary, Value};
use crate::loops::obstacle;

/// Why a node has no vector form on any target.
pub fn reason_against(node: &Node) -> Option<Obstacle> {
    Some(match node.op {
        Op::Binary(Binary::MulHigh | Binary::UnsignedMulHigh) | Op::Unary(Unary::TrailingZeros) | Op::Bits => {
            obstacle::NO_INSTRUCTION
        }
        Op::Binary(_) | Op::Length | Op::ClassOf | Op::Guard(_) => return None,
        Op::LoopEntry | Op::BoundedLoop { .. } | Op::KeepAlive => return None,
        op if op.is_speculable() => return None,
        Op::Load(access) | Op::Store(access) => match access.location {
            _ if matches!(node.op, Op::Load(_)) && access.awaits_safepoints() => return None,
            _ if access.order != Order::Plain => obstacle::VOLATILE,
            Location::Raw(_) if access.kind == Kind::Reference => obstacle::SCATTERED_ADDRESSES,
            _ if matches!(node.op, Op::Store(_)) && access.kind == Kind::Reference => obstacle::REFERENCE_STORE,
            _ => return None,
        },
        Op::Leaf(Leaf::Intrinsic(method)) if node.op.is_pure() => {
            if elementary::function_of(method).is_some() {
                return None;
            }
            obstacle::MATH_FUNCTION
        }
        Op::Leaf(Leaf::Share(_)) => obstacle::SHARED_INSIDE,
        Op::Leaf(Leaf::Remainder) => obstacle::REMAINDER,
        Op::Call | Op::Downcall { .. } | Op::Service(_) | Op::Leaf(_) => obstacle::CALL,
        Op::Allocate(_) | Op::Box(_) => obstacle::ALLOCATION,
        Op::Lock | Op::Unlock | Op::Atomic(_) | Op::Fence(_) => obstacle::SYNCHRONIZATION,
        _ => obstacle::NO_INSTRUCTION,
    })
}

/// How the lanes of a group hold a value.
#[derive(Clone)]
enum Shape {
    /// A uniform integer or reference.
    Scalar(Var),
    /// An integer that is `origin + iteration * stride`, counting iterations from the routine's first. It takes no
    /// vector until arithmetic needs one, and as an index it says which elements are consecutive.
    Linear { origin: Var, stride: Var },
    /// Any varying value, and a uniform floating-point one. A reference is an address, in a lane of 64 bits.
    Vector(Parts),
    /// A comparison of scalars.
    Test(Condition),
    /// Any other comparison.
    Mask(Mask),
}

/// A value that several places set, such as a block's parameter or its mask. In straight-line code it is only a name
/// for the latest value, and costs no move. It becomes a variable when it is *opened*, before code that may be skipped
/// or repeated.
#[derive(Clone, Default)]
struct Merge {
    parts: Option<Parts>,
    is_variable: bool,
}

impl Merge {
    /// Comes before code that may set it, and that may be skipped or repeated.
    fn open(&mut self, group: &mut Group, default: Parts) {
        if !self.is_variable {
            self.is_variable = true;
            let initial = self.parts.take().unwrap_or(default);
            self.parts = Some(initial.into_iter().map(|part| group.writer.variable(part)).collect());
        }
    }

    fn get(&self, group: &mut Group) -> Option<Parts> {
        let parts = self.parts.as_ref()?.iter();
        Some(parts.map(|&part| if self.is_variable { group.writer.read(part) } else { part }).collect())
    }

    fn set(&mut self, group: &mut Group, new: Parts) {
        match &self.parts {
            Some(variables) if self.is_variable => {
                group.assign(variables, &new);
            }
            _ => self.parts = Some(new),
        }
    }
}

/// What holds for the whole routine.
struct Routine {
    /// The address of the arguments.
    arguments: Var,
    /// The values from outside the nest. They are the arguments from `first_invariant` on.
    invariants: Vec<Value>,
    first_invariant: usize,
    /// What the lanes of an `int` are. Narrower ones hold its low bits, where those are all that matters.
    int_lanes: Kind,
    /// What the masks of blocks are for.
    mask_lanes: Kind,
    /// An induction that does not overflow.
    counter: Option<Value>,
    /// Where the routine goes if a check before its first group fails.
    refuse: Label,
    /// The most lanes that a group can have in this call, as an `int`, and in any.
    span: Var,
    most_lanes: usize,
    /// How much more work inner loops may do.
    fuel: Var,
    /// Iterations at which a new group has to start.
    stops: Vec<Var>,
    /// The access to align the groups for: where its element for iteration 0 would be, and the kind of that.
    access_to_align: Option<(Place, Kind)>,
}

/// Translates one group.
struct Translator<'a> {
    nest: &'a Nest<'a>,
    graph: &'a Graph,
    group: &'a mut Group,
    routine: &'a mut Routine,
    /// The number of the first lane's iteration, and how many lanes have one.
    first: Var,
    count: Var,
    /// The mask of those, unless they are all: that of a last group.
    tail_mask: Option<Mask>,
    block: BlockId,
    shapes: HashMap<Value, Shape>,
    /// The varying indices that are likely to be consecutive all the same, as one that is clamped is.
    nearly_consecutive: HashSet<Value>,
    /// The values of in-order reductions, which have no shape. Each step has the place for its terms.
    ordered: HashMap<Value, Option<Place>>,
    /// The conditions that all lanes have been found to meet, each with its outcome.
    settled: HashSet<(Value, bool)>,
    entries: HashMap<BlockId, Entry>,
    store_buffer: Vec<Cell>,
    /// The loads that are checked against the cells at the group's end.
    reads: Vec<Read>,
    /// The loads whose elements a transposition has at hand.
    transposed: HashMap<Value, Parts>,
    /// In the order of their stores, and the blocks that have them, each with a variable for the lanes that have run it.
    updates: Vec<Update>,
    updating: Vec<(BlockId, Var)>,
    pass: Pass,
    /// For a rehearsal. The pitch is a positive `int`.
    extents: Vec<Extent>,
    pitch: Option<Var>,
}

/// A reference is a `long` among scalars and in lanes.
fn as_number(kind: Kind) -> Kind {
    if kind == Kind::Reference { Kind::Long } else { kind }
}

impl Routine {
    /// Starts a routine for a header with so many parameters. Also returns how many iterations it may do.
    fn new(writer: &mut Writer, params: usize, int_lanes: Kind, most_lanes: usize) -> (Routine, Var) {
        let (arguments, refuse) = (writer.fixed(form::Op::Arguments, &[], Class::Scalar), writer.new_label());
        let place = writer.at(arguments, 0);
        let count = writer.load(Kind::Long, place);
        let routine = Routine {
            arguments,
            invariants: Vec::new(),
            first_invariant: FIRST_CARRIED + params,
            int_lanes,
            mask_lanes: int_lanes,
            counter: None,
            refuse,
            span: writer.binary_with(Binary::Min, Kind::Long, count, most_lanes as i64),
            most_lanes,
            fuel: count,
            stops: Vec::new(),
            access_to_align: None,
        };
        (routine, count)
    }

    fn argument(&mut self, group: &mut Group, number: usize, kind: Kind) -> Shape {
        let Place { base, index, address } = group.writer.at(self.arguments, 8 * number);
        if !kind.is_float() {
            return Shape::Scalar(group.writer.pure(
                form::Op::Load(as_number(kind), address),
                &[base, index],
                Class::Scalar,
            ));
        }
        let vector = group.writer.vector(form::Op::LoadSplat(lanes::bits_of(kind), address), &[base, index]);
        Shape::Vector(group.repeated(vector, kind))
    }
}

impl<'a> Translator<'a> {
    /// For a group whose lanes all run, and that holds no store back yet.
    fn new(nest: &'a Nest<'a>, group: &'a mut Group, routine: &'a mut Routine, [first, count]: [Var; 2]) -> Self {
        Translator {
            nest,
            graph: nest.graph,
            group,
            routine,
            first,
            count,
            tail_mask: None,
            block: nest.found.header,
            shapes: HashMap::new(),
            nearly_consecutive: HashSet::new(),
            ordered: HashMap::new(),
            settled: HashSet::new(),
            entries: HashMap::new(),
            store_buffer: Vec::new(),
            reads: Vec::new(),
            transposed: HashMap::new(),
            updates: Vec::new(),
            updating: Vec::new(),
            pass: Pass::Transaction,
            extents: Vec::new(),
            pitch: None,
        }
    }

    fn is_uniform(&self, value: Value) -> bool {
        !self.nest.is_varying_in(self.block, value)
    }

    /// Whether every lane of the group is running.
    fn all_lanes_run(&self) -> bool {
        self.group.active == self.tail_mask
    }

    /// The mask of the running lanes, if a branch or a loop may have left some of the group out.
    fn predicate(&self) -> Option<Mask> {
        if self.all_lanes_run() { None } else { self.group.active.clone() }
    }

    /// The kind of lane that holds such values.
    fn lanes(&self, kind: Kind) -> Fallible<Kind> {
        let lanes = if kind == Kind::Int { self.routine.int_lanes } else { as_number(kind) };
        // A pack of `long`s may have too few lanes to fill a vector with anything smaller.
        if self.group.part_count(lanes) == 0 {
            return Err(obstacle::NOT_PACKED);
        }
        if kind != Kind::Int && self.routine.int_lanes != Kind::Int {
            return Err(obstacle::NEEDS_WIDER_LANES);
        }
        Ok(lanes)
    }

    /// Fails if the lanes are narrow.
    fn need_whole_ints(&self) -> Fallible<()> {
        self.lanes(Kind::Long).map(drop)
    }

    /// The value has been translated, or is from outside the nest.
    fn shape(&mut self, value: Value) -> Shape {
        if let Some(shape) = self.shapes.get(&value) {
            return shape.clone();
        }
        let node = &self.graph[value];
        debug_assert!(self.nest.outermost().is_invariant(self.graph, value), "{value} has no shape");
        match node.op {
            Op::Const(Constant::Int(number)) => Shape::Scalar(self.group.writer.constant(number.into())),
            Op::Const(Constant::Long(number)) => Shape::Scalar(self.group.writer.constant(number)),
            Op::Const(Constant::Null) => Shape::Scalar(self.group.writer.constant(0)),
            Op::Const(Constant::Float(bits)) => Shape::Vector(self.group.constant(node.kind, bits.into())),
            Op::Const(Constant::Double(bits)) => Shape::Vector(self.group.constant(node.kind, bits as i64)),
            _ => {
                let invariants = &mut self.routine.invariants;
                let position = invariants.iter().position(|&other| other == value).unwrap_or(invariants.len());
                if position == invariants.len() {
                    invariants.push(value);
                }
                self.routine.argument(self.group, self.routine.first_invariant + position, node.kind)
            }
        }
    }

    /// What the first lane has of a linear value.
    fn first_of(&mut self, origin: Var, stride: Var, kind: Kind) -> Var {
        let distance = self.group.writer.binary(Binary::Mul, kind, self.first, stride);
        self.group.writer.binary(Binary::Add, kind, origin, distance)
    }

    fn vector_of(&mut self, shape: &Shape, kind: Kind) -> Fallible<Parts> {
        let lanes = self.lanes(kind)?;
        Ok(match shape {
            Shape::Vector(parts) => parts.clone(),
            Shape::Scalar(_) | Shape::Test(_) => {
                let scalar = self.scalar_of(shape);
                self.group.splat(lanes, scalar)
            }
            &Shape::Linear { origin, stride } => {
                self.need_whole_ints()?;
                let offsets = match self.group.writer.as_constant(stride) {
                    Some(step) => self.group.ramp(lanes, step),
                    None => {
                        let (numbers, stride) = (self.group.ramp(lanes, 1), self.group.splat(lanes, stride));
                        self.group.binary(Binary::Mul, lanes, &numbers, &stride)?
                    }
                };
                let first = self.first_of(origin, stride, lanes);
                let first = self.group.splat(lanes, first);
                self.group.plain(Binary::Add, lanes, &first, &offsets)
            }
            Shape::Mask(mask) => {
                let [one, zero] = [1, 0].map(|truth| self.group.constant(Kind::Int, truth));
                self.group.blend(mask, Kind::Int, &one, &zero)
            }
        })
    }

    fn vector(&mut self, value: Value) -> Fallible<Parts> {
        let shape = self.shape(value);
        self.vector_of(&shape, self.graph[value].kind)
    }

    /// It is a uniform integer or reference.
    fn scalar_of(&mut self, shape: &Shape) -> Var {
        let [one, zero] = [1, 0].map(|truth| self.group.writer.constant(truth));
        match shape {
            &Shape::Scalar(scalar) => scalar,
            &Shape::Test(condition) => self.group.writer.choose(condition, one, zero),
            Shape::Mask(mask) => {
                let bits = self.group.writer.pure(form::Op::MaskBits(mask.lanes), &[mask.parts[0]], Class::Scalar);
                self.group.writer.binary(Binary::And, Kind::Int, bits, one)
            }
            Shape::Vector(parts) => self.group.first_lane(parts),
            Shape::Linear { .. } => unreachable!("a linear value varies"),
        }
    }

    fn scalar(&mut self, value: Value) -> Var {
        let shape = self.shape(value);
        self.scalar_of(&shape)
    }

    /// That a uniform `int` is not zero.
    fn condition(&mut self, value: Value) -> Condition {
        match self.shape(value) {
            Shape::Test(condition) => condition,
            other => !Condition::new(Comparison::Eq, Kind::Int, self.scalar_of(&other), self.group.writer.constant(0)),
        }
    }

    /// The lanes in which an `int` is not zero.
    fn mask(&mut self, value: Value) -> Fallible<Mask> {
        self.need_whole_ints()?;
        if let Shape::Mask(mask) = self.shape(value) {
            return Ok(mask);
        }
        let (zero, number) = (self.group.constant(Kind::Int, 0), self.vector(value)?);
        Ok(self.group.compare(Comparison::Below, Kind::Int, &zero, &number))
    }

    /// What variables have to hold of a value: all its lanes, or only one if they stand for a uniform value.
    fn stored(&mut self, value: Value, is_varying: bool) -> Fallible<Parts> {
        match self.graph[value].kind {
            _ if is_varying => self.vector(value),
            Kind::Float | Kind::Double => Ok(Parts::from_slice(&self.vector(value)?[..1])),
            _ => Ok(Parts::from_elem(self.scalar(value), 1)),
        }
    }

    /// Zeroes in the shape of [`Self::stored`].
    fn blank(&mut self, kind: Kind, is_varying: bool) -> Fallible<Parts> {
        Ok(match kind {
            _ if is_varying => self.group.constant(self.lanes(kind)?, 0),
            Kind::Float | Kind::Double => Parts::from_slice(&self.group.constant(kind, 0)[..1]),
            _ => Parts::from_elem(self.group.writer.constant(0), 1),
        })
    }

    /// Gives a value the shape that has been [stored](Self::stored).
    fn restore(&mut self, value: Value, is_varying: bool, parts: Parts) {
        let shape = match self.graph[value].kind {
            _ if is_varying => Shape::Vector(parts),
            kind @ (Kind::Float | Kind::Double) => Shape::Vector(self.group.repeated(parts[0], kind)),
            _ => Shape::Scalar(parts[0]),
        };
        self.shapes.insert(value, shape);
    }
}
