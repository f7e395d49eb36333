// Sending verdicts in the order given, while the moderator is already on the next post.

import { post } from "./api.js";
import { outcome } from "./case.js";
import { html, toast } from "./dom.js";

const given = [];
let sending = Promise.resolve();
let unsent = 0;
let changes = 0;

/** Changes with every verdict and undo, and is null while one is on its way. A list fetched across a change is stale. */
export const version = () => (unsent ? null : changes);

function inTurn(send, failure) {
  unsent += 1;
  sending = sending
    .then(send)
    .catch((error) => toast(`${failure} ${error.message}`, true))
    .finally(() => {
      unsent -= 1;
      changes += 1;
      if (!unsent) dispatchEvent(new Event("verdict"));
    });
}

/** `restored` hears of the case if the verdict is undone. */
export function judge(item, label, restored) {
  inTurn(async () => {
    const verdict = await post(`cases/${item.id}/verdict`, { label, replaces: item.verdict?.verdict_id });
    given.push({ ...item, verdict });
    const button = html("button", { onclick: () => undo(null, restored) }, "Undo ", html("kbd", {}, "U"));
    toast([html("span", {}, outcome(verdict)), button]);
  }, "Your verdict was not recorded.");
}

/** Takes back the verdict on `item`, or else the last one given here. */
export function undo(item, restored) {
  inTurn(async () => {
    const judged = item ?? given.at(-1);
    if (!judged) return toast("Nothing to undo. Earlier verdicts are under Judged.");
    const forget = () =>
      given.splice(0, Infinity, ...given.filter(({ verdict }) => verdict.verdict_id !== judged.verdict.verdict_id));
    await post(`verdicts/${judged.verdict.verdict_id}/undo`).then(forget, (error) => {
      if (error.status === 404) forget();
      throw error;
    });
    toast(`Undone: ${outcome(judged.verdict)}`);
    restored(judged.id);
  }, "Nothing was undone.");
}

addEventListener("beforeunload", (event) => unsent && event.preventDefault());
