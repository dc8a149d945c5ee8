// Draws a frame of the map.

import { begin, colour, coordinate, layerColour, roundStep } from "./dom.js";
import { boundsOf, paint, paintBox, place, trace } from "./paths.js";
import { drawSelection } from "./selection.js";

// drawMap returns the labels that it drew.
export function drawMap(canvas, camera, frame, drag) {
  const { ctx } = begin(canvas);
  const lines = gridLines(camera);
  let drawn = [];
  drawGrid(ctx, camera, lines);
  if (frame?.view.plane === camera.plane) {
    const at = camera.projection(frame.view);
    if (frame.density) drawDensity(ctx, at, frame.density);
    drawNodes(ctx, at, frame.nodes ?? []);
    const labels = [];
    drawShapes(ctx, camera, at, frame.regions, "region", labels);
    drawShapes(ctx, camera, at, frame.views, "view", labels);
    for (const group of frame.entries ?? []) drawEntries(ctx, camera, at, group, dotSize(frame));
    if (frame.selected?.bounds) drawSelection(ctx, camera, at, frame.selected, drag);
    drawn = drawLabels(ctx, camera, labels);
  }
  drawAxes(ctx, camera, lines);
  return drawn;
}

function gridLines(camera) {
  const step = roundStep(camera.scale * 90);
  const [u0, v0] = camera.toWorld(0, camera.h);
  const from = (start, pixels) =>
    Array.from({ length: Math.ceil(pixels / 90) + 1 }, (_, i) => (Math.ceil(start / step) + i) * step);
  return {
    step,
    across: from(u0, camera.w).map((u) => [u, Math.round(camera.toScreen(u, 0)[0])]),
    up: from(v0, camera.h).map((v) => [v, Math.round(camera.toScreen(0, v)[1])]),
  };
}

function drawGrid(ctx, { w, h }, { across, up }) {
  ctx.fillStyle = "#141b27";
  for (const [, x] of across) ctx.fillRect(x, 0, 1, h);
  for (const [, y] of up) ctx.fillRect(0, y, w, 1);
}

function drawAxes(ctx, { w, h }, { step, across, up }) {
  ctx.textAlign = "left";
  for (const [u, x] of across) if (x > 40 && x < w - 50) haloText(ctx, coordinate(u, step), x + 4, h - 10, colour("dim"));
  for (const [v, y] of up) if (y > 64 && y < h - 60) haloText(ctx, coordinate(v, step), 6, y - 7, colour("dim"));
}

function haloText(ctx, text, x, y, fill) {
  Object.assign(ctx, { globalAlpha: 1, lineWidth: 3, lineJoin: "round", strokeStyle: colour("ground"), fillStyle: fill });
  ctx.strokeText(text, x, y);
  ctx.fillText(text, x, y);
}

// palette has four bytes for each shade, from faint blue to white.
const palette = (() => {
  const stops = [[22, 52, 100, 120], [18, 50, 98, 230], [22, 78, 138, 255], [58, 158, 222, 255], [214, 244, 255, 255]];
  const bytes = new Uint8Array(1024);
  for (let shade = 1; shade < 256; shade++) {
    const t = (shade / 256) * (stops.length - 1);
    const i = Math.floor(t);
    bytes.set(stops[i].map((c, j) => c + (stops[i + 1][j] - c) * (t - i)), shade * 4);
  }
  return new Uint32Array(bytes.buffer);
})();

function drawDensity(ctx, at, density) {
  if (!density.image) {
    const shades = atob(density.shades);
    const data = new ImageData(density.cols, shades.length / density.cols);
    const pixels = new Uint32Array(data.data.buffer);
    for (let i = 0; i < pixels.length; i++) pixels[i] = palette[shades.charCodeAt(i)];
    density.image = new OffscreenCanvas(data.width, data.height);
    density.image.getContext("2d").putImageData(data, 0, 0);
  }
  const { image } = density;
  const cell = density.cell * at.zoom;
  ctx.drawImage(image, at.x, at.y, image.width * cell, image.height * cell);
}

function drawNodes(ctx, at, nodes) {
  ctx.strokeStyle = colour("nodes");
  for (let i = 0; i < nodes.length; i += 5) {
    ctx.globalAlpha = Math.max(0.9 * 0.7 ** nodes[i + 4], 0.24);
    ctx.strokeRect(...place(at, nodes, i));
  }
}

const isLarge = ([, , w, h]) => w * h > 2500;

// thinning returns the share of its fill that each large box gets. Fills add up, so that
// is the less, the deeper they are stacked and the more of the map they cover.
function thinning({ w, h }, boxes) {
  const area = ([x0, y0, x1, y1]) => Math.max(x1 - x0, 0) * Math.max(y1 - y0, 0);
  const seen = boxes.filter(isLarge).map(([x, y, bw, bh]) => [Math.max(x, 0), Math.max(y, 0), Math.min(x + bw, w), Math.min(y + bh, h)]);
  const painted = seen.reduce((sum, box) => sum + area(box), 0);
  return painted ? Math.min(1, Math.min(area(boundsOf(seen.flat())), (w * h) / 2) / painted) : 1;
}

const placeAll = (at, list, stride, least) => Array.from({ length: (list?.length ?? 0) / stride }, (_, i) => place(at, list, i * stride, least));

// A few points would be lost on the map at the size that suits a crowd.
const dotSize = ({ inView }) => (inView <= 300 ? 4 : 2);

function drawEntries(ctx, camera, at, { layer, state, boxes, rings }, dot) {
  ctx.fillStyle = ctx.strokeStyle = state === "paired" ? colour("pairs") : state === "disabled" ? colour("dim") : layerColour(layer);
  const strength = state === "disabled" ? 0.4 : 1;
  const placed = placeAll(at, boxes, 4, dot);
  const thin = thinning(camera, [...placed, ...(rings ?? []).map((ring) => place(at, boundsOf(ring), 0))]);
  const fill = (box) => 0.22 * strength * (isLarge(box) ? thin : 1);
  for (const box of placed) {
    if (box[2] < 5 && box[3] < 5) {
      ctx.globalAlpha = 0.9 * strength;
      ctx.fillRect(...box);
    } else {
      paintBox(ctx, box, fill(box), 0.9 * strength);
    }
  }
  for (const ring of rings ?? []) {
    trace(ctx, at, [ring]);
    paint(ctx, fill(place(at, boundsOf(ring), 0)), 0.9 * strength);
  }
}

// drawShapes fills regions or views the more strongly, the more entries they have.
function drawShapes(ctx, camera, at, shapes, kind, labels) {
  const ink = colour(`${kind}s`);
  const boxes = shapes.boxes ?? [];
  const outlines = (shapes.outlines ?? []).filter((o) => o.rings.length);
  const placed = placeAll(at, boxes, 5, 1);
  const bounds = outlines.map((o) => place(at, boundsOf(o.rings[0]), 0));
  let most = outlines.reduce((n, o) => Math.max(n, o.count), 1);
  for (let i = 4; i < boxes.length; i += 5) most = Math.max(most, boxes[i]);
  // Thousands of them must not hide what is underneath.
  const sparse = Math.min(1, 100 / (boxes.length / 5 + outlines.length));
  const fade = Math.max(0.3, sparse ** 0.35);
  const thin = Math.min(sparse, 3 * thinning(camera, [...placed, ...bounds]));
  const alphas = (count) => (count ? [(0.03 + 0.11 * Math.sqrt(count / most)) * thin, 0.8 * fade] : [0, 0.35 * fade]);
  // Above the middle, where the entry is that a shape follows.
  const label = (id, count, [x, y, w, h]) => {
    if (id && count && w >= 40 && h >= 24) labels.push({ item: `${kind}:0:${id}`, count, x: x + w / 2, y: y + h / 2 - Math.min(h / 4, 20), ink });
  };
  ctx.fillStyle = ctx.strokeStyle = ink;
  placed.forEach((box, i) => {
    paintBox(ctx, box, ...alphas(boxes[5 * i + 4]));
    label(shapes.boxIds[i], boxes[5 * i + 4], box);
  });
  outlines.forEach(({ id, rings, count }, i) => {
    trace(ctx, at, rings);
    paint(ctx, ...alphas(count));
    label(id, count, bounds[i]);
  });
}

// drawLabels leaves out a count that would run into another, and returns the rest.
function drawLabels(ctx, { w, h }, labels) {
  const drawn = [];
  ctx.save();
  ctx.font = "600 11px Inter, system-ui, sans-serif";
  ctx.textAlign = "center";
  for (const { item, count, x, y, ink } of labels) {
    if (x < 0 || y < 0 || x > w || y > h || drawn.some((o) => Math.abs(o.x - x) < 30 && Math.abs(o.y - y) < 16)) continue;
    haloText(ctx, String(count), x, y, ink);
    if (drawn.push({ item, x, y, reach: ctx.measureText(count).width / 2 + 3 }) === 300) break;
  }
  ctx.restore();
  return drawn;
}
