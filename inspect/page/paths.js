// Puts a frame's boxes and rings on the canvas, through a camera's projection.

// place returns the box at list[i] as [x, y, width, height], no smaller than least.
export function place({ k, x, y }, list, i, least = 0) {
  const w = Math.max((list[i + 2] - list[i]) * k, least);
  const h = Math.max((list[i + 3] - list[i + 1]) * k, least);
  return [((list[i] + list[i + 2]) * k - w) / 2 + x, ((list[i + 1] + list[i + 3]) * k - h) / 2 + y, w, h];
}

export function trace(ctx, { k, x, y }, rings) {
  ctx.beginPath();
  for (const ring of rings) {
    ctx.moveTo(ring[0] * k + x, ring[1] * k + y);
    for (let i = 2; i < ring.length; i += 2) ctx.lineTo(ring[i] * k + x, ring[i + 1] * k + y);
    ctx.closePath();
  }
}

const faintest = 0.015; // a weaker fill costs time and shows nothing

export function paint(ctx, fill, stroke) {
  ctx.globalAlpha = fill;
  if (fill > faintest) ctx.fill("evenodd");
  ctx.globalAlpha = stroke;
  ctx.stroke();
}

export function paintBox(ctx, box, fill, stroke) {
  ctx.globalAlpha = fill;
  if (fill > faintest) ctx.fillRect(...box);
  ctx.globalAlpha = stroke;
  ctx.strokeRect(...box);
}

export function boundsOf(ring) {
  const b = [Infinity, Infinity, -Infinity, -Infinity];
  ring.forEach((n, i) => {
    b[i % 2] = Math.min(b[i % 2], n);
    b[(i % 2) + 2] = Math.max(b[(i % 2) + 2], n);
  });
  return b;
}
