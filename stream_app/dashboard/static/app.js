// Signing in, moving between the pages, and keeping the open one fresh.

import { Refused, get, token } from "./api.js";
import { byId } from "./dom.js";
import { compact } from "./format.js";
import * as live from "./live.js";
import * as review from "./review.js";
import * as trial from "./try.js";

const PAGES = { live, review, try: trial };
const PAGE_KEYS = { l: "live", r: "review", t: "try" };
const REFRESH_MS = 2000;
let status = null;
let page = null;

function notify(message) {
  byId("notice").hidden = !message;
  if (byId("notice").textContent !== message) byId("notice").textContent = message;
}

function show(name) {
  page = name;
  for (const each of Object.keys(PAGES)) byId(each).hidden = each !== name;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  byId("sign-in").hidden = name !== null;
}

function route() {
  const [name, query] = location.hash.slice(1).split("?");
  show(Object.hasOwn(PAGES, name) ? name : "live");
  PAGES[page].enter(status, new URLSearchParams(query));
}

function askForToken() {
  if (token.get()) byId("sign-in-error").textContent = "That token is not known here.";
  token.forget();
  status = null;
  if (!byId("sign-in").hidden) return;
  show(null);
  byId("token").focus();
}

function showStatus() {
  byId("moderator").textContent = status?.moderator ?? "";
  byId("sign-out").hidden = !token.get();
  byId("waiting").hidden = !status?.waiting;
  byId("waiting").textContent = compact(status?.waiting ?? 0);
  if (status?.connected === false)
    notify("Kafka does not answer. What you see may be out of date, and verdicts cannot be saved.");
  else if (status?.loaded === false) notify("Reading the queue from Kafka…");
  else notify(status?.counted === false && page === "live" ? "Still counting older events…" : "");
}

async function refresh() {
  try {
    if (page === null) {
      status = await get("status");
      route();
    }
    [status] = await Promise.all([get("status"), PAGES[page].refresh?.()]);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    if (error.status !== 401) return notify(`${error.message} Trying again…`);
    askForToken();
  }
  showStatus();
}

async function keepFresh() {
  const started = performance.now();
  try {
    if (!document.hidden && byId("sign-in").hidden) await refresh();
  } finally {
    // A busy server, or a search of a long queue, is asked less often.
    setTimeout(keepFresh, Math.min(Math.max(REFRESH_MS, 10 * (performance.now() - started)), 5 * REFRESH_MS));
  }
}

/** Shortcuts go by the key's place where the layout has no Latin letter or plain digit there. */
function keyName({ key, code }) {
  if (["?", "/"].includes(key) || /^[a-z0-9]$/i.test(key)) return key.toLowerCase();
  return key.length === 1 && /^(Key|Digit)/.test(code) ? code.at(-1).toLowerCase() : key;
}

function onKey(event) {
  if (!page || !event.key || event.ctrlKey || event.metaKey || event.altKey || byId("keys").open) return;
  const key = keyName(event);
  if (event.target.matches("input:not([type=checkbox]), textarea, select")) {
    if (key === "Escape" || (key === "Enter" && event.target.type === "search")) event.target.blur();
    return;
  }
  if ([" ", "Enter"].includes(key) && event.target.matches("button, a, input")) return;
  if (key === "?") byId("keys").showModal();
  else if (Object.hasOwn(PAGE_KEYS, key)) location.hash = PAGE_KEYS[key];
  else if (!PAGES[page].onKey?.(key, event.repeat)) return;
  event.preventDefault();
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.theme = dark ? "light" : "dark"));
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  token.set(byId("token").value.trim());
  byId("token").value = byId("sign-in-error").textContent = "";
  refresh();
});
byId("sign-out").addEventListener("click", () => {
  token.forget();
  location.reload();
});
byId("theme").addEventListener("click", switchTheme);
byId("show-keys").addEventListener("click", () => byId("keys").showModal());
byId("hide-keys").addEventListener("click", () => byId("keys").close());
addEventListener("keydown", onKey);
addEventListener("hashchange", () => {
  if (!status) return;
  route();
  refresh();
});
addEventListener("verdict", refresh);
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
keepFresh();
