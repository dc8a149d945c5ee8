// Where the map looks: (u, v) is at its centre, and a pixel is scale world units.

const clamp = (x, lo, hi) => Math.min(Math.max(x, lo), hi);
const far = 1e150; // the handler's limit

export class Camera {
  plane = "XY";
  u = 0;
  v = 0;
  scale = 1;
  w = 1;
  h = 1;

  toWorld(x, y) {
    return [this.u + (x - this.w / 2) * this.scale, this.v - (y - this.h / 2) * this.scale];
  }

  toScreen(u, v) {
    return [(u - this.u) / this.scale + this.w / 2, (this.v - v) / this.scale + this.h / 2];
  }

  look(u, v, scale = this.scale) {
    this.u = clamp(u, -far, far);
    this.v = clamp(v, -far, far);
    // Any closer, and neighbouring pixels would be the same number.
    this.scale = clamp(scale, Math.max(Math.abs(this.u), Math.abs(this.v), 1e-100) * 1e-14, far);
  }

  pan(dx, dy) {
    this.look(this.u - dx * this.scale, this.v + dy * this.scale);
  }

  // zoom keeps the point under (x, y) in its place.
  zoom(factor, x = this.w / 2, y = this.h / 2) {
    const [u, v] = this.toWorld(x, y);
    this.look(this.u, this.v, this.scale / factor);
    this.look(u - (x - this.w / 2) * this.scale, v + (y - this.h / 2) * this.scale);
  }

  fit([u0, v0, u1, v1]) {
    this.look((u0 + u1) / 2, (v0 + v1) / 2, 1.1 * Math.max((u1 - u0) / this.w, (v1 - v0) / this.h) || 0.05);
  }

  // shows reports whether the middle of an extent is in view, and its size suits the view.
  shows([u0, v0, u1, v1]) {
    const [x, y] = this.toScreen((u0 + u1) / 2, (v0 + v1) / 2);
    const pixels = Math.max(u1 - u0, v1 - v0) / this.scale;
    return x > 0 && y > 0 && x < this.w && y < this.h && pixels > 100 && pixels < 4 * this.h;
  }

  // projection places a frame that was made for the view `from`: a position n in
  // it, in eighths of a pixel, is now at n * k + x, or + y. So panning and zooming
  // never wait for the handler.
  projection(from) {
    const zoom = from.scale / this.scale;
    const [x, y] = this.toScreen(from.u, from.v);
    return { k: zoom / 8, zoom, x: x - (from.w / 2) * zoom, y: y - (from.h / 2) * zoom };
  }
}
