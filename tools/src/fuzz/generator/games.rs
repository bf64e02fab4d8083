//! What the threads of a program do: a few *games*, each a class that is expanded from the grammar in `games/`.
//! `games/class.txt` describes its form.
//!
//! A game checks itself, and shares nothing with the rest of the program. Its whole protocol is the text of one node,
//! so a reducer can take a game away, but cannot turn it into one that has a race or a deadlock of its own.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Generator;
use super::idioms::Hole;
use super::types::{self, INT, LONG, Type};
use crate::fuzz::harness::{DRIVER, GAME};
use crate::fuzz::tree::{self, Node, Sort};

const GRAMMAR: [&str; 8] = [
    include_str!("games/class.txt"),
    include_str!("games/variables.txt"),
    include_str!("games/counters.txt"),
    include_str!("games/races.txt"),
    include_str!("games/waits.txt"),
    include_str!("games/duels.txt"),
    include_str!("games/safepoints.txt"),
    include_str!("games/foreign.txt"),
];

/// A rule that a team's first game may be expanded from.
struct Opening {
    rule: &'static str,
    weight: u32,
    /// The sizes of team that suit it.
    members: &'static [u32],
    /// Whether every correct JVM gets through it soon.
    is_portable: bool,
}

const ANY_SIZE: &[u32] = &[2, 2, 2, 3, 4];
const OPENINGS: [Opening; 7] = [
    Opening { rule: "game", weight: 38, members: ANY_SIZE, is_portable: true },
    Opening { rule: "duel", weight: 28, members: &[2], is_portable: true },
    Opening { rule: "trio", weight: 8, members: &[3], is_portable: true },
    Opening { rule: "bulk", weight: 16, members: &[2], is_portable: true },
    // Each costs a new worker.
    Opening { rule: "observed", weight: 7, members: &[2], is_portable: true },
    Opening { rule: "marathon", weight: 4, members: ANY_SIZE, is_portable: false },
    Opening { rule: "hint", weight: 3, members: &[2], is_portable: false },
];

/// The alternatives for each name, with commas between their lines.
static RULES: LazyLock<HashMap<&str, Vec<String>>> = LazyLock::new(|| {
    let (mut rules, mut name) = (HashMap::<_, Vec<String>>::new(), "");
    for line in GRAMMAR.iter().flat_map(|file| file.lines()).filter(|line| !line.starts_with('#')) {
        if let Some(next) = line.strip_prefix("rule ") {
            name = next;
            rules.entry(name).or_default().push(String::new());
        } else if let Some(text) = rules.get_mut(name).and_then(|alternatives| alternatives.last_mut()) {
            text.extend([line, ","]);
        }
    }
    rules
});

/// The first node, from the top, whose text has this in it.
fn find<'a>(node: &'a Node, text: &str) -> Option<&'a Node> {
    if node.text.contains(text) { Some(node) } else { node.children.iter().find_map(|child| find(child, text)) }
}

/// A program without its rounds and their classes, if it has a team.
pub fn games_alone(program: &Node) -> Option<Node> {
    let team = Node { children: vec![Node::sequence(Vec::new())], ..find(program, "Team.begin(")?.clone() };
    let main = find(program, "method static main(")?.clone();
    let is_game = |class: &&Node| class.text.starts_with(&format!("class {GAME}"));
    let mut classes: Vec<_> = program.children.iter().filter(is_game).cloned().collect();
    let driver = format!("class {DRIVER}, method static <clinit>()V, _, return, _");
    classes.push(Node::new(Sort::Statement, driver, vec![team, main]));
    Some(Node::sequence(classes))
}

impl Generator {
    /// Adds the classes of some games, and returns a statement that runs `rounds` while a team plays them.
    pub(super) fn with_team(&mut self, rounds: Node) -> Node {
        let weights = OPENINGS.map(|it| if self.is_portable && !it.is_portable { 0 } else { it.weight });
        let opening = &OPENINGS[self.weighted(&weights).expect("some are portable")];
        let (members, mut rules) = (self.pick(opening.members), vec![opening.rule]);
        // The other games do their work in one or two batches, where company would add only time.
        if ["game", "marathon"].contains(&opening.rule) {
            for (rule, percent) in [("game", 60), ("company", 40)] {
                if self.chance(percent) {
                    rules.push(rule);
                }
            }
        }
        // There are many operations, and a second costs less than another team.
        if opening.rule == "bulk" {
            rules.push("bulk");
        }
        let (mut plays, mut checks) = (Vec::new(), Vec::new());
        for rule in rules {
            let class = self.game(rule, members);
            plays.push(format!("iload 1, iload 2, invokestatic {class}.run(II)V"));
            checks.push(format!("invokestatic {class}.check()V"));
        }
        let [plays, checks] = [plays, checks].map(|calls| {
            Node::sequence(calls.into_iter().map(|call| Node::new(Sort::Statement, call, Vec::new())).collect())
        });
        let text = format!(
            "class {GAME}s implements {GAME}, method <init>()V, aload 0, invokespecial java/lang/Object.<init>()V, return,
             method play(II)V, _, return, method check()V, _, return"
        );
        self.link_classes.push(Node::new(Sort::Statement, text, vec![plays, checks]));
        let text = format!(
            "new {GAME}s, dup, invokespecial {GAME}s.<init>()V, push {members}, invokestatic Team.begin(L{GAME};I)V,
             _, invokestatic Team.finish()V"
        );
        Node::new(Sort::Statement, text, vec![rounds])
    }

    /// Returns the name of its class.
    fn game(&mut self, rule: &str, members: u32) -> String {
        let (class, mut lines) = (self.name(GAME), Vec::new());
        self.expand("class", "0", INT, &mut lines);
        self.expand(rule, "0", INT, &mut lines);
        let holes = lines.iter().filter(|line| *line == "_").map(|_| self.private_value(2)).collect();
        let text = lines.join(",").replace("$C", &class).replace("$MEMBERS", &members.to_string());
        let text = text.replace("$LENGTH", self.pick(&["20", "60", "150"]));
        self.link_classes.push(Node::new(Sort::Statement, text, holes));
        class
    }

    fn expand(&mut self, rule: &str, number: &str, of: Type, lines: &mut Vec<String>) {
        let alternatives = &RULES[rule];
        let mut text = alternatives[self.rng.usize(..alternatives.len())].clone();
        while let Some((start, end)) = text.find('{').zip(text.find('}')) {
            let choice = self.pick(&text[start + 1..end].split('|').collect::<Vec<_>>()).to_owned();
            text.replace_range(start..=end, &choice);
        }
        let unsafe_name = match of {
            INT => "Int",
            LONG => "Long",
            _ => "Reference",
        };
        let (prefix, box_name) = (types::prefix(of), types::box_name(of));
        let (widen, shorten) = if of == LONG { ("i2l", "l2i") } else { ("", "") };
        let values = [number, of, prefix, box_name, unsafe_name, widen, shorten];
        for (name, value) in ["$N", "$T", "$P", "$B", "$U", "$WIDEN", "$SHORTEN"].into_iter().zip(values) {
            text = text.replace(name, value);
        }
        for line in tree::lines(&text) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["use", rule] => self.expand(rule, number, of, lines),
                ["use", rule, number] => self.expand(rule, number, of, lines),
                ["use", rule, number, of] => self.expand(rule, number, types::named(of), lines),
                ["forbid", ref words @ ..] => lines
                    .push(format!("push \"{}\", invokestatic Team.forbid(Ljava/lang/String;)V", words.join("\\u0020"))),
                _ => lines.push(line.into()),
            }
        }
    }

    /// An `int` that depends on local 2 alone, so that any thread may compute it.
    fn private_value(&mut self, depth: u32) -> Node {
        if depth > 0 && self.chance(70) {
            let fill = |this: &mut Self, hole| match hole {
                Hole::Constant(_) => None,
                _ => Some(this.private_value(depth - 1)),
            };
            if let Some(node) = self.idiom_among(INT, |section| section == "lanes", fill) {
                return node;
            }
        }
        Node::new(Sort::Value(INT), "iload 2", Vec::new())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{OPENINGS, RULES, games_alone};
    use crate::assembler::assemble;
    use crate::fuzz::generator::generate;

    #[test]
    fn every_rule_is_used_and_every_use_has_a_rule() {
        let mut used = BTreeSet::from(["class", "company"]);
        used.extend(OPENINGS.map(|opening| opening.rule));
        for text in RULES.values().flatten() {
            for (start, _) in text.match_indices("use ").filter(|&(at, _)| !text[..at].ends_with(char::is_alphabetic)) {
                let name = text[start + 4..].split([' ', ',']).next().unwrap();
                match name.strip_prefix('{') {
                    Some(choices) => used.extend(choices.trim_end_matches('}').split('|')),
                    None => used.extend(name.split(['|', '}']).next()),
                }
            }
        }
        assert_eq!(used, RULES.keys().copied().collect());
    }

    #[test]
    fn games_need_nothing_from_the_rest_of_their_program() {
        let programs: Vec<_> = (0..600).filter_map(|seed| games_alone(&generate(seed, false).tree)).collect();
        assert!(programs.len() > 20);
        for listing in programs.iter().map(|program| program.listing()) {
            assert!(assemble(&listing).unwrap().len() >= 3);
            assert!(["Main", "Base", "Fault"].iter().all(|class| !listing.contains(class)), "{listing}");
        }
    }
}
