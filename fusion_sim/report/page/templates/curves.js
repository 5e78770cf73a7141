// Curves with bands, values under the pointer and strategies to toggle: comparisons and sweeps.
"use strict";

const [LEFT, TOP, BOTTOM, HEIGHT] = [42, 10, 236, 280];
const toggles = [...document.querySelectorAll("#toggles input")];

function pointsOf(series) {
  return series.x
    .map((x, i) => ({ x, mean: series.mean[i], low: series.low[i], high: series.high[i] }))
    .filter((point) => point.mean !== null)
    .map((point) => ({ ...point, low: point.low ?? point.mean, high: point.high ?? point.mean }));
}

// Series `index` as a line within a band. Each point is {x, mean, low, high}, in pixels.
function band(index, points) {
  const outline = [...points.map((p) => [p.x, p.low]), ...points.map((p) => [p.x, p.high]).reverse()];
  const every = points.length <= 16 ? 1 : Math.floor(points.length / 7);
  const marked = points.filter((_, place) => place % every === (index * 3) % every);
  const line = path(points.map((p) => [p.x, p.mean]));
  return svg(
    "g",
    { class: "series" },
    svg("path", { d: path(outline), fill: colour(index), opacity: 0.18 }),
    svg("path", { d: line, class: DATA.limits[index] ? "line limit" : "line", stroke: colour(index) }),
    marked.map((p) => mark(index, p.x, p.mean, 3.2)),
  );
}

function chartOf(chart, width) {
  const right = width - 20;
  const lines = chart.series
    .map((series, index) => ({ index, points: pointsOf(series) }))
    .filter((line) => toggles[line.index].checked);
  const all = lines.flatMap((line) => line.points);
  const xs = [...new Set(all.map((point) => point.x))].sort((a, b) => a - b);
  const caption = html("figcaption", {}, chart.title);
  if (!xs.length) return [caption, html("p", { class: "muted" }, "Nothing to show.")];

  const warp = chart.scale === "log" ? Math.log : (value) => value;
  const across = linear(warp(xs[0]), warp(xs.at(-1)), LEFT + 8, right - 8);
  const x = (value) => across(warp(value));
  const [floor, ceiling] = chart.extent; // as in the pictures, where noise looks small
  const y = (value) => linear(floor, ceiling, BOTTOM, TOP)(Math.max(floor, Math.min(value, ceiling)));
  const nameOf = (value) => (chart.names ? chart.names[chart.places.indexOf(value)] : String(value));
  const named = chart.names && chart.scale !== "linear";
  const room = Math.floor(width / 85);
  const xTicks = named ? xs.filter((_, i) => i % Math.ceil(xs.length / room) === 0) : ticks(xs[0], xs.at(-1), room);
  const inPixels = (p) => ({ x: x(p.x), mean: y(p.mean), low: y(p.low), high: y(p.high) });

  const cursor = svg("line", { class: "cursor", y1: TOP, y2: BOTTOM, hidden: "" });
  const tip = html("div", { class: "tip", role: "status", hidden: "" });
  let place = 0;

  function fillTip(value) {
    const digits = (number) => String(+number.toPrecision(4));
    const rows = lines.flatMap(({ index, points }) =>
      points.filter((point) => point.x === value).map((point) => html(
        "tr", {},
        html("td", {}, key(index), shortened(DATA.strategies[index])),
        html("td", { class: "number" }, digits(point.mean)),
        html("td", { class: "muted" }, `${digits(point.low)} to ${digits(point.high)}`),
      )));
    tip.replaceChildren(html("b", {}, `${chart.xLabel}: ${nameOf(value)}`), html("table", {}, rows));
  }
  fillTip(xs.at(-1)); // a narrow screen always shows the values, below the chart

  function pointAt(wanted) {
    place = Math.max(0, Math.min(xs.length - 1, wanted));
    const value = xs[place];
    fillTip(value);
    tip.style.cssText = x(value) > width / 2 ? "left: 0" : "right: 0";
    filled(cursor, { x1: x(value), x2: x(value) }, []);
    reveal(true);
  }
  const reveal = (visible) => [cursor, tip].forEach((node) => node.toggleAttribute("hidden", !visible));
  const follow = (event) => pointAt(nearest(xs.map(x), pointerX(drawing, event)));

  const drawing = svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": chart.title, tabindex: 0,
      ...pointing(follow),
      mousemove: follow,
      mouseleave: () => reveal(false),
      blur: () => reveal(false),
      keydown: (event) => {
        const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (move) pointAt(place + move);
      },
    },
    ticks(floor, ceiling, 5).map((value) => [
      gridLine(LEFT, y(value), right, y(value)),
      tick(String(value), LEFT - 6, y(value), "end"),
    ]),
    xTicks.map((value) => [
      gridLine(x(value), TOP, x(value), BOTTOM),
      tick(named ? shortened(nameOf(value), 12) : String(value), x(value), BOTTOM + 12, "middle"),
    ]),
    svg("text", { x: (LEFT + right) / 2, y: HEIGHT - 10, "text-anchor": "middle" }, chart.xLabel),
    lines.map(({ index, points }) => band(index, points.map(inPixels))),
    cursor,
  );
  return [caption, drawing, tip];
}

function drawCharts() {
  const { charts } = DATA.views[byId("view").selectedIndex];
  const figures = charts.map(() => html("figure"));
  // The room is held while the figures are empty, or the page would jump.
  byId("charts").style.minHeight = `${byId("charts").offsetHeight}px`;
  byId("charts").replaceChildren(...figures);
  figures.forEach((figure, index) => figure.append(...chartOf(charts[index], roomIn(figure))));
  byId("charts").style.minHeight = "";
}

toggles.forEach((toggle, index) => toggle.after(" ", key(index)));
for (const control of [...toggles, byId("view")]) control.addEventListener("change", drawCharts);
keepDrawn(drawCharts);
