// Draws the selection, with its occupants and its handles.

import { colour } from "./dom.js";
import { paint, paintBox, place, trace } from "./paths.js";

// corners returns where the selection's handles are. Bit 0 of an index is set on
// the right, and bit 1 at the bottom.
export function corners(at, selected) {
  const [x, y, w, h] = place(at, selected.bounds, 0, 10);
  return [[x, y], [x + w, y], [x, y + h], [x + w, y + h]];
}

// moveHandle returns where the handle is that moves the selection: above it, but
// within the map and below the controls. There is none for a selection out of view.
export function moveHandle({ w, h }, [[x0, y0], , , [x1, y1]]) {
  if (x1 < 0 || y1 < 0 || x0 > w || y0 > h) return;
  return [(Math.max(x0, 0) + Math.min(x1, w)) / 2, Math.max(y0 - 16, 100)];
}

function drawOccupants(ctx, at, marks) {
  Object.assign(ctx, { strokeStyle: colour("marks"), lineWidth: 1.5, globalAlpha: 1 });
  for (let i = 0; i < marks.length; i += 4) {
    const [x, y, w, h] = place(at, marks, i, 2);
    ctx.strokeRect(x - 2, y - 2, w + 4, h + 4);
  }
}

export function drawSelection(ctx, camera, at, selected, drag) {
  drawOccupants(ctx, at, selected.marks ?? []);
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
  const grip = selected.fields && moveHandle(camera, handles);
  if (grip) {
    ctx.beginPath();
    ctx.arc(...grip, 6, 0, 2 * Math.PI);
    ctx.fill();
  }
}
