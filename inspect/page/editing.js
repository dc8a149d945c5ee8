// Edits of the selection: by its handles on the map, by the form, and undoing them.

import * as api from "./api.js";
import { $, coordinate, setText } from "./dom.js";
import { onApply } from "./form.js";
import { corners, moveHandle } from "./selection.js";

export class Editor {
  drag; // { move: [dx, dy] } or { corner, by: [dx, dy] }, in pixels, while there is one
  #undoable = []; // the handler's numbers for this page's edits
  #camera;
  #changed;

  constructor(camera, changed) {
    [this.#camera, this.#changed] = [camera, changed];
    onApply((item, set) => this.#send({ item, set }));
    $("undo").onclick = () => this.#undoable.length && this.#send({ undo: this.#undoable.pop() });
  }

  // send resolves to whether the handler took the change.
  async #send(change) {
    const { number, message = "" } = await api.post("edit", { plane: this.#camera.plane, ...change }).catch((error) => error);
    if (number) this.#undoable.push(number);
    $("undo").hidden = !this.#undoable.length;
    // What is undone need not be selected, so its error cannot go among the details.
    setText($("problem"), change.undo ? "" : message);
    setText($("notice"), change.undo && message ? `Not undone: ${message}` : "");
    this.#changed();
    return !message;
  }

  forget() {
    [this.drag, this.#undoable, $("undo").hidden] = [undefined, [], true];
  }

  // grip returns the handle at a pixel. Anywhere else, a drag pans.
  grip(frame, x, y) {
    const selected = frame?.selected;
    if (!selected?.fields || !selected.bounds) return;
    const handles = corners(this.#camera.projection(frame.view), selected);
    const near = (p) => p && Math.hypot(p[0] - x, p[1] - y) <= 8;
    if (near(moveHandle(this.#camera, handles))) return { item: selected.item, cursor: "move" };
    const corner = handles.findIndex(near);
    if (selected.resizable && corner >= 0) {
      const round = selected.fields.some((f) => f.name === "Radius");
      return { item: selected.item, corner, round, cursor: corner % 3 ? "nesw-resize" : "nwse-resize" };
    }
  }

  pull(grip, dx, dy) {
    if (grip.round) {
      const [sx, sy] = [grip.corner & 1 ? 1 : -1, grip.corner & 2 ? 1 : -1];
      const grown = (dx * sx + dy * sy) / 2;
      [dx, dy] = [grown * sx, grown * sy];
    }
    this.drag = { ...grip, [grip.corner === undefined ? "move" : "by"]: [dx, dy] };
  }

  drop() {
    const { item, corner, move, by } = this.drag;
    const { scale } = this.#camera;
    const [dx, dy] = move ?? by;
    const [du, dv] = [dx, -dy].map((n) => Number(coordinate(n * scale, scale)));
    const resize = [[0, 0], [0, 0]];
    resize[corner & 1][0] = du;
    resize[corner & 2 ? 0 : 1][1] = dv;
    this.drag = undefined;
    this.#send(move ? { item, move: [du, dv] } : { item, resize });
  }
}
