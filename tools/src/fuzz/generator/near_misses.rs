//! Methods that only just meet, or only just fail, the conditions of one of the compiler's rules.
//!
//! A slip in a rule shows only where several things coincide: the rule's pattern, an operand at its very edge, and a
//! use of the result. Random expressions seldom have all three. So each *case* in `near_misses.txt` fixes the pattern
//! and the use, and leaves to chance only which side of each edge it takes. That file describes its own form.
//! The cases of `nests.txt` have the same form, but leave more to chance: they compose loop nests for the vectoriser.
//! Those of `vector_api.txt` compose loops over the Vector API.
//!
//! A case becomes a method of its own. The schedule may inline it, but another case's deoptimisation leaves its own
//! code alone.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use super::script::{self, DESCRIPTOR, Translation};
use super::types::{self, INT, LONG};
use super::values::ROUND;
use super::{Generator, vocabulary};
use crate::fuzz::schedule::STABLE_HASH;
use crate::fuzz::tree::{Node, Sort};

/// A case that costs little is called up to this often in each round, with other inputs each time.
const MOST_CALLS: u64 = 6;
/// About how many bytecodes those calls may take together.
const CALLS_COST: u64 = 600;
/// A style favours one case in this many, so that a campaign can lean towards a case by its style.
const FAVOURED_EVERY: u64 = 20;

struct Case {
    weight: u32,
    /// About how many bytecodes a call executes.
    cost: u64,
    lines: Vec<&'static str>,
}

#[derive(Default)]
struct Cases {
    near_misses: Vec<Case>,
    nests: Vec<Case>,
    vector_api: Vec<Case>,
    /// The alternatives that each name stands for.
    choices: HashMap<&'static str, Vec<&'static str>>,
}

/// What a case's `let`s have chosen so far, by name.
type Bindings = [(&'static str, String)];

static CASES: LazyLock<Cases> = LazyLock::new(|| {
    let mut all = Cases::default();
    all.near_misses = parse(include_str!("near_misses.txt"), &mut all.choices);
    all.nests = parse(include_str!("nests.txt"), &mut all.choices);
    all.vector_api = parse(include_str!("vector_api.txt"), &mut all.choices);
    all
});

fn parse(text: &'static str, choices: &mut HashMap<&'static str, Vec<&'static str>>) -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
        match Vec::from_iter(line.splitn(4, ' '))[..] {
            ["choice", name, "=", list] => choices.entry(name).or_default().extend(alternatives(list).0),
            ["case", weight, cost, _] => {
                let (weight, cost) = (weight.parse().expect("a weight"), cost.parse().expect("a cost"));
                cases.push(Case { weight, cost, lines: Vec::new() });
            }
            _ => cases.last_mut().expect("a case comes first").lines.push(line.trim_start()),
        }
    }
    cases
}

fn bind(text: &str, bindings: &Bindings) -> String {
    bindings.iter().fold(text.to_owned(), |text, (name, value)| text.replace(name, value))
}

/// Splits the text at its outermost commas, up to a closing bracket that it has not opened. Also returns what follows.
fn alternatives(text: &str) -> (Vec<&str>, &str) {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (position, letter) in text.char_indices() {
        match letter {
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            ',' | ')' if depth == 0 => {
                parts.push(text[start..position].trim());
                start = position + 1;
                if letter == ')' {
                    return (parts, &text[start..]);
                }
            }
            _ => {}
        }
    }
    parts.push(text[start..].trim());
    (parts, "")
}

impl Generator {
    pub(super) fn near_miss(&mut self, (): ()) -> Option<Node> {
        self.one_of(&CASES.near_misses)
    }

    pub(super) fn nest(&mut self, (): ()) -> Option<Node> {
        self.one_of(&CASES.nests)
    }

    pub(super) fn vector_api_loop(&mut self, (): ()) -> Option<Node> {
        self.one_of(&CASES.vector_api)
    }

    fn one_of(&mut self, cases: &[Case]) -> Option<Node> {
        let weight = |(number, case): (usize, &Case)| {
            let is_favoured = STABLE_HASH.hash_one((self.style, "case", number)).is_multiple_of(FAVOURED_EVERY);
            if case.cost > self.allowance() { 0 } else { case.weight * if is_favoured { 60 } else { 1 } }
        };
        let weights: Vec<_> = cases.iter().enumerate().map(weight).collect();
        let case = &cases[self.weighted(&weights)?];
        Some(self.call_of_case(case))
    }

    fn call_of_case(&mut self, case: &Case) -> Node {
        let (name, class, script) = (self.name("m"), self.name("Link"), self.script(case));
        let Translation { statements, fields, initializer } = script::translate(self, &script, &class);
        let inputs = format!("class {class}, {fields} method static <clinit>()V, {initializer} return");
        if !fields.is_empty() {
            self.link_classes.push(Node::new(Sort::Statement, inputs, Vec::new()));
        }
        for listing in vocabulary::classes_in(&(statements.concat() + &initializer)) {
            if !self.link_classes.iter().any(|class| class.text == listing) {
                self.link_classes.push(Node::new(Sort::Statement, listing, Vec::new()));
            }
        }
        let body = statements.into_iter().map(|code| self.statement_of(code, Vec::new())).collect();
        let method = self.statement_of(format!("method static {name}{DESCRIPTOR}, _"), vec![Node::sequence(body)]);
        self.methods.push(("Main", method));

        let calls = (CALLS_COST.min(self.allowance()) / case.cost).clamp(1, MOST_CALLS);
        self.charge(calls * case.cost);
        let count = self.scoped(|this| this.reserve(INT));
        let call = format!(
            "getstatic {ROUND}, push {calls}, imul, iload {count}, iadd, {}, invokestatic Main.{name}{DESCRIPTOR}",
            self.drift()
        );
        let call = self.node(Sort::Value(LONG), call, Vec::new());
        let observation = self.observe(LONG, call);
        let text = format!("push {calls}, istore {count}, .call:, _, iinc {count} -1, iload {count}, ifgt .call");
        self.statement_of(text, vec![observation])
    }

    /// Makes every choice that the case has.
    fn script(&mut self, case: &Case) -> String {
        let (mut bindings, mut script) = (Vec::<(&str, String)>::new(), String::new());
        for line in &case.lines {
            let Some((names, values)) = line.strip_prefix("let ").and_then(|rest| rest.split_once(" = ")) else {
                script += &(self.choose_in(line, &bindings) + "\n");
                continue;
            };
            let values = bind(values, &bindings);
            // The first choice is mostly of a type. The style makes it, so that a campaign can lean towards that too.
            let chosen = if bindings.is_empty() && self.chance(60) {
                let (all, _) = alternatives(&values);
                self.choose_in(all[STABLE_HASH.hash_one((self.style, line)) as usize % all.len()], &bindings)
            } else {
                self.choose_among(&alternatives(&values).0, &bindings)
            };
            let names = Vec::from_iter(names.split(' '));
            bindings.extend(names.iter().copied().zip(chosen.splitn(names.len(), ' ').map(String::from)));
        }
        script
    }

    fn choose_among(&mut self, list: &[&str], bindings: &Bindings) -> String {
        let chosen = self.pick(list);
        self.choose_in(chosen, bindings)
    }

    /// Replaces each `#` in the text, with what belongs to it, by one of its alternatives.
    fn choose_in(&mut self, text: &str, bindings: &Bindings) -> String {
        let text = bind(text, bindings);
        let Some((before, rest)) = text.split_once('#') else { return text };
        let (chosen, after) = if let Some(list) = rest.strip_prefix('(') {
            let (list, after) = alternatives(list);
            (self.choose_among(&list, bindings), after)
        } else {
            let length = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
            let (name, after) = rest.split_at(length.unwrap_or(rest.len()));
            match CASES.choices.get(name) {
                Some(list) => (self.choose_among(list, bindings), after),
                None => (format!("'{}'", self.constant(types::named(name))), after),
            }
        };
        format!("{before}{chosen}{}", self.choose_in(after, bindings))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assembler::assemble;

    #[test]
    fn commas_within_brackets_do_not_part_alternatives() {
        assert_eq!(alternatives("a, f(b, c), ) + d"), (vec!["a", "f(b, c)", ""], " + d"));
        assert_eq!(alternatives("a, #(b, c)"), (vec!["a", "#(b, c)"], ""));
    }

    #[test]
    fn every_case_makes_a_method_that_assembles() {
        for case in CASES.near_misses.iter().chain(&CASES.nests).chain(&CASES.vector_api) {
            for seed in 0..30 {
                let mut generator = Generator::new(seed, seed, false);
                generator.call_of_case(case);
                let members = generator.methods.into_iter().map(|(_, method)| method).chain(generator.link_classes);
                let listing = format!("class Main\n{}", Node::sequence(members.collect()).listing());
                assert_eq!(assemble(&listing).err(), None, "{:?}", case.lines);
            }
        }
    }
}
