// Live: what the whole fleet is labelling.

import { get } from "./api.js";
import { heatTable, lines, shareBars, stackedBars } from "./charts.js";
import { byId, draw, html, press } from "./dom.js";
import { KINDS, compact, duration, meaning, moment, percent, pill, sum, whole, words } from "./format.js";

const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const SLOTS = ["night", "morning", "afternoon", "evening"];
const MOST_LABELS = 12;
let span = "5m";
let offensive = [];

const posts = (tally) => sum(Object.values(tally.actions));
const nothing = (text) => html("p", { class: "empty" }, text);

function figures({ total, steps, step, now }) {
  const count = posts(total);
  const recent = steps.slice(-3);
  const share = (action) => (count ? `${percent((total.actions[action] ?? 0) / count)} of posts` : "");
  const figure = (name, value, note, kind = "") =>
    html("div", { class: `card figure ${kind}` }, html("h2", {}, name), html("b", {}, value), html("small", {}, note));
  const rate = sum(recent.map(posts)) / Math.max(now - recent[0].start, step);
  return [
    figure(
      "Posts",
      whole(count),
      rate ? `${compact(rate < 1 ? rate * 60 : rate)} a ${rate < 1 ? "minute" : "second"} lately` : "",
    ),
    figure("Flagged", whole(total.actions.flag ?? 0), share("flag"), "flag"),
    figure("Doubtful", whole(total.actions.review ?? 0), share("review"), "review"),
    figure("Median latency", duration(total.median_ms), total.p95_ms ? `95% within ${duration(total.p95_ms)}` : ""),
  ];
}

function timeline({ steps }, hint) {
  const parts = { ...(span === "7d" && { weekday: "short" }), hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const time = ({ start }) => moment(start * 1000, parts);
  return {
    times: [time(steps[0]), time(steps[steps.length / 2]), "now"],
    hints: steps.map((each) => `${time(each)}: ${hint(each)}`),
  };
}

function volume(view) {
  if (!posts(view.total)) return nothing("No posts in this period. They appear here as soon as a worker labels them.");
  const series = ["flag", "review", "allow"].map((kind) => ({
    kind,
    name: KINDS[kind],
    values: view.steps.map(({ actions }) => actions[kind] ?? 0),
  }));
  const hint = (each) => `${whole(posts(each))} posts, ${whole(each.actions.flag ?? 0)} flagged`;
  return stackedBars({ ...timeline(view, hint), series, say: compact });
}

function latency(view) {
  if (view.total.median_ms == null) return nothing("Nothing to time yet.");
  const line = (kind, name, field) => ({ kind, name, values: view.steps.map((each) => each[field]) });
  const series = [line("allow", "95th percentile", "p95_ms"), line("accent", "Median", "median_ms")];
  return lines({
    ...timeline(view, (each) => `median ${duration(each.median_ms)}, 95% within ${duration(each.p95_ms)}`),
    series,
    say: duration,
  });
}

function shares(labels) {
  const [names, count] = [labels.map(([name]) => name), sum(labels.map(([, count]) => count))];
  const kind = (name) => (name.split("+").some((part) => offensive.includes(part)) ? "flag" : "allow");
  const row = ([name, own]) => ({ name, note: meaning(name, names), share: own / count, kind: kind(name) });
  return count ? shareBars(labels.slice(0, MOST_LABELS).map(row)) : nothing("No labels yet.");
}

function week(counts) {
  const cell = (slot, day) => {
    const own = counts.filter((each) => each.weekday === day && each.time_slot === slot);
    const [all, flagged] = [own, own.filter(({ action }) => action === "flag")].map((some) =>
      sum(some.map((each) => each.posts)),
    );
    return all ? { share: flagged / all, hint: `${whole(flagged)} of ${whole(all)} posts` } : null;
  };
  return heatTable(SLOTS, DAYS, cell, (name) => name[0].toUpperCase() + name.slice(1));
}

function alerts(raised) {
  const item = ({ rule, summary, raised_at, subject, subject_kind }) =>
    html(
      "li",
      {},
      html(
        "a",
        { href: `#review?${new URLSearchParams({ subject, subject_kind })}`, title: "Review these posts" },
        pill("flag", words(rule)),
        html(
          "time",
          { class: "muted" },
          moment(raised_at, { weekday: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
        ),
        html("span", { dir: "ltr" }, summary),
      ),
    );
  return raised.length ? html("ul", {}, raised.map(item)) : nothing("No alerts. Those of tamiz alerts appear here.");
}

export async function refresh() {
  const asked = span;
  const view = await get("live", { span });
  if (asked !== span) return;
  byId("volume-unit").textContent = `posts every ${duration(view.step * 1000)}`;
  draw(byId("figures"), view, figures);
  for (const chart of [volume, latency]) draw(byId(chart.name), { steps: view.steps, total: view.total }, chart);
  draw(byId("shares"), view.total.labels, shares);
  draw(byId("week"), view.week, week);
  draw(byId("alerts"), view.alerts, alerts);
}

export function enter(status, query) {
  offensive = status.model.offensive;
  span = [...byId("spans").children].find(({ value }) => value === query.get("span"))?.value ?? span;
  press(byId("spans"), span);
}

byId("spans").addEventListener("click", ({ target }) => target.value && (location.hash = `live?span=${target.value}`));
