// Small helpers for elements, canvases and numbers. Strings only ever become text nodes.

export const $ = (id) => document.getElementById(id);

export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// setText leaves an unchanged node alone, so that its text can be selected and copied.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// fill gives parent a child for each of items: make returns a new one, and update sets it.
export function fill(parent, items, make, update) {
  while (parent.children.length > items.length) parent.lastChild.remove();
  items.forEach((item, i) => update(parent.children[i] ?? parent.appendChild(make(i)), item));
}

// setRows fills a <dl> with [label, value] pairs.
export function setRows(list, rows) {
  fill(list, rows, () => el("div", {}, el("dt"), el("dd")), (line, row) => row.forEach((text, j) => setText(line.children[j], text)));
}

const style = getComputedStyle(document.documentElement);
export const colour = (name) => style.getPropertyValue(`--${name}`);

const layerColours = ["#5cc8ff", "#6f8f7d", "#4fd1c5", "#d9e36b", "#f0a3e0", "#9db4ff", "#e0a98b", "#c9d3e0"];
export const layerColour = (layer) => layerColours[layer % layerColours.length];

// begin clears a canvas, and returns its context and size in CSS pixels.
export function begin(canvas) {
  const { clientWidth: w, clientHeight: h } = canvas;
  const [width, height] = [w, h].map((n) => Math.round(n * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const ctx = canvas.getContext("2d");
  ctx.reset();
  ctx.scale(devicePixelRatio, devicePixelRatio);
  ctx.font = "10px Inter, system-ui, sans-serif";
  ctx.textBaseline = "middle";
  return { ctx, w, h };
}

// roundStep returns the least of 1, 2 or 5 times a power of ten that is at least x.
export function roundStep(x) {
  const power = 10 ** Math.floor(Math.log10(x));
  return power * [1, 2, 5, 10].find((k) => k * power >= x * 0.999);
}

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
export const count = (n) => whole.format(n);
export const brief = (n) => compact.format(n);

export function duration(ms) {
  const [n, unit] = ms >= 1000 ? [ms / 1000, "s"] : ms >= 1 || ms === 0 ? [ms, "ms"] : [ms * 1000, "µs"];
  return `${Number(n.toPrecision(3))} ${unit}`;
}

// coordinate gives x with the digits that tell it from a value one step away.
export function coordinate(x, step) {
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  if (Math.abs(x) < 1e15 && digits <= 12) return (x + 0).toFixed(digits);
  return x.toExponential(Math.min(Math.max(Math.ceil(Math.log10(Math.abs(x) / step)), 0), 16));
}
