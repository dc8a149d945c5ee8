// Finds what the picture shows at a pixel. The world may have moved on since it was drawn.

import { boundsOf, place } from "./paths.js";

const borderReach = 2.5; // pixels
const entryReach = 5;
const smallEntry = 60; // pixels; the handler weighs a larger one against the regions there

// drawnAt returns the items at a pixel: by their number, by their border, and then entries.
export function drawnAt(at, frame, labels, x, y) {
  const numbered = labels.filter((l) => Math.abs(l.x - x) <= l.reach && Math.abs(l.y - y) <= 8).map((l) => l.item);
  const borders = [...bordersAt(at, "region", frame.regions, x, y), ...bordersAt(at, "view", frame.views, x, y)];
  const inOrder = (found) => found.sort((a, b) => a.rank - b.rank).map((f) => f.item);
  return [...new Set([...numbered, ...inOrder(borders), ...inOrder(entriesAt(at, frame, x, y))])].slice(0, 8);
}

function entriesAt(at, frame, px, py) {
  const found = [];
  for (const { layer, boxes, rings, boxIds, ringIds } of frame.entries ?? []) {
    const test = (id, [x, y, w, h]) => {
      const off = Math.max(x - px, px - x - w, y - py, py - y - h, 0);
      if (off <= entryReach && Math.max(w, h) < smallEntry) found.push({ item: `entry:${layer}:${id}`, rank: Math.max(w, h) + off });
    };
    boxIds?.forEach((id, i) => test(id, place(at, boxes, 4 * i)));
    ringIds?.forEach((id, i) => test(id, place(at, boundsOf(rings[i]), 0)));
  }
  return found;
}

function bordersAt(at, kind, { boxes, boxIds, outlines }, x, y) {
  const found = [];
  const test = (id, rings) => {
    const rank = rings.reduce((least, ring) => Math.min(least, at.k * distance(ring, (x - at.x) / at.k, (y - at.y) / at.k)), Infinity);
    if (id && rank <= borderReach) found.push({ item: `${kind}:0:${id}`, rank });
  };
  boxIds?.forEach((id, i) => {
    const [x0, y0, x1, y1] = boxes.slice(5 * i, 5 * i + 4);
    test(id, [[x0, y0, x1, y0, x1, y1, x0, y1]]);
  });
  for (const { id, rings } of outlines ?? []) test(id, rings);
  return found;
}

// distance returns how far a point is from a ring's nearest edge.
function distance(ring, x, y) {
  let least = Infinity;
  for (let i = 0; i < ring.length; i += 2) {
    const [dx, dy] = [ring.at(i - 2) - ring[i], ring.at(i - 1) - ring[i + 1]];
    const [px, py] = [x - ring[i], y - ring[i + 1]];
    const t = Math.min(Math.max((px * dx + py * dy) / (dx * dx + dy * dy || 1), 0), 1);
    least = Math.min(least, Math.hypot(px - t * dx, py - t * dy));
  }
  return least;
}
