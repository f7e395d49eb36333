// Try: what the model makes of a text, and why.

import { post } from "./api.js";
import { heatTable, shareBars } from "./charts.js";
import { byId, html } from "./dom.js";
import { KINDS, direction, meaning, percent, pill, spanned, words } from "./format.js";

const TYPING_PAUSE_MS = 250;
let offensive = [];
let pause, asking;

const card = (title, note, ...content) =>
  html("div", { class: "card" }, html("h2", {}, title, " ", html("small", {}, note)), content);

function drivers({ event, words: weighed, explained }) {
  // Below one unit of log-odds, no word is painted as decisive.
  const strongest = Math.max(1, ...weighed.map(({ weight }) => Math.abs(weight)));
  const word = (text, { weight }) =>
    html(
      "span",
      {
        class: `word ${weight > 0 ? "flag" : "accent"}`,
        "--heat": Math.abs(weight) / strongest,
        title: `${weight > 0 ? "+" : ""}${weight} log-odds`,
      },
      text,
    );
  const aim = explained ?? "offence";
  const partial =
    event.text.slice(0, weighed[0]?.start).trim() || [...event.text.trimEnd()].length > weighed.at(-1)?.end;
  return card(
    "Words that drove it",
    partial ? "in the worst passage" : "",
    html("p", { class: "text", dir: direction(event.text) }, spanned(event.text, weighed, word)),
    html(
      "p",
      { class: "legend" },
      html("span", { class: "flag" }, `Towards ${aim}`),
      html("span", { class: "accent" }, `Away from ${aim}`),
    ),
  );
}

function report(result) {
  const { event, votes, task } = result;
  const labels = Object.keys(event.probabilities);
  const row = (name) => ({
    name,
    note: meaning(name, labels),
    share: event.probabilities[name],
    kind: offensive.includes(name) ? "flag" : "allow",
  });
  const values = (named) =>
    html(
      "dl",
      {},
      named.flatMap(([name, value]) => [html("dt", {}, words(name)), html("dd", {}, value.toFixed(2))]),
    );
  const vote = (member, label) => (label in votes[member] ? { share: votes[member][label] } : null);
  const numeric = task === "regression";
  return [
    html(
      "p",
      { class: "outcome" },
      pill(event.action, KINDS[event.action]),
      html("b", {}, event.label),
      meaning(event.label, labels),
      html("span", { class: "muted" }, `Score ${percent(event.score)}, ${event.model.stage} stage`),
    ),
    drivers(result),
    card(
      numeric ? "Value" : "Probabilities",
      "",
      numeric ? values(Object.entries(event.probabilities)) : shareBars(labels.map(row)),
    ),
    Object.keys(votes).length > 0 &&
      card(
        "Each member’s vote",
        "",
        numeric
          ? values(Object.entries(votes).map(([member, own]) => [member, own[labels[0]]]))
          : heatTable(Object.keys(votes), labels, vote),
      ),
  ].filter(Boolean);
}

async function score() {
  const [text, result] = [byId("trial").value.toWellFormed(), byId("result")];
  asking?.abort();
  const { signal } = (asking = new AbortController());
  result.ariaBusy = true;
  const shown = text.trim()
    ? await post("try", { text }, signal).then(report, (error) => [html("p", { class: "error" }, error.message)])
    : [];
  if (signal.aborted) return;
  result.replaceChildren(...shown);
  result.ariaBusy = false;
}

export function enter({ model }) {
  offensive = model.offensive;
  byId("model").textContent = `Model ${model.name} ${model.version}`;
  byId("trial").focus();
}

byId("trial").addEventListener("input", () => {
  clearTimeout(pause);
  pause = setTimeout(score, TYPING_PAUSE_MS);
});
