//! Guards, polls, and the cold blocks in which they hand a frame state over to the interpreter.
//!
//! A guard is a branch to an *exit block*. The block is only reserved when the guard is lowered, with a note of where the
//! state's references are at that point. Guards with the same state and reason share a block, if each has the references at
//! least where the block expects them. After the method's last block, [`Lowering::fill_exits`] gives each exit block its
//! code:
//!
//! 1. It stores the state's values in stack slots, above those that references have across safepoints. A reference that is
//!    in its own slot already stays there.
//! 2. It calls `Service::Deoptimize`. The call's [`Site`] lists the slots that hold references, for the collector, and has
//!    a [`Deoptimization`]: the [`Source`] of each local, operand and monitor of each inlined frame, outermost first.
//! 3. The service rebuilds the frames, and the interpreter runs them to their end. The compiled code then returns the
//!    result that the service has left in the thread.
//!
//! | A value of the state | Its source | Code in the exit block |
//! |---|---|---|
//! | a constant | its bits, or the symbol of its root | none |
//! | an object whose allocation was removed | a [`VirtualObject`], with a source for each part | what its parts need |
//! | any other | a stack slot | at most one store, however often it occurs |
//!
//! A removed object is described once for each exit, so slots that shared it share the object that the runtime makes.
//!
//! A guard without an exit *unwinds*: the code returns at once with a meaningless result. That is how a pending exception
//! leaves a method that has no handler for it and nothing to unlock. One block serves all such guards.
//!
//! A poll branches to a cold block too, but that calls the runtime and normally comes back. It takes its exit only if the
//! runtime says so.

use brolga_classfile::Kind;
use brolga_runtime::execution::services::Service;
use brolga_runtime::execution::sharing::TASK_POLL_MASK;
use brolga_runtime::method_area::code_cache::{Deoptimization, Site, Source, VirtualObject};
use brolga_runtime::thread::offsets;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Lowering;
use super::references::Places;
use crate::ir::{BlockId, Constant, Exit, Node, Op, Value};
use crate::linking::{Fixed, Symbol};

/// A block that any guard with the same exit can use, if it has the references in the same places.
struct SharedExit {
    block: clif::Block,
    exit: Exit,
    /// Has each of the state's references in one place.
    places: Places,
}

#[derive(Default)]
pub struct Exits {
    shared: Vec<SharedExit>,
    by_exit: HashMap<Exit, SmallVec<[usize; 2]>>,
    unwind: Option<clif::Block>,
}

/// A frame state on its way into stack slots.
#[derive(Default)]
struct Description {
    slots: HashMap<Value, u16>,
    next_slot: u16,
    references: SmallVec<[u16; 8]>,
    objects: Vec<VirtualObject>,
    object_ids: Vec<u32>,
}

impl Lowering<'_> {
    /// The block that deoptimises from here, or that unwinds if there is no exit.
    pub(super) fn exit_block(&mut self, exit: Option<Exit>) -> clif::Block {
        let Some(exit) = exit else {
            let block = self.exits.unwind.unwrap_or_else(|| self.new_block(true));
            return *self.exits.unwind.insert(block);
        };
        let fits = |shared: &&SharedExit| {
            shared.places.in_slot.is_subset(&self.places.in_slot)
                && shared.places.in_register.is_subset(&self.places.in_register)
        };
        let earlier =
            self.exits.by_exit.get(&exit).into_iter().flatten().map(|&index| &self.exits.shared[index]).find(fits);
        if let Some(shared) = earlier {
            fired!("exit/shared");
            return shared.block;
        }
        let mut places = Places::empty(self.liveness);
        self.graph.visit_placed(exit.state, &mut |value| {
            if let Some(index) = self.crossing_index(value) {
                if self.places.in_slot.contains(index) {
                    places.in_slot.insert(index);
                } else {
                    places.in_register.insert(index);
                }
            }
        });
        let block = self.new_block(true);
        self.exits.by_exit.entry(exit).or_default().push(self.exits.shared.len());
        self.exits.shared.push(SharedExit { block, exit, places });
        block
    }

    pub(super) fn exit_unless(&mut self, condition: clif::Value, expected: bool, exit: Option<Exit>) {
        let block = self.exit_block(exit);
        self.continue_if(condition, expected, block);
    }

    pub(super) fn guard(&mut self, node: &Node) {
        match node.op {
            Op::Guard(expected) => {
                let condition = self.condition(node.args[0]);
                self.exit_unless(condition, expected, node.exit);
            }
            Op::CheckAssumptions => {
                fired!("exit/stale code");
                let flag = self.address(Symbol::Fixed(Fixed::IsStale));
                let is_stale = self.load(I32, flag, 0);
                self.exit_unless(is_stale, false, node.exit);
            }
            _ => {
                let block = self.exit_block(node.exit);
                self.jump(block, &[]);
            }
        }
    }

    /// A task may run on a helper, which has no thread in the pinned register.
    fn poll_in_task(&mut self) {
        let address = self.get(self.graph[BlockId::ENTRY].params[0]);
        let requests = self.load(I32, address, 0);
        let must_fail = self.ins().band_imm_u(requests, i64::from(TASK_POLL_MASK));
        self.exit_unless(must_fail, false, None);
    }

    pub(super) fn poll(&mut self, value: Value) {
        if self.graph.is_task {
            return self.poll_in_task();
        }
        let (node, slow, done) = (&self.graph[value], self.new_block(true), self.new_block(false));
        self.poll_on_schedule(slow);
        // On x86-64 the stack check is the cheaper test, since it fuses with its branch.
        let must_stop = if node.op == Op::Enter || cfg!(target_arch = "x86_64") {
            let (limit, pointer) = (self.load_thread(I64, offsets::STACK_LIMIT), self.ins().get_stack_pointer(I64));
            self.ins().icmp(IntCC::UnsignedLessThan, pointer, limit)
        } else {
            self.load_thread(I32, offsets::POLL)
        };
        self.branch(must_stop, false, done, slow);
        self.switch_to(slow);
        self.slow_path(value, if node.op == Op::Enter { Service::Enter } else { Service::Poll }, &[]);
        self.jump(done, &[]);
        self.switch_to(done);
    }

    pub(super) fn fill_exits(&mut self) {
        let mut finish = None;
        for SharedExit { block, exit, places } in std::mem::take(&mut self.exits.shared) {
            self.switch_to(block);
            self.places = places;
            let site = self.describe_state(exit);
            self.call_runtime(Service::Deoptimize, &[], Some(site));
            self.calls.last_mut().expect("just added").deoptimizes = true;
            // All exits share the block that returns the interpreter's result.
            let finish = *finish.get_or_insert_with(|| self.new_block(true));
            self.jump(finish, &[]);
        }
        if let Some(block) = finish {
            self.switch_to(block);
            let result = self.load_result(self.graph.result);
            self.ins().return_(result.as_slice());
        }
        if let Some(block) = self.exits.unwind {
            self.switch_to(block);
            self.return_nothing();
        }
    }

    /// Emits the stores that an exit needs, and returns the site that tells the runtime where everything is.
    fn describe_state(&mut self, exit: Exit) -> Site {
        let graph = self.graph;
        let Op::State { scope, how } = graph[exit.state].op else { unreachable!("an exit has a state") };
        let mut description = Description { next_slot: self.liveness.slot_count as u16, ..Description::default() };
        let mut frames = Vec::new();
        // A state's operands are its caller's state, its monitor, and its slots.
        for state in std::iter::successors(Some(exit.state), |&state| {
            Some(graph[state].args[0]).filter(|&caller| caller != Value::DEAD)
        }) {
            let mut sources: Vec<_> =
                graph[state].args[1..].iter().map(|&value| self.describe(value, &mut description)).collect();
            let monitor = sources.remove(0);
            frames.insert(0, (sources, monitor));
        }
        let plan = Deoptimization { reason: exit.reason, how, frames, objects: description.objects };
        Site::new(scope, &description.references, Some(&plan), &mut self.details)
    }

    fn describe(&mut self, value: Value, description: &mut Description) -> Source {
        let node = &self.graph[value];
        match node.op {
            Op::Const(Constant::Object(object)) => {
                fired!("exit/constant object");
                Source::Constant(self.symbols.number(Symbol::Fixed(Fixed::Root(object))))
            }
            Op::Const(Constant::Int(int)) => Source::Bits((int as u32).into()),
            Op::Const(Constant::Long(long)) => {
                fired!("exit/constant long");
                Source::Bits(long as u64)
            }
            Op::Const(Constant::Float(bits)) => {
                fired!("exit/constant float");
                Source::Bits(bits.into())
            }
            Op::Const(Constant::Double(bits)) => {
                fired!("exit/constant double");
                Source::Bits(bits)
            }
            Op::Const(_) => Source::Zero,
            Op::Virtual { id, class, locks, is_box } => {
                if !description.object_ids.contains(&id) {
                    let mut parts: Vec<_> = node.args.iter().map(|&part| self.describe(part, description)).collect();
                    let cache = parts.pop_if(|_| is_box);
                    fired!("exit/removed object");
                    if is_box {
                        fired!("exit/removed box");
                    }
                    if locks > 0 {
                        fired!("exit/removed lock");
                    }
                    if parts.iter().any(|part| matches!(part, Source::Virtual(_))) {
                        fired!("exit/removed object within another");
                    }
                    description.objects.push(VirtualObject {
                        class: self.symbols.number(Symbol::Class(class)),
                        parts,
                        locks,
                        cache,
                    });
                    description.object_ids.push(id);
                }
                Source::Virtual(description.object_ids.iter().position(|&other| other == id).expect("just added") as u16)
            }
            _ => Source::StackSlot(*description.slots.entry(value).or_insert_with(|| {
                let home = self
                    .crossing_index(value)
                    .filter(|&index| self.places.in_slot.contains(index))
                    .map(|index| self.liveness.homes[index]);
                let slot = home.unwrap_or_else(|| {
                    let lowered = self.get(value);
                    self.store_slot(lowered, description.next_slot.into());
                    description.next_slot += 1;
                    description.next_slot - 1
                });
                if node.kind == Kind::Reference {
                    description.references.push(slot);
                }
                slot
            })),
        }
    }
}
