use crate::assembler::with_method;
use brolga_classfile::{Checks, ClassFile, null_pointer_message};

/// The message for the last instruction of `code`.
fn message(signature: &str, code: &str) -> Option<String> {
    let bytes = with_method(49, signature, code).bytes();
    let file = ClassFile::parse(&bytes, Checks::All).unwrap();
    let method = file.methods[0];
    let code = method.attributes.code(file.pool()).unwrap();
    null_pointer_message(file.pool(), code, method.descriptor, true, code.instructions().last().unwrap().0)
}

#[test]
fn the_null_expression_is_rebuilt() {
    let cases = [
        ("aload_2, arraylength", r#"Cannot read the array length because "<parameter2>" is null"#),
        ("aload_2, astore_2, aload_2, athrow", r#"Cannot throw exception because "<local2>" is null"#),
        (
            "getstatic F:a/B.grid:[[B, bipush 7, aaload, iconst_0, iconst_0, bastore",
            r#"Cannot store to byte/boolean array because "a.B.grid[7]" is null"#,
        ),
        (
            "aload_2, getfield F:T.next:LT;, checkcast C:T, lconst_0, putfield F:T.size:J",
            r#"Cannot assign field "size" because "<parameter2>.next" is null"#,
        ),
        (
            "invokestatic M:T.make:()LT;, aconst_null, invokevirtual M:java/lang/String.m:([Ljava/lang/Object;)V",
            r#"Cannot invoke "String.m(Object[])" because the return value of "T.make()" is null"#,
        ),
        (
            "aload_2, ifnull @other, aconst_null, astore_2, goto @use, other: nop, use: aload_2, athrow",
            r#"Cannot throw exception because "<local2>" is null"#,
        ),
        ("aload_2, dup, ifnull @use, pop, aconst_null, use: monitorenter", "Cannot enter synchronized block"),
        ("jsr @routine, goto @end, routine: astore_3, ret 3, end: aconst_null, athrow", "Cannot throw exception"),
    ];
    for (code, expected) in cases {
        assert_eq!(message("m(JLT;)V", code).as_deref(), Some(expected));
    }
}

#[test]
fn an_exception_that_the_program_constructs_has_no_message() {
    assert_eq!(message("m()V", "new C:E, dup, invokespecial M:E.<init>:()V"), None);
}
