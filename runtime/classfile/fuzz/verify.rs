//! Parses and verifies arbitrary bytes. Nothing may panic, and whatever is accepted must give both tiers what they
//! rely on: a flow graph in which every instruction finds operands of the kinds that it expects.
//!
//! ```sh
//! cd runtime/classfile
//! cargo fuzz run --sanitizer none verify fuzz/corpus/verify FOLDER_OF_CLASS_FILES
//! ```

#![no_main]

use brolga_classfile::*;

/// Says yes to everything, so that as much code as possible is accepted.
struct Lenient;

impl Hierarchy for Lenient {
    fn is_interface(&mut self, _: Utf8) -> Result<bool, Unloadable> {
        Ok(false)
    }

    fn is_subclass(&mut self, _: Utf8, _: Utf8) -> Result<bool, Unloadable> {
        Ok(true)
    }

    fn is_protected_elsewhere(&mut self, _: Utf8, _: Utf8, _: Utf8) -> bool {
        false
    }
}

/// The kinds that an instruction pops, deepest first. Shuffles, which take any, are left out.
fn operands(pool: ConstantPool, instruction: Instruction) -> Vec<Kind> {
    use Instruction::*;
    let field = |index| Kind::of(pool.member(index).descriptor);
    match instruction {
        Store(Kind::Reference, _) => vec![],
        Store(kind, _) | Negate(kind) | Convert(kind, _) | Return(kind) => vec![kind],
        ArrayLoad(_) => vec![Kind::Reference, Kind::Int],
        ArrayStore(kind) => vec![Kind::Reference, Kind::Int, kind],
        Binary(kind, op) => vec![kind, op.right_kind(kind)],
        Compare(kind, _) | IfCompare(kind, ..) => vec![kind; 2],
        If(..) | Switch(_) | NewArray(_) | NewReferenceArray(_) => vec![Kind::Int],
        NewMultiArray(_, dimensions) => vec![Kind::Int; dimensions.into()],
        IfNull(..) | GetField(_) | ArrayLength | Throw | CheckCast(_) | InstanceOf(_) | MonitorEnter | MonitorExit => {
            vec![Kind::Reference]
        }
        PutStatic(index) => vec![field(index)],
        PutField(index) => vec![Kind::Reference, field(index)],
        Invoke(kind, index) => {
            let receiver = kind.has_receiver().then_some(Kind::Reference);
            receiver.into_iter().chain(descriptor::parameters(pool.member(index).descriptor).map(Kind::of)).collect()
        }
        _ => vec![],
    }
}

fn check_method(pool: ConstantPool, method: &Member, code: Code) {
    let is_static = method.access.contains(Access::STATIC);
    let flow = Flow::new(pool, code, method.descriptor, is_static).expect("verified code has a flow graph");
    for block in &flow.blocks {
        let mut slots = Slots(block.entry.clone());
        for (pc, instruction) in code.instructions_in(block.start, block.end) {
            let mut top = slots.0.len();
            for kind in operands(pool, instruction).into_iter().rev().filter(|&kind| kind != Kind::Void) {
                top -= kind.slots();
                assert_eq!(slots.0[top], kind.into(), "an operand at {pc}");
            }
            if let Instruction::Load(kind, local) = instruction {
                assert_eq!(slots.0[usize::from(local)], kind.into(), "the local at {pc}");
            }
            slots.advance(pool, &code, &instruction).expect("the flow graph was built by the same steps");
        }
        null_pointer_message(pool, code, method.descriptor, is_static, block.start);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = ClassFile::parse(bytes, Checks::All) else { return };
    let pool = file.pool();
    if file.access.contains(Access::MODULE) || verify(&file, pool.class_name(file.this_class), &mut Lenient).is_err() {
        return;
    }
    for method in &file.methods {
        method.attributes.annotation_types(pool).count();
        if let Some(code) = method.attributes.code(pool) {
            check_method(pool, method, code);
        }
    }
});
