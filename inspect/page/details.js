// The selected item, and its links to others.

import { $, el, fill, setRows, setText } from "./dom.js";
import { showForm } from "./form.js";

let listed; // the item whose lists are shown
let aimedAt = -Infinity;
$("lists").onpointermove = () => (aimedAt = performance.now());
$("lists").onpointerleave = () => (aimedAt = -Infinity);

export function showDetails(selected) {
  $("details").hidden = !selected || selected.gone;
  $("hint").hidden = !$("details").hidden;
  setText($("hint"), selected?.gone ? "The selection does not exist now." : "Search, or click an entry, a region or a view on the map.");
  showForm(selected);
  if ($("details").hidden) return;
  setText($("title"), selected.title);
  setRows($("rows"), selected.rows);
  // Links hold still for a moment while the pointer aims at one.
  if (listed !== selected.item || performance.now() - aimedAt > 1500) showLists(selected.lists ?? []);
  listed = selected.item;
}

// showLists changes elements in place, which keeps their focus and scrolling.
function showLists(lists) {
  const newList = () => el("div", {}, el("h2", {}, el("span"), el("b")), el("ul"));
  fill($("lists"), lists, newList, ({ children: [heading, ul] }, { title, note, lines, links }) => {
    setText(heading.firstChild, title);
    setText(heading.lastChild, note);
    ul.className = lines ? "lines" : "";
    fill(ul, links ?? [], () => el("li", {}, el("a"), el("small")), ({ children: [a, small] }, { item, label, note = "" }) => {
      if (a.hash !== `#${item}`) a.href = `#${item}`;
      setText(a, label);
      setText(small, note);
    });
  });
}

// showOthers lists everything that a click or a search found, if there is a choice.
export function showOthers(found, current, select) {
  const button = ({ item, label, note }) =>
    el("button", { ariaPressed: String(item === current), onclick: () => select(item) }, note ? `${label} in ${note}` : label);
  $("others").replaceChildren(...(found.length > 1 ? found.map(button) : []));
}
