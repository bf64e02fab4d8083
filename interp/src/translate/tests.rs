#[allow(dead_code, reason = "these tests need only a part of it")]
#[path = "../../../runtime/classfile/tests/classes/assembler.rs"]
mod assembler;

use brolga_classfile::{Checks, ClassFile};

use super::{Form, Source};

/// Each instruction after the `Enter`, as `Operation a b x`, with its reference map if that is not empty.
fn listing(form: Form, signature: &str, code: &str) -> Vec<String> {
    let bytes = assembler::with_method(49, signature, code).bytes();
    let file = ClassFile::parse(&bytes, Checks::All).unwrap();
    let (pool, method) = (file.pool(), file.methods[0]);
    let code = method.attributes.code(pool).unwrap();
    let source = Source { pool, code, access: method.access, name: method.name, descriptor: method.descriptor };
    let maps = source.reference_maps(form).unwrap();
    let lines = source.translate(form).unwrap().ops.into_iter().enumerate().map(|(index, op)| {
        let (start, end) = maps.spans.get(index).copied().unwrap_or_default();
        let map =
            if start == end { String::new() } else { format!(" {:?}", &maps.slots[start as usize..end as usize]) };
        format!("{:?} {} {} {}{map}", op.operation, op.a, op.b, op.x as i32)
    });
    lines.skip(1).collect()
}

const SUM: &str = "top: iload_1, aload_0, arraylength, if_icmpge @out, \
                   iload_2, aload_0, iload_1, iaload, iadd, istore_2, iinc 1 1, goto @top, out: iload_2, ireturn";

#[test]
fn loads_stores_and_increments_are_fused() {
    assert_eq!(
        listing(Form::Fused, "m([III)I", SUM),
        [
            "ArrayLength 5 0 0 [0]",
            "IfGeInt 1 5 64",
            "Load32 5 0 1 [0]",
            "AddInt 2 2 5",
            "IncrementLoop 1 1 -64 [0]",
            "Return 0 2 0"
        ]
    );
}

#[test]
fn the_stepwise_form_has_an_instruction_for_each_bytecode() {
    let listing = listing(Form::Stepwise, "m([III)I", SUM);
    assert_eq!(listing[..4], ["Move 4 1 0", "Move 5 0 0", "ArrayLength 5 5 0 [0, 5]", "IfGeInt 4 5 160"]);
    assert_eq!(listing.len(), SUM.split(',').count() + 1, "and one to count the loop");
}

#[test]
fn an_operand_is_saved_before_its_local_is_overwritten() {
    let code = "iload_0, iload_0, iconst_2, imul, istore_0, iload_0, isub, ireturn";
    assert_eq!(
        listing(Form::Fused, "m(I)I", code),
        ["Move 4 0 0", "MulIntConstant 0 0 2", "SubInt 4 4 0", "Return 0 4 0"]
    );
}

#[test]
fn a_dead_local_is_in_the_map_while_an_operand_stands_for_it() {
    let code = "aload_0, invokestatic M:T.collect:()V, areturn";
    assert_eq!(listing(Form::Fused, "m(LT;LT;)LT;", code), ["Link 5 5 0 [0]", "Return 0 0 0"]);
}

#[test]
fn a_comparison_is_fused_with_its_branch_whichever_way_it_treats_nan() {
    let first = |compare| {
        listing(Form::Fused, "m(FF)V", &format!("fload_0, fload_1, {compare}, iflt @out, out: return")).remove(0)
    };
    assert_eq!([first("fcmpg"), first("fcmpl")], ["IfLtFloat 0 1 16", "IfGtFloat 1 0 16"]);
}

#[test]
fn a_result_is_narrowed_once() {
    let narrowed = ["IntToChar 4 0 0", "Return 0 4 0"];
    assert_eq!(listing(Form::Fused, "m(I)C", "iload_0, ireturn"), narrowed);
    assert_eq!(listing(Form::Fused, "m(I)C", "iload_0, i2c, ireturn"), narrowed);
    assert_eq!(listing(Form::Fused, "m(I)C", "iload_0, i2b, ireturn")[1..], ["IntToChar 4 4 0", "Return 0 4 0"]);
}

#[test]
fn a_conditional_branch_backwards_is_counted() {
    let listing = listing(Form::Fused, "m(I)V", "top: iload_0, ifne @top, return");
    assert_eq!(listing, ["IfNeIntConstant 0 0 32", "ReturnVoid 0 0 0", "Loop 0 0 -32"]);
}
