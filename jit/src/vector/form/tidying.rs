//! Dead-code elimination, and the coalescing of the moves that the writer adds around each variable.
//!
//! A *value* is a variable with one assignment. The writer reads a variable by copying it to a value, and writes it by
//! copying a value. Where the two need not differ while the value lives, the variable takes the value's place:
//!
//! ```text
//! v2 = Move v1
//! v3 = Add v2, 1      =>      v1 = Add v1, 1
//! v1 = Move v3
//! ```
//!
//! 1. Mark what the jumps and stores depend on, and remove every other instruction that has a result.
//! 2. Coalesce the reads, `value = Move variable`, if the variable is not written while the value lives.
//! 3. Coalesce the writes, `variable = Move value`, by computing straight into the variable. That assigns it earlier,
//!    so there must be no label, no jump and no read of it between the two, and no other write while the value lives.
//!
//! Each of the last two is one pass, which joins the names, uses and live intervals of the two sides as it goes. A move
//! whose sides end up with one name is removed.

use std::ops::Range;

use super::{Inst, Op, Program, Storage, Var, lifetimes};

pub fn tidy(program: &mut Program) {
    remove_unused(program);
    coalesce(program, coalesce_read);
    coalesce(program, coalesce_write);
}

fn remove_unused(program: &mut Program) {
    let is_used = needed(program.variables.len(), &Vec::from_iter(&program.code), &[]);
    program.code.retain(|inst| inst.result.is_none_or(|result| is_used[result.index()]));
}

/// For each of so many variables, whether `roots` or an instruction without a result depends on it.
pub fn needed(count: usize, code: &[&Inst], roots: &[Var]) -> Vec<bool> {
    let mut is_used = vec![false; count];
    for root in roots {
        is_used[root.index()] = true;
    }
    let mut has_changed = true;
    // A loop may assign a variable after its last use, and only the next sweep finds that assignment needed.
    while has_changed {
        has_changed = false;
        for inst in code.iter().rev() {
            if inst.result.is_none_or(|result| is_used[result.index()]) {
                for arg in &inst.args {
                    has_changed |= !is_used[arg.index()];
                    is_used[arg.index()] = true;
                }
            }
        }
    }
    is_used
}

/// The numbers of the instructions that write and that read each variable.
struct DefUse<'a> {
    program: &'a Program,
    lives: Vec<Range<usize>>,
    writes: Vec<Vec<usize>>,
    reads: Vec<Vec<usize>>,
}

impl DefUse<'_> {
    /// Whether the variable is written, other than by that instruction, while the value lives.
    fn is_written_during(&self, variable: Var, value: Var, except: usize) -> bool {
        let life = &self.lives[value.index()];
        self.writes[variable.index()].iter().any(|&at| at != except && life.contains(&(2 * at + 1)))
    }
}

fn coalesce_read(def_use: &DefUse, number: usize, value: Var, variable: Var) -> Option<(Var, Var)> {
    let is_copy = def_use.writes[value.index()].len() == 1 && !def_use.is_written_during(variable, value, number);
    if is_copy { Some((value, variable)) } else { None }
}

fn coalesce_write(def_use: &DefUse, number: usize, variable: Var, value: Var) -> Option<(Var, Var)> {
    let &[computed] = &def_use.writes[value.index()][..] else { return None };
    let between = computed + 1..number;
    let is_control = |op: Op| op.target().is_some() || matches!(op, Op::Label(_));
    let is_early = def_use.program.code[between.clone()].iter().any(|inst| is_control(inst.op))
        || def_use.reads[variable.index()].iter().any(|at| between.contains(at))
        || def_use.is_written_during(variable, value, number);
    if is_early { None } else { Some((value, variable)) }
}

/// Given a move's number, destination and source, it names the value that can go and the variable that stays.
type Rule = fn(&DefUse, usize, Var, Var) -> Option<(Var, Var)>;

fn coalesce(program: &mut Program, rule: Rule) {
    let count = program.variables.len();
    let (writes, reads) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    let mut def_use = DefUse { program, lives: lifetimes(program), writes, reads };
    for (number, inst) in program.code.iter().enumerate() {
        for arg in &inst.args {
            def_use.reads[arg.index()].push(number);
        }
        if let Some(result) = inst.result {
            def_use.writes[result.index()].push(number);
        }
    }
    // A union-find forest: each variable names the one that has replaced it, or else itself.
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
        let Some((gone, kept)) = rule(&def_use, number, to, from) else { continue };
        names[gone.index()] = kept;
        for list in [&mut def_use.reads, &mut def_use.writes] {
            let moved = std::mem::take(&mut list[gone.index()]);
            list[kept.index()].extend(moved);
        }
        let [a, b] = [gone, kept].map(|var| def_use.lives[var.index()].clone());
        def_use.lives[kept.index()] = a.start.min(b.start)..a.end.max(b.end);
        // The move was the value's assignment, and must not count as one of the variable.
        if gone == result {
            def_use.writes[kept.index()].retain(|&at| at != number);
        }
    }
    for inst in &mut program.code {
        for var in inst.args.iter_mut().chain(&mut inst.result) {
            *var = name(&names, *var);
        }
    }
    program.code.retain(|inst| inst.op != Op::Move || inst.result != Some(inst.args[0]));
}
