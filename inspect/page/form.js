// The form that edits the selection.

import { $, el, setText } from "./dom.js";

let shown; // the selection
let layout; // what the inputs were built for

export function showForm(selected) {
  shown = selected;
  const fields = selected?.fields ?? [];
  $("edit").hidden = fields.length === 0;
  setText($("drag-hint"), selected?.resizable ? "Or drag its round handle, or a corner." : "Or drag its round handle.");
  const wanted = [selected?.item, ...fields.map((f) => f.name)].join();
  if (layout !== wanted) {
    layout = wanted;
    const line = ({ name, values }) => el("div", {}, name, ...values.map((_, index) => input(name, index, values.length > 1)));
    $("fields").replaceChildren(el("div", { id: "axes" }, ...["", ..."XYZ"].map((axis) => el("span", {}, axis))), ...fields.map(line));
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

const typed = () => [...$("fields").querySelectorAll(".changed")];

function forgetTyped() {
  for (const box of typed()) box.classList.remove("changed");
  setText($("problem"), "");
  showForm(shown);
}

// onApply calls submit with the item and the typed values. If it resolves to true, they were taken.
export function onApply(submit) {
  let busy = false; // a second Apply would make a move again
  $("edit").onsubmit = async (e) => {
    e.preventDefault();
    const set = typed().map(({ dataset, value }) => ({ field: dataset.field, index: Number(dataset.index), value }));
    if (busy || !set.length) return;
    busy = true;
    if (await submit(shown.item, set)) forgetTyped();
    busy = false;
  };
  $("cancel").onclick = forgetTyped;
  $("edit").onkeydown = (e) => e.key === "Escape" && forgetTyped();
}
