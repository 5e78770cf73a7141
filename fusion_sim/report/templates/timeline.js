// A target's timeline: belief bands, the hypothesis set, conflict and the sensors' reports.
"use strict";

// The room that the longest name of a row needs, in pixels.
function roomForNames() {
  const ruler = html("canvas").getContext("2d");
  ruler.font = `bold 12px ${getComputedStyle(document.body).fontFamily}`;
  const names = [...DATA.classes, ...[...DATA.sensors, ...DATA.categories].map((each) => each.name), "none of these"];
  return 26 + Math.max(...names.map((name) => ruler.measureText(shortened(name, 20)).width));
}

// Draws the slider's places from `from` up to `to`. `moveTo` puts the cursor at a time.
function timelineOf(target, from, to, goToTime) {
  const [width, left, right, row, gap] = [760, roomForNames(), 732, 17, 26];
  const times = DATA.times.slice(from, to);
  const end = DATA.times[to] ?? times.at(-1) + (times.length > 1 ? times.at(-1) - times.at(-2) : 1) / 2;
  const x = linear(times[0], end, left, right);
  const edge = (step) => x(DATA.times[target.place(step)] ?? end);
  const inView = (step) => target.place(step) >= from && target.place(step) < to;
  const clipped = (...nodes) => svg("g", { "clip-path": "url(#view)" }, nodes);
  const steps = range(target.steps).filter(inView);
  const isTruth = (name) => target.truth.some((spell) => spell[2] === name);
  const strange = target.truth.some((spell) => !DATA.classes.includes(spell[2]));
  const rowOfNone = strange || steps.some((step) => target.unknown(step));

  // One path for all the spells in which `holds` is true.
  function spells(holds, middle, attributes) {
    const bars = [];
    for (const step of steps.filter(holds)) {
      if (bars.length && edge(step) === bars.at(-1)[1]) bars.at(-1)[1] = edge(step + 1);
      else bars.push([edge(step), edge(step + 1)]);
    }
    const bar = ([start, stop]) => `M${start} ${middle - 6.5}H${Math.max(stop, start + 0.4)}v13H${start}Z`;
    return svg("path", { d: bars.map(bar).join(""), ...attributes });
  }

  function rowName(name, middle, inset, bold) {
    const attributes = { x: left - inset, y: middle, "text-anchor": "end", "font-weight": bold ? 700 : 400 };
    return svg("text", attributes, shortened(name, 20), svg("title", {}, name));
  }

  const scale = (y, values) =>
    values.map((value) => [gridLine(left, y(value), right, y(value)), tick(String(value), left - 8, y(value), "end")]);

  function beliefs(top, height) {
    const y = linear(0, 1, top + height, top);
    const bands = CLASSES.map((c) => {
      const at = (name, frame) => y(target.ofClass(name, frame, c));
      const points = target.frames.map((step, frame) => ({
        x: edge(step), mean: at("probability", frame), low: at("belief", frame), high: at("plausibility", frame),
      }));
      return band(c, points, isTruth(DATA.classes[c]) ? 2.6 : 1.2, (point) => point.mean < y(0.04));
    });
    return [scale(y, [0, 0.5, 1]), clipped(bands)];
  }

  function hypothesisSet(top) {
    const middle = (index) => top + (index + 0.5) * row;
    const rows = DATA.classes.map((name, c) => [
      rowName(name, middle(c), 22, isTruth(name)),
      mark(c, left - 12, middle(c), 4.2),
      spells((step) => target.inSet(step, c), middle(c), { fill: colour(c), opacity: 0.6 }),
    ]);
    const last = middle(CLASSES.length);
    if (rowOfNone) {
      rows.push([rowName("none of these", last, 22, strange), spells((step) => target.unknown(step), last, { fill: "#aaa" })]);
    }
    const truth = target.truth.map(([start, stop, name], index) => {
      const y = DATA.classes.includes(name) ? middle(DATA.classes.indexOf(name)) : last;
      const follows = target.truth[index - 1]?.[1] === start; // or else the truth was unknown
      return `${follows ? "L" : "M"}${edge(start)} ${y}H${edge(stop)}`;
    });
    return [rows, clipped(svg("path", { class: "truth", d: truth.join("") }))];
  }

  function categories(top) {
    return DATA.categories.map(({ name }, k) => {
      const floor = top + (2 * k + 1.5) * row;
      const area = (end, fill) => {
        const tops = target.frames.map((step, frame) => `H${edge(step)}V${floor - 1.4 * row * target.ofCategory(frame, k)[end]}`);
        return svg("path", { d: `M${edge(0)} ${floor}${tops.join("")}H${edge(target.steps)}V${floor}Z`, fill });
      };
      const underline = { transform: `translate(0 ${floor + 3.5}) scale(1 0.25)`, class: "declared" };
      const declared = spells((step) => target.declared(step, k), 0, underline);
      return [rowName(name, floor - 0.6 * row, 10, false), clipped(area(1, "#e4e4e4"), area(0, "#8c8c8c")), declared];
    });
  }

  function conflict(top, height) {
    const y = linear(0, 1, top + height, top);
    const points = target.frames.map((step, frame) => [edge(step), y(target.floats.conflict[frame])]);
    return [scale(y, [0, 1]), clipped(svg("path", { d: path(points), fill: "none", stroke: "#666", "stroke-width": 1.4 }))];
  }

  function reports(top) {
    return DATA.sensors.map((sensor, s) => {
      const middle = top + (s + 0.5) * row;
      const marks = [];
      let taken = -Infinity;
      for (const frame of range(target.frames.length).filter((each) => inView(target.frames[each]))) {
        const [said, at] = [target.favoured(frame, s), x(target.ofSensor("measured", frame, s))];
        if (!said || at < left - 6 || at - taken < 7) continue;
        const place = (k) => middle + 12 * ((k + 0.5) / said.classes.length - 0.5);
        marks.push(...said.classes.map((c, k) => mark(c, at, place(k), 2.2 + 2.3 * said.sureness)));
        taken = at;
      }
      const distrust = spells((step) => target.distrusted(step, s), middle, { fill: "url(#hatch)" });
      const aside = Object.entries({ stuck: "#9aa3c4", erratic: "#e0a581" }).map(([why, fill]) => {
        const shade = spells((step) => target.setAside(step, s) === why, middle, { fill, opacity: 0.5 });
        shade.append(svg("title", {}, `set aside: ${why}`));
        return shade;
      });
      const aims = Object.entries({ looking: 1, turning: 0.35 }).map(([aim, opacity]) =>
        filled(spells((step) => target.aim(step, s) === aim, middle, { fill: "#b5d9f0", opacity }), {}, [svg("title", {}, aim)]),
      );
      return [rowName(sensor.name, middle, 10, false), aims, distrust, aside, marks];
    });
  }

  let bottom = 0;
  const panels = [
    ["Belief to plausibility", 170, beliefs],
    ["Hypothesis set", (CLASSES.length + rowOfNone) * row, hypothesisSet],
    ["Belief (dark) and plausibility of categories, underlined while declared", 2 * DATA.categories.length * row, categories],
    ["Conflict", 40, conflict],
    [target.tasked.includes(true) ? "Reports, on blue while the sensor is on this target" : "Reports", SENSORS.length * row, reports],
  ].filter(([, height]) => height).map(([title, height, draw]) => {
    const top = bottom + gap;
    bottom = top + height;
    return [tick(title, left, top - 10, "start"), draw(top, height)];
  });
  const cursor = svg("line", { class: "cursor", y1: gap - 3, y2: bottom });
  const follow = (event) => {
    if (event.buttons) goToTime(linear(left, right, times[0], end)(pointerX(drawing, event)));
  };
  const hatch = { id: "hatch", width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${width} ${bottom + 24}`, role: "img", "aria-label": "Timeline", pointerdown: follow, pointermove: follow },
    svg("pattern", hatch, svg("rect", { width: 1.6, height: 5, fill: "#aaa" })),
    svg("clipPath", { id: "view" }, svg("rect", { x: left - 4, width: right - left + 4, height: bottom })),
    panels,
    gridLine(left, bottom + 2, right, bottom + 2),
    ticks(times[0], end, 7).map((time) => tick(seconds(time), x(time), bottom + 14, "middle")),
    cursor,
  );
  return { drawing, from, to, moveTo: (time) => filled(cursor, { x1: x(time), x2: x(time) }, []) };
}
