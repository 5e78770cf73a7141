// What every page draws with. Names only ever become text nodes, never markup.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const range = (count) => Array.from({ length: count }, (_, index) => index);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity));
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Matplotlib's markers, so that pages and figures agree; each fits within a radius of about one.
const SHAPES = {
  o: "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
  s: "M-.9-.9H.9V.9H-.9Z",
  "^": "M0-1.1L1.1 1H-1.1Z",
  D: "M0-1.2L1.2 0 0 1.2-1.2 0Z",
  v: "M0 1.1L1.1-1H-1.1Z",
  P: "M-.4-1.1H.4V-.4H1.1V.4H.4V1.1H-.4V.4H-1.1V-.4H-.4Z",
  X: "M-.55-1.1L0-.55.55-1.1 1.1-.55.55 0 1.1.55.55 1.1 0 .55-.55 1.1-1.1.55-.55 0-1.1-.55Z",
  "<": "M-1.1 0L1-1.1V1.1Z",
  ">": "M1.1 0L-1-1.1V1.1Z",
  h: "M0-1.1L.95-.55V.55L0 1.1-.95.55V-.55Z",
};

const colour = (index) => DATA.colours[index % DATA.colours.length];

function mark(index, x, y, radius) {
  const d = SHAPES[DATA.markers[index % DATA.markers.length]];
  return svg("path", { d, fill: colour(index), transform: `translate(${x} ${y}) scale(${radius})` });
}

const key = (index) =>
  svg("svg", { class: "key", viewBox: "-6 -6 12 12", "aria-hidden": true }, mark(index, 0, 0, 4.8));

function shortened(name, longest = 22) {
  const letters = [...name];
  if (letters.length <= longest) return name;
  return [...letters.slice(0, longest / 2), "…", ...letters.slice(1 - longest / 2)].join("");
}

const linear = (from, to, start, end) => (value) =>
  start + ((value - from) / (to - from || 1)) * (end - start);

// Round numbers between two bounds, about `count` of them.
function ticks(low, high, count) {
  if (!(high > low)) return [low];
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.8);
  const first = Math.ceil(low / step - 1e-9);
  const last = Math.floor(high / step + 1e-9);
  return range(last - first + 1).map((index) => +((first + index) * step).toPrecision(12));
}

const path = (points) =>
  points.map(([x, y], index) => `${index ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`).join("");

// Series `index` as a line within a band. Each point is {x, mean, low, high}, in pixels.
function band(index, points, width = 1.6, deservesMark = () => true) {
  const outline = [...points.map((p) => [p.x, p.low]), ...points.map((p) => [p.x, p.high]).reverse()];
  const every = points.length <= 16 ? 1 : Math.floor(points.length / 7);
  const peak = indexOfLeast(points.map((p) => p.mean));
  const marked = points.filter((_, place) => place === peak || place % every === (index * 3) % every);
  const line = path(points.map((p) => [p.x, p.mean]));
  return svg(
    "g",
    { class: "series" },
    svg("path", { d: path(outline), fill: colour(index), opacity: 0.18 }),
    svg("path", { d: line, fill: "none", stroke: colour(index), "stroke-width": width }),
    marked.filter(deservesMark).map((p) => mark(index, p.x, p.mean, 3.2)),
  );
}

const gridLine = (x1, y1, x2, y2) => svg("line", { class: "grid", x1, y1, x2, y2 });
const tick = (text, x, y, anchor) => svg("text", { class: "tick", x, y, "text-anchor": anchor }, text);

// A pointer's x in the drawing's own units.
const pointerX = (drawing, event) =>
  new DOMPoint(event.clientX, event.clientY).matrixTransform(drawing.getScreenCTM().inverse()).x;

const indexOfLeast = (values) =>
  values.reduce((least, value, index) => (value < values[least] ? index : least), 0);
const nearest = (values, wanted) => indexOfLeast(values.map((value) => Math.abs(value - wanted)));
