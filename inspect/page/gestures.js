// Turns the pointer, the wheel and the keys on the map into calls of `on`.

const clickTolerance = 4; // pixels that a click may travel

// on.grab(x, y) returns what a drag from there would edit, or nothing for a pan.
export function listen(canvas, on) {
  const pointers = new Map(); // two make a pinch
  let press;
  const position = (e) => [e.offsetX, e.offsetY];

  canvas.onpointerdown = (e) => {
    if (e.button !== 0) return;
    canvas.setPointerCapture(e.pointerId);
    pointers.set(e.pointerId, position(e));
    if (press?.grip) on.cancel();
    press = pointers.size === 1 ? { from: position(e), grip: on.grab(...position(e)) } : { moved: true };
  };

  canvas.onpointermove = (e) => {
    const [x, y] = position(e);
    const last = pointers.get(e.pointerId);
    on.hover(x, y);
    if (!last) {
      canvas.style.cursor = on.grab(x, y)?.cursor ?? "";
      return;
    }
    press.moved ||= Math.hypot(x - press.from[0], y - press.from[1]) > clickTolerance;
    if (!press.moved) return;
    pointers.set(e.pointerId, [x, y]);
    const other = [...pointers].find(([id]) => id !== e.pointerId)?.[1];
    if (other) {
      const reach = ([px, py]) => Math.max(1, Math.hypot(px - other[0], py - other[1]));
      on.zoom(reach([x, y]) / reach(last), ...other);
    } else if (press.grip) {
      on.drag(press.grip, x - press.from[0], y - press.from[1]);
    } else {
      on.pan(x - last[0], y - last[1]);
    }
  };

  canvas.onpointerup = canvas.onpointercancel = (e) => {
    if (!pointers.delete(e.pointerId)) return;
    if (e.type === "pointercancel") on.cancel();
    else if (!press.moved) on.click(...position(e));
    else if (press.grip) on.drop();
  };

  canvas.onpointerleave = () => on.hover();

  canvas.addEventListener("wheel", (e) => {
    e.preventDefault();
    const pixels = e.deltaY * (e.deltaMode ? 30 : 1);
    on.zoom(2 ** (-pixels / 300), ...position(e));
  }, { passive: false });

  const keys = {
    ArrowLeft: () => on.pan(80, 0),
    ArrowRight: () => on.pan(-80, 0),
    ArrowUp: () => on.pan(0, 80),
    ArrowDown: () => on.pan(0, -80),
    "+": () => on.zoom(1.5),
    "=": () => on.zoom(1.5),
    "-": () => on.zoom(1 / 1.5),
    f: on.fit,
    p: on.pause,
    "/": on.search,
    Escape: () => {
      pointers.clear();
      on.escape();
    },
  };
  document.onkeydown = (e) => {
    const key = e.key?.toLowerCase();
    const action = e.ctrlKey || e.metaKey ? key === "z" && !e.shiftKey && on.undo : keys[e.key] ?? keys[key];
    // A text box needs every key, and a switch or a slider its arrows.
    const taken = ["text", "search"].includes(e.target.type) || (["radio", "range"].includes(e.target.type) && key.startsWith("arrow"));
    if (e.altKey || taken || !action) return;
    e.preventDefault();
    action();
  };
}
