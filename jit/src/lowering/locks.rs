//! The common cases of `monitorenter` and `monitorexit`, as `brolga_runtime::thread::monitor` defines them.

use brolga_runtime::execution::services::Service;
use brolga_runtime::heap::object::{CONTENDED, LOCKED, MARK_OFFSET};
use brolga_runtime::thread::monitor::RECURSIVE;
use brolga_runtime::thread::offsets;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::{FLAGS, Lowering};
use crate::ir::Value;

const ENTRY_BYTES: i64 = 8;

impl Lowering<'_> {
    /// Flips the lock bit, provided that the bit `clear` is, and otherwise goes to `refused`.
    fn flip_lock(&mut self, object: clif::Value, clear: u32, refused: clif::Block) {
        // An atomic update that fails is as slow as one that succeeds, so this comes first.
        let mark = self.load(I32, object, MARK_OFFSET);
        let is_set = self.ins().band_imm_u(mark, i64::from(clear));
        self.continue_if(is_set, false, refused);
        let new = self.ins().bxor_imm_u(mark, i64::from(LOCKED));
        let plainly = |this: &mut Self| {
            this.store(new, object, MARK_OFFSET);
            None
        };
        self.unless_shared(object, plainly, |this| {
            let address = this.ins().iadd_imm_u(object, MARK_OFFSET as i64);
            let old = this.ins().atomic_cas(FLAGS, address, mark, new);
            let has_flipped = this.ins().icmp(IntCC::Equal, old, mark);
            this.continue_if(has_flipped, true, refused);
            None
        });
    }

    fn set_lock_top(&mut self, top: clif::Value, by: i64, done: clif::Block) {
        let top = self.ins().iadd_imm_s(top, by);
        self.store_thread(top, offsets::LOCKS_TOP);
        self.jump(done, &[]);
    }

    pub(super) fn lock(&mut self, node: Value) {
        let object = self.get(self.graph[node].args[0]);
        fired!("lowering/lock");
        let (held, slow, done) = (self.new_block(true), self.new_block(true), self.new_block(false));
        let (top, end) = (self.load_thread(I64, offsets::LOCKS_TOP), self.load_thread(I64, offsets::LOCKS_END));
        let has_room = self.ins().icmp(IntCC::UnsignedLessThan, top, end);
        self.continue_if(has_room, true, slow);
        self.flip_lock(object, LOCKED, held);
        self.store(object, top, 0);
        self.set_lock_top(top, ENTRY_BYTES, done);

        self.switch_to(held);
        let again = self.continue_if_latest(object, top, slow);
        self.store(again, top, 0);
        self.set_lock_top(top, ENTRY_BYTES, done);

        self.switch_to(slow);
        self.slow_path(node, Service::Lock, &[object]);
        self.jump(done, &[]);
        self.switch_to(done);
    }

    pub(super) fn unlock(&mut self, node: Value) {
        let object = self.get(self.graph[node].args[0]);
        let (other, slow, done) = (self.new_block(true), self.new_block(true), self.new_block(false));
        let top = self.load_thread(I64, offsets::LOCKS_TOP);
        let last = self.ins().load(I64, FLAGS, top, -ENTRY_BYTES as i32);
        let is_last = self.ins().icmp(IntCC::Equal, last, object);
        self.continue_if(is_last, true, other);
        self.flip_lock(object, CONTENDED, slow);
        self.set_lock_top(top, -ENTRY_BYTES, done);

        self.switch_to(other);
        let again = self.ins().bor_imm_u(object, RECURSIVE as i64);
        let is_recursive = self.ins().icmp(IntCC::Equal, last, again);
        self.continue_if(is_recursive, true, slow);
        self.set_lock_top(top, -ENTRY_BYTES, done);

        self.switch_to(slow);
        self.exit_unless_owner(node, Service::Unlock, object, done);
    }

    pub(super) fn check_owner(&mut self, node: Value) {
        let (object, top) = (self.get(self.graph[node].args[0]), self.load_thread(I64, offsets::LOCKS_TOP));
        let (slow, done) = (self.new_block(true), self.new_block(false));
        self.continue_if_latest(object, top, slow);
        self.jump(done, &[]);
        self.switch_to(slow);
        self.exit_unless_owner(node, Service::HoldsLock, object, done);
    }

    /// Goes on if the object is the last that the thread has locked. Returns its entry for a recursive lock.
    fn continue_if_latest(&mut self, object: clif::Value, top: clif::Value, other: clif::Block) -> clif::Value {
        let last = self.ins().load(I64, FLAGS, top, -ENTRY_BYTES as i32);
        let [last, again] = [last, object].map(|entry| self.ins().bor_imm_u(entry, RECURSIVE as i64));
        let is_latest = self.ins().icmp(IntCC::Equal, last, again);
        self.continue_if(is_latest, true, other);
        again
    }

    /// Ends a slow path with the service, and goes on in `done`.
    fn exit_unless_owner(&mut self, node: Value, service: Service, object: clif::Value, done: clif::Block) {
        self.call_runtime(service, &[object], None);
        let (was_owner, exit) = (self.load_thread(I32, offsets::RESULT), self.exit_block(self.graph[node].exit));
        self.branch(was_owner, true, done, exit);
        self.switch_to(done);
    }
}
