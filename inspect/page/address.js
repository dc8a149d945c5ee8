// The address keeps the view and the selection, as in #XY,50,50,0.2,entry:0:7, so that
// they survive a reload and can be sent to someone. Either may stand alone.

export function readAddress() {
  const parts = location.hash.slice(1).replaceAll("%3A", ":").split(",");
  const [plane, ...numbers] = parts;
  const [u, v, scale] = numbers.map(Number);
  const hasView = ["XY", "XZ"].includes(plane) && [u, v, scale].every(Number.isFinite) && scale > 0;
  return { view: hasView && { plane, u, v, scale }, item: parts.find((part) => /^(entry|region|view):\d+:\d+$/.test(part)) };
}

let timer;
let pending;
let known = location.hash;
export function writeAddress({ plane, u, v, scale }, item) {
  // Browsers limit how often it may change, and following changes it with every frame.
  pending = `#${[plane, u, v, scale, item ?? []].flat()}`;
  timer ??= setTimeout(write, 250);
}

function write() {
  // A link may have changed it, and the browser has yet to say so.
  if (location.hash === known) history.replaceState(null, "", pending);
  forgetWrite();
}

export function onAddress(changed) {
  window.onhashchange = () => (forgetWrite(), changed());
}

function forgetWrite() {
  clearTimeout(timer);
  [timer, known] = [undefined, location.hash];
}
