// Ties the slider, the play button and the choice of target and class to every view of a run.
"use strict";

const targets = DATA.targets.map((packed) => new Target(packed));
const slider = byId("slider");
const lastPlace = DATA.times.length - 1;
const stories = [...document.querySelectorAll(".story")];
let target, timeline, drawMap, changes;
const classChoice = byId("class");
let playing = null;

function chooseTarget(index) {
  byId("target").selectedIndex = index;
  redraw();
}

// Everything follows from the controls, which the browser may have set.
function redraw() {
  const index = byId("target").selectedIndex;
  target = targets[index];
  stories.forEach((story, each) => (story.hidden = each !== index));
  changes = range(target.steps).filter((step) => target.changesAt(step)).map((step) => target.place(step));
  drawMap = mapOf(targets, roomIn(byId("map")), chooseTarget);
  timeline = null;
  goTo(slider.valueAsNumber);
}

// Keeps the timeline's window, unless the place has left it.
function showOnTimeline(place) {
  if (!timeline || place < timeline.from || place >= timeline.to) {
    const size = Math.min(Number(byId("zoom").value), DATA.times.length);
    const from = Math.max(0, Math.min(place - Math.floor(size / 4), DATA.times.length - size));
    timeline = timelineOf(target, from, from + size, roomIn(byId("timeline")), chooseClass);
    update(byId("timeline"), timeline.drawing);
  }
  markChoices(byId("timeline"), timeline.x(DATA.times[place]));
}

// Puts a timeline's cursor at `x`, and underlines the chosen class.
function markChoices(drawing, x) {
  filled(drawing.querySelector(".cursor"), { x1: x, x2: x }, []);
  drawing.querySelectorAll(".class-name").forEach((name, c) => name.classList.toggle("chosen", c === classChoice.selectedIndex));
}

function goToPointer(event, start) {
  const { from, to, x, namesEnd } = timeline;
  const drawing = byId("timeline").firstChild;
  if (pointerX(drawing, start) < namesEnd) return;
  goTo(from + nearest(DATA.times.slice(from, to).map(x), pointerX(drawing, event)));
}

// The story is far below the panel that explains its lines.
function explain(time, label) {
  if (DATA.classes.includes(label)) classChoice.selectedIndex = DATA.classes.indexOf(label);
  goTo(nearest(DATA.times, time));
  const panel = byId("explanation");
  panel.style.scrollMarginTop = `${byId("controls").offsetHeight + 12}px`;
  panel.scrollIntoView();
  panel.focus({ preventScroll: true });
}

// A drawing cannot break across pages, so on paper each panel is a drawing with its own time axis.
function printTimeline() {
  const sheet = html("div", { class: "sheet" });
  byId("timeline").before(sheet);
  const { drawing, x, panels, axis } = timelineOf(target, timeline.from, timeline.to, sheet.clientWidth, chooseClass);
  markChoices(drawing, x(DATA.times[slider.valueAsNumber]));
  const strip = ({ top, height }) => filled(drawing.cloneNode(true), { viewBox: `0 ${top} ${sheet.clientWidth} ${height}` }, []);
  sheet.append(...panels.map((panel) => html("figure", {}, strip(panel), strip(axis))));
}

function chooseClass(c) {
  classChoice.selectedIndex = c;
  goTo(slider.valueAsNumber);
  document.querySelector("#classes .chosen button")?.focus({ preventScroll: true });
}

const changeBefore = () => changes.findLast((place) => place < slider.valueAsNumber);
const changeAfter = () => changes.find((place) => place > slider.valueAsNumber);

// Go to a change of the set, and explain a class that moved there.
function visit(place) {
  const step = target.stepAt(place);
  const moved = CLASSES.filter((c) => target.inSet(step, c) !== target.inSet(step - 1, c));
  if (moved.length && !moved.includes(classChoice.selectedIndex)) classChoice.selectedIndex = moved[0];
  goTo(place);
}

function goTo(place) {
  const [step, time] = [target.stepAt(place), DATA.times[place]];
  const chosenClass = classChoice.selectedIndex;
  slider.value = place;
  slider.setAttribute("aria-valuetext", seconds(time));
  byId("clock").value = seconds(time);
  byId("previous").disabled = changeBefore() === undefined;
  byId("next").disabled = changeAfter() === undefined;
  showOnTimeline(place);
  update(byId("map"), drawMap(target, place));
  byId("stranger").hidden = step === null || !target.unknown(step);
  const absent = `${target.name} is not there at this time.`;
  const state = step !== null && target.inSet(step, chosenClass) ? "in the set" : "ruled out";
  const nothing = { status: absent, question: absent, "as-of": [], why: [], classes: [], evidence: [] };
  const views = step === null ? nothing : {
    "as-of": asOf(target, step),
    status: statusOf(target, step),
    question: `Why is ${DATA.classes[chosenClass]} ${state} at ${seconds(time)}?`,
    why: whyOf(target, step, chosenClass, (own) => goTo(target.place(own))),
    classes: classesOf(target, step, chosenClass, chooseClass),
    evidence: evidenceOf(target, step, chosenClass),
  };
  for (const [id, content] of Object.entries(views)) update(byId(id), content);
}

// A run of any length plays in at most about twenty seconds.
function playOrPause() {
  if (playing === null) {
    if (slider.valueAsNumber === lastPlace) goTo(0);
    playing = setInterval(() => {
      goTo(Math.min(slider.valueAsNumber + Math.ceil(DATA.times.length / 120), lastPlace));
      if (slider.valueAsNumber === lastPlace) playOrPause();
    }, 160);
  } else {
    clearInterval(playing);
    playing = null;
  }
  byId("play").textContent = playing === null ? "Play" : "Pause";
}

function start() {
  filled(byId("target"), { change: redraw }, []);
  filled(slider, { input: () => goTo(slider.valueAsNumber) }, []);
  filled(byId("zoom"), { change: redraw }, []).hidden = DATA.times.length <= 100;
  filled(byId("timeline"), pointing(goToPointer), []);
  byId("play").addEventListener("click", playOrPause);
  byId("previous").addEventListener("click", () => visit(changeBefore()));
  byId("next").addEventListener("click", () => visit(changeAfter()));
  for (const button of document.querySelectorAll(".story button")) {
    button.addEventListener("click", () => explain(+button.dataset.time, button.dataset.label));
  }
  keepDrawn(redraw);
  addEventListener("beforeprint", printTimeline);
}

if (DATA.times.length) start();
