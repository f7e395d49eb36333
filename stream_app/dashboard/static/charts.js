// The few charts, as SVG that stretches to its box. Their labels are HTML, so that they do not stretch with it.

import { html, svg } from "./dom.js";
import { percent, sum } from "./format.js";

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return [2, 4, 6, 8, 10].find((step) => step * power >= value) * power;
}

/** `plot` gives `times`, a `hints` line for each step, how to `say` a value, and named `series` of values. */
function frame(plot, top, marks) {
  const width = plot.hints.length;
  const hints = plot.hints.map((hint, x) =>
    svg("rect", { class: "hint", x, width: 1, height: 100 }, svg("title", {}, hint)),
  );
  const rules = [0, 50, 100].map((y) => svg("line", { class: "rule", x2: width, y1: y, y2: y }));
  const box = {
    viewBox: `0 0 ${width} 100`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": plot.hints.at(-1),
  };
  const axis = (name, ticks) =>
    html(
      "div",
      { class: name },
      ticks.map((tick) => html("span", {}, tick)),
    );
  return html(
    "figure",
    { class: "chart" },
    axis("y", [plot.say(top), plot.say(top / 2), "0"]),
    svg("svg", box, rules, marks, hints),
    axis("x", plot.times),
    html(
      "figcaption",
      {},
      plot.series.map(({ name, kind }) => html("span", { class: kind }, name)),
    ),
  );
}

export function stackedBars(plot) {
  const reached = (x, count) => sum(plot.series.slice(0, count).map(({ values }) => values[x]));
  const top = roundUp(Math.max(...plot.hints.map((_, x) => reached(x, plot.series.length))));
  const bar = (kind, layer) => (value, x) =>
    value &&
    svg("rect", {
      class: `bar ${kind}`,
      x: x + 0.12,
      width: 0.76,
      y: 100 - (100 * reached(x, layer + 1)) / top,
      height: (100 * value) / top,
    });
  return frame(
    plot,
    top,
    plot.series.flatMap(({ kind, values }, layer) => values.map(bar(kind, layer))),
  );
}

export function lines(plot) {
  const top = roundUp(Math.max(...plot.series.flatMap(({ values }) => values)));
  // A step with no value breaks the line, and `h0` leaves a dot where a value stands alone.
  const point = (value, x, values) =>
    value == null ? "" : `${values[x - 1] == null ? "M" : "L"}${x + 0.5} ${100 - (100 * value) / top}h0`;
  return frame(
    plot,
    top,
    plot.series.map(({ kind, values }) => svg("path", { class: `line ${kind}`, d: values.map(point).join("") })),
  );
}

/** Each row has a `name`, a `share`, and perhaps a `note` and a `kind`. */
export function shareBars(rows) {
  const row = ({ name, note, share, kind = "" }) =>
    html(
      "li",
      { class: kind },
      html("span", {}, html("bdi", {}, name), " ", html("small", {}, note)),
      html("b", {}, percent(share)),
      html("i", { class: "meter", "--share": share }),
    );
  return html("ul", { class: "shares" }, rows.map(row));
}

/** `cell(row, column)` gives a `share` and a `hint`, or nothing. The highest share is the darkest. */
export function heatTable(rows, columns, cell, heading = (name) => name) {
  const highest = Math.max(1e-9, ...rows.flatMap((row) => columns.map((column) => cell(row, column)?.share ?? 0)));
  const data = (found) =>
    found
      ? html("td", { "--heat": found.share / highest, title: found.hint }, percent(found.share))
      : html("td", { class: "muted" }, "·");
  return html(
    "table",
    { class: "heat" },
    html(
      "tr",
      {},
      html("th", {}),
      columns.map((column) => html("th", { scope: "col" }, heading(column))),
    ),
    rows.map((row) =>
      html(
        "tr",
        {},
        html("th", { scope: "row" }, heading(row)),
        columns.map((column) => data(cell(row, column))),
      ),
    ),
  );
}
