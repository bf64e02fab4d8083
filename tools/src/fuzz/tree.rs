//! A generated program, as a tree of pieces of a listing.
//!
//! Whatever makes a program end, such as a loop's bound, is in the text of one node. So a reducer may replace any node
//! by another of its sort, and at worst gets a program that does not verify.

use std::fmt::Write;

use super::generator::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// Leaves the operand stack as it was. Classes and their members are of this sort too.
    Statement,
    /// Goes on if it holds, and otherwise jumps to the label that its parent gives it.
    Condition,
    Value(Type),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub sort: Sort,
    /// Lines of a listing, separated by commas.
    ///
    /// - A line that starts with `_` is the next child. A condition's has the label for failure after that.
    /// - `^` is the label that this node was given.
    /// - A label that starts with a dot belongs to this node alone.
    pub text: String,
    pub children: Vec<Node>,
}

pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim_ascii).filter(|line| !line.is_empty())
}

impl Node {
    pub fn new(sort: Sort, text: impl Into<String>, children: Vec<Node>) -> Node {
        Node { sort, text: text.into(), children }
    }

    pub fn sequence(children: Vec<Node>) -> Node {
        Node::new(Sort::Statement, "_,".repeat(children.len()), children)
    }

    /// One line for each instruction, so that a stack trace names the very one.
    pub fn listing(&self) -> String {
        let mut writer = Writer { listing: String::new(), nodes_with_labels: 0 };
        writer.write(self, "", 0);
        writer.listing
    }

    /// How many lines it has.
    pub fn size(&self) -> usize {
        lines(&self.text).count() - self.children.len() + self.children.iter().map(Node::size).sum::<usize>()
    }
}

struct Writer {
    listing: String,
    nodes_with_labels: u32,
}

impl Writer {
    fn write(&mut self, node: &Node, failure: &str, depth: usize) {
        let (mut children, mut number) = (node.children.iter(), None);
        // What a branch or a loop controls is indented.
        let is_structure = node.sort == Sort::Statement && (node.text.contains(":,") || node.text.ends_with(':'));
        let is_method = node.text.starts_with("method ");
        for line in lines(&node.text) {
            let mut spelled = String::new();
            for word in line.split_ascii_whitespace().filter(|&word| word != "_") {
                spelled += if spelled.is_empty() { "" } else { " " };
                if let Some(label) = word.strip_prefix('.') {
                    let number = *number.get_or_insert_with(|| {
                        self.nodes_with_labels += 1;
                        self.nodes_with_labels
                    });
                    let (name, colon) = label.split_at(label.find(':').unwrap_or(label.len()));
                    let _ = write!(spelled, "{name}_{number}{colon}");
                } else {
                    spelled += if word == "^" { failure } else { word };
                }
            }
            if line.starts_with('_') {
                let child = children.next().expect("a child for each place");
                let is_inner = is_method || is_structure && child.sort == Sort::Statement;
                self.write(child, &spelled, depth + usize::from(is_inner));
            } else {
                let is_header = line.starts_with("method ") || line.starts_with("class ");
                if is_header && !self.listing.is_empty() {
                    self.listing.push('\n');
                }
                self.listing.extend(std::iter::repeat_n("  ", depth + usize::from(is_method && !is_header)));
                self.listing.extend([&spelled, "\n"]);
            }
        }
    }
}
