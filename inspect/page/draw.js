// Draws a frame of the map.

import { begin, colour, coordinate, layerColour, roundStep } from "./dom.js";

// A drag is { move: [dx, dy] } or { corner, by: [dx, dy] }, in pixels.
export function drawMap(canvas, camera, frame, drag) {
  const { ctx } = begin(canvas);
  const lines = gridLines(camera);
  drawGrid(ctx, camera, lines);
  if (frame?.view.plane === camera.plane) {
    const at = camera.projection(frame.view);
    if (frame.density) drawDensity(ctx, at, frame.density);
    drawNodes(ctx, at, frame.nodes ?? []);
    const labels = [];
    drawShapes(ctx, at, frame.regions, colour("regions"), labels);
    drawShapes(ctx, at, frame.views, colour("views"), labels);
    for (const group of frame.entries ?? []) drawEntries(ctx, at, group);
    drawLabels(ctx, camera, labels);
    if (frame.selected?.bounds) drawSelection(ctx, at, frame.selected, drag);
  }
  drawAxes(ctx, camera, lines);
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

// place returns the box at list[i] as [x, y, width, height], no smaller than least.
function place({ k, x, y }, list, i, least = 0) {
  const w = Math.max((list[i + 2] - list[i]) * k, least);
  const h = Math.max((list[i + 3] - list[i + 1]) * k, least);
  return [((list[i] + list[i + 2]) * k - w) / 2 + x, ((list[i + 1] + list[i + 3]) * k - h) / 2 + y, w, h];
}

function trace(ctx, { k, x, y }, rings) {
  ctx.beginPath();
  for (const ring of rings) {
    ctx.moveTo(ring[0] * k + x, ring[1] * k + y);
    for (let i = 2; i < ring.length; i += 2) ctx.lineTo(ring[i] * k + x, ring[i + 1] * k + y);
    ctx.closePath();
  }
}

const faintest = 0.015; // a weaker fill costs time and shows nothing

function paint(ctx, fill, stroke) {
  ctx.globalAlpha = fill;
  if (fill > faintest) ctx.fill("evenodd");
  ctx.globalAlpha = stroke;
  ctx.stroke();
}

function paintBox(ctx, box, fill, stroke) {
  ctx.globalAlpha = fill;
  if (fill > faintest) ctx.fillRect(...box);
  ctx.globalAlpha = stroke;
  ctx.strokeRect(...box);
}

function drawNodes(ctx, at, nodes) {
  ctx.strokeStyle = colour("nodes");
  for (let i = 0; i < nodes.length; i += 5) {
    ctx.globalAlpha = Math.max(0.9 * 0.7 ** nodes[i + 4], 0.24);
    ctx.strokeRect(...place(at, nodes, i));
  }
}

function drawEntries(ctx, at, { layer, state, boxes, rings }) {
  ctx.fillStyle = ctx.strokeStyle = state === "paired" ? colour("pairs") : state === "disabled" ? colour("dim") : layerColour(layer);
  const strength = state === "disabled" ? 0.4 : 1;
  for (let i = 0; i < boxes?.length; i += 4) {
    const box = place(at, boxes, i, 2);
    if (box[2] < 5 && box[3] < 5) {
      ctx.globalAlpha = 0.9 * strength;
      ctx.fillRect(...box);
    } else {
      paintBox(ctx, box, 0.22 * strength, 0.9 * strength);
    }
  }
  for (const ring of rings ?? []) {
    trace(ctx, at, [ring]);
    paint(ctx, 0.22 * strength, 0.9 * strength);
  }
}

// drawShapes fills regions or views the more strongly, the more entries they have.
function drawShapes(ctx, at, shapes, ink, labels) {
  const boxes = shapes.boxes ?? [];
  const outlines = shapes.outlines ?? [];
  let most = outlines.reduce((n, o) => Math.max(n, o.count), 1);
  for (let i = 4; i < boxes.length; i += 5) most = Math.max(most, boxes[i]);
  // Thousands of them must not hide what is underneath.
  const sparse = Math.min(1, 100 / (boxes.length / 5 + outlines.length));
  const fade = Math.max(0.3, sparse ** 0.35);
  const alphas = (count) => (count ? [(0.03 + 0.11 * Math.sqrt(count / most)) * sparse, 0.8 * fade] : [0, 0.35 * fade]);
  const label = (count, [x, y, w, h]) => {
    if (count && w >= 40 && h >= 24) labels.push({ count, x: x + w / 2, y: y + h / 2, ink });
  };
  ctx.fillStyle = ctx.strokeStyle = ink;
  for (let i = 0; i < boxes.length; i += 5) {
    const box = place(at, boxes, i, 1);
    paintBox(ctx, box, ...alphas(boxes[i + 4]));
    label(boxes[i + 4], box);
  }
  for (const { rings, count } of outlines) {
    trace(ctx, at, rings);
    paint(ctx, ...alphas(count));
    if (rings.length) label(count, place(at, boundsOf(rings[0]), 0));
  }
}

function boundsOf(ring) {
  const b = [Infinity, Infinity, -Infinity, -Infinity];
  ring.forEach((n, i) => {
    b[i % 2] = Math.min(b[i % 2], n);
    b[(i % 2) + 2] = Math.max(b[(i % 2) + 2], n);
  });
  return b;
}

// drawLabels leaves out a count that would run into another.
function drawLabels(ctx, { w, h }, labels) {
  const drawn = [];
  ctx.save();
  ctx.font = "600 11px Inter, system-ui, sans-serif";
  ctx.textAlign = "center";
  for (const { count, x, y, ink } of labels) {
    if (x < 0 || y < 0 || x > w || y > h || drawn.some((o) => Math.abs(o.x - x) < 30 && Math.abs(o.y - y) < 16)) continue;
    haloText(ctx, String(count), x, y, ink);
    if (drawn.push({ x, y }) === 300) break;
  }
  ctx.restore();
}

// entriesAt returns the drawn entries at a pixel that came with their IDs, smallest first.
export function entriesAt(at, frame, px, py) {
  const found = [];
  for (const { layer, boxes, rings, boxIds, ringIds } of frame.entries ?? []) {
    const test = (id, [x, y, w, h]) => {
      const off = Math.max(x - px, px - x - w, y - py, py - y - h, 0);
      if (off <= 5) found.push({ item: `entry:${layer}:${id}`, label: `Entry ${id}`, rank: Math.max(w, h) + off });
    };
    boxIds?.forEach((id, i) => test(id, place(at, boxes, 4 * i)));
    ringIds?.forEach((id, i) => test(id, place(at, boundsOf(rings[i]), 0)));
  }
  return found.sort((a, b) => a.rank - b.rank).slice(0, 8);
}

// corners returns where the selection's handles are. Bit 0 of an index is set on
// the right, and bit 1 at the bottom.
export function corners(at, selected) {
  const [x, y, w, h] = place(at, selected.bounds, 0, 10);
  return [[x, y], [x + w, y], [x, y + h], [x + w, y + h]];
}

function drawSelection(ctx, at, selected, drag) {
  if (drag?.move) at = { ...at, x: at.x + drag.move[0], y: at.y + drag.move[1] };
  ctx.fillStyle = ctx.strokeStyle = "#fff";
  ctx.lineWidth = 1.5;
  trace(ctx, at, selected.rings ?? []);
  paint(ctx, 0.05, 1);

  const handles = corners(at, selected);
  if (drag?.by) {
    handles.forEach((p, i) => {
      for (const axis of [0, 1]) {
        const sameSide = ((i ^ drag.corner) >> axis & 1) === 0;
        if (sameSide) p[axis] += drag.by[axis];
        else if (drag.round) p[axis] -= drag.by[axis];
      }
    });
  }
  const [[x0, y0], , , [x1, y1]] = handles;
  ctx.lineWidth = 1;
  ctx.setLineDash([3, 3]);
  paintBox(ctx, [x0, y0, x1 - x0, y1 - y0], 0, 0.7);
  ctx.setLineDash([]);
  ctx.globalAlpha = 1;
  if (selected.resizable) for (const [x, y] of handles) ctx.fillRect(x - 3, y - 3, 6, 6);
}
