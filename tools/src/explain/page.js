// The report of a run. What is large or seldom wanted is drawn only when it is opened.

const { profile, memory, compilations } = report;
const TIERS = { interpreted: "#f0b35c", compiled: "#6cc49a", inlined: "#a9dcd5", native: "#c9a9de", vm: "#c3c9d2" };
const SPACES = [["eden", GREEN], ["survivor", ORANGE], ["old", BLUE], ["large", PURPLE]];
const ROWS_SHOWN = 12;

const nameOf = (method) => report.methods[method].name;
const shortName = (method) => nameOf(method).split(".").slice(-2).join(".");
const place = (method, line) => nameOf(method) + (line == null ? "" : `, line ${line}`);
const share = (samples) => percent(samples, profile.samples);
const tierLegend = () => legend(Object.entries(TIERS).map(([name, colour]) => ({ name, colour })));

// A list that can be searched, and that grows on request.
function searchable(items, textOf, draw) {
  const [list, more] = [html("div"), html("button", { click: () => show((limit *= 4)) }, "Show more")];
  const search = html("input", { type: "search", placeholder: "Filter by name", "aria-label": "Filter", input: () => show() });
  let limit = ROWS_SHOWN;
  function show() {
    const found = items.filter((item) => textOf(item).toLowerCase().includes(search.value.toLowerCase()));
    list.replaceChildren(html("div", {}, found.length ? draw(found.slice(0, limit)) : faint("None.")));
    more.hidden = found.length <= limit;
  }
  show();
  return [html("p", {}, search, " ", more), list];
}

function lazily(summary, draw) {
  const body = html("div");
  return html("details", { toggle: () => body.hasChildNodes() || filled(body, {}, [draw()]) }, html("summary", {}, summary), body);
}

function tierBar(tiers) {
  const [scale, parts] = [120 / profile.hottest[0].own, []];
  let x = 0;
  for (const [tier, samples] of Object.entries(tiers).filter(([, samples]) => samples > 0)) {
    parts.push(svg("rect", { x, width: samples * scale, height: 10, fill: TIERS[tier] }, tooltip(`${tier}: ${share(samples)}`)));
    x += samples * scale;
  }
  return svg("svg", { viewBox: "0 0 120 10", style: "width: 120px" }, parts);
}

function flameGraph() {
  const [WIDTH, ROW, root] = [1200, 17, { children: [], samples: profile.samples, tier: "vm" }];
  const nodes = profile.flame.map((node) => ({ ...node, children: [] }));
  for (const node of nodes) (node.above = nodes[node.parent] ?? root).children.push(node);
  const holder = html("div", { class: "scroll flame" });
  function zoom(focus) {
    const boxes = [];
    let rows = 0;
    function box(node, x, width, row) {
      const [name, label] = node === root ? ["all", "all"] : [nameOf(node.method), shortName(node.method)];
      rows = Math.max(rows, row + 1);
      boxes.push(svg("g", { click: () => zoom(node) }, tooltip(`${name}: ${share(node.samples)}, ${node.tier}`),
        svg("rect", { x, y: row * ROW, width, height: ROW, fill: TIERS[node.tier] }),
        width > 30 && svg("text", { x: x + 3, y: row * ROW + 12 }, shortened(label, Math.floor(width / 6.8)))));
    }
    function descend(node, x, row) {
      const width = (WIDTH * node.samples) / (focus.samples || 1);
      if (width < 1.5) return;
      box(node, x, width, row);
      for (const child of node.children.sort((a, b) => b.samples - a.samples)) {
        descend(child, x, row + 1);
        x += (WIDTH * child.samples) / focus.samples;
      }
    }
    const callers = [];
    for (let node = focus.above; node; node = node.above) callers.unshift(node);
    callers.forEach((node, row) => box(node, 0, WIDTH, row));
    descend(focus, 0, callers.length);
    holder.replaceChildren(svg("svg", { viewBox: `0 0 ${WIDTH} ${rows * ROW}`, role: "img" }, boxes));
  }
  zoom(root);
  return holder;
}

const titleOf = (it) => nameOf(it.method) + (it.osr_pc == null ? "" : `, entered at the loop at pc ${it.osr_pc}`);
const factsOf = (it) =>
  `${share(it.samples)} of the time; compiled at ${time(it.at)} in ${time(it.time)} to ${bytes(it.bytes)}`;

function decisions({ calls, loops, deoptimizations, retired }) {
  const outcome = ({ refusal, receivers }) => refusal
    ? [html("span", { class: "bad" }, `not inlined: ${refusal}`), receivers && faint(` (${receivers})`)]
    : html("span", { class: "good" }, "inlined");
  const callee = (call) => html("div", { class: "code", style: `margin-left: ${call.depth}em` }, nameOf(call.callee));
  const lanes = (it) => ({
    vectorized: html("span", { class: "good" }, `runs ${it.lanes} iterations side by side`),
    jammed: html("span", { class: "good" }, `does ${it.iterations} iterations in one pass of its inner loop`),
    in_lanes: html("span", { class: "good" }, "runs in the lanes of an outer loop"),
    scalar: [`not vectorised: ${it.reason}. `, it.advice && faint(it.advice)],
  })[it.outcome];
  const cores = ({ cores }) => cores && ({
    shared: html("span", { class: "good" }, "shared while that pays"),
    one: [`one: ${cores.reason}. `, cores.advice && faint(cores.advice)],
  })[cores.outcome];
  const start = (it) => html("div", { class: "code", style: `margin-left: ${it.depth}em` }, place(it.method, it.line));
  const failure = (it) => html("p", { class: "bad" },
    `Deoptimised at ${time(it.at)}${it.count > 1 ? `, ${it.count} times,` : ""} in ${place(it.method, it.line)}: ${it.reason}.`);
  return [
    deoptimizations.map(failure),
    retired && !deoptimizations.length && html("p", {}, `Retired at ${time(retired[0])}: ${retired[1]}.`),
    loops.length > 0 && table([">time", "loop", "vectors", "cores"],
      loops.map((it) => [share(it.samples), start(it), lanes(it), cores(it) ?? ""])),
    calls.length
      ? table([">line", "call", "outcome"], calls.map((call) => [String(call.line ?? `pc ${call.pc}`), callee(call), outcome(call)]))
      : faint("It makes no calls."),
  ];
}

function chosenMethod({ method, code: { signature, source, instructions }, samples }) {
  const heat = (count) => ({ style: `background: rgba(213, 80, 58, ${(0.55 * count) / (sum(samples) || 1)})` });
  const label = (count, position) => `${count ? share(count) : ""}`.padStart(5) + ` ${position} `.padStart(5);
  const lines = source.map(([line, text]) => {
    const count = sum(samples.filter((_, index) => instructions[index].line === line));
    return { label: label(count, line), text, attributes: heat(count) };
  });
  const bytecode = instructions.map(({ pc, mnemonic, operands }, index) =>
    ({ label: label(samples[index], pc), text: `${mnemonic} ${operands}`, attributes: heat(samples[index]) }));
  const own = compilations.filter((it) => it.method === method).sort((a, b) => b.samples - a.samples);
  const inlinesIt = (it) => it.calls.some((call) => call.callee === method && !call.refusal);
  const hosts = [...new Set(compilations.filter(inlinesIt).map((it) => nameOf(it.method)))];
  const view = html("div");
  const text = (whole) => listing((whole ?? "").trimEnd().split("\n").map((text) => ({ text })));
  const show = (it) => view.replaceChildren(html("div", {},
    columns(column("Source", lines.length ? listing(lines) : faint(NO_SOURCE)), column("Bytecode", listing(bytecode)),
      it && [column("Optimised graph", text(it.graph)), column("Machine code", text(it.machine_code))]),
    it ? decisions(it) : html("p", {}, "It has no compiled code of its own.")));
  const choice = html("select", { "aria-label": "Compilation", change: () => show(own[choice.selectedIndex]) },
    own.map((it) => html("option", {}, `${titleOf(it)}: ${factsOf(it)}`)));
  show(own[0]);
  main.append(html("section", { class: "chosen" }, html("h2", {}, signature), own.length > 0 && choice, view,
    hosts.length > 0 && html("p", {}, `It is inlined into ${hosts.join(", ")}.`)));
}

function heapChart() {
  const around = memory.collections.flatMap((it) => [[it.at - it.pause, it.before], [it.at, it.after]]);
  const points = [...memory.moments.map(({ at, heap }) => [at, heap]), ...around].sort((a, b) => a[0] - b[0]);
  const [young, full] = [{ name: "young collection", colour: GREY }, { name: "full collection", colour: RED }];
  const text = (it) => `${bytes(sum(it.before))} to ${bytes(sum(it.after))} in ${time(it.pause)}`;
  return chart({
    series: SPACES.map(([name, colour], space) => ({ name, colour, points: points.map(([at, heap]) => [at, heap[space]]) })).reverse(),
    marks: memory.collections.map((it) => ({ x: it.at, kind: it.is_full ? full : young, text: text(it) })),
    formatY: bytes,
    isStacked: true,
  });
}

function methodAreaChart() {
  const series = [["class data", BLUE, "class_data"], ["code cache", GREEN, "code_cache"]].map(([name, colour, key]) =>
    ({ name, colour, points: memory.moments.map((moment) => [moment.at, moment[key]]) }));
  const [compiled, failed] = [{ name: "compilation", colour: GREY }, { name: "deoptimisation", colour: RED }];
  const marks = compilations.flatMap((it) => [
    { x: it.at, kind: compiled, text: titleOf(it) },
    ...it.deoptimizations.map(({ at, reason }) => ({ x: at, kind: failed, text: `${titleOf(it)}: ${reason}` })),
  ]);
  return chart({ series, marks, formatY: bytes, isStacked: true });
}

function stackChart() {
  const series = memory.stacks.slice(0, COLOURS.length).map(({ thread, deepest, depths }, index) => ({
    name: thread,
    colour: COLOURS[index],
    points: [...depths, deepest].sort((a, b) => a.at - b.at).map(({ at, frames }) => [at, frames]),
  }));
  return chart({ series, formatY: number });
}

function layoutTable({ bytes: size, parts }) {
  const [colours, scale] = [{ header: GREY, field: BLUE, padding: ORANGE }, 400 / size];
  const box = ({ offset, bytes, role, name }) =>
    svg("rect", { x: offset * scale, width: bytes * scale, height: 16, fill: colours[role], stroke: "var(--paper)" }, tooltip(name));
  return [
    svg("svg", { viewBox: "0 0 400 16", style: "max-width: 400px", role: "img" }, parts.map(box)),
    table([">offset", ">bytes", "part"], parts.map((part) => [String(part.offset), String(part.bytes), code(part.name)])),
  ];
}

function censusTable({ bytes: all, rows }, hasSpaces) {
  const opening = (name) => lazily(code(name), () => layoutTable(report.layouts.find((layout) => layout.class === name)));
  const spaces = (row) => SPACES.filter((_, space) => row.by_space[space] > row.bytes / 20).map(([name]) => name).join(", ");
  const cells = (row) => [percent(row.bytes, all), bytes(row.bytes), String(row.objects), opening(row.class), hasSpaces && spaces(row)];
  return table([">share", ">size", ">objects", "class (open for its layout)", hasSpaces ? "in" : ""], rows.slice(0, ROWS_SHOWN).map(cells));
}

section("findings", "Findings", notes(report.findings), html("p", { class: "faint" },
  `${time(report.elapsed)} elapsed, ${time(report.processor_time)} of processor time, ${profile.samples} samples, exit status ${report.status}.`),
  memory.exhaustions.map((it) => lazily(`The stack at the first ${it.error}`, () =>
    listing(it.frames.map(([method, line]) => ({ text: place(method, line) }))))));

section("flame", "Flame graph", flameGraph(), tierLegend(), faint("Callers are above. Click a frame to zoom in on it."));
report.chosen.forEach(chosenMethod);

section("hottest", "Hottest methods", searchable(profile.hottest, (hot) => nameOf(hot.method), (shown) =>
  table([">own", ">total", "tiers", "method"], shown.map((hot) => [share(hot.own), share(hot.total), tierBar(hot.tiers), code(nameOf(hot.method))]))));

section("compilations", `Compilations (${compilations.length})`,
  searchable([...compilations].sort((a, b) => b.samples - a.samples), titleOf, (shown) => shown.map((it) =>
    lazily([code(titleOf(it)), faint(` ${factsOf(it)}`), it.deoptimizations.length > 0 && html("span", { class: "bad" }, "; deoptimised")],
      () => decisions(it)))),
  report.refusals.length > 0 && lazily(`Not compiled (${report.refusals.length})`, () =>
    table(["method", "reason"], report.refusals.map((it) => [code(nameOf(it.method)), it.reason]))));

const failures = compilations.flatMap((host) => host.deoptimizations.map((it) => ({ ...it, host }))).sort((a, b) => a.at - b.at);
section("deoptimizations", `Deoptimisations (${failures.length})`,
  searchable(failures, (it) => `${nameOf(it.host.method)} ${nameOf(it.method)}`, (shown) =>
    table([">at", "code of", "failed in", "reason"],
      shown.map((it) => [time(it.at), code(nameOf(it.host.method)), code(place(it.method, it.line)), it.reason]))));

const { totals } = memory;
const halves = (...children) => html("div", { class: "columns halves" }, children);
section("memory", "Data areas",
  html("p", {}, `${bytes(totals.allocated)} allocated, and at most ${bytes(memory.peak_heap)} in the heap. `,
    `Collections: ${totals.collections} (${totals.full_collections} full), with pauses of ${time(totals.paused)} in all.`),
  halves(column("Heap", heapChart()), column("Method area", methodAreaChart()),
    column("Classes that fill eden (estimated)", censusTable(memory.allocated, false)),
    column(`Classes in the heap at its fullest, at ${time(memory.kept.at)}`, censusTable(memory.kept, true)),
    column("Frames on the deepest stacks", stackChart()),
    column("Each thread's stack, at the deepest that it was seen", html("div", { class: "scroll" },
      table([">frames", ">size", "thread"], memory.stacks.map(({ thread, deepest }) => [String(deepest.frames), bytes(deepest.bytes), code(thread)]))))));

for (const layout of report.layouts.filter((layout) => layout.is_chosen)) {
  main.append(html("section", { class: "layout" }, html("h2", {}, `Layout of ${layout.class}: ${layout.bytes} bytes`), layoutTable(layout)));
}
