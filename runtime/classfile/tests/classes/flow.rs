use crate::assembler::with_method;
use brolga_classfile::{Checks, ClassFile, Flow, Slot};

fn flow(signature: &str, code: &str) -> Flow {
    let bytes = with_method(49, signature, code).bytes();
    let file = ClassFile::parse(&bytes, Checks::All).unwrap();
    let method = file.methods[0];
    Flow::new(file.pool(), method.attributes.code(file.pool()).unwrap(), method.descriptor, true).unwrap()
}

fn live_in(flow: &Flow, pc: u16) -> Vec<usize> {
    flow.blocks[flow.block_at(pc)].live_in.ones().collect()
}

#[test]
fn a_loop_keeps_its_variables_alive() {
    let flow = flow("m(ILT;LT;)LT;", "top: iload_0, ifeq @out, iinc 0 255, goto @top, out: aload_2, areturn, nop");
    assert_eq!(flow.blocks.iter().map(|block| block.start).collect::<Vec<_>>(), [0, 4, 10]);
    assert_eq!(flow.blocks.iter().map(|block| block.is_loop_header).collect::<Vec<_>>(), [true, false, false]);
    assert_eq!(flow.blocks[0].successors[..], [2, 1]);
    assert_eq!((live_in(&flow, 4), live_in(&flow, 10)), (vec![0, 2], vec![2]));
}

#[test]
fn a_handler_sees_every_state_of_its_range() {
    let code = "a: iconst_0, istore_0, aconst_null, athrow, b: pop, aload_1, areturn, catch a b b any";
    let flow = flow("m(LT;LT;)LT;", code);
    assert_eq!(
        flow.blocks[1].entry,
        [Slot::Unusable, Slot::Reference, Slot::Unusable, Slot::Unusable, Slot::Reference]
    );
    assert_eq!(live_in(&flow, 0), [1]);
}

#[test]
fn each_call_has_its_own_copy_of_a_subroutine() {
    let flow =
        flow("m()V", "iconst_0, istore_0, jsr @sub, aconst_null, astore_0, jsr @sub, return, sub: astore_1, ret 1");
    let copies = flow.blocks.iter().filter(|block| block.start == 11);
    let returns: Vec<_> = copies.map(|copy| (copy.entry[0], flow.blocks[copy.successors[0]].start)).collect();
    assert_eq!(returns, [(Slot::Int, 5), (Slot::Reference, 10)]);
}

#[test]
fn leaving_a_subroutine_by_a_jump_copies_nothing_after_it() {
    let flow = flow("m(I)V", "jsr @sub, jsr @sub, out: return, sub: astore_1, iload_0, ifeq @out, ret 1");
    assert_eq!(flow.blocks.iter().filter(|block| block.start == 6).count(), 1);
}

#[test]
fn a_return_address_outlives_a_nested_subroutine() {
    let flow = flow("m()V", "jsr @outer, return, outer: astore_0, jsr @inner, ret 0, inner: astore_1, ret 1");
    assert_eq!(flow.blocks.iter().map(|block| block.start).collect::<Vec<_>>(), [0, 4, 10, 8, 3]);
}
