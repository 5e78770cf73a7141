// One target's estimates, unpacked. Flags are known at every step, and numbers at every frame.
"use strict";

const CLASSES = range(DATA.classes.length);
const SENSORS = range(DATA.sensors.length);
const MEASURE = DATA.votes ? "votes" : "log-plausibility";
const seconds = (time) => `${+time.toFixed(6)} s`;

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

// IEEE 754 half precision, for which older browsers have no array.
function fromHalf(bits) {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - 15);
}

class Target {
  constructor({ bits, floats, halves, ...rest }) {
    Object.assign(this, rest);
    const unpacked = (packed, read) =>
      Object.fromEntries(Object.entries(packed).map(([name, text]) => [name, read(bytesOf(text))]));
    this.bits = unpacked(bits, (bytes) => bytes);
    this.floats = unpacked(floats, (bytes) => new Float32Array(bytes.buffer));
    this.halves = unpacked(halves, (bytes) => new Uint16Array(bytes.buffer));
  }

  // A step's place on the slider. Places are listed only if other targets' times lie between them.
  place(step) {
    const { places } = this.floats;
    return places.length ? places[step] ?? places.at(-1) + 1 : this.first + step;
  }

  time(step) { return DATA.times[this.place(step)]; }
  periodStart(step) {
    if (step > 0) return this.time(step - 1);
    return this.steps > 1 ? 2 * this.time(0) - this.time(1) : 0;
  }
  truthAt(step) { return this.truth.find(([start, end]) => start <= step && step < end)?.[2]; }
  frameAt(step) { return this.frames.findLastIndex((each) => each <= step); }

  // The target's own step at a place on the slider, or null while it is not there.
  stepAt(place) {
    if (place < this.first || place >= this.place(this.steps)) return null;
    const { places } = this.floats;
    return places.length ? places.findLastIndex((each) => each <= place) : place - this.first;
  }

  flag(name, index) { return Boolean((this.bits[name][index >> 3] >> (index & 7)) & 1); }
  inSet(step, c) { return step < 0 || this.flag("inSet", step * CLASSES.length + c); }
  unknown(step) { return step >= 0 && this.flag("unknown", step); }
  maySwap(step) { return step >= 0 && this.flag("maySwap", step); }
  distrusted(step, s) { return this.flag("distrusted", step * SENSORS.length + s); }
  setAside(step, s) { return ["stuck", "erratic", "conflicting"].find((why) => this.flag(why, step * SENSORS.length + s)); }
  health(step, s) {
    if (this.unused[s]) return "no say of its own";
    return this.setAside(step, s) ?? (this.distrusted(step, s) ? "distrusted" : "trusted");
  }
  aim(step, s) { return this.tasked[s] && ["looking", "turning"].find((aim) => this.flag(aim, step * SENSORS.length + s)); }
  declared(step, k) { return !this.unknown(step) && CLASSES.every((c) => !this.inSet(step, c) || DATA.categories[k].classes.includes(DATA.classes[c])); }
  ofCategory(frame, k) { return [0, 1].map((end) => fromHalf(this.halves.categories[2 * (k * this.frames.length + frame) + end])); }

  changesAt(step) {
    const moved = CLASSES.some((c) => this.inSet(step, c) !== this.inSet(step - 1, c));
    return moved || this.unknown(step) !== this.unknown(step - 1);
  }

  ofClass(name, frame, c) { return this.floats[name][frame * CLASSES.length + c]; }
  ofSensor(name, frame, s) { return this.floats[name][frame * SENSORS.length + s]; }
  position(frame) { return [...this.floats.positions.slice(2 * frame, 2 * frame + 2)]; }
  ignorance(frame, s) { return fromHalf(this.halves.ignorance[frame * SENSORS.length + s]); }

  byClass(name, frame, s) {
    const start = (frame * SENSORS.length + s) * CLASSES.length;
    return CLASSES.map((c) => fromHalf(this.halves[name][start + c]));
  }

  // The classes that a sensor's latest report favours, and how surely from 0 to 1; null if none.
  favoured(frame, s) {
    const support = this.byClass("support", frame, s);
    const [most, even] = [Math.max(...support), 1 / CLASSES.length];
    if (!(most > Math.min(...support))) return null;
    const classes = range(CLASSES.length).filter((c) => support[c] === most);
    return { classes, sureness: (most - even) / (1 - even) };
  }
}
