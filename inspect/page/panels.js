// The counters, the list of layers and the map's caption.

import { $, brief, count, el, fill, layerColour, setRows, setText } from "./dom.js";

export function showPanels(frame, toggleLayer) {
  const { Index, Regions, Pairs, Views, Volumes } = frame.stats;
  const has = (part) => frame.parts?.includes(part);
  const rows = (...all) => all.filter(([, , part]) => !part || has(part)).map(([label, n]) => [label, count(n)]);

  setText($("name"), frame.name);
  document.title = frame.name ? `${frame.name} · Vicinity` : "Vicinity";
  for (const control of document.querySelectorAll("[data-part]")) control.hidden = !has(control.dataset.part);
  setRows($("counters"), rows(
    ["Tick", BigInt(frame.tick)],
    ["Entries", Index.Entries],
    ["Regions", Regions.Regions, "regions"],
    ["Volumes", Volumes, "volumes"],
    ["Pairs", Pairs.Pairs, "pairs"],
    ["Views", Views.Observers, "views"],
  ));
  setRows($("totals"), rows(
    ["Writes", Index.Writes],
    ["Writes rejected", Index.Rejected],
    ["Writes staged", Index.Staged],
    ["Snapshots held", Index.Snapshots],
    ["Regions due", Regions.Due, "regions"],
    ["Region queries", Regions.Queries, "regions"],
    ["Views refreshed", Views.Refreshed, "views"],
    ["Entries seen", Views.Seen, "views"],
  ));
  showLayers(Index.Layers ?? [], toggleLayer);
  setText($("in-view"), caption(frame));
}

export const forgetLayers = () => $("layers").replaceChildren();

function showLayers(layers, toggle) {
  const make = (i) => {
    const row = el("label", {}, el("input", { type: "checkbox", checked: true, onchange: () => toggle(i) }), el("span"), el("small"));
    row.style.setProperty("--colour", layerColour(i));
    return row;
  };
  fill($("layers"), layers, make, (row, layer) => {
    row.title = `${layer.Name}: ${layer.Is3D ? "3D" : "2D"}, ${count(layer.Pages)} pages, depth ${layer.Depth}`;
    setText(row.children[1], layer.Name);
    setText(row.children[2], count(layer.Entries));
  });
}

function caption(frame) {
  const n = frame.estimated ? `About ${brief(Number(frame.inView.toPrecision(2)))}` : count(frame.inView);
  const notes = [`${n} ${frame.inView === 1 ? "entry" : "entries"} in view${frame.density ? ", as density" : ""}`];
  if (frame.unmarked && frame.entries) notes.push("too many pairs to mark");
  if (frame.regions.partial) notes.push("regions near the centre only");
  if (frame.views.partial) notes.push("not every view is shown");
  return notes.join(" · ");
}
