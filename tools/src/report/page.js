// What every page uses: elements, quantities, tables and charts. Strings only ever become text nodes.

const report = JSON.parse(document.getElementById("report").textContent);
const main = document.querySelector("main");
const COLOURS = ["blue", "orange", "green", "purple", "red", "grey"].map((name) => `var(--${name})`);
const [BLUE, ORANGE, GREEN, PURPLE, RED, GREY] = COLOURS;
document.getElementById("command").textContent = report.command;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child !== false && child != null) element.append(child);
  return element;
}
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const tooltip = (text) => svg("title", {}, text);
const section = (id, title, ...children) => main.append(html("section", { id }, html("h2", {}, title), children));
const column = (title, ...children) => html("div", {}, html("h3", {}, title), children);
const columns = (...children) => html("div", { class: "columns" }, children);
const code = (text) => html("code", {}, text);
const faint = (text) => html("span", { class: "faint" }, text);
const notes = (sentences) => html("ul", { class: "notes" }, sentences.map((sentence) => html("li", {}, sentence)));

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, number), 0);
const number = (value) => String(value >= 1000 ? Math.round(value) : Number(value.toPrecision(3)));
function quantity(value, units) {
  const [scale, unit] = units.find(([scale]) => value >= scale) ?? units.at(-1);
  return value === 0 ? "0" : `${number(value / scale)} ${unit}`;
}
const time = (seconds) => quantity(seconds, [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]]);
const bytes = (count) => quantity(count, [[2 ** 30, "GB"], [2 ** 20, "MB"], [2 ** 10, "KB"], [1, "B"]]);
const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}%`;
const shortened = (text, length) => (text.length > length ? text.slice(0, Math.max(0, length - 1)) + "…" : text);

// A heading that starts with ">" is that of a column of numbers.
function table(headings, rows) {
  const cell = (tag, index, content) => html(tag, headings[index].startsWith(">") ? { class: "number" } : {}, content);
  const head = html("tr", {}, headings.map((heading, index) => cell("th", index, heading.replace(/^>/, ""))));
  return html("table", {}, head, rows.map((row) => html("tr", {}, row.map((it, index) => cell("td", index, it)))));
}

const legend = (entries) =>
  html("div", { class: "legend" }, entries.map(({ name, colour }) =>
    html("span", {}, html("i", { style: `background: ${colour}` }), name)));

// Lines of code, each { label, text, isCurrent, attributes }.
const listing = (lines) =>
  html("div", { class: "listing" }, lines.map(({ label = "", text, isCurrent, attributes }) =>
    html("div", { class: isCurrent ? "current" : "", ...attributes }, faint(label), text || " ")));
const NO_SOURCE = "The source was not found. Name its folder with --source-path.";

// Round values that cover low to high, and the share of the axis at which a value lies.
function axis(low, high, { isLogarithmic, isBinary, parts = 5 }) {
  if (isLogarithmic) {
    const [first, last] = [Math.floor(Math.log10(low)), Math.floor(Math.log10(high)) + 1];
    const ticks = Array.from({ length: last - first + 1 }, (_, index) => 10 ** (first + index));
    return { ticks, share: (value) => (Math.log10(value) - first) / (last - first) };
  }
  const [rough, base] = [(high || 1) / parts, isBinary ? 2 : 10];
  const unit = base ** Math.floor(Math.log(rough) / Math.log(base));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const count = Math.ceil((high || 1) / step);
  return { ticks: Array.from({ length: count + 1 }, (_, index) => index * step), share: (value) => value / (count * step) };
}

// A series is { name, colour, points }. Stacked series share their x values. A mark is { x, kind, text }, and its
// kind, { name, colour }, has a row of its own above the plot.
function chart({ series, marks = [], formatX = time, formatY, isStacked, isLogarithmic, hasDots, width = 590 }) {
  const kinds = [...new Set(marks.map((mark) => mark.kind))];
  const [left, right, top, bottom] = [62, width - 24, 10 + 9 * kinds.length, 190];
  const totals = [];
  const lines = series.map(({ points }) =>
    points.map(([x, y], index) => [x, isStacked ? (totals[index] = (totals[index] ?? 0) + y) : y]));
  const all = lines.flat();
  const values = all.map(([, y]) => y);
  const least = values.reduce((least, value) => Math.min(least, value), Infinity);
  const across = axis(0, largest([...all.map(([x]) => x), ...marks.map((mark) => mark.x)]), { parts: 9 });
  const up = axis(least, largest(values), { isLogarithmic, isBinary: formatY === bytes });
  const toX = (x) => (left + across.share(x) * (right - left)).toFixed(1);
  const toY = (y) => (bottom - up.share(y) * (bottom - top)).toFixed(1);
  const draw = (points, index) => {
    const { name, colour } = series[index];
    const corners = isStacked && points.length ? [[points[0][0], 0], ...points, [points.at(-1)[0], 0]] : points;
    const paint = isStacked ? { fill: colour } : { fill: "none", stroke: colour, "stroke-width": 1.5 };
    const dot = ([x, y]) => svg("circle", { cx: toX(x), cy: toY(y), r: 2.5, fill: colour }, tooltip(formatY(y)));
    const path = corners.map(([x, y]) => `${toX(x)},${toY(y)}`).join(" ");
    return [svg("polyline", { points: path, ...paint }, tooltip(name)), hasDots && points.map(dot)];
  };
  // Marks that fall on the same pixel are drawn once.
  const visible = new Map(marks.map((mark) => [`${mark.kind.name} ${Math.round(toX(mark.x))}`, mark]));
  return html("figure", { style: "margin: 0" },
    svg("svg", { viewBox: `0 0 ${width} ${bottom + 20}`, role: "img" },
      up.ticks.map((y) => [
        svg("line", { class: "grid", x1: left, x2: right, y1: toY(y), y2: toY(y) }),
        svg("text", { x: left - 6, y: toY(y), dy: 4, "text-anchor": "end" }, formatY(y)),
      ]),
      across.ticks.map((x) => svg("text", { x: toX(x), y: bottom + 15, "text-anchor": "middle" }, formatX(x))),
      lines.map(draw).reverse(),
      [...visible.values()].map(({ x, kind, text }) =>
        svg("rect", { class: "mark", x: toX(x), y: 9 * kinds.indexOf(kind), width: 2, height: 8, fill: kind.colour },
          tooltip(`${formatX(x)}: ${text}`)))),
    legend([...series, ...kinds]));
}
