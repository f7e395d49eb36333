// The queue's filters. They live in the address, so that a view can be bookmarked or passed on.

import { byId, draw, html, press } from "./dom.js";
import { whole } from "./format.js";

const TYPING_PAUSE_MS = 200;
const fields = [...byId("filters").querySelectorAll("[name]")];
const search = fields.at(-1);
let pause, pointing;

export const NAMES = ["show", "subject", "subject_kind", ...fields.map(({ name }) => name)];

function change(changes) {
  const query = new URLSearchParams(location.hash.split("?")[1]);
  for (const [name, value] of Object.entries(changes)) value ? query.set(name, value) : query.delete(name);
  location.replace(`#review?${query}`);
}

export const focusSearch = () => search.focus();

export function showChosen(filters) {
  press(byId("states"), filters.show ?? "waiting");
  for (const field of fields)
    if (field !== search || !search.matches(":focus")) field.value = filters[field.name] ?? "";
  byId("subject").hidden = !filters.subject;
  byId("subject").textContent = `× ${filters.subject_kind} ${filters.subject}`;
}

export function showOptions(filters, { counts, options }) {
  const narrowed = filters.search || filters.subject;
  for (const button of byId("states").children)
    button.lastChild.textContent = narrowed ? "" : whole(counts[button.value] ?? 0);
  for (const select of fields.filter((field) => field !== search)) {
    const [any, chosen] = [select.firstChild, filters[select.name] ?? ""];
    const values = [...new Set([...options[select.name], chosen])].filter(Boolean);
    draw(select, values, () => [any, ...values.map((value) => html("option", { value }, value))]);
    select.value = chosen;
  }
}

byId("states").addEventListener("click", ({ target }) => {
  if (target.closest("button")) change({ show: target.closest("button").value });
  byId("cases").focus({ preventScroll: true });
});
byId("subject").addEventListener("click", () => change({ subject: "", subject_kind: "" }));
byId("filters").addEventListener("input", ({ target }) => {
  clearTimeout(pause);
  if (target === search)
    pause = setTimeout(() => byId("review").hidden || change({ search: search.value }), TYPING_PAUSE_MS);
  else change({ search: search.value, [target.name]: target.value });
  // After a choice by mouse the keys belong to the queue again. A menu would take them as further choices.
  if (target !== search && pointing) target.blur();
});
for (const type of ["pointerdown", "keydown"])
  byId("filters").addEventListener(type, () => (pointing = type === "pointerdown"));
