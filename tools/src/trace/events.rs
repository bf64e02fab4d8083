//! What a trace consists of, and its lines on a terminal.

use serde::Serialize;

use super::values::Value;
use crate::disassembly::{Bytecode, Disassembly, Handler};

const INSTRUCTION_WIDTH: usize = 34;
const STACK_WIDTH: usize = 30;
/// Deeper frames are indented no further.
const MAX_INDENT: usize = 12;
const FREED_SHOWN: usize = 6;

pub fn heading() -> String {
    format!(" step   pc  {:INSTRUCTION_WIDTH$}  {:STACK_WIDTH$}  local variables\n", "instruction", "operand stack")
}

#[derive(Default, Serialize)]
pub struct Trace {
    pub command: String,
    pub steps: u64,
    pub reached_limit: bool,
    pub methods: Vec<Disassembly>,
    pub events: Vec<Event>,
}

#[derive(Serialize)]
pub struct Event {
    /// The kernel's number for the thread.
    pub thread: i32,
    /// How many traced frames lie beneath this one.
    pub depth: usize,
    /// An index into [`Trace::methods`].
    pub method: usize,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Action {
    Push {
        thread_name: String,
    },
    /// The frame is as it is before the instruction.
    Step {
        step: u64,
        #[serde(flatten)]
        instruction: Bytecode,
        locals: Vec<Local>,
        stack: Vec<Value>,
    },
    Return {
        result: Option<Value>,
    },
    Unwind {
        exception: Value,
    },
    Catch {
        exception: Value,
        row: Option<Handler>,
    },
    /// A collection has freed objects that the trace has shown.
    Collection {
        freed: Vec<Value>,
    },
}

#[derive(Serialize)]
pub struct Local {
    pub slot: usize,
    /// That of the variable which was last in the slot, if the class has names.
    pub name: Option<String>,
    pub is_in_scope: bool,
    /// `None` if nothing has been stored.
    pub value: Option<Value>,
}

impl Local {
    fn text(&self) -> String {
        let Some(value) = &self.value else { return format!("{}:-", self.slot) };
        let slots = if value.slots == 2 { format!("{}-{}", self.slot, self.slot + 1) } else { self.slot.to_string() };
        let name =
            self.name.as_ref().map(|name| if self.is_in_scope { format!(" {name}") } else { format!(" ({name})") });
        format!("{slots}:{}{}={}", value.type_name, name.unwrap_or_default(), value.text)
    }
}

impl Event {
    pub fn text(&self, method: &Disassembly) -> String {
        let indent = "│ ".repeat(self.depth.min(MAX_INDENT));
        let note = match &self.action {
            Action::Step { step, instruction, locals, stack } => {
                let stack = format!("[{}]", stack.iter().map(Value::to_string).collect::<Vec<_>>().join(", "));
                let locals = locals.iter().map(Local::text).collect::<Vec<_>>().join("  ");
                let (pc, instruction) = (instruction.pc, format!("{indent}│ {}", instruction.text()));
                let line = format!("{step:5} {pc:4}  {instruction:INSTRUCTION_WIDTH$}  {stack:STACK_WIDTH$}  {locals}");
                return line.trim_end().to_owned() + "\n";
            }
            Action::Push { thread_name } => {
                let thread = if self.depth == 0 { format!(", thread {thread_name:?}") } else { String::new() };
                format!("┌ push {}: stack={}, locals={}{thread}", method.signature, method.max_stack, method.max_locals)
            }
            Action::Return { result: Some(result) } => format!("└ pop {}, which returns {result}", method.name),
            Action::Return { result: None } => format!("└ pop {}", method.name),
            Action::Unwind { exception } => format!("└ pop {}, which has no handler for {exception}", method.name),
            Action::Catch { exception, row: Some(Handler { start, end, handler, catches }) } => {
                format!("├ catch {exception}: the exception table sends {catches} in {start}..{end} to {handler}")
            }
            Action::Catch { exception, row: None } => format!("├ catch {exception}"),
            Action::Collection { freed } => {
                let shown: Vec<_> = freed.iter().take(FREED_SHOWN).map(Value::to_string).collect();
                let rest =
                    Some(freed.len() - shown.len()).filter(|&rest| rest > 0).map(|rest| format!(" and {rest} more"));
                let shown = if freed.is_empty() { "no object of this trace".into() } else { shown.join(", ") };
                format!("├ a collection frees {shown}{}", rest.unwrap_or_default())
            }
        };
        format!("{:12}{indent}{note}\n", "")
    }
}
