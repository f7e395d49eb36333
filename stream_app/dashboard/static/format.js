// Numbers, times and labels as people read them.

import { html } from "./dom.js";

const MEANINGS = new Map([
  ["NO", "Inoffensive"],
  ["NOM", "Swearing, no attack"],
  ["OFP", "Attacks a person"],
  ["OFG", "Attacks a group"],
]);
const UNITS = [
  ["d", 86400e3],
  ["h", 3600e3],
  ["min", 60e3],
  ["s", 1e3],
  ["ms", 1],
];
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/gu;
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const KINDS = { flag: "Flagged", review: "Doubtful", allow: "Allowed", unscored: "Unscored" };
export const whole = (count) => count.toLocaleString("en");
export const compact = (count) => short.format(count);
export const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const words = (code) => code.replace(/[_.:]/g, " ");

/** Only the built-in labels have a meaning that is known here. */
export const meaning = (label, labels) => (labels.every((each) => MEANINGS.has(each)) && MEANINGS.get(label)) || "";

export function duration(milliseconds) {
  if (milliseconds == null) return "–";
  const [unit, size] = UNITS.find(([, size]) => milliseconds >= size) ?? UNITS.at(-1);
  return `${Number((milliseconds / size).toPrecision(2))} ${unit}`;
}

export const moment = (time, parts = { dateStyle: "medium", timeStyle: "short" }) =>
  new Date(time).toLocaleString(undefined, parts);

/** By most letters, since `dir="auto"` goes by the first, which is often a Latin @name or link. */
export function direction(text) {
  const prose = text.slice(0, 2000).replace(/@\S+|https?:\S+/g, "");
  return 2 * (prose.match(RIGHT_TO_LEFT)?.length ?? 0) > (prose.match(/\p{L}/gu)?.length ?? 0) ? "rtl" : "ltr";
}

/** The text with each span wrapped. Spans are in order, and count code points as the server does. */
export function spanned(text, spans, wrap) {
  const points = [...text];
  const part = (start, end) => points.slice(start, end).join("");
  const pieces = spans.flatMap((span, at) => [
    part(spans[at - 1]?.end ?? 0, span.start),
    wrap(part(span.start, span.end), span),
  ]);
  return [...pieces, part(spans.at(-1)?.end ?? 0)];
}

export const pill = (kind, text) => html("bdi", { class: `pill ${kind}` }, text);
