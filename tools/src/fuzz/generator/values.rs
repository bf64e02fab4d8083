//! Expressions and conditions.

use super::idioms::CONDITION;
use super::types::{self, BASE, CLASS, INT, OBJECT, SHAPE, STRING, Type};
use super::{Generator, Production};
use crate::fuzz::tree::{Node, Sort};

pub const ROUND: &str = "Main.round:I";
const COMPARISONS: [&str; 6] = ["eq", "ne", "lt", "ge", "gt", "le"];

/// Code that executes no more bytecodes than this is remembered, to be used again.
const CHEAP: u64 = 16;

const VALUES: &[Production<Type>] = &[
    (60, Generator::idiom),
    (40, Generator::idiom),
    (20, Generator::read),
    (12, Generator::read),
    (14, Generator::call),
    (10, Generator::repeated),
    (7, Generator::choice),
    (3, Generator::assignment_value),
    (2, Generator::after_statement),
    (41, Generator::allocation),
    (13, Generator::subtype_value),
    (8, Generator::late_object),
];

impl Generator {
    /// An expression of the depth that suits a statement.
    pub(super) fn expression(&mut self, of: Type) -> Node {
        let depth = self.pick(&[0, 1, 1, 2, 2, 2, 3]);
        self.with_depth(depth, |this| this.value(of))
    }

    pub(super) fn with_depth<R>(&mut self, depth: u32, make: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.depth, depth);
        let result = make(self);
        self.depth = outer;
        result
    }

    /// Makes something one level down, and says whether it is cheap and without statements.
    pub(super) fn deeper<R>(&mut self, make: impl FnOnce(&mut Self) -> R) -> (R, bool) {
        let before = (self.cost, self.names);
        let result = self.with_depth(self.depth.saturating_sub(1), make);
        (result, self.cost - before.0 <= CHEAP * self.scope.trips && self.names == before.1)
    }

    pub(super) fn value(&mut self, of: Type) -> Node {
        if types::widened(of) != of {
            let narrowing = types::narrowing(of);
            let wide = self.value(INT);
            return self.node(Sort::Value(INT), format!("_, {narrowing}"), vec![wide]);
        }
        let stops = self.depth == 0 || self.room < -60 || self.chance(if types::is_reference(of) { 45 } else { 15 });
        let (node, is_cheap) = self.deeper(|this| if stops { None } else { this.produce(VALUES, of) });
        self.scope.values.extend(node.clone().filter(|_| is_cheap));
        node.unwrap_or_else(|| self.leaf(of))
    }

    pub(super) fn literal(&mut self, of: Type) -> Node {
        let (instruction, constant) = (if of == INT && self.chance(3) { "ldc_w" } else { "push" }, self.constant(of));
        self.node(Sort::Value(types::widened(of)), format!("{instruction} {constant}"), Vec::new())
    }

    /// A variable or a constant.
    pub(super) fn leaf(&mut self, of: Type) -> Node {
        let has_constants = !types::is_reference(of) || matches!(of, STRING | CLASS | OBJECT);
        if has_constants && self.chance(14) {
            return self.literal(of);
        }
        if of == OBJECT && self.chance(15) {
            let object = self.leaf(of);
            return self.null_later(object);
        }
        let code = match self.local_that(|local| types::is_assignable(local.of, of)) {
            Some(local) if self.chance(88) => local.load(),
            _ => format!("getstatic {}", self.static_field(of, false)),
        };
        self.node(Sort::Value(of), code, Vec::new())
    }

    pub(super) fn again(&mut self, node: Node) -> Node {
        self.room -= node.size() as i32;
        self.charge(CHEAP);
        node
    }

    fn repeated(&mut self, of: Type) -> Option<Node> {
        let earlier: Vec<_> = self.scope.values.iter().filter(|node| node.sort == Sort::Value(of)).cloned().collect();
        self.recent(earlier.len()).map(|index| self.again(earlier[index].clone()))
    }

    fn choice(&mut self, of: Type) -> Option<Node> {
        let condition = if self.chance(30) { self.rare_condition() } else { self.condition() };
        let is_null = if of == OBJECT { self.chance(50) } else { types::is_reference(of) && self.is_hazard() };
        let first = if is_null { self.null(of) } else { self.value(of) };
        let children = vec![condition, first, self.value(of)];
        Some(self.node(Sort::Value(of), "_ .else, _, goto .end, .else:, _, .end:", children))
    }

    /// A null that comes in the last rounds meets code that speculates on there being none.
    pub(super) fn null_later(&mut self, object: Node) -> Node {
        let text = format!("_, {}, ifeq .early, pop, push null, .early:", self.drift());
        self.node(object.sort, text, vec![object])
    }

    fn null(&mut self, of: Type) -> Node {
        self.node(Sort::Value(of), "push null", Vec::new())
    }

    fn late_object(&mut self, of: Type) -> Option<Node> {
        if of != BASE {
            return None;
        }
        let object = self.value(BASE);
        Some(self.late(object))
    }

    /// Runs a statement, perhaps a loop, while a value waits on the operand stack.
    fn after_statement(&mut self, of: Type) -> Option<Node> {
        if self.scope.is_flat || self.room <= 0 {
            return None;
        }
        let value = self.value(of);
        let statement = self.scoped(|this| {
            (this.scope.is_stacked, this.names) = (true, this.names + 1);
            this.scope.exits.clear();
            this.block(1)
        });
        Some(self.node(Sort::Value(of), "_, _", vec![value, statement]))
    }

    fn subtype_value(&mut self, of: Type) -> Option<Node> {
        let subtype = match of {
            OBJECT => self.type_that(types::is_reference),
            SHAPE => BASE,
            _ => return None,
        };
        Some(self.with_depth(self.depth + 1, |this| this.value(subtype)))
    }

    pub(super) fn allocation(&mut self, of: Type) -> Option<Node> {
        if types::is_array(of) {
            let length = self.length_of(of) as u64;
            if self.allowance() <= 4 * length {
                return None;
            }
            self.charge(length);
            return Some(self.node(Sort::Value(of), self.new_array(of), Vec::new()));
        }
        if of != BASE && of != SHAPE {
            return self.idiom_of(of, "boxes");
        }
        let was_flat = std::mem::replace(&mut self.scope.is_flat, true);
        let seed = self.value(INT);
        self.scope.is_flat = was_flat;
        self.charge(20);
        let class = if of == SHAPE && self.chance(40) { "Other" } else { self.some_class() };
        Some(self.node(Sort::Value(of), format!("new {class}, dup, _, invokespecial {class}.<init>(I)V"), vec![seed]))
    }

    pub(super) fn late_round(&mut self) -> i32 {
        self.rng.i32(self.rounds / 2..self.rounds)
    }

    /// The same object at first, and in later rounds one of a class that is loaded only then.
    pub(super) fn late(&mut self, object: Node) -> Node {
        let round = self.late_round();
        self.node(Sort::Value(BASE), format!("_, push {round}, invokestatic Maker.late(LBase;I)LBase;"), vec![object])
    }

    pub(super) fn new_array(&self, of: Type) -> String {
        match of {
            "[[I" => format!("push {}, push {}, multianewarray [[I 2", self.length_of(of), self.length),
            _ => format!("push {}, {}", self.length_of(of), types::new_array(of)),
        }
    }

    pub(super) fn condition(&mut self) -> Node {
        if let Some(index) = self.recent(self.scope.conditions.len())
            && self.chance(15)
        {
            return self.again(self.scope.conditions[index].clone());
        }
        let is_compound = self.depth > 0 && self.chance(45);
        let (node, is_cheap) = self.deeper(|this| {
            if is_compound && let Some(idiom) = this.idiom(CONDITION) {
                return idiom;
            }
            this.comparison()
        });
        if is_cheap {
            self.scope.conditions.push(node.clone());
        }
        node
    }

    fn comparison(&mut self) -> Node {
        let (of, comparison) = (self.number_type(), self.pick(&COMPARISONS));
        let left = self.value(of);
        if of == INT && self.chance(25) {
            return self.node(Sort::Condition, format!("_, if{comparison} ^"), vec![left]);
        }
        let right = if self.chance(45) { self.literal(of) } else { self.value(of) };
        let test = match of {
            INT | types::LONG => types::comparison(of).into(),
            _ => format!("{}cmp{}, if", types::prefix(of), self.pick(&["l", "g"])),
        };
        self.node(Sort::Condition, format!("_, _, {test}{comparison} ^"), vec![left, right])
    }

    /// A condition that tends not to hold until the code has been compiled.
    pub(super) fn rare_condition(&mut self) -> Node {
        let round = self.rng.i32(self.rounds / 3..self.rounds);
        let (text, children) = match self.rng.u32(..10) {
            0..2 => (format!("getstatic {ROUND}, push {round}, if_icmpne ^"), Vec::new()),
            2..4 => (format!("getstatic {ROUND}, push {round}, if_icmplt ^"), Vec::new()),
            4..6 => (format!("getstatic {ROUND}, push {}, irem, ifne ^", self.rng.i32(4..9)), Vec::new()),
            _ => {
                let mask = self.pick(&[3, 7, 15, 63]);
                (format!("_, push {mask}, iand, push {}, if_icmpne ^", self.rng.i32(1..=mask)), vec![self.leaf(INT)])
            }
        };
        self.node(Sort::Condition, text, children)
    }

    /// Code that pushes 0 in the early rounds, and 1 in the last ones.
    pub(super) fn drift(&mut self) -> String {
        format!("getstatic {ROUND}, push {}, idiv", self.rng.i32(self.rounds * 2 / 3..=self.rounds))
    }
}
