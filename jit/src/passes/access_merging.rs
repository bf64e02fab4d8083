//! Makes one access of the four or eight by which a program puts a number into a `byte[]`, or takes it out.
//!
//! ```text
//! b[p] = (byte) x;  b[p + 1] = (byte) (x >> 8);  …         =>      one store of x
//! (b[p] & 255) << 24 | (b[p + 1] & 255) << 16 | …          =>      one load, with its bytes reversed
//! ```
//!
//! The new access stands where the last of the old ones did, behind all their checks. Stores are merged only if nothing
//! between them could exit or load, so those in a loop gain from their checks having been moved out of it.
//!
//! # Algorithm
//!
//! Each block is rebuilt node by node, and each node is tried as the end of a pattern.
//!
//! 1. Collect the *pieces*, each an access to one byte with the place of that byte in the number. For loads, they are the
//!    leaves of a tree of `|`, `+` and `^`. For stores, they are the latest stores of bytes of one number.
//! 2. Sort them by index. They must be in one array, at one base plus consecutive constants, and cover the whole `int` or
//!    `long` in little-endian or big-endian order.
//! 3. Add one raw access at the lowest index, with a `ReverseBytes` for big-endian order. The old stores are removed, and
//!    the old loads are left to the clean-up.
//!
//! Pairs of bytes are not merged, nor are accesses in different blocks.

use brolga_classfile::Kind;
use brolga_runtime::heap::object::ELEMENTS_OFFSET;

use crate::ir::{Access, Binary, BlockId, Cfg, Graph, Location, Op, Order, Substitution, Unary, Value, Writes};
use crate::oracle::Oracle;

const BYTES: Access =
    Access { location: Location::Element(Kind::Byte), kind: Kind::Byte, order: Order::Plain, displacement: 0 };

/// An access to one byte of a number, which is so many bits up in that.
#[derive(Clone, Copy)]
struct Piece {
    access: Value,
    shift: i64,
}

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let (cfg, mut replaced, mut has_changed) = (Cfg::new(graph), Substitution::default(), false);
    for &block in &cfg.order {
        let accesses = graph[block].nodes.iter().filter(|&&node| graph[node].op.access() == Some(BYTES));
        if accesses.count() < 4 {
            continue;
        }
        for node in std::mem::take(&mut graph[block].nodes) {
            graph.place(block, node);
            if let Some(whole) = merge_loads(graph, block, node) {
                replaced.insert(node, whole);
            }
            has_changed |= merge_stores(graph, block, node);
        }
    }
    has_changed |= !replaced.is_empty();
    replaced.apply_everywhere(graph, &cfg);
    has_changed
}

fn shifted(graph: &Graph, value: Value, op: Binary) -> Option<(Value, i64)> {
    graph.with_constant(value, op).map(|(operand, by)| (operand, by & (8 * graph[value].kind.bytes() as i64 - 1)))
}

/// If the pieces are all the bytes of a number of that kind, side by side in one array: the first of them, and whether
/// that is the most significant.
fn arrangement(graph: &Graph, pieces: &mut [Piece], kind: Kind) -> Option<(Value, bool)> {
    let place = |piece: &Piece| {
        let args = &graph[piece.access].args;
        let constant = graph.as_integer(args[1]).map(|index| (Value::DEAD, index));
        (args[0], constant.or(graph.with_constant(args[1], Binary::Add)).unwrap_or((args[1], 0)))
    };
    pieces.sort_by_key(|piece| place(piece).1.1);
    let (array, (base, start)) = place(pieces.first().filter(|_| pieces.len() == kind.bytes())?);
    let is_reversed = pieces[0].shift != 0;
    let fits = |(position, piece): (i64, &Piece)| {
        let significance = if is_reversed { kind.bytes() as i64 - 1 - position } else { position };
        place(piece) == (array, (base, start + position)) && piece.shift == 8 * significance
    };
    (0..).zip(pieces.iter()).all(fits).then_some((pieces[0].access, is_reversed))
}

/// An access of that kind which starts where `first` is, with its operands.
fn wide_access(graph: &mut Graph, block: BlockId, first: Value, kind: Kind) -> (Access, [Value; 2]) {
    let (array, index) = (graph[first].args[0], graph[first].args[1]);
    let operands = [
        graph.push(block, Op::Convert(Kind::Long), &[index], Kind::Long),
        graph.integer(Kind::Long, ELEMENTS_OFFSET as i64),
    ];
    let offset = graph.push(block, Op::Binary(Binary::Add), &operands, Kind::Long);
    (Access { location: Location::Raw(Some(Kind::Byte)), kind, ..BYTES }, [array, offset])
}

/// Adds the bytes that a value consists of. Returns whether it has no other part.
fn find_loads(graph: &Graph, value: Value, pieces: &mut Vec<Piece>, depth: u32) -> bool {
    if let Op::Binary(Binary::Or | Binary::Add | Binary::Xor) = graph[value].op {
        let [left, right] = [0, 1].map(|index| graph[value].args[index]);
        return depth > 0 && find_loads(graph, left, pieces, depth - 1) && find_loads(graph, right, pieces, depth - 1);
    }
    let (mut byte, shift) = shifted(graph, value, Binary::Shl).unwrap_or((value, 0));
    // The top byte's sign is shifted out.
    let mut is_unsigned = shift == 8 * (graph[value].kind.bytes() as i64 - 1);
    while graph[byte].op != Op::Load(BYTES) {
        byte = match graph.with_constant(byte, Binary::And) {
            Some((inner, 255)) => {
                is_unsigned = true;
                inner
            }
            _ => match graph.operands(byte, Op::Convert(Kind::Long)) {
                Some([inner]) if graph[inner].kind == Kind::Int => inner,
                _ => return false,
            },
        };
    }
    if is_unsigned {
        pieces.push(Piece { access: byte, shift });
    }
    is_unsigned
}

/// `number` is the block's last node so far. Returns what replaces it.
fn merge_loads(graph: &mut Graph, block: BlockId, number: Value) -> Option<Value> {
    let (kind, mut pieces) = (graph[number].kind, Vec::new());
    if !matches!(kind, Kind::Int | Kind::Long) || !find_loads(graph, number, &mut pieces, kind.bytes() as u32 - 1) {
        return None;
    }
    let (first, is_reversed) = arrangement(graph, &mut pieces, kind)?;
    // The wide load comes here, so the bytes' loads must be free to: not past a write, nor out of a monitor.
    let is_passed = |op: Op| op.writes() == Writes::Nothing && !op.has_effect();
    let since_write = graph[block].nodes.iter().rev().take_while(|&&node| is_passed(graph[node].op));
    if since_write.filter(|&&node| pieces.iter().any(|piece| piece.access == node)).count() != pieces.len() {
        return None;
    }
    fired!("access-merging/loads");
    let (access, operands) = wide_access(graph, block, first, kind);
    let whole = graph.push(block, Op::Load(access), &operands, kind);
    Some(if is_reversed { graph.push(block, Op::Unary(Unary::ReverseBytes), &[whole], kind) } else { whole })
}

/// The number of which a store keeps a byte, and how many bits up that is.
fn source_of(graph: &Graph, store: Value) -> (Value, i64) {
    let mut value = graph[store].args[2];
    loop {
        value = match graph[value].op {
            Op::Convert(Kind::Byte) if graph[graph[value].args[0]].kind == Kind::Int => graph[value].args[0],
            Op::Convert(Kind::Int) if graph[graph[value].args[0]].kind == Kind::Long => graph[value].args[0],
            _ if let Some((inner, 255)) = graph.with_constant(value, Binary::And) => inner,
            _ => {
                return shifted(graph, value, Binary::Shr)
                    .or(shifted(graph, value, Binary::Ushr))
                    .unwrap_or((value, 0));
            }
        };
    }
}

/// `last` is the block's last node so far. Returns whether it has been merged with earlier stores.
fn merge_stores(graph: &mut Graph, block: BlockId, last: Value) -> bool {
    if graph[last].op != Op::Store(BYTES) {
        return false;
    }
    let number = source_of(graph, last).0;
    let kind = graph[number].kind;
    // A stream moves its cursor between the bytes.
    let is_passed = |op: Op| {
        op.is_speculable() || matches!(op, Op::Store(Access { location: Location::Field(_), order: Order::Plain, .. }))
    };
    let earlier = graph[block].nodes.iter().rev().copied().filter(|&node| !is_passed(graph[node].op));
    let stores = earlier.take_while(|&node| graph[node].op == Op::Store(BYTES) && source_of(graph, node).0 == number);
    let mut pieces =
        Vec::from_iter(stores.take(kind.bytes()).map(|access| Piece { access, shift: source_of(graph, access).1 }));
    let Some((first, is_reversed)) = arrangement(graph, &mut pieces, kind) else { return false };
    fired!("access-merging/stores");
    graph[block].nodes.retain(|&node| pieces.iter().all(|piece| piece.access != node));
    let (access, [array, offset]) = wide_access(graph, block, first, kind);
    let value = if is_reversed { graph.push(block, Op::Unary(Unary::ReverseBytes), &[number], kind) } else { number };
    graph.push(block, Op::Store(access), &[array, offset, value], Kind::Void);
    true
}
