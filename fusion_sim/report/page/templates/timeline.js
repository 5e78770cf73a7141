// A target's timeline: why classes go, the hypothesis set, and the sensors' reports and health.
"use strict";

const HEALTH = {
  trusted: "var(--ground)",
  "no say of its own": "none",
  distrusted: "url(#hatch)",
  stuck: "var(--stuck)",
  erratic: "var(--erratic)",
  conflicting: "var(--conflicting)",
};

// Draws the slider's places from `from` up to `to`. `x` gives a time's place in the drawing.
function timelineOf(target, from, to, width, chooseClass) {
  const fitted = (name) => shortened(name, width < 500 ? 14 : 20);
  const names = [...DATA.classes, ...[...DATA.sensors, ...DATA.categories].map((each) => each.name), "none of these"];
  const [left, right, row, gap] = [24 + Math.max(...names.map(fitted).map(textWidth)), width - 20, 17, 30];
  const namesEnd = left - 5;
  const times = DATA.times.slice(from, to);
  const end = DATA.times[to] ?? times.at(-1) + (times.length > 1 ? times.at(-1) - times.at(-2) : 1) / 2;
  // A sensor's aim is that of the period before an estimate, so the first such period needs room.
  const begin = from === target.first && target.tasked.includes(true) ? target.periodStart(0) : times[0];
  const x = linear(begin, end, left, right);
  const edge = (step) => x(DATA.times[target.place(step)] ?? end);
  const inView = (step) => target.place(step) >= from && target.place(step) < to;
  const clipped = (...nodes) => svg("g", { "clip-path": "url(#view)" }, nodes);
  const steps = range(target.steps).filter(inView);
  const frames = range(target.frames.length).filter((frame) => inView(target.frames[frame]));
  const isTruth = (name) => target.truth.some((spell) => spell[2] === name);
  const strange = target.truth.some((spell) => !DATA.classes.includes(spell[2]));
  const rowOfNone = strange || steps.some((step) => target.unknown(step));

  // Pairs of a left and a right edge, with those that touch made into one.
  function joined(pairs) {
    const found = [];
    for (const [start, stop] of pairs) {
      if (start === found.at(-1)?.[1]) found.at(-1)[1] = stop;
      else found.push([start, stop]);
    }
    return found;
  }

  // An estimate holds until the next one, and the looks behind it come before it.
  const spans = (holds) => joined(steps.filter(holds).map((step) => [edge(step), edge(step + 1)]));
  const periods = range(target.steps).filter((step) => inView(step) || (step > 0 && inView(step - 1)));
  const spansBefore = (holds) => joined(periods.filter(holds).map((step) => [x(target.periodStart(step)), edge(step)]));

  function bars(edges, middle, attributes) {
    const bar = ([start, stop]) => `M${start} ${middle - 6.5}H${Math.max(stop, start + 0.4)}v13H${start}Z`;
    return svg("path", { d: edges.map(bar).join(""), ...attributes });
  }

  const spells = (holds, middle, attributes) => bars(spans(holds), middle, attributes);

  function rowName(name, middle, inset, bold) {
    const attributes = { x: left - inset, y: middle, "text-anchor": "end", "font-weight": bold ? 700 : 400 };
    return svg("text", attributes, fitted(name), svg("title", {}, name));
  }

  // Each gap is a multiple of its class's own margin, so one line is the margin of all. Nothing is a
  // multiple of zero or infinity, so then gaps are drawn as they are, with a line for each margin.
  // The scale closes up towards the floor, which an infinite gap reaches.
  const margins = DATA.thresholds?.every((margin) => margin > 0) ? DATA.thresholds : null;
  const ownMargins = CLASSES.filter((c) => !margins && Number.isFinite(DATA.thresholds?.[c]));

  function gaps(top, height) {
    const y = (multiple) => top + height * (1 - 1 / (1 + multiple));
    const scale = margins ? [[0, "leads"], [1, "margin"], [3, "3 margins"], [10, "10 margins"]] : [0, 2, 5, 15, 50].map((value) => [value / 5, String(value)]);
    const lines = CLASSES.map((c) => {
      const point = (frame) => [edge(target.frames[frame]), y(target.ofClass("gap", frame, c) / (margins?.[c] ?? 5) || 0)];
      const exits = frames.filter((frame) => target.inSet(target.frames[frame] - 1, c) && !target.inSet(target.frames[frame], c));
      const look = { class: isTruth(DATA.classes[c]) ? "line true" : "line", stroke: colour(c) };
      return svg("g", { class: "series" }, svg("path", { d: path(frames.map(point)), ...look }), exits.map((frame) => mark(c, ...point(frame), 4)));
    });
    const marginLine = (c) => {
      const level = y(DATA.thresholds[c] / 5);
      return svg("line", { class: "margin", x1: left, x2: right, y1: level, y2: level, stroke: colour(c) });
    };
    return [
      margins ? svg("rect", { class: "beyond", x: left, y: y(1), width: right - left, height: height / 2 }) : [],
      scale.map(([multiple, name]) => [gridLine(left, y(multiple), right, y(multiple)), tick(name, left - 8, y(multiple), "end")]),
      ownMargins.map(marginLine),
      lines,
    ];
  }

  function stretches(top) {
    return clipped(target.segments.filter(([start, stop]) => target.place(start) < to && target.place(stop) > from).map(([start, stop, name]) => {
      const c = DATA.classes.indexOf(name);
      const edges = [Math.max(edge(start), left), Math.min(edge(stop), right)];
      const bar = bars([edges], top + row / 2, { class: "stretch", fill: c < 0 ? "var(--rule)" : colour(c), opacity: 0.6 });
      const words = svg("text", { class: "state", x: edges[0] + 3, y: top + row / 2 }, name);
      return [filled(bar, {}, [svg("title", {}, name)]), edges[1] - edges[0] > textWidth(name) ? words : []];
    }));
  }

  function hypothesisSet(top) {
    const middle = (index) => top + (index + 0.5) * row;
    const rows = DATA.classes.map((name, c) => [
      svg(
        "g", { class: "class-name", click: () => chooseClass(c) },
        svg("rect", { y: middle(c) - row / 2, width: namesEnd, height: row, fill: "transparent" }),
        rowName(name, middle(c), 22, isTruth(name)),
        mark(c, left - 12, middle(c), 4.2),
      ),
      spells((step) => target.inSet(step, c), middle(c), { fill: colour(c), opacity: 0.6 }),
    ]);
    const last = middle(CLASSES.length);
    if (rowOfNone) {
      rows.push([rowName("none of these", last, 22, strange), spells((step) => target.unknown(step), last, { fill: "var(--rule)" })]);
    }
    const crowded = target.truth.filter(([start]) => inView(start)).length > 40; // its steps would hide the bars
    const truth = target.truth.map(([start, stop, name], index) => {
      const y = DATA.classes.includes(name) ? middle(DATA.classes.indexOf(name)) : last;
      const follows = target.truth[index - 1]?.[1] === start; // or else the truth was unknown
      return `${follows && !crowded ? "L" : "M"}${edge(start)} ${y}H${edge(stop)}`;
    });
    return [rows, clipped(svg("path", { class: "truth", d: truth.join("") }))];
  }

  function tracks(top) {
    const middle = top + row / 2;
    const close = filled(spells((step) => target.maySwap(step), middle, { fill: "var(--erratic)" }), {}, [svg("title", {}, "tracks may swap")]);
    const held = target.tracks.map(([start, stop]) => bars([[edge(start), edge(stop)]], middle, { fill: "var(--ground)" }));
    const names = target.tracks.map(([start, stop, number], index) => [
      index && number !== target.tracks[index - 1][2] ? swapMark(edge(start), middle) : [],
      edge(stop) - edge(start) > 24 ? svg("text", { class: "state", x: edge(start) + 7, y: middle }, String(number)) : [],
    ]);
    return [rowName("track", middle, 10, false), clipped(held, close, names)];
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
      return [rowName(name, floor - 0.6 * row, 10, false), clipped(area(1, "var(--faint)"), area(0, "var(--muted)")), declared];
    });
  }

  // A sensor's reports that have room, and whether any others are left out.
  function heard(s) {
    const drawn = [];
    let [thinned, previous] = [false, frames[0] ? target.ofSensor("serial", frames[0] - 1, s) : -1];
    for (const frame of frames) {
      const [said, at] = [target.favoured(frame, s), x(target.ofSensor("measured", frame, s))];
      const arrivals = target.ofSensor("serial", frame, s) - previous;
      const crowded = at - drawn.at(-1)?.at < 7;
      if (arrivals && said && at >= left - 6 && !crowded) drawn.push({ ...said, at });
      thinned ||= arrivals > 1 || Boolean(arrivals && said && crowded);
      previous += arrivals;
    }
    return { drawn, thinned };
  }
  const hearings = SENSORS.map(heard);

  function reports(top) {
    return DATA.sensors.map((sensor, s) => {
      const middle = top + (s + 0.5) * row;
      const marks = hearings[s].drawn.map(({ classes, sureness, at }) =>
        classes.map((c, k) => mark(c, at, middle + 12 * ((k + 0.5) / classes.length - 0.5), 2.2 + 2.3 * sureness)));
      const aims = Object.entries({ looking: 1, turning: 0.35 }).map(([aim, opacity]) =>
        filled(bars(spansBefore((step) => target.aim(step, s) === aim), middle, { fill: "var(--beam)", opacity }), {}, [svg("title", {}, aim)]),
      );
      return [rowName(sensor.name, middle, 10, false), clipped(aims), marks];
    });
  }

  function states(s, middle) {
    return Object.entries(HEALTH).map(([state, fill]) => {
      const edges = spans((step) => target.health(step, s) === state);
      const roomy = edges.filter(([start, stop]) => stop - start > textWidth(state));
      const shade = filled(bars(edges, middle, { fill }), {}, [svg("title", {}, state)]);
      return [shade, roomy.map(([start]) => svg("text", { class: `state ${state}`, x: start + 3, y: middle }, state))];
    });
  }

  // Its name starts with the bar, unless that would run off the drawing.
  function fault({ start, end: stop, label }, middle) {
    const edges = [Math.max(x(start), left), Math.min(x(stop ?? end), right)];
    const text = shortened(label, 34);
    const words = svg("text", { class: "state", x: Math.min(edges[0] + 3, width - textWidth(text)), y: middle }, text);
    return svg("g", { class: "fault" }, tick("injected fault", left - 10, middle, "end"), bars([edges], middle, {}), words);
  }

  const healthRows = DATA.sensors.flatMap(({ name, faults }, s) => [
    (middle) => [rowName(name, middle, 10, false), states(s, middle)],
    ...faults.filter((each) => each.start < end && (each.end ?? end) > times[0]).map((each) => (middle) => fault(each, middle)),
  ]);
  const health = (top) => healthRows.map((draw, index) => draw(top + (index + 0.5) * row));

  const remarks = [
    hearings.some((each) => each.thinned) ? ", thinned to fit" : "",
    target.tasked.includes(true) ? ", on blue while aimed here" : "",
  ];
  let bottom = 0;
  const panels = [
    ["Stretches, in hindsight", target.segments.length ? row : 0, stretches],
    [margins ? "Gap to the leader: past its margin, a class goes" : `Gap to the leader, in ${MEASURE}${ownMargins.length ? " (dotted: margins)" : ""}`, 140, gaps],
    ["Hypothesis set", (CLASSES.length + rowOfNone) * row, hypothesisSet],
    ["Its track, orange while it may swap with another", DATA.tracker ? row : 0, tracks],
    ["Belief in categories, underlined while declared", 2 * DATA.categories.length * row, categories],
    [`Reports${remarks.join("")}`, SENSORS.length * row, reports],
    ["Sensor health", healthRows.length * row, health],
  ].filter(([, height]) => height).map(([title, height, draw]) => {
    const top = bottom + gap;
    bottom = top + height;
    const heading = svg("text", { class: "heading", x: width < 500 ? 0 : left, y: top - 13 }, title);
    return { top: top - gap + 6, height: height + gap - 5, nodes: [heading, draw(top, height)] };
  });
  const hatch = { id: "hatch", width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${width} ${bottom + 24}`, role: "img", "aria-label": "Timeline" },
    svg("pattern", hatch, svg("rect", { width: 1.6, height: 5, fill: "var(--rule)" })),
    svg("clipPath", { id: "view" }, svg("rect", { x: left - 4, width: right - left + 4, height: bottom })),
    panels.map((panel) => panel.nodes),
    svg("line", { class: "cursor", y1: gap - 3, y2: bottom }),
    gridLine(left, bottom + 2, right, bottom + 2),
    ticks(begin, end, (right - left) / 75).map((time) => tick(seconds(time), x(time), bottom + 14, "middle")),
  );
  return { drawing, from, to, x, namesEnd, panels, axis: { top: bottom + 1, height: 23 } };
}
