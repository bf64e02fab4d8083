//! Loops with code that looks as if it could be done once before them, and must not be.

use super::ranges::ZERO;
use super::types::{BASE, INT, OBJECT, STRING, Type};
use super::{Generator, Local};
use crate::fuzz::tree::{Node, Sort};

/// A variable that is set before a loop, now and then to a value for which some of its uses would crash. In the code
/// here, `$` pushes it, and `ARRAY` pushes an array of four `int`s.
struct Risk {
    /// The type of the `_` in `safe_value`.
    of: Type,
    safe_value: &'static str,
    unsafe_value: &'static str,
    /// A statement for before the loop.
    prelude: &'static str,
    /// Each pushes an `int`, or jumps to `.no`.
    uses: &'static [&'static str],
}

const NULL: Risk = Risk { of: BASE, safe_value: "_", unsafe_value: "push null", prelude: "", uses: &[] };
const NUMBER: Risk = Risk { of: INT, safe_value: "_, push 1, iand, push 1, iadd", ..NULL };

const RISKS: [Risk; 8] = [
    Risk {
        uses: &["$, getfield Base.number:I", "$, ifnull .no, $, getfield Base.number:I", "$, instanceof Left"],
        ..NULL
    },
    Risk { of: "[I", uses: &["$, arraylength", "$, push 0, iaload", "$, ifnull .no, $, push 0, iaload"], ..NULL },
    Risk {
        of: "[LBase;",
        unsafe_value: "push 2, newarray I, dup, push 1, push -1, iastore",
        uses: &[
            "$, checkcast [LBase;, push 1, aaload, instanceof Left",
            "$, instanceof [LBase;, ifeq .no, $, checkcast [LBase;, push 1, aaload, instanceof Left",
        ],
        ..NULL
    },
    // Only the test of the array says what the element is that has been read before the loop. The number is no
    // small one, since a fault at a low address would pass for a test for null.
    Risk {
        of: STRING,
        safe_value: "push 1, anewarray java/lang/String, dup, push 0, _, aastore",
        unsafe_value: "push 1, anewarray java/lang/Object, dup, push 0, push -1000,
            invokestatic java/lang/Integer.valueOf(I)Ljava/lang/Integer;, aastore",
        prelude: "$, push 0, aaload, invokevirtual java/lang/Object.getClass()Ljava/lang/Class;, pop",
        uses: &["$, instanceof [Ljava/lang/String;, ifeq .no, $, checkcast [Ljava/lang/String;, push 0, aaload,
                 invokevirtual java/lang/String.length()I"],
    },
    // The class that the loop tests has been read where two paths meet, in a block that is worth copying.
    Risk {
        of: STRING,
        safe_value: "_",
        unsafe_value: "push -1000, invokestatic java/lang/Integer.valueOf(I)Ljava/lang/Integer;",
        prelude: "$, invokevirtual java/lang/Object.getClass()Ljava/lang/Class;, pop,
            $, instanceof java/lang/Integer, ifeq .text, push 1, putstatic Main.scratch:I, .text:",
        uses: &["$, instanceof java/lang/String, ifeq .no, $, checkcast java/lang/String,
                 invokevirtual java/lang/String.length()I"],
    },
    Risk {
        unsafe_value: "push 1073741824",
        uses: &[
            "ARRAY, $, iaload",
            "$, ARRAY, arraylength, if_icmpge .no, ARRAY, $, iaload",
            "$, iflt .no, $, push 2, if_icmpgt .no, ARRAY, $, push 1, iadd, iaload",
        ],
        ..NUMBER
    },
    Risk { unsafe_value: "push 0", uses: &["push 1000, $, idiv", "$, ifeq .no, push 1000, $, irem"], ..NUMBER },
    Risk {
        unsafe_value: "push -1",
        uses: &["$, iflt .no, push 1000, $, push 1, iadd, idiv", "$, iflt .no, ARRAY, $, push 1, iadd, iaload"],
        ..NUMBER
    },
];

/// Ways to read the second element of a `byte` array, and to write `_` there or around it.
const READS: [&str; 2] = ["push 1, baload", "push 0, invokestatic Handles.getInteger([BI)I"];
const WRITES: [&str; 7] = [
    "_, dup, push 1, iand, swap, bastore",
    "push 1, _, invokestatic Handles.setInteger([BII)V",
    "push 1, _, invokestatic Handles.setRelease([BIB)V",
    "push 1, _, invokestatic Handles.getAndAdd([BIB)B, pop",
    "_, invokestatic java/util/Arrays.fill([BB)V",
    "dup, push 0, _, bastore, dup, push 0, swap, push 1, push 1, COPY",
    "dup, push 0, _, bastore, dup, push 0, swap, push 1, push 11, COPY",
];

impl Generator {
    /// A loop with a use that is safe only after a test, of its operands or of something that goes with them.
    pub(super) fn risky_loop(&mut self, (): ()) -> Option<Node> {
        let (risk, trips) = (&RISKS[self.rng.usize(..RISKS.len())], self.rng.i32(10..30));
        if self.allowance() <= 1000 {
            return None;
        }
        self.scoped(|this| {
            let (is_safe, array) = (this.reserve(INT), this.reserve(OBJECT));
            let variable = Local { slot: this.reserve(risk.of), of: risk.of, is_fixed: true };
            let spell = |code: &str| code.replace('$', &variable.load()).replace("ARRAY", &format!("aload {array}"));
            let (is_unsafe, usual) = (this.rare_condition(), this.leaf(risk.of));
            let Risk { safe_value, unsafe_value, prelude, .. } = risk;
            let setup = spell(&format!(
                "push 4, newarray I, dup, astore {array}, push 5, invokestatic java/util/Arrays.fill([II)V,
                 _ .safe, {unsafe_value}, push 0, goto .set, .safe:, {safe_value}, push 1,
                 .set:, getstatic {ZERO}, iadd, istore {is_safe}, {}, {prelude}",
                variable.store()
            ));
            let looping = this.loop_below(trips, |this| {
                let test = match this.rng.u32(..3) {
                    0 => String::new(),
                    1 => format!("iload {is_safe}, ifeq .no"),
                    _ => format!("{}, push 3, iand, iload {is_safe}, imul, ifeq .no", this.counter()),
                };
                let text = format!("{test}, {}, goto .end, .no:, push 7, .end:", spell(this.pick(risk.uses)));
                let value = this.node(Sort::Value(INT), text, Vec::new());
                this.observe(INT, value)
            })?;
            Some(this.statement_of(format!("{setup}, _"), vec![is_unsafe, usual, looping]))
        })
    }

    /// A loop that reads an element in one way, and overwrites it in another.
    pub(super) fn overwriting_loop(&mut self, (): ()) -> Option<Node> {
        if self.allowance() <= 4000 {
            return None;
        }
        self.scoped(|this| {
            let (array, trips) = (this.reserve(OBJECT), this.rng.i32(2..16));
            let looping = this.loop_below(trips, |this| {
                let read = |this: &mut Self| {
                    let text = format!("aload {array}, {}", this.pick(&READS));
                    let value = this.node(Sort::Value(INT), text, Vec::new());
                    this.observe(INT, value)
                };
                let copy = format!("invokestatic java/lang/System.arraycopy({OBJECT}I{OBJECT}II)V");
                let write = this.pick(&WRITES).replace('_', &this.counter()).replace("COPY", &copy);
                this.charge(200);
                let mut statements = vec![read(this), this.statement_of(format!("aload {array}, {write}"), Vec::new())];
                if this.chance(50) {
                    statements.push(read(this));
                }
                Node::sequence(statements)
            })?;
            Some(this.statement_of(format!("push 40, newarray B, astore {array}, _"), vec![looping]))
        })
    }

    /// A loop that calls a method, and in a later round loads the first class that overrides it.
    pub(super) fn loading_loop(&mut self, (): ()) -> Option<Node> {
        let trips = self.rng.i32(2..20);
        self.loop_below(trips, |this| {
            let (name, object) = (this.name("m"), this.leaf(BASE));
            let (call, receiver) = (this.virtual_method(&name, Vec::new(), INT).0, this.late(object));
            let value = this.node(Sort::Value(INT), call, vec![receiver]);
            this.observe(INT, value)
        })
    }
}
