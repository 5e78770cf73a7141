// What the map shows of a tracker: its tracks so far, the latest reports, and the changes of track.
"use strict";

const RECENT = 3; // estimates for which a report stays on the map

function trackLayers(project, place) {
  if (!DATA.tracker) return [];
  const [now, since] = [DATA.times[place], DATA.times[place - RECENT] ?? -Infinity];
  const reports = DATA.tracker.reports.filter(([time]) => time > since && time <= now).map(([, x, y, bearing, track]) => {
    const [cx, cy] = project([x, y]);
    const look = { class: "report", stroke: "var(--muted)" };
    if (bearing === null) return svg("circle", { cx, cy, r: 1.8, fill: track ? "var(--muted)" : "none", ...look });
    const [angle, far] = [(bearing * Math.PI) / 180, 4 * MAP.height];
    return svg("line", { x1: cx, y1: cy, x2: cx + far * Math.sin(angle), y2: cy - far * Math.cos(angle), opacity: 0.25, ...look });
  });
  const tracks = DATA.tracker.tracks.filter(({ points }) => points[0][0] <= now).map(({ number, points }) => {
    const d = path(points.filter(([time]) => time <= now).map(([, x, y]) => project([x, y])));
    const look = { class: "track", fill: "none", stroke: "var(--accent)", opacity: points.at(-1)[0] < now ? 0.35 : 1 };
    return svg("path", { d, ...look }, svg("title", {}, `track ${number}`));
  });
  const swaps = DATA.tracker.swaps.filter(([time]) => time <= now).map(([, x, y]) => swapMark(...project([x, y])));
  return [reports, tracks, swaps];
}

const swapMark = (x, y) =>
  svg("path", { class: "swap", d: `M${x - 4} ${y - 4}l8 8m0-8l-8 8`, stroke: "var(--wrong)", "stroke-width": 1.8 }, svg("title", {}, "change of track"));
