//! The productions that are no more than a template. They are in `idioms.txt`, which describes its own form.

use std::collections::HashMap;
use std::sync::LazyLock;

use brolga_classfile::descriptor;

use super::Generator;
use super::types::{self, CLASS, INT, Type};
use crate::fuzz::tree::{self, Node, Sort};

struct Section {
    name: &'static str,
    weight: u32,
    /// In bytecodes. `None` stands for a pass over an array.
    cost: Option<u64>,
    idioms: HashMap<Type, Vec<Idiom>>,
}

struct Idiom {
    /// Its line in the file.
    number: usize,
    text: String,
    holes: Vec<Hole>,
}

#[derive(Clone, Copy)]
pub(super) enum Hole {
    Value(Type),
    /// A value that is not worth an expression.
    Leaf(Type),
    Constant(Type),
    Index,
    Condition,
    RareCondition,
    Drift,
}

/// In place of a type.
pub const CONDITION: Type = "?";

static SECTIONS: LazyLock<Vec<Section>> = LazyLock::new(|| {
    let mut sections: Vec<Section> = Vec::new();
    let lines = include_str!("idioms.txt").lines().enumerate();
    for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        let words: Vec<_> = line.split_whitespace().collect();
        if let ["section", name, weight, cost] = words[..] {
            let (weight, cost) = (weight.parse().expect("a weight"), cost.parse().ok());
            sections.push(Section { name, weight, cost, idioms: HashMap::new() });
            continue;
        }
        for position in 0..words[0].len() {
            let each = &words[0][position..=position];
            let line = types::spell_for(each, &words[1..].join(" "));
            let (result, idiom) = Idiom::parse(number, &line);
            sections.last_mut().expect("a section comes first").idioms.entry(result).or_default().push(idiom);
        }
    }
    sections
});

impl Idiom {
    fn parse(number: usize, line: &str) -> (Type, Idiom) {
        let Some((result, template)) = line.split_once(" = ") else { return Idiom::call(number, line) };
        let (mut lines, mut holes) = (Vec::new(), Vec::new());
        for line in tree::lines(template) {
            let (word, label) = line.split_once(' ').unwrap_or((line, ""));
            let hole = word.strip_prefix('_').map(|name| match name.split_at(1) {
                ("=", name) => Hole::Constant(types::named(name)),
                ("'", name) => Hole::Leaf(types::named(name)),
                ("*", _) => Hole::Index,
                ("?", _) => Hole::Condition,
                ("!", _) => Hole::RareCondition,
                ("~", _) => Hole::Drift,
                _ => Hole::Value(types::named(name)),
            });
            lines.push(if hole.is_some() { format!("_ {label}") } else { line.into() });
            holes.extend(hole);
        }
        let result = if result == CONDITION { CONDITION } else { types::widened(types::named(result)) };
        (result, Idiom { number, text: lines.join(","), holes })
    }

    /// A call, with an expression for each argument.
    fn call(number: usize, line: &str) -> (Type, Idiom) {
        let (instruction, member) = line.split_once(' ').expect("a call has an operand");
        let signature = member[member.find('(').expect("a descriptor")..].into();
        let class = member.split_once('.').filter(|_| instruction != "invokestatic");
        let receiver = class.map(|(class, _)| format!("L{class};"));
        let arguments = receiver.into_iter().chain(descriptor::parameters(signature).map(|text| text.to_string()));
        let template: String = arguments.map(|argument| format!("_{argument},")).collect();
        Idiom::parse(number, &format!("{} = {template}{line}", descriptor::result(signature)))
    }
}

impl Generator {
    /// An idiom for a type, `VOID` or [`CONDITION`]. `fill` may make the child for a hole in place of the usual one.
    pub(super) fn idiom_among(
        &mut self,
        result: Type,
        is_wanted: impl Fn(&str) -> bool,
        mut fill: impl FnMut(&mut Self, Hole) -> Option<Node>,
    ) -> Option<Node> {
        let cost = |section: &Section, length: i32| section.cost.unwrap_or(50 + 20 * length as u64);
        let weight = |section: &Section| {
            let is_possible = section.idioms.contains_key(result)
                && cost(section, self.length) <= self.allowance()
                && !(self.is_portable && section.name == "elementary");
            // The sections that everything else is made of are never left out.
            let favour = || self.favour(section.name).max((section.weight >= 40).into());
            if is_possible && is_wanted(section.name) { section.weight * favour() } else { 0 }
        };
        let weights: Vec<_> = SECTIONS.iter().map(weight).collect();
        let section = &SECTIONS[self.weighted(&weights)?];
        let is_possible =
            |hole: &Hole| !matches!(*hole, Hole::Value(of) | Hole::Leaf(of) if of != CLASS && !self.uses(of));
        let weight =
            |idiom: &Idiom| u32::from(idiom.holes.iter().all(is_possible)) * (1 + 4 * self.favour(idiom.number));
        let weights: Vec<_> = section.idioms[result].iter().map(weight).collect();
        let idiom = &section.idioms[result][self.weighted(&weights)?];
        self.charge(cost(section, self.length));
        // The verifier allows no loop while an object waits for its constructor.
        let was_flat = self.scope.is_flat;
        self.scope.is_flat |= idiom.text.contains("<init>");
        let children = idiom.holes.iter().map(|&hole| fill(self, hole).unwrap_or_else(|| self.fill(hole))).collect();
        self.scope.is_flat = was_flat;
        let sort = match result {
            CONDITION => Sort::Condition,
            types::VOID => Sort::Statement,
            _ => Sort::Value(result),
        };
        Some(self.node(sort, idiom.text.replace("LENGTH", &self.length.to_string()), children))
    }

    /// An idiom that throws only as a hazard.
    pub(super) fn idiom(&mut self, result: Type) -> Option<Node> {
        let may_throw = self.chance(10 * self.scope.hazards);
        self.idiom_among(result, |section| section != "wide" && (may_throw || section != "hazards"), |_, _| None)
    }

    pub(super) fn idiom_of(&mut self, result: Type, section: &str) -> Option<Node> {
        self.idiom_among(result, |other| other == section, |_, _| None)
    }

    fn fill(&mut self, hole: Hole) -> Node {
        match hole {
            Hole::Value(of) => self.value(of),
            Hole::Leaf(of) => self.leaf(of),
            Hole::Constant(of) => self.literal(of),
            Hole::Index => self.index(self.length),
            Hole::Condition => self.condition(),
            Hole::RareCondition => self.rare_condition(),
            Hole::Drift => {
                let drift = self.drift();
                self.node(Sort::Value(INT), drift, Vec::new())
            }
        }
    }
}
