// Holds the page's state, and joins the controls, the handler and the drawing.

import * as api from "./api.js";
import { Camera } from "./camera.js";
import { onApply, showDetails, showOthers } from "./details.js";
import { $, coordinate, setText } from "./dom.js";
import { corners, drawMap, entriesAt } from "./draw.js";
import { listen } from "./gestures.js";
import { showPanels } from "./panels.js";
import { plot } from "./plots.js";
import { showTimeline } from "./timeline.js";

const canvas = $("map");
const camera = new Camera();
let frame; // the latest from the handler
let selection; // the item that frames are asked to describe
let drag; // an edit in progress
let hidden = 0n; // a bit for each layer
let paused = false;
let following = false;
let planeChosen = false;
let fitWanted = true;

// The address keeps the view, so that it survives a reload and can be sent to someone.
function readAddress() {
  const [plane, ...numbers] = location.hash.slice(1).split(",");
  const [u, v, scale] = numbers.map(Number);
  if (!["XY", "XZ"].includes(plane) || ![u, v, scale].every(Number.isFinite) || scale <= 0) return;
  setPlane(plane);
  camera.look(u, v, scale);
  fitWanted = false;
}

let addressTimer;
function writeAddress() {
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", `#${[camera.plane, camera.u, camera.v, camera.scale]}`), 250);
}

function setPlane(plane) {
  camera.plane = plane;
  planeChosen = true;
  document.querySelector(`[name=plane][value=${plane}]`).checked = true;
}

function measure() {
  [camera.w, camera.h] = [canvas.clientWidth, canvas.clientHeight].map((n) => Math.min(Math.max(n, 1), 8192));
}

function query() {
  const show = [...document.querySelectorAll("#show :checked, [name=box]:checked")].map((input) => input.value);
  return { ...camera, show, hide: hidden };
}

let drawWanted = false;
let drawMS = 0;
function redraw() {
  if (drawWanted) return;
  drawWanted = true;
  requestAnimationFrame(() => {
    const start = performance.now();
    drawWanted = false;
    drawMap(canvas, camera, frame, drag);
    drawMS = performance.now() - start;
  });
}

function setStatus(kind, text = kind) {
  $("status").className = kind;
  setText($("status"), text);
}

async function fetchFrame() {
  const view = { ...camera };
  const asked = query();
  const key = String(new URLSearchParams(asked));
  const next = await api.get("map", { ...asked, ...(selection && { select: selection }) });
  if (!planeChosen) setPlane(next.plane);
  if (view.plane !== camera.plane) return changed(), 0;
  if (fitWanted && next.extent) {
    fitWanted = false;
    camera.fit(next.extent);
    return moved(), 0;
  }
  if (next.selected?.item !== selection) next.selected = null;
  // A paused picture stays until the view changes.
  frame = paused && frame?.key === key ? { ...frame, selected: next.selected } : { ...next, view, key };
  if (following && frame.selected?.center && !drag) camera.look(...frame.selected.center);
  showPanels(frame, (layer) => ((hidden ^= 1n << BigInt(layer)), changed()));
  showDetails(frame.selected);
  setStatus(paused ? "paused" : "live");
  redraw();
  // Resting keeps a watcher to about a tenth of one of the host's cores.
  return Math.min(Math.max(50, 10 * frame.costMs, 3 * drawMS), 2000);
}

async function fetchTicks() {
  const ticks = await api.get("ticks");
  if (!paused) {
    plot(ticks, frame?.parts ?? []);
    showTimeline(ticks);
  }
  return 0;
}

function changed() {
  redraw();
  refresh();
}

function moved() {
  writeAddress();
  changed();
}

function select(item, picked = []) {
  selection = item;
  setText($("problem"), "");
  showOthers(picked, item, select);
  if (!item) follow(false);
  changed();
}

function follow(on) {
  following = on;
  $("follow").ariaPressed = String(on);
}

// edit resolves to whether the handler took the change.
async function edit(item, change) {
  const problem = await api.edit({ item, plane: camera.plane, ...change }).then(() => "", (error) => error.message);
  setText($("problem"), problem);
  frame.key = undefined;
  changed();
  return !problem;
}

const on = {
  pan: (dx, dy) => (follow(false), camera.pan(dx, dy), moved()),
  zoom: (...how) => (camera.zoom(...how), moved()),
  fit: () => ((fitWanted = true), follow(false), refresh()),
  cancel: () => ((drag = undefined), redraw()),
  escape: () => (drag ? on.cancel() : select()),

  pause() {
    paused = !paused;
    $("pause").ariaPressed = String(paused);
    setStatus(paused ? "paused" : "live");
  },

  hover(x, y) {
    const at = x === undefined ? [] : camera.toWorld(x, y);
    setText($("pointer"), at.map((n, i) => `${camera.plane[i]} ${coordinate(n, camera.scale)}`).join(", "));
  },

  async click(x, y) {
    const [u, v] = camera.toWorld(x, y);
    // Entries may have moved since they were drawn, so the picture comes first.
    const drawn = frame ? entriesAt(camera.projection(frame.view), frame, x, y) : [];
    const there = await api.get("pick", { ...query(), u, v, w: 10, h: 10 }).catch(lost);
    const picked = [...drawn, ...(there ?? []).filter(({ item }) => !drawn.some((d) => d.item === item))];
    select(picked[0]?.item, picked);
  },

  grab(x, y) {
    const selected = frame?.selected;
    if (!selected?.fields || !selected.bounds) return;
    const handles = corners(camera.projection(frame.view), selected);
    const corner = handles.findIndex(([cx, cy]) => Math.hypot(cx - x, cy - y) <= 7);
    if (selected.resizable && corner >= 0) {
      const round = selected.fields.some((f) => f.name === "Radius");
      return { item: selected.item, corner, round, cursor: corner % 3 ? "nesw-resize" : "nwse-resize" };
    }
    // A selection that fills the map must leave a way to pan.
    const [[x0, y0], , , [x1, y1]] = handles;
    const fills = x0 < 0 && y0 < 0 && x1 > camera.w && y1 > camera.h;
    if (!fills && x >= x0 && x <= x1 && y >= y0 && y <= y1) return { item: selected.item, cursor: "move" };
  },

  drag(grip, dx, dy) {
    if (grip.round) {
      const [sx, sy] = [grip.corner & 1 ? 1 : -1, grip.corner & 2 ? 1 : -1];
      const grown = (dx * sx + dy * sy) / 2;
      [dx, dy] = [grown * sx, grown * sy];
    }
    drag = { ...grip, [grip.corner === undefined ? "move" : "by"]: [dx, dy] };
    redraw();
  },

  drop() {
    const { item, corner, move, by } = drag;
    const [dx, dy] = move ?? by;
    const [du, dv] = [dx, -dy].map((n) => Number(coordinate(n * camera.scale, camera.scale)));
    const resize = [[0, 0], [0, 0]];
    resize[corner & 1][0] = du;
    resize[corner & 2 ? 0 : 1][1] = dv;
    drag = undefined;
    edit(item, move ? { move: [du, dv] } : { resize });
  },
};

const lost = (error) => setStatus("lost", error.message);

measure();
readAddress();
const refresh = api.repeat(fetchFrame, () => !paused, lost);
api.repeat(fetchTicks, () => !paused, () => {});

listen(canvas, on);
onApply((set) => edit(frame.selected.item, { set }));
new ResizeObserver(() => (measure(), changed())).observe(canvas);
window.onhashchange = () => (readAddress(), changed());
$("show").onchange = changed;
$("modes").onchange = ({ target }) => (target.name === "plane" ? (setPlane(target.value), on.fit()) : changed());
$("in").onclick = () => on.zoom(2);
$("out").onclick = () => on.zoom(1 / 2);
$("fit").onclick = on.fit;
$("pause").onclick = on.pause;
$("follow").onclick = () => (follow(!following), changed());
