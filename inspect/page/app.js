// Holds the page's state, and joins the controls, the handler and the drawing.

import { onAddress, readAddress, writeAddress } from "./address.js";
import * as api from "./api.js";
import { Camera } from "./camera.js";
import { showDetails, showOthers } from "./details.js";
import { $, coordinate, setText } from "./dom.js";
import { drawMap } from "./draw.js";
import { Editor } from "./editing.js";
import { listen } from "./gestures.js";
import { drawnAt } from "./hits.js";
import { forgetLayers, showPanels } from "./panels.js";
import { onPlayer, showPlayer, togglePlayer } from "./player.js";
import { breakPlots, clearPlots, plot } from "./plots.js";
import * as status from "./status.js";
import { clearTimeline, showTimeline } from "./timeline.js";

const canvas = $("map");
const camera = new Camera();
const editor = new Editor(camera, changed);
let frame; // the latest from the handler
let labels = []; // the counts that were drawn on it
let selection; // the item that frames are asked to describe
let hidden = 0n; // a bit for each layer
let pause; // the handler's token for the state that it keeps for this page
let following = false;
let planeChosen = false;
let goal = "world"; // what the camera goes to with the next frame: "world", "selection" or nothing

function followAddress() {
  const { view, item } = readAddress();
  if (view) {
    setPlane(view.plane);
    camera.look(view.u, view.v, view.scale);
  }
  select(item);
  goal = view ? undefined : item ? "selection" : "world";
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
  return { ...camera, show: String(show), hide: hidden, pause };
}

let drawWanted = false;
let drawMS = 0;
function redraw() {
  if (drawWanted) return;
  drawWanted = true;
  requestAnimationFrame(() => {
    const start = performance.now();
    drawWanted = false;
    labels = drawMap(canvas, camera, frame, editor.drag);
    drawMS = performance.now() - start;
  });
}

async function fetchFrame() {
  const view = { ...camera };
  const asked = { ...query(), select: selection, fit: goal === "world" || undefined };
  status.asking();
  const next = await api.get("map", asked);
  status.answered(next, Boolean(asked.pause));
  if (frame && next.instance !== frame.instance) return restarted(next), 0;
  if (!planeChosen) setPlane(next.plane);
  if (view.plane !== camera.plane || asked.pause !== pause || asked.select !== selection) return changed(), 0;
  if (goal && aim(next)) return moved(), 0;
  frame = { ...next, view };
  if (following && frame.selected?.center && !editor.drag) {
    camera.look(...frame.selected.center);
    writeAddress(camera, selection);
    if (pause && (camera.u !== view.u || camera.v !== view.v)) refresh(); // or none would come
  }
  showPanels(frame, (layer) => ((hidden ^= 1n << BigInt(layer)), changed()));
  showDetails(frame.selected);
  showPlayer(frame.playback);
  redraw();
  // Resting keeps a watcher to about a tenth of one of the host's cores.
  return Math.min(Math.max(50, 10 * frame.costMs, 3 * drawMS), 2000);
}

// aim takes the camera to its goal, and returns whether the frame had what that takes.
function aim({ extent, selected, density }) {
  if (goal === "world" && !extent) return false;
  if (goal === "world") camera.fit(extent);
  else if (selected?.around && (density || !camera.shows(selected.around))) camera.fit(selected.around);
  goal = goal === "selection" && !selected?.around && !frame ? "world" : undefined;
  return true;
}

// restarted keeps the view and the plots if the new program has the same world as the old.
function restarted(next) {
  const kind = ({ name, plane, parts, stats }) => JSON.stringify([name, plane, parts, stats.Index.Layers?.map((l) => l.Name)]);
  if (kind(next) !== kind(frame) || (frame.inView && !next.inView)) {
    [goal, hidden] = ["world", 0n];
    setPlane(next.plane);
    select();
    showDetails();
    forgetLayers();
    clearPlots();
    clearTimeline();
  }
  frame = undefined;
  editor.forget();
  breakPlots();
}

function failed(error) {
  if (error.status === 410) {
    setPause();
    setText($("notice"), "The pause had expired, so the page is live again.");
  } else if (error.status === 400 && selection) {
    select(); // a mistyped address
    goal &&= "world";
  } else {
    status.failed(error);
  }
}

async function fetchTicks() {
  const ticks = await api.get("ticks");
  if (!pause) {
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
  writeAddress(camera, selection);
  changed();
}

// select takes the others that were found with item, and whether to take the camera there.
function select(item, found = [], show = false) {
  selection = item;
  if (show) goal = "selection";
  for (const id of ["problem", "notice"]) setText($(id), "");
  showOthers(found, item, (other) => select(other, found, show));
  if (!item) follow(false);
  if (frame) writeAddress(camera, selection);
  changed();
}

async function search(text) {
  const found = await api.get("find", { q: text, pause });
  select(found[0]?.item, found, found.length > 0);
  if (!found.length) setText($("notice"), `No entry, region or view is called “${text}”.`);
}

function follow(on) {
  following = on;
  $("follow").ariaPressed = String(on);
}

function setPause(token) {
  if (pause) api.post("resume", {}, { pause }).catch(() => {}); // it expires anyway
  pause = token;
  $("pause").ariaPressed = String(Boolean(pause));
  $("undo").disabled = Boolean(pause);
  setText($("notice"), "");
  breakPlots();
  changed();
}

const on = {
  pan: (dx, dy) => (follow(false), camera.pan(dx, dy), moved()),
  zoom: (...how) => (camera.zoom(...how), moved()),
  fit: () => ((goal = "world"), follow(false), refresh()),
  grab: (x, y) => editor.grip(frame, x, y),
  drag: (...how) => (editor.pull(...how), redraw()),
  drop: () => editor.drop(),
  undo: () => $("undo").click(),
  cancel: () => ((editor.drag = undefined), redraw()),
  escape: () => (editor.drag ? on.cancel() : select()),
  search: () => $("query").select(),

  pause() {
    if (frame?.playback) togglePlayer();
    else if (pause) setPause();
    else api.post("pause").then(setPause, failed);
  },

  hover(x, y) {
    const at = x === undefined ? [] : camera.toWorld(x, y);
    setText($("pointer"), at.map((n, i) => `${camera.plane[i]} ${coordinate(n, camera.scale)}`).join(", "));
  },

  click(x, y) {
    const [u, v] = camera.toWorld(x, y);
    const drawn = frame ? drawnAt(camera.projection(frame.view), frame, labels, x, y) : [];
    api.get("pick", { ...query(), u, v, w: 10, h: 10, drawn }).then((found) => select(found[0]?.item, found), failed);
  },
};

const refresh = api.repeat(fetchFrame, () => !pause, failed);
api.repeat(fetchTicks, () => !pause, breakPlots);
measure();
followAddress();

listen(canvas, on);
onAddress(followAddress);
onPlayer((order) => api.post("play", order).then(changed, status.failed));
new ResizeObserver(() => (measure(), changed())).observe(canvas);
window.onpagehide = () => setPause();
$("search").onsubmit = (e) => (e.preventDefault(), $("query").value.trim() && search($("query").value).catch(failed));
$("show").onchange = changed;
$("modes").onchange = ({ target }) => (target.name === "plane" ? (setPlane(target.value), on.fit()) : changed());
$("in").onclick = () => on.zoom(2);
$("out").onclick = () => on.zoom(1 / 2);
$("fit").onclick = on.fit;
$("pause").onclick = on.pause;
$("follow").onclick = () => (follow(!following), changed());
