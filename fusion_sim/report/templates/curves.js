// Curves with bands, values under the pointer and strategies to toggle: comparisons and sweeps.
"use strict";

const shown = DATA.strategies.map(() => true);
const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [520, 300, 46, 496, 10, 256];

function pointsOf(series) {
  return series.x
    .map((x, i) => ({ x, mean: series.mean[i], low: series.low[i], high: series.high[i] }))
    .filter((point) => point.mean !== null)
    .map((point) => ({ ...point, low: point.low ?? point.mean, high: point.high ?? point.mean }));
}

function chartOf(chart) {
  const lines = chart.series
    .map((series, index) => ({ index, points: pointsOf(series) }))
    .filter((line) => shown[line.index]);
  const all = lines.flatMap((line) => line.points);
  const xs = [...new Set(all.map((point) => point.x))].sort((a, b) => a - b);
  const caption = html("figcaption", {}, chart.title);
  if (!xs.length) return html("figure", {}, caption, html("p", { class: "muted" }, "Nothing to show."));

  const warp = chart.scale === "log" ? Math.log : (value) => value;
  const across = linear(warp(xs[0]), warp(xs.at(-1)), LEFT + 8, RIGHT - 8);
  const x = (value) => across(warp(value));
  const least = Math.min(...all.map((point) => point.low));
  const most = Math.max(...all.map((point) => point.high));
  const margin = (most - least) * 0.04 || 1;
  const y = linear(least - margin, most + margin, BOTTOM, TOP);
  const nameOf = (value) => (chart.names ? chart.names[chart.places.indexOf(value)] : String(value));
  const named = chart.names && chart.scale !== "linear";
  const xTicks = named ? xs.filter((_, i) => i % Math.ceil(xs.length / 7) === 0) : ticks(xs[0], xs.at(-1), 6);
  const inPixels = (p) => ({ x: x(p.x), mean: y(p.mean), low: y(p.low), high: y(p.high) });

  const cursor = svg("line", { class: "cursor", y1: TOP, y2: BOTTOM, hidden: "" });
  const tip = html("div", { class: "tip", role: "status", hidden: "" });
  let place = 0;

  function pointAt(wanted) {
    place = Math.max(0, Math.min(xs.length - 1, wanted));
    const value = xs[place];
    const digits = (number) => String(+number.toPrecision(4));
    const rows = lines.flatMap(({ index, points }) =>
      points.filter((point) => point.x === value).map((point) => html(
        "tr", {},
        html("td", {}, key(index), shortened(DATA.strategies[index])),
        html("td", { class: "number" }, digits(point.mean)),
        html("td", { class: "muted" }, `${digits(point.low)} to ${digits(point.high)}`),
      )));
    tip.replaceChildren(html("b", {}, `${chart.xLabel}: ${nameOf(value)}`), html("table", {}, rows));
    tip.style.cssText = x(value) > WIDTH / 2 ? "left: 10%" : "right: 0";
    filled(cursor, { x1: x(value), x2: x(value) }, []);
    reveal(true);
  }
  const reveal = (visible) => [cursor, tip].forEach((node) => node.toggleAttribute("hidden", !visible));

  const drawing = svg(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": chart.title, tabindex: 0,
      pointermove: (event) => pointAt(nearest(xs.map(x), pointerX(drawing, event))),
      pointerleave: () => reveal(false),
      blur: () => reveal(false),
      keydown: (event) => {
        const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (move) pointAt(place + move);
      },
    },
    ticks(least - margin, most + margin, 5).map((value) => [
      gridLine(LEFT, y(value), RIGHT, y(value)),
      tick(String(value), LEFT - 6, y(value), "end"),
    ]),
    xTicks.map((value) => [
      gridLine(x(value), TOP, x(value), BOTTOM),
      tick(named ? shortened(nameOf(value), 12) : String(value), x(value), BOTTOM + 12, "middle"),
    ]),
    svg("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 10, "text-anchor": "middle" }, chart.xLabel),
    lines.map(({ index, points }) => band(index, points.map(inPixels))),
    cursor,
  );
  return html("figure", {}, caption, drawing, tip);
}

function drawCharts() {
  byId("charts").replaceChildren(...DATA.views[byId("view").selectedIndex].charts.map(chartOf));
}

byId("toggles").append(...DATA.strategies.map((name, index) => {
  const change = (event) => {
    shown[index] = event.target.checked;
    drawCharts();
  };
  return html("label", {}, html("input", { type: "checkbox", checked: "", change }), " ", key(index), name);
}));
filled(byId("view"), { change: drawCharts }, DATA.views.map((view) => html("option", {}, view.name)));
byId("view").hidden = DATA.views.length < 2;
drawCharts();
