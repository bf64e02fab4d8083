use crate::assembler::{Class, with_method};
use brolga_classfile::*;

/// `T` extends `p/Base`, whose members are protected. `Face` is an interface, and `Missing` cannot be loaded.
struct World;

impl Hierarchy for World {
    fn is_interface(&mut self, class: Utf8) -> Result<bool, Unloadable> {
        if class == "Missing" { Err(Unloadable) } else { Ok(class == "Face") }
    }

    fn is_subclass(&mut self, class: Utf8, ancestor: Utf8) -> Result<bool, Unloadable> {
        Ok(matches!((class.0, ancestor.0), (b"T" | b"Sibling", b"p/Base") | (b"E", b"java/lang/Throwable")))
    }

    fn is_protected_elsewhere(&mut self, class: Utf8, _: Utf8, _: Utf8) -> bool {
        class == "p/Base"
    }
}

fn judge(mut class: Class, name: &str) -> Result<(), VerifyError> {
    class.superclass = "p/Base";
    class.field(Access::PUBLIC, "own", "I");
    let bytes = class.bytes();
    verify(&ClassFile::parse(&bytes, Checks::All).unwrap(), name.into(), &mut World)
}

const INFERRED: u16 = 49;
const CHECKED: u16 = 61;

#[track_caller]
fn accepts(versions: &[u16], signature: &str, code: &str) {
    for &major in versions {
        assert_eq!(judge(with_method(major, signature, code), "T"), Ok(()), "version {major}");
    }
}

#[track_caller]
fn refuses(versions: &[u16], signature: &str, code: &str, reason: &str) {
    for &major in versions {
        let verdict = judge(with_method(major, signature, code), "T");
        assert!(matches!(&verdict, Err(VerifyError::Invalid(text)) if text.contains(reason)), "{major}: {verdict:?}");
    }
}

const BOTH: &[u16] = &[INFERRED, CHECKED];

#[test]
fn messages_say_where_and_why() {
    let message = |major| judge(with_method(major, "m(LSibling;)LT;", "aload_0, areturn"), "T");
    let details = "Bad return type\nException Details:\n  Location:\n    T.m(LSibling;)LT; @1: areturn\n  Reason:\n    \
                   Type 'Sibling' is not assignable to 'T'\n";
    assert_eq!(message(CHECKED), Err(VerifyError::Invalid(details.into())));
    let brief = "(class: T, method: m signature: (LSibling;)LT;) Bad return type";
    assert_eq!(message(INFERRED), Err(VerifyError::Invalid(brief.into())));
}

#[test]
fn values_keep_their_kinds() {
    refuses(BOTH, "m()LT;", "iconst_1, areturn", "Bad type on operand stack");
    refuses(BOTH, "m(F)I", "iload_0, ireturn", "Bad local variable type");
    refuses(BOTH, "m(J)J", "iconst_0, istore_1, lload_0, lreturn", "Bad local variable type");
    refuses(BOTH, "m()V", "lconst_0, pop, return", "Bad type on operand stack");
    refuses(BOTH, "m()V", "lconst_0, iconst_0, dup_x1, return", "Bad type on operand stack");
    refuses(BOTH, "m()V", "iconst_0, lconst_0, dup_x2, return", "Bad type on operand stack");
    accepts(BOTH, "m()J", "iconst_0, lconst_0, dup2_x1, pop2, pop, lreturn");
    refuses(BOTH, "m()I", "return", "Method expects a return value");
}

#[test]
fn code_stays_within_its_limits() {
    refuses(BOTH, "m()V", "lload_3, return", "Illegal local variable number");
    refuses(BOTH, "m()V", "255", "Bad instruction");
    refuses(BOTH, "m()V", "goto s100", "Illegal target of jump or branch");
    refuses(BOTH, "m()V", "ldc_w F:T.own:I, return", "Illegal type at constant pool entry");
    refuses(BOTH, "m(LFace;)V", "aload_0, invokeinterface I:Face.m:()V 2 0, return", "Inconsistent args count");
    refuses(&[CHECKED], "m()V", "nop", "Control flow falls through code end");
    refuses(&[INFERRED], "m()V", "nop", "Falling off the end of the code");
    refuses(&[CHECKED], "m()V", "pop, return", "Operand stack underflow");
    refuses(&[CHECKED], "m()V", "lconst_0, dup2, dup2, dup2, return", "Operand stack overflow");
    refuses(&[INFERRED], "m()V", "top: iconst_0, goto @top", "Inconsistent stack height");
    refuses(&[INFERRED], "m()V", "sipush s177, goto s65535", "Illegal target of jump or branch");
}

#[test]
fn arrays() {
    accepts(BOTH, "m([[LT;)[Lp/Base;", "aload_0, iconst_0, aaload, areturn");
    accepts(BOTH, "m([[I)[Ljava/io/Serializable;", "aload_0, areturn");
    accepts(BOTH, "m([Z)I", "aload_0, iconst_0, baload, ireturn");
    refuses(BOTH, "m([I)[Ljava/lang/Object;", "aload_0, areturn", "Bad return type");
    refuses(BOTH, "m([I)LFace;", "aload_0, areturn", "Bad return type");
    refuses(BOTH, "m([B)J", "aload_0, iconst_0, laload, lreturn", "Bad type on operand stack in laload");
    refuses(BOTH, "m(LT;)I", "aload_0, arraylength, ireturn", "Bad type on operand stack in arraylength");
    refuses(BOTH, "m()V", "iconst_0, dup, multianewarray C:[I 2, return", "Illegal dimension");
}

#[test]
fn objects_are_initialised_once_before_use() {
    accepts(BOTH, "m()LT;", "new C:T, dup, invokespecial M:T.<init>:()V, areturn");
    refuses(BOTH, "m()LT;", "new C:T, areturn", "Bad return type");
    refuses(BOTH, "m()V", "new C:T, invokespecial M:E.<init>:()V, return", "Call to wrong <init> method");
    refuses(BOTH, "m(LT;)V", "aload_0, invokespecial M:T.<init>:()V, return", "Bad operand type when invoking <init>");
    accepts(
        BOTH,
        "<init>()V",
        "aload_0, iconst_0, putfield F:T.own:I, aload_0, invokespecial M:p/Base.<init>:()V, return",
    );
    refuses(BOTH, "<init>()V", "aload_0, getfield F:T.own:I, return", "Bad type on operand stack");
    refuses(BOTH, "<init>()V", "aconst_null, astore_0, return", "Constructor must call super() or this()");
    refuses(BOTH, "<init>()V", "aload_0, invokespecial M:E.<init>:()V, return", "Bad <init> method call");
    let swallowed = "a: aload_0, invokespecial M:p/Base.<init>:()V, b: return, \
                     c: frame T / java/lang/Throwable, return, catch a b c any";
    refuses(&[CHECKED], "<init>()V", swallowed, "Stack map does not match the one at exception handler");
    refuses(&[INFERRED], "<init>()V", swallowed, "Constructor must call super() or this()");
}

#[test]
fn protected_members_need_a_receiver_of_this_class() {
    accepts(BOTH, "m(LT;)I", "aload_0, getfield F:p/Base.f:I, ireturn");
    refuses(
        BOTH,
        "m(LSibling;)I",
        "aload_0, getfield F:p/Base.f:I, ireturn",
        "Bad access to protected data in getfield",
    );
    refuses(BOTH, "m()V", "new C:p/Base, invokespecial M:p/Base.<init>:()V, return", "Bad access to protected <init>");
    refuses(BOTH, "m(LT;)V", "aload_0, invokespecial M:E.m:()V, return", "Bad invokespecial instruction");
    refuses(BOTH, "m(LSibling;)V", "aload_0, invokespecial M:p/Base.m:()V, return", "Bad type on operand stack");
}

#[test]
fn stack_maps_are_checked_and_version_50_falls_back_to_inference() {
    let unmapped = "iload_0, ifeq @out, out: return";
    refuses(&[CHECKED], "m(I)V", unmapped, "Expecting a stackmap frame at branch target 4");
    accepts(&[50], "m(I)V", unmapped);
    refuses(&[50], "m(F)V", unmapped, "Bad local variable type");
    accepts(&[CHECKED], "m(I)V", "iload_0, ifeq @out, out: frame top /, return");
    refuses(&[CHECKED], "m(I)LT;", "goto @out, out: frame T /, aload_0, areturn", "Inconsistent stackmap frames");
    refuses(&[CHECKED], "m()V", "return, return", "Expecting a stack map frame");
    refuses(
        BOTH,
        "m()V",
        "a: return, b: frame / T, return, catch a b b T",
        "Catch type is not a subclass of Throwable",
    );
    let verdict = judge(with_method(CHECKED, "m()V", "a: frame @a /, return"), "T");
    assert!(matches!(verdict, Err(VerifyError::Format(text)) if text.contains("bad offset for Uninitialized")));
}

#[test]
fn inference_merges_classes_and_follows_subroutines() {
    let either = "aload_0, dup, ifnull @out, pop, aload_1, out: areturn";
    accepts(&[INFERRED], "m(LT;LSibling;)Lp/Base;", either);
    refuses(&[INFERRED], "m(LT;LSibling;)LT;", either, "Bad return type");
    let twice = "jsr @sub, aload_0, arraylength, istore_0, jsr @sub, iload_0, ireturn, sub: astore_1, ret 1";
    accepts(&[INFERRED], "m([I)I", twice);
    refuses(&[CHECKED], "m([I)I", twice, "Bad instruction");
    refuses(&[INFERRED], "m(I)V", "ret 0", "Register 0 does not contain return address");
    refuses(&[INFERRED], "m()LT;", "jsr @sub, sub: astore_0, aload_0, areturn", "Bad local variable type");
}

#[test]
fn a_hidden_class_is_not_the_class_of_the_same_name() {
    let class = with_method(CHECKED, "m()LT;", "aconst_null, checkcast C:T, areturn");
    assert!(matches!(judge(class, "T+0x1"), Err(VerifyError::Invalid(_))));
}

#[test]
fn classes_are_loaded_only_to_decide_assignability() {
    accepts(BOTH, "m(LMissing;)LMissing;", "aload_0, areturn");
    assert_eq!(judge(with_method(CHECKED, "m(LT;)LMissing;", "aload_0, areturn"), "T"), Err(VerifyError::Unloadable));
}
