// The result of a benchmark: the figures, the ratios with their intervals, and the warm-up.

const { subjects, comparisons, changes, warnings, is_method: isMethod } = report;
const colourOf = (index) => COLOURS[index % COLOURS.length];
const spellRatio = ({ value, low, high }) => `${number(value)}× (${number(low)} to ${number(high)})`;

function figures({ name, time: mean, processor_time, peak_memory, internals }) {
  const inner = [["allocated", (count) => bytes(Math.round(count))], ["paused", time], ["compile_time", time], ["code_size", bytes]];
  return [
    name, time(mean.value), time(mean.high - mean.value), processor_time == null ? "–" : time(processor_time), bytes(peak_memory),
    ...inner.map(([key, spell]) => (internals ? spell(internals[key]) : "–")),
  ];
}

// Each row is { label, ratio, colour }. The scale is logarithmic, so 2× and ½× are equally far from 1.
function ratioPlot(rows) {
  const [left, right, ROW] = [440, 1020, 26];
  const ends = rows.flatMap(({ ratio }) => [ratio.low, ratio.high]).map(Math.log2);
  const [least, most] = [Math.floor(Math.min(0, ...ends)), Math.ceil(Math.max(0.01, ...ends))];
  const toX = (ratio) => left + ((Math.log2(ratio) - least) / (most - least)) * (right - left);
  const stride = Math.ceil((most - least) / 10);
  const ticks = Array.from({ length: most - least + 1 }, (_, index) => least + index).filter((power) => power % stride === 0);
  const height = rows.length * ROW;
  return svg("svg", { viewBox: `0 0 1200 ${height + 20}`, role: "img", class: "ratios" },
    ticks.map((power) => [
      svg("line", { x1: toX(2 ** power), x2: toX(2 ** power), y2: height, ...(power ? { class: "grid" } : { stroke: "var(--ink)" }) }),
      svg("text", { x: toX(2 ** power), y: height + 15, "text-anchor": "middle" }, `${number(2 ** power)}×`),
    ]),
    rows.map(({ label, ratio, colour }, index) => svg("g", { transform: `translate(0 ${(index + 0.5) * ROW})` },
      tooltip(label),
      svg("text", { dy: 4 }, shortened(label, 60)),
      svg("line", { x1: toX(ratio.low), x2: toX(ratio.high), stroke: colour, "stroke-width": 3 }),
      svg("circle", { cx: toX(ratio.value), r: 4.5, fill: colour }),
      svg("text", { x: right + 20, dy: 4 }, spellRatio(ratio)))));
}

const [COMPILATION, DEOPTIMIZATION] = [{ name: "compilation", colour: GREY }, { name: "deoptimisation", colour: RED }];

// A method has its time for a call. A program has no such unit, so its curve is the code that it has so far.
function warmUpChart({ name, marks, curve, time: mean }, index) {
  let size = 0;
  const steps = marks.filter((mark) => mark.bytes).flatMap(({ at, bytes }) => [[at, size], [at, (size += bytes)]]);
  const points = isMethod ? curve : [[0, 0], ...steps, [Math.max(mean.value, steps.at(-1)?.[0] ?? 0), size]];
  return (isMethod || marks.length > 0) && column(name, chart({
    series: [{ name: isMethod ? "time per call" : "compiled code", colour: colourOf(index), points }],
    marks: marks.map(({ at, method, bytes }) => ({ x: at, kind: bytes ? COMPILATION : DEOPTIMIZATION, text: method })),
    formatY: isMethod ? time : bytes,
    isLogarithmic: isMethod,
  }));
}

function runsChart() {
  const series = subjects.map(({ name, warm_up, runs }, index) =>
    ({ name, colour: colourOf(index), points: [...warm_up, ...runs.map((run) => run.time)].map((time, run) => [run + 1, time]) }));
  const formatX = (run) => (Number.isInteger(run) && run > 0 ? `run ${run}` : "");
  return chart({ series, formatX, formatY: time, isLogarithmic: true, hasDots: true });
}

const perCall = isMethod ? " per call" : "";
section("figures", `${subjects[0].runs.length} runs of each, with 99% confidence intervals`,
  table(["", `>time${perCall}`, ">±", ">CPU time", ">peak memory", `>allocated${perCall}`, ">GC pauses", ">compiling", ">code"],
    subjects.map(figures)),
  warnings.length > 0 && notes(warnings));

if (comparisons.length > 0) {
  section("ratios", "How many times as fast", ratioPlot(comparisons.map(({ faster, slower, ratio, is_significant }) =>
    ({ label: `${faster} against ${slower}${is_significant ? "" : " (not significant)"}`, ratio, colour: is_significant ? BLUE : GREY }))));
}
if (changes.length > 0) {
  section("changes", "Since the baseline", ratioPlot(changes.map(({ subject, measure, ratio, is_regression }) =>
    ({ label: `${subject}: ${measure}${is_regression ? " (regression)" : ""}`, ratio, colour: is_regression ? RED : GREY }))));
}
section("warm-up", "Warm-up", html("div", { class: "columns halves" },
  subjects.map(warmUpChart), column("Every run, with those that were not measured first", runsChart())));
