//! What memory is known to hold at one point, so that a load can take the value of an earlier load or store. This is the
//! simplifier's state for redundant load elimination and store-to-load forwarding.
//!
//! It is a short list of addresses with their values. An address is an access, an object and, for an element, an index.
//! Addresses match only if those are the same SSA values, so this gains from value numbering.
//!
//! ```text
//!                       known afterwards
//! p.x = 1;              p.x: 1
//! t = q.y;              p.x: 1,  q.y: t
//! q.x = 2;              q.y: t,  q.x: 2          `q` may be `p`
//! u = q.y;              the same, and `u` is `t`
//! call();               nothing
//! ```
//!
//! | Node | Effect on the list |
//! |---|---|
//! | A plain load of a field or an element | Adds its address |
//! | A plain store to one | Removes the addresses that may alias it, and adds its own |
//! | An allocation | Adds the first few fields, as zero |
//! | Anything else | Removes what [`Op::writes`] says it may change. Immutable fields outlast calls, locks and fences. |
//!
//! Where paths meet, only the entries that all of them have are kept. When the list is full, the oldest entry goes.
//!
//! # Aliasing
//!
//! Alias analysis is by type: different fields never alias, nor do the elements of arrays of different kinds. Two addresses
//! in one [`Location`] may alias, unless
//!
//! - they are elements of one width at different constant indices, or
//! - one object is allocated here, and the other is another allocation, a constant or an argument of the compiled code.
//!
//! # What it does not do
//!
//! It never records a raw, ordered or volatile access. It adds no parameter for an address that has different values on
//! two paths, and does not know that a new array is full of zeros.

use crate::ir::{Access, BlockId, Graph, Location, Node, Op, Order, Value, Writes};
use crate::oracle::is_immutable;

/// Keeps each step quick in huge blocks.
const CAPACITY: usize = 96;

#[derive(Clone, Copy, PartialEq)]
struct Address {
    access: Access,
    object: Value,
    index: Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
struct Entry {
    address: Address,
    value: Value,
    /// Whether it is an immutable field, which only a store in this graph can change, and no call.
    is_final: bool,
}

#[derive(Clone, Default)]
pub struct Available {
    entries: Vec<Entry>,
    /// Whether the code may have gone stale since it last checked.
    pub may_be_stale: bool,
}

impl Address {
    fn of(access: Access, args: &[Value]) -> Option<Address> {
        let index = (access.address_operands() == 2).then(|| args[1]);
        (!access.is_raw() && access.order == Order::Plain).then_some(Address { access, object: args[0], index })
    }

    fn may_alias(&self, other: &Address, graph: &Graph) -> bool {
        let is_new = |object: Value| matches!(graph[object].op, Op::Allocate(_));
        // A constant or an argument existed before the code started, so it is none of the code's own allocations.
        let is_given = |object: Value| graph[object].op.is_floating() || graph[BlockId::ENTRY].params.contains(&object);
        let (a, b) = (self.object, other.object);
        let are_other_objects = || a != b && (is_new(a) && (is_new(b) || is_given(b)) || is_new(b) && is_given(a));
        let position =
            |address: &Address| Some(graph.as_integer(address.index?)? + i64::from(address.access.displacement));
        let are_other_elements = || {
            self.access.kind == other.access.kind && position(self).zip(position(other)).is_some_and(|(a, b)| a != b)
        };
        self.access.location == other.access.location && !are_other_objects() && !are_other_elements()
    }
}

impl Available {
    /// Nothing is known.
    pub fn unknown() -> Available {
        Available { entries: Vec::new(), may_be_stale: true }
    }

    /// Keeps what also holds on another path.
    pub fn intersect(&mut self, other: &Available) {
        self.entries.retain(|entry| other.entries.contains(entry));
        self.may_be_stale |= other.may_be_stale;
    }

    /// What a load would give, before it is narrowed to the access's kind.
    pub fn get(&self, access: Access, args: &[Value]) -> Option<Value> {
        let address = Address::of(access, args)?;
        self.entries.iter().find(|entry| entry.address == address).map(|entry| entry.value)
    }

    /// Forgets what the operation may change, whatever its operands are.
    pub fn forget(&mut self, op: Op) {
        self.may_be_stale |= op.may_go_stale();
        match op.writes() {
            Writes::Nothing => {}
            Writes::Only(location) => self.entries.retain(|entry| entry.address.access.location != location),
            Writes::Anything => self.entries.retain(|entry| entry.is_final && !matches!(op, Op::Store(_))),
        }
    }

    fn insert(&mut self, address: Address, value: Value, is_final: bool) {
        if self.entries.len() == CAPACITY {
            fired!("simplification/too many known loads");
            self.entries.remove(0);
        }
        self.entries.push(Entry { address, value, is_final });
    }

    /// Moves past a node.
    pub fn advance(&mut self, graph: &mut Graph, value: Value) {
        let Node { op, ref args, .. } = graph[value];
        match op {
            Op::Load(access) | Op::Store(access) if let Some(address) = Address::of(access, args) => {
                // What a store writes, or else the load itself.
                let content = args.get(access.address_operands()).copied().unwrap_or(value);
                if let Op::Store(_) = op {
                    self.entries.retain(|entry| !entry.address.may_alias(&address, graph));
                }
                self.insert(address, content, matches!(access.location, Location::Field(field) if is_immutable(field)));
            }
            Op::Allocate(class) => {
                let fields = class.instance_fields();
                for field in fields.take(CAPACITY / 8) {
                    let zero = graph.integer(field.kind, 0);
                    self.insert(Address { access: Access::field(field), object: value, index: None }, zero, false);
                }
            }
            Op::CheckAssumptions => self.may_be_stale = false,
            _ => self.forget(op),
        }
    }

    /// Whether a store puts there what is there already.
    pub fn is_redundant(&self, access: Access, args: &[Value]) -> bool {
        self.get(access, args) == Some(args[access.address_operands()])
    }
}
