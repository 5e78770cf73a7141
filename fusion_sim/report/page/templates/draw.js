// What every page draws with. Names only ever become text nodes, never markup.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const range = (count) => Array.from({ length: count }, (_, index) => index);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[`on${name}`] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity));
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Gives `parent` new content but keeps its elements, so that focus and a click under way survive.
function update(parent, content) {
  const [olds, news] = [parent, html("div", {}, content)].map((each) => [...each.childNodes]);
  olds.slice(news.length).forEach((old) => old.remove());
  news.forEach((fresh, index) => {
    const old = olds[index];
    if (!old) parent.append(fresh);
    else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else if (old instanceof Text) old.data = fresh.data;
    else {
      for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      old.onclick = fresh.onclick;
      update(old, [...fresh.childNodes]);
    }
  });
}

// Drawings are made as wide as they are shown, so that text keeps its size. A hidden frame has no width.
const roomIn = (node) => Math.max(node.clientWidth, 280);

// After Back, the browser restores the controls by `pageshow`, and tells no listener that they changed.
// Firefox restores only those that are in the HTML, so no script may make a control.
function keepDrawn(draw) {
  let width = document.body.clientWidth;
  addEventListener("pageshow", draw);
  addEventListener("resize", () => {
    if (width !== document.body.clientWidth) draw();
    width = document.body.clientWidth;
  });
}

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

const colour = (index) => `color-mix(in srgb, ${DATA.colours[index % DATA.colours.length]}, white var(--lift))`;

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

const ruler = html("canvas").getContext("2d");
ruler.font = `bold 12px ${getComputedStyle(document.body).fontFamily}`;
const textWidth = (text) => ruler.measureText(text).width;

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

const gridLine = (x1, y1, x2, y2) => svg("line", { class: "grid", x1, y1, x2, y2 });
const tick = (text, x, y, anchor) => svg("text", { class: "tick", x, y, "text-anchor": anchor }, text);

// Listeners that `act` on a click, a tap or a sideways drag. A finger that moves up or down scrolls.
// `act` gets the event, and the one with which the gesture began.
function pointing(act) {
  let start = null;
  return {
    click: (event) => act(event, start ?? event),
    pointerdown: (event) => (start = event),
    pointermove: (event) => {
      if (!start || !event.buttons) start = null;
      else if (event.pointerType === "mouse" || Math.abs(event.x - start.x) > Math.abs(event.y - start.y)) act(event, start);
    },
  };
}

// A pointer's x in the drawing's own units.
const pointerX = (drawing, event) =>
  new DOMPoint(event.clientX, event.clientY).matrixTransform(drawing.getScreenCTM().inverse()).x;

const indexOfLeast = (values) =>
  values.reduce((least, value, index) => (value < values[least] ? index : least), 0);
const nearest = (values, wanted) => indexOfLeast(values.map((value) => Math.abs(value - wanted)));
