//! Removes the instructions whose results are not used, and the moves that the writer adds around each variable.
//!
//! A *value* is a variable with one assignment. The writer reads a variable by copying it to a value, and writes it by
//! copying a value. Where the two need not differ while the value lives, the variable takes the value's place:
//!
//! ```text
//! v2 = Move v1
//! v3 = Add v2, 1      =>      v1 = Add v1, 1
//! v1 = Move v3
//! ```

use std::ops::Range;

use super::{Inst, Op, Program, Storage, Var, lifetimes};

pub fn tidy(program: &mut Program) {
    remove_unused(program);
    coalesce(program, forward_read);
    coalesce(program, backward_write);
}

fn remove_unused(program: &mut Program) {
    let is_used = needed(program.variables.len(), &Vec::from_iter(&program.code), &[]);
    program.code.retain(|inst| inst.result.is_none_or(|result| is_used[result.index()]));
}

/// For each of so many variables, whether `roots` or an instruction without a result depends on it.
pub fn needed(count: usize, code: &[&Inst], roots: &[Var]) -> Vec<bool> {
    let mut is_used = vec![false; count];
    roots.iter().for_each(|root| is_used[root.index()] = true);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for inst in code.iter().rev() {
            if inst.result.is_none_or(|result| is_used[result.index()]) {
                for arg in &inst.args {
                    has_changed |= !std::mem::replace(&mut is_used[arg.index()], true);
                }
            }
        }
    }
    is_used
}

/// The numbers of the instructions that write and that read each variable.
struct Mentions<'a> {
    program: &'a Program,
    lives: Vec<Range<usize>>,
    writes: Vec<Vec<usize>>,
    reads: Vec<Vec<usize>>,
}

impl Mentions<'_> {
    /// Whether the variable is written, other than by that instruction, while the value lives.
    fn is_written_during(&self, variable: Var, value: Var, except: usize) -> bool {
        let life = &self.lives[value.index()];
        self.writes[variable.index()].iter().any(|&at| at != except && life.contains(&(2 * at + 1)))
    }
}

fn forward_read(mentions: &Mentions, number: usize, value: Var, variable: Var) -> Option<(Var, Var)> {
    let is_copy = mentions.writes[value.index()].len() == 1 && !mentions.is_written_during(variable, value, number);
    is_copy.then_some((value, variable))
}

fn backward_write(mentions: &Mentions, number: usize, variable: Var, value: Var) -> Option<(Var, Var)> {
    let &[computed] = &mentions.writes[value.index()][..] else { return None };
    let between = computed + 1..number;
    let is_control = |op: Op| op.target().is_some() || matches!(op, Op::Label(_));
    let is_early = mentions.program.code[between.clone()].iter().any(|inst| is_control(inst.op))
        || mentions.reads[variable.index()].iter().any(|at| between.contains(at))
        || mentions.is_written_during(variable, value, number);
    (!is_early).then_some((value, variable))
}

/// Given a move's number, destination and source, it names the value that can go and the variable that stays.
type Rule = fn(&Mentions, usize, Var, Var) -> Option<(Var, Var)>;

fn coalesce(program: &mut Program, rule: Rule) {
    let count = program.variables.len();
    let (writes, reads) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    let mut mentions = Mentions { program, lives: lifetimes(program), writes, reads };
    for (number, inst) in program.code.iter().enumerate() {
        inst.args.iter().for_each(|arg| mentions.reads[arg.index()].push(number));
        inst.result.iter().for_each(|result| mentions.writes[result.index()].push(number));
    }
    let mut names = Vec::from_iter((0..count as u32).map(Var));
    let name = |names: &[Var], mut var: Var| {
        while names[var.index()] != var {
            var = names[var.index()];
        }
        var
    };
    for (number, inst) in program.code.iter().enumerate() {
        let (Op::Move, Some(result)) = (inst.op, inst.result) else { continue };
        let [to, from] = [result, inst.args[0]].map(|var| name(&names, var));
        if to == from || !matches!(program.variables[from.index()], Storage::Register(_)) {
            continue;
        }
        let Some((gone, kept)) = rule(&mentions, number, to, from) else { continue };
        names[gone.index()] = kept;
        for list in [&mut mentions.reads, &mut mentions.writes] {
            let moved = std::mem::take(&mut list[gone.index()]);
            list[kept.index()].extend(moved);
        }
        let [a, b] = [gone, kept].map(|var| mentions.lives[var.index()].clone());
        mentions.lives[kept.index()] = a.start.min(b.start)..a.end.max(b.end);
        if gone == result {
            mentions.writes[kept.index()].retain(|&at| at != number);
        }
    }
    for inst in &mut program.code {
        inst.args.iter_mut().chain(&mut inst.result).for_each(|var| *var = name(&names, *var));
    }
    program.code.retain(|inst| inst.op != Op::Move || inst.result != Some(inst.args[0]));
}
