// The jobs of one tick, with a row for each that ran at the same time.

import { $, begin, colour, count, duration, roundStep, setText } from "./dom.js";
import { phases, windowMS } from "./plots.js";

const canvas = $("jobs");
let last; // the jobs of the latest tick
let slow = []; // { at, ms, jobs } of recent ticks, each slower than all after it
let tick; // the one that is shown
let pointer; // while it is here the tick is kept, so that it can be read

canvas.onpointermove = canvas.onpointerleave = (e) => {
  pointer = e.type === "pointermove" ? [e.offsetX, e.offsetY] : undefined;
  draw();
};
new ResizeObserver(draw).observe(canvas);
$("which").onchange = choose;

export function showTimeline(ticks) {
  const at = performance.now();
  const mark = (jobs) => ({ ...jobs, partial: jobs.partial || ticks.missed });
  slow = slow.filter((s) => s.at > at - windowMS && s.ms > ticks.slowest);
  if (ticks.last) {
    last = mark(ticks.last);
    slow.push({ at, ms: ticks.slowest, jobs: mark(ticks.slowestJobs) });
  }
  if (!pointer || !tick) choose();
}

export function clearTimeline() {
  [last, slow] = [undefined, []];
  choose();
}

function choose() {
  tick = $("slowest").checked ? slow[0]?.jobs : slow.length ? last : undefined;
  draw();
}

const nameOf = (span) => tick.names[span.name] || "unnamed";

function draw() {
  const { ctx, w, h } = begin(canvas);
  if (!tick) {
    setText($("jobs-now"), "no whole tick lately");
    setText($("job"), "");
    return;
  }
  const end = Math.max(...tick.spans.map((s) => s.start + s.length), 1e-3);
  const rows = Math.max(...tick.spans.map((s) => s.row)) + 1;
  const bottom = h - 16;
  const pitch = Math.min(bottom / rows, 34);
  const x = (ms) => (ms / end) * w;

  const step = roundStep(end / 6);
  for (let i = 0; x(i * step) < w - 36; i++) {
    ctx.fillStyle = colour("line");
    ctx.fillRect(Math.round(x(i * step)), 0, 1, h);
    ctx.fillStyle = colour("dim");
    ctx.fillText(duration(i * step), x(i * step) + 4, h - 6);
  }

  let hovered;
  for (const span of tick.spans) {
    const [left, top] = [x(span.start), span.row * pitch];
    const [width, height] = [Math.max(x(span.length) - 0.5, 0.75), pitch > 6 ? pitch - 3 : pitch];
    const under = pointer && pointer[0] >= left - 1 && pointer[0] <= left + width + 1 && pointer[1] >= top && pointer[1] < top + pitch;
    if (under) hovered = span;
    ctx.fillStyle = colour(under ? "text" : span.failed ? "bad" : phases[span.phase].ink);
    ctx.fillRect(left, top, width, height);
    if (height >= 12 && width > 30 && ctx.measureText(nameOf(span)).width < width - 8) {
      ctx.fillStyle = colour("ground");
      ctx.fillText(nameOf(span), left + 4, top + height / 2);
    }
  }

  setText($("jobs-now"), `${count(tick.spans.length)} runs in ${duration(end)}${tick.partial ? ", perhaps not all" : ""}`);
  const span = hovered ?? tick.spans.reduce((a, b) => (b.length > a.length ? b : a));
  const facts = [duration(span.length), span.items && `${count(span.items)} items`, span.failed && "failed"].filter(Boolean);
  setText($("job"), `${hovered ? "" : "Longest: "}${nameOf(span)}, ${facts.join(", ")}`);
}
