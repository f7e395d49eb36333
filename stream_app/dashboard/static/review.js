// Review: the queue, the selected case, and the keys that work on it.

import { get } from "./api.js";
import * as look from "./case.js";
import { byId, draw, drawRows, html, toast } from "./dom.js";
import { NAMES, focusSearch, showChosen, showOptions } from "./filters.js";
import * as verdicts from "./verdicts.js";

const PAGE = 50;
const MOST_LISTED = 1000;
// A key that was meant for a post that has just vanished must not land on the one that took its place.
const REACTION_MS = 700;
const panes = {
  heading: html("header", {}),
  text: html("div", { class: "reading" }),
  choices: html("div", {}),
  facts: html("dl", { class: "facts" }),
};

let moderator,
  filters,
  asked = 0,
  limit = PAGE,
  view = null;
let selected = null,
  restoring = null,
  shiftedAt = -Infinity,
  fetching;
/** Cases that the moderator has moved past. After a verdict comes the worst of the others. */
const passed = new Set();

const judging = () => filters.show === "judged";
const current = () => view?.cases.find(({ id }) => id === selected?.id);
const worstLeft = () => view.cases.find(({ id }) => !passed.has(id)) ?? view.cases.at(-1);
const restored = (id) => (restoring = id);

function emptiness() {
  const narrowed = NAMES.some((name) => name !== "show" && filters[name]);
  if (!view.loaded || view.more) return [html("h2", {}, "Loading…")];
  if (narrowed) return [html("h2", {}, "No post matches"), html("a", { href: "#review" }, "Clear the filters")];
  if (judging()) return [html("h2", {}, "No verdicts yet"), "Posts that anyone on the team judges are listed here."];
  return [html("h2", {}, "Nothing to review"), "New posts appear here as they arrive, the worst first."];
}

function render() {
  const item = current();
  byId("desk").hidden = !item;
  byId("no-cases").hidden = !view || !!item;
  if (view) draw(byId("no-cases"), [filters, view.loaded, view.more], emptiness);
  drawRows(byId("cases"), view?.cases ?? [], look.row);
  if (!item) return Object.values(panes).forEach((pane) => draw(pane, null, () => []));
  byId("more").hidden = !view.more || limit >= MOST_LISTED;
  byId("order").textContent = judging() ? "Latest first" : "Worst first";
  byId("cases").classList.toggle("blurring", byId("blur").checked);
  byId("cases").setAttribute("aria-activedescendant", `case-${item.id}`);
  for (const row of byId("cases").children) row.ariaSelected = row.dataset.id === item.id;
  const state = { item, ...selected };
  draw(panes.heading, item, look.heading);
  if (draw(panes.text, [item.id, state.full, state.open], () => look.text(state, actions))) {
    const mark = panes.text.querySelector("mark");
    if (mark) mark.parentNode.scrollTop = mark.offsetTop - mark.parentNode.clientHeight / 3;
  }
  draw(panes.choices, { item, chosen: state.chosen, mine: item.verdict?.moderator === moderator }, (data) =>
    look.choices(data, actions),
  );
  draw(panes.facts, item, look.facts);
}

function select(item) {
  if (item && item.id === selected?.id) return render();
  fetching?.abort();
  const chosen = (item?.verdict?.label ?? item?.label ?? "").split("+");
  const own = (selected = item && { id: item.id, open: !byId("blur").checked, full: null, chosen });
  render();
  if (!item) return;
  const [list, row] = [byId("cases"), byId(`case-${item.id}`)];
  list.scrollTop = Math.min(
    row.offsetTop,
    Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight),
  );
  if (item.text) fetchText(own);
}

async function fetchText(own) {
  fetching = new AbortController();
  // If this fails the listed text stays, and the next refresh says what is wrong.
  own.full = await get(`cases/${own.id}/text`, {}, fetching.signal).catch(() => null);
  if (own === selected) render();
}

function moveTo(place) {
  const item = view.cases[place];
  if (!item) return place > 0 && showMore();
  passed.clear();
  for (const { id } of view.cases.slice(0, place)) passed.add(id);
  select(item);
}

function showMore() {
  if (view.more) limit = Math.min(limit + PAGE, MOST_LISTED);
  refresh();
}

function decide(label) {
  const item = current();
  if (performance.now() - shiftedAt < REACTION_MS) return;
  verdicts.judge(item, label, restored);
  if (judging()) return;
  view.cases = view.cases.filter((each) => each !== item);
  select(worstLeft());
}

const actions = {
  next: () => moveTo(view.cases.indexOf(current()) + 1),
  previous: () => moveTo(view.cases.indexOf(current()) - 1),
  dismiss: () => decide(null),
  open() {
    selected.open = !selected.open;
    render();
  },
  choose(place) {
    const { task, labels } = current().choices;
    const [label, { chosen }] = [labels[place], selected];
    if (task === "regression") return byId("value").select();
    if (label === undefined) return;
    if (task === "multiclass") return decide(label);
    selected.chosen = chosen.includes(label) ? chosen.filter((each) => each !== label) : [...chosen, label];
    render();
  },
  confirm() {
    const { label, choices } = current();
    if (choices.task === "regression") return byId("value").value && decide(byId("value").value);
    if (choices.task === "multilabel")
      return decide(choices.labels.filter((each) => selected.chosen.includes(each)).join("+") || choices.clean);
    return label == null ? toast("This post has no label to confirm. Choose one, or dismiss it.") : decide(label);
  },
  undo: () => verdicts.undo(current()?.verdict ? current() : null, restored),
};

export async function refresh() {
  const [turn, version] = [(asked += 1), verdicts.version()];
  if (version === null) return;
  const fresh = await get("queue", { ...filters, limit, keep: restoring ?? selected?.id ?? "" });
  if (turn !== asked || version !== verdicts.version()) return;
  const was = current();
  view = fresh;
  showOptions(filters, view);
  const back = view.cases.find(({ id }) => id === restoring);
  if (was && !current() && !restoring) {
    shiftedAt = performance.now();
    toast("That post has left the queue: it was deleted, scored again, or judged by someone else.");
  }
  passed.delete(restoring);
  restoring = null;
  select(back ?? current() ?? worstLeft());
}

function applyBlur() {
  localStorage.setItem("blur", byId("blur").checked);
  if (selected) selected.open = !byId("blur").checked;
  render();
}

const MOVES = { j: "next", ArrowDown: "next", k: "previous", ArrowUp: "previous" };
const DEEDS = { " ": "open", o: "open", Enter: "confirm", c: "confirm", x: "dismiss" };

/** Whether the key is one of this page's. A key held down moves through the queue, but judges one post only. */
export function onKey(key, held) {
  const onCase = /^[1-9]$/.test(key) ? () => actions.choose(key - 1) : actions[MOVES[key] ?? DEEDS[key]];
  const action = { "/": focusSearch, u: actions.undo, b: () => byId("blur").click() }[key] ?? (current() && onCase);
  if (action && (!held || key in MOVES)) action();
  return Boolean(action);
}

export function enter(status, query) {
  moderator = status.moderator;
  filters = Object.fromEntries([...query].filter(([name]) => NAMES.includes(name)));
  [view, selected, limit, asked] = [null, null, PAGE, asked + 1];
  passed.clear();
  showChosen(filters);
  render();
  if (!document.activeElement.closest("#filters")) document.activeElement.blur();
}

byId("case").append(...Object.values(panes));
byId("blur").checked = localStorage.getItem("blur") !== "false";
byId("blur").addEventListener("change", applyBlur);
byId("more").addEventListener("click", showMore);
byId("cases").addEventListener("click", ({ target }) => {
  const place = view.cases.findIndex(({ id }) => id === target.closest("li")?.dataset.id);
  if (place < 0) return;
  moveTo(place);
  byId("case").scrollIntoView({ block: "nearest" });
});
// The second click of a double click would judge the next post unread.
panes.choices.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), { capture: true });
// After a click, Enter and Space must work on the post again, not on what was clicked.
byId("desk").addEventListener(
  "click",
  ({ detail, target }) => detail && target.closest("button, [type=checkbox]")?.blur(),
);
