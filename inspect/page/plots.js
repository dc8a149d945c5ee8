// Plots of tick time and events. Each answer of the handler gives one sample.

import { $, begin, brief, colour, duration, el, roundStep, setText } from "./dom.js";

// In the handler's order.
export const phases = [
  { name: "your jobs", ink: "host" },
  { name: "volumes", ink: "volumes", part: "volumes" },
  { name: "fence", ink: "fence" },
  { name: "regions", ink: "regions", part: "regions" },
  { name: "pairs", ink: "pairs", part: "pairs" },
  { name: "views", ink: "views", part: "views" },
];

const events = [
  { name: "enter", ink: "regions", part: "regions", counter: "Enters" },
  { name: "leave", ink: "fence", part: "regions", counter: "Leaves" },
  { name: "dwell", ink: "host", part: "regions", counter: "Dwells" },
  { name: "pair enter", ink: "pairs", part: "pairs", counter: "Enters" },
  { name: "pair leave", ink: "volumes", part: "pairs", counter: "Leaves" },
  { name: "appear", ink: "views", part: "views", counter: "Appeared" },
  { name: "disappear", ink: "good", part: "views", counter: "Disappeared" },
];

export const windowMS = 30_000;
const sum = (list) => list.reduce((a, b) => a + b, 0);

class Plot {
  samples = []; // { at, values, peak, afterBreak }
  broken = false; // time has passed unseen since the last sample
  now = 0;
  parts = [];

  constructor(id, series, format) {
    Object.assign(this, { id, series, format });
    const canvas = $(id);
    canvas.onpointermove = canvas.onpointerleave = (e) => {
      this.pointer = e.type === "pointermove" ? e.offsetX : undefined;
      this.draw();
    };
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  // advance moves the plot on to the present, and adds a sample if there are values.
  advance(values, peak) {
    this.now = performance.now();
    this.samples = this.samples.filter((s) => s.at > this.now - windowMS);
    if (values) {
      this.samples.push({ at: this.now, values, peak, afterBreak: this.broken });
      this.broken = false;
    }
    this.draw();
  }

  // runs cuts the samples where nothing is known: at a break, or an unusual wait for a tick.
  runs() {
    const waits = this.samples.map((s, i) => s.at - (this.samples[i - 1] ?? s).at);
    const longest = Math.max(1000, 3 * waits.toSorted((a, b) => a - b)[waits.length >> 1]);
    const runs = [];
    this.samples.forEach((s, i) => (i && !s.afterBreak && waits[i] <= longest ? runs.at(-1).push(s) : runs.push([s])));
    return runs;
  }

  draw() {
    const { ctx, w, h } = begin($(this.id));
    const { samples, now } = this;
    if (!samples.length) {
      Object.assign(ctx, { fillStyle: colour("dim"), textAlign: "center" });
      ctx.fillText("Waiting for ticks", w / 2, h / 2);
      setText($(`${this.id}-now`), "");
      $(`${this.id}-legend`).replaceChildren();
      return;
    }
    const [left, top, bottom] = [46, 6, h - 16];
    const last = samples.at(-1);
    const span = Math.max(now - samples[0].at, 5000);
    const x = (s) => w - ((now - s.at) / span) * (w - left);
    // A rare spike of the peak runs off the top, rather than flatten all the rest.
    const peaks = samples.map((s) => s.peak ?? 0).sort((a, b) => a - b);
    const highest = Math.max(...samples.map((s) => sum(s.values)), peaks[Math.floor(peaks.length * 0.8)]) || 1;
    const step = roundStep(highest / 4);
    const steps = Math.ceil(highest / step);
    const y = (n) => bottom - (n / (step * steps)) * (bottom - top);

    ctx.textAlign = "right";
    for (let i = 0; i <= steps; i++) {
      ctx.fillStyle = colour("line");
      ctx.fillRect(left, Math.round(y(i * step)), w - left, 1);
      ctx.fillStyle = colour("dim");
      ctx.fillText(this.format(i * step), left - 6, y(i * step));
    }
    ctx.fillText("now", w, h - 6);
    ctx.textAlign = "left";
    ctx.fillText(`${Math.round(span / 1000)} s ago`, left, h - 6);

    for (const run of this.runs()) {
      const [first] = run;
      const points = [[x(first) - 2, first], ...run.map((s) => [x(s), s])]; // a lone sample has a width too
      const line = (height) => {
        ctx.beginPath();
        for (const [px, s] of points) ctx.lineTo(px, y(height(s)));
      };
      if (last.peak !== undefined) {
        line((s) => s.peak);
        Object.assign(ctx, { strokeStyle: colour("dim"), globalAlpha: 0.55 });
        ctx.stroke();
      }
      ctx.globalAlpha = 0.85;
      this.series.forEach(({ ink }, i) => {
        line((s) => sum(s.values.slice(0, i + 1)));
        for (const [px, s] of points.toReversed()) ctx.lineTo(px, y(sum(s.values.slice(0, i))));
        ctx.fillStyle = colour(ink);
        ctx.fill();
      });
    }

    let shown = last;
    if (this.pointer !== undefined) {
      shown = samples.find((s) => x(s) >= this.pointer) ?? last;
      ctx.fillStyle = colour("text");
      ctx.fillRect(x(shown) - 1, top, 1, bottom - top);
    }
    this.describe(shown);
  }

  describe({ values, peak }) {
    const total = this.format(sum(values));
    setText($(`${this.id}-now`), peak === undefined ? total : `mean ${total}, slowest ${this.format(peak)}`);
    const items = this.series.flatMap(({ name, ink, part }, i) => {
      if (part && !this.parts.includes(part) && !values[i]) return [];
      const item = el("li", {}, name, el("b", {}, this.format(values[i])));
      item.style.setProperty("--colour", colour(ink));
      return item;
    });
    $(`${this.id}-legend`).replaceChildren(...items);
  }
}

const timePlot = new Plot("time", phases, duration);
const eventPlot = new Plot("events", events, (n) => brief(Math.round(n * 100) / 100));
let before; // the counters at the last sample

export function plot(ticks, parts) {
  timePlot.parts = eventPlot.parts = parts;
  timePlot.advance(ticks.ticks && ticks.phases, ticks.slowest);
  // Counters miss nothing between two answers. They fall if the program restarts.
  const fences = ticks.stats.Index.Fences - before?.Index.Fences;
  const of = (stats, part) => stats[part[0].toUpperCase() + part.slice(1)];
  const gain = (part, counter) => Math.max(0, of(ticks.stats, part)[counter] - of(before, part)[counter]);
  const rate = ({ part, counter }) => {
    // Read in mid-tick, a part may be one evaluation behind the fences.
    const evaluations = gain(part, "Evaluations");
    return gain(part, counter) / (evaluations && Math.abs(evaluations - fences) <= 1 ? evaluations : fences);
  };
  // Until a fence has had its evaluations, the events so far wait for a later answer.
  const behind = ({ part }) => of(before, part).Evaluations && !gain(part, "Evaluations");
  const early = fences === 0 || (fences === 1 && events.some(behind));
  eventPlot.advance(fences > 0 && !early && events.map(rate));
  if (!early) before = ticks.stats;
}

export function breakPlots() {
  timePlot.broken = eventPlot.broken = true;
  before = undefined;
}

export function clearPlots() {
  timePlot.samples = [];
  eventPlot.samples = [];
}
