// The selected item, and the form that edits it.

import { $, el, setRows, setText } from "./dom.js";

let layout; // what the form's inputs were built for

export function showDetails(selected) {
  $("details").hidden = !selected || selected.gone;
  $("hint").hidden = !$("details").hidden;
  setText($("hint"), selected?.gone ? "The selection no longer exists." : "Click an entry, a region or a view on the map.");
  if ($("details").hidden) {
    layout = undefined;
    return;
  }
  setText($("title"), selected.title);
  setRows($("rows"), selected.rows.filter(([label]) => !selected.fields?.some((f) => f.name === label)));
  showFields(selected.item, selected.fields ?? []);
  setText($("drag-hint"), selected.resizable ? "Or drag it, or a corner, on the map." : "Or drag it on the map.");
}

function showFields(item, fields) {
  $("edit").hidden = fields.length === 0;
  const wanted = [item, ...fields.map((f) => f.name)].join();
  if (layout !== wanted) {
    layout = wanted;
    $("fields").replaceChildren(...fields.map(({ name, values }) =>
      el("div", {}, name, ...values.map((_, index) => input(name, index, values.length > 1)))));
  }
  // What is being typed must outlive the frames that arrive meanwhile.
  const inputs = $("fields").querySelectorAll("input");
  fields.flatMap((f) => f.values).forEach((value, i) => {
    if (!inputs[i].classList.contains("changed") && inputs[i].value !== value) inputs[i].value = value;
  });
}

function input(field, index, hasAxis) {
  const label = hasAxis ? `${field} ${"XYZ"[index]}` : field;
  const box = el("input", { type: "text", spellcheck: false, title: label, ariaLabel: label });
  Object.assign(box.dataset, { field, index });
  box.oninput = () => box.classList.add("changed");
  return box;
}

// onApply calls submit with the typed values. If it resolves to true, they were taken.
export function onApply(submit) {
  $("edit").onsubmit = async (e) => {
    e.preventDefault();
    const changed = [...$("fields").querySelectorAll(".changed")];
    const set = changed.map(({ dataset, value }) => ({ field: dataset.field, index: Number(dataset.index), value }));
    if (set.length && (await submit(set))) changed.forEach((box) => box.classList.remove("changed"));
  };
}

// showOthers lists everything that was under a click, if there is a choice.
export function showOthers(picked, current, select) {
  const button = ({ item, label }) => el("button", { ariaPressed: String(item === current), onclick: () => select(item, picked) }, label);
  $("others").replaceChildren(...(picked.length > 1 ? picked.map(button) : []));
}
