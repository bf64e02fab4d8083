//! The graph as text, for `-XX:PrintGraph` and for tests.

use std::fmt;

use brolga_classfile::Kind;
use brolga_runtime::method_area::code_cache::Scope;

use super::{BlockId, Cfg, Constant, Control, Graph, Guards, Op, Value, Vectorization};

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl fmt::Display for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "b{}", self.0)
    }
}

impl Graph {
    fn spell(&self, value: Value) -> String {
        match self[value].op {
            Op::Const(Constant::Dead) => "_".into(),
            Op::Const(Constant::Int(value)) => value.to_string(),
            Op::Const(constant) => format!("{constant:?}"),
            Op::State { scope, .. } => {
                let scope =
                    self.scopes.get(scope as usize).map(|scope| format!("{}@{}", scope.method().name, scope.pc));
                format!("{}[{}]", scope.unwrap_or_default(), self.list(&self[value].args))
            }
            Op::Virtual { class, .. } => format!("{class}{{{}}}", self.list(&self[value].args)),
            _ => value.to_string(),
        }
    }

    fn list(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.spell(value)).collect::<Vec<_>>().join(", ")
    }
}

fn spell_guards(guards: &Guards) -> String {
    let branch = guards.branch.map(|block| block.to_string());
    let names = Vec::from_iter(branch.into_iter().chain(guards.checks.iter().map(Value::to_string)));
    if names.is_empty() { String::new() } else { format!(" after {}", names.join(", ")) }
}

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for id in Cfg::new(self).order {
            let block = &self[id];
            writeln!(f, "{id}({}): ×{:.3}", self.list(&block.params), block.frequency)?;
            for &value in &block.nodes {
                let node = &self[value];
                let is_named = node.kind != Kind::Void || matches!(node.op, Op::Guard(_));
                let result = if is_named { format!("{value} = ") } else { String::new() };
                let guards = node.guards.as_deref().map(spell_guards).unwrap_or_default();
                let exit = node.exit.map(|exit| format!(" else {}", self.spell(exit.state))).unwrap_or_default();
                writeln!(
                    f,
                    "  {}",
                    format!("{result}{} {}", node.op, self.list(&node.args)).trim_end().to_owned() + &guards + &exit
                )?;
            }
            if block.control != Control::None {
                let edges = block.edges.iter().map(|edge| format!(" {}({})", edge.target, self.list(&edge.args)));
                let operand = block.operand.map(|operand| format!(" {}", self.spell(operand)));
                writeln!(f, "  {:?}{}", block.control, operand.into_iter().chain(edges).collect::<String>())?;
            }
        }
        for Vectorization { scope, outcome, jam, .. } in &self.vectorizations {
            let Scope { body, pc, .. } = self.scopes[*scope as usize];
            match outcome {
                Ok(lanes) => writeln!(f, "loop {}@{pc}: {lanes} lanes", body.method().name)?,
                Err(_) if *jam > 1 => writeln!(f, "loop {}@{pc}: {jam} iterations in one pass", body.method().name)?,
                Err(obstacle) => writeln!(f, "loop {}@{pc}: scalar, as {}", body.method().name, obstacle.reason)?,
            }
        }
        for (scope, outcome) in &self.sharings {
            let Scope { body, pc, .. } = self.scopes[*scope as usize];
            match outcome {
                Ok(()) => writeln!(f, "loop {}@{pc}: shared", body.method().name)?,
                Err(obstacle) => writeln!(f, "loop {}@{pc}: on one core, as {}", body.method().name, obstacle.reason)?,
            }
        }
        for (number, task) in self.tasks.iter().enumerate() {
            write!(f, "task {number}:\n{}", task.graph)?;
            if let Some(rehearsal) = &task.rehearsal {
                write!(f, "rehearsal of task {number}:\n{rehearsal}")?;
            }
        }
        for (number, routine) in self.routines.iter().enumerate() {
            write!(f, "routine {number}:\n{}", routine.listing)?;
        }
        Ok(())
    }
}
