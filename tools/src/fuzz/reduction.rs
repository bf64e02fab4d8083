//! Makes a generated program smaller for as long as it still fails, by replacing nodes with smaller ones of their sort.
//!
//! It works on the generator's [tree](super::tree), as hierarchical delta debugging and Perses do on a syntax tree.
//! Cutting lines of the listing instead would nearly always give code that does not verify.
//!
//! A pass visits the nodes from the root down, and the last child first. At each it tries these, in order:
//!
//! | Replacement | For example |
//! |---|---|
//! | The simplest node of the sort | No statement, a condition that always or never holds, `null`, 0 or 1 |
//! | A nearest descendant of the same sort | The body in place of its loop, or `a` in place of `a + b` |
//! | Either half, instead, of a plain sequence of four or more | `a; b` in place of `a; b; c; d` |
//!
//! The first with which the program still fails is kept, and the same place is visited again. If there is none, the
//! pass goes on to the children. Passes are repeated until one changes nothing, since taking away a use may let its
//! declaration go. Each replacement has fewer lines, or is a constant in place of a value that was none, so this ends.

use super::Stop;
use super::generator::types;
use super::tree::{Node, Sort};

fn at<'a>(root: &'a mut Node, path: &[usize]) -> Option<&'a mut Node> {
    path.iter().try_fold(root, |node, &index| node.children.get_mut(index))
}

/// The nodes of that sort below a node, nearest first, without those that are within one of them.
fn nearest(node: &Node, sort: Sort, found: &mut Vec<Node>) {
    found.extend(node.children.iter().filter(|child| child.sort == sort).cloned());
    for child in node.children.iter().filter(|child| child.sort != sort) {
        nearest(child, sort, found);
    }
}

/// What could stand in a node's place, the boldest first.
fn replacements(node: &Node) -> Vec<Node> {
    let texts = match node.sort {
        Sort::Statement => vec![String::new()],
        Sort::Condition => vec![String::new(), "goto ^".into()],
        Sort::Value(of) if types::is_reference(of) => vec!["push null".into()],
        Sort::Value(of) => {
            let suffix = [("I", ""), ("J", "L")].iter().find(|pair| pair.0 == of).map_or(of, |pair| pair.1);
            vec![format!("push 0{suffix}"), format!("push 1{suffix}")]
        }
    };
    // A constant is no smaller than a variable, but lets the variable go.
    let is_variable = matches!(node.sort, Sort::Value(_)) && !node.text.starts_with("push ");
    let is_simpler = |other: &Node| {
        other.size() < node.size() || is_variable && other.children.is_empty() && other.text.starts_with("push ")
    };
    let mut found: Vec<_> = texts.into_iter().map(|text| Node::new(node.sort, text, Vec::new())).collect();
    let filled: Vec<_> = node.children.iter().filter(|child| child.size() > 0).cloned().collect();
    if node.size() > filled.iter().map(Node::size).sum() {
        nearest(node, node.sort, &mut found);
    } else if node.sort == Sort::Statement && filled.len() >= 4 {
        found.extend(filled.chunks(filled.len().div_ceil(2)).map(|half| Node::sequence(half.to_vec())));
    }
    found.retain(is_simpler);
    found
}

/// `fails` says whether a program still shows the failure. Whenever this ends, `program` does.
pub fn reduce(program: &mut Node, mut fails: impl FnMut(&Node) -> Result<bool, Stop>) -> Result<(), Stop> {
    let mut has_shrunk = true;
    while has_shrunk {
        has_shrunk = false;
        // Uses come after declarations, so they go first.
        let mut paths = vec![Vec::new()];
        while let Some(path) = paths.pop() {
            let Some(node) = at(program, &path) else { continue };
            let mut is_replaced = false;
            for replacement in replacements(node) {
                let mut candidate = program.clone();
                if let Some(node) = at(&mut candidate, &path) {
                    *node = replacement;
                }
                if fails(&candidate)? {
                    (*program, is_replaced) = (candidate, true);
                    break;
                }
            }
            has_shrunk |= is_replaced;
            match at(program, &path) {
                Some(node) if !is_replaced => {
                    paths.extend((0..node.children.len()).map(|index| [&path[..], &[index]].concat()))
                }
                _ => paths.push(path),
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::generator::generate;

    #[test]
    fn leaves_little_but_what_fails() {
        let fails = |program: &Node| program.listing().contains("ixor");
        // A game is kept whole.
        let has_no_game = |program: &Node| !program.listing().contains("Team.");
        for mut program in (0..40).map(|seed| generate(seed, false).tree).filter(has_no_game).filter(fails).take(3) {
            reduce(&mut program, |candidate| Ok(fails(candidate))).unwrap();
            assert!(fails(&program) && program.size() < 25, "{}", program.listing());
        }
    }
}
