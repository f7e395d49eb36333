// How one case looks: as a row of the queue, and opened beside it.

import { html } from "./dom.js";
import { KINDS, compact, direction, meaning, moment, percent, pill, spanned, whole, words } from "./format.js";

const kbd = (key) => html("kbd", {}, key);
const numeric = (item) => item.choices.task === "regression";

const absence = (item) =>
  item.kind === "unscored"
    ? "No text could be shown."
    : item.text === ""
      ? "The text is empty."
      : "The privacy setting leaves the text out.";

export const outcome = ({ decision, label }) =>
  ({ confirmed: `Confirmed ${label}`, corrected: `Labelled ${label}`, dismissed: "Dismissed" })[decision];

export function row(item) {
  const snippet = item.text && [...item.text].slice(0, 160).join("");
  return html(
    "li",
    { id: `case-${item.id}`, role: "option", class: item.kind, "data-id": item.id },
    html("b", { class: "score" }, item.score == null ? "?" : percent(item.score)),
    html(
      "span",
      { class: "about" },
      item.verdict ? pill("accent", outcome(item.verdict)) : pill(item.kind, item.label ?? KINDS.unscored),
      html(
        "bdi",
        { class: "muted" },
        [item.verdict?.moderator, item.platform, item.lang, item.code && words(item.code)].filter(Boolean).join(" · "),
      ),
    ),
    snippet
      ? html("span", { class: "snippet blurrable", dir: direction(snippet), "aria-hidden": true }, snippet)
      : html("span", { class: "snippet muted" }, item.reason ?? absence(item)),
  );
}

export function heading(item) {
  const labels = item.choices.labels;
  return [
    pill(item.kind, KINDS[item.kind]),
    html(
      "h2",
      {},
      item.label == null
        ? item.reason
        : [html("bdi", {}, item.label), " ", html("span", {}, meaning(item.label, labels))],
    ),
    item.score != null && html("span", { class: "muted" }, `Score ${percent(item.score)}`),
  ];
}

/** `full` is the server's whole text and offending sentence, once it has come. */
export function text({ item, full, open }, actions) {
  if (!item.text) return html("p", { class: "empty" }, absence(item));
  const spans = full?.mark ? [{ start: full.mark[0], end: full.mark[1] }] : [];
  const shown = spanned(full?.text ?? item.text + (item.cut ? "…" : ""), spans, (part) => html("mark", {}, part));
  const attributes = {
    class: `text ${open ? "" : "blurred"}`,
    dir: direction(item.text),
    lang: item.lang ?? "",
    "aria-hidden": !open,
    tabindex: open ? null : -1,
  };
  return [
    html("p", attributes, shown),
    !open && html("button", { class: "open", onclick: actions.open }, html("span", {}, "Open the text ", kbd("Space"))),
  ];
}

/** `chosen` is the labels that are ticked, where several may apply. */
export function choices({ item, chosen, mine }, actions) {
  const { labels, task } = item.choices;
  const choice = (label, place) => {
    const share = item.probabilities?.[label];
    const pressed = task === "multilabel" ? chosen.includes(label) : null;
    return html(
      "button",
      {
        class: `choice ${label === item.label ? "suggested" : ""}`,
        "aria-pressed": pressed,
        onclick: () => actions.choose(place),
      },
      html(
        "span",
        {},
        place < 9 && kbd(`${place + 1}`),
        html("bdi", {}, label),
        share != null && html("small", {}, percent(share)),
      ),
      html("small", {}, meaning(label, labels)),
      share != null && html("i", { class: "meter", "--share": share }),
    );
  };
  const onkeydown = (event) => event.key === "Enter" && !event.repeat && actions.confirm();
  const value = () =>
    html(
      "label",
      {},
      labels[0],
      " ",
      html("input", {
        id: "value",
        type: "number",
        step: "any",
        value: item.probabilities?.[labels[0]].toFixed(2),
        onkeydown,
      }),
    );
  const confirmation = task === "multiclass" ? item.label && `Confirm ${item.label}` : "Save";
  return [
    item.verdict &&
      html(
        "p",
        { class: "standing" },
        html(
          "span",
          {},
          html("b", {}, outcome(item.verdict)),
          " by ",
          html("bdi", {}, item.verdict.moderator),
          `, ${moment(item.verdict.decided_at)}`,
        ),
        mine && html("button", { onclick: actions.undo }, "Undo ", kbd("U")),
      ),
    html("div", { class: "choices" }, numeric(item) ? value() : labels.map(choice)),
    html(
      "div",
      { class: "decide" },
      confirmation &&
        html("button", { class: "primary", onclick: actions.confirm }, html("span", {}, confirmation), kbd("Enter")),
      html("button", { onclick: actions.dismiss }, "Dismiss", kbd("X")),
      html("button", { class: "plain", onclick: actions.next }, "Skip", kbd("J")),
    ),
  ];
}

/** Only those that the model finds likely, and the degree. */
function signals(values) {
  const likely = (name, value) =>
    value >= 0.5 && `${words(name)} ${value > 1 || name === "degree" ? Number(value).toFixed(1) : percent(value)}`;
  return Object.entries(values ?? {}).flatMap(([name, value]) =>
    typeof value === "object" ? signals(value) : likely(name, value),
  );
}

export function facts(item) {
  const context = item.context ?? {};
  const related = (subject_kind, id, instance) => {
    const subject = `${item.platform ?? ""}${instance ? `@${instance}` : ""}:${id}`;
    const href = `#review?${new URLSearchParams({ subject, subject_kind })}`;
    return (
      id && html("a", { href, title: `Show the queue for this ${subject_kind}` }, instance ? `${id}@${instance}` : id)
    );
  };
  const counted = (count, noun) => count != null && `${compact(count)} ${noun}${count === 1 ? "" : "s"}`;
  const list = (...parts) => parts.filter(Boolean).join(" · ");
  const entries = {
    Post: list(
      item.platform,
      item.instance,
      item.post_id,
      item.lang,
      ...["reply", "quote", "repost"].filter((kind) => context[`is_${kind}`]),
    ),
    Posted: context.created_at && moment(context.created_at),
    "Author’s time": context.time_slot && `${context.is_weekend ? "weekend" : "weekday"} ${context.time_slot}`,
    Author: related("author", item.author_id, item.instance),
    "Aimed at": related("target", item.target_id, item.target_instance),
    Thread: related("thread", item.thread_id),
    Reach: list(
      counted(context.likes, "like"),
      counted(context.reposts, "repost"),
      counted(context.author_followers, "follower"),
      context.author_verified && "verified",
    ),
    Signals: list(...signals(item.signals)),
    Warnings: list(...(item.warnings ?? []).map(words)),
    Model: item.model && `${item.model.name} ${item.model.version}, ${item.model.stage} stage`,
    Record: list(item.event_id, item.size != null && `${whole(item.size)} bytes`),
  };
  return Object.entries(entries).flatMap(([name, value]) =>
    value ? html("div", {}, html("dt", {}, name), html("dd", {}, html("bdi", {}, value))) : [],
  );
}
