// Steps through a trace. Each event is shown with the stack of frames that its thread then has.

const { events, methods } = report;
const [SLOT_WIDTH, SLOT_HEIGHT, FRAMES_SHOWN] = [184, 22, 30];

// A frame is { method, step, before, caller }. It is never changed, so going backwards needs no undoing.
const tops = new Map();
const frames = events.map((event) => {
  let top = tops.get(event.thread);
  if (event.event === "push") top = { method: methods[event.method], caller: top };
  if (event.event === "step") top = { ...top, step: event, before: top.step };
  tops.set(event.thread, event.event === "return" || event.event === "unwind" ? top.caller : top);
  return top;
});

const spell = (value) => `${value.type} ${value.text}`;
const instructionText = ({ mnemonic, operands }) => `${mnemonic} ${operands}`.trim();

function caption(event) {
  const { name } = methods[event.method];
  switch (event.event) {
    case "push": return `A frame is pushed for ${name}, in thread "${event.thread_name}".`;
    case "step": return `Step ${event.step} of ${report.steps}: about to execute ${instructionText(event)}.`;
    case "return": return `The frame of ${name} is popped${event.result ? `, and returns ${spell(event.result)}` : ""}.`;
    case "unwind": return `The frame of ${name} is popped: it has no handler for ${spell(event.exception)}.`;
    case "catch": return `The exception table of ${name} has a handler for ${spell(event.exception)}.`;
    default: return `A collection frees ${event.freed.map(spell).join(", ") || "no object of this trace"}.`;
  }
}

// A box that covers some rows of a column.
function slot(x, row, { value, name = "", isChanged }) {
  const [y, text] = [16 + row * SLOT_HEIGHT, value ? `${value.type}${name && " " + name} = ${value.text}` : ""];
  const [height, shown] = [(value?.slots ?? 1) * SLOT_HEIGHT, name ? text : text.replace(" = ", " ")];
  return svg("g", {}, tooltip(shown),
    svg("rect", { class: `slot ${value ? "" : "empty"} ${isChanged ? "changed" : ""}`, x, y, width: SLOT_WIDTH, height }),
    svg("text", { x: x + 5, y: y + height / 2 + 4 }, shortened(shown, 24)));
}

function drawFrame({ method, step, before }, callees) {
  const differs = (now, earlier) => !callees && before && JSON.stringify(now) !== JSON.stringify(earlier);
  const unset = Array.from({ length: method.max_locals }, (_, slot) => ({ slot }));
  const locals = (step?.locals ?? unset).map(({ slot: row, name, is_in_scope, value }) => slot(18, row, {
    value,
    name: name ? (is_in_scope ? name : `(${name})`) : "",
    isChanged: differs(value, before?.locals.find((local) => local.slot === row)?.value ?? null),
  }));
  const [stackX, operands] = [SLOT_WIDTH + 30, []];
  let free = method.max_stack;
  (step?.stack ?? []).forEach((value, index) =>
    operands.push(slot(stackX, (free -= value.slots), { value, isChanged: differs(value, before?.stack[index]) })));
  while (free > 0) operands.push(slot(stackX, --free, {}));
  const height = 20 + SLOT_HEIGHT * Math.max(method.max_locals, method.max_stack);
  return html("div", { class: "frame" }, code(method.signature), step && faint(` pc ${step.pc}`),
    svg("svg", { viewBox: `0 0 ${stackX + SLOT_WIDTH + 2} ${height}`, role: "img" },
      svg("text", { class: "label", x: 18, y: 11 }, "local variables"),
      svg("text", { class: "label", x: stackX, y: 11 }, "operand stack, top first"),
      unset.map(({ slot: row }) => svg("text", { class: "label", x: 0, y: 31 + row * SLOT_HEIGHT }, String(row))),
      locals, operands));
}

function drawCode({ method, step }, event) {
  const source = method.source.map(([line, text]) => ({ label: `${line} `.padStart(4), text, isCurrent: line === step?.line }));
  const bytecode = method.instructions.map((it) =>
    ({ label: `${it.pc} `.padStart(4), text: instructionText(it), isCurrent: it.pc === step?.pc }));
  const handlers = method.exception_table.map(({ start, end, handler, catches }) => ({
    text: `${start}..${end} → ${handler} ${catches}`,
    isCurrent: event.row?.handler === handler && event.row.start === start,
  }));
  return [
    column("Source", source.length ? listing(source) : faint(NO_SOURCE)),
    column("Bytecode", listing(bytecode), handlers.length > 0 && [html("h3", {}, "Exception table"), listing(handlers)]),
  ];
}

const slider = html("input", {
  type: "range", min: 0, max: events.length - 1, "aria-label": "Event", input: () => show(Number(slider.value)),
});
const status = html("p", { id: "status", "aria-live": "polite" });
const view = html("div", { class: "columns" });
let position = 0;

function show(wanted) {
  slider.value = position = Math.max(0, Math.min(events.length - 1, wanted));
  const stack = [];
  for (let frame = frames[position]; frame; frame = frame.caller) stack.push(frame);
  status.textContent = caption(events[position]);
  view.replaceChildren(...drawCode(stack[0], events[position]),
    column("Frames, the current one first", html("div", { id: "frames" }, stack.slice(0, FRAMES_SHOWN).map(drawFrame)),
      stack.length > FRAMES_SHOWN && faint(`and ${stack.length - FRAMES_SHOWN} more`)));
  for (const line of view.querySelectorAll(".current")) line.parentNode.scrollTop = line.offsetTop - 200;
}

// The next event in one direction that is in the same frame, or in a caller's.
function over(direction) {
  const { thread, depth } = events[position];
  let index = position + direction;
  while (events[index] && (events[index].thread !== thread || events[index].depth > depth)) index += direction;
  return index;
}

const MOVES = [
  ["Home", "First", () => 0],
  ["ArrowUp", "↑ Back over", () => over(-1)],
  ["ArrowLeft", "← Back", () => position - 1],
  ["ArrowRight", "Next →", () => position + 1],
  ["ArrowDown", "Over calls ↓", () => over(1)],
  ["End", "Last", () => events.length - 1],
];
document.addEventListener("keydown", (event) => {
  const move = MOVES.find(([key]) => key === event.key);
  if (!move || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  show(move[2]());
});

const buttons = MOVES.map(([key, label, target]) => html("button", { title: `Key: ${key}`, click: () => show(target()) }, label));
filled(main, {}, [
  html("div", { class: "controls" }, buttons, slider),
  report.reached_limit && notes([`The trace stops after ${report.steps} steps. Raise the limit with --steps.`]),
  status,
  view,
]);
// A link can name a step, as in trace.html#12.
const showLinked = () => show(events.findIndex((event) => event.step === (Number(location.hash.slice(1)) || 1)));
addEventListener("hashchange", showLinked);
showLinked();
