// The state at one step, and the answer to "why was this class ruled out then?".
"use strict";

function decimal(value, places) {
  if (Number.isNaN(value)) return "–";
  return Number.isFinite(value) ? value.toFixed(places) : `${value < 0 ? "-" : ""}∞`;
}

const numeric = (tag, ...content) => html(tag, { class: "number" }, content);
const tableOf = (header, rows) => html("table", {}, html("thead", {}, html("tr", {}, header)), html("tbody", {}, rows));

function bar(from, to, shade) {
  const style = `left: ${from * 100}%; width: ${(to - from) * 100}%; background: ${shade}`;
  return html("span", { class: "bar" }, html("span", { style }));
}

function statusOf(target, step) {
  const kept = DATA.classes.filter((_, c) => target.inSet(step, c));
  const set = `Hypothesis set (${kept.length} of ${CLASSES.length}): ${kept.join(", ") || "empty"}.`;
  const truth = target.truthAt(step) ? `Truth: ${target.truthAt(step)}. ` : "";
  return `${truth}${target.unknown(step) ? "Outcome: none of these classes. " : ""}${set}`;
}

function asOf(target, step) {
  const held = target.frames[target.frameAt(step)];
  return `at ${seconds(target.time(step))}${held === step ? "" : ` (numbers as of ${seconds(target.time(held))})`}`;
}

function classesOf(target, step, chosen, choose) {
  const frame = target.frameAt(step);
  const rows = DATA.classes.map((name, c) => {
    const [belief, plausibility, probability] = ["belief", "plausibility", "probability"]
      .map((part) => target.ofClass(part, frame, c));
    const interval = [bar(belief, plausibility, colour(c)), ` ${decimal(belief, 2)}–${decimal(plausibility, 2)}`];
    const state = target.inSet(step, c) ? "in" : "out";
    const button = html("button", { type: "button", title: name, "aria-pressed": c === chosen }, key(c), shortened(name, 18));
    return html(
      "tr", { class: `${state} ${c === chosen ? "chosen" : ""}`, click: () => choose(c) },
      html("td", {}, button),
      html("td", {}, state),
      DATA.votes ? html("td", {}, bar(0, probability, colour(c))) : html("td", {}, interval),
      numeric("td", decimal(probability, 3)),
    );
  });
  const header = ["Class", "Set", DATA.votes ? "" : "Belief to plausibility"].map((name) => html("th", {}, name));
  const share = DATA.votes ? "Share of votes" : target.unknown(step) ? "Prob. if known" : "Probability";
  return tableOf([header, numeric("th", share)], rows);
}

// The class that `c` is weighed against: the leader, or the runner-up if `c` leads.
function rivalOf(target, frame, c) {
  const others = CLASSES.filter((other) => other !== c);
  return others[indexOfLeast(others.map((other) => target.ofClass("gap", frame, other)))] ?? c;
}

function weightsAgainst(target, frame, c) {
  const rival = rivalOf(target, frame, c);
  return SENSORS.map((s) => {
    const gaps = target.byClass("sensorGap", frame, s);
    return gaps[c] - gaps[rival] || 0;
  });
}

function whyOf(target, step, c, goToStep) {
  const frame = target.frameAt(step);
  const [name, rival] = [DATA.classes[c], rivalOf(target, frame, c)];
  const [kept, gap] = [target.inSet(step, c), target.ofClass("gap", frame, c)];
  let since = step;
  while (since >= 0 && target.inSet(since - 1, c) === kept) since -= 1;
  const parts = [`${name} has been in the set from the start. `];
  if (since >= 0) {
    const then = html("button", { type: "button", click: () => goToStep(since) }, seconds(target.time(since)));
    parts.splice(0, 1, `${name} ${kept ? "came back" : "was ruled out"} at `, then, ". ");
  }
  const exact = target.frames[frame] === step;
  const time = seconds(target.time(target.frames[frame]));
  parts.push(exact ? `At ${time} ` : `At ${time}, the latest time whose numbers this page holds, `);
  const lead = target.ofClass("gap", frame, rival);
  if (gap > 0) parts.push(`it is ${decimal(gap, 2)} behind ${DATA.classes[rival]} in ${MEASURE}`);
  else parts.push(lead > 0 ? `it leads ${DATA.classes[rival]} by ${decimal(lead, 2)} in ${MEASURE}` : "it shares the lead");
  const margin = DATA.thresholds?.[c] ?? null;
  parts.push(margin === null ? ". " : `; it goes when it is more than its margin of ${decimal(margin, 2)} behind. `);
  if (exact && margin !== null && kept === gap > margin + 1e-4) {
    const held = "It stays, as margins widen while a sensor is silent or in doubt, and on a track longer than calibration saw. ";
    parts.push(kept ? held : "Once out, it returns only when it leads. ");
  }
  const weights = weightsAgainst(target, frame, c);
  const sign = gap > 0 ? 1 : -1;
  const heeded = SENSORS.filter((s) => !target.distrusted(target.frames[frame], s));
  const witnesses = heeded.filter((s) => sign * weights[s] >= 0.05).sort((a, b) => sign * (weights[b] - weights[a]));
  if (witnesses.length) {
    const named = witnesses.slice(0, 3).map((s) => `${DATA.sensors[s].name} (${decimal(Math.abs(weights[s]), 1)})`);
    parts.push(`Most ${gap > 0 ? "against" : "for"} it${DATA.votes ? "" : ", before any discount"}: ${named.join(", ")}.`);
  }
  return parts;
}

function evidenceOf(target, step, chosen) {
  const frame = target.frameAt(step);
  const weights = weightsAgainst(target, frame, chosen);
  const largest = Math.max(1e-9, ...weights.filter(Number.isFinite).map(Math.abs));
  const shareClass = (c) => `number share ${c === chosen ? "chosen" : ""}`;
  const rows = DATA.sensors.map((sensor, s) => {
    const measured = target.ofSensor("measured", frame, s);
    const why = target.setAside(step, s) ? `set aside: ${target.setAside(step, s)} ` : "distrusted ";
    const doubt = target.distrusted(step, s) ? html("b", { class: "wrong" }, why) : [];
    const tip = 0.5 + Math.max(-1, Math.min(1, weights[s] / largest)) / 2;
    const shares = target.byClass("support", frame, s).map((share, c) => {
      const style = `background: rgb(86 180 233 / ${0.6 * share || 0})`;
      return html("td", { class: shareClass(c), style }, decimal(share * 100, 0));
    });
    return html(
      "tr", {},
      html("td", { title: sensor.name }, shortened(sensor.name)),
      numeric("td", target.unused[s] ? "no say of its own" : [doubt, decimal(target.ofSensor("trust", frame, s), 2)]),
      numeric("td", `${decimal(weights[s], 1)} `, bar(Math.min(tip, 0.5), Math.max(tip, 0.5), tip > 0.5 ? "var(--wrong)" : "var(--accent)")),
      numeric("td", Number.isNaN(measured) ? "none yet" : seconds(+measured.toPrecision(7))),
      shares,
      numeric("td", decimal(target.ignorance(frame, s), 2)),
    );
  });
  const upright = DATA.classes.map((name) => shortened(name, 18)).join("   ").length > 90 ? "upright" : "";
  const header = [
    html("th", {}, "Sensor"),
    ["Trust", `Against ${shortened(DATA.classes[chosen], 18)}`, "Latest report"].map((name) => numeric("th", name)),
    DATA.classes.map((name, c) => html("th", { class: `${shareClass(c)} ${upright}`, title: name }, html("span", {}, shortened(name, 18)))),
    numeric("th", "Ignorance"),
  ];
  return tableOf(header, rows);
}
