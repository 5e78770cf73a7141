// The map of sensors and targets, or a diagram of the sensors where no target has a place.
"use strict";

const MAP = { height: 300, margin: 34 };

// Returns a function that draws the map at a place on the slider, with one target chosen.
function mapOf(targets, width, choose) {
  const placed = targets.filter((target) => target.floats.positions.length);
  const routes = placed.map((target) => target.frames.map((_, frame) => target.position(frame)));
  const fixed = [...DATA.sensors.map((sensor) => sensor.route ?? [sensor.position]), ...DATA.deadlines.map((each) => each.points)];
  const { project, zoom } = projection([...fixed.flat(), ...routes.flat()], width);
  const centre = [width / 2, MAP.height / 2];
  const ring = SENSORS.map((s) => {
    const angle = (2 * Math.PI * s) / SENSORS.length;
    return [centre[0] - 0.38 * width * Math.cos(angle), centre[1] - 118 * Math.sin(angle)];
  });
  const line = (points, look, title) => svg("path", { d: path(points.map(project)), fill: "none", ...look }, svg("title", {}, title));
  const ground = svg(
    "g", {},
    DATA.sensors.filter((sensor) => sensor.route).map(({ route, name }) => line(route, { stroke: "var(--muted)", "stroke-dasharray": "1 3" }, `The path of ${name}`)),
    DATA.deadlines.map(({ points, name }) => line(points, { class: "deadline", stroke: "var(--wrong)", "stroke-dasharray": "7 4" }, `The deadline of ${name}`)),
    routes.map((route) => svg("path", { d: path(route.map(project)), fill: "none", stroke: "var(--rule)" })),
    scaleBar(zoom),
  );

  return (chosen, place) => {
    const real = placed.includes(chosen);
    const sites = DATA.sensors.map((sensor) => project(positionAt(sensor, DATA.times[place])));
    const spots = real ? sites : ring;
    // In the diagram, sensors that choose among the targets need them all in view.
    const shown = real ? placed : chosen.tasked.includes(true) ? targets : [chosen];
    const seat = (target) => {
      const angle = (2 * Math.PI * shown.indexOf(target)) / shown.length;
      return shown.length > 1 ? [centre[0] + 75 * Math.sin(angle), centre[1] - 60 * Math.cos(angle)] : centre;
    };
    const where = (target) => (real ? project(target.position(target.frameAt(target.stepAt(place)))) : seat(target));
    const present = shown.filter((target) => target.stepAt(place) !== null);
    const step = chosen.stepAt(place);
    const links = step === null ? [] : SENSORS.map((s) => link(chosen, step, s, spots[s], where(chosen)));
    const beams = present.map((target) => SENSORS.map((s) => beam(target, target.stepAt(place), s, spots[s], where(target))));
    const others = present.filter((target) => target !== chosen);
    const marks = present.map((target) => {
      const [cx, cy] = where(target);
      const look = { class: target === chosen ? "target chosen" : "target", r: target === chosen ? 6 : 4.5 };
      return svg("circle", { cx, cy, ...look, click: () => choose(targets.indexOf(target)) }, svg("title", {}, target.name));
    });
    const named = (target) => ({ at: where(target), text: shortened(target.name), weight: 600 });
    const posts = postsAt(spots);
    const names = labels([...present.filter((target) => target === chosen).map(named), ...posts, ...others.map(named)], width);
    const squares = posts.map(({ at: [x, y], title }) =>
      svg("rect", { class: "sensor", x: x - 4, y: y - 4, width: 8, height: 8 }, svg("title", {}, title)));
    byId("map-caption").textContent =
      (real ? "North is up. " : "This target has no position, so this is a diagram. ") +
      (real && DATA.deadlines.length ? "Long red dashes are a deadline. " : "") +
      (real && DATA.sensors.some((sensor) => sensor.ranges) ? "Ranges are those for this target's class. " : "") +
      "Each line has the mark of the class that the sensor last favoured, and is dashed under distrust." +
      (chosen.tasked.includes(true) ? " A blue beam is where a sensor is looking, and a dotted one where it is turning." : "") +
      (DATA.tracker ? " Blue lines are tracks, and a cross is a change of track. Dots and rays are the latest reports; no track took a hollow one." : "");
    const attributes = { viewBox: `0 0 ${width} ${MAP.height}`, role: "img", "aria-label": "Map" };
    const covered = DATA.sensors.map((sensor, s) => coverage(sensor, sites[s], zoom, chosen.truthAt(step ?? 0)));
    const layers = [real ? [covered, ground.cloneNode(true)] : [], trackLayers(project, place), beams, links, squares, names, marks];
    return svg("svg", attributes, layers.map((layer) => svg("g", {}, layer)));
  };
}

// One scale for both axes, which fits all the points. `zoom` is pixels per unit of distance.
function projection(points, width) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]).sort((a, b) => a - b));
  const fit = (values, room) => (room - 2 * MAP.margin) / (values.at(-1) - values[0]);
  const tightest = Math.min(fit(xs, width), fit(ys, MAP.height));
  const zoom = Number.isFinite(tightest) ? tightest : 1;
  const [midX, midY] = [xs, ys].map((values) => (values[0] + values.at(-1)) / 2);
  return { zoom, project: ([x, y]) => [width / 2 + (x - midX) * zoom, MAP.height / 2 - (y - midY) * zoom] };
}

// A sensor that moves goes straight from one waypoint to the next, and rests at either end.
function positionAt({ position, route, route_times: times }, time) {
  const last = route ? times.findLastIndex((each) => each <= time) : -1;
  if (last < 0) return position;
  if (last === route.length - 1) return route[last];
  const share = (time - times[last]) / (times[last + 1] - times[last]);
  return route[last].map((from, axis) => from + share * (route[last + 1][axis] - from));
}

function coverage(sensor, [x, y], zoom, truth) {
  const { bearing, width } = sensor.field_of_view ?? { bearing: 0, width: 360 };
  if (sensor.range === null && width === 360) return [];
  const radius = Math.min((sensor.ranges?.[truth] ?? sensor.range ?? Infinity) * zoom, 4 * MAP.height);
  const arc = range(91).map((part) => {
    const angle = ((bearing + width * (part / 90 - 0.5)) * Math.PI) / 180;
    return [x + radius * Math.sin(angle), y - radius * Math.cos(angle)];
  });
  const d = `${path(width === 360 ? arc : [[x, y], ...arc])}Z`;
  return svg("path", { d, fill: "var(--accent)", "fill-opacity": 0.03, stroke: "var(--beam)" });
}

function scaleBar(zoom) {
  const length = ticks(0, 160 / zoom, 2)[1];
  const y = MAP.height - 6;
  const text = `${length.toLocaleString("en", { maximumSignificantDigits: 3 })} ${DATA.unit ?? "in the positions' unit"}`;
  return [svg("path", { d: `M4 ${y}h${length * zoom}`, stroke: "var(--muted)" }), tick(text, 4, y - 9, "start")];
}

function beam(target, step, s, [x1, y1], [x2, y2]) {
  const aim = target.aim(step, s);
  if (!aim) return [];
  const look = { class: "beam", stroke: "var(--beam)", "stroke-width": 7, "stroke-dasharray": aim === "turning" ? "3 5" : "none" };
  return svg("line", { x1, y1, x2, y2, ...look }, svg("title", {}, `${DATA.sensors[s].name} is ${aim}: ${target.name}`));
}

function link(target, step, s, [x1, y1], [x2, y2]) {
  const said = target.favoured(target.frameAt(step), s);
  if (!said || (target.tasked[s] && target.aim(step, s) !== "looking")) return [];
  const dashes = target.distrusted(step, s) ? "4 4" : "none";
  const along = 0.3 + 0.12 * (s % 4); // sensors at one site keep their marks apart
  return [
    svg("line", { x1, y1, x2, y2, stroke: colour(said.classes[0]), "stroke-width": 1.3, "stroke-dasharray": dashes }),
    ...said.classes.map((c, k) => mark(c, x1 + along * (x2 - x1) + 9 * k, y1 + along * (y2 - y1), 5)),
  ];
}

// Sensors that stand together share a mark and a label.
function postsAt(spots) {
  const first = spots.map(([x, y]) => spots.findIndex((other) => Math.hypot(other[0] - x, other[1] - y) < 8));
  return [...new Set(first)].map((post) => {
    const names = SENSORS.filter((s) => first[s] === post).map((s) => DATA.sensors[s].name);
    const text = names.length > 3 ? `${names.length} sensors` : names.map((name) => shortened(name, 16)).join(", ");
    return { at: spots[post], text, title: names.join(", "), weight: 400 };
  });
}

// Each label in turn takes the first free place around its mark. With none, the mark's title must do.
function labels(wanted, width) {
  const scale = { x: 85, y: MAP.height - 10, across: 85, down: 12 };
  const taken = [scale, ...wanted.map(({ at: [x, y] }) => ({ x, y, across: 5, down: 5 }))];
  const apart = (a, b) => Math.abs(a.x - b.x) >= a.across + b.across || Math.abs(a.y - b.y) >= a.down + b.down;
  return wanted.map(({ at: [x, y], text, weight }) => {
    const across = textWidth(text) / 2 + 1;
    const sides = [[0, -17], [0, 17], [1, 0], [-1, 0], [1, -17], [-1, -17], [1, 17], [-1, 17], [0, -34], [0, 34]];
    const box = sides
      .map(([side, drop]) => ({ x: Math.max(across, Math.min(x + side * (across + 8), width - across)), y: y + drop, across, down: 8 }))
      .find((each) => each.y > 7 && each.y < MAP.height - 7 && taken.every((other) => apart(each, other)));
    if (!box) return [];
    taken.push(box);
    return svg("text", { class: "label", x: box.x, y: box.y, "font-weight": weight }, text);
  });
}
